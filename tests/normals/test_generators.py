import math

import numpy as np
import pytest
from scipy import special

import distkit as dk
from distkit.normals.ziggurat import _layers
from tests.compare import approx
from tests.fits import assert_uniform

GENERATORS = [dk.BoxMuller(), dk.Polar(), dk.Ziggurat(), dk.Inversion()]
each_generator = pytest.mark.parametrize("generator", GENERATORS, ids=repr)


@each_generator
@pytest.mark.parametrize("bits", ["PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"])
def test_draws_are_independent_standard_normals(generator, bits):
    z = generator.draw(300_001, np.random.Generator(getattr(np.random, bits)(1)))
    assert_uniform(special.ndtr(z))
    assert_uniform(special.ndtr((z[1::2] + z[:-1:2]) / math.sqrt(2)))
    assert np.unique(z).size == z.size


@each_generator
@pytest.mark.parametrize("size", [0, 1, 3, (2, 3), 2**18 + 1])
def test_plugged_into_normal(generator, size):
    draws = dk.Normal(1, 2, generator=generator).sample(size, rng=1)
    assert draws.shape == np.empty(size).shape
    if draws.size < 10:
        assert draws.ravel() == approx(1 + 2 * generator.draw(draws.size, np.random.default_rng(1)))


@pytest.mark.parametrize("generator", [dk.BoxMuller(), dk.Inversion()], ids=repr)
def test_a_zero_uniform_gives_a_finite_draw(generator):
    stuck = np.random.MT19937(0)
    stuck.state = {"bit_generator": "MT19937", "state": {"key": np.zeros(624, np.uint32), "pos": 0}}
    assert np.isfinite(generator.draw(4, np.random.Generator(stuck))).all()


def test_ziggurat_layers_have_equal_areas_under_the_bell():
    widths = _layers().width_per_word
    edges = widths[~np.isnan(widths)] * 2.0**63
    areas = edges * np.diff(np.exp(-(edges**2) / 2), prepend=0)
    assert areas == approx(math.sqrt(math.pi / 2) / widths.size, rel=1e-10)
    assert widths.size - edges.size == 3


def test_ziggurat_wedges_and_tail_are_what_the_layers_leave():
    layers = _layers()
    widths = layers.width_per_word
    edges = np.sort(widths[~np.isnan(widths)] * 2.0**63)
    x = np.abs(layers.try_remainder(2_000_000, np.random.default_rng(1)))
    narrower = edges.searchsorted(x)
    in_layers = narrower + x * np.append(np.cumsum(1 / edges[::-1])[::-1], 0)[narrower]
    assert_uniform((widths.size * special.erf(x / math.sqrt(2)) - in_layers) / (widths.size - edges.size), bins=4096)


def test_a_generator_excludes_inversion():
    with pytest.raises(dk.ParameterError, match="give one"):
        dk.Normal(generator=dk.Polar(), inverter=dk.Newton())
    with pytest.raises(dk.ParameterError, match="give one"):
        dk.Normal(generator=dk.Polar()).with_inverter(dk.Newton())
    with pytest.raises(dk.ParameterError, match="give one"):
        dk.Normal(generator=dk.Polar()).sample(9, source=dk.PseudoRandom())


def test_a_plug_of_the_wrong_kind():
    with pytest.raises(dk.ParameterError, match="inverter must be"):
        dk.Normal(inverter=dk.Polar())
    with pytest.raises(dk.ParameterError, match="generator must be"):
        dk.Normal(generator=dk.Polar)
