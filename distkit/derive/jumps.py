"""Finding the jumps of a cdf, and checking on the way that it never falls.

An interval is cut until the cdf is a polynomial on it. At a jump it never is, so the cutting runs down to two
neighbouring doubles.
"""

import numpy as np

from distkit.errors import NumericalError, ParameterError
from distkit.inverters.bracket import ROUNDING, Brackets
from distkit.inverters.curve import Curve
from distkit.numerics.arrays import Array, apply, blockwise, compress
from distkit.numerics.doubles import divide, midway, ulp

#: Near Chebyshev's nodes, but irregular, so that no evenly spaced staircase looks like a straight line.
_NODES = np.array([0, 0.0409, 0.1427, 0.3141, 0.4933, 0.6977, 0.8513, 0.9593, 1])
#: The eighth divided difference, scaled so that a jump anywhere adds at least its height to it.
_WEIGHTS = 1 / (_NODES[:, None] - _NODES + np.eye(_NODES.size)).prod(axis=1)
_WEIGHTS /= np.abs(np.cumsum(_WEIGHTS)[:-1]).min()
#: A piecewise approximation can step by 1e-9 where its pieces meet. A cdf with no larger jump than this has none.
_LEAST_JUMP = 1e-8
#: Where nearly all the mass is on atoms, they are followed down to the rounding of the cdf.
_FAINTEST = 1e-13
#: Steps below this are a formula's own rounding, as in float32, once they are in more than `_NOISY` intervals.
_NOISE, _NOISY = 1e-6, 2**12
#: Each jump takes some 120 values of the cdf, so this many take a second or two.
MAX_JUMPS = 2**17
#: Cutting in eight reaches neighbouring doubles in 22 rounds, and the narrowest part is a twenty-fifth.
_MAX_ROUNDS = 40


def find_jumps(curve: Curve, label: str) -> tuple[Array, Array]:
    """Where the cdf jumps, and by how much. On a lattice, where every point is a jump, it is only checked."""
    brackets = Brackets.scan(curve)
    if curve.lattice:
        _require_rising_steps(curve, brackets, label)
        return np.empty(0), np.empty(0)
    x, masses = _search(curve, brackets, ROUNDING, label)
    if not (masses > _LEAST_JUMP).any():
        return x[:0], masses[:0]
    return _search(curve, brackets, _FAINTEST, label) if 0.99 < masses.sum() < 1 - _FAINTEST else (x, masses)


def _search(curve: Curve, brackets: Brackets, least: float, label: str) -> tuple[Array, Array]:
    """The jumps above `least`. Each column of `cells` is an interval: its ends, then the cdf at them."""
    spread = float(np.nan_to_num(np.ptp(brackets.bracket(np.array([0.25, 0.75]))[0]), posinf=0.0))
    x, p = compress(np.isfinite(brackets.x), brackets.x, brackets.p)
    cells, steps, is_noisy = np.array([x[:-1], x[1:], p[:-1], p[1:]]), [], False
    for _ in range(_MAX_ROUNDS):
        cells = cells[:, cells[3] - cells[2] > least]
        is_step = midway(cells[0], cells[1]) <= cells[0]
        steps.append(cells[:, is_step])
        if is_step.all():
            break
        x, p, roughness = _look_inside(curve, cells[:, ~is_step], label)
        is_rough = roughness > least
        if not is_noisy and np.count_nonzero(is_rough & (roughness < _NOISE)) > _NOISY * (1 + 3 * (least < ROUNDING)):
            is_noisy, least, is_rough = True, _NOISE, roughness > _NOISE
        x, p = x[:, is_rough], p[:, is_rough]
        if (p[-1] - p[0]).sum() > 0.5:
            spread = _spread(x, p, spread)
        cells = np.array([x[:-1], x[1:], p[:-1], p[1:]]).reshape(4, -1)
        if x.shape[1] > MAX_JUMPS:
            raise _too_many(label)
    before, at, start, end = np.concatenate(steps, axis=1)
    masses = end - start
    is_jump = (masses > least) & ((before == at) | (masses > 100 * _mass_around(curve, before, at, masses, spread)))
    if is_noisy and np.count_nonzero(is_jump) > _NOISY / 4:  # then the faint ones were no noise either
        raise _too_many(label)
    order = np.argsort(at[is_jump])
    return at[is_jump][order], masses[is_jump][order]


def _look_inside(curve: Curve, cells: Array, label: str) -> tuple[Array, Array, Array]:
    """Nine points across each interval, the cdf at them, and the largest jump that could lie between them."""
    low, high, start, end = cells
    width, step = high - low, ulp(np.maximum(np.abs(low), np.abs(high)))
    x = low + width * _NODES[:, None]
    x[-1] = high
    # No polynomial fits over many binades, or over a few doubles.
    by_rank = (width > np.minimum(np.abs(low), np.abs(high))) | (width < 2**12 * step)
    x[:, by_rank] = divide(low[by_rank], high[by_rank], _NODES.size - 1).T
    p = np.vstack([start, apply(blockwise(curve.cdf), x[1:-1]), end])
    _require_rising(x, p, label)
    roughness = np.abs(np.einsum("i,ij", _WEIGHTS, p - start)) - 64 * (end - start) * step / width
    return x, p, np.where(by_rank, np.inf, roughness)


def _spread(x: Array, p: Array, coarser: float) -> float:
    """The distance between the quartiles, as far as these points show it."""
    inner = x[(p > 0.25) & (p < 0.75)]
    return float(np.ptp(inner)) if inner.size > 1 else coarser


def _mass_around(curve: Curve, before: Array, at: Array, masses: Array, spread: float) -> Array:
    """The mass within rounding of each step. Beside a pole, one double holds no more than the next few do."""
    at_zero = (before == 0) | (at == 0)
    reach = 64 * ulp(np.where(at_zero, 0.0, np.maximum(np.abs(at), spread)))
    left, right = apply(blockwise(curve.cdf), np.array([before - reach, at + reach]))
    return right - left - masses  # type: ignore[no-any-return]


def _require_rising_steps(curve: Curve, brackets: Brackets, label: str) -> None:
    """Cut the steps that hold mass until each holds little, or is one point."""
    x, p = compress(np.isfinite(brackets.x), brackets.x, brackets.p)
    x, p = np.array([x[:-1], x[1:]]), np.array([p[:-1], p[1:]])
    for _ in range(_MAX_ROUNDS):
        low, high, masses = x[:-1].reshape(-1), x[1:].reshape(-1), np.diff(p, axis=0).reshape(-1)
        low, high = compress((masses > 2.0**-8) & (midway(low, high, True) > low), low, high)
        if not low.size:
            return
        x = np.floor(divide(np.where(low == -1, 0, low), high, 16).T)
        p = apply(blockwise(curve.cdf), x)
        _require_rising(x, p, label)


def _require_rising(x: Array, p: Array, label: str) -> None:
    fall = p[:-1] - p[1:]
    row, column = np.unravel_index(fall.argmax(), fall.shape)
    if fall[row, column] > ROUNDING:
        (a, b), (at_a, at_b) = x[row : row + 2, column], p[row : row + 2, column]
        raise ParameterError(
            f"a cdf must not decrease, but that of {label} falls from {at_a} at x = {a} to {at_b} at x = {b}; check "
            "the formula and `support`"
        )


def _too_many(label: str) -> NumericalError:
    return NumericalError(
        f"the cdf of {label} has too many jumps to list; for a law on the integers subclass `Discrete`, and for data "
        "use `Empirical`"
    )
