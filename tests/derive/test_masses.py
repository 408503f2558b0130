"""Everything from a mass function."""

import math

import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from tests.compare import approx
from tests.fits import assert_counts_follow

inf = math.inf

LAWS = {
    "far from zero": (dk.from_pmf(lambda k: stats.poisson.pmf(k, 4000), (0, inf)), stats.poisson(4000)),
    "overflowing": (dk.from_pmf(lambda k: 30**k / special.factorial(k), (0, inf)), stats.poisson(30)),
    "wide": (dk.from_pmf(lambda k: np.exp(k * np.log1p(-1e-7)), (1, inf)), stats.geom(1e-7)),
    "two-sided": (dk.from_pmf(lambda k: np.exp(-0.3 * abs(k))), stats.dlaplace(0.3)),
    "finite": (dk.from_pmf(lambda k: 1, (-3, 7)), stats.randint(-3, 8)),
}


@pytest.mark.parametrize(("dist", "peer"), LAWS.values(), ids=LAWS)
def test_matches_scipy(dist, peer):
    p = [1.23e-5, 0.01, 0.3, 0.99]
    k = peer.ppf(p)
    assert dist.ppf(p).tolist() == k.tolist()
    assert dist.isf(p).tolist() == peer.isf(p).tolist()
    assert dist.cdf(k) == approx(peer.cdf(k), rel=1e-10)
    assert (dist.ppf(dist.cdf(k)) == k).all()
    assert dist.mean() == approx(peer.mean(), rel=1e-10, abs=0 if peer.mean() else 1e-12)
    assert dist.var() == approx(peer.var(), rel=1e-10)
    assert_counts_follow(dist.sample(10**6, rng=1), peer.cdf)
    dk.testing.check(dist, refused=())


def test_a_power_tail():
    zipf, k = dk.from_pmf(lambda k: k**-1.1, (1, inf)), np.array([10, 1e5, 1e15, 1e100])
    np.testing.assert_allclose(zipf.sf(k), special.zeta(1.1, k + 1) / special.zeta(1.1), rtol=1e-10)
    assert (zipf.ppf(0.9), zipf.mean(), zipf.mode()) == (5666536271, inf, 1)
    with pytest.raises(dk.NumericalError, match="int64"):
        zipf.sample(1000, rng=1)


def test_draws_reach_beyond_the_urn():
    draws = dk.from_pmf(lambda k: k**-1.5, (1, 1e15)).sample(10**6, rng=1)
    assert_counts_follow(draws, lambda k: 1 - special.zeta(1.5, k + 1) / special.zeta(1.5))


@pytest.mark.parametrize("period", [2, 3, 100])
def test_holes_at_regular_intervals(period):
    dist = dk.from_pmf(lambda k: (k % period == 1) * 0.999**k, (0, inf))
    assert dist.sf(30_000) == approx(0.999**30_000, rel=1e-10)
    assert (dist.sample(10**5, rng=1) % period == 1).all()


def test_simple_fractions_are_exact():
    die = dk.from_pmf(lambda k: 1, (1, 6))
    assert die.ppf(np.arange(1, 7) / 6).tolist() == [1, 2, 3, 4, 5, 6]
    assert (die.median(), die.mode()) == (3, 1)


def test_a_lone_spike_and_a_single_point():
    assert dk.from_pmf(lambda k: (k == 5) | (k == 777_777), (0, 10**6)).sf(10) == 0.5
    point = dk.from_pmf(lambda k: 2, (3, 3))
    assert (point.mean(), point.var(), point.sample()) == (3, 0, 3)
