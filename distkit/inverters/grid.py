"""The tuned path for continuous laws: short polynomials in cells that the bits of p point to."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from distkit.inverters.base import Quantile
from distkit.inverters.pieces import Pieces
from distkit.numerics import polynomials
from distkit.numerics.arrays import BLOCK, Array, IntArray, patch, spans
from distkit.sampling.streams import CHUNK, LEAST_UNIFORM

#: With 512 cells an octave, a cubic holds 1e-12 for most laws. Twelve octaves leave one p in 4096 to the pieces.
_CELL_BITS, _OCTAVES = 9, 12
_CELLS = _OCTAVES << _CELL_BITS
_SHIFT = 52 - _CELL_BITS
_LEAST_TAIL = 2.0 ** (-1 - _OCTAVES)
#: Degree 9 keeps the grid under 1 MB.
_DEGREES = range(1, 10)
#: Looking a value up in the pieces costs as much as this many more degrees for it.
_MISS_COST = 60


def _cell(t: Array) -> IntArray:
    """The cell that holds a tail mass, counting up from the least."""
    return (t.view(np.int64) >> _SHIFT) - _FIRST_CELL


_FIRST_CELL = int(np.array(_LEAST_TAIL).view(np.int64)) >> _SHIFT


class Grid(Quantile):
    """A cell is named by the exponent and leading mantissa bits of t = min(p, 1 - p), and by the side.

    That takes no search, and gives both tails relative accuracy. A cell with no accurate polynomial holds NaN,
    and so does everything off the grid: those p go to the pieces, and from there to the exact function.
    """

    def __init__(self, exact: Quantile, rtol: float) -> None:
        super().__init__(exact.interior, exact.at_zero, exact.at_one)
        self.pieces = Pieces.fit(exact, rtol)
        self.powers = _cut_into_cells(self.pieces)
        self.bounds = low, high = sorted((exact.at_zero, exact.at_one))
        # Errors are relative to the distance from an end, so only rounding can carry a value past one.
        starts = self.powers[0]
        self.may_overshoot = bool((np.minimum(starts - low, high - starts) <= 1e-13 * np.abs(starts)).any())

    def block(self, p: Array) -> Array:
        out = np.empty_like(p)
        self.fill(p, out)
        return out

    def fill(self, p: Array, out: Array) -> None:
        for chunk in spans(p.size, CHUNK):
            self._fill_chunk(p[chunk], out[chunk], None)

    def draw(self, out: NDArray[Any], rng: Generator) -> None:
        self._fill_chunk(out, out, rng)

    def _fill_chunk(self, p: Array, out: Array, rng: Generator | None) -> None:
        """With `rng`, each block of p is drawn just before it is used, while it is in cache."""
        scratch = np.empty((4, min(p.size, BLOCK)))
        missed_index, missed_p = [], []
        for span in spans(p.size):
            block = p[span] if rng is None else rng.random(out=p[span])
            x = self._look_up(block, scratch[:, : block.size])
            missed = np.isnan(x).nonzero()[0]
            missed_index.append(missed + span.start)
            missed_p.append(block[missed])
            out[span] = x
        index, rest = np.concatenate(missed_index), np.concatenate(missed_p)
        for span in spans(index.size):
            block = rest[span] if rng is None else np.maximum(rest[span], LEAST_UNIFORM)
            x = self.pieces(block).clip(*self.bounds)
            out[index[span]] = patch(x, np.isnan(x), super().block, block)

    def _look_up(self, p: Array, scratch: Array) -> Array:
        offset, corner, x, term = scratch
        index = corner.view(np.int64)
        np.subtract(1.0, p, out=term)
        upper = p > term
        np.minimum(p, term, out=offset)
        np.bitwise_and(offset.view(np.int64), -1 << _SHIFT, out=index)
        offset -= corner
        index >>= _SHIFT - 1
        index -= 2 * _FIRST_CELL - 1
        index += upper
        self.powers[-1].take(index, mode="clip", out=x)
        for row in self.powers[-2::-1]:
            x *= offset
            x += row.take(index, mode="clip", out=term)
        return x.clip(*self.bounds, out=x) if self.may_overshoot else x  # type: ignore[no-any-return]


def _cut_into_cells(pieces: Pieces) -> Array:
    """Rows of coefficients of 1, d, d², ..., in the offset d from each cell's corner, at the cheapest degree.

    Column 1 + 2 * cell + side belongs to a cell; the first and last catch every p off the grid. A piece's Chebyshev
    series falls off fast on a small part of it, so the first terms left out bound the error of the rest.
    """
    upper = pieces.key > 1
    start = pieces.key - upper
    first = _cell(start)
    parts = _cell(start + pieces.width) - first
    groups = [(int(n), np.flatnonzero((parts == n) & (first >= 0))) for n in np.unique(parts[parts > 1])]
    groups = [(n, chosen, pieces.coefficients[:, chosen]) for n, chosen in groups]
    if not groups:
        return np.full((2, 1), np.nan)

    def per_cell(values: Array) -> Array:
        return np.concatenate([np.tile(values[chosen], n) for n, chosen, _ in groups])

    def series_term(k: int) -> Array:
        products = [polynomials.transform(polynomials.restriction(n)[k, :, k:], c[k:]) for n, _, c in groups]
        return np.concatenate([product.reshape(-1) for product in products])

    place = np.concatenate([np.repeat(np.arange(n), chosen.size) for n, chosen, _ in groups])
    column = 1 + per_cell(2 * first + upper) + 2 * place
    width, allowed = per_cell(pieces.width / np.maximum(parts, 1)), per_cell(pieces.allowed)

    series = [series_term(k) for k in range(3)]
    best_cost, best_degree, accurate = np.inf, 0, np.zeros(width.size, np.bool_)
    for degree in _DEGREES:
        if degree >= best_cost:
            break
        series.append(series_term(degree + 2))
        fits = np.abs(series[-2]) + 4 * np.abs(series[-1]) <= allowed
        cost = degree + _MISS_COST * width[~fits].sum()
        if cost < best_cost:
            best_cost, best_degree, accurate = cost, degree, fits

    rows = polynomials.transform(polynomials.to_powers(best_degree), np.array(series[: best_degree + 1]))
    for k in range(1, best_degree + 1):
        rows[k:] /= width
    rows[0, ~(accurate & np.isfinite(rows).all(axis=0))] = np.nan
    powers = np.full((best_degree + 1, 2 * _CELLS + 2), np.nan)
    for target, row in zip(powers, rows, strict=True):
        target[column] = row
    return powers
