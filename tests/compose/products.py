"""Random products and ratios against quadrature over SciPy's laws: `python -m tests.compose.products FIRST STOP`."""

import collections
import sys
import time
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import distkit as dk

TAILS = np.array([1e-12, 1e-9, 1e-6, 1e-3, 0.1, 0.4])
#: The tanh-sinh rule on [0, 1], which allows for a pole at either end.
_T = np.arange(-3.6, 3.61, 0.075)
_NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_T)))
_WEIGHTS = 0.075 * np.pi * np.cosh(_T) * _NODES * _NODES[::-1]


class Reference(NamedTuple):
    """Atoms, and the density of a SciPy law between `low` and `high`, times `weight`."""

    law: Any = None
    x: Any = ()
    masses: Any = ()
    weight: float = 1.0
    low: float = -np.inf
    high: float = np.inf

    def density(self, x):
        return self.weight * np.exp(self.law.logpdf(x)) * (x >= self.low) * (x <= self.high) if self.law else 0 * x

    def tail(self, x, upper):
        total = ((x[..., None] < np.asarray(self.x)) == upper) @ np.asarray(self.masses, float)
        if self.law:
            tail, end = (self.law.sf, self.high) if upper else (self.law.cdf, self.low)
            total = total + self.weight * (tail(x.clip(self.low, self.high)) - tail(end))
        return total

    def marks(self):
        if not self.law:
            return np.asarray(self.x, float)
        p = 10.0 ** -np.array([np.log10(2), 0.7, 1, 2, 3, 4, 6, 8, 10, 12, 14, 17, 20, 24, 30, 45, 60])
        quantiles = np.concatenate([self.law.ppf(p), self.law.isf(p), self.law.support(), self.x])
        return quantiles.clip(self.low, self.high)


def reference(first, second, divides, z, upper=None):
    """A tail of the product or the ratio at z, or with no `upper`, its density."""

    def given(y):
        x = z * y if divides else z / y
        if upper is None:
            return np.nan_to_num(first.density(x) * np.abs(y if divides else 1 / y))
        return np.where(y == 0, (z < 0) == upper, np.where(y > 0, first.tail(x, upper), first.tail(x, not upper)))

    total = given(np.asarray(second.x, float)) @ np.asarray(second.masses, float)
    if second.law:
        own, met = second.marks(), first.marks() / z if divides else z / first.marks()
        own = own[np.isfinite(own)]
        edges = np.concatenate([own, met, np.outer([-1, 0, 1], 100.0 ** np.arange(-40, 40)).flat])
        edges = np.unique(edges[np.isfinite(edges)].clip(own.min(), own.max()))
        y = edges[:-1, None] + np.diff(edges)[:, None] * _NODES
        total += np.nan_to_num(given(y) * second.density(y), posinf=0) @ _WEIGHTS @ np.diff(edges)
        if upper is None:
            for x, mass in zip(first.x, first.masses, strict=True):
                total += x and mass * second.density(np.array(x / z if divides else z / x)) * abs(
                    x / z**2 if divides else 1 / x
                )
    return total


def random_factor(rng, avoids_zero):
    a, b, scale = (float(f"{value:.3g}") for value in np.exp(rng.uniform([-1.2, 0, -5], [3, 2.5, 5])))
    loc = round(rng.normal(0, 2), 2) * scale
    counts, count = np.arange(200), stats.poisson(a)
    data = np.unique(rng.normal(1, 2, 12).round(2) + 0.005)
    claim = stats.lognorm(b / 6, scale=scale)
    choices = [
        lambda: (dk.Normal(loc, scale), Reference(stats.norm(loc, scale))),
        lambda: (dk.Normal(30 * b * scale, scale), Reference(stats.norm(30 * b * scale, scale))),
        lambda: (dk.Gamma(shape=a, scale=scale), Reference(stats.gamma(a, scale=scale))),
        lambda: (-dk.Weibull(shape=a, scale=scale), Reference(stats.weibull_max(a, scale=scale))),
        lambda: (dk.LogNormal(mu=np.log(scale), sigma=b / 6), Reference(claim)),
        lambda: (dk.Uniform(loc, loc + scale), Reference(stats.uniform(loc, scale))),
        lambda: (dk.Pareto(alpha=a, scale=scale), Reference(stats.pareto(a, scale=scale))),
        lambda: (dk.Beta(a, b), Reference(stats.beta(a, b))),
        lambda: (dk.Cauchy(loc, scale), Reference(stats.cauchy(loc, scale))),
        lambda: (dk.Laplace(loc, scale), Reference(stats.laplace(loc, scale))),
        lambda: (dk.Gumbel(loc, scale), Reference(stats.gumbel_r(loc, scale))),
        lambda: (dk.Empirical(data), Reference(None, data, np.full(data.size, 1 / data.size))),
        lambda: (dk.Poisson(a) + int(avoids_zero), Reference(None, counts + avoids_zero, count.pmf(counts))),
        lambda: (
            dk.clip(dk.LogNormal(mu=np.log(scale), sigma=b / 6), high=2 * scale),
            Reference(claim, [2 * scale], [claim.sf(2 * scale)], high=2 * scale),
        ),
        lambda: (
            dk.Mixture([float(avoids_zero), dk.Gamma(shape=a, scale=scale)], [0.3, 0.7]),
            Reference(stats.gamma(a, scale=scale), [float(avoids_zero)], [0.3], 0.7),
        ),
    ]
    return choices[rng.integers(len(choices))]()


def worst_error(seed):
    """The law for this seed, and its worst error as a share of what is allowed."""
    rng = np.random.default_rng(seed)
    divides = bool(rng.integers(2))
    (left, first), (right, second) = random_factor(rng, False), random_factor(rng, divides)
    dist, errors = left / right if divides else left * right, [(0.0, "")]

    def compare(what, value, z, upper, atol=0.0):
        # Either side of z, for an atom that the reference rounds otherwise, and for the conditioning.
        with np.errstate(all="ignore"):
            ends = [reference(first, second, divides, z + way * (3e-15 * abs(z) or 1e-290), upper) for way in (-1, 1)]
        miss = max(min(ends) - value, value - max(ends), 0) if np.isfinite(value + sum(ends)) else np.inf
        errors.append((miss / (1e-8 * max(ends) + atol + 1e-300), f"{what}: {value} at {z}, not {ends}"))

    for upper in (False, True):
        for p, z in zip(TAILS, (dist.isf if upper else dist.ppf)(TAILS), strict=True):
            compare("tail", dist.sf(z) if upper else dist.cdf(z), z, upper)
            compare("quantile", p, z, upper)
            if (first.law or second.law) and p > 1e-7 and not dist.pmf(z):
                compare("density", dist.pdf(z), z, None, 1e-12 * p / abs(z))
    if (first.law or second.law) and (size := np.abs(dist.ppf([0.1, 0.9])).max()):
        for z in size * np.array([1e-30, -1e-15, 1e-6]):
            compare("density near 0", dist.pdf(z), z, None, 1e-12 / size)
    return dist, *max(errors)


def main(first, stop):
    counts = collections.Counter(right=0, raised=0, wrong=0)
    for seed in range(first, stop):
        start = time.perf_counter()
        try:
            dist, error, where = worst_error(seed)
        except dk.NumericalError as refusal:
            counts["raised"] += 1
            print(f"{seed}: raised after {time.perf_counter() - start:.1f} s: {refusal}")
            continue
        counts["right" if error <= 1 else "wrong"] += 1
        if not error <= 1:
            print(f"{seed}: {dist!r} is {error:.2g} times too far out in its {where}")
    print(dict(counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
