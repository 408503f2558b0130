"""The summaries of a distribution that knows its cumulants."""

import math
from collections.abc import Callable

import attrs

from distkit.compose.atomic import Atomic
from distkit.compose.base import Rewritten
from distkit.distribution.base import Distribution
from distkit.distribution.far_tails import is_tabulated, with_cut_list, with_far_tails
from distkit.distribution.plan import TableSizes
from distkit.distribution.query import Query
from distkit.integrate.integral import Integral
from distkit.numerics.arrays import Array, Values
from distkit.numerics.decimals import Spacing


def cumulant(dist: Distribution, order: int, unit: float = 1.0) -> float:
    """The cumulant of X / unit, of order 1 to 4."""
    get = dist._dk_setup.moments.get
    if order == 1:
        return get("mean") / unit
    std = get("std") / unit
    shape = 1.0 if order == 2 else get("skewness" if order == 3 else "kurtosis") if std else 0.0
    return shape * math.prod([std] * order)


@attrs.frozen(slots=False, repr=False)
class WithCumulants(Rewritten):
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
