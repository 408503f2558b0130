"""Each table must answer from its own cells. One that passed every value on would still be accurate, so calls count."""

import numpy as np
import pytest
from scipy import special, stats

from distkit.numerics import polynomials
from distkit.sampling.inversion import Quantile
from distkit.tables.cells import BinadeTable, CellTable, cell_edges, power_rows, subdivide
from distkit.tables.discrete import DiscreteTable, Steps
from distkit.tables.pieces import PiecewiseQuantile
from distkit.tables.quantile import QuantileTable
from distkit.tables.tails import FunctionTable
from tests.compare import approx

P = np.random.default_rng(0).random(50_000)


@pytest.fixture(autouse=True)
def quietly():
    with np.errstate(all="ignore"):
        yield


class Counted:
    def __init__(self, function):
        self.function, self.count = function, 0

    def __call__(self, x, *rest):
        self.count += x.size
        return self.function(x, *rest)


def test_cells_cut_from_panels_give_the_function_and_its_slope():
    series = polynomials.fit(np.exp(np.arange(3) + polynomials.NODES[:, None]))
    table = CellTable(power_rows(subdivide(series, 8, 10), 1 / 8))
    part, panel = np.divmod(np.arange(24), 3)
    offset = P[:24] / 8
    values, slopes = table.evaluate_with_slope(np.arange(24), offset)
    assert values == approx(np.exp(panel + part / 8 + offset), rel=1e-13)
    assert slopes == approx(values, rel=1e-11)
    assert (table.evaluate(np.arange(24), offset) == values).all()


def test_a_distance_without_an_accurate_cell_gives_nan():
    start = cell_edges(1, 1.0, 3.5)[:-1]
    assert start.tolist() == [1, 1.5, 2, 3]
    table = BinadeTable(1, start, np.zeros(4, bool), np.array([start, np.ones(4)]), start != 2)
    distance = np.array([1.25, 1.75, 3.5, 2.5, 0.99, 4, -1.25, 0, np.inf, np.nan, 1.25])
    got = table.look_up(distance, np.arange(11) == 10, np.empty(11), np.empty((2, 11)))
    np.testing.assert_array_equal(got, [1.25, 1.75, 3.5] + [np.nan] * 8)


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("law", [stats.gamma(2.5), stats.norm(), stats.pareto(1.5)], ids=lambda law: law.dist.name)
def test_quantiles_come_from_cells_then_pieces_then_the_exact_function(law, jit):
    exact = Counted(law.ppf)
    table = QuantileTable(Quantile(exact, *law.support()), 1e-12, jit)
    assert exact.count < 5000
    exact.count, table.pieces = 0, Counted(table.pieces)
    np.testing.assert_allclose(table(P), law.ppf(P), rtol=1e-12, atol=1e-15)
    table.draw(np.empty(P.size), np.random.default_rng(1))
    table.scatter(np.empty(P.size), np.random.default_rng(1))
    assert table.pieces.count < P.size / 50
    assert table([1e-7, 1 - 1e-7]) == approx(law.ppf([1e-7, 1 - 1e-7]), rel=1e-12)
    assert exact.count == 0
    assert table(1e-9) == law.ppf(1e-9)
    assert exact.count == 1


def test_a_draw_that_misses_the_cells_keeps_its_side_and_its_tail():
    class Small:
        def random(self, out):
            out[:] = 2.0**-23 * (1 + (np.arange(out.size) + 0.5) / out.size)
            return out

    QuantileTable(Quantile(special.logit, -np.inf, np.inf), 1e-12).scatter(out := np.empty(2**12), Small())
    wanted = 2.0**-24 * (1 + (np.arange(2**11) + 0.5) / 2**11)
    for side in (out[out < 0], -out[out > 0]):
        assert np.sort(special.expit(side)) == approx(wanted, rel=1e-8)


def test_pieces_close_in_on_a_kink():
    def kinked(p):
        return 1 + p + np.abs(p - 0.3)

    got = PiecewiseQuantile.fit(Quantile(kinked, 1.3, 2.7), 1e-12, 0.0)(P)
    np.testing.assert_allclose(got, kinked(P), rtol=1e-12)


def test_cells_too_coarse_for_a_steep_stretch_leave_it_to_the_pieces():
    def steep(p):
        return 3 + p + np.arctan((p - 0.3) / 1e-3)

    table = QuantileTable(Quantile(steep, steep(0), steep(1)), 1e-12)
    np.testing.assert_allclose(table(P), steep(P), rtol=1e-12)


def test_a_function_that_no_piece_fits_is_passed_on_within_the_budget():
    exact = Counted(lambda p: p * (1 + 1e-6 * np.sin(1e15 * p)))
    table = QuantileTable(Quantile(exact, 0.0, 1.0), 1e-12)
    assert exact.count < 87_000
    np.testing.assert_allclose(table(P), exact(P), rtol=1e-12)


@pytest.mark.parametrize(
    ("function", "bounds", "anchor", "x"),
    [
        (lambda x: special.gammainc(2.5, x), (0, np.inf), 0.0, 0.01 + 8 * P),
        (lambda x: special.gammainc(2.5, 1 - x), (-np.inf, 1), 1.0, 0.99 - 8 * P),
        (special.expit, (-np.inf, np.inf), 0.5, 0.5 + np.copysign(0.01 + 7 * P, P[::-1] - 0.5)),
    ],
)
def test_a_function_table_answers_within_its_reach(function, bounds, anchor, x):
    exact = Counted(function)
    table = FunctionTable(exact, bounds, anchor, (0.01, 8.01), 1e-13)
    x, exact.count = np.append(x, anchor + (x[0] - anchor) * np.array([1e-9, 1e4])), 0
    table.fill(x, out := np.empty_like(x), 1.0)
    np.testing.assert_allclose(out, function(x), rtol=1e-13)
    assert exact.count == 2


def test_a_function_table_passes_on_only_the_cell_with_a_jump():
    exact = Counted(lambda x: x + (x > 1.3))
    table = FunctionTable(exact, (0, np.inf), 0.0, (1, 2), 1e-13)
    x, exact.count = 1 + P, 0
    table.fill(x, out := np.empty_like(x), np.inf)
    assert exact.count == np.count_nonzero(np.floor(32 * x) == 41)
    np.testing.assert_allclose(out, exact(x), rtol=1e-13)


@pytest.mark.parametrize("jit", [False, True])
def test_discrete_quantiles_come_straight_from_the_cells(jit):
    law = stats.poisson(30)
    exact = Quantile(counted := Counted(law.ppf), 0.0, np.inf)
    table = DiscreteTable(exact, Steps.covering(exact, law.cdf), jit)
    counted.count, table._search = 0, Counted(table._search)
    assert (table(P) == law.ppf(P)).all()
    assert counted.count == 0
    assert table._search.count < P.size / 500
