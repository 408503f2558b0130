import attrs
import numpy as np

from distkit.families.shared.burr_like import BurrLike
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import HUGE, TINY
from distkit.numerics.elementwise import any_set, outside, patch
from distkit.numerics.logs import log1p, log_quotient
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class Lomax(BurrLike):
    """Survival function (1 + x / scale)^-alpha on x >= 0: a Pareto moved to start at 0.

    In SciPy: `lomax(alpha, scale=scale)`.

    Parameters
    ----------
    alpha : float
        The shape; positive. Moments exist below this order.
    scale : float, default 1
        The unit of x; positive.

    Examples
    --------
    >>> round(dk.Lomax(alpha=2, scale=10).sf(10), 6)  # 2^-2
    0.25
    """

    alpha: float = attrs.field(validator=positive)
    scale: float = attrs.field(default=1.0, validator=positive)

    _is_smooth = True
    c = 1.0

    @property
    def k(self) -> float:
        """Its k as a `Burr` distribution with c = 1, which is `alpha`.

        Examples
        --------
        >>> dk.Lomax(alpha=2).k
        2.0
        """
        return self.alpha

    def _logpdf(self, x: Array, /) -> Array:
        return np.log(self.alpha) - np.log(self.scale) - (self.alpha + 1) * self._log1p_ratio(x)  # type: ignore[no-any-return]

    def _logsf(self, x: Array, /) -> Array:
        return -self.alpha * self._log1p_ratio(x)

    def _log1p_ratio(self, x: Array) -> Array:
        """log(1 + x / scale), even where the quotient overflows."""
        logs = log1p(x / self.scale)
        return patch(logs, logs != logs, log_quotient, x, self.scale)

    def _ilogsf(self, log_q: Array, /) -> Array:
        z = np.expm1(log_q / -self.alpha)
        return super()._ilogsf(log_q) if any_set(outside(z, TINY, HUGE)) else self.scale * z
