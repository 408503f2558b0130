"""The table kernels under numba, which is loaded only for `Table(jit=True)`."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from distkit.extras import load_extra
from distkit.tables import kernels


@cache
def compiled() -> tuple[Callable[..., int], Callable[..., None]]:
    """The loops `continuous_quantiles` and `discrete_cells`. They release the GIL, and numba keeps them on disk."""
    numba, extending = load_extra("numba", "jit"), load_extra("numba.extending", "jit")

    def on_scalars(primitive: Callable[..., Any], body: Callable[..., Any]) -> None:
        extending.overload(primitive, jit_options={"forceinline": True}, strict=False)(lambda *_: body)

    on_scalars(kernels.complement, lambda p, into: 1.0 - p)
    on_scalars(kernels.smaller, lambda x, y, into: min(x, y))  # here both are NaN or neither is
    on_scalars(kernels.leading_bits, lambda x, shift, into: np.float64(x).view(np.int64) & (-1 << shift))
    on_scalars(kernels.double_of, lambda bits: np.int64(bits).view(np.float64))
    on_scalars(kernels.whole, lambda x: np.int64(x if abs(x) < 2.0**62 else -1))
    on_scalars(kernels.clipped, lambda row, index: min(np.uint64(index), np.uint64(row.size - 1)))
    on_scalars(kernels.entry, lambda row, index, into: row[index])
    for kernel in (kernels.horner, kernels.at_distance, kernels.continuous_quantile, kernels.discrete_cell):
        extending.register_jitable(forceinline=True)(kernel)
    compile_loop = numba.njit(cache=True, nogil=True)
    return compile_loop(kernels.continuous_quantiles), compile_loop(kernels.discrete_cells)
