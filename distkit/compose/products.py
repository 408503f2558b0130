"""Products and ratios of independent distributions."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np
from numpy.random import Generator

from distkit.compose.atom_sums import Atoms
from distkit.compose.atomic import Atomic, Constant
from distkit.compose.base import Rewritten, cached, draws_of, is_plugged
from distkit.compose.between_atoms import without_atoms
from distkit.compose.closed_forms import closed_form, joined
from distkit.compose.kinds import as_kind, common_kind, kind_of
from distkit.compose.log_sizes import NEGLIGIBLE
from distkit.compose.mixture import Mixture
from distkit.compose.nesting import note_flattened
from distkit.compose.part import Part, at
from distkit.compose.product_moments import central_moment, product_of_moments
from distkit.compose.scaled import MAX_SCALES, Scaled
from distkit.compose.signed_tables import DEEPEST, TABLE_RTOL, SignedTables
from distkit.compose.tabulated import numeric_limits
from distkit.compose.totals import Total, few_without_table, unless_refused
from distkit.distribution.base import Continuous, Distribution
from distkit.distribution.far_tails import with_cut_list, with_far_tails
from distkit.distribution.limits import Limits
from distkit.distribution.query import Query
from distkit.errors import NumericalError
from distkit.integrate.integral import Integral
from distkit.numerics.arrays import Array, quietly, real_array
from distkit.numerics.decimals import Spacing
from distkit.numerics.steps import merged

T = TypeVar("T")

#: A product promises 1e-8 down to this tail, as a sum does.
_LEAST_TAIL = 1e-12
#: Pairs of atoms that are sorted in about a second.
_MAX_PAIRS = 2**23
#: Up to this many atoms, each makes a component of its own, which keeps all that the other factor knows of itself.
_FEW_ATOMS, _FEW_BESIDE_A_LATTICE = 4, 256
#: A log this many spreads from 0 is rounded by 1e-12 of one.
_MAX_LOG_OVER_SPREAD = 5e3


class Factor(NamedTuple):
    dist: Distribution
    divides: bool

    @property
    def multiplier(self) -> Distribution:
        return 1 / self.dist if self.divides else self.dist


def multiply(left: Distribution, right: Distribution, divides: bool) -> Distribution:
    """left * right, or left / right for a `right` with no mass at 0."""
    if isinstance(right, Constant) and not is_plugged(right):
        return left / right.value if divides else left * right.value
    if isinstance(left, Constant) and not is_plugged(left):
        return left.value / right if divides else left.value * right
    first = _factors(left)
    second = tuple(Factor(each.dist, each.divides != divides) for each in _factors(right))
    factors = joined(first, second, _closed_form)
    if len(factors) == 1:
        return factors[0].multiplier
    kind = (Continuous if kind_of(left) is Continuous else None) if divides else common_kind((left, right))
    return note_flattened(as_kind(Product(factors), kind), [(left, len(first) > 1), (right, len(second) > 1)])


def _factors(dist: Distribution) -> tuple[Factor, ...]:
    return dist.factors if isinstance(dist, Product) and dist.inverter is None else (Factor(dist, False),)


def _closed_form(first: Factor, second: Factor) -> Factor | None:
    hook = "_multiplied_by" if first.divides == second.divides else "_divided_by"
    closed = None if first.divides > second.divides else closed_form(first.dist, hook, second.dist)
    return None if closed is None else Factor(closed, first.divides)


@attrs.frozen
class _Operation:
    """One multiplication or division, the same for atoms and for draws. Decimals give the nearest double."""

    divides: bool
    left: Spacing | None = None
    right: Spacing | None = None

    @property
    def spacing(self) -> Spacing | None:
        if self.divides or not (self.left and self.right):
            return None
        step = self.left.step * self.right.step
        # Beyond this, a power of ten is not a double.
        return Spacing(step, True, self.left.rounds or self.right.rounds) if step.denominator <= 10**22 else None

    def __call__(self, x: Array, y: Array) -> Array:
        out = np.where((x == 0) | (y == 0) & (not self.divides), 0.0, x / y if self.divides else x * y)
        if self.divides and (both := Spacing.common([self.left, self.right])) and both.rounds:
            exact = np.rint(x * both.scale) / np.rint(y * both.scale)
            return np.where(np.abs(exact - out) <= 4e-15 * np.abs(out), exact, out)
        return spacing.rounded(out, np.abs(out)) if (spacing := self.spacing) else out

    def on_atoms(self, left: Atoms, right: Atoms) -> Atoms:
        (x, p), (y, q) = left, right
        if x.size * y.size > _MAX_PAIRS:
            raise NumericalError(
                f"a product of {x.size} and {y.size} atoms is too large to list; `discretize` them more coarsely, or "
                "draw from it"
            )
        return _trimmed(merged(self(x[:, None], y).reshape(-1), np.outer(p, q).reshape(-1)))

    def on_ends(self, left: Atoms, right: Atoms) -> Atoms:
        """The two ends of the support, and at least how much mass each holds."""
        (x, p), (y, q) = left, right
        if self.divides:  # a zero is approached from inside the support
            y, q = (np.array([-0.0, 0.0]), np.zeros(2)) if y[0] < 0 < y[1] else (np.where(y == 0, [0.0, -0.0], y), q)
        corners = self(x[:, None], y)
        masses = np.maximum(np.outer(p, q), np.maximum((p * (x == 0))[:, None], q * (y == 0)))
        ends = np.array([np.nanmin(corners), np.nanmax(corners)])
        return ends, np.array([masses[corners == end].max() for end in ends])


@attrs.frozen(slots=False, repr=False)
class Product(Rewritten):
    factors: tuple[Factor, ...]

    _has_density, _dk_rtol = True, 1e-8

    def __attrs_post_init__(self) -> None:
        """`multiply` sets the kind, since a look at every factor would make a long product quadratic."""

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)

    @property
    def _dk_method_name(self) -> str:  # type: ignore[override]
        count = sum(not part.law.is_atomic for part in self._parts)
        return ("products of the atoms", "a mixture over the atoms", "numeric convolution of the logs")[min(count, 2)]

    @property
    def _dk_operands(self) -> tuple[Distribution, ...]:
        return tuple(factor.dist for factor in self.factors)

    @property
    def _all_have_atoms(self) -> bool:
        return all(part.law.has_atoms for part in self._parts)

    @property
    @quietly
    def _has_atoms(self) -> bool:
        return self._all_have_atoms or any(p.law.has_atoms and p.mass(at(0), True)[0] > -np.inf for p in self._parts)

    def _fold(self, value: Callable[[Part], T], apply: Callable[[_Operation, T, T], T]) -> tuple[T, Spacing | None]:
        """Combines a value from each factor. Atoms are divided once, at the end, so that 1 / 49 * 49 is 1."""

        def step(
            left: tuple[T, Spacing | None], right: tuple[T, Spacing | None], divides: bool
        ) -> tuple[T, Spacing | None]:
            operation = _Operation(divides, left[1], right[1])
            return apply(operation, left[0], right[0]), operation.spacing

        def chain(factors: Iterable[Factor], mixed: bool) -> tuple[T, Spacing | None]:
            parts = [(Part(factor.dist), factor.divides and mixed) for factor in factors]
            total = value(parts[0][0]), None if mixed else parts[0][0].law.spacing
            for part, divides in parts[1:]:
                total = step(total, (value(part), part.law.spacing), divides)
            return total

        if not self._all_have_atoms:
            return chain(self.factors, True)
        above, below = ([factor for factor in self.factors if factor.divides == side] for side in (False, True))
        return step(chain(above, False), chain(below, False), True) if below else chain(above, False)

    @property
    @quietly
    def _ends(self) -> Atoms:
        def ends(part: Part) -> Atoms:
            x = np.array([part.low, part.high])
            return x, part.mass(x) if part.law.has_atoms else np.zeros(2)

        return self._fold(ends, _Operation.on_ends)[0]

    @property
    def support(self) -> tuple[float, float]:
        low, high = self._ends[0].tolist()
        return low, high

    def _dk_spacing(self) -> Spacing | None:
        spacing = self._fold(lambda _: None, lambda *_: None)[1]
        return spacing if self._all_have_atoms else Spacing.of(0.0)

    @quietly
    def _dk_evaluate(self, name: str, x: Any) -> Any:
        values = few_without_table(self, name, x, self._quick_method, super()._dk_evaluate)
        if name in ("pdf", "logpdf", "hazard") and sum(not part.law.is_atomic for part in self._parts) > 1:
            self._require_power_near_zero(real_array(x, "x").astype(np.float64))
        return values

    @cached
    def _sum_of_logs(self) -> Total | None:
        """For positive factors without atoms, if none is so narrow that its log would lose digits."""
        for part in self._parts:
            if part.low < 0 or part.law.has_atoms or part.limits(True).table_rtol:
                return None
            lower, median, upper = np.log(part.law.quartiles)
            if not 1 + abs(median) < _MAX_LOG_OVER_SPREAD * (upper - lower) < math.inf:
                return None
        logs = [(np.log(factor.dist), factor.divides) for factor in self.factors]
        total = sum(-log if divides else log for log, divides in logs)
        return total if isinstance(total, Total) else None

    def _quick_method(self, name: str) -> Callable[[float], float] | None:
        total = unless_refused(lambda: self._sum_of_logs)
        if total is None or (of_logs := total._quick_method(name)) is None:
            return None
        if name in ("ppf", "isf"):
            return lambda p: float(np.exp(of_logs(p)))
        return lambda x: of_logs(float(np.log(x)))

    def _require_power_near_zero(self, x: Array) -> None:
        """Below its tables the density goes on as a power of x, which is wrong for a logarithmic pole."""
        last = math.exp(-DEEPEST) * np.abs(self._dk_setup.law.quartiles).max()
        for sign in np.unique(np.sign(x[(np.abs(x) < last) & (x != 0)])):
            logs = self._equivalent.density(sign * last * np.exp([0.0, 100.0, 200.0]), True)
            if logs[0] > -np.inf and not abs(np.diff(logs, 2)[0]) < 1e-8:
                raise NumericalError(f"the density of {self._dk_label()} cannot be resolved within {last:.0e} of 0")

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return self._fold(lambda part: draws_of(part.dist, count, rng), _Operation.__call__)[0]

    def _build(self) -> Distribution:
        if self._dk_is_atomic:
            return self._of_atoms()
        # Densities go first, into one table. Atoms go last, where they need none.
        first, *others = sorted(self.factors, key=lambda f: (Part(f.dist).law.is_atomic, Part(f.dist).law.has_atoms))
        atomic = [factor for factor in others if Part(factor.dist).law.is_atomic]
        splits = [_Split.of(factor) for factor in others if not Part(factor.dist).law.is_atomic]
        if atomic:
            atoms = functools.reduce(_Operation(False).on_atoms, (_Split.of(factor).atoms for factor in atomic))
            splits.append(_Split(atoms, []))
        total = functools.reduce(_Split.times, splits, _Split.of(first))
        x, masses = total.atoms
        if self._all_have_atoms:  # other than zero, atoms must round as the draws do
            y, listed = self._listed()
            x, masses = merged(np.append(x[x == 0], y[y != 0]), np.append(masses[x == 0], listed[y != 0]))
        pieces = [(weight, piece.multiplier) for weight, piece in total.pieces]
        return _mixed([*pieces, (float(masses.sum()), Atomic(x, masses, False))] if x.size else pieces)

    def _listed(self) -> Atoms:
        return self._fold(_atoms_of, _Operation.on_atoms)[0]

    def _of_atoms(self) -> Distribution:
        try:
            return Atomic(*self._listed(), self._dk_lattice)
        except NumericalError:
            # One law that is too long to list is scaled by each atom of the others, if those are few.
            *others, last = sorted(self.factors, key=lambda factor: _count_of_atoms(factor.dist))
            if any(factor.divides for factor in self.factors) or _count_of_atoms(others[-1].dist) == math.inf:
                raise
            x, masses = Product(tuple(others))._listed()
            if x.size > _FEW_BESIDE_A_LATTICE:
                raise
        scales = x.astype(np.int64) if self._dk_lattice else x
        return Mixture([last.dist * scale for scale in scales.tolist()], masses)  # type: ignore[no-any-return]

    @cached
    def _multipliers(self) -> list[Distribution]:
        """A factor that is always 0 leaves no moment of another to diverge."""
        return [Constant(0.0)] if self.support == (0, 0) else [factor.multiplier for factor in self.factors]

    def _mean(self) -> float:
        return product_of_moments(self._multipliers, [d._dk_setup.moments.get("mean") for d in self._multipliers], 1)

    def _std(self) -> float:
        mean = self._dk_setup.moments.get("mean")
        return central_moment(self._multipliers, 2) if math.isfinite(mean) else abs(mean)

    def _skewness(self) -> float:
        return self._standardised(3)

    def _kurtosis(self) -> float:
        return self._standardised(4)

    def _standardised(self, order: int) -> float:
        if not 0 < self._dk_setup.moments.get("std") < math.inf:
            return math.nan
        return central_moment(self._multipliers, order) - 3 * (order == 4)

    def _moment(self, order: float, /) -> float | None:
        if order % 1 and any(part.low < 0 for part in self._parts):
            return None
        if order < 0 and any(part.law.has_atoms and part.mass(at(0))[0] for part in self._parts):
            return math.inf if self.support[0] >= 0 or order % 2 == 0 else math.nan
        moments = [dist._dk_setup.moments.moment(order) for dist in self._multipliers]
        return product_of_moments(self._multipliers, moments, order)

    def _dk_expect_through_parts(self, query: Query) -> Integral:
        law, over_table = self._dk_setup.law, super()._dk_expect_through_parts
        if not law.is_atomic:
            return with_far_tails(law, attrs.evolve(query, window=None), over_table, self.mean)
        total = over_table(query)
        return with_cut_list(law, query, total) if isinstance(self._equivalent.dist, Atomic) else total

    def _dk_limits_of_parts(self, upper: bool) -> Limits:
        limits, parts = [numeric_limits(self._dk_label(), _LEAST_TAIL, TABLE_RTOL)], self._parts
        if any(part.low < 0 < part.high for part in parts):  # either tail of a factor can make either of the product
            limits += [part.limits(side) for part in parts for side in (False, True)]
        else:
            outward = upper == (sum(part.low < 0 for part in parts) % 2 == 0)
            limits += [
                p.limits((outward != f.divides) != (p.low < 0)) for p, f in zip(parts, self.factors, strict=True)
            ]
        total = Limits.combine((1.0, each) for each in limits)
        return total.without_thresholds() if total.log and self._ends[1][int(upper)] >= total.log.least else total

    def _describe(self) -> str:
        def text(factors: tuple[Factor, ...]) -> str:
            return "".join(f" {'/' if factor.divides else '*'} {factor.dist!r}" for factor in factors)

        first, *_ = factors = self.factors
        is_long = len(factors) > 16  # as for an array
        return f"({first.dist!r}{text(factors[1:2]) + ' * ...' + text(factors[-1:]) if is_long else text(factors[1:])})"


@attrs.frozen
class _Split:
    """A law as its atoms, and weighted pieces that have none."""

    atoms: Atoms
    pieces: list[tuple[float, Factor]]

    @classmethod
    def of(cls, factor: Factor) -> "_Split":
        (x, masses), (weight, rest) = _atoms_of(Part(factor.dist)), without_atoms(factor.dist)
        atoms = merged(1 / x if factor.divides else x, masses)
        return cls(atoms, [(weight, Factor(rest, factor.divides))] if weight > NEGLIGIBLE else [])

    def times(self, other: "_Split") -> "_Split":
        pieces = []
        # Several pieces are tabulated as one, so that each further factor costs the same.
        own, others = self._as_one(), other._as_one()
        if own and others:
            table = SignedTables.of(own[1], others[1])
            pieces.append((own[0] * others[0], Factor(table, False)))
        for piece, (x, masses) in ((own, other.atoms), (others, self.atoms)):
            if piece and (share := float(masses[x != 0].sum())) * piece[0] > NEGLIGIBLE:
                scaled = _scaled(piece[1].multiplier, x[x != 0], masses[x != 0] / share)
                pieces.append((piece[0] * share, Factor(scaled, False)))
        x, masses = _Operation(False).on_atoms(self.atoms, other.atoms)
        # An atom at zero stays there, whatever it is multiplied by.
        zero = sum(piece[0] * m[y == 0].sum() for piece, (y, m) in ((own, other.atoms), (others, self.atoms)) if piece)
        return _Split(merged(np.append(x, 0.0), np.append(masses, zero)) if zero else (x, masses), pieces)

    def _as_one(self) -> tuple[float, Factor] | None:
        if len(self.pieces) < 2:
            return self.pieces[0] if self.pieces else None
        whole = SignedTables.of((_mixed([(weight, piece.multiplier) for weight, piece in self.pieces]), False))
        return sum(weight for weight, _ in self.pieces), Factor(whole, False)


def _scaled(dist: Distribution, scales: Array, shares: Array) -> Distribution:
    if scales.size > MAX_SCALES:
        raise NumericalError(
            f"a product of {scales.size} atoms and a density is out of reach; `discretize` the atoms, or draw from it"
        )
    if scales.size > _FEW_ATOMS:
        return Scaled(dist, scales, shares)
    return _mixed(
        [(share, dist * x if x != 1 else dist) for x, share in zip(scales.tolist(), shares.tolist(), strict=True)]
    )


def _mixed(pieces: list[tuple[float, Distribution]]) -> Distribution:
    return pieces[0][1] if len(pieces) == 1 else Mixture([dist for _, dist in pieces], [weight for weight, _ in pieces])


def _atoms_of(part: Part) -> Atoms:
    return _trimmed(part.law.atoms)


def _count_of_atoms(dist: Distribution) -> float:
    try:
        return Part(dist).law.atoms[0].size
    except NumericalError:
        return math.inf


def _trimmed(atoms: Atoms) -> Atoms:
    """Without the atoms at either end that hold too little to matter, other than one at zero."""
    x, masses = atoms
    matters = (np.cumsum(masses) > NEGLIGIBLE) & (np.cumsum(masses[::-1])[::-1] > NEGLIGIBLE)
    kept = (matters | (x == 0)) & (masses > 0)
    return x[kept], masses[kept]
