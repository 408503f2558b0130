"""One driver for every family: against mpmath, against SciPy, and against itself."""

import math
import pickle
import warnings

import attrs
import mpmath
import numpy as np
import pytest
from scipy import stats

import distkit as dk
from tests.compare import approx
from tests.examples import ALL, IN_SCIPY, ORDINARY
from tests.reference import worst_errors


@pytest.mark.parametrize("dist", ALL, ids=repr)
def test_conforms(dist):
    overflows_int64 = dist in (dk.Geometric(1e-18), dk.Zipf(1.0001))
    dk.testing.check(dist, refused=["sample"] if overflows_int64 else [])


@pytest.mark.parametrize("dist", ALL, ids=repr)
def test_matches_mpmath(dist):
    assert {method: worst for method, worst in worst_errors(dist).items() if not worst[0] < 1e-12} == {}


@pytest.mark.parametrize(("dist", "peer"), IN_SCIPY, ids=[repr(dist) for dist, _ in IN_SCIPY])
def test_summaries_match_scipy(dist, peer):
    with warnings.catch_warnings(action="ignore"):  # SciPy integrates some of these, to about 1e-8
        wanted = [*peer.stats("mvsk"), peer.median(), peer.entropy(), peer.moment(3), *peer.interval(0.9)]
    ours = [dist.mean(), dist.var(), dist.skewness(), dist.kurtosis(), dist.median(), dist.entropy(), dist.moment(3)]
    for got, value in zip([*ours, *dist.interval(0.9)], wanted, strict=True):
        assert got == approx(value, rel=1e-7, abs=1e-9 * (abs(value) < 1e-9), nan_ok=True)


@pytest.mark.parametrize("dist", ORDINARY, ids=repr)
def test_edges(dist):
    low, high = dist.support
    assert dist.ppf([0, 1]).tolist() == dist.isf([1, 0]).tolist() == [low, high]
    assert dist.ilogcdf([-math.inf, 0]).tolist() == dist.ilogsf([0, -math.inf]).tolist() == [low, high]
    outside = [-math.inf, low - 1, high + 1, math.inf]
    assert dist.cdf(outside).tolist() == dist.sf(outside[::-1]).tolist() == [0, 0, 1, 1]
    assert dist.pdf(outside).tolist() == [0, 0, 0, 0]
    for name in ("pdf", "logpmf", "cdf", "logsf", "ppf", "isf", "ilogsf", "hazard", "expected_shortfall"):
        assert math.isnan(getattr(dist, name)(math.nan))


@pytest.mark.parametrize("dist", ORDINARY, ids=repr)
def test_is_an_immutable_value(dist):
    before = pickle.dumps(dist)
    dist.sample(2**21, rng=1)
    assert pickle.dumps(dist) == before
    twin = eval(repr(dist), vars(dk))
    assert twin == dist == pickle.loads(before)
    assert hash(twin) == hash(dist)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        dist.inverter = dk.Newton()


def scalar_parameters(dist):
    return [field.name for field in attrs.fields(type(dist)) if field.type in (float, int)]


@pytest.mark.parametrize("dist", [dist for dist in ORDINARY if scalar_parameters(dist)], ids=repr)
@pytest.mark.parametrize("bad", [math.nan, math.inf, "1", None, [1, 2], np.ones(2), 1j])
def test_a_bad_parameter_is_named(dist, bad):
    for name in scalar_parameters(dist):
        with pytest.raises(dk.ParameterError, match=name):
            attrs.evolve(dist, **{name: bad})


@pytest.mark.parametrize("dist", [dist for dist in ORDINARY if not scalar_parameters(dist)], ids=repr)
@pytest.mark.parametrize("bad", [math.nan, math.inf, "1", None, 1j])
def test_a_bad_element_of_an_array_parameter(dist, bad):
    arrays = {name: value for name, value in attrs.asdict(dist).items() if isinstance(value, np.ndarray)}
    assert arrays
    for name, values in arrays.items():
        with pytest.raises(dk.ParameterError):
            attrs.evolve(dist, **{name: [*values[:-1], bad]})


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        (lambda: dk.Normal().probability(0, 1e-20), 3.989422804014327e-21),
        (lambda: dk.Normal().probability(30, 31), 4.9067139271479176e-198),
        (lambda: dk.Geometric(1e-18).probability(1e15, 1e15 + 1e5), 1e-13 * math.exp(-1e-3)),
        (lambda: dk.Normal().hazard(1e9), 1e9),
        (lambda: dk.Gamma(shape=2).hazard(1e9), 1e9 / (1e9 + 1)),
        (lambda: dk.Gamma(shape=1e15).entropy(), 0.5 * math.log(2 * math.pi * math.e * 1e15)),
        (lambda: dk.Beta(1e15, 1e15).entropy(), 0.5 * math.log(2 * math.pi * math.e / 8e15)),
        (lambda: dk.Exponential(rate=1e-200).logcdf(1e-200), -400 * math.log(10)),
        (lambda: dk.Pareto(alpha=0.9).mean(), math.inf),
        (lambda: dk.Pareto(alpha=1.5).var(), math.inf),
        (lambda: dk.Normal(0, 1e200).std(), 1e200),
    ],
)
def test_values_that_naive_formulas_lose(value, wanted):
    assert value() == approx(wanted, rel=1e-12)


def test_densities_at_the_ends():
    assert [dk.Gamma(shape=a, scale=2).pdf(0) for a in (0.5, 1, 2, 50)] == approx([math.inf, 0.5, 0, 0])
    assert dk.Beta(1, 3).pdf([0, 1]) == approx([3, 0])
    assert dk.Beta(0.5, 40).pdf([0, 1]).tolist() == [math.inf, 0]


def test_a_certain_geometric():
    sure = dk.Geometric(1)
    assert (sure.pmf(1), sure.cdf(1), sure.ppf(0.5), sure.isf(0), sure.var(), sure.entropy()) == (1, 1, 1, 1, 0, 0)
    assert (sure.sample(2**19, rng=1) == 1).all()


def test_geometric_draws_never_wrap():
    with pytest.raises(dk.NumericalError, match="int64"):
        dk.Geometric(1e-20).sample(100, rng=1)
    with pytest.raises(dk.NumericalError, match="int64"):
        dk.Geometric(1e-20).sample(100, rng=1, source=dk.PseudoRandom())


@pytest.mark.parametrize(
    ("dist", "value"),
    [(dk.Poisson(0), 0), (dk.Binomial(5, 1), 5), (dk.Binomial(5, 0), 0), (dk.Binomial(0, 0.5), 0)],
    ids=repr,
)
def test_valid_limits(dist, value):
    assert (dist.pmf(value), dist.cdf(value), dist.ppf(0.3), dist.mean(), dist.var()) == (1, 1, value, value, 0)
    assert (dist.sample(2**18, rng=1) == value).all()


@pytest.mark.parametrize("dist", [d for d in ALL if isinstance(d, dk.Discrete) and d.std() < 1e9], ids=repr)
def test_discrete_quantiles_invert_the_cdf(dist):
    k = dist.ppf([1e-300, 1e-20, 0.01, 0.5, 0.99])
    assert (dist.ppf(dist.cdf(k)) == k)[dist.cdf(k) < 1].all()
    k = dist.isf([1e-300, 1e-20, 0.01, 0.5])
    assert (dist.isf(dist.sf(k)) == k)[dist.sf(k) > 0].all()


def test_huge_poisson_draws_have_the_right_variance():
    assert (dk.Poisson(1e15).sample(10**6, rng=1) - 10**15).var() == approx(1e15, rel=0.007)


@pytest.mark.parametrize("name", ["pmf", "logpmf", "cdf", "logsf"])
def test_many_counts_give_what_each_gives_alone(name):
    method = getattr(dk.Binomial(30, 0.3), name)
    for points in (np.arange(-2.0, 34), np.array([3, 3.5, 4]), np.array([3, np.nan, np.inf])):
        np.testing.assert_array_equal(method(np.tile(points, 400)), np.tile(method(points), 400))


POINTWISE = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf", "hazard")
#: Without a formula, a hazard is the difference of two logs, and is refused where their rounding passes 1e-10.
REFUSED_HAZARDS = {
    dk.SkewNormal(alpha=4, loc=1, scale=2): [1e300],
    dk.SkewNormal(alpha=-1000): [1, 1e300],
    dk.SkewNormal(alpha=0.02): [1e300],
    dk.Metalog([1, 2, 0.5]): [1e300],
    dk.Metalog([0, 1, 0.2, 3, -1, 0.5]): [1e300],
    dk.StudentT(1e9): [1e300],
    dk.InverseGamma(shape=1e6, scale=1e6): [1e300],
    dk.VonMises(kappa=1e8): [0.5, 1],
}


@pytest.mark.parametrize("dist", ALL, ids=repr)
def test_a_scalar_gives_what_an_array_does(dist):
    """To the bit on a lattice, whose quantiles are exact against its tails."""
    p = [0, 1e-300, 1e-30, 1e-4, 0.02, 0.3, 0.5, 0.8, 0.99, 1 - 1e-12, 1]
    x = [*dist.ppf(p).tolist(), *dist.isf([1e-300, 1e-30]).tolist(), -1e300, 0, 0.5, 1, 1e300, math.nan]
    logs = [-math.inf, -1e4, -30, -2, -0.5, -1e-3, -1e-30, 0]
    arguments = dict.fromkeys(POINTWISE, x) | {"ppf": p, "isf": p, "ilogcdf": logs, "ilogsf": logs}
    refused = REFUSED_HAZARDS.get(dist, [])
    arguments["hazard"] = [value for value in x if value not in refused]
    for value in (*refused, *([value] for value in refused)):
        with pytest.raises(dk.NumericalError, match="too few digits"):
            dist.hazard(value)
    rtol, near_zero = (0, 0) if isinstance(dist, dk.Discrete) else (5e-13, 1e-15 * np.ptp(dist.interval(0.5)))
    for name, values in arguments.items():
        method = getattr(dist, name)
        wanted = method(values)
        singles = [method(value) for value in values]
        assert {type(single) for single in singles} == {float}
        atol = 0 if name in POINTWISE else near_zero
        np.testing.assert_allclose(singles, wanted, rtol=rtol, atol=atol, err_msg=f"{name} at {values}")


@pytest.mark.parametrize("s", [5.01, 7, 30, 200])
def test_zipf_shape(s):
    with mpmath.workdps(200):
        raw = [mpmath.zeta(mpmath.mpf(s) - k) / mpmath.zeta(s) for k in range(5)]
        second, third, fourth = (
            sum(math.comb(n, k) * raw[k] * (-raw[1]) ** (n - k) for k in range(n + 1)) for n in (2, 3, 4)
        )
        wanted = [float(value) for value in (second, third / second**1.5, fourth / second**2 - 3)]
    assert [dk.Zipf(s).var(), dk.Zipf(s).skewness(), dk.Zipf(s).kurtosis()] == approx(wanted, rel=1e-12)


def test_zipf_shape_diverges():
    assert (dk.Zipf(3.5).skewness(), dk.Zipf(4.5).kurtosis(), dk.Zipf(2.5).var()) == (math.inf,) * 3
    assert math.isnan(dk.Zipf(2.5).skewness())


def test_a_long_histogram_integrates_exactly():
    edges, weights = np.cumsum(np.random.default_rng(1).random((2, 401)), axis=1)
    dist, masses = dk.Histogram(edges=edges, weights=weights[1:]), weights[1:] / weights[1:].sum()
    assert dist.expect(np.sin) == approx(masses @ (-np.diff(np.cos(edges)) / np.diff(edges)), abs=1e-10)


@pytest.mark.parametrize("unit", [1e-170, 1e160])
def test_triangular_draws_at_any_scale(unit):
    draws = dk.Triangular(low=0, peak=unit, high=4 * unit).sample(500, rng=1)
    assert stats.kstest(draws / unit, stats.triang(0.25, 0, 4).cdf).pvalue > 1e-3


@pytest.mark.parametrize("df", [1e200, 1e307])
def test_f_with_a_huge_df_is_a_chi_squared(df):
    limit = stats.chi2(4, scale=1 / 4)
    assert stats.kstest(dk.F(4, df).sample(500, rng=1), limit.cdf).pvalue > 1e-3
    assert dk.F(4, df).ppf(0.1) == approx(limit.ppf(0.1), rel=1e-12)
    assert 1 / dk.F(df, 4).isf(0.1) == approx(limit.ppf(0.1), rel=1e-12)
    assert dk.F(4, df).cdf(0.3) == approx(limit.cdf(0.3), rel=1e-12)
    assert dk.F(4, df).pdf([0.3]) == approx([limit.pdf(0.3)], rel=1e-12)
    assert dk.F(df, 4).sf([2.0]) == approx([limit.cdf(0.5)], rel=1e-12)
    assert dk.F(df, df).sample(3, rng=1) == approx(1)
