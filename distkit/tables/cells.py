"""Short polynomials on many small cells, so that a value costs an index and a few multiplications."""

from typing import Any

import numpy as np

from distkit.numerics import polynomials
from distkit.numerics.arrays import Array, IntArray, Mask
from distkit.tables import kernels

#: The bits of a double's mantissa.
MANTISSA = 52


class CellTable:
    """Column i of `rows` holds the coefficients of 1, d, d², ... in the offset d from the start of cell i."""

    def __init__(self, rows: Array) -> None:
        # In a tuple, numba knows the degree and unrolls the loop.
        self.rows = tuple(rows)

    def evaluate(self, column: IntArray, offset: Array, out: Array | None = None, scratch: Any = None) -> Array:
        """A column off the table counts as the first or the last."""
        return kernels.horner(self.rows, column, offset, out, scratch)  # type: ignore[no-any-return]

    def evaluate_with_slope(self, column: IntArray, offset: Array) -> tuple[Array, Array]:
        values, slopes = self.rows[-1].take(column), np.zeros_like(offset)
        for row in self.rows[-2::-1]:
            slopes *= offset
            slopes += values
            values *= offset
            values += row.take(column)
        return values, slopes


class BinadeTable(CellTable):
    """Cells that are found without a search, from the exponent and the first `bits` mantissa bits of a distance.

    Each binade (the doubles from one power of two to the next) has 2^bits cells on each of two sides. They widen with
    the distance, so a power law is equally smooth in all of them.

    Column i of `rows` is for the cell that starts at the distance `start[i]`, on the side `side[i]`, 0 or 1. A cell
    that is not given, or not `accurate`, evaluates to NaN, and so does any distance off the table.
    """

    def __init__(self, bits: int, start: Array, side: IntArray | Mask, rows: Array, accurate: Mask) -> None:
        self.shift = MANTISSA - bits
        column = 2 * (start.view(np.int64) >> self.shift) + side
        #: What to subtract from 2 * (leading bits) + side. It leaves a column of NaN at each end.
        self.origin = int(column.min()) - 1 if column.size else 0
        column -= self.origin
        table = np.full((len(rows), column.max(initial=0) + 2), np.nan)
        for target, row in zip(table, rows, strict=True):
            target[column] = row
        table[0, column[~(accurate & np.isfinite(rows).all(axis=0))]] = np.nan
        super().__init__(table)

    def look_up(self, distance: Array, side: Mask, out: Array, scratch: Array) -> Array:
        """`distance` is overwritten, and so are the two rows of `scratch`."""
        return kernels.at_distance(distance, side, self.rows, self.shift, self.origin, out, *scratch)  # type: ignore[no-any-return]


def cell_edges(bits: int, nearest: float, farthest: float) -> Array:
    """The edges of the cells of a `BinadeTable` that hold the distances from `nearest` to `farthest`."""
    first, last = np.array([nearest, farthest], np.float64).view(np.int64) >> (MANTISSA - bits)
    return (np.arange(first, last + 2) << (MANTISSA - bits)).view(np.float64)


def subdivide(coefficients: Array, parts: int, terms: int = polynomials.DEGREE + 1) -> Array:
    """The first terms of each panel's Chebyshev series on its equal parts, a power of two of them.

    Part i of panel k is column i * panels + k. The terms fall off much faster than on the whole panel.
    """
    matrices = polynomials.restriction(parts)  # triangular: a term depends on none of lower degree
    return np.array([polynomials.transform(matrices[k, :, k:], coefficients[k:]).ravel() for k in range(terms)])


def power_rows(series: Array, width: Array | float = 1.0) -> Array:
    """Rows for a `CellTable`, from a Chebyshev series on each cell."""
    rows = polynomials.transform(polynomials.to_powers(len(series) - 1), series)
    for k in range(1, len(rows)):
        rows[k:] /= width  # one factor at a time, since a power of the width can underflow
    return rows
