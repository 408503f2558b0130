"""A distribution sent through monotone maps."""

import functools
import math
from collections.abc import Callable

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from distkit.compose.base import Composite, draws_of, kept, landmarks
from distkit.compose.maps import Map, UserMap
from distkit.compose.part import Part, at, require_distribution
from distkit.derive.integral import Integral
from distkit.distribution.base import Distribution
from distkit.distribution.expectation import Query, attempt
from distkit.distribution.limits import Limits
from distkit.distribution.pinned import Pinned
from distkit.errors import ParameterError
from distkit.inverters.bisection import UPPER_TAIL, settle
from distkit.numerics.arrays import Array, quietly
from distkit.numerics.doubles import previous, ulp
from distkit.numerics.elementwise import any_set, choose, clamp, full, patch
from distkit.numerics.steps import look_up, merged

ArrayFunction = Callable[[Array], ArrayLike]
_SUMMARIES = ("mean", "std", "skewness", "kurtosis", "entropy", "mode")


@quietly
def transform(
    dist: Distribution, forward: ArrayFunction, inverse: ArrayFunction, derivative: ArrayFunction | None = None
) -> Distribution:
    """The law of forward(X), for a strictly monotone map. Without its `derivative`, the density is good to 1e-7."""
    base = Part(require_distribution(dist, "dist"))
    if not (callable(forward) and callable(inverse) and (derivative is None or callable(derivative))):
        raise ParameterError(f"forward, inverse and derivative must be functions, got {(forward, inverse, derivative)}")
    x = np.unique(base.quantile(np.concatenate([[1e-6, 1e-3], np.arange(1, 32) / 32, [0.999, 1 - 1e-6]]), False))
    step = UserMap(Pinned(forward, x, "forward"), Pinned(inverse, forward(x), "inverse"), derivative, True)  # type: ignore[arg-type]
    y = step.forward(x)
    rises = np.diff(y)
    if np.isnan(y).any() or ((rises > 0).any() and (rises < 0).any()) or (x.size > 1 and y[0] == y[-1]):
        raise ParameterError(f"forward must be strictly monotone where {dist!r} has mass, but maps {x} to {y}")
    # Where the map flattens to within rounding, any x that gives the same y will do.
    back = step.inverse(y)
    wrong = (np.abs(back - x) > 1e-6 * (np.abs(x) + base.law.spread)) & ~(np.abs(step.forward(back) - y) <= 8 * ulp(y))
    if (wrong | np.isnan(back)).any():
        k = int(np.argmax(wrong | np.isnan(back)))
        raise ParameterError(f"inverse must undo forward, but {x[k]} goes to {y[k]} and back to {back[k]}")
    return through(dist, attrs.evolve(step, rising=bool(y[-1] >= y[0])))


def through(dist: Distribution, step: Map) -> Distribution:
    """One more map. A chain is kept flat, so that nesting costs only the maps."""
    if type(dist) is Transformed and dist.inverter is None:
        return Transformed(dist.base, (*dist.maps, step))
    return Transformed(dist, (step,))


@attrs.frozen(slots=False, repr=False)
class Transformed(Composite):
    base: Distribution
    maps: tuple[Map, ...]

    @property
    def _operands(self) -> tuple[Distribution, ...]:
        return (self.base,)

    @property
    def _rising(self) -> bool:
        rising = True
        for step in self.maps:
            rising = rising == step.rising
        return rising

    @property
    def _takes_scalars(self) -> bool:
        return not self._has_atoms and not any(isinstance(step, UserMap) for step in self.maps)

    @property
    def _is_smooth(self) -> bool:
        return self._takes_scalars and Part(self.base).law.is_smooth

    @property
    def _table_tails(self) -> float:
        return Part(self.base).law.table_tails

    @property
    def _table_quantiles(self) -> float | None:
        return super()._table_quantiles if self._has_atoms else min(Part(self.base).law.table_quantiles, 2**19)

    def _forward(self, x: Array) -> Array:
        for step in self.maps:
            x = step.forward(x)
        return x

    def _inverse(self, y: Array) -> Array:
        for step in self.maps[::-1]:
            y = step.inverse(y)
        return y

    @property
    @quietly
    def support(self) -> tuple[float, float]:
        base = Part(self.base)
        # A user's formula may be NaN at an infinite end, or at an undeclared one, and sound just inside.
        ends = self._forward(np.array([base.low, base.high]))
        for upper in np.flatnonzero(np.isnan(ends)):
            inside = self._forward(base.quantile(10.0 ** -np.array([323.0, 300, 100, 30, 15, 6]), bool(upper)))
            ends[upper] = inside[~np.isnan(inside)][0]
        return float(ends.min()), float(ends.max())

    @property
    @quietly
    def points(self) -> ArrayLike:
        marks = self._forward(np.append(landmarks(Part(self.base)), 0.0))
        return marks[np.isfinite(marks)]

    @property
    def _lattice(self) -> bool:
        return self.base._lattice and all(step.keeps_integers for step in self.maps)

    @property
    def _has_density(self) -> bool:
        return super()._has_density and all(step.has_slope for step in self.maps)

    def _preimage(self, y: Array) -> Array:
        """An x for each y of the support; at an end the inverse may be NaN."""

        def nearer_end(y: Array) -> Array:
            base = Part(self.base)
            return choose((y > self._forward(base.law.quartiles[1:2])[0]) == self._rising, base.high, full(y, base.low))

        x = self._inverse(y)
        return patch(x, x != x, nearer_end, y)

    def _first_reaching(self, y: Array, strictly: bool) -> Array:
        """The smallest x whose image has reached y, or passed it, as the draws would round it."""
        base, sign = Part(self.base), 1.0 if self._rising else -1.0
        target = np.nextafter(sign * y, np.inf) if strictly else sign * y
        guess = np.rint(self._preimage(y)) if base.law.lattice else self._preimage(y)
        x = settle(lambda x: sign * self._forward(x), target, guess, base.low, base.high, lattice=base.law.lattice)
        return np.where((x == base.high) & (sign * self._forward(x) < target), np.inf, x)

    def _tail(self, y: Array, upper: bool, log: bool) -> Array:
        base = Part(self.base)
        x = previous(self._first_reaching(y, strictly=self._rising)) if base.law.has_atoms else self._preimage(y)
        return base.tail(x, upper == self._rising, log)

    def _log_tail(self, y: Array, upper: bool) -> Array:
        return self._tail(y, upper, True)

    def _density(self, y: Array, log: bool) -> Array:
        base = Part(self.base)
        # Rounding can carry the image of an end back to just outside it.
        x = start = clamp(self._preimage(y), base.low, base.high)
        logs = of_base = base.density(x, True)
        for index, step in enumerate(self.maps):
            x = self.maps[index - 1].forward(x) if index else x
            logs = logs - step.log_slope(x)
        if any_set(empty := of_base == -np.inf):
            logs = patch(logs, empty & (start != 0), lambda: -np.inf)
        return logs if log else np.exp(logs)

    def _mass(self, y: Array, log: bool) -> Array:
        base = Part(self.base)
        if base.law.lattice:
            x = self._first_reaching(y, strictly=False)
            return np.where(self._forward(x) == y, base.mass(x, log), -np.inf if log else 0.0)
        mass = look_up(*self._images, y)
        return np.log(mass) if log else mass

    @kept
    def _images(self) -> tuple[Array, Array]:
        positions, masses = Part(self.base).law.atoms
        return merged(self._forward(positions) if positions.size else positions, masses)

    def _atoms(self) -> ArrayLike:
        return self._images[0]

    def _quantile(self, p: Array, upper: bool, log: bool = False) -> Array:
        base, domain = Part(self.base), self._setup.law.domain
        if not self._rising and (base.law.has_atoms or not base.law.is_smooth):
            # A tie, at an atom or across a gap, falls on the other side.
            nudged = np.nextafter(p, float(upper)).clip(5e-324, 1 - 2.0**-53)
            p = nudged if base.law.has_atoms else choose(p < UPPER_TAIL, nudged, p)
        return clamp(self._forward(base.quantile(p, upper == self._rising, log)), domain.low, domain.high)

    def _ilogcdf(self, log_p: Array, /) -> Array:
        return self._quantile(log_p, False, True)

    def _ilogsf(self, log_q: Array, /) -> Array:
        return self._quantile(log_q, True, True)

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return self._forward(draws_of(self.base, count, rng))

    def _expect_through_parts(self, query: Query) -> Integral:
        marks = self._inverse(query.marks) if query.marks.size else query.marks
        inner = attrs.evolve(query, g=lambda x: query.g(self._forward(x)), marks=marks[np.isfinite(marks)])
        return attempt(Part(self.base).law, inner)

    def _limits_of_parts(self, upper: bool) -> Limits:
        return Part(self.base).limits(upper == self._rising)

    def _unused_hooks(self) -> set[str]:
        """The summaries below hold for a linear chain; a falling one turns the mode's ties around."""
        linear = all(step.is_linear for step in self.maps)
        unused: tuple[str, ...] = (() if self._rising else ("mode",)) if linear else _SUMMARIES
        base = Part(self.base).law
        if base.has_atoms or not (base.is_smooth and base.has("ilogcdf", "ilogsf")):  # no better than the derived ones
            unused = (*unused, "ilogcdf", "ilogsf")
        return super()._unused_hooks() | set(unused)

    @property
    def _stretch(self) -> float:
        return math.prod(
            abs(s.number) ** {"+": 0, "*": 1, "/": -1}[s.name] for s in self.maps if not isinstance(s, UserMap)
        )

    def _of_base(self, name: str) -> float:
        return self.base._setup.moments.get(name)

    def _mean(self) -> float:
        return float(self._forward(at(self._of_base("mean")))[0])

    def _std(self) -> float:
        return self._stretch * self._of_base("std")

    def _skewness(self) -> float:
        return self._of_base("skewness") if self._rising else 0.0 - self._of_base("skewness")

    def _kurtosis(self) -> float:
        return self._of_base("kurtosis")

    def _entropy(self) -> float:
        return self._of_base("entropy") + (0.0 if self._is_atomic else math.log(self._stretch))

    def _mode(self) -> float:
        return float(self._forward(at(self._of_base("mode")))[0])

    def _describe(self) -> str:
        return functools.reduce(lambda text, step: step.describe(text), self.maps, repr(self.base))
