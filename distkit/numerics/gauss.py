"""Fixed Gauss rules, for integrands whose shape is known in advance."""

from collections.abc import Callable
from functools import cache

import numpy as np

from distkit.numerics.arrays import Array

#: Up to this many integrals are done at all nodes at once, which saves a call for each node and stays in cache.
_FEW = 512


@cache
def _rule(laguerre: bool, count: int) -> tuple[Array, Array]:
    # NumPy's, since SciPy's would import scipy.linalg.
    if laguerre:
        nodes, weights = np.polynomial.laguerre.laggauss(count)
        return nodes[weights > 1e-20], weights[weights > 1e-20]
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def unit_mean(function: Callable[[Array], Array], count: int, like: Array) -> Array:
    """The integral over [0, 1], for each element of `like`."""
    return _weighted_sum(function, *_rule(False, count), like)


def exponential_mean(function: Callable[[Array], Array], count: int, like: Array) -> Array:
    """The integral against exp(-u) over [0, ∞), for each element of `like`."""
    return _weighted_sum(function, *_rule(True, count), like)


def _weighted_sum(function: Callable[[Array], Array], nodes: Array, weights: Array, like: Array) -> Array:
    """Both ways add in the same order, so that a result does not depend on the size of the array."""
    if like.size > _FEW:
        return np.asarray(sum(weight * function(node) for node, weight in zip(nodes, weights, strict=True)))
    shape = (-1,) + (1,) * like.ndim
    return (weights.reshape(shape) * function(nodes.reshape(shape))).cumsum(axis=0)[-1]  # type: ignore[no-any-return]
