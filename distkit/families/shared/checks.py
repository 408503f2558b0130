"""Checks on several parameters at once."""

import math

import numpy as np
from numpy.typing import ArrayLike

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, Values
from distkit.parameters import abridged, frozen_array, non_negative


def require_order(strictly: bool, **values: Values) -> None:
    """Raise unless two or three values rise, in their order, by a finite amount. In a batch, name the element."""
    numbers = tuple(values.values())
    first, peak, last = numbers[0], numbers[1], numbers[-1]
    valid = (first <= peak) & (peak <= last) & (last - first < math.inf) & ((first < last) | (not strictly))
    if valid is not True and not np.all(valid):
        index = np.unravel_index(np.argmin(valid), np.shape(valid))
        got = ", ".join(f"{name}={np.broadcast_to(value, np.shape(valid))[index]}" for name, value in values.items())
        (lowest, *between, highest), where = values, [int(i) for i in index] or ""
        rule = f"exceed {lowest} by a finite amount" if strictly else f"be at least {lowest}"
        rule += "".join(f", with {name} between" for name in between)
        raise ParameterError(f"{highest}{where} must {rule}, got {got}")


def as_weights(weights: ArrayLike) -> Array:
    array = frozen_array(weights)
    non_negative.check("weights", array)
    if array.ndim != 1 or not 0 < array.sum() < math.inf:
        raise ParameterError(f"weights must be a flat sequence with a positive, finite sum, got {abridged(weights)}")
    return array


show_array = abridged  # a `Fit` of a `Categorical` that release 0.2.0 pickled refers to this name
