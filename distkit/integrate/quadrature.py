"""Many separate integrals of one positive function."""

import numpy as np
from numpy.typing import NDArray

from distkit.integrate.panels import Integrand, Panels, fit_panels
from distkit.numerics.arrays import Array, spans
from distkit.tables.refine import MAX_ROUNDS

#: Integrals are done this many at a time, each batch within a budget of panels: 25 MB at the most.
_BATCH, _MAX_PANELS = 256, 2**15


def log_integrals(integrand: Integrand, edges: Array, rtol: float, max_rounds: int = MAX_ROUNDS) -> tuple[Array, Array]:
    """The log of the integral along each row of increasing edges, and its estimated relative error."""

    def urgency(panels: Panels) -> Array:
        return _error_shares(panels)[1] / rtol - 1

    logs, errors = np.full(len(edges), -np.inf), np.zeros(len(edges))
    for span in spans(len(edges), _BATCH if edges.shape[1] > 2 or integrand.lattice else 8 * _BATCH):
        if (np.diff(edges[span]) > 0).any():
            panels = fit_panels(integrand, edges[span], urgency, _MAX_PANELS, max_rounds)
            totals, shares = _error_shares(panels)
            logs[span][: totals.size] = totals
            errors[span][: totals.size] = np.bincount(panels.owner, shares)
    return logs, errors


def _error_shares(panels: Panels) -> tuple[Array, Array]:
    """The log of each owner's integral, and each panel's error as a share of it."""
    unit = panels.log_unit
    totals = _log_sums(unit + np.log(np.maximum(panels.mean, 0)), panels.owner)
    shares = panels.error * np.exp(unit - totals[panels.owner])
    # A log density that is a difference of terms in the thousands carries their rounding as noise.
    noise = panels.stalled & (panels.error < 1e-10 * panels.least)
    return totals, np.where((panels.error > panels.rounding) & ~noise, shares, 0.0)


def _log_sums(logs: Array, owner: NDArray[np.intp]) -> Array:
    largest = np.full(owner[-1] + 1, -np.inf)
    np.maximum.at(largest, owner, logs)
    terms = np.where(logs > -np.inf, np.exp(logs - largest[owner]), 0.0)
    return largest + np.log(np.bincount(owner, terms))
