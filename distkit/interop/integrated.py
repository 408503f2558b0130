"""A law of SciPy's that distkit lacks, derived from its density.

SciPy's tails and quantiles are often quadrature, root finding or 1 - x, which fail far out with no sign, with a
warning, or by never returning. So they are called only to find the centre, and where the density cannot serve.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import attrs
import numpy as np

from distkit.compose.base import Rewritten, cached
from distkit.compose.kinds import Kind, as_kind
from distkit.distribution.base import Continuous, Discrete, Distribution
from distkit.distribution.expectation import attempt
from distkit.distribution.limits import Limit, Limits
from distkit.distribution.query import Query
from distkit.errors import NumericalError, ParameterError
from distkit.integrate.integral import Integral
from distkit.interop.density_table import LEAST_TAIL, RTOL, DensityTable
from distkit.interop.formulas import NAMES, Formulas
from distkit.interop.half import Half
from distkit.numerics.arrays import Array, Function
from distkit.numerics.elementwise import patch

#: A plain tail or density below this may be 0, so that it can be asked about any x. Its log and quantile raise.
_UNSEEN = 1e-100
#: A log density that fails only below this is left to SciPy, since a limit would stop logs from -745 on.
_LOG_VOID = -1e4
_CURE = "write the density yourself, for `from_logpdf` or `from_pmf`"


def derived(formulas: Formulas) -> Distribution:
    """With no density to hold them to, a user's tails and quantiles are taken as they are."""
    return Integrated(formulas) if formulas.densities else _Plain.of(formulas, *formulas.own)


def _hook(name: str) -> Callable[[Any, Array], Array]:
    return lambda self, x: self.functions[name](x)


@attrs.frozen(slots=False, repr=False, eq=False)
class _Plain(Distribution):
    """The law that has these `functions` for its hooks."""

    formulas: Formulas
    functions: dict[str, Function]
    points: tuple[float, ...] = ()
    #: Whether to search on for narrow peaks until the total is 1, which only a user's own density needs.
    normalized: bool = False  # type: ignore[misc]
    #: Those that the density is made of.
    tables: list[DensityTable] = attrs.field(factory=list)

    _pdf, _logpdf, _pmf, _logpmf, _cdf, _logcdf, _sf, _logsf, _ppf, _isf = map(_hook, NAMES)

    @classmethod
    def of(cls, formulas: Formulas, *names: str, points: tuple[float, ...] = ()) -> "_Plain":
        return cls(formulas, {name: partial(formulas, name) for name in names}, points, not formulas.in_catalogue)

    @property
    def support(self) -> tuple[float, float]:
        return self.formulas.support

    def __attrs_post_init__(self) -> None:
        as_kind(self, Discrete if self.formulas.lattice else Continuous)

    @property
    def _dk_takes_scalars(self) -> bool:
        return False

    @property
    def _dk_wraps_function(self) -> bool:  # type: ignore[override]
        return self.normalized

    def _dk_unused_hooks(self) -> frozenset[str]:
        return frozenset(NAMES).difference(self.functions)

    def _dk_label(self, attribute: str = "") -> str:
        return f"{self.formulas.label}{attribute.replace('_', '.')}"


@attrs.frozen(slots=False, repr=False)
class Integrated(Rewritten):
    """SciPy's density, with a table in its place where it breaks down, and the limits that remain."""

    formulas: Formulas

    _has_density, _dk_rtol = True, RTOL

    @property
    def support(self) -> tuple[float, float]:
        return self.formulas.support

    def _kind(self, operands: tuple[Distribution, ...]) -> Kind:
        return Discrete if self.formulas.lattice else Continuous

    @property
    def _has_atoms(self) -> bool:
        return self.formulas.lattice

    _dk_is_atomic = _has_atoms

    def _describe(self) -> str:
        return f"from_scipy({self.formulas.label})"

    def _build(self) -> Distribution:
        try:
            return self._with(self._new_tables())
        except (ParameterError, NumericalError):
            if self.formulas.in_catalogue or self.formulas.lattice:
                raise
        return self._with([])  # what looked like noise in a user's density may be its own fine structure

    def _with(self, tables: list[DensityTable]) -> _Plain:
        formulas, (first, centre, third) = self.formulas, self._quartiles
        hints = (centre,) if abs(centre) > 100 * (third - first) else ()
        if tables:
            dist = _Plain(formulas, {"logpdf": partial(_log_density, formulas, tables)}, hints, tables=tables)
        else:
            dist = _Plain.of(formulas, formulas.densities[0], points=hints)
        if not abs((total := np.exp(_log_total(dist))) - 1) <= RTOL:
            raise (NumericalError if formulas.in_catalogue else ParameterError)(
                f"the density of {formulas.label} must total 1, but SciPy's values give {total:.10g}; {_CURE}"
            )
        return dist

    @property
    def _tables(self) -> list[DensityTable]:
        return cast(_Plain, self._equivalent.dist).tables

    @cached
    def _quartiles(self) -> list[float]:
        """Roughly, by the safest way that the family has."""
        formulas = self.formulas
        if formulas.has_moments and formulas.in_catalogue and not formulas.is_costly and "ppf" not in formulas.own:
            mean, variance = map(float, formulas.method("stats")())
            if math.isfinite(mean) and 0 < variance < math.inf:
                return [mean - math.sqrt(variance), mean, mean + math.sqrt(variance)]
        if formulas.own & {"ppf", "cdf"} and np.isfinite(found := formulas("ppf", np.array([0.25, 0.5, 0.75]))).all():
            return found.tolist()  # type: ignore[no-any-return]
        if formulas.is_costly:
            raise NumericalError(f"SciPy's cdf of {formulas.label} is NaN where the mass lies; {_CURE}")
        _log_total(dist := _Plain.of(formulas, formulas.densities[0]))
        return dist._dk_setup.law.quartiles.tolist()  # type: ignore[no-any-return]

    def _new_tables(self) -> list[DensityTable]:
        formulas, (first, centre, third), (low, high) = self.formulas, self._quartiles, self.support
        if formulas.lattice or not (low < centre < high and first < centre < third):
            return []
        tables = []
        for half in (
            Half(centre, low, min(centre - first, high - centre)),
            Half(centre, high, min(third - centre, centre - low)),
        ):
            if (sound := 0.0 if formulas.is_costly else half.last_sound(formulas)) is None:
                continue
            table = DensityTable.build(formulas, half, sound)
            is_void = formulas.log(formulas.densities[0], half.x(np.array([sound])))[0] < _LOG_VOID
            if table is not None and not (is_void and table.least_tail):
                tables.append(table)
            elif not is_void:
                raise NumericalError(f"SciPy's density of {formulas.label} has too few digits; {_CURE}")
        return tables

    def _dk_limits_of_parts(self, upper: bool) -> Limits:
        formulas, part = self.formulas, self._equivalent
        leasts = [table.least_tail for table in self._tables if table.half.is_upper == upper]
        leasts += [limit.least] if (limit := part.limits(upper).quantile) else []
        if formulas.in_catalogue and formulas.densities == ["pmf"]:
            has_underflowed = part.mass(np.array([self.support[upper]]))[0] < LEAST_TAIL
            leasts += [LEAST_TAIL] * bool(has_underflowed)
        if not (least := min(max(leasts, default=0.0), 0.5)):
            return Limits()
        limit = Limit(
            least,
            f"SciPy's formulas for {formulas.label} have too few digits where its {'upper' if upper else 'lower'} "
            f"tail is below {least:.1g}; {_CURE}",
        )
        if least < _UNSEEN:
            return Limits(log=limit, quantile=limit if least > LEAST_TAIL else None, log_quantile=limit)
        return Limits(limit, limit, limit, limit, limit)

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        """The tables' own error counts too, since a moment can rest on the tail beyond them."""
        law = self._equivalent.law
        total = attempt(law, query)
        # A power law need be only roughly right to show that a moment diverges.
        enough = 0.01 if total.size == math.inf else 0.0
        if not (rough := [table for table in self._tables if max(table.line.doubt) > enough]):
            return total

        def times_error(x: Array) -> tuple[Array, Array]:
            return query.g(x)[0] + np.log(sum(table.error(x) for table in rough)), np.ones_like(x)

        doubt = attempt(law, attrs.evolve(query, g=times_error, search=False, rtol=0.1, beside=0.0))
        error = math.nan if doubt.size == math.inf else doubt.size * np.exp(doubt.log_unit - total.log_unit)
        return attrs.evolve(total, error=total.error + float(error), rtol=max(total.rtol, RTOL))

    def _mode(self) -> float:
        return self._equivalent.dist.mode()

    def _entropy(self) -> float:
        return self._equivalent.dist.entropy()


def _log_density(formulas: Formulas, tables: list[DensityTable], x: Array) -> Array:
    logs, is_left = np.empty_like(x), np.ones(x.shape, np.bool_)
    for table in tables:
        patch(logs, covered := table.covers(x), table.log_density, x)
        is_left &= ~covered
    return patch(logs, is_left, partial(formulas.log, formulas.densities[0]), x)


def _log_total(dist: Distribution) -> float:
    try:
        return dist._dk_setup.law.mass.log_total
    except (ParameterError, NumericalError) as error:  # whose own cure is a hook or an attribute
        raise type(error)(f"{str(error).partition(': ')[0].partition('; ')[0]}; {_CURE}") from None
