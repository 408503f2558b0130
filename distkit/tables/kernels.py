"""The arithmetic of a table lookup, for NumPy to run on arrays and for `inverters.jit` to compile for one value.

Neither reorders or fuses the operations, so both give the same bits. The loops to compile are here too,
since numba renews its cache only when the file of a compiled function changes.
"""

from typing import Any

import numpy as np

#: Equal cells of p for a lattice.
CELLS = 2**16


# The steps that `inverters.jit` replaces. On arrays they write `into` one, which keeps a block in cache.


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


def onto(row: Any, index: Any) -> Any:
    """An index off the row goes to one of its ends. On arrays, `entry` sees to that."""
    return index


def entry(row: Any, index: Any, into: Any) -> Any:
    return row.take(index, mode="clip", out=into)


# The kernels.


def horner(rows: Any, index: Any, offset: Any, x: Any, term: Any) -> Any:
    """The polynomial of a cell, given a row for each of 1, d, d², ..."""
    index = onto(rows[0], index)
    x = entry(rows[-1], index, x)
    for k in range(len(rows) - 2, -1, -1):
        x *= offset
        x += entry(rows[k], index, term)
    return x


def in_grid(p: Any, rows: Any, shift: int, first_column: int, x: Any, scratch: Any) -> Any:
    """A cell is named by the leading bits of t = min(p, 1 - p) and by the side; the other bits are the offset in it."""
    rest = complement(p, scratch[0])
    upper = p > rest
    offset = smaller(p, rest, scratch[1])
    index = leading_bits(offset, shift, scratch[2])
    offset -= double_of(index)
    index >>= shift - 1
    index -= first_column
    index += upper
    return horner(rows, index, offset, x, scratch[0])


def in_cells(p: Any, cells: Any, found: Any) -> Any:
    return entry(cells, onto(cells, whole(p * CELLS)), found)


def each_in_grid(p: Any, out: Any, missed: Any, rows: Any, shift: int, first_column: int) -> int:
    """Returns how many places it has listed in `missed`, where it leaves p itself."""
    count = 0
    for i in range(p.size):
        x = in_grid(p[i], rows, shift, first_column, 0.0, (0.0, 0.0, 0.0))
        if x != x:
            x, missed[count] = p[i], i
            count += 1
        out[i] = x
    return count


def each_in_cells(p: Any, found: Any, cells: Any) -> None:
    for i in range(p.size):
        found[i] = in_cells(p[i], cells, 0)
