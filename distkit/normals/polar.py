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
    """Box-Muller without the sine and cosine: the angle comes from a point that falls in the unit disc.

    Examples
    --------
    >>> draws = dk.Normal(10, 2, generator=dk.Polar()).sample(100_000, rng=1)
    >>> round(float(draws.mean()), 1), round(float(draws.std()), 1)
    (10.0, 2.0)
    """

    def draw(self, count: int, rng: Generator) -> Array:
        """Independent standard normals, as a float64 array.

        Parameters
        ----------
        count : int
            How many to draw.
        rng : numpy.random.Generator
            The source of all randomness.

        Examples
        --------
        >>> z = dk.Polar().draw(100_000, np.random.default_rng(1))
        >>> z.shape, round(float(z.std()), 1)
        ((100000,), 1.0)
        """

        def accepted(tries: int) -> Array:
            x, y = rng.uniform(-1, 1, (2, tries // 2 + 1))
            square = x * x + y * y
            inside = np.flatnonzero((square < 1) & (square > 0))
            square = square[inside]
            stretch = np.sqrt(-2 * np.log(square) / square)
            return np.concatenate([x[inside] * stretch, y[inside] * stretch])

        return fill_by_rejection(np.empty(as_shape(count)), accepted, acceptance=np.pi / 4)
