from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from distkit.families.shared.weibull_like import WeibullLike
from distkit.numerics.arrays import Array
from distkit.numerics.logs import log_ratio
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class Weibull(WeibullLike):
    """Survival function exp(-(x / scale)^shape) on x >= 0.

    In SciPy: `weibull_min(shape, scale=scale)`.

    Parameters
    ----------
    shape : float
        Positive. The hazard falls with x if it is below 1, and rises if it is above.
    scale : float, default 1
        Where the survival function is 1 / e; positive.

    Examples
    --------
    >>> round(dk.Weibull(shape=2, scale=10).sf(20), 6)  # exp(-4)
    0.018316
    """

    shape: float = attrs.field(validator=positive)
    scale: float = attrs.field(default=1.0, validator=positive)

    _is_smooth = True

    @property
    def _unit(self) -> float:
        return self.scale

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return self._ilogsf(-rng.standard_exponential(count))

    @classmethod
    def _likeliest(cls, data: Array, fixed: dict[str, Any], /) -> dict[str, Any] | None:
        """Newton's method on the shape's profile likelihood, whose score rises."""
        if fixed:
            return None
        logs = log_ratio(data, data.max())
        shape = 1.28 / logs.std()  # the log of a Weibull draw has this deviation, over the shape
        for _ in range(30):
            weights = np.exp(shape * logs)
            total, weighted = weights.sum(), weights * logs
            mean = weighted.sum() / total
            step = (mean - logs.mean() - 1 / shape) / ((weighted * logs).sum() / total - mean**2 + shape**-2)
            if not abs(step) > 1e-12 * shape:
                return {"shape": shape, "scale": data.max() * (total / data.size) ** (1 / shape)}
            shape = max(shape - step, shape / 2)
        return None
