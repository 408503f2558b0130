"""Sobol 1967, "On the distribution of points in a cube", with SciPy's direction numbers."""

import functools
import math

import attrs
import numpy as np
from numpy.random import PCG64, Generator
from numpy.typing import NDArray

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array
from distkit.sampling.layout import Layout
from distkit.sampling.plan import Design, OrderedDesign, independent
from distkit.sampling.source import BuiltInSource
from distkit.sampling.streams import GREATEST_UNIFORM

_BITS = 32
#: Joe and Kuo's table of direction numbers, which SciPy ships, ends here.
_DIMENSIONS = 21_201
#: The value of each binary digit of a coordinate, most significant first.
_DIGITS = np.uint32(1) << np.arange(_BITS, dtype=np.uint32)[::-1]


@attrs.frozen
class Sobol(BuiltInSource):
    """A scrambled low-discrepancy sequence, in random order. It is best at a power of two.

    Each point is jittered within its cell of 2^-32, so that no tail is cut off.

    Examples
    --------
    >>> round(float(dk.Uniform().sample(1024, rng=1, source=dk.Sobol()).mean()), 4)
    0.5
    """

    def _dk_own_design(self, layout: Layout, dimensions: int, rng: Generator) -> Design:
        if layout.length > 2**_BITS:
            raise ParameterError(f"Sobol has 2^{_BITS} points, but {layout.length} are needed; use LatinHypercube")
        directions = _directions(min(max(dimensions, 1), _DIMENSIONS), max(layout.length - 1, 1).bit_length())
        return _Net(layout, directions, rng.integers(0, 2**63, 4).tolist())


@functools.lru_cache(maxsize=4)  # `estimate` makes 32 like designs, and SciPy walks through all the points
def _directions(dimensions: int, count: int) -> NDArray[np.uint32]:
    """The first `count` direction numbers of each dimension."""
    from scipy.stats import qmc  # loading scipy.stats would triple the time to import distkit

    engine = qmc.Sobol(dimensions, bits=_BITS, scramble=False)

    def point(index: int) -> NDArray[np.uint32]:
        if index > engine.num_generated:
            engine.fast_forward(index - engine.num_generated)
        return (engine.random(1) * 2.0**_BITS).astype(np.uint32).reshape(-1)

    # In Gray code order, points 2^k - 1 and 2^k differ by the k-th direction number.
    points = {index: point(index) for index in sorted({2**k - less for k in range(count) for less in (0, 1)})}
    return np.column_stack([points[2**k - 1] ^ points[2**k] for k in range(count)])


@attrs.frozen(eq=False)
class _Net(OrderedDesign):
    """The direction numbers and the seed of their scrambling, from which any chunk follows without the others."""

    layout: Layout
    directions: NDArray[np.uint32]
    seed: list[int]

    def __call__(self, dimensions: range, rows: slice, rng: Generator) -> Array:
        out, (columns, part) = independent(dimensions, rows, rng), self.layout.locate(rows)
        origin, directions = self._scrambled(dimensions, columns)
        gray = part.start ^ part.start >> 1
        cells = np.empty((*origin.shape, 1 << max(len(part) - 1, 0).bit_length()), np.uint32)
        set_bits = [k for k in range(gray.bit_length()) if gray >> k & 1]
        cells[..., 0] = origin ^ np.bitwise_xor.reduce(directions[..., set_bits], axis=-1)
        for k in range(cells.shape[-1].bit_length() - 1):  # a Gray code is its first half, then that reflected
            np.bitwise_xor(cells[..., 2**k - 1 :: -1], directions[..., k, None], out=cells[..., 2**k : 2 ** (k + 1)])
        points = out.reshape(*origin.shape, len(part))
        points += cells[..., : len(part)]
        # Dimensions beyond the table repeat earlier ones, so each needs an order of its own.
        _shuffle_each(points[max(_DIMENSIONS - dimensions.start, 0) :], rng)
        out *= 2.0**-_BITS
        return np.minimum(out, GREATEST_UNIFORM, out=out)

    def _scrambled(self, dimensions: range, columns: range) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """The first point and the direction numbers, for each dimension and column.

        A random shift and a random triangular matrix: Matoušek 1998, "On the L2-discrepancy for anchored boxes".
        """
        plain = self.directions.take(np.arange(dimensions.start, dimensions.stop), axis=0, mode="wrap")
        digits = _DIGITS[: plain.shape[1]]  # the k-th direction number has only k + 1 digits
        shape = (len(columns), digits.size + 1)
        stream = PCG64([*self.seed, columns.start]).advance(dimensions.start * math.prod(shape))
        words = stream.random_raw((len(dimensions), *shape)).astype(np.uint32)
        matrix = words[..., None, 1:] & (digits - 1) | digits
        return words[..., 0], np.bitwise_xor.reduce(matrix * (plain[:, None, :, None] & digits > 0), axis=-1)

    def shuffled(self, rows: slice, rng: Generator) -> Design:
        columns, part = self.layout.locate(rows)
        order = np.arange(rows.stop - rows.start)
        _shuffle_each(order.reshape(len(columns), len(part)), rng)
        return functools.partial(self._in_order, order)

    def _in_order(self, order: NDArray[np.intp], dimensions: range, rows: slice, rng: Generator) -> Array:
        out, (columns, part) = self(dimensions, rows, rng).take(order, axis=1, mode="wrap"), self.layout.locate(rows)
        # Measured: over n points, no two of the first √n dimensions correlate by more than 3 / √n, and later ones by up
        # to 1. Only a distribution with array parameters takes so many at once, one for each element.
        _shuffle_each(out.reshape(len(out), len(columns), len(part))[math.isqrt(self.layout.length) :], rng)
        return out


def _shuffle_each(series: NDArray[np.float64] | NDArray[np.intp], rng: Generator) -> None:
    if series.size:
        rng.permuted(series, axis=-1, out=series)
