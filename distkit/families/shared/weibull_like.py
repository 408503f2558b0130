"""The Weibull law, however it is parametrised."""

import math
from typing import TYPE_CHECKING

import numpy as np

from distkit.families.shared.raw_moments import RawMoments, log_gamma_ratio
from distkit.numerics.arrays import Array, patch
from distkit.numerics.doubles import HUGE, TINY
from distkit.numerics.logs import log1mexp, log_ratio


class WeibullLike(RawMoments):
    """Survival function exp(-(x / unit)^shape)."""

    support = (0.0, math.inf)

    if TYPE_CHECKING:

        @property
        def shape(self) -> float: ...

    def _log_hazard(self, x: Array) -> Array:
        power = np.where(self.shape == 1, 0.0, (self.shape - 1) * log_ratio(x, self._unit))
        return power + (np.log(self.shape) - np.log(self._unit))  # type: ignore[no-any-return]

    def _logpdf(self, x: Array, /) -> Array:
        return self._log_hazard(x) + self._logsf(x)

    def _logsf(self, x: Array, /) -> Array:
        z = x / self._unit
        in_logs = (z < TINY) | (z > HUGE)
        return -patch(
            z**self.shape, in_logs, lambda x, unit, k: np.exp(k * log_ratio(x, unit)), x, self._unit, self.shape
        )

    def _logcdf(self, x: Array, /) -> Array:
        log_sf = self._logsf(x)
        return np.where(log_sf < -TINY, log1mexp(log_sf), self.shape * log_ratio(x, self._unit))

    def _hazard(self, x: Array, /) -> Array:
        return np.exp(self._log_hazard(x))

    def _ilogsf(self, log_q: Array, /) -> Array:
        z = (-log_q) ** (1 / self.shape)
        in_logs = (z < TINY) | (z > HUGE)
        return patch(
            self._unit * z,
            in_logs,
            lambda h, unit, k: np.exp(np.log(h) / k + np.log(unit)),
            -log_q,
            self._unit,
            self.shape,
        )

    def _log_moment(self, order: float) -> float:
        return log_gamma_ratio(1.0, order / self.shape)

    def _mode(self) -> float:
        return float(self._unit * max(1 - 1 / self.shape, 0.0) ** (1 / self.shape))

    def _entropy(self) -> float:
        return np.euler_gamma * (1 - 1 / self.shape) + math.log(self._unit) - math.log(self.shape) + 1
