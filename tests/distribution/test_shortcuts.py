"""The quick ways to an answer: scalars, tables of tails, and moments from one rule."""

import math

import attrs
import numpy as np
import pytest
from scipy import special

import distkit as dk
from tests import shortcuts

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
def test_moments_that_one_rule_could_miss(moment, wanted):
    assert moment() == pytest.approx(wanted, rel=1e-7, abs=0)


def test_a_hook_gets_a_scalar_only_if_a_class_asks_for_it():
    seen = []

    @attrs.frozen
    class Asks(dk.Continuous):
        support, _takes_scalars = (0.0, 1.0), True

        def _pdf(self, x):
            seen.append(type(x))
            return 2 * x

    class Inherits(Asks):
        pass

    class Redefines(Asks):
        def _pdf(self, x):
            return super()._pdf(x)

    assert [Asks().pdf(0.25), Inherits().pdf(0.25), Redefines().pdf(0.25), Asks().pdf(2.0)] == [0.5, 0.5, 0.5, 0]
    assert seen == [np.float64, np.float64, np.ndarray]


@pytest.mark.parametrize("dist", [dk.SkewNormal(alpha=-9), dk.Gamma(shape=40), dk.maximum(dk.Gumbel(), dk.Normal())])
def test_many_tails_never_pass_one(dist):
    x = np.linspace(dist.ppf(1e-9), dist.median() + 12 * dist.std(), 2**17)
    assert dist.cdf(x).max() <= 1 >= dist.sf(2 * dist.median() - x).max()


def test_bounds_with_no_mass_between_them():
    assert dk.clip(dk.Poisson(3), 0.2, 0.7).ppf([0.01, 0.5]).tolist() == [0.2, 0.7]
    with pytest.raises(dk.ParameterError, match="no mass from"):
        dk.truncate(dk.Uniform(), 2, 3)
