"""The public pointwise methods, on one-dimensional arrays."""

import math

import numpy as np

from distkit.distribution.between import between
from distkit.distribution.hooks import call_on_array
from distkit.distribution.law import OTHER_TAIL, Law
from distkit.distribution.limits import Limits
from distkit.distribution.quantiles import Side
from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import Array, Fill, Function, blockwise, extent, patch, spans
from distkit.numerics.doubles import EPS, TINY, ulp

#: A tail that moves less than this share of itself over the spread leaves its slope under five digits.
_VALLEY = 1e-5
#: A log probability this close to 0 is a question about the other tail.
_NEAR_ZERO = 1e-3
#: Below this many values, a call costs more than its arithmetic.
_MANY = 512


class Pointwise:
    def __init__(self, law: Law) -> None:
        self.law = law
        self._fills: dict[str, Fill] = {}
        self._limits: dict[str, Limits] = {}

    def fill(self, name: str) -> Fill:
        if name not in self._fills:
            if name in ("ppf", "isf"):
                self._fills[name] = self._quantile(self.law.upper if name == "isf" else self.law.lower)
            else:
                self._fills[name] = blockwise(self._function(name))
        return self._fills[name]

    def limits(self, tail: str) -> Limits:
        if tail not in self._limits:
            self._limits[tail] = Limits.of(self.law, tail)
        return self._limits[tail]

    def _function(self, name: str) -> Function:
        law = self.law
        if name == "hazard":
            return self._hazard
        if name.startswith("ilog"):
            return self._log_quantile(law.upper if name == "ilogsf" else law.lower)
        function, composed = law.function(name), law.has("limits_of_parts")
        if law.lattice and not composed and law.has("pdf", "logpdf"):
            function = _each_point_once(function)
        if name == "logpdf" or (name == "logpmf" and law.lattice):
            return self._limited_logpdf if composed or not law.has("pdf", "logpdf") else function
        if name == "pdf" and not (law.has_atoms or law.has("pdf", "logpdf")):
            return self._limited_pdf
        if name.endswith(("pdf", "pmf")) or (name in law.hooks and not composed):
            return function
        tail, log = name.removeprefix("log"), name.startswith("log")
        limit = self.limits(tail).log if log else self.limits(tail).plain
        if limit is None:
            return function

        def limited(x: Array) -> Array:
            values = function(x)
            limit.require(values, log=log, exempt=self._is_empty(tail, x))
            return values

        return limited

    def _is_empty(self, tail: str, x: Array) -> "np.typing.NDArray[np.bool_]":
        """Where the support alone says that a tail holds nothing."""
        domain = self.law.domain
        if tail == "sf":
            return x >= domain.high
        return (x < domain.low) | ((x == domain.low) & (not domain.lattice or x == -np.inf))  # type: ignore[no-any-return]

    def _limited_pdf(self, x: Array) -> Array:
        """A tail without digits has a slope near 0, except at an end where the density is steep."""
        law, density = self.law, self.law.function("pdf")
        values = density(x)
        for tail, end in (("cdf", law.domain.low), ("sf", law.domain.high)):
            near = (np.abs(x - end) < 1e-9 * law.spread) & (x > law.domain.low) & (x < law.domain.high)
            if near.any() and (limit := self.limits(tail).density):
                at_end = density(np.array([end]))[0]
                is_steep = (at_end == np.inf) | ((at_end == 0) & (values[near] * law.spread > 1e-4))
                limit.require(law.function(tail)(x[near]), exempt=~is_steep)
        return values

    def _limited_logpdf(self, x: Array) -> Array:
        """The log of a tail's slope has no digits where the tail has none, or where it hardly moves."""
        law = self.law
        logs = law.function("logpdf")(x)
        for tail in OTHER_TAIL:
            if limit := self.limits(tail).density:
                median = law.quartiles[1]
                inside = (x > law.domain.low) & (x < law.domain.high) & ((x >= median) == (tail == "sf"))
                inside &= x == np.floor(x) if law.is_atomic else True
                if inside.any():
                    moved = np.exp(logs[inside]) * np.maximum(np.abs(x[inside] - median), law.spread)
                    mass = law.function(tail)(x[inside] - (law.lattice and tail == "sf"))
                    in_valley = (moved < _VALLEY * mass) & (not law.is_atomic)
                    in_valley &= (moved > 0) | (not self.limits(tail).noise)  # a user's flat cdf is a real gap
                    limit.require(np.where(in_valley, 0.0, np.maximum(mass, moved / 1e3)), exempt=moved < 0)
        return logs

    def _quantile(self, side: Side) -> Fill:
        def fill(p: Array, out: Array) -> None:
            if limit := self.limits(side.tail_name).quantile:
                for span in spans(p.size):
                    limit.require(p[span])
            side.for_size(p.size).fill(p, out)

        return fill

    def _log_quantile(self, side: Side) -> Function:
        def function(log_p: Array) -> Array:
            limit = self.limits(side.tail_name).log_quantile
            if limit and (log_p < math.log(limit.least)).any() and not (limit.least < 1e-200 and _ends_in_time(side)):
                limit.require(log_p, log=True)
            near_zero = -log_p[log_p > -_NEAR_ZERO]
            if near_zero.size and (limit := self.limits(side.other.tail_name).quantile):
                limit.require(near_zero)
            return side.from_log(log_p)

        return function

    def _hazard(self, x: Array) -> Array:
        law = self.law
        within = (x >= law.domain.low) & (x <= law.domain.high) & np.isfinite(x)
        if law.lattice:
            within &= x == np.floor(x)
        if "hazard" in law.hooks:
            # Off the support the density is 0, and so is the tail only above it.
            out = np.where(x < law.domain.high, 0.0, np.nan)
            return patch(out, within, lambda x: call_on_array(law.hooks["hazard"], law.label("hazard"), x), x)
        density, tail = self._call("pdf", x), self._call("sf", x)
        if limit := self.limits("sf").log:
            limit.require(tail, exempt=self._is_empty("sf", x))
        faint = (np.minimum(tail, np.where(density > 0, density, 1)) < TINY / EPS) & (x < law.domain.high)
        return patch(density / tail, faint, self._far_hazard, x)

    def _far_hazard(self, x: Array) -> Array:
        log_density, log_tail = self._call("logpdf", x), self._call("logsf", x)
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

    def probability(self, low: Array, high: Array) -> Array:
        law = self.law
        if (low > high).any():
            raise ParameterError(f"low must not exceed high, got {low[low > high][0]} and {high[low > high][0]}")
        for tail, x in (("cdf", high), ("sf", low)):
            if self.limits(tail).plain:
                self._call(tail, x)
        return between(law, low, high)

    def _call(self, name: str, x: Array) -> Array:
        out = np.empty_like(x)
        self.fill(name)(x, out)
        return out


def _each_point_once(function: Function) -> Function:
    """Counts repeat, so a function of many is looked up in its values on their range."""

    def looked_up(x: Array) -> Array:
        if x.size < _MANY:
            return function(x)
        least, greatest = extent(x)
        if not (greatest - least < x.size / 4 and abs(least) < 2.0**52 and (x == np.floor(x)).all()):
            return function(x)
        return function(least + np.arange(greatest - least + 1)).take((x - least).astype(np.intp))

    return looked_up


def _ends_in_time(side: Side) -> bool:
    """Whether the quantile has reached the end of the support before its tail underflows."""
    return bool(abs(side.exact.block(np.array([1e-300]))[0] - side.ends[0]) <= 1e-290 + 4 * ulp(side.ends[0]) < 1e290)
