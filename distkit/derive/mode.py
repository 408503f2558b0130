"""The highest point of a density."""

import numpy as np

from distkit.numerics.arrays import Array, Function, apply, blockwise
from distkit.numerics.doubles import EPS, first_change, previous

#: The grid can miss a peak's height by a few percent, so this many of its highest peaks are refined.
_CANDIDATES = 256
#: Each round narrows a peak's interval eightfold, so twenty reach rounding.
_ROUNDS, _POINTS = 20, np.linspace(0, 1, 17)


def find_mode(log_density: Function, grid: Array, *, lattice: bool, noise: float) -> float:
    """The smallest x where the density is highest. `grid` is sorted and samples every peak.

    `noise` is the error of the log density, beyond rounding. A continuous one has some only if it is a finite
    difference of the cdf.
    """
    logs = apply(blockwise(log_density), grid)
    if logs.max() == np.inf:
        return float(grid[logs.argmax()])
    is_finite_difference = noise > 0 and not lattice
    noise += 8 * EPS * (1 + abs(logs.max()))
    padded = np.concatenate([[-np.inf], logs, [-np.inf]])
    peaks = np.flatnonzero((logs >= padded[:-2]) & (logs >= padded[2:]) & (logs > logs.max() - 0.5))
    ties = peaks[logs[peaks] >= logs.max() - noise][:1]
    peaks = np.union1d(ties, peaks[np.argsort(-logs[peaks], kind="stable")[:_CANDIDATES]])
    x, height = grid[peaks], logs[peaks]
    low, high = grid.take(peaks - 1, mode="clip"), grid.take(peaks + 1, mode="clip")
    rows = np.arange(peaks.size)
    for _ in range(_ROUNDS):
        points = (low[:, None] + (high - low)[:, None] * _POINTS).clip(grid[0], grid[-1])
        points = np.rint(points) if lattice else points
        values = apply(blockwise(log_density), points)
        best = values.argmax(axis=1)
        higher = values[rows, best] > height + noise / 2
        x, height = np.where(higher, points[rows, best], x), np.where(higher, values[rows, best], height)
        reach = (high - low) / 16 + lattice
        low, high = np.maximum(x - reach, low), np.minimum(x + reach, high)
    winner = int(np.argmax(height >= height.max() - 8 * noise))
    if height[winner] == np.inf:
        return float(x[winner])
    top = float(x[winner]), float(height[winner])
    corner = _corner(log_density, grid, logs, *top) if is_finite_difference else None
    return _centre(log_density, grid, logs, *top, lattice, noise) if corner is None else corner


def _corner(log_density: Function, grid: Array, logs: Array, x: float, height: float) -> float | None:
    """Where two straight flanks meet, if there are such. A finite difference is blurred at the corner itself."""
    steps = np.arange(1.0, 4.0)
    levels = height - 1e-4 * steps  # below the rounding_error, and near enough for a parabola to hold to 1e-12
    under = grid[logs < levels[-1]]
    if not (under < x).any() or not (under > x).any():
        return None
    left = _crossing(log_density, levels, np.full(3, under[under < x].max()), np.full(3, x))
    right = _crossing(lambda x: -log_density(x), -levels, np.full(3, x), np.full(3, under[under > x].min()))
    if not all(abs(np.diff(flank, 2)[0]) < 0.01 * abs(flank[1] - flank[0]) for flank in (left, right)):
        return None
    meeting = np.polyval(np.polyfit((right - left) / (right[0] - left[0]), steps, 2), 0)
    return x + float(np.polyval(np.polyfit(steps, left - x, 2), meeting)) if abs(meeting) < 0.5 else None


def _centre(
    log_density: Function, grid: Array, logs: Array, x: float, height: float, lattice: bool, noise: float
) -> float:
    """Comparing heights locates a smooth maximum only to √noise. The middle of a chord just under it is far closer."""
    drop = noise ** (2 / 3)  # balances the chord's skew against the noise in its ends
    levels = height - np.array([noise if lattice else drop, noise if lattice else max(drop / 100, 8 * noise)])
    under = grid[logs < levels[0]]
    before = under[under < x].max(initial=float(previous(grid[0], lattice)))
    after = under[under > x].min(initial=grid[-1])
    left = _crossing(log_density, levels, np.full(2, before), np.full(2, x), lattice=lattice)
    if lattice:
        return float(left[0])
    right = _crossing(lambda x: -log_density(x), -levels, np.full(2, x), np.full(2, after))
    wide, narrow = right - left
    if narrow > 0.9 * wide:  # a plateau
        return float(left[1])
    if narrow < 0.02 * wide:  # a corner, which comparing heights locates well
        return x
    # A chord that is cut short, by an end of the support or a jump, has no middle, so heights must decide.
    edges = np.array([left[0], previous(right[0]) if right[0] < grid[-1] else right[0]])
    heights = apply(blockwise(log_density), edges)
    if heights.max() > height - 0.99 * drop:
        return float(edges[heights.argmax()]) if heights.max() >= height - noise else x
    return float(left[0] / 2 + right[0] / 2)


def _crossing(rising: Function, target: Array, low: Array, high: Array, lattice: bool = False) -> Array:
    """The first x in (low, high] where a function reaches each target."""
    return first_change(lambda x: apply(blockwise(rising), x) >= target[:, None], low, high, lattice)[1]
