"""What the public methods add to a law's functions: they raise where too few digits are left."""

import math
from collections.abc import Callable

import numpy as np

from distkit.distribution.law import Law
from distkit.distribution.limits import Limits
from distkit.distribution.quantiles import Side
from distkit.distribution.routes import OTHER_TAIL
from distkit.numerics.arrays import Array, Function, Mask, spans
from distkit.numerics.doubles import ulp
from distkit.numerics.lazy import Memo

#: A tail that moves less than this share of itself over the spread leaves its slope under five digits.
_VALLEY = 1e-5
#: A log probability this close to 0 is a question about the other tail.
_NEAR_ZERO = 1e-3


class Guards:
    def __init__(self, law: Law) -> None:
        self.law = law
        #: Those of "cdf" or of "sf".
        self.limits: Callable[[str], Limits] = Memo(lambda tail: Limits.of(law, tail)).__getitem__

    def around(self, name: str, function: Function) -> Function:
        """A density or a tail that raises where it must; `function` itself if it never has to."""
        law = self.law
        if name == "logpdf" or (name == "logpmf" and law.lattice):
            is_slope = not law.has("pdf", "logpdf") or (
                law.has("limits_of_parts") and any(self.limits(tail).density for tail in OTHER_TAIL)
            )
            return self._limited_logpdf if is_slope else function
        if name == "pdf" and not (law.has_atoms or law.has("pdf", "logpdf")):
            return self._limited_pdf
        if name.endswith(("pdf", "pmf")) or (name in law.hooks and not law.has("limits_of_parts")):
            return function
        tail, log = name.removeprefix("log"), name.startswith("log")
        limit = self.limits(tail).log if log else self.limits(tail).plain
        if limit is None:
            return function

        def limited(x: Array) -> Array:
            values = function(x)
            limit.require(values, log=log, exempt=self.is_empty(tail, x))
            return values

        return limited

    def require_quantiles(self, side: Side, p: Array) -> None:
        if limit := self.limits(side.tail_name).quantile:
            for span in spans(p.size):
                limit.require(p[span])

    def require_log_quantiles(self, side: Side, log_p: Array) -> None:
        own, other = self.limits(side.tail_name).log_quantile, self.limits(side.other.tail_name).quantile
        for logs in (log_p[span] for span in spans(log_p.size if own or other else 0)):
            if own and (logs < math.log(own.least)).any() and not (own.least < 1e-200 and _ends_in_time(side)):
                own.require(logs, log=True)
            if other:
                other.require(-logs[logs > -_NEAR_ZERO])

    def is_empty(self, tail: str, x: Array) -> Mask:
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


def _ends_in_time(side: Side) -> bool:
    """Whether the quantile has reached the end of the support before its tail underflows."""
    return bool(abs(side.exact.block(np.array([1e-300]))[0] - side.ends[0]) <= 1e-290 + 4 * ulp(side.ends[0]) < 1e290)
