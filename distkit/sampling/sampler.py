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

from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import Array, quietly
from distkit.sampling.batches import as_batch, concatenate, each_array, reshape, single_draw
from distkit.sampling.layout import Layout
from distkit.sampling.plan import Feed, Plan, independent
from distkit.sampling.probe import ROWS, Positions, Probe, first_rows, on_a_few_rows
from distkit.sampling.source import Source, require_source
from distkit.sampling.streams import Seed, Size, as_shape
from distkit.sampling.workers import Workers, in_order, require_workers

T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")
U = TypeVar("U")
#: Chunks in one message to an executor: 8 MB for a single input.
_CHUNKS_PER_TASK = 4
#: The attribute that marks a sampler whose `map` and `then` functions are known to treat each row on its own.
_PROBED = "_dk_probed"


class Sampler(ABC, Generic[T_co]):
    """Anything that draws, such as a distribution. A subclass defines `_sample(self, count, rng)`.

    The type parameter is that of a batch of draws: an array, a pandas Series or a DataFrame with a row for each draw,
    or a dict or tuple of them.

    Examples
    --------
    >>> class TwoDice(dk.Sampler):
    ...     def _sample(self, count, rng):
    ...         return rng.integers(1, 7, (count, 2))
    >>> TwoDice().sample(5, rng=1).shape
    (5, 2)
    """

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
        """One draw, or a batch of them.

        Parameters
        ----------
        size : int or tuple of int, optional
            The leading shape of each array; a pandas object gets an index level for each axis. By default one draw is
            made, with a Python scalar in place of each column, and a dict in place of a DataFrame.
        rng : seed, optional
            Whatever `numpy.random.default_rng` takes. By default, fresh entropy.
        source : Source, optional
            If given, every distribution draws by inverting its uniforms.
        workers : int or Executor, default 1
            A positive number of threads, or an executor. The result is the same for every choice.

        Examples
        --------
        >>> dk.Joint({"x": dk.Normal(), "n": dk.Poisson(3)}).sample((4, 2), rng=1)["n"].shape
        (4, 2)
        """
        shape = () if size is None else as_shape(size)
        require_workers(workers)
        plan = self._dk_plan(shape, np.random.default_rng(rng), source)
        draws = self._dk_chunk(plan, 0) if len(plan.chunks) == 1 else self._dk_gather(plan, workers)
        return each_array(single_draw if size is None else partial(reshape, plan.layout, shape), draws)

    def map(self, function: Callable[[T_co], U]) -> "Sampler[U]":
        """The sampler of `function`'s results.

        Parameters
        ----------
        function : callable
            From a batch of draws to a batch with as many rows. It must treat each row on its own: at first use it is
            tried again on 16 rows, and one like `x - x.mean()` is a `ParameterError`. A dict, a tuple, a Series or a
            DataFrame keeps its type, with pandas rows numbered from 0. Anything else, a list too, becomes an array.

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
        """How many uniforms one draw takes, found by a trial run."""
        trial = Feed(np.random.default_rng(0), slice(0, 2), 2, independent)
        self._dk_draw(trial)
        return trial.used

    def _dk_plan(self, shape: tuple[int, ...], rng: Generator, source: Source | None) -> Plan:
        if source is None:
            return Plan.of(Layout(math.prod(shape)), rng)
        require_source(source)
        layout, dimensions = source._dk_layout(shape), self._dk_dimensions()
        return Plan.of(layout, rng, source._dk_design(layout, dimensions, rng), dimensions)

    def _dk_chunk(self, plan: Plan, index: int) -> T_co:
        feed = plan.feed(index)
        # The check calls users' functions again, so it follows the last chunk, in case one has its own generator.
        if plan.is_last and _PROBED not in vars(self) and feed.rows.stop == plan.total:
            feed.probes = []
        draws = self._dk_draw(feed)
        feed.require_same_inputs()
        if feed.probes:
            self._dk_probe(feed)
        return draws

    def _dk_probe(self, feed: Feed) -> None:
        """Raise if a function given to `map` or `then` does not treat each row on its own."""
        if feed.count < ROWS:
            feed = Feed(np.random.default_rng(0), slice(0, ROWS), ROWS, feed.design and independent, probes=[])
            with on_a_few_rows("a model"):
                self._dk_draw(feed)
        for probe in feed.probes or ():
            probe()
        vars(self)[_PROBED] = True

    def _dk_gather(self, plan: Plan, workers: Workers) -> Any:
        """The draws of all the chunks."""
        with in_order(partial(Sampler._dk_chunk, self, plan), plan.chunks, workers, _CHUNKS_PER_TASK) as chunks:
            return concatenate(chunks, plan.layout, self)


class Model(Sampler[T]):
    """A sampler that is made of others. It defines `_dk_draw`, and so can pass a source's uniforms on to them."""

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
    """The result of `Sampler.map`."""

    inner: Sampler[Any]
    function: Callable[[Any], T] = attrs.field(validator=_require_function)

    def _dk_draw(self, feed: Feed) -> T:
        draws = self.inner._dk_draw(feed)
        if feed.probes is None:
            return self._apply(draws, feed.count)
        inputs, result = first_rows(draws), self._apply(draws, feed.count)
        label = f"the function given to map, {_name(self.function)},"
        probe = Probe(label, lambda some, rows: self._apply(some, rows.size), inputs, first_rows(result))
        feed.probes.append(probe.run)
        return result

    def _apply(self, draws: Any, count: int) -> T:
        return as_batch(self.function(draws), count, "the function given to map")  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"{self.inner!r}.map({_name(self.function)})"


@attrs.frozen(repr=False)
class Chained(Model[T]):
    """The result of `Sampler.then`."""

    inner: Sampler[Any]
    function: Callable[[Any], Sampler[T]] = attrs.field(validator=_require_function)

    def _dk_draw(self, feed: Feed) -> T:
        draws = self.inner._dk_draw(feed)
        inputs = None if feed.probes is None else first_rows(draws)
        # A `map` inside the new sampler may close over these draws, so only the whole function is checked.
        aligned = attrs.evolve(feed, aligned=True, probes=None)
        result = self._following(draws)._dk_draw(aligned)
        feed.used = aligned.used
        if feed.probes is not None:
            label, rng = f"the function given to then, {_name(self.function)},", np.random.default_rng(0)
            feed.probes.append(Probe(label, partial(self._redraw, rng), inputs, first_rows(result)).run)
        return result

    def _following(self, draws: Any) -> Sampler[T]:
        following = self.function(draws)
        if not isinstance(following, Sampler):
            raise ParameterError(f"the function given to then must return a Sampler, got {following!r:.80}; use map")
        return following

    def _redraw(self, rng: Generator, draws: Any, rows: Positions) -> T:
        """Draw for some rows, with uniforms that depend on the row's position alone, so that two trials compare.

        If the sampler cannot draw by inversion, plain draws still reveal array parameters of the wrong length.
        """
        following, feed = self._following(draws), partial(Feed, rng, slice(0, rows.size), rows.size, aligned=True)
        with contextlib.suppress(ParameterError, NumericalError, TypeError):
            return following._dk_draw(feed(partial(_uniforms_of_rows, rows)))
        return following._dk_draw(feed())

    def __repr__(self) -> str:
        return f"{self.inner!r}.then({_name(self.function)})"


def _uniforms_of_rows(rows: Positions, dimensions: range, *_: object) -> Array:
    streams = (np.random.default_rng([row, dimensions.start]) for row in rows.tolist())
    return np.hstack([independent(dimensions, slice(0, 1), stream) for stream in streams])
