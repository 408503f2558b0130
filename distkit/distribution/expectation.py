"""Expected values: over the density if there is one, else over the quantiles, or on a lattice over the tails."""

import math
from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np

from distkit.derive.integral import Integral
from distkit.derive.mass import POLE_RTOL, RTOL
from distkit.derive.rays import Terrain
from distkit.distribution.law import Law
from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import Array, Function, branch
from distkit.numerics.doubles import HUGE
from distkit.numerics.panels import Integrand

#: A function of x, as the log of its magnitude and its sign.
Signed: TypeAlias = Callable[[Array], tuple[Array, Array]]

#: What distkit promises where a tail is known only as one minus the other.
_BLUNT_RTOL = 1e-8
#: Such a tail has one digit left here.
_BLUNT_TAIL = 2e-15
#: Beyond this, g(k + 1) - g(k) has under four digits left.
_LAST_DIFFERENCE = 2.0**40


def signed(function: Function) -> Signed:
    def split(x: Array) -> tuple[Array, Array]:
        values = function(x)
        return np.log(np.abs(values)), np.sign(values)

    return split


def power(centre: float, order: float, scale: float = 1.0, *, start: float = -math.inf) -> Signed:
    """((x - centre) / scale)^order from `start` up, with no overflow."""

    def split(x: Array) -> tuple[Array, Array]:
        gap = x - centre
        logs = order * (np.log(np.abs(gap)) - math.log(scale))
        return np.where(x >= start, logs, -np.inf), np.where(
            gap < 0, (-1.0) ** order if order % 1 == 0 else np.nan, 1.0
        )

    return split


def expectation(
    law: Law,
    g: Signed,
    what: str,
    *,
    search: bool = False,
    rtol: float = RTOL,
    start: float | None = None,
    beside: float = 0.0,
) -> Integral:
    """E g(X), accurate against the mean of |g| plus `beside`. With `start`, g is 0 below that point."""
    if not (law.is_sharp("cdf") and law.is_sharp("sf")):
        rtol = max(rtol, _BLUNT_RTOL)
    if law.domain.low == law.domain.high:
        logs, sign = g(np.array([law.domain.low]))
        return Integral(float(sign[0] * np.exp(logs[0])), 1.0, 0.0, 0.0)
    if law.has_density:
        terrain = law.mass.terrain
        if start is not None:
            terrain = attrs.evolve(terrain, hints=np.append(terrain.hints, start))
        total = Integral.of(
            weighted(g, law.function("logpdf"), law.lattice, what), terrain, rtol, search=search
        )
    elif law.lattice:
        total = _over_tails(law, g, what, rtol, search)
    else:
        total = _over_quantiles(law, g, what, rtol, search, start)
    return require_accuracy(
        law, total, what, POLE_RTOL if total.has_pole and law.has_density else rtol, beside
    )


def require_accuracy(law: Law, total: Integral, what: str, rtol: float, beside: float = 0.0) -> Integral:
    if not total.error <= rtol * (total.size + np.exp(np.log(beside) - total.log_unit)):
        hook = "`_logpmf`" if law.lattice else "`_logpdf`"
        raise NumericalError(
            f"{what} of {law.owner_name} did not converge (relative error {total.error / total.size:.1g}): it may "
            f"diverge, or rest on a tail that the hooks do not resolve; define {hook}, or give it in closed form"
        )
    return total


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
                raise ParameterError(
                    f"{what} is undefined: its function is NaN at x = {x[alive][harmful][0]}"
                )
            logs[alive] = np.where(undefined | (log_g == -np.inf), -np.inf, logs[alive] + log_g)
            sign[alive] = np.where(undefined, 1.0, sign_g)
        return np.where(np.isnan(logs), -np.inf, logs), sign

    return Integrand(log_and_sign, lattice)


def _over_quantiles(
    law: Law, g: Signed, what: str, rtol: float, search: bool, start: float | None
) -> Integral:
    """The mean of g over the quantiles, each half from its own end if that is sharp."""

    def half(upper: bool) -> Integral:
        side = law.upper if upper else law.lower
        sharp = law.is_sharp(side.tail_name)
        side = side if sharp else side.other
        quantile = side.unaided.block
        marks = np.append(law.points, [] if start is None else start)
        hints = law.function(side.tail_name)(marks) if marks.size else marks
        terrain = Terrain(0.0, 0.5, hints) if sharp else Terrain(0.5, 1.0, hints)

        def interior(p: Array) -> Array:
            return np.where((p > 0) & (p < 1), 0.0, -np.inf)

        return Integral.of(
            weighted(lambda p: g(quantile(p)), interior, False, what), terrain, rtol, search=search
        )

    return half(False) + half(True)


def lattice_terrain(law: Law) -> Terrain:
    """For a lattice without a mass function: its quantiles, and how far its tails have digits."""
    median, known = law.quartiles[1], [-HUGE, HUGE]
    for index, side in enumerate((law.lower, law.upper)):
        end = median + (2 * index - 1) * max(_LAST_DIFFERENCE, 2**10 * law.spread)
        if not law.is_sharp(side.tail_name):
            blunt = side.unaided.block(np.array([_BLUNT_TAIL]))[0] - index
            # A tail that drops straight to nothing has ended.
            if law.function(side.tail_name)(np.array([blunt]))[0] < 1e-13:
                end = min(end, blunt) if index else max(end, blunt)
        known[index] = end
    breaks = law.landmarks
    return Terrain(
        law.domain.low, law.domain.high, np.append(law.points, median), breaks, (known[0], known[1])
    )


def _over_tails(law: Law, g: Signed, what: str, rtol: float, search: bool) -> Integral:
    """Summation by parts: g(m), plus each step of g above the median m times sf, less each below it times cdf."""
    median, high = law.quartiles[1], law.domain.high

    def value(k: Array) -> Array:
        logs, sign = g(k)
        return sign * np.exp(logs)

    def log_tail(k: Array) -> Array:
        return np.log(branch(k < median, law.function("cdf"), law.function("sf"), k))

    steps = signed(lambda k: (value(np.minimum(k + 1, high)) - value(k)) * np.where(k < median, -1, 1))
    at_median = float(value(np.array([median]))[0])
    total = Integral.of(weighted(steps, log_tail, True, what), lattice_terrain(law), rtol, search=search)
    return total + Integral(at_median, abs(at_median), 0.0, 0.0 if at_median else total.log_unit)
