"""Noticing that a mutable distribution has changed since its set-up."""

import inspect
from typing import Any

import attrs
import numpy as np

from distkit.distribution.state import stored

#: How deep into containers and objects a change is seen. It also ends cycles.
_DEPTH = 6
#: Every frozen attrs class has this very function.
FROZEN_SETATTR = attrs.make_class("Frozen", [], frozen=True).__setattr__


def held_distributions(instance: Any, base: type) -> list[Any]:
    """The parts of a user's own operation: its attributes that are distributions, or sequences of them."""
    held = [item for value in stored(instance).values() for item in (value if type(value) is tuple else (value,))]
    return [item for item in held if isinstance(item, base) and item is not instance]


def fingerprint(instance: object, base: type) -> Any:
    """A snapshot of the instance's attributes and its classes' constants, to compare with a later one."""
    constants = [
        {name: value for name, value in vars(cls).items() if not name.startswith(("__", "_abc", "_dk_"))}
        for cls in type(instance).__mro__
        if cls not in base.__mro__
    ]
    return _snapshot([stored(instance), *constants], _DEPTH)


def _snapshot(value: Any, depth: int) -> Any:
    if isinstance(value, float | int | np.generic):
        return value if value == value else "nan"
    if isinstance(value, np.random.Generator) or inspect.isroutine(value) or not depth:
        return _Same(value)
    if isinstance(value, str | None):
        return value
    if isinstance(value, dict):
        return {key: _snapshot(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_snapshot(item, depth - 1) for item in value]
    if hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asarray(value)
        return array.shape, array.dtype, array.tobytes()
    if type(value).__module__.partition(".")[0] in ("builtins", "scipy", "numpy", "functools"):
        return _Same(value)
    return _Same(value), _snapshot(stored(value), depth - 1)


class _Same:
    """Equal by identity. It holds the object, so that no other can take its address."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value
