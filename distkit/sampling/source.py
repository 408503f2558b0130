"""Sources of the uniforms that inversion turns into draws."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, real_array
from distkit.sampling.plan import Design, Plan, independent
from distkit.sampling.streams import GREATEST_UNIFORM, Seed, Size, as_shape


class Source(ABC):
    """A strategy for the uniforms behind `sample(..., source=)` and `estimate`."""

    #: Draws are independent in groups of this many. None says that only whole designs are.
    group: ClassVar[int | None] = None

    @abstractmethod
    def uniforms(self, size: Size, *, rng: Seed = None) -> Array:
        """An array of shape `size`, with every value strictly between 0 and 1."""

    def design(self, count: int, dimensions: int, rng: Generator) -> Design:
        """The uniforms of a model with several inputs: by default, one call of `uniforms` for each."""
        columns = [real_array(self.uniforms(count, rng=rng), "uniforms") for _ in range(dimensions)]
        for column in columns:
            if column.shape != (count,):
                raise ParameterError(f"{self!r} must give uniforms of shape {(count,)}, got {column.shape}")
        return _Stored(np.array(columns, dtype=np.float64).reshape(dimensions, count))


@attrs.frozen(eq=False)
class _Stored:
    values: Array

    def __call__(self, dimensions: range, rows: slice, rng: Generator) -> Array:
        return self.values[dimensions.start : dimensions.stop, rows].copy()


class Streamed(Source):
    """A source that works out any chunk of its design on demand, so that it needs no memory for the rest."""

    @abstractmethod
    def _design(self, count: int, dimensions: int, rng: Generator) -> Design: ...

    def design(self, count: int, dimensions: int, rng: Generator) -> Design:
        is_overridden = type(self).uniforms is not Streamed.uniforms
        return (super().design if is_overridden else self._design)(count, dimensions, rng)

    def uniforms(self, size: Size, *, rng: Seed = None) -> Array:
        shape, generator = as_shape(size), np.random.default_rng(rng)
        out = np.empty(math.prod(shape))
        for feed in Plan.of(out.size, generator, self._design(out.size, 1, generator)).feeds():
            out[feed.rows] = feed.uniforms()[0]
        return out.reshape(shape)


@attrs.frozen
class PseudoRandom(Streamed):
    """Independent uniforms."""

    group = 1

    def _design(self, count: int, dimensions: int, rng: Generator) -> Design:
        return independent


@attrs.frozen
class Antithetic(Streamed):
    """Each even draw is followed by its mirror image, 1 - u in every dimension. It helps a monotone model."""

    group = 2

    def _design(self, count: int, dimensions: int, rng: Generator) -> Design:
        return _mirrored_pairs


def _mirrored_pairs(dimensions: range, rows: slice, rng: Generator) -> Array:
    out = np.empty((len(dimensions), rows.stop - rows.start))
    out[:, ::2] = first = independent(dimensions, slice(0, (out.shape[1] + 1) // 2), rng)
    out[:, 1::2] = np.minimum(1 - first[:, : out.shape[1] // 2], GREATEST_UNIFORM)
    return out
