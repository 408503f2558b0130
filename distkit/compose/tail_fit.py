"""Fitting a `TailTable` to a pair of tails, panel by panel."""

from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np

from distkit.compose.tail_table import TailTable
from distkit.errors import NumericalError
from distkit.numerics import polynomials
from distkit.numerics.arrays import Array, Mask, compress
from distkit.numerics.doubles import HUGE, divide, midway, ulp

#: The upper or lower tail at each x, and its absolute noise.
Tails: TypeAlias = Callable[[Array, bool], tuple[Array, Array]]

#: The logs of the tails at which the first panels meet.
_FIRST_EDGES = -np.array([2.0, 5, 10, 18, 30])
#: A singular point takes 30 panels, so this allows for a hundred of them.
_MAX_PANELS, _MAX_ROUNDS = 4000, 80


@attrs.frozen
class Request:
    """What to tabulate, and how well."""

    tails: Tails
    #: Points that spread over all the mass, and points where the law may not be smooth.
    brackets: Array
    kinks: Array
    #: Where the mass ends, and how finely x can be told apart there.
    ends: tuple[float, float]
    blur: tuple[float, float]
    rtol: float
    #: The least tail to follow. Beyond it the table goes on as a power law.
    cut: float


def fit_table(request: Request) -> TailTable:
    x, below, above = _survey(request)
    centre = int(np.argmin(np.abs(below - 0.5)))
    spread = float(np.ptp(x.take(below.searchsorted([0.1, 0.9]) - np.array([1, 0]), mode="clip")))
    spread = max(spread, 4 * float(ulp(x[centre])))
    lower = _fit_side(request, x[: centre + 1], below[: centre + 1], spread, upper=False)
    upper = _fit_side(request, x[centre:][::-1], above[centre:][::-1], spread, upper=True)
    low, high, near, gap, length, logs = (np.concatenate(pair, axis=-1) for pair in zip(lower, upper, strict=True))
    is_upper = np.arange(low.size) >= lower[0].size
    slopes = polynomials.transform(polynomials.differentiation(), logs)
    return TailTable(np.append(low, high[-1]), near, gap, length, is_upper, logs, slopes, request.rtol)


def _survey(request: Request) -> tuple[Array, Array, Array]:
    """Both tails along a ladder that has a rung near the median, and ends just short of the cut on each side."""
    x, below, above, usable = np.empty(0), np.empty(0), np.empty(0), np.empty(0, np.bool_)
    added = np.unique(request.brackets.clip(-HUGE / 4, HUGE / 4))
    for _ in range(24):  # 8^24 parts reach neighbouring doubles
        cdf, noise = request.tails(added, False)
        sf, top = 1 - cdf, np.flatnonzero(cdf > 0.5)
        if top.size:
            sf[top], noise[top] = request.tails(added[top], True)
        sound = np.minimum(cdf, sf) > np.maximum(request.cut, 30 * noise)
        sound &= np.abs(added[:, None] - request.ends).min(axis=1) > 1e-300
        columns = [np.append(*pair) for pair in zip((x, below, above, usable), (added, cdf, sf, sound), strict=True)]
        x, below, above, usable = compress(np.unique(columns[0], return_index=True)[1], *columns)
        # Steps across the median that are tall, and steps off the usable part that leave much of a tail behind.
        nearer = np.minimum(below, above)
        leaves = (usable[:-1] != usable[1:]) & (
            np.maximum(nearer[:-1], nearer[1:]) > 30 * np.maximum(request.cut, 30 * noise.max())
        )
        steps = np.flatnonzero(leaves | ((below[:-1] < 0.2) & (below[1:] > 0.8)))
        steps = steps[midway(x[steps], x[steps + 1]) > x[steps]]
        if not steps.size:
            break
        evenly = x[steps, None] + np.diff(x)[steps, None] * np.array([0.25, 0.5, 0.75])
        added = np.unique(np.append(divide(x[steps], x[steps + 1], 8)[:, 1:-1], evenly))
    inside = np.flatnonzero(usable)
    if inside.size < 3:
        raise NumericalError("a sum is too narrow for the doubles at its place; shift its terms toward zero")
    kept = slice(inside[0], inside[-1] + 1)
    return x[kept], np.maximum.accumulate(below[kept]), np.maximum.accumulate(above[kept][::-1])[::-1]


def _fit_side(request: Request, x: Array, tail: Array, spread: float, *, upper: bool) -> list[Array]:
    """The panels from x[0], which is far out, to the centre at x[-1], in order of x."""
    outward, end, centre = (1.0 if upper else -1.0), request.ends[upper], x[-1]
    from_end = 0 < outward * (end - x[0]) <= 1e3 * max(abs(x[0] - centre), spread)
    pivot = end if from_end else centre - outward * spread
    marks = x[np.log(tail).searchsorted(_FIRST_EDGES).clip(0, x.size - 1)]
    edges = np.concatenate([x[[0, -1]], marks, request.kinks.clip(min(x[0], centre), max(x[0], centre))])
    edges = np.unique(edges)[:: 1 if pivot < centre else -1]
    near, far = edges[:-1], edges[1:]
    done: list[list[Array]] = []
    parent_error = np.full(near.size, np.inf)
    for _ in range(_MAX_ROUNDS if near.size else 0):
        gap = near - pivot
        length = np.log1p((far - near) / gap)
        logs, error, good = _fit_panels(request, near, far, gap, length, upper)
        # Noise survives halving in both halves; a singular point stays in one.
        stubborn = error > parent_error / 4
        good |= (
            ((error < 1e-7) | (error * np.exp(logs[0]) < request.cut)) & stubborn & np.roll(stubborn, near.size // 2)
        )
        middle = near + gap * np.expm1(length / 2)
        good |= (middle == near) | (middle == far)
        done.append(compress(good, near, far, gap, length, logs))
        near, far, middle, error = compress(~good, near, far, middle, error)
        near, far, parent_error = np.append(near, middle), np.append(middle, far), np.tile(error, 2)
        if not near.size or near.size + sum(part[0].size for part in done) > _MAX_PANELS:
            break
    if near.size:
        raise NumericalError(f"a sum has too many kinks near x = {near[0]} to tabulate in {_MAX_PANELS} panels")
    done.append(_extrapolation(done, x[0], float(np.log(tail[0])), pivot, outward, from_end))
    near, far, gap, length, logs = (np.concatenate(column, axis=-1) for column in zip(*done, strict=True))
    low, high = np.minimum(near, far), np.maximum(near, far)
    return compress(np.lexsort((high, low)), low, high, near, gap, length, logs)


def _fit_panels(
    request: Request, near: Array, far: Array, gap: Array, length: Array, upper: bool
) -> tuple[Array, Array, Mask]:
    """The coefficients, their error, and whether that is good enough."""
    x = near + gap * np.expm1(length * polynomials.NODES[:, None])
    x[-1] = far
    tail, noise = (values.reshape(x.shape) for values in request.tails(x.reshape(-1), upper))
    values = np.log(np.maximum(tail, request.cut * 1e-3))
    logs = polynomials.fit(values)
    error, change = np.abs(logs[-2:]).sum(axis=0), np.abs(values[-1] - values[0])
    blur = np.maximum(2 * ulp(near), request.blur[upper])
    rounding = np.where(length < 1, 2 * change * blur / np.abs(far - near), 0.0)
    # The density is the derivative, so a panel on which the tail hardly moves is held to less error.
    allowed = (
        request.rtol * change.clip(1e-2, 1) + rounding + ((request.cut / 100 + noise) / np.exp(values)).min(axis=0)
    )
    return logs, error, error <= allowed + 2e-16 * np.abs(values[0]) + 1e-14


def _extrapolation(
    done: list[list[Array]], last: float, log_tail: float, pivot: float, outward: float, from_end: bool
) -> list[Array]:
    """One straight panel from the last point to the pivot, or to the end of the doubles."""
    rate = 1.0
    for near, far, _, lengths, logs in done:
        for k in np.flatnonzero((near if from_end else far) == last):
            rate = max(2 * logs[1::2, k].sum() / lengths[k] * (1 if from_end else -1), 1e-3)
    logs = np.zeros((polynomials.DEGREE + 1, 1))
    half_rise = (rate if from_end else -rate) / 2
    logs[:2, 0] = log_tail + half_rise, half_rise
    return [np.array([value]) for value in (last, pivot if from_end else outward * HUGE, last - pivot, 1.0)] + [logs]
