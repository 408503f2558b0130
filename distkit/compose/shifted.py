"""A sum in which one term is all atoms: the other term, shifted by each of them."""

import math
from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.atom_sums import REMEDY
from distkit.compose.base import Composite, cached, hints_of, thinned
from distkit.compose.part import Part, at
from distkit.distribution.atoms import NEGLIGIBLE_TAIL
from distkit.distribution.base import Distribution
from distkit.distribution.expectation import attempt, by_refining
from distkit.distribution.query import Query
from distkit.errors import NumericalError
from distkit.integrate.integral import Integral
from distkit.numerics.arrays import LONG_BLOCK, Array, quietly, spans

#: Each value costs one call of the other term per shift, so this many make a quantile take some seconds.
MAX_SHIFTS = 2**17
#: With more, an expected value is quicker over the density of the sum.
_FEW_SHIFTS = 2**14
_LEAST_MASS = NEGLIGIBLE_TAIL / 1e4


@quietly
def count_shifts(steps: Part) -> float:
    """How many of its atoms matter. Infinite if they are too many to list."""
    try:
        return int(np.count_nonzero(steps.law.atoms[1] > _LEAST_MASS))
    except NumericalError:
        return math.inf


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
        (steps, rest), high, width = self._parts, math.inf, math.inf
        if steps.law.lattice:
            low, high = (rest.quantile(at(NEGLIGIBLE_TAIL), upper)[0] for upper in (False, True))
            width = high - low + 3
        if min(width, count := count_shifts(steps)) > MAX_SHIFTS:
            raise NumericalError(f"{self!r} needs over {MAX_SHIFTS} shifts for each value; {REMEDY}")
        return (high, int(width)) if width < count else None

    @cached
    def _shifts(self) -> tuple[Array, Array]:
        x, masses = Part(self.steps).law.atoms
        matters = masses > _LEAST_MASS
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

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        """The mean over `rest` of the mean over the steps, which needs no search for the mass of every copy."""
        shifts, masses = self._shifts

        def averaged(y: Array) -> tuple[Array, Array]:
            out, sign = np.empty_like(y), np.empty_like(y)
            for span in spans(y.size, max(LONG_BLOCK // shifts.size, 1)):
                logs, signs = (each.reshape(shifts.size, -1) for each in query.g((shifts[:, None] + y[span]).ravel()))
                top = logs.max(axis=0)
                total = masses @ (signs * np.where(logs == top, 1.0, np.exp(logs - top)))
                out[span], sign[span] = top + np.log(np.abs(total)), np.sign(total)
            return out, sign

        kinks, rest = np.subtract.outer(query.breakpoints, shifts).ravel(), Part(self.rest)
        if kinks.size:
            kinks = kinks[np.minimum(rest.tail(kinks, False), rest.tail(kinks, True)) > NEGLIGIBLE_TAIL]
        inner = attrs.evolve(query, g=averaged, breakpoints=kinks, window=None)
        # The list of a lattice stops at a far tail, beyond which a function may still count.
        is_cut = np.isinf(Part(self.steps).law.domain[:2])
        if is_cut.any():
            logs = query.g(shifts[[0, -1]][is_cut] + rest.law.quartiles[1])[0] + np.log(masses[[0, -1]][is_cut])
            typical = averaged(rest.law.quartiles)[0].max()
            if not logs.max() < max(typical, np.log(query.beside)) + math.log(query.rtol / shifts.size):
                return by_refining(self._dk_setup.law, query)
        return attempt(rest.law, inner)

    def _dk_unused_hooks(self) -> frozenset[str]:
        is_short = not self._dk_lattice and count_shifts(Part(self.steps)) <= _FEW_SHIFTS
        return super()._dk_unused_hooks() | {"atoms", "kinks", *["expect_through_parts"] * (not is_short)}

    def _describe(self) -> str:
        return f"({self.steps!r} + {self.rest!r})"
