"""Laws that are a standard normal in terms of some rising function of x."""

from typing import TYPE_CHECKING

import scipy

from distkit.distribution.base import Continuous
from distkit.numerics import normal
from distkit.numerics.arrays import Array


class NormalLike(Continuous):
    """Tails and quantiles, from `_to_standard` and its inverse, `_from_standard`."""

    if TYPE_CHECKING:

        def _to_standard(self, x: Array) -> Array: ...
        def _from_standard(self, z: Array) -> Array: ...

    def _cdf(self, x: Array, /) -> Array:
        return scipy.special.ndtr(self._to_standard(x))

    def _sf(self, x: Array, /) -> Array:
        return scipy.special.ndtr(-self._to_standard(x))

    def _logcdf(self, x: Array, /) -> Array:
        return scipy.special.log_ndtr(self._to_standard(x))

    def _logsf(self, x: Array, /) -> Array:
        return scipy.special.log_ndtr(-self._to_standard(x))

    def _ppf(self, p: Array, /) -> Array:
        return self._from_standard(scipy.special.ndtri(p))

    def _isf(self, q: Array, /) -> Array:
        return self._from_standard(-scipy.special.ndtri(q))

    def _ilogcdf(self, log_p: Array, /) -> Array:
        return self._from_standard(normal.ilogcdf(log_p))

    def _ilogsf(self, log_q: Array, /) -> Array:
        return self._from_standard(-normal.ilogcdf(log_q))
