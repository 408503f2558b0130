"""The textbook formulas of a truncation, for where they keep their digits. Elsewhere they give NaN."""

import math

import attrs

from distkit.compose.part import Part
from distkit.distribution.between import THIN
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import NAN
from distkit.numerics.elementwise import any_set, choose, clamp, lesser, outside

#: The interval must hold this share of the tail that it is measured along.
_LEAST_SHARE = 0.25
#: Within this share of the mass from a bound, a quantile has lost two digits of its distance from it.
_BESIDE_BOUND = 2.0**-6


@attrs.frozen
class PlainTruncation:
    """An interval of a smooth law, along the upper tail if `upper`. That rises from `start` by `total`."""

    base: Part
    low: float
    high: float
    upper: bool
    start: float
    total: float
    #: The other tail, at the bound where this one ends.
    beyond: float
    #: For the bound where the tail starts, and the other: the share beside it whose quantiles have too few digits.
    margins: tuple[float, float]

    @classmethod
    def of(cls, base: Part, low: float, high: float) -> "PlainTruncation | None":
        low, high, value = max(low, base.low), min(high, base.high), base.law.scalar
        if not low < high:
            return None
        upper = value("sf")(low) < value("cdf")(high)
        bounds = (high, low) if upper else (low, high)
        start, end = tails = [value("sf" if upper else "cdf")(bound) for bound in bounds]
        if not end - start > max(_LEAST_SHARE * end, 1e-250):
            return None
        # Far from zero, x needs none of the digits that were lost.
        is_safe = [
            not tail or tail <= 64 * abs(x) * value("pdf")(x) < math.inf for x, tail in zip(bounds, tails, strict=True)
        ]
        margins = (0.0 if is_safe[0] else _BESIDE_BOUND, 0.0 if is_safe[1] else _BESIDE_BOUND)
        return cls(base, low, high, upper, start, end - start, value("cdf" if upper else "sf")(bounds[1]), margins)

    def share(self, x: Array, upper: bool) -> Array:
        """The share of the interval's mass above x, or below it."""
        if upper == self.upper or self.beyond < 0.5:
            larger = self.base.tail(x, upper)
            mass = larger - (self.start if upper == self.upper else self.beyond)
        else:
            larger = self.start + self.total  # type: ignore[assignment]
            mass = larger - self.base.tail(x, self.upper)
        return choose(mass > THIN * larger + 1e-280, lesser(mass / self.total, 1.0), NAN)

    def quantile(self, p: Array, upper: bool) -> Array:
        share = p if upper == self.upper else 1 - p
        # A share that is one minus p has only absolute accuracy, and a tiny one underflows.
        least = max(
            self.margins[0], 1e-30 if upper == self.upper or self.start > _BESIDE_BOUND * self.total else _BESIDE_BOUND
        )
        unsafe, tail = outside(share, least, 1 - self.margins[1]), self.start + self.total * share
        if any_set(unsafe):
            return choose(unsafe, NAN, self._place(choose(unsafe, 0.5, tail)))
        return self._place(tail)

    def _place(self, tail: Array) -> Array:
        return clamp(self.base.quantile(lesser(tail, 1.0), self.upper), self.low, self.high)
