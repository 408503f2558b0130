"""A sum in which one term is all atoms: the other term, shifted by each of them."""

import math
from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.base import Composite, cached, hints_of, thinned
from distkit.compose.part import Part, at
from distkit.distribution.atoms import NEGLIGIBLE_TAIL
from distkit.distribution.base import Distribution
from distkit.errors import NumericalError
from distkit.numerics.arrays import LONG_BLOCK, Array, spans

#: Each value costs one call of the other term per shift, so this many make a quantile take some seconds.
MAX_SHIFTS = 2**17


@attrs.frozen(slots=False, repr=False)
class Shifted(Composite):
    """`rest` has no atoms, or both are lattices. Of a long lattice, only the shifts that reach x are added up."""

    steps: Distribution
    rest: Distribution

    @property
    def _dk_operands(self) -> tuple[Distribution, ...]:
        return self.steps, self.rest

    @property
    def _has_atoms(self) -> bool:
        return self._dk_lattice

    @property
    def support(self) -> tuple[float, float]:
        steps, rest = self._parts
        return steps.low + rest.low, steps.high + rest.high

    @property
    def points(self) -> ArrayLike:
        steps, rest = self._parts
        marks = np.append(hints_of(rest), thinned(rest.law.kinks))
        try:
            x = self._shifts[0]
        except NumericalError:
            x = hints_of(steps)
        # Copies that lie far apart are each a narrow peak.
        apart = np.diff(x).max(initial=0) > 10 * rest.law.spread
        return thinned(np.add.outer(x, np.append(marks, rest.law.quartiles[1:2] if apart else [])))

    @cached
    def _window(self) -> tuple[float, int] | None:
        """The top of rest's range and its length, if that is shorter than the list of steps."""
        steps, rest = self._parts
        low, high = (rest.quantile(at(NEGLIGIBLE_TAIL), upper)[0] for upper in (False, True))
        width = high - low + 3 if steps.law.lattice else math.inf
        try:
            count: float = self._shifts[0].size
        except NumericalError:
            count = math.inf
        if min(width, count) > MAX_SHIFTS:
            raise NumericalError(f"{self!r} needs over {MAX_SHIFTS} shifts for each value; draw from it instead")
        return (high, int(width)) if width < count else None

    @cached
    def _shifts(self) -> tuple[Array, Array]:
        x, masses = Part(self.steps).law.atoms
        matters = masses > NEGLIGIBLE_TAIL / 1e4
        return x[matters], masses[matters]

    def _add_up(self, function: Callable[[Array], Array], x: Array) -> Array:
        window, total = self._window, np.zeros_like(x)
        for span in spans(window[1] if window else self._shifts[0].size, max(LONG_BLOCK // x.size, 1)):
            if window:
                shifts = np.floor(x - window[0]) + np.arange(span.start, span.stop)[:, None]
                masses = Part(self.steps).mass(shifts.reshape(-1)).reshape(shifts.shape)
            else:
                shifts, masses = (column[span, None] for column in self._shifts)
            values = function((x - shifts).reshape(-1)).reshape(-1, x.size)
            # Adding row by row gives the same bits however many x there are.
            total = np.cumsum(np.vstack([total, np.where(masses > 0, masses * values, 0.0)]), axis=0)[-1]
        return total

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        steps, rest = self._parts
        total = self._add_up(lambda y: rest.tail(y, upper), x)
        if self._window:  # for the shifts on one side of it, the tail is 1
            top, width = self._window
            total += steps.tail(np.floor(x - top) - 1 + width * upper, upper)
        total = np.minimum(total, 1.0)
        return np.log(total) if log else total

    def _density(self, x: Array, log: bool) -> Array:
        total = self._add_up(Part(self.rest).density, x)
        return np.log(total) if log else total

    def _mass(self, x: Array, log: bool) -> Array:
        total = self._add_up(Part(self.rest).mass, x)
        return np.log(total) if log else total

    def _dk_unused_hooks(self) -> frozenset[str]:
        return super()._dk_unused_hooks() | {"atoms", "kinks"}

    def _describe(self) -> str:
        return f"({self.steps!r} + {self.rest!r})"
