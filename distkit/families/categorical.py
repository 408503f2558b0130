import math
from typing import Any

import attrs
import numpy as np

from distkit.distribution.base import Discrete
from distkit.families.shared.checks import as_weights, show_array
from distkit.families.shared.listed import Listed
from distkit.numerics.arrays import Array
from distkit.parameters import Range, array_key


@attrs.frozen
class Categorical(Listed, Discrete):
    """Mass on 0, 1, ... in proportion to the weights.

    In SciPy: `rv_discrete(values=(range(len(weights)), weights / sum(weights)))`.
    """

    weights: Array = attrs.field(converter=as_weights, eq=array_key, repr=show_array)

    @property
    def _table_draws(self) -> float:
        return 2**17 if self.weights.size < 2**16 else math.inf

    def _listing(self) -> tuple[Array, Array]:
        return np.arange(self.weights.size, dtype=np.float64), self.weights

    @classmethod
    def _fit(cls, data: Array, fixed: dict[str, Any], /) -> dict[str, Any]:
        Range(0, 1e7, "whole numbers from 0 to 1e7", whole=True).check("data", data)
        return {"weights": np.bincount(data.astype(np.intp)) / data.size}
