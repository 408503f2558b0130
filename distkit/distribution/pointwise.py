"""The public pointwise methods: which way each takes for a scalar, a few values and many."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distkit.distribution.between import THIN, between
from distkit.distribution.calls import call_on_array
from distkit.distribution.decimal_arguments import at_decimals
from distkit.distribution.formula import LIMITS
from distkit.distribution.guards import Guards
from distkit.distribution.hooks import QUANTILES, TAILS
from distkit.distribution.law import Law
from distkit.distribution.quantiles import Side
from distkit.distribution.scalars import OnScalar, on_scalar, through_array
from distkit.distribution.shortfall import expected_shortfall
from distkit.distribution.tail_tables import tabulated
from distkit.errors import NumericalError, ParameterError
from distkit.integrate.cumulative import LEAST_TAIL
from distkit.numerics.arrays import LONG_BLOCK, Array, Fill, Function, apply, blockwise, extent, run, spans
from distkit.numerics.decimals import Spacing
from distkit.numerics.doubles import EPS, TINY
from distkit.numerics.elementwise import patch
from distkit.numerics.lazy import Memo, lazy
from distkit.numerics.steps import each_point_once
from distkit.sampling.streams import CHUNK


class Pointwise:
    def __init__(self, law: Law) -> None:
        self.law = law
        #: Each method by name, for a one-dimensional array and for a scalar.
        self.fills: Memo[Fill] = Memo(self._fill)
        self.scalars: Memo[OnScalar] = Memo(self._scalar)
        self._tables: dict[str, Fill] = {}

    @lazy
    def guards(self) -> Guards:
        return Guards(self.law)

    def call(self, name: str, x: NDArray[Any]) -> Array:
        return apply(self.fills[name], x)

    def _scalar(self, name: str) -> OnScalar:
        self._check(name)
        on_array = partial(self.call, name)
        is_quick = name != "expected_shortfall" and not self._may_raise(name) and not self._decimals(name)
        return on_scalar(self.law, name, on_array) if is_quick else through_array(on_array)

    def _check(self, name: str) -> None:
        """Check a user's tails before the first answer that may rest on them."""
        if not name.endswith("pdf") and self.law.has(*TAILS):
            self.law.jumps  # noqa: B018

    def _decimals(self, name: str) -> Spacing | None:
        """The spacing of the atoms, if the argument of this method must be put on it."""
        law = self.law
        is_plain = name in QUANTILES or (name.endswith("pdf") and (law.has("pdf", "logpdf") or not law.is_atomic))
        return None if is_plain or not (law.spacing and law.spacing.rounds) else law.spacing

    def _may_raise(self, name: str) -> bool:
        """Whether a value that the scalar path takes for ordinary might need a guard."""
        law = self.law
        if law.has("limits_of_parts"):
            both = map(self.guards.limits, ("cdf", "sf"))
            return not law.takes_scalars or any(limits.log or limits.quantile for limits in both)
        if law.has("logcdf", "logsf") or (law.has("cdf") and law.has("sf")):
            return False
        if law.is_only_a_density and name in ("cdf", "sf", "ppf", "isf"):
            limit = self.guards.limits("sf" if name.endswith("sf") else "cdf").quantile
            return limit is not None and limit.least > LEAST_TAIL
        return not (law.has_density and name.endswith(("pdf", "pmf")))

    def _fill(self, name: str) -> Fill:
        self._check(name)
        law = self.law
        if name in QUANTILES:
            side = law.upper if name.endswith("sf") else law.lower
            return partial(self._log_quantiles if name == side.log_name else self._quantiles, side)
        if name == "expected_shortfall":
            return blockwise(self._shortfall)
        if name == "hazard":
            return self._tabulated_if_many(name, self._own_hazard) if law.has("hazard") else self._hazards
        function = law.function(name)
        guarded = self.guards.around(name, function)
        if spacing := self._decimals(name):
            guarded = at_decimals(spacing, name, guarded)
        return self._tabulated_if_many(name, function) if name in TAILS and guarded is function else blockwise(guarded)

    def _tabulated_if_many(self, name: str, function: Function) -> Fill:
        exact, least = blockwise(function), self.law.table_tails
        if least == math.inf:
            return exact
        return lambda x, out: (exact if x.size < least else self._table(name, function))(x, out)

    def _table(self, name: str, function: Function) -> Fill:
        if name not in self._tables:
            self._tables[name] = tabulated(self.law, function, max(LIMITS[name]) if name in TAILS else math.inf)
        return self._tables[name]

    def _quantiles(self, side: Side, p: Array, out: Array) -> None:
        self.guards.require_quantiles(side, p)
        side.for_size(p.size).fill(p, out)

    def _log_quantiles(self, side: Side, log_p: Array, out: Array) -> None:
        self.guards.require_log_quantiles(side, log_p)
        side.fill_from_log(log_p, out)

    def _shortfall(self, p: Array) -> Array:
        self.guards.require_quantiles(self.law.upper, 1 - p)
        return expected_shortfall(self.law, p)

    def _own_hazard(self, x: Array) -> Array:
        domain, hook = self.law.domain, partial(call_on_array, self.law.hooks["hazard"], self.law.label("hazard"))
        least, greatest = extent(x)
        if domain.low < least and greatest < domain.high and not domain.lattice:
            return hook(x)
        within = (x >= domain.low) & (x <= domain.high) & np.isfinite(x) & ((x == np.floor(x)) | (not domain.lattice))
        # Off the support the density is 0, and so is the tail only above it.
        function = each_point_once(hook) if domain.lattice else hook
        return patch(np.where(x < domain.high, 0.0, np.nan), within, function, x)

    def _hazards(self, x: Array, out: Array) -> None:
        for span in spans(x.size, CHUNK):  # long enough for the tail to use its table
            out[span] = self._hazard(x[span])

    def _hazard(self, x: Array) -> Array:
        density, tail = self.call("pdf", x), self.call("sf", x)
        if limit := self.guards.limits("sf").log:
            limit.require(tail, exempt=self.guards.is_empty("sf", x))
        faint = np.minimum(tail, density) < TINY / EPS
        if faint.any():
            faint &= ((density > 0) | (tail < TINY / EPS)) & (x < self.law.domain.high)
        return patch(density / tail, faint, self._far_hazard, x)

    def _far_hazard(self, x: Array) -> Array:
        log_density, log_tail = self.call("logpdf", x), self.call("logsf", x)
        # Each log is rounded, and their difference must still be good to 1e-10.
        lost = ~(log_tail > -1e-10 / EPS)
        if not self.law.has("logpdf", "logsf"):
            lost |= np.minimum(log_density, log_tail) < math.log(TINY)
        if lost.any():
            raise NumericalError(
                f"the hazard of {self.law.owner_name} has too few digits left at x = {x[lost][0]}; define `_hazard`, "
                "or `_logpdf` if the density underflows there"
            )
        return np.exp(log_density - log_tail)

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
        self._check("cdf")
        return any(self.guards.limits(tail).plain for tail in ("cdf", "sf"))

    def _probability(self, low: Array, high: Array) -> Array:
        if spacing := self._decimals("cdf"):
            low, high = spacing.snapped(low, 1), spacing.snapped(high, 1)
        if (low > high).any():
            raise ParameterError(f"low must not exceed high, got {low[low > high][0]} and {high[low > high][0]}")
        if self._tails_may_raise:
            self.call("cdf", high)
            self.call("sf", low)
        return between(self.law, low, high)
