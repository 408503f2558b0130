"""Each failure names its cause and its cure."""

import math

import numpy as np
import pytest
from scipy import special

import distkit as dk
from tests.compare import approx

inf = math.inf
Bad, Hard = dk.ParameterError, dk.NumericalError


def with_pdf(pdf, support=(-inf, inf)):
    return type("Mine", (dk.Continuous,), {"_pdf": staticmethod(pdf), "support": support})()


@pytest.mark.parametrize(
    ("dist", "error", "message"),
    [
        (dk.from_pdf(np.sin, (0, 5)), Bad, "negative.*support"),
        (dk.from_pdf(lambda x: np.where(x > 3, np.nan, np.exp(-x * x))), Bad, "NaN at x"),
        (with_pdf(lambda x: np.exp(-x * x)), Bad, r"total is 1\.77245385091.*normalized"),
        (with_pdf(lambda x: 0.5, (1, 2)), Bad, r"total is 0\.5.*points"),
        (dk.from_pdf(lambda x: np.exp(-((x - 1.2345678e12) ** 2))), Bad, "points"),
        (dk.from_pdf(lambda x: 1), Bad, "no finite integral"),
        (dk.from_pdf(np.exp), Bad, "no finite integral"),
        (dk.from_pdf(lambda x: 1 / np.sqrt(1 + x * x)), Bad, "no finite integral"),
        (dk.from_pdf(lambda x: 1 / abs(x - 0.3), (0, 1)), Bad, r"diverges toward x = 0\.3"),
        (dk.from_pmf(lambda k: 1 / k, (1, inf)), Bad, "no finite integral"),
        (dk.from_pdf(lambda x: 1 / (x * np.log(x)), (2, inf)), Hard, "did not converge"),
        (dk.from_pdf(lambda x: np.sinc(x) ** 2), Hard, "did not converge"),
        (dk.from_pdf(lambda x: np.exp(1000 * np.log(x) - x), (0, inf)), Hard, "overflows.*from_logpdf"),
        (dk.from_pdf(lambda x: math.exp(-x * x)), Bad, r"numpy\.vectorize"),
        (dk.from_pdf(lambda x: 1.0 if 0 < x < 1 else 0.0), Bad, r"numpy\.vectorize"),
        (dk.from_pdf(lambda x: np.sum(np.exp(-x * x))), Bad, "one number"),
        (dk.from_pdf(lambda x: x[:, None]), Bad, "shape"),
        (dk.from_pdf(lambda x: None), Bad, "real numbers"),
        (dk.from_cdf(lambda x: special.expit(x) + 0.1 * np.sin(5 * x) * np.exp(-x * x)), Bad, "must not decrease"),
        (dk.from_cdf(lambda x: 1 - np.exp(-x)), Bad, "support"),
        (dk.from_cdf(lambda x: 1 - np.exp(-x), (0, 3)), Bad, "top of the support"),
        (dk.from_ppf(np.negative), Bad, "must not decrease"),
        (dk.from_ppf(special.logit, (0, 1)), Bad, "not in the support"),
    ],
)
def test_no_distribution(dist, error, message):
    with pytest.raises(error, match=message):
        dist.median()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dk.from_cdf(special.expit).isf(1e-20), "`_sf`"),
        (lambda: dk.from_cdf(special.expit).logsf(50), "`_sf`"),
        (lambda: dk.from_cdf(special.expit).logpdf(50), "`_sf`"),
        (lambda: dk.from_cdf(special.expit).hazard(50), "`_sf`"),
        (lambda: dk.from_cdf(special.expit).ilogcdf(-1e-20), "`_sf`"),
        (lambda: dk.from_ppf(special.logit).isf(1e-20), "`_isf`"),
        (lambda: dk.from_pdf(lambda x: np.exp(-x * x)).ilogsf(-5000), "`_logpdf`"),
        (lambda: dk.from_pdf(lambda x: 1e-200 * np.exp(-x * x)).isf(1e-130), "`_logpdf`"),
        (lambda: dk.from_logpdf(lambda x: -x * x).hazard(1e6), "`_hazard`"),
    ],
)
def test_too_few_digits(call, message):
    with pytest.raises(Hard, match=message):
        call()


def test_the_ends_never_raise_for_digits():
    dist = dk.from_cdf(lambda x: x, (0, 1))
    assert (dist.isf(0), dist.ppf(1), dist.logsf(1)) == (1, 1, -inf)
    assert dist.ppf(1 - 1e-15) == approx(1)


def test_bad_arguments():
    for make in (lambda: dk.from_pdf(3), lambda: dk.from_pdf(abs, (2, 1)), lambda: dk.from_pdf(abs, points=[np.nan])):
        with pytest.raises(Bad):
            make()
    with pytest.raises(Bad, match="NaN"):
        dk.Normal().expect(np.log)
