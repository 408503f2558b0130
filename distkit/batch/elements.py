"""The functions of one block of a batch, where element i of every argument belongs to distribution i.

The rules are those of `distribution.law` that need no set-up for each distribution.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.batch.members import member
from distkit.distribution.base import Discrete, Distribution
from distkit.distribution.calls import call_on_array
from distkit.distribution.formula import LIMITS, require_limit
from distkit.distribution.hooks import QUANTILES, TAILS
from distkit.distribution.inheritance import Hook, Inheritance
from distkit.distribution.limits import LEAST_BY_SUBTRACTION
from distkit.distribution.overrides import Answers, Call, bind, left_out
from distkit.distribution.quantiles import within_support
from distkit.distribution.routes import OTHER_TAIL, route
from distkit.distribution.ties import sign_of, stepped_back
from distkit.errors import NumericalError, ParameterError
from distkit.inverters.bisection import UPPER_TAIL, settle_each
from distkit.inverters.bracket import ROUNDING
from distkit.numerics.arrays import LONG_BLOCK, Array, Function, Mask, spans
from distkit.numerics.doubles import EPS, HUGE
from distkit.numerics.lazy import lazy
from distkit.numerics.logs import log1mexp

#: Without a cdf, each value of it costs the whole support.
_MAX_TERMS = 10**5
#: Masses from log-gamma functions of that many terms sum to 1 within this.
_TOTAL_RTOL = 1e-8


def _tail_of(quantile: str) -> str:
    return {"ppf": "cdf", "isf": "sf"}.get(quantile, quantile[1:])


@attrs.frozen(slots=False, eq=False)
class Elements:
    family: type[Distribution]
    arrays: dict[str, NDArray[Any]]
    shared: dict[str, Any]
    #: The ids of the overrides that are running, whose calls of `super()` these elements answer.
    left_out: frozenset[int] = frozenset()

    @lazy
    def instance(self) -> Any:
        return member(self.family, self.arrays | self.shared)

    @property
    def lattice(self) -> bool:
        return issubclass(self.family, Discrete)

    @lazy
    def inheritance(self) -> Inheritance:
        whole = self.family._dk_inheritance
        return whole.without(self.left_out) if self.left_out else whole

    @lazy
    def hooks(self) -> dict[str, Hook]:
        found = self.inheritance.hooks
        return {name.replace("pmf", "pdf") if self.lattice else name: hook for name, hook in found.items()}

    def bound(self, name: str) -> Callable[..., Any]:
        return bind(self.instance, self.hooks[name], self.inheritance, self._beneath)

    def _beneath(self, calls: list[Call]) -> Answers:
        shape = np.broadcast_shapes((1,), *(array.shape for array in self.arrays.values()))
        ids = self.left_out | left_out(calls, self.family._dk_inheritance, shape[0])
        elements = attrs.evolve(self, left_out=ids)

        def answer(name: str, x: Array) -> Array:
            x = x + np.zeros(shape)
            if name == "hazard":
                return elements.hazard(x)
            return elements.quantile(name, x) if name in QUANTILES else elements.checked(name, x)

        return Answers(answer)

    def only(self, chosen: NDArray[Any]) -> "Elements":
        return attrs.evolve(self, arrays={name: array[chosen] for name, array in self.arrays.items()})

    def support(self, like: Array) -> tuple[Array, Array]:
        ends = self.inheritance.support_of(self.instance)
        low, high = (np.broadcast_to(np.asarray(end, dtype=np.float64), like.shape) for end in ends)
        return low, high

    def _on(self, chosen: Mask, out: Array, method: str, *arguments: Any) -> Array:
        """Fill `out` where chosen, from a method of just those elements, whose last argument is an array."""
        if chosen.all():
            return getattr(self, method)(*arguments)  # type: ignore[no-any-return]
        if chosen.any():
            out[chosen] = getattr(self.only(chosen), method)(*arguments[:-1], arguments[-1][chosen])
        return out

    def _hook(self, name: str, x: Array) -> Array:
        def for_some(index: NDArray[np.intp]) -> Callable[..., Any]:
            return self.only(index).bound(name)

        return call_on_array(self.bound(name), f"{self.family.__name__}.{self.hooks[name].attribute}", x, for_some)

    def _route(self, name: str) -> Function | None:
        return route(name, self.hooks, lambda source: partial(self._hook, source))

    def _lacks(self, what: str, hooks: str) -> TypeError:
        return TypeError(f"a Batch cannot derive {what} for each element; define {hooks} on {self.family.__name__}")

    def is_sharp(self, tail: str) -> bool:
        return self._is_summed or any(name in self.hooks for name in (tail, "logcdf", "logsf"))

    def point(self, name: str, x: Array) -> Array:
        """A density or a tail, on all doubles."""
        (below, above), (low, high) = LIMITS[name.replace("pmf", "pdf")], self.support(x)
        is_density = below == above
        if self.lattice:
            x = np.where((np.floor(x) == x) | np.isnan(x), x, np.inf) if is_density else np.floor(x)
        out = np.where(x < high, below, np.where(x >= high, above, np.nan))
        if name.endswith("pmf") and not self.lattice and not {"pmf", "logpmf"} & self.hooks.keys():
            return out
        inside = (x >= low) & ((x <= high) if is_density else (x < high)) & np.isfinite(x)
        return self._on(inside, out, "_inside", name.replace("pmf", "pdf") if self.lattice else name, x)

    def checked(self, name: str, x: Array) -> Array:
        """`point` for a public method."""
        self._require_hooks_fit_support(x)
        values = self.point(name, x)
        plain = np.exp(values) if name.startswith("log") else values
        invalid = ~np.isnan(x) & ~((plain >= -ROUNDING) & (plain <= (1 + ROUNDING if name in TAILS else np.inf)))
        if invalid.any():
            k = int(invalid.argmax())
            raise ParameterError(f"the {name} of {self._name(k)} is {values[k]} at x = {x[k]}")
        if name in ("logcdf", "logsf"):
            self._require_digits(name[3:], plain[x < self.support(x)[1] if name == "logsf" else x > self.support(x)[0]])
        return values

    def _name(self, index: int | np.intp) -> str:
        at = ", ".join(f"{parameter}={array[index]}" for parameter, array in self.arrays.items())
        return f"{self.family.__name__}({at})"

    def _require_digits(self, tail: str, masses: Array) -> None:
        if not self.is_sharp(tail) and (masses < LEAST_BY_SUBTRACTION).any():
            raise NumericalError(
                f"{self.family.__name__} has too few digits below {LEAST_BY_SUBTRACTION:g}; define `_{tail}`"
            )

    def _inside(self, name: str, x: Array) -> Array:
        plain, log = name.removeprefix("log"), name.startswith("log")
        if (plain not in OTHER_TAIL or self._is_summed) and not self._is_normalised:
            raise self._lacks("the normalising constant", "a normalised density")
        if direct := self._route(name):
            return direct(x)
        if plain not in OTHER_TAIL:
            raise self._lacks("a density", "`_pmf`" if self.lattice else "`_pdf`")
        other = OTHER_TAIL[plain]
        if self._is_summed:
            return self._summed(plain == "sf", x) if log else np.exp(self._summed(plain == "sf", x))
        if log:
            tail = self._inside(plain, x)
            return np.where(tail > 0.5, np.log1p(-self._inside(other, x)), np.log(tail))
        if other not in self.hooks:
            raise self._lacks("a cdf", "`_cdf`")
        return 1 - self._hook(other, x)

    @property
    def _is_normalised(self) -> bool:
        """An inherited density is not, on a support of its own."""
        is_moved = self.inheritance.needs_check and not self.left_out and not self.hooks.keys() & TAILS
        return self.family.normalized and not is_moved

    def _require_hooks_fit_support(self, like: Array) -> None:
        """Tails that were written for another support must still leave no mass outside this one."""
        for name in self.hooks.keys() & TAILS if self.inheritance.needs_check and not self.left_out else ():
            for top, end in enumerate(self.support(like)):
                if (index := np.flatnonzero(np.isfinite(end))).size:
                    x = end[index] - (self.lattice and not top)
                    values = self.only(index)._hook(name, x)
                    for k in (values.argmin(), values.argmax()):
                        require_limit(name, values[k], x[k], top=bool(top))

    @property
    def _is_summed(self) -> bool:
        return self.lattice and not self.hooks.keys() & TAILS and bool(self.hooks.keys() & {"pdf", "logpdf"})

    def _summed(self, upper: bool, k: Array) -> Array:
        """The log of a tail on a short lattice, term by term for all elements at once."""
        low, high = self.support(k)
        if not (width := (high - low).max() + 1) <= _MAX_TERMS:
            raise self._lacks(f"a cdf on more than {_MAX_TERMS} points", "`_cdf`")
        rows = np.column_stack([low, *self.arrays.values()])
        _, distinct, member_of = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        sums, member_of = np.empty((2, k.size)), member_of.reshape(-1)
        for span in spans(distinct.size, max(4 * LONG_BLOCK // int(width + 1), 1)):
            at = low[distinct[span]] + np.arange(width + 1)[:, None]
            logs = self.only(np.tile(distinct[span], len(at))).point("logpdf", at.reshape(-1)).reshape(at.shape)
            if (missed := np.abs(totals := np.logaddexp.reduce(logs)) > _TOTAL_RTOL).any():
                raise ParameterError(
                    f"the masses of {self.family.__name__} must sum to 1, but an element's total is "
                    f"{np.exp(totals[missed][0]):.12g}; check the formula and `support`"
                )
            chosen = np.flatnonzero((member_of >= span.start) & (member_of < span.stop))
            term, column = (k - low)[chosen].astype(np.intp), member_of[chosen] - span.start
            sums[0, chosen] = np.logaddexp.accumulate(logs)[term, column]
            sums[1, chosen] = np.logaddexp.accumulate(logs[::-1])[::-1][term + 1, column]
        wanted, other = sums[::-1] if upper else sums
        return np.where(wanted < other, wanted, log1mexp(np.minimum(other, 0)))

    def hazard(self, x: Array) -> Array:
        log_density, log_tail = self.checked("logpdf", x), self.checked("logsf", x)
        out, (low, high) = np.exp(log_density - log_tail), self.support(x)
        if "hazard" in self.hooks:
            inside = (x >= low) & (x <= high) & np.isfinite(x) & ((x == np.floor(x)) | (not self.lattice))
            return self._on(inside, out, "_hook", "hazard", x)
        if (~(log_tail > -1e-10 / EPS) & (x < high)).any():
            raise NumericalError(f"the hazard of {self.family.__name__} has too few digits left; define `_hazard`")
        return out

    def quantile(self, name: str, p: Array, public: bool = False) -> Array:
        log, upper = name.startswith("ilog"), name.endswith("sf")
        least, greatest = (-math.inf, 0.0) if log else (0.0, 1.0)
        if ((p < least) | (p > greatest)).any():
            rule = "a log probability must be at most 0" if log else "a probability must be in [0, 1]"
            raise ParameterError(f"{rule}, got {p[(p < least) | (p > greatest)][0]}")
        self._require_hooks_fit_support(p)
        inside = (p > least) & (p < greatest)
        if public and not {name, "ilogsf", "ilogcdf", "isf" if upper else "ppf"} & self.hooks.keys():
            self._require_digits("sf" if upper else "cdf", np.exp(p[inside]) if log else p[inside])
        first, last = self.support(p)[:: -1 if upper else 1]
        return self._on(
            inside, np.where(p == least, first, np.where(p == greatest, last, np.nan)), "_interior", name, p
        )

    def _interior(self, name: str, p: Array) -> Array:
        x = self._from_hooks(name, p)
        if not self.hooks.keys() & TAILS and not self._is_summed:
            if np.isnan(x).any():
                raise self._lacks("these quantiles", "`_cdf` or `_ppf`")
            return within_support(x, p, *self.support(p), self.lattice, f"the quantile hook of {self.family.__name__}")
        low, high = self.support(p)
        if self.lattice:
            x = self._settled(name, p, np.where(np.isnan(x), 0.0, np.rint(x)))
            return stepped_back(
                p,
                x,
                tail := _tail_of(name),
                lambda k, index: (self if index.size == p.size else self.only(index)).point(tail, k),
                lambda level, index: self.only(index)._settled(name, level, x[index] - 1),
                lattice=True,
            )
        return self._on(np.isnan(x), x.clip(low, high), "_solved", name, p)

    def _from_hooks(self, name: str, p: Array) -> Array:
        log, upper = name.startswith("ilog"), name.endswith("sf")
        own, other = (("isf", "ilogsf"), ("ppf", "ilogcdf"))[:: 1 if upper else -1]
        if direct := self._route(name):
            return direct(p)
        plain, rest = (np.exp(p), -np.expm1(p)) if log else (p, 1 - p)
        out, is_last_resort = np.full_like(p, np.nan), not self.hooks.keys() & TAILS
        if other[1] in self.hooks:
            return self._on(plain > 1e-300, out, "_hook", other[1], log1mexp(p))
        if own[0] in self.hooks:
            out = self._on(
                (plain > 1e-300) & ((plain < 0.5) | is_last_resort),
                out,
                "_hook",
                own[0],
                np.minimum(plain, 1 - EPS / 2),
            )
        if other[0] in self.hooks:
            wanted = np.isnan(out) & ((plain > 1 - UPPER_TAIL) | (is_last_resort and own[0] not in self.hooks))
            out = self._on(wanted, out, "_hook", other[0], np.minimum(rest, 1 - EPS / 2))
        return out

    def _solved(self, name: str, p: Array) -> Array:
        """Near 1, from the other tail."""
        if name.startswith("ilog"):
            return self._settled(name, p, np.ones_like(p))
        near_one, out = p > UPPER_TAIL, np.empty_like(p)
        out = self._on(~near_one, out, "_searched", name, p)
        return self._on(near_one, out, "_searched", "isf" if name == "ppf" else "ppf", 1 - p)

    def _searched(self, name: str, p: Array) -> Array:
        return self._settled(name, p, np.ones_like(p))

    def _settled(self, name: str, p: Array, guess: Array) -> Array:
        sign = sign_of(tail := _tail_of(name))

        def rising(x: Array, index: NDArray[np.intp]) -> Array:
            # A formula that overflows far out is taken to have reached its limit there, and checked below.
            values = self.only(index).point(tail, x)
            return sign * np.where(np.isnan(values), np.where(x > 0, *LIMITS[tail][::-1]), values)

        x = settle_each(rising, sign * p, guess, *self.support(p), lattice=self.lattice)
        if not self.lattice:
            self.checked(tail.removeprefix("log"), x)
        # A quantile can lie beyond the doubles, but only if the tail is still moving there.
        if (index := np.flatnonzero(np.abs(x) >= HUGE)).size and self.inheritance.has_own_hooks:
            near, far = (rising(np.copysign(size, x[index]), index) for size in (math.sqrt(HUGE), HUGE))
            if (index := index[near == far]).size:
                raise ParameterError(
                    f"the {tail} of {self._name(index[0])} never passes {p[index[0]]}; check the formula and `support`"
                )
        return x
