import math

import attrs
import numpy as np

from distkit.families.shared.symmetric import Symmetric
from distkit.numerics.arrays import Array, branch
from distkit.parameters import finite, positive


@attrs.frozen
class Cauchy(Symmetric):
    """Density 1 / (π scale (1 + z²)) with z = (x - loc) / scale.

    In SciPy: `cauchy(loc, scale)`.
    """

    loc: float = attrs.field(default=0.0, validator=finite)
    scale: float = attrs.field(default=1.0, validator=positive)

    def _beyond(self, z: Array) -> Array:
        return np.arctan2(1, z) / math.pi

    def _log_beyond(self, z: Array) -> Array:
        return np.log(np.arctan2(1, z)) - math.log(math.pi)

    def _distance(self, tail: Array) -> Array:
        return branch(tail < 0.25, lambda t: 1 / np.tan(math.pi * t), lambda t: np.tan(math.pi * (0.5 - t)), tail)

    def _logpdf(self, x: Array, /) -> Array:
        return np.log(self.scale / math.pi) - 2 * np.log(np.hypot(x - self.loc, self.scale))  # type: ignore[no-any-return]

    def _logcdf(self, x: Array, /) -> Array:
        return self._beyond_overflow(super()._logcdf(x), x)

    def _logsf(self, x: Array, /) -> Array:
        return self._beyond_overflow(super()._logsf(x), x)

    def _beyond_overflow(self, logs: Array, x: Array) -> Array:
        """Where z overflows, the tail is 1 / (π z)."""
        return np.where(logs > -700, logs, np.log(self.scale / math.pi) - np.log(np.abs(x - self.loc)))

    def _mean(self) -> float:
        return math.nan

    def _std(self) -> float:
        return math.nan

    def _skewness(self) -> float:
        return math.nan

    def _kurtosis(self) -> float:
        return math.nan

    def _entropy(self) -> float:
        return math.log(4 * math.pi) + math.log(self.scale)
