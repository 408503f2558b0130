"""How heavy a tail is, judged from the most extreme draws."""

import math

import attrs
import numpy as np
import scipy

from distkit.numerics.arrays import Array

#: Draws kept at each end. A quarter of them give the tail index to 4%.
_KEPT = 2048
#: Fewer draws than the first say nothing about a tail, and fewer than the second cannot show that it has no mean.
_LEAST_DEPTH, _LEAST_DEPTH_FOR_NO_MEAN = 4, 16
#: Where the mean is just infinite, one log spacing in 20,000 passes this. So a wider one is a gap between clusters.
_WIDEST_SPACING = 10.0
#: The chance of taking an infinite mean for a finite one, at each depth where that is tested.
_FALSE_FINITE = 1e-3
#: In standard errors, how firmly a finite variance must be ruled out before a mean counts as infinite. Measured: a
#: lognormal with sigma 2, whose first thousand draws look much like a power law, then passes 98 times in 100.
_SIGMAS_FOR_NO_MEAN = 7.0
#: The greatest index that is assumed of a tail that has not been shown to lack a mean.
_GREATEST_INDEX = 0.9
#: From this index there is no third moment, so a correction for skewness is not enough.
HEAVY = 1 / 3


@attrs.frozen(eq=False)
class Extremes:
    """The least draws negated, the greatest draws, and a centre to measure them from: about the median."""

    lower: Array
    upper: Array
    centre: float

    @classmethod
    def of(cls, values: Array) -> "Extremes":
        """A subsample shows where each end begins, several times faster than a partition of all the draws."""
        stride = values.size // _KEPT | 1  # odd, since Sobol' points and mirrored pairs repeat in powers of two
        sample = np.sort(values[::stride])
        centre = float(sample[sample.size // 2])
        if stride == 1:
            return cls(-sample[:_KEPT], sample[-_KEPT:], centre)
        low, high = sample[_KEPT // stride], sample[-1 - _KEPT // stride]
        ends = np.sort(values.compress((values < low) | (values > high)))
        # Draws that tie with a level were left out, and copies of it stand in for them.
        ties = np.repeat([low, high], _KEPT)
        ends = np.concatenate([ends[: ends.searchsorted(low)], ties, ends[ends.searchsorted(low) :]])
        return cls(-ends[:_KEPT], ends[-_KEPT:].copy(), centre)

    def __add__(self, other: "Extremes") -> "Extremes":
        pairs = (self.lower, other.lower), (self.upper, other.upper)
        lower, upper = (np.sort(np.concatenate(pair))[-_KEPT:] for pair in pairs)
        return Extremes(lower, upper, self.centre)

    def tails(self, size: int) -> "tuple[Tail, Tail]":
        return Tail.of(self.lower + self.centre, size), Tail.of(self.upper - self.centre, size)


@attrs.frozen
class Tail:
    """One side of the draws, taken to fall as x^(-1 / index). From 1/2 it has no variance, and from 1 no mean."""

    index: float = 0.0
    #: The distance of the last draw from the centre.
    farthest: float = 0.0

    @classmethod
    def of(cls, distances: Array, size: int) -> "Tail":
        """Hill 1975, "A simple general approach to inference about the tail of a distribution"."""
        # Where most draws are equal, the nearer of the rest are the body of the law, not its tail.
        depth = min(math.isqrt(size), int(np.count_nonzero(distances > 0)) // 4)
        if depth < _LEAST_DEPTH:
            return cls()
        top, ranks = np.sort(-distances)[: depth + 1], np.arange(1, depth + 1)
        # In a power tail these are independent and exponential, with the index for their mean.
        spacings = np.log(top[:-1] / top[1:]) * ranks
        ties = ranks - top.searchsorted(top[:-1])  # on a lattice, one spacing stands for all the draws that tie
        sums = np.minimum(spacings, _WIDEST_SPACING * ties).cumsum()
        index, farthest = float(sums[-1] / depth), float(-top[0])
        if depth >= _LEAST_DEPTH_FOR_NO_MEAN and index > (1 + _SIGMAS_FOR_NO_MEAN / math.sqrt(depth)) / 2:
            # A tail can be heavy for a while and then end, so the very last draws have their say too.
            depths = depth >> np.arange((depth // _LEAST_DEPTH).bit_length())
            if scipy.special.gammainc(depths, sums[depths - 1]).min() > _FALSE_FINITE:
                return cls(1.0, farthest)
        return cls(min(index, _GREATEST_INDEX), farthest)

    def excess_mean(self, chance: float) -> float:
        """What draws beyond the farthest add to the mean, if they have this chance."""
        if self.index >= 1:
            return math.inf
        return chance * self.farthest * self.index / (1 - self.index) if self.index > HEAVY else 0.0
