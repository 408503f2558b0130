"""Values for the places where a formula breaks down although no mass is at stake.

`x**2 * exp(-x**2)` is NaN at 1e200, and `sin(x) / x` at 0. Each run of such values is judged by the valid values at
its two edges.
"""

import math

import numpy as np

from distkit.numerics.arrays import Array, Function, Mask
from distkit.numerics.doubles import HUGE, divide, first_change, previous, rank, unrank
from distkit.numerics.lazy import lazy

#: Two points a binade on a half-line, one on the whole line.
_SCAN_POINTS = 4096
#: A share of the mass that is far below what any stated accuracy could show.
_LOG_NEGLIGIBLE = math.log(1e-30)
#: A run that could hold only this share of the mass takes the value at its edges.
_LOG_SLIVER = math.log(1e-14)
#: A density that falls a hundredfold over the last million doubles vanishes at the edge, as a square root does.
_LOG_VANISHING, _INWARD = math.log(100), 2**20


class NanRepair:
    """Repairs one formula. `limits` are its values below and above the support: equal for a density, not for a tail."""

    def __init__(
        self,
        formula: Function,
        low: float,
        high: float,
        limits: tuple[float, float],
        *,
        log: bool,
        lattice: bool,
    ) -> None:
        self.formula, self.limits, self.log, self.lattice = formula, limits, log, lattice
        self.low, self.high = max(low, -HUGE), min(high, HUGE)

    def __call__(self, x: Array, values: Array) -> Array:
        """Replacements for NaN or +inf `values` at x. One that cannot be repaired comes back as it was."""
        repaired, known = self._look_up(self._scanned_runs, x)
        if not known.all():
            strays = np.unique(x[~known])
            around = np.concatenate([strays, previous(strays, self.lattice), -previous(-strays, self.lattice)])
            points = np.unique(np.concatenate([self._scan[0], around.clip(self.low, self.high)]))
            repaired[~known] = self._look_up(self._runs(points, self.formula(points)), x[~known])[0]
        # An infinity is a pole unless the density has faded around it.
        return np.where(
            np.isnan(repaired) | ((values == np.inf) & (repaired != self.limits[0]) & self._is_density),
            values,
            repaired,
        )

    @property
    def peak(self) -> float:
        """The largest valid value of a coarse scan."""
        values = self._scan[1]
        return float(values[_valid(values)].max(initial=-np.inf))

    @property
    def _is_density(self) -> bool:
        return self.limits[0] == self.limits[1]

    @lazy
    def _scan(self) -> tuple[Array, Array]:
        x = np.append(divide(self.low, self.high, _SCAN_POINTS), np.clip(0.0, self.low, self.high))
        x = np.unique(np.floor(x) if self.lattice else x)
        return x, self.formula(x)

    @lazy
    def _scanned_runs(self) -> tuple[Array, Array, Array]:
        return self._runs(*self._scan)

    @staticmethod
    def _look_up(runs: tuple[Array, Array, Array], x: Array) -> tuple[Array, Mask]:
        left, right, value = (np.append(column, np.nan) for column in runs)
        index = right.searchsorted(x)
        inside = (left[index] < x) & (x < right[index])
        return np.where(inside, value[index], np.nan), inside

    def _runs(self, x: Array, values: Array) -> tuple[Array, Array, Array]:
        """The valid edges of each run of broken values (infinite at an end of the support), and what fills it."""
        change = np.diff(np.concatenate([[True], _valid(values), [True]]).astype(np.int8))
        first, last = np.flatnonzero(change < 0), np.flatnonzero(change > 0) - 1
        broken = np.concatenate([x[first], x[last]])
        outside = np.concatenate([first == 0, last == x.size - 1])
        valid = x.take(np.concatenate([first - 1, last + 1]), mode="clip")
        edges, _ = first_change(self._is_broken, valid, broken, self.lattice)
        at_edges = np.where(outside, np.repeat(self.limits, first.size), self.formula(edges) if edges.size else 0.0)
        left, right = np.split(edges, 2)
        if self._is_density:
            fill = self._density_between(edges, at_edges, outside, right - left)
        else:
            on_left, on_right = np.split(at_edges, 2)
            step = np.abs(np.exp(on_left) - np.exp(on_right) if self.log else on_left - on_right)
            fill = np.where(step <= 1e-15, np.where(last == x.size - 1, on_right, on_left), np.nan)
        return np.where(first == 0, -np.inf, left), np.where(last == x.size - 1, np.inf, right), fill

    def _is_broken(self, x: Array) -> Mask:
        return ~_valid(self.formula(x.ravel())).reshape(x.shape)

    def _density_between(self, edges: Array, at_edges: Array, outside: Mask, width: Array) -> Array:
        """What fills each run: no density if it has faded on both sides, the edge value in a sliver, or else NaN."""
        if not edges.size:
            return edges

        def as_log(values: Array) -> Array:
            return values if self.log else np.log(np.maximum(values, 0))

        x, values = self._scan
        logs = np.where(_valid(values), as_log(values), -np.inf)
        log_mass = np.max(logs + np.log(np.abs(x) + self.lattice))
        away = np.repeat([-1, 1], width.size)
        inward = edges + away if self.lattice else unrank(rank(edges) + _INWARD * away)
        edge, before = as_log(at_edges), as_log(self.formula(inward.clip(self.low, self.high)))
        reach = np.minimum(np.tile(width, 2), np.abs(edges)) + 5e-324
        falling = (edge < before - 1e-12) | (edge < logs.max() + _LOG_NEGLIGIBLE)
        vanishing = (edge < before - _LOG_VANISHING) & (not self.lattice)
        faded = (edge == -np.inf) | vanishing | (falling & (edge + np.log(reach) < log_mass + _LOG_NEGLIGIBLE))
        sliver = (edge.reshape(2, -1).max(axis=0) + np.log(width) < log_mass + _LOG_SLIVER) & (not self.lattice)
        bridge = np.where(sliver, at_edges.reshape(2, -1).max(axis=0), np.nan)
        nothing_valid = outside.reshape(2, -1).all(axis=0)
        return np.where(nothing_valid, np.nan, np.where(faded.reshape(2, -1).all(axis=0), self.limits[0], bridge))


def _valid(values: Array) -> Mask:
    return values < np.inf
