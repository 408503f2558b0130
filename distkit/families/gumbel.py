import math

import attrs
import numpy as np
from numpy.random import Generator

from distkit.families.shared.extreme_value import ExtremeValue
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import TINY
from distkit.parameters import finite, positive


@attrs.frozen
class Gumbel(ExtremeValue):
    """Cdf exp(-exp(-z)) with z = (x - loc) / scale: the law of a maximum.

    In SciPy: `gumbel_r(loc, scale)`.

    Parameters
    ----------
    loc : float, default 0
        The mode; finite.
    scale : float, default 1
        The unit of x; positive.

    Examples
    --------
    >>> round(dk.Gumbel(10, 3).cdf(10), 6)  # 1 / e
    0.367879
    """

    loc: float = attrs.field(default=0.0, validator=finite)
    scale: float = attrs.field(default=1.0, validator=positive)

    _is_smooth = True
    xi = 0.0
    support = (-math.inf, math.inf)

    def _to_standard(self, x: Array) -> Array:
        return (x - self.loc) / self.scale

    def _log_tail_density(self, y: Array) -> Array:
        return -np.log(self.scale) - y  # type: ignore[no-any-return]

    def _from_standard(self, y: Array) -> Array:
        return self.loc + self.scale * y

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return self._from_standard(-np.log(rng.standard_exponential(count) + TINY))
