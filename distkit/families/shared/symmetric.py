"""A law that is its own mirror image."""

from typing import TYPE_CHECKING

import numpy as np

from distkit.distribution.base import Continuous
from distkit.numerics.arrays import Array
from distkit.numerics.elementwise import any_set, choose, lesser, with_sign
from distkit.numerics.logs import MAX_LOG, log1p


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
        size = abs(z)
        small = self._beyond(size)
        if not log:
            return np.signbit(z) + with_sign(small, z)
        logs = choose(z > 0, np.log(small), log1p(-small))
        return choose(logs > -MAX_LOG, logs, self._log_beyond(size)) if any_set(logs <= -MAX_LOG) else logs

    def _standard_quantile(self, p: Array) -> Array:
        return with_sign(self._distance(lesser(p, 1 - p)), p - 0.5)

    def _logpdf(self, x: Array, /) -> Array:
        return self._log_density(abs((x - self.loc) / self.scale)) - np.log(self.scale)  # type: ignore[no-any-return]

    def _cdf(self, x: Array, /) -> Array:
        return self._tail((self.loc - x) / self.scale, False)

    def _sf(self, x: Array, /) -> Array:
        return self._tail((x - self.loc) / self.scale, False)

    def _logcdf(self, x: Array, /) -> Array:
        return self._tail((self.loc - x) / self.scale, True)

    def _logsf(self, x: Array, /) -> Array:
        return self._tail((x - self.loc) / self.scale, True)

    def _ppf(self, p: Array, /) -> Array:
        return self.loc + self.scale * self._standard_quantile(p)

    def _isf(self, q: Array, /) -> Array:
        return self.loc - self.scale * self._standard_quantile(q)

    def _mean(self) -> float:
        return self.loc

    def _skewness(self) -> float:
        return 0.0

    def _mode(self) -> float:
        return self.loc
