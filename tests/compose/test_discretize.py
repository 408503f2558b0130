import math
import pickle
from decimal import Decimal

import mpmath
import numpy as np
import pytest
from scipy import stats

import distkit as dk
from tests.compare import approx


def normal_excess(x):
    return mpmath.npdf(x) - x * mpmath.ncdf(-x)


@pytest.mark.parametrize(
    ("dist", "excess", "step", "cells"),
    [
        (dk.Normal(), normal_excess, 0.3, [-30, -1, 0, 4, 100, 130, 1000]),
        (dk.Normal(), normal_excess, 1e-7, [0, 10**7]),
        (dk.Exponential(rate=1), lambda x: mpmath.exp(-x) if x > 0 else 1 - x, 50, [0, 1, 10, 1000]),
        (dk.Pareto(alpha=1.5), lambda x: 2 / mpmath.sqrt(x) if x > 1 else 3 - x, 0.7, [1, 2, 50, 10**9]),
        (dk.Beta(0.1, 1), lambda x: 0 if x > 1 else 1 / mpmath.mpf(11) - x + max(x, 0) ** 1.1 / 1.1, 0.3, [0, 1, 3]),
    ],
)
def test_masses_and_tails_are_differences_of_the_mean_excess(dist, excess, step, cells):
    result = dk.discretize(dist, step)
    with mpmath.workdps(80):
        h = mpmath.mpf(str(step))
        for k in cells:
            before, above = ((excess(j * h) - excess((j + 1) * h)) / h for j in (k - 1, k))
            x = float(k * h)
            for name, value in (("pmf", before - above), ("sf", above), ("cdf", 1 - above)):
                assert getattr(result, name)(x) == approx(float(value), rel=1e-10, abs=1e-300)
                assert getattr(result, "log" + name)(x) == approx(float(mpmath.log(value)), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize(
    ("dist", "step"),
    [
        (dk.Beta(0.2, 0.3), 0.07),
        (dk.Normal(5.5, 1e-7), 1),
        (dk.Poisson(30), 0.7),
        (dk.Zipf(2.5), 3),
        (dk.Triangular(low=-1, peak=0.33, high=7), 1 / 3),
        (dk.clip(dk.LogNormal(mu=1, sigma=1) - 1, 0, 10.3), 2),
    ],
)
def test_the_masses_keep_the_mean(dist, step):
    assert dk.discretize(dist, step).expect(lambda x: x) == approx(dist.mean(), rel=1e-10)


def test_data_feed_a_compound():
    x = np.random.default_rng(1).gamma(2, 300, 10**5)
    claims = dk.discretize(dk.Empirical(x), 100)
    assert claims.pmf(500) == approx(np.maximum(1 - np.abs(x - 500) / 100, 0).mean(), rel=1e-12)
    total = dk.Compound(dk.Poisson(3), claims)
    assert isinstance(total, dk.Discrete)
    assert total.pmf(0) == approx(math.exp(-3 * claims.sf(0)))


def test_decimal_steps_are_exact():
    dist = dk.discretize(dk.Uniform(0, 0.3), Decimal("0.1"))
    assert dist.support == (0, 0.3)
    assert set(dist.sample(200, rng=1)) == {0, 0.1, 0.2, 0.3}
    assert (dist + dist).pmf(0.6) == approx(1 / 36, rel=1e-12)
    assert dk.discretize(dk.Empirical(0.1 * np.arange(10)), 0.1).pmf(0.3) == approx(0.1, rel=1e-15)
    assert dk.discretize(dk.Zipf(2), 0.5).pmf([1.5, 2]) == approx([0, stats.zipf(2).pmf(2)], rel=1e-12)


def test_a_gap_stays_empty():
    dist = dk.discretize(dk.Mixture([dk.Uniform(0, 1), dk.Uniform(5, 6)]), 0.5)
    assert dist.logpmf([1, 1.5, 3]) == approx([math.log(1 / 8), -math.inf, -math.inf])


def test_kinds_pickles_and_conformance():
    dist = dk.discretize(dk.clip(dk.Normal(0, 3), -4.5, 5), np.int32(2))
    assert pickle.loads(pickle.dumps(dist)) == dist != dk.discretize(dist.base, 2.0)
    assert dist.sample(2, rng=1).dtype == np.int64
    dk.testing.check(dist)


@pytest.mark.parametrize("step", [0, -1, math.nan, math.inf, "1", [1, 2], np.ma.masked, 1e-30])
def test_a_bad_step_is_named(step):
    with pytest.raises(dk.ParameterError, match="step"):
        dk.discretize(dk.Normal(), step)
