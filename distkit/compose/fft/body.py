"""A few tails or quantiles in the body of a sum, from one window that need be accurate only there.

The table of a sum holds everywhere, far tails and kinks included, and so can cost twenty times as much.
"""

import math

import numpy as np

from distkit.compose.fft.result import ByFFT
from distkit.compose.fft.sweep import Sweep
from distkit.compose.fft.window import Window
from distkit.numerics.arrays import Array
from distkit.numerics.newton import newton

#: The window reaches to a tail of the first size or less, and its rounding is harmless in a tail of the second.
_REACH, _LEAST_TAIL = 2e-4, 1e-5
#: Each value takes the first of these grids that is accurate where it lies.
_SIZES = (2**11, 2**13, 2**15, 2**17)


class Body:
    """An answer is NaN if no grid gives it, or beside an atom, where tails and quantiles must agree exactly."""

    def __init__(self, total: ByFFT, sweep: Sweep) -> None:
        self.total, self.sweep = total, sweep
        self.frame = sweep.frame(sweep.bound(_REACH), _LEAST_TAIL, True)
        # Each grid costs a pass over all the terms, so the more there are, the finer is the first.
        terms = len(sweep.lines)
        sizes = _SIZES if terms <= 4 else (3 * 2**11 if terms <= 40 else 2**13, *_SIZES[2:])
        self._sizes = [size for size in sizes if size <= sweep.target.budget / 4]
        self._windows: dict[int, Window] = {}

    def tail(self, x: float, upper: bool) -> float:
        for size in self._sizes if self._may_answer(x, 1e-12 * abs(x)) else ():
            if self._holds(window := self._window(size), x, tail := self._tail(window, x, upper), upper):
                return tail
        return math.nan

    def quantile(self, p: float, upper: bool) -> float:
        p, upper = (1 - p, not upper) if p > 0.5 else (p, upper)
        x = math.nan
        for size in self._sizes if p > _LEAST_TAIL else ():
            x, slope = self._solved(window := self._window(size), p, upper, x)
            if not self._may_answer(x, 10 * self.sweep.target.rtol * p / slope):
                break
            if self._holds(window, x, p, upper):
                return x
        return math.nan

    def _solved(self, window: Window, p: float, upper: bool, start: float) -> tuple[float, float]:
        """The quantile and the density there, by Newton's method on the log of the tail."""
        origin, slope = self.total.origin, math.nan

        def step(x: float) -> tuple[float, bool]:
            nonlocal slope
            width = 1e-3 * window.step
            tail, after = self._tails(window, np.array([x, x + width]), upper).clip(1e-300)
            slope, miss = abs(after - tail) / width + 1e-300, math.log(tail / p)
            return (miss if upper else -miss) * tail / slope, abs(miss) < 1e-7

        if math.isnan(start):
            whole = self.sweep.whole_tail(window.x, window.tails[upper][1::2], upper)
            start = float(window.x[np.argmax((whole[4:] <= p) if upper else (whole[4:] >= p)) + 4]) + origin
        low, high = self.frame.low + origin, self.frame.high + origin
        return newton(step, min(max(start, low), high), low, high, max_steps=16), slope

    def _window(self, size: int) -> Window:
        if size not in self._windows:
            self._windows[size] = self.sweep.window(self.frame, self.frame.step(size))
        return self._windows[size]

    def _may_answer(self, x: float, margin: float) -> bool:
        """Whether x is in the window, with no atom within `margin`."""
        first, last = self.total.atoms[0].searchsorted([x - margin, np.nextafter(x + margin, np.inf)])
        return bool(self.frame.low < x - self.total.origin < self.frame.high and first == last)

    def _holds(self, window: Window, x: float, tail: float, upper: bool) -> bool:
        at = np.array([x - self.total.origin])
        error = window.error(at, upper) + 2 * self.sweep.rounding(self.frame, at, upper == (tail < 0.5))
        return bool(error[0] <= self.sweep.target.rtol * min(tail, 1 - tail))

    def _tail(self, window: Window, x: float, upper: bool) -> float:
        return float(self._tails(window, np.array([x]), upper)[0])

    def _tails(self, window: Window, x: Array, upper: bool) -> Array:
        positions, masses = self.total.atoms
        tails = window.tail(x - self.total.origin, upper) + ((positions > x[:, None]) == upper) @ masses
        for claim, shifts, masses in self.total.shifted:
            tails += claim.tail((x[:, None] - shifts).ravel(), upper).reshape(x.size, -1) @ masses
        return tails  # type: ignore[no-any-return]
