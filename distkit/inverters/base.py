"""The interface of an inverter."""

from abc import ABC, abstractmethod

from distkit.errors import ParameterError
from distkit.inverters.curve import Curve
from distkit.numerics.arrays import Function
from distkit.parameters import Range

tolerance = Range(0.0, 0.1, "from 0 to 0.1")


class Inverter(ABC):
    """A way to turn a cdf into a quantile function, for `inverter=` and `with_inverter`.

    Once plugged in, it answers every quantile and drives sampling. Subclass it and define `invert` to write your own.

    Examples
    --------
    >>> class OnGrid(dk.Inverter):
    ...     def invert(self, curve):
    ...         x = np.linspace(curve.low, curve.high, 10_001)
    ...         levels = curve.cdf(x)
    ...         return lambda p: np.interp(p, levels, x)
    >>> round(dk.Beta(2, 1).with_inverter(OnGrid()).ppf(0.25), 6)
    0.5
    """

    @abstractmethod
    def invert(self, curve: Curve) -> Function:
        """The quantile function of a curve. A distribution keeps it, so set-up belongs here.

        Parameters
        ----------
        curve : Curve
            The cdf to invert.

        Returns
        -------
        callable
            From an array of p to the smallest x with cdf(x) >= p. A distribution calls it with 0 < p < 1 only.

        Examples
        --------
        >>> quantile = dk.Newton().invert(dk.Curve(lambda x: x**2, 0, 1))
        >>> quantile(np.array([0.25, 0.81])).round(10)
        array([0.5, 0.9])
        """


def require_inverter(inverter: object) -> None:
    if inverter is not None and not isinstance(inverter, Inverter):
        raise ParameterError(f"inverter must be an Inverter such as Newton(), got {inverter!r}")
