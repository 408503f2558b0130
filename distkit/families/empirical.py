from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.errors import ParameterError
from distkit.families.shared.checks import as_weights, show_array
from distkit.families.shared.listed import Listed
from distkit.numerics.arrays import Array, Mask
from distkit.numerics.labels import axes_of, conflict, is_labelled, positions
from distkit.numerics.masks import has_mask, split_mask
from distkit.numerics.steps import merged
from distkit.parameters import array_key, finite, frozen_array


def _as_values(values: ArrayLike) -> Array:
    """A mask or labels stay on until the validator, which sees values and weights together."""
    return values if _is_marked(values) else frozen_array(values)  # type: ignore[return-value]


def _as_optional_weights(weights: ArrayLike | None) -> Array | None:
    return weights if weights is None or _is_marked(weights) else as_weights(weights)  # type: ignore[return-value]


def _is_marked(values: object) -> bool:
    return is_labelled(values) or has_mask(values)


def _check_observations(instance: "Empirical", *_: object) -> None:
    if _is_marked(instance.values) or _is_marked(instance.weights):
        values, weights = _observed(instance.values, instance.weights)
        object.__setattr__(instance, "values", values)
        object.__setattr__(instance, "weights", weights)
    finite.check("values", instance.values)


def _observed(values: Any, weights: Any) -> tuple[Array, Array | None]:
    """The weights matched to the values by label, and both without what is masked in either."""
    x, is_missing = _with_mask(values)
    if weights is None:
        _require_shapes(x, None)
        return frozen_array(x[~is_missing]), None
    w, lacks_weight = _with_mask(weights)
    _require_shapes(x, w)
    for wanted, labels in zip(axes_of(values), axes_of(weights), strict=False):
        if conflict(wanted, labels):
            order = positions(wanted.tolist(), labels.tolist(), "weights must have the labels of the values")
            w, lacks_weight = w[order], lacks_weight[order]
    keep = ~(is_missing | lacks_weight)
    return frozen_array(x[keep]), as_weights(w[keep])


def _with_mask(column: Any) -> tuple[Array, Mask]:
    array, mask = split_mask(column)
    return array, np.zeros(array.shape, bool) if mask is None else mask


def _require_shapes(values: Array, weights: Array | None) -> None:
    if values.ndim != 1 or not values.size:
        raise ParameterError(f"values must be a flat sequence of at least one number, got shape {values.shape}")
    if weights is not None and weights.shape != values.shape:
        raise ParameterError(f"weights must match the {values.size} values, got shape {weights.shape}")


@attrs.frozen
class Empirical(Listed):
    """Mass on each of the values, in proportion to its weight.

    In SciPy: `ecdf(values)`, or `rv_discrete(values=...)`.

    Parameters
    ----------
    values : array_like
        Finite numbers. An observation whose value or weight is masked is left out.
    weights : array_like, optional
        One for each value, equal by default. Two pandas Series are paired by their labels.

    Examples
    --------
    >>> dk.Empirical(np.ma.array([1, 2, 99], mask=[0, 0, 1]), weights=[1, 3, 1]).mean()
    1.75
    """

    values: Array = attrs.field(converter=_as_values, eq=array_key, validator=_check_observations, repr=show_array)
    weights: Array | None = attrs.field(
        default=None, converter=_as_optional_weights, eq=lambda w: w is None or array_key(w), repr=show_array
    )

    def __attrs_post_init__(self) -> None:
        _require_shapes(self.values, self.weights)

    def _listing(self) -> tuple[Array, Array]:
        return merged(self.values, np.ones_like(self.values) if self.weights is None else self.weights)

    @classmethod
    def _likeliest(cls, data: Array, fixed: dict[str, Any], /) -> dict[str, Any]:
        return {"values": data, "weights": None}
