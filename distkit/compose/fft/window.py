"""The tails of a sum over one range of x, from a grid, with their error from a grid of twice the step.

Rounding in an FFT is relative to the largest mass, so the masses are tilted toward the tail that is wanted (Grübel
and Hermesmeier 1999, "Computation of compound distributions I: aliasing errors and exponential tilting").
"""

import functools
import math
from typing import NamedTuple

import attrs
import numpy as np
import scipy

from distkit.compose.atom_sums import Atoms
from distkit.compose.fft.claims import MIDWAY, NO_WEIGHTS, UnsuitableError, Weights
from distkit.compose.fft.exact_part import ExactPart
from distkit.compose.fft.total import Grid, Line, Spectrum
from distkit.numerics.arrays import Array, compress

#: The largest grid takes about 150 MB.
MAX_SIZE = 2**21
TOO_FINE = "it has kinks or peaks that are too fine for a grid"
#: Claims are kept for this many nodes beyond the cutoff, since the cut disturbs the nodes just below it.
_MARGIN = 48
#: The midpoint rule's corrections (Euler-Maclaurin), which turn a running sum of masses into a tail.
_CORRECTION = np.array([-17 / 5760, 1 / 24 + 51 / 5760, -1 / 24 - 51 / 5760, 17 / 5760])
#: Column k has the weight of node k - 2 in an interpolation, as a polynomial in the place between nodes 0 and 1.
_LAGRANGE = np.linalg.inv(np.vander(np.arange(6) - 2.0, increasing=True))


@attrs.frozen(eq=False)
class Window:
    """Values halfway between the nodes of a grid, from `start` on, of what the exact part leaves of the sum."""

    start: float
    step: float
    #: The lower and the upper tail.
    tails: tuple[Array, Array]
    #: At every second node: where it is, each tail's error, and the density with its error.
    x: Array
    errors: tuple[Array, Array]
    density: Array
    density_error: Array

    def tail(self, x: Array, upper: bool) -> Array:
        place = (x - self.start) / self.step
        cell = np.floor(place).clip(2, self.tails[0].size - 4)
        values = self.tails[upper][cell.astype(np.intp)[:, None] + np.arange(-2, 4)]
        # The differences are interpolated, so that the rounding of the weights does not touch the leading digits.
        coefficients = ((values - values[:, 2:3]) @ _LAGRANGE.T).T
        return values[:, 2] + np.polynomial.polynomial.polyval(place - cell, coefficients, tensor=False)  # type: ignore[no-any-return]

    def error(self, x: Array, upper: bool) -> Array:
        return self.errors[upper].take(np.rint((x - self.x[0]) / (2 * self.step)).astype(np.intp), mode="clip")  # type: ignore[no-any-return]


class _OnGrid(NamedTuple):
    """A line's claim, the mass of it that is left out, and those shifts of its density that the exact part leaves."""

    line: Line
    atoms: Weights
    density: Weights
    shifts: Weights
    lost: float

    @classmethod
    def of(cls, line: Line, shifts: Atoms, step: float, cutoff: float) -> "_OnGrid":
        (atoms, lost_atoms), (density, lost) = (
            line.claim.atom_weights(step, cutoff),
            line.claim.density_weights(step, cutoff),
        )
        x, masses = compress(shifts[0] <= cutoff, *shifts)
        return cls(line, atoms, density, Weights.of(x / step, masses), lost + lost_atoms)

    def coarser(self) -> "_OnGrid":
        return self._replace(atoms=self.atoms.coarser(), density=self.density.coarser(), shifts=self.shifts.coarser())


def _masses(grid: Grid, on_grid: list[_OnGrid], first: int, with_parts: bool) -> Array:
    """On the nodes from `first` on."""
    spectra = (each.line.spectrum(grid, each.atoms, each.density, each.lost, with_parts) for each in on_grid)
    total = functools.reduce(Spectrum.times, spectra)
    rest = total.whole - total.none - total.one
    for each in on_grid:
        if each.shifts is not NO_WEIGHTS:
            rest += grid.transform(each.shifts, total.log_unit) * grid.transform(each.density)
    masses = np.roll(scipy.fft.irfft(rest, grid.size), -first)
    masses *= np.exp(np.minimum(total.log_unit - grid.tilt * grid.step * (first + np.arange(grid.size)), 600))
    if not np.isfinite(masses).all():
        raise UnsuitableError("its transform overflows")
    return masses


def solve(
    lines: list[Line], exact: ExactPart, weight: float, grid: Grid, low: float, high: float, cutoff: float
) -> Window:
    """The window from `low` to `high`, on a grid that starts just below it. `weight` is all the mass on the grid."""
    cutoff += _MARGIN * grid.step
    if max(min(line.claim.top, cutoff) - min(line.claim.bottom, 0) for line in lines) > MAX_SIZE * grid.step:
        raise UnsuitableError(TOO_FINE)
    on_grid = [
        _OnGrid.of(line, moved, grid.step, cutoff) for line, moved in zip(lines, exact.left_on_grid, strict=True)
    ]
    # A claim that is left out takes the sum past the window.
    beyond = -math.expm1(sum(each.line.log_generating(np.array([-each.lost]))[0] for each in on_grid if each.lost))
    for each, (_, taken), (x, left) in zip(on_grid, exact.shifts, exact.left_on_grid, strict=True):
        beyond += left[x > cutoff].sum() * (each.line.claim.weight - each.lost) - taken.sum() * each.lost
    first = 2 * math.floor(low / grid.step / 2) - 16
    count = min(2 * math.ceil(high / grid.step / 2) + 16 - first, grid.size)
    coarse = Grid(2 * grid.step, grid.size // 2, grid.tilt), [each.coarser() for each in on_grid], first // 2
    results = [
        _tails(_masses(*job, not exact.is_empty), count // k, weight, beyond if grid.tilt > 0 else None)
        for k, job in ((1, (grid, on_grid, first)), (2, coarse))
    ]

    (masses, *tails), (coarse_masses, *coarse_tails), step = *results, grid.step
    # Midway between two nodes of the coarse grid lies an odd node of the fine one.
    below, above = (
        _error(np.convolve(fine, MIDWAY)[3::2][: rough.size], rough)
        for fine, rough in zip(tails, coarse_tails, strict=True)
    )
    x, density = step * np.arange(first + 1, first + 2 * below.size, 2, dtype=np.float64), masses[::2] / step
    density_error = _error(density, coarse_masses / (2 * step))
    return Window(step * (first + 0.5), step, (tails[0], tails[1]), x, (below, above), density, density_error)


def _tails(masses: Array, count: int, weight: float, beyond: float | None) -> tuple[Array, Array, Array]:
    """The first masses, and both tails halfway to the next node.

    Rounding grows toward the end that the tilt weighs least, so the sum starts from the other one.
    """
    correction = np.convolve(masses[: count + 2], _CORRECTION)[2:][:count]
    if beyond is None:
        below = np.cumsum(masses[:count]) + correction
        return masses[:count], below, weight - below
    above = beyond + np.append(np.cumsum(masses[:0:-1])[::-1], 0.0)[:count] - correction
    return masses[:count], weight - above, above


def _error(fine: Array, coarse: Array) -> Array:
    """Halving the step cuts the error to a quarter at a kink, and to 1/64 elsewhere.

    The difference can pass through 0 by chance, so each node takes the largest one near it.
    """
    gap = np.pad(np.abs(fine - coarse), 2, mode="edge")
    return functools.reduce(np.maximum, (gap[k:][: fine.size] for k in range(5))) / 3  # type: ignore[no-any-return]
