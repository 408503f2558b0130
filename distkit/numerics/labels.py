"""The labels on the axes of a pandas Series or DataFrame, which NumPy drops."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from distkit.errors import ParameterError

Labels: TypeAlias = NDArray[Any]


def is_labelled(values: object) -> bool:
    return hasattr(type(values), "axes") and hasattr(values, "index")


def axes_of(values: Any) -> tuple[Labels, ...]:
    """The labels of each axis, or none at all for a plain array."""
    return tuple(np.asarray(axis) for axis in values.axes) if is_labelled(values) else ()


def is_default(labels: Labels) -> bool:
    """Whether they are 0, 1, 2, ..., which pandas gives to an axis that nobody labelled."""
    return labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(labels.size))


def conflict(first: Labels, second: Labels) -> bool:
    """Whether pairing by position would pair unlike labels. Default ones conflict only with a shuffle of themselves."""
    is_copy = first.dtype == second.dtype and first.tobytes() == second.tobytes()  # true where a label is NaN too
    if is_copy or np.array_equal(first, second):
        return False
    for default, other in ((first, second), (second, first)):
        if is_default(default):
            return other.dtype.kind in "iu" and np.array_equal(np.sort(other), default)
    return True


def positions(wanted: list[Any], labels: list[Any], problem: str) -> list[int]:
    """Where each of `wanted` stands among `labels`, which must hold the same ones, once each."""
    place = {label: k for k, label in enumerate(labels)}
    if not (len(place) == len(labels) == len(wanted) and place.keys() == set(wanted)):
        raise ParameterError(
            f"{problem}, each once, got {repr(labels)[:200]} against {repr(wanted)[:200]}; "
            "to match by position, pass `.to_numpy()`"
        )
    return [place[label] for label in wanted]
