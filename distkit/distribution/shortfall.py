"""The mean of the quantiles above p."""

import numpy as np

from distkit.distribution.expectation import expectation, require_accuracy
from distkit.distribution.law import Law
from distkit.distribution.moments import Moments
from distkit.distribution.query import Power, Query
from distkit.integrate.integral import Integral
from distkit.integrate.panels import Integrand
from distkit.integrate.quadrature import log_integrals
from distkit.numerics.arrays import Array, extent
from distkit.numerics.elementwise import patch


def expected_shortfall(law: Law, p: Array) -> Array:
    quantiles = law.lower.exact.block(p)
    out = np.where(p == 1, quantiles, np.nan)
    if (p == 0).any():
        out[p == 0] = Moments(law).get("mean")
    return patch(out, (p > 0) & (p < 1), _interior, law, p, quantiles)


def _interior(law: Law, p: Array, quantiles: Array) -> Array:
    """With m a quantile at or above q = ppf(p), and T = E (X - m)+, the mean of ppf over (p, 1) is

    q + (T + the integral of sf from q to m) / (1 - p), or without cancellation where q is far below the median,
    m + (T - the integral of (cdf - p) from q to m) / (1 - p).
    """
    median = float(law.quartiles[1])
    levels = np.unique(quantiles[np.isfinite(quantiles)])
    levels = levels if levels.size and levels[0] >= median else np.union1d(levels, [median])
    atoms = law.listable_atoms if law.is_atomic else None
    breaks = law.kinks if atoms is None else atoms  # between which the tails are smooth, or level
    levels = np.union1d(levels, breaks[(breaks > levels[0]) & (breaks < levels[-1])])
    top = float(levels[-1])
    weight = 1 - min(extent(p)[1], 1.0)
    beside = weight * max(abs(top), law.spread)
    beyond = 0.0
    if top < law.domain.high:
        query = Query(Power(top, 1, start=top), "the expected shortfall", breakpoints=np.array([top]), beside=beside)
        beyond = float(expectation(law, query))

    def gaps(tail: str, points: Array) -> Array:
        function = law.function(tail)
        if points.size < 2:
            return np.empty(0)
        if atoms is not None:
            return function(points[:-1]) * np.diff(points)
        integrand = Integrand.positive(lambda x: np.log(function(x)), law.lattice)
        logs, errors = log_integrals(integrand, np.stack([points[:-1], points[1:]], axis=1), 1e-12)
        worst = np.exp(logs) * errors / np.maximum(weight * np.maximum(np.abs(points[1:]), law.spread), np.exp(logs))
        require_accuracy(law, Integral(1.0, 1.0, float(worst.max(initial=0.0)), 0.0, 1e-8), "the expected shortfall")
        return np.exp(logs)

    split = int(levels.searchsorted(median))
    excess = np.cumsum(np.append(gaps("sf", levels[split:]), beyond)[::-1])[::-1]
    deficit = np.cumsum(np.append(gaps("cdf", levels[: split + 1]), 0.0)[::-1])[::-1]
    index = levels.searchsorted(quantiles)
    above = quantiles + excess.take(index - split, mode="clip") / (1 - p)
    below = median + (excess[0] - deficit.take(index, mode="clip") + p * (median - quantiles)) / (1 - p)
    return np.where(quantiles >= median, above, below)  # type: ignore[no-any-return]
