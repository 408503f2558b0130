"""The loop behind every adaptive piecewise polynomial: split the panels that fail, most urgent first, under a budget.

A caller says how a panel is split and fitted, and when it is good enough. `integrate/panels.py` fits densities,
`tables/pieces.py` quantile functions, and `compose/tail_fit.py` the tails of sums.
"""

import math
from collections.abc import Callable, Sequence
from typing import Self, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.numerics.arrays import Array, Mask

#: Closing in on a jump from a panel of ordinary width takes 27 rounds of cutting in four, or 54 of halving.
MAX_ROUNDS = 150


@attrs.frozen(kw_only=True)
class Fits:
    """A Chebyshev series on each of many panels. The last axis of every field, a subclass's too, runs over them."""

    coefficients: Array
    #: The estimated largest error of the series.
    error: Array
    #: Whether splitting the panel's parent failed to reduce the error, which suggests noise in the function.
    stalled: Mask = attrs.Factory(lambda self: np.zeros(self.error.size, np.bool_), takes_self=True)

    @property
    def log_error(self) -> Array:
        """The log of the error, in a unit that all panels share."""
        return np.log(self.error)

    def take(self, index: NDArray[np.intp]) -> Self:
        return type(self)(**{f.name: getattr(self, f.name).take(index, axis=-1) for f in attrs.fields(type(self))})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = (field.name for field in attrs.fields(cls))
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts], axis=-1) for name in names})


F = TypeVar("F", bound=Fits)


def refine(
    panels: F,
    split: Callable[[F], tuple[F, NDArray[np.intp]]],
    urgency: Callable[[F], Array],
    parts: int,
    max_panels: int,
    max_rounds: int = MAX_ROUNDS,
) -> F:
    """Split panels until none has positive `urgency`, or the budget is spent. The parts take their parent's place.

    `split` cuts each of the panels that it is given into about `parts`. It returns their fits in order, and the index
    of each one's parent.
    """
    for _ in range(max_rounds):
        need = urgency(panels)
        failing, count = np.flatnonzero(need > 0), need.size
        room = max(max_panels - count, 0) // (2 * parts)  # half is kept for the rounds to come
        if failing.size > room:
            failing = np.sort(failing[np.argsort(-need[failing], kind="stable")[:room]])
        if not failing.size:
            break
        parents = panels.take(failing)
        children, parent = split(parents)
        # Splitting shrinks a smooth function's error, and leaves a kink or a jump in one part. Noise stays in most.
        remains = children.log_error > parents.log_error[parent] - 2 * math.log(parts)
        children.stalled[:] = (np.bincount(parent, remains) >= max(parts - 1, 2))[parent]
        place = np.concatenate([np.arange(count), failing[parent]])
        place[failing] = -1  # sorts the parents to the front, where they are dropped
        panels = panels.join([panels, children]).take(np.argsort(place, kind="stable")[failing.size :])
    return panels
