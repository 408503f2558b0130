"""Turning input into float64, and working through it in blocks that stay in cache."""

import math
import numbers
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distkit.errors import ParameterError

Array: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Values: TypeAlias = float | Array
Function: TypeAlias = Callable[[Array], Array]
#: Writes f(x) into `out`. Both are one-dimensional, and they may be the same array.
Fill: TypeAlias = Callable[[Array, Array], None]

#: Half a dozen temporaries of this length fit in a 1 MB cache, and the 1 µs of a NumPy call is small beside it.
BLOCK = 16_384
#: For a kernel of table lookups, whose passes are so short that the calls cost more than leaving that cache.
LONG_BLOCK = 4 * BLOCK

# glibc returns freed memory to the system, and takes page faults to get it back, until it has seen one large block
# freed (mallopt(3), M_MMAP_THRESHOLD). Without this untouched 8 MB, temporaries cost up to twice the arithmetic.
np.empty(2**20)

#: Decorates a way into the numerics, where overflow and log(0) are expected and handled.
quietly = np.errstate(all="ignore")


_FLOAT64 = np.dtype(np.float64)


def spans(size: int, length: int = BLOCK) -> Iterator[slice]:
    """Consecutive slices that cover `size` elements."""
    return (slice(start, min(start + length, size)) for start in range(0, size, length))


def real_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """`values` as an array of some real type, copied only if it must be."""
    if type(values) is np.ndarray and values.dtype is _FLOAT64:
        return values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ParameterError(f"{name} must be a number or a rectangular array: {error}") from error
    if array.dtype.kind == "O" and all(isinstance(item, numbers.Real | Decimal) for item in array.flat):
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        raise ParameterError(f"{name} must hold real numbers, got {repr(values)[:80]}")
    if hasattr(values, "filled"):  # a masked value is a missing one
        array = np.where(np.ma.asarray(values).mask, np.nan, array)
    return array


def apply(fill: Fill, values: NDArray[Any]) -> Array:
    """Run `fill` over an array of any shape, type and layout, allocating only the result."""
    if values.dtype is _FLOAT64 and values.flags.c_contiguous:
        out = np.empty(values.shape)
    else:
        values = out = values.astype(np.float64, order="C")
    if out.size:
        fill(values.ravel(), out.ravel())
    return out


def run(array: NDArray[Any], span: slice) -> NDArray[Any]:
    """Consecutive elements of a broadcast array, with no copy where its layout allows."""
    if array.flags.c_contiguous or not any(array.strides):
        return array.reshape(-1)[span]
    return array.flat[span]


def blockwise(function: Function) -> Fill:
    """The `Fill` that calls `function` on one block at a time."""

    def fill(x: Array, out: Array) -> None:
        if 0 < x.size <= BLOCK:
            out[:] = function(x)
            return
        for span in spans(x.size):
            out[span] = function(x[span])

    return fill


def extent(x: Array) -> tuple[float, float]:
    """The least and the greatest of a non-empty array; both NaN if it holds one."""
    return x.item(x.argmin()), x.item(x.argmax())  # `min` and `max` cost a microsecond more each


# The helpers below also take float64 scalars in place of arrays, at a fraction of the cost of NumPy's own.


def any_set(mask: Any) -> Any:
    return np.count_nonzero(mask) if type(mask) is np.ndarray else mask


def outside(x: Values, low: Values, high: Values) -> Any:
    """The mask of x that are NaN, or not strictly between the bounds."""
    return ~((x > low) & (x < high)) if type(x) is np.ndarray else not low < x < high


def choose(mask: Any, if_set: Any, otherwise: Any) -> Array:
    """`numpy.where`."""
    if type(mask) is np.ndarray:
        return np.where(mask, if_set, otherwise)  # type: ignore[no-any-return]
    chosen, other = (if_set, otherwise) if mask else (otherwise, if_set)
    return chosen if type(chosen) is type(other) or type(chosen) is np.ndarray else full(other, chosen)


def lesser(x: Array, y: Values) -> Array:
    """`numpy.minimum`, for a y that is not NaN."""
    return np.minimum(x, y) if type(x) is np.ndarray else np.float64(y) if y < x else x  # type: ignore[return-value]


def greater(x: Array, y: Values) -> Array:
    """`numpy.maximum`, for a y that is not NaN."""
    return np.maximum(x, y) if type(x) is np.ndarray else np.float64(y) if y > x else x  # type: ignore[return-value]


def with_sign(size: Array, sign: Array) -> Array:
    """`numpy.copysign`, which unlike a mask mispredicts no branch."""
    return np.copysign(size, sign) if type(size) is np.ndarray else np.float64(math.copysign(size, sign))  # type: ignore[return-value]


def clamp(x: Array, low: Values, high: Values) -> Array:
    return lesser(greater(x, low), high)


def full(like: Array, value: Values) -> Array:
    """A parameter, once for each element of `like`."""
    if type(like) is not np.ndarray:
        return np.float64(value)  # type: ignore[return-value]
    out = np.empty(like.shape)
    out[...] = value
    return out


def via_array(function: Callable[..., Array], x: Array, *arguments: Any) -> Array:
    """Call a function that needs an array."""
    return function(x, *arguments) if x.ndim else function(np.array([x]), *arguments)[0]


def patch(out: NDArray[Any], where: Any, function: Callable[..., Any], *arguments: Any) -> Array:
    """`out`, overwritten with `function(*arguments)`, which is computed only where the mask is set.

    The mask and the arguments are scalars or arrays aligned with `out`.
    """
    if type(where) is not np.ndarray:
        if not where:
            return out
        if not out.ndim:
            return function(*arguments)  # type: ignore[no-any-return]
        where = np.full(out.shape, True)
    index = where.nonzero()  # several times faster than indexing by the mask
    if index[0].size:
        out[index] = function(*[a[index] if isinstance(a, np.ndarray) else a for a in arguments])
    return out


def compress(keep: NDArray[Any], *arrays: NDArray[Any]) -> list[NDArray[Any]]:
    """The same columns of several arrays."""
    return [array[..., keep] for array in arrays]


def branch(where: Any, if_set: Callable[..., Any], otherwise: Callable[..., Any], *arguments: Values) -> Array:
    """`numpy.where` that computes each side only where it is needed."""
    if type(where) is not np.ndarray:
        return (if_set if where else otherwise)(*arguments)  # type: ignore[no-any-return]
    chosen = np.count_nonzero(where)
    if chosen in (0, where.size):
        return (if_set if chosen else otherwise)(*arguments)  # type: ignore[no-any-return]
    out = patch(np.empty(where.shape), where, if_set, *arguments)
    return patch(out, ~where, otherwise, *arguments)
