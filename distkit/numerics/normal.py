"""The standard normal law, where SciPy's functions need help."""

import math

from scipy import special

from distkit.numerics.arrays import Array, patch


def hazard(z: Array) -> Array:
    """The density over the upper tail. It underflows early below z = -37, where the tail is 1."""
    return math.sqrt(2 / math.pi) / special.erfcx(z / math.sqrt(2))


def ilogcdf(log_p: Array) -> Array:
    """SciPy's inverse is off by up to 7e-13 far out; one Newton step, with slope -z, mends that."""
    z = special.ndtri_exp(log_p)
    return patch(z, (z < -30) & (z > -1e100), lambda z, log_p: z + (special.log_ndtr(z) - log_p) / z, z, log_p)
