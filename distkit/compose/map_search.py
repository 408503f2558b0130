"""Finding where a user's map turns, jumps or bends, from its values alone.

A cell is cut until the map is a nearly straight polynomial on it. At a turn, a kink, a jump or a pole it never is, so
the cutting runs down to rounding. What is left is a table of points between which the map is monotone.
"""

import math
from typing import NamedTuple

import numpy as np

from distkit.compose.map_checks import NEGLIGIBLE
from distkit.compose.part import Part
from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import BLOCK, Array, Function, apply, blockwise, compress, spans
from distkit.numerics.doubles import HUGE, midway, previous, ulp

#: The search starts from these quantiles, so it leaves a mass of 1e-21 at either end.
_BULK, _TAILS = (np.arange(256) + 0.5) / 256, 10.0 ** -np.arange(2, 21.1, 0.125)
#: A first cell is this share of its distance from the median, so that its nodes are under 1e-3 of that apart.
_CELL, _MAX_FIRST_CELLS = 1 / 256, 2**17
#: Near Chebyshev's nodes, but irregular, so that no evenly spaced staircase looks like a straight line.
_NODES = np.array([0, 0.0409, 0.1427, 0.3141, 0.4933, 0.6977, 0.8513, 0.9593, 1])[:, None]
_WEIGHTS = 1 / (_NODES - _NODES.T + np.eye(_NODES.size)).prod(axis=1)
#: The least that a unit jump adds to the eighth divided difference.
_PER_JUMP = np.abs(np.cumsum(_WEIGHTS)[:-1]).min()
#: A jump of this share of a cell's rise moves no tail by 1e-9 of itself.
_RTOL = 1e-9
#: Roughness that outlasts cutting, and is under this share of the spread of the values, is the formula's rounding.
_NOISE = 1e-9
#: A cell this light is left as it is. The map can be singular at zero on every scale.
_LIGHT = NEGLIGIBLE / 1000
#: Each turn or jump keeps one cell alive and costs 1,000 values, so this many take a second or two.
MAX_FEATURES = 2**13
#: Past that the lightest cells are given up. With more mass than this in them, not even the body would hold 1e-8.
_MOST_LOST = 1e-11
#: A round narrows a cell at least fivefold, and from the spread to an ulp takes 23.
_MAX_ROUNDS = 64
#: Distances at which the map is followed beyond the mass, in steps of 19%.
_OUTWARD = 2.0 ** np.arange(-6, 1024, 0.25)


class Survey(NamedTuple):
    """The map's values y at increasing x, with no turn between two neighbours."""

    x: Array
    y: Array
    #: Where it has a kink, a jump, a pole or a level point.
    breaks: Array
    #: The size of its values, and of their absolute rounding error.
    typical: float
    noise: float
    #: The mass on which it was not resolved.
    lost: float

    def rounding(self, y: Array) -> Array:
        """A change of the value that is surely more than rounding."""
        return np.maximum(64 * ulp(np.abs(y) + self.typical), 16 * self.noise)


def scale_at(base: Part, x: Array) -> Array:
    """The length against which a stretch at x is wide or narrow."""
    return np.maximum(base.law.spread, np.abs(x - base.law.quartiles[1]))  # type: ignore[no-any-return]


def first_points(base: Part) -> Array:
    law, median = base.law, base.law.quartiles[1]
    x = np.concatenate([base.quantile(np.append(_TAILS, _BULK), False), base.quantile(_TAILS, True)])
    low, high = max(x.min(), -HUGE / 2), min(x.max(), HUGE / 2)
    reach = np.arcsinh(np.clip((np.array([low, high]) - median) * 2 / law.spread, -HUGE, HUGE))
    steps = np.linspace(reach[0], reach[1], min(math.ceil(np.ptp(reach) / _CELL), _MAX_FIRST_CELLS))
    atoms = law.atoms[0] if law.has_atoms and not law.lattice else x[:0]
    x = np.concatenate([x, median + law.spread / 2 * np.sinh(steps[1:-1]), atoms, law.points, [0.0]]).clip(low, high)
    # An end near the mass is taken in, since the map's extreme often lies on it.
    x = np.append(x, [end for end, last in ((base.low, low), (base.high, high)) if abs(end - last) < 1e-6 * law.spread])
    return np.unique(np.rint(x) if law.lattice else x)


def survey(forward: Function, base: Part) -> Survey:
    """Each column of `cells` is an interval: its ends, then the map's values at them."""
    x, lattice = first_points(base), base.law.lattice
    y = forward(x)
    body = np.sort(forward(base.quantile(_BULK[4::8], False)))
    typical = float(np.nan_to_num(body[24] - body[7], posinf=0.0))
    points, breaks, noise, lost = [np.array([x, y])], [np.empty(0)], 0.0, 0.0
    cells, parents = np.array([x[:-1], x[1:], y[:-1], y[1:]]), np.empty((3, 0))
    for rounds_left in range(_MAX_ROUNDS, -1, -1):
        x, y, (roughness, allowed, crookedness) = _look_inside(forward, cells, lattice, base.law.spread)
        rough = np.where((roughness > allowed / 2) | (crookedness > 0), roughness, 0.0)
        errors = _noise_in(rough, parents[2], typical) if parents.size else np.zeros_like(rough)
        noise = max(noise, errors.max(initial=0.0))
        is_open = ~((roughness <= allowed + 16 * errors) & (crookedness <= 2 * errors))
        index = np.flatnonzero(is_open)
        masses = _rough_masses(base, x[:, index])
        is_undefined = np.isnan(y[:, index]).all(axis=0)
        _require_defined(base, x[:, index[is_undefined]], masses[is_undefined])
        is_kept = (masses > _LIGHT) & ~is_undefined
        if np.count_nonzero(is_kept) > (room := MAX_FEATURES if rounds_left else 0):
            is_kept[np.argsort(masses)[: masses.size - room]] = False
        if (lost := lost + masses[~is_kept].sum()) > _MOST_LOST:
            raise NumericalError(
                f"forward turns, jumps or bends at over {MAX_FEATURES} places where {base.dist!r} has mass, or its "
                "values are noisy; truncate the distribution, or draw from `X.map(forward)`"
            )
        is_open[index[~is_kept]] = False
        if parents.size:
            low, high = parents[:2, ~is_open.reshape(8, -1).any(axis=0) & (errors[: parents.shape[1]] == 0)]
            breaks.append(low[high - low < 1e-6 * np.minimum(np.abs(low), scale_at(base, low)) + 256 * ulp(low)])
        if not is_open.any():
            break
        x, y, roughness = compress(is_open, x, y, roughness)
        points.append(np.array([x[1:-1], y[1:-1]]).reshape(2, -1))
        cells, parents = np.array([x[:-1], x[1:], y[:-1], y[1:]]).reshape(4, -1), np.array([x[0], x[-1], roughness])
    x, y = np.concatenate(points, axis=1)
    x, y = compress(~np.isnan(y), x, y)
    x, first = np.unique(x, return_index=True)
    marks = np.unique(np.concatenate(breaks))
    marks = marks[~(np.abs(forward(marks)) > 1e300)]  # an overflow is no jump
    return Survey(x, y[first], marks, typical, noise, float(lost))


def _noise_in(roughness: Array, of_parents: Array, typical: float) -> Array:
    """The formula's own rounding in each cell. A kink or a jump leaves most parts of a cell smooth, and that none."""
    usual = np.sort(roughness.reshape(8, -1), axis=0)[4]
    return np.tile(np.where((usual > of_parents / 64) & (of_parents < _NOISE * typical), usual, 0.0), 8)


def _look_inside(forward: Function, cells: Array, lattice: bool, spread: float) -> tuple[Array, Array, Array]:
    """Nine points across each cell, the values there, and the three rows of `_shape`."""
    low, high, start, end = cells
    x = low + (high - low) * _NODES
    x[-1] = high
    x = np.rint(x) if lattice else x
    y = np.vstack([start, forward(x[1:-1].reshape(-1)).reshape(7, -1), end])
    shape = np.zeros((3, low.size))
    varying = np.flatnonzero((y != start).any(axis=0) & (midway(low, high, lattice) > low))
    for some in (varying[span] for span in spans(varying.size, BLOCK // 8)):
        shape[:, some] = _shape(x[:, some], y[:, some], lattice, spread)
    return x, y, shape


def _shape(x: Array, y: Array, lattice: bool, spread: float) -> tuple[Array, Array, Array]:
    """The largest jump that could lie in each cell, the one allowed, and how far it is from nearly straight."""
    along, rise, last_digit = (x - x[0]) / (x[-1] - x[0]), y[-1] - y[0], ulp(np.abs(y).max(axis=0))
    # What is left after the chord is taken off, at the nodes as they were rounded.
    bend = y - y[0] - rise * along
    left = bend if not lattice else bend / (along[:, None] - along + np.eye(9)[..., None]).prod(axis=1)
    roughness = np.abs(left.sum(axis=0) if lattice else np.einsum("i,ij", _WEIGHTS, left)) / _PER_JUMP
    # A formula rounds its argument too, and near zero often to the digits of a larger number, as in tan(x + 3).
    size = np.abs(x[[0, -1]]).max(axis=0)
    rounding = 64 * (last_digit + np.abs(rise) * ulp(size + np.minimum(1024 * size, spread)) / (x[-1] - x[0]))
    crookedness = (np.abs(np.diff(bend, axis=0)) - np.abs(rise) * np.diff(along, axis=0) / 2).max(axis=0)
    return roughness, _RTOL * np.abs(rise) + rounding, crookedness - 2 * last_digit


def _rough_masses(base: Part, x: Array) -> Array:
    """About the mass strictly inside each cell. Where the tails cancel, the density tells."""
    low, high = x[0], previous(x[-1], base.law.lattice)
    masses, is_upper = np.zeros(low.size), low >= base.law.quartiles[1]
    for upper in (False, True):
        if (some := is_upper == upper).any():
            masses[some] = np.abs(np.diff(base.tail(np.append(low[some], high[some]), upper).reshape(2, -1), axis=0))[0]
    if (faint := masses < 1e-14).any():
        height = (base.mass if base.law.lattice else base.density)(x[4, faint])
        masses[faint] = np.fmax(masses[faint], np.minimum(height * (x[-1] - x[0])[faint], 1e-14))
    return masses


def _require_defined(base: Part, x: Array, masses: Array) -> None:
    if masses.sum() > NEGLIGIBLE:
        raise ParameterError(
            f"forward is NaN at x = {x[4, masses.argmax()]}, where {base.dist!r} has mass; truncate the distribution"
        )


def outward(forward: Function, base: Part, start: float, upper: bool) -> tuple[Array, Array, bool]:
    """Points from `start` toward an end, the map's values there, and whether a NaN or a pole stopped them short."""
    end, way = (base.high, 1) if upper else (base.low, -1)
    far = start + way * max(base.law.spread, abs(start) / 64) * _OUTWARD
    near_end = end + (start - end) * _OUTWARD[0] / _OUTWARD if math.isfinite(end) else []
    x = np.concatenate([[start, end, 0.0], far, near_end]).clip(min(start, end), max(start, end))
    x = np.unique(np.rint(x) if base.law.lattice else x)[::way]
    y = apply(blockwise(forward), x)
    is_pole = np.isinf(y) & np.append(np.isfinite(y[1:]), False)
    stop = max(int(np.append(np.isnan(y) | is_pole, True).argmax()), 1)
    return x[:stop], y[:stop], stop < x.size
