"""Random bits, open-interval uniforms, and the streams of a large request."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.random import SFC64, BitGenerator, Generator, SeedSequence
from numpy.typing import NDArray

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, IntArray, spans

Seed: TypeAlias = int | np.integer[Any] | Sequence[int] | NDArray[Any] | SeedSequence | BitGenerator | Generator | None
Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
#: Fills a one-dimensional array with draws.
Draw: TypeAlias = Callable[[NDArray[Any], Generator], None]

#: Seeding a stream takes 20 µs, which is 2% of the cheapest draws of this many. Seeded output depends on it.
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


def chunks(count: int, rng: Generator) -> Iterator[tuple[slice, Generator]]:
    """Each chunk of a request with the generator that serves it.

    `Generator.spawn` ignores the generator's state, so the seed is drawn instead. The streams are SFC64, the
    fastest of NumPy's bit generators.
    """
    if count <= CHUNK:
        yield slice(0, count), rng
        return
    entropy = rng.integers(0, 2**64, 4, dtype=np.uint64).tolist()
    for index, span in enumerate(spans(count, CHUNK)):
        yield span, Generator(SFC64(SeedSequence(entropy, spawn_key=(index,))))


def draw_in_chunks(draw: Draw, out: NDArray[Any], rng: Generator) -> None:
    flat = out.reshape(-1)
    for span, stream in chunks(flat.size, rng):
        draw(flat[span], stream)


def draw_uniforms(out: Array, rng: Generator) -> None:
    """Fill `out` with uniforms that are never 0 or 1."""
    for span in spans(out.size):
        block = rng.random(out=out[span])
        np.maximum(block, LEAST_UNIFORM, out=block)


def draw_words(count: int, rng: Generator) -> IntArray:
    """Words of 64 random bits."""
    if type(rng.bit_generator) is SFC64:  # a quarter faster, but other raw words can be 32 bits
        return rng.bit_generator.random_raw(count).view(np.int64)
    return rng.integers(0, 2**64, count, dtype=np.uint64).view(np.int64)
