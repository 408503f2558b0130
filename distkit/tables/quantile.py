"""The tuned path for continuous laws: short polynomials in cells that the bits of p point to."""

import numpy as np
from numpy.random import Generator

from distkit.numerics import polynomials
from distkit.numerics.arrays import LONG_BLOCK, Array, IntArray, spans
from distkit.numerics.elementwise import patch
from distkit.sampling.inversion import Quantile
from distkit.sampling.streams import CHUNK, GREATEST_UNIFORM, LEAST_UNIFORM
from distkit.tables import kernels
from distkit.tables.compiled import compiled
from distkit.tables.pieces import PiecewiseQuantile

#: Twenty octaves leave one p in a million to the pieces.
_OCTAVES = 20
#: The grid's rows times its cells an octave, which comes to 1.3 MB.
_MAX_ENTRIES = 4096
_BITS, _MAX_DEGREE = (8, 9, 10), 10
#: Each doubling of the cells costs this much of a degree, in cache misses and set-up.
_BIT_COST = 0.4
#: Looking a value up in the pieces costs as much as this many more degrees for it.
_MISS_COST = 70


class QuantileTable(Quantile):
    """A cell is named by the exponent and leading mantissa bits of t = min(p, 1 - p), and by the side.

    That takes no search, and gives both tails relative accuracy. A cell with no accurate polynomial holds NaN,
    and so does everything off the grid: those p go to the pieces, and from there to the exact function.
    """

    def __init__(self, exact: Quantile, rtol: float, jit: bool = False, blur: float = 0.0) -> None:
        super().__init__(exact.interior, exact.at_zero, exact.at_one)
        self.pieces = PiecewiseQuantile.fit(exact, rtol, blur)
        bits, degree = _cheapest_layout(self.pieces)
        self.shift = 52 - bits
        powers, self.first_cell = _cut_into_cells(self.pieces, self.shift, degree)
        self.low, self.high = low, high = sorted((exact.at_zero, exact.at_one))
        # Errors are relative to the distance from an end, so only rounding can carry a value past one.
        starts = powers[0]
        self.may_overshoot = bool((np.minimum(starts - low, high - starts) <= 1e-13 * np.abs(starts)).any())
        # In a tuple, the compiler knows the degree and unrolls the loop.
        self.powers, self.jit = tuple(powers), jit

    def block(self, p: Array) -> Array:
        out = np.empty_like(p)
        self.fill(p, out)
        return out

    def fill(self, p: Array, out: Array, least: float = -np.inf) -> None:
        for chunk in spans(p.size, CHUNK):
            missed = (self._look_up_compiled if self.jit else self._look_up)(p[chunk], x := out[chunk])
            self._mend(missed, np.maximum(x[missed], least), x)

    def draw(self, out: Array, rng: Generator) -> None:
        """A uniform of 0 misses the cells, so only the misses need raising."""
        self.fill(rng.random(out=out), out, LEAST_UNIFORM)

    def _look_up(self, p: Array, out: Array) -> IntArray:
        """Returns where the cells had no answer, and leaves p there."""
        scratch, in_place, misses = np.empty((4, min(p.size, LONG_BLOCK))), np.may_share_memory(p, out), []
        for span in spans(p.size, LONG_BLOCK):
            block, x, (kept, *rest) = p[span], out[span], scratch[:, : span.stop - span.start]
            if in_place:
                kept[:], block = block, kept
            kernels.in_grid(block, self.powers, self.shift, 2 * self.first_cell - 1, x, rest)
            missed = np.isnan(x).nonzero()[0]
            x[missed] = block[missed]
            misses.append(missed + span.start)
        return np.concatenate(misses)

    def _look_up_compiled(self, p: Array, out: Array) -> IntArray:
        missed = np.empty(p.size, np.int64)
        return missed[: compiled()[0](p, out, missed, self.powers, self.shift, 2 * self.first_cell - 1)]

    def scatter(self, out: Array, rng: Generator) -> None:
        """Draws in no order of their uniforms, which saves finding the side.

        A uniform is taken as 2t, and one of its mantissa bits as the side. That deals out the cells in a different
        order, each with its own mass.
        """
        scratch, misses = np.empty((3, min(out.size, LONG_BLOCK))), []
        for span in spans(out.size, LONG_BLOCK):
            offset, corner, term = scratch[:, : span.stop - span.start]
            index = kernels.leading_bits(rng.random(out=offset), self.shift - 1, corner)
            offset -= corner
            index >>= self.shift - 1
            index -= 2 * self.first_cell + (2 << 52 - self.shift) - 1
            missed = np.isnan(kernels.horner(self.powers, index, offset, out[span], term)).nonzero()[0]
            misses.append((missed + span.start, index[missed], offset[missed]))
        missed, index, offset = map(np.concatenate, zip(*misses, strict=True))
        t = (np.maximum(((index - 1) >> 1) + self.first_cell, 0) << self.shift).view(np.float64) + offset
        self._mend(missed, np.where(index & 1, t, 1 - t).clip(LEAST_UNIFORM, GREATEST_UNIFORM), out)

    def _mend(self, index: IntArray, p: Array, out: Array) -> None:
        if self.may_overshoot:
            out.clip(self.low, self.high, out=out)
        for span in spans(index.size):
            x = self.pieces(p[span]).clip(self.low, self.high)
            out[index[span]] = patch(x, np.isnan(x), super().block, p[span])


def _cheapest_layout(pieces: PiecewiseQuantile) -> tuple[int, int]:
    """The mantissa bits and the degree, from the error that each piece's derivatives predict at its nodes."""
    octave = 2.0 ** np.floor(np.log2(pieces.key % 1))
    at_nodes, derivative = polynomials.basis(polynomials.NODES), pieces.coefficients
    options = []
    for order in range(1, _MAX_DEGREE + 2):
        derivative = polynomials.transform(polynomials.differentiation(), derivative) / (4 * order)
        first_term_left_out = 2 * np.abs(polynomials.transform(at_nodes, derivative))
        for bits in _BITS:
            if order > 1 and order << bits <= _MAX_ENTRIES:
                share = octave / 2**bits / pieces.width
                fits = (first_term_left_out * share**order <= pieces.allowed) & (share < 1)
                missed = (pieces.width * (1 - fits.mean(axis=0))).sum()
                options.append((order + _BIT_COST * (bits - _BITS[0]) + _MISS_COST * missed, bits, order - 1))
        if options and min(options)[0] <= order + 1:
            break
    return min(options)[1:]


def _cut_into_cells(pieces: PiecewiseQuantile, shift: int, degree: int) -> tuple[Array, int]:
    """Rows of coefficients of 1, d, d², ..., in the offset d from each cell's corner; and the first cell.

    Column 1 + 2 * (cell - first cell) + side belongs to a cell; the first and last catch every p off the grid. A
    piece's Chebyshev series falls off fast on a small part of it, so the first terms left out bound the error.
    """
    first_cell, last_cell = (np.array([2.0 ** (-1 - _OCTAVES), 0.5]).view(np.int64) >> shift).tolist()
    upper = pieces.key > 1
    start = pieces.key - upper
    first, stop = ((t.view(np.int64) >> shift) - first_cell for t in (start, start + pieces.width))
    parts = stop - first
    sizes = [(int(n), np.flatnonzero((parts == n) & (first >= 0))) for n in np.unique(parts[parts > 1])]
    groups = [(n, chosen, pieces.coefficients[:, chosen]) for n, chosen in sizes]
    if not groups:
        return np.full((2, 1), np.nan), first_cell

    def per_cell(values: Array) -> Array:
        return np.concatenate([np.tile(values[chosen], n) for n, chosen, _ in groups])

    def series_term(k: int) -> Array:
        products = [polynomials.transform(polynomials.restriction(n)[k, :, k:], c[k:]) for n, _, c in groups]
        return np.concatenate([product.reshape(-1) for product in products])

    place = np.concatenate([np.repeat(np.arange(n), chosen.size) for n, chosen, _ in groups])
    column = 1 + per_cell(2 * first + upper) + 2 * place
    width, allowed = per_cell(pieces.width / np.maximum(parts, 1)), per_cell(pieces.allowed)

    series = np.array([series_term(k) for k in range(degree + 3)])
    accurate = np.abs(series[-2]) + 2 * np.abs(series[-1]) <= allowed
    rows = polynomials.transform(polynomials.to_powers(degree), series[:-2])
    for k in range(1, degree + 1):
        rows[k:] /= width
    rows[0, ~(accurate & np.isfinite(rows).all(axis=0))] = np.nan
    powers = np.full((degree + 1, 2 * (last_cell - first_cell) + 2), np.nan)
    for target, row in zip(powers, rows, strict=True):
        target[column] = row
    return powers, first_cell
