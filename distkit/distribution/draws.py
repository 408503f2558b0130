"""Which method makes the draws of a request."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from distkit.distribution.law import Law
from distkit.errors import ParameterError
from distkit.inverters.base import as_int64
from distkit.numerics.arrays import BLOCK, real_array
from distkit.numerics.lazy import lazy
from distkit.sampling.source import PseudoRandom, Source
from distkit.sampling.streams import CHUNK, draw_in_chunks

#: A stream starts with a small block, so that its first draw is cheap.
_FIRST_BLOCKS = (256, 4096)


class Draws:
    """A source or an inverter means inversion. Otherwise `_sample` serves until a table is faster."""

    def __init__(self, law: Law) -> None:
        self.law = law
        self.dtype = np.dtype(np.int64 if law.lattice else np.float64)

    def sample(self, shape: tuple[int, ...], rng: Generator, source: Source | None) -> NDArray[Any]:
        count, law = math.prod(shape), self.law
        if source is not None:
            return self._invert(source, shape, rng)
        hook = self._hook if law.inverter is None and count < law.table_draws else None
        if hook is not None and 0 < count <= CHUNK:
            draws = self._call(hook, count, rng)
            return draws if len(shape) == 1 else draws.reshape(shape)
        out = np.empty(shape, self.dtype)
        if count and hook is not None:
            draw_in_chunks(lambda part, rng: np.copyto(part, self._call(hook, part.size, rng)), out, rng)
        elif count:
            draw_in_chunks(
                law.lower.for_size(count, min(law.table_draws, law.table_quantiles)).draw, out, rng
            )
        return out

    def _invert(self, source: Source, shape: tuple[int, ...], rng: Generator) -> NDArray[Any]:
        if not isinstance(source, Source):
            raise ParameterError(f"source must be a distkit.Source such as PseudoRandom(), got {source!r}")
        uniforms = real_array(source.uniforms(shape[0] if len(shape) == 1 else shape, rng=rng), "uniforms")
        if uniforms.shape != shape:
            raise ParameterError(f"{source!r} must give uniforms of shape {shape}, got {uniforms.shape}")
        # Another source may keep its array, so only ours is overwritten.
        flat = uniforms.astype(np.float64, order="C", copy=type(source) is not PseudoRandom).reshape(-1)
        if flat.size:
            self.law.lower.for_size(flat.size, self.law.table_quantiles).transform(
                flat, flat.view(self.dtype)
            )
        return flat.view(self.dtype).reshape(shape)

    @lazy
    def _hook(self) -> Callable[[int, Generator], Any] | None:
        hook = self.law.hooks.get("sample")
        if hook is None or self.law.attributes["sample"] == "_sample":
            return hook
        # A plain class's `sample` can serve a seeded stream only if it takes the generator.
        if "rng" in inspect.signature(hook).parameters:
            return lambda count, rng: hook(count, rng=rng)
        return None if self.law.is_defined else lambda count, _: hook(count)

    def _call(self, hook: Callable[[int, Generator], Any], count: int, rng: Generator) -> NDArray[Any]:
        draws = np.asarray(hook(count, rng))
        if draws.shape != (count,) or draws.dtype.kind not in "biuf":
            raise ParameterError(
                f"{self.law.label('sample')} must return {count} real numbers, got {draws.dtype} of shape {draws.shape}"
            )
        if draws.dtype is self.dtype:
            return draws
        if not self.law.lattice:
            return draws.astype(np.float64)
        if (draws != np.floor(draws)).any():
            raise ParameterError(f"{self.law.label('sample')} must return whole numbers on a Discrete")
        return as_int64(draws)


def stream(sample: Callable[[int], NDArray[Any]]) -> Iterator[Any]:
    """Scalars without end. Between blocks no Python code runs, so a draw costs only its `next`."""
    sizes = itertools.chain(_FIRST_BLOCKS, itertools.repeat(BLOCK))
    return itertools.chain.from_iterable(sample(size).tolist() for size in sizes)
