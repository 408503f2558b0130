"""The public face of a family with arrays for its parameters."""

import math
from collections.abc import Callable, Iterator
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
from distkit.parameters import array_key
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
        return np.broadcast_shapes(*(array.shape for array in self._arrays.values()))

    def pdf(self, x: ArrayLike) -> Array:
        return self._dk_evaluate(x, lambda elements, x: elements.checked("pdf", x))

    def logpdf(self, x: ArrayLike) -> Array:
        return self._dk_evaluate(x, lambda elements, x: elements.checked("logpdf", x))

    def pmf(self, x: ArrayLike) -> Array:
        return self._dk_evaluate(x, lambda elements, x: elements.checked("pmf", x))

    def logpmf(self, x: ArrayLike) -> Array:
        return self._dk_evaluate(x, lambda elements, x: elements.checked("logpmf", x))

    def cdf(self, x: ArrayLike) -> Array:
        return self._dk_evaluate(x, lambda elements, x: elements.checked("cdf", x))

    def logcdf(self, x: ArrayLike) -> Array:
        return self._dk_evaluate(x, lambda elements, x: elements.checked("logcdf", x))

    def sf(self, x: ArrayLike) -> Array:
        return self._dk_evaluate(x, lambda elements, x: elements.checked("sf", x))

    def logsf(self, x: ArrayLike) -> Array:
        return self._dk_evaluate(x, lambda elements, x: elements.checked("logsf", x))

    def ppf(self, p: ArrayLike) -> Array:
        return self._dk_evaluate(p, lambda elements, p: elements.quantile("ppf", p, public=True))

    def isf(self, q: ArrayLike) -> Array:
        return self._dk_evaluate(q, lambda elements, q: elements.quantile("isf", q, public=True))

    def ilogcdf(self, log_p: ArrayLike) -> Array:
        return self._dk_evaluate(log_p, lambda elements, log_p: elements.quantile("ilogcdf", log_p, public=True))

    def ilogsf(self, log_q: ArrayLike) -> Array:
        return self._dk_evaluate(log_q, lambda elements, log_q: elements.quantile("ilogsf", log_q, public=True))

    def hazard(self, x: ArrayLike) -> Array:
        return self._dk_evaluate(x, Elements.hazard)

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
            draws = elements.bound("sample")(count, feed.rng) if uniforms is None else None
            if draws is None:
                elements.instance._dk_check_inversion(feed.design and "a source")
                p = independent(range(1), span, feed.rng)[0] if uniforms is None else uniforms[span]
                draws = self._apart(lambda elements, p: elements.quantile("ppf", p), elements, p)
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
            yield span, Elements(self.family, {name: run(array, span) for name, array in arrays.items()}, self._shared)

    @quietly
    def _dk_evaluate(self, x: ArrayLike, function: Callable[[Elements, Array], Array]) -> Array:
        values = real_array(x, "the argument")
        _joined(self._labels, "the argument", x)
        try:
            values = np.broadcast_to(values, np.broadcast_shapes(values.shape, self.shape))
        except ValueError:
            raise ParameterError(f"an argument of shape {values.shape} does not broadcast with {self.shape}") from None
        out = np.empty(values.shape)
        for span, elements in self._blocks(out.shape, BLOCK):
            out.reshape(-1)[span] = self._apart(function, elements, run(values, span).astype(np.float64))
        return out

    def _apart(self, function: Callable[[Elements, Array], Array], elements: Elements, x: Array) -> Array:
        """`function` of a block. A hook that reduces over a parameter takes arrays, yet mixes up the elements.

        So the first and the last are tried alone, once. The tests do that for the built-in families.
        """
        values = function(elements, x)
        if x.size > 1 and _TRIED not in vars(self) and not self.family.__module__.startswith("distkit."):
            for k in (0, x.size - 1):
                alone = function(elements.only(np.array([k])), x[[k]])
                if not np.isclose(alone[0], values[k], rtol=_MIXED, atol=1e-12, equal_nan=True):
                    raise ParameterError(
                        f"an element of {self.family.__name__} gives {alone[0]} alone, but {values[k]} in a Batch; its "
                        "hooks must treat arrays of parameters element by element, with no sum or maximum over them"
                    )
            vars(self)[_TRIED] = True
        return values

    def __repr__(self) -> str:
        return (
            f"Batch({self.family.__name__}{''.join(f', {k}={v!r}' for k, v in (self._arrays | self._shared).items())})"
        )
