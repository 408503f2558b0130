"""The density of a law that has no hook for it: from the tails, or from the quantile function."""

import math

import numpy as np

from distkit.derive.slope import slope
from distkit.distribution.definition import Definition
from distkit.distribution.plan import Rule, Step
from distkit.distribution.quantiles import Side
from distkit.distribution.rules import LOG_FAR_TAIL
from distkit.numerics.arrays import Array, Function
from distkit.numerics.doubles import EPS, ulp
from distkit.numerics.elementwise import branch, patch
from distkit.numerics.logs import log1mexp

#: Nearer than this to an end, the steps of a finite difference would be subnormal.
_FOOT = 1e-302


def differentiated(law: Definition, lower: Side, upper: Side, step: Step, log: bool) -> Function:
    """Each half of the law is worked from its own tail."""
    method = _difference if step.rule is Rule.DIFFERENCE else _tail_slope if step.source == "cdf" else _quantile_slope
    below, above = (_with_end(law, side, log, method(law, side, log)) for side in (lower, upper))
    return lambda x: branch(x <= law.quartiles[1], below, above, x)


def _with_end(law: Definition, side: Side, log: bool, density: Function) -> Function:
    """No finite difference settles where a tail starts like x^a, so there the exponent a gives the density."""
    end, inward = side.ends[0], -1.0 if side.upper else 1.0
    if law.has_atoms or not math.isfinite(end):
        return density

    def at_foot(x: Array, found: Array) -> Array:
        # Probe as near as the tail has digits; the exponent is then good to far better than the margin.
        p, margin = (1e-100, 1e-6) if end == 0 and law.keeps_digits(side.tail_name) else (1e-11, 1e-2)
        nearest = max(abs(side.exact.block(np.array([p]))[0] - end), 1e6 * ulp(end), 1e-290)
        probes = end + inward * nearest * np.array([1.0, 10, 100])
        if not 100 * nearest < 1e-3 * law.spread:
            return found
        gaps, tails = np.log(np.abs(probes - end)), law.function("log" + side.tail_name)(probes)
        power, further = np.diff(tails) / np.diff(gaps)
        is_flat = abs(power - 1) < margin
        logs = (
            tails[0] - gaps[0] + (0.0 if is_flat else np.log(power) + (power - 1) * (np.log(np.abs(x - end)) - gaps[0]))
        )
        is_settled = not is_flat and (power - 1) * (further - 1) > 0
        usable = np.where(x == end, is_settled, margin < 1e-3 and abs(power - further) < 1e-11)
        return np.where(usable, logs if log else np.exp(logs), found)

    return lambda x: patch(found := density(x), np.abs(x - end) < _FOOT, at_foot, x, found)


def _difference(law: Definition, side: Side, log: bool) -> Function:
    tail, log_tail = law.function(side.tail_name), law.function("log" + side.tail_name)

    def mass(k: Array) -> Array:
        return np.abs(tail(k) - tail(k - 1))

    def from_logs(k: Array) -> Array:
        at, before = log_tail(k), log_tail(k - 1)
        larger = np.maximum(at, before)
        return np.where(larger > -np.inf, larger + log1mexp(-np.abs(at - before)), -np.inf)

    if not log:
        return mass
    return lambda k: patch(logs := np.log(mass(k)), logs < LOG_FAR_TAIL, from_logs, k)


def _tail_slope(law: Definition, side: Side, log: bool) -> Function:
    name = side.tail_name

    def slope_of(function: str, x: Array) -> Array:
        scale = np.maximum(law.spread, np.abs(x - law.quartiles[1]))
        noise = 0.0 if law.keeps_digits(name) else EPS
        return slope(law.function(function), x, scale, law.domain.low, law.domain.high, noise)

    def log_density(x: Array) -> Array:
        if not law.has("log" + name, "far_log" + name):
            return np.log(slope_of(name, x))
        # Where a log tail is -inf it has no slope, but the plain one may.
        logs = law.function("log" + name)(x)
        return branch(
            logs > -np.inf,
            lambda x, logs: logs + np.log(slope_of("log" + name, x)),
            lambda x, _: np.log(slope_of(name, x)),
            x,
            logs,
        )

    return log_density if log else lambda x: np.exp(log_density(x))


def _quantile_slope(law: Definition, side: Side, log: bool) -> Function:
    side = side if law.keeps_digits(side.tail_name) else side.other
    quantile = side.without_inverter.block

    def from_plain(x: Array, p: Array) -> Array:
        steepness = slope(quantile, p, np.full_like(p, 0.5), 0.0, 1.0, 0.0)
        # An x that no p comes near lies in a gap, or outside the quantiles' range.
        near = [
            np.abs(quantile(at.clip(5e-324, 1 - EPS / 2)) - x) for at in (p, np.nextafter(p, 1), np.nextafter(p, 0))
        ]
        reached = np.minimum.reduce(near) <= 64 * (steepness * EPS + ulp(x))
        return np.where(reached, -np.log(steepness), -np.inf)

    def from_log(x: Array, log_p: Array) -> Array:
        logs = log_p - np.log(slope(side.from_log, log_p, -log_p, -np.inf, 0.0, 0.0))
        # On the last doubles a quantile stands still. That is a pole only if they hold more than their share.
        return np.where((logs == np.inf) & (log_p < np.log(ulp(x)) - np.log(law.spread) - 1), -np.inf, logs)

    def log_density(x: Array) -> Array:
        out = from_plain(x, law.function(side.tail_name)(x))
        if not law.has(side.log_name):
            return out
        log_p = law.function("log" + side.tail_name)(x)
        return patch(out, (log_p < LOG_FAR_TAIL) & (log_p > -np.inf) & (out == -np.inf), from_log, x, log_p)

    return log_density if log else lambda x: np.exp(log_density(x))
