"""Numeric sums and compounds, against laws that are known in closed form."""

import math

import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from tests.compare import approx
from tests.fits import assert_uniform

N, E = dk.Normal(), dk.Exponential(rate=1)


def hidden(dist):
    """The same law, with no closed forms."""
    return dk.Mixture([dist])


def gamma(shape):
    return hidden(dk.Gamma(shape=shape))


SUMS = {
    "light tails": (N + E, stats.exponnorm(1)),
    "a kink": (E - E, stats.laplace()),
    "poles": (gamma(0.3) + gamma(0.2), stats.gamma(0.5)),
    "a pole past the doubles": (gamma(0.05) + gamma(3), stats.gamma(3.05)),
    "heavy tails": (1 / dk.Gamma(shape=0.5, scale=2) + 1 / dk.Gamma(shape=0.5, scale=2), stats.levy(0, 4)),
    "scales apart": (hidden(dk.Normal(0, 1e-9)) + dk.Normal(0, 1e3), stats.norm(0, 1e3)),
    "a dozen terms": (sum(gamma(0.4 + k / 3) for k in range(12)), stats.gamma(26.8)),
    "a lossy formula": (dk.from_ppf(lambda p: -np.log(1 - p)) + E, stats.gamma(2)),
    "lattices": (hidden(dk.Poisson(1e5)) + dk.Poisson(3), stats.poisson(1e5 + 3)),
    "long lattices": (dk.Geometric(1e-6) + dk.Geometric(1e-6), stats.nbinom(2, 1e-6, loc=2)),
}


@pytest.mark.parametrize(("name", "dist", "peer"), [(name, *case) for name, case in SUMS.items()], ids=list(SUMS))
def test_sum(name, dist, peer):
    tails = [1e-5, 0.3] if name == "a lossy formula" else [1e-12, 1e-5, 0.3]
    below, above = dist.ppf(tails), dist.isf(tails)
    np.testing.assert_allclose(dist.cdf(below), peer.cdf(below), rtol=1e-8)
    np.testing.assert_allclose(dist.sf(above), peer.sf(above), rtol=1e-8)
    np.testing.assert_allclose(dist.pdf(above), getattr(peer, "pdf", getattr(peer, "pmf", None))(above), rtol=1e-8)
    assert dist.mean() == approx(peer.mean(), rel=1e-8, abs=1e-12)


def test_closed_forms():
    assert N - dk.Normal(1, 2) + 3 == dk.Normal(2, math.sqrt(5))
    assert sum([dk.Poisson(1), dk.Poisson(2)]) == dk.Poisson(3)
    assert E + dk.Gamma(shape=2) + E == dk.Gamma(shape=4)


def test_a_lattice_shifts_a_density():
    k, x = np.arange(80), np.array([-0.6, 2.5, 19.0])
    masses = stats.poisson.pmf(k, 3)
    dist = dk.Poisson(3) + dk.Normal(0, 0.1)
    np.testing.assert_allclose(dist.sf(x), special.ndtr((k - x[:, None]) * 10) @ masses, rtol=1e-8)
    np.testing.assert_allclose(dist.pdf(x), stats.norm.pdf(x[:, None], k, 0.1) @ masses, rtol=1e-8)
    zipf = dk.from_pmf(lambda k: k**-2, (1, math.inf))
    assert (zipf + dk.Poisson(3)).sf(1e9) == approx(special.zeta(2, 1e9 + 1 - k) @ masses / special.zeta(2), rel=1e-8)


def test_atoms_add_up():
    dist, j = sum([dk.Mixture([0, E], [0.3, 0.7])] * 4), np.arange(1, 5)
    assert dist.pmf(0) == approx(0.3**4, rel=1e-12)
    assert dist.ppf(1e-20) == 0
    assert dist.sf(30) == approx(stats.binom.pmf(j, 4, 0.7) @ special.gammaincc(j, 30), rel=1e-8)


def test_past_its_tail_a_sum_raises_but_still_draws():
    dist = N + E
    for call in (
        lambda: dist.isf(1e-15),
        lambda: (2 * dist).logsf(200),
        lambda: (dk.Mixture([N, N + 50]) + N).logpdf(25),
    ):
        with pytest.raises(dk.NumericalError, match="1e-12"):
            call()
    assert 0 <= dist.sf(200) < 1e-20
    assert dist.ppf([0, 1]).tolist() == [-math.inf, math.inf]
    assert_uniform(stats.exponnorm.cdf(dist.sample(10**6, rng=1), 1))


COUNTS = {
    "rare": (dk.Poisson(1e-4), stats.poisson(1e-4)),
    "few": (dk.Poisson(3), stats.poisson(3)),
    "many": (dk.Poisson(1e5), stats.poisson(1e5)),
    "binomial": (dk.Binomial(10**5, 0.3), stats.binom(10**5, 0.3)),
    "geometric": (dk.Geometric(1e-3), stats.geom(1e-3)),
    "any count": (dk.from_pmf(stats.nbinom(3, 0.2).pmf, (0, math.inf)), stats.nbinom(3, 0.2)),
    "any wide count": (dk.from_pmf(stats.nbinom(10, 1e-4).pmf, (0, math.inf)), stats.nbinom(10, 1e-4)),
}


@pytest.mark.parametrize(("count", "peer"), COUNTS.values(), ids=COUNTS)
def test_compound_of_exponentials(count, peer):
    dist, n = dk.Compound(count, E), np.arange(max(peer.ppf(1e-20), 1), peer.mean() + 50 * peer.std() + 50)
    masses = peer.pmf(n)
    for p in (1e-9, 0.2):
        below, above = dist.ppf(p), dist.isf(p)
        assert dist.cdf(below) == approx(peer.pmf(0) + masses @ special.gammainc(n, below), rel=1e-6)
        assert dist.sf(above) == approx(masses @ special.gammaincc(n, above), rel=1e-6)
    assert dist.pmf(0) == approx(peer.pmf(0), rel=1e-10)
    assert (dist.mean(), dist.var()) == approx((peer.mean(), peer.mean() + peer.var()), rel=1e-10)


def test_compound_of_heavy_tails():
    dist, n = dk.Compound(dk.Poisson(3), 1 / dk.Gamma(shape=0.5, scale=2)), np.arange(1, 40)
    x = dist.isf(1e-9)
    assert stats.poisson.pmf(n, 3) @ stats.levy.sf(x, 0, n**2) == approx(1e-9, rel=1e-6)
    with pytest.raises(dk.NumericalError, match="1e-09"):
        dist.isf(1e-10)


def test_compound_of_atoms():
    thinned = dk.Compound(dk.Poisson(1e5), dk.Binomial(1, 0.3))
    assert thinned.isf([1e-9, 0.5]).tolist() == stats.poisson.isf([1e-9, 0.5], 3e4).tolist()
    dimes = dk.Compound(dk.Poisson(1e5), 0.1 * dk.Binomial(1, 0.3))
    assert dimes.isf(1e-9) == approx(thinned.isf(1e-9) / 10, rel=1e-9)


@pytest.mark.parametrize("severity", [dk.Normal(1, 2), dk.clip(E - 0.5, 0, 3), dk.Geometric(0.3)], ids=repr)
def test_compound_conforms(severity):
    dk.testing.check(dk.Compound(dk.Poisson(2), severity), refused=())


def test_a_density_from_a_table_may_total_one_only_within_its_tolerance():
    total = dk.clip(dk.Compound(dk.Poisson(1.5), dk.Uniform(-1.89, 0.63)), -2.32, 0.07) - dk.LogNormal(mu=0, sigma=0.81)
    assert total.pdf(total.mode()) >= total.pdf(np.linspace(-5, 0, 200)).max()


def test_a_large_portfolio_matches_its_edgeworth_expansion():
    total = dk.Compound(dk.Poisson(1e5), dk.clip(dk.LogNormal(mu=8, sigma=1.5) - 500, 0, 1e6))
    z, skew, kurtosis = dk.Normal().ppf(0.995), total.skewness(), total.kurtosis()
    w = z + skew * (z**2 - 1) / 6 + kurtosis * (z**3 - 3 * z) / 24 - skew**2 * (2 * z**3 - 5 * z) / 36
    assert total.ppf(0.995) == approx(total.mean() + total.std() * w, rel=1e-6)
