"""Formulas as users write them: with overflow, with `math`, with free variables, with jumps and isolated terms."""

import dataclasses
import functools
import math
import pickle
import types

import attrs
import cloudpickle
import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from tests.compare import approx

POSITIVE = (0, math.inf)


def close(wanted, rel=1e-10):
    return approx(wanted, rel=rel)


def vectorized(function):
    return np.vectorize(function, otypes=[float])


@pytest.mark.parametrize(
    ("maker", "formula", "support"),
    [
        (dk.from_pmf, lambda k: 4.5**k / special.factorial(k) ** 0.3, (0, 300)),
        (dk.from_pmf, lambda k: 1.5**k / special.gamma(k + 1) ** 0.08, POSITIVE),
        (dk.from_pmf, lambda k: 4.5 ** np.asarray(k) / special.gamma(np.asarray(k) + 1) ** 0.3, (0, 1000)),
        (dk.from_pdf, lambda x: np.exp(-1.99 * x) * special.kv(1, 2 * np.hypot(1, x)), (-math.inf, math.inf)),
        (dk.from_pdf, lambda x: np.cosh(np.asarray(x)) ** -0.01, POSITIVE),
        (dk.from_logpdf, lambda x: x * math.log(4.5) - 0.3 * np.log(special.gamma(x + 1)), POSITIVE),
    ],
)
def test_overflow_that_cuts_off_mass_raises(maker, formula, support):
    with pytest.raises(dk.NumericalError, match=r"overflows.*log"):
        maker(formula, support).mean()


@pytest.mark.parametrize(
    ("maker", "formula", "peer"),
    [
        (dk.from_pdf, lambda x: np.exp(x) * (x < 500), 500 - dk.Exponential(rate=1)),
        (dk.from_pmf, lambda k: 100.0**k / special.factorial(k) * (k <= 110), dk.truncate(dk.Poisson(100), high=110)),
        (dk.from_logpdf, lambda x: stats.uniform.logpdf(x, 0, 5) - x, dk.truncate(dk.Exponential(rate=1), high=5)),
        (dk.from_logpdf, lambda x: np.log(x < 5) - x, dk.truncate(dk.Exponential(rate=1), high=5)),
    ],
)
def test_a_real_edge_is_no_overflow(maker, formula, peer):
    assert maker(formula, POSITIVE).mean() == close(peer.mean())


def test_overflow_far_out_limits_only_the_far_tail():
    dist = dk.from_pmf(lambda k: 3.0**k / special.factorial(k), (0, 1000))
    assert (dist.var(), dist.isf(1e-100)) == close((3, dk.Poisson(3).isf(1e-100)))
    with pytest.raises(dk.NumericalError, match="overflows at x = 170"):
        dist.isf(1e-250)


def test_an_arithmetic_error_is_a_nan_at_that_point():
    assert dk.from_pdf(vectorized(lambda x: math.exp(-(x**2) / 2))).var() == close(1)
    assert dk.from_pdf(vectorized(lambda x: math.exp(-x) / math.sqrt(x)), POSITIVE).var() == close(0.5)
    assert dk.from_logpdf(vectorized(lambda x: math.log(x) - x), POSITIVE).var() == close(2)
    assert dk.from_pmf(vectorized(lambda k: 3**k / math.gamma(k + 1)), POSITIVE).var() == close(3)
    assert dk.Normal().expect(vectorized(math.exp)) == close(math.exp(0.5))
    with pytest.raises(dk.ParameterError, match="NaN") as caught:
        dk.from_pdf(lambda x: 1 / 0, (0, 1)).mean()
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_an_arithmetic_error_in_a_batch():
    @attrs.frozen
    class Logistic(dk.Continuous):
        at: float

        def _cdf(self, x):
            return vectorized(lambda x, at: 1 / (1 + math.exp(at - x)))(x, self.at)

    at = np.array([-2000.0, 1, 300])
    assert dk.Batch(Logistic, at=at).ppf(0.2) == close(at + special.logit(0.2))


@dataclasses.dataclass(slots=True)
class Bell:
    at: float

    def density(self, x):
        return np.exp(-((x - self.at) ** 2))


CENTRE = 0.0


def bell(x):
    return np.exp(-((x - CENTRE) ** 2))


def test_a_function_is_read_when_it_is_passed(monkeypatch):
    box, array, space, thing, laws = {}, np.zeros(100), types.SimpleNamespace(), Bell(0), []
    for at in (100.0, 300.0):
        box["at"] = array[7] = space.at = thing.at = at
        monkeypatch.setitem(globals(), "CENTRE", at)
        functions = [
            lambda x: np.exp(-((x - at) ** 2)),  # noqa: B023
            lambda x: np.exp(-((x - box["at"]) ** 2)),
            functools.partial(lambda x, a: np.exp(-((x - a[7]) ** 2)), a=array),
            vectorized(lambda x: math.exp(-(min(abs(x - space.at), 50) ** 2))),
            thing.density,
            lambda x: 2 * bell(x),
            bell,
        ]
        laws.append([dk.from_pdf(function, (0, 400)) for function in functions])
    assert [law.median() for law in laws[0]] == close([100] * 7)
    assert cloudpickle.loads(cloudpickle.dumps(laws[0][0])).median() == close(100)
    assert pickle.loads(pickle.dumps(laws[1][-1])).median() == close(300)
    assert [law.median() for law in [dk.from_ppf(lambda p: r * p) for r in (2, 4)]] == [1, 2]  # noqa: B023
    maps = [dk.transform(dk.Uniform(), lambda x: r * x, lambda y: y / r) for r in (2, 4)]  # noqa: B023
    assert [(law.median(), law.cdf(1)) for law in maps] == [(1, 0.5), (2, 0.25)]


def test_a_change_that_cannot_be_shut_out_raises():
    class Settings:
        rate = 1.0

    dist = dk.from_pdf(lambda x: np.exp(-Settings.rate * x), POSITIVE)
    assert dist.mean() == close(1)
    Settings.rate = 2.0
    with pytest.raises(dk.ParameterError, match="when it was passed"):
        dist.pdf(1)


def test_a_counter_keeps_counting():
    count, sizes = 0, []

    def density(x):
        nonlocal count
        count += x.size
        sizes.append(x.size)
        return np.exp(-x)

    dist = dk.from_pdf(density, POSITIVE)
    assert dist.mean() == close(1)
    assert count == sum(sizes) > 10**4
    count = 0
    dist.pdf([1, 2, 3])
    assert count == 3


def test_the_jumps_of_a_cdf_are_atoms():
    counts, peer = dk.from_cdf(stats.poisson(3).cdf, POSITIVE), dk.Poisson(3)
    assert counts.pmf([0, 1, 1.5, 7]) == close(peer.pmf([0, 1, 1.5, 7]))
    assert (counts.var(), counts.entropy(), (counts + counts).pmf(2)) == close(
        (3, peer.entropy(), 18 * math.exp(-6)), 1e-8
    )
    faint = dk.from_cdf(lambda x: 0.999999 * special.ndtr(x) + 1e-6 * (x >= 1.3))
    assert (faint.pmf(1.3), faint.pdf(1.3)) == close((1e-6, 0.999999 * stats.norm.pdf(1.3)), 1e-7)
    assert dk.from_cdf(lambda x: np.floor(x * 256) / 256, (0, 1)).pmf(0.5) == 1 / 256
    assert dk.from_ppf(lambda p: np.maximum(p - 0.3, 0)).pmf(0) == close(0.3)
    with pytest.raises(dk.NumericalError, match="too many jumps"):
        dk.from_cdf(lambda x: -np.expm1(-1e-5 * np.floor(x)), POSITIVE).mean()


@pytest.mark.parametrize(
    ("cdf", "support"),
    [
        (stats.beta(0.05, 0.05).cdf, (0, 1)),
        (stats.beta(0.1, 0.1, -1).cdf, (-1, 0)),
        (stats.gamma(0.01, scale=1e10).cdf, POSITIVE),
        (stats.norm(1e9, 1e-3).cdf, POSITIVE),
        (lambda x: special.expit(x.astype(np.float32)), (-200, 200)),
    ],
)
def test_poles_and_rounding_are_no_atoms(cdf, support):
    dist = dk.from_cdf(cdf, support)
    assert not dist.pmf(dist.ppf(np.linspace(0, 1, 101))).any()


def test_a_jump_beside_a_density_must_be_declared():
    class Rainfall(dk.Continuous):
        support = POSITIVE

        def _pdf(self, x):
            return 0.4 * np.exp(-x)

        def _sf(self, x):
            return 0.4 * np.exp(-x)

    with pytest.raises(dk.ParameterError, match=r"jumps by 0\.6 at x = 0"):
        Rainfall().pmf(0)


@pytest.mark.parametrize("cdf", [stats.norm.sf, lambda x: special.ndtr(x) - 1e-4 * (abs(x - 1) < 0.1)])
def test_a_cdf_that_falls_raises(cdf):
    for call in (lambda d: d.cdf(0), lambda d: d.probability(0, 1), lambda d: dk.Mixture([d, 1]).sf(0)):
        with pytest.raises(dk.ParameterError, match="cdf must"):
            call(dk.from_cdf(cdf))


def test_a_lattice_cdf_that_falls_raises():
    class Dips(dk.Discrete):
        support = (1, 100)

        def _cdf(self, k):
            return (k - 2 * (k == 77)) / 100

    with pytest.raises(dk.ParameterError, match="must not decrease"):
        Dips().cdf(3)


def test_isolated_terms_count():
    yearly = 1e-4 * 0.9999**364 / (1 - 0.9999**365)
    assert dk.Geometric(1e-4).expect(lambda k: k % 365 == 0) == close(yearly)
    assert dk.DiscreteUniform(1, 10**7).expect(lambda k: k == 5_000_001) == close(1e-7)
    assert (2 * dk.Zipf(2)).expect(lambda k: k == 2 * 77777) == close(77777**-2 / special.zeta(2))
    assert dk.from_pmf(lambda k: np.exp(-k) + (k == 77777), POSITIVE).pmf(77777) == close(1 / (1 + 1 / -math.expm1(-1)))

    class FromTail(dk.Discrete):
        support = (1, math.inf)

        def _logsf(self, k):
            return k * math.log(0.9999)

    assert FromTail().expect(lambda k: k % 365 == 0) == close(yearly, 1e-8)


def test_isolated_terms_out_of_reach_raise():
    with pytest.raises(dk.NumericalError, match="one by one"):
        dk.DiscreteUniform(1, 10**9).expect(lambda k: k % 100_000 == 0)
    with pytest.raises(dk.NumericalError, match="one by one"):
        dk.from_pmf(lambda k: 1 + (k % 100_000 == 0), (1, 10**8)).cdf(5)


def test_rounding_noise_is_no_isolated_term():
    def mass(k):
        return np.exp(special.gammaln(k + 3) - special.gammaln(k + 1) + k * math.log1p(-1e-6))

    assert dk.from_pmf(mass, (0, 10**9)).mean() == close(3 * (1e6 - 1), 1e-7)
