"""Seeded random compositions, each beside a plain NumPy simulation of the same model.

As a script it checks many: python -m tests.compose.models [FIRST] STOP
"""

import sys
import time

import numpy as np
from scipy import stats

import distkit as dk

DRAWS = 20_000


def leaf(rng):
    a, b = (float(value) for value in rng.uniform(0.5, 3, 2).round(2))
    leaves = [
        (dk.Normal(a - 1, b), lambda n: rng.normal(a - 1, b, n)),
        (dk.Uniform(-a, b), lambda n: rng.uniform(-a, b, n)),
        (dk.Gamma(shape=a, scale=b), lambda n: rng.gamma(a, b, n)),
        (dk.Beta(a + 0.5, b + 0.5), lambda n: rng.beta(a + 0.5, b + 0.5, n)),
        (dk.LogNormal(mu=0, sigma=a / 3), lambda n: rng.lognormal(0, a / 3, n)),
        (dk.Pareto(alpha=a + 4), lambda n: 1 + rng.pareto(a + 4, n)),
        (dk.Poisson(a), lambda n: rng.poisson(a, n)),
        (dk.Binomial(7, a / 4), lambda n: rng.binomial(7, a / 4, n)),
        (dk.from_pdf(lambda x: np.exp(-abs(x - a))), lambda n: rng.laplace(a, 1, n)),
    ]
    return leaves[rng.integers(len(leaves))]


@np.errstate(over="ignore")
def model(rng, depth):
    """A distribution, and a function that simulates n draws of it."""
    if not depth:
        return leaf(rng)
    x, draw = model(rng, depth - 1)
    y, other = model(rng, int(rng.integers(depth)))
    # Bounds in eighths, a little off the integers, keep clear of atoms that rounding could move.
    low, high = (np.round(8 * np.quantile(draw(1000), [0.15, 0.8])) / 8 + [-0.07, 0.07]).tolist()
    c = float(rng.choice([-2, -0.5, 0.25, 3]))

    def truncated(n):
        kept = np.empty(0)
        while kept.size < n:
            values = draw(2 * n)
            kept = np.append(kept, values[(values >= low) & (values <= high)])
        return kept[:n]

    def compound(n):
        counts = rng.poisson(1.5, n)
        return np.bincount(np.repeat(np.arange(n), counts), draw(counts.sum()), n)

    choices = [
        lambda: (dk.truncate(x, low, high), truncated),
        lambda: (dk.clip(x, low, high), lambda n: np.clip(draw(n), low, high)),
        lambda: (dk.Mixture([x, y], [3, 1]), lambda n: np.where(rng.random(n) < 0.75, draw(n), other(n))),
        lambda: (c * x + 1, lambda n: c * draw(n) + 1),
        lambda: (abs(x - 1), lambda n: abs(draw(n) - 1)),
        lambda: (x**2, lambda n: draw(n) ** 2),
        lambda: (dk.exp(x / 8), lambda n: np.exp(draw(n) / 8)),
        lambda: (dk.minimum(x, y), lambda n: np.minimum(draw(n), other(n))),
        lambda: (dk.maximum(x, y), lambda n: np.maximum(draw(n), other(n))),
        lambda: (dk.order_statistic(x, k=2, n=4), lambda n: np.sort(draw(4 * n).reshape(4, n), axis=0)[1]),
        lambda: (x + y, lambda n: draw(n) + other(n)),
        lambda: (x - y, lambda n: draw(n) - other(n)),
        lambda: (dk.Compound(dk.Poisson(1.5), x), compound),
    ]
    return choices[rng.integers(len(choices))]()


def check_model(dist, draw, refused=()):
    dk.testing.check(dist, refused=refused)
    draws, x = np.sort(np.errstate(over="ignore")(draw)(DRAWS)), dist.ppf(np.linspace(0.01, 0.99, 25))
    x = x + 1e-9 * (1 + np.abs(x))  # past an atom, however its draws were rounded
    for count, p in zip(draws.searchsorted(x, side="right"), dist.cdf(x), strict=True):
        assert stats.binomtest(int(count), DRAWS, p).pvalue > 1e-8, f"{dist!r} disagrees with its simulation"


if __name__ == "__main__":
    failed = []
    for seed in range(*map(int, sys.argv[1:])):
        start = time.perf_counter()
        try:
            check_model(*model(np.random.default_rng(seed), 3))
            print(seed, "passes", f"{time.perf_counter() - start:.1f} s", flush=True)
        except (AssertionError, dk.NumericalError) as error:
            print(seed, "FAILS", error, flush=True)
            failed.append(seed)
    sys.exit(f"failed, or left a comparison out: {failed}" if failed else 0)
