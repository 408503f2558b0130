"""A tail of the sum of two tabulated laws, at given points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from distkit.compose.tail_table import TailTable
from distkit.errors import NumericalError
from distkit.numerics import polynomials
from distkit.numerics.arrays import LONG_BLOCK, Array, compress, spans
from distkit.numerics.doubles import ulp

#: Thirty rounds of cutting in four reach neighbouring doubles. The budget bounds a round at 20 MB.
_MAX_ROUNDS, _MAX_PIECES = 60, 2**18
_QUARTERS = np.array([0.25, 0.5, 0.75])[:, None]


def convolved_tail(inner: TailTable, outer: TailTable, s: Array, upper: bool, rtol: float, atol: Array) -> Array:
    """The mean of inner's tail at s - Y, with Y from `outer`.

    That tail is monotone in Y, so its values at a piece's two ends bound the piece: no narrow feature can hide.
    """
    out = np.empty_like(s)
    for span in spans(s.size, max(LONG_BLOCK // outer.edges.size, 1)):
        out[span] = _Integrals(inner, outer, s[span], upper, rtol, atol[span]).run()
    return out


class _Integrals:
    """Adaptive quadrature for all s at once.

    A piece belongs to the s at index `owner`, and runs from the fraction `start` to `stop` of one of outer's panels.
    """

    def __init__(self, inner: TailTable, outer: TailTable, s: Array, upper: bool, rtol: float, atol: Array) -> None:
        self.inner, self.outer, self.s, self.upper, self.rtol, self.atol = inner, outer, s, upper, rtol, atol

    def run(self) -> Array:
        outer, s = self.outer, self.s
        edges = outer.edges[1:-1]
        at_edges = self.inner.quick_tail((s[:, None] - edges).reshape(-1), self.upper).reshape(s.size, -1)
        below, above = outer.at_edges
        masses = np.where(outer.upper[1:-1], -np.diff(above), np.diff(below))
        # What lies beyond the table's last edges counts as being on them.
        total = at_edges[:, 0] * below[0] + at_edges[:, -1] * above[-1]
        left, right = at_edges[:, :-1], at_edges[:, 1:]
        at_least = total + (np.minimum(left, right) * masses).sum(axis=1)
        open_ = np.abs(left - right) * masses > (self.rtol * at_least / 16 + self.atol)[:, None]
        total += np.where(open_, 0.0, (left + right) / 2 * masses).sum(axis=1)
        owner, panel = np.nonzero(open_)
        panel, start, stop = panel + 1, np.zeros(owner.size), np.ones(owner.size)
        for _ in range(_MAX_ROUNDS):
            if not owner.size:
                return total  # type: ignore[no-any-return]
            if owner.size > _MAX_PIECES:
                break
            parts = [
                self._estimate(owner[span], panel[span], start[span], stop[span]) for span in spans(owner.size, 2048)
            ]
            value, error, first, last = map(np.concatenate, zip(*parts, strict=True))
            so_far = np.maximum(total + np.bincount(owner, np.maximum(value - error, 0), s.size), at_least)
            good = error <= self.rtol * so_far[owner] + self.atol[owner]
            total += np.bincount(owner[good], value[good], s.size)
            owner, panel, start, stop = self._cut(*compress(~good, owner, panel, start, stop, first, last))
        raise NumericalError(f"the convolution did not converge at x = {s[owner[0]]}")

    def _estimate(
        self, owner: NDArray[np.intp], panel: NDArray[np.intp], start: Array, stop: Array
    ) -> tuple[Array, ...]:
        """Each piece's integral and error, and inner's argument at its ends."""
        outer = self.outer
        # Many s share a whole panel, whose nodes are then worked out once.
        _, pick, index = np.unique(
            np.where(stop - start == 1, -panel, np.arange(panel.size)), return_index=True, return_inverse=True
        )
        k, width = panel[pick], (stop - start)[pick]
        along = start[pick] + width * polynomials.NODES[:, None]
        y = outer.near[k] + outer.gap[k] * np.expm1(outer.length[k] * along)
        logs, slopes = outer.along_panels(k, along)
        tail = np.exp(logs)
        toward_centre = np.where((outer.gap[k] > 0) == outer.upper[k], -1.0, 1.0)
        weight = tail * slopes * (width * toward_centre)
        mass = ((tail[-1] - tail[0]) * toward_centre)[index]

        x = self.s[owner] - y[:, index]
        values = self.inner.quick_tail(x.T.ravel(), self.upper).reshape(x.T.shape).T  # runs in order search fastest
        least, change = np.minimum(values[0], values[-1]), np.abs(values[-1] - values[0])
        # The least value is integrated exactly, so noise in the weight touches only the change.
        sums = polynomials.transform(_RULES, (values - least) * weight[:, index])
        bound = change * np.abs(mass)
        error = np.minimum(np.abs(sums[1:]).sum(axis=0), bound)
        rounding = 4 * bound * ulp(np.maximum(np.abs(x[0]), np.abs(y[0, index]))) / np.abs(x[-1] - x[0])
        return least * mass + sums[0].clip(0, bound), np.where(error > rounding, error, 0.0), x[0], x[-1]

    def _cut(
        self, owner: NDArray[np.intp], panel: NDArray[np.intp], start: Array, stop: Array, first: Array, last: Array
    ) -> list[NDArray[Any]]:
        """Cut at inner's own edges, which mark its kinks and its scale; with none inside, into quarters."""
        outer, edges = self.outer, self.inner.edges
        low, high = np.minimum(first, last), np.maximum(first, last)
        margin = 1e-3 * (high - low)
        i, j = edges.searchsorted(low + margin), edges.searchsorted(high - margin)
        y = self.s[owner] - edges.take(i + ((j - i) * _QUARTERS).astype(np.intp), mode="clip")
        at_edges = np.log1p((y - outer.near[panel]) / outer.gap[panel]) / outer.length[panel]
        fits = (j > i) & ((at_edges > start) & (at_edges < stop)).all(axis=0)
        cuts = np.vstack([start, np.where(fits, np.sort(at_edges, axis=0), start + (stop - start) * _QUARTERS), stop])
        part, piece = np.nonzero(cuts[:-1] < cuts[1:])
        return [owner[piece], panel[piece], cuts[part, piece], cuts[part + 1, piece]]


#: The integral over the nodes, and the last two Chebyshev coefficients, which bound its error many times over.
_RULES = np.vstack([polynomials.NODE_WEIGHTS, polynomials.fit(np.eye(polynomials.DEGREE + 1))[-2:]])
