"""The small searches that the numerics share."""

import math

import numpy as np
import pytest

from distkit.numerics.doubles import first_change
from distkit.numerics.newton import newton
from tests.compare import approx


def toward_root(x, square):
    change = (square - x * x) / (2 * x)
    return change, abs(change) <= 1e-9 * x


def test_newton_drops_converged_elements_and_gives_nan_for_the_rest():
    squares, sizes = np.array([1.0, 1.1, 1e4, 1.2, 1e100]), []

    def step(x, square):
        sizes.append(x.size)
        return toward_root(x, square)

    roots = newton(step, np.ones(5), 0.0, math.inf, squares, max_steps=25)
    np.testing.assert_allclose(roots, [*np.sqrt(squares[:4]), np.nan], rtol=1e-15)
    assert (sizes[0], sizes[-1], len(sizes)) == (5, 2, 25)


def test_newton_stops_an_array_at_its_bounds():
    assert newton(toward_root, np.array([1e-30]), 0.0, 2.0, np.array([2.0]), max_steps=6) == approx(2**0.5, rel=1e-15)


def test_newton_bisects_a_float_where_the_steps_would_diverge():
    def step(x):
        change = -math.atan(x - 1) * (1 + (x - 1) ** 2)
        return change, abs(change) < 1e-9

    assert newton(step, 9.0, -50.0, 50.0, max_steps=20) == approx(1, rel=1e-15)
    assert math.isnan(newton(step, 9.0, -50.0, 50.0, max_steps=2))


def test_newton_gives_up_at_a_nan_step():
    calls = []
    assert math.isnan(newton(lambda x: (calls.append(x) or math.nan, False), 0.5, 0.0, 1.0, max_steps=9))
    assert calls == [0.5]


def test_first_change_reaches_neighbouring_doubles_in_either_direction():
    before, after = first_change(lambda x: np.abs(x) >= 0.3, np.zeros(2), np.array([1e308, -1e308]))
    assert after.tolist() == [0.3, -0.3]
    assert (before == np.nextafter(after, 0)).all()


@pytest.mark.parametrize("k", [1, 2, 5, 10**9])
def test_first_change_reaches_neighbouring_integers(k):
    assert first_change(lambda x: x >= k, np.array([-1.0]), np.array([k + 3.0]), lattice=True) == (k - 1, k)
