"""Conditioning on an interval."""

import math
from functools import partial
from typing import overload

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.base import Composite, cached, hints_of
from distkit.compose.part import Part, as_number, at, require_distribution
from distkit.compose.plain_truncation import PlainTruncation
from distkit.distribution.base import Continuous, Discrete, Distribution, RealValued, Scalar
from distkit.distribution.between import between, log_between
from distkit.distribution.expectation import attempt
from distkit.distribution.far_tails import is_tabulated
from distkit.distribution.limits import Limits
from distkit.distribution.plan import TableSizes
from distkit.distribution.query import Query
from distkit.distribution.rules import LOG_FAR_TAIL
from distkit.errors import NumericalError, ParameterError
from distkit.integrate.integral import Integral
from distkit.numerics.arrays import Array, Mask, quietly
from distkit.numerics.doubles import EPS, previous, ulp
from distkit.numerics.elementwise import branch, patch, via_array
from distkit.numerics.newton import newton

#: A quantile of the base serves while the mass asked for is at least this share of the tail that it is added to.
_LEAST_SHARE = 2.0**-6


def as_bounds(low: Scalar | None, high: Scalar | None) -> tuple[float, float]:
    first = -math.inf if low is None else as_number(low, "low", infinite=True)
    last = math.inf if high is None else as_number(high, "high", infinite=True)
    if not (first <= last and first < math.inf and last > -math.inf):
        raise ParameterError(f"low must not exceed high, and they must admit a number, got {first} and {last}")
    return first, last


def describe_bounds(low: float, high: float) -> str:
    return "".join(f", {name}={bound!r}" for name, bound in (("low", low), ("high", high)) if math.isfinite(bound))


@overload
def truncate(dist: Continuous, low: float | None = None, high: float | None = None) -> Continuous: ...
@overload
def truncate(dist: Discrete, low: float | None = None, high: float | None = None) -> Discrete: ...
@overload
def truncate(dist: Distribution, low: float | None = None, high: float | None = None) -> RealValued: ...
@quietly
def truncate(dist: Distribution, low: float | None = None, high: float | None = None) -> Distribution:
    """The law of X given low <= X <= high.

    Parameters
    ----------
    dist : Distribution
        The law of X.
    low, high : float, optional
        The bounds, both included. Some mass must lie between them, however little.

    Examples
    --------
    >>> round(dk.truncate(dk.Exponential(rate=1), low=1000).mean(), 6)
    1001.0
    """
    base, (low, high) = Part(require_distribution(dist, "dist")), as_bounds(low, high)
    low, high = base.as_atom(low, -1), base.as_atom(high, 1)
    if isinstance(dist, Truncated) and dist.inverter is None and low <= dist.high and dist.low <= high:
        return truncate(dist.base, max(low, dist.low), min(high, dist.high))
    result = Truncated(dist, low, high)
    log_total = result.log_total()
    for upper in (False, True):
        # A tail that is one minus the other cannot tell a small mass out there from none.
        if (limit := base.limits(upper).log) and base.low <= result.high and result.low <= base.high:
            reach = base.tail_before(at(result.low), True) if upper else base.tail(at(result.high), False)
            if reach[0] < limit.least:
                raise NumericalError(limit.message)
    if log_total == -math.inf:
        raise ParameterError(f"{dist!r} has no mass from low={result.low} to high={result.high}")
    return result


@attrs.frozen(slots=False, repr=False)
class Truncated(Composite):
    base: Distribution
    low: float
    high: float

    _calls_of_base = 3

    @property
    @quietly
    def support(self) -> tuple[float, float]:
        base = Part(self.base)
        low, high = max(self.low, base.low), min(self.high, base.high)
        is_listed = base.law.is_atomic and not base.law.lattice and (low, high) != (base.low, base.high)
        if is_listed and (atoms := base.law.listable_atoms) is not None:
            inside = atoms[(atoms >= low) & (atoms <= high)]
            # A list may stop short of a tail that never ends.
            if inside.size:
                return inside[0] if low >= atoms[0] else low, inside[-1] if high <= atoms[-1] else high
        return (float(np.ceil(low)), float(np.floor(high))) if base.law.lattice else (low, high)

    @property
    def points(self) -> ArrayLike:
        marks = hints_of(Part(self.base))
        return marks[(marks > self.low) & (marks < self.high)]

    @property
    def _start(self) -> float:
        """The interval is (start, high]."""
        return float(previous(self.low)) if Part(self.base).law.has_atoms else self.low

    @property
    def _is_smooth(self) -> bool:
        return not self._has_atoms and Part(self.base).law.is_smooth

    @property
    def _dk_takes_scalars(self) -> bool:
        return self._plain is not None

    def _dk_table_sizes(self, usual: TableSizes) -> TableSizes:
        sizes = super()._dk_table_sizes(usual)
        return sizes._replace(quantiles=Part(self.base).law.table_sizes.quantiles) if self._plain else sizes

    @cached
    def _plain(self) -> "PlainTruncation | None":
        return PlainTruncation.of(Part(self.base), self.low, self.high) if self._is_smooth else None

    def log_total(self) -> float:
        """The log of the base's mass in the interval."""
        if self._plain:
            return math.log(self._plain.total)
        return float(log_between(Part(self.base).law, at(self._start), at(self.high))[0])

    @cached
    def _total(self) -> tuple[float, float]:
        """The interval's mass, 0 if that is near underflow, and its log."""
        log = self.log_total()
        if self._plain:
            return self._plain.total, log
        return float(between(Part(self.base).law, at(self._start), at(self.high))[0]) * (log > LOG_FAR_TAIL), log

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        if self._plain is None or log:
            return via_array(self._careful_tail, x, upper, log)
        share = self._plain.share(x, upper)
        return patch(share, share != share, partial(via_array, self._careful_tail), x, upper, log)

    def _careful_tail(self, x: Array, upper: bool, log: bool) -> Array:
        law, (total, log_total) = Part(self.base).law, self._total
        ends = (x, np.full_like(x, self.high)) if upper else (np.full_like(x, self._start), x)

        def from_logs(low: Array, high: Array) -> Array:
            return np.minimum(log_between(law, low, high) - log_total, 0.0)

        if log or not total:
            return from_logs(*ends) if log else np.exp(from_logs(*ends))
        mass = between(law, *ends)
        return patch(np.minimum(mass / total, 1.0), mass < 1e-280, lambda *ends: np.exp(from_logs(*ends)), *ends)

    def _density(self, x: Array, log: bool) -> Array:
        logs = Part(self.base).density(x, True) - self._total[1]
        return logs if log else np.exp(logs)

    def _mass(self, x: Array, log: bool) -> Array:
        logs = Part(self.base).mass(x, True) - self._total[1]
        return logs if log else np.exp(logs)

    def _quantile(self, p: Array, upper: bool) -> Array:
        if self._plain is None:
            return self._careful_quantile(p, upper)
        x = self._plain.quantile(p, upper)
        return patch(x, x != x, partial(via_array, self._careful_quantile), p, upper)

    def _careful_quantile(self, p: Array, upper: bool) -> Array:
        """From the nearer bound, along the base's nearer tail."""

        def from_bound(share: Array, top: bool) -> Array:
            base, bound, mass = Part(self.base), at(self.high if top else self._start), share * self._total[0]
            behind, ahead = base.tail(bound, top)[0], base.tail(bound, not top)[0]
            outward = behind <= ahead
            tail = behind + mass if outward else ahead - mass
            usable = (mass > _LEAST_SHARE * min(behind, ahead)) & (mass > 1e-290)
            x = patch(
                np.full_like(share, np.nan),
                (mass > 1e-290) & (tail > 0) & (tail < 1),
                base.quantile,
                tail,
                top == outward,
            )
            if base.law.lattice:
                return x
            # Far from zero, x needs none of the digits that were lost.
            usable |= min(behind, ahead) <= 8 * np.abs(x) * base.density(np.nan_to_num(x))
            return patch(x, ~usable & ~np.isnan(x), polished, x, mass, top)

        def polished(x: Array, mass: Array, top: bool) -> Array:
            """Next to a bound the base's quantile has lost digits, which Newton's method restores."""
            base, sign, bound = Part(self.base), -1 if top else 1, self.high if top else self._start

            def step(x: Array, mass: Array) -> tuple[Array, Mask]:
                density = base.density(x)
                change = sign * (mass - between(base.law, *(np.full_like(x, bound), x)[::sign])) / density
                is_last = (np.abs(change) <= np.maximum(1e-8 * np.abs(x - bound), ulp(x))) & (density < np.inf)
                return np.where(np.isfinite(change), change, 0.0), is_last

            if not base.law.has_density:
                return np.full_like(x, np.nan)
            return newton(step, x.clip(self._start, self.high), self._start, self.high, mass, max_steps=3)

        x = branch(p > 0.5, lambda p: from_bound(1 - p, not upper), lambda p: from_bound(p, upper), p)
        return x.clip(self._dk_setup.law.domain.low, self._dk_setup.law.domain.high)

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        def inside(x: Array) -> tuple[Array, Array]:
            logs, sign = query.g(x.clip(self.low, self.high))
            return np.where((x >= self.low) & (x <= self.high), logs, -np.inf), sign

        marks, (total, log_total) = np.append(query.breakpoints, [self.low, self.high]), self._total
        inner = attrs.evolve(query, g=inside, breakpoints=marks[np.isfinite(marks)], beside=query.beside * total)
        return attempt(Part(self.base).law, inner).times(-log_total)

    @property
    def _dk_density_rtol(self) -> float:
        """Far out, the density is the difference of two large logs."""
        return super()._dk_density_rtol + 8 * EPS * abs(self._total[1])

    def _dk_unused_hooks(self) -> frozenset[str]:
        """A sum knows its own far tail best. Any other law is integrated on the interval alone."""
        is_open = math.inf in (-self.low, self.high) and is_tabulated(Part(self.base).law)
        return super()._dk_unused_hooks() | (set() if is_open else {"expect_through_parts"})

    def _dk_limits_of_parts(self, upper: bool) -> Limits:
        base = Part(self.base)
        limits = Limits.combine([(math.exp(min(-self._total[1], 700)), base.limits(upper))])
        is_cut = self.high < base.high if upper else self.low > base.low
        return limits.without_thresholds() if is_cut else limits

    def _describe(self) -> str:
        return f"truncate({self.base!r}{describe_bounds(self.low, self.high)})"
