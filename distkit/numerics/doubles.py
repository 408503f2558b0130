"""The doubles in their order: each has an integer rank, and neighbours differ by one."""

import sys
from collections.abc import Callable

import numpy as np

from distkit.numerics.arrays import Array, IntArray, Mask, Values

#: Unlike `numpy.nan`, which is a Python float, it can be divided by zero without raising.
NAN = np.float64("nan")
EPS = sys.float_info.epsilon
HUGE = sys.float_info.max
#: The smallest double with full precision.
TINY = sys.float_info.min
#: Up to here every integer is a double.
EXACT_INTEGERS = 2.0**53


def rank(x: Values) -> IntArray:
    """The position of x among the doubles, with both zeros at 0."""
    bits = np.abs(np.asarray(x, dtype=np.float64)).view(np.int64)
    return np.where(np.signbit(x), -bits, bits)


def unrank(position: IntArray) -> Array:
    """The inverse of `rank`."""
    return np.copysign(np.abs(position).view(np.float64), position)


def midway(low: Array, high: Array, lattice: bool = False) -> Array:
    """The value that halves the doubles from low to high, or `low` if none lies between them.

    On a `lattice`, here and below, only whole numbers count.
    """
    a, b = rank(low), rank(high)
    middle = unrank((a >> 1) + (b >> 1) + (a & b & 1))
    if lattice:
        middle = np.floor(middle)
        middle = np.where((middle <= low) & (low + 1 < high), low + 1, middle)
    return middle


def divide(low: Values, high: Values, parts: int) -> Array:
    """Points that cut the doubles from low to high into equal runs, ends included, along a new last axis."""
    a, b = rank(low)[..., None], rank(high)[..., None]
    # Unsigned, since the distance between two ranks can pass 2^63.
    step, left_over = np.divmod(b.view(np.uint64) - a.view(np.uint64), np.uint64(parts))
    index = np.arange(parts + 1, dtype=np.uint64)
    return unrank(a + (step * index + left_over * index // np.uint64(parts)).view(np.int64))


def first_change(
    is_past: Callable[[Array], Mask], start: Array, stop: Array, lattice: bool = False
) -> tuple[Array, Array]:
    """The two neighbouring points between which a test turns true, on the way from each start to its stop.

    It is taken to be false at `start` and true at `stop`, and is given a row of points for each search. Cutting in 64
    takes a sixth of the calls of bisection.
    """
    rows = np.arange(start.size)
    for _ in range(12):  # 64^11 exceeds the number of doubles
        low, high = np.minimum(start, stop), np.maximum(start, stop)
        if not (midway(low, high, lattice) > low).any():
            break
        x = divide(low, high, 64)
        if lattice:  # most doubles near zero round down to the same integer
            x = np.floor(x).clip(low[:, None] + np.arange(65), high[:, None])
        x = np.where((start < stop)[:, None], x, x[:, ::-1])
        past = (is_past(x) & (x != x[:, :1])) | (x == x[:, -1:])
        first = np.maximum(past.argmax(axis=1), 1)
        start, stop = x[rows, first - 1], x[rows, first]
    return start, stop


def previous(x: Values, lattice: bool = False) -> Array:
    """The double just below x; on a lattice, the whole number just below it."""
    below: Array = np.nextafter(x, -np.inf)
    return np.floor(below) if lattice else below


def ulp(x: Values) -> Array:
    """The distance from |x| to the next double."""
    gap: Array = np.spacing(np.minimum(np.abs(x), HUGE / 2))
    return gap
