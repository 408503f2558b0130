"""A tail from its quantile function."""

import numpy as np
from numpy.typing import NDArray

from distkit.errors import ParameterError
from distkit.inverters.bisection import bisect, settle
from distkit.numerics.arrays import Array, Function
from distkit.numerics.doubles import HUGE, previous

_LEAST, _GREATEST = 5e-324, 1 - 2.0**-53
#: Values of p, evenly spaced in asinh(logit p): 0.004 apart at the median, and a factor 3e4 at 1e-300.
_NODES = np.unique(np.append(1 / (1 + np.exp(-np.sinh(np.linspace(-7.25, 4.28, 768)))), [_LEAST, _GREATEST]))
#: The secant from two of them is within a few ulps after this many steps, where the function is smooth.
_SECANT_STEPS = 5


def monotone_nodes(quantile: Function, upper: bool, label: str) -> Array:
    """`ppf`, or `-isf` if `upper`, at fixed p from 5e-324 to just under 1. Raises if it falls."""
    values = quantile(_NODES) * (-1 if upper else 1)
    rising = np.maximum.accumulate(values)
    spread = np.ptp(values[_NODES.searchsorted([0.25, 0.75])])
    fall = np.flatnonzero(rising - values > 1e-9 * (np.abs(values) + spread))
    if fall.size:
        place, change = _NODES[fall[fall.size // 2]], "increase" if upper else "decrease"
        raise ParameterError(f"{label} must not {change}, but it does at {place}; check the formula")
    return rising


def far_log_inverse(log_quantile: Function, x: Array, upper: bool) -> Array:
    """The log of a tail that underflows, from `ilogcdf`, or `ilogsf` if `upper`."""
    sign, target = (-1.0, -x) if upper else (1.0, np.nextafter(x, np.inf))
    ends = np.full_like(x, -np.inf), np.full_like(x, -1.0)
    first = bisect(lambda log_p: sign * log_quantile(log_p), target, *ends, lattice=False)
    return np.where(first <= -HUGE, -np.inf, first)


class Inverse:
    """P(X <= x) from `ppf`, or P(X > x) from `isf` if `upper`: the share of p whose quantile is that side of x."""

    def __init__(self, quantile: Function, upper: bool, lattice: bool, label: str) -> None:
        self.lattice = lattice
        self.sign = -1.0 if upper else 1.0
        self.rising: Function = lambda p: self.sign * quantile(p)
        self.at_nodes = monotone_nodes(quantile, upper, label)

    def __call__(self, x: Array) -> Array:
        # The first p whose quantile is past x; for the upper tail, reaching x is enough.
        target = -x if self.sign < 0 else np.nextafter(x, np.inf)
        above = self.at_nodes.searchsorted(target)
        inside = np.flatnonzero((above > 0) & (above < _NODES.size))
        out = np.where(above == 0, 0.0, 1.0)
        if inside.size:
            target, above = target[inside], above[inside]
            if self.lattice:  # a staircase has no slope to follow
                first = bisect(self.rising, target, _NODES[above - 1], _NODES[above], lattice=False)
            else:
                first = settle(self.rising, target, self._secant(target, above), _LEAST, _GREATEST, lattice=False)
            out[inside] = first if self.sign < 0 else previous(first)
        return out

    def _secant(self, target: Array, above: NDArray[np.intp]) -> Array:
        low, high = _NODES[above - 1], _NODES[above]
        p, last_p, miss, last_miss = high, low, self.at_nodes[above] - target, self.at_nodes[above - 1] - target
        for _ in range(_SECANT_STEPS):
            trial = p * np.exp(np.log(last_p / p) * miss / (miss - last_miss))
            last_p, last_miss = p, miss
            p = np.where(np.isfinite(trial), trial, p).clip(low, high)
            miss = self.rising(p) - target
        return p
