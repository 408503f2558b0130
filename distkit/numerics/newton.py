"""Newton's method from a good first guess. To invert a cdf with no guess, see `inverters/newton.py`."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from distkit.numerics.arrays import Array, compress

X = TypeVar("X", float, Array)


def newton(step: Callable[..., tuple[Any, Any]], x: X, low: float, high: float, *columns: Array, max_steps: int) -> X:
    """The root in [low, high] of a monotone function, or NaN where `max_steps` steps from x do not reach it.

    `step(x, *columns)` returns what to add to x, which is -f(x) / f'(x), and whether that step is small enough to be
    the last. A step of NaN gives up.

    For an array x, each of `columns` has a last axis like x, and is cut down with it as elements converge. A step
    past a bound stops there. For a float, the points tried so far bracket the root, and a step out of that bracket
    gives way to bisection.
    """
    if isinstance(x, np.ndarray):
        roots, index = np.full(x.size, np.nan), np.arange(x.size)
        for _ in range(max_steps):
            change, is_last = step(x, *columns)
            x = (x + change).clip(low, high)
            roots[index[is_last]] = x[is_last]
            if is_last.all():
                break
            if is_last.mean() > 0.5:  # copying the columns costs about as much as a step
                index, x, *rest = compress((~is_last).nonzero()[0], index, x, *columns)
                columns = tuple(rest)
        return roots

    for _ in range(max_steps):
        change, is_last = step(x)
        if is_last:
            return float(min(max(x + change, low), high))
        low, high = (x, high) if change > 0 else (low, x)
        x = x + change if low < x + change < high else (low + high) / 2
        if math.isnan(change) or math.isinf(x):
            break
    return math.nan
