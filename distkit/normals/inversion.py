"""Normals by inverse transform."""

import attrs
import numpy as np
import scipy
from numpy.random import Generator

from distkit.normals.base import NormalGenerator
from distkit.numerics.arrays import Array
from distkit.sampling.streams import as_shape, draw_uniforms


@attrs.frozen
class Inversion(NormalGenerator):
    """The normal quantile of one uniform: the only generator that keeps the order of its uniforms.

    Examples
    --------
    >>> draws = dk.Normal(10, 2, generator=dk.Inversion()).sample(100_000, rng=1)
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
        >>> z = dk.Inversion().draw(100_000, np.random.default_rng(1))
        >>> z.shape, round(float(z.std()), 1)
        ((100000,), 1.0)
        """
        out = np.empty(as_shape(count))
        draw_uniforms(out, rng)
        return scipy.special.ndtri(out, out=out)
