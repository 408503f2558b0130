"""Moving the mass beyond two bounds onto them."""

import math
from typing import overload

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from distkit.compose.base import Composite, draws_of
from distkit.compose.kinds import Kind
from distkit.compose.part import Part, at, require_distribution
from distkit.compose.truncation import Truncated, as_bounds, describe_bounds
from distkit.distribution.base import Discrete, Distribution, RealValued, Scalar, Whole
from distkit.distribution.expectation import attempt
from distkit.distribution.limits import Limits
from distkit.distribution.query import Query
from distkit.integrate.integral import Integral
from distkit.numerics.arrays import Array
from distkit.numerics.decimals import Spacing
from distkit.numerics.elementwise import patch


@overload
def clip(dist: Discrete, low: Whole | None = None, high: Whole | None = None) -> Discrete: ...
@overload
def clip(dist: Distribution, low: float | None = None, high: float | None = None) -> RealValued: ...
def clip(dist: Distribution, low: Scalar | None = None, high: Scalar | None = None) -> Distribution:
    """The law of min(max(X, low), high), which has an atom on each bound that cuts.

    Parameters
    ----------
    dist : Distribution
        The law of X.
    low, high : float, optional
        The bounds.

    Examples
    --------
    >>> dk.clip(dk.Uniform(0, 4), high=3).pmf(3)
    0.25
    """
    base, (low, high) = Part(require_distribution(dist, "dist")), as_bounds(low, high)
    return Clipped(dist, base.as_atom(low), base.as_atom(high))


@attrs.frozen(slots=False, repr=False)
class Clipped(Composite):
    base: Distribution
    low: float = attrs.field(eq=repr)
    high: float = attrs.field(eq=repr)

    @property
    def support(self) -> tuple[float, float]:
        base = Part(self.base)
        return float(min(max(base.low, self.low), self.high)), float(max(min(base.high, self.high), self.low))

    def _kind(self, operands: tuple[Distribution, ...]) -> Kind:
        are_whole = all(isinstance(bound, int) or math.isinf(bound) for bound in (self.low, self.high))
        return Discrete if self.base._dk_lattice and are_whole else None

    @property
    def _has_atoms(self) -> bool:
        base = Part(self.base)
        return base.law.has_atoms or self.low > base.low or self.high < base.high

    @property
    def _dk_is_atomic(self) -> bool:
        return Part(self.base).law.is_atomic or self.support[0] == self.support[1]

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        at_top = (-np.inf if upper else 0.0) if log else float(not upper)
        return np.where(x >= self.high, at_top, Part(self.base).tail(x, upper, log))

    def _density(self, x: Array, log: bool) -> Array:
        return Part(self.base).density(x, log)

    def _mass(self, x: Array, log: bool) -> Array:
        base = Part(self.base)
        if self.low == self.high:
            return np.full_like(x, float(not log))
        mass = patch(base.mass(x, log), x == self.low, base.tail, x, False, log)
        return patch(mass, x == self.high, base.tail_before, x, True, log)

    def _atoms(self) -> ArrayLike:
        inner = Truncated(self.base, self.low, self.high)
        has_inner = Part(self.base).law.has_atoms and inner.log_total() > -math.inf
        return np.append(Part(inner).law.atoms[0] if has_inner else [], [self.low, self.high])

    def _dk_spacing(self) -> Spacing | None:
        base = Part(self.base)
        cuts = [bound for bound in (self.low, self.high) if base.low < bound < base.high or bound in self.support]
        return Spacing.common([base.law.spacing, Spacing.of(np.array([cut for cut in cuts if math.isfinite(cut)]))])

    def _quantile(self, p: Array, upper: bool) -> Array:
        return Part(self.base).quantile(p, upper).clip(self.low, self.high)

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return draws_of(self.base, count, rng).clip(self.low, self.high)

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        marks = np.append(query.breakpoints, [self.low, self.high])
        inner = attrs.evolve(
            query, g=lambda x: query.g(x.clip(self.low, self.high)), breakpoints=marks[np.isfinite(marks)]
        )
        return attempt(Part(self.base).law, inner)

    def _dk_limits_of_parts(self, upper: bool) -> Limits:
        limits, bound = Part(self.base).limits(upper), at(self.high if upper else self.low)
        if np.isfinite(bound[0]) and self._mass(bound, False)[0] > (limits.log.least if limits.log else 0):
            return limits.without_thresholds()
        return limits

    def _describe(self) -> str:
        return f"clip({self.base!r}{describe_bounds(self.low, self.high)})"
