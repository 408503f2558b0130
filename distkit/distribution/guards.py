"""What the public methods add to a law's functions: they raise where its limits say that too few digits are left."""

import math
from functools import partial

import numpy as np

from distkit.distribution.hooks import OTHER, TAILS
from distkit.distribution.law import Law
from distkit.distribution.limits import Limit
from distkit.distribution.plan import Rule
from distkit.distribution.quantiles import Side
from distkit.numerics.arrays import Array, Function, Mask, spans
from distkit.numerics.doubles import ulp

#: A tail that moves less than this share of itself over the spread leaves its slope under five digits.
_VALLEY = 1e-5
#: A log probability this close to 0 is a question about the other tail.
_NEAR_ZERO = 1e-3


def limit_on(law: Law, name: str) -> Limit | None:
    """The limit on the tail that a method gives, inverts or divides by."""
    if name not in law.plan.guarded:
        return None
    return law.limits("sf").log if name == "hazard" else law.limits("sf" if name.endswith("sf") else "cdf").on(name)


def least_unguarded(law: Law, name: str) -> float:
    """A tail or a probability above this needs no guard. It is infinite if every value does."""
    if name.endswith(("pdf", "pmf")):
        return math.inf if _density_guard(law, name) else -math.inf
    limit = limit_on(law, name)
    if (name.startswith("ilog") and limit_on(law, "ppf" if name == "ilogsf" else "isf")) or (
        name == "hazard" and limit
    ):
        return math.inf
    return -math.inf if limit is None else math.log(limit.least) if "log" in name else limit.least


def guarded(law: Law, name: str, function: Function, limit: Limit | None = None) -> Function:
    """A density or a tail that raises where it must, or at `limit`. It is `function` itself if it never has to."""
    if name not in TAILS:
        return _density_guard(law, name) or function
    if (limit := limit or limit_on(law, name)) is None:
        return function

    def limited(x: Array) -> Array:
        values = function(x)
        limit.require(values, log=name.startswith("log"), exempt=_is_empty(law, name, x))
        return values

    return limited


def require_digits(law: Law, name: str, p: Array) -> None:
    """Raise if a quantile is asked of a tail with too few digits. `p` is a log if `name` says so."""
    limit, is_log, side = limit_on(law, name), name.startswith("ilog"), law.side(name)
    other = limit_on(law, OTHER[side.name]) if is_log else None
    for some in (p[span] for span in spans(p.size if limit or other else 0)):
        if limit and not is_log:
            limit.require(some)
        elif limit and (some < math.log(limit.least)).any() and not (limit.least < 1e-200 and _ends_in_time(side)):
            limit.require(some, log=True)
        if other:
            other.require(-some[some > -_NEAR_ZERO])


def _is_empty(law: Law, tail: str, x: Array) -> Mask:
    """Where the support alone says that a tail holds nothing."""
    if tail.endswith("sf"):
        return x >= law.domain.high
    return (x < law.domain.low) | ((x == law.domain.low) & (not law.lattice or x == -np.inf))  # type: ignore[no-any-return]


def _density_guard(law: Law, name: str) -> Function | None:
    """A density that is the slope of a tail has no more digits than that tail."""
    is_slope = law.plan.steps[name].rule in (Rule.DERIVATIVE, Rule.DIFFERENCE)
    if name == "logpdf" or (name == "logpmf" and law.lattice):
        if is_slope or (law.has("limits_of_parts") and (law.limits("cdf").density or law.limits("sf").density)):
            return partial(_limited_logpdf, law)
    elif name == "pdf" and is_slope and not law.has_atoms:
        return partial(_limited_pdf, law)
    return None


def _limited_pdf(law: Law, x: Array) -> Array:
    """A tail without digits has a slope near 0, except at an end where the density is steep."""
    density = law.function("pdf")
    values = density(x)
    for tail, end in (("cdf", law.domain.low), ("sf", law.domain.high)):
        near = (np.abs(x - end) < 1e-9 * law.spread) & (x > law.domain.low) & (x < law.domain.high)
        if near.any() and (limit := law.limits(tail).density):
            at_end = density(np.array([end]))[0]
            is_steep = (at_end == np.inf) | ((at_end == 0) & (values[near] * law.spread > 1e-4))
            limit.require(law.function(tail)(x[near]), exempt=~is_steep)
    return values


def _limited_logpdf(law: Law, x: Array) -> Array:
    """The log of a tail's slope has no digits where the tail has none, or where it hardly moves."""
    logs = law.function("logpdf")(x)
    for tail in ("cdf", "sf"):
        if limit := law.limits(tail).density:
            median = law.quartiles[1]
            inside = (x > law.domain.low) & (x < law.domain.high) & ((x >= median) == (tail == "sf"))
            inside &= x == np.floor(x) if law.is_atomic else True
            if inside.any():
                moved = np.exp(logs[inside]) * np.maximum(np.abs(x[inside] - median), law.spread)
                mass = law.function(tail)(x[inside] - (law.lattice and tail == "sf"))
                in_valley = (moved < _VALLEY * mass) & (not law.is_atomic)
                in_valley &= (moved > 0) | (not law.limits(tail).noise)  # a user's flat cdf is a real gap
                limit.require(np.where(in_valley, 0.0, np.maximum(mass, moved / 1e3)), exempt=moved < 0)
    return logs


def _ends_in_time(side: Side) -> bool:
    """Whether the quantile has reached the end of the support before its tail underflows."""
    return bool(abs(side.exact.block(np.array([1e-300]))[0] - side.ends[0]) <= 1e-290 + 4 * ulp(side.ends[0]) < 1e290)
