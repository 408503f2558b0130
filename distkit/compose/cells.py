"""The mass between neighbouring multiples of a step, split between them so that its mean is kept."""

import math
from fractions import Fraction
from functools import cache

import attrs
import numpy as np

from distkit.compose.base import Composite
from distkit.compose.between_atoms import BetweenAtoms, noise_in_tail
from distkit.compose.kinds import Kind
from distkit.compose.part import Part
from distkit.distribution.base import Discrete, Distribution
from distkit.distribution.rules import LOG_FAR_TAIL
from distkit.errors import NumericalError
from distkit.integrate.panels import Integrand
from distkit.integrate.quadrature import log_integrals
from distkit.numerics.arrays import Array
from distkit.numerics.decimals import ULPS, Spacing
from distkit.numerics.doubles import HUGE, ulp
from distkit.numerics.elementwise import branch, patch
from distkit.numerics.gauss import exponential_mean
from distkit.numerics.logs import log1mexp
from distkit.numerics.polynomials import transform

#: The tolerance of a cell's integrals, two digits finer than what is promised of them.
_RTOL = 1e-12
#: This many steps out, a lattice's masses are level over a cell, and a double hardly tells a place within one.
_LEVEL_FROM = 2.0**40
#: Across a cell in which the log tail falls this far, all but 1e-13 of its integral over the half-line lies within.
_STEEP = 30.0


@attrs.frozen
class Grid:
    """The multiples of a step. Those of a decimal are the doubles nearest to them."""

    step: float
    spacing: Spacing | None

    @classmethod
    def of(cls, step: float) -> "Grid":
        return cls(step, Spacing(Fraction(1)).after("*", step))

    def at(self, k: Array) -> Array:
        x = k * self.step + 0.0
        return self.spacing.rounded(x, np.abs(x)) if self.spacing else x

    def locate(self, x: Array) -> tuple[Array, Array]:
        """The multiple at or below each x, and how far x is toward the next. Within four ulps, it is on one."""
        nearest = np.rint(x / self.step)
        gap = x - self.at(nearest)
        gap = np.where(np.abs(gap) > ULPS * ulp(x), gap, 0.0) / self.step
        return nearest - (gap < 0), gap + (gap < 0)

    def around(self, low: float, high: float) -> Array:
        cell, share = self.locate(np.array([low, high]))
        return cell + np.array([0, share[1] > 0])  # type: ignore[no-any-return]


@attrs.frozen(slots=False, repr=False)
class Cells(Composite):
    """The number of steps. `base` has no atoms, or is a lattice too long to list and the step is whole.

    Cell k runs from multiple k to k + 1. Each tail is the mean of the base's tail over a cell.
    """

    base: Distribution
    grid: Grid

    _has_atoms = _dk_is_atomic = _has_density = True

    def _kind(self, operands: tuple[Distribution, ...]) -> Kind:
        return Discrete

    @property
    def support(self) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            low, high = self.grid.around(*self.base.support).tolist()
        return low, high

    @property
    def points(self) -> Array:
        return np.rint(np.asarray(super().points) / self.grid.step)  # type: ignore[no-any-return]

    def _dk_kinks(self) -> Array:
        return np.unique(np.floor(super()._dk_kinks() / self.grid.step)[:, None] + np.arange(3))

    def _dk_unused_hooks(self) -> frozenset[str]:
        return super()._dk_unused_hooks() | {"atoms"}

    def _quantile(self, p: Array, upper: bool) -> Array:
        whole = self.base.base if isinstance(self.base, BetweenAtoms) else self.base
        return np.rint(Part(whole).quantile(p, upper) / self.grid.step).clip(*self.support)

    def _tail(self, k: Array, upper: bool, log: bool) -> Array:
        if log:
            return self._log_mean_tail(k, upper)
        return np.minimum(Part(self.base).tail(self.grid.at(k + upper), upper) + self._shares(k)[int(upper)], 1.0)  # type: ignore[no-any-return]

    def _mass(self, k: Array, log: bool) -> Array:
        cells, index = np.unique(np.append(k, k - 1), return_inverse=True)
        down, up = self._shares(cells)
        mass = down[index[: k.size]] + up[index[k.size :]]
        return patch(logs := np.log(mass), logs < LOG_FAR_TAIL, self._far_log_mass, k, logs) if log else mass

    def _far_log_mass(self, k: Array, logs: Array) -> Array:
        def by_tails(k: Array, upper: bool) -> Array:
            cells, index = np.unique(np.append(k, k - 1), return_inverse=True)
            smaller, larger = np.sort(self._log_mean_tail(cells, upper)[index].reshape(2, -1), axis=0)
            return np.where(larger > smaller, larger + log1mexp(smaller - larger), -np.inf)

        base, x = Part(self.base), self.grid.at(k + np.array([[-1], [0], [1]]))
        heights = (base.mass if base.law.lattice else base.density)(x.reshape(-1), True).reshape(3, -1)
        # Where the density is level over both cells, the tails would cancel.
        is_level = np.ptp(heights, axis=0) <= 1e-5 + 1e-11 * np.abs(heights[1])
        for upper in (False, True):
            logs = patch(logs, ~is_level & (base.tail(x[1], upper) < 1e-250), by_tails, k, upper)
        return np.where(is_level, heights[1] + math.log(self.grid.step), logs)

    def _shares(self, k: Array) -> Array:
        """The mass that each cell gives to its lower end, and in a second row to its upper end."""
        base, step = Part(self.base), self.grid.step
        low, high = self.grid.at(k).clip(-HUGE, HUGE), self.grid.at(k + 1).clip(-HUGE, HUGE)
        if base.law.lattice:
            return self._shares_of_lattice(k, low, high)
        nodes, weights = _rules()
        density = base.density((low + step * nodes).reshape(-1)).reshape(nodes.size, -1)
        rough, shares = (step * transform(weights, density)).reshape(2, 2, -1)
        # The tails are the check: they miss no narrow peak, jump or pole.
        above = base.tail(low, False) > 0.5
        ends = [branch(above, lambda x: base.tail(x, True), lambda x: base.tail(x, False), x) for x in (low, high)]
        rtol = max(_RTOL, base.limits(True).table_rtol) if base.law.has("pdf", "logpdf") else 1e-10
        noise = np.where(above, noise_in_tail(base, low, True), noise_in_tail(base, high, False))
        rounding = 4 * ulp(np.maximum(-low, high)) * density.max(axis=0)
        allowed = rtol * np.maximum(*ends) + 4 * noise + rounding + 1e-305
        is_smooth = (np.abs(rough - shares) <= 100 * rtol * shares + 1e-305).all(axis=0) & (shares < np.inf).all(axis=0)
        if (hard := ~(is_smooth & (np.abs(shares.sum(axis=0) - np.abs(ends[0] - ends[1])) <= allowed))).any():
            shares[:, hard] = self._shares_by_tails(k[hard], low[hard], high[hard])
        return shares

    def _shares_by_tails(self, k: Array, low: Array, high: Array) -> Array:
        base = Part(self.base)
        shares = np.empty((2, k.size))
        below = [base.tail(x, False) for x in (low, high)]
        for upper in (False, True):
            # Each share is the gap between a mean tail and the tail at its end, whichever tail is smaller there.
            chosen = [(tail > 0.5) == upper for tail in below]
            if (used := chosen[0] | chosen[1]).any():
                ends = np.array([base.tail(x[used], upper) for x in (low, high)])
                mean = patch(
                    ends[0].copy(), ends[0] != ends[1], lambda *cell: np.exp(self._log_mean_tail(*cell)), k[used], upper
                )
                gaps = np.abs(mean.clip(ends.min(axis=0), ends.max(axis=0)) - ends)
                shares[:, used] = np.where(np.array(chosen)[:, used], gaps, shares[:, used])
        return shares

    def _shares_of_lattice(self, k: Array, low: Array, high: Array) -> Array:
        """Sums over the whole numbers in each cell. Every other cell has the same weights, a triangle wave."""
        base, step, shares = Part(self.base), self.grid.step, np.zeros((2, k.size))
        edges = np.floor(np.column_stack([low, high])) + 1
        for odd in (0, 1):

            def log_terms(x: Array, odd: int = odd) -> Array:
                cell, share = self.grid.locate(x)
                return base.mass(x, True) + np.log(np.where(cell % 2 == odd, 1 - share, share))

            near = np.flatnonzero(np.abs(k) < _LEVEL_FROM)
            sums = np.exp(log_integrals(Integrand.positive(log_terms, True), edges[near], _RTOL)[0])
            shares[(k[near] % 2 != odd).astype(np.intp), near] = sums
        if (far := np.abs(k) >= _LEVEL_FROM).any():
            shares[:, far] = step / 2 * base.mass(np.append(low[far], high[far])).reshape(2, -1)
        return shares

    def _log_mean_tail(self, k: Array, upper: bool) -> Array:
        base = Part(self.base)
        low, high = self.grid.at(k).clip(-HUGE, HUGE), self.grid.at(k + 1).clip(-HUGE, HUGE)
        if base.law.lattice:
            tail = base.tail(high if upper else low, upper, True)
            return np.logaddexp(tail, np.log(self._shares(k)[int(upper)]))  # type: ignore[no-any-return]
        start, stop = (low, high) if upper else (high, low)
        first = base.tail(start, upper, True)
        fall = first - base.tail(stop, upper, True)

        def if_steep(start: Array, stop: Array, first: Array, fall: Array) -> Array:
            """Far out a tail is nearly exponential, where Laguerre's rule is many times as quick as refining."""

            def excess(u: Array) -> Array:
                x = start + (stop - start) * u / fall
                return np.exp(base.tail(x.reshape(-1), upper, True).reshape(x.shape) - first + u)

            rough, fine = (np.log(exponential_mean(excess, count, start) / fall) for count in (6, 10))
            return np.where(np.abs(rough - fine) < _RTOL * np.abs(first), first + fine, np.nan)

        # Beyond e^-1e13, the fall across a cell does not show in the log.
        logs = np.where((first < -1e13) | (high == low), first, np.nan)
        is_steep = np.isnan(logs) & (first < LOG_FAR_TAIL) & (fall > _STEEP) & (fall < np.inf)
        logs = patch(logs, is_steep, if_steep, start, stop, first, fall)
        return patch(logs, np.isnan(logs), self._integrated, low, high, upper)

    def _integrated(self, low: Array, high: Array, upper: bool) -> Array:
        base = Part(self.base)
        # With the ends of the support as edges, a tail that starts just inside a cell is seen.
        edges = np.column_stack([low, np.clip(base.low, low, high), np.clip(base.high, low, high), high])
        rtol = max(_RTOL / 10, base.limits(upper).table_rtol)
        logs, error = log_integrals(Integrand.positive(lambda x: base.tail(x, upper, True), False), edges, rtol)
        logs = logs - np.log(high - low)
        limit = base.limits(upper).log
        noise = 100 * noise_in_tail(base, low if upper else high, upper) + (limit.least if limit else 0.0) * 1e-8
        if (failed := (error > 1e3 * rtol) & (error * np.exp(logs) > noise + 1e-300)).any():
            raise NumericalError(f"the tail of {self.base!r} is too rough to integrate near x = {low[failed][0]}")
        return np.minimum(logs, 0.0)

    def _describe(self) -> str:
        return f"discretize({self.base!r}, {self.grid.step!r})"


@cache
def _rules() -> tuple[Array, Array]:
    """Nodes on [0, 1], and both shares' weights: by Lobatto's rule on five, which sees the ends, and Gauss's on six."""
    gauss, weights = np.polynomial.legendre.leggauss(6)
    nodes = (np.append([0, -1, 1, -math.sqrt(3 / 7), math.sqrt(3 / 7)], gauss) + 1) / 2
    rules = np.pad(np.array([64, 9, 9, 49, 49]) / 180, (0, 6)), np.pad(weights / 2, (5, 0))
    return nodes[:, None], np.array([rule * share for rule in rules for share in (1 - nodes, nodes)])
