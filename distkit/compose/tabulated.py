"""A measure of the algebra as a distribution, and the limits that come with it."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.algebra import Measure, Precision
from distkit.compose.atomic import Atomic
from distkit.compose.base import Composite
from distkit.compose.mixture import Mixture
from distkit.compose.tail_table import TailTable
from distkit.derive.integral import Integral
from distkit.derive.rays import Terrain
from distkit.distribution.base import Distribution
from distkit.distribution.expectation import Query, weighted
from distkit.distribution.limits import Limit, Limits
from distkit.errors import NumericalError
from distkit.numerics.arrays import Array


def as_law(measure: Measure, lattice: bool) -> Distribution:
    x, masses = measure.atoms
    if measure.table is None:
        return Atomic(x, masses, lattice)
    continuous = Tabulated(measure.table, measure.kinks[0])
    return Mixture([Atomic(x, masses, False), continuous], [masses.sum(), measure.weight]) if x.size else continuous


def numeric_limits(label: str, least: float, precision: Precision) -> Limits:
    # A hair of slack, so that the log tail at the last quantile allowed is allowed too.
    limit = Limit(
        0.999 * least, f"{label} is computed numerically, and has relative accuracy only in tails of {least:g} or more"
    )
    return Limits(None, limit, limit, limit, limit, table_rtol=precision.rtol)


@attrs.frozen(slots=False, repr=False, eq=False)
class Tabulated(Composite):
    table: TailTable
    kinks: Array

    _lattice = _has_atoms = _is_atomic = False

    @property
    def support(self) -> tuple[float, float]:
        low, high = np.where(np.abs(self.table.edges[[0, -1]]) > 1e308, [-np.inf, np.inf], self.table.edges[[0, -1]])
        return low, high

    @property
    def points(self) -> ArrayLike:
        return self.kinks

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        tail = self.table.tail(x, upper)
        return np.log(tail) if log else tail

    def _density(self, x: Array, log: bool) -> Array:
        density = self.table.density(x)
        return np.log(density) if log else density

    def _expect_through_parts(self, query: Query) -> Integral:
        """Over the table's own panels, since its density jumps by its error at their edges."""
        law, edges = self._setup.law, self.table.edges
        known = np.where(np.isinf(self.support), edges[[1, -2]], self.support)
        terrain = Terrain(
            law.domain.low, law.domain.high, np.append(query.marks, law.quartiles[1]), edges[1:-1], (known[0], known[1])
        )
        integrand = weighted(query.g, law.function("logpdf"), False, query.what)
        total = attrs.evolve(query, rtol=max(query.rtol, 1e-8)).integrate(integrand, terrain, pole_allowed=True)
        cuts = [(known[int(upper)], upper) for upper in (False, True) if np.isinf(self.support[upper])]
        if cuts and not np.isfinite(total.value) and not any(self._is_power_law(*cut) for cut in cuts):
            raise NumericalError(f"{query.what} rests on a tail beyond the end of a sum's table")
        return total

    def _is_power_law(self, cut: float, upper: bool) -> bool:
        """Whether the tail's exponent has settled. Over a factor of 3, a lognormal's grows by 14% over its sigma."""
        centre = self._setup.law.quartiles[1]
        gaps = (cut - centre) * np.array([0.3, 0.9])
        inner, outer = self.table.density(centre + gaps) * np.abs(gaps) / self.table.tail(centre + gaps, upper)
        return bool(outer < 1.02 * inner)

    def _describe(self) -> str:
        return "the table of a sum"
