"""The quick ways to an answer: scalars, tables of tails, and moments on fixed nodes."""

import math
from unittest import mock

import attrs
import numpy as np
import pytest
from scipy import special

import distkit as dk
from distkit.distribution.pointwise import Pointwise
from distkit.sampling.urn import Urn
from tests import shortcuts
from tests.compare import approx

rng = np.random.default_rng(7)
LAWS = [*shortcuts.families(rng), *(shortcuts.composition(rng) for _ in range(6))]


@pytest.mark.parametrize("dist", LAWS, ids=lambda dist: type(dist).__name__)
@np.errstate(all="ignore")
def test_agree_with_the_general_way(dist):
    assert list(shortcuts.disagreements(dist)) == []


@pytest.mark.parametrize(
    ("dist", "cdf"),
    [
        (dk.Gamma(shape=0.4), lambda x: special.gammainc(0.4, x)),
        (dk.Beta(0.08, 0.06), lambda x: special.betainc(0.08, 0.06, x)),
        (dk.Beta(1, 0.3), lambda x: -np.expm1(0.3 * np.log1p(-x))),
        (dk.from_pdf(lambda x: np.exp(-x), (0, math.inf)), lambda x: -np.expm1(-x)),
        (
            dk.Mixture([dk.Uniform(), dk.Uniform(0.3, 0.3 + 2**-30)], [1, 1e-9]),
            lambda x: (x + 1e-9 * (x > 0.3)) / (1 + 1e-9),
        ),
    ],
    ids=["pole", "two poles", "anchored at the top", "integrated", "faint step"],
)
def test_many_tails_keep_their_relative_accuracy(dist, cdf):
    x = np.concatenate([np.geomspace(1e-120, 0.9, 2**15), np.linspace(0.001, 0.999, 2**15)])
    got = dist.cdf(np.append(x, [-1, math.inf, -math.inf, math.nan]))
    np.testing.assert_allclose(got, [*cdf(x), 0, 1, 0, math.nan], rtol=1e-12 if dist._dk_operands else 3e-12)


@pytest.mark.parametrize(
    ("moment", "wanted"),
    [
        (lambda: dk.exp(dk.Normal(1, 2)).mean(), math.exp(3)),
        (lambda: dk.exp(dk.StudentT(30) / 100).mean(), math.inf),
        (lambda: dk.exp(dk.Zipf(10) / 1e4).mean(), math.inf),
        (lambda: dk.Mixture([dk.Normal(), dk.Normal(1e10)], [1, 1e-20]).var(), 2),
        (lambda: dk.Mixture([dk.Normal(), dk.Pareto(alpha=2.5)]).skewness(), math.inf),
        (lambda: (1 / (1 - dk.Beta(2, 1.5))).mean(), 5),
        (lambda: dk.Poisson(3).expect(lambda k: k == 100), math.exp(100 * math.log(3) - 3 - math.lgamma(101))),
        (lambda: dk.Gamma(shape=2, scale=3).moment(4), 120 * 81),
        (lambda: dk.Cauchy().moment(2), math.inf),
        (lambda: dk.Pareto(alpha=3, scale=2).moment(2.5), 6 * 2**2.5),
    ],
)
def test_moments_that_fixed_nodes_could_miss(moment, wanted):
    assert moment() == approx(wanted, rel=1e-7)


def recording(hooks, base=dk.Continuous, **members):
    """An instance whose hooks note each argument that they get, and the list of those."""
    seen = []

    def noting(function):
        return lambda self, x: (seen.append(x), function(x))[1]

    body = {name: noting(function) for name, function in hooks.items()}
    return attrs.frozen(type("Recording", (base,), {"support": (0, math.inf)} | body | members))(), seen


DECAY = {
    "_pdf": lambda x: np.exp(-x),
    "_cdf": lambda x: -np.expm1(-x),
    "_sf": lambda x: np.exp(-x),
    "_ppf": lambda p: -np.log1p(-p),
    "_isf": lambda q: -np.log(q),
}


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("pdf", math.exp(-0.5)), ("logsf", -0.5), ("hazard", 1), ("ppf", math.log(2)), ("isf", math.log(2))],
)
def test_a_scalar_reaches_the_hook_as_a_scalar(name, wanted):
    dist, seen = recording(DECAY, _is_smooth=True)
    assert getattr(dist, name)(0.5) == approx(wanted, rel=1e-14)
    assert {type(x) for x in seen} == {np.float64}


def in_place(x):
    out = np.zeros_like(x)
    out[x > 0] = np.exp(-x[x > 0])
    return out


@pytest.mark.parametrize(
    "pdf",
    [
        in_place,
        lambda x: np.exp(-x[:, None] / [2, 2]).prod(axis=1),
        lambda x: np.exp(-np.outer(x, [0.5, 0.5]).sum(axis=1)),
        lambda x: (np.full((2, 1), 0.5) * np.exp(-np.multiply.outer([1, 1], x))).sum(axis=0),
        lambda x: [math.exp(-value) for value in x],
        lambda x: np.exp(np.negative(x, out=x)),
    ],
)
def test_a_hook_that_needs_an_array_gets_one(pdf):
    assert recording({"_pdf": pdf})[0].pdf(0.5) == approx(math.exp(-0.5), rel=1e-15)


def test_one_value_of_an_integrated_density_needs_no_array():
    dist = dk.from_pdf(lambda x: np.exp(-x), (0, math.inf))
    dist.median()
    with mock.patch.object(Pointwise, "call", side_effect=AssertionError):
        assert (dist.sf(3), dist.isf(0.1)) == approx((math.exp(-3), math.log(10)), rel=1e-10)


@pytest.mark.parametrize("dist", [dk.Poisson(30), dk.SkewNormal(alpha=3), dk.Mixture([dk.Normal(), dk.Gumbel()])])
def test_one_quantile_that_must_be_corrected_or_solved_needs_no_array(dist):
    wanted = shortcuts.copy_of(dist).ppf([0.3])[0]
    with mock.patch.object(Pointwise, "call", side_effect=AssertionError):
        assert dist.ppf(0.3) == approx(wanted, rel=1e-12)


@pytest.mark.parametrize("name", ["cdf", "ppf", "sample"])
@pytest.mark.parametrize(("cost", "is_tabulated"), [("costly", True), ("cheap", False)])
def test_a_large_request_takes_a_table_unless_the_formula_is_cheap(name, cost, is_tabulated):
    (dist, seen), size = recording(DECAY, _cost=cost, _is_smooth=True), 2**19
    getattr(dist, name)(size if name == "sample" else np.linspace(0.01, 0.99, size))
    assert (sum(map(np.size, seen)) < size / 4) == is_tabulated


def test_many_draws_from_a_lattice_take_an_urn():
    dist, seen = recording({"_cdf": lambda k: 1 - 0.5 ** (k + 1)}, dk.Discrete)
    with mock.patch.object(Urn, "draw", autospec=True, side_effect=Urn.draw) as draw:
        assert dist.sample(2**18, rng=1).mean() == approx(1, rel=0.02)
    assert draw.called
    assert sum(map(np.size, seen)) < 2**16


@pytest.mark.parametrize(
    ("base", "hooks", "mean"),
    [
        (dk.Continuous, DECAY, 1),
        (dk.Discrete, {"_pmf": lambda k: 0.5 ** (k + 1), "_cdf": lambda k: 1 - 0.5 ** (k + 1)}, 1),
    ],
)
def test_a_smooth_law_needs_no_search_for_a_moment(base, hooks, mean):
    dist, seen = recording(hooks, base, _is_smooth=True)
    assert dist.mean() == approx(mean, rel=1e-12)
    assert sum(map(np.size, seen)) < 5000


def test_the_flags_of_earlier_classes_are_only_attributes():
    dist, _ = recording(DECAY, _takes_scalars=True, _table_draws=10, _table_quantiles=math.inf, _table_tails=5)
    assert dist.ppf([0.5] * 20) == approx([math.log(2)] * 20, rel=1e-15)


@pytest.mark.parametrize("dist", [dk.SkewNormal(alpha=-9), dk.Gamma(shape=40), dk.maximum(dk.Gumbel(), dk.Normal())])
def test_many_tails_never_pass_one(dist):
    x = np.linspace(dist.ppf(1e-9), dist.median() + 12 * dist.std(), 2**17)
    assert dist.cdf(x).max() <= 1 >= dist.sf(2 * dist.median() - x).max()


def test_bounds_with_no_mass_between_them():
    assert dk.clip(dk.Poisson(3), 0.2, 0.7).ppf([0.01, 0.5]).tolist() == [0.2, 0.7]
    with pytest.raises(dk.ParameterError, match="no mass from"):
        dk.truncate(dk.Uniform(), 2, 3)
