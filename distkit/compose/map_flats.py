"""Telling the flat stretches of a map, which are atoms, from runs of values that are equal only by rounding.

tanh is 1 in doubles from 19 on, and cos is 1 within 1e-8 of 0. But a map leaves a real flat stretch by a jump or as a
power of the distance, and does so within a small part of the stretch's length.
"""

import numpy as np

from distkit.compose.map_search import Survey, scale_at
from distkit.compose.part import Part
from distkit.inverters.bisection import settle_each
from distkit.numerics.arrays import Array, Function, Mask, compress, spans
from distkit.numerics.doubles import previous, ulp

#: Distances from an edge, as shares of the stretch's length, in steps of 9%.
_PROBES = 2.0 ** np.arange(-64, 4, 0.125)
#: Changes of the value, in units of its rounding. From the second to the third, a power up to the eighth needs twice
#: the distance or more, and an exponential half as much again.
_LEVELS = (1.0, 2.0**8, 2.0**16)


def with_flats(forward: Function, base: Part, found: Survey) -> tuple[Survey, Array]:
    """The survey with the exact edges of its flat stretches; and their first x, last x and value, in three rows."""
    x, y = found.x, found.y
    changes = np.flatnonzero(y[1:] != y[:-1])
    first, last = np.append(0, changes + 1), np.append(changes, x.size - 1)
    is_wide = x[last] - x[first] > 1e-9 * np.minimum(np.abs(x[first]), scale_at(base, x[first])) + 8 * ulp(x[first])
    first, last = compress(is_wide & np.isfinite(y[first]), first, last)
    values, before, after = y[first], np.maximum(first - 1, 0), np.minimum(last + 1, x.size - 1)
    # Where nothing was cut beside a short run, the map is smooth there.
    is_cut = np.minimum(x[first] - x[before], x[after] - x[last]) < (x[last] - x[first]) / 4
    is_cut |= np.maximum(np.abs(y[before] - values), np.abs(y[after] - values)) > found.rounding(values)
    first, last, values, before, after = compress(is_cut, first, last, values, before, after)
    low = -_last_equal(lambda x: forward(-x), values, -x[first], -x[before])
    high = _last_equal(forward, values, x[last], x[after])
    is_flat = np.ones(values.size, np.bool_)
    for edge, way, has_side in ((low, -1.0, first > 0), (high, 1.0, last < x.size - 1)):
        k = np.flatnonzero(is_flat & has_side)
        length = np.minimum((high - low)[k], 64 * scale_at(base, edge[k]))
        is_flat[k] = _leaves_sharply(forward, edge[k], way * length, values[k], found.rounding(values[k]))
    low, high, values = compress(is_flat, low, high, values)
    edges = np.concatenate([low, high, np.nextafter(low, -np.inf), np.nextafter(high, np.inf)]).clip(x[0], x[-1])
    edges, images = compress(~np.isnan(images := forward(edges)), edges, images)
    x, index = np.unique(np.append(x, edges), return_index=True)
    return found._replace(x=x, y=np.append(y, images)[index]), np.array([low, high, values])


def _last_equal(forward: Function, values: Array, inside: Array, outside: Array) -> Array:
    def has_left(x: Array, index: np.ndarray) -> Array:
        return np.where(forward(x) == values[index], 0.0, 1.0)

    past = settle_each(has_left, np.ones_like(values), outside, inside, outside, lattice=False)
    return np.where(past > inside, previous(past), inside)


def _leaves_sharply(forward: Function, edge: Array, length: Array, values: Array, rounding: Array) -> Mask:
    is_sharp: Mask = ~(np.abs(forward(np.nextafter(edge, length * np.inf)) - values) <= rounding * _LEVELS[2])
    gentle = np.flatnonzero(~is_sharp)
    for k in (gentle[span] for span in spans(gentle.size, 256)):
        x = edge[k] + length[k] * _PROBES[:, None]
        change = np.abs(forward(x.reshape(-1)).reshape(x.shape) - values[k]) / rounding[k]
        near, middle, far = (np.where(change <= level, np.inf, _PROBES[:, None]).min(axis=0) for level in _LEVELS)
        is_sharp[k] = (near < 1 / 8) & ((far >= 2 * middle) | (far < 1e-12))
    return is_sharp
