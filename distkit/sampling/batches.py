"""A batch of draws: an array, a pandas Series or a DataFrame with a row per draw, or a dict or tuple of batches.

pandas is optional, so it is taken from `sys.modules`, where it must be if one of its objects exists.
"""

import copy
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distkit.errors import ParameterError
from distkit.numerics.labels import is_labelled
from distkit.numerics.masks import has_mask, unmasked
from distkit.sampling.layout import Layout


def each_array(function: Callable[..., Any], batch: Any, *others: Any) -> Any:
    """The batch with `function` applied to each array or pandas object, and to its counterparts in `others`."""
    if isinstance(batch, Mapping):
        out = copy.copy(batch) if isinstance(batch, dict) else {}
        for name, part in batch.items():
            out[name] = each_array(function, part, *(other[name] for other in others))
        return out
    if isinstance(batch, tuple):
        return tuple.__new__(type(batch), [each_array(function, *parts) for parts in zip(batch, *others, strict=True)])
    return function(batch, *others)


def arrays_of(batch: Any) -> list[NDArray[Any]]:
    """The NumPy arrays in a batch, with one for each column of a DataFrame."""
    arrays: list[NDArray[Any]] = []
    each_array(lambda part: arrays.extend(map(np.asarray, _columns(part))), batch)
    return arrays


def as_batch(value: Any, count: int, label: str) -> Any:
    """What a user's function returned, as a batch of `count` draws. pandas rows are numbered again from 0."""

    def checked(part: Any) -> Any:
        if type(part) is not np.ndarray:
            for column in filter(has_mask, _columns(part)):
                unmasked(column, f"the result of {label}")
            part = part.reset_index(drop=True) if is_labelled(part) else np.asarray(part)
        if part.shape[:1] != (count,):
            raise ParameterError(f"{label} must give one value for each of the {count} draws, got shape {part.shape}")
        return part

    return each_array(checked, value)


def take_rows(batch: Any, rows: NDArray[np.intp]) -> Any:
    """A copy of some draws."""
    return each_array(lambda part: part.iloc[rows].reset_index(drop=True) if is_labelled(part) else part[rows], batch)


def concatenate(chunks: Iterable[Any], layout: Layout, sampler: object) -> Any:
    """One batch from those of all the chunks. Arrays are filled in place, and pandas objects are joined at the end."""

    def add(whole: Any, part: Any) -> Any:
        before, now = _row_format(whole[0] if isinstance(whole, list) else whole), _row_format(part)
        if now != before:
            raise ParameterError(
                f"every draw must have the same shape and columns, but {sampler!r} gave {before} and then {now}; "
                "pad them to a fixed length"
            )
        if isinstance(whole, list):
            return [*whole, part] if index else whole
        whole = whole.astype(np.result_type(whole, part), copy=False)  # a map's type can depend on its values
        whole[layout.rows(index)] = part
        return whole

    def begin(part: Any) -> Any:
        return [part] if is_labelled(part) else np.zeros((layout.total, *part.shape[1:]), part.dtype)

    out = None
    for index, draws in enumerate(chunks):
        out = each_array(add, out if index else each_array(begin, draws), draws)
    pandas: Any = sys.modules.get("pandas")
    return each_array(lambda whole: pandas.concat(whole, ignore_index=True) if type(whole) is list else whole, out)


def reshape(layout: Layout, shape: tuple[int, ...], part: Any) -> Any:
    """All the draws, in the shape that was asked for. pandas rows get an index level for each of its axes."""
    if not is_labelled(part):
        return layout.arrange(shape, part)
    if len(shape) < 2:
        return part
    order = layout.arrange(shape, np.arange(layout.total)).ravel()
    return part.iloc[order].set_axis(sys.modules["pandas"].MultiIndex.from_product(map(range, shape)))


def single_draw(part: Any) -> Any:
    """The only draw: a Python scalar, an array, or for a DataFrame a dict, in which each column keeps its type."""
    if is_labelled(part):
        return part.tolist()[0] if part.ndim == 1 else {name: single_draw(column) for name, column in part.items()}
    return part[0] if part.ndim > 1 else part.item()


def _columns(part: Any) -> list[Any]:
    return [column for _, column in part.items()] if is_labelled(part) and part.ndim == 2 else [part]


def _row_format(part: Any) -> object:
    return part.shape[1:] if not is_labelled(part) else part.columns.tolist() if part.ndim == 2 else "a Series"
