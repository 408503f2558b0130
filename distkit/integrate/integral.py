"""The integral of a function of either sign, which may diverge."""

import math

import attrs
import numpy as np

from distkit.integrate.adaptive import Effort, Partition
from distkit.integrate.fine_scan import FINE_BITS
from distkit.integrate.mass import POLE_RTOL, RTOL
from distkit.integrate.panels import Integrand, Panels
from distkit.integrate.power_tails import PowerTail
from distkit.integrate.scan import Region
from distkit.numerics.arrays import Array

#: exp(-50) of the largest mass is far below rounding, even over a thousand binades.
_DEPTH = 50.0


@attrs.frozen
class Integral:
    """`value`, the integral of the magnitude and the error, all in units of exp(log_unit). Divergence is inf or NaN."""

    value: float
    size: float
    error: float
    log_unit: float
    #: The relative error that is promised for it.
    rtol: float = RTOL

    @classmethod
    def of(
        cls,
        integrand: Integrand,
        region: Region,
        rtol: float,
        *,
        search: bool,
        beside: float = 0.0,
        pole_allowed: bool = False,
        power_tails: list[PowerTail] | None = None,
    ) -> "Integral":
        """The error is under `rtol` times the sum of `beside` and the integral of the magnitude.

        With `search`, the function may have narrow features that `region` does not show. With `pole_allowed`,
        a pole away from zero lowers the promise.
        """

        def urgency(panels: Panels, power_tails: list[PowerTail]) -> Array:
            log_unit, unit, in_tails = _units(panels, power_tails)
            size = (panels.size * unit).sum() + in_tails.sum() + np.exp(np.log(beside) - log_unit)
            share = panels.error * unit / size
            return np.where(share > np.where(panels.stalled, rtol / 100, rtol / 1000), share, 0.0)

        effort = Effort(_DEPTH, FINE_BITS if search else None)
        partition = Partition.build(integrand, region, effort, urgency, power_tails)
        panels, tails = partition.panels, partition.power_tails
        log_unit, unit, in_tails = _units(panels, tails)
        signs = integrand.log_and_sign(np.array([tail.edge for tail in tails]))[1] if tails else None
        signed_tails = in_tails if signs is None else signs * in_tails
        divergent = np.isinf(in_tails)
        if divergent.any():
            # Another end that may diverge too leaves it open whether the answer is infinite or undefined.
            opposite = ~divergent & (signed_tails * signed_tails[divergent].sum() < 0)
            doubt = any(tails[k].log_error > tails[k].log_mass - 5 > log_unit - 40 for k in np.flatnonzero(opposite))
            return cls(float(signed_tails[divergent].sum()), math.inf, math.nan if doubt else 0.0, 0.0)
        # The panels' errors are independent of one another, so they add in squares.
        errors = np.where(panels.error > panels.rounding, panels.error * unit, 0.0)
        error = math.hypot(*errors.tolist()) + sum(np.exp(tail.log_error - log_unit) for tail in tails)
        value, size = (panels.mean * unit).sum() + signed_tails.sum(), (panels.size * unit).sum() + in_tails.sum()
        is_coarse = pole_allowed and any(tail.is_pole_off_zero for tail in tails)
        return cls(float(value), float(size), float(error), log_unit, max(rtol, POLE_RTOL * is_coarse))

    @classmethod
    def of_terms(cls, logs: Array, sign: Array) -> "Integral":
        """A finite sum, from the logs of its terms' magnitudes and their signs."""
        top = float(logs.max(initial=_NOTHING))
        if top == np.inf:
            signs = sign[logs == top]
            return cls(float(signs[0] * np.inf if np.ptp(signs) == 0 else np.nan), math.inf, 0.0, 0.0)
        sizes = np.exp(logs - top)
        return cls(float((sizes * sign).sum()), float(sizes.sum()), 0.0, top)

    def times(self, log_factor: float) -> "Integral":
        return attrs.evolve(self, log_unit=self.log_unit + log_factor)

    def __add__(self, other: "Integral") -> "Integral":
        top = max(self.log_unit, other.log_unit)
        if math.inf in (self.size, other.size):
            parts = (self, other)
            value = sum(part.value for part in parts if part.size == math.inf)
            doubt = any(not part.error <= 0.01 * part.size and not part.value * value > 0 for part in parts)
            return Integral(value, math.inf, math.nan if doubt else 0.0, 0.0)
        a, b = math.exp(self.log_unit - top), math.exp(other.log_unit - top)
        value, size = a * self.value + b * other.value, a * self.size + b * other.size
        return Integral(value, size, a * self.error + b * other.error, top, max(self.rtol, other.rtol))

    def __float__(self) -> float:
        half = np.exp(self.log_unit / 2)  # the unit alone can overflow where the product does not
        return float(self.value * half * half) if self.value else 0.0


#: The unit of an integral that is zero: lower than any other, yet finite.
_NOTHING = -1e300


def _units(panels: Panels, power_tails: list[PowerTail]) -> tuple[float, Array, Array]:
    """The log of a common unit; and in it, what a mean of 1 on each panel stands for, and each power tail's mass."""
    in_tails = np.array([tail.log_mass for tail in power_tails])
    top = float(max(panels.log_unit.max(), in_tails[in_tails < np.inf].max(initial=_NOTHING)))
    return top, np.exp(panels.log_unit - top), np.exp(in_tails - top)
