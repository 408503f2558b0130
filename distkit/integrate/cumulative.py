"""Both tails of an integrated density, each accumulated from its own end."""

import bisect
import math

import numpy as np
from numpy.typing import NDArray

from distkit.integrate.mass import LOG_UNIT, Mass
from distkit.integrate.panels import LEAF
from distkit.inverters.bisection import UPPER_TAIL
from distkit.numerics import polynomials
from distkit.numerics.arrays import Array, Function, Mask, apply, blockwise
from distkit.numerics.doubles import EXACT_INTEGERS
from distkit.numerics.elementwise import branch, patch
from distkit.numerics.lazy import lazy
from distkit.numerics.newton import newton
from distkit.numerics.polynomials import clenshaw
from distkit.numerics.steps import accumulate, locate

#: Three or four steps are the rule. More mean a zero of the density, which is left to an inverter.
_NEWTON_STEPS = 8
#: The error after a Newton step is about its square, so a relative step this small is the last.
_LAST_STEP = 1e-8
#: Tails above this are clear of every limit that underflow sets.
LEAST_TAIL = 1e-200


class Cumulative:
    """The line as cells, with the mass `below` and `above` each edge.

    A cell is a polynomial panel, a power tail, or one point of a lattice. `density` is the user's function, if
    it is not in logs, which keeps sums such as 3/6 exact.
    """

    def __init__(self, mass: Mass, density: Function | None) -> None:
        panels, tails = mass.partition.panels, mass.partition.power_tails
        self.power_tails, self.lattice, width = tails, mass.integrand.lattice, panels.high - panels.low
        # Short panels of a lattice are listed point by point, unless their mass underflows.
        leaf = self.lattice & (width <= LEAF) & (np.abs(panels.low) < EXACT_INTEGERS)
        leaf &= panels.log_unit > mass.log_total - 750
        smooth = np.flatnonzero(~leaf)
        counts = width[leaf].astype(np.int64)
        points = np.repeat(panels.low[leaf] - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())

        scale = mass.log_total - LOG_UNIT
        unit = np.exp(panels.log_unit[smooth] - scale)
        if density is not None and abs(mass.log_total) < 100:
            # A power of two, so that scaling the user's own values rounds nothing.
            factor = 2.0 ** round(-scale / np.log(2))
            at_points, rescale = apply(blockwise(density), points) * factor, factor / np.exp(-scale)
        else:
            at_points, rescale = np.exp(mass.integrand.log(points) - scale), 1.0
        in_tails = np.exp(np.array([tail.log_mass for tail in tails]) - scale)
        masses = np.concatenate([panels.mean[smooth].clip(0) * unit * rescale, in_tails * rescale, at_points])
        starts = np.concatenate([panels.low[smooth], [tail.interval[0] for tail in tails], points])
        order = np.argsort(starts, kind="stable")
        self.edges = np.append(starts[order], max([panels.high[-1], *(tail.interval[1] for tail in tails)]))
        #: Which panel a cell is; past the panels come the power tails, then the points.
        self.kind = order.astype(np.int32)

        self.below, self.above = accumulate(masses[order])
        total = masses.sum()
        #: The probability that a mean of 1 on each panel stands for, and that of each power tail.
        self.unit, self.in_tails = (part * float(rescale / total) for part in (unit, in_tails))

        # A panel's polynomial runs from the edge that faces its nearer tail.
        cell = np.flatnonzero(order < smooth.size)
        self.from_below: Mask = self.below[cell] <= self.above[cell + 1]
        coefficients = panels.coefficients[:, smooth]
        coefficients[1::2] *= np.where(self.from_below, 1.0, -1.0)
        self.means = polynomials.transform(polynomials.running_mean(), coefficients)
        #: A row for each term, then one each for the running mean and the density, then a column for each panel.
        self.series = np.stack([self.means, coefficients], axis=1)

    def tail(self, x: Array, upper: bool) -> Array:
        """P(X > x) or P(X <= x), for finite x in the support."""
        if self.lattice:
            x = x + 1
        cell = (locate(self.edges, x, "right") - 1).clip(0, self.edges.size - 1)
        out: Array = (self.above if upper else self.below)[cell]
        within = (x > self.edges[cell]) & (cell < self.kind.size)
        kind = self.kind.take(cell, mode="clip")
        patch(out, within & (kind < self.unit.size), lambda x, cell: self._in_panel(x, cell, upper), x, cell)
        for k, tail in enumerate(self.power_tails):
            if (chosen := np.flatnonzero(within & (kind == self.unit.size + k))).size:
                start = self.above[cell[chosen] + 1] if upper else self.below[cell[chosen]]
                out[chosen] = np.minimum(start + self.in_tails[k] * tail.share(x[chosen], below=not upper), 1.0)
        return out

    def _in_panel(self, x: Array, cell: NDArray[np.intp], upper: bool) -> Array:
        column = self.kind[cell].astype(np.intp)
        low, high, from_below = self.edges[cell], self.edges[cell + 1], self.from_below[column]
        s = np.where(from_below, x - low, high - x) / (high - low)
        part = s * polynomials.evaluate(self.means, s, column) * self.unit[column]
        tail = self.above if upper else self.below
        left, right = tail[cell], tail[cell + 1]
        out = np.where(from_below, left, right) + np.where(from_below == upper, -part, part)
        return out.clip(right, left) if upper else out.clip(left, right)  # type: ignore[no-any-return]

    def quantile(self, p: Array, upper: bool) -> Array:
        """Where the cdf, or sf, is p: Newton's method inside one cell, and NaN where that does not settle.

        On a lattice, the mass of each point k is spread over (k, k + 1].
        """
        # Each p is measured from the end that it is nearer, except on a lattice, whose ties must fall exactly.
        from_top = np.full(p.size, upper) if self.lattice else (p > UPPER_TAIL) != upper
        t = np.where(from_top == upper, p, 1 - p)
        cell = branch(
            from_top,
            lambda t: self.edges.size - 1.0 - self._above_rising.searchsorted(t, side="right"),
            lambda t: self.below.searchsorted(t) - 1.0,
            t,
        ).astype(np.intp)
        left, right = (np.where(from_top, self.above[edge], self.below[edge]) for edge in (cell, cell + 1))
        low, high, kind = self.edges[cell], self.edges[cell + 1], self.kind[cell]
        out = np.where(kind >= self.unit.size + len(self.power_tails), high, np.nan)
        return patch(out, kind < self.unit.size, self._solve, t, left, right, low, high, kind.astype(np.intp))

    def _solve(self, t: Array, left: Array, right: Array, low: Array, high: Array, column: NDArray[np.intp]) -> Array:
        """The x in each panel [low, high] where a tail that runs from `left` to `right` there is t."""
        from_below = self.from_below[column]
        start, end = np.where(from_below, left, right), np.where(from_below, right, left)
        wanted = np.abs(t - start) / self.unit[column]
        series = self.series.take(column, axis=-1)
        # The first guess takes the tail for an exponential.
        s = np.where(start * end > 0, np.log1p((t - start) / start) / np.log1p((end - start) / start), np.nan)
        s = np.where(np.isfinite(s), s, (t - start) / (end - start))

        def step(s: Array, wanted: Array, series: Array) -> tuple[Array, Mask]:
            mean, density = polynomials.evaluate(series, s)
            change = (wanted - s * mean) / density
            return change, np.abs(change) <= _LAST_STEP * s

        s = newton(step, s, 0.0, 1.0, wanted, series, max_steps=_NEWTON_STEPS)
        return np.where(from_below, low + s * (high - low), high - s * (high - low))

    @lazy
    def _above_rising(self) -> Array:
        return self.above[::-1].copy()


class ScalarCumulative:
    """`Cumulative` for one value, in Python floats, which is over ten times as fast as an array of one.

    It answers only inside a polynomial panel and for tails above `LEAST_TAIL`. Elsewhere it returns NaN.
    """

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
        # A p on an edge may be the level of a gap in the support, whose left end is the answer.
        on_edge = any(abs(t - p) < 1e-9 * p for t in tails[cell : cell + 2])
        if on_edge or p < LEAST_TAIL or (panel := self._panel(cell)) is None:
            return math.nan
        (from_below, unit, means, values), (low, high) = panel, self.edges[cell : cell + 2]
        start, end = tails[cell : cell + 2][:: 1 if from_below else -1]
        wanted = abs(p - start) / unit

        def step(s: float) -> tuple[float, bool]:
            density = clenshaw(iter(values), s)
            change = (wanted - s * clenshaw(iter(means), s)) / density if density > 0 else math.nan
            return change, abs(change) <= _LAST_STEP * s

        s: float = newton(step, (p - start) / (end - start), 0.0, 1.0, max_steps=_NEWTON_STEPS)
        return low + s * (high - low) if from_below else high - s * (high - low)  # type: ignore[no-any-return]
