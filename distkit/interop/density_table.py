"""A table that takes over from SciPy's density where that breaks down, or costs too much to integrate.

It holds the log density on one side of the centre (a `Half`), against a coordinate t >= 0 in which a power law is a
straight line: polynomial panels as far out as SciPy has digits, then such a line.
"""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from distkit.interop.formulas import Formulas
from distkit.interop.half import LOG_FAINT, NOISE, Half
from distkit.numerics import polynomials
from distkit.numerics.arrays import Array, Mask, Values
from distkit.numerics.doubles import EPS
from distkit.numerics.gauss import unit_mean

#: What distkit promises of a table, and the error at which a panel is of no use at all.
RTOL, _USELESS = 1e-7, 1e-2
#: The least tail that distkit promises anything of, and a mass beyond a table that is as good as underflowed.
LEAST_TAIL, _UNDERFLOWED = 1e-300, 1e-280
#: One side of a law takes 20 to 100 fits.
_MAX_FITS = 300
#: The error to aim for, and the most halvings: twelve come within 1e-3 of the place where a formula ends.
_EFFORT, _EFFORT_IF_COSTLY = (NOISE, 12), (3e-10, 5)
#: A straight line this far out, at a factor 1e8 in distance, is a power law for good.
_FAR = 18.0
#: The error of a tail that is the mass of a half less that of its panels.
_SUBTRACTED = 1e-13
#: Where the error of the line is sampled, in lengths over which its mass falls by a factor e.
_FALLS = np.append(0.0, np.geomspace(0.1, -LOG_FAINT, 60))


@attrs.frozen
class Panel:
    """The log density from t = start to stop as a Chebyshev series, and its error beyond what rounding explains."""

    start: float
    stop: float
    series: Array
    error: float
    rounding: float = 0.0

    @property
    def is_straight(self) -> bool:
        return bool(self.error <= NOISE and np.abs(self.series[2:]).max() <= self.rounding)

    @property
    def ends(self) -> Array:
        return polynomials.evaluate(self.series[:, None], np.array([0.0, 1.0]))

    def mass(self, half: Half) -> float:
        def weight(along: Array) -> Array:
            logs = polynomials.evaluate(self.series[:, None], along)
            return np.exp(logs + half.log_slope(self.start + (self.stop - self.start) * along))

        return float(unit_mean(weight, 48, np.zeros(1))[0]) * (self.stop - self.start)


@attrs.frozen
class Line:
    """The power law that goes on from a panel: a log density of `value + rate * (t - start)`."""

    start: float
    value: float
    rate: float
    #: The mass beyond `start` falls at the rate `decay`.
    mass: float
    decay: float
    #: The relative error is a polynomial in t - start, with these coefficients.
    doubt: tuple[float, float, float]

    @classmethod
    def after(cls, panel: Panel, half: Half) -> "Line":
        """Its slope is the chord of the panel's last quarter, and the turn from the quarter before is its error."""
        step = (panel.stop - panel.start) / (2 if panel.is_straight else 4)
        along = 1 - np.array([2, 1, 0]) * step / (panel.stop - panel.start)
        logs = polynomials.evaluate(panel.series[:, None], along)
        before, rate = (np.diff(logs) / step).tolist()
        noise = 2 * (panel.error + panel.rounding) / step
        turn = abs(rate - before) + noise
        if panel.stop > _FAR and abs(rate) <= 2 * noise:  # level up to the end of the support
            rate = turn = 0.0
        decay = max(-rate - (1 if math.isinf(half.end) else -1), EPS)
        doubt = (0.0, 0.0, 0.0) if panel.is_straight else (panel.error, turn, turn / step / 2)
        mass = np.exp(logs[-1] + half.log_slope(np.array(panel.stop))) / decay
        return cls(panel.stop, logs[-1], rate, float(mass), decay, doubt)

    def with_mass(self, mass: float) -> "Line":
        decay = self.decay * self.mass / mass
        return attrs.evolve(self, mass=mass, decay=decay, rate=self.rate + self.decay - decay)

    def error(self, t: Values) -> Array:
        return np.minimum(np.polyval(self.doubt[::-1], t - self.start), 1.0)


@attrs.frozen(eq=False)
class DensityTable:
    """Panels along a half, then a power law. The density and the tails hold `RTOL` down to a tail of `least_tail`."""

    half: Half
    edges: Array
    series: Array
    errors: Array
    line: Line
    least_tail: float

    @classmethod
    def build(cls, formulas: Formulas, half: Half, valid_to: float) -> "DensityTable | None":
        """For a density that holds up to t = `valid_to`. None if not even one panel can be had.

        Noise grows outward while the law comes nearer to a power, so the table ends where it serves the least tail.
        """
        # The first panel lies where the density still holds, and is long enough to measure a power law on.
        width = max(valid_to / 2, half.unit)
        start = max(valid_to - width, 0.0)
        panels = list(_OutwardFit(formulas, half).panels(start, width))
        masses = np.array([panel.mass(half) for panel in panels])
        errors = np.array([panel.error for panel in panels])
        # Under a heavy tail, SciPy's own tail less the panels tells more about the mass beyond than the line does.
        can_subtract = formulas.own & {"cdf", "sf"} and masses.sum() > _SUBTRACTED / RTOL
        whole = formulas(half.tail, half.x(np.array([start])))[0] if can_subtract else math.nan
        tables = []
        edges = np.array([start, *(panel.stop for panel in panels)])
        series = np.transpose([panel.series for panel in panels])
        for count, panel in enumerate(panels, 1):
            line = Line.after(panel, half)
            least = _least_tail(half, masses[:count], errors[:count], line)
            # Integration averages a panel's error down tenfold.
            rest, rest_error = whole - masses[:count].sum(), (masses * errors)[:count].sum() / 10 + _SUBTRACTED
            if panel.error <= RTOL and rest_error < 1e-3 * rest and max(rest, rest_error / RTOL) < least:
                line, least = line.with_mass(rest), max(rest, rest_error / RTOL)
            tables.append(cls(half, edges[: count + 1], series[:, :count], errors[:count], line, least))
        # Of those that serve about the same tail, the one with the surest line leaves the moments least in doubt.
        enough = 10 * min((table.least_tail for table in tables), default=0.0)
        serving = [table for table in reversed(tables) if table.least_tail <= enough]
        return min(serving, key=lambda table: table.line.error(table.line.start + 1 / table.line.decay), default=None)

    @property
    def has_underflowed(self) -> bool:
        return self.least_tail > 0 and self.line.mass < _UNDERFLOWED

    def covers(self, x: Array) -> Mask:
        first = self.half.x(self.edges[:1])[0]
        return x >= first if self.half.is_upper else x <= first  # type: ignore[no-any-return]

    def log_density(self, x: Array) -> Array:
        t, line = self.half.t(x), self.line
        panel = self.edges[1:-1].searchsorted(t)
        along = (t - self.edges[panel]) / np.diff(self.edges)[panel]
        beyond: Values = line.value + (line.rate * (t - line.start) if line.rate else 0.0)
        if self.has_underflowed:  # a power law would outweigh any exponential in `expect`
            beyond = -np.inf
        return np.where(t > line.start, beyond, polynomials.evaluate(self.series, along.clip(0, 1), panel))

    def error(self, x: Array) -> Array:
        """The relative error of the density."""
        t = np.minimum(self.half.t(x), self.half.reach)
        errors = np.where(t > self.line.start, self.line.error(t), self.errors[self.edges[1:-1].searchsorted(t)])
        if self.has_underflowed:
            errors = np.where(self.log_density(x) < self.line.value + 1, 1.0, errors)
        return np.where(self.covers(x), errors, 0.0)


def _least_tail(half: Half, masses: Array, errors: Array, line: Line) -> float:
    """Where the errors of the panels and the line, added up from the outside, begin to show in the tail."""
    if not any(line.doubt):
        return 0.0
    t = line.start + _FALLS[1:] / line.decay
    masses = np.append(masses, -line.mass * np.diff(np.exp(-_FALLS)))
    # Close to an end away from zero, the rounding of x costs more than the line does.
    errors = np.append(errors, np.fmax(line.error(t) - half.rounding(t, 0 * t, 0 * t + line.decay), 0))
    tails, misses = (np.cumsum(terms[::-1])[::-1] for terms in (masses, masses * errors))
    if not (spoiled := np.flatnonzero(misses > RTOL * tails)).size:
        return LEAST_TAIL
    first = spoiled[0]
    return float(np.clip(min(2 * misses[first] / RTOL, tails[max(first - 1, 0)]), LEAST_TAIL, 0.5))


class _OutwardFit:
    """Panels from the inside out, each from whichever of SciPy's functions has the most digits there.

    They are fitted one at a time, not in rounds as in `tables/refine.py`: each one decides the width and tolerance of
    the next, and nothing is spent beyond the first that is useless.
    """

    def __init__(self, formulas: Formulas, half: Half) -> None:
        self.formulas, self.half, self.fits_left = formulas, half, _MAX_FITS
        self.rtol, self.max_cuts = _EFFORT_IF_COSTLY if formulas.is_costly else _EFFORT
        kinks = np.array(formulas.kinks)
        self.stops = np.append(np.sort(half.t(kinks[(kinks - half.centre) * (half.end - kinks) > 0])), half.reach)

    def panels(self, start: float, width: float) -> Iterator[Panel]:
        """Each has at least the error of those before it, since a formula that has jumped may go on smoothly."""
        error, before, least_weight = 0.0, None, LOG_FAINT
        for panel in self._fitted(start, width):
            if before is not None and panel.start not in self.stops:
                gap = abs(panel.ends[0] - before.ends[1]) - 4 * (panel.rounding + before.rounding)
                error = max(error, gap)
            error, before = max(error, panel.error), panel
            if error > _USELESS:
                return
            yield attrs.evolve(panel, error=error)
            self.rtol = max(self.rtol, error)
            first, last = panel.ends + self.half.log_slope(np.array([panel.start, panel.stop]))
            if error > RTOL:  # from here on, the panels are only to tell how much mass is left
                least_weight = max(least_weight, first + math.log(RTOL))
            if last < least_weight or (panel.is_straight and panel.start > _FAR):
                return

    def _fitted(self, start: float, width: float) -> Iterator[Panel]:
        while start < self.half.reach and self.fits_left > 0:
            stop = min(start + width, self.stops[self.stops.searchsorted(start, "right")])
            fits_left = self.fits_left
            yield from self._refined(self._fit(start, stop), self.max_cuts)
            start, width = stop, width * (2 if fits_left - self.fits_left <= 3 and stop == start + width else 1)

    def _refined(self, panel: Panel, cuts: int) -> Iterator[Panel]:
        if panel.error <= self.rtol or self.fits_left <= 0 or not cuts:
            yield panel
            return
        middle = (panel.start + panel.stop) / 2
        inner = self._fit(panel.start, middle)
        if panel.error > _USELESS:  # the table may well end before the outer part
            yield from self._refined(inner, cuts - 1)
            yield from self._refined(self._fit(middle, panel.stop), cuts - 1)
            return
        parts = inner, self._fit(middle, panel.stop)
        # Halving shrinks the error of a smooth function a thousandfold and leaves a kink in one part; noise stays.
        if all(panel.error / 30 < part.error < 30 * panel.error for part in parts):
            yield from parts
            return
        for part in parts:
            yield from self._refined(part, cuts - 1)

    def _fit(self, start: float, stop: float) -> Panel:
        self.fits_left -= 1
        t = start + (stop - start) * polynomials.NODES
        # An end node on a known kink moves just inside, since the density may jump there.
        t[[0, -1]] += 1e-14 * stop * np.isin([start, stop], self.stops[:-1]) * [1, -1]
        formulas, x, best = self.formulas, self.half.x(t), Panel(start, stop, np.zeros(t.size), math.inf)
        for name in (*formulas.densities, self.half.tail):
            # Where a quick density of SciPy's has ended altogether, Boost's series for the tail would warn.
            has_ended = formulas.in_catalogue and not formulas.is_costly and best.error == math.inf
            if name == self.half.tail and (has_ended or not formulas.own & {"cdf", "sf"}):
                break
            logs = formulas.log(name, x)
            if name == self.half.tail:  # the density is the tail times the rate at which its log falls
                slopes = polynomials.transform(polynomials.DERIVATIVE, polynomials.fit(logs[:, None]))
                rate = polynomials.evaluate(slopes, polynomials.NODES) / (start - stop)
                logs += np.log(rate) - self.half.log_slope(t)
            if np.isfinite(logs).all() and (name == "logpdf" or logs.min() > LOG_FAINT - 8):
                series = polynomials.fit(logs[:, None])[:, 0]
                rounding = float(self.half.rounding(t, logs, np.ptp(logs) / (stop - start)).max())
                error = max(2 * float(np.abs(series[-4:]).sum()) - 4 * rounding, 0.0)
                best = min(best, Panel(start, stop, series, error, rounding), key=lambda panel: panel.error)
            if best.error <= self.rtol:
                break
        return best
