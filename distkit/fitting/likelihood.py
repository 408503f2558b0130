"""Maximum likelihood."""

import contextlib
import math
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distkit.distribution.base import Discrete, Distribution
from distkit.errors import NumericalError, ParameterError
from distkit.fitting.checks import refuse_impossible, refuse_poles, require_normalized, require_normalized_family
from distkit.fitting.maximize import is_on_ridge, natural_steps, newton, simplex_search
from distkit.fitting.observations import Observations
from distkit.fitting.space import Space, inherits, parameters_of
from distkit.numerics.arrays import Array, quietly
from distkit.numerics.lazy import lazy

Family = TypeVar("Family", bound=Distribution, covariant=True)
#: The rough search runs on this many observations.
_ROUGH = 300
#: A standard error this large in the log of a parameter means that the likelihood has gone flat.
_FLAT = 50.0


@attrs.frozen(slots=False, repr=False, eq=False)
class Fit(Generic[Family]):
    """The likeliest distribution. Its `parameters` are those that were estimated, in the order of `cov`."""

    distribution: Family
    parameters: tuple[str, ...]
    _observations: Observations
    _space: Space

    @property
    def loglik(self) -> float:
        return self._loglik

    @lazy
    def _loglik(self) -> float:
        return float(quietly(self._observations.loglik)(self.distribution))

    @property
    def aic(self) -> float:
        # Weights that add up to 1 have one degree of freedom less than their number.
        sizes = (
            np.size(value) - np.ndim(value) for name in self.parameters if (value := self._value(name)) is not None
        )
        return 2 * sum(sizes) - 2 * self.loglik

    @property
    def cov(self) -> Array:
        """The inverse of the observed information. NaN for a parameter on a bound or on an end of the data."""
        with np.errstate(over="ignore"):
            return np.einsum("ki,kj->ij", self._axes, self._axes)  # type: ignore[no-any-return]

    @lazy
    @quietly
    def _axes(self) -> Array:
        """A root of `cov`, which does not overflow where the parameters are huge."""
        space = self._space
        axes = np.full((max(len(space.fields), 1), len(self.parameters)), np.nan)
        values = {name: self._value(name) for name in space.fields}
        if not values or any(np.ndim(value) or value is None for value in values.values()):
            return axes
        u = space.coordinates(values)
        found = newton(space.objective(self._observations.loglik), u, move=False)[1] if np.isfinite(u).all() else None
        if found is None and np.isfinite(u).all():
            found = _axes_from_scores(space, self._observations, u)
        if found is not None:
            above, below = (np.array(list(space.values(u + sign * 1e-5).values())) for sign in (1, -1))
            slopes = np.where([space.is_bounded(k) for k in range(u.size)], (above - below) / 2e-5, 1.0)
            axes[:, [self.parameters.index(name) for name in space.fields]] = found * slopes
        return axes

    @property
    def stderr(self) -> dict[str, float]:
        return dict(zip(self.parameters, np.hypot.reduce(np.abs(self._axes), axis=0).tolist(), strict=True))

    def _value(self, name: str) -> Any:
        return getattr(self.distribution, parameters_of(type(self.distribution))[name].name)

    def __repr__(self) -> str:
        width = max(map(len, ("parameter", *self.parameters)))
        lines = [f"{type(self.distribution).__name__} fitted to {self._observations.count} observations"]
        lines.append(f"{'parameter':<{width}}{'estimate':>14}{'stderr':>12}")
        for name, error in self.stderr.items():
            value = self._value(name)
            shown = f"{value:.6g}" if isinstance(value, float | int) else f"{np.size(value)} values"
            lines.append(f"{name:<{width}}{shown:>14}{error:>12.3g}")
        return "\n".join([*lines, f"loglik {self.loglik:.6g}, aic {self.aic:.6g}"])


@quietly
def fit(
    family: type[Family],
    data: ArrayLike,
    /,
    *,
    censored: ArrayLike | None = None,
    truncated: tuple[float | None, float | None] | None = None,
    start: Mapping[str, float] | None = None,
    **fixed: Any,
) -> Fit[Family]:
    """The member of `family` under which the data is likeliest.

    Parameters
    ----------
    family : type
        An attrs subclass of `Distribution`, whose fields are the parameters.
    data : array_like
        Values, or intervals (low, high] in an array of shape (n, 2). Masked observations are left out.
    censored : array_like of bool, optional
        True for each value that is known only to be exceeded. Two pandas Series are paired by their labels.
    truncated : (low, high), optional
        Values outside could never have been seen. None is no bound.
    start : mapping, optional
        First guesses, by the names of free parameters.
    **fixed
        Parameters to hold.

    Returns
    -------
    Fit

    Examples
    --------
    >>> round(dk.fit(dk.Exponential, [1, 2, 3, 6], censored=[0, 0, 0, 1]).distribution.rate, 6)
    0.25
    """
    names, seen = parameters_of(family), Observations.of(data, censored, truncated)
    if unknown := fixed.keys() - {field.alias for field in attrs.fields(family)}:
        raise ParameterError(f"{family.__name__} has the parameters {list(names)}, not {sorted(unknown)}")
    free = tuple(name for name in names if name not in fixed)
    if start is not None and not (hasattr(start, "keys") and set(start.keys()) <= set(free)):
        raise ParameterError(f"start must map some of the free parameters {list(free)} to numbers, got {start!r}")
    start = {} if start is None else dict(start)
    for name, value in (fixed | start).items():
        if name in names and hasattr(names[name].validator, "check"):
            names[name].validator.check(name, value)  # type: ignore[union-attr]
    space = Space(family, _pinned(family, seen, free) | fixed)
    closed = (
        family._likeliest(seen.exact, space.fixed)
        if seen.is_complete and inherits(family, "_likeliest", free)
        else None
    )
    if closed is None and space.fields:
        found = _searched(space, seen, {name: start[name] for name in start.keys() & space.fields})
        return Fit(found, free, seen, space)
    try:
        dist = family(**(closed or {}) | space.fixed)
    except ParameterError as error:
        _require_possible(space, seen)
        raise NumericalError(f"the likelihood of {family.__name__} has no maximum for this data: {error}") from None
    _require_in_support(dist, seen.exact)
    require_normalized(dist, seen.typical)
    return Fit(dist, free, seen, space)


def _axes_from_scores(space: Space, seen: Observations, u: Array) -> Array | None:
    """At a kink, such as a median, the information is still the spread of the scores (Berndt et al. 1974)."""

    def terms(u: Array) -> Array:
        return np.concatenate(seen.log_terms(space.build(u)))

    steps = natural_steps(space.objective(seen.loglik), u)
    try:
        scores = np.array([(terms(u + step) - terms(u - step)) / 2e-3 for step in np.diag(1e-3 * steps)])
        information = np.atleast_2d(np.cov(scores, bias=True)) * scores.shape[1]
        return np.linalg.inv(np.linalg.cholesky(information)) * steps if np.isfinite(information).all() else None
    except (ValueError, NumericalError):  # a step left the family, or the scores are dependent
        return None


def _pinned(family: type[Distribution], seen: Observations, free: tuple[str, ...]) -> dict[str, Any]:
    """An end of the support sits on the last exact value, unless an interval can pull it further out."""
    if not seen.exact.size or not inherits(family, "_likeliest_ends", free):
        return {}
    least, greatest = seen.exact.min(), seen.exact.max()
    pulled_down, pulled_up = ((seen.low < least) & (seen.high < np.inf)).any(), (seen.high > greatest).any()
    return {
        name: value
        for name, value in family._likeliest_ends(seen.exact).items()
        if not (pulled_up if name == "high" else pulled_down)
    }


def _require_in_support(dist: Distribution, values: Array) -> None:
    """The cheap form of the check, for a closed-form fit."""
    low, high = dist.support
    if dist._dk_lattice or not (values.size and low < values.min() and values.max() < high):
        refuse_impossible(dist, Observations.of_exact(values))


def _require_possible(space: Space, seen: Observations) -> None:
    """Find the parameters that allow the most data, and name what even they do not."""
    if not space.fields or any(field.type not in (float, "float", None) for field in space.fields.values()):
        return
    rough = seen.thinned(_ROUGH)
    allowed = space.objective(lambda dist: sum(float((terms > -np.inf).sum()) for terms in rough.log_terms(dist)))
    u = space.start(allowed, seen.typical, None)
    refuse_impossible(space.build(u), seen)
    refuse_poles(space, u, seen.exact)
    require_normalized(space.build(u), seen.typical)


def _searched(space: Space, seen: Observations, start: Mapping[str, float]) -> Any:
    """A long sum is first taken to be smooth, since looking for isolated terms costs ten times as much."""
    space.require_searchable()
    if not seen.is_complete:
        require_normalized_family(space, seen.typical, start)
    if issubclass(space.family, Discrete) and space.family._dk_inheritance.has_own_hooks:
        space.assumes_smooth = True
        with contextlib.suppress(ParameterError, NumericalError):
            u = _maximum(space, seen, start)
            if math.isclose(space.objective(seen.loglik)(u), seen.loglik(space.build(u)), rel_tol=1e-12):
                return space.build(u)
        space.assumes_smooth = False
    return space.build(_maximum(space, seen, start))


def _maximum(space: Space, seen: Observations, start: Mapping[str, float]) -> Array:
    rough, full = space.objective(seen.thinned(_ROUGH).loglik), space.objective(seen.loglik)
    first = space.start(rough, seen.typical, start)
    if full(first) == -math.inf:
        _require_possible(space, seen)
        raise NumericalError(
            f"no parameters of {space.family.__name__} that were tried give a finite likelihood; pass start="
        )
    refuse_poles(space, first, seen.exact)
    try:
        u = _local_maximum(space, seen, rough, first)
    except NumericalError:
        require_normalized(space.build(first), seen.typical)  # a total that grows is the likelier cause
        raise
    refuse_poles(space, u, seen.exact)
    require_normalized(space.build(u), seen.typical)
    return u


def _local_maximum(space: Space, seen: Observations, rough: Callable[[Array], float], u: Array) -> Array:
    name, full = space.family.__name__, space.objective(seen.loglik)
    near = simplex_search(rough, u, 1e-3)
    u, axes = newton(full, near if full(near) > -math.inf else u)
    if axes is None:
        u, axes = newton(full, simplex_search(full, u, 1e-8))
    errors = natural_steps(full, u) if axes is None else np.hypot.reduce(np.abs(axes), axis=0)
    # Toward a limit the likelihood keeps rising, or levels off; a spike on one value makes it infinitely steep.
    for index, (parameter, value) in enumerate(space.values(u).items()):
        beyond = [full(u + sign * min(errors[index], 1e300) * np.eye(u.size)[index]) for sign in (-3, 3)]
        drifts = space.is_bounded(index) and (errors[index] > _FLAT or abs(u[index]) > 690)
        if not drifts and space.is_bounded(index) and (axes is None or errors[index] > 3):
            drifts = is_on_ridge(space.objective(seen.thinned(10 * _ROUGH).loglik), u, index)
        if drifts or max(beyond) > full(u) - 1e-6 or (axes is None and _is_spike(space.build(u), seen)):
            raise NumericalError(
                f"the likelihood of {name} has no maximum for this data: it still grows as {parameter} passes "
                f"{value:.3g}; fix a parameter, or try a simpler family"
            )
    return u


def _is_spike(dist: Distribution, seen: Observations) -> bool:
    """Whether one value's density towers over what the spread of the data could explain."""
    logs = seen.log_terms(dist)[0]
    reach = np.ptp(seen.typical) or abs(seen.typical[0]) or 1.0
    nearest = np.diff(np.unique(seen.typical)).min(initial=reach)
    return bool(logs.size and not dist._dk_lattice and logs.max() + math.log(nearest) > 12)
