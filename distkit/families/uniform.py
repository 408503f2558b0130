import math
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from distkit.distribution.base import Continuous
from distkit.families.shared.checks import require_order
from distkit.numerics.arrays import Array, branch
from distkit.numerics.logs import log_ratio
from distkit.parameters import finite


@attrs.frozen
class Uniform(Continuous):
    """Density 1 / (high - low) on [low, high].

    In SciPy: `uniform(loc=low, scale=high - low)`.
    """

    low: float = attrs.field(default=0.0, validator=finite)
    high: float = attrs.field(default=1.0, validator=finite)

    _table_quantiles = math.inf

    def __attrs_post_init__(self) -> None:
        require_order(True, low=self.low, high=self.high)

    @property
    def _width(self) -> float:
        return self.high - self.low

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def _pdf(self, x: Array, /) -> Array:
        return np.ones_like(x) / self._width

    def _logpdf(self, x: Array, /) -> Array:
        return np.zeros_like(x) - np.log(self._width)  # type: ignore[no-any-return]

    def _cdf(self, x: Array, /) -> Array:
        return (x - self.low) / self._width

    def _sf(self, x: Array, /) -> Array:
        return (self.high - x) / self._width

    def _logcdf(self, x: Array, /) -> Array:
        return _log_share(x - self.low, self.high - x, self._width)

    def _logsf(self, x: Array, /) -> Array:
        return _log_share(self.high - x, x - self.low, self._width)

    def _ppf(self, p: Array, /) -> Array:
        # From the nearer end, which keeps relative accuracy if that end is 0.
        return np.where(p > 0.5, self.high - (1 - p) * self._width, self.low + p * self._width)

    def _isf(self, q: Array, /) -> Array:
        return np.where(q > 0.5, self.low + (1 - q) * self._width, self.high - q * self._width)

    def _sample(self, count: int, rng: Generator, /) -> Array:
        draws = rng.random(count)
        draws *= self.high - self.low
        draws += self.low
        return draws

    def _mean(self) -> float:
        return self.low / 2 + self.high / 2

    def _std(self) -> float:
        return self._width / math.sqrt(12)

    def _var(self) -> float:
        return self._width * (self._width / 12)

    def _skewness(self) -> float:
        return 0.0

    def _kurtosis(self) -> float:
        return -1.2

    def _mode(self) -> float:
        return self.low

    def _entropy(self) -> float:
        return math.log(self._width)

    @classmethod
    def _pinned(cls, data: Array, /) -> dict[str, Any]:
        return {"low": data.min(), "high": data.max()}


def _log_share(part: Array, rest: Array, whole: float) -> Array:
    return branch(part < rest, lambda a, _, w: log_ratio(a, w), lambda _, b, w: np.log1p(-b / w), part, rest, whole)
