"""A sum by FFT as a distribution: its atoms, the shifts of single claims, and a table of the rest."""

import math
from typing import NamedTuple

import numpy as np

from distkit.compose.atomic import Atomic
from distkit.compose.fft.claims import UnsuitableError
from distkit.compose.fft.exact_part import ExactPart, OffAtoms
from distkit.compose.fft.sweep import Sweep, Target
from distkit.compose.fft.total import Line
from distkit.compose.mixture import Mixture
from distkit.compose.shifted import Shifted
from distkit.compose.tabulated import Tabulated
from distkit.compose.tail_fit import Request, fit_table
from distkit.distribution.base import Distribution
from distkit.errors import NumericalError
from distkit.numerics.arrays import Array, Mask
from distkit.numerics.decimals import Spacing
from distkit.numerics.doubles import ulp
from distkit.numerics.elementwise import patch

#: The first edges of the table are at the quantiles of these tails.
_TAILS = np.exp(-np.array([0.7, 1.2, 2, 3, 5, 7, 10, 14, 18, 23, 28, 34, 40]))


class ByFFT:
    """The total of each term's count of claims. Anything here may raise `UnsuitableError`."""

    def __init__(
        self,
        terms: list[tuple[Distribution | int, Distribution]],
        support: tuple[float, float],
        spacing: Spacing | None,
        target: Target,
    ) -> None:
        lines = [Line(count, severity, target.rtol, len(terms)) for count, severity in terms]
        self.support, self.origin = support, math.fsum(line.claim.origin * line.mean_count for line in lines)
        exact = ExactPart(lines, None if self.origin else spacing)
        x, masses = exact.atoms
        x = spacing.rounded(x + self.origin, np.abs(x) + abs(self.origin)) if spacing else x + self.origin
        self.atoms = x.clip(*support), masses
        #: Each claim whose density is shifted exactly, and the shifts.
        self.shifted = [
            (line.claim, x + (self.origin - line.claim.origin), masses)
            for line, (x, masses) in zip(lines, exact.shifts, strict=True)
            if x.size
        ]
        self._shares = [math.fsum(masses), *(math.fsum(masses) * claim.weight for claim, _, masses in self.shifted)]
        weight = 1 - math.fsum(self._shares)
        self.sweep = Sweep(lines, exact, weight, target) if weight > 1e-15 else None  # less is rounding

    def tabulated(self) -> "Table":
        parts: list[Distribution] = [
            Shifted(Atomic(x, masses, False), OffAtoms(claim)) for claim, x, masses in self.shifted
        ]
        shares, unresolved = self._shares[1:], np.empty(0)
        if self.atoms[0].size:
            parts, shares = [Atomic(*self.atoms, False), *parts], self._shares.copy()
        if self.sweep:
            parts.append(_tabulated(self.sweep, self.origin, self.support, self.sweep.target.rtol / 5))
            shares.append(self.sweep.weight)
            unresolved = _unresolved(self.sweep, self.sweep.target.density_rtol) + self.origin
        return Table(parts[0] if len(parts) == 1 else Mixture(parts, shares), unresolved)


class Table(NamedTuple):
    """`dist` has the sum's tails. Between each pair of `unresolved` edges, its density has too few digits."""

    dist: Distribution
    unresolved: Array

    def is_unresolved(self, x: Array) -> Mask:
        return self.unresolved.searchsorted(x) % 2 == 1  # type: ignore[no-any-return]


def _tabulated(sweep: Sweep, origin: float, support: tuple[float, float], rtol: float) -> Tabulated:
    segments, weight = sweep.segments[::-1], sweep.weight
    edges = np.array([*(segment.low for segment in segments), sweep.top])

    def tails(at: Array, upper: bool) -> tuple[Array, Array]:
        x = at - origin
        index = edges.searchsorted(x, side="right") - 1
        values, errors = np.where((index < 0) == upper, weight, 0.0), np.zeros_like(x)
        for k in np.unique(index[(index >= 0) & (index < len(segments))]).tolist():
            patch(values, index == k, segments[k].window.tail, x, upper)
            patch(errors, index == k, segments[k].window.error, x, upper)
        whole = sweep.nearer_tail(x, *(values, weight - values)[:: -1 if upper else 1])
        return values / weight, np.maximum(errors, sweep.tolerance(whole) / 30) / weight

    # The table ends at the last bracket whose tail is well above its error, so several lie near the deepest.
    brackets, levels = [edges], np.append(weight * _TAILS, sweep.deepest * np.array([1.5, 5, 20]))
    for k, (low, window) in enumerate(segments):
        inside = slice(*window.x.searchsorted([low, edges[k + 1]]))
        x, below, above = window.x[inside], *(window.tails[upper][1::2][inside] for upper in (False, True))
        if x.size:
            places = np.append(below.searchsorted(levels), (-above).searchsorted(-levels))
            brackets.append(x.take(places, mode="clip"))
    rounding = 4 * float(ulp(origin)) if origin else 0.0
    seams, cut = edges[1:-1] + origin, min(sweep.deepest / weight, 1e-4)
    request = Request(tails, np.concatenate(brackets) + origin, seams, support, (rounding, rounding), rtol, cut)
    try:
        return Tabulated(fit_table(request), np.empty(0))
    except NumericalError as error:
        raise UnsuitableError(str(error)) from None


def _unresolved(sweep: Sweep, rtol: float) -> Array:
    """The edges of the stretches in which the density is not good to `rtol`: beside kinks, and near the lower end.

    Where it is small beside the slope of a typical tail, in a valley or past the promised tails, its error is absolute.
    """
    stretches, high = [], sweep.top
    for low, window in sweep.segments:
        x, tail = window.x, np.minimum(*(each[1::2] for each in window.tails))
        is_rough = window.density_error > rtol * np.maximum(window.density, 1e-2 * tail / (high - low))
        is_rough &= (tail > sweep.target.least) & (x >= low) & (x <= high)
        change = np.flatnonzero(np.diff(is_rough, prepend=False, append=False))
        stretches.append((x[0] + (2 * change - 2.0) * window.step).clip(low, high))
        high = low
    # Below the last window, an atom may still keep the tail above what is promised.
    has_atom = sweep.exact.atoms[1][sweep.exact.atoms[0] <= high].sum() > sweep.target.least
    return np.concatenate(
        [[0.0, high] if has_atom and not any(x.size for x, _ in sweep.exact.shifts) else [], *stretches[::-1]]
    )
