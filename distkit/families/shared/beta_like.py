"""Distributions in which some increasing function of x is the odds B / (1 - B) of a beta variable B."""

from typing import TYPE_CHECKING

from distkit.distribution.base import Continuous
from distkit.numerics import odds
from distkit.numerics.arrays import Array


class BetaLike(Continuous):
    """Both tails, from `_odds`: the numerator and the denominator of the odds at x, and the two shapes of B."""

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
