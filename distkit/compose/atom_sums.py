"""The atoms of a sum, from the atoms of its terms."""

import math
from typing import TypeAlias

import numpy as np

from distkit.distribution.atoms import MAX_ATOMS
from distkit.errors import NumericalError
from distkit.numerics.arrays import Array
from distkit.numerics.decimals import Spacing
from distkit.numerics.steps import merged

#: Increasing positions, and their masses.
Atoms: TypeAlias = tuple[Array, Array]
NO_ATOMS: Atoms = np.empty(0), np.empty(0)

#: What every refusal of a sum ends with.
REMEDY = "put the terms on a coarser common step with `dk.discretize`, after `clip` if their tails are heavy, or draw"

#: About a second's worth: products on a common grid, and pairs that must be sorted.
_MAX_PRODUCTS, _MAX_PAIRS = 5e9, 2**23
#: An FFT's rounding, as a share of the largest mass.
_FFT_NOISE = 1e-15


def add_atoms(first: Atoms, second: Atoms, *, rough: bool, spacing: Spacing | None = None) -> Atoms:
    """Every mass keeps its relative accuracy, unless `rough` allows an FFT for lists too long for that."""
    (x, p), (y, q) = first, second
    if spacing and spacing.rounds:
        scale = spacing.scale
        units, masses = add_atoms(merged(np.rint(x * scale), p), merged(np.rint(y * scale), q), rough=rough)
        return units / scale, masses
    if x.size * y.size > 1024 and (step := _common_step(x, y) or (rough and _nearly_common_step(x, y))):
        lengths = [(ends[-1] - ends[0]) / step + 1 for ends in (x, y)]
        products = lengths[0] * lengths[1]
        worth_it = products < 200 * x.size * y.size or x.size * y.size > _MAX_PAIRS
        if worth_it and sum(lengths) <= 2 * MAX_ATOMS and (products <= _MAX_PRODUCTS or rough):
            a, b = _on_grid(first, step), _on_grid(second, step)
            masses = _by_fft(a, b) if rough and products > _MAX_PRODUCTS / 25 else np.convolve(a, b)
            cells = np.flatnonzero(masses)
            return x[0] + y[0] + step * cells, masses[cells].astype(np.float64)
    if x.size * y.size > _MAX_PAIRS:
        raise NumericalError(f"a sum of {x.size} and {y.size} atoms is too large to list; {REMEDY}")
    return merged(np.add.outer(x, y).reshape(-1), np.outer(p, q).reshape(-1))


def merge_near(atoms: Atoms) -> Atoms:
    """Merge positions that differ only by the order in which they were added up, onto the heaviest."""
    x, masses = atoms
    group = np.cumsum(np.diff(x, prepend=-np.inf) > 1e-13 * np.abs(x)) - 1
    order = np.lexsort((masses, group))
    heaviest = order[np.flatnonzero(np.diff(group, append=group[-1:] + 1))]
    return x[heaviest], np.bincount(group, masses).astype(np.float64)


def _common_step(x: Array, y: Array) -> float:
    """The largest step of which all gaps are exact multiples, with every sum exact too. Or 0."""
    unit = math.ulp(2 * max(np.abs(x).max(), np.abs(y).max()))
    if (np.append(x, y) % unit).any():
        return 0.0
    return unit * float(np.gcd.reduce((np.append(np.diff(x), np.diff(y)) / unit).astype(np.int64)))


def _nearly_common_step(x: Array, y: Array) -> float:
    """The least gap, if all others are multiples of it but for rounding, as with thirds. Or 0."""
    longest = max(x, y, key=len)
    span = longest[-1] - longest[0]
    step = float(span / np.rint(span / np.append(np.diff(x), np.diff(y)).min()))
    cells = np.append(x - x[0], y - y[0]) / step
    return step if np.abs(cells - np.rint(cells)).max() < 1e-7 else 0.0


def _on_grid(atoms: Atoms, step: float) -> Array:
    return np.bincount(np.rint((atoms[0] - atoms[0][0]) / step).astype(np.intp), atoms[1]).astype(np.float64)


def _by_fft(a: Array, b: Array) -> Array:
    size = a.size + b.size - 1
    padded = 1 << (size - 1).bit_length()
    masses = np.fft.irfft(np.fft.rfft(a, padded) * np.fft.rfft(b, padded), padded)[:size]
    return np.where(masses > _FFT_NOISE * masses.max(), masses, 0.0)
