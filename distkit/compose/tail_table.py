"""A continuous law as piecewise polynomials in the logs of its tails: cheap to evaluate, and to integrate against."""

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.numerics import polynomials
from distkit.numerics.arrays import Array, Mask
from distkit.numerics.elementwise import patch
from distkit.numerics.lazy import lazy
from distkit.numerics.logs import log1p
from distkit.numerics.steps import locate
from distkit.tables.cells import CellTable, power_rows, subdivide

#: On a sixteenth of a panel, six to nine terms are as accurate as seventeen on the whole.
_CELLS = 16


@attrs.frozen(eq=False, slots=False)
class TailTable:
    """Each panel holds the log of the nearer tail, as a polynomial in the log of the distance from a pivot.

    That makes a power law a straight line, whether at a finite end or toward infinity. A panel runs from `near`, its
    edge nearer the pivot, to near + gap * expm1(length). The first and last panels are extrapolations.
    """

    edges: Array
    near: Array
    gap: Array
    length: Array
    #: Which panels hold the upper tail.
    upper: Mask
    #: Chebyshev coefficients, a column for each panel.
    logs: Array
    #: The derivative of `logs` along the panel.
    slopes: Array
    rtol: float

    def _locate(self, x: Array) -> tuple[NDArray[np.intp], Array, Array]:
        panel = locate(self.edges[1:-1], x, "right")
        along = np.log1p((x - self.near[panel]) / self.gap[panel]) / self.length[panel]
        logs = polynomials.evaluate(self.logs, along, panel)
        return panel, along, np.where((x > self.edges[0]) & (x < self.edges[-1]) & np.isfinite(along), logs, -np.inf)

    def tail(self, x: Array, upper: bool) -> Array:
        panel, _, logs = self._locate(x)
        nearer = np.exp(np.minimum(logs, 0))
        return np.where(self.upper[panel] == upper, nearer, 1 - nearer)

    def quick_tail(self, x: Array, upper: bool) -> Array:
        """`tail` to within the table's own tolerance, in half the time, for the inner loop of a convolution."""
        panel = locate(self.edges[1:-1], x, "right")
        along = log1p((x - self.near.take(panel)) / self.gap.take(panel))
        along *= (_CELLS / self.length).take(panel)
        cell = np.floor(along).clip(0, _CELLS - 1)
        logs = self._cells.evaluate(panel * _CELLS + cell.astype(np.int64), along - cell)
        nearer = np.exp(np.minimum(logs, 0))
        # Past an end, the log of the distance from it is NaN.
        nearer = patch(nearer, ~np.isfinite(along), lambda: 0.0)
        is_other = (self.upper != upper).astype(np.float64).take(panel)
        return np.abs(is_other - nearer)  # type: ignore[no-any-return]

    def along_panels(self, panel: NDArray[np.intp], along: Array) -> tuple[Array, Array]:
        """The log tail and its derivative at fractions `along` of the way through panels, as in `quick_tail`."""
        cell = np.minimum(np.floor(along * _CELLS), _CELLS - 1)
        logs, slopes = self._cells.evaluate_with_slope(panel * _CELLS + cell.astype(np.int64), along * _CELLS - cell)
        return logs, slopes * _CELLS

    @lazy
    def at_edges(self) -> tuple[Array, Array]:
        """Both tails at the inner edges."""
        return self.tail(self.edges[1:-1], False), self.tail(self.edges[1:-1], True)

    @lazy
    def _cells(self) -> CellTable:
        """Cell i of panel k is column k * _CELLS + i."""
        series = subdivide(self.logs, _CELLS).reshape(len(self.logs), _CELLS, -1).swapaxes(1, 2)
        # A sum that is fitted to these values resolves rtol / 100, and would refine around any step near that size.
        allowed = self.rtol / 3000 + 1e-15
        terms = max(int(np.flatnonzero((np.abs(series) > allowed).any(axis=(1, 2)))[-1]) + 1, 2)
        return CellTable(power_rows(series[:terms].reshape(terms, -1)))

    def density(self, x: Array) -> Array:
        panel, along, logs = self._locate(x)
        rate = polynomials.evaluate(self.slopes, along, panel) / (
            self.length[panel] * (x - self.near[panel] + self.gap[panel])
        )
        return np.where(logs > -np.inf, np.exp(logs) * np.maximum(np.where(self.upper[panel], -rate, rate), 0), 0.0)

    def quantile(self, p: Array, upper: bool) -> Array:
        """Roughly: the first edge that leaves no more than p beyond it."""
        edges, tails = (column[:: 1 if upper else -1] for column in (self.edges[1:-1], self.at_edges[upper]))
        return edges.take(np.maximum.accumulate(-tails).searchsorted(-p), mode="clip")
