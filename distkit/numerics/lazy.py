"""Set-up that is done when first needed."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """`functools.cached_property` without the class-wide lock that can deadlock Python 3.11's threads.

    Two threads may both compute a value; set-up is deterministic, so they get the same one.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


class Memo(dict[str, T]):
    """A dict that builds what it lacks."""

    def __init__(self, build: Callable[[str], T]) -> None:
        self.build = build

    def __missing__(self, name: str) -> T:
        value = self[name] = self.build(name)
        return value
