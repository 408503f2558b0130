"""Calling a user's function on an array, and checking what comes back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, real_array
from distkit.numerics.masks import has_mask


def call_on_array(function: Callable[[Any], Any], label: str, x: Array) -> Array:
    """One float64 for each x from a user's function, which gets a copy that it may write to."""
    try:
        values = function(x.copy())
    except (TypeError, ValueError) as error:
        if isinstance(error, ParameterError) or not _works_on_scalars(function, x):
            raise
        raise ParameterError(f"{label} {_FOR_SCALARS}") from error
    if type(values) is np.ndarray and values.shape == x.shape and values.dtype is x.dtype:
        return values if values.base is None and values.flags.writeable else values.copy()
    array = real_array(values, label) if has_mask(values) else np.asarray(values)  # NaN where it is masked
    if array.dtype.kind not in "biuf":
        raise ParameterError(f"{label} must return real numbers, got {repr(values)[:80]}")
    if array.ndim == 0:
        # A sum or maximum over the whole array must not pass for a constant.
        ends = (call_on_array(function, label, end)[0] for end in (x[:1], x[-1:]))
        if x.size > 1 and not all(np.array_equal(end, array, equal_nan=True) for end in ends):
            raise ParameterError(f"{label} returned one number for {x.size} values, so it {_FOR_SCALARS}")
        return np.full(x.shape, array, np.float64)
    if array.shape != x.shape:
        raise ParameterError(f"{label} must return one value for each x: got shape {array.shape} for {x.shape}")
    return array.astype(np.float64)


_FOR_SCALARS = (
    "takes scalars only, but it is called with arrays; write it with NumPy functions (numpy.where in place of "
    "`if`), or return numpy.vectorize(f, otypes=[float])(x)"
)


def _works_on_scalars(function: Callable[[Any], Any], x: Array) -> bool:
    for value in (x[x.size // 2].item(), 0.5, 1):
        try:
            function(value)
        except (TypeError, ValueError, ArithmeticError, AttributeError, IndexError):
            continue
        return True
    return False
