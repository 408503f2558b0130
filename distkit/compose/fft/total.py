"""A sum as independent lines, each of them a count of claims, and its transform on a grid."""

import functools
import math
from typing import NamedTuple

import numpy as np
import scipy

from distkit.compose.fft.claims import NO_WEIGHTS, Claim, UnsuitableError, Weights
from distkit.compose.fft.counts import NEGLIGIBLE, Numbers, log_generating
from distkit.compose.part import Part
from distkit.distribution.base import Distribution
from distkit.numerics.arrays import Array, apply, blockwise
from distkit.numerics.lazy import lazy

#: The most claims on atoms that are followed exactly, and the most counts that are looked at for that.
_MAX_ON_ATOMS, _MAX_COUNTS = 400, 2**17


class Grid:
    """`size` nodes `step` apart, which wrap around. A mass at x is tilted, that is, multiplied by exp(tilt * x)."""

    def __init__(self, step: float, size: int, tilt: float) -> None:
        self.step, self.size, self.tilt = step, size, tilt

    def transform(self, weights: Weights, log_unit: float = 0.0) -> Numbers:
        """The Fourier transform of the tilted weights, in units of exp(log_unit)."""
        nodes = weights.first + np.arange(weights.values.size)
        tilted = weights.values * np.exp(np.minimum(self.tilt * self.step * nodes - log_unit, 700))
        return scipy.fft.rfft(np.bincount(nodes % self.size, tilted, self.size))

    def transform_less_mass(self, weights: Weights) -> Numbers:
        """The transform less the weights' total, by summation by parts, so that nothing cancels at low frequencies."""
        first, values = Weights.total([weights, NO_WEIGHTS])  # from node 0 at least
        tails = np.append(-np.cumsum(values[:-first]), np.cumsum(values[::-1])[::-1][1 - first :])
        return self._shift_less_one * self.transform(Weights(first, tails))

    @lazy
    def _shift_less_one(self) -> Numbers:
        """exp(a - ib) - 1 for a move by one node, from the half angle."""
        half = np.pi / self.size * np.arange(self.size // 2 + 1)
        sine, growth = np.sin(half), math.exp(self.tilt * self.step)
        return math.expm1(self.tilt * self.step) - 2 * growth * sine * (sine + 1j * np.cos(half))  # type: ignore[no-any-return]


class Spectrum(NamedTuple):
    """A transform in units of exp(log_unit), and its parts in which no claim and one claim is off the atoms."""

    log_unit: float
    whole: Numbers
    none: Numbers | float
    one: Numbers | float

    def times(self, other: "Spectrum") -> "Spectrum":
        one = self.none * other.one + self.one * other.none
        return Spectrum(self.log_unit + other.log_unit, self.whole * other.whole, self.none * other.none, one)


class Line:
    """The total of `count` claims. An int is a fixed count."""

    def __init__(self, count: Distribution | int, severity: Distribution, rtol: float, terms: int) -> None:
        self.count, self.is_fixed = count, isinstance(count, int)
        self.mean_count = float(count) if isinstance(count, int) else count._dk_setup.moments.get("mean")
        if not self.mean_count < math.inf:
            raise UnsuitableError("the count has no mean")
        # An error in a claim's mean adds up over the claims, while the spread grows only as their square root.
        claims = max(self.mean_count, 1.0) * terms
        rtol = max(rtol / 30 / math.sqrt(claims), 5e-13)
        self.claim = Claim(severity, rtol, NEGLIGIBLE / claims, from_its_low=self.is_fixed)
        self._log_generating = None if isinstance(count, int) else log_generating(count)

    def log_generating(self, d: Numbers) -> Numbers:
        """log E (1 + d)^N."""
        return self._log_generating(d) if self._log_generating else self.mean_count * np.log1p(d)

    def cumulant(self, tilts: Array, cutoff: float) -> Array:
        """About the log of E exp(tilt * total) or more, where claims beyond `cutoff` count as lost."""
        claim = self.claim
        x, masses = np.minimum(claim.points, cutoff), claim.masses * (claim.least <= cutoff)
        top = np.maximum(tilts * x.min(), tilts * x.max())
        logs = top + np.log(np.exp(np.outer(tilts, x) - top[:, None]) @ masses + 1e-300) - math.log(claim.masses.sum())
        if self.is_fixed:
            return self.mean_count * logs  # type: ignore[no-any-return]
        values = self.log_generating(np.expm1(logs.clip(-30, 700)))
        return np.where(np.isnan(values) | (logs > 700), np.inf, values)

    @lazy
    def series(self) -> tuple[Array, Array]:
        """For k = 0, 1, ...: the chance that k claims are on atoms away from the origin and the others on it; and the
        same with one more claim off the atoms, per unit of that claim's mass.
        """
        claim = self.claim
        on_atoms = float(claim.atoms[1].sum())
        last = 70 / claim.weight + 1 if claim.weight else math.inf  # beyond, a claim is surely off the atoms
        if isinstance(self.count, int):
            n, masses = np.array([self.mean_count]), np.ones(1)
        else:
            count = Part(self.count)
            last = last if last < 1e3 else min(last, count.quantile(np.array([NEGLIGIBLE]), True)[0])
            if last > _MAX_COUNTS:
                raise UnsuitableError("nearly all of very many claims are on atoms")
            masses = apply(blockwise(count.mass), n := np.arange(last + 1))
        share = 1 - claim.mass_at_origin / on_atoms if on_atoms else 0.0
        none, one = masses * on_atoms**n, masses * n * on_atoms ** np.maximum(n - 1, 0)
        return _thinned(n, none, share), _thinned(n - 1, one * (claim.weight > 0), share)

    def spectrum(self, grid: Grid, atoms: Weights, density: Weights, lost: float, with_parts: bool) -> Spectrum:
        """`lost` is the mass of the claims that were left off the grid."""
        claim, unit = self.claim, 0.0
        has_atoms = atoms is not NO_WEIGHTS
        if self.is_fixed:
            ends = grid.tilt * grid.step * np.array([density.first, density.first + density.values.size])
            unit = float(max(*ends, grid.tilt * grid.step * (atoms.first + atoms.values.size)))
            moved, spread = grid.transform(atoms, unit) if has_atoms else 0.0, grid.transform(density, unit)
            single = spread + moved + claim.mass_at_origin * math.exp(-unit) if claim.atoms[0].size else spread
            if not single[0].real > 0:
                raise UnsuitableError("a term is too narrow for the grid")
            log_unit = self.mean_count * (unit + math.log(single[0].real))
            whole = single * (1 / single[0].real)
            whole = whole if self.mean_count == 1 else whole ** int(self.mean_count)
        else:
            moved = grid.transform_less_mass(atoms) if has_atoms else 0.0
            spread = grid.transform_less_mass(density)
            logs = self.log_generating(moved + spread - lost)
            whole = exp_or_zero(logs - (log_unit := float(logs[0].real)))
            moved, spread = moved + atoms.values.sum(), spread + density.values.sum()
        if not with_parts:
            return Spectrum(log_unit, whole, 0.0, 0.0)
        # The series are in the transform of an atom away from the origin, given that the claim is on one.
        z = moved * (math.exp(min(unit, 700)) / (claim.atoms[1].sum() - claim.mass_at_origin)) if has_atoms else 0.0
        none, one = (_horner(series * math.exp(min(-log_unit, 700)), z) for series in self.series)
        return Spectrum(log_unit, whole, none, one * spread * math.exp(min(unit, 700)))


def exp_or_zero(logs: Numbers) -> Numbers:
    """A complex exponential is costly, and at most frequencies a large count makes it negligible."""
    out, alive = np.zeros_like(logs), logs.real > math.log(NEGLIGIBLE)
    out[alive] = np.exp(logs[alive])
    return out


def _horner(coefficients: Array, z: Numbers | float) -> Numbers | float:
    return functools.reduce(lambda total, c: total * z + c, coefficients[::-1].tolist(), 0.0)


def _thinned(n: Array, masses: Array, share: float) -> Array:
    """The masses of how many of n are picked, each with the chance `share`."""
    n, masses = n[masses > NEGLIGIBLE][:, None], masses[masses > NEGLIGIBLE]
    if not n.size:
        return np.empty(0)
    mean = n.max() * share
    k = np.arange(min(n.max(), mean + 10 * math.sqrt(mean) + 25) + 1 if share else 1)
    if k.size * n.size > 2**22:
        raise UnsuitableError("too many claims are on atoms")
    gammaln, rest = scipy.special.gammaln, np.maximum(n - k, 0)
    logs = gammaln(n + 1) - gammaln(k + 1) - gammaln(rest + 1) + scipy.special.xlogy(k, share)
    picked = masses @ np.where(k <= n, np.exp(logs + scipy.special.xlog1py(rest, -share)), 0.0)
    picked = picked[: np.flatnonzero(picked > NEGLIGIBLE).max(initial=-1) + 1]
    if picked.size > _MAX_ON_ATOMS:
        raise UnsuitableError("too many claims are on atoms")
    return picked
