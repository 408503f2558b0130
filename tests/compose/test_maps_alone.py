"""`transform` with no inverse."""

import math
import pickle

import attrs
import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from tests.compare import approx
from tests.compose import any_maps

N, E = dk.Normal(), dk.Exponential(rate=0.5)


def close(wanted, rel=1e-8):
    return approx(wanted, rel=rel)


def power_curve(v):
    return np.where(v > 25, 0, np.clip((v**3 - 27) / (12**3 - 27), 0, 1))


@pytest.mark.parametrize("seed", [0, 1, 3, 4, 522, 553, 577])
def test_random_maps(seed):
    counts, lines = any_maps.run(seed)
    assert set(counts) == {"right"}, lines


def test_both_tails_hold_beside_a_minimum():
    dist, peer, p = dk.transform(N, np.square), stats.chi2(1), np.array([1e-12, 1e-5, 0.3])
    assert [dist.cdf(peer.ppf(p)), dist.sf(peer.isf(p))] == [close(p), close(p)]
    assert [dist.ppf(p), dist.isf(p)] == [close(peer.ppf(p)), close(peer.isf(p))]
    y = np.array([1e-200, 1e-20, 1, 2000])
    assert dist.logpdf(y) == close(peer.logpdf(y))
    assert (dist.support, dist.pdf(0), dist.kurtosis()) == ((0, math.inf), math.inf, close(12))
    with pytest.raises(dk.NumericalError, match="1e-12"):
        dist.ppf(1e-13)


def test_a_thin_interval_keeps_its_digits_beside_atoms():
    dist = dk.transform(dk.clip(N, -1, 2), np.abs)
    assert dist.cdf(1e-12) == close(2e-12 * stats.norm.pdf(0))
    assert dist.pmf([1, 2]) == close(special.ndtr([-1, -2]))
    assert dist.pdf([0, 1e-14]) == close([2 * stats.norm.pdf(0)] * 2)


def test_countably_many_turns_jumps_and_poles():
    y, k = np.array([-0.9, 0.1, 0.99]), np.arange(-40, 41)[:, None]
    wave, normal = dk.transform(dk.Normal(0, 9), np.sin), stats.norm(0, 9)
    assert wave.support == (-1, 1)
    above = normal.cdf((2 * k + 1) * np.pi - np.arcsin(y)) - normal.cdf(2 * k * np.pi + np.arcsin(y))
    assert wave.sf(y) == close(above.sum(axis=0))
    saw, y = dk.transform(E, lambda x: x % 1), np.array([1e-4, 0.5])
    assert [saw.cdf(y), saw.pdf(y)] == [close(np.expm1(-y / 2) / np.expm1(-0.5)), close(E.pdf(y) / E.cdf(1))]
    cauchy = dk.transform(dk.Uniform(0, np.pi), np.tan)
    assert (cauchy.support, cauchy.cdf([-1e5, 3])) == ((-math.inf, math.inf), close(stats.cauchy.cdf([-1e5, 3])))
    assert dk.transform(dk.Cauchy(), np.exp).mean() == math.inf


def test_a_jump_leaves_a_gap_and_a_small_drop_is_seen():
    gap = dk.transform(N, lambda x: x + (x > 0))
    assert (gap.pdf(0.5), gap.cdf(0.5), gap.pdf(1.5)) == (0, 0.5, close(stats.norm.pdf(0.5)))
    drop = dk.transform(dk.Uniform(), lambda x: x - 1e-7 * (x > 0.3))
    assert drop.pdf(0.3 - 5e-8) == close(2, 1e-7)


def test_flat_stretches_are_atoms():
    wind = stats.weibull_min(2, scale=8)
    power = dk.transform(dk.Weibull(shape=2, scale=8), power_curve)
    assert not isinstance(power, dk.Continuous)
    assert power.pmf([0, 1]) == close([wind.cdf(3) + wind.sf(25), wind.sf(12) - wind.sf(25)])
    assert power.pdf([0, 1]) == close(wind.pdf([3, 12]) * (12**3 - 27) / [27, 432], 1e-7)
    assert (power.ppf(0.1), power.isf(1e-20)) == (0, 1)
    assert power.mean() == close(wind.expect(power_curve, lb=3, ub=12) + power.pmf(1))
    floor, k = dk.transform(E, np.floor), np.array([0, 3, 50])
    assert floor.pmf(k) == close(stats.geom(-math.expm1(-0.5)).pmf(k + 1))
    assert floor.mean() == close(1 / math.expm1(0.5))
    assert dk.transform(dk.Uniform(), lambda x: np.floor(4 * x)).support == (0, 3)
    far_call = dk.transform(N, lambda x: np.maximum(x - 10, 0))
    assert far_call.mean() == close(stats.norm.pdf(10) - 10 * stats.norm.sf(10))


@pytest.mark.parametrize(
    "forward", [np.tanh, special.ndtr, np.cos, lambda x: np.log(1 + np.exp(x)), lambda x: 1 + (x / 10) ** 8, np.exp]
)
def test_saturation_is_no_atom(forward):
    assert isinstance(dk.transform(dk.Normal(0, 10), forward), dk.Continuous)


@pytest.mark.parametrize(
    "forward", [lambda x: 1e9 + np.floor(x), lambda x: np.maximum(x, 0) ** 4, lambda x: x > 0, lambda x: 3]
)
def test_a_flat_stretch_is_found_however_it_ends(forward):
    dist = dk.transform(dk.Uniform(-1, 1), forward)
    assert dist.pmf(dist.support[0]) == close(0.5 if dist.support[0] != 3 else 1)


def test_the_density_holds_where_the_map_saturates():
    x = np.arctanh(y := 1 - np.logspace(-11, -5, 13))
    error = dk.transform(dk.Normal(0, 10), np.tanh).pdf(y) / (stats.norm(0, 10).pdf(x) * np.cosh(x) ** 2) - 1
    assert (np.abs(error) < 1e-7 + 2e-15 / (1 - y)).all()


def test_lattices():
    assert dk.transform(dk.Poisson(3), lambda k: k % 2).pmf(1) == close(-math.expm1(-6) / 2)
    capped = dk.transform(dk.Zipf(2), lambda k: np.minimum(k, 1e7))
    assert capped.pmf([1, 5e6, 1e7]) == close(np.array([1, 5e6**-2, special.zeta(2, 1e7)]) / special.zeta(2))
    with pytest.raises(dk.NumericalError, match="8192 places"):
        dk.transform(dk.Zipf(2), lambda k: k % 2)


def test_it_composes_and_pickles():
    square = dk.transform(N, np.square)
    assert (square + square).sf(30) == close(math.exp(-15))
    assert dk.truncate(square, 1).sf(4) == close(stats.chi2(1).sf(4) / stats.chi2(1).sf(1))
    call, n = dk.transform(E, lambda x: np.maximum(x - 1, 0)), np.arange(1, 40)
    total = (stats.poisson(3 * math.exp(-0.5)).pmf(n) * stats.gamma(n, scale=2).sf(9)).sum()
    assert dk.Compound(dk.Poisson(3), call).sf(9) == close(total, 1e-6)
    twin = pickle.loads(pickle.dumps(square))
    assert (twin, twin.cdf(1), isinstance(twin, dk.Continuous)) == (square, square.cdf(1), True)
    assert np.array_equal(square.sample(5, rng=1), N.sample(5, rng=1) ** 2)
    assert {row.method: row.raises for row in dk.explain(square).rows}["isf"] == "below 1e-12"


def test_the_function_is_captured_and_a_changed_base_is_followed():
    laws = [dk.transform(dk.Uniform(), lambda x: r * x) for r in (2, 4)]  # noqa: B023
    assert [law.cdf(1) for law in laws] == close([0.5, 0.25])

    @attrs.define
    class Box(dk.Continuous):
        width: float

        @property
        def support(self):
            return 0, self.width

        def _pdf(self, x):
            return 1 / self.width

    dist = dk.transform(box := Box(1.0), np.square)
    box.width = 2.0
    assert dist.cdf(1) == close(0.5)


def test_a_derivative_needs_no_inverse():
    dist = dk.transform(dk.Uniform(0, 2 * np.pi), np.sin, derivative=np.cos)
    assert dist.pdf(0.6) == close(1 / (0.8 * np.pi), 1e-12)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((N, np.sin, None, np.sin), dk.ParameterError, "derivative must be"),
        ((N, np.log), dk.ParameterError, "NaN at x"),
        ((dk.Poisson(3), np.log), dk.ParameterError, "-inf at x = 0"),
        ((N, lambda x: np.where(x > 0, np.inf, x)), dk.ParameterError, "inf at x"),
        ((N, math.sin), dk.ParameterError, "scalars only"),
        ((N, 3), dk.ParameterError, "must be functions"),
        ((dk.Cauchy(), np.sin), dk.NumericalError, "8192 places"),
        ((N, lambda x: np.sin(1 / x)), dk.NumericalError, "8192 places"),
    ],
)
def test_refusals(arguments, error, message):
    with pytest.raises(error, match=message):
        dk.transform(*arguments)
