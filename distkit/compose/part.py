"""A distribution as a composition sees it: functions on all doubles that never raise for lack of digits.

Each takes an array or a float64 scalar.
"""

import math
import numbers
from typing import Any

import numpy as np

from distkit.compose.nesting import require_room
from distkit.distribution.base import Distribution
from distkit.distribution.limits import Limits
from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, quietly
from distkit.numerics.doubles import previous
from distkit.numerics.elementwise import full
from distkit.numerics.masks import unmasked


class Part:
    def __init__(self, dist: Distribution) -> None:
        self.dist, self.setup = dist, dist._dk_setup
        self.law = self.setup.law
        self.low, self.high = self.law.domain.low, self.law.domain.high
        self.law.jumps  # noqa: B018  # checks a user's cdf

    def tail(self, x: Array, upper: bool, log: bool = False) -> Array:
        """P(X > x) or P(X <= x)."""
        return self._at("log" * log + ("sf" if upper else "cdf"), x)  # type: ignore[no-any-return]

    def tail_before(self, x: Array, upper: bool, log: bool = False) -> Array:
        """P(X >= x) or P(X < x). Every atom is a double, so these are the tails at the double before."""
        return self.tail(previous(x) if self.law.has_atoms else x, upper, log)

    def tail_on_atoms(self, x: Array, upper: bool) -> Array:
        """The atoms' share of `tail`."""
        return self.law.atom_tails[upper][self.law.atoms[0].searchsorted(x, side="right")]

    def mass_off_atoms(self) -> float:
        x, masses = self.law.atoms
        if (weight := 1 - math.fsum(masses)) >= 1e-3:
            return weight
        # The difference has lost digits, which the tails between the atoms still have.
        low, high = np.append(-np.inf, x), np.append(x, np.inf)
        rises, falls = (self.tail_before(high, upper) - self.tail(low, upper) for upper in (False, True))
        return float(np.where(self.tail(low, False) < 0.5, rises, -falls).clip(0).sum())

    def mass(self, x: Array, log: bool = False) -> Array:
        return self._at("log" * log + "pmf", x)  # type: ignore[no-any-return]

    def density(self, x: Array, log: bool = False) -> Array:
        """The density of what is not on atoms."""
        if self.law.is_atomic:
            return full(x, -np.inf if log else 0.0)
        return self._at("log" * log + "pdf", x)  # type: ignore[no-any-return]

    def quantile(self, p: Array, upper: bool, log: bool = False) -> Array:
        side = self.law.upper if upper else self.law.lower
        if not p.ndim:
            return self._at(side.log_name if log else side.name, p)  # type: ignore[no-any-return]
        return side.from_log(p) if log else side.exact.block(p)

    def _at(self, name: str, x: Any) -> Any:
        return self.law.function(name)(x) if x.ndim else np.float64(self.law.scalar(name)(x))

    @quietly
    def as_atom(self, bound: float, side: int = 0) -> float:
        """A bound within four ulps of a decimal atom is that atom."""
        spacing = self.law.spacing
        snapped = float(spacing.snapped(at(bound), side)[0]) if spacing and spacing.rounds else bound
        return bound if snapped == bound else snapped

    def limits(self, upper: bool) -> Limits:
        return self.law.limits("sf" if upper else "cdf")


def at(x: float) -> Array:
    return np.array([x], dtype=np.float64)


def require_distribution(value: object, name: str) -> Distribution:
    if not isinstance(value, Distribution):
        raise ParameterError(f"{name} must be a Distribution, got {value!r}")
    require_room(value)
    return value


def as_number(value: object, name: str, *, infinite: bool = False) -> float:
    """A Python int or float. Which of the two matters: an int keeps a lattice a lattice."""
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        value = unmasked(value, name).item()
    if not isinstance(value, numbers.Real) or value != value or (abs(float(value)) == np.inf and not infinite):
        raise ParameterError(f"{name} must be a {'' if infinite else 'finite '}number, got {value!r}")
    return int(value) if isinstance(value, numbers.Integral) and abs(int(value)) <= 2**53 else float(value)
