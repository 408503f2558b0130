"""Logarithms that keep their digits."""

import math

import numpy as np
from scipy import special

from distkit.numerics.arrays import Array, Values, branch, patch
from distkit.numerics.doubles import HUGE, TINY

LOG_2 = math.log(2)
LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
#: From here on, six terms of Stirling's series are exact to a double.
STIRLING_FROM = 15.0
_STIRLING_SERIES = (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_DIGAMMA_SERIES = (-691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)


def log1mexp(x: Array) -> Array:
    """log(1 - exp(x)) for x <= 0 (Mächler 2012, "Accurately computing log(1 - exp(-|a|))")."""
    return branch(x > -LOG_2, lambda x: np.log(-np.expm1(x)), lambda x: np.log1p(-np.exp(x)), x)


def log_ratio(x: Array, y: Values) -> Array:
    """log(x / y), also where the quotient is near 1, overflows or underflows."""
    quotient = x / y
    out = branch(quotient > 0.5, lambda x, y: np.log1p((x - y) / y), lambda x, y: np.log(x / y), x, y)
    return patch(out, (quotient < TINY) | (quotient > HUGE), lambda x, y: np.log(x) - np.log(y), x, y)


def log1p_over(z: Array, xi: Values) -> Array:
    """log(1 + xi z) / xi, which tends to z as xi does to 0."""
    w = np.maximum(xi * z, -1.0)
    out = np.where(np.abs(w) < 1e-17, z, np.log1p(w) / xi)
    return patch(np.where(xi == 0, z, out), w == np.inf, lambda z, xi: (np.log(abs(z)) + np.log(abs(xi))) / xi, z, xi)


def stirling_error(a: Values) -> Array:
    """log Γ(a) less Stirling's formula, (a - 1/2) log a - a + log √(2π)."""
    return branch(
        a >= STIRLING_FROM,
        lambda a: _horner(_STIRLING_SERIES, 1 / a / a) / a,
        lambda a: special.gammaln(a + 1) - (a + 0.5) * np.log(a) + a - LOG_SQRT_2PI,
        a,
    )


def digamma_error(a: Values) -> Array:
    """log a - ψ(a)."""
    return branch(
        a >= STIRLING_FROM,
        lambda a: (0.5 + _horner(_DIGAMMA_SERIES, 1 / a / a) / a) / a,
        lambda a: np.log(a) - special.digamma(a),
        a,
    )


def deviance(a: Values, x: Array, excess: Array) -> Array:
    """(x - a) - a log(x / a), given `excess` = x - a.

    The series near x = a is from Loader 2000, "Fast and accurate computation of binomial probabilities".
    """

    def series(a: Values, _: Array, excess: Array) -> Array:
        v = 0.5 * excess / (a + 0.5 * excess)
        # |v| < 1/19 here, so the first term left out, v^15, is below 1e-17 of the sum.
        odd_powers = _horner((1 / 13, 1 / 11, 1 / 9, 1 / 7, 1 / 5, 1 / 3), v * v)
        return v * (excess - a * (2 * v * v * odd_powers))

    return branch(np.abs(excess) < 0.1 * a, series, lambda a, x, e: e - a * log_ratio(x, a), a, x, excess)


def _horner(highest_first: tuple[float, ...], x: Values) -> Values:
    total: Values = highest_first[0]
    for coefficient in highest_first[1:]:
        total = total * x + coefficient
    return total
