"""A composition is a `Continuous` or a `Discrete` wherever the types of its parts settle it."""

import copy
import pickle

import attrs
import numpy as np
import pytest
from scipy import stats

import distkit as dk

X, N, M = dk.Gamma(shape=2), dk.Poisson(3), dk.clip(dk.Normal(), 0)
CASES = {
    dk.Continuous: [
        *(dk.truncate(X, 1), X + N, N - X, M + X, 2 - X, 1 / X, X**2, 2**X, abs(X - 1), dk.exp(X), dk.log(X)),
        *(dk.Mixture([X, -X]), dk.maximum(X, X, X), dk.order_statistic(X, k=2, n=3), dk.from_scipy(stats.rice(1))),
        dk.transform(X, np.sinh, np.arcsinh),
    ],
    dk.Discrete: [
        *(dk.truncate(N, 1), N - N, 2 * N + 1, -N, abs(N - 2), N**2, dk.clip(N, 1, 4), dk.Compound(N, N), 0 * N),
        *(dk.Mixture([0, N]), dk.minimum(N, 2), dk.order_statistic(N, k=2, n=3), dk.from_scipy(stats.logser(0.5))),
    ],
    None: [M, M + M, M + N, N / 2, N + 0.5, dk.exp(N), dk.Mixture([0, X]), dk.maximum(X, 1), dk.Compound(N, X), 0 * X],
}


@pytest.mark.parametrize(("kind", "dist"), [(kind, d) for kind, dists in CASES.items() for d in dists], ids=repr)
def test_kind_agrees_with_the_draws_and_survives_copying(kind, dist):
    for twin in (dist, copy.deepcopy(dist), pickle.loads(pickle.dumps(dist)), dist.with_inverter(dk.Newton())):
        assert [isinstance(twin, each) for each in (dk.Continuous, dk.Discrete)] == [
            kind is dk.Continuous,
            kind is dk.Discrete,
        ]
    assert dist.sample(2, rng=1).dtype == (np.int64 if kind is dk.Discrete else np.float64)
    assert copy.copy(dist) == dist


def test_the_kind_follows_new_parts():
    mixture = attrs.evolve(dk.Mixture([X, X]), components=[N, N])
    assert isinstance(mixture, dk.Mixture)
    assert isinstance(mixture, dk.Discrete)
    assert not isinstance(mixture, dk.Continuous)


@attrs.frozen
class Named(dk.Mixture):
    name: str = ""


def test_a_subclass_of_an_operation_has_a_kind_too():
    twin = pickle.loads(pickle.dumps(Named([0, N], name="claims")))
    assert isinstance(twin, Named)
    assert (twin.name, twin.sample(2).dtype, twin.support[0]) == ("claims", np.int64, 0)
