"""Data as exact values and intervals, and its likelihood."""

import math

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.truncation import as_bounds
from distkit.distribution.base import Distribution
from distkit.distribution.between import log_between
from distkit.errors import ParameterError
from distkit.families.shared.columns import mask_of, matching_order
from distkit.numerics.arrays import Array, Mask, apply, blockwise, real_array, spans
from distkit.numerics.doubles import previous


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
        values = real_array(data, "data").astype(np.float64)  # NaN where it is masked
        is_missing = mask_of(data, values.shape)
        if not values.size or values.shape[1:] not in ((), (2,)) or not values.ndim:
            raise ParameterError(f"data must be n values or n intervals, with n at least 1, got shape {values.shape}")
        if values.ndim == 2:
            if censored is not None:
                raise ParameterError("censored is for plain values; write a censored interval as (x, inf)")
            (low, high), is_kept = values.T, ~is_missing.all(axis=1)
            is_valid = (low <= high) & ~((low == high) & np.isinf(low))
            _refuse("be intervals (low, high), with -inf or inf for an open end", values, is_kept & ~is_valid)
            observed = cls(low[low == high], low[low < high], high[low < high], None)
        else:
            is_kept = ~is_missing
            if not np.isfinite(values).all():
                _refuse("be finite", values, is_kept & ~np.isfinite(values))
            if censored is None:
                observed = cls.of_exact(values if is_kept.all() else values[is_kept])
            else:
                flags = _censoring_flags(censored, data, is_kept)
                exceeded = values[is_kept & (flags == 1)]
                observed = cls(values[is_kept & (flags == 0)], exceeded, np.full(exceeded.size, np.inf), None)
        if not observed.count:
            raise ParameterError("all of the data is masked")
        if truncated is None:
            return observed
        if not np.iterable(truncated) or len(truncated) != 2:
            raise ParameterError(f"truncated must be a pair (low, high), got {truncated!r}")
        first, last = as_bounds(*truncated)
        ends = values.reshape(len(values), -1)
        _refuse(f"lie within truncated={truncated}", values, (ends.max(axis=1) < first) | (ends.min(axis=1) > last))
        low, high = np.maximum(observed.low, previous(first)), np.minimum(observed.high, last)
        return cls(observed.exact, low, high, (first, last))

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
        """About `count` of the observations, at even steps through their sorted order, with both extremes."""
        share = min(count / self.count, 1.0)

        def spaced(key: Array) -> "np.typing.NDArray[np.intp]":
            kept = min(math.ceil(share * key.size) + 1, key.size)
            return np.argsort(key)[np.linspace(0, key.size - 1, kept).astype(np.intp)]

        intervals = spaced(self.low)
        return Observations(self.exact[spaced(self.exact)], self.low[intervals], self.high[intervals], self.window)

    def log_terms(self, dist: Distribution) -> tuple[Array, Array]:
        """The log-likelihood of each exact value and of each interval, before any truncation."""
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


def _censoring_flags(censored: ArrayLike, data: ArrayLike, is_kept: Mask) -> Array:
    """1 for a censored value and 0 for an exact one, in the order of the data."""
    flags = real_array(censored, "censored")
    if flags.shape == is_kept.shape:
        flags = flags[matching_order(data, censored, "censored must have the labels of the data")]
        if np.isin(flags[is_kept], (0, 1)).all():
            return flags
    raise ParameterError(f"censored must hold a True or False for each of the {is_kept.size} values")


def _refuse(rule: str, values: Array, broken: Mask) -> None:
    if broken.any():
        index = np.flatnonzero(broken)
        shown = ", ".join(f"data[{k}] = {values[k].tolist()}" for k in index[:5])
        raise ParameterError(f"data must {rule}, but {shown}{f' and {index.size - 5} more' * (index.size > 5)} do not")
