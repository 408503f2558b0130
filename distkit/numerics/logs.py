"""Logarithms that keep their digits."""

import math

import numpy as np
import scipy

from distkit.numerics.arrays import Array, Values, branch, patch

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
    """log(x / y) for x, y >= 0, also where the quotient is near 1, overflows or underflows."""
    gap = x - y
    out = np.copysign(np.log1p(np.abs(gap) / np.minimum(x, y)), gap)
    return patch(out, ~np.isfinite(out), lambda x, y: np.log(x) - np.log(y), x, y)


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
        lambda a: scipy.special.gammaln(a + 1) - (a + 0.5) * np.log(a) + a - LOG_SQRT_2PI,
        a,
    )


def digamma_error(a: Values) -> Array:
    """log a - ψ(a)."""
    return branch(
        a >= STIRLING_FROM,
        lambda a: (0.5 + _horner(_DIGAMMA_SERIES, 1 / a / a) / a) / a,
        lambda a: np.log(a) - scipy.special.digamma(a),
        a,
    )


_ODD_RECIPROCALS = tuple(1 / k for k in range(55, 1, -2))


def deviance(a: Values, x: Array, excess: Array) -> Array:
    """(x - a) - a log(x / a), given `excess` = x - a.

    The series near x = a is from Loader 2000, "Fast and accurate computation of binomial probabilities".
    """

    def series(a: Values, _: Array, excess: Array, terms: int = 6) -> Array:
        v = 0.5 * excess / (a + 0.5 * excess)
        # The first term left out is below 1e-17 of the sum: with 6 terms for |v| < 1/19, and with 27 for |v| < 1/2.
        odd_powers = _horner(_ODD_RECIPROCALS[-terms:], v * v)
        return v * (excess - a * (2 * v * v * odd_powers))

    def away(a: Values, x: Array, excess: Array) -> Array:
        # The plain form loses an ulp or two of the excess, which from 300 on is 1e-13 of the density.
        cancels = (np.abs(excess) > 300) & (x < 3 * a) & (3 * x > a)
        return patch(excess - a * log_ratio(x, a), cancels, lambda a, x, e: series(a, x, e, 27), a, x, excess)

    return branch(np.abs(excess) < 0.1 * a, series, away, a, x, excess)


def _horner(highest_first: tuple[float, ...], x: Values) -> Values:
    total: Values = highest_first[0]
    for coefficient in highest_first[1:]:
        total = total * x + coefficient
    return total
