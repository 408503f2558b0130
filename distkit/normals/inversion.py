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
    """The normal quantile of one uniform: the only generator that keeps the order of its uniforms."""

    def draw(self, count: int, rng: Generator) -> Array:
        out = np.empty(as_shape(count))
        draw_uniforms(out, rng)
        return scipy.special.ndtri(out, out=out)
