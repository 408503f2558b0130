"""What sums and compounds share: the choice of method, and summaries from their cumulants."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import attrs
import numpy as np

from distkit.compose.atomic import Atomic
from distkit.compose.base import Rewritten, cached
from distkit.compose.fft.body import Body
from distkit.compose.fft.result import ByFFT, Table
from distkit.compose.fft.sweep import Target
from distkit.compose.part import Part
from distkit.distribution.base import Distribution
from distkit.distribution.far_tails import is_tabulated, with_cut_list, with_far_tails
from distkit.distribution.plan import TableSizes
from distkit.distribution.query import Query
from distkit.errors import NumericalError
from distkit.integrate.integral import Integral
from distkit.numerics.arrays import Array, Values, quietly, real_array
from distkit.numerics.decimals import Spacing
from distkit.numerics.elementwise import patch

T = TypeVar("T")
#: Each value that needs no table takes up to a few milliseconds, so more are quicker with one.
_FEW = 16


def unless_refused(job: Callable[[], T]) -> T | None:
    try:
        return job()
    except NumericalError:
        return None


def few_without_table(
    dist: Distribution,
    name: str,
    x: Any,
    quick_method: Callable[[str], Callable[[float], float] | None],
    evaluate: Callable[[str, Any], Any],
) -> Any:
    """The method `name` at x: by `quick_method` for a few tails or quantiles, and by `evaluate` for all else."""
    if name in ("cdf", "sf", "ppf", "isf") and dist.inverter is None and dist._dk_inheritance.is_plain:
        values = real_array(x, f"the argument of {name}").astype(np.float64)
        is_few = 0 < values.size <= _FEW and ((values > 0) & (values < 1) if name in ("ppf", "isf") else True)
        if np.all(is_few) and (answer := quick_method(name)):
            out = np.array([unless_refused(partial(answer, v)) or np.nan for v in values.ravel().tolist()])
            out = patch(out, np.isnan(out), partial(evaluate, name), values.ravel())
            return out.reshape(values.shape) if values.ndim or isinstance(x, np.ndarray) else out.item()
    return evaluate(name, x)


@attrs.frozen(slots=False, repr=False)
class Total(Rewritten):
    """A sum or a compound. Its functions come from an FFT where that holds, and from convolving tables elsewhere."""

    def _lines(self) -> list[tuple[Distribution | int, Distribution]]:
        """It is the total of each count of draws from the law beside it."""
        raise NotImplementedError

    def _target(self) -> Target | None:
        """What an FFT must achieve. None if it is not worth trying."""
        raise NotImplementedError

    def _by_convolution(self) -> Distribution:
        raise NotImplementedError

    @cached
    def _model(self) -> ByFFT | None:
        if self._dk_is_atomic or (target := self._target()) is None:
            return None
        return unless_refused(lambda: ByFFT(self._lines(), self.support, self._dk_setup.law.spacing, target))

    @cached
    def _by_fft(self) -> Table | None:
        return unless_refused(self._model.tabulated) if self._model else None

    @cached
    def _body(self) -> Body | None:
        model = self._model
        return unless_refused(partial(Body, model, model.sweep)) if model and model.sweep else None

    @quietly
    def _dk_evaluate(self, name: str, x: Any) -> Any:
        return few_without_table(self, name, x, self._quick_method, super()._dk_evaluate)

    def _quick_method(self, name: str) -> Callable[[float], float] | None:
        """`cdf`, `sf`, `ppf` or `isf` from one small grid. It gives NaN for a value that needs the table."""
        if (body := self._body) is None:
            return None
        return partial(body.quantile if name in ("ppf", "isf") else body.tail, upper=name.endswith("sf"))

    @cached
    def _convolved(self) -> Part:
        return Part(self._by_convolution())

    def _build(self) -> Distribution:
        return self._by_fft.dist if self._by_fft else self._convolved.dist

    @property
    def _dk_method_name(self) -> str:  # type: ignore[override]
        return "FFT on a grid" if self._by_fft else "numeric convolution"

    def _density(self, x: Array, log: bool) -> Array:
        density = super()._density(x, log)
        if self._by_fft is None:
            return density
        return patch(density, self._by_fft.is_unresolved(x), lambda x: self._convolved.density(x, log), x)

    def _cumulant(self, order: int, unit: float) -> float:
        raise NotImplementedError

    def _dk_table_sizes(self, usual: TableSizes) -> TableSizes:
        """Between atoms each quantile is solved, so a table pays early."""
        sizes = super()._dk_table_sizes(usual)
        return sizes._replace(quantiles=2**14) if self._has_atoms and not self._dk_is_atomic else sizes

    def _dk_spacing(self) -> Spacing | None:
        spacing = self._spacing_of_terms
        return spacing and attrs.evolve(spacing, is_exact=True)

    @property
    def _spacing_of_terms(self) -> Spacing | None:
        raise NotImplementedError

    def _rounded(self, totals: Array, size: Callable[[], Values]) -> Array:
        """Totals of decimal atoms, back on their step. `size` bounds the sum of all that was rounded on the way."""
        spacing = self._dk_setup.law.spacing
        return spacing.rounded(totals, size()) if spacing and spacing.rounds else totals

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        setup, over_table = self._dk_setup, super()._dk_expect_through_parts
        if isinstance(self._equivalent.dist, Atomic):
            return with_cut_list(setup.law, query, over_table(query))
        if not is_tabulated(setup.law):
            return over_table(query)
        return with_far_tails(
            setup.law, attrs.evolve(query, window=None), over_table, lambda: setup.moments.get("mean")
        )

    def _mean(self) -> float:
        return self._cumulant(1, 1.0)

    def _std(self) -> float:
        # In units of a part's own spread, the variance neither overflows nor underflows.
        unit = max(part.law.spread for part in self._parts)
        return unit * math.sqrt(self._cumulant(2, unit))

    def _skewness(self) -> float:
        return self._standardised(3)

    def _kurtosis(self) -> float:
        return self._standardised(4)

    def _standardised(self, order: int) -> float:
        std = self._dk_setup.moments.get("std")
        return self._cumulant(order, std) if 0 < std < math.inf else math.nan
