"""Validators and converters for the fields of a distribution."""

import math
import numbers
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from distkit.errors import ParameterError
from distkit.numerics.masks import unmasked

#: Marks an instance whose scalar fields hold arrays, inside a `Batch`.
BATCHED = "_dk_batched"
#: A repr shows an array, a list or a tuple whole if it has at most this many elements.
_LONGEST_SHOWN = 16


@attrs.frozen
class Range:
    """An attrs validator for a number, or an array of numbers, from `low` to `high`, both included.

    A scalar is stored back as a Python number, so that a float32 cannot drag a formula down to its
    precision. A field annotated `float` or `int` takes scalars only.
    """

    low: float
    high: float
    rule: str
    whole: bool = False

    def __call__(self, instance: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        kind = type(value)
        if (kind is float or kind is int) and self.low <= value <= self.high:  # construction is mostly this check
            if kind is (int if self.whole else float):
                return
            if field.type is float and not self.whole:
                object.__setattr__(instance, field.name, float(value))
                return
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = unmasked(value, field.name).item()
        if isinstance(value, numbers.Real):
            if not (self.low <= _python_number(value) <= self.high and not (self.whole and float(value) % 1)):
                raise ParameterError(f"{field.name} must be {self.rule}, got {value}")
            integral = self.whole or (field.type in (int, "int") and not float(value) % 1)
            object.__setattr__(instance, field.name, math.floor(value) if integral else float(value))
        elif field.type in (float, int, "float", "int") and not getattr(instance, BATCHED, False):
            raise ParameterError(f"{field.name} must be a single real number, got {value!r}")
        else:
            self.check(field.name, value)

    def check(self, name: str, values: ArrayLike) -> None:
        """Raise a `ParameterError` that names the first of `values` outside the range."""
        array = unmasked(values, name)
        if array.dtype.kind not in "biuf":
            raise ParameterError(f"{name} must be numeric, got {values!r}")
        array = array.astype(np.float64, copy=False)
        if not self.whole and array.size and self.low <= array.min() and array.max() <= self.high:
            return
        valid = (self.low <= array) & (array <= self.high)
        if self.whole:
            valid &= array == np.floor(array)
        if not valid.all():
            index = [int(i) for i in np.argwhere(~valid)[0]]
            raise ParameterError(f"{name}{index or ''} must be {self.rule}, got {array[tuple(index)]}")


def _python_number(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


_ABOVE_ZERO = math.nextafter(0.0, 1.0)
_BELOW_INFINITY = math.nextafter(math.inf, 0.0)

finite = Range(-_BELOW_INFINITY, _BELOW_INFINITY, "finite")
positive = Range(_ABOVE_ZERO, _BELOW_INFINITY, "positive and finite")
non_negative = Range(0.0, _BELOW_INFINITY, "finite and at least 0")
probability = Range(0.0, 1.0, "in [0, 1]")
positive_probability = Range(_ABOVE_ZERO, 1.0, "in (0, 1]")
# Doubles tell whole numbers apart only up to 2^53.
integer = Range(-(2.0**53), 2.0**53, "a whole number from -2^53 to 2^53", whole=True)
count = Range(0.0, 2.0**53, "a whole number from 0 to 2^53", whole=True)
positive_count = Range(1.0, 2.0**53, "a whole number from 1 to 2^53", whole=True)


def frozen_array(values: ArrayLike) -> NDArray[np.float64]:
    """An attrs converter for an array parameter: a read-only float64 copy.

    Parameters
    ----------
    values : array_like
        Real numbers. A masked one is a `ParameterError`.

    Examples
    --------
    >>> dk.frozen_array([1, 2]).flags.writeable
    False
    """
    try:
        array = unmasked(values, "an array parameter").astype(np.float64, order="C", casting="same_kind")
    except ParameterError:
        raise
    except (TypeError, ValueError) as error:
        raise ParameterError(f"an array parameter must hold real numbers, got {values!r}") from error
    array.flags.writeable = False
    return array


def array_key(values: NDArray[Any]) -> tuple[tuple[int, ...], bytes]:
    """An attrs `eq` key that makes an array parameter comparable and hashable."""
    return values.shape, (values + 0.0).tobytes()  # adding zero turns -0.0 into 0.0


def abridged(values: object) -> str:
    """The repr of a value, with an array written as a list, and a long array, list or tuple as `[a, b, ..., z]`."""

    def shown(part: Any, limit: int) -> str:
        if not (type(part) in (list, tuple) or (isinstance(part, np.ndarray) and part.ndim)):
            return repr(part.tolist() if isinstance(part, np.ndarray | np.generic) else part)
        if _size(part) > limit:
            limit = 4  # along every axis from here down
        if len(part) > limit:
            items = [shown(part[0], limit), shown(part[1], limit), "...", shown(part[-1], limit)]
        else:
            items = [shown(item, limit) for item in part]
        return f"({', '.join(items)}{',' * (len(part) == 1)})" if type(part) is tuple else f"[{', '.join(items)}]"

    return shown(values, _LONGEST_SHOWN)


def _size(part: Any) -> int:
    return sum(map(_size, part)) if type(part) in (list, tuple) else part.size if isinstance(part, np.ndarray) else 1
