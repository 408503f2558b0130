"""The moments of a product of independent factors, from theirs."""

import math
from collections.abc import Sequence

from distkit.compose.cumulants import cumulant
from distkit.compose.part import Part, at
from distkit.distribution.base import Distribution


def product_of_moments(factors: Sequence[Distribution], moments: Sequence[float], order: float) -> float:
    """An odd moment that diverges has no sign if another factor takes both."""
    if all(map(math.isfinite, moments)):
        fraction, twos = 1.0, 0
        for moment in moments:  # so that nothing overflows on the way
            fraction, more = math.frexp(fraction * moment)
            twos += more
        return math.ldexp(fraction, twos) if twos <= 1024 or not fraction else fraction * math.inf
    signs = [_sign(factor) if order % 2 else 1.0 for factor in factors]
    diverging = [index for index, moment in enumerate(moments) if not math.isfinite(moment)]
    return math.prod(moments[i] if i == diverging[0] else sign for i, sign in enumerate(signs)) * (
        1.0 if len(diverging) == 1 else abs(signs[diverging[0]])
    )


def _sign(dist: Distribution) -> float:
    """1 or -1, or NaN if it takes both."""
    part = Part(dist)
    if part.low >= 0 or part.tail_before(at(0), False, True)[0] == -math.inf:
        return 1.0
    return -1.0 if part.high <= 0 or part.tail(at(0), True, True)[0] == -math.inf else math.nan


def central_moment(factors: Sequence[Distribution], order: int) -> float:
    """The standard deviation for order 2, and for 3 or 4 that moment in units of it. The mean must be finite.

    Raw moments would cancel for narrow factors, so central ones are carried along, in units of the size so far.
    """
    mean, central, units = 1.0, [1.0, *[0.0] * order], []
    each = [_scaled_moments(factor, order) for factor in factors]
    if not all(math.isfinite(moments[order]) for _, _, moments in each):
        return product_of_moments(factors, [moments[order] for _, _, moments in each], order) * math.inf
    for unit, other_mean, other in each:
        # XY - E XY = dX Y + mean dY, where Y = other_mean + dY.
        central = [
            math.fsum(
                math.comb(k, i) * math.comb(i, j) * central[i] * mean ** (k - i) * other_mean**j * other[k - j]
                for i in range(k + 1)
                for j in range(i + 1)
            )
            for k in range(order + 1)
        ]
        size = max(abs(mean := mean * other_mean), math.sqrt(central[2])) or 1.0
        mean, central = mean / size, [value / size**k for k, value in enumerate(central)]
        units += [unit, size]
    if order == 2:
        return product_of_moments((), [math.sqrt(central[2]), *units], 2)
    return central[order] / central[2] ** (order / 2) if central[2] ** 2 else math.nan


def _scaled_moments(dist: Distribution, order: int) -> tuple[float, float, list[float]]:
    """A unit, and in it the mean and the central moments from order 0."""
    mean, std = map(dist._dk_setup.moments.get, ("mean", "std"))
    if not math.isfinite(std):
        return 1.0, mean, [math.inf] * (order + 1)
    unit = max(abs(mean), std) or 1.0
    central = [1.0, 0.0, *(cumulant(dist, k, unit) for k in range(2, order + 1))]
    if order == 4:
        central[4] += 3 * central[2] ** 2
        central[3] = central[3] if math.isfinite(central[4]) else 0.0
    return unit, mean / unit, central
