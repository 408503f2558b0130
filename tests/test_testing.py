"""`check` catches planted mistakes."""

import math

import numpy as np
import pytest

import distkit as dk

CORRECT = {
    "_pdf": lambda x: np.exp(-x),
    "_cdf": lambda x: -np.expm1(-x),
    "_sf": lambda x: np.exp(-x),
    "_logsf": np.negative,
    "_ppf": lambda p: -np.log1p(-p),
    "_isf": lambda q: -np.log(q),
    "_hazard": np.ones_like,
    "_mean": lambda: 1,
    "_kurtosis": lambda: 6,
    "_mode": lambda: 0,
    "_sample": lambda count, rng: rng.standard_exponential(count),
}


def exponential(**planted):
    hooks = {name: staticmethod(hook) for name, hook in (CORRECT | planted).items()}
    return type("Exponential", (dk.Continuous,), hooks | {"support": (0, math.inf)})()


def test_a_correct_class_passes():
    dk.testing.check(exponential(), refused=())


@pytest.mark.parametrize(
    ("planted", "message"),
    [
        ({"_pdf": lambda x: 1.000001 * np.exp(-1.000001 * x)}, "fails at x ="),
        ({"_pdf": lambda x: 2 * np.exp(-x), "_hazard": lambda x: 2}, "total is 2"),
        ({"_sf": lambda x: 1 + np.expm1(-x)}, r"exp\(logsf\) = sf"),
        ({"_logsf": lambda x: -x * np.where(x > 100, 1.001, 1)}, "logsf"),
        ({"_ppf": lambda p: -np.log(1 - p)}, r"cdf\(ppf\(p\)\) = p fails at p ="),
        ({"_isf": lambda q: -np.log(q + 1e-200)}, "isf"),
        ({"_hazard": lambda x: 1 + x / 1e4}, "hazard"),
        ({"_mean": lambda: 1.0001}, "mean is 1.0001"),
        ({"_mean": lambda: math.inf}, "mean is inf"),
        ({"_kurtosis": lambda: 9}, "kurtosis is 9"),
        ({"_mode": lambda: 1}, "mode"),
        ({"_sample": lambda count, rng: rng.exponential(1.01, count)}, "draws do not fit"),
        ({"_sample": lambda count, rng: np.minimum(rng.standard_exponential(count), 9)}, "draws do not fit"),
        ({"_sample": lambda count, rng: rng.standard_exponential(count) - 1e-4}, "outside"),
    ],
)
def test_a_planted_mistake_is_named(planted, message):
    with pytest.raises(AssertionError, match=message):
        dk.testing.check(exponential(**planted))


def test_a_discrete_hook_that_is_off_by_one():
    class Shifted(dk.Geometric):
        def _logpmf(self, k):
            return super()._logpmf(k + 1) - math.log(1 - self.p) + (k == 3) * 1e-5

    with pytest.raises(AssertionError, match="total"):
        dk.testing.check(Shifted(0.2))


def test_the_comparisons_that_are_left_out_can_be_pinned():
    overflowing = dk.Geometric(1e-20)
    dk.testing.check(overflowing)
    dk.testing.check(overflowing, refused=["sample"])
    with pytest.raises(AssertionError, match=r"left out \{'sample': .*int64"):
        dk.testing.check(overflowing, refused=())
    with pytest.raises(AssertionError, match=r"expected to leave out \['mean'\]"):
        dk.testing.check(exponential(), refused=["mean"])
