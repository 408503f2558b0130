"""A user's function as it was when it was passed.

Python reads a function's free variables when it is called, so in `[from_pdf(lambda x: np.exp(-r * x)) for r in rates]`
every law would get the last `r`.
"""

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from distkit.distribution.calls import call_on_array
from distkit.distribution.snapshot import Snapshot
from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, quietly

#: Values at this many points are kept, to notice a change that no copy could shut out.
_CHECKED_POINTS = 8
#: The same formula on another processor differs by less than this.
_RTOL = 1e-9


class Captured:
    """Calls a copy of `function` that has copies of the variables it reads. `x` are points where it is defined."""

    @quietly
    def __init__(self, function: Callable[[Array], Any], x: Array, label: str) -> None:
        self.function, self.label = function, label
        self.__name__ = getattr(function, "__name__", None) or repr(function)
        self._snapshot = Snapshot(function)
        self._copy, values = self._snapshot.copy, self._values(function, x)
        if not _agree(self._values(self._copy, x), values):  # it depends on which object a variable is
            self._copy, self._snapshot.is_whole = function, False
        # Values that repeat, as where a density has underflowed, would show no change.
        distinct = np.unique(values, return_index=True, equal_nan=True)[1]
        chosen = distinct[np.unique(np.linspace(0, distinct.size - 1, _CHECKED_POINTS).astype(np.intp))]
        self._x, self._y = x[chosen], values[chosen]
        self._is_checked = False

    def __call__(self, x: Array) -> Any:
        if not (self._is_checked and self._snapshot.is_whole):
            self._require_unchanged()
        argument = copy.copy(x)
        try:
            return self._copy(x)
        finally:
            if self._copy is not self.function and self._snapshot.copy_has_changed():
                with contextlib.suppress(Exception):  # called only for its side effects, such as a counter
                    self.function(argument)

    def _values(self, function: Callable[[Array], Any], x: Array) -> Array:
        try:
            return call_on_array(function, self.label, x)
        except Exception:  # the first real call reports it
            return np.full(x.size, np.nan)

    def _require_unchanged(self) -> None:
        if not np.isnan(self._y).all() and not _agree(self._values(self._copy, self._x), self._y):
            raise ParameterError(
                f"{self.label} no longer gives the values that it gave when it was passed, so something that it reads "
                "has changed; bind that to the function, as in `lambda x, rate=config.rate: ...`"
            )
        self._is_checked = True

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Captured):  # a pickle of release 0.2.0 holds the bare function
            return self.function == other
        return self.function == other.function and np.array_equal(self._x, other._x) and _agree(self._y, other._y)

    def __hash__(self) -> int:
        return hash(self.function)

    def __getstate__(self) -> tuple[Any, ...]:
        """The function itself can be pickled by name, but only while its variables are as they were."""
        is_stale = self._snapshot.original_has_changed() and not self._snapshot.copy_has_changed()
        return self._copy if is_stale else self.function, self.label, self.__name__, self._x, self._y

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.function, self.label, self.__name__, self._x, self._y = state
        self._snapshot, self._is_checked = Snapshot(self.function), False
        is_same = _agree(quietly(self._values)(self._snapshot.copy, self._x), self._y)
        self._copy = self._snapshot.copy if is_same else self.function
        self._snapshot.is_whole &= is_same


def _agree(values: Array, wanted: Array) -> bool:
    return bool(((values == wanted) | (np.abs(values - wanted) <= _RTOL * np.abs(wanted)) | np.isnan(wanted)).all())
