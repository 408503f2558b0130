"""The quantiles of a plan on arrays: checked, made exact at atoms, and copied into a table for a large request."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from distkit.derive.inverse import monotone_nodes
from distkit.distribution import rules, ties
from distkit.distribution.calls import call_on_array
from distkit.distribution.definition import Definition
from distkit.distribution.plan import Rule, Step
from distkit.errors import ParameterError
from distkit.inverters.base import Inverter
from distkit.inverters.bisection import UPPER_TAIL, Bisection, settle
from distkit.inverters.curve import Curve, from_mirror
from distkit.inverters.newton import Newton
from distkit.inverters.table import Table
from distkit.numerics.arrays import Array, Function, Values, apply, blockwise, extent, spans
from distkit.numerics.doubles import previous
from distkit.numerics.elementwise import branch, outside, patch
from distkit.numerics.lazy import lazy
from distkit.sampling.inversion import Quantile
from distkit.sampling.streams import CHUNK
from distkit.tables.discrete import DiscreteTable, Steps


def within_support(
    x: Array, p: Array, low: Values, high: Values, lattice: bool, source: str, *, nan_allowed: bool = False
) -> Array:
    """The quantiles x, moved into the support if only rounding put them outside it."""
    size = np.fmax(np.abs(np.nan_to_num(low, neginf=1.0)), np.abs(np.nan_to_num(high, posinf=1.0)))
    slack = 1e-9 * np.maximum(size, 1.0) + lattice
    invalid = (x < low - slack) | (x > high + slack) | (np.isnan(x) & (not nan_allowed))
    if invalid.any():
        value, at, first, last = (np.broadcast_to(column, x.shape)[invalid][0] for column in (x, p, low, high))
        raise ParameterError(f"{source} gave {value} at {at}, which is not in the support [{first}, {last}]")
    return x.clip(low, high)


class Side:
    """The quantiles counted from one end: `ppf` and `ilogcdf`, or `isf` and `ilogsf`."""

    def __init__(self, law: Definition, evaluator: rules.Evaluator, upper: bool, other: Callable[[], "Side"]) -> None:
        self.law, self.upper, self._evaluator, self._other = law, upper, evaluator, other
        self.name, self.log_name = ("isf", "ilogsf") if upper else ("ppf", "ilogcdf")
        self.tail_name = "sf" if upper else "cdf"
        self.ends = (law.domain.high, law.domain.low) if upper else (law.domain.low, law.domain.high)

    @property
    def other(self) -> "Side":
        return self._other()

    def for_size(self, size: int) -> Quantile:
        """The fastest way to answer `size` probabilities."""
        return self._large if size >= self.law.table_sizes.quantiles and self.law.inverter is None else self.exact

    @lazy
    def _large(self) -> Quantile:
        return self.table if self.law.lattice else self._with_ties(self.table)

    @lazy
    def table(self) -> Quantile:
        law = self.law
        if not law.lattice:
            return Table(law.table_rtol).tabulate(self.exact, None, law.rounding_error)
        steps = Steps.covering(self.exact, law.function(self.tail_name))
        return self.exact if steps is None else self._cells(self.exact, steps, False)

    def _cells(self, exact: Quantile, steps: Steps, jit: bool) -> Quantile:
        levels = steps.values
        if self.law.plan.has_forward_hook:
            levels = ties.reaches(levels, self.tail_name, last=levels[-1])
        return DiscreteTable(exact, Steps(steps.first, levels), jit)

    @lazy
    def exact(self) -> Quantile:
        """The quantile that a small request gets."""
        law = self.law
        if law.inverter is not None:
            return self._with_ties(self._solved(law.inverter))
        return (
            self.without_inverter
            if not law.plan.has_forward_hook or self._listed is not None
            else self._with_ties(self.without_inverter)
        )

    @property
    def _listed(self) -> Array | None:
        """The atoms, if quantiles are looked up among them."""
        atoms = self.law.listable_atoms if self._is_mixed else None
        return atoms if atoms is not None and atoms.size else None

    def _levels(self, tail_name: str, x: Array) -> Array:
        return np.maximum.accumulate(ties.sign_of(tail_name) * apply(blockwise(self.law.function(tail_name)), x))

    def _with_ties(self, quantile: Quantile) -> Quantile:
        """`quantile`, but a p that passes an atom's tail by no more than rounding still gives that atom."""
        if not (self.law.plan.has_forward_hook and self.law.has_atoms):
            return quantile
        if (atoms := self._listed) is not None:
            return ties.AtListedAtoms(quantile, atoms, self._levels(self.tail_name, atoms), self.tail_name)
        tied = Quantile(self._stepping_back(quantile.interior, self.tail_name), quantile.at_zero, quantile.at_one)
        if isinstance(quantile, DiscreteTable):
            return self._cells(tied, Steps(quantile.first, quantile.steps), quantile.jit)
        return tied if self.law.is_atomic else quantile

    def _stepping_back(self, solve: Function, tail_name: str) -> Function:
        tail, lattice = self.law.function(tail_name), self.law.lattice
        return lambda p: ties.stepped_back(p, solve(p), tail_name, lambda x, _: tail(x), lambda p, _: solve(p), lattice)

    @lazy
    def without_inverter(self) -> Quantile:
        """The quantile as it is with no inverter plugged in. On a lattice it has no ties."""
        law, step = self.law, self.law.plan.without_inverter.steps[self.name]
        if step.rule is Rule.SOLVED:
            solved = self._by_newton
            return Quantile(self._settled(solved.block, self.tail_name), *self.ends) if self._is_mixed else solved
        guess = rules.quantile_from_hooks(step, law.formula) or self._from_integral
        if step.fallback is None:
            quantile = Quantile(self._checked(self._whole(guess) if law.lattice else guess, None), *self.ends)
            monotone_nodes(quantile.block, self.upper, f"the {self.name} of {law.owner_name}")
            return quantile
        answer = self._checked(guess, lambda p: self._by_newton.block(p))
        return Quantile(self._settled(answer, self.tail_name), *self.ends)

    @property
    def _is_mixed(self) -> bool:
        """Whether there are atoms off the integers, or beside a density."""
        return self.law.has_atoms and not self.law.lattice

    def _from_integral(self, p: Array) -> Array:
        x = self.law.cumulative.quantile(p, self.upper)
        return np.ceil(x) - 1 if self.law.lattice else x

    @lazy
    def _by_newton(self) -> Quantile:
        return self._solved(Newton())

    def _solved(self, inverter: Inverter) -> Quantile:
        """An inverter knows only `ppf`, so for `isf` it is given the law of -X."""
        curve = self.law.curve
        # Atoms must fall exactly against one tail, so a plugged inverter is not shown the other.
        one_tail = self._is_mixed and inverter is self.law.inverter
        if not self.upper:
            return self._invert(inverter, attrs.evolve(curve, sf=None) if one_tail else curve)
        curve = attrs.evolve(curve.mirrored(), sf=None) if one_tail else curve.mirrored()
        mirrored = from_mirror(self._invert(inverter, curve).block)
        lower = "exact" if inverter is self.law.inverter else "_by_newton"
        near_one = self._settled(lambda q: getattr(self.other, lower).block(1 - q), "sf")
        return Quantile(lambda q: branch(q > UPPER_TAIL, near_one, mirrored, q), *self.ends)

    def from_log(self, log_p: Array) -> Array:
        least, greatest = extent(log_p)
        if least > -math.inf and greatest < 0:
            return self._from_log(log_p)
        if (log_p > 0).any():
            raise ParameterError(f"a log probability must be at most 0, got {log_p[log_p > 0][0]}")
        ends = np.where(log_p == 0, self.ends[1], np.where(log_p == -np.inf, self.ends[0], np.nan))
        return patch(ends, (log_p < 0) & (log_p > -np.inf), self._from_log, log_p)

    def fill_from_log(self, log_p: Array, out: Array) -> None:
        """A large request takes all but its ends from the table. On atoms, it must be exact against the log tail."""
        quantile = self.exact if self.law.has_atoms else self.for_size(log_p.size)
        if quantile is self.exact:
            blockwise(self.from_log)(log_p, out)
            return
        for span in spans(log_p.size, CHUNK):
            logs = log_p[span].copy()
            ends = outside(logs, rules.LOG_LEAST_P, math.log(UPPER_TAIL))
            quantile.fill(patch(np.exp(logs), ends, lambda: 0.5), out[span])
            patch(out[span], ends, lambda logs: apply(blockwise(self.from_log), logs), logs)

    @lazy
    def _from_log(self) -> Function:
        law, log_tail = self.law, "log" + self.tail_name
        answer = self._by_step(law.plan.steps[self.log_name])
        if not law.plan.has_forward_hook:
            return answer
        answer = self._settled(answer, log_tail)
        return self._stepping_back(answer, log_tail) if law.is_atomic and self._listed is None else answer

    def _by_step(self, step: Step) -> Function:
        if (guess := rules.quantile_from_hooks(step, self.law.formula)) is None:
            return rules.quantile_at_exp(self.log_name, step, self._evaluator)
        return self._checked(guess, step.fallback and self._by_step(step.fallback))

    @lazy
    def from_underflowed(self) -> Function:
        """Inverts a log tail of any depth. 1 / (1 - log cdf) is a cdf too, so every inverter can."""
        law, inverter = self.law, self.law.inverter or Newton()
        log_tail = law.function("log" + self.tail_name)

        def squeezed(x: Array) -> Array:
            return 1 / (1 - log_tail(x))

        if self.upper:
            curve = Curve(lambda x: 1 - squeezed(x), *self.ends[::-1], sf=squeezed, lattice=law.lattice)
            quantile = from_mirror(self._invert(inverter, curve.mirrored()).block)
        else:
            quantile = self._invert(inverter, Curve(squeezed, *self.ends, lattice=law.lattice)).block
        return lambda log_p: quantile(1 / (1 - log_p))

    def _invert(self, inverter: Inverter, curve: Curve) -> Quantile:
        function = inverter.invert(curve)
        if isinstance(function, Quantile) and type(inverter) in (Bisection, Newton, Table):
            return function

        def checked(p: Array) -> Array:
            x = call_on_array(function, f"the quantile function of {inverter!r}", p)
            return np.rint(x) if curve.lattice else x

        return Quantile(self._checked(checked, None, f"{inverter!r}", (curve.low, curve.high)), curve.low, curve.high)

    def _whole(self, quantile: Function) -> Function:
        """With no tail to correct it against, a lattice's quantile hook must be exact."""

        def function(p: Array) -> Array:
            x = quantile(p)
            if (wrong := x % 1 > 0).any():
                raise ParameterError(
                    f"the quantile hook of {self.law.owner_name} must give whole numbers, since it has no `_pmf` or "
                    f"`_cdf` beside it, but gave {x[wrong][0]} at {p[wrong][0]}"
                )
            return x

        return function

    def _checked(
        self,
        answer: Function,
        solve: Function | None,
        label: str = "",
        bounds: tuple[float, float] | None = None,
    ) -> Function:
        """Keep `answer` inside the support, and `solve` what it leaves as NaN."""
        low, high = bounds or sorted(self.ends)

        def function(p: Array) -> Array:
            x = answer(p)
            least, greatest = extent(x)
            if low <= least and greatest <= high:
                return x
            source = label or f"the quantile hook of {self.law.owner_name}"
            x = within_support(x, p, low, high, self.law.lattice, source, nan_allowed=solve is not None)
            return patch(x, np.isnan(x), solve or answer, p)

        return function

    def _settled(self, guess: Function, tail_name: str) -> Function:
        """Where atoms are involved, correct a guess until it is exact against the distribution's own tail."""
        law = self.law
        if not law.has_atoms:
            return guess
        sign = ties.sign_of(tail_name)
        tail, low, high = law.function(tail_name), law.domain.low, law.domain.high

        def settled(p: Array) -> Array:
            x = np.rint(guess(p)) if law.lattice else guess(p)
            exact = settle(lambda x: sign * tail(x), sign * p, x, low, high, lattice=law.lattice)
            if law.lattice:
                return exact
            # Between atoms the guess is the better one, since near 1 the tail has lost digits.
            moved = np.flatnonzero(exact != x)
            if moved.size:
                on_atom = np.maximum(*(law.function("logpmf")(at[moved]) for at in (x, exact))) > -np.inf
                exact[moved] = np.where(on_atom, exact[moved], x[moved])
            return exact

        if (atoms := self._listed) is None:
            return settled
        before, at = self._levels(tail_name, previous(atoms)), ties.reaches(self._levels(tail_name, atoms), tail_name)
        fences = np.concatenate([[low], np.nextafter(atoms, np.inf)]), np.append(atoms, high)

        def looked_up(p: Array) -> Array:
            index = at.searchsorted(sign * p)
            x = atoms.take(index, mode="clip")
            between = (index == atoms.size) | (sign * p <= before.take(index, mode="clip"))
            if law.is_atomic:  # an atom too light to be listed
                return patch(x, between, settled, p)
            return patch(
                x, between, lambda p, k: np.minimum(np.maximum(guess(p), fences[0][k]), fences[1][k]), p, index
            )

        return looked_up
