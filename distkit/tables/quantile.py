"""Many quantiles of a continuous law, from short polynomials in cells that the bits of p point to.

A table is built in three steps: fit a few long polynomials to the exact quantile function (`tables/pieces.py`), choose
the cheapest cell size and degree that can stand in for them, and cut them into those cells (`tables/cells.py`).
"""

import numpy as np
from numpy.random import Generator

from distkit.numerics import polynomials
from distkit.numerics.arrays import LONG_BLOCK, Array, IntArray, spans
from distkit.numerics.elementwise import patch
from distkit.sampling.inversion import Quantile
from distkit.sampling.streams import CHUNK, GREATEST_UNIFORM, LEAST_UNIFORM
from distkit.tables import kernels
from distkit.tables.cells import MANTISSA, BinadeTable, power_rows, subdivide
from distkit.tables.compiled import compiled
from distkit.tables.pieces import PiecewiseQuantile

#: The least tail mass in the cells. It leaves one p in a million to the pieces.
_LEAST_TAIL = 2.0**-21
#: The most coefficients for one binade of one side, which keeps the table to 1.3 MB.
_MAX_ENTRIES = 4096
#: The layouts to choose from: 2^bits cells a binade, and any degree up to this.
_BITS, _MAX_DEGREE = (8, 9, 10), 10
#: Each doubling of the cells costs as much time as this many more degrees, in cache misses and set-up.
_BIT_COST = 0.4
#: Looking a value up in the pieces costs as much time as this many more degrees.
_MISS_COST = 70


class QuantileTable(Quantile):
    """A fast copy of `exact`, indexed by the tail mass t = min(p, 1 - p), which gives both tails relative accuracy.

    A p for which the cells give NaN goes to the pieces, and from there to `exact`. `rounding_error` is an absolute
    error in the values of `exact`, which the table does not try to follow.
    """

    def __init__(self, exact: Quantile, rtol: float, jit: bool = False, rounding_error: float = 0.0) -> None:
        super().__init__(exact.interior, exact.at_zero, exact.at_one)
        self.pieces, self.jit = PiecewiseQuantile.fit(exact, rtol, rounding_error), jit
        self.cells = _cut_into_cells(self.pieces, *_cheapest_layout(self.pieces))
        self.low, self.high = low, high = sorted((exact.at_zero, exact.at_one))
        # Errors are relative to the distance from an end, so only rounding can carry a value past one.
        starts = self.cells.rows[0]
        self.may_overshoot = bool((np.minimum(starts - low, high - starts) <= 1e-13 * np.abs(starts)).any())

    def block(self, p: Array) -> Array:
        out = np.empty_like(p)
        self.fill(p, out)
        return out

    def fill(self, p: Array, out: Array, least: float = -np.inf) -> None:
        for chunk in spans(p.size, CHUNK):
            missed = self._look_up(p[chunk], x := out[chunk])
            self._fill_misses(missed, np.maximum(x[missed], least), x)

    def draw(self, out: Array, rng: Generator) -> None:
        """A uniform of 0 must be raised to a positive one. It misses the cells, so only the misses are checked."""
        self.fill(rng.random(out=out), out, LEAST_UNIFORM)

    def _look_up(self, p: Array, out: Array) -> IntArray:
        """Returns where the cells had no answer, and leaves p there."""
        layout = self.cells.rows, self.cells.shift, self.cells.origin
        if self.jit:
            missed = np.empty(p.size, np.int64)
            return missed[: compiled()[0](p, out, missed, *layout)]
        scratch, in_place, misses = np.empty((4, min(p.size, LONG_BLOCK))), np.may_share_memory(p, out), []
        for span in spans(p.size, LONG_BLOCK):
            block, x, (kept, *rest) = p[span], out[span], scratch[:, : span.stop - span.start]
            if in_place:
                kept[:], block = block, kept
            kernels.continuous_quantile(block, *layout, x, rest)
            missed = np.isnan(x).nonzero()[0]
            x[missed] = block[missed]
            misses.append(missed + span.start)
        return np.concatenate(misses)

    def scatter(self, out: Array, rng: Generator) -> None:
        """Draws that are not monotone in their uniforms, which saves comparing p with 1 - p.

        A uniform is read as 2t, and the mantissa bit after those that name the cell as the side. Each cell still gets
        its own mass, and the remaining bits are a uniform offset in it.
        """
        shift = self.cells.shift
        origin = self.cells.origin + (2 << MANTISSA - shift)  # 2t lies one binade above t
        scratch, misses = np.empty((3, min(out.size, LONG_BLOCK))), []
        for span in spans(out.size, LONG_BLOCK):
            offset, corner, term = scratch[:, : span.stop - span.start]
            column = kernels.leading_bits(rng.random(out=offset), shift - 1, corner)
            offset -= corner
            column >>= shift - 1
            column -= origin
            missed = np.isnan(self.cells.evaluate(column, offset, out[span], term)).nonzero()[0]
            misses.append((missed + span.start, column[missed], offset[missed]))
        missed, column, offset = map(np.concatenate, zip(*misses, strict=True))
        cell, upper = np.divmod(column + self.cells.origin, 2)
        t = (np.maximum(cell, 0) << shift).view(np.float64) + offset
        self._fill_misses(missed, np.where(upper, 1 - t, t).clip(LEAST_UNIFORM, GREATEST_UNIFORM), out)

    def _fill_misses(self, index: IntArray, p: Array, out: Array) -> None:
        if self.may_overshoot:
            out.clip(self.low, self.high, out=out)
        for span in spans(index.size):
            x = self.pieces(p[span]).clip(self.low, self.high)
            out[index[span]] = patch(x, np.isnan(x), super().block, p[span])


def _cheapest_layout(pieces: PiecewiseQuantile) -> tuple[int, int]:
    """The mantissa bits and the degree with the least time a lookup, the cells that will fail included.

    On a cell of width h, interpolation with n terms errs by about 2 (h / 4)^n |f^(n)| / n!.
    """
    binade = 2.0 ** np.floor(np.log2(pieces.key % 1))
    at_nodes, derivative = polynomials.basis(polynomials.NODES), pieces.coefficients
    allowed, options = pieces.allowed, []
    for order in range(1, _MAX_DEGREE + 2):
        derivative = polynomials.transform(polynomials.DERIVATIVE, derivative) / (4 * order)
        first_term_left_out = 2 * np.abs(polynomials.transform(at_nodes, derivative))
        for bits in _BITS:
            if order > 1 and order << bits <= _MAX_ENTRIES:
                share = binade / 2**bits / pieces.width
                fits = (first_term_left_out * share**order <= allowed) & (share < 1)
                missed = (pieces.width * (1 - fits.mean(axis=0))).sum()
                options.append((order + _BIT_COST * (bits - _BITS[0]) + _MISS_COST * missed, bits, order - 1))
        if options and min(options)[0] <= order + 1:
            break
    return min(options)[1:]


def _cut_into_cells(pieces: PiecewiseQuantile, bits: int, degree: int) -> BinadeTable:
    """A piece's Chebyshev series falls off fast on a small part of it, so the two terms left out bound the error."""
    upper = pieces.key > 1
    start = pieces.key - upper
    cell_width = 2.0 ** (np.floor(np.log2(start)) - bits)
    counts = np.where(start >= _LEAST_TAIL, pieces.width // cell_width, 0).astype(np.int64)
    # Pieces with the same number of cells are cut together. For each cell: its piece, its place there, and its series.
    groups = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty((degree + 3, 0)))]
    for count in np.unique(counts[counts > 1]).tolist():
        chosen = np.flatnonzero(counts == count)
        series = subdivide(pieces.coefficients[:, chosen], count, degree + 3)
        groups.append((np.tile(chosen, count), np.repeat(np.arange(count), chosen.size), series))
    piece, place, series = (np.concatenate(column, axis=-1) for column in zip(*groups, strict=True))
    width = cell_width[piece]
    accurate = np.abs(series[-2]) + 2 * np.abs(series[-1]) <= pieces.allowed[piece]
    return BinadeTable(bits, start[piece] + place * width, upper[piece], power_rows(series[:-2], width), accurate)
