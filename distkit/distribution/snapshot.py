"""A copy of a function that has its own copies of the variables that it reads.

`copy.deepcopy` leaves functions as they are, and fails on the modules and locks that they refer to.
"""

import contextlib
import copy
import functools
import numbers
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from distkit.distribution.changes import FROZEN_SETATTR

#: How far the copying follows functions, containers and objects. It bounds the cost where one leads to a whole program.
_MAX_DEPTH, _MAX_OBJECTS = 12, 10**5
#: A larger array, which may be a file mapped into memory, is shared.
_MAX_BYTES = 2**28
#: An array this short may be a counter, so it is watched like a list.
_SHORT = 64
_CONSTANTS = (numbers.Number, str, bytes, range, frozenset, np.generic, np.dtype, np.ufunc, type(None))


class Snapshot:
    """`copy` is the copy. Unless `is_whole`, it still shares something with the original that can change."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.is_whole = True
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._namespaces: dict[int, dict[str, Any]] = {}
        #: For the original and for the copy: how to read each variable, and what it held at first.
        self._watched: tuple[list[tuple[Callable[[], Any], Any]], ...] = ([], [])
        self._has_side_effects = False
        self.copy: Callable[..., Any] = self._of(function, _MAX_DEPTH)
        self._copies.clear()

    def original_has_changed(self) -> bool:
        return _any_changed(self._watched[0])

    def copy_has_changed(self) -> bool:
        """Whether the function has been seen to write to its own variables."""
        self._has_side_effects = self._has_side_effects or _any_changed(self._watched[1])
        return self._has_side_effects

    def _watch(self, read: Callable[[Any], Any], *pair: Any) -> None:
        for watched, holder in zip(self._watched, pair, strict=True):
            watched.append((functools.partial(read, holder), read(holder)))

    def _of(self, value: Any, depth: int) -> Any:
        if isinstance(value, _CONSTANTS) or _is_library_code(value) or _is_fixed_law(value):
            return value
        if id(value) not in self._copies:
            if not depth or len(self._copies) > _MAX_OBJECTS:
                return self._shared(value)
            self._copies[id(value)] = value, self._new(value, depth - 1)
        return self._copies[id(value)][1]

    def _shared(self, value: Any) -> Any:
        self.is_whole = False
        return value

    def _new(self, value: Any, depth: int) -> Any:
        def of(item: Any) -> Any:
            return self._of(item, depth)

        kind = type(value)
        if kind is types.FunctionType:
            return self._function(value, of)
        if kind is types.CellType:
            return self._cell(value, of)
        if kind is types.MethodType:
            return types.MethodType(of(value.__func__), of(value.__self__))
        if kind is functools.partial:
            return functools.partial(of(value.func), *of(value.args), **of(value.keywords))
        if kind is np.vectorize:
            options = {name: getattr(value, name) for name in ("otypes", "excluded", "cache", "signature")}
            return np.vectorize(of(value.pyfunc), **options)
        if kind is tuple:
            return tuple(map(of, value))
        if isinstance(value, np.ndarray) and value.nbytes > _MAX_BYTES:
            return self._shared(value)
        if isinstance(value, np.ndarray) or kind.__module__.partition(".")[0] == "pandas":
            twin = copy.copy(value)
            if kind is np.ndarray and value.size <= _SHORT:
                self._watch(np.ndarray.tobytes, value, twin)
            return twin
        if kind in (list, dict, set):
            return self._container(value, kind(), of)
        if kind is types.SimpleNamespace or not (isinstance(value, type | types.ModuleType) or _is_library(kind)):
            return self._instance(value, of)
        return self._shared(value)

    def _container(self, value: Any, twin: Any, of: Callable[[Any], Any]) -> Any:
        self._copies[id(value)] = value, twin
        if isinstance(value, dict):
            twin.update({key: of(item) for key, item in list(value.items())})
        elif isinstance(value, list):
            twin.extend(map(of, value))
        else:
            twin.update(value)
        self._watch(type(value).copy, value, twin)
        return twin

    def _instance(self, value: Any, of: Callable[[Any], Any]) -> Any:
        """Its methods belong to its class, which is shared."""
        self.is_whole &= type(value) is types.SimpleNamespace
        try:
            self._copies[id(value)] = value, (twin := copy.copy(value))
        except Exception:  # whatever its `__reduce__` raises
            return self._shared(value)
        if twin is not value and hasattr(twin, "__dict__"):
            self._container(vars(value), vars(twin), of)
        if twin is not value and (slots := _slots(value)):
            for name, item in slots.items():
                object.__setattr__(twin, name, of(item))
            self._watch(_slots, value, twin)
        return twin

    def _cell(self, cell: types.CellType, of: Callable[[Any], Any]) -> types.CellType:
        self._copies[id(cell)] = cell, (twin := types.CellType())
        with contextlib.suppress(ValueError):  # the variable is not yet assigned
            twin.cell_contents = of(cell.cell_contents)
            self._watch(lambda cell: [cell.cell_contents], cell, twin)
        return twin

    def _function(self, function: types.FunctionType, of: Callable[[Any], Any]) -> Any:
        if _is_library(function):  # a decorator's wrapper
            return self._shared(function)
        real = function.__globals__
        namespace = self._namespaces.setdefault(id(real), {name: real[name] for name in real if name[:2] == "__"})
        cells = tuple(map(of, function.__closure__ or ()))
        twin = types.FunctionType(function.__code__, namespace, function.__name__, of(function.__defaults__), cells)
        self._copies[id(function)] = function, twin
        twin.__kwdefaults__, twin.__qualname__ = of(function.__kwdefaults__), function.__qualname__
        self._container(vars(function), vars(twin), of)
        names = [name for name in set(_names(function.__code__)) if name in real]
        namespace.update({name: of(real[name]) for name in names})
        self._watch(lambda variables: [variables.get(name) for name in names], real, namespace)
        return twin


def _names(code: types.CodeType) -> Iterator[str]:
    """Every name that may be a global, in nested functions and comprehensions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _slots(instance: object) -> dict[str, Any]:
    state = object.__getstate__(instance)
    return state[1] if isinstance(state, tuple) else {}


def _is_library(value: Any) -> bool:
    """Whether a module, a class or a function comes with Python or an installed package."""
    if isinstance(value, types.FunctionType):  # `functools.wraps` overwrites `__module__`
        name = value.__globals__.get("__name__")
    else:
        name = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
    package = str(name).partition(".")[0]
    path = str(getattr(sys.modules.get(package), "__file__", ""))
    return package in sys.stdlib_module_names or package == "distkit" or ("-packages" in path and package != "__main__")


def _is_library_code(value: Any) -> bool:
    if isinstance(value, types.BuiltinFunctionType):
        return isinstance(value.__self__, types.ModuleType | None)
    is_code = isinstance(value, type | types.ModuleType) or (
        isinstance(value, types.FunctionType) and not value.__closure__
    )
    return is_code and _is_library(value)


def _is_fixed_law(value: Any) -> bool:
    return hasattr(type(value), "_dk_inheritance") and type(value).__setattr__ is FROZEN_SETATTR


def _any_changed(watched: list[tuple[Callable[[], Any], Any]]) -> bool:
    try:
        return any(read() != first for read, first in watched)  # the same object is equal at no cost
    except (ValueError, TypeError):  # an array was replaced, or a variable deleted
        return True
