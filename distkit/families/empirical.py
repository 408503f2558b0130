import math
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.errors import ParameterError
from distkit.families.shared.checks import as_weights, show_array
from distkit.families.shared.listed import Listed
from distkit.numerics.arrays import Array
from distkit.numerics.steps import merged
from distkit.parameters import array_key, finite, frozen_array


def _as_optional_weights(weights: ArrayLike | None) -> Array | None:
    return None if weights is None else as_weights(weights)


@attrs.frozen
class Empirical(Listed):
    """Mass on each of the values, in proportion to its weight. Weights are equal by default.

    In SciPy: `ecdf(values)`, or `rv_discrete(values=...)`.
    """

    values: Array = attrs.field(converter=frozen_array, eq=array_key, validator=finite, repr=show_array)
    weights: Array | None = attrs.field(
        default=None, converter=_as_optional_weights, eq=lambda w: w is None or array_key(w), repr=show_array
    )

    _table_quantiles = math.inf

    def __attrs_post_init__(self) -> None:
        if self.values.ndim != 1 or not self.values.size:
            raise ParameterError(
                f"values must be a flat sequence of at least one number, got shape {self.values.shape}"
            )
        if self.weights is not None and self.weights.size != self.values.size:
            raise ParameterError(f"weights must match the {self.values.size} values, got {self.weights.size}")

    def _listing(self) -> tuple[Array, Array]:
        return merged(self.values, np.ones_like(self.values) if self.weights is None else self.weights)

    @classmethod
    def _fit(cls, data: Array, fixed: dict[str, Any], /) -> dict[str, Any]:
        return {"values": data, "weights": None}
