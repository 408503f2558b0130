"""A request as chunks, each with its own stream and its own rows of the design."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Protocol

import attrs
import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array
from distkit.sampling.layout import Layout
from distkit.sampling.probe import Probe
from distkit.sampling.streams import CHUNK, draw_uniforms


class Design(Protocol):
    """The uniforms of a whole request. It must pickle, and give the same rows whichever worker asks."""

    def __call__(self, dimensions: range, rows: slice, rng: Generator) -> Array:
        """A new array with one row per dimension. `rng` is the stream of the chunk that holds `rows`."""


class OrderedDesign(ABC):
    """A design whose rows follow a pattern that every call shares. That is harmless only in a mean."""

    @abstractmethod
    def shuffled(self, rows: slice, rng: Generator) -> Design:
        """The design of one chunk, with each column's rows in random order."""


def independent(dimensions: range, rows: slice, rng: Generator) -> Array:
    out = np.empty((len(dimensions), rows.stop - rows.start))
    draw_uniforms(out.reshape(-1), rng)
    return out


@attrs.define
class Feed:
    """The randomness of one chunk. Each input of a model takes the next dimension."""

    rng: Generator
    rows: slice
    #: The size of the whole request, which decides between methods.
    total: int
    #: Set if a source was given, which means that everything is drawn by inversion.
    design: Design | None = None
    dimensions: int | None = None
    used: int = 0
    #: Whether the sampler was built by `then`, from this chunk's own draws.
    aligned: bool = False
    #: If set, each `map` and `then` leaves here a check of its function, to be run after the draws.
    probes: list[Probe] | None = None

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


@attrs.frozen
class Plan:
    """Up to one chunk draws from `seed` itself, a generator. More take their streams from words drawn from it.

    `Generator.spawn` would ignore the generator's state. The streams are SFC64, NumPy's fastest bit generator.
    """

    layout: Layout
    seed: Generator | list[int]
    design: Design | None = None
    dimensions: int | None = None
    #: Whether the caller sees the order of the draws.
    shuffle: bool = True
    #: Whether the request ends with this plan, as it does but for the replicates of an estimate.
    is_last: bool = True

    @classmethod
    def of(
        cls,
        layout: Layout,
        rng: Generator,
        design: Design | None = None,
        dimensions: int | None = None,
        *,
        detach: bool = False,
    ) -> "Plan":
        """With `detach`, even a single chunk gets a stream of its own."""
        own = layout.total <= CHUNK and not detach
        return cls(layout, rng if own else rng.integers(0, 2**64, 4, dtype=np.uint64).tolist(), design, dimensions)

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

    def feeds(self) -> Iterator[Feed]:
        return map(self.feed, self.chunks)
