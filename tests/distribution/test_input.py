"""Input as users have it."""

from fractions import Fraction

import attrs
import numpy as np
import pandas as pd
import pytest

import distkit as dk
from tests.compare import approx

CLEAN = np.array([0.25, 0.5, 1.0])
METHODS = ["pdf", "logpdf", "pmf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf", "hazard", "expected_shortfall"]
FORMS = {
    "list": CLEAN.tolist(),
    "tuple": (0.25, Fraction(1, 2), 1),
    "float32": CLEAN.astype(np.float32),
    "big-endian": CLEAN.astype(">f8"),
    "strided": np.repeat(CLEAN, 2)[::2],
    "read-only": np.broadcast_to(CLEAN, 3),
    "pandas": pd.Series(CLEAN, index=[7, 8, 9]),
    "nullable": pd.Series(CLEAN, dtype="Float64"),
}


@pytest.mark.parametrize("name", METHODS)
def test_every_form_gives_the_clean_result(name):
    method = getattr(dk.Gamma(shape=2), name)
    wanted = method(CLEAN)
    for form in FORMS.values():
        got = method(form)
        assert type(got) is np.ndarray
        np.testing.assert_array_equal(got, wanted, strict=True)
    for scalar in (1, True, np.float32(1), np.int8(1), Fraction(1)):
        assert type(method(scalar)) is float
        assert method(scalar) == wanted[-1]
    np.testing.assert_array_equal(method(np.asfortranarray([CLEAN, CLEAN])), [wanted, wanted])
    assert method(np.empty((0, 3))).shape == (0, 3)
    assert method(np.array(0.5)).shape == ()
    assert CLEAN.tolist() == [0.25, 0.5, 1.0]


def test_a_masked_value_is_missing():
    np.testing.assert_array_equal(dk.Uniform().cdf(np.ma.array([0.5, 0.7], mask=[0, 1])), [0.5, np.nan])


HIDDEN = np.ma.array([1, 2, 99], mask=[0, 0, 1])


class Hiding(dk.Continuous):
    def _sample(self, count, rng):
        return np.ma.masked_greater(rng.random(count), 0.5)


class HidingSampler(dk.Sampler):
    _sample = Hiding._sample


def test_masked_arguments_are_missing_in_any_container():
    for form in (list(HIDDEN), [HIDDEN], [[HIDDEN]], HIDDEN.astype(object), pd.Series([1, 2, pd.NA], dtype="Int64")):
        for law in (dk.Uniform(0, 4), dk.Batch(dk.Uniform, low=0, high=4)):
            np.testing.assert_array_equal(law.cdf(form).ravel(), [0.25, 0.5, np.nan])


@pytest.mark.parametrize(
    "call",
    [
        lambda: dk.frozen_array(HIDDEN),
        lambda: dk.frozen_array([HIDDEN, HIDDEN]),
        lambda: dk.frozen_array([1.0] * 500 + [HIDDEN[2]]),
        lambda: dk.positive.check("x", HIDDEN),
        lambda: dk.Normal(mu=HIDDEN[2]),
        lambda: dk.truncate(dk.Normal(), low=HIDDEN[2]),
        lambda: dk.Categorical(HIDDEN),
        lambda: dk.Histogram(edges=HIDDEN, weights=[1, 1]),
        lambda: dk.Histogram(edges=[0, 1, 2, 3], weights=HIDDEN),
        lambda: dk.Mixture([0, 1, 2], HIDDEN),
        lambda: dk.GaussianCopula(np.ma.masked_equal([[1, 0.5], [0.5, 1]], 0.5)),
        lambda: dk.Batch(dk.Normal, mu=HIDDEN),
        lambda: dk.Batch(dk.Normal, mu=[HIDDEN]),
        lambda: dk.Batch(Hiding).sample(50, rng=1),
        lambda: Hiding().sample(50, rng=1),
        lambda: HidingSampler().sample(50, rng=1),
        lambda: dk.Normal().map(np.ma.log).sample(50, rng=1),
        lambda: dk.Normal().map(lambda x: pd.Series(x, dtype="Float64").mask(x < 0) > 1).sample(50, rng=1),
        lambda: dk.Normal().map(lambda x: {"log": np.ma.log(x)}).sample(50, rng=1),
    ],
)
def test_the_value_under_a_mask_is_never_used(call):
    with pytest.raises(dk.ParameterError, match="masked"):
        call()


def test_a_masked_result_of_a_formula_is_nan():
    with pytest.raises(dk.ParameterError, match=r"(?i)nan"):
        dk.Uniform().expect(lambda x: np.ma.masked_greater(x, 0.5))


def test_a_mask_that_hides_nothing_changes_nothing():
    assert dk.Categorical(np.ma.array([1, 2], mask=[0, 0])) == dk.Categorical([1, 2])
    assert dk.Uniform(1, 2).map(np.ma.log).sample(3).min() > 0


def test_an_empirical_law_leaves_out_masked_observations():
    assert dk.Empirical(HIDDEN) == dk.Empirical(list(HIDDEN)) == dk.Empirical([1, 2])
    assert dk.Empirical(pd.Series([1, pd.NA, 2], dtype="Int64")).mean() == 1.5
    assert dk.Empirical(np.ma.masked_invalid([1, np.nan, 2])).mean() == 1.5
    assert dk.Empirical([4, 5, 6], HIDDEN).mean() == approx(np.ma.average([4, 5, 6], weights=HIDDEN))
    assert dk.Empirical(HIDDEN, HIDDEN[::-1]) == dk.Empirical([2], [2])
    for missing in (np.ma.masked_all(3), pd.Series([1, np.nan]), [1, pd.NA]):
        with pytest.raises(dk.ParameterError):
            dk.Empirical(missing)


def test_an_empirical_law_pairs_series_by_label():
    values, weights = pd.Series([1, 2, 4], index=list("abc")), pd.Series([5, 1, 2], index=list("cab"))
    for x, w in ((values, weights), (values.set_axis([0, 1, 2]), weights.set_axis([2, 0, 1]))):
        assert dk.Empirical(x, w).mean() == approx((x * w).sum() / w.sum())
    assert dk.Empirical(values, weights.reset_index(drop=True)) == dk.Empirical([1, 2, 4], [5, 1, 2])
    assert dk.Empirical(values, weights.astype("Int64").mask(weights == 5)) == dk.Empirical([1, 2], [1, 2])
    with pytest.raises(dk.ParameterError, match="labels"):
        dk.Empirical(values, weights.set_axis(list("cad")))


def test_counts_that_are_labelled_by_outcome():
    counts = pd.Series([2, 2, 2, 0, 1, 1]).value_counts()
    with pytest.raises(dk.ParameterError, match="labelled"):
        dk.Categorical(counts)
    assert dk.Categorical(counts.sort_index()).pmf(2) == dk.Empirical(counts.index, counts).pmf(2) == 0.5


@pytest.mark.parametrize("bad", ["0.5", None, 1j, [1, None], [[1], [1, 2]], np.datetime64("2020")])
def test_an_argument_that_is_no_number(bad):
    with pytest.raises(dk.ParameterError, match="argument of cdf"):
        dk.Normal().cdf(bad)


@pytest.mark.parametrize(
    "call",
    [
        lambda d: d.ppf(95),
        lambda d: d.isf([0.5, -1e-300]),
        lambda d: d.ilogcdf(0.1),
        lambda d: d.interval(95),
        lambda d: d.expected_shortfall(2),
        lambda d: d.probability(2, 1),
        lambda d: d.probability([1, 2], [1, 2, 3]),
        lambda d: d.moment("2"),
        lambda d: d.expect(3),
        lambda d: d.sample(3, source="sobol"),
    ],
)
def test_an_argument_out_of_range(call):
    with pytest.raises(dk.ParameterError):
        call(dk.Normal())


def test_probability_broadcasts():
    assert dk.Geometric(0.5).probability([[0], [1.5]], [2, np.inf]).tolist() == [[0.75, 1], [0.25, 0.5]]


def test_parameters_are_stored_as_python_numbers():
    assert repr(dk.Normal(np.float32(0.5), np.array(2))) == "Normal(mu=0.5, sigma=2.0)"
    assert repr(dk.Geometric(1, inverter=dk.Table())) == "Geometric(p=1.0, inverter=Table(rtol=1e-12))"


def test_array_parameters():
    @attrs.frozen
    class Die(dk.Discrete):
        weights: dk.Array = attrs.field(converter=dk.frozen_array, eq=dk.array_key, validator=dk.non_negative)
        sides: int = attrs.field(default=3, validator=dk.positive_count)
        support, normalized = (0, 2), False

        def _pmf(self, k):
            return self.weights[k.astype(int)]

    weights = np.array([1, 0, 3])
    die = Die(weights, 3.0)
    weights[0] = 9
    assert {die} == {Die([1.0, -0.0, 3.0])}
    assert (die.pmf(0), type(die.sides), die.weights.flags.writeable) == (approx(0.25), int, False)
    with pytest.raises(dk.ParameterError, match=r"weights\[1\] must be finite and at least 0, got -2"):
        Die([1, -2, 3])
    with pytest.raises(dk.ParameterError, match="sides must be a whole number"):
        Die([1, 2, 3], 2.5)
