"""The loop that the adaptive fitters share."""

import attrs
import numpy as np

from distkit.numerics import polynomials
from distkit.tables.refine import Fits, refine


@attrs.frozen
class Panels(Fits):
    low: np.ndarray
    high: np.ndarray


def refined(function, max_panels=1000, weight=lambda panels: 1.0, **options):
    def fit(low, high):
        values = function(low + (high - low) * polynomials.POINTS[:, None])
        coefficients = polynomials.fit(values[:17])
        error = polynomials.fit_error(coefficients, polynomials.CHECKS[:, None], values[17:])
        return Panels(low, high, coefficients=coefficients, error=error)

    def halve(panels):
        cuts = np.linspace(panels.low, panels.high, 3).T
        return fit(cuts[:, :2].ravel(), cuts[:, 1:].ravel()), np.arange(2 * len(cuts)) // 2

    def urgency(panels):
        return (panels.error > 1e-12) * weight(panels)

    with np.errstate(all="ignore"):
        return refine(fit(np.arange(4.0), np.arange(1.0, 5)), halve, urgency, 2, max_panels, **options)


def noise(x):
    return np.random.default_rng(0).normal(0, 1e-6, x.shape)


def test_closes_in_on_a_kink_and_keeps_the_order():
    panels = refined(lambda x: np.abs(x - 1.3))
    assert panels.error.max() <= 1e-12
    assert [*panels.low, 4] == [0, *panels.high]
    assert 20 < panels.low.size < 45
    assert not panels.stalled.any()


def test_noise_is_marked():
    assert refined(noise, max_rounds=3).stalled.mean() > 0.5


def test_the_budgets_hold():
    assert refined(noise, max_rounds=2).low.size == 16
    assert 95 < refined(noise, max_panels=100).low.size <= 100


def test_the_most_urgent_are_split_first():
    panels = refined(noise, max_panels=8, weight=lambda panels: 1 + panels.low)
    assert panels.low.tolist() == [0, 1, 2, 3, 3.5]
