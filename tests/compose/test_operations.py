"""Truncations, clips, mixtures, transforms and order statistics."""

import math
import pickle

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from tests.compare import approx
from tests.compose.models import check_model, model

N, U, E, P = dk.Normal(), dk.Uniform(), dk.Exponential(rate=1), dk.Poisson(3)
TAILS = np.array([1e-200, 1e-20, 1e-4, 0.3])

SAME_LAW = [
    (N**2, dk.Gamma(shape=0.5, scale=2)),
    (abs(N) ** 2, dk.Gamma(shape=0.5, scale=2)),
    (dk.exp(N), dk.LogNormal(mu=0, sigma=1)),
    (2 ** (N / math.log(2)), dk.LogNormal(mu=0, sigma=1)),
    (-dk.log(dk.Beta(2, 1)), dk.Exponential(rate=2)),
    (dk.transform(N, np.exp, np.log, np.exp), dk.LogNormal(mu=0, sigma=1)),
    (dk.minimum(E, dk.Exponential(rate=2)), dk.Exponential(rate=3)),
    (dk.order_statistic(E, k=1, n=10**12), dk.Exponential(rate=1e12)),
    (dk.Mixture([E] * 200), E),
    (dk.truncate(dk.Gamma(shape=1), low=0), E),
]


@pytest.mark.parametrize(("composed", "family"), SAME_LAW, ids=lambda dist: repr(dist)[:40])
def test_equals_a_family(composed, family):
    tails = TAILS[1:] if "**" in repr(composed) or "log(" in repr(composed) else TAILS
    tails = tails[1:] if "log(" in repr(composed) else tails  # exp(-x) rounds to 1
    for quantile, tail in (("ppf", "cdf"), ("isf", "sf")):
        x = getattr(family, quantile)(tails)
        np.testing.assert_allclose(getattr(composed, quantile)(tails), x, rtol=2e-12)
        for name in (tail, "log" + tail, "pdf"):
            np.testing.assert_allclose(getattr(composed, name)(x), getattr(family, name)(x), rtol=2e-12)
    for name in ("mean", "var", "skewness", "entropy"):
        assert getattr(composed, name)() == approx(getattr(family, name)(), rel=1e-10)


def normal_tail(x):
    return mp.ncdf(-mp.mpf(x))


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        (lambda: dk.truncate(N, 100, 101).sf(100.01), normal_tail(100.01) / normal_tail(100)),
        (lambda: dk.truncate(N, 100, 101).median(), 100.00693053875244),
        (lambda: dk.truncate(N, 0, 1e-10).cdf(2.5e-11), 0.25),
        (lambda: dk.truncate(N, low=0).ppf(1e-20), 1e-20 * math.sqrt(math.pi / 2)),
        (lambda: dk.truncate(P, 1, 2).pmf(1), 0.4),
        (lambda: dk.truncate(dk.clip(N, 0), high=1).pmf(0), 0.5 / special.ndtr(1)),
        (lambda: dk.truncate(P / 2, 0.2, 1.2).ppf(0), 0.5),
        (lambda: dk.truncate(P / 2, 0.2, 1.2).ppf(1), 1),
        (lambda: dk.clip(N, low=0).isf(1e-30), -special.ndtri(1e-30)),
        (lambda: dk.clip(N, low=0).ppf(1 - 2.0**-40), -special.ndtri(2.0**-40)),
        (lambda: dk.clip(E - 1, 0, 3).mean(), math.exp(-1) - math.exp(-4)),
        (lambda: dk.clip(P, 1, 4).pmf(4), stats.poisson.sf(3, 3)),
        (lambda: dk.Mixture([N, N + 1]).logpdf(60), -1742.1120857137646),
        (lambda: dk.Mixture([U, U + 2], [997, 3]).ppf(0.997), 1),
        (lambda: dk.Mixture([0, 1e6], [997, 3]).expected_shortfall(0.995), 6e5),
        (lambda: (-P).cdf(-2), stats.poisson.sf(1, 3)),
        (lambda: (0.1 * P + 0.7).pmf(0.1 * 3 + 0.7), stats.poisson.pmf(3, 3)),
        (lambda: abs(P - 3).pmf(1), stats.poisson.pmf([2, 4], 3).sum()),
        (lambda: abs(N + 50).logcdf(1e-3), mp.log(normal_tail(50 - 1e-3) - normal_tail(50 + 1e-3))),
        (lambda: (1 / N).cdf(-2), special.ndtr(0) - special.ndtr(-0.5)),
        (lambda: (N**-2).sf(4), 2 * special.ndtr(0.5) - 1),
        (lambda: (N**3).ppf(0.1), special.ndtri(0.1) ** 3),
        (lambda: (dk.Uniform(-2, -1) ** -1).cdf(-0.8), 0.25),
        (lambda: dk.order_statistic(N, k=10**12, n=10**12).median(), -special.ndtri(-math.expm1(-math.log(2) / 1e12))),
        (lambda: dk.order_statistic(P, k=2, n=2).pmf(3), np.ptp(stats.poisson.cdf([2, 3], 3) ** 2)),
        (lambda: dk.maximum(P, P).pmf(3), np.ptp(stats.poisson.cdf([2, 3], 3) ** 2)),
        (lambda: dk.maximum(N, 0).pmf(0), 0.5),
        (lambda: dk.maximum(N, N).logsf(60), math.log(2) + special.log_ndtr(-60)),
    ],
)
def test_value(value, wanted):
    assert value() == approx(float(wanted), rel=2e-12)


WITH_ATOMS = [
    -P,
    0.1 * P + 0.7,
    1 / (P + 1),
    abs(P - 2.5),
    dk.Mixture([P, N]),
    3 - dk.clip(N, -1, 0.3),
    dk.minimum(P, E),
]


@pytest.mark.parametrize("dist", WITH_ATOMS, ids=repr)
@pytest.mark.parametrize("inverter", [None, dk.Newton(), dk.Table()], ids=repr)
def test_quantiles_land_on_atoms(dist, inverter):
    draws = np.unique(dist.sample(300, rng=1))
    atoms, dist = draws[dist.pmf(draws) > 0], dist.with_inverter(inverter)
    assert atoms.size >= 2
    before = atoms - 5 * np.spacing(abs(atoms))  # any nearer is the atom itself, if that is a decimal
    assert (dist.ppf(dist.cdf(before)[1:] * (1 + 2e-13)) == atoms[1:]).all()
    assert (dist.ppf(dist.cdf(atoms)) == atoms).all()
    assert (dist.isf(dist.sf(atoms)) == atoms).all()
    assert dist.cdf(atoms) - dist.cdf(before) == approx(dist.pmf(atoms), rel=1e-9)


def test_integers_stay_integers():
    whole = [
        2 * P - 1,
        abs(P - 3),
        P**2,
        P - P,
        dk.clip(P, 1),
        dk.truncate(P, 0.5),
        dk.Mixture([0, P]),
        dk.Compound(P, P),
    ]
    whole += [dk.maximum(P, 2), dk.order_statistic(P, k=1, n=3), np.int64(2) * P, dk.Constant(1)]
    assert {dist.sample(2, rng=1).dtype.name for dist in whole} == {"int64"}
    real = [2.0 * P, P / 1, P + 0.0, dk.clip(P, 1.0), dk.Mixture([0.0, P]), dk.Constant(1.0), np.float64(2) * P]
    assert {dist.sample(2, rng=1).dtype.name for dist in real} == {"float64"}


@pytest.mark.parametrize(
    "dist",
    [
        dk.truncate(N, 1),
        dk.clip(P, high=4),
        dk.Mixture([0, E], [1, 3]),
        1 / (2 * E + 1),
        abs(N),
        dk.minimum(N, E),
        N + E,
    ],
    ids=repr,
)
def test_is_a_value_whose_repr_rebuilds_it(dist):
    assert eval(repr(dist), vars(dk) | {"abs": abs}) == dist == pickle.loads(pickle.dumps(dist))
    assert hash(pickle.loads(pickle.dumps(dist))) == hash(dist)


@pytest.mark.parametrize(
    "make",
    [
        lambda: dk.truncate(E, -5, -1),
        lambda: dk.truncate(P, 0.2, 0.8),
        lambda: dk.truncate(N, 1, 1),
        lambda: dk.clip(N, 2, 1),
        lambda: dk.clip(3, 0),
        lambda: dk.Mixture([]),
        lambda: dk.Mixture([N, E], [1, -1]),
        lambda: dk.Mixture([N, E], [1]),
        lambda: dk.log(N),
        lambda: dk.log(P),
        lambda: 1 / P,
        lambda: N**0.5,
        lambda: N / 0,
        lambda: N + math.nan,
        lambda: dk.transform(N, np.square, np.sqrt),
        lambda: dk.transform(N, np.exp, np.log2),
        lambda: dk.order_statistic(N, k=3, n=2),
        lambda: dk.Compound(E, E),
        lambda: dk.Compound(P - 1, E),
    ],
)
def test_no_distribution(make):
    with pytest.raises(dk.ParameterError):
        make()


def test_a_parts_limits_are_inherited():
    blunt = dk.from_cdf(special.expit)
    for call in (
        lambda: (-blunt).ppf(1e-20),
        lambda: dk.truncate(blunt, low=40),
        lambda: dk.Mixture([blunt, N]).isf(1e-20),
    ):
        with pytest.raises(dk.NumericalError, match="`_sf`"):
            call()
    assert dk.clip(blunt, high=3).isf(1e-20) == 3


def test_a_parts_generator_makes_its_draws():
    class Ones(dk.NormalGenerator):
        def draw(self, count, rng):
            return np.ones(count)

    ones = dk.Normal(generator=Ones())
    assert (dk.exp(2 * ones + ones - 3).sample(2**19) == 1).all()


def test_a_change_to_a_mutable_part_takes_effect():
    class Moving(dk.Continuous):
        at = 0

        def _cdf(self, x):
            return special.expit(x - self.at)

    part = Moving()
    mixture = dk.Mixture([part, part])
    assert mixture.median() == approx(0, abs=1e-12)  # near zero, an error is measured against the spread
    part.at = 1000
    assert mixture.median() == approx(1000)


@pytest.mark.parametrize("seed", [*range(40, 60), 552])
def test_a_random_composition_conforms_and_matches_its_simulation(seed):
    # The tails of these two outlast the tables of their sums, so quadrature cannot confirm their closed-form kurtosis.
    check_model(*model(np.random.default_rng(seed), 3), refused=["kurtosis"] if seed in (44, 552) else [])
