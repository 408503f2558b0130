"""A product of laws without atoms: for each sign, a table of the log of its size."""

import functools
import math
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.base import Composite, cached
from distkit.compose.between_atoms import BetweenAtoms
from distkit.compose.kinds import Kind
from distkit.compose.log_sizes import Effort, LogSize, convolved, log_size
from distkit.compose.part import Part
from distkit.distribution.base import Continuous, Distribution
from distkit.distribution.limits import Limits
from distkit.distribution.query import Query, weighted
from distkit.integrate.integral import Integral
from distkit.integrate.scan import Region
from distkit.numerics.arrays import Array
from distkit.numerics.elementwise import patch

#: The tables keep two digits in hand, for dozens of factors and for the density.
TABLE_RTOL = 2e-11
#: The deep tables reach this far below the log of the median size, where a mass is about to underflow.
DEEPEST = 640.0
#: Where less than this lies nearer to zero, the density is taken from the deep tables.
_SHALLOW = 1e-13
_LOG_2 = math.log(2)

#: The law of t for each sign that has mass.
Sides: TypeAlias = dict[int, LogSize]


@attrs.frozen(slots=False, repr=False, eq=False)
class SignedTables(Composite):
    """The size is 2^exponent * e^t, so that t is small and keeps its digits."""

    #: Each law, and whether it divides.
    factors: tuple[tuple[Distribution, bool], ...]

    _has_atoms = _dk_is_atomic = False

    @classmethod
    def of(cls, *factors: tuple[Distribution, bool]) -> "SignedTables":
        return cls(sum((f[0].factors if isinstance(f[0], SignedTables) else (f,) for f in factors), ()))

    @cached
    def _exponents(self) -> list[int]:
        laws = [Part(dist.base if isinstance(dist, BetweenAtoms) else dist).law for dist, _ in self.factors]
        return [min(math.frexp(np.abs(law.quartiles).max())[1], 1023) for law in laws]

    @cached
    def exponent(self) -> int:
        return sum(-twos if divides else twos for twos, (_, divides) in zip(self._exponents, self.factors, strict=True))

    @cached
    def rtol(self) -> float:
        return max(TABLE_RTOL, *(Part(dist).limits(True).table_rtol for dist, _ in self.factors))

    @cached
    def sides(self) -> Sides:
        return self._tabulated(Effort(self.rtol, is_deep=False))

    @cached
    def _deep_sides(self) -> Sides:
        """These take up to ten times as long, and only a density very near zero needs them."""
        return self._tabulated(Effort(self.rtol, is_deep=True))

    def _tabulated(self, effort: Effort) -> Sides:
        def sides_of(factor: tuple[Distribution, bool], twos: int) -> Sides:
            part, divides = Part(factor[0]), factor[1]
            return {sign: side for sign in (-1, 1) if (side := log_size(part, sign, divides, 2.0**twos, effort))}

        def times(left: Sides, right: Sides) -> Sides:
            pairs = {sign: [(left[s], right[s * sign]) for s in left if s * sign in right] for sign in (-1, 1)}
            return {sign: side for sign in pairs if (side := convolved(pairs[sign], effort))}

        return functools.reduce(times, map(sides_of, self.factors, self._exponents))

    def _kind(self, operands: tuple[Distribution, ...]) -> Kind:
        return Continuous

    def _size(self, t: Array) -> Array:
        twos = np.rint(t.clip(-1e6, 1e6) / _LOG_2)
        return np.ldexp(np.exp(t - twos * _LOG_2), twos.astype(np.int32) + self.exponent)  # type: ignore[no-any-return]

    def _log(self, x: Array) -> Array:
        fraction, twos = np.frexp(np.abs(x))
        return np.log(fraction) + (twos - self.exponent) * _LOG_2  # type: ignore[no-any-return]

    @property
    def support(self) -> tuple[float, float]:
        with np.errstate(over="ignore"):
            ends = np.array([sign * self._size(np.array(side.ends)) for sign, side in self.sides.items()])
        return float(ends.min()), float(ends.max())

    @property
    def points(self) -> ArrayLike:
        return np.concatenate([[0.0], *(sign * self._size(side.kinks) for sign, side in self.sides.items())])

    @cached
    def _medians(self) -> dict[int, float]:
        return {sign: float(side.table.edges[side.table.upper.argmax()]) for sign, side in self.sides.items()}

    def _dk_centre(self) -> float:
        sign = max(self.sides, key=lambda sign: self.sides[sign].weight)
        return float(sign * self._size(np.array([self._medians[sign]]))[0])

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        t, total = self._log(x), np.zeros_like(x)
        for sign, side in self.sides.items():
            outward = upper == (sign > 0)
            total += side.weight * np.where(sign * x > 0, side.table.tail(t, outward), float(outward))
        total /= sum(side.weight for side in self.sides.values())
        return np.log(total) if log else total

    def _density(self, x: Array, log: bool) -> Array:
        logs = np.full_like(x, -np.inf)
        for sign in self.sides:
            if (on_side := sign * x >= 0).any():
                logs[on_side] = np.maximum(logs[on_side], self._log_density(self._log(x[on_side]), sign))
        return logs if log else np.exp(logs)

    def _log_density(self, t: Array, sign: int) -> Array:
        side = self.sides[sign]
        if side.ends[0] > -math.inf:
            return np.where(t > -np.inf, self._tabulated_log_density(side, t), -np.inf)
        is_deep = side.table.tail(t, False) < _SHALLOW
        return patch(self._tabulated_log_density(side, t), is_deep, self._deep_log_density, t, sign)

    def _tabulated_log_density(self, side: LogSize, t: Array) -> Array:
        return np.log(side.weight * side.table.density(t)) - t - self.exponent * _LOG_2

    def _deep_log_density(self, t: Array, sign: int) -> Array:
        side, last = self._deep_sides[sign], self._medians[sign] - DEEPEST
        tabulated = functools.partial(self._tabulated_log_density, side)

        def continued(t: Array) -> Array:
            """As a power of x, which at x = 0 gives 0, a level or a pole."""
            at_last, before = tabulated(last + np.array([0.0, 100.0]))
            power = (before - at_last) / 100
            return at_last + power * (t - last) if abs(power) > 1e-9 and at_last > -np.inf else np.full_like(t, at_last)

        return patch(tabulated(t), (t < last) & (side.table.tail(t, False) < 1e-290), continued, t)

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        first, *others = (self._expect(query, sign) for sign in self.sides)
        return sum(others, first)

    def _expect(self, query: Query, sign: int) -> Integral:
        """Over the table's own panels, since its density jumps by its error at their edges."""
        side, marks = self.sides[sign], np.append(query.breakpoints, query.window or [])
        edges = side.table.edges[1:-1]
        # Sizes beyond the doubles count as the last one.
        low, high = self._log(np.array([5e-324, 1e308]))

        def g(t: Array) -> tuple[Array, Array]:
            return query.g(sign * self._size(t.clip(low, high)))

        integrand = weighted(g, lambda t: np.log(side.weight * side.table.density(t)), False, query.what)
        breaks = np.append(edges[1:-1], self._log(marks[(sign * marks > 0) & np.isfinite(marks)]))
        ends = np.where(np.isfinite(side.ends), side.ends, edges[[0, -1]])
        region = Region(ends[0], ends[1], np.array([self._medians[sign]]), breaks)
        total = attrs.evolve(query, window=None).integrate(integrand, region, pole_allowed=True)
        if side.ends[0] > -math.inf:
            return total
        # A function that is huge near x = 0 may count beyond the end of the table.
        rest = Integral.of_terms(g(edges[:1])[0] + np.log(100 * side.weight * side.table.at_edges[0][:1]), np.ones(1))
        return total + Integral(0.0, 0.0, rest.size, rest.log_unit)

    def _dk_limits_of_parts(self, upper: bool) -> Limits:
        return Limits(table_rtol=self.rtol)

    def _describe(self) -> str:
        return "the table of a product"
