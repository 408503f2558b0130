"""Seeds, sizes, random bits and uniforms that are never 0 or 1."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.random import SFC64, BitGenerator, Generator, SeedSequence
from numpy.typing import NDArray

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, IntArray, spans

#: Whatever `numpy.random.default_rng` takes.
Seed: TypeAlias = int | np.integer[Any] | Sequence[int] | NDArray[Any] | SeedSequence | BitGenerator | Generator | None
#: A number of draws, or the shape of an array of them.
Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
#: Fills a one-dimensional array with draws.
Draw: TypeAlias = Callable[[NDArray[Any], Generator], None]

#: Draws are made in chunks of this many, each from its own stream, so seeded output depends on it. Seeding a stream
#: takes 20 µs, which is 2% of the cheapest chunk.
CHUNK = 2**18
#: NumPy's uniforms are multiples of 2^-53; the one that would be 0 moves to the middle of its cell.
LEAST_UNIFORM = 2.0**-54
GREATEST_UNIFORM = 1 - 2.0**-53


def as_shape(size: Size) -> tuple[int, ...]:
    if type(size) is int and size >= 0:
        return (size,)
    lengths: Any = size if np.iterable(size) else (size,)
    try:
        shape = tuple(map(operator.index, lengths))
    except TypeError:
        raise ParameterError(f"size must be an integer or a tuple of integers, got {size!r}") from None
    if min(shape, default=0) < 0:
        raise ParameterError(f"size must not be negative, got {size!r}")
    return shape


def draw_uniforms(out: Array, rng: Generator) -> None:
    """Fill `out` with uniforms that are never 0 or 1."""
    for span in spans(out.size):
        block = rng.random(out=out[span])
        np.maximum(block, LEAST_UNIFORM, out=block)


def draw_words(count: int, rng: Generator) -> IntArray:
    """Words of 64 random bits."""
    if type(rng.bit_generator) is SFC64:  # a quarter faster, but other generators' raw words can be 32 bits
        return rng.bit_generator.random_raw(count).view(np.int64)
    return rng.integers(0, 2**64, count, dtype=np.uint64).view(np.int64)
