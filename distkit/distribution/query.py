"""What an expected value is asked of."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np

from distkit.errors import ParameterError
from distkit.integrate.integral import Integral
from distkit.integrate.mass import RTOL
from distkit.integrate.panels import Integrand
from distkit.integrate.scan import Region
from distkit.numerics.arrays import Array, Function
from distkit.numerics.doubles import HUGE

#: A function of x, as the log of its magnitude and its sign.
Signed: TypeAlias = Callable[[Array], tuple[Array, Array]]


def signed(function: Function) -> Signed:
    def split(x: Array) -> tuple[Array, Array]:
        values = function(x)
        return np.log(np.abs(values)), np.sign(values)

    return split


@attrs.frozen
class Power:
    """((x - centre) / scale)^order from `start` up and 0 below, in logs so that nothing overflows."""

    centre: float
    order: float
    scale: float = 1.0
    start: float = -math.inf

    def __call__(self, x: Array) -> tuple[Array, Array]:
        gap = x - self.centre
        logs = self.order * (np.log(np.abs(gap)) - math.log(self.scale))
        negative = (-1.0) ** self.order if self.order % 1 == 0 else np.nan
        return np.where(x >= self.start, logs, -np.inf), np.where(gap < 0, negative, 1.0)


@attrs.frozen
class Query:
    """E g(X), accurate to `rtol` of the mean of |g| plus `beside`. `what` names it in an error."""

    g: Signed
    what: str
    #: Whether g may have narrow features of its own, and the places where it is known to have kinks.
    search: bool = False
    breakpoints: Array = attrs.field(factory=lambda: np.empty(0))
    rtol: float = RTOL
    beside: float = 0.0
    #: On a lattice, edges around the terms of g that stand out from their neighbours.
    edges: Array = attrs.field(factory=lambda: np.empty(0))
    #: Set once the part beyond these x is taken care of, which is far out in a sum's table.
    window: tuple[float, float] | None = None

    def integrate(self, integrand: Integrand, region: Region, **options: Any) -> Integral:
        region = attrs.evolve(region, edges=np.append(region.edges, self.edges))
        if self.window:
            low, high = max(region.low, self.window[0]), min(region.high, self.window[1])
            region = attrs.evolve(region, low=low, high=high, known=(-HUGE, HUGE))
        return Integral.of(integrand, region, self.rtol, search=self.search, beside=self.beside, **options)


def weighted(g: Signed, log_weight: Function, lattice: bool, what: str) -> Integrand:
    """g times a weight. It is called only where the weight is not 0."""

    def log_and_sign(x: Array) -> tuple[Array, Array]:
        logs, sign = log_weight(x), np.ones_like(x)
        alive = np.flatnonzero(logs > -np.inf)
        if alive.size:
            log_g, sign_g = g(x[alive])
            undefined = np.isnan(log_g + sign_g)
            # Overflow makes NaN of a formula far out, where no double could show the weight.
            harmful = undefined & (logs[alive] + np.log(np.abs(x[alive]) + lattice) > -70)
            if harmful.any():
                raise ParameterError(f"{what} is undefined: its function is NaN at x = {x[alive][harmful][0]}")
            logs[alive] = np.where(undefined | (log_g == -np.inf), -np.inf, logs[alive] + log_g)
            sign[alive] = np.where(undefined, 1.0, sign_g)
        return np.where(np.isnan(logs), -np.inf, logs), sign

    return Integrand(log_and_sign, lattice)
