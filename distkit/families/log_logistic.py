import attrs
import numpy as np
from numpy.random import Generator

from distkit.families.shared.burr_like import BurrLike
from distkit.numerics.arrays import Array, Values
from distkit.numerics.doubles import HUGE, TINY
from distkit.numerics.elementwise import branch, outside, patch
from distkit.numerics.logs import STEEP, log_quotient, log_ratio
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class LogLogistic(BurrLike):
    """Survival function 1 / (1 + (x / scale)^shape) on x >= 0.

    In SciPy: `fisk(shape, scale=scale)`.

    Parameters
    ----------
    shape : float
        Positive. Moments exist below this order.
    scale : float, default 1
        The median; positive.

    Examples
    --------
    >>> round(dk.LogLogistic(shape=2).sf(3), 6)  # 1 / (1 + 3²)
    0.1
    """

    shape: float = attrs.field(validator=positive)
    scale: float = attrs.field(default=1.0, validator=positive)

    _is_smooth = True
    k = 1.0

    @property
    def c(self) -> float:
        """Its c as a `Burr` distribution with k = 1, which is `shape`.

        Examples
        --------
        >>> dk.LogLogistic(shape=2).c
        2.0
        """
        return self.shape

    def _cdf(self, x: Array, /) -> Array:
        log_z = branch(self.shape > STEEP, log_ratio, log_quotient, x, self.scale)
        return 1 / (1 + np.exp(-self.shape * log_z))  # type: ignore[no-any-return]

    def _ppf(self, p: Array, /) -> Array:
        return _at_odds(p, 1 - p, self.shape, self.scale)

    def _isf(self, q: Array, /) -> Array:
        return _at_odds(1 - q, q, self.shape, self.scale)

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return self._ppf(rng.random(count) + TINY)


def _at_odds(top: Array, bottom: Array, shape: Values, scale: Values) -> Array:
    def in_logs(top: Array, bottom: Array, shape: Values, scale: Values) -> Array:
        return np.exp(log_ratio(top, bottom) / shape + np.log(scale))

    z = (top / bottom) ** (1 / shape)
    return patch(scale * z, outside(z, TINY, HUGE), in_logs, top, bottom, shape, scale)
