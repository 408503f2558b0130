"""Masses in a row: their running totals, and finding a place among them."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from distkit.numerics.arrays import Array, Function, extent

#: Below this many values, a call costs more than its arithmetic.
_MANY = 512


def running_sum(terms: Array) -> Array:
    """0, and the sum after each term that is not negative, to an ulp however many there are.

    The rounding of each addition is recovered exactly, and added up on its own: Ogita, Rump and Oishi 2005, "Accurate
    sum and dot product".
    """
    sums = np.cumsum(np.append(0.0, terms))
    added = np.diff(sums)
    sums[1:] += np.cumsum((sums[:-1] - (sums[1:] - added)) + (terms - added))
    return np.maximum.accumulate(sums)


def accumulate(masses: Array) -> tuple[Array, Array]:
    """The share below and above each gap between masses, both ends included."""
    below, above = running_sum(masses), running_sum(masses[::-1])
    return below / below[-1], (above / above[-1])[::-1]


def locate(positions: Array, x: Array, side: Literal["left", "right"] = "left") -> NDArray[np.intp]:
    """`positions.searchsorted(x)`. For many x, a guide table of equal cells saves most of the mispredicted branches."""
    cells = 1 << (4 * positions.size).bit_length()
    if x.size < max(cells, _MANY * 4) or positions.size < 3:
        return positions.searchsorted(x, side=side)
    first, last = positions[1], positions[-2]  # the ends are often infinite
    if not 1e-290 < last - first < 1e290:
        return positions.searchsorted(x, side=side)

    def cell(x: Array) -> NDArray[np.intp]:
        return ((x - first) * (cells / (last - first)) + 1).clip(0, cells + 1).astype(np.intp)  # type: ignore[no-any-return]

    is_behind, padded = np.less if side == "left" else np.less_equal, np.append(positions, np.nan)
    index = np.bincount(cell(positions) + 1, minlength=cells + 2).cumsum().take(cell(x), mode="clip")
    index += is_behind(padded.take(index), x)
    further = (is_behind(padded.take(index), x) | np.isnan(x)).nonzero()[0]
    index[further] = positions.searchsorted(x[further], side=side)
    return index


def quantile_index(tails: tuple[Array, Array], p: Array, upper: bool) -> NDArray[np.intp]:
    """The first mass that brings the lower tail up to p, or the upper tail down to it. `accumulate` gives `tails`."""
    return tails[1].size - 1 - locate(tails[1][::-1], p, "right") if upper else locate(tails[0], p) - 1


def look_up(positions: Array, masses: Array, x: Array) -> Array:
    """The mass at each x, given increasing positions."""
    if not positions.size:
        return np.zeros_like(x)
    index = locate(positions, x)
    return np.where(positions.take(index, mode="clip") == x, masses.take(index, mode="clip"), 0.0)


def merged(positions: Array, masses: Array) -> tuple[Array, Array]:
    """Atoms in order, with the masses at one position added up."""
    unique, index = np.unique(positions, return_inverse=True)
    return unique, np.bincount(index, masses, unique.size).astype(np.float64)


def each_point_once(function: Function) -> Function:
    """Counts repeat, so a function of many whole numbers is looked up in its values on their range."""

    def looked_up(x: Array) -> Array:
        if x.size < _MANY:
            return function(x)
        least, greatest = extent(x)
        if not (greatest - least < x.size / 2 and abs(least) < 2.0**52):
            return function(x)
        return function(least + np.arange(greatest - least + 1)).take((x - least).astype(np.intp))

    return looked_up
