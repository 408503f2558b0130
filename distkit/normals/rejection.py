"""Rejection sampling in bulk."""

from collections.abc import Callable

from distkit.errors import NumericalError
from distkit.numerics.arrays import BLOCK, Array, spans

#: One round nearly always fills a block, so only a broken bit generator gets this far.
_MAX_ROUNDS = 100


def fill_by_rejection(out: Array, accepted: Callable[[int], Array], acceptance: float) -> Array:
    """Fill `out` from `accepted(tries)`, which returns the independent draws that survive so many tries."""
    for span in spans(out.size, BLOCK):
        empty = out[span]
        for _ in range(_MAX_ROUNDS):
            # Three standard deviations to spare, since a second round costs more than the waste.
            draws = accepted(int((empty.size + 3 * empty.size**0.5 + 2) / acceptance))[: empty.size]
            empty[: draws.size] = draws
            empty = empty[draws.size :]
            if not empty.size:
                break
        else:
            raise NumericalError(f"rejection sampling accepted too little in {_MAX_ROUNDS} rounds; check rng")
    return out
