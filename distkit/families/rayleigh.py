import math
from typing import Any

import attrs
import numpy as np

from distkit.families.shared.weibull_like import WeibullLike
from distkit.numerics.arrays import Array
from distkit.parameters import positive


@attrs.frozen
class Rayleigh(WeibullLike):
    """Survival function exp(-x² / (2 scale²)) on x >= 0: the length of two independent normals.

    In SciPy: `rayleigh(scale=scale)`.
    """

    scale: float = attrs.field(validator=positive)

    shape = 2.0

    @property
    def _unit(self) -> float:
        return math.sqrt(2) * self.scale

    @classmethod
    def _fit(cls, data: Array, fixed: dict[str, Any], /) -> dict[str, Any]:
        return {"scale": data.max() * np.sqrt(np.square(data / data.max()).mean() / 2)}
