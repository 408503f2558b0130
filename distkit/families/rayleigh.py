import math
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from distkit.families.shared.weibull_like import WeibullLike
from distkit.numerics.arrays import Array
from distkit.numerics.elementwise import any_set, choose, outside
from distkit.numerics.logs import log_quotient
from distkit.parameters import positive


@attrs.frozen
class Rayleigh(WeibullLike):
    """Survival function exp(-x² / (2 scale²)) on x >= 0: the length of two independent normals.

    In SciPy: `rayleigh(scale=scale)`.

    Parameters
    ----------
    scale : float
        The mode, which is the standard deviation of each normal; positive.

    Examples
    --------
    >>> round(dk.Rayleigh(1).sf(2), 6)  # exp(-2)
    0.135335
    """

    scale: float = attrs.field(validator=positive)

    _is_smooth = True
    _cost = "cheap"
    shape = 2.0

    @property
    def _unit(self) -> float:
        return math.sqrt(2) * self.scale

    def _pdf(self, x: Array, /) -> Array:
        z = x / self.scale
        standard = z * np.exp(-0.5 * z * z)
        if any_set(underflows := outside(standard, 1e-290, 1.0)):
            return choose(underflows, np.exp(Rayleigh._logpdf(self, x)), standard / self.scale)
        return standard / self.scale

    def _logpdf(self, x: Array, /) -> Array:
        z = x / self.scale
        return log_quotient(x, self.scale) - 0.5 * z * z - np.log(self.scale)  # type: ignore[no-any-return]

    def _logsf(self, x: Array, /) -> Array:
        z = x / self.scale
        return -0.5 * z * z

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return rng.rayleigh(self.scale, count)

    @classmethod
    def _likeliest(cls, data: Array, fixed: dict[str, Any], /) -> dict[str, Any]:
        return {"scale": data.max() * np.sqrt(np.square(data / data.max()).mean() / 2)}
