"""A conformance check for users' own test suites."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import scipy

from distkit.distribution.base import Distribution
from distkit.distribution.moments import Moments
from distkit.distribution.quantiles import Side
from distkit.errors import NumericalError, ParameterError
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import EPS, TINY, previous, ulp
from distkit.parameters import Range
from distkit.sampling.streams import CHUNK, Seed

_TAILS = np.concatenate(
    [10.0 ** -np.array([299, 200, 100, 50, 30, 20, 15, 11, 9, 7, 5, 4, 3, 2.0]), np.linspace(0.03, 0.5, 19)]
)
#: Sample sizes below and above the one from which draws come from a table.
_DRAWS = (100_000, 8 * CHUNK)
_open_unit = Range(TINY, 0.5, "in (0, 0.5]")


def check(
    dist: Distribution,
    *,
    rtol: float = 1e-8,
    false_alarm: float = 1e-6,
    rng: Seed = 0,
    refused: Collection[str] | None = None,
) -> None:
    """Raise an `AssertionError` that says which relation fails, where, and by how much.

    The hooks must agree with one another, quantiles must round-trip in both tails, closed-form moments must match
    quadrature, and draws must fit the cdf.

    Parameters
    ----------
    dist : Distribution
        The distribution to check.
    rtol : float, default 1e-8
        The relative error allowed, in (0, 0.5]. Moments are allowed at least 1e-6.
    false_alarm : float, default 1e-6
        The most probability, in (0, 0.5], with which a correct distribution fails the test of its draws.
    rng : seed, default 0
        Whatever `numpy.random.default_rng` takes.
    refused : collection of str, optional
        A comparison is left out if its reference raises `NumericalError`: "sample" if draws overflow, "integral" if
        the density cannot be integrated, and a summary such as "kurtosis" if its quadrature fails. By default any may
        be. If given, exactly these must be, so `refused=()` makes sure that every comparison ran.

    Examples
    --------
    >>> dk.testing.check(dk.Exponential(rate=2), refused=())
    >>> class Mistaken(dk.Exponential):
    ...     def _mean(self):
    ...         return self.rate
    >>> dk.testing.check(Mistaken(rate=2))
    Traceback (most recent call last):
    AssertionError: Mistaken(rate=2.0): mean is 2.0, but the distribution's functions give 0...
    """
    if not isinstance(dist, Distribution):
        raise ParameterError(f"check takes a Distribution, got {dist!r}")
    _open_unit.check("rtol", rtol)
    _open_unit.check("false_alarm", false_alarm)
    try:
        with np.errstate(all="ignore"):
            found = _Check(dist, rtol).run(false_alarm, np.random.default_rng(rng))
    except (ParameterError, NumericalError) as error:
        raise AssertionError(f"{dist!r}: {error}") from error
    if refused is not None and found.keys() != set(refused):
        raise AssertionError(f"{dist!r}: expected to leave out {sorted(refused)}, but left out {found}")


class _Check:
    def __init__(self, dist: Distribution, rtol: float) -> None:
        self.dist, self.rtol, self.law = dist, rtol, dist._dk_setup.law
        self.sides = (self.law.lower, self.law.upper)
        self.tails = {side: _TAILS[self._least_tail(side) < _TAILS] for side in self.sides}
        x = np.concatenate([side.exact.block(self.tails[side]) for side in self.sides])
        self.x = np.unique(x[np.isfinite(x) & ((np.abs(x) > 1e-300) | (x == 0))])
        self.refusals: dict[str, str] = {}

    def run(self, false_alarm: float, rng: np.random.Generator) -> dict[str, str]:
        """Make every comparison, and return the reason for each that had to be left out."""
        self.tails_agree()
        if self.law.has_density:
            self.density_agrees()
        for side in self.sides:
            self.quantiles_round_trip(side)
        self.moments_match()
        for size in _DRAWS:
            self.draws_fit(size, false_alarm / len(_DRAWS), rng)
        return self.refusals

    def tails_agree(self) -> None:
        x, function = self.x, self.law.function
        self._require_close("cdf + sf = 1", x, function("cdf")(x) + function("sf")(x), np.ones_like(x))
        for tail, other in (("cdf", "sf"), ("sf", "cdf")):
            plain, log, rest = function(tail)(x), function("log" + tail)(x), function(other)(x)
            self._require_close(f"exp(log{tail}) = {tail}", x, np.exp(log), plain, self._tail_error(tail))
            self._require_close(f"-expm1(log{tail}) = {other}", x, -np.expm1(log), rest, self._tail_error(other))

    def density_agrees(self) -> None:
        x, law, function = self.x, self.law, self.law.function
        density = function("pdf")(x)
        self._require_close("exp(logpdf) = pdf", x, np.exp(function("logpdf")(x)), density)
        if law.has("hazard"):
            log_tail = function("logsf")(x)
            inside = x[log_tail > -np.inf]
            ratio = np.exp(function("logpdf")(x) - log_tail)[log_tail > -np.inf]
            hazard = Distribution.hazard(self.dist, inside)
            self._require_close("hazard = pdf / sf", inside, hazard, ratio, self._x_error(inside) * ratio**2)
        if law.has("pmf", "logpmf"):  # atoms beside the density
            return
        try:
            poles = any(not tail.outward and tail.scan.anchor for tail in law.mass.partition.power_tails)
        except NumericalError as error:
            self.refusals["integral"] = str(error)
            return
        # No density can show the mass that a pole packs into the doubles beside it.
        reach = 256 * ulp(law.points)
        cdf = function("cdf")
        beside_poles = np.abs(cdf(law.points + reach) - cdf(law.points - reach)).sum() if reach.size else 0
        for side in self.sides:
            tail = function(side.tail_name)
            slack = np.abs(tail(x + self._x_error(x)) - tail(x - self._x_error(x))) + self._tail_error(side.tail_name)
            slack += max(law.mass.least_reliable_tail(side.upper), (law.mass.underflow(side.upper) or (0, 0))[1])
            slack += beside_poles * (beside_poles > 1e-10) + 2e-7 * poles * tail(x)
            relation = f"{side.tail_name} = the {'sum of pmf' if law.lattice else 'integral of pdf'}"
            self._require_close(relation, x, tail(x), law.cumulative.tail(x, side.upper), slack)

    def quantiles_round_trip(self, side: Side) -> None:
        p = self.tails[side]
        answers = {side.name: side.exact.block(p), side.log_name: side.from_log(np.log(p))}
        if self.law.inverter is None:
            answers[f"a large {side.name}"] = side.table.block(p)
        tail, sign = self.law.function(side.tail_name), -1 if side.upper else 1
        for name, x in answers.items():
            if self.law.lattice:
                # Past 2^53 not every whole number is a double, so a quantile is held to `rtol`.
                far, reach = np.abs(x) >= 2**53, self.rtol * np.sign(x)
                before = np.where(far, np.nan_to_num(x) * (1 - reach), previous(x, True))
                after = np.where(far, np.nan_to_num(x) * (1 + reach), x)
            else:
                # Far from zero, a relative error of x would excuse any quantile of a narrow law.
                size = np.minimum(np.abs(x), np.abs(x - self.law.quartiles[1]) + self.law.spread)
                reach = np.nan_to_num(self.rtol * size + self._x_error(x), posinf=0.0)
                before, after = previous(x - reach), x + reach
            after = np.where(x == -np.inf, np.nextafter(x, 0), after)
            least, greatest = (tail(before), tail(after))[::sign]
            relation = f"{side.tail_name}({name}(p)) = p"
            self._require_close(relation, p, p.clip(least, greatest), p, self._tail_error(side.tail_name), "p")

    def moments_match(self) -> None:
        law, quadrature = self.law, Moments(self.law, use_hooks=False)
        for name in ("mean", "var", "std", "skewness", "kurtosis", "entropy", "median", "mode"):
            if not law.has(name):
                continue
            try:
                wanted = quadrature.get(name)
            except NumericalError as error:
                self.refusals[name] = str(error)
                continue
            got = self.dist._dk_setup.moments.get(name)
            unit = {"mean": law.spread, "median": law.spread, "mode": law.spread, "var": 0, "std": 0}.get(name, 1)
            # Quadrature is good to 1e-7 beside a pole, and no better than x's own rounding allows.
            allowed = max(self.rtol, 1e-6) + 64 * float(ulp(law.quartiles[1])) / law.spread * (not law.lattice)
            if name == "mode" and np.diff(law.function("logpdf")(np.array([got, wanted])))[0] <= 0:
                continue
            is_close = abs(got - wanted) <= allowed * max(abs(wanted), unit) < math.inf
            if not (is_close or got == wanted or (math.isnan(got) and math.isnan(wanted))):
                raise AssertionError(f"{self.dist!r}: {name} is {got}, but the distribution's functions give {wanted}")

    def draws_fit(self, size: int, false_alarm: float, rng: np.random.Generator) -> None:
        """Exact binomial tests of the count below each point and between neighbours, with Bonferroni's bound."""
        try:
            draws = np.sort(Distribution.sample(self.dist, size, rng=rng))
        except NumericalError as error:
            self.refusals["sample"] = str(error)
            return
        low, high = self.law.domain.low, self.law.domain.high
        if not low <= draws[0] <= draws[-1] <= high:
            raise AssertionError(f"{self.dist!r}: draws run from {draws[0]} to {draws[-1]}, outside [{low}, {high}]")
        x, cdf = self.x, self.law.function("cdf")
        below = draws.astype(np.float64).searchsorted(x, side="right")
        least, most = cdf(x - self._x_error(x)), cdf(x + self._x_error(x))
        counts = np.append(below, np.diff(below))
        least, most = (np.append(a, a[1:] - b[:-1]).clip(0, 1) for a, b in ((least, most), (most, least)))
        too_few = scipy.special.bdtr(counts, size, (least - 1e-10).clip(0))
        too_many = scipy.special.bdtr(size - counts, size, (1 - most - 1e-10).clip(0))
        chance = np.minimum(too_few, too_many)
        worst = int(chance.argmin())
        if chance[worst] < false_alarm / (2 * chance.size):
            start, stop = (-math.inf, x[worst]) if worst < x.size else x[worst - x.size :][:2]
            raise AssertionError(
                f"{self.dist!r}: draws do not fit the cdf: {counts[worst]} of {size} lie in ({start}, {stop}], where "
                f"{size * most[worst]:.6g} are expected (p = {chance[worst]:.1g})"
            )

    def _least_tail(self, side: Side) -> float:
        """The probability below which the quantiles of this tail are documented to raise."""
        limit = self.law.limits(side.tail_name).quantile
        return 0.0 if limit is None else limit.least

    def _x_error(self, x: Array) -> Array:
        """The error allowed in x: a few ulps, and in a composition also those of the values passed to its parts."""
        passed_on = 1e-13 * self.law.spread * bool(self.dist._dk_operands) * (not self.law.is_atomic)
        return np.zeros_like(x) if self.law.lattice else 8 * ulp(x) + passed_on

    def _tail_error(self, tail: str) -> float:
        """The absolute error allowed in a tail: a few ulps of 1 if it is a difference from 1, like 1 - exp(-x)."""
        if not self.law.keeps_digits(tail):
            return 4 * EPS
        values = self.law.function(tail)(np.append(self.x, self.x[:-1] + np.diff(self.x) / math.e))
        return 4 * EPS if tail == "cdf" and not (values * 2.0**56 % 1).any() else TINY

    def _require_close(
        self, relation: str, at: Array, got: Array, wanted: Array, slack: Any = TINY, variable: str = "x"
    ) -> None:
        miss = np.where(got == wanted, 0.0, np.abs(got - wanted))
        failing = np.flatnonzero(~(miss <= self.rtol * np.abs(wanted) + slack))
        if failing.size:
            worst = failing[np.argmax(np.nan_to_num(miss[failing], nan=np.inf))]
            raise AssertionError(
                f"{self.dist!r}: {relation} fails at {variable} = {at[worst]}: {got[worst]} against {wanted[worst]}, "
                f"a relative error of {miss[worst] / abs(wanted[worst]):.2g}"
            )
