"""Expected values of a law that rests on the table of a sum, which holds only so far into each tail.

With Pareto-like claims, much of a shortfall lies beyond that. The rest is taken from the tail's exponent, or, for a
function that is linear out there, from the exact mean less the mean so far. Whichever has less error is used.
"""

import math
from collections.abc import Callable

import attrs
import numpy as np

from distkit.distribution.law import Law
from distkit.distribution.quantiles import Side
from distkit.distribution.query import Power, Query, Signed, weighted
from distkit.integrate.integral import Integral
from distkit.integrate.scan import Region
from distkit.numerics.arrays import Array

#: A table is used down to this share of its stated tail, where the mass that it may misplace is this share of it.
_REACH, _MISPLACED = 1e-4, 1e-7
#: The exponent is measured over three steps, in each of which the tail falls by this factor.
_STEP = 100.0
#: A tail with a greater exponent may fall in stairs, which no exponent predicts, so its table is used one step farther.
_LIGHT = 6.0
#: An exponent that changes by less than this share from one step to the next is a power law's.
_SETTLED = 0.02
#: What is promised of a sum and of a compound, and a tolerance of their tables that lies between the two.
_SUM_RTOL, _COMPOUND_RTOL, _FINE_TABLE = 1e-8, 1e-6, 1e-10

_ZERO = Integral.of_terms(np.empty(0), np.empty(0))


def is_tabulated(law: Law) -> bool:
    return law.has("limits_of_parts") and not law.is_atomic and law.limits("sf").table_rtol > 0


def with_far_tails(
    law: Law, query: Query, over_table: Callable[[Query], Integral], mean: Callable[[], float] | None = None
) -> Integral:
    """`over_table` within the reach of the table, plus what lies beyond."""
    tails = [tail for side in (law.lower, law.upper) if (tail := _FarTail.of(law, side))]
    table_rtol, rtol = law.limits("sf").table_rtol, _promised(law, query)
    ends = {tail.way: tail.x[-1] for tail in tails}
    window = float(ends.get(-1, -math.inf)), float(ends.get(1, math.inf))

    def within(query: Query) -> Integral:
        def masked(x: Array) -> tuple[Array, Array]:
            logs, sign = query.g(x.clip(*window))
            return np.where((x > window[0]) & (x <= window[1]), logs, -np.inf), sign

        marks = np.append(query.breakpoints, [] if law.has_density or mean else list(ends.values()))
        return over_table(attrs.evolve(query, g=masked, breakpoints=marks, window=window, rtol=_SUM_RTOL))

    total, rests = within(query), [tail.by_exponent(query) for tail in tails]
    allowed = rtol * (abs(float(sum(rests, total))) + query.beside)
    for index, tail in enumerate(tails):
        if mean and not _error(rests[index]) < allowed / 10 < math.inf and (slope := tail.slope_of(query.g)):
            linear = Query(Power(tail.centre, 1), query.what)
            so_far = sum((other.by_exponent(linear) for other in tails if other is not tail), within(linear))
            by_mean = tail.by_mean(query.g, slope, mean(), so_far, table_rtol)
            if math.isinf(by_mean.value) or _error(by_mean) < _error(rests[index]):
                rests[index] = by_mean
    # Past the stated tail, the accuracy is absolute.
    excused = [
        attrs.evolve(rest, error=0.0) if _error(rest) < tail.unseen else rest
        for rest, tail in zip(rests, tails, strict=True)
    ]
    return attrs.evolve(sum(excused, total), rtol=rtol)


def with_cut_list(law: Law, query: Query, total: Integral) -> Integral:
    """`total` over the listed atoms of a sum. Where the list was cut, the rest may hold as much as its last decades."""
    x, masses = law.atoms
    is_faint = np.zeros(x.size, np.bool_)
    for tail, end, order in (("cdf", law.domain.low, slice(None)), ("sf", law.domain.high, slice(None, None, -1))):
        if (limit := law.limits(tail).log) and x[order][0] != end:
            is_faint |= (np.cumsum(masses[order]) < limit.least * _REACH / _STEP)[order]
    if not is_faint.any():
        return total
    logs, sign = query.g(x[is_faint])
    doubt = Integral.of_terms(np.nan_to_num(logs, nan=-np.inf) + np.log(masses[is_faint]), sign)
    return total + Integral(0.0, 0.0, doubt.size, doubt.log_unit, _promised(law, query))


def _promised(law: Law, query: Query) -> float:
    return max(query.rtol, _SUM_RTOL if law.limits("sf").table_rtol < _FINE_TABLE else _COMPOUND_RTOL)


def _error(integral: Integral) -> float:
    """Divergence is no more certain than any finite answer."""
    return float(attrs.evolve(integral, value=integral.error)) if integral.size < math.inf else math.inf


@attrs.frozen
class _FarTail:
    """Four points on the way out, the last of which ends the table's reach, and the tail's mass beyond each."""

    way: int
    centre: float
    x: Array
    masses: Array
    #: The error that the table leaves in the log of a mass, and an error of a result that is too small to count.
    noise: float
    unseen: float

    @classmethod
    def of(cls, law: Law, side: Side) -> "_FarTail | None":
        limits = law.limits(side.tail_name)
        if limits.log is None or math.isfinite(side.ends[0]):
            return None
        least, centre = max(limits.log.least * _REACH, 1e4 * limits.noise), law.quartiles[1]
        x = side.without_inverter.block(min(least, 1e-7) * _STEP ** np.array([3.0, 2, 1, 0, -1]))
        is_light = abs(x[3] - centre) < abs(x[2] - centre) * _STEP ** (1 / _LIGHT)
        x = x[1:] if is_light and least / _STEP > 1e4 * limits.noise else x[:-1]
        masses = law.function(side.tail_name)(x)
        noise = 2 * limits.table_rtol + _MISPLACED + limits.noise / least
        return cls(1 if side.upper else -1, centre, x, masses, noise, limits.log.least * law.spread * _SUM_RTOL)

    @property
    def distances(self) -> Array:
        return np.abs(self.x - self.centre)

    def by_exponent(self, query: Query) -> Integral:
        if not (self.masses[-1] > 0 and (steps := np.diff(np.log(self.distances))).all()):
            return _ZERO  # the mass ends here
        exponents = -np.diff(np.log(self.masses)) / steps
        exponent, (earlier, change) = exponents[-1], np.abs(np.diff(exponents))
        # Where the changes die out geometrically, those still to come add up to less than the last.
        doubt = (
            2 * change * (min(change / (earlier - change), 1.0) if earlier > change else 1.0) + self.noise / steps[-1]
        )
        logs, sign = query.g(self.x)
        is_power_law = doubt < 2 * _SETTLED * exponent
        if not is_power_law and logs[-2:].min() > -np.inf:
            # The tail steepens, so one that kept its exponent would overstate it, or even make it diverge.
            decay = exponent - (logs[-1] - logs[-2]) / steps[-1]
            rest = Integral.of_terms(logs[-1:] + np.log(self.masses[-1] * exponent / abs(decay)), sign[-1:])
            # Only what g gains beyond that point is in doubt, but stairs can make that several times too small.
            gained = min(4 * abs(1 - decay / exponent), 1.0)
            return attrs.evolve(rest, error=gained * min(doubt / decay, 1.0) if decay > 0 else math.inf)
        rest, steeper = self._under_pareto(query, exponent), self._under_pareto(query, exponent + doubt)
        if rest.size == math.inf:
            return rest if is_power_law and steeper.size == math.inf else attrs.evolve(rest, error=math.nan)
        miss = abs(rest.value - steeper.value * math.exp(steeper.log_unit - rest.log_unit))
        return attrs.evolve(rest, error=rest.error + miss + self.noise * rest.size)

    def _under_pareto(self, query: Query, exponent: float) -> Integral:
        """The part beyond the table's reach, if the tail goes on with this exponent."""
        start = self.distances[-1]

        def log_density(distance: Array) -> Array:
            return np.log(self.masses[-1] * exponent / distance) - exponent * np.log(distance / start)  # type: ignore[no-any-return]

        integrand = weighted(lambda d: query.g(self.centre + self.way * d), log_density, False, query.what)
        region = Region(start, math.inf, breaks=self.way * (query.breakpoints - self.centre))
        return Integral.of(integrand, region, _SUM_RTOL, search=False)

    def slope_of(self, g: Signed) -> float | None:
        """The slope of g, if it is a straight line from the end of the table's reach on."""
        x = np.append(self.centre + self.way * self.distances[-1] * np.array([1, 3, 1e3, 1e9]), self.way * 1e250)
        logs, sign = g(x)
        slopes = np.diff(sign * np.exp(logs)) / np.diff(x)
        return float(slopes[0]) if (np.abs(slopes - slopes[0]) <= 1e-9 * abs(slopes[0])).all() else None

    def by_mean(self, g: Signed, slope: float, mean: float, so_far: Integral, table_rtol: float) -> Integral:
        """`so_far` is the mean of X - centre over all but this tail."""
        if math.isinf(mean):
            is_this_tail = mean * self.way > 0 and so_far.size < math.inf
            return Integral(slope * mean if is_this_tail else math.nan, math.inf, 0.0, 0.0)
        excess = mean - self.centre - float(so_far) - (self.x[-1] - self.centre) * self.masses[-1]
        logs, sign = g(self.x[-1:])
        value = float(sign[0] * np.exp(logs[0]) * self.masses[-1] + slope * excess)
        error = _error(so_far) + table_rtol * float(attrs.evolve(so_far, value=so_far.size)) + 1e-10 * abs(mean)
        return Integral(value, abs(value), abs(slope) * error, 0.0)
