import numpy as np
import pytest
from scipy.stats import qmc

import distkit as dk
from distkit.sampling.streams import CHUNK
from tests.fits import assert_uniform

SOURCES = [dk.PseudoRandom(), dk.Antithetic(), dk.LatinHypercube(), dk.Sobol()]
each_source = pytest.mark.parametrize("source", SOURCES, ids=repr)
U = dk.Uniform()


@each_source
@pytest.mark.parametrize("size", [0, 1, 7, (3, 5), 2 * CHUNK + 3])
def test_a_source_means_plain_inversion(source, size):
    uniforms = source.uniforms(size, rng=1)
    assert ((uniforms > 0) & (uniforms < 1)).all()
    np.testing.assert_array_equal(dk.Gamma(shape=2).sample(size, rng=1, source=source), dk.Gamma(shape=2).ppf(uniforms))


@each_source
def test_each_input_has_its_own_dimension_through_map_and_then(source):
    model = dk.Joint({"a": U, "b": U.map(np.negative)}).then(
        lambda d: dk.Batch(dk.Uniform, low=d["a"] - d["b"], high=d["a"] - d["b"] + 1)
    )
    total = model.sample(CHUNK + 1000, rng=1, source=source)
    assert total.var() == pytest.approx(3 / 12, rel=0.01)


@pytest.mark.parametrize("size", [1000, 3 * CHUNK + 17])
def test_a_latin_hypercube_spans_the_whole_request(size):
    draws = dk.Joint({"a": U, "b": U}).sample(size, rng=1, source=dk.LatinHypercube())
    for column in draws.values():
        assert (np.sort(np.floor(size * column)) == np.arange(size)).all()
        assert_uniform((column[1:] + column[:-1])[::2] % 1, bins=20)
        assert_uniform(column[: size // 2], bins=20)
    assert_uniform((draws["a"] - draws["b"]) % 1, bins=20)


def test_sobol_is_scipys_sequence_across_chunks():
    size, rng = 3 * CHUNK + 5, np.random.default_rng(1)
    ours = dk.Joint({"a": U, "b": U, "c": U}).sample(size, rng=1, source=dk.Sobol())
    theirs = qmc.Sobol(3, bits=32, rng=np.random.default_rng(rng.integers(0, 2**63, 4))).random(4 * CHUNK)[:size]
    jitter = (np.column_stack(list(ours.values())) - theirs) * 2**32
    assert ((jitter >= 0) & (jitter <= 1)).all()
    assert_uniform(jitter[:, 0], bins=16)


def test_antithetic_pairs_mirror_every_input():
    for column in dk.Joint({"a": U, "b": U}).sample(2 * CHUNK + 2, rng=1, source=dk.Antithetic()).values():
        assert (column[::2] + column[1::2] == 1).all()


def test_a_model_must_keep_its_number_of_inputs():
    model = U.then(lambda u: dk.Joint({"a": U, "b": U}) if u.size > 2 else U)
    with pytest.raises(dk.ParameterError, match="same number of inputs"):
        model.sample(9, source=dk.Sobol())
