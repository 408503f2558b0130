"""Power laws for the mass that doubles cannot reach: next to a pole, and beyond the last usable value of a tail."""

import math

import attrs
import numpy as np

from distkit.derive.rays import Ray
from distkit.numerics.arrays import Array, Mask
from distkit.numerics.doubles import EPS
from distkit.numerics.panels import Integrand

#: A plain formula is trusted from e^40 above its underflow, and up to e^700.
ABOVE_FLOOR, _LOG_OVERFLOW = 40.0, 700.0
#: Beyond this distance or its reciprocal, a power law that stops dead has met overflow in its formula.
_OVERFLOW_RANGE = 1e30
#: Exponents are measured over this many points of a ray: two binades, and 32 for a law that is clean that long.
_BASELINES = (4, 64)


@attrs.frozen
class Cap:
    """The mass between `distance` and the ray's anchor, or beyond `distance` if `outward`.

    The part of it past a distance d is (d / distance)^power. `log_mass` is infinite if it diverges, and `log_error`
    is the log of its absolute uncertainty.
    """

    ray: Ray
    outward: bool
    distance: float
    power: float
    log_mass: float
    log_error: float

    @property
    def edge(self) -> float:
        return float(self.ray.at(np.array([self.distance]))[0])

    @property
    def interval(self) -> tuple[float, float]:
        other = self.ray.direction * math.inf if self.outward else self.ray.anchor
        return min(self.edge, other), max(self.edge, other)

    def share(self, x: Array, *, below: bool) -> Array:
        """The part of the cap's mass below x, or above it."""
        log_far_part = self.power * (np.log(np.abs(x - self.ray.anchor)) - math.log(self.distance))
        far_is_below = self.outward == (self.ray.direction < 0)
        return np.exp(log_far_part) if far_is_below == below else -np.expm1(log_far_part)


def usable(ray: Ray, integrand: Integrand) -> Mask:
    ceiling = _LOG_OVERFLOW if integrand.log_floor > -np.inf else np.inf
    return (ray.logs > integrand.log_floor + ABOVE_FLOOR) & (ray.logs < ceiling)


def outer_cap(ray: Ray, integrand: Integrand, log_negligible: float) -> Cap | None:
    sound = np.flatnonzero(usable(ray, integrand))
    if not ray.is_open or not sound.size or ray.weights[sound[-1]] < log_negligible:
        return None
    last = int(sound[-1])
    cut_short = last == ray.logs.size - 1 or ray.logs[last + 1] > ray.logs[last]
    underflows = ray.logs[last] < integrand.log_floor + 2 * ABOVE_FLOOR
    if not (cut_short or underflows or ray.distance[last] > _OVERFLOW_RANGE):
        return None
    cap = _best(ray, np.arange(last + 1), 64 if cut_short else 32, outward=True, lattice=integrand.lattice)
    if cut_short:
        return cap or Cap(ray, True, ray.distance[last], -1.0, ray.weights[last], ray.weights[last] + 1)
    # Otherwise the function may really end here, unless it was a falling power law to the last.
    is_clean = cap is not None and cap.power < 0.99 and cap.log_error < cap.log_mass - math.log(1e3)
    return cap if is_clean else None


def inner_cap(ray: Ray, integrand: Integrand, log_negligible: float) -> Cap | None:
    if integrand.lattice or ray.logs.size < 32:
        return None
    if abs(ray.anchor) > 1 / _OVERFLOW_RANGE**8:
        # A pole rises as steeply from 256 to 16 ulps as from 4096 to 256; a narrow peak levels off.
        near, far = ray.logs[8] - ray.logs[16], ray.logs[16] - ray.logs[24]
        if not (near > 0.01 and near > far / 2 and ray.weights[16] > log_negligible):
            return None
        # From 256 ulps out, the nodes of the panels beside the cap are exact.
        return _best(ray, np.arange(min(ray.logs.size - 1, 100), 15, -1), 85, outward=False, lattice=False)
    sound = np.flatnonzero(usable(ray, integrand))
    if not sound.size or ray.weights[sound[0]] < log_negligible:
        return None
    first = int(sound[0])
    if np.ptp(ray.logs[first : first + 32]) < 1e-13:  # level, so a panel will do
        return None
    overflows = first > 0 and ray.logs[first - 1] > ray.logs[first]
    if not overflows and ray.distance[first] > 1 / _OVERFLOW_RANGE:
        return None
    cap = _best(ray, np.arange(ray.logs.size - 1, first - 1, -1), 32, outward=False, lattice=False)
    return cap if cap and (overflows or cap.log_error < cap.log_mass - math.log(1e3) or first == 0) else None


def _best(
    ray: Ray, path: "np.typing.NDArray[np.intp]", tries: int, *, outward: bool, lattice: bool
) -> Cap | None:
    """The least uncertain cap among the last `tries` points of a path along the ray toward the cap.

    The uncertainty is the drift of the exponent between two baselines, carried on over the cap's own length.
    """
    t, w = np.log(ray.distance[path]), ray.logs[path] + np.log(ray.distance[path])
    best = None
    for baseline in _BASELINES:
        i = np.arange(max(2 * baseline, path.size - tries), path.size)
        length = np.abs(t[i] - t[i - baseline])
        decay, earlier = (
            (w[k - baseline] - w[k]) / np.abs(t[k] - t[k - baseline]) for k in (i, i - baseline)
        )
        noise = 2 * EPS * (np.abs(ray.logs[path][i]) + np.abs(t[i]) + 1) / length
        drift = np.abs(decay - earlier) + noise
        # One noisy point must not pass for a clean one.
        drift[1:] = np.maximum(drift[1:], np.where(np.isfinite(drift[:-1]), drift[:-1], 0))
        reaches_the_end = np.abs(w[i] - decay * np.abs(t[-1] - t[i]) - w[-1]) < 1
        # A weight that does not fall diverges, unless it is still bending down toward a peak.
        diverges = (decay < 1e-10) & ((decay <= earlier + 1e-10) | (-decay > 300 * drift))
        log_mass = w[i] - np.log(np.abs(decay))
        log_error = log_mass + np.log(drift / np.abs(decay) * (1 + 1 / (np.abs(decay) * length)))
        log_error = np.where(decay > 0, log_error, np.maximum(log_error, log_mass) + 1)
        if lattice:  # the sum starts with a whole term, where the integral has half of it
            half_term = ray.logs[path][i] - math.log(2)
            log_mass = log_mass + np.log1p(ray.direction * np.minimum(np.exp(half_term - log_mass), 0.5))
        valid = reaches_the_end & np.isfinite(w[i] + drift)
        # Divergence must show at the very end, or as a clean power law.
        diverges &= valid & ((i == path.size - 1) | (drift < 1e-3))
        if diverges.any() and not (valid & (decay > 10 * drift) & (i >= i[diverges][-1])).any():
            k = int(np.flatnonzero(diverges)[-1])
            return Cap(
                ray, outward, ray.distance[path[i[k]]], -decay[k] if outward else decay[k], np.inf, -np.inf
            )
        if valid.any():
            k = int(np.argmin(np.where(valid, log_error, np.inf)))
            if best is None or log_error[k] < best.log_error:
                power = -decay[k] if outward else decay[k]
                best = Cap(ray, outward, ray.distance[path[i[k]]], power, log_mass[k], log_error[k])
    return best
