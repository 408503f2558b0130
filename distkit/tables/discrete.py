"""Many quantiles of a discrete law: equal cells of p that hold their quantile directly.

A cell that contains a step of the cdf holds where to start looking, as in Chen and Asau 1974, "On generating random
variates from an empirical distribution".
"""

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.numerics.arrays import Array, Function, apply, blockwise, spans
from distkit.numerics.doubles import EXACT_INTEGERS
from distkit.numerics.elementwise import patch
from distkit.sampling.inversion import Quantile
from distkit.sampling.streams import CHUNK
from distkit.tables.compiled import compiled
from distkit.tables.kernels import CELLS, discrete_cell

#: With the cells or an alias table, this many steps stay under 2 MB.
MAX_STEPS = 2**17 - 2
#: Tail masses at which a window of steps may start or end. The first serves unless the law is too wide.
_TAILS = 2.0 ** -np.array([30, 24, 20, 16, 12, 8, 6, 4, 3, 2])


@attrs.frozen
class Steps:
    """The cdf, or minus the sf, of a law on the integers at first - 1, first, first + 1, ..."""

    first: float
    values: Array

    @classmethod
    def covering(cls, exact: Quantile, tail: Function, limit: int = MAX_STEPS) -> "Steps | None":
        """The run of at most `limit` integers with the most mass, or None if under 1/4. `exact` inverts `tail`."""
        low, sign = min(exact.at_zero, exact.at_one), 1.0 if exact.at_zero <= exact.at_one else -1.0

        def rising(k: Array) -> Array:
            return np.where(k < low, min(sign, 0.0), sign * apply(blockwise(tail), np.maximum(k, low)))

        marks = np.sort(exact.block(np.concatenate([_TAILS, 1 - _TAILS])))
        first = np.append(marks[: _TAILS.size], marks[_TAILS.size :] - limit + 1).clip(marks[0])
        last = np.minimum(first + limit - 1, marks[-1])
        held = np.where(np.maximum(-first, last) < EXACT_INTEGERS, rising(last) - rising(first - 1), 0.0)
        best = int(held.argmax())
        if held[best] < 0.25:
            return None
        return cls(first[best], np.maximum.accumulate(rising(np.arange(first[best] - 1, last[best] + 1))))


class DiscreteTable(Quantile):
    """steps[i] < sign * p <= steps[i + 1] puts the quantile at first + i. Any other p goes to `exact`.

    A cell holds i if that is the same for all its p, and otherwise ~(the number of steps below it), which is negative.
    """

    def __init__(self, exact: Quantile, steps: Steps, jit: bool = False) -> None:
        super().__init__(exact.interior, exact.at_zero, exact.at_one)
        self.first, self.steps, count = steps.first, steps.values, steps.values.size - 1
        self.sign = 1.0 if exact.at_zero <= exact.at_one else -1.0

        # How many steps lie below each cell edge, counted from the steps, of which there are usually few.
        edge_above = np.floor(self.steps * CELLS).astype(np.int64) + 1 + CELLS * (self.sign < 0)
        below = np.bincount(edge_above, minlength=CELLS + 2)[: CELLS + 1].cumsum(dtype=np.int32)
        direct = (below[:-1] == below[1:]) & (below[:-1] > 0) & (below[1:] <= count)
        direct[[0, -1]] = False  # the end cells also catch p outside (0, 1)
        self.cells = np.where(direct, below[:-1] - 1, ~below[:-1])[:: int(self.sign)].copy()
        self.jit = jit

    def block(self, p: Array) -> Array:
        out = np.empty_like(p)
        self.fill(p, out)
        return out

    def fill(self, p: Array, out: Array) -> None:
        for chunk in spans(p.size, CHUNK):
            part = p[chunk]
            found = np.empty(part.size, np.int32)
            if self.jit:
                compiled()[1](part, found, self.cells)
            else:
                for span in spans(part.size):
                    discrete_cell(part[span], self.cells, found[span])
            missed = (found < 0).nonzero()[0]
            rest = self._search(part[missed], ~found[missed])
            np.add(found, self.first, out=out[chunk])
            out[chunk][missed] = rest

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
