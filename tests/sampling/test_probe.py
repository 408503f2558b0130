"""The functions given to `map` and `then` must treat each row on its own."""

import itertools

import numpy as np
import pytest
from scipy import stats

import distkit as dk
from distkit.sampling.streams import CHUNK
from tests.compare import approx

N = dk.Normal()
PAIR = dk.Joint({"a": N, "b": N})
EIGHT = np.arange(1, 9.0)
COUNTER = itertools.count()


class Dice(dk.Sampler):
    def _sample(self, count, rng):
        return rng.integers(1, 7, count)


def in_place(x):
    x -= x.mean()
    return x


def cube_root(x, tolerance=1e-2):
    """Bisection, whose bracket and number of steps depend on the batch."""
    low, high = (np.full_like(x, sign * (np.abs(x).max() + 1)) for sign in (-1, 1))
    while (high - low).max() > tolerance:
        middle = (low + high) / 2
        low, high = np.where(middle**3 < x, (middle, high), (low, middle))
    return low


DEPENDENT = {
    "centred": lambda: N.map(lambda x: x - x.mean()),
    "in place": lambda: N.map(in_place),
    "far from zero": lambda: N.map(lambda x: 1e9 + x - x.mean()),
    "huge": lambda: N.map(lambda x: 1e200 * (x - x.mean())),
    "heavy tail": lambda: dk.Pareto(alpha=0.5).map(lambda x: x / x.sum()),
    "sorted": lambda: N.map(np.sort),
    "running sum": lambda: dk.Poisson(3).map(np.cumsum),
    "ranks": lambda: N.map(stats.rankdata),
    "boolean": lambda: N.map(lambda x: x > np.median(x)),
    "strings": lambda: N.map(lambda x: np.where(x == x.max(), "top", "rest")),
    "with NaN": lambda: N.map(lambda x: np.where(x > 1, np.nan, x - x.min())),
    "one of a dict": lambda: PAIR.map(lambda d: d | {"c": d["b"] > d["b"].mean()}),
    "one of a tuple": lambda: PAIR.map(lambda d: (d["a"], d["b"][::-1], np.fromiter(COUNTER, float, d["a"].size))),
    "wrong axis": lambda: dk.Batch(dk.Normal, mu=[1, 2]).map(lambda x: x - x.mean(axis=0)),
    "same noise each call": lambda: N.map(lambda x: x + np.random.default_rng(0).normal(size=x.size)),
    "upstream": lambda: dk.Joint({"a": N.map(np.cumsum).map(np.sign)}),
    "then": lambda: N.then(lambda m: dk.Batch(dk.Normal, mu=m - m.mean())),
    "then, one law": lambda: N.then(lambda m: dk.Normal(m.mean())),
    "map inside then": lambda: N.then(lambda m: N.map(lambda z: m + z - z.mean())),
}
HONEST = {
    "solver": lambda: N.map(cube_root),
    "solver and threshold": lambda: N.map(lambda x: cube_root(x, 1e-3) > 0.5),
    "NaN and infinity": lambda: N.map(lambda x: {"log": np.log(x), "inf": 1 / np.floor(x)}),
    "in place": lambda: N.map(lambda x: np.exp(x, out=x)).map(lambda x: np.negative(x, out=x)),
    "rounded constant": lambda: N.map(lambda x: 1 + 0 * x + 2e-16 * (x.size % 3)),
    "padded": lambda: dk.Poisson(3).map(lambda n: np.arange(n.max()) < n[:, None]).map(lambda row: row.sum(axis=1)),
    "objects": lambda: N.map(lambda x: np.array([{"x": value} for value in x])),
    "closure inside then": lambda: N.then(lambda m: N.map(lambda z: z + m)),
    "no inversion inside then": lambda: N.then(lambda m: Dice().map(lambda k: k + m)),
}


@pytest.mark.parametrize("make", DEPENDENT.values(), ids=DEPENDENT)
@pytest.mark.parametrize("size", [None, 3, 1000])
def test_rows_that_depend_on_one_another(make, size):
    model = make()
    for seed in range(3):
        with pytest.raises(dk.ParameterError, match="each draw on its own"):
            model.sample(size, rng=seed)


@pytest.mark.parametrize("make", HONEST.values(), ids=HONEST)
def test_honest_functions_pass(make):
    for seed, size in enumerate([None, 2, 8, 9, 100, 2000] * 2):
        draws = make().sample(size, rng=seed)
        if size is not None:
            assert {len(part) for part in (draws.values() if isinstance(draws, dict) else [draws])} == {size}


@pytest.mark.parametrize("source", [None, dk.Sobol()], ids=repr)
def test_every_way_of_drawing_probes(source):
    model = DEPENDENT["centred"]()
    with pytest.raises(dk.ParameterError, match="each draw on its own"):
        model.sample(CHUNK + 1, source=source, workers=2)
    with pytest.raises(dk.ParameterError, match="each draw on its own"):
        dk.estimate(model, 100, source=source)


def test_the_probe_is_sixteen_rows_once():
    sizes = []
    model = N.map(lambda x: sizes.append(x.size) or x)
    for size in (2 * CHUNK + 100, 100):
        assert (model.sample(size, rng=1) == N.sample(size, rng=1)).all()
    assert sum(sizes) == 2 * CHUNK + 200 + 16


def test_a_function_with_state_keeps_its_draws():
    counter, size = itertools.count(), CHUNK + 100
    numbered = N.map(lambda x: np.fromiter(counter, int, x.size)).map(lambda k: k + 0 * next(counter))
    assert (np.diff(numbered.sample(100)) == 1).all()
    rng = np.random.default_rng(5)
    noise = N.map(lambda x: rng.random(x.size)).sample(size)
    assert (noise == np.random.default_rng(5).random(size)).all()


@pytest.mark.parametrize("chance", [0.002, 0.1, 0.5])
def test_coin_tosses_do_not_pass_for_repeatable(chance):
    rng = np.random.default_rng(1)
    hits = [N.map(lambda x: rng.random(x.size) < chance).sample(1000, rng=rng) for _ in range(200)]
    assert np.mean(hits) == approx(chance, abs=5 * np.sqrt(chance / 200_000))


def test_failing_on_a_few_rows_proves_nothing():
    def positive_roots(x):
        x[x > 0] = np.vectorize(np.sqrt)(x[x > 0])
        return x

    assert N.map(positive_roots).sample(100, rng=1).shape == (100,)


@pytest.mark.parametrize(
    "function",
    [
        lambda m: dk.Batch(dk.Normal, sigma=EIGHT),
        lambda m: dk.Batch(dk.Normal, sigma=[1, 2]),
        lambda m: dk.Batch(dk.Normal, sigma=[1]),
        lambda m: dk.Batch(dk.Normal, mu=m, sigma=EIGHT),
        lambda m: dk.Joint({"dice": Dice(), "fixed": dk.Batch(dk.Normal, sigma=EIGHT).map(np.abs)}),
    ],
)
@pytest.mark.parametrize("size", [1, 2, 8, 9])
def test_a_fixed_batch_inside_then_raises_at_every_size(function, size):
    with pytest.raises(dk.ParameterError):
        N.then(function).sample(size, rng=1)


@pytest.mark.parametrize("size", [7, 8])
def test_a_batch_broadcast_to_the_draws_means_one_thing(size):
    model = N.then(lambda m: dk.Batch(dk.Normal, mu=m[:, None], sigma=EIGHT))
    assert model.sample(size, rng=1).shape == (size, 8)
