"""What the operators, `exp` and `log` build."""

import math
from typing import overload

import attrs
import numpy as np

from distkit.compose.atomic import Constant
from distkit.compose.base import is_plugged
from distkit.compose.closed_forms import has_closed_forms
from distkit.compose.folded import Folded
from distkit.compose.maps import Arithmetic
from distkit.compose.nesting import require_room
from distkit.compose.part import Part, as_number, at, require_distribution
from distkit.compose.products import multiply
from distkit.compose.sums import add
from distkit.compose.transformed import Transformed, through
from distkit.compose.truncation import Truncated
from distkit.distribution.base import Continuous, Distribution, RealValued
from distkit.errors import ParameterError
from distkit.numerics.arrays import quietly

_EXP = Arithmetic("exp", 0, True)


def operate(operator: str, left: object, right: object) -> Distribution:
    if isinstance(left, Distribution) and isinstance(right, Distribution):
        require_room(left)
        require_room(right)
        if operator in ("+", "-"):
            return add(left, right if operator == "+" else _times(right, -1))
        if operator == "/":
            _require_no_zero(right, "dividing by X")
        if operator in ("*", "/"):
            return multiply(left, right, operator == "/")
        raise TypeError(
            f"X {operator} Y is not a distribution that distkit can compute; to draw from it, use "
            f'Joint({{"x": X, "y": Y}}).map(lambda d: d["x"] {operator} d["y"])'
        )
    dist, other = (left, right) if isinstance(left, Distribution) else (right, left)
    if not isinstance(other, int | float | np.number | np.ndarray) and not hasattr(other, "__float__"):
        raise TypeError(f"unsupported operand for {operator} with a distribution: {other!r}")
    dist, number = require_distribution(dist, "an operand"), as_number(other, f"the operand of {operator}")
    if operator == "abs":
        return _by_sign(dist, Arithmetic("*", -1, False), Arithmetic("*", 1, True), "abs({})")
    if operator == "+":
        return _plus(dist, number)
    if operator == "-":
        return _plus(dist, -number) if dist is left else _plus(_times(dist, -1), number)
    if operator == "*":
        return _times(dist, number)
    if operator == "/":
        return _divided(dist, number) if dist is left else _over(number, dist)
    return _power(dist, number) if dist is left else _exponential(number, dist)


@overload
def exp(dist: Continuous) -> Continuous: ...
@overload
def exp(dist: Distribution) -> RealValued: ...
def exp(dist: Distribution) -> Distribution:
    """The law of exp(X).

    Parameters
    ----------
    dist : Distribution
        The law of X.

    Examples
    --------
    >>> dk.exp(dk.Normal()).median()
    1.0
    """
    return through(require_distribution(dist, "dist"), _EXP)


@overload
def log(dist: Continuous) -> Continuous: ...
@overload
def log(dist: Distribution) -> RealValued: ...
@quietly
def log(dist: Distribution) -> Distribution:
    """The law of log(X).

    Parameters
    ----------
    dist : Distribution
        With no mass at 0 or below.

    Examples
    --------
    >>> round(dk.log(dk.Uniform()).mean(), 9)
    -1.0
    """
    if isinstance(dist, Transformed) and dist.inverter is None and dist.maps[-1] == _EXP and not dist.base._dk_lattice:
        return attrs.evolve(dist, maps=dist.maps[:-1]) if len(dist.maps) > 1 else dist.base  # exp could overflow
    _require_no_zero(require_distribution(dist, "dist"), "log")
    return through(_non_negative(dist, "log"), Arithmetic("log", 0, True))


def _linear(dist: Distribution, step: Arithmetic, scale: float, shift: float) -> Distribution:
    if isinstance(dist, Constant) and not is_plugged(dist):
        value = through(dist, step).support[0]
        return Constant(int(value) if dist._dk_lattice and step.keeps_integers else value)
    closed = dist._affine(scale, shift) if has_closed_forms(dist, "_affine") else None
    return through(dist, step) if closed is None else closed


def _plus(dist: Distribution, number: float) -> Distribution:
    if number == 0 and isinstance(number, int):  # as `sum` starts
        return dist
    return _linear(dist, Arithmetic("+", number, True), 1.0, number)


def _times(dist: Distribution, number: float) -> Distribution:
    if number == 0:
        return Constant(number if dist._dk_lattice else 0.0)
    return _linear(dist, Arithmetic("*", number, number > 0), number, 0.0)


def _divided(dist: Distribution, number: float) -> Distribution:
    if number == 0:
        raise ParameterError(f"cannot divide {dist!r} by 0")
    return _linear(dist, Arithmetic("/", number, number > 0), 1 / number, 0.0)


def _over(number: float, dist: Distribution) -> Distribution:
    _require_no_zero(dist, "a reciprocal")
    if number == 0:
        return Constant(0.0)
    negative, positive = (Arithmetic(name, number, number < 0) for name in ("-over", "over"))
    return _by_sign(dist, negative, positive, f"({number!r} / {{}})")


def _power(dist: Distribution, power: float) -> Distribution:
    if power == 0:
        return Constant(1 if dist._dk_lattice and isinstance(power, int) else 1.0)
    if power == 1:
        return _times(dist, power)
    if power < 0:
        _require_no_zero(dist, "a negative power")
    positive = Arithmetic("**", power, power > 0)
    if power % 1:
        return through(_non_negative(dist, "a fractional power"), positive)
    if power > 0 and power % 2:
        return through(dist, Arithmetic("odd", power, True))
    negative = Arithmetic("-**", power, (power > 0) == bool(power % 2))
    return _by_sign(dist, negative, positive, f"({{}} ** {power!r})")


def _exponential(number: float, dist: Distribution) -> Distribution:
    if number <= 0:
        raise ParameterError(f"the base of a power of a distribution must be positive, got {number}")
    return Constant(1.0) if number == 1 else through(dist, Arithmetic("to", number, number > 1))


def _by_sign(dist: Distribution, negative: Arithmetic, positive: Arithmetic, text: str) -> Distribution:
    part = Part(dist)
    if part.low >= 0 or part.high <= 0:
        return through(dist, positive if part.low >= 0 else negative)
    return Folded(dist, negative, positive, text)


@quietly
def _require_no_zero(dist: Distribution, what: str) -> None:
    part = Part(dist)
    if part.law.has_atoms and part.mass(at(0), True)[0] > -math.inf:
        raise ParameterError(f"{what} needs X to avoid 0, but {dist!r} has a mass of {part.mass(at(0))[0]} there")


def _non_negative(dist: Distribution, what: str) -> Distribution:
    """The distribution, with its support cut at zero if it was only left undeclared."""
    part = Part(dist)
    if part.low >= 0:
        return dist
    if part.tail_before(at(0), False, True)[0] > -math.inf:
        raise ParameterError(f"{what} needs X >= 0, but {dist!r} has mass below 0; truncate it first")
    return Truncated(dist, 0.0, math.inf)
