"""Data as exact values and intervals, and its likelihood."""

import math

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.truncation import as_bounds
from distkit.distribution.base import Distribution
from distkit.distribution.between import log_between
from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, apply, blockwise, real_array, spans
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
        values = real_array(data, "data").astype(np.float64)
        if not values.size or values.shape[1:] not in ((), (2,)) or not values.ndim:
            raise ParameterError(f"data must be n values or n intervals, with n at least 1, got shape {values.shape}")
        if values.ndim == 2:
            if censored is not None:
                raise ParameterError("censored is for plain values; write a censored interval as (x, inf)")
            low, high = values.T
            refuse("be intervals (low, high)", values, ~(low <= high) | ((low == high) & np.isinf(low)))
            is_exact = low == high
            seen = cls(low[is_exact], low[~is_exact], high[~is_exact], None)
        else:
            if not np.isfinite(values).all():
                refuse("be finite", values, ~np.isfinite(values))
            seen = cls(values, values[:0], values[:0], None)
            if censored is not None:
                marks = real_array(censored, "censored")
                if marks.shape != values.shape or not np.isin(marks, (0, 1)).all():
                    raise ParameterError(f"censored must hold a True or False for each of the {values.size} values")
                seen = cls(values[marks == 0], values[marks == 1], np.full(np.count_nonzero(marks), np.inf), None)
        if truncated is None:
            return seen
        if not np.iterable(truncated) or len(truncated) != 2:
            raise ParameterError(f"truncated must be a pair (low, high), got {truncated!r}")
        first, last = as_bounds(*truncated)
        ends = values.reshape(len(values), -1)
        refuse(f"lie within truncated={truncated}", values, (ends.max(axis=1) < first) | (ends.min(axis=1) > last))
        return cls(seen.exact, np.maximum(seen.low, previous(first)), np.minimum(seen.high, last), (first, last))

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
        law, of_intervals = dist._setup.law, np.empty_like(self.low)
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
        return total - self.count * float(log_between(dist._setup.law, previous(first), last)[0])


def refuse(rule: str, values: Array, broken: "np.typing.NDArray[np.bool_]") -> None:
    if broken.any():
        index = np.flatnonzero(broken)
        shown = ", ".join(f"data[{k}] = {values[k].tolist()}" for k in index[:5])
        raise ParameterError(f"data must {rule}, but {shown}{f' and {index.size - 5} more' * (index.size > 5)} do not")
