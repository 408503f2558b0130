"""Which hooks of a class and its ancestors hold for it.

A subclass inherits everything until it redefines a function that an ancestor gave. The ancestors' other hooks then
describe another law, so they are dropped, except those that it names again. A change of `support` or `normalized`
alone keeps only the density, or with no density, everything.
"""

import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

from distkit.distribution.hooks import CLAIMS, DEFINING, INTERNAL, PUBLIC, UNDERSCORE_ONLY

#: Where a class keeps a public method as it was written, once a wrapper has taken its name. None if it wrote none.
WRITTEN = "_dk_written_"

_HOOK_ATTRIBUTES = (*("_" + name for name in (*PUBLIC, *UNDERSCORE_ONLY)), *("_dk_" + name for name in INTERNAL))
_FUNCTIONS = frozenset(("pdf", "pmf", "cdf", "sf", "ppf", "isf", "hazard"))


class Hook(NamedTuple):
    """The function `value`, which `owner` has under the name `attribute`."""

    owner: type
    attribute: str
    value: Any
    is_built_in: bool

    @property
    def name(self) -> str:
        return self.attribute.removeprefix("_dk").removeprefix("_")


def is_built_in(cls: type) -> bool:
    return str(cls.__module__).startswith("distkit.")


def function_of(name: str, lattice: bool) -> str | None:
    """The function of which a hook is the plain or the log form. None for a summary or a sampler."""
    plain = {"ilogcdf": "ppf", "ilogsf": "isf"}.get(name, name.removeprefix("log"))
    return "pdf" if lattice and plain == "pmf" else plain if plain in _FUNCTIONS else None


class Inheritance:
    """The hooks and claims of `cls`, as they would be had the functions with the ids `left_out` not been written."""

    def __init__(self, cls: type, base: type, lattice: bool, left_out: frozenset[int] = frozenset()) -> None:
        self.cls, self.base, self.lattice, self.left_out = cls, base, lattice, left_out
        self.hooks: dict[str, Hook] = {}
        self.claims: set[str] = set()
        #: Every hook that the class or an ancestor wrote, the dropped ones too.
        self.written: list[Hook] = []
        #: The latest redefinition, for an error to name.
        self.dropped_by = ""
        #: Whether the hooks were written for another `support` or `normalized`, and so may not fit these.
        self.needs_check = False
        #: A class whose `support` was left out along with the function that it was written for.
        self._support_skips: type | None = None
        #: For each hook's id, the base methods that it was seen to call.
        self.calls: dict[int, set[str]] = {}
        #: The plans that were made from these hooks.
        self.plans: dict[tuple[object, ...], Any] = {}

        self._given: set[str | None] = set()
        self._without: dict[frozenset[int], Inheritance] = {}
        for ancestor in reversed(cls.__mro__):
            if ancestor not in base.__mro__:
                self._add(ancestor)
        # `_sample_into` stands in for the `_sample` written beside it, not for a subclass's.
        into, sample = self.hooks.get("sample_into"), self.hooks.get("sample")
        if into and not (sample and sample.owner is into.owner):
            del self.hooks["sample_into"]
        self.attributes = {name: hook.attribute for name, hook in self.hooks.items()}
        self.has_own_hooks = not all(hook.is_built_in for hook in self.hooks.values())
        #: Whether all the hooks are distkit's own, as they were written, so that no override can be running.
        self.is_plain = not (self.has_own_hooks or self.needs_check or left_out)

    def without(self, left_out: frozenset[int]) -> "Inheritance":
        if left_out not in self._without:
            self._without[left_out] = Inheritance(self.cls, self.base, self.lattice, left_out)
        return self._without[left_out]

    def support_of(self, instance: Any) -> Any:
        source: Any = super(self._support_skips, instance) if self._support_skips else instance
        support = source.support
        return support() if callable(support) else support

    def _add(self, cls: type) -> None:
        new: dict[str, Hook] = {}
        again: dict[str, Hook] = {}
        skipped = False
        for hook in self._written_by(cls):
            if id(hook.value) in self.left_out:
                skipped |= self._function(hook.name) is not None
            elif not callable(hook.value) and not isinstance(hook.value, classmethod):
                self.hooks.pop(hook.name, None)  # as with `_mean = None`
            elif (kept := self._named_again(hook)) is not None:
                again |= kept
            else:
                new[hook.name] = hook
        self.written += new.values()

        functions = {self._function(name) for name in new} - {None}
        changed = {name for name in ("support", "normalized") if self._changes(cls, name)}
        if changed:
            self._support_skips = None
        if is_built_in(cls):
            self._given |= _FUNCTIONS if functions else set()
        elif redefined := functions & self._given:
            self.hooks, self.claims, self.needs_check = {}, set(), False
            first = next(hook for name, hook in new.items() if self._function(name) in redefined)
            self.dropped_by = f"{cls.__name__}.{first.attribute}"
        elif skipped and not functions and changed == {"support"}:
            self._support_skips = cls
        elif changed and not self.hooks.keys().isdisjoint(DEFINING):
            self._keep_density()

        if "points" in vars(cls):
            self.claims.discard("_points_are_kinks")
        self._given |= functions
        self.hooks |= again | new
        self.claims |= vars(cls).keys() & CLAIMS

    def _function(self, name: str) -> str | None:
        return function_of(name, self.lattice)

    def _written_by(self, cls: type) -> Iterator[Hook]:
        """Public methods come first, so that a hook written beside one takes its place."""
        members, order = vars(cls), self.cls.__mro__
        for name in PUBLIC if order.index(cls) < order.index(self.base) else ():
            value = members.get(WRITTEN + name, members.get(name))
            if callable(value) or isinstance(value, classmethod):
                yield Hook(cls, name, value, is_built_in(cls))
        for attribute in _HOOK_ATTRIBUTES:
            if attribute in members:
                yield Hook(cls, attribute, members[attribute], is_built_in(cls))

    def _named_again(self, hook: Hook) -> dict[str, Hook] | None:
        """The inherited hooks that `hook` only repeats, as `_cdf = Normal._cdf` or `cdf = Normal.cdf` does."""
        if hook.value is vars(self.base).get(hook.attribute):
            function = self._function(hook.name) or hook.name
            return {name: kept for name, kept in self.hooks.items() if (self._function(name) or name) == function}
        for earlier in reversed(self.written):
            if earlier.attribute == hook.attribute and hook.value is getattr(earlier.owner, earlier.attribute):
                return {hook.name: earlier}
        return None

    def _changes(self, cls: type, name: str) -> bool:
        """Whether `cls` gives an attribute another value than it inherits. A property or a field may."""
        if name not in vars(cls):
            return name in inspect.get_annotations(cls)
        ancestors = self.cls.__mro__[self.cls.__mro__.index(cls) + 1 :]
        new, old = vars(cls)[name], next(vars(c)[name] for c in ancestors if name in vars(c))
        return not (new is old or (isinstance(new, tuple) and isinstance(old, tuple) and new == old))

    def _keep_density(self) -> None:
        functions = {name: self._function(name) for name in self.hooks}
        # Beside atoms, a density is only a part of the law.
        if "pdf" in functions.values() and "pmf" not in functions.values():
            self.hooks = {name: hook for name, hook in self.hooks.items() if functions[name] == "pdf"}
        self.claims, self.needs_check = set(), True
