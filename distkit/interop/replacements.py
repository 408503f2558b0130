"""Families that distkit does not export, and whose densities in SciPy cannot be built on."""

import math

import attrs
import numpy as np
import scipy

from distkit.derive.inverse import Inverse
from distkit.distribution.base import Continuous, Discrete
from distkit.numerics.arrays import Array
from distkit.numerics.elementwise import branch
from distkit.numerics.lazy import lazy
from distkit.numerics.logs import LOG_SQRT_2PI
from distkit.parameters import finite, positive

#: From this hypot(order, argument) on, four terms of Debye's expansion of the Bessel function I hold 1e-11.
_DEBYE_FROM = 400.0


@attrs.frozen
class Cosine(Continuous):
    """SciPy's 1 + cos(x) cancels at the ends."""

    support = (-math.pi, math.pi)

    def _pdf(self, x: Array, /) -> Array:
        return np.cos(x / 2) ** 2 / math.pi  # type: ignore[no-any-return]


@attrs.frozen
class TukeyLambda(Continuous):
    """Its quantile is its only closed form. SciPy's density comes from inverting that to an absolute 1e-14."""

    power: float = attrs.field(validator=finite)

    @property
    def support(self) -> tuple[float, float]:
        end = 1 / self.power if self.power > 0 else math.inf
        return -end, end

    def _ppf(self, p: Array, /) -> Array:
        return scipy.special.boxcox(p, self.power) - scipy.special.boxcox1p(-p, self.power)  # type: ignore[return-value]

    def _isf(self, q: Array, /) -> Array:
        return -self._ppf(q)

    @lazy
    def _inverse(self) -> Inverse:
        return Inverse(self._ppf, False, False, "the quantile of tukeylambda")

    def _cdf(self, x: Array, /) -> Array:
        return self._inverse(x)

    def _sf(self, x: Array, /) -> Array:
        return self._inverse(-x)

    def _logpdf(self, x: Array, /) -> Array:
        p = self._inverse(-np.abs(x))
        return -np.logaddexp(scipy.special.xlogy(self.power - 1, p), scipy.special.xlog1py(self.power - 1, -p))


@attrs.frozen
class Skellam(Discrete):
    """The difference of two Poisson counts. SciPy's masses can drop to 0 at 1e-125, and slow down as the rates grow."""

    plus: float = attrs.field(validator=positive)
    minus: float = attrs.field(validator=positive)

    @property
    def points(self) -> tuple[float]:
        return (self.plus - self.minus,)

    def _logpmf(self, k: Array, /) -> Array:
        size = np.hypot(k, 2 * math.sqrt(self.plus) * math.sqrt(self.minus))
        rate = np.where(k >= 0, self.plus, self.minus)
        return branch(size < _DEBYE_FROM, self._by_series, self._by_expansion, np.abs(k), rate, size)

    def _by_series(self, order: Array, rate: Array, _: Array) -> Array:
        series = scipy.special.hyp0f1(order + 1, self.plus * self.minus)
        return order * np.log(rate) - scipy.special.gammaln(order + 1) + np.log(series) - (self.plus + self.minus)

    def _by_expansion(self, order: Array, rate: Array, size: Array) -> Array:
        """DLMF 10.41.3, with the exponent written so that its terms vanish at the mean."""
        s = (order / size) ** 2
        terms = (3 - 5 * s) / 24, (81 - 462 * s + 385 * s * s) / 1152
        last = (30375 - 369603 * s + 765765 * s * s - 425425 * s**3) / 414720
        correction = np.log1p((terms[0] + (terms[1] + last / size) / size) / size)
        other = np.where(rate == self.plus, self.minus, self.plus)
        # The two counts are likeliest at `larger` and at rate * other / larger.
        larger = order / 2 + size / 2
        excess = (order - (rate - other)) / (1 + other / larger)  # larger - rate
        log_ratio = np.where(np.abs(excess) < rate / 2, np.log1p(excess / rate), np.log(larger) - np.log(rate))
        exponent = excess * (1 - other / larger) - order * log_ratio
        return exponent + correction - np.log(size) / 2 - LOG_SQRT_2PI


@attrs.frozen
class Zipfian(Discrete):
    """Mass in proportion to k^-power from 1 to `last`. SciPy works out the constant again for every k."""

    power: float
    last: float

    normalized = False

    @property
    def support(self) -> tuple[float, float]:
        return 1.0, self.last

    def _logpmf(self, k: Array, /) -> Array:
        return -self.power * np.log(k)
