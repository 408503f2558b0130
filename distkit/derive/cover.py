"""Covering a function's mass with accurate panels and caps."""

import math
from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np

from distkit.derive.caps import Cap, find_caps
from distkit.derive.rays import Ray, Terrain
from distkit.derive.search import FINE_BITS, Search
from distkit.numerics.arrays import Array, Mask
from distkit.numerics.doubles import EPS, EXACT_INTEGERS, rank, ulp, unrank
from distkit.numerics.panels import LEAF, Integrand, Panels, refine

#: A step costs about 80 panels, so this serves a histogram of 1,500 bins with no hints, in 30 MB.
MAX_PANELS = 2**17
#: A leaf holds 256 terms, so a lattice gets fewer: room for three million.
MAX_LATTICE_PANELS = 12_000
#: A lattice of up to this many points is summed term by term, and so is this far around each anchor.
SHORT_LATTICE, _NEAR_ANCHOR = 2**20, 2**12
_MAX_POLES = 1000


@attrs.frozen
class Effort:
    """How to look. Mass below exp(-depth) of the largest is ignored; `bits=None` skips the fine scan."""

    depth: float
    bits: int | None = FINE_BITS
    everywhere: bool = False


#: Positive for each panel that must be cut, given the caps beside them.
Urgency: TypeAlias = Callable[[Panels, list[Cap]], Array]


@attrs.frozen
class Cover:
    """Panels and caps that do not overlap, over a terrain whose hints include every pole found."""

    panels: Panels
    caps: list[Cap]
    terrain: Terrain
    rays: list[Ray]

    @classmethod
    def build(
        cls,
        integrand: Integrand,
        terrain: Terrain,
        effort: Effort,
        urgency: Urgency,
        caps: list[Cap] | None = None,
    ) -> "Cover":
        """`caps`, if given, are used in place of fitted ones."""
        cover = cls._attempt(integrand, terrain, effort, urgency, caps)
        poles = _poles(integrand, cover.panels, terrain)
        if not poles.size:
            return cover
        terrain = attrs.evolve(terrain, hints=np.append(terrain.hints, poles))
        return cls._attempt(integrand, terrain, effort, urgency, caps)

    @classmethod
    def _attempt(
        cls, integrand: Integrand, terrain: Terrain, effort: Effort, urgency: Urgency, given: list[Cap] | None
    ) -> "Cover":
        rays = [] if integrand.lattice and terrain.high - terrain.low < _NEAR_ANCHOR else terrain.rays(integrand)
        search = Search(integrand, rays, effort.depth)
        if effort.bits is not None:
            search.run(effort.bits, effort.everywhere)
        negligible = search.top - effort.depth
        caps = find_caps(rays, integrand, negligible) if given is None else given
        low, high = max(terrain.low, terrain.known[0]), min(terrain.high, terrain.known[1])
        marks = [np.array([low, high, *(cap.edge for cap in caps)]), terrain.breaks, terrain.edges, *search.breaks]
        marks += [_edges(ray, negligible, integrand.lattice) for ray in rays]
        if integrand.lattice:
            marks.append(np.arange(low, high, LEAF) if high - low < SHORT_LATTICE else np.empty(0))
            high += abs(high) < EXACT_INTEGERS
            marks = [np.floor(np.concatenate([*marks, [high]]))]
        edges = np.unique(np.concatenate(marks).clip(low, high))
        left, right = edges[:-1], edges[1:]
        free = np.ones(left.size, np.bool_)
        for cap in caps:
            free &= (right <= cap.interval[0]) | (left >= cap.interval[1])
        budget = terrain.edges.size + (MAX_LATTICE_PANELS if integrand.lattice else MAX_PANELS)
        if any(cap.log_mass == math.inf for cap in caps):
            budget = 0
        owner = np.zeros(np.count_nonzero(free), np.intp)
        panels = refine(integrand, left[free], right[free], owner, lambda p: urgency(p, caps), budget)
        return cls(panels, caps, terrain, rays)

    def infinite_stretch(self) -> float | None:
        """A point where the function is infinite, and not for a pole."""
        for ray in self.rays:
            x = ray.at(ray.distance[1:][(ray.logs[1:] == np.inf) & (ray.logs[:-1] == np.inf)])
            for cap in self.caps:
                x = x[(x < cap.interval[0]) | (x > cap.interval[1]) | cap.outward]
            if x.size:
                return float(x[0])
        return None


def _edges(ray: Ray, log_negligible: float, lattice: bool) -> Array:
    """The ray's own points, from where the function starts to change to where it stops mattering."""
    matters = np.flatnonzero(ray.weights > log_negligible)
    distance = ray.distance[:0]
    if matters.size:
        changed = ~(np.abs(ray.logs - ray.logs[0]) <= 1e-13 + 4 * EPS * abs(ray.logs[0]))
        start = max(int(matters[0]), int(changed.argmax()) if changed.any() else ray.logs.size)
        chosen = slice(max(start - 2, 0), matters[-1] + 3)
        distance = _subdivided(ray.distance[chosen], ray.logs[chosen], ray.weights[chosen] > log_negligible)
    if lattice:
        distance = np.append(distance[distance > _NEAR_ANCHOR], np.arange(0, _NEAR_ANCHOR + 1, LEAF))
    return np.append(ray.at(distance), [ray.anchor, ray.end])


def _subdivided(distance: Array, logs: Array, matters: Mask) -> Array:
    """Cut steep intervals in advance, to a fall of e^6 a part, which saves rounds of refining."""
    fall = np.abs(np.diff(logs))
    # Where the formula underflows, the fall just before is the best guide.
    fall[1:] = np.where(np.isfinite(fall[1:]), fall[1:], 2 * fall[:-1])
    fall = np.where(np.isfinite(fall) & (matters[:-1] | matters[1:]), fall, 0.0)
    parts = 2 ** np.ceil(np.log2(fall / 6)).clip(0, 8).astype(np.int64)
    place = np.arange(parts.sum()) - np.repeat(np.cumsum(parts) - parts, parts)
    cuts = np.repeat(distance[:-1], parts) + np.repeat(np.diff(distance) / parts, parts) * place
    return np.append(cuts, distance[-1:])


def _poles(integrand: Integrand, panels: Panels, terrain: Terrain) -> Array:
    """Unhinted points where refining ran down to single doubles, and the function towers over its surroundings."""
    unit, shift = panels.log_unit, panels.shift
    tiny = panels.high - panels.low <= 1024 * ulp(panels.low)
    padded = np.concatenate([[-np.inf], shift, [-np.inf]])
    highest = (shift >= padded[:-2]) & (shift >= padded[2:])
    index = np.flatnonzero(tiny & highest & (unit > unit.max() + math.log(1e-14)))[: 3 * _MAX_POLES]
    if integrand.lattice or not index.size:
        return np.empty(0)
    centre = rank(panels.low[index])[:, None]
    around = integrand.log(unrank(centre + np.array([-(2**20), 2**20]))).max(axis=1)
    centre = centre[shift[index] > around + 0.05]
    x = unrank(centre + np.arange(-1024, 2049))
    poles = np.unique(x[np.arange(len(x)), integrand.log(x).argmax(axis=1)])
    known = np.concatenate([terrain.hints, [terrain.low, terrain.high]])
    return np.array([pole for pole in poles if np.abs(known - pole).min() > 4 * math.ulp(pole)])
