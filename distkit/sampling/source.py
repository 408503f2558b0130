"""Sources of the uniforms that inversion turns into draws."""

from abc import ABC, abstractmethod

import attrs
import numpy as np

from distkit.numerics.arrays import Array
from distkit.sampling.streams import Seed, Size, as_shape, draw_in_chunks, draw_uniforms


class Source(ABC):
    """A strategy for the uniforms behind `sample(..., source=)`."""

    @abstractmethod
    def uniforms(self, size: Size, *, rng: Seed = None) -> Array:
        """An array of shape `size`, with every value strictly between 0 and 1."""


@attrs.frozen
class PseudoRandom(Source):
    """Independent uniforms."""

    def uniforms(self, size: Size, *, rng: Seed = None) -> Array:
        out = np.empty(as_shape(size))
        draw_in_chunks(draw_uniforms, out, np.random.default_rng(rng))
        return out
