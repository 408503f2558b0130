"""A tail or a quantile of an integrated density at one ordinary point, in Python's own floats. Otherwise NaN."""

import bisect
import math

from distkit.derive.cumulative import Cumulative
from distkit.numerics.polynomials import clenshaw

#: Tails above this are clear of every limit that underflow sets.
LEAST_TAIL = 1e-200
_NEWTON_STEPS = 8


class OneValue:
    """The same cells as `Cumulative`'s, as lists."""

    def __init__(self, cumulative: Cumulative) -> None:
        self.cumulative, self.edges = cumulative, cumulative.edges.tolist()
        self.tails = cumulative.below.tolist(), cumulative.above.tolist()
        self._panels: dict[int, tuple[bool, float, list[float], list[float]] | None] = {}

    def _panel(self, cell: int) -> tuple[bool, float, list[float], list[float]] | None:
        """Whether its polynomials run from below, their unit, and those of the running mean and the density."""
        if cell not in self._panels:
            whole, panel = self.cumulative, None
            if 0 <= cell < whole.kind.size and (k := whole.kind[cell]) < whole.unit.size:
                means, values = whole.series[::-1, :, k].T.tolist()
                panel = bool(whole.from_below[k]), float(whole.unit[k]), means, values
            self._panels[cell] = panel
        return self._panels[cell]

    def tail(self, x: float, upper: bool) -> float:
        x = float(x)
        cell = bisect.bisect_right(self.edges, x) - 1
        if (panel := self._panel(cell)) is None:
            return math.nan
        (from_below, unit, means, _), (low, high) = panel, self.edges[cell : cell + 2]
        s = (x - low if from_below else high - x) / (high - low)
        part = s * clenshaw(iter(means), s) * unit
        tail: float = self.tails[upper][cell + (not from_below)] + (-part if from_below == upper else part)
        return min(tail, 1.0) if tail > LEAST_TAIL else math.nan

    def quantile(self, p: float, upper: bool) -> float:
        p, upper = (1 - float(p), not upper) if p > 0.5 else (float(p), upper)
        tails = self.tails[upper]
        cell = (bisect.bisect_left(tails, -p, key=float.__neg__) if upper else bisect.bisect_left(tails, p)) - 1
        # A p on an edge may be the level of a gap.
        if (
            (panel := self._panel(cell)) is None
            or p < LEAST_TAIL
            or any(abs(t - p) < 1e-9 * p for t in tails[cell : cell + 2])
        ):
            return math.nan
        (from_below, unit, means, values), (low, high) = panel, self.edges[cell : cell + 2]
        start, end = tails[cell : cell + 2][:: 1 if from_below else -1]
        s, wanted = (p - start) / (end - start), abs(p - start) / unit
        for _ in range(_NEWTON_STEPS):
            density = clenshaw(iter(values), s)
            if not density > 0:
                break
            step = (s * clenshaw(iter(means), s) - wanted) / density
            s = min(max(s - step, 0.0), 1.0)
            if abs(step) <= 1e-8 * s:
                return low + s * (high - low) if from_below else high - s * (high - low)  # type: ignore[no-any-return]
        return math.nan
