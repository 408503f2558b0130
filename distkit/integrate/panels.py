"""Adaptive integration and summation of a function given by its log, on many intervals at once.

Each panel holds a Chebyshev interpolant, whose last terms and whose misses between the nodes estimate its error
(Gonnet 2010, "Increasing the reliability of adaptive quadrature using explicit interpolants").
"""

from collections.abc import Callable
from functools import cache

import attrs
import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from distkit.numerics import polynomials
from distkit.numerics.arrays import BLOCK, Array, Function, Mask, apply, blockwise, spans
from distkit.numerics.doubles import EPS, EXACT_INTEGERS, divide, ulp

#: A failing panel is cut into this many.
PARTS = 4
#: On a lattice, a panel this short is summed term by term; a longer one has whole numbers for its nodes.
LEAF = 256
#: This many consecutive terms are checked at each end of a longer one.
_RUN = 128
#: Closing in on a jump from a panel of ordinary width takes 27 rounds.
MAX_ROUNDS = 150


@attrs.frozen
class Integrand:
    """A function over the reals, or over the whole numbers of each [low, high) on a lattice."""

    #: Gives the log of the magnitude, and the sign if it can be negative.
    log_and_sign: Callable[[Array], tuple[Array, Array | None]]
    lattice: bool = False
    #: The log of an absolute error that every value may carry, as a plain formula's does where it underflows.
    log_floor: float = -np.inf

    @classmethod
    def positive(cls, log: Function, lattice: bool, log_floor: float = -np.inf) -> "Integrand":
        return cls(lambda x: (log(x), None), lattice, log_floor)

    def log(self, x: Array) -> Array:
        return apply(blockwise(lambda x: self.log_and_sign(x)[0]), x)


@attrs.frozen
class Panels:
    """A column per panel. Values are in units of exp(shift), the largest met on the panel."""

    low: Array
    high: Array
    owner: NDArray[np.intp]
    shift: Array
    #: The mean value, the mean of its magnitude, and the least magnitude.
    mean: Array
    size: Array
    least: Array
    #: The interpolant's error, and how much of it rounding explains.
    error: Array
    rounding: Array
    #: Whether cutting its parent left the error standing in most of the parts, as noise does.
    stubborn: Mask
    coefficients: Array

    @property
    def log_unit(self) -> Array:
        """The log of the integral that a mean of 1 stands for."""
        return self.shift + np.log(self.high - self.low)

    def take(self, index: NDArray[np.intp]) -> "Panels":
        return Panels(*(column.take(index, axis=-1) for column in attrs.astuple(self, recurse=False)))

    @staticmethod
    def join(parts: list["Panels"]) -> "Panels":
        columns = zip(*(attrs.astuple(part, recurse=False) for part in parts), strict=True)
        return Panels(*(np.concatenate(column, axis=-1) for column in columns))


def refine(
    integrand: Integrand,
    low: Array,
    high: Array,
    owner: NDArray[np.intp],
    urgency: Callable[[Panels], Array],
    max_panels: int,
    max_rounds: int = MAX_ROUNDS,
) -> Panels:
    """Cut panels until none has positive `urgency`, or there are `max_panels`. They stay in their order."""
    if integrand.lattice:
        low, high, parent = _whole_leaves(low, high)
        owner = owner[parent]
    panels = _fit(integrand, low, high, owner)
    for _ in range(max_rounds):
        need = np.where(panels.error > panels.rounding, urgency(panels), 0.0)
        failing = np.flatnonzero(need > 0)
        room = max(max_panels - panels.low.size, 0) // (2 * PARTS)  # half is kept for the rounds to come
        if failing.size > room:
            failing = np.sort(failing[np.argsort(-need[failing], kind="stable")[:room]])
        if not failing.size:
            break
        low, high, parent = _cut(panels.low[failing], panels.high[failing], integrand.lattice)
        origin = failing[parent]
        parts = _fit(integrand, low, high, panels.owner[origin])
        remains = parts.error * np.exp(parts.shift - panels.shift[origin]) > panels.error[origin] / PARTS**2
        parts.stubborn[:] = (np.bincount(parent, remains) >= PARTS - 1)[parent]
        kept = np.delete(np.arange(panels.low.size), failing)
        order = np.argsort(np.concatenate([kept, origin]), kind="stable")
        chosen = np.concatenate([kept, panels.low.size + np.arange(origin.size)])
        panels = Panels.join([panels, parts]).take(chosen[order])
    return panels


def _cut(low: Array, high: Array, lattice: bool) -> tuple[Array, Array, NDArray[np.intp]]:
    """Equal parts, or equal ratios for a panel that spans many binades."""
    edges = low[:, None] + (high - low)[:, None] * (np.arange(PARTS + 1) / PARTS)
    edges[:, -1] = high
    near, far = np.sort(np.abs([low, high]), axis=0)
    wide = np.flatnonzero((far > 16 * near) & (near > 0))
    if wide.size:
        edges[wide] = divide(low[wide], high[wide], PARTS)
    if lattice:
        edges = np.floor(edges)
    low, high = edges[:, :-1].reshape(-1), edges[:, 1:].reshape(-1)
    index = np.flatnonzero(low < high)
    low, high, parent = low[index], high[index], index // PARTS
    if lattice:
        low, high, part = _whole_leaves(low, high)
        parent = parent[part]
    return low, high, parent


def _whole_leaves(low: Array, high: Array) -> tuple[Array, Array, NDArray[np.intp]]:
    """Cut each interval into a multiple of `LEAF` and a remainder."""
    cut = np.minimum(low + np.floor((high - low) / LEAF) * LEAF, high)
    low, high = np.stack([low, cut], axis=1).reshape(-1), np.stack([cut, high], axis=1).reshape(-1)
    index = np.flatnonzero(low < high)
    return low[index], high[index], index // 2


def _fit(integrand: Integrand, low: Array, high: Array, owner: NDArray[np.intp]) -> Panels:
    # 0: interpolated; 1: interpolated with runs of terms; 2: added up.
    kind = np.zeros(low.size, np.int8)
    if integrand.lattice:
        kind = np.where(high - low <= LEAF, 2, np.minimum(np.abs(low), np.abs(high)) < EXACT_INTEGERS / 2)
    parts = []
    for number, (method, points) in enumerate([(_interpolate, 21), (_interpolate, 2 * _RUN), (_add_up, LEAF)]):
        index = np.flatnonzero(kind == number)
        for span in spans(index.size, 2 * BLOCK // points):
            parts.append(method(integrand, low[index[span]], high[index[span]], owner[index[span]]))
    if len(parts) == 1:
        return parts[0]
    return Panels.join(parts).take(np.argsort(np.argsort(kind, kind="stable")))


def _scaled_values(integrand: Integrand, x: Array, present: Mask | bool = True) -> tuple[Array, Array]:
    logs, sign = integrand.log_and_sign(x.reshape(-1))
    logs = logs.reshape(x.shape)
    logs = np.where(present & (logs < np.inf), logs, -np.inf)  # a pole's own point holds no mass
    shift = logs.max(axis=0)
    values = np.exp(logs - np.where(shift > -np.inf, shift, 0.0))
    if sign is not None:
        values *= sign.reshape(x.shape)
    return values, shift


def _interpolate(integrand: Integrand, low: Array, high: Array, owner: NDArray[np.intp]) -> Panels:
    width, nodes = high - low, polynomials.DEGREE + 1
    step = ulp(np.maximum(np.abs(low), np.abs(high)))
    x = low + width * polynomials.POINTS[:, None]
    x[nodes - 1] = high
    if not integrand.lattice:  # the end nodes move just inside, so that a jump on the edge costs nothing
        roomy = width > 2.0**24 * step
        x[0], x[nodes - 1] = np.where(roomy, [np.nextafter(low, high), np.nextafter(high, low)], [low, high])
    elif (
        np.minimum(np.abs(low[0]), np.abs(high[0])) < EXACT_INTEGERS / 2
    ):  # whole runs show holes that come at regular intervals
        run = np.arange(1.0, _RUN)[:, None]
        x = np.concatenate([np.floor(x), low + run, high - run])
    values, shift = _scaled_values(integrand, x)
    s = (x - low) / width
    coefficients = polynomials.fit(values[:nodes])
    # On a narrow panel far from zero the nodes are rounded, and the fit is corrected for where they really lie.
    moved = np.flatnonzero((step > 1e-14 * width) & (step < 1e-3 * width))
    for _ in range(2 if moved.size else 0):
        residual = values[:nodes, moved] - polynomials.evaluate(coefficients[:, moved], s[:nodes, moved])
        coefficients[:, moved] += polynomials.fit(residual)
    misses = polynomials.evaluate(coefficients, s[nodes:]) - values[nodes:]
    error = np.maximum(np.abs(misses).max(axis=0), np.abs(coefficients[-2:]).sum(axis=0))

    # Rounding of x moves a value by the slope, and rounding of the log moves it in proportion.
    variation = np.abs(np.diff(values[:nodes], axis=0)).sum(axis=0)
    rounding = 2 * variation * step / width + 4 * EPS * np.abs(shift) + np.exp(integrand.log_floor - shift)
    rounding = np.where((width <= PARTS * step) | (shift == -np.inf), np.inf, rounding)
    if integrand.lattice:
        coefficients = _spread_over_cells(coefficients, width)
    magnitudes = np.abs(values)
    size = polynomials.transform(node_weights(), magnitudes[:nodes])[0]
    mean = polynomials.transform(_term_means(), coefficients)[0]
    stubborn = np.zeros(low.size, np.bool_)
    return Panels(low, high, owner, shift, mean, size, magnitudes.min(axis=0), error, rounding, stubborn, coefficients)


def _add_up(integrand: Integrand, low: Array, high: Array, owner: NDArray[np.intp]) -> Panels:
    width = high - low
    offset = np.arange(width.max())[:, None]
    values, shift = _scaled_values(integrand, low + np.minimum(offset, width - 1), offset < width)
    mean, size = values.sum(axis=0) / width, np.abs(values).sum(axis=0) / width
    zeros, coefficients = np.zeros(low.size), np.zeros((polynomials.DEGREE + 1, low.size))
    coefficients[0] = mean
    return Panels(low, high, owner, shift, mean, size, zeros, zeros, zeros, zeros > 0, coefficients)


def _spread_over_cells(coefficients: Array, width: Array) -> Array:
    """The polynomial whose integral over [k, k + 1] is this one's value at k (Euler-Maclaurin)."""
    total, derivative = coefficients.copy(), coefficients
    for factor in (-1 / 2, 1 / 12, 0, -1 / 720, 0, 1 / 30240):
        derivative = polynomials.transform(polynomials.differentiation(), derivative) / width
        total += factor * derivative
    return total


@cache
def _term_means() -> Array:
    integrals = chebyshev.chebint(np.eye(polynomials.DEGREE + 1), lbnd=-1)
    return np.asarray(chebyshev.chebval(1.0, integrals) / 2)[None, :]


@cache
def node_weights() -> Array:
    return polynomials.transform(_term_means(), polynomials.fit(np.eye(polynomials.DEGREE + 1)))
