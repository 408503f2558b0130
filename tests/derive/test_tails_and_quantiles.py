"""Everything from a cdf or a quantile function."""

import math

import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from tests.compare import approx

CDFS = {
    "plain": (special.expit, stats.logistic()),
    "overflows to NaN": (lambda x: np.exp(x) / (1 + np.exp(x)), stats.logistic()),
    "overflows to 1/2": (lambda x: 0.5 + x / 2 / np.sqrt(2 + x * x), stats.t(2)),
    "loses digits": (lambda x: (1 + special.erf(x / math.sqrt(2))) / 2, stats.norm()),
    "undeclared ends": (lambda x: np.clip(x, 0, 1), stats.uniform()),
}


@pytest.mark.parametrize(("cdf", "peer"), CDFS.values(), ids=CDFS)
def test_from_cdf(cdf, peer):
    dist, p = dk.from_cdf(cdf), [1e-4, 0.3, 0.999]
    np.testing.assert_allclose(dist.ppf(p), peer.ppf(p), rtol=1e-10)
    np.testing.assert_allclose(dist.pdf(peer.ppf(p)), peer.pdf(peer.ppf(p)), rtol=1e-7)
    assert dist.entropy() == approx(peer.entropy(), abs=1e-7)


def test_a_density_beside_kinks_ends_and_poles():
    ramps = dk.from_cdf(lambda x: np.interp(x, [0, 1, 2, 3], [0, 0.25, 0.25, 1]), (0, 3))
    x = [0, 1 - 1e-12, 1 + 1e-12, 1.5, 2 + 1e-6, 3]
    assert ramps.pdf(x) == approx([0.25, 0.25, 0, 0, 0.75, 0.75], rel=1e-7)
    assert dk.from_cdf(np.sqrt, (0, 1)).pdf([0, 1e-100]) == approx([math.inf, 5e49], rel=1e-7)
    assert dk.from_cdf(lambda x: x**2.25, (0, 1)).pdf(0) == 0


def test_a_quantile_function_with_a_gap():
    dist = dk.from_ppf(lambda p: np.where(p <= 0.3, p, 1 + 2 * p))
    assert dist.cdf([-1, 0.1, 1, 2, 4]) == approx([0, 0.1, 0.3, 0.5, 1], rel=1e-14)
    assert dist.pdf([-1, 0.1, 1, 2, 4]) == approx([0, 1, 0, 0.5, 0], rel=1e-7)
    assert dist.mean() == approx(0.045 + 0.7 + 0.91, rel=1e-10)


def test_a_log_quantile_keeps_log_forms_finite():
    dist = type("Exponential", (dk.Continuous,), {"_ilogsf": np.negative, "support": (0, math.inf)})()
    assert (dist.logsf(5000), dist.logpdf(5000)) == approx((-5000, -5000), rel=1e-10)
