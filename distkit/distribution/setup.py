"""Everything that a distribution has worked out and keeps."""

from typing import Any

from distkit.distribution import changes
from distkit.distribution.draws import Draws
from distkit.distribution.law import Law
from distkit.distribution.moments import Moments
from distkit.distribution.pointwise import Pointwise
from distkit.numerics.arrays import quietly
from distkit.numerics.lazy import lazy


class Setup:
    @quietly
    def __init__(self, owner: Any, base: type) -> None:
        self._owner, self._base = owner, base
        self._fingerprint = None if changes.is_frozen(type(owner)) else changes.fingerprint(owner, base)
        self._volatile_parts = [(part, part._setup) for part in owner._operands if part._setup.is_volatile]
        self.is_volatile: bool = self._fingerprint is not None or bool(self._volatile_parts)
        #: The owner, if nothing about it can change. Every call checks this first.
        self.fixed_for = None if self.is_volatile else owner
        self.law = Law(owner, owner._hooks_in_use(), owner._lattice)
        #: A composition's own set-up.
        self.kept: dict[str, Any] = {}

    def is_current(self, owner: object) -> bool:
        """False for a copy that took its original's set-up along, and once a mutable owner or part has changed."""
        if owner is not self._owner or not self.is_volatile:
            return owner is self._owner
        if self._fingerprint is not None and self._fingerprint != changes.fingerprint(owner, self._base):
            return False
        return all(part._setup is setup for part, setup in self._volatile_parts)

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
