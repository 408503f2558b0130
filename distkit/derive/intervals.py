"""Integrals of a density over intervals where its tails have no digits to give: thin ones, and far ones."""

import numpy as np

from distkit.errors import NumericalError
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import HUGE, ulp
from distkit.numerics.panels import Integrand
from distkit.numerics.quadrature import log_integrals

#: A thin interval that is not smooth after this many cuts holds a jump or noise, which limits any method.
_THIN_ROUNDS = 2
#: Offsets, in ulps, at which to look for the density to fall by a factor e: up to 2^26 times x.
_PROBES = 4.0 ** np.arange(40)
#: Panel edges in units of that length. An exponential tail is down to 1e-28 by the last.
_EDGES = np.array([0.0, 1, 4, 16, 64])


def log_thin_probability(density: Integrand, low: Array, high: Array) -> tuple[Array, Array]:
    """The log of P(low < X <= high), and the relative error."""
    edges = np.stack([low, high], axis=1)
    return log_integrals(
        density, np.floor(edges) + 1 if density.lattice else edges, 1e-13, _THIN_ROUNDS * (1 + 9 * density.lattice)
    )


def log_far_tail(density: Integrand, x: Array, end: float, upper: bool) -> Array:
    """The log of the mass from x to an end of the support: above x, or up to and including it."""
    direction, end = 1.0 if upper else -1.0, float(np.clip(end, -HUGE, HUGE))
    first = x + 1 if density.lattice and upper else x
    offsets = np.maximum(ulp(x), density.lattice)[:, None] * _PROBES
    fallen = density.log(first[:, None] + direction * offsets) < density.log(first)[:, None] - 1
    length = offsets[np.arange(x.size), np.where(fallen.any(axis=1), fallen.argmax(axis=1), -1)]
    start, end = x + density.lattice, end + (density.lattice and upper)
    edges = np.column_stack([start[:, None] + direction * length[:, None] * _EDGES, np.full(x.size, end)])
    edges = np.minimum(edges, end) if upper else np.maximum(edges, end)[:, ::-1]
    logs, errors = log_integrals(density, edges, 1e-11)
    unsure = errors > 1e-11 * np.abs(logs)
    if unsure.any():
        raise NumericalError(f"the tail beyond x = {x[unsure][0]} did not converge; give `_logcdf` and `_logsf`")
    return logs
