"""Continued fractions."""

from collections.abc import Callable

import numpy as np

from distkit.errors import NumericalError
from distkit.numerics.arrays import Array, Values
from distkit.numerics.doubles import EPS
from distkit.numerics.elementwise import any_set, choose, full

#: The fractions here are used in tails only, where the slowest needs about 250 terms.
MAX_TERMS = 1000


def continued_fraction(first: Array, term: Callable[[int], tuple[Values, Values]]) -> Array:
    """first + a1 / (b1 + a2 / (b2 + ...)), where `term(n)` gives (an, bn).

    Lentz 1976, "Generating Bessel functions in Mie scattering calculations using continued fractions".
    """
    value, upper, lower = first, first, full(first, 0.0)
    active = np.isfinite(first)
    for n in range(1, MAX_TERMS):
        a, b = term(n)
        upper, lower = b + a / upper, 1 / (b + a * lower)
        factor = upper * lower
        value = choose(active, value * factor, value)
        active &= abs(factor - 1) > 2 * EPS
        if not any_set(active):
            return value
    raise NumericalError(f"a continued fraction did not converge in {MAX_TERMS} terms")
