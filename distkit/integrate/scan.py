"""A coarse scan of a function, outward from each anchor: zero, the ends of the support, and any hinted points.

Doubles and formulas both have their detail near such points, so the steps grow geometrically away from them.
"""

import itertools
import math

import attrs
import numpy as np

from distkit.integrate.panels import Integrand
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import HUGE, TINY

#: Two distances a binade (a factor 2). Between neighbours, a power law is a polynomial to 1e-13.
_DISTANCES = np.outer(2.0 ** np.arange(-1022, 1024), [1, 1.5]).reshape(-1)


@attrs.frozen
class Scan:
    """A coarse scan from `anchor` to `end`, which is halfway to the next anchor, or where the function is last known.

    `is_open` says that the integral goes on beyond `end`.
    """

    anchor: float
    end: float
    is_open: bool
    #: Increasing distances from the anchor, and the log of the function at each.
    distance: Array
    logs: Array
    #: The log of the mass within a factor e of each distance.
    weights: Array

    @classmethod
    def of(cls, integrand: Integrand, anchor: float, end: float, is_open: bool) -> "Scan":
        reach = min(abs(end - anchor), HUGE)
        nearest = max(math.ulp(anchor), 1.0 if integrand.lattice else TINY)
        distance = _DISTANCES[_DISTANCES.searchsorted(nearest) : _DISTANCES.searchsorted(reach)]
        if integrand.lattice:
            distance = np.unique(np.floor(distance))
        distance = np.append(distance, reach)
        x = (anchor + math.copysign(1, end - anchor) * distance).clip(min(anchor, end), max(anchor, end))
        logs = integrand.log(x)
        return cls(anchor, end, is_open, distance, logs, np.where(logs < np.inf, logs + np.log(distance), -np.inf))

    @property
    def direction(self) -> float:
        return math.copysign(1, self.end - self.anchor)

    def at(self, distance: Array) -> Array:
        x = self.anchor + distance if self.end > self.anchor else self.anchor - distance
        return x.clip(min(self.anchor, self.end), max(self.anchor, self.end), out=x)


@attrs.frozen
class Region:
    """Where to integrate, and what is known about the function there."""

    low: float
    high: float
    #: Points to scan outward from, and points that merely make good panel edges.
    hints: Array = attrs.field(factory=lambda: np.empty(0))
    breaks: Array = attrs.field(factory=lambda: np.empty(0))
    #: Short of an infinite end, where the function's values stop being usable.
    known: tuple[float, float] = (-HUGE, HUGE)
    #: Edges that the function needs, however many they are, so they do not count against the limit on panels.
    edges: Array = attrs.field(factory=lambda: np.empty(0))

    def scans(self, integrand: Integrand) -> list[Scan]:
        low, high = max(self.low, self.known[0]), min(self.high, self.known[1])
        points = np.concatenate([[0.0, self.low, self.high], np.rint(self.hints) if integrand.lattice else self.hints])
        anchors = np.unique(points[(points >= low) & (points <= high)]).tolist() or [low]
        stretches = [(anchors[0], low, self.low < low), (anchors[-1], high, self.high > high)]
        for left, right in itertools.pairwise(anchors):
            middle = math.floor(left / 2 + right / 2) if integrand.lattice else left / 2 + right / 2
            stretches += [(left, middle, False), (right, middle, False)]
        return [Scan.of(integrand, a, float(end), is_open) for a, end, is_open in stretches if a != end]
