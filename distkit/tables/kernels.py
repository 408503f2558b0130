"""The arithmetic of a table lookup, for NumPy to run on arrays and for numba to compile for one value.

Neither reorders or fuses the operations, so both give the same bits. The loops to compile are here too,
since numba renews its cache only when the file of a compiled function changes.
"""

from typing import Any

import numpy as np

#: A discrete law's table cuts [0, 1] into this many equal cells of p, which take 0.25 MB.
CELLS = 2**16


# Primitives, for which `tables/compiled.py` gives numba a scalar form. On arrays they write `into` a buffer that the
# caller reuses, which keeps a block in cache.


def complement(p: Any, into: Any) -> Any:
    return np.subtract(1.0, p, out=into)


def smaller(x: Any, y: Any, into: Any) -> Any:
    return np.minimum(x, y, out=into)


def leading_bits(x: Any, shift: int, into: Any) -> Any:
    return np.bitwise_and(x.view(np.int64), -1 << shift, out=into.view(np.int64))


def double_of(bits: Any) -> Any:
    return bits.view(np.float64)


def whole(x: Any) -> Any:
    return x.astype(np.int64)


def clipped(row: Any, index: Any) -> Any:
    """Clip an index to the row. On arrays `entry` does so itself, at no cost."""
    return index


def entry(row: Any, index: Any, into: Any) -> Any:
    return row.take(index, mode="clip", out=into)


# The kernels.


def horner(rows: Any, index: Any, offset: Any, x: Any, term: Any) -> Any:
    """The polynomial in column `index` at `offset`, given a row for each power. `x` and `term` are buffers."""
    index = clipped(rows[0], index)
    x = entry(rows[-1], index, x)
    for k in range(len(rows) - 2, -1, -1):
        x *= offset
        x += entry(rows[k], index, term)
    return x


def at_distance(offset: Any, side: Any, rows: Any, shift: int, origin: int, x: Any, bits: Any, term: Any) -> Any:
    """`offset` comes in as a distance. Its leading bits and the side name a cell, and the rest is the offset in it."""
    index = leading_bits(offset, shift, bits)
    offset -= double_of(index)
    index >>= shift - 1
    index -= origin
    index += side
    return horner(rows, index, offset, x, term)


def continuous_quantile(p: Any, rows: Any, shift: int, origin: int, x: Any, scratch: Any) -> Any:
    """The distance is min(p, 1 - p), and the side says which."""
    rest = complement(p, scratch[0])
    upper = p > rest
    return at_distance(smaller(p, rest, scratch[1]), upper, rows, shift, origin, x, scratch[2], scratch[0])


def discrete_cell(p: Any, cells: Any, found: Any) -> Any:
    return entry(cells, clipped(cells, whole(p * CELLS)), found)


def continuous_quantiles(p: Any, out: Any, missed: Any, rows: Any, shift: int, origin: int) -> int:
    """Where a cell gives NaN, leave p in `out` and list the place in `missed`. Returns how many there are."""
    count = 0
    for i in range(p.size):
        x = continuous_quantile(p[i], rows, shift, origin, 0.0, (0.0, 0.0, 0.0))
        if x != x:
            x, missed[count] = p[i], i
            count += 1
        out[i] = x
    return count


def discrete_cells(p: Any, found: Any, cells: Any) -> None:
    for i in range(p.size):
        found[i] = discrete_cell(p[i], cells, 0)
