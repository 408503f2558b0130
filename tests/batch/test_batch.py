"""A batch against its elements, one by one."""

import collections
import math

import attrs
import numpy as np
import pytest
from scipy import special

import distkit as dk
from tests.examples import ALL
from tests.fits import assert_uniform

BY_FAMILY = collections.defaultdict(list)
for example in ALL:
    if all(
        field.type in (float, int)
        for field in attrs.fields(type(example))
        if field.name not in ("inverter", "generator")
    ):
        BY_FAMILY[type(example)].append(example)


def batch_of(dists):
    names = [field.name for field in attrs.fields(type(dists[0])) if field.type in (float, int)]
    return dk.Batch(type(dists[0]), **{name: [getattr(dist, name) for dist in dists] for name in names})


@pytest.mark.parametrize("dists", BY_FAMILY.values(), ids=[family.__name__ for family in BY_FAMILY])
def test_matches_its_elements(dists):
    batch, p = batch_of(dists), np.array([0, 1e-100, 1e-5, 0.3, 0.99, 1, np.nan])
    spreads = np.array([dist.support[0] < 0 and np.ptp(dist.ppf([0.25, 0.75])) for dist in dists])
    with np.errstate(divide="ignore"):
        log_p = np.log(p)
    for name, argument in (("ppf", p), ("isf", p), ("ilogcdf", log_p), ("ilogsf", log_p)):
        for got, dist, spread in zip(getattr(batch, name)(argument[:, None]).T, dists, spreads, strict=True):
            np.testing.assert_allclose(got, getattr(dist, name)(argument), rtol=2e-12, atol=1e-12 * spread + 1e-300)
    x = np.vstack([batch.ppf(p[:, None]), np.full(len(dists), -0.5)])
    for name in ("pdf", "logpdf", "pmf", "cdf", "logcdf", "sf", "logsf"):
        wanted = np.column_stack([getattr(dist, name)(column) for dist, column in zip(dists, x.T, strict=True)])
        np.testing.assert_allclose(
            getattr(batch, name)(x), wanted, rtol=2e-12, atol=1e-300 if name != "logpdf" else 1e-12
        )
    assert batch.hazard(x[3])[0] == pytest.approx(dists[0].hazard(x[3, 0]), rel=1e-12)


@pytest.mark.parametrize("dists", BY_FAMILY.values(), ids=[family.__name__ for family in BY_FAMILY])
def test_draws_follow_each_element(dists):
    dists = [dist for dist in dists if not isinstance(dist, dk.Discrete) or dist.isf(1e-9) < 1e17]
    draws = batch_of(dists).sample(4000, rng=1)
    for dist, column in zip(dists, draws.T, strict=True):
        x = dist.ppf(0.4)
        margin = 0 if isinstance(dist, dk.Discrete) else 1e-300 + 4 * math.ulp(x)
        assert dist.cdf(x - margin) - 0.04 < (column <= x).mean() < dist.cdf(x + margin) + 0.04


@attrs.frozen
class Shifted(dk.Continuous):
    at: float = attrs.field(validator=dk.finite)

    def _cdf(self, x):
        return np.exp(x - self.at) / (1 + np.exp(x - self.at))


def test_a_users_cdf_is_inverted_for_every_element_at_once():
    at = np.linspace(-300, 300, 2000)
    batch = dk.Batch(Shifted, at=at)
    assert batch.ppf(0.2) == pytest.approx(at + special.logit(0.2), rel=1e-12)
    assert_uniform(special.expit(batch.sample(rng=1) - at), bins=20)
    with pytest.raises(dk.NumericalError, match="`_sf`"):
        batch.isf(1e-20)
    with pytest.raises(TypeError, match="`_pdf`"):
        batch.pdf(0)


def test_shapes():
    batch = dk.Batch(dk.Gamma, shape=[[1.0], [2.5]], scale=[1, 2, 3])
    assert [batch.sample(size, rng=1).shape for size in (None, 0, (4, 5))] == [(2, 3), (0, 2, 3), (4, 5, 2, 3)]
    assert batch.cdf(np.ones((7, 1, 1))).shape == batch.sample(7, source=dk.Sobol()).shape == (7, 2, 3)
    assert batch == dk.Batch(dk.Gamma, scale=np.arange(1, 4), shape=[[1], [2.5]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dk.Batch(dk.Normal, sigma=[[1, 2], [3, -4]]), r"sigma\[1, 1\] must be positive"),
        (lambda: dk.Batch(dk.Uniform, low=[0, 2], high=1), r"high\[1\] must exceed"),
        (lambda: dk.Batch(dk.Binomial, n=[1, 2.5], p=0.5), r"n\[1\] must be a whole"),
        (lambda: dk.Batch(dk.Normal, mu=[1, 2], sigma=[1, 2, 3]), "broadcast"),
        (lambda: dk.Batch(dk.Normal, mu=[1, 2]).cdf([1, 2, 3]), "broadcast"),
        (lambda: dk.Batch(dk.Normal, mu=[1, 2]).ppf(2), "probability"),
        (lambda: dk.Batch(dk.Normal, mu=[1, 2], inverter=dk.Newton()), "inverter"),
        (lambda: dk.Batch(dk.Normal(), mu=[1, 2]), "family"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(dk.ParameterError, match=message):
        make()
