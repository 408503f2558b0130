"""Errors for the usual slips of someone who comes from SciPy. Each shows the right call."""

import difflib
import inspect
import math
from typing import Any, NamedTuple

from distkit.distribution.hooks import DEFINING
from distkit.distribution.inheritance import Inheritance

#: SciPy's names for methods, and ours.
RENAMED_METHODS = {
    "rvs": "sample(size, rng=seed)",
    "stats": "mean(), var(), skewness() and kurtosis()",
    "fit": "dk.fit(Family, data)",
    "ccdf": "sf(x)",
    "logccdf": "logsf(x)",
    "icdf": "ppf(p)",
    "iccdf": "isf(q)",
    "variance": "var()",
    "standard_deviation": "std()",
}
#: What other libraries call a hook.
_SYNONYMS = {"density": "pdf", "log_prob": "logpdf", "ccdf": "sf", "survival": "sf", "icdf": "ppf", "quantile": "ppf"}
_KEYWORD_HINTS = {"loc": "to shift it, write `X + loc`", "scale": "to stretch it, write `scale * X`"}


class Renamed:
    """Stands for one of SciPy's methods, and fails like a missing attribute."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Any:
        raise AttributeError(f"{owner.__name__} has no `{self.name}`; use {RENAMED_METHODS[self.name]}")


def missing_hooks(found: Inheritance) -> str:
    """What to tell the author of a class that does not define a distribution."""
    usable = [hook for hook in DEFINING if not hook.endswith("pdf" if found.lattice else "pmf")]
    text = f"{found.cls.__name__} is abstract: a subclass must define one of _{', _'.join(usable)}."
    if "pmf" in found.hooks or "logpmf" in found.hooks:
        return text + " A mass function belongs on a subclass of `Discrete`."
    for attribute in (name for name, value in vars(found.cls).items() if callable(value) and "__" not in name):
        name = attribute.lstrip("_").lower().removesuffix("_formula")
        near = [hook for hook in usable if sorted(hook) == sorted(name)] or difflib.get_close_matches(name, usable)
        if name in _SYNONYMS or near:
            text += f" For `{attribute}`, did you mean `def _{_SYNONYMS.get(name) or near[0]}(self, x)`?"
    if found.dropped_by:
        text += (
            f" {found.dropped_by} replaces the inherited hooks; name one again to keep it, as in `_cdf = Parent._cdf`."
        )
    return text


class Accepted(NamedTuple):
    """How many arguments a constructor takes by position, and which by name. None stands for any."""

    positional: float
    keywords: frozenset[str] | None

    @classmethod
    def of(cls, family: type) -> "Accepted":
        parameters = _parameters(family)
        kinds = [parameter.kind for parameter in parameters]
        count = sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
        return cls(
            math.inf if inspect.Parameter.VAR_POSITIONAL in kinds else count,
            None if inspect.Parameter.VAR_KEYWORD in kinds else frozenset(parameter.name for parameter in parameters),
        )


def wrong_call(family: type, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> str:
    names = [parameter.name for parameter in _parameters(family)]
    shown = [name for name in names if name not in ("inverter", "generator")]
    given = dict(zip(shown, arguments, strict=False)) | keywords
    if unknown := [name for name in keywords if name not in names]:
        problem = f"has no parameter {unknown[0]!r}"
    else:
        problem = "takes its parameters by name" if len(arguments) <= len(shown) else "was given too many parameters"
    hint = _KEYWORD_HINTS.get(unknown[0]) if unknown else None
    if unknown == ["scale"] and "rate" in names:
        hint = "its rate is 1 / scale"
    call = ", ".join(f"{name}={repr(given[name])[:40] if name in given else '...'}" for name in shown)
    return f"{family.__name__} {problem}; call it as {family.__name__}({call}){f', and {hint}' if hint else ''}"


def _parameters(family: type) -> list[inspect.Parameter]:
    return list(inspect.signature(family.__init__).parameters.values())[1:]  # type: ignore[misc]
