"""Noticing that separate calls of a user's source depend on one another."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array

#: Independent calls rise and fall together over this many steps with a chance of 2^-32 or less, in mirrored pairs too.
_STEPS = 64
#: On a 4 by 4 table, independent calls pass this chi-squared with a chance of 1e-12, in mirrored pairs too.
_CHI_SQUARED = 152
#: Calls that share one sequence, however scrambled or shifted, give a chi-squared of at least 1 for each row.
_CHI_SQUARED_A_ROW = 0.5


def require_independent(source: object, calls: Array, call_again: Callable[[Generator], Array]) -> None:
    """Raise if the rows of `calls`, each the result of one call, cannot serve as independent inputs."""
    if min(calls.shape) > 1 and (_share_an_order(calls, call_again) or _are_associated(calls[0], calls[1])):
        raise ParameterError(
            f"{source!r} gives its uniforms in a like order at each call, so the inputs or columns that use them would "
            "depend on one another; shuffle them in `uniforms`, with the `rng` that it gets"
        )


def _share_an_order(calls: Array, call_again: Callable[[Generator], Array]) -> bool:
    """Whether all calls rise and fall together. Short ones can by chance, so more are made, from another generator."""
    steps = np.sign(np.diff(calls[0]))

    def agree(others: Array) -> bool:
        return bool((np.sign(np.diff(others)) == steps).all())

    if not (steps.any() and agree(calls[1]) and agree(calls)):
        return False
    rng = np.random.default_rng(0)
    return all(agree(call_again(rng)) for _ in range(len(calls) - 1, -(-_STEPS // np.count_nonzero(steps))))


def _are_associated(first: Array, second: Array) -> bool:
    """Pearson's test of independence, on the quarters of (0, 1)."""
    counts = np.bincount(4 * (4 * first).astype(np.intp) + (4 * second).astype(np.intp), minlength=16).reshape(4, 4)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / first.size
    held = expected > 0
    statistic = float(((counts - expected)[held] ** 2 / expected[held]).sum())
    return statistic > max(_CHI_SQUARED, _CHI_SQUARED_A_ROW * first.size)
