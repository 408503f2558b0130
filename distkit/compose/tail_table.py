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
from distkit.tables import kernels

#: On a sixteenth of a panel, six to nine terms hold what took it seventeen.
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
    upper: Mask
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
        logs = kernels.horner(self._in_cells, panel * _CELLS + cell.astype(np.intp), along - cell, None, None)
        nearer = np.exp(np.minimum(logs, 0))
        # Past an end, the log of the distance from it is NaN.
        nearer = patch(nearer, ~np.isfinite(along), lambda: 0.0)
        is_other = (self.upper != upper).astype(np.float64).take(panel)
        return np.abs(is_other - nearer)  # type: ignore[no-any-return]

    def along_panels(self, panel: NDArray[np.intp], along: Array) -> tuple[Array, Array]:
        """`logs` and `slopes` at shares of the way along panels, as `quick_tail` has them."""
        cell = np.minimum(np.floor(along * _CELLS), _CELLS - 1)
        index, offset = panel * _CELLS + cell.astype(np.intp), along * _CELLS - cell
        logs, slopes = self._in_cells[-1].take(index), np.zeros_like(along)
        for row in self._in_cells[-2::-1]:
            slopes *= offset
            slopes += logs
            logs *= offset
            logs += row.take(index)
        return logs, slopes * _CELLS

    @lazy
    def at_edges(self) -> tuple[Array, Array]:
        """Both tails at the inner edges."""
        return self.tail(self.edges[1:-1], False), self.tail(self.edges[1:-1], True)

    @lazy
    def _in_cells(self) -> Array:
        """Each panel cut into cells, on which far fewer terms will do: a row for each power of the offset."""
        series = np.einsum("kij,jp->kpi", polynomials.restriction(_CELLS), self.logs).reshape(len(self.logs), -1)
        # The next table holds a level panel to rtol / 100, and would chase any seam that came near that.
        allowed = self.rtol / 3000 + 1e-15
        degree = max(int(np.flatnonzero((np.abs(series) > allowed).any(axis=1))[-1]), 1)
        return polynomials.transform(polynomials.to_powers(degree), series[: degree + 1])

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
