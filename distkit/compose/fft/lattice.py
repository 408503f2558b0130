"""A compound of claims on a common step. The lattice is the grid, so the only error is rounding."""

import math

import numpy as np
import scipy

from distkit.compose.atom_sums import Atoms
from distkit.compose.fft.claims import UnsuitableError, Weights
from distkit.compose.fft.counts import LogGenerating, log_generating
from distkit.compose.fft.total import Grid, exp_or_zero
from distkit.distribution.base import Distribution
from distkit.numerics.arrays import Array
from distkit.numerics.decimals import Spacing

#: The grid leaves out this much of each tail.
_LOG_CUT = math.log(1e-19)
#: On a shorter grid, direct convolution is quick, and keeps the digits of every mass. The longest takes seconds.
_MIN_SIZE, _MAX_SIZE = 2**11, 2**23
#: The masses that are lost in rounding may add up to this share of the tail beyond them, or of the least one promised.
_RTOL, _LEAST_TAIL = 1e-7, 1e-9


def on_lattice(count: Distribution, claim: Atoms, spacing: Spacing) -> Atoms:
    """The compound's atoms. Each mass comes from the one of three tilts under which rounding disturbs it least."""
    units = np.rint(claim[0] * spacing.scale / spacing.step.numerator)
    masses, generating = claim[1] / claim[1].sum(), log_generating(count)
    (low, down), (high, up) = (_chernoff(generating, units, masses, way) for way in (-1, 1))
    low = max(low, 0) if units[0] >= 0 else low
    if not _MIN_SIZE < high - low < _MAX_SIZE or max(units[-1], 0) - min(units[0], 0) > _MAX_SIZE:
        raise UnsuitableError("its lattice is too short or too long")
    size = 2 * int(scipy.fft.next_fast_len((high - low) // 2 + 1, real=True))
    weights = Weights(int(units[0]), np.bincount((units - units[0]).astype(np.intp), masses).astype(np.float64))
    nodes, best, noise = np.arange(low, low + size), np.zeros(size), np.full(size, np.inf)
    # A third of the tilt that would centre the mass on an end leaves next to none of it to wrap around.
    for tilt in (0.0, up / 3, *([down / 3] if low else [])):
        grid = Grid(1.0, size, tilt)
        logs = generating(grid.transform_less_mass(weights))
        tilted = np.roll(scipy.fft.irfft(exp_or_zero(logs - logs[0].real), size), -low)
        factors = np.exp(np.minimum(logs[0].real - tilt * nodes, 600))
        # Negative masses show the size of the rounding.
        own = max(-3 * tilted.min(), 1e-15 * np.linalg.norm(tilted) / math.sqrt(size)) * factors
        is_better = own < noise
        np.copyto(best, tilted * factors, where=is_better)
        np.copyto(noise, own, where=is_better)
    is_kept = best > noise
    lost, kept = np.where(is_kept, 0.0, best), np.where(is_kept, best, 0.0)
    for order in (slice(None), slice(None, None, -1)):
        tail = np.maximum(np.cumsum(kept[order]), _LEAST_TAIL)
        if not (np.abs(np.cumsum(lost[order])) <= _RTOL * tail).all():
            raise UnsuitableError("rounding hides its tail")
    return nodes[is_kept] * float(spacing.step.numerator) / spacing.scale, best[is_kept]


def _chernoff(generating: LogGenerating, units: Array, masses: Array, way: int) -> tuple[int, float]:
    """A node beyond which the mass is negligible, by Chernoff's bound, and the tilt that gives it."""
    tilts = way * 2.0 ** np.arange(-24, 9, 0.5) / np.abs(units).max()
    less_one = np.array([np.expm1(tilt * units) @ masses for tilt in tilts])
    bounds = way * (generating(less_one.clip(-1 + 1e-15)) - _LOG_CUT) / tilts
    k = int(np.argmin(np.nan_to_num(bounds, nan=np.inf)))
    if not abs(bounds[k]) < 2**52:
        raise UnsuitableError("its tail is too heavy")
    return way * math.ceil(bounds[k]), float(tilts[k])
