"""Ties and decimal atoms, against exact fractions."""

import collections
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import special, stats

import distkit as dk
from distkit.numerics.steps import running_sum
from tests.compare import approx

INVERTERS = [None, dk.Bisection(), dk.Newton(), dk.Table()]
TENTHS = [7, 1, 0, 1, 1]


def close(wanted, rel=1e-12):
    return approx(wanted, rel=rel)


TIED = {
    "binomial": (dk.Binomial(15, 0.5), range(16), [math.comb(15, k) for k in range(16)]),
    "categorical": (dk.Categorical(np.array(TENTHS) / 10), range(5), TENTHS),
    "empirical": (dk.Empirical([0, 1, 2, math.pi, 4], np.array(TENTHS) / 10), [0, 1, 2, math.pi, 4], TENTHS),
    "mirrored": (4 - dk.Categorical(np.array(TENTHS[::-1]) / 10), range(5), TENTHS),
    "pmf": (dk.from_pmf(lambda k: 0.1 * k, (1, 9)), range(1, 10), range(1, 10)),
    "dice": (sum([dk.DiscreteUniform(1, 6)] * 3), range(3, 19), np.convolve(np.convolve([1] * 6, [1] * 6), [1] * 6)),
    "mixed": (dk.Mixture([0, 1, dk.Uniform(5, 6)], [0.7, 0.1, 0.2]), [0, 1, 6], [7, 1, 2]),
}


@pytest.mark.parametrize("inverter", INVERTERS, ids=repr)
@pytest.mark.parametrize(("dist", "atoms", "weights"), TIED.values(), ids=TIED)
def test_a_probability_within_rounding_of_an_atoms_gives_that_atom(dist, atoms, weights, inverter):
    dist, held = dist.with_inverter(inverter), np.array(weights) > 0
    atoms, total = np.array(atoms)[held], np.cumsum(weights)[held]
    p, q = total[:-1] / total[-1], (total[-1] - total[:-1]) / total[-1]
    margin = 5e-14 * np.minimum(p, q)
    for name, argument in (("ppf", p), ("ppf", p + margin), ("isf", q - margin), ("ilogcdf", np.log(p + margin / 2))):
        method = getattr(dist, name)
        assert [method(value) for value in argument.tolist()] == method(argument).tolist() == atoms[:-1].tolist()
    assert (dist.ppf(np.tile(p + margin, (2**17, 1))) == atoms[:-1]).all()
    assert (dist.isf(np.tile(q - margin, (2**13, 1))) == atoms[:-1]).all()
    for size in (1, 2**13):
        assert (dist.ppf(np.tile(p + 1e-12, (size, 1))) > atoms[:-1]).all()
        assert (dist.isf(np.tile(q - 1e-12, (size, 1))) > atoms[:-1]).all()


def test_ties_in_a_median_and_a_batch():
    n = np.arange(1, 200, 2)
    assert [dk.Binomial(k, 0.5).median() for k in n] == (n // 2).tolist()
    batch = dk.Batch(dk.Binomial, n=n, p=0.5)
    assert batch.ppf(0.5).tolist() == batch.isf(0.5).tolist() == (n // 2).tolist()


@pytest.mark.parametrize("size", [1, 2**14])
def test_a_tie_never_takes_a_light_atoms_own_probability(size):
    for dist in (dk.Categorical([0.5, 1e-15, 1e-15, 0.5]), dk.Empirical([0, 1, 2, 3], [0.5, 1e-15, 1e-15, 0.5])):
        k = np.tile([0, 1, 2, 3], size)
        assert (dist.ppf(dist.cdf(k)) == k).all()
        assert (dist.isf(dist.sf(k)) == k).all()


def test_a_running_sum_is_right_to_an_ulp_in_plain_doubles():
    terms = np.full(10**6, 0.1)
    assert running_sum(terms)[[10**3, -1]].tolist() == [math.fsum(terms[:1000]), math.fsum(terms)]
    assert dk.Categorical(terms).cdf(299_999) == close(0.3, 3e-16)


def exact_law(combine, *columns):
    counts = collections.Counter(combine(*map(Fraction, row)) for row in itertools.product(*columns))
    atoms = sorted(counts)
    return np.array(atoms, dtype=float), np.array([counts[atom] for atom in atoms]) / counts.total()


A, B = ["0.1", "0.2", "0.3", "0.7"], ["-1000.1", "1000.3", "0.05"]
a, b = (dk.Empirical(np.array(column, dtype=float)) for column in (A, B))
die, rounded = dk.DiscreteUniform(1, 30), dk.Empirical(np.arange(1, 31) * 0.1)
DECIMAL = {
    "sum": (a + a + a, exact_law(lambda x, y, z: x + y + z, A, A, A)),
    "cancelling": (b + a + b, exact_law(lambda x, y, z: x + y + z, B, A, B)),
    "difference": (a - a, exact_law(lambda x, y: x - y, A, A)),
    "shifted": (b + 1000.2, exact_law(lambda x: x + Fraction("1000.2"), B)),
    "scaled": (0.7 * die - 0.3, exact_law(lambda k: k * Fraction("0.7") - Fraction("0.3"), range(1, 31))),
    "divided": (0.7 * die / 0.07, exact_law(lambda k: 10 * k, range(1, 31))),
    "rounded": (rounded + rounded, exact_law(lambda j, k: (j + k) / 10, range(1, 31), range(1, 31))),
    "compound": (dk.Compound(dk.Binomial(3, 1), a), exact_law(lambda x, y, z: x + y + z, A, A, A)),
    "constant claims": (dk.Compound(die, dk.Constant(0.1)), exact_law(lambda k: k / 10, range(1, 31))),
    "constants": (dk.Constant(0.1) + dk.Constant(0.2) + a, exact_law(lambda x: x + Fraction("0.3"), A)),
}


@pytest.mark.parametrize(("dist", "law"), DECIMAL.values(), ids=DECIMAL)
def test_decimal_atoms_do_not_split(dist, law):
    atoms, masses = law
    assert dist.support == (atoms[0], atoms[-1])
    assert np.isin(dist.sample(2000, rng=1), atoms).all()
    assert dist.ppf(np.cumsum(masses) - masses / 2).tolist() == atoms.tolist()
    for ulps in (0, -3, 3):
        x = atoms + ulps * np.spacing(atoms)
        assert dist.pmf(x) == close(masses)
        assert dist.cdf(x) == close(np.cumsum(masses))
        assert dist.probability(x[:-1], x[1:]) == close(masses[1:], 1e-10)
        assert dk.truncate(dist, x[1], x[1]).pmf(atoms[1]) == close(1)
        assert dk.clip(dist, high=x[1]).support[1] == atoms[1]
    assert not dist.pmf(atoms + 9 * np.spacing(atoms)).any()


def test_decimal_atoms_beside_a_density():
    claim = dk.Mixture([0.1, 0.2, dk.Uniform()], [1, 1, 2])
    assert (3 * claim - 0.2).pmf(0.1) == 0.25
    for total in (claim + claim, dk.Compound(dk.Binomial(2, 1), claim)):
        assert total.pmf(0.3) == close(1 / 8)
        assert (total.sample(10**4, rng=1) == 0.3).mean() == close(1 / 8, 0.1)


def test_data_keeps_its_own_rounding_but_answers_to_the_decimal():
    assert np.isin(rounded.sample(100, rng=1), np.arange(1, 31) * 0.1).all()
    assert (rounded.pmf(0.3), rounded.cdf(0.3), dk.truncate(rounded, high=0.3).pmf(0.3)) == close((1 / 30, 0.1, 1 / 3))
    assert dk.Empirical([0.1 + 0.2, 0.3]).pmf(0.3) == 1
    assert dk.from_cdf(lambda x: np.where(x > 0, special.ndtr(x), 0)).pmf(0) == 0.5


def test_other_atoms_are_taken_as_they_are():
    assert dk.Poisson(3).cdf(math.nextafter(3, 0)) == close(stats.poisson.cdf(2, 3))
    third = dk.Empirical([1 / 3, math.pi])
    assert (third + third).pmf([1 / 3 + math.pi, math.nextafter(1 / 3 + math.pi, 0)]).tolist() == [0.5, 0]
