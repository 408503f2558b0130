"""The integral of a function of either sign, which may diverge."""

import math

import attrs
import numpy as np

from distkit.derive.caps import Cap
from distkit.derive.cover import Cover, Effort
from distkit.derive.rays import Terrain
from distkit.derive.search import FINE_BITS
from distkit.numerics.arrays import Array
from distkit.numerics.panels import Integrand, Panels

#: exp(-50) of the largest mass is far below rounding, even over a thousand binades.
_DEPTH = 50.0


@attrs.frozen
class Integral:
    """`value`, the integral of the magnitude and the error, all in units of exp(log_unit). Divergence is inf or NaN."""

    value: float
    size: float
    error: float
    log_unit: float
    #: Whether a pole away from zero limits the accuracy.
    has_pole: bool = False

    @classmethod
    def of(cls, integrand: Integrand, terrain: Terrain, rtol: float, *, search: bool) -> "Integral":
        """With `search`, the function may have narrow features that the terrain does not show."""

        def urgency(panels: Panels, caps: list[Cap]) -> Array:
            _, unit, in_caps = _units(panels, caps)
            share = panels.error * unit / ((panels.size * unit).sum() + in_caps.sum())
            return np.where(share > np.where(panels.stubborn, rtol / 100, rtol / 1000), share, 0.0)

        cover = Cover.build(integrand, terrain, Effort(_DEPTH, FINE_BITS if search else None), urgency)
        panels, caps = cover.panels, cover.caps
        log_unit, unit, in_caps = _units(panels, caps)
        signs = integrand.log_and_sign(np.array([cap.edge for cap in caps]))[1] if caps else None
        signed_caps = in_caps if signs is None else signs * in_caps
        if np.isinf(in_caps).any():
            return cls(float(signed_caps[np.isinf(in_caps)].sum()), math.inf, 0.0, 0.0)
        # The panels' errors are independent of one another, so they add in squares.
        errors = np.where(panels.error > panels.rounding, panels.error * unit, 0.0)
        error = math.hypot(*errors.tolist()) + sum(np.exp(cap.log_error - log_unit) for cap in caps)
        value, size = (
            (panels.mean * unit).sum() + signed_caps.sum(),
            (panels.size * unit).sum() + in_caps.sum(),
        )
        has_pole = any(not cap.outward and cap.ray.anchor != 0 for cap in caps)
        return cls(float(value), float(size), float(error), log_unit, has_pole)

    def __add__(self, other: "Integral") -> "Integral":
        top = max(self.log_unit, other.log_unit)
        if math.inf in (self.size, other.size):
            return Integral(
                sum(part.value for part in (self, other) if part.size == math.inf), math.inf, 0.0, 0.0
            )
        a, b = math.exp(self.log_unit - top), math.exp(other.log_unit - top)
        sums = (a * getattr(self, name) + b * getattr(other, name) for name in ("value", "size", "error"))
        return Integral(next(sums), next(sums), next(sums), top, self.has_pole or other.has_pole)

    def __float__(self) -> float:
        half = np.exp(self.log_unit / 2)  # the unit alone can overflow where the product does not
        return float(self.value * half * half) if self.value else 0.0


#: The unit of an integral that is zero: lower than any other, yet finite.
_NOTHING = -1e300


def _units(panels: Panels, caps: list[Cap]) -> tuple[float, Array, Array]:
    in_caps = np.array([cap.log_mass for cap in caps])
    top = float(max(panels.log_unit.max(), in_caps[in_caps < np.inf].max(initial=_NOTHING)))
    return top, np.exp(panels.log_unit - top), np.exp(in_caps - top)
