"""The sum of two lattices that are both too long to list: each value is one adaptive summation."""

from collections.abc import Callable

import attrs
import numpy as np

from distkit.compose.atom_sums import REMEDY
from distkit.compose.base import Composite, cached
from distkit.compose.part import Part
from distkit.distribution.base import Distribution
from distkit.distribution.plan import TableSizes
from distkit.errors import NumericalError
from distkit.integrate.panels import Integrand
from distkit.integrate.quadrature import log_integrals
from distkit.inverters.bisection import bisect
from distkit.numerics.arrays import Array

#: Panel edges lie at these tails of each term, and at powers of four from its median.
_TAILS = np.array([1e-24, 1e-16, 1e-8, 1e-3, 0.1])
#: A value takes about 5 ms, and a quantile 30 values.
_MAX_VALUES = 4096


@attrs.frozen(slots=False, repr=False)
class WideSum(Composite):
    first: Distribution
    second: Distribution

    def _dk_table_sizes(self, usual: TableSizes) -> TableSizes:
        return super()._dk_table_sizes(usual)._replace(quantiles=np.inf)

    @property
    def _dk_operands(self) -> tuple[Distribution, ...]:
        return self.first, self.second

    @property
    def support(self) -> tuple[float, float]:
        first, second = self._parts
        return first.low + second.low, first.high + second.high

    @cached
    def _marks(self) -> list[Array]:
        marks = []
        for part in self._parts:
            ends = np.concatenate([part.quantile(_TAILS, upper) for upper in (False, True)]).clip(-1e300, 1e300)
            around = part.law.quartiles[1] + np.outer([-1, 1], 4.0 ** np.arange(4, 500)).reshape(-1)
            marks.append(np.append(ends, around[(around > ends.min()) & (around < ends.max())]))
        return marks

    def _add_up(self, log_function: Callable[[Array], Array], x: Array) -> Array:
        """The log of the mean of function(x - first)."""
        values, index = np.unique(x, return_inverse=True)
        if values.size > _MAX_VALUES:
            raise NumericalError(f"{self._dk_label()} is added up value by value, at most {_MAX_VALUES} at a time")
        first, (own, other), logs = Part(self.first), self._marks, []
        for s in values.tolist():
            integrand = Integrand.positive(lambda k, s=s: first.mass(k, True) + log_function(s - k), True)  # type: ignore[misc]
            edges = np.unique(
                np.concatenate([own, s - other, s - other + 1, [own.max() + 1]]).clip(own.min(), own.max() + 1)
            )
            log, error = log_integrals(integrand, edges[None, :], 1e-11)
            if error[0] > 1e-9 and log[0] > np.log(1e-15):
                raise NumericalError(f"{self._dk_label()} did not converge at x = {s}; {REMEDY}")
            logs.append(log[0])
        return np.array(logs)[index]

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        second = Part(self.second)
        logs = np.minimum(self._add_up(lambda y: second.tail(y, upper, True), x), 0.0)
        return logs if log else np.exp(logs)

    def _mass(self, x: Array, log: bool) -> Array:
        second = Part(self.second)
        logs = self._add_up(lambda y: second.mass(y, True), x)
        return logs if log else np.exp(logs)

    def _quantile(self, p: Array, upper: bool) -> Array:
        """The terms' own quantiles at half of either tail bracket the sum's."""
        sign = -1.0 if upper else 1.0
        ends = [
            np.add(*(part.quantile(q / 2, side) for part in self._parts))
            for q, side in ((p, upper), (1 - p, not upper))
        ]
        low, high = np.sort(ends, axis=0)
        return bisect(lambda x: sign * self._tail(x, upper, False), sign * p, low - 1, high, lattice=True)

    def _dk_unused_hooks(self) -> frozenset[str]:
        return super()._dk_unused_hooks() | {"atoms"}

    def _describe(self) -> str:
        return f"({self.first!r} + {self.second!r})"
