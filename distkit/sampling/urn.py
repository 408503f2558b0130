"""Draws from finitely many outcomes, in constant time each."""

import numpy as np
from numpy.random import Generator

from distkit.numerics.arrays import LONG_BLOCK, Array, IntArray, spans
from distkit.sampling.streams import draw_words

#: Sixteen bits pick a cell, so one random word serves four draws.
_CELLS = 2**16
#: The table of cells is faster than the alias table alone only if it decides at least this share of the draws.
_LEAST_DECIDED = 0.7


class Urn:
    """A lookup table of 2^16 cells, of which each outcome owns as many as its mass fills. An alias table has the rest.

    Marsaglia, Tsang and Wang 2004, "Fast generation of discrete random variables".
    """

    def __init__(self, masses: Array) -> None:
        owned = np.floor(masses * _CELLS).astype(np.int64)
        self.cells = None
        if owned.sum() >= _LEAST_DECIDED * _CELLS:
            narrow = np.int16 if masses.size < 2**15 else np.int32
            self.cells = np.full(_CELLS, -1, narrow)
            self.cells[: owned.sum()] = np.repeat(np.arange(masses.size), owned)
            masses = masses - owned / _CELLS
        self.slot_mask = (1 << (masses.size - 1).bit_length()) - 1
        self.slots = _alias_table(masses, self.slot_mask + 1)

    def draw(self, out: IntArray, rng: Generator, first: int) -> IntArray | None:
        """Fill `out` with outcomes numbered from `first`. Returns where the alias table drew, or None for all."""
        if self.cells is None:
            self._draw_aliases(out, rng, first)
            return None
        picks = draw_words((out.size + 3) // 4, rng).view(np.uint16)[: out.size]
        found = np.empty(out.size, self.cells.dtype)
        for span in spans(out.size, LONG_BLOCK):
            self.cells.take(picks[span], mode="wrap", out=found[span])
            out[span] = found[span]
            if first:
                out[span] += first
        rest = (found < 0).nonzero()[0]
        out[rest] = self._draw_aliases(np.empty(rest.size, np.int64), rng, first)
        return rest

    def _draw_aliases(self, out: IntArray, rng: Generator, first: int) -> IntArray:
        """The low bits of a word pick a slot, and the high bits toss its coin."""
        for span in spans(out.size, LONG_BLOCK):
            words = draw_words(span.stop - span.start, rng)
            slot = np.bitwise_and(words, self.slot_mask, out=out[span])
            entry = self.slots.take(slot, mode="wrap")
            words |= self.slot_mask  # so that an empty slot is never kept
            swap = words >= entry
            entry &= self.slot_mask
            entry *= swap
            slot ^= entry
            slot += first
        return out


def _alias_table(masses: Array, size: int) -> IntArray:
    """Walker 1977, "An efficient method for generating discrete random variables with general distributions".

    An entry holds its slot's threshold in the high bits, and the slot XOR its alias in the low bits. Light slots are
    topped up from the heavy ones in order, which cumulative sums do without a loop (Hübschle-Schneider and Sanders
    2022, "Parallel weighted random sampling").
    """
    fill = np.zeros(size)
    fill[: masses.size] = masses * (size / masses.sum()) if masses.any() else 0.0
    is_heavy = fill >= min(1.0, fill.max())
    light, heavy = np.flatnonzero(~is_heavy), np.flatnonzero(is_heavy)
    needed, spare = np.append(0.0, np.cumsum(1 - fill[light])), np.cumsum(fill[heavy] - 1)
    alias = np.empty(size, np.int64)
    alias[light] = heavy.take(spare.searchsorted(needed[:-1], side="right"), mode="clip")
    # A heavy slot that has given more than it could spare is topped up from the next.
    alias[heavy] = np.append(heavy[1:], heavy[-1])
    fill[heavy] = 1 - (needed.take(needed.searchsorted(spare), mode="clip") - spare).clip(0, 1)
    threshold = ((fill - 0.5) * 2.0**64).clip(max=2.0**63 - 1024).astype(np.int64)
    return (threshold & -size) | (np.arange(size) ^ alias)
