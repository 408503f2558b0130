"""A product in which one factor is all atoms: the other factor, scaled by each of them."""

from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.base import Composite, cached, thinned
from distkit.compose.part import Part
from distkit.distribution.base import Distribution
from distkit.distribution.expectation import over_density
from distkit.distribution.query import Query, weighted
from distkit.errors import NumericalError
from distkit.integrate.integral import Integral
from distkit.integrate.panels import Integrand, fit_panels
from distkit.integrate.quadrature import log_integrals
from distkit.numerics.arrays import LONG_BLOCK, Array, spans

#: Each value costs one call of the other factor per atom, so this many make a quantile take some seconds.
MAX_SCALES = 2**20
#: About ten seconds' worth for an expected value: of calls of the other factor, and of panels taken atom by atom.
_MAX_WORK, _MAX_PANELS = 4e8, 2e6
#: About how many values the search for mass takes around each hint.
_SCAN = 2e4
#: A user's function is first looked at on panels this wide, as a share of x. Their nodes are under 1e-3 apart.
_LOOK = 0.01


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
        return np.log(total) if log else total

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        law = self._dk_setup.law
        work = self.scales.size * (20 * law.kinks.size + _SCAN * (law.points.size + 1))
        if work > _MAX_WORK / 100 and not self._poles.size:
            breaks = np.concatenate([query.breakpoints, query.window or [], self._rough_spots(query)])
            if self.scales.size * (breaks.size + self._marks.size) <= _MAX_PANELS:
                return self._atom_by_atom(query, breaks, 1) + self._atom_by_atom(query, breaks, -1)
        if work > _MAX_WORK:
            raise NumericalError(
                f"{query.what} of {self!r} is out of reach; `discretize` the atoms more coarsely, or use `estimate`"
            )
        return over_density(law, query)

    @cached
    def _reach(self) -> Array:
        """Rising quantiles of the base, beyond which nothing counts."""
        base, tails = Part(self.base), np.array([1e-30, 1e-8, 0.01])
        x = np.append(base.quantile(tails, False), base.quantile(tails[::-1], True)).clip(-1e290, 1e290)
        x[[0, -1]] = np.where(np.isfinite(self.base.support), self.base.support, x[[0, -1]])
        return x

    def _rough_spots(self, query: Query) -> Array:
        """Where a user's function jumps, turns or has a narrow peak, which a single copy might step over."""
        if not query.search:
            return np.empty(0)
        unit = 1e-6 * np.abs(self.scales).min() * Part(self.base).law.spread
        reach = np.arcsinh(np.outer(self.scales, self._reach[[0, -1]]) / unit).clip(-600, 600)
        edges = unit * np.sinh(np.linspace(reach.min(), reach.max(), int(np.ptp(reach) / _LOOK) + 2))
        integrand = weighted(query.g, np.zeros_like, False, query.what)
        panels = fit_panels(integrand, edges[None, :], lambda panels: panels.error / 1e-11 - 1, edges.size + 2**14)
        first = np.diff(edges)[edges.searchsorted(panels.low, side="right") - 1]
        cuts = np.pad(np.rint(np.log2(first / (panels.high - panels.low))), 1)
        return panels.low[(cuts[1:-1] > cuts[:-2]) & (cuts[1:-1] >= cuts[2:])]

    def _atom_by_atom(self, query: Query, breaks: Array, sign: int) -> Integral:
        """The part where g has this sign, over the copies of the base laid side by side, copy i from 2i to 2i + 1.

        Each value of the whole density takes every atom, and it has a jump for each, so its integral is quadratic.
        """
        base = Part(self.base)
        median, spread = base.law.quartiles[1], base.law.spread
        start, stop = np.arcsinh((self._reach[[0, -1]] - median) / spread)

        def log_terms(u: Array) -> Array:
            i = (u / 2 + 0.25).astype(np.intp)
            v = start + (stop - start) * (u - 2 * i)
            y = (median + spread * np.sinh(v)).clip(base.low, base.high)
            logs, signs = weighted(query.g, lambda _: base.density(y, True), False, query.what).log_and_sign(
                self.scales[i] * y
            )
            return np.where(signs == sign, logs + np.log(np.cosh(v)), -np.inf)

        own = np.tile(np.concatenate([self._marks, self._reach, [median]]), (self.scales.size, 1))
        marks = np.arcsinh((np.sort(np.hstack([own, breaks / self.scales[:, None]])) - median) / spread)
        edges = ((marks - start) / (stop - start)).clip(0, 1) + 2 * np.arange(self.scales.size)[:, None]
        logs, errors = log_integrals(Integrand.positive(log_terms, False), edges, query.rtol / 10)
        logs += np.log(self.shares * spread * (stop - start))
        total, doubt = (Integral.of_terms(each, np.full_like(logs, sign)) for each in (logs, logs + np.log(errors)))
        return total + Integral(0.0, 0.0, doubt.size, doubt.log_unit, query.rtol)

    def _describe(self) -> str:
        return f"(a law of {self.scales.size} atoms * {self.base!r})"
