"""A quantile function on [0, 1], and draws through it."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import Array, Function, apply, blockwise, extent, real_array, spans
from distkit.numerics.elementwise import patch
from distkit.sampling.streams import draw_uniforms


class Quantile:
    """A monotone function on [0, 1], from one that takes only 0 < p < 1 and its values at the ends."""

    def __init__(self, interior: Function, at_zero: float, at_one: float) -> None:
        self.interior, self.at_zero, self.at_one = interior, at_zero, at_one

    def __call__(self, p: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            return apply(self.fill, real_array(p, "p"))

    def block(self, p: Array) -> Array:
        """The quantiles of a flat float64 array."""
        least, greatest = extent(p)
        if least > 0 and greatest < 1:
            return self.interior(p)
        invalid = (p < 0) | (p > 1)
        if invalid.any():
            raise ParameterError(f"a probability must be in [0, 1], got {p[invalid][0]}")
        ends = np.where(p == 0, self.at_zero, np.where(p == 1, self.at_one, np.nan))
        return patch(ends, (p > 0) & (p < 1), self.interior, p)

    def fill(self, p: Array, out: Array) -> None:
        """Write the quantiles of `p` to `out`, in blocks that fit the cache."""
        blockwise(self.block)(p, out)

    def draw(self, out: NDArray[Any], rng: Generator) -> None:
        """Fill a float64 or int64 array by inverse transform sampling."""
        uniforms = out.view(np.float64)
        draw_uniforms(uniforms, rng)
        self.transform(uniforms, out)

    def transform(self, uniforms: Array, out: NDArray[Any]) -> None:
        """`fill` for a float64 or int64 `out`, which may share the memory of `uniforms`."""
        values = out.view(np.float64)
        self.fill(uniforms, values)
        if out.dtype.kind == "i":
            for span in spans(out.size):
                out[span] = as_int64(values[span])


def as_int64(draws: NDArray[Any]) -> NDArray[np.int64]:
    """Whole-valued draws as int64, or an error where they would wrap."""
    if draws.size and draws.dtype.kind in "fu":
        least, greatest = extent(draws)
        if not (least >= -(2.0**63) and greatest < 2.0**63):
            raise NumericalError(
                f"a draw of {max(least, greatest, key=abs):.6g} does not fit in int64; for floats, pass uniforms to ppf"
            )
    return draws.astype(np.int64, copy=False)
