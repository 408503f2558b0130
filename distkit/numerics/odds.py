"""The beta law in terms of the odds r = x / (1 - x), which keeps the digits of both x and 1 - x.

Each function takes r and its log, since r itself may overflow or underflow.
"""

import numpy as np

from distkit.numerics import beta
from distkit.numerics.arrays import Array, Values, branch, patch
from distkit.numerics.doubles import EPS, TINY
from distkit.numerics.logs import log1mexp

_LEAST = TINY / EPS


def tail(r: Array, log_r: Array, a: Values, b: Values, *, upper: bool, log: bool) -> Array:
    def from_small(r: Array, log_r: Array, a: Values, b: Values, upper: bool) -> Array:
        def leading_term(log_r: Array, a: Values, b: Values) -> Array:
            logs = np.minimum(a * log_r - np.log(a) - beta.log_beta(a, b), 0.0)
            return (log1mexp(logs) if log else -np.expm1(logs)) if upper else logs if log else np.exp(logs)

        incomplete = beta.upper if upper else beta.lower
        return patch((incomplete.log if log else incomplete)(r / (1 + r), a, b), r < _LEAST, leading_term, log_r, a, b)

    return branch(
        r <= 1,
        lambda r, log_r, a, b: from_small(r, log_r, a, b, upper),
        lambda r, log_r, a, b: from_small(1 / r, -log_r, b, a, not upper),
        r,
        log_r,
        a,
        b,
    )


def log_density(r: Array, log_r: Array, a: Values, b: Values) -> Array:
    """The log of r^(a - 1) (1 + r)^-(a + b) / B(a, b)."""

    def from_small(r: Array, log_r: Array, a: Values, b: Values) -> Array:
        leading_term = np.where(a == 1, 0.0, (a - 1) * log_r) - beta.log_beta(a, b)
        return np.where(r < _LEAST, leading_term, beta.log_density(r / (1 + r), a, b) - 2 * np.log1p(r))

    return branch(
        r <= 1, from_small, lambda r, log_r, a, b: from_small(1 / r, -log_r, b, a) - 2 * log_r, r, log_r, a, b
    )


def quantile(p: Array, a: Values, b: Values, *, from_above: bool) -> Array:
    """NaN where the beta quantile is, or where it underflows."""

    def from_top(p: Array, a: Values, b: Values) -> Array:
        y = beta.quantile(p, b, a, from_above=not from_above)
        return np.where(y > _LEAST, (1 - y) / y, np.nan)

    x = beta.quantile(p, a, b, from_above=from_above)
    return patch(np.where(x > _LEAST, x / (1 - x), np.nan), x > 0.9, from_top, p, a, b)
