import math
import pickle
import typing

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import distkit as dk
from distkit.simulate.copulas import Copula
from tests.compare import approx
from tests.fits import assert_counts_follow, assert_uniform

N = dk.Normal()


class Dice(dk.Sampler):
    def _sample(self, count, rng):
        return rng.integers(1, 7, (count, 2))


def test_a_users_sampler_needs_one_method():
    assert Dice().sample((3, 4), rng=1).shape == (3, 4, 2)
    assert dk.estimate(Dice().map(lambda pair: pair.sum(axis=1)), 10**6, rng=1).value == approx(7, abs=0.01)
    with pytest.raises(dk.ParameterError, match="cannot use a source"):
        Dice().sample(3, source=dk.Sobol())
    with pytest.raises(TypeError):
        dk.Sampler()


def test_then_makes_one_draw_for_each():
    mixed = dk.Gamma(shape=3).then(lambda rate: dk.Batch(dk.Poisson, rate=rate))
    assert_counts_follow(mixed.sample(300_000, rng=1), stats.nbinom(3, 0.5).cdf)
    pair = N.then(lambda mu: dk.Joint({"near": dk.Batch(dk.Normal, mu=mu, sigma=1), "free": N})).sample(10**5, rng=1)
    assert [column.var() for column in pair.values()] == approx([2, 1], rel=0.02)


def test_a_joint_goes_into_pandas():
    joint = dk.Joint({"x": N, "k": dk.Poisson(3)})
    assert pd.DataFrame(joint.sample(5, rng=1)).dtypes.to_dict() == {"x": np.float64, "k": np.int64}
    assert [type(value) for value in joint.sample(rng=1).values()] == [float, int]
    assert joint.sample(0)["k"].shape == (0,)


def test_a_maps_type_may_widen_between_chunks():
    types = iter([int])
    widening = N.map(lambda x: x.astype(next(types, float)))
    assert (widening.sample(2**18 + 3, rng=1)[-3:] % 1).all()


def test_a_maps_shape_must_not_change_between_chunks():
    with pytest.raises(dk.ParameterError, match="same shape"):
        N.map(lambda x: np.ones((x.size, min(x.size, 3)))).sample(2**18 + 1, rng=1)


@pytest.mark.parametrize(
    "model",
    [N.map(np.mean), N.then(np.abs), N.then(lambda x: dk.Batch(dk.Normal, mu=[1, 2, 3]))],
    ids=["reduces", "no sampler", "wrong length"],
)
def test_a_function_that_breaks_the_chain(model):
    with pytest.raises(dk.ParameterError):
        model.sample(5)


@pytest.mark.parametrize(
    "copula", [dk.GaussianCopula.from_kendall(0.4), dk.StudentCopula.from_kendall(0.4, 0.5)], ids=repr
)
@pytest.mark.parametrize("source", [None, dk.Sobol()], ids=repr)
def test_a_copula_keeps_its_margins_and_its_rank_correlation(copula, source):
    draws = dk.Joint({"a": dk.Pareto(alpha=0.5), "b": dk.Beta(2, 5)}, copula=copula).sample(
        200_000, rng=1, source=source
    )
    assert_uniform(stats.pareto.cdf(draws["a"], 0.5))
    assert_uniform(stats.beta.cdf(draws["b"], 2, 5))
    assert stats.kendalltau(*draws.values()).statistic == approx(0.4, abs=0.006)


def test_spearman_and_perfect_correlation():
    assert stats.spearmanr(dk.GaussianCopula.from_spearman(-0.6).sample(10**5, rng=1)).statistic == approx(
        -0.6, abs=0.01
    )
    twins = dk.Joint({"a": N, "b": N}, copula=dk.GaussianCopula(1)).sample(100, rng=1)
    assert twins["a"] == approx(twins["b"], abs=1e-12)


def test_a_margins_far_upper_tail_is_exact():
    class Far(dk.Source):
        def uniforms(self, size, *, rng=None):
            return np.full(size, 1 - 2.0**-53)

    draws = dk.Joint({"a": N, "b": N}, copula=dk.GaussianCopula(1)).sample(source=Far())
    assert draws["a"] == approx(math.sqrt(2) * stats.norm.isf(2.0**-53), rel=1e-12)


@pytest.mark.parametrize(
    ("corr", "why"),
    [
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], "positive semidefinite"),
        ([[1, 0.5], [0.4, 1]], "symmetric"),
        ([[2, 0], [0, 2]], "diagonal"),
        (1.5, r"\[-1, 1\]"),
        ([[1, np.nan], [np.nan, 1]], "finite"),
        ([1, 0.5], "square"),
    ],
)
def test_a_matrix_that_is_no_correlation_matrix(corr, why):
    with pytest.raises(dk.ParameterError, match=why):
        dk.GaussianCopula(corr)


def test_a_copula_must_fit_its_inputs():
    for inputs in ({"a": N}, {"a": N, "b": N.map(abs)}, {"a": N, "b": dk.Normal(generator=dk.Polar())}):
        with pytest.raises(dk.ParameterError):
            dk.Joint(inputs, copula=dk.GaussianCopula(0.5))


FRAME = pd.DataFrame([[1, 0.8, 0], [0.8, 1, -0.3], [0, -0.3, 1]], index=list("abc"), columns=list("abc"))


@pytest.mark.parametrize(
    "make",
    [
        dk.GaussianCopula,
        dk.GaussianCopula.from_spearman,
        lambda tau: dk.GaussianCopula.from_kendall(tau * (1 + np.eye(3)) / 2),
        lambda corr: dk.StudentCopula(corr, 4),
        lambda tau: dk.StudentCopula.from_kendall(tau * (1 + np.eye(3)) / 2, 4),
    ],
)
def test_a_labelled_matrix_is_matched_by_name(make):
    inputs = dict.fromkeys("cab", N)
    wanted = dk.Joint(inputs, make(FRAME.loc[list("cab"), list("cab")].to_numpy())).sample(5, rng=1)
    for frame in (FRAME, FRAME.reset_index(drop=True), FRAME.set_axis(range(3), axis=1)):
        joint = dk.Joint(inputs, pickle.loads(pickle.dumps(make(frame))))
        np.testing.assert_equal(joint.sample(5, rng=1), wanted)


def test_labels():
    copula = dk.GaussianCopula(FRAME)
    assert {copula} == {dk.GaussianCopula(FRAME.iloc[::-1]), eval("dk." + repr(copula))}
    assert copula != dk.GaussianCopula(FRAME.to_numpy()) == dk.GaussianCopula(pd.DataFrame(FRAME.to_numpy()))
    assert dk.GaussianCopula(FRAME, labels="cba") == dk.GaussianCopula(FRAME.iloc[::-1, ::-1])
    for call in (
        lambda: dk.Joint(dict.fromkeys("abd", N), copula),
        lambda: dk.GaussianCopula(FRAME.set_axis(list("abd"))),
        lambda: dk.GaussianCopula(FRAME.set_axis(list("aab")).set_axis(list("aab"), axis=1)),
        lambda: dk.GaussianCopula(0.5, labels="abc"),
        lambda: dk.GaussianCopula(0.5, labels="aa"),
    ):
        with pytest.raises(dk.ParameterError, match="labels"):
            call()


def test_a_copula_from_release_0_2_0_has_no_labels():
    copula = dk.StudentCopula.__new__(dk.StudentCopula)
    copula.__setstate__({"corr": np.eye(2), "df": 4.0})
    assert dk.Joint({"a": N, "b": N}, copula).copula == dk.StudentCopula(0, 4)
    assert repr(copula) == "StudentCopula(corr=[[1.0, 0.0], [0.0, 1.0]], df=4.0)"


class Own(Copula):
    def __init__(self, columns):
        self.columns = columns

    def _sample(self, count, rng):
        return self.columns(dk.PseudoRandom().uniforms(count, rng=rng))


def test_a_users_copula_needs_one_method():
    opposite = Own(lambda u: np.column_stack([u, 1 - u]))
    draws = dk.Joint({"a": dk.Uniform(), "b": dk.Exponential(rate=1)}, opposite).sample(10**5, rng=1)
    assert draws["a"] == approx(opposite.sample(10**5, rng=1)[:, 0], rel=1e-13)
    assert draws["b"] == approx(-np.log(draws["a"]), rel=1e-9)
    with pytest.raises(dk.ParameterError, match="cannot use a source"):
        dk.Joint({"a": N, "b": N}, opposite).sample(3, source=dk.Sobol())


@pytest.mark.parametrize(
    ("columns", "why"),
    [
        (lambda u: u, "2 columns"),
        (lambda u: np.column_stack([u, u, u]), "2 columns"),
        (lambda u: np.column_stack([u, u + 1]), "between 0 and 1"),
        (lambda u: np.column_stack([u, 0 * u]), "between 0 and 1"),
        (lambda u: np.column_stack([u, np.nan * u]), "between 0 and 1"),
    ],
)
def test_a_users_copula_must_give_uniforms(columns, why):
    with pytest.raises(dk.ParameterError, match=why):
        dk.Joint({"a": N, "b": N}, Own(columns)).sample(2, rng=1)


@pytest.mark.parametrize("base", [dk.Sampler, dk.Source, dk.Sobol, dk.LatinHypercube, Copula, dk.StudentCopula])
def test_our_private_names_cannot_collide_with_a_users(base):
    private = {name for name in dir(base) if name.startswith("_") and not name.startswith(("__", "_dk_", "_abc_"))}
    assert private - set(dir(typing.Generic)) <= {"_sample"}
