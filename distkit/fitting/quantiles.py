"""Parameters from an expert's quantiles."""

import contextlib
import itertools
import math
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import scipy

from distkit.distribution.base import Distribution
from distkit.errors import NumericalError, ParameterError
from distkit.fitting.checks import require_normalized, require_normalized_family
from distkit.fitting.maximize import natural_steps, simplex_search
from distkit.fitting.space import Space, parameters_of
from distkit.numerics.arrays import Array, quietly, real_array

Family = TypeVar("Family", bound=Distribution)
#: How close an exact match must come, against the quantile's size or its distance from its neighbours.
_RTOL = 1e-9


@quietly
def from_quantiles(family: type[Family], quantiles: Mapping[float, float], /, **fixed: Any) -> Family:
    """The member of `family` with `ppf(p) == x` for each `p: x`.

    Parameters
    ----------
    family : type
        An attrs subclass of `Distribution`, whose fields are the parameters.
    quantiles : mapping
        Finite values that rise with their probabilities, which are in (0, 1). With one for each free parameter the
        match is exact, or a `ParameterError`. With more, it is by least squares.
    **fixed
        Parameters to hold at these values. `Metalog` takes `terms`, by default one for each quantile.

    Examples
    --------
    >>> round(dk.from_quantiles(dk.LogNormal, {0.05: 10, 0.95: 1000}).median(), 4)  # √(10 · 1000)
    100.0
    """
    names, (p, x) = parameters_of(family), _as_arrays(quantiles)
    if "_with_quantiles" in family._dk_inheritance.claims:
        dist: Family = family._with_quantiles(p, x, **fixed)
        count = fixed.get("terms", p.size)
    else:
        if unknown := fixed.keys() - names.keys():
            raise ParameterError(f"{family.__name__} has the parameters {list(names)}, not {sorted(unknown)}")
        space = Space(family, fixed)
        space.require_searchable()
        if not 0 < (count := len(space.fields)) <= p.size:
            name = family.__name__
            raise ParameterError(f"{name} has {count} free parameters, so {p.size} quantiles cannot settle it")
        require_normalized_family(space, x, None)
        dist = _search(space, p, x, None)
        if count == p.size and not _matches(dist, p, x):
            dist = _search_again(space, p, x) or dist
    require_normalized(dist, x)
    if count == p.size and not _matches(dist, p, x):
        raise ParameterError(
            f"no {family.__name__} has the quantiles {dict(zip(p.tolist(), x.tolist(), strict=True))}; "
            f"the nearest found, {dist!r}, has {Distribution.ppf(dist, p).tolist()}"
        )
    return dist


def _search_again(space: Space, p: Array, x: Array) -> Any:
    """An exact match from other starts, or None. With a mode on the wrong side of a quantile, a search stalls."""
    ends = np.concatenate([2 * x[:1] - x[:3].mean(), x, 2 * x[-1:] - x[-3:].mean()])
    for name, value in itertools.product(space.fields, (ends[1:] + ends[:-1]) / 2):
        with contextlib.suppress(ParameterError):
            if _matches(dist := _search(space, p, x, {name: value}), p, x):
                return dist
    return None


def _matches(dist: Distribution, p: Array, x: Array) -> bool:
    return bool((np.abs(Distribution.ppf(dist, p) - x) <= _RTOL * _neighbour_gaps(x) + 8 * np.spacing(np.abs(x))).all())


def _as_arrays(quantiles: Mapping[float, float]) -> tuple[Array, Array]:
    if not isinstance(quantiles, Mapping) or not quantiles:
        raise ParameterError(
            f"quantiles must map probabilities to values, as in {{0.05: 10, 0.95: 200}}, got {quantiles!r}"
        )
    pairs = real_array(list(quantiles.items()), "quantiles").astype(np.float64)
    p, x = pairs[pairs[:, 0].argsort()].T
    if not (((p > 0) & (p < 1)).all() and np.isfinite(x).all() and (np.diff(x) > 0).all()):
        raise ParameterError(f"quantiles must be finite and rise with probabilities in (0, 1), got {dict(quantiles)}")
    return p.copy(), x.copy()


def _neighbour_gaps(x: Array) -> Array:
    gaps = np.diff(x) if x.size > 1 else np.abs(x) + (x == 0)
    return np.minimum(np.append(gaps, gaps[-1])[: x.size], np.append(gaps[0], gaps)[: x.size])


def _search(space: Space, p: Array, x: Array, start: Mapping[str, float] | None) -> Any:
    from scipy import optimize  # only fitting needs it

    unit = _neighbour_gaps(x) if len(space.fields) == p.size else np.ptp(x)

    def in_probability(dist: Distribution) -> float:
        """Misses in the logit of the cdf have one scale for every family, which suits the rough search."""
        law = dist._dk_setup.law
        tails = [
            np.logaddexp(law.function(name)(x - 1), law.function(name)(x)) if law.lattice else law.function(name)(x)
            for name in ("logcdf", "logsf")
        ]
        return -100 * float(np.square(np.arcsinh(tails[0] - tails[1] - scipy.special.logit(p))).sum())

    objective = space.objective(in_probability)
    u = space.start(objective, x, start)
    if objective(u) == -math.inf:
        raise ParameterError(f"no {space.family.__name__} that was tried has all of {x.tolist()} inside its support")
    u = simplex_search(objective, u, 1e-6)
    if space.build(u)._dk_lattice:
        return space.build(u)
    steps = np.minimum(natural_steps(objective, u), np.where([space.is_bounded(k) for k in range(u.size)], 1.0, np.inf))

    def misses(v: Array) -> Array:
        try:
            return np.nan_to_num((space.build(u + steps * v).ppf(p) - x) / unit).clip(-1e100, 1e100)  # type: ignore[no-any-return]
        except (ValueError, NumericalError):
            return np.full(p.size, 1e100)

    found = optimize.least_squares(misses, np.zeros(u.size), "3-point", xtol=1e-15, ftol=1e-15, gtol=1e-15)
    return space.build(u + steps * found.x)
