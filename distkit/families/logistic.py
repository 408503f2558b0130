import math

import attrs
import numpy as np
import scipy

from distkit.families.shared.symmetric import Symmetric
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import TINY
from distkit.parameters import finite, positive


@attrs.frozen
class Logistic(Symmetric):
    """Cdf 1 / (1 + exp(-z)) with z = (x - loc) / scale.

    In SciPy: `logistic(loc, scale)`.
    """

    loc: float = attrs.field(default=0.0, validator=finite)
    scale: float = attrs.field(default=1.0, validator=positive)

    def _log_density(self, z: Array) -> Array:
        return -z - 2 * np.log1p(np.exp(-z))  # type: ignore[no-any-return]

    def _beyond(self, z: Array) -> Array:
        return scipy.special.expit(-z)

    def _log_beyond(self, z: Array) -> Array:
        return scipy.special.log_expit(-z)

    def _distance(self, tail: Array) -> Array:
        return np.log1p((1 - 2 * tail) / np.maximum(tail, TINY)) + np.log(np.maximum(TINY / tail, 1))

    def _hazard(self, x: Array, /) -> Array:
        return self._cdf(x) / self.scale

    def _std(self) -> float:
        return math.pi / math.sqrt(3) * self.scale

    def _kurtosis(self) -> float:
        return 1.2

    def _entropy(self) -> float:
        return 2 + math.log(self.scale)
