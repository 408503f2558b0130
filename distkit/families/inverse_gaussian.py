import math
from typing import Any

import attrs
import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from distkit.distribution.base import Continuous
from distkit.numerics import normal
from distkit.numerics.arrays import Array, patch
from distkit.numerics.logs import LOG_2, LOG_SQRT_2PI, log1mexp
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class InverseGaussian(Continuous):
    """Density √(shape / (2π x³)) exp(-shape (x - mu)² / (2 mu² x)) on x >= 0, with mean mu.

    In SciPy: `invgauss(mu / shape, scale=shape)`. NumPy calls it `wald`.
    """

    mu: float = attrs.field(validator=positive)
    shape: float = attrs.field(validator=positive)

    support = (0.0, math.inf)
    _table_draws = 2**19

    def _standard(self, x: Array) -> tuple[Array, Array]:
        """The tails are exp(-a²) (erfcx(∓a) ± erfcx(a + width)) / 2."""
        root = np.sqrt(self.shape / 2) / np.sqrt(x)
        return root * ((x - self.mu) / self.mu), 2 * root

    def _logpdf(self, x: Array, /) -> Array:
        a, _ = self._standard(x)
        return np.where(x > 0, np.log(self.shape) / 2 - 1.5 * np.log(x) - LOG_SQRT_2PI - a * a, -np.inf)

    def _log_tails(self, x: Array) -> tuple[NDArray[np.bool_], Array]:
        """Whether the lower tail is the smaller, and the log of the smaller."""
        a, width = self._standard(x)
        lower = np.where(x > 0, np.log((scipy.special.erfcx(-a) + scipy.special.erfcx(a + width)) / 2) - a * a, -np.inf)
        is_lower = (a < 0) & (lower < -LOG_2)
        return is_lower, patch(
            lower, ~is_lower, lambda a, width: np.log(normal.erfcx_drop(a, width) / 2) - a * a, a, width
        )

    def _logcdf(self, x: Array, /) -> Array:
        is_lower, smaller = self._log_tails(x)
        return np.where(is_lower, smaller, log1mexp(smaller))

    def _logsf(self, x: Array, /) -> Array:
        is_lower, smaller = self._log_tails(x)
        return np.where(is_lower, log1mexp(smaller), smaller)

    def _hazard(self, x: Array, /) -> Array:
        a, width = self._standard(x)
        far = width / x / math.sqrt(math.pi) / normal.erfcx_drop(np.maximum(a, 1), width)
        return np.where(a > 1, far, np.exp(self._logpdf(x) - self._logsf(x)))

    def _sample(self, count: int, rng: Generator, /) -> Array:
        """Michael, Schucany and Haas 1976, with the smaller root in a form that does not cancel."""
        y = rng.standard_normal(count) ** 2 * (self.mu / self.shape / 2)
        ratio = 1 + y + np.sqrt(y) * np.sqrt(y + 2)
        return self.mu * np.where(rng.random(count) * (1 + ratio) <= ratio, 1 / ratio, ratio)  # type: ignore[no-any-return]

    def _mean(self) -> float:
        return self.mu

    def _std(self) -> float:
        return self.mu * math.sqrt(self.mu / self.shape)

    def _skewness(self) -> float:
        return 3 * math.sqrt(self.mu / self.shape)

    def _kurtosis(self) -> float:
        return 15 * self.mu / self.shape

    def _mode(self) -> float:
        return self.mu / (math.hypot(1, 1.5 * self.mu / self.shape) + 1.5 * self.mu / self.shape)

    @classmethod
    def _fit(cls, data: Array, fixed: dict[str, Any], /) -> dict[str, Any]:
        mu = fixed.get("mu", data.mean())
        return {"mu": mu, "shape": 1 / (np.square((data - mu) / mu) / data).mean()}
