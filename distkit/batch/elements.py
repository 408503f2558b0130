"""Runs a plan on one block of a batch.

Each function takes an array, and the rows of the block that its values belong to, in rising order.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.batch.members import member
from distkit.distribution import rules
from distkit.distribution.base import Distribution
from distkit.distribution.calls import call_on_array
from distkit.distribution.formula import LIMITS, hazard_on_support, require_limit
from distkit.distribution.hooks import OTHER, QUANTILES, TAIL_OF, TAILS
from distkit.distribution.inheritance import Inheritance
from distkit.distribution.limits import Limit, planned_limits
from distkit.distribution.overrides import Answers, Call, bind, left_out
from distkit.distribution.plan import Plan, Rule, Step
from distkit.distribution.quantiles import within_support
from distkit.distribution.ties import sign_of, stepped_back
from distkit.errors import ParameterError
from distkit.inverters.bisection import UPPER_TAIL, settle_each
from distkit.inverters.bracket import ROUNDING
from distkit.numerics.arrays import LONG_BLOCK, Array, Mask, spans
from distkit.numerics.doubles import HUGE
from distkit.numerics.elementwise import branch, patch
from distkit.numerics.lazy import lazy
from distkit.numerics.logs import log1mexp

Rows: TypeAlias = NDArray[np.intp]

#: Without a cdf, each value of it costs the whole support.
_MAX_TERMS = 10**5
#: Masses from log-gamma functions of that many terms sum to 1 within this.
_TOTAL_RTOL = 1e-8


def plan_for_batch(inheritance: Inheritance, normalized: bool) -> Plan:
    """A batch has no set-up for each element, so the only density that it integrates is a lone mass function."""
    is_summed = inheritance.lattice and inheritance.hooks.keys().isdisjoint(TAILS)
    return Plan.of(inheritance, normalized=normalized, integrates=is_summed)


def _where(chosen: Mask, out: Array, function: rules.Method, x: Array, rows: Rows) -> Array:
    return function(x, rows) if chosen.all() else patch(out, chosen, function, x, rows)


@attrs.frozen(slots=False, eq=False)
class Elements:
    family: type[Distribution]
    size: int
    arrays: dict[str, NDArray[Any]]
    shared: dict[str, Any]
    #: The ids of the overrides that are running, whose calls of `super()` these elements answer.
    left_out: frozenset[int] = frozenset()

    @lazy
    def instance(self) -> Any:
        return member(self.family, self.arrays | self.shared)

    @lazy
    def inheritance(self) -> Inheritance:
        whole = self.family._dk_inheritance
        return whole.without(self.left_out) if self.left_out else whole

    @lazy
    def plan(self) -> Plan:
        # An inherited density is not normalised on a support of its own.
        is_moved = self._has_new_support and self.inheritance.hooks.keys().isdisjoint(TAILS)
        return plan_for_batch(self.inheritance, bool(self.family.normalized) and not is_moved)

    @property
    def _has_new_support(self) -> bool:
        return self.inheritance.needs_check and not self.left_out

    def only(self, rows: Rows) -> "Elements":
        arrays = {name: array[rows] for name, array in self.arrays.items()}
        return Elements(self.family, rows.size, arrays, self.shared, self.left_out)

    def hook(self, name: str) -> Callable[..., Any]:
        return bind(self.instance, self.plan.hooks[name], self.inheritance, self._without_overrides)

    def _without_overrides(self, calls: list[Call]) -> Answers:
        elements = attrs.evolve(self, left_out=self.left_out | left_out(calls, self.family._dk_inheritance, self.size))
        return Answers(lambda name, x: elements.call(name, x + np.zeros(self.size)))

    @lazy
    def _ends(self) -> list[Array]:
        ends = self.inheritance.support_of(self.instance)
        return [np.broadcast_to(np.asarray(end, dtype=np.float64), self.size) for end in ends]

    def _support(self, rows: Rows) -> tuple[Array, Array]:
        low, high = self._ends
        return (low, high) if rows.size == self.size else (low[rows], high[rows])

    def call(self, name: str, x: Array, guarded: bool = True) -> Array:
        """A public method, with one value for each element. A draw is not `guarded` against a lack of digits."""
        rows = np.arange(self.size)
        if self._has_new_support:
            self._require_hooks_fit_support()
        if name in QUANTILES:
            return self._quantile(name, x, rows, guarded)
        if name != "hazard":
            return self._checked(name, x, rows)
        if self.plan.steps[name].rule is Rule.HOOK:
            return hazard_on_support(self.formula(name), x, *self._support(rows), self.plan.lattice, rows)

        def method(name: str) -> rules.Method:
            return partial(self._checked, name, limit=self._limit("logsf") if name == "sf" else None)

        ratio = rules.hazard_ratio(self.plan, method, lambda x, rows: x < self._support(rows)[1], lambda: self._label)
        return ratio(x, rows)

    # What `rules` asks of an evaluator.

    def formula(self, name: str) -> rules.Method:
        label = f"{self._label}.{self.plan.hooks[name].attribute}"

        def function(x: Array, rows: Rows) -> Array:
            some = self if rows.size == self.size else self.only(rows)
            return call_on_array(some.hook(name), label, x, lambda index: some.only(index).hook(name))

        return function

    def inside(self, name: str) -> rules.Method:
        return partial(self._interior, name) if name in QUANTILES else rules.build(name, self.plan.steps[name], self)

    def numeric(self, name: str, step: Step) -> rules.Method:
        if step.rule is Rule.JUMPS:
            return lambda x, _: np.full_like(x, -np.inf if name == "logpmf" else 0.0)
        if step.rule is Rule.SOLVED:
            return partial(self._solved, name)
        if step.rule is Rule.INVERSE and self.plan.has_forward_hook:  # past underflow, the plain tail must do
            return rules.then(self.inside(name.removeprefix("log")), np.log)
        if step.rule is Rule.INTEGRAL and self.plan.normalized:
            summed = partial(self._log_summed, name.endswith("sf"))
            return summed if name.startswith("log") else rules.then(summed, np.exp)
        if step.rule in (Rule.NORMALIZED, Rule.INTEGRAL):
            raise self._lacks("the normalising constant", "a normalised density")
        if name in TAILS:
            raise self._lacks("a cdf", "`_cdf`")
        raise self._lacks("a density", "`_pmf`" if self.plan.lattice else "`_pdf`")

    # Densities and tails.

    def _anywhere(self, name: str, x: Array, rows: Rows) -> Array:
        """A density or a tail, on all doubles."""
        (below, above), (low, high) = LIMITS[name.replace("pmf", "pdf")], self._support(rows)
        is_density = below == above
        if self.plan.lattice:
            x = np.where((np.floor(x) == x) | np.isnan(x), x, np.inf) if is_density else np.floor(x)
        out = np.where(x < high, below, np.where(x >= high, above, np.nan))
        inside = (x >= low) & ((x <= high) if is_density else (x < high)) & np.isfinite(x)
        return _where(inside, out, self.inside(name), x, rows)

    def _checked(self, name: str, x: Array, rows: Rows, limit: Limit | None = None) -> Array:
        values, log = self._anywhere(name, x, rows), name.startswith("log")
        plain = np.exp(values) if log else values
        invalid = ~np.isnan(x) & ~((plain >= -ROUNDING) & (plain <= (1 + ROUNDING if name in TAILS else np.inf)))
        if invalid.any():
            k = int(invalid.argmax())
            raise ParameterError(f"the {name} of {self._describe(rows[k])} is {values[k]} at x = {x[k]}")
        if name in TAILS and (limit := limit or self._limit(name)):
            low, high = self._support(rows)
            limit.require(values, log=log, exempt=x >= high if name.endswith("sf") else x <= low)
        return values

    def _log_summed(self, upper: bool, k: Array, rows: Rows) -> Array:
        """The log of a tail on a short lattice, term by term for all elements at once."""
        low, high = self._support(rows)
        if not (width := (high - low).max() + 1) <= _MAX_TERMS:
            raise self._lacks(f"a cdf on more than {_MAX_TERMS} points", "`_cdf`")
        parameters = np.column_stack([low, *(array[rows] for array in self.arrays.values())])
        _, distinct, member_of = np.unique(parameters, axis=0, return_index=True, return_inverse=True)
        sums, member_of = np.empty((2, k.size)), member_of.reshape(-1)
        for span in spans(distinct.size, max(4 * LONG_BLOCK // int(width + 1), 1)):
            at = low[distinct[span]] + np.arange(width + 1)[:, None]
            repeated = self.only(np.tile(rows[distinct[span]], len(at)))
            logs = repeated._anywhere("logpdf", at.reshape(-1), np.arange(at.size)).reshape(at.shape)
            if (missed := np.abs(totals := np.logaddexp.reduce(logs)) > _TOTAL_RTOL).any():
                raise ParameterError(
                    f"the masses of {self._label} must sum to 1, but an element's total is "
                    f"{np.exp(totals[missed][0]):.12g}; check the formula and `support`"
                )
            chosen = np.flatnonzero((member_of >= span.start) & (member_of < span.stop))
            term, column = (k - low)[chosen].astype(np.intp), member_of[chosen] - span.start
            sums[0, chosen] = np.logaddexp.accumulate(logs)[term, column]
            sums[1, chosen] = np.logaddexp.accumulate(logs[::-1])[::-1][term + 1, column]
        wanted, other = sums[::-1] if upper else sums
        return np.where(wanted < other, wanted, log1mexp(np.minimum(other, 0)))

    # Quantiles.

    def _quantile(self, name: str, p: Array, rows: Rows, guarded: bool) -> Array:
        log = name.startswith("ilog")
        least, greatest = (-math.inf, 0.0) if log else (0.0, 1.0)
        if (invalid := (p < least) | (p > greatest)).any():
            rule = "a log probability must be at most 0" if log else "a probability must be in [0, 1]"
            raise ParameterError(f"{rule}, got {p[invalid][0]}")
        if guarded and (limit := self._limit(name)):
            limit.require(p, log=log)
        first, last = self._support(rows)[:: -1 if name.endswith("sf") else 1]
        ends = np.where(p == least, first, np.where(p == greatest, last, np.nan))
        return _where((p > least) & (p < greatest), ends, partial(self._interior, name), p, rows)

    def _interior(self, name: str, p: Array, rows: Rows) -> Array:
        plan, (low, high) = self.plan, self._support(rows)
        x = self._by_step(name, plan.steps[name], p, rows)
        if not plan.has_forward_hook:
            return within_support(x, p, low, high, plan.lattice, f"the quantile hook of {self._label}")
        if not plan.lattice:
            return x.clip(low, high)
        x = self._settled(name, p, rows, np.rint(x))
        return stepped_back(
            p,
            x,
            tail := TAIL_OF[name],
            lambda k, index: self._anywhere(tail, k, rows[index]),
            lambda level, index: self._settled(name, level, rows[index], x[index] - 1),
            lattice=True,
        )

    def _by_step(self, name: str, step: Step, p: Array, rows: Rows) -> Array:
        if step.rule is Rule.AT_EXP:
            return rules.quantile_at_exp(name, step, self)(p, rows)
        if (guess := rules.quantile_from_hooks(step, self.formula)) is None:
            return self._solved(name, p, rows)
        x = guess(p, rows)
        return patch(x, np.isnan(x), partial(self._by_step, name, step.fallback), p, rows) if step.fallback else x

    def _solved(self, name: str, p: Array, rows: Rows) -> Array:
        """By bisection, and near 1 on the other tail. A lattice needs only a start, since it is corrected anyway."""

        def search(name: str, p: Array, rows: Rows) -> Array:
            return self._settled(name, p, rows, np.ones_like(p))

        if not self.plan.has_forward_hook:
            raise self._lacks("these quantiles", "`_cdf` or `_ppf`")
        if self.plan.lattice:
            return np.zeros_like(p)
        return branch(p > UPPER_TAIL, lambda p, rows: search(OTHER[name], 1 - p, rows), partial(search, name), p, rows)  # type: ignore[arg-type]

    def _settled(self, name: str, p: Array, rows: Rows, guess: Array) -> Array:
        """The smallest x whose tail has reached p, searched for from a guess."""
        sign = sign_of(tail := TAIL_OF[name])

        def rising(x: Array, index: Rows) -> Array:
            # A formula that overflows far out is taken to have reached its limit there, and checked below.
            values = self._anywhere(tail, x, rows[index])
            return sign * np.where(np.isnan(values), np.where(x > 0, *LIMITS[tail][::-1]), values)

        x = settle_each(rising, sign * p, guess, *self._support(rows), lattice=self.plan.lattice)
        if not self.plan.lattice:
            self._checked(tail.removeprefix("log"), x, rows)
        # A quantile can lie beyond the doubles, but only if the tail is still moving there.
        if (index := np.flatnonzero(np.abs(x) >= HUGE)).size and self.inheritance.has_own_hooks:
            near, far = (rising(np.copysign(size, x[index]), index) for size in (math.sqrt(HUGE), HUGE))
            if (index := index[near == far]).size:
                raise ParameterError(
                    f"the {tail} of {self._describe(rows[index[0]])} never passes {p[index[0]]}; check the formula "
                    "and `support`"
                )
        return x

    # Errors.

    @property
    def _label(self) -> str:
        return self.family.__name__

    def _describe(self, row: int | np.intp) -> str:
        return f"{self._label}({', '.join(f'{name}={array[row]}' for name, array in self.arrays.items())})"

    def _lacks(self, what: str, hooks: str) -> TypeError:
        return TypeError(f"a Batch cannot derive {what} for each element; define {hooks} on {self._label}")

    def _limit(self, name: str) -> Limit | None:
        return planned_limits(self.plan, "sf" if name.endswith("sf") else "cdf", self._label).on(name)

    def _require_hooks_fit_support(self) -> None:
        """Tails that were written for another support must still leave no mass outside this one."""
        for name in self.plan.hooks.keys() & TAILS:
            for top, end in enumerate(self._ends):
                if (rows := np.flatnonzero(np.isfinite(end))).size:
                    x = end[rows] - (self.plan.lattice and not top)
                    values = self.formula(name)(x, rows)
                    for k in (values.argmin(), values.argmax()):
                        require_limit(name, values[k], x[k], top=bool(top))
