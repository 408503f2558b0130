"""Fitting a `TailTable` to a pair of tails, panel by panel."""

from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.compose.atom_sums import REMEDY
from distkit.compose.tail_table import TailTable
from distkit.errors import NumericalError
from distkit.numerics import polynomials
from distkit.numerics.arrays import Array, compress
from distkit.numerics.doubles import HUGE, divide, midway, ulp
from distkit.tables.refine import Fits, refine

#: The upper or lower tail at each x, and its absolute noise.
Tails: TypeAlias = Callable[[Array, bool], tuple[Array, Array]]

#: The logs of the tails at which the first panels meet.
_FIRST_EDGES = -np.array([2.0, 5, 10, 18, 30])
#: A singular point takes 30 panels, so this allows for a hundred of them.
_MAX_PANELS = 4000


@attrs.frozen
class Request:
    """What to tabulate, and how well."""

    tails: Tails
    #: Points that spread over all the mass, and points where the law may not be smooth.
    brackets: Array
    kinks: Array
    #: Where the mass ends, and the absolute rounding error of x at each end.
    ends: tuple[float, float]
    rounding_error: tuple[float, float]
    rtol: float
    #: The least tail to follow. Beyond it the table goes on as a power law.
    cut: float


@attrs.frozen
class _Panels(Fits):
    """The log of a tail, as a polynomial in s from 0 to 1, where x = near + gap * expm1(s * length) runs to `far`.

    `gap` is the signed distance of `near` from a pivot, so a power of the distance from the pivot is linear in s.
    """

    near: Array
    far: Array
    gap: Array
    length: Array
    #: The error that will do, and the larger one that will do if it proves to be noise.
    allowed: Array
    allowed_noise: Array

    @property
    def middle(self) -> Array:
        return self.near + self.gap * np.expm1(self.length / 2)

    def urgency(self) -> Array:
        """1 for each panel that fails and can be halved."""
        good, middle = (self.error <= self.allowed) | (self.stalled & (self.error < self.allowed_noise)), self.middle
        return np.where(good | (middle == self.near) | (middle == self.far), 0.0, 1.0)


def fit_table(request: Request) -> TailTable:
    x, below, above = _survey(request)
    centre = int(np.argmin(np.abs(below - 0.5)))
    spread = float(np.ptp(x.take(below.searchsorted([0.1, 0.9]) - np.array([1, 0]), mode="clip")))
    spread = max(spread, 4 * float(ulp(x[centre])))
    lower = _fit_side(request, x[: centre + 1], below[: centre + 1], spread, upper=False)
    upper = _fit_side(request, x[centre:][::-1], above[centre:][::-1], spread, upper=True)
    panels = _Panels.join([lower, upper])
    edges = np.append(np.minimum(panels.near, panels.far), max(panels.near[-1], panels.far[-1]))
    is_upper, logs = np.arange(panels.near.size) >= lower.near.size, panels.coefficients
    slopes = polynomials.transform(polynomials.DERIVATIVE, logs)
    return TailTable(edges, panels.near, panels.gap, panels.length, is_upper, logs, slopes, request.rtol)


def _survey(request: Request) -> tuple[Array, Array, Array]:
    """Increasing x, and both tails there. One x is near the median, and the outermost tails are just above the cut."""
    x, below, above, usable = np.empty(0), np.empty(0), np.empty(0), np.empty(0, np.bool_)
    added = np.unique(request.brackets.clip(-HUGE / 4, HUGE / 4))
    for _ in range(24):  # 8^24 parts reach neighbouring doubles
        cdf, noise = request.tails(added, False)
        sf, top = 1 - cdf, np.flatnonzero(cdf > 0.5)
        if top.size:
            sf[top], noise[top] = request.tails(added[top], True)
        is_usable = np.minimum(cdf, sf) > np.maximum(request.cut, 30 * noise)
        is_usable &= np.abs(added[:, None] - request.ends).min(axis=1) > 1e-300
        columns = [
            np.append(*pair) for pair in zip((x, below, above, usable), (added, cdf, sf, is_usable), strict=True)
        ]
        x, below, above, usable = compress(np.unique(columns[0], return_index=True)[1], *columns)
        # Add points where the cdf leaps over the median, and where the last usable tail is still far above the cut.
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


def _fit_side(request: Request, x: Array, tail: Array, spread: float, *, upper: bool) -> _Panels:
    """The panels from x[0], which is far out, to the centre at x[-1], in order of x."""
    outward, end, centre = (1.0 if upper else -1.0), request.ends[upper], x[-1]
    # The pivot is the end of the support if that is in reach, and otherwise a point across the centre.
    from_end = 0 < outward * (end - x[0]) <= 1e3 * max(abs(x[0] - centre), spread)
    pivot = end if from_end else centre - outward * spread
    marks = x[np.log(tail).searchsorted(_FIRST_EDGES).clip(0, x.size - 1)]
    edges = np.concatenate([x[[0, -1]], marks, request.kinks.clip(min(x[0], centre), max(x[0], centre))])
    edges = np.unique(edges)[:: 1 if pivot < centre else -1]

    def halve(panels: _Panels) -> tuple[_Panels, NDArray[np.intp]]:
        cuts = np.column_stack([panels.near, panels.middle, panels.far])
        return _fit(request, cuts[:, :2].ravel(), cuts[:, 1:].ravel(), pivot, upper), np.arange(2 * len(cuts)) // 2

    parts, slope = [], 1.0
    if edges.size > 1:
        panels = refine(_fit(request, edges[:-1], edges[1:], pivot, upper), halve, _Panels.urgency, 2, _MAX_PANELS)
        if (failing := panels.near[panels.urgency() > 0]).size:
            raise NumericalError(
                f"a sum has too many kinks near x = {failing[0]} to tabulate in {_MAX_PANELS} panels; {REMEDY}"
            )
        outermost, sign = (0, 1) if from_end else (-1, -1)
        slope = max(sign * 2 * panels.coefficients[1::2, outermost].sum() / panels.length[outermost], 1e-3)
        parts.append(panels)
    far = pivot if from_end else outward * HUGE
    parts.append(_power_law(x[0], far, pivot, float(np.log(tail[0])), slope if from_end else -slope))
    panels = _Panels.join(parts)
    return panels.take(np.lexsort(np.sort([panels.near, panels.far], axis=0)[::-1]))


def _fit(request: Request, near: Array, far: Array, pivot: float, upper: bool) -> _Panels:
    gap = near - pivot
    length = np.log1p((far - near) / gap)
    x = near + gap * np.expm1(length * polynomials.NODES[:, None])
    x[-1] = far
    tail, noise = (values.reshape(x.shape) for values in request.tails(x.reshape(-1), upper))
    values = np.log(np.maximum(tail, request.cut * 1e-3))
    logs = polynomials.fit(values)
    error, change = np.abs(logs[-2:]).sum(axis=0), np.abs(values[-1] - values[0])
    rounding_error = np.maximum(2 * ulp(near), request.rounding_error[upper])
    rounding = np.where(length < 1, 2 * change * rounding_error / np.abs(far - near), 0.0)
    # The density is the derivative, so a panel on which the tail hardly moves is held to less error.
    allowed = request.rtol * change.clip(1e-2, 1) + rounding + 2e-16 * np.abs(values[0]) + 1e-14
    allowed += ((request.cut / 100 + noise) / np.exp(values)).min(axis=0)
    allowed_noise = np.maximum(1e-7, request.cut / np.exp(logs[0]))
    return _Panels(near, far, gap, length, allowed, allowed_noise, coefficients=logs, error=error)


def _power_law(near: float, far: float, pivot: float, log_tail: float, power: float) -> _Panels:
    """One panel that carries the tail on from `near` as a power of the distance from the pivot."""
    logs = np.zeros((polynomials.DEGREE + 1, 1))
    logs[:2, 0] = log_tail + power / 2, power / 2
    return _Panels(*np.array([near, far, near - pivot, 1, 0, 0])[:, None], coefficients=logs, error=np.zeros(1))
