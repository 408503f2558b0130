"""Classes as users write them."""

import copy
import dataclasses
import math
import pickle

import attrs
import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from tests.compare import approx
from tests.fits import assert_counts_follow, assert_uniform


class PlainCdf(dk.Distribution):
    def __init__(self, rate):
        self.rate = rate

    def cdf(self, x):
        return np.where(x < 0, 0, 1 - np.exp(-self.rate * x))


class PlainBoth(PlainCdf):
    def pdf(self, x):
        return np.where(x < 0, 0, self.rate * np.exp(-self.rate * x))


class PlainPpf(dk.Distribution):
    def __init__(self, rate):
        self.rate, self.support, self.mean = rate, (0, math.inf), "shadowed"

    def ppf(self, p):
        return -np.log(1 - p) / self.rate


@attrs.define
class Mutable(dk.Continuous):
    rate: float = attrs.field(validator=dk.positive)
    support = (0, math.inf)

    def _pdf(self, x):
        x *= -self.rate  # a hook may write to its argument
        return self.rate * np.exp(x)


@dataclasses.dataclass
class Data(dk.Continuous):
    rate: float
    support = (0, math.inf)

    def _logsf(self, x):
        return -self.rate * x


each_class = pytest.mark.parametrize("cls", [PlainCdf, PlainBoth, PlainPpf, Mutable, Data])


@each_class
def test_everything_is_derived(cls):
    dist = cls(2)
    assert dist.isf(0.25) == approx(math.log(2), rel=1e-12)
    assert dist.var() == approx(0.25, rel=1e-8)
    for size in (1000, 10**6):
        assert_uniform(stats.expon(scale=0.5).cdf(dist.sample(size, rng=1)), bins=50)
    dk.testing.check(dist, refused=())


@each_class
def test_a_changed_attribute_takes_effect(cls):
    dist = cls(2)
    dist.median()
    copies = [copy.copy(dist), copy.deepcopy(dist), pickle.loads(pickle.dumps(dist))]
    dist.rate = 4
    assert dist.median() == approx(math.log(2) / 4)
    assert [twin.median() for twin in copies] == approx([math.log(2) / 2] * 3)


def test_a_change_inside_an_attribute_or_the_class_takes_effect():
    class Shifted(dk.Continuous):
        offset = 0

        def __init__(self):
            self.settings = {"at": np.zeros(1)}

        def _cdf(self, x):
            return special.expit(x - self.settings["at"][0] - self.offset)

    dist = Shifted()
    assert dist.ppf(0.5) == approx(0, abs=1e-12)  # near zero, an error is measured against the spread
    dist.settings["at"][0] = 1000
    assert dist.ppf(0.5) == approx(1000)
    Shifted.offset = 1000
    assert dist.ppf(0.5) == approx(2000)


def test_a_plain_ppf_gives_way_to_an_inverter():
    class Constant(dk.Inverter):
        def invert(self, curve):
            return lambda p: np.full_like(p, 7)

    plugged = PlainPpf(2).with_inverter(Constant())
    assert (plugged.ppf(0.5), plugged.sample()) == (7, 7)
    assert PlainPpf(2).with_inverter(dk.Newton()).ppf(0.75) == approx(math.log(2), rel=1e-12)


def test_a_plain_sample_serves_stream():
    class OnlyDraws(dk.Distribution):
        def sample(self, size, rng=None):
            return np.random.default_rng(rng).random(size)

    assert next(OnlyDraws().stream(1)) == np.random.default_rng(1).random()
    with pytest.raises(TypeError, match="_cdf"):
        OnlyDraws().cdf(0.5)


def test_a_plain_discrete():
    class Poisson(dk.Discrete):
        def cdf(self, k):
            return np.where(k < 0, 0, special.pdtr(np.clip(k, 0, 1e4), 3))

    assert Poisson().pmf([2, 2.5]) == approx([stats.poisson.pmf(2, 3), 0])
    assert_counts_follow(Poisson().sample(10**5, rng=1), stats.poisson(3).cdf)


@pytest.mark.parametrize("cls", [dk.Distribution, dk.Continuous, dk.Discrete, type("Empty", (dk.Continuous,), {})])
def test_no_hook_is_a_type_error_that_lists_them(cls):
    with pytest.raises(TypeError, match="_cdf, _logcdf, _sf"):
        cls()


def test_constructing_raises_nothing_from_the_function():
    def fail(x):
        raise AssertionError

    assert repr(dk.from_pdf(fail, (0, 1), [0.5])) == "from_pdf(fail, support=(0.0, 1.0), points=(0.5,))"


def test_reprs():
    assert [repr(cls(2)) for cls in (PlainCdf, Mutable, Data)] == [
        "PlainCdf(rate=2)",
        "Mutable(rate=2.0)",
        "Data(rate=2)",
    ]


def test_hooks_see_only_their_domain():
    @attrs.frozen
    class Strict(dk.Discrete):
        support = (1, 4)

        def _pmf(self, k):
            assert (k.dtype, k.ndim) == (np.float64, 1)
            assert np.isin(k, [1, 2, 3, 4]).all()
            return 0.25

    assert Strict().pmf([[0, 1, 1.5], [4, 5, np.inf]]).tolist() == [[0, 0.25, 0], [0.25, 0, 0]]
    dk.testing.check(Strict(), refused=())
