"""A table for a smooth function of x: short polynomials in cells that the bits of x, less an anchor, point to."""

from functools import cache

import numpy as np

from distkit.numerics import polynomials
from distkit.numerics.arrays import LONG_BLOCK, Array, Function, apply, blockwise, spans
from distkit.numerics.doubles import TINY, ulp
from distkit.tables import kernels

#: With 32 cells an octave, degree 7 holds 1e-14 on a function that changes by a factor e^(1/4) over a cell.
_SHIFT, _DEGREE = 52 - 5, 7
#: On both sides of the anchor, this many come to 0.2 MB and 30,000 exact values.
_MAX_OCTAVES = 48
#: The nodes include both ends, so that neighbouring cells meet, and a step in a monotone function cannot hide.
_NODES = (1 - np.cos(np.arange(_DEGREE + 1) * np.pi / _DEGREE)) / 2
_CHECKS = np.array([0.11, 0.5, 0.89])


class FunctionTable:
    """Cells widen with their distance from `anchor`, so that a pole there and a power tail are both smooth in them.

    They `reach` from one distance to another, within the function's `bounds`. A cell that cannot hold `rtol` holds
    NaN, and so does everything off the table: those x go to the exact function.
    """

    def __init__(
        self, exact: Function, bounds: tuple[float, float], anchor: float, reach: tuple[float, float], rtol: float
    ) -> None:
        directions = (1.0,) if anchor == bounds[0] else (-1.0,) if anchor == bounds[1] else (1.0, -1.0)
        nearest, farthest = reach
        self.exact, self.anchor, self.directions = blockwise(exact), anchor, directions
        nearest = max(nearest, farthest * 2.0**-_MAX_OCTAVES, TINY)
        self.first, last = (np.array([nearest, max(nearest, farthest)]).view(np.int64) >> _SHIFT).tolist()
        corners = (np.arange(self.first, last + 2) << _SHIFT).view(np.float64)
        start, width = (np.repeat(column, len(directions)) for column in (corners[:-1], np.diff(corners)))
        distance = start + width * np.append(_NODES, _CHECKS)[:, None]
        x = anchor + distance * np.tile(directions, corners.size - 1)
        values = apply(self.exact, x)
        series = polynomials.transform(_to_series(), values[: _DEGREE + 1] - values[0])
        rows = polynomials.transform(polynomials.to_powers(_DEGREE), series)
        rows[0] = values[0]
        for k in range(1, _DEGREE + 1):
            rows[k:] /= width
        fitted = np.polynomial.polynomial.polyval(distance[_DEGREE:] - start, rows, tensor=False)
        least, slope = np.abs(values).min(axis=0), np.abs(values[_DEGREE] - values[0]) / width
        allowed = rtol * least + 2 * slope * ulp(np.abs(x).min(axis=0))
        accurate = (np.abs(fitted - values[_DEGREE:]) <= allowed).all(axis=0) & (least > 1e-280)
        # Near zero, an x has more digits than its distance from the anchor can keep.
        accurate &= (slope * ulp(start) <= allowed) & (width > 2**20 * ulp(x[0]))
        rows[0, ~(accurate & ((x > bounds[0]) & (x < bounds[1])).all(axis=0))] = np.nan
        self.rows = np.pad(rows, ((0, 0), (1, 1)), constant_values=np.nan)

    def fill(self, x: Array, out: Array, greatest: float) -> None:
        """Rounding must not carry a value past `greatest`."""
        for span in spans(x.size, LONG_BLOCK):
            block = x[span]
            gap = block - self.anchor if self.directions[0] > 0 else self.anchor - block
            # On one side alone, the sign bit sends the other side off the table.
            offset = np.abs(gap) if len(self.directions) > 1 else gap
            index = offset.view(np.int64) & (-1 << _SHIFT)
            offset -= index.view(np.float64)
            index >>= _SHIFT - (len(self.directions) - 1)
            index -= self.first * len(self.directions) - 1
            if len(self.directions) > 1:
                index += gap < 0
            values = kernels.horner(self.rows, index, offset, *np.empty((2, block.size)))
            if (missed := np.isnan(values).nonzero()[0]).size:
                values[missed] = apply(self.exact, block[missed])
            np.minimum(values, greatest, out=out[span])


@cache
def _to_series() -> Array:
    return np.asarray(np.linalg.inv(polynomials.basis(_NODES, _DEGREE)), dtype=np.float64)
