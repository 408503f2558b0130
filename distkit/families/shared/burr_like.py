"""The Burr law of type XII, and its special cases."""

import math
from typing import TYPE_CHECKING

import numpy as np
import scipy

from distkit.families.shared.raw_moments import RawMoments, log_gamma_ratio
from distkit.numerics.arrays import Array, patch
from distkit.numerics.doubles import HUGE, TINY
from distkit.numerics.logs import log1mexp, log_ratio


class BurrLike(RawMoments):
    """Survival function (1 + (x / scale)^c)^-k."""

    support = (0.0, math.inf)

    if TYPE_CHECKING:

        @property
        def c(self) -> float: ...
        @property
        def k(self) -> float: ...
        @property
        def scale(self) -> float: ...

    @property
    def _unit(self) -> float:
        return self.scale

    def _log_hazard(self, x: Array) -> Array:
        log_z = log_ratio(x, self.scale)
        power = np.where(log_z > 0, -log_z, np.where(self.c == 1, 0.0, (self.c - 1) * log_z))
        return power - np.log1p(np.exp(-self.c * np.abs(log_z))) + (np.log(self.c * self.k) - np.log(self.scale))  # type: ignore[no-any-return]

    def _logpdf(self, x: Array, /) -> Array:
        return self._log_hazard(x) + self._logsf(x)

    def _logsf(self, x: Array, /) -> Array:
        power = (x / self.scale) ** self.c
        # A steep power would multiply the rounding of the quotient.
        in_logs = (power > HUGE) | (x / self.scale < TINY) | (self.c > 4)
        return -self.k * patch(
            np.log1p(power), in_logs, lambda x, c, s: np.logaddexp(0, c * log_ratio(x, s)), x, self.c, self.scale
        )

    def _logcdf(self, x: Array, /) -> Array:
        log_sf = self._logsf(x)
        return np.where(
            log_sf < -TINY * np.maximum(self.k, 1), log1mexp(log_sf), np.log(self.k) + self.c * log_ratio(x, self.scale)
        )

    def _hazard(self, x: Array, /) -> Array:
        return np.exp(self._log_hazard(x))

    def _ilogsf(self, log_q: Array, /) -> Array:
        rise = -log_q / self.k
        log_z = np.where(rise > TINY, rise + log1mexp(-rise), np.log(-log_q) - np.log(self.k)) / self.c
        return np.where(np.abs(log_z) < 700, self.scale * np.exp(log_z), np.exp(log_z + np.log(self.scale)))

    def _log_moment(self, order: float) -> float:
        return log_gamma_ratio(1.0, order / self.c) + log_gamma_ratio(self.k, -order / self.c)

    def _mode(self) -> float:
        return float(self.scale * (max(self.c - 1, 0.0) / (self.k * self.c + 1)) ** (1 / self.c))

    def _entropy(self) -> float:
        mean_log = (scipy.special.digamma(1) - scipy.special.digamma(self.k)) / self.c
        return float(math.log(self.scale) - math.log(self.c * self.k) - (self.c - 1) * mean_log + 1 + 1 / self.k)
