"""Windows that cover a sum from far in its upper tail down, each on a grid that is refined until it is accurate."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from distkit.compose.fft.claims import UnsuitableError
from distkit.compose.fft.exact_part import ExactPart
from distkit.compose.fft.total import Grid, Line
from distkit.compose.fft.window import MAX_SIZE, TOO_FINE, Window, solve
from distkit.numerics.arrays import Array, Mask, Values
from distkit.numerics.lazy import lazy
from distkit.numerics.steps import merged, running_sum

#: The rounding of a tail, as a share of the tilted total. Less than this may wrap around the grid, too.
_NOISE = 4e-16
#: Tails are followed to this share of the least that is promised, since an expected value rests on them.
#: A heavy tail can be continued as a power law, so it needs less.
_DEPTH, _HEAVY_DEPTH = 1e-7, 1e-5
#: A smaller grid is hardly quicker, and seldom accurate.
_FIRST_SIZE = 2**11
#: A heavy tail takes a window for each factor of 30 or so, and the approach to a lower end the same.
_MAX_WINDOWS = 60


class Target(NamedTuple):
    """Tails down to `least` must hold `rtol`. All the grids together may have `budget` nodes."""

    rtol: float
    density_rtol: float
    least: float
    budget: float


#: Each keeps a digit or two in hand. A plain sum gives up where convolving its terms' tables would be quicker.
OF_COMPOUNDS, OF_SUMS = Target(2e-7, 1e-6, 1e-9, 2 * MAX_SIZE), Target(2e-10, 1e-8, 1e-12, 2**17)


class Frame(NamedTuple):
    """A window's range, from `low` to `high`, and its tilt. The tilted mass reaches to `top`, and the grid must too."""

    low: float
    high: float
    top: float
    #: A claim beyond this takes the sum past `high`, so it can be left off the grid.
    cutoff: float
    tilt: float
    #: The log of the tilted total.
    cumulant: float

    def step(self, size: int) -> float:
        """For at least so many nodes. It is a power of two, so that they are exact."""
        return 2.0 ** math.floor(math.log2((self.top - self.low) / size))

    def size(self, step: float) -> int:
        return 2 * int(scipy.fft.next_fast_len(math.ceil((self.top - self.low) / step / 2) + 64, real=True))


class Segment(NamedTuple):
    """A window, and the x down to which it serves."""

    low: float
    window: Window


class Sweep:
    """x is measured from the sum of the lines' origins. `weight` is the mass that the exact part leaves to the grid."""

    def __init__(self, lines: list[Line], exact: ExactPart, weight: float, target: Target) -> None:
        self.lines, self.exact, self.weight, self.target = lines, exact, weight, target
        #: The sum is surely above this. It is 0 unless a random number of claims can be negative.
        self._floor = sum((3 * line.mean_count + 60) * min(line.claim.bottom, 0.0) for line in lines)
        self._spread = math.sqrt(sum(self._variance(line) for line in lines))
        mean = sum(line.mean_count * float(line.claim.points @ line.claim.masses) for line in lines)
        #: The phase of the transform, and so its rounding, grows with the distance of the mass from 0.
        self._noise = _NOISE * (
            1 + min(abs(mean) / self._spread / 8, math.sqrt(sum(line.mean_count for line in lines)))
        )

    def bound(self, tail: float) -> float:
        """An x with about `tail` or less of the mass beyond it, by Chernoff's bound without the rarest claims."""
        largest = max(self._claim_size(line, tail) for line in self.lines)
        tilts, cumulants = self._cumulants(largest)
        end = sum(line.claim.top * line.mean_count if line.is_fixed else math.inf for line in self.lines)
        x = min(max(float(((cumulants - math.log(tail)) / tilts)[tilts > 0].min()), largest), end)
        if not self._floor < x < 1e150:
            raise UnsuitableError("its upper tail is too heavy")
        return x

    @lazy
    def deepest(self) -> float:
        return self.target.least * (_HEAVY_DEPTH if self._is_heavy else _DEPTH)

    @lazy
    def top(self) -> float:
        return self.bound(self.deepest)

    @lazy
    def _is_heavy(self) -> bool:
        """With an exponent below 6, a moment can rest on the whole of the tail."""
        tails = self.target.least * _HEAVY_DEPTH, self.target.least
        largest, usual = (max(self._claim_size(line, tail) for line in self.lines) for tail in tails)
        return bool(largest > usual * _HEAVY_DEPTH ** (-1 / 6))

    @staticmethod
    def _claim_size(line: Line, tail: float) -> float:
        """The size that a claim of this line exceeds with about the chance `tail`."""
        x, tails = line.claim.from_the_top
        return float(x[max(int((tails * line.mean_count).searchsorted(tail, side="right")) - 1, 0)])

    @staticmethod
    def _variance(line: Line) -> float:
        """Roughly, and without the far tail. It only says how steep a tilt may be needed."""
        x, masses = (
            np.minimum(line.claim.points, Sweep._claim_size(line, 1e-2 * min(line.mean_count, 1))),
            line.claim.masses,
        )
        return float(max(line.mean_count, 1) * masses @ (x - line.is_fixed * (masses @ x)) ** 2)

    def _cumulants(self, cutoff: float) -> tuple[Array, Array]:
        """Rising tilts, and at each the log of E exp(tilt * sum), with the claims beyond `cutoff` left out."""
        reach = max(cutoff, 1e-3 * self._spread) if cutoff <= 0 else cutoff
        steepest = min(max(1024, 128 * reach / max(self._spread, 1e-300)), 2.0**40)
        sizes = 2.0 ** np.arange(-4 - math.log2(max(self._spread / reach, 1)) // 1, math.log2(steepest), 0.5) / reach
        tilts = np.append(-sizes[::-1], sizes)
        return tilts, sum((line.cumulant(tilts, cutoff) for line in self.lines), np.zeros_like(tilts))

    def tolerance(self, tail: Values) -> Array:
        """The error allowed in a tail of this size. Beyond what is promised, it may be a growing share."""
        rtol, least = self.target.rtol, self.target.least
        tail = np.maximum(tail, self.deepest)
        share = rtol * np.maximum(least / tail, 1.0) ** 0.75
        return tail * (np.minimum(share, max(rtol, 1e-7)) if self._is_heavy else share)

    def whole_tail(self, x: Array, on_grid: Array, upper: bool) -> Array:
        """A tail of the whole sum, or somewhat less, from that of the part on the grid."""
        places, sums = self._exact_tails[upper]
        return on_grid + sums[places.searchsorted(x)]

    def nearer_tail(self, x: Array, below: Array, above: Array) -> Array:
        """The smaller tail of the whole sum, which is the one that an error on the grid must be small beside."""
        return np.minimum(self.whole_tail(x, below, False), self.whole_tail(x, above, True))

    @lazy
    def _exact_tails(self) -> list[tuple[Array, Array]]:
        """Each tail of the exact part, from below. Only the heaviest shift of each density is spread out."""
        tails = []
        for upper in (False, True):
            atoms = [self.exact.atoms]
            for line, (x, masses) in zip(self.lines, self.exact.shifts, strict=True):
                if x.size:
                    (left, right, shares), is_heaviest = line.claim.intervals, np.arange(x.size) == masses.argmax()
                    atoms.append((x[is_heaviest] + (left if upper else right), masses.max() * shares))
                    end = line.claim.bottom if upper else line.claim.top
                    atoms.append((x + end, masses * line.claim.weight * ~is_heaviest))
            x, masses = merged(*map(np.concatenate, zip(*atoms, strict=True)))
            tails.append((x, running_sum(masses[::-1])[::-1] if upper else running_sum(masses)))
        return tails

    @lazy
    def segments(self) -> list[Segment]:
        """From `top` down to where the mass on the grid no longer counts."""
        segments: list[Segment] = []
        high, tail, is_upper, budget = self.top, self.deepest, True, self.target.budget
        for _ in range(_MAX_WINDOWS):
            segment, budget = self._refined(
                self.frame(high, tail, is_upper), segments[-1] if segments else None, budget
            )
            segments.append(segment)
            x = np.array([segment.low])
            below, above = (segment.window.tail(x, upper) for upper in (False, True))
            high, tail, is_upper = segment.low, float(self.nearer_tail(x, below, above)[0]), bool(below > above)
            if below[0] < max(self.deepest, 1e-2 * self.target.rtol * tail):
                return segments
        raise UnsuitableError("its mass spreads over too many scales")

    def window(self, frame: Frame, step: float) -> Window:
        grid = Grid(step, frame.size(step), frame.tilt)
        return solve(self.lines, self.exact, self.weight, grid, frame.low, frame.high, frame.cutoff)

    def rounding(self, frame: Frame, x: Array, upper: bool | Mask) -> Array:
        """What rounding may leave in a tail. The one that the tilt turns away from is the total less the other."""
        return self._noise * (np.exp(frame.cumulant - frame.tilt * x) + (upper == (frame.tilt < 0)))  # type: ignore[no-any-return]

    def _refined(self, frame: Frame, last: Segment | None, budget: float) -> tuple[Segment, float]:
        """A window that is accurate at the top of its frame, how far down it stays so, and the budget that is left."""
        step, high, last_step, last_excess = frame.step(_FIRST_SIZE), frame.high, math.inf, math.inf
        if last and step / 8 <= last.window.step <= 2 * step:  # the claims' weights can then be used again
            step = last.window.step
        while True:
            budget -= (size := frame.size(step))
            if size > MAX_SIZE or budget < 0:
                raise UnsuitableError(TOO_FINE)
            window = self.window(frame, step)
            x = window.x[(inside := slice(4, window.x.searchsorted(high) + 1))]
            below, above = (window.tails[upper][1::2][inside] for upper in (False, True))
            errors = np.where(below > above, window.errors[1][inside], window.errors[0][inside])
            allowed, rounding = (
                self.tolerance(self.nearer_tail(x, below, above)),
                self.rounding(frame, x, below > above),
            )
            # Below the highest place where rounding shows, a window with another tilt must take over.
            start = np.flatnonzero((rounding > allowed / 2) & (x < high)).max(initial=-1) + 1
            failing = np.flatnonzero(~(errors[start:] <= allowed[start:])) + start
            reached = float(x[min(failing.max(initial=start - 1) + 1, x.size - 1)])
            # So must one with a finer step, near the lower end of the sum.
            far = failing[x[failing] - self._floor > (high - self._floor) / 3]
            if not far.size or (reached < high and rounding[far[-1]] > errors[far[-1]] / 10):
                if not reached < high:
                    raise UnsuitableError("rounding hides its tail")
                return Segment(reached, window), budget
            excess = float((errors[far] / allowed[far]).max())
            if not size * excess ** (1 / 6) < min(MAX_SIZE, budget):
                raise UnsuitableError(TOO_FINE)
            # The error falls as the sixth power of the step at best, and at a kink as the square.
            order = math.log(last_excess / excess) / math.log(last_step / step) if last_step < math.inf else 6.0
            halvings = math.ceil(math.log2(excess) / min(max(order, 2.5), 6.0))
            last_step, last_excess = step, excess
            step /= 2 ** max(min(halvings, 3, int(math.log2(MAX_SIZE / size))), 1)

    def frame(self, high: float, tail: float, is_upper: bool) -> Frame:
        """For a window up to `high`, where the nearer tail is `tail`: a tilt under which rounding is harmless there."""
        cutoff, allowed = high - self._floor, float(self.tolerance(tail))
        if is_upper:  # that tail counts what was left out, which is known only for the claims' densities
            cutoff = max(cutoff, *(line.claim.atoms[0].max(initial=-np.inf) - line.claim.origin for line in self.lines))
        tilts, cumulants = self._cumulants(cutoff)
        # Chernoff's bound on each tail of each tilted law, from every other tilt.
        gaps = tilts - tilts[:, None]
        bounds = (cumulants - cumulants[:, None] - math.log(_NOISE / 10)) / gaps
        low = np.where((gaps < 0) & ~np.isnan(bounds), bounds, self._floor).max(axis=1).clip(self._floor)
        top = np.where((gaps > 0) & ~np.isnan(bounds), bounds, np.inf).min(axis=1).clip(high)
        noise = self._noise * np.exp(cumulants - tilts * high)
        noise += self._noise * (is_upper == (tilts < 0))
        is_usable = (low < high) & (top - low < 64 * (high - low))
        if not (is_usable & (noise < allowed / 6)).any():
            raise UnsuitableError("rounding hides its tail")
        # The least tilt reaches farthest down. Far in the upper tail a greater one does, while the grid stays short.
        k = int(np.argmax(is_usable & (noise < max(allowed / 30, noise[is_usable].min() * 1.01))))
        if tilts[k] > 0:
            slopes = np.gradient(cumulants, tilts)
            is_gentle = (cumulants - tilts * slopes[tilts.size // 2] < 3) & (top - low < 2.5 * (high - low))
            k = max(k, int(np.flatnonzero(is_usable & is_gentle & (noise <= noise[k])).max(initial=0)))
        return Frame(float(low[k]), high, float(top[k]), cutoff, float(tilts[k]), float(cumulants[k]))
