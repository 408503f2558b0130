"""Many draws from a discrete law: an urn for the window that holds most of its mass, and inversion outside it."""

import numpy as np
from numpy.random import Generator

from distkit.distribution.law import Law
from distkit.numerics.arrays import Array, IntArray
from distkit.numerics.elementwise import patch
from distkit.sampling.inversion import Quantile
from distkit.sampling.streams import GREATEST_UNIFORM, LEAST_UNIFORM, Draw
from distkit.sampling.urn import Urn
from distkit.tables.discrete import MAX_STEPS, Steps
from distkit.tables.quantile import QuantileTable

#: Outside the window an exact draw costs a microsecond, so above this mass it is worth a table of its own.
_WIDE = 1e-3
#: Above this mass, those exact draws cost more than a sampler's 30 ns for every draw.
_TOO_WIDE = 0.02


def lattice_draws(law: Law, has_sampler: bool) -> Draw | None:
    """None if the law is too wide for an urn, and its own sampler is the faster."""
    exact, summed = law.lower.exact, law.plan.is_integrated("cdf") and law.plan.is_integrated("sf")
    # A mass function that was summed term by term already holds a longer array than its urn.
    limit = max(MAX_STEPS, law.cumulative.edges.size) if summed else MAX_STEPS
    steps = Steps.covering(exact, law.function("cdf"), limit)
    outside = 1.0 if steps is None else steps.values[0] + 1 - steps.values[-1]
    if has_sampler and outside > _TOO_WIDE and not summed:
        return None
    beyond = _rounded_table(law) if summed and outside > _WIDE else exact
    if steps is None:
        return beyond.draw
    # The first outcome stands for everything below the window, and the last for everything above.
    urn = Urn(np.diff(steps.values, prepend=0.0, append=1.0))
    under, over = int(steps.first) - 1, int(steps.first) + steps.values.size - 1
    below, above = steps.values[0], 1 - steps.values[-1]
    cells_may_be_outside = outside >= 2.0**-16

    def draw(out: IntArray, rng: Generator) -> None:
        rest = urn.draw(out, rng, under)
        if rest is None or cells_may_be_outside:
            index = np.flatnonzero((out == under) | (out == over)) if outside else np.empty(0, np.intp)
        else:
            index = rest[(out[rest] == under) | (out[rest] == over)]
        if index.size:
            u = rng.random(index.size)
            p = np.where(out[index] == under, below * (1 - u), 1 - above * u).clip(LEAST_UNIFORM, GREATEST_UNIFORM)
            beyond.transform(p, p.view(np.int64))
            out[index] = p.view(np.int64)

    return draw


def _rounded_table(law: Law) -> Quantile:
    """Where a mass function is smooth, so is the quantile of its mass spread over the unit cells."""
    exact = law.lower.exact

    def spread(p: Array) -> Array:
        x = law.cumulative.quantile(p, upper=False)
        return patch(x, np.isnan(x), lambda p: exact.block(p) + 1, p)

    grid = QuantileTable(Quantile(spread, exact.at_zero, exact.at_one + 1), 1e-12)
    return Quantile(lambda p: np.maximum(np.ceil(grid.block(p)) - 1, exact.at_zero), exact.at_zero, exact.at_one)
