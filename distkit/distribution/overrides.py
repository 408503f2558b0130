"""Overrides that call `super()`.

An override is the source of the other methods, so the base cannot answer it from the whole class without going round
in a circle. Each of a user's hooks therefore notes that it is running, and until it returns, the base methods of that
instance answer as the class would without it.
"""

import contextlib
import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from distkit.distribution.hooks import DEFINING, PUBLIC, QUANTILES
from distkit.distribution.inheritance import WRITTEN, Hook, Inheritance, function_of
from distkit.numerics.arrays import Array
from distkit.numerics.lazy import Memo


class Call(NamedTuple):
    """A hook that is running. `answers`, if given, stands in for the instance's set-up meanwhile."""

    instance: object
    function: Any
    answers: "Answerer | None"


Answerer: TypeAlias = "Callable[[list[Call]], Answers]"

_calls: ContextVar[tuple[Call, ...]] = ContextVar("distkit_calls", default=())


def running(instance: object) -> list[Call]:
    """The instance's hooks that are running in this thread, outermost first."""
    return [call for call in _calls.get() if call.instance is instance]


def during(call: Call, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    token = _calls.set((*_calls.get(), call))
    try:
        return function(*arguments, **keywords)
    finally:
        _calls.reset(token)


def bind(
    instance: object, hook: Hook, inheritance: Inheritance, answers: "Answerer | None" = None
) -> Callable[..., Any]:
    """The hook as a method, whatever the instance has stored under the same name."""
    is_latest = hook.attribute[0] == "_" and not inheritance.left_out and hook.attribute not in instance.__dict__
    method: Callable[..., Any] = getattr(instance, hook.attribute) if is_latest else _as_method(instance, hook.value)
    if hook.is_built_in:
        return method
    noted = functools.partial(during, Call(instance, hook.value, answers), method)
    noted.__wrapped__ = method  # type: ignore[attr-defined]  # for `inspect.signature`
    return noted


def _as_method(instance: object, function: Any) -> Callable[..., Any]:
    return function.__get__(instance, type(instance)) if hasattr(function, "__get__") else function  # type: ignore[no-any-return]


def install(cls: type, inheritance: Inheritance) -> None:
    """Make the public methods those that hold: a dropped override gives way to the base's method."""
    for name in PUBLIC:
        inherited, hook = getattr(inheritance.base, name), inheritance.hooks.get(name)
        own = vars(cls).get(WRITTEN + name, vars(cls).get(name))
        # A class that writes both `cdf` and `_cdf` keeps both.
        written = (h for h in inheritance.written if hook and h.attribute == name and h.owner is hook.owner)
        override, current = next(written, None), getattr(cls, name)
        is_in_place = getattr(current, "_dk_notes", None) is override.value if override else current is inherited
        if is_in_place or not callable(current):  # a field may have the name
            continue
        # attrs looks here too when it points `super()` at the class that it rebuilds for slots.
        setattr(cls, WRITTEN + name, own)
        setattr(cls, name, inherited if override is None else _noting(name, override.value, inherited))


def _noting(name: str, override: Any, inherited: Callable[..., Any]) -> Any:
    """The override, noting that it runs. Like a hook, a quantile or a sampler gives way to an inverter."""
    inverts = name in QUANTILES or name == "sample"
    if isinstance(override, staticmethod | classmethod) or not hasattr(override, "__get__"):
        return override

    @functools.wraps(override)
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if inverts and self.inverter is not None and not running(self):
            return inherited(self, *arguments, **keywords)
        return during(Call(self, override, None), _as_method(self, override), *arguments, **keywords)

    method._dk_notes = override  # type: ignore[attr-defined]
    return method


def left_out(calls: list[Call], inheritance: Inheritance, size: int = 1) -> frozenset[int]:
    """The ids of the hooks that the base must answer without. The instance's hooks take `size` values.

    Where one class builds several functions on `super()`, such as a shifted `pdf` and a shifted `cdf`, each means the
    ancestors' answer, so they are left out together.
    """
    ids = {id(call.function) for call in calls}
    for hook in [hook for hook in inheritance.written if id(hook.value) in ids and hook.name in DEFINING]:
        peers = [peer for peer in inheritance.written if peer.owner is hook.owner and peer.name in DEFINING]
        if len(peers) > 1:
            called = functools.partial(_base_calls, calls[0].instance, inheritance, size)
            # Any other name may have been reached through `self`.
            overridden = {peer.attribute for peer in peers}
            own = function_of(hook.name, inheritance.lattice)
            if any(name in overridden or function_of(name, inheritance.lattice) == own for name in called(hook)):
                ids |= {id(peer.value) for peer in peers if called(peer)}
    return frozenset(ids)


def _base_calls(instance: object, inheritance: Inheritance, size: int, hook: Hook) -> set[str]:
    """The base methods that a hook calls, from one trial in which they all return 1/2."""
    if id(hook.value) not in inheritance.calls:
        names: set[str] = set()

        def record(name: str, x: Array) -> Array:
            names.add(name)
            return np.full(np.shape(x), 0.5)

        argument = -1.0 if hook.name.startswith("ilog") else 0.5 if hook.name in QUANTILES else 1.0
        with contextlib.suppress(Exception), np.errstate(all="ignore"):  # a real call reports its own errors
            bind(instance, hook, inheritance, lambda _: Answers(record))(np.full(size, argument))
        inheritance.calls[id(hook.value)] = names
    return inheritance.calls[id(hook.value)]


class Answers:
    """A set-up that has only the pointwise methods, from one function of a method's name and its argument."""

    def __init__(self, call: Callable[[str, Array], Array]) -> None:
        self.pointwise, self.call = self, call
        self.scalars: Memo[Callable[[float], Array]] = Memo(lambda name: lambda x: call(name, np.asarray(x))[()])

    def __getattr__(self, name: str) -> Any:
        raise TypeError("inside a Batch, a hook may call only the pointwise methods of its own class")
