import itertools
import math
import pickle

import numpy as np
import pytest
from scipy import stats

import distkit as dk
from tests.compare import approx


@pytest.mark.parametrize("k", [1, 2, 4, 5])
@pytest.mark.parametrize("dist", [dk.Normal(), dk.Poisson(40)])
def test_like_parts_agree_with_the_beta_law(dist, k):
    listed, like = dk.order_statistic([dist] * 5, k=k), dk.order_statistic(dist, k=k, n=5)
    x = np.array([-100.0, -5, 0, 1, 5, 40, 100, 1000])
    for name in ("cdf", "sf", "pdf", "logcdf", "logsf", "logpdf"):
        assert getattr(listed, name)(x) == approx(getattr(like, name)(x), rel=1e-11, abs=1e-300), name


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_atoms_against_every_outcome(k):
    chances, masses = (0.2, 0.5, 1e-9), np.zeros(4)
    for draws in itertools.product(range(4), repeat=3):
        masses[sorted((*draws, 2))[k - 1]] += stats.binom.pmf(draws, 3, chances).prod()
    dist = dk.order_statistic([*(dk.Binomial(3, p) for p in chances), 2], k=k)
    assert isinstance(dist, dk.Discrete)
    assert dist.pmf(np.arange(4)) == approx(masses, rel=1e-12)
    assert dist.cdf(np.arange(4)) == approx(masses.cumsum(), rel=1e-12)


def test_both_tails_of_unlike_lives():
    dist = dk.order_statistic((dk.Exponential(rate=r) for r in (1, 2, 3, 4)), k=2, n=4)
    assert dist.cdf(1e-20) == approx(35e-40, rel=1e-12)
    assert (dist.logsf(1000), dist.logpdf(1000)) == approx((-6000, math.log(6) - 6000), rel=1e-12)
    assert pickle.loads(pickle.dumps(dist)) == dist


def test_poles_meet_at_an_end():
    assert dk.order_statistic([dk.Gamma(shape=0.5)] * 2, k=2).pdf(0) == approx(4 / math.pi, rel=1e-10)


def test_conformance():
    dk.testing.check(dk.order_statistic([dk.Poisson(2), dk.Normal(), dk.clip(dk.Normal(), 0, 1)], k=2))


@pytest.mark.parametrize(
    ("laws", "options", "cause"),
    [
        ([dk.Normal()] * 2, {"k": 1, "n": 3}, "n must be"),
        ([dk.Normal()] * 2, {"k": 3}, "k must not exceed"),
        ([], {"k": 1}, "0 laws"),
        (["a"], {"k": 1}, "each law"),
        (dk.Normal(), {"k": 1}, "one law and n"),
    ],
)
def test_bad_arguments_are_named(laws, options, cause):
    with pytest.raises(dk.ParameterError, match=cause):
        dk.order_statistic(laws, **options)
