"""A measure of the algebra as a distribution, and the limits that come with it."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.algebra import Measure
from distkit.compose.atomic import Atomic
from distkit.compose.base import Composite
from distkit.compose.kinds import Kind
from distkit.compose.mixture import Mixture
from distkit.compose.tail_table import TailTable
from distkit.distribution.base import Continuous, Distribution
from distkit.distribution.limits import Limit, Limits
from distkit.distribution.query import Query, weighted
from distkit.integrate.integral import Integral
from distkit.integrate.scan import Region
from distkit.numerics.arrays import Array


def as_law(measure: Measure, lattice: bool) -> Distribution:
    x, masses = measure.atoms
    if measure.table is None:
        return Atomic(x, masses, lattice)
    continuous = Tabulated(measure.table, measure.kinks[0])
    return Mixture([Atomic(x, masses, False), continuous], [masses.sum(), measure.weight]) if x.size else continuous


def numeric_limits(label: str, least: float, table_rtol: float) -> Limits:
    # A hair of slack, so that the log tail at the last quantile allowed is allowed too.
    limit = Limit(
        0.999 * least, f"{label} is computed numerically, and has relative accuracy only in tails of {least:g} or more"
    )
    return Limits(None, limit, limit, limit, limit, table_rtol=table_rtol)


@attrs.frozen(slots=False, repr=False, eq=False)
class Tabulated(Composite):
    table: TailTable
    kinks: Array

    _has_atoms = _dk_is_atomic = False

    def _kind(self, operands: tuple[Distribution, ...]) -> Kind:
        return Continuous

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

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        """Over the table's own panels, since its density jumps by its error at their edges."""
        law, edges = self._dk_setup.law, self.table.edges
        region = Region(law.domain.low, law.domain.high, np.append(query.breakpoints, law.quartiles[1]), edges[1:-1])
        return query.integrate(weighted(query.g, law.function("logpdf"), False, query.what), region, pole_allowed=True)

    def _describe(self) -> str:
        return "the table of a sum"
