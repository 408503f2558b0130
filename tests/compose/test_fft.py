"""Sums and compounds by FFT: which method answers, how well, and what is refused."""

import collections
import math

import numpy as np
import pytest
from scipy import stats

import distkit as dk
from tests.compare import approx
from tests.compose.portfolios import outcomes, portfolio_checks, sum_checks

DATA = np.random.default_rng(0).lognormal(8, 1.5, 300)


def method(dist):
    return next(line for line in str(dk.explain(dist)).splitlines() if line.split()[:1] == ["cdf"])


# Sums 4 and 5 are of negated gammas, with a pole at the top of a term.
@pytest.mark.parametrize(
    ("checks", "seed"), [*((portfolio_checks, k) for k in (1, 2, 5)), *((sum_checks, k) for k in (0, 1, 4, 5))]
)
def test_random_portfolios_and_sums_match_their_references(checks, seed):
    assert set(collections.Counter(outcome for outcome, _ in outcomes(checks(seed)))) == {"right"}


@pytest.mark.parametrize("seed", [6, 65, 129, 154])
def test_few_capped_claims_have_the_right_tails_and_no_wrong_layer(seed):
    """Their tail falls in stairs, and far out it may be the total less the lower one."""
    found = list(outcomes(portfolio_checks(seed)))
    tails = [outcome for outcome, text in found if text.startswith("sf(")]
    assert tails.count("right") >= 6
    assert "wrong" not in {outcome for outcome, _ in found}


def test_explain_names_the_method():
    assert "FFT on a grid" in method(dk.Compound(dk.Poisson(20), dk.clip(dk.LogNormal(mu=8, sigma=1.5), high=1e6)))
    assert "FFT on the lattice" in method(dk.Compound(dk.Poisson(20), dk.discretize(dk.Empirical(DATA), 500)))
    assert "numeric convolution" in method(dk.Cauchy() + dk.StudentT(df=2))


@pytest.mark.parametrize("mean", [0.01, 3, 200])
@pytest.mark.parametrize("step", [500, 512.5])
def test_claims_on_a_lattice_match_panjers_recursion(mean, step):
    claim = dk.discretize(dk.Empirical(DATA), step)
    total = dk.Compound(dk.Poisson(mean), claim)
    size = round(2.5 * total.isf(2e-9) / step)
    k = np.arange(size)
    weights, masses = (mean * k * claim.pmf(step * k))[: round(claim.support[1] / step) + 1], np.zeros(size)
    masses[0] = math.exp(-mean * claim.sf(0))
    for n in k[1:]:
        masses[n] = weights[1 : n + 1] @ masses[n - 1 :: -1][: weights.size - 1] / n
    below, above = np.cumsum(masses), np.cumsum(masses[::-1])[::-1] - masses
    is_promised = (below > 1e-9) & (above > 1e-9)
    x = step * k[is_promised]
    assert total.cdf(x) == approx(below[is_promised], 1e-7)
    assert total.sf(x) == approx(above[is_promised], 1e-7)


def test_claims_of_either_sign_on_a_lattice():
    claim = dk.DiscreteUniform(-400, 250)
    total, masses, power = dk.Compound(dk.Binomial(12, 0.3), claim), np.zeros(12 * 650 + 1), np.ones(1)
    for n in range(13):
        masses[(12 - n) * 400 :][: power.size] += stats.binom.pmf(n, 12, 0.3) * power
        power = np.convolve(power, np.full(651, 1 / 651))
    x, below = np.arange(-4800, 3001), np.cumsum(masses)
    assert "FFT on the lattice" in method(total)
    assert total.cdf(x[below > 1e-9]) == approx(below[below > 1e-9], 1e-7)


def test_many_limits_with_no_common_step():
    """Each limit is an atom, and so is every sum of them. Below the least, the limits make no difference."""
    tops, size = np.random.default_rng(1).uniform(2e5, 1e6, 14), dk.LogNormal(mu=9, sigma=2)
    many = dk.Compound(dk.Poisson(8), dk.Mixture([dk.clip(size, high=top) for top in tops]))
    one = dk.Compound(dk.Poisson(8), dk.clip(size, high=2e5))
    assert many.cdf([1e4, 1.9e5]) == approx(one.cdf([1e4, 1.9e5]), 1e-6)
    draws = many.sample(10**5, rng=1)
    assert np.mean(draws > many.isf(0.05)) == approx(0.05, 0.06)


def test_the_shortfall_of_a_lattice_plus_a_density():
    steps, size = np.arange(1, 400), stats.lognorm(0.5, scale=math.e)
    total = dk.Geometric(0.2) + dk.LogNormal(mu=1, sigma=0.5)
    gap = np.maximum((q := total.ppf(0.9)) - steps, 1e-300)
    excess = size.mean() * stats.norm.cdf((1.25 - np.log(gap)) / 0.5) - (q - steps) * size.sf(gap)
    assert total.expected_shortfall(0.9) == approx(q + stats.geom.pmf(steps, 0.2) @ excess / 0.1, 1e-8)


@pytest.mark.parametrize(
    "total",
    [
        dk.Compound(dk.Poisson(20), dk.Empirical(DATA)),
        dk.Compound(dk.Poisson(20), dk.Mixture([dk.Empirical(DATA), dk.Pareto(alpha=2, scale=1e5)], [0.98, 0.02])),
        dk.Empirical(DATA) + dk.Empirical(DATA + 0.1) + dk.Empirical(DATA * 3),
    ],
)
def test_a_refusal_names_discretize(total):
    with pytest.raises(dk.NumericalError, match=r"dk\.discretize"):
        total.ppf(0.99)


def test_a_pole_at_one_term_of_a_lattice_counts():
    assert dk.Poisson(2).moment(-1) == math.inf
    assert dk.Poisson(2).expect(np.log) == -math.inf
    assert dk.Zipf(3).expect(lambda k: 1 / (k - 1000)) == math.inf
    k = np.arange(1, 60)
    wanted = stats.poisson.pmf(k, 2) @ (1 / k) / -math.expm1(-2)
    assert dk.truncate(dk.Poisson(2), low=1).moment(-1) == approx(wanted, 1e-10)
