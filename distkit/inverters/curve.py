"""What an inverter sees of a distribution."""

import attrs
import numpy as np

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, Function
from distkit.numerics.doubles import previous


@attrs.frozen
class Curve:
    """A cdf and its support, which is all that an inverter sees of a distribution.

    Each function takes a one-dimensional float64 array and returns another.

    Parameters
    ----------
    cdf : callable
        P(X <= x).
    low, high : float
        The ends of the support, which may be infinite.
    pdf : callable, optional
        The derivative of `cdf`.
    sf : callable, optional
        P(X > x). Give it only if it is more accurate than 1 - cdf.
    lattice : bool, default False
        Whether all mass lies on whole numbers.

    Examples
    --------
    >>> curve = dk.Curve(lambda x: -np.expm1(-x), 0, np.inf, sf=lambda x: np.exp(-x))
    >>> dk.Newton().invert(curve)([0.5]).round(6)
    array([0.693147])
    """

    cdf: Function
    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)
    pdf: Function | None = None
    sf: Function | None = attrs.field(default=None, kw_only=True)
    lattice: bool = attrs.field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not self.low <= self.high:
            raise ParameterError(f"low must not exceed high, got {self.low} and {self.high}")

    def upper_tail(self, x: Array) -> Array:
        """P(X > x): from `sf` if there is one, and otherwise 1 - cdf.

        Parameters
        ----------
        x : ndarray
            Points in the support.

        Examples
        --------
        >>> dk.Curve(lambda x: x**2, 0, 1).upper_tail(np.array([0.5]))
        array([0.75])
        """
        return 1 - self.cdf(x) if self.sf is None else self.sf(x)

    def mirrored(self) -> "Curve":
        """The curve of -X, whose lower tail is this one's upper tail.

        Examples
        --------
        >>> mirror = dk.Curve(lambda x: x**2, 0, 1).mirrored()
        >>> mirror.low, mirror.cdf(np.array([-0.5])).round(10)
        (-1.0, array([0.75]))
        """
        pdf = self.pdf

        def before(y: Array) -> Array:
            return previous(-y, self.lattice)

        def within_support(function: Function, beyond: float) -> Function:
            return lambda y: np.where(y < -self.low, function(np.maximum(before(y), self.low)), beyond)

        return Curve(
            within_support(self.upper_tail, 1.0),
            -self.high,
            -self.low,
            None if pdf is None else lambda y: pdf(-y),
            sf=within_support(self.cdf, 0.0),
            lattice=self.lattice,
        )


def from_mirror(mirrored_ppf: Function) -> Function:
    """The smallest x with sf(x) <= q, from the quantile function of the mirrored curve.

    Asking just above q settles a tie, at an atom or in a gap, on the left. Subtracting avoids -0.0.
    """
    return lambda q: 0.0 - mirrored_ppf(np.nextafter(q, 1.0))
