"""A count's generating function, evaluated at a measure in as few products as its structure allows."""

import math
from functools import cache

import numpy as np
import scipy

from distkit.compose.algebra import Measure, combine
from distkit.compose.atom_sums import REMEDY
from distkit.compose.part import Part
from distkit.distribution.atoms import lattice_ends
from distkit.distribution.base import Distribution
from distkit.errors import NumericalError
from distkit.numerics.arrays import Array, apply, blockwise

#: Counts in tails below this cannot show at 1e-6 of a tail of 1e-9.
_NEGLIGIBLE = 1e-17
#: The most values of the count, and the most products of measures, each of which takes 20 to 500 ms.
_MAX_COUNTS, _MAX_PRODUCTS = 2**23, 600
#: Blocks of counts are fitted at this degree, so a block of 2^3 needs no fit.
_DEGREE, _LEAST_LEVEL = 7, 3


def generating_function(count: Distribution, z: Measure) -> Measure:
    """The mean of z^count, which is the law of the sum of that many draws from z."""
    if "_generating_function" in count._dk_inheritance.claims:
        structured: Measure = count._generating_function(z)
        return structured
    part = Part(count)
    first, last = lattice_ends(part.law, _NEGLIGIBLE)
    if not last - first < _MAX_COUNTS:
        raise NumericalError(f"the count {count!r} spreads over more than {_MAX_COUNTS} values; truncate it")
    first = max(int(first), 0)
    masses = apply(blockwise(part.mass), np.arange(first, last + 1.0))
    term_by_term = 2 * math.isqrt(masses.size)
    blocks = _blocks(masses) if term_by_term > 100 else []
    in_blocks = len(blocks) + (_DEGREE + 2) * max((level for level, _ in blocks), default=_MAX_PRODUCTS)
    if min(term_by_term, in_blocks) > _MAX_PRODUCTS:
        raise NumericalError(f"the count {count!r} is too wide and too ragged to add up; {REMEDY}")
    body = z.polynomial(masses) if term_by_term <= in_blocks else _by_blocks(blocks, z)
    return body * z**first if first else body


def _bernstein(t: Array) -> Array:
    r = np.arange(_DEGREE + 1)
    return scipy.special.binom(_DEGREE, r) * t[:, None] ** r * (1 - t[:, None]) ** (_DEGREE - r)


def _blocks(masses: Array) -> list[tuple[int, Array]]:
    """Consecutive blocks of 2^level counts, each with Bernstein coefficients that are not negative.

    They fit the masses in the block. The shortest blocks hold their masses as they are. The list stops early once it is
    too long to be of use.
    """
    nearer_tail = np.minimum(np.cumsum(masses), np.cumsum(masses[::-1])[::-1])
    blocks: list[tuple[int, Array]] = []
    start, level = 0, _LEAST_LEVEL
    while start < masses.size and len(blocks) <= _MAX_PRODUCTS:
        level = min(level + 2, (masses.size - start).bit_length())
        while level > _LEAST_LEVEL:
            block = masses[start : start + 2**level]
            t = np.arange(block.size) / 2**level
            some = slice(None, None, block.size // 64 | 1)
            coefficients = np.linalg.lstsq(_bernstein(t[some]), block[some])[0]
            misplaced = np.abs(np.polynomial.polynomial.polyval(t, _to_powers() @ coefficients) - block).sum()
            least = min(nearer_tail[start], nearer_tail[start + block.size - 1])
            if block.size == 2**level and coefficients.min() >= 0 and misplaced <= 1e-8 * least + _NEGLIGIBLE:
                break
            level -= 1
        else:
            level, coefficients = _LEAST_LEVEL, masses[start : start + 2**_LEAST_LEVEL]
        blocks.append((level, np.asarray(coefficients, np.float64)))
        start += 2**level
        if masses[start:].sum() < 10 * _NEGLIGIBLE:
            break
    return blocks


@cache
def _to_powers() -> Array:
    """The matrix that takes Bernstein coefficients to those of 1, t, t², ..."""
    t = np.linspace(0, 1, _DEGREE + 1)
    return np.rint(np.linalg.solve(np.vander(t, increasing=True), _bernstein(t)))  # type: ignore[no-any-return]


def _by_blocks(blocks: list[tuple[int, Array]], z: Measure) -> Measure:
    """Horner's rule over the blocks.

    Each Bernstein polynomial, summed against the powers of z in a block, is one measure. De Casteljau's subdivision
    gives those of a block from those of its halves, with no negative weight, in one product each.
    """
    one, size, r = z**0, 2**_LEAST_LEVEL, np.arange(_DEGREE + 1)
    powers = [one, z]
    for k in range(2, size + 1):
        powers.append(powers[k // 2] * powers[k - k // 2])

    def mixed(weights: Array, measures: list[Measure]) -> list[tuple[float, Measure, Measure]]:
        return [(weight, measure, one) for weight, measure in zip(weights, measures, strict=False) if weight]

    # Each basis measure is a mean over its block, so that its total stays near 1.
    bases = {
        _LEAST_LEVEL: [combine(mixed(w / size, powers), z.precision) for w in _bernstein(np.arange(size) / size).T]
    }
    strides = {_LEAST_LEVEL: powers[size]}
    left_half = scipy.special.binom(r[:, None], r) / 2.0 ** r[:, None] / 2
    for level in range(_LEAST_LEVEL, max(level for level, _ in blocks)):
        basis, stride = bases[level], strides[level]
        moved = [combine([(1.0, measure, stride)], z.precision) for measure in basis]
        bases[level + 1] = [
            combine(mixed(left_half[:, k], basis) + mixed(left_half[::-1, _DEGREE - k], moved), z.precision) for k in r
        ]
        strides[level + 1] = stride * stride

    total = None
    for level, coefficients in reversed(blocks):
        terms = mixed(coefficients, powers) if level == _LEAST_LEVEL else mixed(coefficients * 2**level, bases[level])
        total = combine(terms if total is None else [*terms, (1.0, total, strides[level])], z.precision)
    assert total is not None
    return total.normalised()
