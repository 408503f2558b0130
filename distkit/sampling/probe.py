"""Checking that the function given to `map` or `then` treats each row on its own.

One that does not, such as `x - x.mean()`, defines no distribution: its draws change with how many are made at once.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.errors import ParameterError
from distkit.sampling.batches import arrays_of, each_array, take_rows

#: This many rows are evaluated together and then in pairs, 16 in all. A single row would trip a function that squeezes.
ROWS = 8
#: They are chosen from this many, enough to include a rare event.
_CANDIDATES = 1024
#: A vectorised solver's rows move a little with its batch, so a change counts from this share of the output's spread.
_TOLERANCE = 0.05
#: A constant that was computed differs from row to row by up to this many ulps.
_ULPS = 1024
#: One changed row may be a solver's small change across a threshold. Then other rows are tried, up to so many times.
_ATTEMPTS = 4
#: A change must recur in this many more trials. By chance, two rows of coin tosses do so once in 2^32.
_REPEATS = 8

Positions: TypeAlias = NDArray[np.intp]
#: Takes some rows of the input, and where they stood in it.
Evaluate: TypeAlias = Callable[[Any, Positions], Any]


def first_rows(batch: Any) -> Any:
    """A copy of the first rows, which a function may go on to overwrite."""
    return each_array(lambda array: array[:_CANDIDATES].copy(), batch)


@contextlib.contextmanager
def on_a_few_rows(label: str) -> Iterator[None]:
    """Ignore all errors but one of shape: valid code can fail on a few rows, as `np.vectorize` does on none."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ParameterError) or (isinstance(error, ValueError) and "broadcast" in str(error)):
            raise ParameterError(f"{label} must work for any number of draws, but on a few: {error}") from error


@attrs.frozen(eq=False)
class Probe:
    """A function, and the `first_rows` of its input and of its output in a real run."""

    label: str
    evaluate: Evaluate
    inputs: Any
    outputs: Any

    def run(self) -> None:
        is_dependent = False
        with on_a_few_rows(self.label):
            is_dependent = self._is_dependent()
        if is_dependent:
            raise ParameterError(
                f"{self.label} must treat each draw on its own, but its result for a row depends on the other rows; "
                "reduce along axis 1 only, and apply a statistic of all the draws to the result of `sample`"
            )

    def _is_dependent(self) -> bool:
        outputs = arrays_of(self.outputs)
        for attempt in range(_ATTEMPTS):
            rows = _extreme_rows(outputs, attempt)
            first = self._together_and_apart(rows)
            changes = [_changed_rows(output, *pair) for output, pair in zip(outputs, first, strict=True)]
            if max(changes) != 1:
                break
        suspects = [k for k, count in enumerate(changes) if count > 1]
        for _ in range(_REPEATS):  # a function with randomness or state of its own changes anyway
            if not suspects:
                break
            again = self._together_and_apart(rows)
            suspects = [
                k for k in suspects if not any(_differs(*pair).any() for pair in zip(first[k], again[k], strict=True))
            ]
        return bool(suspects)

    def _together_and_apart(self, rows: Positions) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        def evaluate(some: Positions) -> list[NDArray[Any]]:
            result = self.evaluate(take_rows(self.inputs, some), some)
            return arrays_of(each_array(lambda _, array: array.copy(), self.outputs, result))

        found = []
        for parts in zip(evaluate(rows), *map(evaluate, rows.reshape(-1, 2)), strict=True):
            # Ragged rows are padded to the longest in their batch, so only the columns that all have are compared.
            shared = (slice(None), *(slice(min(sides)) for sides in zip(*(p.shape[1:] for p in parts), strict=True)))
            found.append((parts[0][shared], np.concatenate([part[shared] for part in parts[1:]])))
        return found


def _extreme_rows(outputs: list[NDArray[Any]], attempt: int) -> Positions:
    """Pairs from the two ends of an output, whose statistics are surely not those of all the rows.

    Nearly any pair would show a change in a real number, so booleans and whole numbers choose first.
    """
    numeric = sorted(
        (array for array in outputs if array.dtype.kind in "biuf" and array.size), key=lambda a: a.dtype.kind == "f"
    )
    orders = [array.reshape(len(array), -1)[:, 0].argsort(kind="stable") for array in numeric[:2]] or [np.arange(ROWS)]
    each_end = ROWS // 2 // len(orders)
    low = np.arange(each_end) + attempt * each_end
    return np.concatenate([order.take(end, mode="wrap") for order in orders for end in (low, -1 - low[::-1])])


def _changed_rows(output: NDArray[Any], together: NDArray[Any], apart: NDArray[Any]) -> int:
    changed = _differs(together, apart)
    if together.dtype.kind in "iufc" and changed.any():
        spread = _spread(together)
        if output.shape[1:] == together.shape[1:]:  # these rows can be all alike where the others are not
            spread = np.where((together == together[0]).all(axis=0), _spread(output), spread)
        gap = np.abs(together + 0.0 - apart)
        changed &= ~(gap <= np.maximum(_TOLERANCE * spread, _ULPS * np.spacing(np.abs(together + 0.0))))
    return int(changed.reshape(ROWS, -1).any(axis=1).sum())


def _differs(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    return (first != second) & ((first == first) | (second == second))  # type: ignore[no-any-return]


def _spread(values: NDArray[Any]) -> NDArray[Any]:
    """The standard deviation of each column's finite values, at any scale."""
    is_finite = np.isfinite(values)
    count, finite = np.maximum(is_finite.sum(axis=0), 1), np.where(is_finite, values, 0.0)
    deviations = np.abs(finite - (finite / count).sum(axis=0)) * is_finite
    return np.hypot.reduce(deviations, axis=0) / np.sqrt(count)  # type: ignore[no-any-return]
