"""A law that is its own mirror image."""

from typing import TYPE_CHECKING

import numpy as np

from distkit.distribution.base import Continuous
from distkit.numerics.arrays import Array


class Symmetric(Continuous):
    """A law given by one half of its standard form, at z = |x - loc| / scale."""

    if TYPE_CHECKING:

        @property
        def loc(self) -> float: ...
        @property
        def scale(self) -> float: ...

    def _log_density(self, z: Array) -> Array:
        raise NotImplementedError

    def _log_beyond(self, z: Array) -> Array:
        raise NotImplementedError

    def _beyond(self, z: Array) -> Array:
        raise NotImplementedError

    def _distance(self, tail: Array) -> Array:
        """The z with this much mass, at most 1/2, beyond it."""
        raise NotImplementedError

    def _tail(self, z: Array, log: bool) -> Array:
        """The standard form's upper tail."""
        small = self._beyond(np.abs(z))
        if log:
            return np.where(z > 0, self._log_beyond(np.abs(z)), np.log1p(-small))
        return np.where(z > 0, small, 1 - small)

    def _logpdf(self, x: Array, /) -> Array:
        return self._log_density(np.abs((x - self.loc) / self.scale)) - np.log(self.scale)  # type: ignore[no-any-return]

    def _cdf(self, x: Array, /) -> Array:
        return self._tail((self.loc - x) / self.scale, False)

    def _sf(self, x: Array, /) -> Array:
        return self._tail((x - self.loc) / self.scale, False)

    def _logcdf(self, x: Array, /) -> Array:
        return self._tail((self.loc - x) / self.scale, True)

    def _logsf(self, x: Array, /) -> Array:
        return self._tail((x - self.loc) / self.scale, True)

    def _ppf(self, p: Array, /) -> Array:
        return self.loc + self.scale * np.copysign(self._distance(np.minimum(p, 1 - p)), p - 0.5)

    def _isf(self, q: Array, /) -> Array:
        return self.loc + self.scale * np.copysign(self._distance(np.minimum(q, 1 - q)), 0.5 - q)

    def _mean(self) -> float:
        return self.loc

    def _skewness(self) -> float:
        return 0.0

    def _mode(self) -> float:
        return self.loc
