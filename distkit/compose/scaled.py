"""A product in which one factor is all atoms: the other factor, scaled by each of them."""

import math
from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.base import Composite, cached, thinned
from distkit.compose.part import Part
from distkit.distribution.base import Distribution
from distkit.distribution.expectation import over_density
from distkit.distribution.query import Query
from distkit.errors import NumericalError
from distkit.integrate.integral import Integral
from distkit.integrate.panels import Integrand
from distkit.integrate.quadrature import log_integrals
from distkit.numerics.arrays import LONG_BLOCK, Array, spans

#: Each value costs one call of the other factor per atom, so this many make a quantile take some seconds.
MAX_SCALES = 2**20
#: Atoms times the panels of an expected value: about ten seconds' worth.
_MAX_WORK = 2e7


@attrs.frozen(slots=False, repr=False, eq=False)
class Scaled(Composite):
    """`base` has no atoms. The `scales` are not 0, and their `shares` add up to 1."""

    base: Distribution
    scales: Array
    shares: Array

    _has_density = True

    @property
    def support(self) -> tuple[float, float]:
        ends = np.outer(self.scales, self.base.support)
        return float(ends.min()), float(ends.max())

    @property
    def points(self) -> ArrayLike:
        base = Part(self.base)
        # Copies that lie far apart are each a narrow peak.
        x, median = self.scales, base.law.quartiles[1]
        apart = np.abs(np.diff(x) / x[1:] * median) > 10 * base.law.spread
        peaks = median * np.append(x[1:][apart], x[:-1][apart])
        return thinned(np.concatenate([[0.0], np.outer(x, np.append(base.law.hints, self._poles)).flat, peaks]))

    @cached
    def _poles(self) -> Array:
        return self._marks[Part(self.base).density(self._marks) == np.inf] if self._marks.size else self._marks

    @cached
    def _marks(self) -> Array:
        """Where the base's density may jump or turn."""
        base = Part(self.base)
        marks = np.unique(np.concatenate([thinned(base.law.kinks), base.law.points, [base.low, base.high]]))
        return marks[np.isfinite(marks)]  # type: ignore[no-any-return]

    def _dk_kinks(self) -> Array:
        heaviest = np.argsort(-self.shares)[: 2**16 // max(self._marks.size, 1)]
        return np.unique(np.outer(self.scales[heaviest], self._marks))

    def _dk_centre(self) -> float:
        return float(self.scales[np.cumsum(self.shares).searchsorted(0.5)] * Part(self.base).law.quartiles[1])

    def _add_up(self, function: Callable[[Array], Array], x: Array, sign: int, weights: Array) -> Array:
        scales, weights = self.scales[sign * self.scales > 0], weights[sign * self.scales > 0]
        total = np.zeros_like(x)
        for span in spans(x.size if scales.size else 0, max(LONG_BLOCK // max(scales.size, 1), 1)):
            values = function((x[span, None] / scales).reshape(-1)).reshape(-1, scales.size)
            total[span] = (values * weights).sum(axis=1)
        return total

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        base = Part(self.base)
        total = self._add_up(lambda y: base.tail(y, upper), x, 1, self.shares)
        total = np.minimum(total + self._add_up(lambda y: base.tail(y, not upper), x, -1, self.shares), 1.0)
        return np.log(total) if log else total

    def _density(self, x: Array, log: bool) -> Array:
        weights = self.shares / np.abs(self.scales)
        total = np.add(*(self._add_up(Part(self.base).density, x, sign, weights) for sign in (-1, 1)))
        return np.log(total) if log else total  # type: ignore[no-any-return]

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        base, law = Part(self.base), self._dk_setup.law
        if math.isfinite(base.high - base.low) and self._marks.size < 16 and not self._poles.size:
            return self._atom_by_atom(query, 1) + self._atom_by_atom(query, -1)
        if self.scales.size * (law.kinks.size + law.points.size + 100) > _MAX_WORK:
            raise NumericalError(
                f"{query.what} of {self!r} is out of reach; `discretize` the atoms more coarsely, or use `estimate`"
            )
        return over_density(law, query)

    def _atom_by_atom(self, query: Query, sign: int) -> Integral:
        """The part where g has this sign. The copies of a bounded base are laid side by side, copy i from 2i to 2i + 1.

        The whole density has a jump at each end of each copy, so its integral would take quadratic time.
        """
        base = Part(self.base)
        width = base.high - base.low

        def log_terms(u: Array) -> Array:
            i = (u / 2 + 0.25).astype(np.intp)
            y = (base.low + width * (u - 2 * i)).clip(base.low, base.high)
            logs, signs = query.g(self.scales[i] * y)
            return np.where(signs == sign, logs + base.density(y, True), -np.inf)

        own = np.broadcast_to(np.append(self._marks, base.law.quartiles), (self.scales.size, self._marks.size + 3))
        marks = np.hstack([own, np.append(query.breakpoints, query.window or []) / self.scales[:, None]])
        edges = ((np.sort(marks) - base.low) / width).clip(0, 1) + 2 * np.arange(self.scales.size)[:, None]
        logs, errors = log_integrals(Integrand.positive(log_terms, False), edges, query.rtol / 10)
        logs += np.log(self.shares * width)
        total, doubt = (Integral.of_terms(each, np.full_like(logs, sign)) for each in (logs, logs + np.log(errors)))
        return total + Integral(0.0, 0.0, doubt.size, doubt.log_unit, query.rtol)

    def _describe(self) -> str:
        return f"(a law of {self.scales.size} atoms * {self.base!r})"
