"""A first try at an expected value, on one fixed set of nodes. It is far quicker than the adaptive search.

The nodes must find all the mass, and the sum must have converged, or the answer is None.
"""

import itertools
import math
from collections.abc import Callable
from functools import cache

import numpy as np

from distkit.distribution.law import Law
from distkit.integrate.integral import Integral
from distkit.integrate.panels import Integrand
from distkit.numerics.arrays import Array, compress

#: Steps of 1/64 in t, out to 4.5, resolve a bell at half that rate too, and reach 1e30 spreads.
_T = np.arange(-288, 289) / 64
#: A hundredth of what distkit promises.
_RTOL = 1e-12
#: Half-widths of the windows tried on a lattice. The adaptive sum costs as much as a longer one would.
_REACHES = (2**7, 2**10, 2**13)
#: A function of the user's could be all in the far tail, so its window must reach this mass.
_LOG_NOTHING = math.log(1e-300)
#: Where a function overflows beside a mass this small, it is taken not to count.
_LOG_VOID = -1e4
#: Multiples of a window's reach at which a function that may yet outgrow the masses is tried.
_BEYOND = 2.0 ** np.append(np.arange(1, 40), [64, 128, 256, 512])

#: Gives the integrand, a function times the exp of these logs.
Weighted = Callable[[Array], Integrand]


def by_double_exponential(law: Law, weighted: Weighted, marks: Array) -> Integral | None:
    """Takahasi and Mori 1974, "Double exponential formulas for numerical integration", between the marks."""
    low, high = law.domain.low, law.domain.high
    edges = sorted({low, high, *(mark for mark in (law.quartiles[1], *marks.tolist()) if low < mark < high)})
    if len(edges) < 3:
        return None
    x, log_steps = np.array([_nodes(*ends, law.spread) for ends in itertools.pairwise(edges)]).swapaxes(0, 1)
    inside = (x > low) & (x < high)
    log_masses = law.function("logpdf")(x[inside]) + log_steps[inside]
    x, log_masses, kept = compress(log_masses > _LOG_VOID, x[inside], log_masses, np.nonzero(inside)[1])
    if not abs(np.exp(log_masses).sum() - 1) < _RTOL:
        return None
    total, terms = _added_up(weighted(log_masses), x)
    # Where a run of nodes stops, its terms must have died out.
    last = np.flatnonzero(np.diff(kept) != 1)
    error = abs(2 * terms[kept % 2 == 0].sum() - total.value) + 64 * np.abs(terms[[0, *last, *(last + 1), -1]]).sum()
    return total if error <= _RTOL * total.size < math.inf else None


def _nodes(low: float, high: float, spread: float) -> tuple[Array, Array]:
    """In order from low to high, with the logs of their weights."""
    growth, log_growth_step, near_end, log_step = _unit_rules()
    if math.isinf(low):
        return high - spread * growth[::-1], log_growth_step[::-1] + math.log(spread)
    if math.isinf(high):
        return low + spread * growth, log_growth_step + math.log(spread)
    gap = (high - low) * near_end
    return np.where(_T < 0, low + gap, high - gap), log_step + math.log(high - low)


@cache
def _unit_rules() -> tuple[Array, Array, Array, Array]:
    u, log_du = math.pi / 2 * np.sinh(_T), np.log(math.pi / 2 * np.cosh(_T) * (_T[1] - _T[0]))
    near_end = 1 / (1 + np.exp(2 * np.abs(u)))
    return np.exp(u), u + log_du, near_end, np.log(2 * near_end * (1 - near_end)) + log_du


def over_window(law: Law, weighted: Weighted, any_function: bool, is_power: bool) -> Integral | None:
    """The sum over a short lattice, or over the part of a smooth one outside which the terms have died out."""
    low, high = law.domain.low, law.domain.high
    is_short = high - low <= _REACHES[-1]
    if not (is_short or law.is_smooth):
        return None
    centre = low if is_short else law.scalar("ppf")(0.5)
    if not (is_short or abs(centre) < 2**52):
        return None
    for reach in _REACHES[-1:] if is_short else _REACHES:
        k = np.arange(max(low, centre - reach), min(high, centre + reach) + 1)
        log_masses, cuts = law.function("logpdf")(k), [end for end in (0, -1) if low < k[end] < high]
        if abs(np.exp(log_masses).sum() - 1) < _RTOL and not (any_function and (log_masses[cuts] > _LOG_NOTHING).any()):
            total, terms = _added_up(weighted(log_masses), k)
            if not cuts:
                return total
            if 0 < total.size < math.inf and _dies_out(terms, cuts, total.size):
                return total if is_power or _stays_dead(law, weighted, centre, reach, total) else None
    return None


def _dies_out(terms: Array, cuts: list[int], size: float) -> bool:
    """Whether the terms at each cut are negligible, and fall faster than k^-3 over the last quarter."""
    sizes, quarter = np.abs(terms), terms.size // 4
    return all(sizes[end] <= min(_RTOL * size / terms.size, 0.4 * sizes[-quarter if end else quarter]) for end in cuts)


def _stays_dead(law: Law, weighted: Weighted, centre: float, reach: int, total: Integral) -> bool:
    k = centre + reach * np.append(_BEYOND, -_BEYOND)
    log_masses = law.function("logpdf")(k)
    k, log_masses = compress(log_masses > _LOG_VOID, k, log_masses + np.log(np.abs(k - centre)))
    return not k.size or bool(weighted(log_masses).log_and_sign(k)[0].max() < total.log_unit + math.log(_RTOL))


def _added_up(integrand: Integrand, x: Array) -> tuple[Integral, Array]:
    logs, sign = integrand.log_and_sign(x)
    total = Integral.of_terms(logs, np.asarray(sign))
    return total, np.exp(logs - total.log_unit) * np.asarray(sign)
