"""Sums of k^-s, by the Euler-Maclaurin formula, in forms that neither underflow nor cancel."""

import numpy as np

from distkit.numerics.arrays import Array, Values
from distkit.numerics.elementwise import choose, greater

#: With this many terms added one by one, eight corrections are exact to a double for every s.
_TERMS = 12
#: B(2j) / (2j)!
_BERNOULLI = (
    1 / 12,
    -1 / 720,
    1 / 30240,
    -1 / 1209600,
    1 / 47900160,
    -691 / 1307674368000,
    1 / 74724249600,
    -3617 / 10670622842880000,
)


def _corrections(s: Values, q: Values) -> Array:
    """q^s times the sum from q on, less its integral. Where s is far above q, it is multiplied by a zero."""
    s = choose(s < 1e3 * q, s, 1e3 * q)
    total: Values = 0.5
    factor = s / q
    for j, coefficient in enumerate(_BERNOULLI):
        total, factor = total + coefficient * factor, factor * ((s + 2 * j + 1) / q) * ((s + 2 * j + 2) / q)
    return total  # type: ignore[return-value]


def log_tail_sum(s: Values, q: Values) -> Array:
    """The log of the sum of k^-s over k = q, q + 1, ..."""
    head = sum(np.exp(-s * np.log1p(j / q)) for j in range(1, _TERMS))
    start, weight = q + _TERMS, np.exp(-s * np.log1p(_TERMS / q))
    rest = head + weight * (start / (s - 1) + _corrections(s, start))
    return choose(rest < np.inf, np.log1p(rest), np.log(q) - np.log(s - 1)) - s * np.log(q)


def head_sum(s: Values, last: Array) -> Array:
    """The sum of k^-s over k = 1, ..., last."""
    head = sum(choose(k <= last, np.power(k, -s), 0.0) for k in range(1, _TERMS + 1))
    start, stop = _TERMS + 1.0, greater(last, _TERMS) + 1
    integral = start ** (1 - s) * np.expm1((1 - s) * np.log(stop / start)) / (1 - s)
    return head + (integral + (start**-s * _corrections(s, start) - np.power(stop, -s) * _corrections(s, stop)))
