"""The public face of a family with arrays for its parameters."""

import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from distkit.batch.elements import Elements
from distkit.batch.members import split_parameters
from distkit.distribution.base import Discrete, Distribution
from distkit.errors import ParameterError
from distkit.numerics.arrays import BLOCK, LONG_BLOCK, Array, quietly, real_array, run, spans
from distkit.numerics.labels import Labels, axes_of, conflict, is_default
from distkit.numerics.masks import unmasked
from distkit.parameters import abridged, array_key
from distkit.sampling.inversion import as_int64
from distkit.sampling.plan import Feed, independent
from distkit.sampling.sampler import Model

#: Where a batch notes that its elements have been tried alone.
_TRIED = "_dk_tried"
#: A larger change than this is neither rounding nor the tolerance of a solver in a hook.
_MIXED = 1e-4


def _shared_key(shared: dict[str, Any]) -> dict[str, Any]:
    return {name: array_key(value) if isinstance(value, np.ndarray) else value for name, value in shared.items()}


def _joined(labels: dict[int, Labels], name: str, values: object) -> dict[int, Labels]:
    """The labels of each axis, counted from the last as in broadcasting, with those of `values`."""
    for axis, own in enumerate(axes_of(values)[::-1]):
        known = labels.get(axis)
        if known is not None and known.size == own.size and conflict(known, own):
            raise ParameterError(
                f"{name} is not labelled like the parameters before it, and a Batch pairs elements by position; "
                "`reindex` it like them, or pass `.to_numpy()`"
            )
        if known is None or known.size < own.size or (known.size == own.size and is_default(known)):
            labels = labels | {axis: own}
    return labels


@attrs.frozen(init=False, repr=False, slots=False)
class Batch(Model[NDArray[Any]]):
    """One distribution of `family` for each element of its parameters, which broadcast with each argument.

    `sample(size)` has shape `size + shape`. Inside `then`, it makes one draw for each element.

    Parameters
    ----------
    family : type
        A subclass of `Distribution`.
    **parameters : array_like
        Its parameters, each converted as it would be for one element. None may be masked, and pandas objects,
        arguments too, must have their labels in the same order.

    Examples
    --------
    >>> dk.Batch(dk.Uniform, low=0, high=[1, 2]).cdf(0.5)
    array([0.5 , 0.25])
    """

    family: type[Distribution]
    _arrays: dict[str, NDArray[Any]] = attrs.field(
        eq=lambda arrays: frozenset((name, array_key(a)) for name, a in arrays.items())
    )
    _shared: dict[str, Any] = attrs.field(eq=_shared_key, hash=False)
    _labels: dict[int, Labels] = attrs.field(eq=False)

    @quietly
    def __init__(self, family: type[Distribution], /, **parameters: Any) -> None:
        if not (isinstance(family, type) and issubclass(family, Distribution)):
            raise ParameterError(f"Batch takes a family, such as Normal, and its parameters, got {family!r}")
        arrays, shared = split_parameters(family, parameters)
        labels: dict[int, Labels] = {}
        for name in arrays:
            labels = _joined(labels, name, parameters[name])
        self.__attrs_init__(family, arrays, shared, labels)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_labels" in state:
            vars(self).update(state)
        else:  # release 0.2.0 stored the parameters unconverted
            Batch.__init__(self, state["family"], **state["_arrays"], **state["_shared"])

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the parameters, broadcast together.

        Examples
        --------
        >>> dk.Batch(dk.Normal, mu=[[0], [1]], sigma=[1, 2, 3]).shape
        (2, 3)
        """
        return np.broadcast_shapes(*(array.shape for array in self._arrays.values()))

    def pdf(self, x: ArrayLike) -> Array:
        """`Distribution.pdf` of each element.

        Parameters
        ----------
        x : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Uniform, low=0, high=[2, 4]).pdf(1)
        array([0.5 , 0.25])
        """
        return self._dk_evaluate("pdf", x)

    def logpdf(self, x: ArrayLike) -> Array:
        """`Distribution.logpdf` of each element.

        Parameters
        ----------
        x : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Exponential, rate=[1, 1]).logpdf([2, 3])
        array([-2., -3.])
        """
        return self._dk_evaluate("logpdf", x)

    def pmf(self, x: ArrayLike) -> Array:
        """`Distribution.pmf` of each element.

        Parameters
        ----------
        x : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Bernoulli, p=[0.25, 0.5]).pmf(1)
        array([0.25, 0.5 ])
        """
        return self._dk_evaluate("pmf", x)

    def logpmf(self, x: ArrayLike) -> Array:
        """`Distribution.logpmf` of each element.

        Parameters
        ----------
        x : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Poisson, rate=[1, 2]).logpmf(0)
        array([-1., -2.])
        """
        return self._dk_evaluate("logpmf", x)

    def cdf(self, x: ArrayLike) -> Array:
        """`Distribution.cdf` of each element.

        Parameters
        ----------
        x : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Uniform, low=0, high=[2, 4]).cdf(1)
        array([0.5 , 0.25])
        """
        return self._dk_evaluate("cdf", x)

    def logcdf(self, x: ArrayLike) -> Array:
        """`Distribution.logcdf` of each element.

        Parameters
        ----------
        x : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Gumbel, loc=[0, 1]).logcdf([0, 1])
        array([-1., -1.])
        """
        return self._dk_evaluate("logcdf", x)

    def sf(self, x: ArrayLike) -> Array:
        """`Distribution.sf` of each element.

        Parameters
        ----------
        x : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Uniform, low=0, high=[2, 4]).sf(1)
        array([0.5 , 0.75])
        """
        return self._dk_evaluate("sf", x)

    def logsf(self, x: ArrayLike) -> Array:
        """`Distribution.logsf` of each element.

        Parameters
        ----------
        x : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Exponential, rate=[1, 2]).logsf(3)
        array([-3., -6.])
        """
        return self._dk_evaluate("logsf", x)

    def ppf(self, p: ArrayLike) -> Array:
        """`Distribution.ppf` of each element.

        Parameters
        ----------
        p : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Poisson, rate=[3, 30]).ppf(0.5)
        array([ 3., 30.])
        """
        return self._dk_evaluate("ppf", p)

    def isf(self, q: ArrayLike) -> Array:
        """`Distribution.isf` of each element.

        Parameters
        ----------
        q : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Uniform, low=0, high=[4, 8]).isf(0.25)
        array([3., 6.])
        """
        return self._dk_evaluate("isf", q)

    def ilogcdf(self, log_p: ArrayLike) -> Array:
        """`Distribution.ilogcdf` of each element.

        Parameters
        ----------
        log_p : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Gumbel, loc=[1, 2]).ilogcdf(-1)
        array([1., 2.])
        """
        return self._dk_evaluate("ilogcdf", log_p)

    def ilogsf(self, log_q: ArrayLike) -> Array:
        """`Distribution.ilogsf` of each element.

        Parameters
        ----------
        log_q : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Exponential, rate=[1, 2]).ilogsf(-1000)
        array([1000.,  500.])
        """
        return self._dk_evaluate("ilogsf", log_q)

    def hazard(self, x: ArrayLike) -> Array:
        """`Distribution.hazard` of each element.

        Parameters
        ----------
        x : array_like
            It broadcasts with the parameters.

        Examples
        --------
        >>> dk.Batch(dk.Exponential, rate=[1, 2]).hazard(5)
        array([1., 2.])
        """
        return self._dk_evaluate("hazard", x)

    def _dk_draw(self, feed: Feed) -> NDArray[Any]:
        shape = self.shape
        if feed.aligned and shape:
            if shape[0] != feed.count:
                raise ParameterError(
                    f"inside then, a Batch must have a row for each of the {feed.count} draws, got shape {shape}; "
                    "broadcast fixed parameters to a row for each draw, or draw that Batch in a Joint before then"
                )
            shape = shape[1:]
        out = np.empty((feed.count, *shape), np.int64 if issubclass(self.family, Discrete) else np.float64)
        uniforms = None
        if feed.design is not None or self.family._dk_inheritance.attributes.get("sample") != "_sample":
            uniforms = feed.uniforms(math.prod(shape)).T.reshape(-1)
        flat = out.reshape(-1)
        for span, elements in self._blocks(out.shape, LONG_BLOCK):
            count = span.stop - span.start
            draws = elements.hook("sample")(count, feed.rng) if uniforms is None else None
            if draws is None:
                elements.instance._dk_check_inversion(feed.design and "a source")
                p = independent(range(1), span, feed.rng)[0] if uniforms is None else uniforms[span]
                draws = self._checked_apart(elements, "ppf", p, guarded=False)
            if np.shape(draws) != (count,):
                raise ParameterError(
                    f"{self.family.__name__}._sample must return {count} draws, got shape {np.shape(draws)}"
                )
            draws = unmasked(draws, f"the result of {self.family.__name__}._sample")
            flat[span] = as_int64(draws) if out.dtype.kind == "i" else draws
        return out

    def _blocks(self, shape: tuple[int, ...], length: int) -> Iterator[tuple[slice, Elements]]:
        arrays = {name: np.broadcast_to(array, shape) for name, array in self._arrays.items()}
        for span in spans(math.prod(shape), length):
            block = {name: run(array, span) for name, array in arrays.items()}
            yield span, Elements(self.family, span.stop - span.start, block, self._shared)

    @quietly
    def _dk_evaluate(self, name: str, x: ArrayLike) -> Array:
        values = real_array(x, "the argument")
        _joined(self._labels, "the argument", x)
        try:
            values = np.broadcast_to(values, np.broadcast_shapes(values.shape, self.shape))
        except ValueError:
            raise ParameterError(f"an argument of shape {values.shape} does not broadcast with {self.shape}") from None
        out = np.empty(values.shape)
        for span, elements in self._blocks(out.shape, BLOCK):
            out.reshape(-1)[span] = self._checked_apart(elements, name, run(values, span).astype(np.float64))
        return out

    def _checked_apart(self, elements: Elements, name: str, x: Array, guarded: bool = True) -> Array:
        """A method of a block. A hook that reduces over a parameter takes arrays, yet mixes up the elements.

        So the first and the last are tried alone, once. The tests do that for the built-in families.
        """
        values = elements.call(name, x, guarded)
        if x.size > 1 and _TRIED not in vars(self) and not self.family.__module__.startswith("distkit."):
            for k in (0, x.size - 1):
                alone = elements.only(np.array([k])).call(name, x[[k]], guarded)
                if not np.isclose(alone[0], values[k], rtol=_MIXED, atol=1e-12, equal_nan=True):
                    raise ParameterError(
                        f"an element of {self.family.__name__} gives {alone[0]} alone, but {values[k]} in a Batch; its "
                        "hooks must treat arrays of parameters element by element, with no sum or maximum over them"
                    )
            vars(self)[_TRIED] = True
        return values

    def __repr__(self) -> str:
        shown = "".join(f", {name}={abridged(value)}" for name, value in (self._arrays | self._shared).items())
        return f"Batch({self.family.__name__}{shown})"
