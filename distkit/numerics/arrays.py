"""Turning input into float64, and working through it in blocks that stay in cache."""

import numbers
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distkit.errors import ParameterError
from distkit.numerics.masks import split_mask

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

#: A decorator for the entry points of the numerics, where overflow and log(0) are expected and handled.
quietly = np.errstate(all="ignore")


_FLOAT64 = np.dtype(np.float64)


def spans(size: int, length: int = BLOCK) -> Iterator[slice]:
    """Consecutive slices that cover `size` elements."""
    return (slice(start, min(start + length, size)) for start in range(0, size, length))


def real_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """`values` as an array of some real type, copied only if it must be. A masked value is missing, so it is NaN."""
    if type(values) is np.ndarray and values.dtype is _FLOAT64:
        return values
    try:
        array, mask = split_mask(values)
    except ValueError as error:
        raise ParameterError(f"{name} must be a number or a rectangular array: {error}") from error
    if mask is not None and array.dtype.kind in "biufO":
        array = np.where(mask, np.nan, array)
    if array.dtype.kind == "O" and all(isinstance(item, numbers.Real | Decimal) for item in array.flat):
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        raise ParameterError(f"{name} must hold real numbers, got {repr(values)[:80]}")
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


def compress(keep: NDArray[Any], *arrays: NDArray[Any]) -> list[NDArray[Any]]:
    """The same columns of several arrays."""
    return [array[..., keep] for array in arrays]
