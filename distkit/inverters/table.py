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
    """A few milliseconds of set-up, then about 10 ns a quantile.

    A continuous law gets verified polynomials, and a discrete one a direct look-up, in at most 2 MB. What they leave
    out (the farthest tails, and slivers around gaps and jumps) is solved exactly.

    Parameters
    ----------
    rtol : float, default 1e-12
        The relative error of a quantile, in both tails, from 0 to 0.1. Less than 5e-14 counts as 5e-14.
    jit : bool, default False
        Compile the look-up with numba, from the `jit` extra. It gives the same bits in about half the time, but
        numba is slow to load.

    Examples
    --------
    >>> dist = dk.Gamma(shape=2.5, inverter=dk.Table())
    >>> [round(dist.ppf(p), 6) for p in (0.1, 0.9)]  # one table serves every call
    [0.805154, 4.618178]
    """

    rtol: float = attrs.field(default=1e-12, validator=tolerance)
    jit: bool = attrs.field(default=False, kw_only=True, converter=bool)

    def __repr__(self) -> str:
        return f"Table(rtol={self.rtol}{', jit=True' if self.jit else ''})"

    def invert(self, curve: Curve) -> Quantile:
        """The quantile function of a curve, tabulated from the answers of `Newton`.

        Parameters
        ----------
        curve : Curve
            The cdf to invert.

        Returns
        -------
        callable
            From an array of p in [0, 1] to the smallest x with cdf(x) >= p.

        Examples
        --------
        >>> dk.Table().invert(dk.Curve(lambda x: x**3, 0, 1))([0.008, 0.125]).round(10)
        array([0.2, 0.5])
        """
        return self.tabulate(Newton().invert(curve), curve.cdf if curve.lattice else None)

    def tabulate(self, exact: Quantile, lattice_tail: Function | None, rounding_error: float = 0.0) -> Quantile:
        """A fast copy of a quantile function that another inverter has built.

        Parameters
        ----------
        exact : callable
            The result of `invert` on a `Bisection` or a `Newton`.
        lattice_tail : callable or None
            For a law on the integers, the cdf that `exact` inverts. None for any other.
        rounding_error : float, default 0
            An absolute error in the values of `exact`, which the table does not try to follow.

        Examples
        --------
        >>> exact = dk.Bisection().invert(dk.Curve(lambda x: x**3, 0, 1))
        >>> dk.Table().tabulate(exact, None)([0.008, 0.125]).round(10)
        array([0.2, 0.5])
        """
        with np.errstate(all="ignore"):
            if lattice_tail is not None:
                steps = Steps.covering(exact, lattice_tail)
                return exact if steps is None else DiscreteTable(exact, steps, self.jit)
            return QuantileTable(exact, max(self.rtol, _FINEST), self.jit, rounding_error)


#: The exact quantiles themselves are no better than this.
_FINEST = 5e-14
