"""The rules: which hook answers which question, and what is derived from what.

`routes` has the ways from one hook by algebra alone. In order of preference:

    density     its hooks; a tail's derivative, or difference on a lattice; a quantile function's slope
    a tail      its hooks; the other tail's log hook; the integrated density, though 1 - the other tail's hook
                serves where that is not small; a quantile hook, inverted
    a log tail  its hook; log1p of the other tail near 1; the tail's log; and where that underflows, the log density
                integrated from x, or a log quantile hook inverted
    quantiles   see `quantiles.Side`
    moments     see `moments.Moments`
    draws       see `draws.Draws`
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from distkit.derive.inverse import Inverse, far_log_inverse
from distkit.distribution.atoms import listed_atoms
from distkit.distribution.differentiated import LOG_FAR_TAIL, differentiated
from distkit.distribution.formula import Domain, Formula, as_points
from distkit.distribution.hooks import QUANTILES, TAILS, missing_hooks
from distkit.distribution.inheritance import Inheritance
from distkit.distribution.overrides import bind
from distkit.distribution.quantiles import Side
from distkit.distribution.routes import OTHER_TAIL, SUBTRACT_ABOVE, log_of_tail, route, then
from distkit.distribution.scalars import OnScalar, on_scalar
from distkit.distribution.user_checks import undeclared_atoms
from distkit.errors import NumericalError
from distkit.integrate.cumulative import Cumulative, ScalarCumulative
from distkit.integrate.intervals import log_far_tail
from distkit.integrate.mass import Mass
from distkit.integrate.panels import Integrand
from distkit.integrate.scan import Region
from distkit.inverters.base import Inverter, require_inverter
from distkit.inverters.bracket import ROUNDING
from distkit.inverters.curve import Curve
from distkit.inverters.newton import Newton
from distkit.numerics.arrays import Array, Function, apply, blockwise, quietly
from distkit.numerics.decimals import Spacing
from distkit.numerics.elementwise import patch
from distkit.numerics.lazy import Memo, lazy
from distkit.numerics.steps import each_point_once, look_up

_QUANTILES_OF = {"cdf": ("ppf", "ilogcdf"), "sf": ("isf", "ilogsf")}
_LOG_UNDERFLOW = math.log(5e-324)


class Law:
    """Every function of one distribution, each built when first needed, and defined on all doubles.

    These are for inner use, so they never raise for lack of digits; `limits` does that for the public methods.
    """

    def __init__(self, owner: Any, inheritance: Inheritance) -> None:
        lattice: bool = owner._dk_lattice
        self.owner, self.inheritance, self.lattice = owner, inheritance, lattice
        unused = owner._dk_unused_hooks()
        #: On a lattice the mass function is the density.
        self.sources = {
            name.replace("pmf", "pdf") if lattice else name: hook
            for name, hook in inheritance.hooks.items()
            if name not in unused or not hook.is_built_in
        }
        self.hooks: dict[str, Callable[..., Any]] = {
            name: bind(owner, hook, inheritance) for name, hook in self.sources.items()
        }
        self.inverter: Inverter | None = owner.inverter
        require_inverter(self.inverter)
        declares_atoms = self.has("pmf", "logpmf")
        #: Whether there is a density, or on a lattice a mass function, that accounts for all the mass.
        self.has_density = self.has("pdf", "logpdf") and (lattice or not declares_atoms)
        if lattice or declares_atoms or self.has_density:  # otherwise it takes a look at the cdf
            self.has_atoms = lattice or declares_atoms
        self.has_forward_hook = self.has_density or self.has(*TAILS)
        self.is_defined = self.has_forward_hook or self.has(*QUANTILES)
        #: `pdf`, `pmf`, `cdf`, `sf` or the log of one, by name.
        self.function: Callable[[str], Function] = Memo(self._extended).__getitem__
        self._formula: Callable[[str], Function] = Memo(self._checked_hook).__getitem__

    @lazy
    def domain(self) -> Domain:
        return Domain.of(self.inheritance.support_of(self.owner), self.lattice)

    @lazy
    def jumps(self) -> tuple[Array, Array]:
        """The atoms that only a user's cdf shows, and their masses. Looking for them also checks that cdf."""
        return undeclared_atoms(self)

    @lazy
    def has_atoms(self) -> bool:
        return bool(self.jumps[0].size)

    def is_users(self, *names: str) -> bool:
        """Whether a user wrote one of these hooks."""
        hooks = (self.sources[name] for name in names if name in self.sources)
        return any(not hook.is_built_in or self.owner._dk_wraps_function for hook in hooks)

    def has(self, *names: str) -> bool:
        return not self.hooks.keys().isdisjoint(names)

    def label(self, name: str) -> str:
        return str(self.owner._dk_label(self.sources[name].attribute))

    @lazy
    def takes_scalars(self) -> bool:
        return self._claims("_takes_scalars") or (
            self.is_smooth and not self.owner._dk_operands and not self.inheritance.has_own_hooks
        )

    @lazy
    def is_smooth(self) -> bool:
        return self.has_density and self._claims("_is_smooth")

    def _claims(self, attribute: str) -> bool:
        return attribute in self.inheritance.claims and bool(getattr(self.owner, attribute))

    def _threshold(self, attribute: str) -> float | None:
        if attribute in self.inheritance.claims:
            return getattr(self.owner, attribute)  # type: ignore[no-any-return]
        cost = self.owner._cost if "_cost" in self.inheritance.claims else None
        if attribute == "_table_draws":
            if cost == "cheap" or self.has("sample_into") or self.is_users("sample") or self.owner._dk_operands:
                return None
            return 2**17 if self.lattice else 2**18 if cost or not self.has("sample") else 2**19
        return {"_table_quantiles": 2**13, "_table_tails": 2**15}[attribute] if cost == "costly" else None

    @lazy
    def scalar(self) -> Callable[[str], OnScalar]:
        """A function or a quantile, by name, for one value."""
        return Memo(lambda name: on_scalar(self, name, self._on_arrays(name))).__getitem__

    def _on_arrays(self, name: str) -> Function:
        side = self.upper if name.endswith("sf") else self.lower
        if name in QUANTILES:
            return side.from_log if name == side.log_name else lambda p: side.exact.block(p)
        return lambda x: self.function(name)(x)

    @lazy
    def owner_name(self) -> str:
        return str(self.owner._dk_label())

    @lazy
    def lower(self) -> Side:
        return Side(self, upper=False)

    @lazy
    def upper(self) -> Side:
        return Side(self, upper=True)

    @lazy
    def table_draws(self) -> float:
        return self._threshold("_table_draws") or (math.inf if self.has("sample") else 2**18)

    @lazy
    def table_quantiles(self) -> float:
        return self._threshold("_table_quantiles") or (2**13 if self.lattice or not self.has(*QUANTILES) else 2**19)

    @lazy
    def table_tails(self) -> float:
        """Quantiles at atoms are exact against the tails, which must therefore not depend on the size of a request."""
        if self.has_atoms:
            return math.inf
        return self._threshold("_table_tails") or (math.inf if self.has(*TAILS) else 2**16)

    @property
    def table_rtol(self) -> float:
        return 1e-12 if self.has(*TAILS, *QUANTILES) else 3e-11

    def is_sharp(self, tail: str) -> bool:
        """Whether the tail has relative accuracy, rather than being one minus the other."""
        other = OTHER_TAIL[tail]
        if self.has_forward_hook:
            return self.has_density or self.has(tail, "log" + tail, "log" + other)
        return self.has(*_QUANTILES_OF[tail], "ilog" + other)

    def is_integrated(self, tail: str) -> bool:
        return self.has_density and not self.has(tail, "logcdf", "logsf")

    @property
    def is_only_a_density(self) -> bool:
        return self.has_density and not (self.lattice or self.has(*TAILS, *QUANTILES))

    def _extended(self, name: str) -> Function:
        inside = self._inside(name)
        return self.domain.extend(name.replace("pmf", "pdf"), each_point_once(inside) if self.lattice else inside)

    def _inside(self, name: str) -> Function:
        """The rule for `name`, on finite x in the support."""
        if not self.is_defined:
            raise TypeError(missing_hooks(self.owner_name, self.lattice, self.hooks))
        log = name.startswith("log")
        if name.endswith("pmf") and not self.lattice:
            return self._atom_masses(log)
        if name.endswith(("pdf", "pmf")):
            if self.is_atomic and not self.lattice:
                return self._atom_masses(log)
            return self._density("logpdf" if log else "pdf") if self.has("pdf", "logpdf") else differentiated(self, log)
        if name in self.hooks:
            return self._formula(name)
        return self._log_tail(name.removeprefix("log")) if log else self._tail(name)

    def _tail(self, name: str) -> Function:
        other, upper = OTHER_TAIL[name], name == "sf"
        if direct := self._route(name):
            return direct
        if self.has_density and not self.has(other):
            return lambda x: self.cumulative.tail(x, upper)
        if self.has(other) or not self.is_sharp(name):
            complement = then(self._inside(other), lambda p: 1 - p)
            if not self.has_density:
                return complement
            return lambda x: patch(p := complement(x), p < SUBTRACT_ABOVE, lambda x: self.cumulative.tail(x, upper), x)
        side = self.upper if upper else self.lower
        return Inverse(side.unaided.block, upper, self.lattice, f"the {side.name} of {self.owner_name}")

    def _log_tail(self, name: str) -> Function:
        other, upper = OTHER_TAIL[name], name == "sf"
        plain = self._route("log" + name) or log_of_tail(self.function(name), self.function(other))
        side, far = self.upper if upper else self.lower, plain
        if self.has("logpdf") and self.has_density:
            far = partial(log_far_tail, self.density, end=side.ends[0], upper=upper)
        elif self.has(side.log_name):
            far = partial(far_log_inverse, side.log_hook, upper=upper)
        if far is plain:
            return plain
        return lambda x: patch(log := plain(x), log < LOG_FAR_TAIL, far, x)

    def _density(self, name: str) -> Function:
        raw = self._raw_density(name)
        if self.owner.normalized:
            return raw
        if name == "logpdf":
            return lambda x: raw(x) - self.mass.log_total
        if self.has("pdf"):
            return lambda x: raw(x) / np.exp(self.mass.log_total)
        return then(self._density("logpdf"), np.exp)

    def _raw_density(self, name: str) -> Function:
        density = self._route(name)
        assert density is not None
        return density

    def _atom_masses(self, log: bool) -> Function:
        if self.has("pmf", "logpmf"):
            return self._raw_density("logpmf" if log else "pmf")
        if self.jumps[0].size:
            masses = partial(look_up, *self.jumps)
            return then(masses, np.log) if log else masses
        return lambda x: np.full_like(x, -np.inf if log else 0.0)

    def _route(self, name: str) -> Function | None:
        return route(name, self.hooks, self._formula)

    def _checked_hook(self, name: str) -> Function:
        return Formula(name.replace("pmf", "pdf"), self.hooks[name], self.label(name), self.domain)

    @lazy
    def curve(self) -> Curve:
        return Curve(
            self.function("cdf"),
            self.domain.low,
            self.domain.high,
            self.function("pdf") if self.has("pdf", "logpdf") else None,
            sf=self.function("sf") if self.is_sharp("sf") else None,
            lattice=self.lattice,
        )

    @lazy
    def is_atomic(self) -> bool:
        """Whether all the mass lies on atoms."""
        if self.has_atoms and not self.lattice and not self.has("pmf", "logpmf"):
            return bool(self.jumps[1].sum() > 1 - ROUNDING)
        if self.lattice or not self.has("atoms") or not self.has_atoms or self.has("pdf", "logpdf"):
            return self.lattice
        if self.owner._dk_operands:
            return bool(self.owner._dk_is_atomic)
        return bool(self._atom_masses(log=False)(listed_atoms(self)).sum() > 1 - 1e-12)

    @lazy
    def atoms(self) -> tuple[Array, Array]:
        """The points that hold mass, in order, and their masses."""
        x = listed_atoms(self)
        masses = apply(blockwise(self.function("pmf")), x)
        return x[masses > 0], masses[masses > 0]

    @lazy
    def listable_atoms(self) -> Array | None:
        """The atoms' positions, for a shortcut that can do without them."""
        try:
            return self.atoms[0] if self.has("atoms") or self.jumps[0].size else None
        except NumericalError:
            return None

    @lazy
    @quietly
    def spacing(self) -> Spacing | None:
        """Set if all the atoms are multiples of a decimal step."""
        if self.lattice or not self.has_atoms:
            return Spacing(Fraction(self.lattice))
        if self.has("spacing"):
            spacing: Spacing | None = self.hooks["spacing"]()
            return spacing
        return self.listed_spacing

    @property
    def listed_spacing(self) -> Spacing | None:
        return None if self.listable_atoms is None else Spacing.of(self.listable_atoms)

    @lazy
    def blur(self) -> float:
        """How far a quantile near the median moves when the values passed between a composition's parts are rounded."""
        blur = float(self.hooks["blur"]()) if self.has("blur") and not self.has_atoms else 0.0
        return blur if blur < 1e-6 * self.spread else 0.0

    @lazy
    def quartiles(self) -> Array:
        levels = [0.25, 0.5, 0.75]
        if self.takes_scalars and self.inverter is None:
            return np.array([self.scalar("ppf")(p) for p in levels])
        return self.lower.unaided.block(np.array(levels))

    @lazy
    def spread(self) -> float:
        first, median, third = self.quartiles.tolist()
        return float(third - first) if 0 < third - first < math.inf else min(abs(median), 1e300) or 1.0

    @lazy
    def points(self) -> Array:
        if self._claims("_points_are_kinks"):
            return self.kinks[:: self.kinks.size // 1000 + 1]
        return as_points(self.owner.points)

    @property
    def hints(self) -> Array:
        """The points that need a search around them."""
        return np.empty(0) if self._claims("_points_are_kinks") else self.points

    @lazy
    def kinks(self) -> Array:
        """Where the density is known to have a kink or a jump. There can be far more of them than of `points`."""
        if self._claims("_points_are_kinks"):
            return as_points(self.owner.points, are_kinks=True)
        return self.hooks["kinks"]() if self.has("kinks") else np.empty(0)

    @lazy
    def density(self) -> Integrand:
        """The normalised density."""
        return Integrand.positive(self.function("logpdf"), self.lattice)

    @lazy
    def mass(self) -> Mass:
        return self.find_mass(np.empty(0))

    def find_mass(self, more_hints: Array) -> Mass:
        """The density hook, integrated. Other hooks, if there are any, show where the mass lies."""
        hints, breaks = np.append(self.hints, more_hints), np.empty(0)
        if self.has(*TAILS, *QUANTILES) and self.landmarks.size:
            breaks = self.landmarks
            median = breaks[breaks.size // 2]
            if abs(median) > 100 * np.ptp(breaks[breaks.size // 2 - 1 : breaks.size // 2 + 2]):
                hints = np.append(hints, median)
        has_log = self.has("logpdf")
        source = "logpdf" if has_log else "pdf"
        log_density = self.domain.extend("logpdf", self._raw_density("logpdf"))
        return Mass.find(
            Integrand.positive(log_density, self.lattice, -math.inf if has_log else _LOG_UNDERFLOW),
            Region(self.domain.low, self.domain.high, hints, breaks[np.isfinite(breaks)], edges=self.kinks),
            normalized=self.owner.normalized,
            rtol=self.owner._dk_density_rtol if self.has("limits_of_parts") else 0.0,
            label=self.label(source),
            formula=self.hooks[source] if self.is_users(source) else None,
            is_smooth=self.is_smooth,
        )

    @lazy
    def landmarks(self) -> Array:
        """Quantiles at 1/64, 2/64, ..., found without integrating."""
        p = np.arange(1, 64) / 64
        for side in (self.lower, self.upper):
            if side.from_hooks is not None and not np.isnan(marks := side.from_hooks(p)).any():
                return np.sort(marks)
        if not self.has(*TAILS):
            return np.empty(0)
        tail = "cdf" if self.has("cdf", "logcdf", "logsf") else "sf"
        function = self.function(tail)
        cdf = function if tail == "cdf" else then(function, lambda q: 1 - q)
        return Newton().invert(Curve(cdf, self.domain.low, self.domain.high, lattice=self.lattice)).block(p)

    @lazy
    def cumulative(self) -> Cumulative:
        return Cumulative(self.mass, self._formula("pdf") if self.has("pdf") else None)

    @lazy
    def scalar_cumulative(self) -> ScalarCumulative:
        return ScalarCumulative(self.cumulative)
