"""Data as exact values and intervals, and its likelihood."""

import math

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.truncation import as_bounds
from distkit.distribution.base import Distribution
from distkit.distribution.between import log_between
from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, Mask, apply, blockwise, real_array, spans
from distkit.numerics.doubles import previous
from distkit.numerics.labels import axes_of, conflict, positions
from distkit.numerics.masks import has_mask, split_mask


@attrs.frozen(eq=False)
class Observations:
    """Exact values, and values known only to lie in (low, high]. None outside `window` could have been seen."""

    exact: Array
    low: Array
    high: Array
    window: tuple[float, float] | None

    @classmethod
    def of(
        cls, data: ArrayLike, censored: ArrayLike | None, truncated: tuple[float | None, float | None] | None
    ) -> "Observations":
        values, is_missing = _with_mask(data, "data")
        if not values.size or values.shape[1:] not in ((), (2,)) or not values.ndim:
            raise ParameterError(f"data must be n values or n intervals, with n at least 1, got shape {values.shape}")
        if values.ndim == 2:
            if censored is not None:
                raise ParameterError("censored is for plain values; write a censored interval as (x, inf)")
            (low, high), is_kept = values.T, ~is_missing.all(axis=1)
            is_valid = (low <= high) & ~((low == high) & np.isinf(low))
            refuse("be intervals (low, high), with -inf or inf for an open end", values, is_kept & ~is_valid)
            seen = cls(low[low == high], low[low < high], high[low < high], None)
        else:
            is_kept = ~is_missing
            if not np.isfinite(values).all():
                refuse("be finite", values, is_kept & ~np.isfinite(values))
            if censored is None:
                seen = cls.of_exact(values if is_kept.all() else values[is_kept])
            else:
                marks = _marks(censored, data, is_kept)
                exceeded = values[is_kept & (marks == 1)]
                seen = cls(values[is_kept & (marks == 0)], exceeded, np.full(exceeded.size, np.inf), None)
        if not seen.count:
            raise ParameterError("all of the data is masked")
        if truncated is None:
            return seen
        if not np.iterable(truncated) or len(truncated) != 2:
            raise ParameterError(f"truncated must be a pair (low, high), got {truncated!r}")
        first, last = as_bounds(*truncated)
        ends = values.reshape(len(values), -1)
        refuse(f"lie within truncated={truncated}", values, (ends.max(axis=1) < first) | (ends.min(axis=1) > last))
        return cls(seen.exact, np.maximum(seen.low, previous(first)), np.minimum(seen.high, last), (first, last))

    @classmethod
    def of_exact(cls, values: Array) -> "Observations":
        return cls(values, values[:0], values[:0], None)

    @property
    def count(self) -> int:
        return self.exact.size + self.low.size

    @property
    def is_complete(self) -> bool:
        return not self.low.size and self.window is None

    @property
    def typical(self) -> Array:
        """Finite values of the size that the data has."""
        values = np.concatenate([self.exact, self.low, self.high])
        return values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)

    def thinned(self, count: int) -> "Observations":
        """About so many, spread over the order of the data, with its extremes."""
        share = min(count / self.count, 1.0)

        def picks(key: Array) -> "np.typing.NDArray[np.intp]":
            return np.argsort(key)[
                np.linspace(0, key.size - 1, min(math.ceil(share * key.size) + 1, key.size)).astype(np.intp)
            ]

        intervals = picks(self.low)
        return Observations(self.exact[picks(self.exact)], self.low[intervals], self.high[intervals], self.window)

    def log_terms(self, dist: Distribution) -> tuple[Array, Array]:
        law, of_intervals = dist._dk_setup.law, np.empty_like(self.low)
        for span in spans(self.low.size):
            of_intervals[span] = log_between(law, self.low[span], self.high[span])
        of_values = apply(blockwise(law.function("logpdf")), self.exact)
        if law.has_atoms and not law.is_atomic:  # a value on an atom counts by its mass
            on_atoms = apply(blockwise(law.function("logpmf")), self.exact)
            of_values = np.where(on_atoms > -np.inf, on_atoms, of_values)
        return of_values, of_intervals

    def loglik(self, dist: Distribution) -> float:
        total = sum(float(terms.sum()) for terms in self.log_terms(dist))
        if self.window is None:
            return total
        first, last = np.array(self.window)[:, None]
        return total - self.count * float(log_between(dist._dk_setup.law, previous(first), last)[0])


def _with_mask(column: ArrayLike, name: str) -> tuple[Array, Mask]:
    """A float64 copy that is NaN where it is masked, and those places."""
    values = real_array(column, name).astype(np.float64)
    mask = split_mask(column)[1] if has_mask(column) else None
    return values, np.zeros(values.shape, np.bool_) if mask is None else mask


def _marks(censored: ArrayLike, data: ArrayLike, is_kept: Mask) -> Array:
    """1 for a censored value and 0 for an exact one, in the order of the data."""
    marks = real_array(censored, "censored")
    if marks.shape == is_kept.shape:
        for wanted, labels in zip(axes_of(data), axes_of(censored), strict=False):
            if conflict(wanted, labels):
                marks = marks[positions(wanted.tolist(), labels.tolist(), "censored must have the labels of the data")]
        if np.isin(marks[is_kept], (0, 1)).all():
            return marks
    raise ParameterError(f"censored must hold a True or False for each of the {is_kept.size} values")


def refuse(rule: str, values: Array, broken: Mask) -> None:
    if broken.any():
        index = np.flatnonzero(broken)
        shown = ", ".join(f"data[{k}] = {values[k].tolist()}" for k in index[:5])
        raise ParameterError(f"data must {rule}, but {shown}{f' and {index.size - 5} more' * (index.size > 5)} do not")
