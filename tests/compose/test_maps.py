"""`transform` with a user's own map."""

import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from tests.compare import approx


def close(wanted, rel=1e-12):
    return approx(wanted, rel=rel)


@pytest.mark.parametrize(
    ("mean", "forward", "inverse", "derivative"),
    [
        (60, lambda v: 120 / v, lambda t: 120 / t, lambda v: -120 / v**2),
        (47, np.square, np.sqrt, lambda x: 2 * x),
        (50, np.log, np.exp, None),
        (-60, np.cosh, lambda y: -np.arccosh(y), np.sinh),
    ],
)
def test_a_map_need_only_be_monotone_where_the_mass_is(mean, forward, inverse, derivative):
    dist, p = dk.transform(dk.Normal(mean, 5), forward, inverse, derivative), np.array([1e-11, 0.3, 0.5])
    peer = stats.norm(mean, 5)
    y = np.sort(forward(np.array([peer.ppf(p), peer.isf(p)])), axis=0)
    assert [dist.ppf(p), dist.isf(p)] == [close(y[0]), close(y[1])]
    assert [dist.cdf(y[0]), (-dist).cdf(-y[1])] == [close(p, 1e-9), close(p, 1e-9)]
    assert np.median(dist.sample(10**4, rng=1)) == close(y[0, -1], 0.1)
    if mean > 0:  # the mean of cosh² comes from ten sigmas out, beyond the range that SciPy is given here
        assert dist.moment(2) == close(peer.expect(lambda x: forward(x) ** 2, lb=mean - 45, ub=mean + 45), 1e-10)
    with pytest.raises(dk.NumericalError, match="not monotone on a mass"):
        dist.ppf(1e-40)


@pytest.mark.parametrize(
    ("base", "forward", "inverse", "derivative"),
    [
        (dk.Normal(0, 10), np.tanh, np.arctanh, lambda x: 1 - np.tanh(x) ** 2),
        (dk.Normal(0, 10), lambda x: np.log(1 + np.exp(x)), lambda y: np.log(np.exp(y) - 1), special.expit),
        (dk.Pareto(alpha=0.2), np.arctan, np.tan, lambda x: 1 / (1 + x * x)),
        (dk.Cauchy(), np.exp, np.log, np.exp),
        (dk.Cauchy(), lambda x: x / np.sqrt(1 + x * x), lambda y: y / np.sqrt(1 - y * y), None),
        (dk.Gamma(shape=0.1), lambda x: x / (1 + x), lambda y: y / (1 - y), lambda x: (1 + x) ** -2),
        (dk.Normal(), np.cbrt, lambda y: y**3, lambda x: np.cbrt(x) ** -2 / 3),
        (dk.Normal(), lambda x: x**5, lambda y: np.sign(y) * abs(y) ** 0.2, lambda x: 5 * x**4),
        (dk.Normal(), lambda x: np.maximum(x, 3 * x), lambda y: np.minimum(y, y / 3), lambda x: 1 + 2 * (x > 0)),
        (dk.Normal(1e9, 1), np.sqrt, np.square, lambda x: 0.5 / np.sqrt(x)),
        (dk.Poisson(3), np.square, np.sqrt, None),
        (dk.Mixture([dk.Uniform(0, 1), dk.Uniform(2, 3)]), lambda x: x + (x > 1.5), lambda y: y - (y > 2), None),
    ],
)
def test_rounding_kinks_and_gaps_are_allowed(base, forward, inverse, derivative):
    x = base.ppf(0.6)
    assert dk.transform(base, forward, inverse, derivative).cdf(forward(x)) == close(base.cdf(x), 1e-6)


@pytest.mark.parametrize(
    ("base", "maps", "message"),
    [
        (dk.Normal(8, 1), (np.square, np.sqrt), "turns.*truncate"),
        (dk.Normal(3, 1), (np.square, np.sqrt), "monotone"),
        (dk.Normal(10, 1), (lambda x: np.maximum(x - 9, 0), lambda y: y + 9), "flat"),
        (dk.Normal(10, 1), (lambda x: np.maximum(x - 9, 0) ** 4, lambda y: y**0.25 + 9), "flat"),
        (dk.Normal(), (lambda x: np.minimum(x, 6), lambda y: y), "flat"),
        (dk.Uniform(), (lambda x: x - np.clip(x - 0.5, 0, 1e-3), lambda y: y + 1e-3 * (y > 0.5)), "flat"),
        (dk.Poisson(3), (lambda k: np.minimum(k, 9), lambda y: y), "flat"),
        (dk.Normal(), (lambda x: x + (x > 0), lambda y: y - (y > 1)), "jump"),
        (dk.Normal(), (np.exp, np.log, lambda y: 1 / y), "derivative"),
        (dk.Normal(), (np.exp, np.log, lambda x: np.exp(np.minimum(x, 2))), "derivative"),
        (dk.Normal(), (np.exp, np.log, lambda x: 1.00001 * np.exp(x)), "derivative"),
    ],
)
def test_a_wrong_map_is_refused(base, maps, message):
    with pytest.raises(dk.ParameterError, match=message):
        dk.transform(base, *maps)
