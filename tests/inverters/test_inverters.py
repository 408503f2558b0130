import math

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import distkit as dk
from tests.compare import approx
from tests.examples import CORE

INVERTERS = [dk.Bisection(), dk.Newton(), dk.Table()]
CONTINUOUS = [dist for dist in CORE if isinstance(dist, dk.Continuous)]
RANDOM = np.random.default_rng(0).random(300)
P = np.concatenate([10.0 ** -np.linspace(1, 300, 20), 10.0 ** (-7 * RANDOM), RANDOM, 1 - 10.0 ** -np.arange(1, 16)])
each_inverter = pytest.mark.parametrize("inverter", INVERTERS, ids=repr)


@attrs.frozen
class OnlyTheCdf(dk.Inverter):
    def invert(self, curve):
        return dk.Bisection().invert(dk.Curve(curve.cdf, curve.low, curve.high))


def assert_close(dist, got, wanted, p):
    """Within 1e-12, beyond what a few ulps of the nearer tail would move the quantile."""
    with np.errstate(all="ignore"):
        size = np.abs(wanted) + (dist.std() if dist.support[0] < 0 < dist.support[1] else 0)
        conditioning = np.nan_to_num(1e-15 * np.minimum(64 * (1 - p), p) / dist.pdf(wanted), posinf=0)
        assert ((got == wanted) | (np.abs(got - wanted) <= 1e-12 * size + conditioning + 1e-305)).all()


@each_inverter
@pytest.mark.parametrize("dist", CONTINUOUS, ids=repr)
def test_agrees_with_the_family(dist, inverter):
    plugged = dist.with_inverter(inverter)
    assert_close(dist, plugged.ppf(P), dist.ppf(P), P)
    assert_close(dist, plugged.isf(P), dist.isf(P), P)


@pytest.mark.parametrize("inverter", [*INVERTERS, OnlyTheCdf(), None], ids=repr)
@pytest.mark.parametrize("p", [0.2, 0.9, 1e-3])
@pytest.mark.parametrize("copies", [1, 100])
def test_lattice_quantiles_are_exact(inverter, p, copies):
    dist = dk.Geometric(p, inverter=inverter)
    k = np.tile(np.unique(np.ceil(np.linspace(0.01, 12, 100) / -math.log1p(-p))), copies)
    assert (dist.ppf(dist.cdf(k)) == k).all()
    assert (dist.ppf(dist.cdf(k) * (1 + 2e-13)) == k + 1).all()
    assert (dist.isf(dist.sf(k)) == k).all()
    assert (dist.isf(dist.sf(k) * (1 - 2e-13)) == k + 1).all()
    assert (dist.ilogcdf(dist.logcdf(k)) == k).all()
    assert (dist.ilogsf(dist.logsf(k * 1000)) == k * 1000).all()


@each_inverter
@pytest.mark.parametrize("edge", [0.25, 0.3, 0.75])
def test_gaps_and_jumps(inverter, edge):
    def cdf(x):
        """Uniform on [0, 1], nothing on (1, 2), an atom of 1/8 at 2, and uniform on to 3."""
        return np.where(x < 2, edge * np.clip(x, 0, 1), edge + 0.125 + (0.875 - edge) * np.clip(x - 2, 0, 1))

    quantile = inverter.invert(dk.Curve(cdf, -np.inf, np.inf))
    on_atom = np.concatenate([[np.nextafter(edge, 1), edge + 0.125], edge + RANDOM / 8])
    assert (quantile(on_atom) == 2).all()
    assert quantile(edge * RANDOM) == approx(RANDOM, rel=1e-12)
    assert quantile(edge) == approx(1, rel=1e-12)
    assert quantile(1 - (0.875 - edge) * RANDOM) == approx(3 - RANDOM, rel=1e-12)


@each_inverter
def test_works_alone_on_any_input(inverter):
    quantile = inverter.invert(dk.Curve(special.ndtr, -np.inf, np.inf))
    got = quantile([[0, 0.975], [1, np.nan]])
    np.testing.assert_allclose(got, [[-np.inf, 1.959963984540054], [np.inf, np.nan]], rtol=1e-12)
    for bad in (-0.25, 1.25, np.inf):
        with pytest.raises(dk.ParameterError, match="probability"):
            quantile([0.5, bad])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(-250, 250), st.floats(-1e6, 1e6), st.sampled_from(INVERTERS[:2]))
def test_finds_its_own_bracket(log_scale, location, inverter):
    scale = 10**log_scale
    quantile = inverter.invert(dk.Curve(lambda x: special.expit(x / scale - location), -np.inf, np.inf))
    p = np.array([1e-200, 0.1, 0.6])
    assert quantile(p) / scale == approx(location + special.logit(p), rel=1e-12, abs=1e-12)


def test_bisection_ends_within_64_steps():
    calls = []
    dk.Bisection().invert(dk.Curve(lambda x: calls.append(1) or special.ndtr(x), -np.inf, np.inf))(P)
    assert len(calls) <= 64


@pytest.mark.parametrize("dist", [dk.Normal(), dk.Pareto(alpha=2), dk.Gamma(shape=3), dk.Exponential(rate=1)], ids=repr)
def test_newton_takes_few_steps_in_far_tails(dist):
    tails = 10.0 ** -np.linspace(2, 300, 50)
    assert dist.with_inverter(dk.Newton(max_iter=8)).isf(tails) == approx(dist.isf(tails), rel=1e-12)


def test_newton_survives_a_wrong_density_and_says_when_it_runs_out():
    curve = dk.Curve(special.ndtr, -np.inf, np.inf, pdf=lambda x: 1e6 * stats.norm.pdf(x))
    assert dk.Newton().invert(curve)(0.1) == approx(special.ndtri(0.1), rel=1e-13)
    with pytest.raises(dk.NumericalError, match="max_iter=1"):
        dk.Newton(max_iter=1).invert(curve)(0.1)


@pytest.mark.parametrize("kind", [dk.Bisection, dk.Newton, dk.Table])
def test_rtol_is_honoured_and_checked(kind):
    assert dk.Normal(10, inverter=kind(rtol=1e-5)).ppf(RANDOM) == approx(10 + special.ndtri(RANDOM), rel=1e-5)
    with pytest.raises(dk.ParameterError, match="rtol"):
        kind(rtol=-1)


def test_a_users_inverter_answers_everything_and_is_kept():
    @attrs.frozen
    class Counting(OnlyTheCdf):
        curves: list = attrs.field(factory=list)

        def invert(self, curve):
            self.curves.append(curve)
            return super().invert(curve)

    dist = dk.Normal(inverter=Counting())
    for _ in range(2):
        assert dist.sample(5, rng=1) == approx(special.ndtri(np.random.default_rng(1).random(5)))
        assert dist.isf(1e-20) == approx(9.262340089798407, rel=1e-12)
        assert dist.ilogcdf(-5000) == approx(-99.94474817484108, rel=1e-12)
    assert len(dist.inverter.curves) == 3


@each_inverter
@pytest.mark.parametrize(
    ("cdf", "cause"),
    [
        (lambda x: special.expit(-x), "reach 1|decrease"),
        (lambda x: 0.9 * special.expit(x), "reach 1"),
        (lambda x: 0.1 + 0.9 * special.expit(x), "start from 0"),
        (lambda x: np.where(abs(x) < 1, np.nan, special.expit(x)), "NaN"),
    ],
)
def test_a_function_that_is_no_cdf(inverter, cdf, cause):
    with pytest.raises(dk.ParameterError, match=cause):
        inverter.invert(dk.Curve(cdf, -np.inf, np.inf))(0.5)
