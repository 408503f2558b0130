"""Masses in a row: their running totals, and finding a place among them."""

import numpy as np
from numpy.typing import NDArray

from distkit.numerics.arrays import Array


def accumulate(masses: Array) -> tuple[Array, Array]:
    """The share below and above each gap between masses, both ends included.

    Extended precision, where the platform has it, keeps a million terms from adding up their rounding.
    """
    below = np.cumsum(np.append(0.0, masses), dtype=np.longdouble)
    above = np.cumsum(np.append(0.0, masses[::-1]), dtype=np.longdouble)
    return (below / below[-1]).astype(np.float64), (above / above[-1]).astype(np.float64)[::-1]


def quantile_index(tails: tuple[Array, Array], p: Array, upper: bool) -> NDArray[np.intp]:
    """The first mass that brings the lower tail up to p, or the upper tail down to it."""
    return tails[1].size - 1 - tails[1][::-1].searchsorted(p, side="right") if upper else tails[0].searchsorted(p) - 1


def look_up(positions: Array, masses: Array, x: Array) -> Array:
    """The mass at each x, given increasing positions."""
    if not positions.size:
        return np.zeros_like(x)
    index = positions.searchsorted(x).clip(0, positions.size - 1)
    return np.where(positions[index] == x, masses[index], 0.0)


def merged(positions: Array, masses: Array) -> tuple[Array, Array]:
    """Atoms in order, with the masses at one position added up."""
    unique, index = np.unique(positions, return_inverse=True)
    return unique, np.bincount(index, masses, unique.size).astype(np.float64)
