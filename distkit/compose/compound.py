"""The total of a random number of independent draws."""

import math
from typing import TYPE_CHECKING, Any, overload

import attrs
import numpy as np
from numpy.random import Generator

from distkit.compose.algebra import Measure, Precision
from distkit.compose.atom_sums import REMEDY
from distkit.compose.atomic import Atomic, Constant
from distkit.compose.base import cached, draws_of
from distkit.compose.cumulants import cumulant
from distkit.compose.fft.lattice import on_lattice
from distkit.compose.fft.sweep import OF_COMPOUNDS, Target
from distkit.compose.generating import generating_function
from distkit.compose.kinds import Kind
from distkit.compose.part import Part, at, require_distribution
from distkit.compose.tabulated import as_law, numeric_limits
from distkit.compose.totals import Total, unless_refused
from distkit.distribution.base import Discrete, Distribution
from distkit.distribution.expectation import expectation
from distkit.distribution.limits import Limits
from distkit.distribution.plan import TableSizes
from distkit.distribution.query import Query
from distkit.errors import NumericalError, ParameterError
from distkit.inverters.base import Inverter
from distkit.numerics.arrays import LONG_BLOCK, Array, quietly, spans
from distkit.numerics.decimals import Spacing
from distkit.numerics.elementwise import branch

#: A compound promises 1e-6 down to this tail.
_LEAST_TAIL = 1e-9
#: The tables cost about as much as this many draws of the severity.
_CLAIMS_PER_TABLE = 1e8
#: One call of `_sample` adds up at most this many, a minute's worth.
_MAX_CLAIMS = 4e9
#: Claims with fewer atoms are convolved directly, which keeps the digits of every mass.
_FEW_ATOMS = 8
#: Each sum of atoms is a kink in a density beside them. No table follows this many, and trying takes many seconds.
#: Sums that fall together on a common step are heavier, so fewer of them will do.
_MAX_KINKS, _MAX_KINKS_ON_A_STEP = 10**6, 10**4


@attrs.frozen(slots=False, repr=False)
class _RandomSum(Total):
    count: Distribution
    severity: Distribution

    _has_density, _dk_rtol = True, 1e-6

    @quietly
    def __attrs_post_init__(self) -> None:
        require_distribution(self.severity, "severity")
        count = Part(require_distribution(self.count, "count"))
        if not count.law.lattice or (count.low < 0 and count.tail(at(-1), False, True)[0] > -math.inf):
            raise ParameterError(f"count must be a distribution on the integers 0, 1, ..., got {self.count!r}")
        super().__attrs_post_init__()

    def _kind(self, operands: tuple[Distribution, ...]) -> Kind:
        return Discrete if self.severity._dk_lattice else None

    @property
    def _dk_operands(self) -> tuple[Distribution, ...]:
        return self.count, self.severity

    @property
    def _has_atoms(self) -> bool:
        count, severity = self._parts
        return severity.law.has_atoms or count.low <= 0

    @property
    def _dk_is_atomic(self) -> bool:
        return Part(self.severity).law.is_atomic or Part(self.count).high == 0

    @property
    @quietly
    def support(self) -> tuple[float, float]:
        count, severity = self._parts
        corners = [
            n * x if n and x else 0.0 for n in (max(count.low, 0), count.high) for x in (severity.low, severity.high)
        ]
        ends = np.array([min(corners), max(corners)])
        low, high = self._rounded(ends, lambda: np.abs(ends)).tolist()
        return low, high

    @property
    def _spacing_of_terms(self) -> Spacing | None:
        return Part(self.severity).law.spacing

    @cached
    def _usual_count(self) -> float:
        return max(float(Part(self.count).quantile(at(0.9), False)[0]), 1.0)

    def _lines(self) -> list[tuple[Distribution | int, Distribution]]:
        return [(self.count, self.severity)]

    def _target(self) -> Target:
        return OF_COMPOUNDS

    @cached
    def _on_lattice(self) -> Atomic | None:
        def listed() -> Atomic | None:
            if not (spacing := self._spacing_of_terms) or (claim := Part(self.severity).law.atoms)[0].size < _FEW_ATOMS:
                return None
            return Atomic(*on_lattice(self.count, claim, spacing), self._dk_lattice)

        return unless_refused(listed) if Part(self.severity).law.is_atomic else None

    def _build(self) -> Distribution:
        return self._on_lattice or super()._build()

    @property
    def _dk_method_name(self) -> str:  # type: ignore[override]
        return "FFT on the lattice" if self._on_lattice else super()._dk_method_name

    def _by_convolution(self) -> Distribution:
        if isinstance(self.severity, Constant):
            return self.count * self.severity.value
        count, law = Part(self.count), Part(self.severity).law
        if law.has_atoms and (atoms := law.atoms[0].size) >= _FEW_ATOMS and not law.is_atomic:
            most = min(float(count.quantile(at(_LEAST_TAIL), True)[0]), 100)
            steps = most * np.ptp(law.atoms[0]) / float(law.spacing.step) if law.spacing else math.inf
            if math.comb(atoms + int(most), atoms) > _MAX_KINKS and steps > _MAX_KINKS_ON_A_STEP:
                raise NumericalError(
                    f"the claims of {self._dk_label()} have too many atoms ({atoms}) beside their density; {REMEDY}"
                )
        severity = Measure.of(Part(self.severity), self._precision.no_finer_than([Part(self.severity)]))
        return as_law(generating_function(self.count, severity), self._dk_lattice)

    @property
    def _precision(self) -> Precision:
        """A claim's error counts once for every claim: misplaced mass in full, relative errors as a random walk."""
        severity, count = Part(self.severity), self._usual_count
        # A heavy tail holds a part of the shortfall far beyond the stated one.
        may_be_heavy = math.isinf(severity.high - severity.low) and not severity.law.is_atomic
        cut = 1e-20 if may_be_heavy else 1e-17
        return Precision(3e-7 / math.sqrt(count + 10), cut / count, rough=True, spacing=self._spacing_of_terms)

    @cached
    def _log_mass_at_zero(self) -> float:
        """With no negative claims, the total is 0 only if every claim is."""
        count, severity = self._parts
        log_zero = float(severity.mass(at(0), True)[0])
        if log_zero == -math.inf:
            return float(count.mass(at(0), True)[0])
        if "_log_generating_function" in self.count._dk_inheritance.claims and log_zero > -1:
            return float(self.count._log_generating_function(np.expm1([log_zero]))[0])
        query = Query(lambda n: (np.where(n > 0, n * log_zero, 0.0), np.ones_like(n)), "the mass at zero")
        total = expectation(count.law, query)
        return min(float(np.log(total.value)) + total.log_unit, 0.0)

    def _is_zero(self, x: Array) -> "np.typing.NDArray[np.bool_]":
        return (x == 0) & (Part(self.severity).low >= 0)  # type: ignore[no-any-return]

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        def at_zero(x: Array) -> Array:
            logs = np.full_like(x, self._log_mass_at_zero)
            return (np.log(-np.expm1(logs)) if log else -np.expm1(logs)) if upper else logs if log else np.exp(logs)

        def elsewhere(x: Array) -> Array:
            tail = self._equivalent.tail(x, upper, log)
            # The table's own mass at zero differs by its error, which must not make the tail turn back.
            return (np.minimum if upper else np.maximum)(tail, at_zero(x)) if Part(self.severity).low >= 0 else tail

        return branch(self._is_zero(x), at_zero, elsewhere, x)

    def _mass(self, x: Array, log: bool) -> Array:
        return branch(self._is_zero(x), lambda x: self._tail(x, False, log), lambda x: self._equivalent.mass(x, log), x)

    def _dk_table_sizes(self, usual: TableSizes) -> TableSizes:
        draws = math.inf if self._is_plugged else _CLAIMS_PER_TABLE / self._usual_count
        return super()._dk_table_sizes(usual)._replace(draws=draws)

    def _sample(self, size: int, rng: Generator, /) -> Array:
        if isinstance(self.severity, Constant):
            totals = self.severity.value * draws_of(self.count, size, rng)
            return self._rounded(totals, lambda: np.abs(totals))
        ends = np.cumsum(numbers := draws_of(self.count, size, rng))
        if ends[-1] > _MAX_CLAIMS:
            raise NumericalError(f"{size} draws of {self._dk_label()} need {ends[-1]:.1g} claims, too many to add up")
        totals, largest_debit = np.zeros(size), 0.0
        for span in spans(int(ends[-1]), 4 * LONG_BLOCK):
            first, last = ends.searchsorted([span.start, span.stop - 1], side="right")
            counts = np.diff(ends[first : last + 1].clip(span.start, span.stop), prepend=span.start).astype(np.intp)
            claims = draws_of(self.severity, span.stop - span.start, rng)
            totals[first : last + 1] += np.bincount(np.repeat(np.arange(counts.size), counts), claims, counts.size)
            largest_debit = max(largest_debit, -claims.min()) if Part(self.severity).low < 0 else 0.0
        return self._rounded(totals, lambda: (1 + numbers / 16) * (np.abs(totals) + 2 * largest_debit * numbers))

    def _cumulant(self, order: int, unit: float) -> float:
        """The count's cumulant generating function, of the severity's (Faà di Bruno's formula)."""
        n = [cumulant(self.count, k) for k in range(1, order + 1)]
        if not n[0]:
            return 0.0
        a, b, c, d = (cumulant(self.severity, k, unit) if k <= order else 0.0 for k in (1, 2, 3, 4))
        factors = [[a], [b, a * a], [c, 3 * a * b, a * a * a], [d, 4 * a * c + 3 * b * b, 6 * a * a * b, a * a * a * a]]
        return sum(
            of_count * factor for of_count, factor in zip(n, factors[order - 1], strict=True) if of_count and factor
        )

    def _dk_limits_of_parts(self, upper: bool) -> Limits:
        count, severity = self._parts
        own = numeric_limits(self._dk_label(), _LEAST_TAIL, self._precision.rtol)
        if not upper and severity.low >= 0 and self._log_mass_at_zero >= math.log(_LEAST_TAIL):
            return own.without_thresholds()
        return Limits.combine([(1.0, own), (self._usual_count, severity.limits(upper)), (1.0, count.limits(upper))])

    def _describe(self) -> str:
        return f"Compound({self.count!r}, {self.severity!r})"


class Compound(_RandomSum):
    """X1 + ... + XN: the total of a random number of independent draws, such as a year's claims.

    Parameters
    ----------
    count : Discrete
        The law of N, on 0, 1, 2, ...
    severity : Distribution
        The law of each X.

    Examples
    --------
    >>> dk.Compound(dk.Poisson(3), dk.Exponential(rate=0.5)).mean()
    6.0
    """

    if TYPE_CHECKING:

        @overload
        def __new__(
            cls, count: Distribution, severity: Discrete, *, inverter: Inverter | None = None
        ) -> "_DiscreteCompound": ...
        @overload
        def __new__(
            cls, count: Distribution, severity: Distribution, *, inverter: Inverter | None = None
        ) -> "Compound": ...
        def __new__(cls, *_: Any, **__: Any) -> Any: ...


if TYPE_CHECKING:

    class _DiscreteCompound(Discrete, Compound): ...
