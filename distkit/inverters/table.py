"""Quantiles from a table."""

import attrs
import numpy as np

from distkit.inverters.base import Inverter, tolerance
from distkit.inverters.curve import Curve
from distkit.inverters.newton import Newton
from distkit.numerics.arrays import Function
from distkit.sampling.inversion import Quantile
from distkit.tables.discrete import DiscreteTable, Steps
from distkit.tables.quantile import QuantileTable


@attrs.frozen
class Table(Inverter):
    """A few milliseconds of set-up, then about 10 ns a quantile, within `rtol` in both tails.

    A continuous law gets verified polynomials and a discrete one direct cells, in at most 2 MB. What they do not
    cover (the farthest tails, and slivers around gaps and jumps) is solved exactly.

    `jit=True` compiles the lookup with numba, from the `jit` extra. It gives the same bits in about half the time, but
    numba is slow to load.
    """

    rtol: float = attrs.field(default=1e-12, validator=tolerance)
    jit: bool = attrs.field(default=False, kw_only=True, converter=bool)

    def __repr__(self) -> str:
        return f"Table(rtol={self.rtol}{', jit=True' if self.jit else ''})"

    def invert(self, curve: Curve) -> Quantile:
        return self.tabulate(Newton().invert(curve), curve.cdf if curve.lattice else None)

    def tabulate(self, exact: Quantile, lattice_tail: Function | None, blur: float = 0.0) -> Quantile:
        """A fast copy of `exact`. On a lattice, `lattice_tail` is the function that `exact` inverts.

        `blur` is an absolute error that `exact` itself has, and which it would be endless to fit.
        """
        with np.errstate(all="ignore"):
            if lattice_tail is not None:
                steps = Steps.covering(exact, lattice_tail)
                return exact if steps is None else DiscreteTable(exact, steps, self.jit)
            return QuantileTable(exact, max(self.rtol, _FINEST), self.jit, blur)


#: The exact quantiles themselves are no better than this.
_FINEST = 5e-14
