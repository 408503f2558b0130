import math

import attrs
import numpy as np
from numpy.random import Generator

from distkit.distribution.base import Continuous
from distkit.families.shared.checks import require_order
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import TINY
from distkit.numerics.logs import LOG_2, log_ratio
from distkit.parameters import finite


@attrs.frozen(kw_only=True)
class Triangular(Continuous):
    """A density that rises in a straight line from low to peak, and falls in one to high.

    In SciPy: `triang((peak - low) / (high - low), low, high - low)`.
    """

    low: float = attrs.field(validator=finite)
    peak: float = attrs.field(validator=finite)
    high: float = attrs.field(validator=finite)

    def __attrs_post_init__(self) -> None:
        require_order(True, low=self.low, peak=self.peak, high=self.high)

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def _logpdf(self, x: Array, /) -> Array:
        rising, falling = log_ratio(x - self.low, self.peak - self.low), log_ratio(self.high - x, self.high - self.peak)
        return (  # type: ignore[no-any-return]
            np.where(x == self.peak, 0.0, np.where(x < self.peak, rising, falling))
            + LOG_2
            - np.log(self.high - self.low)
        )

    def _cdf(self, x: Array, /) -> Array:
        return _tail(x, self.low, self.peak, self.high)

    def _sf(self, x: Array, /) -> Array:
        return _tail(-x, -self.high, -self.peak, -self.low)

    def _logcdf(self, x: Array, /) -> Array:
        return _log_tail(x, self.low, self.peak, self.high)

    def _logsf(self, x: Array, /) -> Array:
        return _log_tail(-x, -self.high, -self.peak, -self.low)

    def _ppf(self, p: Array, /) -> Array:
        return _quantile(p, self.low, self.peak, self.high)

    def _isf(self, q: Array, /) -> Array:
        return 0.0 - _quantile(q, -self.high, -self.peak, -self.low)

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return rng.triangular(self.low, self.peak, self.high, count)

    @property
    def _tilt(self) -> float:
        return (self.peak - self.low) / (self.high - self.low)

    def _mean(self) -> float:
        return self.low / 3 + self.peak / 3 + self.high / 3

    def _std(self) -> float:
        return (self.high - self.low) * math.sqrt((1 - self._tilt * (1 - self._tilt)) / 18)

    def _skewness(self) -> float:
        c = self._tilt
        return math.sqrt(2) * (1 - 2 * c) * (1 + c) * (2 - c) / 5 / math.sqrt(1 - c * (1 - c)) ** 3

    def _kurtosis(self) -> float:
        return -0.6

    def _mode(self) -> float:
        return self.peak

    def _entropy(self) -> float:
        return 0.5 + math.log(self.high - self.low) - LOG_2


def _tail(x: Array, low: float, peak: float, high: float) -> Array:
    past = (peak - low) + (x - peak) * (1 + (high - x) / (high - peak))
    return np.where(x > peak, past, (x - low) * np.fmin((x - low) / (peak - low), 1)) / (high - low)


def _log_tail(x: Array, low: float, peak: float, high: float) -> Array:
    tail, early = _tail(x, low, peak, high), log_ratio(x - low, high - low)
    early += np.where(peak > low, log_ratio(x - low, peak - low), LOG_2)
    return np.where(tail > 0.5, np.log1p(-_tail(-x, -high, -peak, -low)), np.where(tail > TINY, np.log(tail), early))


def _quantile(p: Array, low: float, peak: float, high: float) -> Array:
    def from_low(p: Array, low: float, peak: float, high: float) -> Array:
        past = p * (high - low) - (peak - low)
        before = low + np.sqrt(p) * np.sqrt(high - low) * np.sqrt(peak - low)
        return np.where(past > 0, peak + past / (1 + np.sqrt(1 - past / (high - peak))), before)  # type: ignore[no-any-return]

    return np.where(p > 0.5, -from_low(1 - p, -high, -peak, -low), from_low(p, low, peak, high))
