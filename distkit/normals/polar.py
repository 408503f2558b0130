"""Marsaglia and Bray 1964, "A convenient method for generating normal variables"."""

import attrs
import numpy as np
from numpy.random import Generator

from distkit.normals.base import NormalGenerator
from distkit.normals.rejection import fill_by_rejection
from distkit.numerics.arrays import Array
from distkit.sampling.streams import as_shape


@attrs.frozen
class Polar(NormalGenerator):
    """Box-Muller without the sine and cosine: the angle comes from a point that falls in the unit disc."""

    def draw(self, count: int, rng: Generator) -> Array:
        def accepted(tries: int) -> Array:
            x, y = rng.uniform(-1, 1, (2, tries // 2 + 1))
            square = x * x + y * y
            inside = np.flatnonzero((square < 1) & (square > 0))
            square = square[inside]
            stretch = np.sqrt(-2 * np.log(square) / square)
            return np.concatenate([x[inside] * stretch, y[inside] * stretch])

        return fill_by_rejection(np.empty(as_shape(count)), accepted, acceptance=np.pi / 4)
