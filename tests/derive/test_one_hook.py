import numpy as np
import pytest

import distkit as dk
from tests.compare import approx
from tests.hiding import outcomes, random_families, with_only


@pytest.mark.parametrize("family", random_families(np.random.default_rng(0))[:8], ids=lambda d: type(d).__name__)
@pytest.mark.parametrize("hook", ["pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf"])
def test_every_answer_is_right_or_refused_as_documented(family, hook):
    assert [text for outcome, text in outcomes(family, hook) if outcome in ("wrong", "raised")] == []


@pytest.mark.parametrize("shape", [0.5, 0.9, 1, 1.05, 1.5])
@pytest.mark.parametrize("hook", ["cdf", "logcdf", "sf", "ppf", "isf", "ilogcdf"])
def test_density_at_the_foot_of_a_power(shape, hook):
    family = dk.Weibull(shape=shape)
    x = [0.0] if hook in ("sf", "isf") else [0.0, 1e-310]
    assert with_only(family, hook).pdf(x) == approx(family.pdf(x), rel=1e-7)


def test_an_underflowing_quantile_is_no_pole():
    family = dk.LogNormal(mu=-27, sigma=0.1)
    assert with_only(family, "ilogcdf").mode() == approx(family.mode(), rel=1e-7)


@pytest.mark.parametrize("hook", ["sf", "isf"])
def test_density_beside_a_pole_is_refused_where_the_tail_has_no_digits(hook):
    family = dk.Weibull(shape=0.9)
    assert with_only(family, hook).pdf(1e-3) == approx(family.pdf(1e-3), rel=1e-7)
    with pytest.raises(dk.NumericalError):
        with_only(family, hook).pdf(1e-30)


@pytest.mark.parametrize("family", [dk.Laplace(1, 3), dk.Triangular(low=0, peak=1, high=4)], ids=repr)
@pytest.mark.parametrize("hook", ["cdf", "ppf"])
def test_a_density_with_a_corner(family, hook):
    assert [text for outcome, text in outcomes(family, hook) if outcome in ("wrong", "raised")] == []
