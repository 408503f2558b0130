"""How the draws of one `sample` call are split into columns, which a source randomises separately, and into chunks."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.sampling.streams import CHUNK


@attrs.frozen
class Layout:
    """`width` columns of `length` draws, made one column after another.

    A chunk holds whole columns, or a part of one that is longer than a chunk.
    """

    length: int
    width: int = 1

    @property
    def total(self) -> int:
        return self.length * self.width

    @property
    def chunks(self) -> range:
        if self.length > CHUNK:
            return range(self.width * -(-self.length // CHUNK))
        return range(-(-self.width // (CHUNK // max(self.length, 1))))

    def rows(self, index: int) -> slice:
        """The draws of one chunk, numbered through the whole request."""
        if self.length > CHUNK:
            column, part = divmod(index, -(-self.length // CHUNK))
            start = column * self.length
            return slice(start + part * CHUNK, start + min((part + 1) * CHUNK, self.length))
        size = CHUNK // max(self.length, 1) * self.length
        return slice(index * size, min((index + 1) * size, self.total))

    def locate(self, rows: slice) -> tuple[range, range]:
        """The columns that a chunk holds, and the part of each."""
        column, start = divmod(rows.start, max(self.length, 1))
        count = min(rows.stop - rows.start, self.length)
        return range(column, column + (rows.stop - rows.start) // max(count, 1)), range(start, start + count)

    def arrange(self, shape: tuple[int, ...], draws: NDArray[Any]) -> NDArray[Any]:
        """All the draws, in the shape that was asked for."""
        each = draws.shape[1:]
        if self.width > 1:
            draws = np.ascontiguousarray(draws.reshape(self.width, self.length, *each).swapaxes(0, 1))
        return draws.reshape(shape + each)
