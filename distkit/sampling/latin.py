"""McKay, Beckman and Conover 1979, "A comparison of three methods for selecting values of input variables"."""

import math

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from distkit.numerics.arrays import Array, spans
from distkit.sampling.layout import Layout
from distkit.sampling.plan import Design, independent
from distkit.sampling.source import BuiltInSource
from distkit.sampling.streams import CHUNK, GREATEST_UNIFORM

#: Four Feistel rounds make a pseudo-random permutation (Luby and Rackoff 1988).
_ROUNDS = 4
#: Odd multipliers with well-mixed bits: 2^64 over the golden ratio, and over √2.
_MULTIPLIERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xB504F333F9DE6485)


@attrs.frozen
class LatinHypercube(BuiltInSource):
    """In every dimension, each of n equal strata holds exactly one of the n draws.

    Examples
    --------
    >>> np.sort(np.floor(4 * dk.LatinHypercube().uniforms(4, rng=1)))
    array([0., 1., 2., 3.])
    """

    def _dk_own_design(self, layout: Layout, dimensions: int, rng: Generator) -> Design:
        long_columns = layout.width if layout.length > CHUNK else 1
        return _Strata(layout, rng.integers(0, 2**64, (long_columns, dimensions, _ROUNDS), dtype=np.uint64))


@attrs.frozen(eq=False)
class _Strata:
    """The design. `keys` fix the order of the strata in each column that is longer than a chunk."""

    layout: Layout
    keys: NDArray[np.uint64]

    def __call__(self, dimensions: range, rows: slice, rng: Generator) -> Array:
        out, count, (columns, part) = independent(dimensions, rows, rng), self.layout.length, self.layout.locate(rows)
        if count <= CHUNK:
            strata = np.broadcast_to(np.arange(count), (len(out), len(columns), count))
            out += rng.permuted(strata, axis=2).reshape(out.shape)
        else:  # a shuffle of the whole column would have to be stored
            index = np.arange(part.start, part.stop, dtype=np.uint64)
            for row, keys in zip(out, self.keys[columns.start, dimensions.start : dimensions.stop], strict=True):
                for span in spans(row.size):
                    row[span] += _permute(index[span], count, keys)
        out /= max(count, 1)
        return np.minimum(out, GREATEST_UNIFORM, out=out)


def _permute(index: NDArray[np.uint64], count: int, keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A keyed permutation of range(count): Black and Rogaway 2002, "Ciphers with arbitrary finite domains".

    The cipher works on a rectangle of a few more cells, and a value that lands on one of those goes round again.
    """
    bits = math.isqrt(count).bit_length()
    mask, height = np.uint64(2**bits - 1), np.uint64(-(-count >> bits))

    def scrambled(half: NDArray[np.uint64], key: np.uint64) -> NDArray[np.uint64]:
        mixed = (half + key) * _MULTIPLIERS[0]
        return ((mixed ^ (mixed >> np.uint64(32))) * _MULTIPLIERS[1]) >> np.uint64(32)  # type: ignore[no-any-return]

    high, low = index >> np.uint64(bits), index & mask
    for first, second in keys.reshape(-1, 2):
        high = high + (scrambled(low, first) * height >> np.uint64(32))
        high = np.minimum(high, high - height)  # unsigned, so this is the remainder
        low = low ^ (scrambled(high, second) & mask)
    out = high << np.uint64(bits) | low
    if (spare := np.flatnonzero(out >= count)).size:
        out[spare] = _permute(out[spare], count, keys)
    return out  # type: ignore[no-any-return]
