"""Finding where a cdf rises, at any location and scale, and bracketing each quantile there."""

import attrs
import numpy as np

from distkit.errors import ParameterError
from distkit.inverters.curve import Curve
from distkit.numerics.arrays import Array, Mask
from distkit.numerics.doubles import EPS, HUGE, divide, midway, previous

#: This many points are at most eight binades apart, so one sees a cdf reach 0 or 1 before its formula overflows.
_SCAN_POINTS = 512
#: A cdf may miss 0 or 1, or fall, by this much and still count as rounding.
ROUNDING = 1e-9
#: Beyond this magnitude or its reciprocal, a cdf that comes back from its limit has overflowed.
_OVERFLOW_RANGE = 1e30
#: Refined points are this close in asinh(logit(cdf)): 0.25 in the logit at the median, 25% of it in the tails.
_MAX_RISE = 0.25
#: Each round of refining cuts a larger step into 32, so twelve reach neighbouring doubles.
_PARTS, _MAX_ROUNDS = 32, 12


@attrs.frozen
class Brackets:
    """Increasing x, with cdf values p that run from 0, just below the support, to 1."""

    x: Array
    p: Array

    @classmethod
    def scan(cls, curve: Curve) -> "Brackets":
        """One call of the cdf, spread evenly over the doubles of the support."""
        first, last = max(curve.low, -HUGE), min(curve.high, HUGE)
        x = np.append(divide(first, last, _SCAN_POINTS), np.clip(0.0, first, last))
        x = np.unique(np.floor(x).clip(first, last) if curve.lattice else x)
        x, p = _without_overflow(x, _cdf(curve, x))
        below = previous(x[0], curve.lattice) if x[0] > curve.low else x[0]
        # Mass may lie beyond the doubles, but only if the cdf is still rising there.
        if p[-1] < 1 - ROUNDING and not (curve.high == np.inf and p[-1] > p[-2]):
            raise ParameterError(f"a cdf must reach 1, but it ends at {p[-1]}; check the formula and `support`")
        if p[0] > ROUNDING and curve.low == -np.inf and p[0] >= p[1]:
            raise ParameterError(f"a cdf must start from 0, not {p[0]}; check the formula and `support`")
        top = x[-1] if p[-1] >= 1 - ROUNDING else curve.high
        return cls._checked(np.concatenate([[below], x, [top]]), np.concatenate([[0.0], p, [1.0]]))

    def refined(self, curve: Curve) -> "Brackets":
        """With points added until Newton's method can start from any two neighbours."""
        x, p = self.x, self.p
        for _ in range(_MAX_ROUNDS):
            # The running maximum keeps noise from looking tall, and the ends are cut where no digits are left.
            level = np.maximum.accumulate(p).clip(1e-307, 1 - 64 * EPS)
            height = np.arcsinh(np.log(level / (1 - level)))
            tall = np.flatnonzero(np.diff(height) > _MAX_RISE)
            tall = tall[(midway(x[tall], x[tall + 1]) > x[tall]) & np.isfinite(x[tall] + x[tall + 1])]
            if not tall.size:
                break
            added = divide(x[tall], x[tall + 1], _PARTS)[:, 1:-1].reshape(-1)
            before = np.repeat(tall + 1, _PARTS - 1)
            x, p = np.insert(x, before, added), np.insert(p, before, _cdf(curve, added))
        return self._checked(x, p)

    def bracket(self, p: Array) -> tuple[Array, Array, Array, Array]:
        """The neighbouring points with cdf(low) < p <= cdf(high), and the cdf at both."""
        above = self.p.searchsorted(p)
        return self.x[above - 1], self.x[above], self.p[above - 1], self.p[above]

    @classmethod
    def _checked(cls, x: Array, p: Array) -> "Brackets":
        rising = np.maximum.accumulate(p)
        fall = int(np.argmax(rising - p))
        if rising[fall] - p[fall] > ROUNDING:
            peak = int(np.argmax(p[:fall]))
            raise ParameterError(
                f"a cdf must not decrease, but it falls from {p[peak]} at x = {x[peak]} to {p[fall]} at "
                f"x = {x[fall]}; check the formula and `support`"
            )
        return cls(x, np.minimum(rising, 1.0))


def _cdf(curve: Curve, x: Array) -> Array:
    return np.asarray(curve.cdf(x), dtype=np.float64)


def _without_overflow(x: Array, p: Array) -> tuple[Array, Array]:
    """Drop the points where a formula has broken down after reaching 0 or 1."""
    extreme: Mask = np.isnan(p) | (np.abs(x) > _OVERFLOW_RANGE) | (np.abs(x) < 1 / _OVERFLOW_RANGE)
    index = np.arange(x.size)
    zeros, ones = np.flatnonzero(p <= 0), np.flatnonzero(p >= 1 - EPS)
    start = zeros[0] if zeros.size else 0
    ones = ones[ones >= start]
    stop = ones[0] if ones.size else x.size
    broken = extreme & (((index < start) & ~(p <= 0)) | ((index > stop) & ~(p >= 1 - EPS)))
    x, p = x[~broken], p[~broken]
    require_numbers(x, p)
    return x, p


def require_numbers(x: Array, p: Array) -> None:
    if np.isnan(p).any():
        raise ParameterError(f"the cdf is NaN at x = {x[np.isnan(p)][0]}; check the formula and `support`")
