import math

import attrs

from distkit.families.shared.extreme_value import ExtremeValue
from distkit.numerics.arrays import Array
from distkit.parameters import finite, positive


@attrs.frozen
class Gumbel(ExtremeValue):
    """Cdf exp(-exp(-z)) with z = (x - loc) / scale: the law of a maximum.

    In SciPy: `gumbel_r(loc, scale)`.
    """

    loc: float = attrs.field(default=0.0, validator=finite)
    scale: float = attrs.field(default=1.0, validator=positive)

    xi = 0.0
    support = (-math.inf, math.inf)

    def _reduced(self, x: Array) -> Array:
        return (x - self.loc) / self.scale

    def _restored(self, y: Array) -> Array:
        return self.loc + self.scale * y
