"""Missing values: those of masked arrays, whose masks `np.asarray` drops, and pandas' NA."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distkit.errors import ParameterError

#: NumPy allows no more.
_MAX_AXES = 64
#: From this length, adding a list up is several times faster than looking at its types.
_LONG = 200


def split_mask(values: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """`values` as a plain array, and which of them are masked, if any are."""
    if not has_mask(values):
        return np.asarray(values), None
    if isinstance(values, list | tuple):
        parts = [split_mask(item) for item in values]
        array = np.array([part for part, _ in parts])
        mask = np.array([np.zeros(part.shape, bool) if mask is None else mask for part, mask in parts])
    elif hasattr(values, "isna"):
        array, mask = np.asarray(values), np.asarray(values.isna())
    else:
        array, mask = np.asarray(values), np.ma.getmaskarray(np.ma.asarray(values))
    return array, mask if mask.any() else None


def has_mask(values: object) -> bool:
    """Whether it is a masked array or a nullable pandas column, or holds a masked array in nested lists."""
    if not isinstance(values, list | tuple):
        missing = getattr(getattr(values, "dtype", None), "na_value", None)
        return hasattr(type(values), "filled") or type(missing).__name__ == "NAType"
    if len(values) > _LONG and type(values[0]) in (float, int):
        with np.errstate(all="ignore"), contextlib.suppress(TypeError, ValueError, OverflowError):
            if type(sum(values)) in (float, int):  # a masked term would make the sum masked
                return False
    for _ in range(_MAX_AXES):
        kinds = set(map(type, values))
        if kinds <= {float, int}:
            break
        if any(hasattr(kind, "filled") for kind in kinds):
            return True
        if kinds.isdisjoint((list, tuple)):
            break
        values = [item for row in values if isinstance(row, list | tuple) for item in row]
    return False


def unmasked(values: Any, name: str) -> NDArray[Any]:
    """`values` as a plain array, where a missing one has no meaning."""
    array, mask = split_mask(values)
    if mask is not None:
        where = np.argwhere(mask)[0].tolist()
        raise ParameterError(f"{name} has a masked value{f' at {where}' if where else ''}; fill it, or leave it out")
    return array
