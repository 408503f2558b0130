"""The table as large calls use it."""

import tracemalloc

import numpy as np
import pytest
from scipy import special

import distkit as dk
from distkit.sampling.inversion import Quantile
from distkit.tables.quantile import QuantileTable
from tests.compare import approx
from tests.examples import CORE
from tests.inverters.test_inverters import assert_close

SIZE = 2**19
RNG = np.random.default_rng(1)
P = RNG.permutation(np.concatenate([RNG.random(SIZE), 2.0 ** (-26 * RNG.random(SIZE // 8)), np.arange(1, 4096) / 4096]))


@pytest.mark.parametrize("dist", CORE, ids=repr)
@pytest.mark.parametrize("name", ["ppf", "isf"])
def test_a_large_call_matches_small_ones(dist, name):
    large, small = getattr(dist, name)(P), getattr(dist, name)(P[:3000])
    assert dist.support[0] <= large.min() <= large.max() <= dist.support[1]
    if isinstance(dist, dk.Discrete):
        assert (large[:3000] == small).all()
    else:
        assert_close(dist, large[:3000], small, P[:3000])


@pytest.mark.parametrize("dist", [dk.Gamma(shape=2), dk.Geometric(0.2)], ids=repr)
def test_a_large_call_handles_ends_nan_and_bad_input(dist):
    p = P.copy()
    p[-3:] = 0, 1, np.nan
    np.testing.assert_array_equal(dist.ppf(p)[-3:], [*dist.support, np.nan])
    for bad in (-1e-9, -0.3, 1.3, 1e30, -np.inf):
        p[7] = bad
        with pytest.raises(dk.ParameterError, match="probability"):
            dist.ppf(p)


@pytest.mark.parametrize("name", ["ppf", "isf"])
def test_a_large_call_evaluates_the_cdf_less_than_once_a_quantile(name):
    points = []
    dist = dk.from_cdf(lambda x: points.append(x.size) or special.expit(x))
    getattr(dist, name)(P[P > 2.0**-20])
    assert sum(points) < SIZE


@pytest.mark.parametrize("lattice", [False, True])
def test_once_built_it_needs_no_cdf(lattice):
    points = []
    curve = dk.Curve(lambda x: points.append(x.size) or -np.expm1(-(x + lattice) / 9), 0, np.inf, lattice=lattice)
    quantile = dk.Table().invert(curve)
    points.clear()
    quantile(np.linspace(0.001, 0.999, 1000))
    assert not points


def test_scattered_draws_are_the_quantiles_of_rearranged_uniforms():
    class Even:
        """Evenly spaced uniforms, so that the draws are a quadrature rule."""

        def random(self, out):
            out[:] = (np.arange(out.size) + 0.5) / out.size
            return out

    out = np.empty(2**16)
    with np.errstate(all="ignore"):
        QuantileTable(Quantile(special.logit, -np.inf, np.inf), 1e-12).scatter(out, Even())
    u = np.sort(special.expit(out))
    body = u[(u > 2**-5) & (u < 1 - 2**-5)]
    assert body == approx((np.arange(2**11, 2**16 - 2**11) + 0.5) / 2**16, abs=1e-12)


def test_a_fine_staircase_is_not_taken_for_a_line():
    def stairs(p):
        return np.floor(p * 2**20) / 2**20

    assert (dk.from_ppf(stairs).ppf(P) == stairs(P)).all()


def test_a_lossy_cdf_is_still_tabulated():
    points = []
    dist = dk.from_cdf(lambda x: points.append(x.size) or 1 - np.exp(-x), (0, np.inf))
    assert dist.sample(2**21, rng=1).mean() == approx(1, abs=0.005)
    assert sum(points) < 2**20


@pytest.mark.parametrize("make", [lambda: dk.Gamma(shape=0.02), lambda: dk.Geometric(2e-4)])
def test_memory_is_bounded(make):
    p, dist = np.random.default_rng(0).random(6_000_000, dtype=np.float32), make()
    tracemalloc.start()
    output = dist.ppf(p).nbytes
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak - output < 32e6
    assert kept < 2e6
