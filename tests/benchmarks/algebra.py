"""Sums, compounds and products, from construction to the first quantile: python -m tests.benchmarks.algebra

It needs the peers: pip install aggregate openturns. An error is that of the tail beyond the 0.995 quantile, relative.
"""

import functools
import math
import operator
import tracemalloc

import numpy as np
import openturns as ot
from aggregate import build
from scipy import stats

import distkit as dk
from tests.benchmarks.run import race
from tests.compose.portfolios import as_distribution, portfolio_reference

P, TAIL = 0.995, 0.005
rng = np.random.default_rng(7)


def report(job, ours, peer, true_sf):
    """`ours` and `peer` each build the law and give its quantile."""
    times = race(ours, peer, repeats=3)
    tracemalloc.start()
    answer, peak = ours(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    errors = [abs(true_sf(each) / TAIL - 1) if true_sf else math.nan for each in (answer, peer())]
    print(
        f"{job:<44}{1e3 * times[0]:8.1f}{errors[0]:8.0e}{1e3 * times[1]:9.1f}{errors[1]:8.0e}"
        f"{times[1] / times[0]:8.2f}x{peak / 1e6:7.0f}",
        flush=True,
    )


def compounds():
    for mean in (10, 100, 1000, 10000):
        for limits in (1, 6):
            for shape in (math.inf, rng.uniform(3, 30)):
                mu, sigma = rng.uniform(7.5, 9.5), rng.uniform(1, 2)
                tops = rng.choice([1e5, 2e5, 5e5, 1e6, 2e6, 5e6], limits, replace=False).tolist()
                line = mean, shape, mu, sigma, [(0.0, top) for top in tops]
                count = "poisson" if shape == math.inf else f"mixed gamma {shape**-0.5}"
                claims, caps = " ".join([str(mean / limits)] * limits), " ".join(map(str, tops))
                program = f"agg A [{claims}] claims [{caps}] xs 0 sev {math.exp(mu)} * lognorm {sigma} {count}"

                def true_sf(q):
                    """The reference is known on its nodes, and the short way from there is taken from the density."""
                    (x,), ((sf,), _), _ = portfolio_reference([line], np.array([q]), 4 * q + 4 * max(tops))
                    return sf + (x - q) * as_distribution(line).pdf((x + q) / 2)

                job = f"{mean} claims, {count.split()[0]}, {limits} limits"
                report(job, lambda: as_distribution(line).ppf(P), lambda: build(program).q(P), true_sf)


def sums():
    for count in (12, 30, 60):
        normals = rng.uniform([0, 0.2], [2, 0.8], (count // 2, 2)).tolist()
        weibulls = rng.uniform([1, 1], [8, 4], (count // 2, 2)).tolist()

        def ours():
            terms = [dk.LogNormal(mu=mu, sigma=sigma) for mu, sigma in normals]
            return sum(terms + [dk.Weibull(scale=scale, shape=shape) for scale, shape in weibulls])

        def peer():
            terms = [ot.LogNormal(*each) for each in normals] + [ot.WeibullMin(*each) for each in weibulls]
            return ot.LinearCombinationDistribution(terms).computeQuantile(P)[0]

        # The reference is the other method, numeric convolution, which shares no step with the FFT.
        report(f"Sum of {count} terms", lambda: ours().ppf(P), peer, ours()._by_convolution().sf)


def bernoullis():
    chances = rng.random(2000)
    report(
        "Sum of 2,000 Bernoullis",
        lambda: sum(map(dk.Bernoulli, chances)).ppf(P),
        lambda: np.cumsum(stats.poisson_binom.pmf(np.arange(2001), chances)).searchsorted(P),
        None,
    )


def pairs():
    shape, scale = rng.uniform(2, 5, 2)
    for operation, inverse in (
        (operator.add, operator.sub),
        (operator.mul, operator.truediv),
        (operator.truediv, operator.mul),
    ):

        def true_sf(q):
            tail = functools.partial(stats.gamma.sf, a=shape)
            return stats.weibull_min(3, scale=scale).expect(lambda y: tail(inverse(q, y)), epsabs=0, epsrel=1e-12)

        report(
            f"Gamma and Weibull, {operation.__name__}",
            lambda: operation(dk.Gamma(shape=shape), dk.Weibull(scale=scale, shape=3)).ppf(P),
            lambda: operation(ot.Gamma(shape, 1), ot.WeibullMin(scale, 3)).computeQuantile(P)[0],
            true_sf,
        )


if __name__ == "__main__":
    print(f"{'':<44}{'ms':>8}{'error':>8}{'peer ms':>9}{'error':>8}{'ratio':>9}{'MB':>7}")
    for section in (compounds, sums, pairs, bernoullis):
        section()
