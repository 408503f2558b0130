"""Sums of independent distributions."""

import collections
import functools
import itertools
import math
import operator
from collections.abc import Iterator

import attrs
import numpy as np
from numpy.random import Generator

from distkit.compose.algebra import Measure, Precision
from distkit.compose.atom_sums import REMEDY
from distkit.compose.atomic import Atomic, Constant
from distkit.compose.base import draws_of, is_plugged
from distkit.compose.closed_forms import closed_form, joined
from distkit.compose.cumulants import cumulant
from distkit.compose.fft.claims import as_line
from distkit.compose.fft.sweep import OF_COMPOUNDS, OF_SUMS, Target
from distkit.compose.kinds import Kind, as_kind, common_kind, kind_of
from distkit.compose.nesting import note_flattened
from distkit.compose.part import Part, at
from distkit.compose.shifted import MAX_SHIFTS, Shifted, count_shifts
from distkit.compose.tabulated import as_law, numeric_limits
from distkit.compose.totals import Total
from distkit.compose.transformed import Transformed
from distkit.compose.wide_sum import WideSum
from distkit.distribution.atoms import NEGLIGIBLE_TAIL, lattice_ends
from distkit.distribution.base import Continuous, Distribution
from distkit.distribution.limits import Limits
from distkit.errors import NumericalError
from distkit.numerics.arrays import Array, quietly
from distkit.numerics.decimals import Spacing

#: A sum promises 1e-8 down to this tail. Its tables keep two digits in hand, for a dozen terms and for the density.
_LEAST_TAIL = 1e-12
_PRECISION = Precision(rtol=2e-11, cut=1e-23)


def add(left: Distribution, right: Distribution) -> Distribution:
    for dist, other in ((left, right), (right, left)):
        if isinstance(other, Constant) and not is_plugged(other):
            return dist + other.value
    first, second = _terms(left), _terms(right)
    terms = joined(first, second, lambda one, other: closed_form(one, "_plus", other))
    if len(terms) == 1:
        return terms[0]
    result = Sum(terms)
    return note_flattened(
        as_kind(result, result._kind((left, right))), [(left, len(first) > 1), (right, len(second) > 1)]
    )


def _terms(dist: Distribution) -> tuple[Distribution, ...]:
    return dist.terms if isinstance(dist, Sum) and dist.inverter is None else (dist,)


@attrs.frozen(slots=False, repr=False)
class Sum(Total):
    terms: tuple[Distribution, ...]

    _has_density, _dk_rtol = True, 1e-8

    def __attrs_post_init__(self) -> None:
        """`add` sets the kind, since a look at every term would make a long sum quadratic."""

    def _kind(self, operands: tuple[Distribution, ...]) -> Kind:
        return Continuous if Continuous in map(kind_of, operands) else common_kind(operands)

    @property
    def _dk_operands(self) -> tuple[Distribution, ...]:
        """Those that are all atoms come first. Draws are added in this order too, so that they round alike."""
        return tuple(sorted(self.terms, key=lambda term: not Part(term).law.is_atomic))

    @property
    def _has_atoms(self) -> bool:
        return all(part.law.has_atoms for part in self._parts)

    @property
    @quietly
    def support(self) -> tuple[float, float]:
        low, high = self._total(np.array([part.low, part.high]) for part in self._parts).tolist()
        return low, high

    @property
    def _spacing_of_terms(self) -> Spacing | None:
        return Spacing.common(part.law.spacing for part in self._parts)

    def _total(self, terms: Iterator[Array]) -> Array:
        spacing = self._dk_setup.law.spacing
        if not (spacing and spacing.rounds):
            return functools.reduce(np.add, terms)
        return functools.reduce(lambda a, b: spacing.rounded(a + b, np.abs(a) + np.abs(b)), terms)

    def _lines(self) -> list[tuple[Distribution | int, Distribution]]:
        counts, distinct = collections.Counter(map(id, self.terms)), {id(term): term for term in self.terms}
        return [line for key, term in distinct.items() for line in _lines_of(term, counts[key])]

    def _target(self) -> Target | None:
        """A few atoms plus one density are exact as they are. Without a compound, atoms must round as the draws do."""
        if any(not isinstance(count, int) for count, _ in self._lines()):
            return OF_COMPOUNDS
        parts = self._parts
        atomic = [part for part in parts if part.law.is_atomic]
        if self._has_atoms or (len(parts) - len(atomic) == 1 and math.prod(map(count_shifts, atomic)) <= 2**10):
            return None
        return OF_SUMS if _PRECISION.no_finer_than(parts).rtol < OF_SUMS.rtol else OF_COMPOUNDS

    def _by_convolution(self) -> Distribution:
        atomic = [part.dist for part in self._parts if part.law.is_atomic]
        others = [part.dist for part in self._parts if not part.law.is_atomic]
        if not others:
            return _add_atomic(atomic)
        if not atomic or all(Part(dist).law.has_atoms for dist in others):
            return _convolve(self._dk_operands)
        return Shifted(_add_atomic(atomic), _convolve(tuple(others)))

    def _sample(self, count: int, rng: Generator, /) -> Array:
        return self._total(draws_of(term, count, rng) for term in self._dk_operands)

    def _cumulant(self, order: int, unit: float) -> float:
        return sum(cumulant(term, order, unit) for term in self.terms)

    def _dk_limits_of_parts(self, upper: bool) -> Limits:
        parts = self._parts
        on_end = np.prod([part.mass(at(part.high if upper else part.low))[0] for part in parts])
        own = numeric_limits(self._dk_label(), _LEAST_TAIL, _PRECISION.rtol)
        own = own.without_thresholds() if on_end >= _LEAST_TAIL else own
        return Limits.combine([(1.0, own), *((1.0, part.limits(upper)) for part in parts)])

    def _describe(self) -> str:
        first, second, last = self.terms[0], self.terms[1], self.terms[-1]
        is_long = len(self.terms) > 16  # as for an array
        return f"({first!r} + {second!r} + ... + {last!r})" if is_long else f"({' + '.join(map(repr, self.terms))})"


def _lines_of(term: Distribution, copies: int) -> list[tuple[Distribution | int, Distribution]]:
    """Sums and compounds are opened up, also under a factor such as a quota share, so that none needs a table."""
    inner, (scale, shift) = (
        (term.base, line) if isinstance(term, Transformed) and (line := as_line(term)) else (term, (1, 0))
    )
    if not (isinstance(inner, Total) and inner._dk_inheritance.is_plain) or Part(inner).law.is_atomic:
        return [(copies, term)]
    lines = [(count, claim if scale == 1 else scale * claim) for count, claim in inner._lines()]
    return (lines + [(1, Constant(shift))] * bool(shift)) * copies


def _convolve(terms: tuple[Distribution, ...]) -> Distribution:
    # A lone composition is tabulated too, so that its cost is not paid again for every shift.
    if len(terms) == 1 and (not terms[0]._dk_operands or Part(terms[0]).law.has_atoms):
        return terms[0]
    precision = _PRECISION.no_finer_than(map(Part, terms))
    # A run of one term is doubled up, unless atoms would then round otherwise than the draws.
    has_atoms = all(Part(term).law.has_atoms for term in terms)
    if has_atoms:
        precision = attrs.evolve(precision, spacing=Spacing.common(Part(term).law.spacing for term in terms))
    runs = [[term] for term in terms] if has_atoms else [list(run) for _, run in itertools.groupby(terms, key=id)]
    total = functools.reduce(operator.mul, (Measure.of(Part(run[0]), precision) ** len(run) for run in runs))
    return as_law(total, all(term._dk_lattice for term in terms))


def _add_atomic(terms: list[Distribution]) -> Distribution:
    try:
        return _convolve(tuple(terms))
    except NumericalError:
        if not all(term._dk_lattice for term in terms):
            raise
    # The longest lattice cannot be listed, so it is shifted by the others if they can.
    *rest, longest = sorted(terms, key=lambda term: np.ptp(lattice_ends(Part(term).law, NEGLIGIBLE_TAIL)))
    others = _add_atomic(rest)
    if isinstance(others, WideSum):
        raise NumericalError(f"a sum of three lattices as long as {rest[-1]!r} is out of reach; {REMEDY}")
    is_short = isinstance(others, Atomic) or np.ptp(lattice_ends(Part(others).law, NEGLIGIBLE_TAIL)) < MAX_SHIFTS / 8
    return Shifted(others, longest) if is_short else WideSum(others, longest)
