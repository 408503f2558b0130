"""How deep a composition is nested, and how many laws it holds. Both are limited when it is built."""

from collections.abc import Iterable
from typing import NamedTuple

from distkit.distribution.base import Distribution
from distkit.errors import ParameterError

#: A call takes up to 20 of Python's 1,000 stack frames for each level.
MAX_DEPTH = 40
#: Counted each time that they appear, so `X = X + X` in a loop stops here, and not at the end of the memory.
MAX_PARTS = 2**20
#: A truncation asks its base about three times, so the time grows as a power of how many are nested. This is seconds.
_MAX_CALLS = 4096

_KEY = "_dk_nesting"


class Nesting(NamedTuple):
    depth: int
    parts: int
    #: How often one call asks the innermost law, at the most.
    calls: int


def nesting_of(dist: Distribution) -> Nesting:
    if _KEY not in vars(dist):
        if not (operands := dist._dk_operands):
            return Nesting(0, 1, 1)
        depths, parts, calls = zip(*map(nesting_of, operands), strict=True)
        vars(dist)[_KEY] = Nesting(1 + max(depths), sum(parts), max(calls) * getattr(dist, "_calls_of_base", 1))
    return vars(dist)[_KEY]  # type: ignore[no-any-return]


def note_flattened(result: Distribution, operands: Iterable[tuple[Distribution, bool]]) -> Distribution:
    """Saves a count of all its parts for a result that took over those of each operand marked True."""
    inner = [(nesting_of(operand), was_opened) for operand, was_opened in operands]
    depth = max(each.depth + (not was_opened) for each, was_opened in inner)
    vars(result)[_KEY] = Nesting(depth, sum(each.parts for each, _ in inner), max(each.calls for each, _ in inner))
    return result


def require_room(dist: Distribution) -> None:
    """Raise unless `dist` can be a part of one more operation."""
    depth, parts, calls = nesting_of(dist)
    if depth >= MAX_DEPTH:
        limit = f"be nested {MAX_DEPTH} deep"
    elif parts > MAX_PARTS:
        limit = f"hold {MAX_PARTS} laws"
    elif calls > _MAX_CALLS:
        limit = "nest 8 truncations or order statistics, or 5 of `abs` and its kin,"
    else:
        return
    raise ParameterError(
        f"a composition may {limit} at most; give all the parts to one `Mixture`, `maximum` or `sum`, or simulate the "
        "steps with `sample`"
    )
