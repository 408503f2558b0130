import attrs
import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

import distkit as dk
from distkit.sampling.streams import CHUNK
from tests.compare import approx
from tests.fits import FALSE_ALARM, assert_uniform


@attrs.frozen
class Own(dk.Source):
    column: object

    def uniforms(self, size, *, rng=None):
        return self.column(size, np.random.default_rng(rng))


@attrs.frozen
class Flipped(dk.Sobol):
    def uniforms(self, size, *, rng=None):
        return 1 - super().uniforms(size, rng=rng)


STRATIFIED = Own(lambda n, rng: (rng.permutation(n) + rng.random(n)) / n)
SOURCES = [dk.PseudoRandom(), dk.Antithetic(), dk.LatinHypercube(), dk.Sobol(), STRATIFIED, Flipped()]
each_source = pytest.mark.parametrize("source", SOURCES, ids=lambda source: type(source).__name__)
U = dk.Uniform()
PAIR = dk.Joint({"a": U, "b": U})


def assert_independent(first, second):
    """Every other row, since the rows of an antithetic pair count once."""
    counts = np.histogram2d(first[::2], second[::2], bins=4, range=[(0, 1)] * 2)[0]
    assert stats.chi2_contingency(counts).pvalue > FALSE_ALARM


def is_stratified(columns):
    return (np.arange(len(columns)) == np.sort(np.floor(len(columns) * columns), axis=0).T).all()


@each_source
@pytest.mark.parametrize("size", [0, 1, 7, (3, 5), (0, 2), (2, 0), (4, 3, 2), (1001, 300), 2 * CHUNK + 3])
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
    assert total.var() == approx(3 / 12, rel=0.01)


@pytest.mark.parametrize("size", [1000, 3 * CHUNK + 17])
def test_a_latin_hypercube_spans_the_whole_request(size):
    draws = dk.Joint({"a": U, "b": U}).sample(size, rng=1, source=dk.LatinHypercube())
    for column in draws.values():
        assert (np.sort(np.floor(size * column)) == np.arange(size)).all()
        assert_uniform((column[1:] + column[:-1])[::2] % 1, bins=20)
        assert_uniform(column[: size // 2], bins=20)
    assert_uniform((draws["a"] - draws["b"]) % 1, bins=20)


def test_sobol_is_scipys_net_across_chunks():
    """Scrambling keeps how many points each dyadic box holds, up to the order of the boxes."""
    ours = np.array(list(dk.Joint(dict.fromkeys("abcde", U)).sample(2 * CHUNK, rng=1, source=dk.Sobol()).values()))
    theirs = qmc.Sobol(5, scramble=False).random(2 * CHUNK).T
    for digits in ([19, 0, 0, 0, 0], [9, 10, 0, 0, 0], [0, 0, 1, 9, 9], [4, 4, 4, 4, 3], [0, 2, 0, 0, 17]):
        sides = 2 ** np.array(digits)
        boxes = (np.ravel_multi_index((points * sides[:, None]).astype(int), sides) for points in (ours, theirs))
        np.testing.assert_array_equal(*(np.bincount(np.bincount(box))[1:] for box in boxes))
    assert_uniform(ours[0] * 2**32 % 1, bins=16)


@each_source
@pytest.mark.parametrize("size", [1024, CHUNK + 1000])
def test_separate_calls_and_columns_are_independent(source, size):
    rng = np.random.default_rng(1)
    assert_independent(*(U.sample(size, rng=rng, source=source) for _ in range(2)))
    draws = PAIR.sample((size, 2), rng=rng, source=source)
    assert_independent(*draws["a"].T)
    assert_independent(draws["a"][:, 0], draws["b"][:, 1])


@pytest.mark.parametrize("source", [dk.LatinHypercube(), dk.Sobol(), STRATIFIED], ids=["latin", "sobol", "own"])
@pytest.mark.parametrize("size", [(64, 3, 2), (512, 600), (2 * CHUNK, 2)], ids=str)
def test_each_column_is_a_design(source, size):
    assert is_stratified(U.sample(size, rng=1, source=source))


@pytest.mark.parametrize("size", [(5, 3), (1001, 300), (CHUNK + 3, 2)], ids=str)
def test_antithetic_pairs_run_along_the_first_axis(size):
    draws = U.sample(size, rng=1, source=dk.Antithetic())
    assert (draws[:-1:2] + draws[1::2] == 1).all()
    assert np.unique(draws).size == draws.size


def test_sobol_has_any_width():
    batch = dk.Batch(dk.Uniform, low=np.zeros(22_000))
    for draws in (U.sample((16, 22_000), rng=1, source=dk.Sobol()), batch.sample(16, rng=1, source=dk.Sobol())):
        assert is_stratified(draws)
        assert_uniform(draws[0], bins=16)
        assert_independent(*draws[5].reshape(-1, 2).T)
    dependence = batch.map(lambda u: (u[:, :799] < 0.5) ^ (u[:, -799:] < 0.5)).map(lambda unlike: unlike.mean(axis=1))
    error = dk.estimate(dependence, 256, rng=1, source=dk.Sobol()).stderr  # the last 799 repeat the first dimensions
    assert error == approx(0.5 / (799 * 256) ** 0.5, rel=0.4)


def test_the_elements_of_a_wide_batch_do_not_correlate():
    draws = dk.Batch(dk.Uniform, low=np.zeros(300)).sample(1024, rng=1, source=dk.Sobol())
    assert np.abs(np.corrcoef(draws.T) - np.eye(300)).max() < 6 / 1024**0.5


def test_the_inputs_of_a_model_share_one_net_in_every_column():
    joint = PAIR.sample((256, 3), rng=1, source=dk.Sobol())
    batch = dk.Batch(dk.Uniform, low=[0, 0]).sample((256, 3), rng=1, source=dk.Sobol())
    np.testing.assert_array_equal(np.stack(list(joint.values()), axis=-1), batch)
    assert is_stratified((np.floor(16 * joint["a"]) + joint["b"]) / 16)


def test_pseudo_random_columns_fill_row_by_row():
    assert (U.sample((4, 3), rng=1, source=dk.PseudoRandom()) == np.random.default_rng(1).random((4, 3))).all()


DEPENDENT = {
    "ordered strata": (lambda n, rng: (np.arange(n) + rng.random(n)) / n, [2, 3, 9, 1000]),
    "falling midpoints": (lambda n, rng: (np.arange(n)[::-1] + 0.5) / n, [2, 1000]),
    "a seed of its own": (lambda n, rng: np.random.default_rng(1).random(n), [3, 1000]),
    "one Sobol dimension": (lambda n, rng: qmc.Sobol(1, rng=rng).random(n)[:, 0], [256]),
    "a shifted grid": (lambda n, rng: (np.arange(n) / n + rng.random()) % 1, [256]),
}


@pytest.mark.parametrize(("column", "sizes"), DEPENDENT.values(), ids=DEPENDENT)
def test_a_source_whose_calls_depend_on_one_another(column, sizes):
    for size in sizes:
        assert U.sample(size, rng=1, source=Own(column)).shape == (size,)
        with pytest.raises(dk.ParameterError, match="shuffle them"):
            PAIR.sample(size, rng=1, source=Own(column))
        with pytest.raises(dk.ParameterError, match="shuffle them"):
            U.sample((size, 2), rng=1, source=Own(column))


def test_an_honest_source_passes_at_any_size():
    rng = np.random.default_rng(1)
    for source in (STRATIFIED, Own(lambda n, rng: dk.Antithetic().uniforms(n, rng=rng))):
        for size in [1, 2, 3, 4, 6, 30, 200] * 40:
            assert PAIR.sample(size, rng=rng, source=source)["b"].shape == (size,)


@pytest.mark.parametrize("bad", [[0.5, 0.0], [0.5, 1.0], [0.5, np.nan], np.ma.array([0.5, 0.7], mask=[0, 1])], ids=str)
def test_a_source_must_give_uniforms(bad):
    with pytest.raises(dk.ParameterError, match="strictly between"):
        U.sample(2, source=Own(lambda n, rng: bad))


def test_antithetic_pairs_mirror_every_input():
    for column in dk.Joint({"a": U, "b": U}).sample(2 * CHUNK + 2, rng=1, source=dk.Antithetic()).values():
        assert (column[::2] + column[1::2] == 1).all()


def test_a_model_must_keep_its_number_of_inputs():
    model = U.then(lambda u: dk.Joint({"a": U, "b": U}) if u.size > 2 else U)
    with pytest.raises(dk.ParameterError, match="same number of inputs"):
        model.sample(9, source=dk.Sobol())


def test_an_override_may_call_its_parent_by_name():
    class Named(dk.Sobol):
        def uniforms(self, size, *, rng=None):
            return 1 - dk.Sobol.uniforms(self, size, rng=rng)

    assert is_stratified(U.sample((8, 3), rng=1, source=Named()))
