"""Columns of observations, which may be masked arrays or pandas Series."""

import numpy as np

from distkit.numerics.arrays import Mask
from distkit.numerics.labels import axes_of, conflict, positions
from distkit.numerics.masks import has_mask, split_mask


def mask_of(column: object, shape: tuple[int, ...]) -> Mask:
    """Which values are missing."""
    mask = split_mask(column)[1] if has_mask(column) else None
    return np.zeros(shape, np.bool_) if mask is None else mask


def matching_order(reference: object, column: object, problem: str) -> list[int] | slice:
    """The index that puts `column` in the order of `reference`: by label if both have labels, or else as it is."""
    for wanted, labels in zip(axes_of(reference), axes_of(column), strict=False):
        if conflict(wanted, labels):
            return positions(wanted.tolist(), labels.tolist(), problem)
    return slice(None)
