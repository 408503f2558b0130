"""Everything that a distribution has worked out and keeps."""

from typing import Any

from distkit.distribution import state
from distkit.distribution.draws import Draws
from distkit.distribution.law import Law
from distkit.distribution.moments import Moments
from distkit.distribution.pointwise import Pointwise
from distkit.numerics.arrays import Fill, blockwise


class Setup:
    def __init__(self, owner: Any, base: type) -> None:
        self._owner, self._base = owner, base
        self._fingerprint = None if state.is_frozen(type(owner)) else state.fingerprint(owner, base)
        self.law = law = Law(owner, owner._distkit_hooks, owner._lattice)
        self.pointwise, self.moments, self.draws = Pointwise(law), Moments(law), Draws(law)

    def is_current(self, owner: object) -> bool:
        """False for a copy that took its original's set-up along, and for a mutable distribution that has changed."""
        return owner is self._owner and (
            self._fingerprint is None or self._fingerprint == state.fingerprint(owner, self._base)
        )

    def fill(self, name: str) -> Fill:
        if name == "expected_shortfall":
            return blockwise(self.moments.expected_shortfall)
        return self.pointwise.fill(name)
