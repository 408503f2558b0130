"""What makes a likelihood meaningless: data that the family cannot give, and a density that is not one."""

import contextlib
from collections.abc import Mapping

import numpy as np

from distkit.distribution.base import Distribution
from distkit.errors import NumericalError, ParameterError
from distkit.fitting.observations import Observations
from distkit.fitting.space import Space
from distkit.numerics.arrays import Array

#: A step in the log of a parameter that is enough to move a shape off exactly 1.
_NUDGE = 1e-3
_AS_INTERVALS = (
    "if such values were rounded or below a limit of detection, pass the data as intervals (low, high], in an "
    "array of shape (n, 2) with exact values as (x, x)"
)


def refuse_impossible(dist: Distribution, observed: Observations) -> None:
    """Raise if a value or an interval has no chance under `dist`, or a value has an infinite density."""
    of_values, of_intervals = observed.log_terms(dist)
    _refuse_infinite(dist, observed.exact[of_values == np.inf])
    values = np.unique(observed.exact[of_values == -np.inf])[:5]
    intervals = np.column_stack([observed.low, observed.high])[of_intervals == -np.inf][:5]
    if impossible := [*values.tolist(), *map(tuple, intervals.tolist())]:
        domain = dist._dk_setup.law.domain
        is_on_end = not dist._dk_lattice and np.isin(values, [domain.low, domain.high]).any()
        cure = f"; {_AS_INTERVALS}" if is_on_end else ""
        raise ParameterError(f"data such as {impossible} is impossible for {type(dist).__name__}{cure}")


def refuse_poles(space: Space, u: Array, values: Array) -> None:
    """Raise if parameters next to `u` give a value an infinite density.

    At x = 0, x^(shape - 1) is finite and positive only for a shape of exactly 1, where a search would then stay.
    """
    for step in np.concatenate([np.eye(u.size), -np.eye(u.size)]) * _NUDGE:
        try:
            dist = space.build(u + step)
            logs = Observations.of_exact(values).log_terms(dist)[0]
        except (ValueError, NumericalError):  # the step left the family
            continue
        _refuse_infinite(dist, values[logs == np.inf])


def _refuse_infinite(dist: Distribution, values: Array) -> None:
    if values.size:
        raise ParameterError(
            f"the density of {type(dist).__name__} can be infinite at the data value {values[0]}, so the likelihood "
            f"has no maximum; {_AS_INTERVALS}"
        )


def require_normalized(dist: Distribution, sample: Array) -> None:
    """Raise unless a user's density totals 1. The `sample` shows where its mass lies."""
    if not _claims_total(dist):
        return
    law = dist._dk_setup.law
    hints = np.quantile(sample, [0.1, 0.5, 0.9], method="nearest").clip(law.domain.low, law.domain.high)
    # An integral that does not converge says nothing against the density, whose values are all that a fit needs.
    with contextlib.suppress(NumericalError):
        try:
            law.find_mass(hints)
        except ParameterError as error:
            raise ParameterError(f"{dist!r} cannot be fitted: {error}") from None


def require_normalized_family(space: Space, sample: Array, start: Mapping[str, float] | None) -> None:
    """Raise unless a user's density totals 1 near the start of a search.

    A search that uses the cdf would otherwise take that error for bad parameters, and avoid them in silence.
    """
    if not space.family._dk_inheritance.has_own_hooks:
        return

    def loglik(dist: Distribution) -> float:
        return observed.loglik(dist) if _claims_total(dist) else -np.inf

    observed = Observations.of_exact(sample).thinned(30)
    objective = space.objective(loglik)
    if objective(u := space.start(objective, sample, start)) == -np.inf:
        return
    require_normalized(space.build(u), sample)
    # The total may be 1 only at u, so its neighbours are tried. One alone may lie outside the valid parameters.
    step = _NUDGE * np.sqrt(np.arange(1, u.size + 1))
    if objective(u - step) > -np.inf and objective(u + step) > -np.inf:
        try:
            require_normalized(space.build(u - step), sample)
        except ParameterError:
            require_normalized(space.build(u + step), sample)


def _claims_total(dist: Distribution) -> bool:
    """Whether a user wrote the density, and declared that it totals 1."""
    law = dist._dk_setup.law
    return law.has_density and dist.normalized and law.is_users("pdf", "logpdf")
