"""Distributions from one function, without a class."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.distribution.base import Continuous, Discrete, Distribution
from distkit.distribution.captured import Captured
from distkit.distribution.formula import Domain, as_points
from distkit.errors import ParameterError
from distkit.numerics.arrays import Array
from distkit.parameters import abridged

UserFunction: TypeAlias = Callable[[Array], ArrayLike]
_LINE = (-math.inf, math.inf)
_SHARES = (np.arange(8) + 0.382) / 8
_DISTANCES = 1.1 * 2.0 ** np.arange(-8, 12)


def _as_support(support: tuple[float, float]) -> tuple[float, float]:
    domain = Domain.of(support, lattice=False)
    return domain.low, domain.high


def _as_tuple(points: ArrayLike) -> tuple[float, ...]:
    return tuple(as_points(points).tolist())


@attrs.frozen(slots=False, repr=False)
class _FromFunction(Distribution):
    """The fields that the five kinds share. Each names its hook, and the call that builds it."""

    function: UserFunction = attrs.field()
    support: tuple[float, float] = attrs.field(converter=_as_support)
    points: tuple[float, ...] = attrs.field(converter=_as_tuple)

    normalized = False
    _dk_wraps_function = True

    @function.validator
    def _check_function(self, _: "attrs.Attribute[Any]", function: object) -> None:
        if not callable(function):
            raise ParameterError(f"{self._maker} takes a function of an array, got {function!r}")

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.function, Captured):
            object.__setattr__(
                self, "function", Captured(self.function, self._trial_points(), self._dk_label("function"))
            )

    def _trial_points(self) -> Array:
        """Arguments of the function, at ordinary distances from zero, the ends and the hints."""
        if self._maker == "from_ppf":
            return _SHARES
        domain = Domain.of(self.support, self._dk_lattice)
        anchors = np.array([domain.low, 0.0, domain.high, *self.points[:1]])
        across = domain.low * (1 - _SHARES) + domain.high * _SHARES if domain.high - domain.low < math.inf else []
        x = np.append(np.add.outer(anchors, [-_DISTANCES, _DISTANCES]), across)
        x = np.floor(x) if domain.lattice else x
        return np.append(x[(x > domain.low) & (x < domain.high)], np.clip(1.0, domain.low, domain.high))

    @property
    def _maker(self) -> str:
        return "from_" + next(iter(self._dk_inheritance.hooks))

    def _call(self, x: Array, /) -> Any:
        return self.function(x)

    def _dk_label(self, attribute: str = "") -> str:
        return f"the function given to {self._maker}" if attribute else f"{self._maker}(...)"

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", None) or repr(self.function)
        support = "" if self.support == _LINE else f", support={self.support}"
        points = f", points={abridged(self.points)}" if self.points else ""
        inverter = "" if self.inverter is None else f".with_inverter({self.inverter!r})"
        return f"{self._maker}({name}{support}{points}){inverter}"


class FromPdf(_FromFunction, Continuous):
    _pdf = _FromFunction._call


class FromLogpdf(_FromFunction, Continuous):
    _logpdf = _FromFunction._call


class FromCdf(_FromFunction, Continuous):
    _cdf = _FromFunction._call


class FromPpf(_FromFunction, Continuous):
    _ppf = _FromFunction._call


class FromPmf(_FromFunction, Discrete):
    _pmf = _FromFunction._call


def from_pdf(function: UserFunction, support: tuple[float, float] = _LINE, points: ArrayLike = ()) -> Continuous:
    """The distribution whose density is proportional to `function`.

    Parameters
    ----------
    function : callable
        From an array of x to an array of densities, which need not be normalised.
    support : (low, high), default all reals
        No mass lies outside.
    points : array_like, optional
        Hints at narrow peaks, jumps and poles.

    Examples
    --------
    >>> round(dk.from_pdf(lambda x: x, support=(0, 1)).ppf(0.25), 9)
    0.5
    """
    return FromPdf(function, support, points)


def from_logpdf(function: UserFunction, support: tuple[float, float] = _LINE, points: ArrayLike = ()) -> Continuous:
    """The distribution whose log density is `function` plus a constant, as a posterior's is.

    Parameters
    ----------
    function : callable
        From an array of x to an array of log densities.
    support : (low, high), default all reals
        No mass lies outside.
    points : array_like, optional
        Hints at narrow peaks, jumps and poles.

    Examples
    --------
    >>> round(dk.from_logpdf(lambda x: 5000 - x**2 / 8).std(), 9)
    2.0
    """
    return FromLogpdf(function, support, points)


def from_cdf(function: UserFunction, support: tuple[float, float] = _LINE, points: ArrayLike = ()) -> Continuous:
    """The distribution with this cdf.

    Parameters
    ----------
    function : callable
        From an array of x to P(X <= x).
    support : (low, high), default all reals
        No mass lies outside.
    points : array_like, optional
        Hints at narrow peaks, jumps and poles.

    Examples
    --------
    >>> round(dk.from_cdf(lambda x: x**2, support=(0, 1)).pdf(0.5), 6)
    1.0
    """
    return FromCdf(function, support, points)


def from_ppf(function: UserFunction, support: tuple[float, float] = _LINE, points: ArrayLike = ()) -> Continuous:
    """The distribution with this quantile function.

    Parameters
    ----------
    function : callable
        From an array of p, between 0 and 1, to their quantiles.
    support : (low, high), default all reals
        No mass lies outside.
    points : array_like, optional
        Hints at narrow peaks, jumps and poles.

    Examples
    --------
    >>> round(dk.from_ppf(np.sqrt).cdf(0.5), 9)
    0.25
    """
    return FromPpf(function, support, points)


def from_pmf(function: UserFunction, support: tuple[float, float] = _LINE, points: ArrayLike = ()) -> Discrete:
    """The distribution on the integers whose mass is proportional to `function`.

    Parameters
    ----------
    function : callable
        From an array of whole numbers, as float64, to their masses, which need not sum to 1.
    support : (low, high), default all reals
        No mass lies outside.
    points : array_like, optional
        Hints at narrow peaks, jumps and poles.

    Examples
    --------
    >>> round(dk.from_pmf(lambda k: k, support=(1, 4)).mean(), 9)
    3.0
    """
    return FromPmf(function, support, points)
