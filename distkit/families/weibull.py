import math
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from distkit.families.shared.weibull_like import WeibullLike
from distkit.numerics.arrays import Array
from distkit.numerics.logs import log_ratio
from distkit.numerics.newton import newton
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

        def step(shape: float) -> tuple[float, bool]:
            weights = np.exp(shape * logs)
            total, weighted = weights.sum(), weights * logs
            mean = weighted.sum() / total
            change = (logs.mean() + 1 / shape - mean) / ((weighted * logs).sum() / total - mean**2 + shape**-2)
            return change, abs(change) <= 1e-8 * shape  # the next step would be its square

        # The log of a Weibull draw has a deviation of 1.28 over the shape.
        shape = newton(step, 1.28 / logs.std(), 0.0, math.inf, max_steps=30) if logs.std() else math.inf
        return (
            None
            if math.isnan(shape)
            else {"shape": shape, "scale": data.max() * np.exp(shape * logs).mean() ** (1 / shape)}
        )
