"""One value at a time. NumPy works on a float64 scalar ten times as fast as on an array of one."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from distkit.distribution.differentiated import LOG_FAR_TAIL
from distkit.distribution.formula import LIMITS
from distkit.distribution.hooks import QUANTILES
from distkit.distribution.routes import OTHER_TAIL, log_of_tail, route
from distkit.distribution.ties import SLACK
from distkit.numerics.arrays import Function
from distkit.numerics.doubles import EPS, EXACT_INTEGERS, HUGE, TINY
from distkit.numerics.logs import LOG_2, MAX_LOG

if TYPE_CHECKING:
    from distkit.distribution.law import Law

OnScalar: TypeAlias = Callable[[float], float]

#: A lattice's quantile hook is within a step or two in the bulk. From farther off, bisection is quicker.
_MAX_STEPS = 4
#: From the mean, a quantile in the bulk takes about six.
_MAX_NEWTON_STEPS = 16


def through_array(on_array: Function) -> OnScalar:
    return lambda x: on_array(np.array([x], dtype=np.float64)).item()


def on_scalar(law: "Law", name: str, on_array: Function) -> OnScalar:
    """`on_array` for one value. Hooks that take scalars answer what is ordinary, and it answers the rest."""
    general = through_array(on_array)
    formula = _integrated(law, name) or (_formula(law, name) if law.takes_scalars else None)
    if formula is None:
        return general
    low, high = law.domain.low, law.domain.high
    if law.lattice:
        low, high = math.nextafter(low, -math.inf), high + (name not in QUANTILES and name.endswith(("pdf", "pmf")))
    if name in QUANTILES:
        (first, last), least, greatest = (-math.inf, 0.0) if name.startswith("ilog") else (0.0, 1.0), low, high
    else:
        first, last, (least, greatest) = low, high, _ordinary_values(law, name)
    any_real, float64 = name in QUANTILES or not law.lattice, np.float64

    def function(x: float) -> float:
        if first < x < last and (any_real or not x % 1):
            try:
                value = float(formula(float64(x)))
            except (ArithmeticError, ValueError):  # the general path knows which of these mean NaN
                value = math.nan
            if least < value <= greatest:
                return value
        return general(x)

    return function


def _ordinary_values(law: "Law", name: str) -> tuple[float, float]:
    """Those that need no mending, from above the first to the second."""
    if name.endswith(("pdf", "pmf", "hazard")):
        return -math.inf if name.startswith("log") else 0.0, HUGE
    return LOG_FAR_TAIL if name.startswith("log") and name not in law.hooks else min(LIMITS[name]), max(LIMITS[name])


def _integrated(law: "Law", name: str) -> OnScalar | None:
    if law.is_only_a_density and name in ("cdf", "sf"):
        return lambda x: law.scalar_cumulative.tail(x, name == "sf")
    if law.is_only_a_density and name in ("ppf", "isf") and law.inverter is None:
        return lambda p: law.scalar_cumulative.quantile(p, name == "isf")
    return None


def _formula(law: "Law", name: str) -> Callable[[Any], Any] | None:
    def direct(name: str) -> Function | None:
        return route(name, law.hooks, law.hooks.__getitem__)

    if law.has_atoms and not law.lattice:
        return direct(name) if name.endswith(("cdf", "sf")) and name not in QUANTILES else None
    formula = direct(name.replace("pmf", "pdf") if law.lattice else name)
    if name in QUANTILES:
        if law.inverter is not None:
            return None
        if law.lattice:
            return formula and _stepped(formula, law, name)
        start = law.hooks.get("centre") or (law.is_smooth and not law.owner._dk_operands and law.hooks.get("mean"))
        is_solvable = law.has_density and not law.has("ilogcdf", "ilogsf")
        return _solved(formula, law, name, start) if start and is_solvable else formula
    if formula is None and name == "hazard" and law.owner.normalized:
        density, tail = direct("pdf"), direct("sf")
        return partial(_hazard, density, tail) if density and tail else None
    if formula is None and name in ("logcdf", "logsf"):
        tail, other = direct(name[3:]), direct(OTHER_TAIL[name[3:]])
        return log_of_tail(tail, other) if tail and other else None
    return formula if law.owner.normalized or not name.endswith(("pdf", "pmf")) else None


def _hazard(density: Function, tail: Function, x: Any) -> Any:
    top, bottom = density(x), tail(x)
    return top / bottom if min(top, bottom) > TINY / EPS else math.nan


def _stepped(guess: Function, law: "Law", name: str) -> Callable[[Any], float]:
    """Walk from a guess to the first whole number whose tail has reached p. NaN if it is not near."""
    tail_name = {"ppf": "cdf", "isf": "sf"}.get(name, name[1:])
    tail, sign = law.scalar(tail_name), -1.0 if tail_name.endswith("sf") else 1.0

    def quantile(p: Any) -> float:
        k = float(np.rint(guess(p))) + 0.0
        if not abs(k) < EXACT_INTEGERS:
            return math.nan
        reached = sign * (here := tail(k)) >= sign * p
        for _ in range(_MAX_STEPS):
            neighbour = k - 1 if reached else k + 1
            if neighbour < law.domain.low:
                return k
            if (sign * (there := tail(neighbour)) >= sign * p) != reached:
                may_tie = abs(p - (there if reached else here)) <= 2 * SLACK * abs(p) + 1e-322
                return math.nan if may_tie else k if reached else neighbour
            here = there
            k = neighbour
        return math.nan

    return quantile


def _solved(formula: Function | None, law: "Law", name: str, start: Callable[[], Any]) -> Callable[[Any], float]:
    """Where the hook has no answer, Newton's method on the log of the smaller tail. NaN if it does not settle."""

    def quantile(p: Any) -> float:
        if formula and (x := formula(p)) == x:
            return float(x)
        log_p, upper = p if name.startswith("ilog") else math.log(p), name.endswith("sf")
        if log_p > -LOG_2:
            log_p, upper = math.log(-math.expm1(p) if name.startswith("ilog") else 1 - p), not upper
        return _newton(law, start(), log_p, upper)

    return quantile


def _newton(law: "Law", x: float | None, log_p: float, upper: bool) -> float:
    log_tail, log_density = law.scalar("logsf" if upper else "logcdf"), law.scalar("logpdf")
    low, high = law.domain.low, law.domain.high
    for _ in range(_MAX_NEWTON_STEPS):
        if x is None or not low < x < high:
            break
        miss = (log := log_tail(x)) - log_p
        step = float((miss if upper else -miss) * np.exp(log - log_density(x)))
        # The last step counts only if it is too short to cross a kink to any effect.
        if abs(miss) < 1e-8 and (abs(step) <= 1e-13 * abs(x) or abs(miss) <= 2 * EPS) and log > -MAX_LOG:
            return x + step if abs(step) <= 1e-13 * abs(x) else x
        low, high = (x, high) if step > 0 else (low, x)
        x = x + step if low < x + step < high else (low + high) / 2
    return math.nan
