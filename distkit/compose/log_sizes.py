"""The law of log|X| on one side of zero, as a table. Those of independent factors add."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from distkit.compose.between_atoms import BetweenAtoms, noise_in_tail
from distkit.compose.convolution import convolved_tail
from distkit.compose.part import Part, at
from distkit.compose.tail_fit import Request, Tails, fit_table
from distkit.compose.tail_table import TailTable
from distkit.distribution.expectation import loses_digits
from distkit.errors import NumericalError
from distkit.integrate.intervals import log_thin_probability
from distkit.integrate.panels import Integrand
from distkit.integrate.quadrature import log_integrals
from distkit.numerics import polynomials
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import EPS, ulp
from distkit.numerics.elementwise import patch
from distkit.numerics.lazy import lazy

#: Mass below this may be misplaced, which leaves eight digits and some to spare in a tail of 1e-12.
NEGLIGIBLE = 1e-24
#: Tails at which to look first.
_TAILS = np.exp(-np.array([0.7, 1.2, 2, 3, 5, 7, 10, 14, 18, 23, 28, 34, 40, 46, 52, 58]))
#: Distances below the median at which to look as well, since a density near zero is a tiny mass over a tiny x.
_DEPTHS = 670 / 1.2 ** np.arange(20)
#: A factor is asked about sizes between e^-this and e^this. Beyond, doubles run out, and it goes on as a power law.
_LAST_LOG = 690.0
#: A difference of tails below this share of them has under twelve digits, and the density is integrated instead.
_THIN = 1e-3
#: The mass that a table may misplace, as a share of its tolerance.
_PAST_A_TABLE = 1e-11
#: The most kinks that a table is given. Its refinement finds any others that matter.
_MAX_KINKS = 48
#: The most that the log of a tail falls in a panel that is integrated over.
_MAX_FALL = 14.0


@attrs.frozen
class Effort:
    rtol: float
    #: Whether to follow the mass toward x = 0 for as long as its density counts.
    is_deep: bool

    def floor(self, t: Array, weight: float, low: float) -> Array:
        """The tail that is too small to follow, at t from the median."""
        shrinks = self.is_deep and low == -math.inf
        return np.maximum(min(NEGLIGIBLE / weight, 1e-6) * np.exp(np.minimum(t, 0) * shrinks), 1e-302)  # type: ignore[no-any-return]


@attrs.frozen(eq=False, slots=False)
class LogSize:
    """With probability `weight`, the log of the size follows `table`."""

    weight: float
    table: TailTable
    ends: tuple[float, float]
    kinks: Array
    #: The absolute error of each tail, from a user's hook that is one minus the other.
    noise: tuple[float, float]

    @lazy
    def in_short_panels(self) -> TailTable:
        """The same table, cut up where the tail falls so far in one panel that a convolution would lose its digits."""
        table = self.table
        falls = np.abs(2 * table.logs[1::2].sum(axis=0))
        counts = np.pad(np.ceil(falls[1:-1] / _MAX_FALL).clip(1).astype(np.intp), 1, constant_values=1)
        panel = np.repeat(np.arange(counts.size), counts)
        index, is_cut = np.arange(panel.size) - (np.cumsum(counts) - counts)[panel], counts[panel] > 1
        near, gap, length, logs = table.near[panel], table.gap[panel], table.length[panel], table.logs[:, panel]
        edges = np.append(table.edges[panel], table.edges[-1])
        if (cut := np.flatnonzero(is_cut)).size:
            k = panel[cut]
            edges[cut] += (table.edges[k + 1] - table.edges[k]) * index[cut] / counts[k]
            first, last = np.where(gap[cut] > 0, [edges[cut], edges[cut + 1]], [edges[cut + 1], edges[cut]])
            start, stop = (np.log1p((x - near[cut]) / gap[cut]) for x in (first, last))
            along = (start + (stop - start) * polynomials.NODES[:, None]) / length[cut]
            logs[:, cut] = polynomials.fit(polynomials.evaluate(logs[:, cut], along))
            near[cut], gap[cut], length[cut] = first, gap[cut] * np.exp(start), stop - start
        slopes = polynomials.transform(polynomials.DERIVATIVE, logs)
        return TailTable(edges, near, gap, length, table.upper[panel], logs, slopes, table.rtol)


def log_size(part: Part, sign: int, inverted: bool, unit: float, effort: Effort) -> LogSize | None:
    """Of sign * X / unit where that is positive, or of its reciprocal. X has no atoms."""
    side, way = _Side(part, sign, unit), -1 if inverted else 1
    if not (side.weight > NEGLIGIBLE and max(sign * part.low, sign * part.high) > 0):
        return None
    # A part that is itself a table is rough far beyond the tail that it promises.
    misplaced = part.limits(True).table_rtol * _PAST_A_TABLE
    rough = 0.0 if part.low < 0 < part.high else misplaced, misplaced

    def logs(x: Array) -> Array:
        return way * np.log(np.maximum(sign * x, 0) / unit)

    def tails(t: Array, upper: bool) -> tuple[Array, Array]:
        tail, noise = (side.outer if upper != inverted else side.inner)(way * t)
        return tail / side.weight, (noise + rough[upper != inverted]) / side.weight

    # Where the law of a part with atoms ends, and roughly where its mass lies, shows in its own quantiles.
    whole = Part(part.dist.base) if isinstance(part.dist, BetweenAtoms) else part
    shares = np.concatenate([_TAILS, _TAILS * side.weight * getattr(part.dist, "weight", 1.0), [1e-300]])
    quantiles = [whole.quantile(shares.clip(1e-300, 0.5), upper) for upper in (False, True)]
    # An end that was not declared shows as a quantile that has stopped moving.
    ends = [
        q[-1] if math.isinf(end) and q[-1] == q[-2] else end
        for q, end in zip(quantiles, part.dist.support, strict=True)
    ]
    low, high = np.sort(logs(np.array(ends))).tolist()
    kinks = logs(np.concatenate([part.law.points, part.law.kinks[:: part.law.kinks.size // 1000 + 1], ends]))
    kinks, brackets = np.unique(kinks[np.isfinite(kinks)]), logs(np.concatenate(quantiles))
    brackets = np.concatenate([brackets[np.isfinite(brackets)], kinks, np.outer([-1, 1], 4.0 ** np.arange(10)).flat])
    noise = [each / side.weight for each in (rough[0], rough[1] + side.outer_noise)[::way]]
    return _fitted(
        tails,
        side.weight,
        brackets,
        kinks,
        (low, high),
        (noise[0], noise[1]),
        0.0,
        attrs.evolve(effort, rtol=effort.rtol / 4),
    )


def convolved(pairs: Sequence[tuple[LogSize, LogSize]], effort: Effort) -> LogSize | None:
    """The mixture of the sums of the pairs."""
    pairs = [(a, b) for a, b in pairs if a.weight * b.weight > NEGLIGIBLE]
    if not pairs:
        return None
    weight = sum(a.weight * b.weight for a, b in pairs)
    low, high = min(a.ends[0] + b.ends[0] for a, b in pairs), max(a.ends[1] + b.ends[1] for a, b in pairs)
    noise = [sum(a.weight * b.weight * (a.noise[i] + b.noise[i]) for a, b in pairs) / weight for i in (0, 1)]
    quantiles = np.array(
        [a.table.quantile(_TAILS, upper) + b.table.quantile(_TAILS, upper) for a, b in pairs for upper in (False, True)]
    )
    centre, rtol = float(np.median(quantiles[:, 0])), effort.rtol

    def tails(t: Array, upper: bool) -> tuple[Array, Array]:
        total, atol = np.zeros_like(t), (effort.floor(t - centre, weight, low) + noise[upper]) / 100
        for a, b in pairs:
            short, long = sorted((a, b), key=lambda size: size.in_short_panels.edges.size)
            inner, outer = long.table, short.in_short_panels
            share = a.weight * b.weight / weight
            total += share * convolved_tail(inner, outer, t, upper, rtol / 2, (atol + rtol / 8 * total) / share)
        return total, np.full_like(t, noise[upper])

    # Each convolution smooths a kink, so with too many, they are left for the refinement to find.
    kinks = np.unique(np.concatenate([np.add.outer(a.kinks, b.kinks).reshape(-1) for a, b in pairs]))
    kinks = kinks[np.diff(kinks, prepend=-np.inf) > 1e-13] if kinks.size <= _MAX_KINKS else np.empty(0)
    outermost = [a.table.edges[[1, -2]] + b.table.edges[[1, -2]] for a, b in pairs]
    brackets = np.append(quantiles, outermost)
    return _fitted(tails, weight, brackets, kinks, (low, high), (noise[0], noise[1]), centre, effort)


def _fitted(
    tails: Tails,
    weight: float,
    brackets: Array,
    kinks: Array,
    ends: tuple[float, float],
    noise: tuple[float, float],
    centre: float,
    effort: Effort,
) -> LogSize:
    def floored(t: Array, upper: bool) -> tuple[Array, Array]:
        tail, own = tails(t, upper)
        return tail, own + effort.floor(t - centre, weight, ends[0])

    brackets = np.append(brackets, centre - _DEPTHS * effort.is_deep).clip(*ends)
    # A size is a double, so near 0 its log has fewer digits than a double could hold.
    low, high = (4 * (EPS + float(ulp(end))) if math.isfinite(end) else 4 * EPS for end in ends)
    try:
        table = fit_table(Request(floored, brackets, kinks, ends, (low, high), effort.rtol, 1e-302))
    except NumericalError as error:
        raise NumericalError("a product is too narrow, or has too many kinks, to tabulate; draw from it") from error
    return LogSize(weight, _straight_below(table) if ends[0] == -math.inf else table, ends, kinks, noise)


def _straight_below(table: TailTable) -> TailTable:
    """Beyond its first edge a table goes on as a power of t, but a size goes on as a power of e^t."""
    gap, length, logs, slopes = (column.copy() for column in (table.gap, table.length, table.logs, table.slopes))
    inside = np.nextafter(table.edges[1:2], np.inf)
    tail = table.tail(inside, False)[0]
    fall = max(table.density(inside)[0] / tail, 1e-6)
    # With a pivot this far off, the fraction along the panel is the distance in t.
    gap[0], length[0] = -1e30, 1e-30
    logs[:2, 0], slopes[0, 0] = (math.log(tail) - fall / 2, -fall / 2), -fall
    return attrs.evolve(table, gap=gap, length=length, logs=logs, slopes=slopes)


class _Side:
    """The mass of one sign beyond the size unit * e^t, and between that and zero, each with its absolute error."""

    def __init__(self, part: Part, sign: int, unit: float) -> None:
        self.part, self.sign, self.unit, self.upper = part, sign, unit, sign > 0
        self.weight, self.opposite = (float(part.tail(at(0), upper)[0]) for upper in (self.upper, not self.upper))
        self.lossy = [
            EPS * loses_digits(side) if part.law.is_users("cdf", "sf", "ppf", "isf") else 0.0
            for side in (part.law.lower, part.law.upper)
        ]
        self.outer_noise = part.limits(self.upper).noise + self.lossy[self.upper]

    def _noise(self, x: Array, upper: bool) -> Array:
        return noise_in_tail(self.part, x, upper) + self.lossy[upper]

    def _x(self, t: Array) -> Array:
        x = np.where(np.abs(t) < _LAST_LOG, self.unit * np.exp(t), np.exp(t + math.log(self.unit)))
        return self.sign * x

    def _log_density(self, logs: Array) -> Array:
        """Of log|X|."""
        return self.part.density(self.sign * np.exp(logs), True) + logs

    def outer(self, t: Array) -> tuple[Array, Array]:
        x, logs = self._x(t), t + math.log(self.unit)
        tail = patch(self.part.tail(x, self.upper), logs > _LAST_LOG, self._power_law, logs, 1)
        tail = patch(tail, logs < -_LAST_LOG, lambda logs: self.weight - self._power_law(logs, -1), logs)
        return tail, self._noise(x, self.upper)

    def inner(self, t: Array) -> tuple[Array, Array]:
        x, logs = self._x(t), t + math.log(self.unit)
        by_outer = self.weight < self.opposite
        upper, start = (self.upper, self.weight) if by_outer else (not self.upper, self.opposite)
        mass = np.abs(self.part.tail(x, upper) - start)
        noise = self._noise(x, upper) + self._noise(at(0), upper) + EPS * start
        if self.part.low <= 0 <= self.part.high and (thin := (mass * EPS < _THIN * noise) & (logs >= -_LAST_LOG)).any():
            integral = self._integrated(np.abs(x[thin]))
            # The difference is the check: it misses no narrow peak.
            agrees = np.abs(integral - mass[thin]) <= 1e4 * noise[thin] + 1e-9 * integral
            thin[thin] = agrees
            mass[thin], noise[thin] = integral[agrees], 0.0
            if not self.part.law.has("pdf", "logpdf"):  # a derivative has this much absolute error
                noise[thin] = 1e-13 * np.abs(x[thin]) / self.part.law.spread
        mass = patch(mass, logs > _LAST_LOG, lambda logs: self.weight - self._power_law(logs, 1), logs)
        return patch(mass, logs < -_LAST_LOG, self._power_law, logs, -1), np.where(logs < -_LAST_LOG, 0.0, noise)

    def _integrated(self, size: Array) -> Array:
        density = Integrand.positive(lambda size: self.part.density(self.sign * size, True), False)
        rtol = max(1e-12, self.part.limits(True).table_rtol)

        def in_logs(size: Array) -> Array:
            """For a pole or a root at zero."""
            logs = np.log(size)[:, None]
            edges = np.maximum(logs - np.array([np.inf, 256, 64, 16, 4, 0]), -_LAST_LOG)
            mass = np.exp(log_integrals(Integrand.positive(self._log_density, False), edges, rtol, 8)[0])
            return mass + self._power_law(at(-_LAST_LOG), -1)

        if not np.isfinite(density.log(at(0))[0]):
            return in_logs(size)
        logs, error = log_thin_probability(density, np.zeros_like(size), size)
        return patch(np.exp(logs), ~(error < 10 * rtol), in_logs, size)

    def _power_law(self, logs: Array, way: int) -> Array:
        """The mass further out than sizes that no double holds, toward infinity (1) or zero (-1)."""
        densities = self._log_density(way * (_LAST_LOG - np.array([0.0, 20, 40])))
        if densities[0] < -800:
            return np.zeros_like(logs)
        power, earlier = np.diff(densities) / 20
        if densities[0] > math.log(NEGLIGIBLE) and not abs(power - earlier) < 1e-9 * power:
            raise NumericalError(f"{self.part.dist!r} has mass beyond the doubles, which a product cannot follow")
        return np.exp(densities[0] - power * (way * logs - _LAST_LOG)) / power if power > 0 else np.zeros_like(logs)
