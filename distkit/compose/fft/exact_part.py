"""The outcomes of a sum in which at most one claim is off the atoms.

They hold its atoms and the jumps of its density, which no grid resolves. So they are taken out of the transform, and
worked out exactly.
"""

import functools
import math

import attrs
import numpy as np

from distkit.compose.atom_sums import NO_ATOMS, Atoms, add_atoms, merge_near
from distkit.compose.base import Composite
from distkit.compose.fft.claims import Claim, Density, UnsuitableError
from distkit.compose.fft.total import Line
from distkit.compose.kinds import Kind
from distkit.distribution.base import Continuous, Distribution
from distkit.distribution.query import Query, weighted
from distkit.integrate.integral import Integral
from distkit.integrate.scan import Region
from distkit.numerics.arrays import Array
from distkit.numerics.decimals import Spacing
from distkit.numerics.steps import merged

#: An atom below this mass is dropped. Even the most that are allowed add up to less than 1e-6 of a tail of 1e-9.
_LEAST_ATOM, _MAX_ATOMS = 1e-20, 2**17
#: Each shift of a claim's density costs one call of it for every value. The lighter ones are left on the grid.
_MAX_SHIFTS = 400
#: No heavier atom is left on the grid, however many there are. It is the least tail that a compound promises.
_MOST_ON_GRID = 1e-9
_ONE: Atoms = np.zeros(1), np.ones(1)


class ExactPart:
    """Positions are measured from the sum's origin. A shift's mass is per unit of the mass of its line's density."""

    def __init__(self, lines: list[Line], spacing: Spacing | None) -> None:
        self.spacing, self.atoms = spacing, NO_ATOMS
        #: For each line, the shifts of its density that are taken out, and those that go back on the grid.
        self.shifts, self.left_on_grid = [NO_ATOMS] * len(lines), [NO_ATOMS] * len(lines)
        if sum(line.is_fixed and not line.claim.atoms[0].size for line in lines) > 1:
            return
        none, one = np.array([[series.sum() for series in line.series] for line in lines]).T
        others = np.array([np.delete(none, k).prod() for k in range(len(lines))])
        if none.prod() + others @ one < _LEAST_ATOM:
            return
        nones, ones = zip(*map(self._of_line, lines), strict=True)
        before = [_ONE]
        for atoms in nones:
            before.append(self._add(before[-1], atoms))
        self.atoms, after, shifts = before[-1], _ONE, list[Atoms]()
        for k in reversed(range(len(lines))):
            shifts.insert(0, self._add(self._add(before[k], ones[k]), after))
            after = self._add(after, nones[k])
        self._choose_shifts(shifts)

    @property
    def is_empty(self) -> bool:
        return not any(x.size for x, _ in (self.atoms, *self.shifts))

    def _of_line(self, line: Line) -> tuple[Atoms, Atoms]:
        """Its atoms, and the shifts of its density."""
        x, masses = line.claim.atoms[0] - line.claim.origin, line.claim.atoms[1]
        single, power = (x[x != 0], masses[x != 0] / masses[x != 0].sum()), _ONE
        size = max(series.size for series in line.series)
        series = np.array([np.pad(each, (0, size - each.size)) for each in line.series])
        terms: tuple[list[Atoms], list[Atoms]] = [NO_ATOMS], [NO_ATOMS]
        last_size = 1
        for k in range(size):
            weight, pairs = series[:, k:].max(), power[0].size * single[0].size
            # Limits with no common step give ever more and ever lighter atoms, which the grid takes as a density.
            is_sparse = pairs > _MAX_ATOMS and power[0].size > 2 * last_size
            if is_sparse and weight * power[1].max() * min(k * single[1].max(), 1) < _MOST_ON_GRID:
                line.series = line.series[0][:k], line.series[1][:k]
                break
            last_size, power = power[0].size, self._add(power, single, weight) if k else power
            for found, chance in zip(terms, series[:, k], strict=True):
                found.append((power[0], chance * power[1]))
        none, one = (self._tidy(merged(*map(np.concatenate, zip(*found, strict=True)))) for found in terms)
        return none, one

    def _add(self, first: Atoms, second: Atoms, weight: float = 1.0) -> Atoms:
        if first[0].size * second[0].size > 16 * _MAX_ATOMS:
            raise UnsuitableError("it has too many atoms")
        return self._tidy(add_atoms(first, second, rough=False, spacing=self.spacing), weight)

    def _tidy(self, atoms: Atoms, weight: float = 1.0) -> Atoms:
        x, masses = atoms if self.spacing else merge_near(atoms)
        if np.count_nonzero(is_kept := masses * weight > _LEAST_ATOM / 100) > _MAX_ATOMS:
            raise UnsuitableError("it has too many atoms")
        return x[is_kept], masses[is_kept]

    def _choose_shifts(self, shifts: list[Atoms]) -> None:
        """Those that hold the largest share of the shifts' own tail beyond them, since a tail's error is relative."""
        x, masses = map(np.concatenate, zip(*shifts, strict=True))
        order = np.argsort(x)
        beyond = np.empty_like(masses)
        beyond[order] = np.minimum(np.cumsum(masses[order]), np.cumsum(masses[order][::-1])[::-1])
        shares = masses / (beyond + 1e-9)
        least = max(np.sort(shares)[-_MAX_SHIFTS:].min(initial=math.inf), 1e-9) if x.size else 0.0
        chosen = np.split(shares >= least, np.cumsum([each[0].size for each in shifts])[:-1])
        self.shifts = [(x[k], masses[k]) for (x, masses), k in zip(shifts, chosen, strict=True)]
        self.left_on_grid = [(x[~k], masses[~k]) for (x, masses), k in zip(shifts, chosen, strict=True)]


@attrs.frozen(slots=False, repr=False, eq=False)
class OffAtoms(Composite):
    """The law of a claim, given that it is not on an atom."""

    claim: Claim

    _has_atoms = _dk_is_atomic = False
    points = ()

    def _kind(self, operands: tuple[Distribution, ...]) -> Kind:
        return Continuous

    @property
    def support(self) -> tuple[float, float]:
        return min(each.low for each in self.claim.densities), max(each.high for each in self.claim.densities)

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        tail = np.minimum(self.claim.tail(x, upper) / self.claim.weight, 1.0)
        return np.log(tail) if log else tail

    def _density(self, x: Array, log: bool) -> Array:
        density = self.claim.density(x) / self.claim.weight
        return np.log(density) if log else density

    def _dk_kinks(self) -> Array:
        ends = np.unique([(each.low, each.high) for each in self.claim.densities])
        return ends[np.isfinite(ends)]  # type: ignore[no-any-return]

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        def over(density: Density) -> Integral:
            integrand = weighted(query.g, lambda y: np.log(density(y) / self.claim.weight), False, query.what)
            breaks = np.append(self.claim.points + self.claim.origin, query.breakpoints)
            return query.integrate(integrand, Region(density.low, density.high, breaks=breaks), pole_allowed=True)

        return functools.reduce(Integral.__add__, map(over, self.claim.densities))

    def _describe(self) -> str:
        return "a claim"
