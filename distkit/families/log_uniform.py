import math
from typing import Any

import attrs
import numpy as np
import scipy

from distkit.families.shared.checks import require_order
from distkit.families.shared.raw_moments import RawMoments
from distkit.numerics.arrays import Array
from distkit.numerics.lazy import lazy
from distkit.numerics.logs import log_ratio
from distkit.parameters import positive


@attrs.frozen
class LogUniform(RawMoments):
    """Density 1 / (x log(high / low)) on [low, high].

    In SciPy: `loguniform(low, high)`.
    """

    low: float = attrs.field(validator=positive)
    high: float = attrs.field(validator=positive)

    def __attrs_post_init__(self) -> None:
        require_order(True, low=self.low, high=self.high)

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @lazy
    def _length(self) -> Array:
        return log_ratio(np.atleast_1d(self.high), self.low)

    def _logpdf(self, x: Array, /) -> Array:
        return -np.log(x) - np.log(self._length)

    def _cdf(self, x: Array, /) -> Array:
        return log_ratio(x, self.low) / self._length

    def _sf(self, x: Array, /) -> Array:
        return log_ratio(np.zeros_like(x) + self.high, x) / self._length

    def _ppf(self, p: Array, /) -> Array:
        return np.where(p > 0.5, self.high * np.exp((p - 1) * self._length), self.low * np.exp(p * self._length))

    def _isf(self, q: Array, /) -> Array:
        return np.where(q > 0.5, self.low * np.exp((1 - q) * self._length), self.high * np.exp(-q * self._length))

    @property
    def _unit(self) -> float:
        return self.high

    def _log_moment(self, order: float) -> float:
        exponent = order * self._length[0]
        return float(np.log(scipy.special.exprel(-abs(exponent))) - min(exponent, 0))

    def _mode(self) -> float:
        return self.low

    def _entropy(self) -> float:
        return (math.log(self.low) + math.log(self.high)) / 2 + math.log(self._length[0])

    @classmethod
    def _pinned(cls, data: Array, /) -> dict[str, Any]:
        return {"low": data.min(), "high": data.max()}
