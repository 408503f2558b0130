"""Chebyshev interpolation on [0, 1], for many intervals at once: a row per node, a column per interval."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import NDArray

from distkit.numerics.arrays import Array

#: Enough for a power law to hold 1e-13 from x to 1.5 x.
DEGREE = 16
#: Chebyshev points, rounded to multiples of 1/256 so that on a dyadic interval each node is an exact double.
NODES = np.round(128 * (1 - np.cos(np.arange(DEGREE + 1) * np.pi / DEGREE))) / 256
#: Where a fit is verified. They are not dyadic, so a staircase cannot pass for a line.
CHECKS = np.array([0.0587, 0.3571, 0.6473, 0.9419])
POINTS = np.concatenate([NODES, CHECKS])


def transform(matrix: Array, columns: Array) -> Array:
    """A matrix product that does not go through BLAS, whose last bit can depend on its thread count."""
    product: Array = np.einsum("ij,jk->ik", matrix, columns)
    return product


def basis(s: Array, degree: int = DEGREE) -> Array:
    """The matrix that takes coefficients to values at s."""
    return np.asarray(chebyshev.chebvander(2 * s - 1, degree), dtype=np.float64)


_TO_COEFFICIENTS = np.asarray(np.linalg.inv(basis(NODES)), dtype=np.float64)


def fit(values: Array) -> Array:
    """The coefficients through `values` at `NODES`. A constant comes out exactly."""
    middle = values[DEGREE // 2]
    coefficients = transform(_TO_COEFFICIENTS, values - middle)
    coefficients[0] += middle
    return coefficients


def fit_error(coefficients: Array, s: Array, values: Array) -> Array:
    """About each fit's largest error: its last two terms, or how far it misses `values` at further points s."""
    misses = np.abs(evaluate(coefficients, s) - values).max(axis=0)
    return np.maximum(misses, np.abs(coefficients[-2:]).sum(axis=0))  # type: ignore[no-any-return]


def evaluate(coefficients: Array, s: Array, column: NDArray[np.intp] | None = None) -> Array:
    """Each s through its own column of coefficients (Clenshaw 1955)."""
    if column is None:
        return clenshaw(iter(coefficients[::-1]), s)  # type: ignore[no-any-return]
    if s.size <= 8:  # Python floats give the same bits without 60 NumPy calls, which halves the time of one cdf
        columns = coefficients[::-1, column].T.tolist()
        return np.array([clenshaw(iter(rows), at) for rows, at in zip(columns, s.tolist(), strict=True)])
    return clenshaw((row.take(column, mode="clip") for row in coefficients[::-1]), s)  # type: ignore[no-any-return]


def clenshaw(highest_first: Iterator[Any], s: Any) -> Any:
    """A Chebyshev series at s, for floats or arrays."""
    doubled = 4 * s - 2
    current, last = next(highest_first), 0.0
    for row in highest_first:
        following = doubled * current
        following -= last
        following += row
        current, last = following, current
    return current - 0.5 * doubled * last


@cache
def restriction(parts: int) -> Array:
    """Entry [k, i, j] is what coefficient j gives to coefficient k of the i-th of `parts` equal subintervals."""
    if parts == 1:
        return np.eye(DEGREE + 1)[:, None, :]
    halves = [np.triu(fit(basis((NODES + side) / 2))) for side in (0, 1)]
    finer = [np.einsum("kl,lij->kij", half, restriction(parts // 2)) for half in halves]
    return np.stack(finer, axis=2).reshape(DEGREE + 1, parts, DEGREE + 1)


@cache
def to_powers(degree: int) -> Array:
    """The matrix that takes coefficients to those of 1, s, s², ..."""
    matrix = np.eye(degree + 1)
    matrix[:2, 1] = -1, 2
    for k in range(2, degree + 1):
        matrix[:, k] = 4 * np.roll(matrix[:, k - 1], 1) - 2 * matrix[:, k - 1] - matrix[:, k - 2]
    return matrix


@cache
def running_mean() -> Array:
    """The matrix that takes coefficients to those of the mean over [0, s].

    s times that mean is the integral, with relative accuracy however small s is.
    """
    points, weights = legendre.leggauss(DEGREE // 2 + 1)
    return fit(np.array([weights @ basis(s * (points + 1) / 2) / 2 for s in NODES]))


#: Takes coefficients to those of the derivative in s.
DERIVATIVE = np.vstack([2 * chebyshev.chebder(np.eye(DEGREE + 1)), np.zeros(DEGREE + 1)])
#: Rows that take coefficients, and values at the nodes, to the mean over [0, 1].
MEAN = np.asarray(chebyshev.chebval(1.0, chebyshev.chebint(np.eye(DEGREE + 1), lbnd=-1)) / 2)[None, :]
NODE_WEIGHTS = transform(MEAN, fit(np.eye(DEGREE + 1)))
