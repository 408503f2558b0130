import math
import pickle

import numpy as np
import pytest
from scipy import integrate, special, stats

import distkit as dk
from tests.compare import approx
from tests.compose.products import worst_error

DIE = dk.DiscreteUniform(1, 6)
NORMALS = dk.Normal() * dk.Normal()


@pytest.mark.parametrize("seed", [13, 38, 39])
def test_random_products_and_ratios(seed):
    dist, error, where = worst_error(seed)
    assert error <= 1, (dist, where)


def test_the_density_of_two_normals_is_a_bessel_function_right_up_to_its_pole():
    x = np.array([-20, -1, -1e-9, 0, 1e-200, 1e-20, 0.3, 20])
    assert NORMALS.pdf(x) == approx(special.k0(np.abs(x)) / np.pi, rel=1e-8)


@pytest.mark.parametrize(("shape", "expected"), [(0.5, math.inf), (1, 0.5), (2, 0)])
def test_the_density_at_zero_is_its_limit(shape, expected):
    assert (dk.Gamma(shape=shape) * dk.Gamma(shape=3)).pdf(0) == approx(expected, rel=1e-8)


def test_mass_beyond_the_doubles_is_followed():
    assert (dk.Pareto(alpha=0.01) * dk.Uniform(1, 2)).sf(1e300) == approx(1e-3 * (2**1.01 - 1) / 1.01, rel=1e-8)


def test_many_factors_are_one_flat_product():
    dist = math.prod(dk.Pareto(alpha=2) for _ in range(12))
    p = np.array([1e-12, 0.3])
    assert np.log(dist.isf(p)) == approx(stats.gamma(12, scale=0.5).isf(p), rel=1e-9)
    assert np.log(dist.ppf(p)) == approx(stats.gamma(12, scale=0.5).ppf(p), rel=1e-9)
    long = math.prod(dk.Uniform(0.5, 1.5) for _ in range(1000))
    assert (long.mean(), long.var()) == approx((1, (13 / 12) ** 1000 - 1), rel=1e-10)
    assert "..." in repr(long)


def test_three_mixed_factors():
    capped = dk.clip(dk.Pareto(alpha=2), high=2)
    logs = sum(dk.clip(dk.Exponential(rate=2), high=math.log(2)) for _ in range(3))
    dist, x = capped * capped * capped, np.array([1.01, 3, 7.9])
    assert dist.sf(x) == approx(logs.sf(np.log(x)), rel=1e-8)
    assert dist.pmf(8) == approx(1 / 64, rel=1e-12)


def test_atoms_multiply_and_divide_exactly():
    assert (DIE * DIE).pmf([7, 12]) == approx([0, 4 / 36], rel=1e-14)
    assert (DIE / DIE).pmf([1 / 3, 1]) == approx([2 / 36, 6 / 36], rel=1e-14)
    prices, large = dk.Empirical([0.1, 0.3]), dk.Empirical([49, 98])
    assert set((prices * prices).sample(100, rng=1)) == {0.01, 0.03, 0.09}
    assert set((prices / prices).sample(100, rng=1)) == {1 / 3, 1, 3}
    assert (prices * prices).support == (0.01, 0.09)
    assert (prices / prices).pmf(3) == 0.25
    assert (dk.Bernoulli(0.5) / large * large).pmf(1) == 0.25


def test_an_atom_at_zero_takes_the_other_factors_density_too():
    dist = dk.Poisson(2) * dk.clip(dk.Exponential(rate=1), high=1)
    assert dist.pmf([0, 1]) == approx([math.exp(-2), 2 * math.exp(-3)], rel=1e-12)


def test_a_lattice_too_long_to_list():
    assert (dk.Zipf(2) * dk.Bernoulli(0.3)).sf(1e6) == approx(0.3 * stats.zipf(2).sf(1e6), rel=1e-8)
    with pytest.raises(dk.NumericalError, match="truncate"):
        (dk.Zipf(2) * dk.Normal()).sf(1)


def test_expected_values_of_many_atoms_times_a_density():
    x = np.random.default_rng(1).lognormal(size=500)
    dist = dk.Empirical(x) * dk.Uniform(1, 1.1)
    q = dist.ppf(0.9)
    excess = (np.maximum(1.1 * x - q, 0) ** 2 - np.maximum(x - q, 0) ** 2) / (0.2 * x)
    assert dist.expected_shortfall(0.9) == approx(q + excess.mean() / 0.1, rel=1e-8)
    band = np.clip((2.004 / x - 1) * 10, 0, 1) - np.clip((2 / x - 1) * 10, 0, 1)
    assert dist.expect(lambda z: 1.0 * ((z > 2) & (z < 2.004))) == approx(band.mean(), rel=1e-8)


def test_a_compound_under_uncertain_inflation():
    # A geometric number of exponential claims is exponential, but for the chance of none.
    dist = dk.Compound(dk.Geometric(0.25) - 1, dk.Exponential(rate=1)) * dk.Uniform(1, 1.1)

    def averaged(function):
        return 7.5 * integrate.quad(function, 1, 1.1)[0]

    q = dist.isf(0.005)
    assert (dist.pmf(0), averaged(lambda y: math.exp(-q / 4 / y))) == approx((0.25, 0.005))
    assert dist.expected_shortfall(0.995) == approx(q + averaged(lambda y: 4 * y * math.exp(-q / 4 / y)) / 0.005)
    layer = averaged(lambda y: 4 * y * (math.exp(-2.5 / y) - math.exp(-5 / y)))
    assert dist.expect(lambda x: np.clip(x - 10, 0, 10)) == approx(layer)
    assert {row.method: row[2:] for row in dk.explain(dist).rows}["isf"] == ("1e-6", "below 1e-9")


def test_closed_forms():
    first, second = dk.LogNormal(mu=1, sigma=3), dk.LogNormal(mu=2, sigma=4)
    assert (first * second, first / second) == (dk.LogNormal(mu=3, sigma=5), dk.LogNormal(mu=-1, sigma=5))
    assert first * DIE / second == dk.LogNormal(mu=-1, sigma=5) * DIE
    assert dk.Normal(0, 3) / dk.Normal(0, 2) == dk.Cauchy(0, 1.5)
    assert dk.Beta(3, 4) * dk.Beta(1, 2) == dk.Beta(1, 6)
    ratio = dk.Gamma(shape=3, scale=4) / dk.ChiSquared(10)
    assert ratio.sf(500) == approx(stats.betaprime(3, 5, scale=2).sf(500), rel=1e-12)


def test_a_closed_form_is_a_claim_that_a_subclass_can_make_or_drop():
    class Sign(dk.Discrete):
        support = (-1, 1)

        def _pmf(self, k):
            return np.abs(k) / 2

        def _multiplied_by(self, other):
            return other if other == dk.Normal() else None

    class Other(dk.LogNormal):
        def _cdf(self, x):
            return -np.expm1(-x)

    assert dk.Normal() * Sign() == dk.Normal()
    plain = dk.LogNormal(mu=0, sigma=1)
    assert (plain * Other(mu=0, sigma=1)).mean() == approx(math.exp(0.5))
    assert not isinstance(plain * plain.with_inverter(dk.Bisection()), dk.LogNormal)


def test_moments():
    first, second = stats.norm(2, 1), stats.gamma(3)
    m1, m2, m3, m4 = (first.moment(k) * second.moment(k) for k in (1, 2, 3, 4))
    dist, var = dk.Normal(2, 1) * dk.Gamma(shape=3), m2 - m1**2
    skewness, kurtosis = (
        (m3 - 3 * m1 * var - m1**3) / var**1.5,
        (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) / var**2,
    )
    summaries = dist.mean(), dist.var(), dist.skewness(), dist.kurtosis() + 3, dist.moment(3)
    assert summaries == approx((m1, var, skewness, kurtosis, m3), rel=1e-12)
    assert (dk.Normal(1e9, 1) * dk.Normal(1e9, 1)).var() == approx(2e18, rel=1e-12)
    assert (dk.Poisson(2) * dk.Uniform()).moment(-0.5) == math.inf
    assert (dk.Uniform() / dk.Gamma(shape=3)).mean() == approx(0.25, rel=1e-10)


@pytest.mark.parametrize(
    ("dist", "name", "expected"),
    [
        (dk.Pareto(alpha=1) * dk.Uniform(), "mean", math.inf),
        (dk.Pareto(alpha=1) * dk.Uniform(-2, -1), "mean", -math.inf),
        (dk.Pareto(alpha=1) * dk.Normal(3, 1), "mean", math.nan),
        (dk.Pareto(alpha=1) * dk.Cauchy(), "mean", math.nan),
        (dk.Uniform() / dk.Normal(30, 1), "mean", math.nan),
        (dk.Bernoulli(0) * dk.Cauchy(), "var", 0),
        (dk.Uniform() / dk.Uniform(), "mean", math.inf),
        (dk.Pareto(alpha=2) * dk.Normal(), "var", math.inf),
        (dk.Pareto(alpha=3) * dk.Uniform(-2, -1), "skewness", -math.inf),
        (dk.Pareto(alpha=3) * dk.Normal(), "skewness", math.nan),
        (dk.StudentT(3) * dk.Normal(), "kurtosis", math.inf),
    ],
)
def test_moments_that_diverge(dist, name, expected):
    assert getattr(dist, name)() == approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("dist", "kind", "support"),
    [
        (DIE * dk.Poisson(2), dk.Discrete, (0, math.inf)),
        (DIE / DIE, None, (1 / 6, 6)),
        (dk.Uniform(-1, 2) / DIE, dk.Continuous, (-1, 2)),
        (dk.Bernoulli(0.5) * dk.Uniform(1, 2), None, (0, 2)),
        (dk.Uniform(1, 2) / dk.Uniform(-1, 0), dk.Continuous, (-math.inf, -1)),
        (dk.Uniform() / dk.Uniform(-1, 1), dk.Continuous, (-math.inf, math.inf)),
    ],
)
def test_kinds_supports_and_pickles(dist, kind, support):
    copy = pickle.loads(pickle.dumps(dist))
    assert copy == dist
    for each in (dist, copy, dist.with_inverter(dk.Bisection())):
        assert next((cls for cls in (dk.Discrete, dk.Continuous) if isinstance(each, cls)), None) is kind
        assert each.support == support


def test_conformance():
    dk.testing.check(dk.clip(dk.Normal(), -1, 2) / DIE)


def test_refusals():
    with pytest.raises(dk.ParameterError, match="avoid 0"):
        dk.Normal() / dk.Poisson(2)
    with pytest.raises(dk.NumericalError, match="1e-12"):
        NORMALS.ppf(1e-14)
    with pytest.raises(dk.NumericalError, match="discretize"):
        (dk.DiscreteUniform(1, 10**4) * dk.DiscreteUniform(1, 10**4)).cdf(5)
    with pytest.raises(dk.NumericalError, match="did not converge"):
        (dk.Exponential(rate=1) * dk.Gamma(shape=3)).expect(lambda x: 1 / x)
    with pytest.raises(TypeError, match="Joint"):
        DIE**DIE


def test_a_logarithmic_pole_past_the_tables_raises_and_a_power_goes_on():
    with pytest.raises(dk.NumericalError, match="cannot be resolved"):
        (dk.Normal() * dk.Normal()).pdf(1e-305)
    # Near 0, the density of X * Y is that of X at 0 times the mean of 1 / Y.
    assert (dk.Exponential(rate=1) * dk.Gamma(shape=3)).pdf(1e-305) == approx(0.5, 1e-8)


@pytest.mark.parametrize("divides", [False, True])
def test_a_few_values_of_a_positive_product_need_no_table(divides):
    size, shape = dk.Gamma(shape=3.3), dk.Weibull(scale=2, shape=3)
    dist = size / shape if divides else size * shape
    x = dist.isf(0.005)
    wanted = stats.weibull_min(3, scale=2).expect(
        lambda y: stats.gamma.sf(x * y if divides else x / y, 3.3), epsabs=0, epsrel=1e-12
    )
    assert [0.005, dist.sf(x)] == approx([wanted, wanted], 1e-9)
    assert dist.cdf([-1, 0, np.inf]).tolist() == [0, 0, 1]
