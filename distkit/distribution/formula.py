"""A density or tail hook as a function on all doubles, with its values checked."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from distkit.derive.nan_repair import NanRepair
from distkit.distribution.calls import call_on_array, error_at
from distkit.errors import ParameterError
from distkit.inverters.bracket import ROUNDING
from distkit.numerics.arrays import Array, Function, Values, extent, real_array
from distkit.numerics.elementwise import patch
from distkit.numerics.lazy import lazy

#: Each function's value below and above the support.
LIMITS = {
    "pdf": (0.0, 0.0),
    "logpdf": (-math.inf, -math.inf),
    "cdf": (0.0, 1.0),
    "logcdf": (-math.inf, 0.0),
    "sf": (1.0, 0.0),
    "logsf": (0.0, -math.inf),
}
#: Each hint costs about a millisecond of set-up.
_MAX_POINTS = 10_000


class Domain(NamedTuple):
    """The support, and whether only its whole numbers hold mass."""

    low: float
    high: float
    lattice: bool

    @classmethod
    def of(cls, support: Any, lattice: bool) -> "Domain":
        try:
            low, high = map(float, support)
        except (TypeError, ValueError):
            raise ParameterError(f"support must be a pair of numbers (low, high), got {support!r}") from None
        if lattice:
            low, high = float(np.ceil(low)), float(np.floor(high))
        if not (low <= high and low < math.inf and high > -math.inf):
            raise ParameterError(f"support must be (low, high) with room for mass between them, got {support!r}")
        return cls(low, high, lattice)

    def extend(self, name: str, inside: Function) -> Function:
        """The function `name` on all doubles, from one that takes only finite x in the support."""
        below, above = LIMITS[name]
        low, high, lattice, is_density = self.low, self.high, self.lattice, below == above

        def function(x: Array) -> Array:
            if lattice:
                whole = np.floor(x)
                x = patch(whole, whole < x, lambda: np.inf) if is_density else whole
            least, greatest = extent(x)
            if low <= least > -math.inf and high >= greatest < math.inf:
                out = inside(x)
            else:
                out = np.where(x < high, below, np.where(x >= high, above, np.nan))
                patch(out, (x >= low) & (x <= high) & np.isfinite(x), inside, x)
            if not (is_density or greatest < high) and high < math.inf and (at_top := (x == high).nonzero()[0]).size:
                require_limit(name, out[at_top[0]], high, top=True)
                out[at_top] = above
            return out

        return function


def hazard_on_support(
    hook: Callable[..., Array], x: Array, low: Values, high: Values, lattice: bool, *rows: Any
) -> Array:
    """Off the support the density is 0, and so is the upper tail only above it."""
    within = (x >= low) & (x <= high) & np.isfinite(x) & ((x == np.floor(x)) | (not lattice))
    return patch(np.where(x < high, 0.0, np.nan), within, hook, x, *rows)


def as_points(points: Any, are_kinks: bool = False) -> Array:
    array = real_array(sorted(points) if isinstance(points, set | frozenset) else points, "points")
    if np.isnan(array).any() or (array.size > _MAX_POINTS and not are_kinks):
        raise ParameterError(f"points must be at most {_MAX_POINTS} numbers, none of them NaN, got {array!r}")
    return array[np.isfinite(array)].astype(np.float64)  # type: ignore[no-any-return]


def require_limit(name: str, value: float, x: float, *, top: bool, atom: float = 0.0) -> None:
    """Raise unless a tail has reached its limit at an end of the support, but for an `atom` there."""
    plain, limit = np.exp(value) if name.startswith("log") else value, LIMITS[name.removeprefix("log")][top]
    if abs(plain - limit) > ROUNDING + atom:
        raise ParameterError(
            f"the {name.removeprefix('log')} must be {limit:g} at the {'top' if top else 'bottom'} of the support, "
            f"x = {x}, but it is {plain}; check the formula and `support`"
        )


class Formula:
    """A user's function for `name`, on finite x in the support. It returns valid values or raises."""

    def __init__(self, name: str, hook: Callable[[Array], Any], label: str, domain: Domain) -> None:
        self.label, self.hook = label, hook
        limits = LIMITS[name]
        self.is_density = limits[0] == limits[1]
        self.least, self.greatest = min(limits), math.inf if self.is_density else max(limits)
        self.name, self.domain = name, domain

    @lazy
    def repair(self) -> NanRepair:
        domain, log = self.domain, self.name.startswith("log")
        return NanRepair(self.raw, domain.low, domain.high, LIMITS[self.name], log=log, lattice=domain.lattice)

    def raw(self, x: Array) -> Array:
        return call_on_array(self.hook, self.label, x)

    def __call__(self, x: Array) -> Array:
        values = call_on_array(self.hook, self.label, x)
        least, greatest = extent(values)
        if least >= self.least and self.greatest >= greatest < math.inf:
            return values
        values = patch(values.copy(), ~(values < np.inf), self.repair, x, values)
        if np.isnan(values).any():
            raise ParameterError(
                f"{self.label} is NaN at x = {x[np.isnan(values)][0]}, where mass lies; set `support`, or correct "
                "the formula (a log form overflows less)"
            ) from error_at(self.hook, x[np.isnan(values)][0])
        slack = 1e-14 * max(self.repair.peak, 0) if self.is_density and self.least == 0 else ROUNDING
        invalid = (values < self.least - slack) | (values > self.greatest + slack)
        if invalid.any():
            rule = "not be negative" if self.is_density else f"lie in [{self.least:g}, {self.greatest:g}]"
            worst = np.flatnonzero(invalid)[np.argmin(np.abs(np.log(np.abs(x[invalid]))))]
            raise ParameterError(
                f"{self.label} must {rule}, but it is {values[worst]} at x = {x[worst]}; set `support` to where "
                "the formula holds"
            )
        return values.clip(self.least, self.greatest)
