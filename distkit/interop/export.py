"""One of our distributions as one of SciPy's."""

from typing import Any

import numpy as np

from distkit.distribution.base import Distribution
from distkit.errors import ParameterError
from distkit.numerics.arrays import quietly
from distkit.numerics.doubles import EXACT_INTEGERS


@quietly
def to_scipy(dist: Distribution) -> Any:
    """A frozen classic distribution of `scipy.stats` that answers with `dist`'s own methods.

    Parameters
    ----------
    dist
        A distribution with no atoms, or with all its mass on whole numbers.

    Returns
    -------
    scipy.stats.distributions.rv_frozen
        An `rv_continuous` or an `rv_discrete`, frozen. It pickles if `dist` does.

    Raises
    ------
    ParameterError
        If `dist` has atoms off the integers or beside a density, for which SciPy has no class.

    Examples
    --------
    >>> float(dk.to_scipy(dk.Empirical([1, 1, 2, 5000])).cdf(70))
    0.75
    """
    from distkit.interop.exported import ExportedContinuous, ExportedDiscrete  # which imports scipy.stats

    if not isinstance(dist, Distribution):
        raise ParameterError(f"to_scipy takes a Distribution, got {dist!r}")
    law, name = dist._dk_setup.law, type(dist).__name__
    if not law.has_atoms or not (law.is_atomic or law.atoms[0].size):
        return ExportedContinuous(dist, a=law.domain.low, b=law.domain.high, name=name)()
    if not (law.is_atomic and law.spacing and law.spacing.is_exact and law.spacing.step.denominator == 1):
        raise ParameterError(
            f"scipy.stats has no distributions with atoms off the integers or beside a density, as {dist!r} has; "
            "pass on its draws, or methods such as its `cdf`"
        )
    ends = (np.ceil(law.domain.low), np.floor(law.domain.high))
    low, high = (int(end) if abs(end) <= EXACT_INTEGERS else float(end) for end in ends)
    return ExportedDiscrete(dist, a=low, b=high, name=name)()
