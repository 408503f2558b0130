import math
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import distkit as dk
from tests.compare import approx
from tests.scipy_laws import assert_follows, errors

CLASSIC = [stats.maxwell(scale=2), stats.rice(2), stats.skellam(3, 2), stats.logser(0.6), stats.norm]


@pytest.mark.parametrize("peer", CLASSIC, ids=lambda peer: getattr(peer, "dist", peer).name)
def test_from_a_classic_distribution(peer):
    dist, p = dk.from_scipy(peer), [0.01, 0.6]
    assert dist.ppf(p) == approx(peer.ppf(p), rel=1e-9)
    assert dist.cdf(peer.ppf(p)) == approx(peer.cdf(peer.ppf(p)), rel=1e-9)
    assert dist.var() == approx(peer.var(), rel=1e-9)
    assert dist.sample(3, rng=1).dtype.kind == ("i" if hasattr(getattr(peer, "dist", peer), "pmf") else "f")


def test_a_tail_that_scipy_subtracts_is_integrated():
    class Decay(stats.rv_continuous):
        def _pdf(self, x):
            return np.exp(-x)

    assert dk.from_scipy(Decay(a=0)(loc=1e4)).sf(1e4 + 100) == approx(np.exp(-100), rel=1e-9)


@pytest.mark.parametrize(
    ("peer", "twin"),
    [(stats.Normal(mu=1, sigma=2), dk.Normal(1, 2)), (stats.exp(stats.Normal()), dk.LogNormal(mu=0, sigma=1))],
    ids=["plain", "transformed"],
)
def test_from_a_new_style_distribution(peer, twin):
    dist = dk.from_scipy(peer)
    assert (dist.isf(1e-30), dist.pdf(1), dist.mean()) == approx((twin.isf(1e-30), twin.pdf(1), twin.mean()), rel=1e-10)


@pytest.mark.parametrize("bad", [stats.gamma, stats.norm([1, 2]), stats.norm(0, -1), stats.poisson(3, loc=0.5), "norm"])
def test_from_scipy_refuses(bad):
    with pytest.raises(dk.ParameterError):
        dk.from_scipy(bad)


def test_scipy_accepts_ours():
    frozen, peer = dk.to_scipy(dk.Gamma(shape=2.5)), stats.gamma(2.5)
    assert (frozen.isf(1e-40), frozen.mean(), frozen.entropy()) == approx((peer.isf(1e-40), 2.5, peer.entropy()))
    draws = frozen.rvs(size=2000, random_state=1)
    assert (draws == frozen.rvs(size=2000, random_state=1)).all()
    assert stats.kstest(draws, frozen.cdf).pvalue > 1e-4
    assert stats.probplot(draws, dist=frozen)[1][2] > 0.99
    counts = dk.to_scipy(dk.Poisson(3))
    assert (counts.pmf(2), counts.ppf(0.9), counts.expect()) == approx((stats.poisson.pmf(2, 3), 5, 3))
    with pytest.raises(dk.ParameterError, match="atoms"):
        dk.to_scipy(dk.clip(dk.Normal(), 0))


#: One of each way in which SciPy's own formulas fail. `python -m tests.scipy_catalogue` tries them all.
AWKWARD = [
    ("norminvgauss", (1.25, 0.5)),
    ("geninvgauss", (2.3, 1.5)),
    ("genhyperbolic", (0.5, 1.5, -0.5)),
    ("vonmises", (4.0,)),
    ("cosine", ()),
    ("foldcauchy", (4.7,)),
    ("mielke", (10.4, 4.6)),
    ("irwinhall", (10,)),
    ("tukeylambda", (3.1,)),
    ("pearson3", (-2.0,)),
    ("skellam", (15, 8)),
    ("zipfian", (1.25, 10)),
    ("nchypergeom_wallenius", (140, 80, 60, 0.5)),
]


@pytest.mark.parametrize(("name", "shapes"), AWKWARD, ids=[name for name, _ in AWKWARD])
def test_scipys_awkward_families_against_mpmath(name, shapes):
    found = errors(name, shapes, [0.02, 1e-25], moments=False)
    assert [(call, error) for call, error in found if error is None or error > 1e-7] == []
    dist = dk.from_scipy(getattr(stats, name)(*shapes))
    assert_follows(dist.sample(2000, rng=1), dist)


def test_a_tail_beyond_scipys_digits_raises():
    dist = dk.from_scipy(stats.jf_skew_t(8, 4))
    assert dist.cdf(dist.ppf(1e-9)) == approx(1e-9, rel=1e-7)
    with pytest.raises(dk.NumericalError, match="too few digits"):
        dist.ppf(1e-200)


def test_the_bridge_leaves_the_warning_filters_alone():
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda b: dk.from_scipy(stats.rice(b)).ppf(np.linspace(0.1, 0.9, 50)), range(1, 13)))
    assert warnings.filters == before


@pytest.mark.parametrize(
    "peer", [stats.rice(2, loc=1), stats.Normal(mu=1, sigma=2), stats.truncate(stats.Normal(mu=1, sigma=2), 0, 5)]
)
def test_from_scipy_pickles(peer):
    assert pickle.loads(pickle.dumps(dk.from_scipy(peer))).cdf(2) == approx(peer.cdf(2), rel=1e-10)


def test_to_scipy_pickles_and_comes_back():
    frozen = pickle.loads(pickle.dumps(dk.to_scipy(dk.Gamma(shape=2))))
    assert frozen.cdf(1) == approx(1 - 2 / math.e, rel=1e-14)
    assert dk.from_scipy(frozen).logsf(1000) == approx(math.log(1001) - 1000, rel=1e-14)


def test_whole_valued_data_go_to_scipy():
    frozen = dk.to_scipy(dk.Empirical([1, 1, 2, 5000]))
    assert (frozen.pmf(1), frozen.cdf(70), frozen.ppf(0.9)) == (0.5, 0.75, 5000)
    assert frozen.expect() == approx(1251, rel=1e-14)
    with pytest.raises(dk.ParameterError, match="atoms"):
        dk.to_scipy(dk.Empirical([1, 2.5]))
