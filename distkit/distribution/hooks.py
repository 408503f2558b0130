"""Which hooks a class has."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

DENSITIES = ("pdf", "logpdf", "pmf", "logpmf")
TAILS = ("cdf", "logcdf", "sf", "logsf")
QUANTILES = ("ppf", "isf", "ilogcdf", "ilogsf")
#: Any one of these defines a distribution.
DEFINING = DENSITIES + TAILS + QUANTILES
#: A class that only draws can be built too.
ENOUGH = frozenset((*DEFINING, "sample"))
SUMMARIES = ("mean", "var", "std", "skewness", "kurtosis", "median", "mode", "entropy", "moment")
_ALL = (*DEFINING, *SUMMARIES, "hazard", "sample")
#: The last three are how a composition passes on what its parts know.
_UNDERSCORE_ONLY = ("atoms", "expect_through_parts", "limits_of_parts", "centre")


def find_hooks(cls: type, base: type) -> dict[str, str]:
    """For each question that the class answers itself, the attribute that does: `_name`, or an overridden `name`."""
    found = {}
    for name in _ALL:
        public = getattr(cls, name)
        if callable(getattr(cls, "_" + name, None)):
            found[name] = "_" + name
        elif callable(public) and public is not getattr(base, name) and not _calls_super(public):
            found[name] = name
    found |= {name: "_" + name for name in _UNDERSCORE_ONLY if callable(getattr(cls, "_" + name, None))}
    # `_sample_into` stands in for the `_sample` written beside it, not for a subclass's.
    if "_sample_into" in next((vars(c) for c in cls.__mro__ if "_sample" in vars(c)), ()):
        found["sample_into"] = "_sample_into"
    return found


def _calls_super(method: Any) -> bool:
    """Such an override decorates the base's answer, so it cannot be the source of it."""
    code = getattr(inspect.unwrap(method), "__code__", None)
    return code is not None and "super" in code.co_names


def yield_to_inverter(cls: type, base: type) -> None:
    """Make a plain class's own quantiles and draws give way to an inverter, as hooks do."""

    def wrap(own: Callable[..., Any], inherited: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(own)
        def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
            return (own if self.inverter is None else inherited)(self, *arguments, **keywords)

        method.own = own  # type: ignore[attr-defined]
        return method

    for name in (*QUANTILES, "sample"):
        own = vars(cls).get(name)
        if inspect.isfunction(own) and not hasattr(own, "own") and not _calls_super(own):
            setattr(cls, name, wrap(own, getattr(base, name)))


def bind(instance: object, attribute: str) -> Callable[..., Any]:
    """The class's method, whatever the instance has stored under the same name."""
    if attribute.startswith("_") and attribute not in instance.__dict__:
        return getattr(instance, attribute)  # type: ignore[no-any-return]
    method = inspect.getattr_static(type(instance), attribute)
    method = getattr(method, "own", method)
    return method.__get__(instance, type(instance)) if hasattr(method, "__get__") else method  # type: ignore[no-any-return]


def missing_hooks(name: str, lattice: bool, found: dict[str, str]) -> str:
    """What to tell the author of a class that does not define a distribution."""
    usable = [hook for hook in DEFINING if not hook.endswith("pdf" if lattice else "pmf")]
    advice = " A mass function belongs on a subclass of `Discrete`." if {"pmf", "logpmf"} & set(found) else ""
    return f"{name} is abstract: a subclass must define one of {', '.join('_' + hook for hook in usable)}.{advice}"
