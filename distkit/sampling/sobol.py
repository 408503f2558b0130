"""Sobol 1967, "On the distribution of points in a cube", with SciPy's direction numbers and scrambling."""

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from distkit.errors import ParameterError
from distkit.numerics.arrays import Array
from distkit.sampling.plan import Design, independent
from distkit.sampling.source import Streamed
from distkit.sampling.streams import GREATEST_UNIFORM

_BITS = 32


@attrs.frozen
class Sobol(Streamed):
    """A scrambled low-discrepancy sequence, best at a power of two.

    Each point is jittered within its cell of 2^-32, so that no tail is cut off.
    """

    def _design(self, count: int, dimensions: int, rng: Generator) -> Design:
        from scipy.stats import qmc  # loading scipy.stats would triple the time to import distkit

        if count > 2**_BITS or dimensions > qmc.Sobol.MAXDIM:
            raise ParameterError(
                f"Sobol has 2^{_BITS} points in {qmc.Sobol.MAXDIM} dimensions, but {count} in {dimensions} are needed"
            )
        engine = qmc.Sobol(max(dimensions, 1), bits=_BITS, rng=np.random.default_rng(rng.integers(0, 2**63, 4)))

        def points(n: int) -> NDArray[np.uint32]:
            return (engine.random(n) * 2.0**_BITS).astype(np.uint32)

        # In Gray code order, points 2^k - 1 and 2^k differ by the k-th direction number.
        origin = before = points(1)[0]
        directions = []
        for k in range(max(count - 1, 1).bit_length()):
            if k > 1:
                engine.fast_forward(2**k - 1 - engine.num_generated)
                before = points(1)[0]
            directions.append(before ^ (before := points(1)[0]))
        return _Net(origin, np.array(directions))


@attrs.frozen(eq=False)
class _Net:
    """The first point and the direction numbers, from which any chunk follows without its predecessors."""

    origin: NDArray[np.uint32]
    directions: NDArray[np.uint32]

    def __call__(self, dimensions: range, rows: slice, rng: Generator) -> Array:
        chosen = slice(dimensions.start, dimensions.stop)
        out, directions = independent(dimensions, rows, rng), self.directions[:, chosen]
        gray, count = rows.start ^ rows.start >> 1, out.shape[1]
        cells = np.empty((len(dimensions), 1 << max(count - 1, 0).bit_length()), np.uint32)
        set_bits = [k for k in range(gray.bit_length()) if gray >> k & 1]
        cells[:, 0] = self.origin[chosen] ^ np.bitwise_xor.reduce(directions[set_bits], axis=0)
        for k in range(cells.shape[1].bit_length() - 1):  # a Gray code is its first half, then that reflected
            np.bitwise_xor(cells[:, : 2**k][:, ::-1], directions[k, :, None], out=cells[:, 2**k : 2 ** (k + 1)])
        out += cells[:, :count]
        out *= 2.0**-_BITS
        return np.minimum(out, GREATEST_UNIFORM, out=out)
