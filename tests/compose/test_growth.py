"""Compositions of many parts, and of deep ones."""

import functools
import pickle

import numpy as np
import pytest
from scipy import stats

import distkit as dk
from tests.compare import approx

MEANS = np.arange(400) / 100


def close(wanted, rel=1e-11):
    return approx(wanted, rel=rel)


def test_a_long_sum_tries_each_term_against_a_bounded_number():
    tries = []

    class Counted(dk.Bernoulli):
        def _plus(self, other):
            tries.append(other)

    p = np.linspace(0.01, 0.99, 400)
    total = sum(map(Counted, p))
    assert len(tries) <= 64 * p.size
    assert total.cdf(190) == close(stats.poisson_binom(p).cdf(190), 1e-8)


def test_a_folded_maximum_is_flat():
    laws = [dk.Normal(mean) for mean in MEANS]
    dist = functools.reduce(dk.maximum, laws)
    assert dist == dk.maximum(*laws) == pickle.loads(pickle.dumps(dist))
    assert dist.cdf(6) == close(stats.norm.cdf(6 - MEANS).prod())
    assert dk.minimum(dist, dk.Normal(6)).sf(6) == close(dist.sf(6) / 2)


def test_a_folded_mixture_keeps_its_weights():
    dist = functools.reduce(lambda old, new: dk.Mixture([old, new], [99, 1]), [dk.Normal(mean) for mean in MEANS])
    weights = 0.99 ** np.arange(MEANS.size)[::-1] * np.where(MEANS > 0, 0.01, 1)
    assert (dist.cdf(1), dist.mean()) == close((weights @ stats.norm.cdf(1 - MEANS), weights @ MEANS))
    assert pickle.loads(pickle.dumps(dist)) == dist
    inner = dk.Mixture([0, 1])
    assert dk.Mixture([inner, 2]).components[0] is inner


def test_truncations_of_one_law_merge():
    dist = functools.reduce(lambda law, low: dk.truncate(law, low, 5), MEANS, dk.Normal())
    assert dist == dk.truncate(dk.Normal(), MEANS[-1], 5)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x: dk.maximum(x + dk.Uniform(-1, 0.5), 0), "40 deep"),
        (lambda x: x + x, "1048576 laws"),
        (lambda x: dk.order_statistic(x, k=2, n=3), "8 truncations"),
    ],
)
def test_nesting_has_a_limit(step, message):
    with pytest.raises(dk.ParameterError, match=message):
        functools.reduce(lambda law, _: step(law), range(100), dk.Uniform())


def test_the_deepest_nesting_answers():
    dist = functools.reduce(lambda law, _: dk.Mixture([law + 0.25, dk.Normal()]), range(20), dk.Normal())
    assert dist.cdf(dist.ppf(0.3)) == close(0.3)
    assert dist.mean() == close(0.25 * (1 - 2**-20))
    assert pickle.loads(pickle.dumps(dist)) == dist


def test_a_table_does_not_chase_the_rounding_of_a_narrow_law():
    n = 10**9
    for dist in (dk.order_statistic(dk.Normal(), k=n // 2, n=n), 2.506628274631 * (dk.Beta(n / 2, n / 2) - 0.5)):
        assert dist.sample(10**6, rng=1).std() == close(np.sqrt(np.pi / 2 / n), 0.005)
        assert dist._dk_setup.law.lower.table.pieces.key.size < 200
