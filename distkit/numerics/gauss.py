"""Fixed Gauss rules, for integrands whose shape is known in advance."""

from collections.abc import Callable
from functools import cache

import numpy as np

from distkit.numerics.arrays import Array


@cache
def _rule(laguerre: bool, count: int) -> list[tuple[float, float]]:
    # NumPy's, since SciPy's would import scipy.linalg.
    if laguerre:
        nodes, weights = np.polynomial.laguerre.laggauss(count)
        return list(zip(nodes.tolist(), weights.tolist(), strict=True))
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return list(zip(((nodes + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))


def unit_mean(function: Callable[[float], Array], count: int) -> Array:
    """The integral over [0, 1]."""
    return np.asarray(sum(weight * function(node) for node, weight in _rule(False, count)))


def exponential_mean(function: Callable[[float], Array], count: int) -> Array:
    """The integral against exp(-u) over [0, ∞)."""
    return np.asarray(sum(weight * function(node) for node, weight in _rule(True, count) if weight > 1e-20))
