"""A family's free parameters, as coordinates without bounds."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs
import numpy as np
import scipy

from distkit.distribution.base import Distribution
from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import Array
from distkit.parameters import Range, finite

#: A bound beyond this counts as infinite.
_UNBOUNDED = 1e300
#: At most this many combinations of plausible values are tried for a start, before one value at a time.
_MAX_STARTS = 600


class Space:
    """The free parameters of a family, as a vector `u` that a search can move without bounds.

    A coordinate is the parameter itself, the log of its distance from a bound, or a logit between two.
    """

    #: Whether `objective` takes a mass function to be smooth, and so sums it without looking for isolated masses.
    assumes_smooth = False

    def __init__(self, family: type[Distribution], fixed: Mapping[str, Any]) -> None:
        self.family, self.fixed = family, dict(fixed)
        self.fields = {name: field for name, field in parameters_of(family).items() if name not in fixed}
        self.ranges = [_range_of(field) for field in self.fields.values()]

    def require_searchable(self) -> None:
        for (name, field), bounds in zip(self.fields.items(), self.ranges, strict=True):
            if bounds.whole or not is_real(field):
                raise ParameterError(f"{name} is not a real number, so it cannot be searched for; fix it with {name}=")

    def values(self, u: Array) -> dict[str, float]:
        def value(bounds: Range, u: float) -> float:
            if bounds.low > -_UNBOUNDED and bounds.high < _UNBOUNDED:
                return float(bounds.low + (bounds.high - bounds.low) * scipy.special.expit(u))
            if bounds.low > -_UNBOUNDED:
                return float(bounds.low + np.exp(u))
            return float(bounds.high - np.exp(u) if bounds.high < _UNBOUNDED else u)

        return dict(zip(self.fields, map(value, self.ranges, u.tolist()), strict=True))

    def coordinates(self, values: Mapping[str, Any]) -> Array:
        def coordinate(bounds: Range, x: float) -> float:
            above = np.log(np.float64(x - bounds.low)) if bounds.low > -_UNBOUNDED else None
            below = np.log(np.float64(bounds.high - x)) if bounds.high < _UNBOUNDED else None
            if above is None:
                return float(x if below is None else below)
            return float(above - (below or 0.0))

        return np.array(list(map(coordinate, self.ranges, (values[name] for name in self.fields))))

    def is_bounded(self, index: int) -> bool:
        return self.ranges[index].low > -_UNBOUNDED or self.ranges[index].high < _UNBOUNDED

    def build(self, u: Array) -> Any:
        parameters: dict[str, Any] = self.fixed | self.values(u)
        return self.family(**parameters)

    def objective(self, score: Callable[[Any], float]) -> Callable[[Array], float]:
        """`score` of the distribution at some coordinates, and -inf where there is none."""

        def at(u: Array) -> float:
            try:
                dist = self.build(u)
                if self.assumes_smooth:
                    dist._dk_setup.law.is_smooth = True
                value = score(dist)
            except (ValueError, NumericalError):
                return -math.inf
            return value if value < math.inf else -math.inf

        return at

    def start(self, objective: Callable[[Array], float], sample: Array, given: Mapping[str, float] | None) -> Array:
        """The best of the values that parameters tend to have for such a sample, whatever its scale and place."""
        least, first, median, third, greatest = np.quantile(sample, [0, 0.25, 0.5, 0.75, 1])
        spread, margin = third - first or greatest - least or abs(median) or 1.0, (greatest - least) / 20 or 1.0
        logs = np.log(sample[sample > 0]) if (sample > 0).any() else np.zeros(1)
        plausible = [1.0, median, spread, least - margin, greatest + margin, 0.0, 0.3, 5.0, 1 / spread, 1 / median]
        plausible += [logs.mean(), logs.std(), 1 / logs.std(), (median / spread) ** 2, least * 0.999, -0.3]
        columns = np.array([self.coordinates(dict.fromkeys(self.fields, x) | dict(given or {})) for x in plausible]).T
        choices = [list(dict.fromkeys(column[np.isfinite(column)].tolist())) or [0.0] for column in columns]
        width = int(_MAX_STARTS ** (1 / len(choices)))
        best = max(map(np.array, itertools.product(*(some[:width] for some in choices))), key=objective)
        for index, some in [*enumerate(choices)] * 2:
            best = max((np.where(np.arange(best.size) == index, u, best) for u in [best[index], *some]), key=objective)
        return best


def parameters_of(family: type[Distribution]) -> "dict[str, attrs.Attribute[Any]]":
    if not (isinstance(family, type) and issubclass(family, Distribution)):
        raise ParameterError(f"family must be a class such as Normal, got {family!r}")
    if "__attrs_attrs__" not in next(vars(cls) for cls in family.__mro__ if "__init__" in vars(cls)):
        raise ParameterError(f"{family.__name__} must be an attrs class, whose fields are the parameters to find")
    return {f.alias: f for f in attrs.fields(family) if f.init and f.name not in ("inverter", "generator")}


def inherits(family: type[Distribution], formula: str, free: Iterable[str]) -> bool:
    """Whether a closed-form fit holds for `family`: its law is unchanged, and so is each parameter to be found."""
    if formula not in family._dk_inheritance.claims:
        return False
    author = next(cls for cls in family.__mro__ if formula in vars(cls))
    if author is family or not attrs.has(author):
        return True
    ours, theirs = ({field.alias: field for field in attrs.fields(cls)} for cls in (family, author))
    return theirs.keys() <= parameters_of(family).keys() | {"inverter", "generator"} and all(
        name in theirs
        and (ours[name].converter, ours[name].validator) == (theirs[name].converter, theirs[name].validator)
        for name in free
    )


def is_real(field: "attrs.Attribute[Any]") -> bool:
    return field.type in (float, "float", None)


def _range_of(field: "attrs.Attribute[Any]") -> Range:
    validators = getattr(field.validator, "_validators", [field.validator])
    return next((validator for validator in validators if isinstance(validator, Range)), finite)
