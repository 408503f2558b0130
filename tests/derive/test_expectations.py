import math

import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from tests.compare import approx

inf, nan = math.inf, math.nan
NORMAL = dk.Normal()


def student(df):
    return dk.from_pdf(lambda x: (1 + x * x / df) ** (-(df + 1) / 2))


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        (lambda: NORMAL.expect(np.exp), math.exp(0.5)),
        (lambda: NORMAL.expect(np.cos), math.exp(-0.5)),
        (lambda: NORMAL.expect(lambda x: (x > 3) & (x < 3.01)), special.ndtr(-3) - special.ndtr(-3.01)),
        (lambda: NORMAL.expect(lambda x: x > 30), special.ndtr(-30)),
        (lambda: NORMAL.expect(lambda x: np.log(abs(x))), -(np.euler_gamma + math.log(2)) / 2),
        (lambda: NORMAL.expect(lambda x: 0), 0),
        (lambda: NORMAL.moment(8), 105),
        (lambda: dk.Gamma(shape=3).moment(-1), 0.5),
        (lambda: dk.Gamma(shape=1e-3).moment(0.5), special.gamma(0.501) / special.gamma(1e-3)),
        (lambda: dk.Geometric(0.5).expect(lambda k: k % 2), 2 / 3),
        (lambda: dk.from_cdf(special.ndtr).expect(lambda x: x > 1), special.ndtr(-1)),
    ],
)
def test_finite(value, wanted):
    assert value() == approx(wanted, rel=1e-10)


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        (student(1).mean, nan),
        (student(2).var, inf),
        (student(3).skewness, nan),
        (student(4).kurtosis, inf),
        (lambda: NORMAL.expect(np.reciprocal), nan),
        (lambda: dk.Gamma(shape=3).moment(-3), inf),
        (lambda: dk.from_pdf(lambda x: np.exp(-x), (0, inf)).expect(np.exp), inf),
        (lambda: dk.Pareto(alpha=30).expect(lambda x: np.exp(x / 1e9)), inf),
        (dk.from_pdf(lambda x: np.exp(-x) + 1e-40 / (1 + x * x), (0, inf)).mean, inf),
        (dk.from_cdf(lambda x: 1 - 1 / x, (1, inf)).mean, inf),
        (dk.from_cdf(lambda x: 0.5 + np.arctan(x) / math.pi).mean, nan),
        (dk.from_ppf(lambda p: -1 / p).mean, -inf),
        (dk.from_pmf(lambda k: k**-2.5, (1, inf)).var, inf),
        (lambda: dk.Pareto(alpha=1).expected_shortfall(0.5), inf),
    ],
)
def test_a_divergent_moment_is_never_finite(value, wanted):
    np.testing.assert_equal(value(), wanted)


def test_expected_shortfall():
    p = np.array([1e-12, 0.01, 0.5, 0.9, 1 - 1e-12])
    wanted = stats.norm.pdf(special.ndtri(p)) / (1 - p)
    assert NORMAL.expected_shortfall(p) == approx(wanted, rel=1e-10, abs=1e-12)
    assert dk.Pareto(alpha=1.1).expected_shortfall(p) == approx(11 * (1 - p) ** (-1 / 1.1), rel=1e-10)
    assert dk.from_ppf(special.ndtri).expected_shortfall(0.9) == approx(wanted[3], rel=1e-9)
    on_atoms = dk.Geometric(0.5).expected_shortfall([0, 0.25, 0.5, 0.9, 1])
    assert on_atoms == approx([2, 7 / 3, 3, 5.25, inf], rel=1e-10)
