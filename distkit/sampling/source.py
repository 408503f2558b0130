"""Sources of the uniforms that inversion turns into draws."""

import functools
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, extent, real_array
from distkit.parameters import array_key
from distkit.sampling.dependence import require_independent
from distkit.sampling.layout import Layout
from distkit.sampling.plan import Design, Plan, independent
from distkit.sampling.streams import GREATEST_UNIFORM, Seed, Size, as_shape


class Source(ABC):
    """A strategy for the uniforms behind `sample(..., source=)` and `estimate`.

    A subclass defines `uniforms` for an integer `size`. It is called once for each input of a model and for each
    column of a request, and calls that depend on one another, as ordered strata do, are a `ParameterError`.

    Examples
    --------
    >>> class Stratified(dk.Source):
    ...     def uniforms(self, size, *, rng=None):
    ...         rng = np.random.default_rng(rng)
    ...         return (rng.permutation(size) + rng.random(size)) / size
    >>> (dk.Normal().sample((100, 3), rng=1, source=Stratified()) > 0).sum(axis=0)
    array([50, 50, 50])
    """

    #: Consecutive groups of this many uniforms are independent of one another. None says that only separate calls are.
    group: ClassVar[int | None] = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        own = inspect.getattr_static(cls, "uniforms")
        # Those of this module take any shape already, and so does one that calls `super()`. Wrapping that would also
        # hide its `__class__` cell from attrs, which must rewrite the cell when it rebuilds a class with slots.
        if inspect.isfunction(own) and own.__globals__ is not globals() and "__class__" not in own.__code__.co_freevars:
            cls.uniforms = _column_by_column(own)  # type: ignore[method-assign]

    @abstractmethod
    def uniforms(self, size: Size, *, rng: Seed = None) -> Array:
        """Values strictly between 0 and 1.

        Parameters
        ----------
        size : int or tuple of int
            The shape of the result. The design runs along the first axis, and each column is randomised on its own.
        rng : seed, optional
            Whatever `numpy.random.default_rng` takes. By default, fresh entropy.

        Examples
        --------
        >>> (dk.LatinHypercube().uniforms((10, 2), rng=1) < 0.3).sum(axis=0)
        array([3, 3])
        """

    def _dk_design(self, layout: Layout, dimensions: int, rng: Generator) -> Design:
        """The uniforms of a model with this many inputs: one call of `uniforms` for each."""
        size = layout.length if layout.width == 1 else (layout.length, layout.width)
        values = np.empty((dimensions, layout.width, layout.length))
        for columns in values:
            columns[:] = _checked(self, self.uniforms, size, rng).T
        calls = values.reshape(dimensions * layout.width, layout.length)
        require_independent(self, calls, functools.partial(_checked, self, self.uniforms, layout.length))
        return StoredDesign(values.reshape(dimensions, layout.total))

    def _dk_layout(self, shape: tuple[int, ...]) -> Layout:
        """Columns along the first axis. Independent uniforms need no columns."""
        total = math.prod(shape)
        return Layout(shape[0], total // shape[0]) if shape and total and self.group != 1 else Layout(total)


def require_source(source: object) -> None:
    if not isinstance(source, Source):
        raise ParameterError(f"source must be a distkit.Source such as PseudoRandom(), got {source!r}")


def _checked(source: Source, uniforms: Callable[..., Any], size: Size, rng: Generator) -> Array:
    values = real_array(uniforms(size, rng=rng), "uniforms").astype(np.float64, copy=False)
    if values.shape != as_shape(size):
        raise ParameterError(f"{source!r} must give uniforms of shape {as_shape(size)}, got {values.shape}")
    for value in extent(values) if values.size else ():
        if not 0 < value < 1:
            raise ParameterError(f"{source!r} must give uniforms strictly between 0 and 1, got {value}")
    return values


def _column_by_column(own: Callable[..., Array]) -> Any:
    """Extend a user's `uniforms` from an integer size to any shape, with one checked call for each column."""

    @functools.wraps(own)
    def uniforms(self: Source, size: Size, *, rng: Seed = None, **options: Any) -> Array:
        shape, generator = as_shape(size), np.random.default_rng(rng)
        layout = self._dk_layout(shape)
        column = functools.partial(_checked, self, functools.partial(own, self, **options), layout.length)
        calls = np.empty((layout.width, layout.length))
        for call in calls:
            call[:] = column(generator)
        require_independent(self, calls, column)
        return layout.arrange(shape, calls.reshape(-1))

    return uniforms


@attrs.frozen
class StoredDesign:
    """The uniforms of a user's source, all held in memory."""

    values: Array = attrs.field(eq=array_key)

    def __call__(self, dimensions: range, rows: slice, rng: Generator) -> Array:
        return self.values[dimensions.start : dimensions.stop, rows].copy()


class BuiltInSource(Source):
    """A source that works out any chunk of its design on demand, so that it needs no memory for the rest."""

    @abstractmethod
    def _dk_own_design(self, layout: Layout, dimensions: int, rng: Generator) -> Design: ...

    def _dk_design(self, layout: Layout, dimensions: int, rng: Generator) -> Design:
        is_overridden = type(self).uniforms is not BuiltInSource.uniforms
        return (super()._dk_design if is_overridden else self._dk_own_design)(layout, dimensions, rng)

    def uniforms(self, size: Size, *, rng: Seed = None) -> Array:
        shape, generator = as_shape(size), np.random.default_rng(rng)
        layout = self._dk_layout(shape)
        out = np.empty(layout.total)
        plan = Plan.of(layout, generator, self._dk_own_design(layout, 1, generator))
        for feed in map(plan.feed, plan.chunks):
            out[feed.rows] = feed.uniforms()[0]
        return layout.arrange(shape, out)


@attrs.frozen
class PseudoRandom(BuiltInSource):
    """Independent uniforms. With one seed, two distributions then share their random numbers.

    Examples
    --------
    >>> light, heavy = (dk.Gamma(shape=a).sample(100, rng=1, source=dk.PseudoRandom()) for a in (2, 3))
    >>> bool((light < heavy).all())
    True
    """

    group = 1

    def _dk_own_design(self, layout: Layout, dimensions: int, rng: Generator) -> Design:
        return independent


@attrs.frozen
class Antithetic(BuiltInSource):
    """Each even row is followed by its mirror image, 1 - u in every dimension. It helps a monotone model.

    Examples
    --------
    >>> dk.Antithetic().uniforms(4, rng=1).reshape(2, 2).sum(axis=1)
    array([1., 1.])
    """

    group = 2

    def _dk_own_design(self, layout: Layout, dimensions: int, rng: Generator) -> Design:
        return functools.partial(_mirrored_pairs, layout)


def _mirrored_pairs(layout: Layout, dimensions: range, rows: slice, rng: Generator) -> Array:
    columns, part = layout.locate(rows)
    out = np.empty((len(dimensions) * len(columns), len(part)))
    out[:, ::2] = first = independent(range(len(out)), slice(0, (len(part) + 1) // 2), rng)
    out[:, 1::2] = np.minimum(1 - first[:, : len(part) // 2], GREATEST_UNIFORM)
    return out.reshape(len(dimensions), rows.stop - rows.start)
