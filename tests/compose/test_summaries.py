"""Shortfalls of heavy tails, means that diverge, and modes and densities on an edge."""

import math

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import distkit as dk
from tests.compare import approx


def close(wanted, rel=1e-10):
    return approx(wanted, rel=rel)


@mp.workdps(30)
def stop_loss(rate, alpha, level):
    """E (S - level)+ for a Poisson number of Lomax claims, by inverting its Laplace transform."""
    a = mp.mpf(alpha)

    def transform(s):
        claim = a * s**a * mp.exp(s) * mp.gammainc(-a, s)
        return (mp.exp(rate * (claim - 1)) - 1 + rate / (a - 1) * s) / s**2

    return float(mp.invertlaplace(transform, level, method="dehoog", degree=24))


@pytest.mark.parametrize(("rate", "alpha", "p"), [(20, 1.3, 1 - 1e-6), (2, 1.01, 0.99), (5, 2.2, 0.995)])
def test_the_shortfall_of_heavy_claims(rate, alpha, p):
    total = dk.Compound(dk.Poisson(rate), dk.Lomax(alpha=alpha))
    level = total.ppf(p)
    excess = stop_loss(rate, alpha, level)
    assert dk.clip(total - level, low=0).mean() == close(excess, 1e-6)
    assert total.expected_shortfall(p) == close(level + excess / (1 - p), 1e-6)
    assert dk.truncate(total, level).mean() == close(level + excess / (1 - p), 1e-6)
    assert dk.maximum(total, level).mean() == close(level + excess, 1e-6)


def test_a_shortfall_is_infinite_only_with_the_mean():
    assert dk.Compound(dk.Poisson(0.5), dk.Lomax(alpha=1)).expected_shortfall(0.9) == math.inf
    total = dk.Pareto(alpha=1.2) + dk.Pareto(alpha=1.5)
    assert dk.clip(total - 50, low=0).mean() == close(9 - dk.clip(total, high=50).mean(), 1e-8)


def test_the_shortfall_of_a_fine_histogram():
    weights = np.random.default_rng(1).random(30_000)
    dist, bins = dk.Histogram(edges=np.arange(weights.size + 1), weights=weights), [3000, 27_000]
    wanted = [np.average(np.arange(k, weights.size) + 0.5, weights=weights[k:]) for k in bins]
    assert dist.expected_shortfall(dist.cdf(bins)) == close(wanted)
    assert dk.truncate(dist, bins[0]).mean() == close(wanted[0])


@pytest.mark.parametrize("mean", [10, -100, 1e9])
def test_any_density_at_a_pole_counts(mean):
    assert math.isnan((1 / dk.Normal(mean, 1)).mean())
    assert (dk.Normal(mean, 1) ** -2).mean() == math.inf


def test_a_faint_pole_on_one_side():
    assert math.isnan(dk.Normal(10, 1).moment(-1))
    assert (1 / dk.truncate(dk.Normal(10, 1), 0)).mean() == math.inf
    assert (1 / dk.Gamma(shape=3)).mean() == close(0.5)


@pytest.mark.parametrize(
    "dist",
    [
        dk.truncate(dk.Normal(), 0),
        dk.truncate(dk.Normal(), high=0),
        dk.truncate(dk.Normal(), -1.5e-5),
        abs(dk.Cauchy()),
        dk.from_pdf(lambda x: np.exp(-x * x) * (x < 0)),
        dk.from_cdf(stats.halfnorm.cdf, (0, math.inf)),
    ],
    ids=repr,
)
def test_a_level_mode_at_an_edge(dist):
    assert abs(dist.mode()) < 1e-7


def test_where_components_touch_the_density_is_the_larger_limit():
    body, tail = dk.truncate(dk.LogNormal(mu=0, sigma=1), high=2), dk.Pareto(alpha=2, scale=2)
    for weights in ([0.9, 0.1], [0.1, 0.9]):
        spliced, limits = dk.Mixture([body, tail], weights), np.multiply(weights, [body.pdf(2), tail.pdf(2)])
        assert [spliced.pdf(2), *np.exp(spliced.logpdf([2]))] == close([limits.max()] * 2)
    nested = dk.Mixture([dk.Mixture([dk.Uniform(0, 1), dk.Uniform(3, 4)], [3, 4]), dk.Uniform(1, 2)], [7, 3])
    assert (nested.pdf(1), nested.mode()) == close((0.3, 3))
    assert dk.Mixture([dk.Uniform(0, 1), dk.Uniform(0, 2)]).pdf([0, 1]).tolist() == [0.75, 0.75]
