"""Both tails of an integrated density, each accumulated from its own end."""

import numpy as np
from numpy.typing import NDArray

from distkit.derive.mass import LOG_UNIT, Mass
from distkit.inverters.bisection import UPPER_TAIL
from distkit.numerics import polynomials
from distkit.numerics.arrays import Array, Function, Mask, apply, blockwise, compress
from distkit.numerics.doubles import EXACT_INTEGERS
from distkit.numerics.elementwise import branch, patch
from distkit.numerics.lazy import lazy
from distkit.numerics.panels import LEAF
from distkit.numerics.steps import accumulate, locate

#: Three or four steps are the rule; more mean a zero of the density, which needs a bracket.
_NEWTON_STEPS = 8


class Cumulative:
    """The line as cells, with the mass `below` and `above` each edge.

    A cell is a panel, a cap, or one point of a lattice. `density` is the plain function if the user gave one,
    which keeps sums such as 3/6 exact.
    """

    def __init__(self, mass: Mass, density: Function | None) -> None:
        panels, self.caps, self.lattice = mass.cover.panels, mass.cover.caps, mass.integrand.lattice
        width = panels.high - panels.low
        leaf = (
            self.lattice
            & (width <= LEAF)
            & (np.abs(panels.low) < EXACT_INTEGERS)
            & (panels.log_unit > mass.log_total - 750)
        )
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
        in_caps = np.exp(np.array([cap.log_mass for cap in self.caps]) - scale)
        masses = np.concatenate([panels.mean[smooth].clip(0) * unit * rescale, in_caps * rescale, at_points])
        starts = np.concatenate([panels.low[smooth], [cap.interval[0] for cap in self.caps], points])
        order = np.argsort(starts, kind="stable")
        self.edges = np.append(starts[order], max([panels.high[-1], *(cap.interval[1] for cap in self.caps)]))
        #: Which panel a cell is; past the panels come the caps, then the points.
        self.kind = order.astype(np.int32)

        self.below, self.above = accumulate(masses[order])
        total = masses.sum()
        self.unit, self.in_caps = (part * float(rescale / total) for part in (unit, in_caps))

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
        if not within.any():
            return out
        kind = self.kind.take(cell, mode="clip")
        in_panel = within & (kind < self.unit.size)
        if in_panel.all():
            return self._in_panel(x, cell, upper)
        patch(out, in_panel, lambda x, cell: self._in_panel(x, cell, upper), x, cell)
        for index, cap in enumerate(self.caps, self.unit.size):
            if (chosen := np.flatnonzero(within & (kind == index))).size:
                at = cell[chosen[0]]
                start = self.above[at + 1] if upper else self.below[at]
                out[chosen] = np.minimum(
                    start + self.in_caps[index - self.unit.size] * cap.share(x[chosen], below=not upper), 1.0
                )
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
        out = np.where(kind >= self.unit.size + len(self.caps), high, np.nan)
        return patch(out, kind < self.unit.size, self._solve, t, left, right, low, high, kind.astype(np.intp))

    def _solve(self, t: Array, left: Array, right: Array, low: Array, high: Array, column: NDArray[np.intp]) -> Array:
        from_below = self.from_below[column]
        start, end = np.where(from_below, left, right), np.where(from_below, right, left)
        wanted = np.abs(t - start) / self.unit[column]
        series = self.series.take(column, axis=-1)
        # The first guess takes the tail for an exponential.
        s = np.where(start * end > 0, np.log1p((t - start) / start) / np.log1p((end - start) / start), np.nan)
        s = np.where(np.isfinite(s), s, (t - start) / (end - start))
        out, index = np.full(t.size, np.nan), np.arange(t.size)
        for _ in range(_NEWTON_STEPS):
            mean, value = polynomials.evaluate(series, s)
            step = (s * mean - wanted) / value
            s = (s - step).clip(0, 1)
            # The error after a step is about its square.
            going = ~(np.abs(step) <= 1e-8 * s)
            out[index[~going]] = s[~going]
            if not going.any():
                break
            if going.mean() < 0.5:
                index, s, wanted, series = compress(going.nonzero()[0], index, s, wanted, series)
        return np.where(from_below, low + out * (high - low), high - out * (high - low))  # type: ignore[no-any-return]

    @lazy
    def _above_rising(self) -> Array:
        return self.above[::-1].copy()
