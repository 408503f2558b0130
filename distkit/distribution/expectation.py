"""Expected values: through a composition's parts, or over atoms, a density, quantiles or a lattice's tails."""

import math

import attrs
import numpy as np

from distkit.distribution.atoms import NEGLIGIBLE_TAIL, lattice_ends
from distkit.distribution.far_tails import is_tabulated, with_far_tails
from distkit.distribution.fixed_rules import by_double_exponential, over_window
from distkit.distribution.law import Law
from distkit.distribution.plan import Rule
from distkit.distribution.quantiles import Side
from distkit.distribution.query import Power, Query, Signed, weighted
from distkit.errors import NumericalError
from distkit.integrate.integral import Integral
from distkit.integrate.isolated import MAX_TERMS, Isolated
from distkit.integrate.panels import LEAF, Integrand
from distkit.integrate.power_tails import PowerTail
from distkit.integrate.scan import Region
from distkit.numerics.arrays import Array, Function
from distkit.numerics.doubles import HUGE, previous, ulp
from distkit.numerics.elementwise import branch

#: What distkit promises of a moment from tails or quantiles alone.
_TAILS_RTOL = 1e-8
#: One minus the other tail has one digit left here.
_LAST_SUBTRACTED = 2e-15
#: Two tails that a formula rounded to 1e-16 cannot tell apart, and one that it can.
_LOSSY_PROBE = np.array([1.37e-14, 1.370001e-14, 1e-11])
#: This many atoms get panel edges of their own.
_MAX_STEPS = 10_000
#: A search around a breakpoint takes a millisecond. More than these are only edges between panels.
_FEW_BREAKPOINTS = 16
#: Beyond this, g(k + 1) - g(k) has under four digits left.
_LAST_DIFFERENCE = 2.0**40


def _steps(g: Signed, k: Array) -> tuple[Array, Array]:
    """g(k + 1) - g(k), with no cancellation if g is a power."""
    (logs, sign), (next_logs, next_sign) = g(k), g(k + 1)
    difference = next_sign * np.exp(next_logs) - sign * np.exp(logs)
    if not isinstance(g, Power):
        return np.log(np.abs(difference)), np.sign(difference)
    far = (np.abs(k - g.centre) > 2) & (logs > -np.inf)
    growth = np.where(far, np.expm1(g.order * np.log1p(1 / (k - g.centre))), difference)
    return np.where(far, logs, 0.0) + np.log(np.abs(growth)), np.where(far, sign, 1.0) * np.sign(growth)


def expectation(law: Law, query: Query) -> Integral:
    return require_accuracy(law, attempt(law, query), query.what, query.beside)


def attempt(law: Law, query: Query) -> Integral:
    """The expected value and its error, by the best route that the law has."""
    if law.domain.low == law.domain.high:
        return Integral.of_terms(*query.g(np.array([law.domain.low])))
    if law.plan.steps["expect"].rule is Rule.THROUGH_PARTS:
        total: Integral = law.hook("expect_through_parts")(query)
        return total
    if direct := without_search(law, query):
        return direct
    has_pole = law.lattice and isinstance(query.g, Power) and query.g.order < 0
    if has_pole and (poles := _at_poles(law, query.g, np.zeros(1))):
        return poles
    is_rough = law.lattice and law.has_density and law.mass.is_rough_beyond
    if is_rough or (law.lattice and query.search):
        return _with_isolated_terms(law, query, is_rough)
    return by_refining(law, query)


def _at_poles(law: Law, g: Signed, k: Array) -> Integral | None:
    """The sum of g's infinite terms among these, if any has mass."""
    logs, sign = g(k)
    if (poles := np.flatnonzero(logs == np.inf)).size:
        poles = poles[law.function("logpmf")(k[poles]) > -np.inf]
    return Integral.of_terms(logs[poles], sign[poles]) if poles.size else None


def _with_isolated_terms(law: Law, query: Query, with_masses: bool) -> Integral:
    """A user's function may single out any term, so it is looked at term by term."""
    ends, log_mass = lattice_ends(law, NEGLIGIBLE_TAIL if law.owner._dk_operands else 1e-300), law.function("logpdf")
    terms = weighted(query.g, log_mass, True, query.what).log_and_sign if with_masses else query.g
    weight = None if with_masses else log_mass
    lone = [np.empty(0)]

    def watched(k: Array) -> tuple[Array, Array | None]:
        """A lone infinite term is a pole, where a run of them is overflow."""
        logs, sign = terms(k)
        if (is_infinite := logs == np.inf).any():
            places, is_infinite = k[(first := np.diff(k, prepend=-np.inf) > 0)], np.pad(is_infinite[first], 1)
            is_inside = np.isin(np.array([places - 1, places + 1]).clip(*ends), places).all(axis=0)
            lone.append(places[is_infinite[1:-1] & ~is_infinite[:-2] & ~is_infinite[2:] & is_inside])
        return logs, sign

    found = Isolated.find(
        watched, weight, ends, law.quartiles[1], whole=MAX_TERMS, most=MAX_TERMS, rtol=query.rtol / 10
    )
    if (k := np.concatenate(lone)).size and (poles := _at_poles(law, query.g, k)):
        return poles
    # Summation by parts takes differences, which reach one term further down.
    edges = found.edges if law.has_density else np.append(found.edges, found.starts - LEAF)
    total = by_refining(law, attrs.evolve(query, edges=edges))
    if found.log_doubt > total.log_unit + np.log(total.rtol * total.size):
        raise NumericalError(
            f"{query.what} of {law.owner_name} did not converge: the function is not smooth, and counts beyond the "
            f"{MAX_TERMS} terms that are added one by one; truncate the distribution, or use `estimate`"
        )
    return total


def by_refining(law: Law, query: Query) -> Integral:
    if query.window is None and is_tabulated(law):
        return with_far_tails(law, query, lambda query: by_refining(law, query))
    if (rule := law.plan.steps["expect"].rule) is Rule.OVER_DENSITY or (rule is Rule.THROUGH_PARTS and law.has_density):
        return over_density(law, query)
    if law.lattice or not (law.keeps_digits("cdf") and law.keeps_digits("sf")):
        query = attrs.evolve(query, rtol=max(query.rtol, _TAILS_RTOL))
    return (
        _over_tails(law, query) if rule is Rule.OVER_TAILS else _over_quantiles(law, attrs.evolve(query, window=None))
    )


def without_search(law: Law, query: Query, is_safe: bool = False) -> Integral | None:
    """The expected value, if it is known where all the mass lies."""

    def with_masses(logs: Array) -> Integrand:
        return weighted(query.g, lambda _: logs.copy(), law.lattice, query.what)

    if (
        law.lattice
        and law.has_density
        and (total := over_window(law, with_masses, query.search, isinstance(query.g, Power)))
    ):
        return total
    if law.is_atomic:
        return over_atoms(law, query)
    is_smooth = law.is_smooth and not query.search and query.breakpoints.size <= _FEW_BREAKPOINTS
    if is_safe or (is_smooth and not _has_pole(law, query.g)):
        return by_double_exponential(law, with_masses, query.breakpoints)
    return None


def _has_pole(law: Law, g: Signed) -> bool:
    """Whether g is infinite at zero or an end where the density is not 0. However faint that is, it may diverge."""
    x = np.array([end for end in (law.domain.low, 0.0, law.domain.high) if math.isfinite(end)])
    poles = x[g(x)[0] == np.inf]
    return bool(poles.size and (law.function("logpdf")(poles) > -np.inf).any())


def over_density(law: Law, query: Query, power_tails: list[PowerTail] | None = None) -> Integral:
    region = law.mass.region
    if query.breakpoints.size <= _FEW_BREAKPOINTS:
        region = attrs.evolve(region, hints=np.append(region.hints, query.breakpoints))
    else:
        region = attrs.evolve(region, edges=np.append(region.edges, query.breakpoints))
    integrand = weighted(query.g, law.function("logpdf"), law.lattice, query.what)
    return query.integrate(integrand, region, power_tails=power_tails, pole_allowed=True)


def over_atoms(law: Law, query: Query) -> Integral | None:
    """The sum over the listed atoms, unless they are too many, or the terms at a cut end of the list still count."""
    if (x := law.listable_atoms) is None:
        return None
    logs, sign = weighted(query.g, law.function("logpmf"), True, query.what).log_and_sign(x)
    total = Integral.of_terms(logs, np.asarray(sign))
    cut = np.isinf([law.domain.low, law.domain.high])
    left_out = np.exp(logs[[0, -1]][cut] - total.log_unit).sum() * x.size
    rtol = _TAILS_RTOL if law.jumps[0].size else query.rtol / 100
    return None if left_out > rtol * total.size else total


def require_accuracy(law: Law, total: Integral, what: str, beside: float = 0.0) -> Integral:
    if not total.error <= total.rtol * (total.size + np.exp(np.log(beside) - total.log_unit)):
        hook = "`_logpmf`" if law.lattice else "`_logpdf`"
        cure = f"define {hook}, or give it in closed form"
        if law.has("limits_of_parts") and law.limits("sf").table_rtol:
            cure = "cap the heaviest part with `clip`, or use `estimate`"
        raise NumericalError(
            f"{what} of {law.owner_name} did not converge (relative error {total.error / total.size:.1g}): it may "
            f"diverge, or rest on a tail that cannot be resolved; {cure}"
        )
    return total


def loses_digits(side: Side) -> bool:
    """Whether the quantile stalls between two small tails, and not for want of doubles."""
    first, second, further = side.without_inverter.block(_LOSSY_PROBE)
    return bool(first == second and abs(further - first) > 1e11 * ulp(first))


def _over_quantiles(law: Law, query: Query) -> Integral:
    """The mean of g over the quantiles, each half from its own end if that tail keeps its digits."""

    for limits in (law.limits(tail) for tail in ("cdf", "sf")):
        if limits.log and limits.noise > _TAILS_RTOL:  # as in a truncation far out; refining would only chase it
            raise NumericalError(limits.log.message)

    def half(upper: bool) -> Integral:
        side = law.upper if upper else law.lower
        side, near_one = (side, False) if law.keeps_digits(side.tail_name) else (side.other, True)
        quantile: Function = side.without_inverter.block
        marks = np.append(law.points, query.breakpoints)
        hints = law.function(side.tail_name)(marks) if marks.size else marks
        atoms = law.listable_atoms if law.has_atoms else None
        steps = np.empty(0) if atoms is None else np.append(atoms[:_MAX_STEPS], previous(atoms[:_MAX_STEPS]))
        breaks = law.function(side.tail_name)(steps) if steps.size else steps
        if not near_one and loses_digits(side):
            # A formula that loses digits, such as 1/2 + arctan(x) / π, is no better than one minus a tail.
            quantile, hints, breaks, near_one = (
                (lambda p: side.without_inverter.block(1 - p)),
                1 - hints,
                1 - breaks,
                True,
            )
        region = Region(0.5, 1.0, hints, breaks) if near_one else Region(0.0, 0.5, hints, breaks)

        def interior(p: Array) -> Array:
            return np.where((p > 0) & (p < 1), 0.0, -np.inf)

        return query.integrate(weighted(lambda p: query.g(quantile(p)), interior, False, query.what), region)

    return half(False) + half(True)


def lattice_region(law: Law, reach: float = HUGE) -> Region:
    """For a lattice without a mass function: its quantiles, and how far its tails have digits."""
    median, known = law.quartiles[1], [-HUGE, HUGE]
    for index, side in enumerate((law.lower, law.upper)):
        end = median + (2 * index - 1) * reach
        if not law.keeps_digits(side.tail_name):
            last_known = side.without_inverter.block(np.array([_LAST_SUBTRACTED]))[0] - index
            # A tail that drops straight to nothing has ended.
            if law.function(side.tail_name)(np.array([last_known]))[0] < 1e-13:
                end = min(end, last_known) if index else max(end, last_known)
        known[index] = np.clip(end, -HUGE, HUGE)
    breaks = law.body_quantiles
    return Region(law.domain.low, law.domain.high, np.append(law.points, median), breaks, (known[0], known[1]))


def _over_tails(law: Law, query: Query) -> Integral:
    """Summation by parts: g(m), plus each step of g above the median m times sf, less each below it times cdf."""
    median, g = law.quartiles[1], query.g

    def log_tail(k: Array) -> Array:
        return branch(k < median, law.function("logcdf"), law.function("logsf"), k)

    def steps(k: Array) -> tuple[Array, Array]:
        logs, sign = _steps(g, k)
        return logs, np.where(k < median, -sign, sign)

    reach = HUGE if isinstance(g, Power) else max(_LAST_DIFFERENCE, 2**10 * law.spread)
    total = query.integrate(weighted(steps, log_tail, True, query.what), lattice_region(law, reach))
    return total + Integral.of_terms(*g(np.array([median])))
