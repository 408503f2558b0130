"""The public pointwise methods: a law's functions behind their guards, with a table for a large request."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distkit.distribution import guards, rules
from distkit.distribution.between import THIN, between
from distkit.distribution.decimal_arguments import at_decimals
from distkit.distribution.formula import LIMITS, hazard_on_support
from distkit.distribution.hooks import QUANTILES, TAILS
from distkit.distribution.law import Law
from distkit.distribution.plan import Rule
from distkit.distribution.scalars import OnScalar, Scalars, through_array
from distkit.distribution.shortfall import expected_shortfall
from distkit.distribution.tail_tables import tabulated
from distkit.errors import ParameterError
from distkit.numerics.arrays import LONG_BLOCK, Array, Fill, Function, apply, blockwise, extent, run, spans
from distkit.numerics.decimals import Spacing
from distkit.numerics.lazy import Memo, lazy
from distkit.numerics.steps import each_point_once
from distkit.sampling.streams import CHUNK


class Pointwise:
    def __init__(self, law: Law) -> None:
        self.law = law
        #: Each method by name, for a scalar and for a one-dimensional array.
        self.scalars: Memo[OnScalar] = Memo(self._scalar)
        self.fills: Memo[Fill] = Memo(self._fill)
        self._tables: dict[str, Fill] = {}

    def call(self, name: str, x: NDArray[Any]) -> Array:
        return apply(self.fills[name], x)

    def _scalar(self, name: str) -> OnScalar:
        if self._decimals(name) or name == "expected_shortfall":
            return through_array(partial(self.call, name))
        limit = guards.least_unguarded(self.law, name) if name in self.law.plan.guarded else -math.inf
        return Scalars(self.law).method(name, partial(self.call, name), limit)

    def _fill(self, name: str) -> Fill:
        law, spacing = self.law, self._decimals(name)
        if name in QUANTILES:
            return partial(self._quantiles, name)
        if name == "expected_shortfall":
            return blockwise(self._shortfall)
        if name == "hazard":
            is_ratio = law.plan.steps[name].rule is Rule.RATIO
            return self._hazard_ratio() if is_ratio else self._tabulated_if_many(name, self._own_hazard)
        function = law.function(name)
        guarded = guards.guarded(law, name, function) if name in law.plan.guarded else function
        if spacing:
            guarded = at_decimals(spacing, name, guarded)
        return self._tabulated_if_many(name, function) if name in TAILS and guarded is function else blockwise(guarded)

    def _decimals(self, name: str) -> Spacing | None:
        """The spacing of the atoms, if the argument of this method must be rounded to it.

        Every method asks this first, so it is also where a user's tails are checked.
        """
        law = self.law
        if name.endswith("pdf") and law.has("pdf", "logpdf"):
            return None
        if law.is_users(*TAILS):
            law.jumps  # noqa: B018
        if name in QUANTILES or law.lattice or not law.has_atoms or (name.endswith("pdf") and not law.is_atomic):
            return None
        return law.spacing if law.spacing and law.spacing.rounds else None

    def _tabulated_if_many(self, name: str, function: Function) -> Fill:
        exact, least = blockwise(function), self.law.table_sizes.tails

        def fill(x: Array, out: Array) -> None:
            if x.size < least:
                return exact(x, out)
            if name not in self._tables:
                self._tables[name] = tabulated(self.law, function, max(LIMITS[name]) if name in TAILS else math.inf)
            return self._tables[name](x, out)

        return fill

    def _quantiles(self, name: str, p: Array, out: Array) -> None:
        if name in self.law.plan.guarded:
            guards.require_digits(self.law, name, p)
        side = self.law.side(name)
        (side.fill_from_log if name == side.log_name else side.for_size(p.size).fill)(p, out)

    def _shortfall(self, p: Array) -> Array:
        guards.require_digits(self.law, "isf", 1 - p)
        return expected_shortfall(self.law, p)

    def _own_hazard(self, x: Array) -> Array:
        domain, hook = self.law.domain, self.law.formula("hazard")
        least, greatest = extent(x)
        if domain.low < least and greatest < domain.high and not domain.lattice:
            return hook(x)
        return hazard_on_support(each_point_once(hook) if domain.lattice else hook, x, *domain)

    def _hazard_ratio(self) -> Fill:
        law = self.law

        def method(name: str) -> Function:
            limit = guards.limit_on(law, "hazard") if name == "sf" else None
            return guards.guarded(law, name, partial(self.call, name), limit) if limit else partial(self.call, name)

        ratio = rules.hazard_ratio(law.plan, method, lambda x: x < law.domain.high, lambda: law.owner_name)

        def fill(x: Array, out: Array) -> None:
            for span in spans(x.size, CHUNK):  # long enough for the tail to use its table
                out[span] = ratio(x[span])

        return fill

    def one_probability(self, low: float, high: float) -> float:
        cdf = self.scalars["cdf"]
        if low < high and not self._tails_may_raise:
            top = cdf(high)
            if (difference := top - cdf(low)) >= THIN * top:
                return difference
        return self._probability(*np.array([[low], [high]], dtype=np.float64)).item()

    def probabilities(self, low: NDArray[Any], high: NDArray[Any]) -> Array:
        try:
            ends = (low, high) if low.shape == high.shape else np.broadcast_arrays(low, high)
        except ValueError as error:
            raise ParameterError(f"low and high must broadcast together: {error}") from None
        out = np.empty(ends[0].shape)
        for span in spans(out.size, LONG_BLOCK):
            out.ravel()[span] = self._probability(*(run(end, span).astype(np.float64) for end in ends))
        return out

    @lazy
    def _tails_may_raise(self) -> bool:
        return bool(self.law.limits("cdf").plain or self.law.limits("sf").plain)

    def _probability(self, low: Array, high: Array) -> Array:
        if spacing := self._decimals("cdf"):
            low, high = spacing.snapped(low, 1), spacing.snapped(high, 1)
        if (low > high).any():
            raise ParameterError(f"low must not exceed high, got {low[low > high][0]} and {high[low > high][0]}")
        if self._tails_may_raise:
            self.call("cdf", high)
            self.call("sf", low)
        return between(self.law, low, high)
