"""Finding the closed forms that classes give for sums and products."""

from collections.abc import Callable
from typing import TypeVar

from distkit.compose.base import is_plugged
from distkit.distribution.base import Distribution

T = TypeVar("T")

#: An operand is tried against this many before it. Trying all would make a long sum or product quadratic.
_NEIGHBOURS = 32


def has_closed_forms(dist: Distribution, hook: str) -> bool:
    """A closed form would drop a plugged strategy."""
    return hook in dist._dk_inheritance.claims and not is_plugged(dist)


def closed_form(first: Distribution, hook: str, second: Distribution) -> Distribution | None:
    """What `first`'s hook, such as `_plus`, makes of `second`."""
    if not has_closed_forms(first, hook) or is_plugged(second):
        return None
    # The hook knows the other law by its class, which says nothing of a subclass that has redefined the formulas.
    found = second._dk_inheritance
    if (found.dropped_by or found.needs_check) and not (
        hook in found.claims and getattr(type(first), hook) is getattr(type(second), hook)
    ):
        return None
    return getattr(first, hook)(second)  # type: ignore[no-any-return]


def joined(first: tuple[T, ...], second: tuple[T, ...], combine: Callable[[T, T], T | None]) -> tuple[T, ...]:
    """Both lists of operands, with each pair near the joint that has a closed form replaced by it."""
    near, rest = list(first[-_NEIGHBOURS:]), []
    for operand in second[:_NEIGHBOURS]:
        for index, earlier in enumerate(near):
            if (closed := combine(earlier, operand) or combine(operand, earlier)) is not None:
                near[index] = closed
                break
        else:
            rest.append(operand)
    return first[:-_NEIGHBOURS] + tuple(near + rest) + second[_NEIGHBOURS:]
