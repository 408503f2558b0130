"""Everything that a distribution has worked out and keeps."""

import threading
from typing import Any

from distkit.distribution import changes, overrides
from distkit.distribution.draws import Draws
from distkit.distribution.inheritance import Inheritance
from distkit.distribution.law import Law
from distkit.distribution.moments import Moments
from distkit.distribution.pointwise import Pointwise
from distkit.distribution.state import SETUP
from distkit.distribution.user_checks import require_hooks_fit_support
from distkit.numerics.arrays import quietly
from distkit.numerics.lazy import lazy


class Setup:
    """It lives in the instance's dict, is left out of pickles, and is replaced when a mutable instance changes."""

    @classmethod
    def of(cls, owner: Any) -> Any:
        """The owner's set-up as it now is. Inside one of its own hooks, that of the class without the hook."""
        calls = [] if owner._dk_inheritance.is_plain else overrides.running(owner)
        for call in reversed(calls):
            if call.answers:
                return call.answers(calls)
        setup: Setup | None = owner.__dict__.get(SETUP)
        if setup is None or not setup.is_current(owner):
            setup = owner.__dict__[SETUP] = cls(owner, owner._dk_inheritance)
        if calls:
            return setup._without(overrides.left_out(calls, setup.inheritance))
        if setup.inheritance.needs_check:
            setup._check_support()
        return setup

    def __init__(self, owner: Any, inheritance: Inheritance) -> None:
        self._owner, self.inheritance = owner, inheritance
        is_frozen = type(owner).__setattr__ is changes.FROZEN_SETATTR
        self._fingerprint = None if is_frozen else changes.fingerprint(owner, inheritance.base)
        parts = changes.held_distributions(owner, inheritance.base) if inheritance.has_own_hooks else owner._dk_operands
        self._volatile_parts = [(part, part._dk_setup) for part in parts if part._dk_setup.is_volatile] if parts else []
        self.is_volatile: bool = self._fingerprint is not None or bool(self._volatile_parts)
        #: The owner, if this set-up serves it whatever happens. Every call checks this first.
        self.fixed_for = owner if inheritance.is_plain and not self.is_volatile else None
        self.law = Law(owner, inheritance)
        #: A composition's own set-up.
        self.of_composition: dict[str, Any] = {}
        self._without_overrides: dict[frozenset[int], Setup] = {}
        self._is_checked = False
        self._checking: set[int] = set()

    def _without(self, left_out: frozenset[int]) -> "Setup":
        if left_out not in self._without_overrides:
            self._without_overrides[left_out] = Setup(self._owner, self.inheritance.without(left_out))
        return self._without_overrides[left_out]

    @quietly
    def _check_support(self) -> None:
        thread = threading.get_ident()
        if not self._is_checked and thread not in self._checking:  # a composition's hooks come back for the set-up
            self._checking.add(thread)
            try:
                require_hooks_fit_support(self.law)
            finally:
                self._checking.remove(thread)
            self._is_checked = True

    def is_current(self, owner: object) -> bool:
        """False for a copy that took its original's set-up along, and once a mutable owner or part has changed."""
        if owner is not self._owner or not self.is_volatile:
            return owner is self._owner
        if self._fingerprint is not None and self._fingerprint != changes.fingerprint(owner, self.inheritance.base):
            return False
        return all(part._dk_setup is setup for part, setup in self._volatile_parts)

    @lazy
    def pointwise(self) -> Pointwise:
        return Pointwise(self.law)

    @lazy
    def moments(self) -> Moments:
        return Moments(self.law)

    @lazy
    @quietly
    def draws(self) -> Draws:
        return Draws(self.law)
