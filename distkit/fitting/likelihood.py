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
from distkit.fitting.space import Space, inherits, is_real, parameters_of
from distkit.numerics.arrays import Array, quietly
from distkit.numerics.lazy import lazy

Family = TypeVar("Family", bound=Distribution, covariant=True)
#: A first, rough search runs on this many of the observations.
_SUBSAMPLE = 300
#: A standard error this large in the log of a parameter means that the likelihood has gone flat.
_FLAT_STDERR = 50.0


@attrs.frozen(slots=False, repr=False, eq=False)
class Fit(Generic[Family]):
    """A maximum-likelihood fit. `fit` makes it, and it prints as a table.

    Attributes
    ----------
    distribution : Distribution
        The member of the family under which the data is likeliest.
    parameters : tuple of str
        The names of those that were estimated, in the order of `cov`.

    Examples
    --------
    >>> result = dk.fit(dk.Normal, [1, 2, 6], sigma=2)
    >>> result.distribution, result.parameters
    (Normal(mu=3.0, sigma=2.0), ('mu',))
    """

    distribution: Family
    parameters: tuple[str, ...]
    _observations: Observations
    _space: Space

    @property
    def loglik(self) -> float:
        """The log-likelihood of the data under `distribution`.

        Examples
        --------
        >>> round(dk.fit(dk.Exponential, [0.5, 1.5]).loglik, 6)  # the rate is 1, so this is -sum(x)
        -2.0
        """
        return self._loglik

    @lazy
    def _loglik(self) -> float:
        return float(quietly(self._observations.loglik)(self.distribution))

    @property
    def aic(self) -> float:
        """Akaike's information criterion, 2 k - 2 loglik for k estimated numbers. Less is better.

        Examples
        --------
        >>> round(dk.fit(dk.Exponential, [0.5, 1.5]).aic, 6)
        6.0
        """
        # Weights that add up to 1 have one degree of freedom less than their number.
        values = map(self._value, self.parameters)
        return 2 * sum(np.size(value) - np.ndim(value) for value in values if value is not None) - 2 * self.loglik

    @property
    def cov(self) -> Array:
        """The covariance matrix of `parameters`: the inverse of the observed information.

        It is NaN for a parameter on a bound or on an end of the data.

        Examples
        --------
        >>> dk.fit(dk.Normal, [1, 2, 3, 6]).cov.diagonal().round(4)  # sigma² / n and sigma² / 2n
        array([0.875 , 0.4375])
        """
        with np.errstate(over="ignore"):
            return np.einsum("ki,kj->ij", self._cov_root, self._cov_root)  # type: ignore[no-any-return]

    @lazy
    @quietly
    def _cov_root(self) -> Array:
        """A matrix R with RᵀR = `cov`. Unlike `cov`, it does not overflow where the parameters are huge."""
        space = self._space
        axes = np.full((max(len(space.fields), 1), len(self.parameters)), np.nan)
        values = {name: self._value(name) for name in space.fields}
        if not values or any(np.ndim(value) or value is None for value in values.values()):
            return axes
        if not np.isfinite(u := space.coordinates(values)).all():
            return axes
        found = newton(space.objective(self._observations.loglik), u, move=False)[1]
        found = _cov_root_from_scores(space, self._observations, u) if found is None else found
        if found is not None:
            above, below = (np.array(list(space.values(u + sign * 1e-5).values())) for sign in (1, -1))
            slopes = np.where([space.is_bounded(k) for k in range(u.size)], (above - below) / 2e-5, 1.0)
            axes[:, [self.parameters.index(name) for name in space.fields]] = found * slopes
        return axes

    @property
    def stderr(self) -> dict[str, float]:
        """The standard error of each estimated parameter, by name: the root of the diagonal of `cov`.

        Examples
        --------
        >>> round(dk.fit(dk.Normal, [1, 2, 3, 6], sigma=3).stderr["mu"], 4)  # sigma / √n
        1.5
        """
        return dict(zip(self.parameters, np.hypot.reduce(np.abs(self._cov_root), axis=0).tolist(), strict=True))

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
        Values outside could never have been observed. None is no bound.
    start : mapping, optional
        First guesses, by the names of free parameters.
    **fixed
        Parameters to hold at these values.

    Returns
    -------
    Fit

    Examples
    --------
    >>> round(dk.fit(dk.Exponential, [1, 2, 3, 6], censored=[0, 0, 0, 1]).distribution.rate, 6)
    0.25
    """
    names, observed = parameters_of(family), Observations.of(data, censored, truncated)
    if unknown := fixed.keys() - {field.alias for field in attrs.fields(family)}:
        raise ParameterError(f"{family.__name__} has the parameters {list(names)}, not {sorted(unknown)}")
    free = tuple(name for name in names if name not in fixed)
    if start is not None and not (hasattr(start, "keys") and set(start.keys()) <= set(free)):
        raise ParameterError(f"start must map some of the free parameters {list(free)} to numbers, got {start!r}")
    start = {} if start is None else dict(start)
    for name, value in (fixed | start).items():
        if name in names and hasattr(names[name].validator, "check"):
            names[name].validator.check(name, value)  # type: ignore[union-attr]
    space = Space(family, _support_ends(family, observed, free) | fixed)
    has_formula = observed.is_complete and inherits(family, "_likeliest", free)
    closed = family._likeliest(observed.exact, space.fixed) if has_formula else None
    if closed is None and space.fields:
        found = _search(space, observed, {name: start[name] for name in start.keys() & space.fields})
        return Fit(found, free, observed, space)
    try:
        dist = family(**(closed or {}) | space.fixed)
    except ParameterError as error:
        _require_possible(space, observed)
        raise NumericalError(f"the likelihood of {family.__name__} has no maximum for this data: {error}") from None
    _require_in_support(dist, observed.exact)
    require_normalized(dist, observed.typical)
    return Fit(dist, free, observed, space)


def _cov_root_from_scores(space: Space, observed: Observations, u: Array) -> Array | None:
    """At a kink, such as a median, the information is still the spread of the scores (Berndt et al. 1974)."""

    def terms(u: Array) -> Array:
        return np.concatenate(observed.log_terms(space.build(u)))

    steps = natural_steps(space.objective(observed.loglik), u)
    try:
        scores = np.array([(terms(u + step) - terms(u - step)) / 2e-3 for step in np.diag(1e-3 * steps)])
        information = np.atleast_2d(np.cov(scores, bias=True)) * scores.shape[1]
        return np.linalg.inv(np.linalg.cholesky(information)) * steps if np.isfinite(information).all() else None
    except (ValueError, NumericalError):  # a step left the family, or the scores are dependent
        return None


def _support_ends(family: type[Distribution], observed: Observations, free: tuple[str, ...]) -> dict[str, Any]:
    """Parameters that are an end of the support equal the most extreme exact value, unless an interval lies beyond."""
    if not observed.exact.size or not inherits(family, "_likeliest_ends", free):
        return {}
    least, greatest = observed.exact.min(), observed.exact.max()
    is_below, is_above = ((observed.low < least) & (observed.high < np.inf)).any(), (observed.high > greatest).any()
    ends = family._likeliest_ends(observed.exact)
    return {name: value for name, value in ends.items() if not (is_above if name == "high" else is_below)}


def _require_in_support(dist: Distribution, values: Array) -> None:
    """Raise if a value is impossible. Values strictly inside a continuous support need no density to be computed."""
    low, high = dist.support
    if dist._dk_lattice or not (values.size and low < values.min() and values.max() < high):
        refuse_impossible(dist, Observations.of_exact(values))


def _require_possible(space: Space, observed: Observations) -> None:
    """After a failed fit, raise if the data is the cause: if some is impossible under the most lenient parameters."""
    if not space.fields or not all(map(is_real, space.fields.values())):
        return
    rough = observed.thinned(_SUBSAMPLE)
    allowed = space.objective(lambda dist: sum(float((terms > -np.inf).sum()) for terms in rough.log_terms(dist)))
    u = space.start(allowed, observed.typical, None)
    refuse_impossible(space.build(u), observed)
    refuse_poles(space, u, observed.exact)
    require_normalized(space.build(u), observed.typical)


def _search(space: Space, observed: Observations, start: Mapping[str, float]) -> Any:
    """The likeliest distribution, found numerically.

    A user's mass function is summed for each trial, and looking for isolated masses costs ten times as much. So it is
    first taken to be smooth, and the search is repeated with the look only if that changes the likelihood.
    """
    space.require_searchable()
    if not observed.is_complete:
        require_normalized_family(space, observed.typical, start)
    if issubclass(space.family, Discrete) and space.family._dk_inheritance.has_own_hooks:
        space.assumes_smooth = True
        with contextlib.suppress(ParameterError, NumericalError):
            u = _maximum(space, observed, start)
            if math.isclose(space.objective(observed.loglik)(u), observed.loglik(space.build(u)), rel_tol=1e-12):
                return space.build(u)
        space.assumes_smooth = False
    return space.build(_maximum(space, observed, start))


def _maximum(space: Space, observed: Observations, start: Mapping[str, float]) -> Array:
    rough, full = space.objective(observed.thinned(_SUBSAMPLE).loglik), space.objective(observed.loglik)
    first = space.start(rough, observed.typical, start)
    if full(first) == -math.inf:
        _require_possible(space, observed)
        name = space.family.__name__
        raise NumericalError(f"no parameters of {name} that were tried give a finite likelihood; pass start=")
    refuse_poles(space, first, observed.exact)
    try:
        u = _local_maximum(space, observed, rough, first)
    except NumericalError:
        # A density that does not total 1 is the likelier cause.
        require_normalized(space.build(first), observed.typical)
        raise
    refuse_poles(space, u, observed.exact)
    require_normalized(space.build(u), observed.typical)
    return u


def _local_maximum(space: Space, observed: Observations, rough: Callable[[Array], float], u: Array) -> Array:
    name, full = space.family.__name__, space.objective(observed.loglik)
    near = simplex_search(rough, u, 1e-3)
    u, axes = newton(full, near if full(near) > -math.inf else u)
    if axes is None:
        u, axes = newton(full, simplex_search(full, u, 1e-8))
    errors = natural_steps(full, u) if axes is None else np.hypot.reduce(np.abs(axes), axis=0)
    # Toward a limit the likelihood keeps rising, or levels off; a spike on one value makes it infinitely steep.
    for index, (parameter, value) in enumerate(space.values(u).items()):
        beyond = [full(u + sign * min(errors[index], 1e300) * np.eye(u.size)[index]) for sign in (-3, 3)]
        drifts = space.is_bounded(index) and (errors[index] > _FLAT_STDERR or abs(u[index]) > 690)
        if not drifts and space.is_bounded(index) and (axes is None or errors[index] > 3):
            drifts = is_on_ridge(space.objective(observed.thinned(10 * _SUBSAMPLE).loglik), u, index)
        if drifts or max(beyond) > full(u) - 1e-6 or (axes is None and _is_spike(space.build(u), observed)):
            raise NumericalError(
                f"the likelihood of {name} has no maximum for this data: it still grows as {parameter} passes "
                f"{value:.3g}; fix a parameter, or try a simpler family"
            )
    return u


def _is_spike(dist: Distribution, observed: Observations) -> bool:
    """Whether the density at one value is over e^12 times the reciprocal of the least gap in the data."""
    logs = observed.log_terms(dist)[0]
    reach = np.ptp(observed.typical) or abs(observed.typical[0]) or 1.0
    nearest = np.diff(np.unique(observed.typical)).min(initial=reach)
    return bool(logs.size and not dist._dk_lattice and logs.max() + math.log(nearest) > 12)
