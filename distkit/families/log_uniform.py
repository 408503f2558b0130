import math
from typing import Any

import attrs
import numpy as np
import scipy
from numpy.random import Generator

from distkit.families.shared.checks import require_order
from distkit.families.shared.raw_moments import RawMoments
from distkit.numerics.arrays import Array, Values
from distkit.numerics.elementwise import any_set, full, lesser, patch
from distkit.numerics.lazy import lazy
from distkit.numerics.logs import log_above
from distkit.parameters import positive


@attrs.frozen
class LogUniform(RawMoments):
    """Density 1 / (x log(high / low)) on [low, high].

    In SciPy: `loguniform(low, high)`.
    """

    low: float = attrs.field(validator=positive)
    high: float = attrs.field(validator=positive)

    _is_smooth = True
    _cost = "cheap"

    def __attrs_post_init__(self) -> None:
        require_order(True, low=self.low, high=self.high)

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @lazy
    def _length(self) -> Any:
        return log_above(np.asarray(self.high)[()], self.low)

    def _pdf(self, x: Array, /) -> Array:
        return 1 / self._length / x  # type: ignore[no-any-return]

    def _logpdf(self, x: Array, /) -> Array:
        return -np.log(x) - np.log(self._length)  # type: ignore[no-any-return]

    def _cdf(self, x: Array, /) -> Array:
        return log_above(x, self.low) / self._length  # type: ignore[no-any-return]

    def _sf(self, x: Array, /) -> Array:
        return log_above(full(x, self.high), x) / self._length  # type: ignore[no-any-return]

    def _ppf(self, p: Array, /) -> Array:
        return _along(p, self.low, self.high, self._length)

    def _isf(self, q: Array, /) -> Array:
        return _along(q, self.high, self.low, -self._length)

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return lesser(self._ppf(rng.random(count)), self.high)

    @property
    def _unit(self) -> float:
        return self.high

    def _log_moment(self, order: float) -> float:
        exponent = order * self._length
        return float(np.log(scipy.special.exprel(-abs(exponent))) - min(exponent, 0))

    def _mode(self) -> float:
        return self.low

    def _entropy(self) -> float:
        return (math.log(self.low) + math.log(self.high)) / 2 + math.log(self._length)

    @classmethod
    def _likeliest_ends(cls, data: Array, /) -> dict[str, Any]:
        return {"low": data.min(), "high": data.max()}


def _along(p: Array, start: Values, end: Values, length: Values) -> Array:
    """A long way is measured from its nearer end, since exp costs its argument in ulps."""
    x = start * np.exp(p * length)
    if not any_set(is_long := (length > 30) | (length < -30)):
        return x
    return patch(x, is_long & (p > 0.5), lambda p, end, length: end * np.exp((p - 1) * length), p, end, length)
