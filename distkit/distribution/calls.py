"""Calling a user's function on an array, and checking what comes back."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import Array, real_array
from distkit.numerics.masks import has_mask

#: A block of values that fails is cut into this many, which wastes few calls whether one value fails or all do.
_PARTS = 16


def is_arithmetic(error: Exception) -> bool:
    """Whether Python raised where NumPy would have given NaN or an infinity, as `math.exp` and `math.log` do."""
    if isinstance(error, NumericalError | ParameterError):
        return False
    # The wording is that of Python 3.11 to 3.13, and of 3.14.
    is_domain = isinstance(error, ValueError) and re.match(r"math domain error|expected an? .*, got ", str(error))
    return isinstance(error, ArithmeticError) or bool(is_domain)


def call_on_array(
    function: Callable[[Any], Any],
    label: str,
    x: Array,
    for_some: Callable[[NDArray[np.intp]], Callable[[Any], Any]] | None = None,
) -> Array:
    """One float64 for each x from a user's function, which gets a copy that it may write to.

    An arithmetic error at a point is a NaN there. If the function holds a parameter for each x, `for_some` gives the
    function for some of their indices.
    """
    try:
        values = function(x.copy())
    except (TypeError, ValueError, ArithmeticError) as error:
        if is_arithmetic(error):
            return _around_errors(function, label, x, for_some)
        if isinstance(error, ParameterError | NumericalError) or not _works_on_scalars(function, x):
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


def _around_errors(
    function: Callable[[Any], Any],
    label: str,
    x: Array,
    for_some: Callable[[NDArray[np.intp]], Callable[[Any], Any]] | None,
) -> Array:
    out = np.full(x.size, np.nan)
    if x.size == 1:
        return out
    flat = x.reshape(-1)

    def fill(index: NDArray[np.intp]) -> None:
        if for_some is None:
            out[index] = call_on_array(function, label, flat[index])
        else:
            out[index] = call_on_array(for_some(index), label, flat[index], lambda some: for_some(index[some]))

    order = flat.argsort()
    if for_some is None and x.size > _PARTS**2 and 0.5 <= flat[order[0]] / flat[order[-1]] <= 2:
        # A formula that fails all along so short a stretch is past its range, and an error costs 10 µs.
        for k in (tried := order[np.linspace(0, x.size - 1, _PARTS).astype(np.intp)]):
            fill(np.array([k]))
        if np.isnan(out[tried]).all():
            return out.reshape(x.shape)
    for index in np.array_split(order, min(_PARTS, x.size)):
        fill(index)
    return out.reshape(x.shape)


def error_at(function: Callable[[Any], Any], x: float) -> Exception | None:
    """The arithmetic error, if any, that made a function NaN at x."""
    try:
        function(np.array([x]))
    except (ValueError, ArithmeticError) as error:
        return error
    return None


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
