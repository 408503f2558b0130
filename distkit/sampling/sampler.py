"""The base of everything that samples, and the two ways to chain it."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar, overload

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import Array, quietly
from distkit.sampling.batches import as_batch, each_array
from distkit.sampling.layout import Layout
from distkit.sampling.plan import Feed, Plan, independent
from distkit.sampling.probe import ROWS, Positions, Probe, on_a_few_rows, pool
from distkit.sampling.source import Source, require_source
from distkit.sampling.streams import Seed, Size, as_shape
from distkit.sampling.workers import Workers, in_order, require_workers

T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")
U = TypeVar("U")
#: Chunks in one message to an executor: 8 MB for a single input.
CHUNKS_PER_TASK = 4
#: Where a model notes that its functions have passed the probe.
_PROBED = "_dk_probed"


class Sampler(ABC, Generic[T_co]):
    """Something that draws. `T` is a batch of draws: an array with a row per draw, or a dict or tuple of them."""

    @abstractmethod
    def _sample(self, count: int, rng: Generator, /) -> T_co:
        """`count` independent draws, with all randomness taken from `rng`."""

    @overload
    def sample(
        self, size: None = None, *, rng: Seed = None, source: Source | None = None, workers: Workers = 1
    ) -> Any: ...
    @overload
    def sample(self, size: Size, *, rng: Seed = None, source: Source | None = None, workers: Workers = 1) -> T_co: ...
    @quietly
    def sample(
        self, size: Size | None = None, *, rng: Seed = None, source: Source | None = None, workers: Workers = 1
    ) -> Any:
        """One draw, or a batch of shape `size`. The result is the same for every choice of `workers`."""
        shape = () if size is None else as_shape(size)
        require_workers(workers)
        plan = self._dk_plan(shape, np.random.default_rng(rng), source)
        draws = self._dk_chunk(plan, 0) if len(plan.chunks) == 1 else self._dk_gather(plan, workers)
        draws = each_array(partial(plan.layout.arrange, shape), draws)
        return each_array(lambda array: array if array.ndim else array.item(), draws) if size is None else draws

    def map(self, function: Callable[[T_co], U]) -> "Sampler[U]":
        """The sampler of `function`'s results.

        Parameters
        ----------
        function : callable
            From a batch of draws to a batch with as many rows. It must treat each row on its own: at first use it is
            tried again on 16 rows, and one like `x - x.mean()` is a `ParameterError`.

        Examples
        --------
        >>> dk.Uniform(2, 3).map(np.floor).sample(3)
        array([2., 2., 2.])
        """
        return Mapped(self, function)

    def then(self, function: Callable[[T_co], "Sampler[U]"]) -> "Sampler[U]":
        """One draw, for each of these, from the sampler that `function` builds from them.

        Parameters
        ----------
        function : callable
            From a batch of draws to a sampler, in which each `Batch` has a row for each draw. Like the function of
            `map`, it must treat each row on its own.

        Examples
        --------
        >>> dk.Gamma(shape=3).then(lambda rate: dk.Batch(dk.Poisson, rate=rate)).sample(5).shape
        (5,)
        """
        return Chained(self, function)

    def _dk_draw(self, feed: Feed) -> T_co:
        """One chunk."""
        if feed.design is not None:
            raise ParameterError(f"{self!r} draws with `_sample`, not by inversion, so it cannot use a source")
        return as_batch(self._sample(feed.count, feed.rng), feed.count, f"{type(self).__name__}._sample")  # type: ignore[no-any-return]

    def _dk_dimensions(self) -> int:
        """How many inputs the model has, found by a trial run."""
        trial = Feed(np.random.default_rng(0), slice(0, 2), 2, independent)
        self._dk_draw(trial)
        return trial.used

    def _dk_plan(self, shape: tuple[int, ...], rng: Generator, source: Source | None) -> Plan:
        if source is None:
            return Plan.of(Layout(math.prod(shape)), rng)
        require_source(source)
        layout, dimensions = source._layout(shape), self._dk_dimensions()
        return Plan.of(layout, rng, source.design(layout, dimensions, rng), dimensions)

    def _dk_chunk(self, plan: Plan, index: int) -> T_co:
        feed = plan.feed(index)
        # Probing comes last, so that a function with a generator of its own has made all its draws.
        if plan.is_last and _PROBED not in vars(self) and feed.rows.stop == plan.total:
            feed.probes = []
        draws = self._dk_draw(feed)
        feed.require_same_inputs()
        if feed.probes:
            self._dk_probe(feed)
        return draws

    def _dk_probe(self, feed: Feed) -> None:
        if feed.count < ROWS:
            feed = Feed(np.random.default_rng(0), slice(0, ROWS), ROWS, feed.design and independent, probes=[])
            with on_a_few_rows("a model"):
                self._dk_draw(feed)
        for probe in feed.probes or ():
            probe.run()
        vars(self)[_PROBED] = True

    def _dk_gather(self, plan: Plan, workers: Workers) -> Any:
        def stored(whole: NDArray[Any], part: NDArray[Any], rows: slice) -> NDArray[Any]:
            if part.shape[1:] != whole.shape[1:]:
                raise ParameterError(
                    f"every draw must have the same shape, but {self!r} gave {whole.shape[1:]} and then "
                    f"{part.shape[1:]}; pad them to a fixed length"
                )
            whole = whole.astype(np.result_type(whole, part), copy=False)  # a map's type can depend on its values
            whole[rows] = part
            return whole

        out = None
        with in_order(partial(Sampler._dk_chunk, self, plan), plan.chunks, workers, CHUNKS_PER_TASK) as results:
            for index, draws in enumerate(results):
                if out is None:
                    out = each_array(lambda part: np.zeros((plan.total, *part.shape[1:]), part.dtype), draws)
                out = each_array(partial(stored, rows=plan.rows(index)), out, draws)
        return out


class Model(Sampler[T]):
    """A sampler that is made of others, and so draws from a `Feed`."""

    @abstractmethod
    def _dk_draw(self, feed: Feed) -> T: ...

    def _sample(self, count: int, rng: Generator, /) -> T:
        return self._dk_draw(Feed(rng, slice(0, count), count))


def _require_function(_: object, field: "attrs.Attribute[Any]", value: object) -> None:
    if not callable(value):
        raise ParameterError(f"map and then take a function of a batch of draws, got {value!r}")


def _name(function: object) -> str:
    return getattr(function, "__name__", None) or repr(function)


@attrs.frozen(repr=False)
class Mapped(Model[T]):
    inner: Sampler[Any]
    function: Callable[[Any], T] = attrs.field(validator=_require_function)

    def _dk_draw(self, feed: Feed) -> T:
        draws = self.inner._dk_draw(feed)
        if feed.probes is None:
            return self._apply(draws, feed.count)
        inputs, result = pool(draws), self._apply(draws, feed.count)
        label = f"the function given to map, {_name(self.function)},"
        feed.probes.append(Probe(label, lambda some, rows: self._apply(some, rows.size), inputs, pool(result)))
        return result

    def _apply(self, draws: Any, count: int) -> T:
        return as_batch(self.function(draws), count, "the function given to map")  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"{self.inner!r}.map({_name(self.function)})"


@attrs.frozen(repr=False)
class Chained(Model[T]):
    inner: Sampler[Any]
    function: Callable[[Any], Sampler[T]] = attrs.field(validator=_require_function)

    def _dk_draw(self, feed: Feed) -> T:
        draws = self.inner._dk_draw(feed)
        inputs = None if feed.probes is None else pool(draws)
        # A map in there may close over these draws, so it is probed only as a part of the whole function.
        aligned = attrs.evolve(feed, aligned=True, probes=None)
        result = self._following(draws)._dk_draw(aligned)
        feed.used = aligned.used
        if feed.probes is not None:
            evaluate = partial(self._redraw, np.random.default_rng(0))
            feed.probes.append(
                Probe(f"the function given to then, {_name(self.function)},", evaluate, inputs, pool(result))
            )
        return result

    def _following(self, draws: Any) -> Sampler[T]:
        following = self.function(draws)
        if not isinstance(following, Sampler):
            raise ParameterError(
                f"the function given to then must return a Sampler, got {repr(following)[:80]}; use map"
            )
        return following

    def _redraw(self, rng: Generator, draws: Any, rows: Positions) -> T:
        """By inversion, with each row's own uniforms. Failing that, plain draws still show a Batch of fixed length."""
        following, feed = self._following(draws), partial(Feed, rng, slice(0, rows.size), rows.size, aligned=True)
        with contextlib.suppress(ParameterError, NumericalError, TypeError):
            return following._dk_draw(feed(partial(_uniforms_of_rows, rows)))
        return following._dk_draw(feed())

    def __repr__(self) -> str:
        return f"{self.inner!r}.then({_name(self.function)})"


def _uniforms_of_rows(rows: Positions, dimensions: range, *_: object) -> Array:
    streams = (np.random.default_rng([row, dimensions.start]) for row in rows.tolist())
    return np.hstack([independent(dimensions, slice(0, 1), stream) for stream in streams])
