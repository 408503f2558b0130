"""A table for many values of a costly smooth function of x, such as a cdf."""

import numpy as np

from distkit.numerics import polynomials
from distkit.numerics.arrays import LONG_BLOCK, Array, Function, apply, blockwise, spans
from distkit.numerics.doubles import TINY, ulp
from distkit.tables.cells import BinadeTable, cell_edges, power_rows

#: With 2^5 cells a binade, degree 7 holds 1e-14 on a function that changes by a factor e^(1/4) over a cell.
_BITS, _DEGREE = 5, 7
#: On both sides of the anchor, this many binades of distance come to 0.2 MB and 30,000 exact values.
_MAX_BINADES = 48
#: The nodes include both ends, so that neighbouring cells meet, and a step in a monotone function cannot hide.
_NODES = (1 - np.cos(np.arange(_DEGREE + 1) * np.pi / _DEGREE)) / 2
_TO_SERIES = np.asarray(np.linalg.inv(polynomials.basis(_NODES, _DEGREE)), dtype=np.float64)
#: Where a cell is verified, each about midway between two nodes.
_CHECKS = np.array([0.11, 0.5, 0.89])


class FunctionTable:
    """`exact`, interpolated at the distances from `anchor` between the two of `reach`, and within `bounds`.

    Cells widen with that distance, so a pole at the anchor and a power tail are both smooth in them. Each is fitted
    once and never split: an x in a cell that misses `rtol`, or off the table, goes to `exact`.
    """

    def __init__(
        self, exact: Function, bounds: tuple[float, float], anchor: float, reach: tuple[float, float], rtol: float
    ) -> None:
        self.exact, self.anchor = blockwise(exact), anchor
        nearest = max(reach[0], reach[1] * 2.0**-_MAX_BINADES, TINY)
        edges = cell_edges(_BITS, nearest, max(nearest, reach[1]))
        sides = [False] if anchor == bounds[0] else [True] if anchor == bounds[1] else [False, True]
        start, width = np.repeat([edges[:-1], np.diff(edges)], len(sides), axis=1)
        is_left = np.tile(sides, edges.size - 1)
        distance = start + width * np.append(_NODES, _CHECKS)[:, None]
        x = anchor + np.where(is_left, -distance, distance)
        values = apply(self.exact, x)
        rows = power_rows(polynomials.transform(_TO_SERIES, values[: _DEGREE + 1] - values[0]), width)
        rows[0] = values[0]

        fitted = np.polynomial.polynomial.polyval(distance[_DEGREE:] - start, rows, tensor=False)
        least, slope = np.abs(values).min(axis=0), np.abs(values[_DEGREE] - values[0]) / width
        allowed = rtol * least + 2 * slope * ulp(np.abs(x).min(axis=0))
        accurate = (np.abs(fitted - values[_DEGREE:]) <= allowed).all(axis=0) & (least > 1e-280)
        # Near zero, an x has more digits than its distance from the anchor can keep.
        accurate &= (slope * ulp(start) <= allowed) & (width > 2**20 * ulp(x[0]))
        accurate &= ((x > bounds[0]) & (x < bounds[1])).all(axis=0)
        self.cells = BinadeTable(_BITS, start, is_left, rows, accurate)

    def fill(self, x: Array, out: Array, greatest: float) -> None:
        """Write the values at x into `out`, none above `greatest`, which rounding could otherwise pass."""
        scratch = np.empty((4, min(x.size, LONG_BLOCK)))
        for span in spans(x.size, LONG_BLOCK):
            block, work = x[span], scratch[:, : span.stop - span.start]
            distance = np.abs(np.subtract(block, self.anchor, out=work[0]), out=work[0])
            values = self.cells.look_up(distance, block < self.anchor, work[1], work[2:])
            if (missed := np.isnan(values).nonzero()[0]).size:
                values[missed] = apply(self.exact, block[missed])
            np.minimum(values, greatest, out=out[span])
