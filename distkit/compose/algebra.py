"""Laws as things to multiply: the product of two is the law of the sum of their draws.

A count's generating function, evaluated in this algebra, is a compound distribution.
"""

import math
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.compose.atom_sums import NO_ATOMS, REMEDY, Atoms, add_atoms, merge_near
from distkit.compose.convolution import convolved_tail
from distkit.compose.part import Part
from distkit.compose.tail_fit import Request, fit_table
from distkit.compose.tail_table import TailTable
from distkit.distribution.expectation import loses_digits
from distkit.errors import NumericalError
from distkit.numerics.arrays import LONG_BLOCK, Array, spans
from distkit.numerics.decimals import Spacing
from distkit.numerics.doubles import EPS, ulp
from distkit.numerics.steps import merged

#: Tails at which to look first. A sum's tail at its terms' summed quantiles is at most twice theirs.
_TAILS = np.exp(-np.array([0.7, 1.2, 2, 3, 5, 7, 10, 14, 18, 23, 28, 34, 40, 46, 52, 58, 64]))
#: The most first points, and the most kinks, that a table is given. Its refinement finds any others that matter.
_MAX_QUANTILES, _MAX_KINKS = 100, 48
#: Values of one product, times the panels that each integrates over: about ten seconds' worth.
_MAX_WORK, _MAX_COPIES = 1e7, 1e5


@attrs.frozen
class Precision:
    rtol: float
    #: Mass below this may be misplaced.
    cut: float
    #: Whether atoms may go through an FFT, and merge with those that differ by rounding.
    rough: bool = False
    #: Set if the atoms are decimals, which add as whole multiples of their step.
    spacing: Spacing | None = None

    def no_finer_than(self, parts: Iterable[Part]) -> "Precision":
        """A part that is itself a table has small steps between its panels, which a finer table would try to fit."""
        return attrs.evolve(self, rtol=max(self.rtol, *(part.limits(True).table_rtol for part in parts)))


@attrs.frozen(eq=False)
class Measure:
    """Atoms, plus `weight` times a continuous law. `kinks` are where that may not be smooth, each with a weight."""

    precision: Precision
    atoms: Atoms = NO_ATOMS
    weight: float = 0.0
    table: TailTable | None = None
    kinks: Atoms = NO_ATOMS
    ends: tuple[float, float] = (math.inf, -math.inf)
    #: The absolute error of each tail of the table, from a user's hook that is one minus the other.
    noise: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def of(cls, part: Part, precision: Precision) -> "Measure":
        x, masses = part.law.atoms
        atoms = _trimmed((x, masses), precision)
        if part.law.is_atomic:
            return cls(precision, atoms)
        weight = part.mass_off_atoms()
        if weight <= precision.cut:
            return cls(precision, atoms)
        noise = part.limits(False).noise / weight, part.limits(True).noise / weight

        floor = [
            own + EPS * loses_digits(side) / weight
            for own, side in zip(noise, (part.law.lower, part.law.upper), strict=True)
        ]

        def tails(at: Array, upper: bool) -> tuple[Array, Array]:
            on_atoms = part.tail_on_atoms(at, upper)
            return (part.tail(at, upper) - on_atoms) / weight, 4 * EPS * on_atoms / weight + floor[upper]

        quantiles = [part.quantile(np.append(_TAILS, [*(_TAILS * weight), 1e-300]), upper) for upper in (False, True)]
        # An end that was not declared shows as a quantile that has stopped moving.
        ends = (
            part.low if math.isfinite(part.low) else quantiles[0][-1],
            part.high if math.isfinite(part.high) else quantiles[1][-1],
        )
        kinks, heaviest = part.law.kinks[:: part.law.kinks.size // 1000 + 1], x[np.argsort(-masses)[:_MAX_KINKS]]
        marks = np.concatenate([part.law.points, kinks, [part.low, part.high], heaviest])
        marks = np.unique(marks[np.isfinite(marks)])
        brackets = np.concatenate([*quantiles, marks])
        cut = precision.cut / weight
        table = fit_table(Request(tails, brackets, marks, ends, (0.0, 0.0), precision.rtol / 4, min(cut, 1e-4)))
        return cls(precision, atoms, weight, table, (marks, np.full(marks.size, weight)), ends, noise)

    def __mul__(self, other: "Measure") -> "Measure":
        return combine([(1.0, self, other)], self.precision).normalised()

    def __pow__(self, exponent: int) -> "Measure":
        if exponent < 2:
            return self if exponent else self._one
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def polynomial(self, coefficients: ArrayLike) -> "Measure":
        """The mixture of this measure's powers, in about 2√n products for degree n.

        Paterson and Stockmeyer 1973, "On the number of nonscalar multiplications necessary to evaluate polynomials".
        """
        shares = np.trim_zeros(np.asarray(coefficients, dtype=np.float64), "b")
        stride = max(math.isqrt(shares.size), 1) if shares.size > 2 else 2
        later = np.cumsum(shares[::-1])[::-1]
        powers = [self._one, self]
        for k in range(2, min(stride, shares.size - 1) + 1):
            # A power that has little weight may misplace a larger share of its own mass.
            precision = attrs.evolve(self.precision, cut=self.precision.cut / later[k])
            powers.append(combine([(1.0, powers[k // 2], powers[k - k // 2])], precision))
        total = None
        for start in reversed(range(0, shares.size, stride)):
            terms = [
                (share, power, self._one) for share, power in zip(shares[start : start + stride], powers, strict=False)
            ]
            total = combine(terms if total is None else [*terms, (1.0, total, powers[stride])], self.precision)
        assert total is not None
        return total.normalised()

    def normalised(self) -> "Measure":
        total = self.weight + self.atoms[1].sum()
        return attrs.evolve(self, atoms=(self.atoms[0], self.atoms[1] / total), weight=self.weight / total)

    @property
    def _one(self) -> "Measure":
        return Measure(self.precision, (np.zeros(1), np.ones(1)))

    def _end(self, upper: bool) -> tuple[float, float]:
        """Where the law ends, and the ulp there. For an end far beyond the table, the ulp at the median."""
        assert self.table is not None
        last, middle = self.table.edges[-2 if upper else 1], self.table.edges[int(self.table.upper.argmax())]
        end = self.ends[upper]
        return end, float(ulp(end if abs(end - last) <= abs(last - middle) else middle))


#: A factor, times the product of two measures.
_Term: TypeAlias = tuple[float, Measure, Measure]


@attrs.frozen
class _Piece:
    """A continuous part of a product: `left`'s table shifted by `right`'s atoms, or convolved with its table."""

    weight: float
    left: Measure
    right: Measure
    convolved: bool

    def tail(self, s: Array, upper: bool, rtol: float, atol: Array) -> Array:
        inner, outer = self.left.table, self.right.table
        assert inner is not None
        if self.convolved:
            assert outer is not None
            if outer.edges.size > inner.edges.size:
                inner, outer = outer, inner
            return convolved_tail(inner, outer, s, upper, rtol, atol)
        x, masses = self.right.atoms
        total = np.zeros_like(s)
        for span in spans(x.size, max(LONG_BLOCK // s.size, 1)):
            tails = inner.quick_tail((s - x[span, None]).reshape(-1), upper).reshape(-1, s.size)
            total += (masses[span, None] * tails).sum(axis=0)
        return total / masses.sum()  # type: ignore[no-any-return]

    @property
    def work(self) -> float:
        if self.left.table is None or self.right.table is None or not self.convolved:
            return self.right.atoms[0].size / 10  # a shift is one lookup, where a panel is several
        return min(self.left.table.edges.size, self.right.table.edges.size)

    def quantiles(self, upper: bool) -> Array:
        """Rough ones at `_TAILS`: the sums of those of the two terms."""
        assert self.left.table is not None
        if self.convolved:
            assert self.right.table is not None
            offsets = self.right.table.quantile(_TAILS, upper)
        else:
            x, masses = (column[:: -1 if upper else 1] for column in self.right.atoms)
            offsets = x.take((np.cumsum(masses) / masses.sum()).searchsorted(_TAILS), mode="clip")
        return self.left.table.quantile(_TAILS, upper) + offsets

    def end(self, upper: bool) -> tuple[float, float]:
        end, rounding_error = self.left._end(upper)
        other = self.right._end(upper) if self.convolved else (self.right.atoms[0][-1 if upper else 0], 0.0)
        return end + other[0], 2 * (rounding_error + other[1])

    def kinks(self) -> Atoms:
        x, importance = self.left.kinks
        y, shares = self.right.kinks if self.convolved else _heaviest(self.right.atoms)
        # Convolving smooths a kink, so it matters less each time.
        weights = np.outer(importance, shares) * (0.03 if self.convolved else 1)
        return np.add.outer(x, y).reshape(-1), weights.reshape(-1)


def combine(terms: Sequence[_Term], precision: Precision) -> Measure:
    """The sum of the terms, tabulated once, so that the next product costs no more than this one."""
    atoms, pieces, kinks = [NO_ATOMS], [], [NO_ATOMS]
    for factor, left, right in terms:
        x, masses = add_atoms(left.atoms, right.atoms, rough=precision.rough, spacing=precision.spacing)
        atoms.append((x, factor * masses))
        for piece in (
            _Piece(factor * left.weight * right.weight, left, right, True),
            _Piece(factor * left.weight * right.atoms[1].sum(), left, right, False),
            _Piece(factor * right.weight * left.atoms[1].sum(), right, left, False),
        ):
            if piece.weight > precision.cut / 100:
                pieces.append(piece)
                at, importance = piece.kinks()
                kinks.append((at, factor * importance))
    kept = _trimmed(merged(*map(np.concatenate, zip(*atoms, strict=True))), precision)
    if not pieces:
        return Measure(precision, kept)

    weight = sum(piece.weight for piece in pieces)
    cut = min(precision.cut / weight, 1e-4)
    noise = [max(max(piece.left.noise[side], piece.right.noise[side]) for piece in pieces) for side in (0, 1)]

    work_per_value = sum(piece.work for piece in pieces)
    # Each shifted copy of a kink needs panels of its own, so with very many the limit is as good as reached.
    copies = sum(p.left.kinks[0].size * p.right.atoms[0].size for p in pieces if not p.convolved)
    work = _MAX_WORK * (copies > _MAX_COPIES)

    def tails(s: Array, upper: bool) -> tuple[Array, Array]:
        nonlocal work
        work += s.size * work_per_value
        if work > _MAX_WORK:
            raise NumericalError(f"a sum has too many kinks and atoms to tabulate; {REMEDY}")
        total, rtol = np.zeros_like(s), precision.rtol / 2
        # The cheap pieces go first, since the more they add up to, the more absolute error the others may have.
        for piece in sorted(pieces, key=lambda piece: piece.convolved):
            atol = (rtol / 4 * total + (cut / 1e3 + noise[upper] / 100) * weight) / piece.weight
            total += piece.weight * piece.tail(s, upper, rtol, atol)
        return total / weight, np.full_like(s, noise[upper])

    quantiles = np.unique([piece.quantiles(upper) for piece in pieces for upper in (False, True)])
    quantiles = np.append(quantiles[:: quantiles.size // _MAX_QUANTILES + 1], quantiles[-1])
    (low, low_rounding), (high, high_rounding) = min(p.end(False) for p in pieces), max(p.end(True) for p in pieces)
    marks, importance = _heaviest(merge_near(merged(*map(np.concatenate, zip(*kinks, strict=True)))))
    matters = importance > precision.cut
    reach = quantiles[-1] - quantiles[0]
    brackets = np.append(quantiles, [max(low, quantiles[0] - reach), min(high, quantiles[-1] + reach)])
    table = fit_table(
        Request(tails, brackets, marks[matters], (low, high), (low_rounding, high_rounding), precision.rtol, cut)
    )
    return Measure(
        precision, kept, weight, table, (marks[matters], importance[matters]), (low, high), (noise[0], noise[1])
    )


def _heaviest(atoms: Atoms) -> Atoms:
    chosen = np.sort(np.argsort(-atoms[1], kind="stable")[:_MAX_KINKS])
    return atoms[0][chosen], atoms[1][chosen]


def _trimmed(atoms: Atoms, precision: Precision) -> Atoms:
    """Without the atoms at either end that hold too little to matter."""
    x, masses = merge_near(atoms) if precision.rough and not precision.spacing else atoms
    least = precision.cut / 100
    kept = (np.cumsum(masses) > least) & (np.cumsum(masses[::-1])[::-1] > least) & (masses > 0)
    return x[kept], masses[kept]
