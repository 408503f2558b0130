"""The randomness of one `sample` call: a generator for each chunk of draws and, with a source, a table of uniforms."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

import attrs
import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array
from distkit.sampling.layout import Layout
from distkit.sampling.streams import CHUNK, draw_uniforms


class Design(Protocol):
    """The uniforms of a whole `sample` call. It must pickle, and give the same rows whichever worker asks."""

    def __call__(self, dimensions: range, rows: slice, rng: Generator) -> Array:
        """A new array with one row per dimension. `rng` is the stream of the chunk that holds `rows`."""


class OrderedDesign(ABC):
    """A design, such as Sobol's, whose rows come in a fixed pattern. Unless only a mean is taken, they are shuffled."""

    @abstractmethod
    def shuffled(self, rows: slice, rng: Generator) -> Design:
        """The design of one chunk, with each column's rows in random order."""


def independent(dimensions: range, rows: slice, rng: Generator) -> Array:
    """The design of independent uniforms."""
    out = np.empty((len(dimensions), rows.stop - rows.start))
    draw_uniforms(out.reshape(-1), rng)
    return out


@attrs.define
class Feed:
    """What a sampler needs to draw one chunk. With a design, each distribution in a model takes its next dimension."""

    rng: Generator
    #: Where the chunk lies among all the draws.
    rows: slice
    #: The number of draws in all chunks, by which a distribution chooses its method.
    total: int
    #: Set if a source was given, which means that everything is drawn by inversion.
    design: Design | None = None
    #: How many dimensions the design has, and how many have been taken.
    dimensions: int | None = None
    used: int = 0
    #: Whether `then` built the sampler from this chunk's draws, so that its array parameters have a row for each.
    aligned: bool = False
    #: If set, each `map` and `then` leaves here a check of its function, to be run after the draws.
    probes: list[Callable[[], None]] | None = None

    @property
    def count(self) -> int:
        return int(self.rows.stop - self.rows.start)

    def uniforms(self, width: int = 1) -> Array:
        self.used += width
        if self.dimensions is not None and self.used > self.dimensions:
            self.require_same_inputs()
        return (self.design or independent)(range(self.used - width, self.used), self.rows, self.rng)

    def require_same_inputs(self) -> None:
        if self.dimensions is not None and self.used != self.dimensions:
            raise ParameterError(
                f"with a source, the function given to `then` must build the same number of inputs each time, but the "
                f"model had {self.dimensions} and now has {self.used}"
            )


def draw_seed(rng: Generator) -> list[int]:
    return rng.integers(0, 2**64, 4, dtype=np.uint64).tolist()  # type: ignore[no-any-return]


@attrs.frozen
class Plan:
    """The chunks of one `sample` call, from which any worker can make the `Feed` of any chunk.

    For a single chunk, `seed` is the caller's generator. For more, it is four words drawn from that generator, which
    seed an SFC64 stream, NumPy's fastest, for each chunk. `Generator.spawn` would ignore the generator's state.
    """

    layout: Layout
    seed: Generator | list[int]
    design: Design | None = None
    dimensions: int | None = None
    #: Whether the caller sees the order of the draws.
    shuffle: bool = True
    #: False if more draws follow, as when `estimate` makes a plan for each of several independent replicates.
    is_last: bool = True

    @classmethod
    def of(cls, layout: Layout, rng: Generator, design: Design | None = None, dimensions: int | None = None) -> "Plan":
        return cls(layout, rng if layout.total <= CHUNK else draw_seed(rng), design, dimensions)

    @property
    def total(self) -> int:
        return self.layout.total

    @property
    def chunks(self) -> range:
        return self.layout.chunks

    def rows(self, index: int) -> slice:
        return self.layout.rows(index)

    def feed(self, index: int) -> Feed:
        seed, rows, design = self.seed, self.rows(index), self.design
        rng = seed if isinstance(seed, Generator) else Generator(SFC64(SeedSequence(seed, spawn_key=(index,))))
        if design is not None and self.shuffle and isinstance(design, OrderedDesign):
            design = design.shuffled(rows, rng)
        return Feed(rng, rows, self.total, design, self.dimensions)
