"""Laws that are a beta law in terms of some odds."""

from typing import TYPE_CHECKING

from distkit.distribution.base import Continuous
from distkit.numerics import odds
from distkit.numerics.arrays import Array


class ByOdds(Continuous):
    """Both tails, from `_odds`: the top and the bottom of the odds at x, and the beta law's two shapes."""

    if TYPE_CHECKING:

        def _odds(self, x: Array) -> tuple[Array, Array, float, float]: ...

    def _cdf(self, x: Array, /) -> Array:
        return odds.tail(*self._odds(x), upper=False, log=False)

    def _sf(self, x: Array, /) -> Array:
        return odds.tail(*self._odds(x), upper=True, log=False)

    def _logcdf(self, x: Array, /) -> Array:
        return odds.tail(*self._odds(x), upper=False, log=True)

    def _logsf(self, x: Array, /) -> Array:
        return odds.tail(*self._odds(x), upper=True, log=True)
