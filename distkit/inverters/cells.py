"""The tuned path for discrete laws: equal cells of p that hold their quantile directly.

A cell that contains a step holds where to start looking, as in Chen and Asau 1974, "On generating random variates
from an empirical distribution".
"""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from distkit.inverters.base import Quantile, as_int64
from distkit.numerics.arrays import BLOCK, Array, Function, apply, blockwise, patch, spans
from distkit.numerics.doubles import EXACT_INTEGERS
from distkit.sampling.streams import CHUNK, GREATEST_UNIFORM, LEAST_UNIFORM, draw_words

#: Sixteen bits pick a cell, so one random word serves four draws.
_CELLS = 2**16
#: With the cells, this many steps come to 1.8 MB.
_MAX_STEPS = 3 * 2**16
#: The tails left to the exact function, in order of preference.
_TAILS = 2.0 ** -np.array([30, 24, 20, 16, 12, 8, 6, 4, 3])


class Cells(Quantile):
    """`tail` is the cdf if `exact` rises, and the survival function if it falls."""

    def __init__(self, exact: Quantile, tail: Function, first: float, count: int) -> None:
        super().__init__(exact.interior, exact.at_zero, exact.at_one)
        self.first = first
        self.sign = 1.0 if exact.at_zero <= exact.at_one else -1.0
        # steps[i] < sign * p <= steps[i + 1] puts the quantile at first + i.
        values = first + np.arange(-1.0, count)
        beyond = values[0] < min(exact.at_zero, exact.at_one)
        tails = apply(blockwise(tail), np.maximum(values, first) if beyond else values)
        if beyond:
            tails[0] = self.sign < 0
        self.steps = np.maximum.accumulate(self.sign * tails)

        # How many steps lie below each cell edge, counted from the steps, of which there are usually few.
        edge_above = np.floor(self.steps * _CELLS).astype(np.int64) + 1 + _CELLS * (self.sign < 0)
        below = np.bincount(edge_above, minlength=_CELLS + 2)[: _CELLS + 1].cumsum(dtype=np.int32)
        direct = (below[:-1] == below[1:]) & (below[:-1] > 0) & (below[1:] <= count)
        direct[[0, -1]] = False  # the end cells also catch p outside (0, 1)
        self.cells = np.where(direct, below[:-1] - 1, ~below[:-1])[:: int(self.sign)].copy()

    @classmethod
    def covering(cls, exact: Quantile, tail: Function) -> Quantile:
        """The table that leaves the least to `exact`, or `exact` itself if the law is too wide for one."""
        ends = np.sort(exact.block(np.concatenate([_TAILS, 1 - _TAILS])).reshape(2, -1), axis=0)
        for first, last in ends.T:
            if last - first < _MAX_STEPS and max(-first, last) < EXACT_INTEGERS:
                return cls(exact, tail, first, int(last - first) + 1)
        return exact

    def block(self, p: Array) -> Array:
        out = np.empty_like(p)
        self.fill(p, out)
        return out

    def fill(self, p: Array, out: Array) -> None:
        for chunk in spans(p.size, CHUNK):
            part = p[chunk]
            found = np.empty(part.size, np.int32)
            for span in spans(part.size):
                index = (part[span] * _CELLS).astype(np.int64)
                self.cells.take(index, mode="clip", out=found[span])
            missed = (found < 0).nonzero()[0]
            rest = self._search(part[missed], ~found[missed])
            np.add(found, self.first, out=out[chunk])
            out[chunk][missed] = rest

    def draw(self, out: NDArray[Any], rng: Generator) -> None:
        picks = draw_words((out.size + 3) // 4, rng).view(np.uint16)[: out.size]
        found = np.empty(out.size, np.int32)
        for span in spans(out.size, BLOCK):
            self.cells.take(picks[span], mode="wrap", out=found[span])
        missed = (found < 0).nonzero()[0]
        np.add(found, np.int64(self.first), out=out)
        # Only a draw whose cell holds a step needs the rest of its uniform.
        p = ((picks[missed] + rng.random(missed.size)) / _CELLS).clip(LEAST_UNIFORM, GREATEST_UNIFORM)
        out[missed] = as_int64(self._search(p, ~found[missed]))

    def _search(self, p: Array, start: NDArray[np.int32]) -> Array:
        """The quantiles of p, given how many steps lie below each one's cell."""
        key = self.sign * p
        above = start + (self.steps.take(start, mode="clip") < key)
        # Most such cells hold a single step.
        further = (~(key <= self.steps.take(above, mode="clip"))).nonzero()[0]
        above[further] = self.steps.searchsorted(key[further])
        off_table = (above == 0) | (above >= self.steps.size) | ~((p > 0) & (p < 1))
        exact = blockwise(super().block)
        return patch(self.first + (above - 1), off_table, lambda p: apply(exact, p), p)
