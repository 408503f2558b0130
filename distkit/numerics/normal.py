"""The standard normal law, where SciPy's functions need help."""

import math

import numpy as np
import scipy

from distkit.numerics.arrays import Array, Values
from distkit.numerics.elementwise import any_set, branch, choose, full, greater, outside, patch
from distkit.numerics.gauss import exponential_mean, unit_mean
from distkit.numerics.logs import LOG_SQRT_2PI


def hazard(z: Array, unit: Values) -> Array:
    """The density over the upper tail, divided by `unit`."""

    def far(z: Array, unit: Values) -> Array:
        density = np.exp(-0.5 * z * z - (LOG_SQRT_2PI + np.log(unit)))
        return choose(z > 0, math.sqrt(2 / math.pi) / scipy.special.erfcx(z / math.sqrt(2)) / unit, density)

    # Squaring z costs z² ulps, which is 1e-14 at 8.
    return patch(np.exp(-0.5 * z * z - LOG_SQRT_2PI) / scipy.special.ndtr(-z) / unit, outside(z, -30, 8), far, z, unit)


def ilogcdf(log_p: Array) -> Array:
    """SciPy's inverse is off by up to 7e-13 far out; one Newton step, with slope -z, corrects that."""
    z = scipy.special.ndtri_exp(log_p)
    return patch(
        z,
        bool(any_set(z < -30)) and (z < -30) & (z > -1e100),
        lambda z, log_p: z + (scipy.special.log_ndtr(z) - log_p) / z,
        z,
        log_p,
    )


def log_wedge(h: Array, alpha: Values) -> Array:
    """log(Φ(-h) - 2 T(h, alpha)) for h, alpha >= 0, where T is from Owen 1956, "Tables for computing bivariate normal
    probabilities". It is the integral of exp(-h²(1 + t²)/2) / (π (1 + t²)) from alpha to infinity.
    """

    def scaled_owen(h: Array, a: Values) -> Array:
        """2 T(h, a) exp(h²/2), for a <= 1 and h a <= 2."""
        return a / math.pi * unit_mean(lambda s: np.exp(-0.5 * (h * a * s) ** 2) / (1 + (a * s) ** 2), 14, h)

    def near(h: Array, a: Values) -> Array:
        return np.log(scipy.special.erfcx(h / math.sqrt(2)) / 2 - scaled_owen(h, a)) - h * h / 2

    def near_and_steep(h: Array, a: Values) -> Array:
        less = scipy.special.erfcx(a * h / math.sqrt(2)) / 2 * scipy.special.erf(h / math.sqrt(2))
        return np.log(scaled_owen(a * h, 1 / a) - less) - (a * h) ** 2 / 2

    def far(h: Array, a: Values) -> Array:
        """With u = h²(t² - a²)/2 the rest of the integrand is smooth, its nearest singularity at u < -2."""

        def rest(u: Array) -> Array:
            growth = 1 + 2 * u / (h * a) / (h * a)
            return 1 / (np.sqrt(growth) * (1 + (growth - 1) / (1 + 1 / a / a)))

        log_factor = 2 * np.log(h) + np.log(a * math.pi) + 2 * np.log(np.hypot(1, a))
        return np.log(exponential_mean(rest, 48, h)) - log_factor - (h * np.hypot(1, a)) ** 2 / 2  # type: ignore[no-any-return]

    return branch(h * alpha > 2, far, lambda h, a: branch(a > 1, near_and_steep, near, h, a), h, alpha)


def erfcx_drop(low: Array, width: Array) -> Array:
    """erfcx(low) - erfcx(low + width), which is integrated where it would cancel."""

    def steepness(t: Array) -> Array:
        """-erfcx'(t) √π / 2, from Laplace's continued fraction where the plain form cancels."""

        def by_fraction(t: Array) -> Array:
            rest = full(t, 0.0)
            for n in range(24, 0, -1):
                rest = n / 2 / (t + rest)
            return rest / (t + rest)

        return branch(t > 5, by_fraction, lambda t: 1 - math.sqrt(math.pi) * t * scipy.special.erfcx(t), t)

    return branch(
        width < 0.1 * greater(low, 1.0),
        lambda low, width: 2 / math.sqrt(math.pi) * width * unit_mean(lambda s: steepness(low + s * width), 6, low),
        lambda low, width: scipy.special.erfcx(low) - scipy.special.erfcx(low + width),
        low,
        width,
    )
