"""The public pointwise methods, on one-dimensional arrays."""

import math

import numpy as np

from distkit.derive.intervals import thin_probability
from distkit.distribution.formula import Formula
from distkit.distribution.hooks import call_on_array
from distkit.distribution.law import OTHER_TAIL, Law
from distkit.distribution.limits import Limits
from distkit.distribution.quantiles import Side
from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import Array, Fill, Function, blockwise, branch, patch, spans
from distkit.numerics.doubles import EPS, TINY

#: A difference of tails smaller than this share of them has lost two digits, and is integrated instead.
_THIN = 0.02
#: A log probability this close to 0 is a question about the other tail.
_NEAR_ZERO = 1e-3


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
        if name in ("pmf", "logpmf"):
            return law.function(name.replace("pmf", "pdf")) if law.lattice else self._atoms(name)
        if name == "hazard":
            return self._hazard
        if name.startswith("ilog"):
            return self._log_quantile(law.upper if name == "ilogsf" else law.lower)
        if name == "logpdf" and not law.has_density:
            return self._differentiated_logpdf
        function = law.function(name)
        if name.endswith("pdf") or name in law.hooks:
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

    def _atoms(self, name: str) -> Function:
        law = self.law
        given = next((hook for hook in (name, "pmf", "logpmf") if hook in law.hooks), None)
        if given is None:
            return lambda x: np.where(np.isnan(x), np.nan, 0.0 if name == "pmf" else -np.inf)
        kind = given.replace("pmf", "pdf")
        function = law.domain.extend(kind, Formula(kind, law.hooks[given], law.label(given), law.domain))
        return function if given == name else lambda x: (np.exp if name == "pmf" else np.log)(function(x))

    def _differentiated_logpdf(self, x: Array) -> Array:
        law = self.law
        logs = law.function("logpdf")(x)
        for tail in OTHER_TAIL:
            if not law.is_sharp(tail) and (limit := self.limits(tail).log):
                faint = x[logs + math.log(law.spread) < math.log(1e-9)]
                if faint.size:
                    outside = self._is_empty(tail, faint) | (faint != np.floor(faint) if law.lattice else False)
                    limit.require(law.function(tail)(faint - (law.lattice and tail == "sf")), exempt=outside)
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
            if limit := self.limits(side.tail_name).log_quantile:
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
        if not law.is_sharp("sf") and (limit := self.limits("sf").log):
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
        below = self._call("cdf", low)
        upper = below > 0.5
        larger = branch(upper, lambda a, _: self._call("sf", a), lambda _, b: self._call("cdf", b), low, high)
        out = np.maximum(larger - patch(below, upper, lambda x: self._call("sf", x), high), 0.0)
        if not law.has_density:
            return out

        def integrated(low: Array, high: Array, difference: Array, larger: Array) -> Array:
            domain = law.domain
            first = domain.low - law.lattice
            value, error = thin_probability(law.density, low.clip(first, domain.high), high.clip(first, domain.high))
            # The difference is the check: it misses no narrow peak, pole or atom.
            return np.where((np.abs(value - difference) <= 1e-11 * larger) & (error < 1e-10), value, difference)

        thin = (out < _THIN * larger) & (low < high) & np.isfinite(high - low)
        return patch(out, thin, integrated, low, high, out, larger)

    def _call(self, name: str, x: Array) -> Array:
        out = np.empty_like(x)
        self.fill(name)(x, out)
        return out
