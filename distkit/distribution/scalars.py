"""Runs a plan on one value. NumPy works on a float64 scalar ten times as fast as on an array of one.

Only an ordinary value is answered here. Whatever fails, or comes out NaN or out of range, goes to the array path,
which has the checks and the error messages.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from distkit.distribution import rules
from distkit.distribution.definition import Definition
from distkit.distribution.formula import LIMITS
from distkit.distribution.hooks import QUANTILES, TAIL_OF
from distkit.distribution.plan import Rule, Step
from distkit.distribution.ties import one_quantile_on_lattice
from distkit.numerics.arrays import Function
from distkit.numerics.doubles import EPS, HUGE, NAN
from distkit.numerics.logs import LOG_2, MAX_LOG
from distkit.numerics.newton import newton

OnScalar: TypeAlias = Callable[[float], float]

#: For each method, the results that need no second look: above the first number, and up to the second.
_ORDINARY = {name: (min(ends), max(ends)) for name, ends in LIMITS.items()}
_ORDINARY |= dict.fromkeys(("pdf", "pmf", "hazard"), (0.0, HUGE))
_ORDINARY |= dict.fromkeys(("logpdf", "logpmf"), (-math.inf, HUGE))


def through_array(on_array: Function) -> OnScalar:
    return lambda x: on_array(np.array([x], dtype=np.float64)).item()


def _unanswered(_: Any) -> Any:
    return NAN


class Scalars:
    def __init__(self, law: Definition) -> None:
        self.law = law

    def method(self, name: str, on_array: Function, limit: float = -math.inf) -> OnScalar:
        """`on_array` for one value. A tail or a probability that is not above `limit` is left to it."""
        law, general, is_quantile = self.law, through_array(on_array), name in QUANTILES
        if limit == math.inf or not law.owner._dk_takes_scalars or not law.plan.is_defined:
            return general
        formula = self._quantile(name) if is_quantile else self.inside(name)
        if formula is _unanswered:
            return general
        low, high = law.domain.low, law.domain.high
        if law.lattice:  # the bottom of its support is an ordinary point, and for a mass so is the top
            low, high = math.nextafter(low, -math.inf), high + name.endswith(("pdf", "pmf"))
        if is_quantile:
            first, last = (limit, 0.0) if name.startswith("ilog") else (max(limit, 0.0), 1.0)
            least, greatest = low, high
        else:
            first, last, least, greatest = low, high, max(_ORDINARY[name][0], limit), _ORDINARY[name][1]
        any_real, float64 = is_quantile or not law.lattice, np.float64

        def function(x: float) -> float:
            if first < x < last and (any_real or not x % 1):
                try:
                    value = float(formula(float64(x)))
                except Exception:  # such as the IndexError of a hook that needs an array
                    value = math.nan
                if least < value <= greatest:
                    return value
            elif name in LIMITS and math.isinf(x):  # as the open bound of a truncation is
                return LIMITS[name][bool(x > 0)]
            return general(x)

        return function

    def formula(self, name: str) -> rules.Method:
        hook = self.law.hook(name)
        return rules.then(hook, _as_scalar) if self.law.is_users(name) else hook

    def inside(self, name: str) -> rules.Method:
        law, step = self.law, self.law.plan.steps[name]
        if step.rule is Rule.RATIO:
            return rules.hazard_ratio(law.plan, self.inside, lambda _: True, lambda: law.owner_name)
        if name not in QUANTILES:
            return rules.build(name, step, self)
        if step.rule is Rule.AT_EXP:
            return rules.quantile_at_exp(name, step, self)
        return rules.quantile_from_hooks(step, self.formula) or self.numeric(name, step)

    def numeric(self, name: str, step: Step) -> rules.Method:
        law, upper = self.law, name.endswith("sf")
        if step.rule is Rule.NORMALIZED:
            return rules.normalized(name, step.source, self.formula(step.source), lambda: law.mass.log_total)
        if step.rule is Rule.INTEGRAL and name in ("cdf", "sf") and not law.lattice:
            return lambda x: np.float64(law.scalar_cumulative.tail(x, upper))  # type: ignore[return-value]
        if step.rule is Rule.INVERSE_OF_INTEGRAL and not law.lattice:
            return lambda p: np.float64(law.scalar_cumulative.quantile(p, upper))  # type: ignore[return-value]
        return _unanswered

    def _quantile(self, name: str) -> Callable[[Any], Any]:
        """A quantile hook is only a guess where there are atoms, and may leave a value to be solved."""
        law, plan = self.law, self.law.plan
        if plan.has_inverter or (law.has_atoms and not (law.lattice and plan.has_forward_hook)):
            return _unanswered
        if not plan.has_forward_hook and law.is_users(*QUANTILES):
            law.quantile(np.array([0.5]))  # checks that the hook rises
        guess = self.inside(name)
        if law.lattice:
            tail = TAIL_OF[name]
            on_lattice = partial(one_quantile_on_lattice, guess, law.scalar(tail), tail, law.domain.low)
            return on_lattice if law.has(*QUANTILES) else _unanswered
        start = "centre" if law.has("centre") else "mean" if law.is_smooth and not law.owner._dk_operands else ""
        return partial(self._solved, guess, name, start) if law.has(start) and law.has_density else guess

    def _solved(self, guess: rules.Method, name: str, start: str, p: Any) -> Any:
        """Where the guess is NaN, Newton's method on the log of the smaller tail, from the hook `start`."""
        if (x := guess(p)) == x:
            return x
        law, is_log = self.law, name.startswith("ilog")
        log_p, upper = p if is_log else math.log(p), name.endswith("sf")
        if log_p > -LOG_2:
            log_p, upper = math.log(-math.expm1(p) if is_log else 1 - p), not upper
        log_tail, log_density = law.scalar("logsf" if upper else "logcdf"), law.scalar("logpdf")

        def step(x: float) -> tuple[float, bool]:
            miss = (log := log_tail(x)) - log_p
            change = float((miss if upper else -miss) * np.exp(log - log_density(x)))
            # The last step counts only if it is too short to cross a kink to any effect.
            is_short = abs(change) <= 1e-13 * abs(x)
            is_last = abs(miss) < 1e-8 and (is_short or abs(miss) <= 2 * EPS) and log > -MAX_LOG
            return 0.0 if is_last and not is_short else change, is_last

        x, (low, high, _) = law.hook(start)(), law.domain
        # From the mean, a quantile in the bulk takes about six steps.
        return newton(step, x, low, high, max_steps=16) if x is not None and low < x < high else NAN


def _as_scalar(value: Any) -> Any:
    """NaN for a result that is not one plain real number."""
    if type(value) is np.float64:
        return value
    is_plain = type(value) in (float, int, np.ndarray) or isinstance(value, np.generic)
    array = np.asarray(value if is_plain else NAN)
    return np.float64(array.item()) if array.shape in ((), (1,)) and array.dtype.kind in "biuf" else NAN
