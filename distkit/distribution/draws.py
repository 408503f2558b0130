"""The draws of a request: from the plan's step, until a table is faster."""

import collections
import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from distkit.distribution.lattice_draws import lattice_draws
from distkit.distribution.law import Law
from distkit.distribution.plan import Rule
from distkit.errors import ParameterError
from distkit.numerics.arrays import BLOCK, LONG_BLOCK, spans
from distkit.numerics.lazy import lazy
from distkit.numerics.masks import unmasked
from distkit.sampling.inversion import as_int64
from distkit.sampling.plan import Feed, Plan
from distkit.sampling.streams import CHUNK, Draw
from distkit.sampling.workers import Workers, in_order
from distkit.tables.quantile import QuantileTable

#: A stream starts with a small block, so that its first draw is cheap.
_FIRST_BLOCKS = (256, 4096)


class Draws:
    def __init__(self, law: Law) -> None:
        self.law = law
        self.dtype = np.dtype(np.int64 if law.lattice else np.float64)
        self._hook = self._find_hook() if law.plan.steps["sample"].rule is Rule.HOOK else None
        sizes = law.table_sizes
        self._table_from = sizes.draws if self._hook else min(sizes.draws, sizes.quantiles)
        #: Up to this many draws need no chunks: they are one call of the hook, or of the exact quantile.
        self.direct_limit = min(CHUNK, self._table_from - 1)

    def chunk(self, feed: Feed) -> NDArray[Any]:
        self._fill(out := np.empty(feed.count, self.dtype), feed)
        return out

    def gather(self, plan: Plan, workers: Workers) -> NDArray[Any]:
        """All the chunks, which threads write straight into the result."""
        if plan.total >= self._table_from and self.law.inverter is None:
            self._from_table  # noqa: B018  # built here, so that each thread does not build its own
        out = np.empty(plan.total, self.dtype)
        with in_order(lambda k: self._fill(out[plan.rows(k)], plan.feed(k)), plan.chunks, workers) as done:
            collections.deque(done, maxlen=0)
        return out

    def _fill(self, out: NDArray[Any], feed: Feed) -> None:
        law = self.law
        if feed.design is not None:
            uniforms = feed.uniforms()[0]
            if out.size:
                law.lower.for_size(feed.total).transform(uniforms, out)
        elif not out.size:
            return
        elif feed.total <= self.direct_limit and self._hook:
            out[:] = self.direct(out.size, feed.rng)
        elif feed.total >= self._table_from and law.inverter is None and self._from_table:
            self._from_table(out, feed.rng)
        elif self._hook:
            draw_into: Draw = law.hook("sample_into") if law.has("sample_into") else self._copy_draws
            draw_into(out, feed.rng)
        else:
            law.lower.exact.draw(out, feed.rng)

    def _copy_draws(self, out: NDArray[Any], rng: Generator) -> None:
        for span in spans(out.size, LONG_BLOCK):
            out[span] = self.direct(span.stop - span.start, rng)

    @lazy
    def _from_table(self) -> Draw | None:
        if self.law.lattice:
            return lattice_draws(self.law, has_sampler=self._hook is not None)
        table = self.law.lower.table
        return table.scatter if isinstance(table, QuantileTable) else table.draw

    def _find_hook(self) -> Callable[[int, Generator], Any] | None:
        hook = self.law.hook("sample")
        if self.law.plan.hooks["sample"].attribute == "_sample":
            return hook
        # A plain class's `sample` can serve a seeded stream only if it takes the generator.
        parameters = inspect.signature(hook).parameters
        if "rng" in parameters or any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            return lambda count, rng: hook(count, rng=rng)
        return None if self.law.plan.is_defined else lambda count, _: hook(count)

    def direct(self, count: int, rng: Generator) -> NDArray[Any]:
        draws = self._hook(count, rng) if self._hook else None
        if type(draws) is np.ndarray and draws.dtype is self.dtype and draws.shape == (count,):
            return draws
        if draws is None:
            self.law.lower.exact.draw(draws := np.empty(count, self.dtype), rng)
            return draws
        draws = unmasked(draws, f"the result of {self.law.label('sample')}")
        if draws.shape != (count,) or draws.dtype.kind not in "biuf":
            raise ParameterError(
                f"{self.law.label('sample')} must return {count} real numbers, got {draws.dtype} of shape {draws.shape}"
            )
        if not self.law.lattice:
            return draws.astype(np.float64)
        if (draws != np.floor(draws)).any():
            raise ParameterError(f"{self.law.label('sample')} must return whole numbers on a Discrete")
        return as_int64(draws)


def stream(sample: Callable[[int], Any]) -> Iterator[Any]:
    """Scalars without end. Between blocks no Python code runs, so a draw costs only its `next`."""
    sizes = itertools.chain(_FIRST_BLOCKS, itertools.repeat(BLOCK))
    return itertools.chain.from_iterable(sample(size).tolist() for size in sizes)
