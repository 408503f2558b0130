import numpy as np
import pytest
from scipy import stats

import distkit as dk

CLASSIC = [stats.maxwell(scale=2), stats.rice(2), stats.skellam(3, 2), stats.logser(0.6), stats.norm]


@pytest.mark.parametrize("peer", CLASSIC, ids=lambda peer: getattr(peer, "dist", peer).name)
def test_from_a_classic_distribution(peer):
    dist, p = dk.from_scipy(peer), [0.01, 0.6]
    assert dist.ppf(p) == pytest.approx(peer.ppf(p), rel=1e-9)
    assert dist.cdf(peer.ppf(p)) == pytest.approx(peer.cdf(peer.ppf(p)), rel=1e-9)
    assert dist.var() == pytest.approx(peer.var(), rel=1e-9)
    assert dist.sample(3, rng=1).dtype.kind == ("i" if hasattr(getattr(peer, "dist", peer), "pmf") else "f")


def test_a_tail_that_scipy_subtracts_is_integrated():
    class Decay(stats.rv_continuous):
        def _pdf(self, x):
            return np.exp(-x)

    assert dk.from_scipy(Decay(a=0)(loc=1e4)).sf(1e4 + 100) == pytest.approx(np.exp(-100), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("peer", "twin"),
    [(stats.Normal(mu=1, sigma=2), dk.Normal(1, 2)), (stats.exp(stats.Normal()), dk.LogNormal(mu=0, sigma=1))],
    ids=["plain", "transformed"],
)
def test_from_a_new_style_distribution(peer, twin):
    dist = dk.from_scipy(peer)
    assert (dist.isf(1e-30), dist.pdf(1), dist.mean()) == pytest.approx(
        (twin.isf(1e-30), twin.pdf(1), twin.mean()), rel=1e-10
    )


@pytest.mark.parametrize("bad", [stats.gamma, stats.norm([1, 2]), stats.norm(0, -1), stats.poisson(3, loc=0.5), "norm"])
def test_from_scipy_refuses(bad):
    with pytest.raises(dk.ParameterError):
        dk.from_scipy(bad)


def test_scipy_accepts_ours():
    frozen, peer = dk.to_scipy(dk.Gamma(shape=2.5)), stats.gamma(2.5)
    assert (frozen.isf(1e-40), frozen.mean(), frozen.entropy()) == pytest.approx((peer.isf(1e-40), 2.5, peer.entropy()))
    draws = frozen.rvs(size=2000, random_state=1)
    assert (draws == frozen.rvs(size=2000, random_state=1)).all()
    assert stats.kstest(draws, frozen.cdf).pvalue > 1e-4
    assert stats.probplot(draws, dist=frozen)[1][2] > 0.99
    counts = dk.to_scipy(dk.Poisson(3))
    assert (counts.pmf(2), counts.ppf(0.9), counts.expect()) == pytest.approx((stats.poisson.pmf(2, 3), 5, 3))
    with pytest.raises(dk.ParameterError, match="atoms"):
        dk.to_scipy(dk.clip(dk.Normal(), 0))
