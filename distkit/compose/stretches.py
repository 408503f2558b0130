"""The law of a map that is monotone on each of many stretches: a tail is a sum over those that cross its value."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from distkit.compose.base import Composite, cached, hints_of, thinned
from distkit.compose.kinds import Kind
from distkit.compose.map_search import Survey, scale_at
from distkit.compose.part import Part
from distkit.derive.slope import slope
from distkit.distribution.base import Continuous, Distribution
from distkit.distribution.limits import Limits
from distkit.errors import NumericalError
from distkit.integrate.intervals import log_thin_probability
from distkit.integrate.panels import Integrand
from distkit.numerics.arrays import BLOCK, Array, Function, Mask, compress, spans
from distkit.numerics.decimals import Spacing
from distkit.numerics.doubles import midway, previous, ulp
from distkit.numerics.elementwise import branch, full, patch
from distkit.numerics.steps import locate, look_up, merged, running_sum

Index: TypeAlias = NDArray[np.intp]

#: A difference of tails under this share of them has lost three digits, and is integrated instead.
_THIN = 1e-3
#: The secant method takes about four steps in a nearly straight cell. What is left after these is bisected.
_SECANT_STEPS = 8
#: In a cell of this many roundings, one of them holds a mass of about 1e-10 at the most.
_FINE = 2.0**25
#: The central differences of the eighth and the sixth order.
_CENTRAL = np.array([[4 / 5, -1 / 5, 4 / 105, -1 / 280], [3 / 4, -3 / 20, 1 / 60, 0]])


def mass_between(base: Part, low: Array, high: Array) -> Array:
    """P(low < X <= high), with its digits however thin the interval, and whether or not X has atoms."""
    law = base.law

    def tails(upper: bool) -> Callable[[Array, Array], Array]:
        def difference(low: Array, high: Array) -> Array:
            at_low, at_high = base.tail(low, upper), base.tail(high, upper)
            mass, larger = np.abs(at_high - at_low), np.maximum(at_low, at_high)
            return patch(mass, (mass < _THIN * larger) & (low < high), integrated, low, high, mass, larger)

        return difference

    def integrated(low: Array, high: Array, mass: Array, larger: Array) -> Array:
        density = Integrand.positive(lambda x: (base.mass if law.lattice else base.density)(x, True), law.lattice)
        logs, error = log_thin_probability(density, low.clip(base.low - law.lattice), high.clip(None, base.high))
        total = np.exp(logs)
        if law.has_atoms and not law.lattice:
            atoms, masses = law.atoms
            total += np.diff(running_sum(masses)[atoms.searchsorted([low, high], side="right")], axis=0)[0]
        # The difference is the check: it misses no narrow peak or pole.
        is_better = (np.abs(total - mass) <= 1e-11 * larger) & (error * total <= 1e-10 * total + ulp(larger))
        return np.where(is_better, total, mass)

    return branch(low >= law.quartiles[1], tails(True), tails(False), low, high) if low.size else low


class _Runs:
    """The stretches of a table. Stretch k is (x[first[k]], x[last[k]]], and cell i is (x[i], x[i + 1]]."""

    def __init__(self, base: Part, x: Array, y: Array) -> None:
        ways = (y[1:] > y[:-1]) * 1 - (y[1:] < y[:-1])
        moving = np.flatnonzero(ways)
        turns = moving[1:][ways[moving[1:]] != ways[moving[:-1]]]
        self.first, self.last = np.append(0, turns), np.append(turns, x.size - 1)
        self.rises = y[self.last] >= y[self.first]
        # The outermost ones also take the mass beyond the table.
        self.start, self.stop = np.append(-np.inf, x[turns]), np.append(x[turns], np.inf)
        # A jump against the map's direction is a stretch of one double, which has one value.
        at_start = np.where(previous(self.stop) > self.start, y[self.first], y[self.last])
        self.least, self.greatest = np.sort([at_start, y[self.last]], axis=0)
        masses = mass_between(base, self.start, self.stop)
        self.cdf_at_ends = base.tail(np.append(self.start, np.inf), False)
        up, down = np.argsort(self.greatest), np.argsort(self.least)
        self._whole = (self.greatest[up], running_sum(masses[up])), (self.least[down], running_sum(masses[down][::-1]))
        # One rising key for all the cells, so that one search serves every stretch.
        self._values, ranks = np.unique(y, return_inverse=True)
        run = np.repeat(np.arange(self.first.size), self.last - self.first)
        self._keys = run * (self._values.size + 1) + np.where(self.rises[run], ranks[1:], ranks.max() - ranks[1:])

    def whole(self, y: Array, upper: bool) -> Array:
        """The mass of the stretches that lie wholly above y, or wholly at or below it."""
        ends, totals = self._whole[upper]
        return (totals[::-1] if upper else totals)[locate(ends, y, "right")]

    def cell(self, run: Index, y: Array) -> Index:
        """The cell in which each stretch passes y."""
        count, size = self._values.searchsorted(y, side="right"), self._values.size
        return self._keys.searchsorted(run * (size + 1) + np.where(self.rises[run], count, size - count))

    def total(self, term: Callable[[Index, Array], Array], y: Array, side: str = "left", log: bool = False) -> Array:
        """For each y, the sum of `term` over the stretches with least <= y < greatest, or with "right" <= greatest."""
        order = np.argsort(y)
        y, out = y[order], np.full(y.size, -np.inf if log else 0.0)
        begin, end = y.searchsorted(self.least), y.searchsorted(self.greatest, side)  # type: ignore[call-overload]
        counts = np.cumsum(end - begin)
        for span in spans(int(counts[-1]), BLOCK):
            pair = np.arange(span.start, span.stop)
            run = counts.searchsorted(pair, side="right")
            index = end[run] - (counts[run] - pair)
            (np.logaddexp if log else np.add).at(out, order[index], term(run, y[index]))
        return out


@attrs.frozen(slots=False, repr=False, eq=False)
class Stretches(Composite):
    base: Distribution
    forward: Function
    derivative: Function | None
    table: Survey
    #: The first x, the last x and the value of each flat stretch.
    flats: Array
    #: The values that hold mass, and their masses. On a lattice they are too many to list.
    atoms: tuple[Array, Array]

    def _kind(self, operands: tuple[Distribution, ...]) -> Kind:
        return None if self._has_atoms else Continuous

    @property
    def _has_atoms(self) -> bool:
        return self.base._dk_lattice or bool(self.atoms[0].size)

    def _dk_unused_hooks(self) -> frozenset[str]:
        """Secant steps find a quantile sooner than slopes by differences do, so only `Mapped` asks for the density."""
        return frozenset(("pdf", "logpdf") + ("pmf", "logpmf") * (not self._has_atoms))

    @property
    def support(self) -> tuple[float, float]:
        return float(self.table.y.min()), float(self.table.y.max())

    @cached
    def _runs(self) -> _Runs:
        return _Runs(Part(self.base), self.table.x, self.table.y)

    @cached
    def marks(self) -> Array:
        """Every x where the map turns or is not smooth, one for each cluster."""
        x = np.unique(np.concatenate([self._runs.start[1:], self.table.breaks, *self.flats[:2]]))
        return x[np.diff(x, prepend=-np.inf) > 1e-7 * scale_at(Part(self.base), x)]

    @property
    def turning_values(self) -> Array:
        return self.table.y[self._runs.first[1:]]  # type: ignore[no-any-return]

    @cached
    def _corners(self) -> Array:
        """The values at which the density may jump or have a pole."""
        base, table = Part(self.base), self.table
        x = np.concatenate([table.breaks, base.law.kinks, hints_of(base)])
        x = x[(x >= table.x[0]) & (x <= table.x[-1])]
        # A jump lies just past its break, and the far side is a corner too.
        past = self.forward(np.minimum(table.breaks + 512 * ulp(table.breaks), table.x[-1]))
        has_jumped = np.abs(past - self.forward(table.breaks)) > 1e-9 * (np.abs(past) + table.typical)
        y = np.concatenate([self.turning_values, table.y[[0, -1]], self.flats[2]])
        y = np.unique(y[np.isfinite(y)])
        others = np.append(self.forward(x), past[has_jumped])
        others = np.unique(others[np.isfinite(others)])
        near = 2**12 * table.rounding(others)
        is_new = (y.searchsorted(others - near) == y.searchsorted(others + near)) & (
            np.diff(others, prepend=-np.inf) > near
        )
        return np.union1d(y[np.diff(y, prepend=-np.inf) > 8 * ulp(y)], others[is_new])

    @property
    def points(self) -> ArrayLike:
        return thinned(self._corners)

    def _dk_kinks(self) -> Array:
        return self._corners

    def _atoms(self) -> ArrayLike:
        if self.base._dk_lattice:
            raise NumericalError(f"{self._describe()} has too many values to list; truncate the distribution")
        return self.atoms[0]

    def _dk_spacing(self) -> Spacing | None:
        return self._dk_setup.law.listed_spacing

    def _crossing(self, run: Index, y: Array, cell: Index) -> Array:
        """The last x of each stretch before it passes y: rising, to above y; falling, to y or below."""
        table, lattice = self.table, self.base._dk_lattice
        low, high, at_low, at_high = table.x[cell], table.x[cell + 1], table.y[cell], table.y[cell + 1]
        # Where rounding shows, only bisection gives a crossing that never moves back as y goes on.
        is_fine = (np.abs(at_high - at_low) > _FINE * (ulp(y) + table.noise)) & (high - low > _FINE * ulp(low))
        x = patch(
            full(y, np.nan), is_fine & (not lattice), partial(_secant, self.forward), y, low, high, at_low, at_high
        )
        x = patch(x, np.isnan(x), partial(_bisected, self.forward, lattice), y, low, high, self._runs.rises[run])
        # The table's points include every atom, so this keeps each on its own side.
        return np.clip(x, low, previous(high, lattice))

    def preimages(self, y: Array) -> Array:
        found = [np.empty(0)]

        def note(run: Index, y: Array) -> Array:
            found.append(self._crossing(run, y, self._runs.cell(run, y)))
            return y

        self._runs.total(note, y)
        return np.concatenate(found)

    def _tail(self, y: Array, upper: bool, log: bool) -> Array:
        base, runs = Part(self.base), self._runs

        def part(is_careful: bool, run: Index, y: Array) -> Array:
            x, is_after = self._crossing(run, y, runs.cell(run, y)), runs.rises[run] == upper
            if runs.first.size == 1:
                return base.tail(x, bool(is_after[0]))
            if is_careful:
                return mass_between(base, np.where(is_after, x, runs.start[run]), np.where(is_after, runs.stop[run], x))
            return np.abs(base.tail(x, False) - runs.cdf_at_ends[run + is_after])  # type: ignore[no-any-return]

        def summed(y: Array, is_careful: bool) -> Array:
            return np.minimum(runs.whole(y, upper) + runs.total(partial(part, is_careful), y), 1.0)

        tail = summed(y, False)
        if runs.first.size > 1:
            tail = patch(tail, tail < _THIN, summed, y, True)
        return np.log(tail) if log else tail

    def _mass(self, y: Array, log: bool) -> Array:
        runs = self._runs

        def edge(run: Index, y: Array) -> Array:
            x = np.where((y >= runs.greatest[run]) == runs.rises[run], runs.stop[run], runs.start[run])
            if (k := np.flatnonzero((y >= runs.least[run]) & (y < runs.greatest[run]))).size:
                x[k] = self._crossing(run[k], y[k], runs.cell(run[k], y[k]))
            return x

        def part(run: Index, y: Array) -> Array:
            return mass_between(Part(self.base), *np.sort([edge(run, previous(y)), edge(run, y)], axis=0))

        mass = runs.total(part, y, "right") if self.base._dk_lattice else look_up(*self.atoms, y)
        return np.log(mass) if log else mass

    def _density(self, y: Array, log: bool) -> Array:
        base, runs, table = Part(self.base), self._runs, self.table

        def part(run: Index, y: Array) -> Array:
            cell = runs.cell(run, y)
            x = self._crossing(run, y, cell)
            # The edge of a flat stretch, or of the stretch before, is not where the density is.
            x = patch(x, (x == runs.start[run]) | self._is_flat(x), np.nextafter, x, np.inf)
            logs = np.where(self._is_flat(x), -np.inf, base.density(x, True))
            logs = patch(logs, logs > -np.inf, over_slope, logs, x, y, run, cell)
            return logs if log else np.exp(logs)

        def over_slope(logs: Array, x: Array, y: Array, run: Index, cell: Index) -> Array:
            given = full(x, 0.0) if self.derivative is None else np.abs(self.derivative(x))
            steepness = patch(given, ~(given > 0), self._by_differences, x, y, run, cell)
            is_reached = np.abs(self.forward(x) - y) <= table.rounding(y) + np.fmax(64 * steepness * ulp(x), 0)
            return np.where(is_reached & (steepness < np.inf), logs - np.log(steepness), -np.inf)

        return runs.total(part, np.where(y == runs.greatest.max(), previous(y), y), log=log)

    def _is_flat(self, x: Array) -> Mask:
        return self.flats[0].searchsorted(x, side="right") > self.flats[1].searchsorted(x)  # type: ignore[no-any-return]

    def _by_differences(self, x: Array, y: Array, run: Index, cell: Index) -> Array:
        """The size of the map's slope."""
        base, table, runs = Part(self.base), self.table, self._runs

        def one_way(rises: bool, x: Array) -> Array:
            """Right beside a corner, differences must not reach the other side, which may mirror this one."""
            is_other = runs.rises[runs.stop[:-1].searchsorted(x)] != rises
            return np.where(is_other | self._is_flat(x), np.nan, self.forward(x))

        def slope_of(function: Function, x: Array, scale: Array) -> Array:
            return slope(function, x, scale, base.low, base.high, table.noise)

        width = table.x[cell + 1] - table.x[cell]
        # Long enough to outweigh rounding, but not to step over a whole wave or tooth of the map.
        length = (np.abs(y) + table.typical) * width / np.abs(table.y[cell + 1] - table.y[cell])
        marks = np.concatenate([[-np.inf], self.marks, [np.inf]])
        before, after = marks[locate(self.marks, x) + np.array([[0], [1]])]
        scale = np.fmin(
            np.maximum(16 * width, (length + np.abs(x)) / 16), np.minimum(after - before, scale_at(base, x))
        )
        scale = patch(scale, np.abs(x) < scale / 8, self._scale_near_zero, x, scale)
        room = np.minimum(x - before, after - x)
        out, is_near = full(x, np.nan), room < 1e-5 * scale
        for rises in (False, True):
            patch(out, is_near & (runs.rises[run] == rises), slope_of, partial(one_way, rises), x, scale)
        out = patch(out, ~is_near, slope_of, self.forward, x, scale)
        is_faint = (ulp(y) > 1e-12 * out * scale) & (room > scale / 16)
        return patch(out, is_faint, partial(_faint_slope, self.forward), x, y, np.minimum(scale, room), out)

    def _scale_near_zero(self, x: Array, scale: Array) -> Array:
        """A power of x needs steps that shrink with x. A formula that cancels there, as exp(x) - 1 does, must not."""
        steps = 2.0**-20 * np.array([[0], [1], [1.618]])
        at, near, far = self.forward(x * (1 + steps))
        keeps_digits = np.abs((far - at) / (near - at) / steps[2] * steps[1] - 1) < 1e-5
        return np.where(keeps_digits & (np.abs(near - at) > steps[1] * np.abs(at) / 16), np.abs(x) / 4, scale)

    def _quantile(self, p: Array, upper: bool) -> Array:
        base, runs = Part(self.base), self._runs
        if runs.first.size > 1 or not (runs.rises[0] or (base.law.is_smooth and not self.marks.size)):
            return full(p, np.nan)
        x = base.quantile(p, upper == runs.rises[0])
        return self.forward(x.clip(self.table.x[0], self.table.x[-1])).clip(runs.least[0], runs.greatest[0])

    def _dk_limits_of_parts(self, upper: bool) -> Limits:
        base, runs = Part(self.base), self._runs
        sides = [upper == runs.rises[0]] if runs.first.size == 1 else [False, True]
        return Limits.combine((1.0, base.limits(bool(side))) for side in sides)

    def _describe(self) -> str:
        return f"a map of {self.base!r}"


def _faint_slope(forward: Function, x: Array, y: Array, reach: Array, rough: Array) -> Array:
    """Where a map saturates, few digits of it move. Of many steps, this takes the one that loses the fewest."""
    step = reach * 2.0 ** -np.arange(2.5, 13, 0.5)[:, None]
    rises = np.array([forward(x + k * step) - forward(x - k * step) for k in (1, 2, 3, 4)])
    eighth, sixth = np.tensordot(_CENTRAL, rises, 1) / step
    error = np.nan_to_num(np.abs(eighth - sixth) + 2 * ulp(y) / step, nan=np.inf)
    best = np.abs(eighth[error.argmin(axis=0), np.arange(x.size)])
    return np.where(best < np.inf, best, rough)


def _secant(forward: Function, y: Array, low: Array, high: Array, at_low: Array, at_high: Array) -> Array:
    """Where the map is y in each cell, or NaN if that was not found to rounding."""
    chord, out, index = (at_high - at_low) / (high - low), full(y, np.nan), np.arange(y.size)
    x, miss, steepness = low, at_low - y, chord
    for _ in range(_SECANT_STEPS):
        last, last_miss, x = x, miss, np.fmin(np.fmax(x - miss / steepness, low), high)
        miss = forward(x) - y
        steepness = (miss - last_miss) / (x - last)
        steepness = np.where(np.abs(steepness - chord) < 0.75 * np.abs(chord), steepness, chord)
        if (is_done := np.abs(miss / chord) <= 2 * (ulp(y) / np.abs(chord) + ulp(x))).any():
            out[index] = np.where(is_done & np.isfinite(chord), x - miss / steepness, np.nan)
            index, x, y, low, high, chord, miss, steepness = compress(
                np.flatnonzero(~is_done), index, x, y, low, high, chord, miss, steepness
            )
            if not index.size:
                break
    return out


def _bisected(forward: Function, lattice: bool, y: Array, low: Array, high: Array, rises: Mask) -> Array:
    out, index = low.copy(), np.arange(y.size)
    while index.size:  # each step halves at most 2^64 doubles
        middle = midway(low, high, lattice)
        if not (is_open := middle > low).all():
            out[index] = low
            index, y, low, high, middle, rises = compress(np.flatnonzero(is_open), index, y, low, high, middle, rises)
        is_past = (forward(middle) > y) == rises
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    return out


def atoms_of(forward: Function, base: Part, flats: Array) -> tuple[Array, Array]:
    """The values that hold mass: those of the flat stretches, and the images of the base's atoms off them."""
    first, last, values = flats
    x, masses = base.law.atoms
    x, masses = compress(first.searchsorted(x, side="right") == last.searchsorted(x), x, masses)
    start = previous(first) if base.law.has_atoms else first
    y, masses = merged(np.append(values, forward(x)), np.append(mass_between(base, start, last), masses))
    return y[masses > 0], masses[masses > 0]
