"""P(low < X <= high) without cancellation."""

import math

import numpy as np

from distkit.distribution.law import Law
from distkit.distribution.rules import LOG_FAR_TAIL
from distkit.integrate.intervals import log_thin_probability
from distkit.numerics.arrays import Array, Mask
from distkit.numerics.elementwise import branch, patch
from distkit.numerics.logs import log1mexp

#: A difference of tails smaller than this share of them has lost two digits, and is integrated instead.
THIN = 0.02


def between(law: Law, low: Array, high: Array) -> Array:
    cdf, sf = law.function("cdf"), law.function("sf")

    def integrated(low: Array, high: Array, out: Array, larger: Array) -> Array:
        return np.exp(_integrated(law, low, high, np.log(out), np.log(larger)))

    def cancelled(low: Array, high: Array, out: Array, larger: Array) -> Array:
        upper = larger - out > 0.5
        larger = patch(larger, upper, sf, low)
        out = np.maximum(patch(out, upper, lambda top, high: top - sf(high), larger, high), 0.0)
        return patch(out, (out < THIN * larger) & _can_integrate(law, low, high), integrated, low, high, out, larger)

    top = cdf(high)
    out = top - cdf(low)
    return patch(out, out < THIN * top, cancelled, low, high, out, top)


def log_between(law: Law, low: Array, high: Array) -> Array:
    def far(low: Array, high: Array) -> Array:
        larger, smaller = _nearer_log_tails(law, low, high)
        out = np.where(larger > smaller, larger + log1mexp(np.minimum(smaller - larger, 0)), -np.inf)
        thin = (out < larger + math.log(THIN)) & _can_integrate(law, low, high)
        return patch(out, thin, lambda *arguments: _integrated(law, *arguments), low, high, out, larger)

    logs = np.log(between(law, low, high))
    return patch(logs, (logs < LOG_FAR_TAIL) & (low < high), far, low, high)


def _nearer_log_tails(law: Law, low: Array, high: Array) -> tuple[Array, Array]:
    cdf, sf = law.function("logcdf"), law.function("logsf")
    below = cdf(low)
    upper = below > math.log(0.5)
    return branch(upper, lambda a, _: sf(a), lambda _, b: cdf(b), low, high), patch(below, upper, sf, high)


def _can_integrate(law: Law, low: Array, high: Array) -> Mask:
    return (low < high) & np.isfinite(high - low) & law.has_density


def _integrated(law: Law, low: Array, high: Array, log_difference: Array, log_larger: Array) -> Array:
    first, last = law.domain.low - law.lattice, law.domain.high
    logs, error = log_thin_probability(law.density, low.clip(first, last), high.clip(first, last))
    # The difference is the check: it misses no narrow peak or pole.
    gap = np.abs(np.exp(logs - log_larger) - np.exp(log_difference - log_larger))
    return np.where((gap <= 1e-11 + 1e-14 * np.abs(log_larger)) & (error < 1e-10), logs, log_difference)
