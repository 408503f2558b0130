"""The interface of an inverter."""

from abc import ABC, abstractmethod

from distkit.errors import ParameterError
from distkit.inverters.curve import Curve
from distkit.numerics.arrays import Function
from distkit.parameters import Range

tolerance = Range(0.0, 0.1, "from 0 to 0.1")


class Inverter(ABC):
    """A strategy for `inverter=` and `with_inverter`."""

    @abstractmethod
    def invert(self, curve: Curve) -> Function:
        """The function from an array of p to the smallest x with cdf(x) >= p.

        A distribution keeps it, so set-up belongs here. It calls it with 0 < p < 1 only.
        """


def require_inverter(inverter: object) -> None:
    if inverter is not None and not isinstance(inverter, Inverter):
        raise ParameterError(f"inverter must be an Inverter such as Newton(), got {inverter!r}")
