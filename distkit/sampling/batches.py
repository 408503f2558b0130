"""A batch of draws: an array with a row per draw, or a dict or tuple of batches."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distkit.errors import ParameterError
from distkit.numerics.masks import unmasked


def each_array(function: Callable[..., Any], batch: Any, *others: Any) -> Any:
    """The batch with `function` applied to each array, and to its counterparts in `others`."""
    if isinstance(batch, Mapping):
        return {name: each_array(function, part, *(other[name] for other in others)) for name, part in batch.items()}
    if isinstance(batch, tuple):
        parts = [each_array(function, *counterparts) for counterparts in zip(batch, *others, strict=True)]
        return type(batch)(*parts) if hasattr(batch, "_fields") else tuple(parts)
    return function(batch, *others)


def arrays_of(batch: Any) -> list[NDArray[Any]]:
    arrays: list[NDArray[Any]] = []
    each_array(arrays.append, batch)
    return arrays


def as_batch(value: Any, count: int, label: str) -> Any:
    def checked(part: Any) -> NDArray[Any]:
        array = part if type(part) is np.ndarray else unmasked(part, f"the result of {label}")
        if array.shape[:1] != (count,):
            raise ParameterError(f"{label} must give one value for each of the {count} draws, got shape {array.shape}")
        return array

    return each_array(checked, value)
