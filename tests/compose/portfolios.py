"""Random portfolios and sums against references that share no code with distkit.

As a script it tries many, and counts the outcomes: python -m tests.compose.portfolios [FIRST] STOP
"""

import collections
import itertools
import math
import sys
import time

import numpy as np
from scipy import fft, special, stats

import distkit as dk

TAILS = [0.3, 0.05, 5e-3, 1e-4, 1e-6, 2e-9]


def size(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_line(rng, most):
    """A mean count, a negative binomial's shape (inf for Poisson), a lognormal, and deductibles and limits."""
    mu = rng.uniform(7, 10)
    unit = 10 ** round(mu / math.log(10))
    terms = [(unit * rng.choice([0, 0, 0.1, 0.5, 1]), unit * rng.choice([4, 10, 20, 50, 100])) for _ in range(6)]
    shape = math.inf if rng.random() < 0.5 else size(rng, 2, 50)
    return size(rng, 0.01, most), shape, mu, rng.uniform(0.6, 2), terms[: rng.choice([1, 1, 2, 6])]


def as_distribution(line):
    mean, shape, mu, sigma, terms = line
    count = dk.Poisson(mean) if shape == math.inf else dk.NegativeBinomial(successes=shape, p=shape / (shape + mean))
    return dk.Compound(count, dk.Mixture([dk.clip(dk.LogNormal(mu=mu, sigma=sigma) - d, 0, top) for d, top in terms]))


def lattice_tail(lines, step, nodes):
    """P(S > x) halfway between the nodes, with each claim rounded so as to keep its mean."""
    tilt, logs = np.exp(np.arange(nodes) * (8 / nodes)), 0
    turn = np.expm1((8 - 2j * np.pi * np.arange(nodes // 2 + 1)) / nodes)
    points, weights = np.polynomial.legendre.leggauss(6)
    for mean, shape, mu, sigma, terms in lines:
        tails = np.zeros(nodes)
        for d, top in terms:
            x = d + step * (np.arange(round(top / step))[:, None] + (points + 1) / 2)
            means = special.ndtr((mu - np.log(x)) / sigma) @ weights / 2
            if not d:  # the first cell is not smooth
                z = (math.log(step) - mu) / sigma
                means[0] = special.ndtr(-z) + math.exp(mu + sigma**2 / 2) * special.ndtr(z - sigma) / step
            tails[: means.size] += means / len(terms)
        less_one = mean * turn * fft.rfft(tails * tilt)
        logs = logs + (less_one if shape == math.inf else -shape * special.log1p(-less_one / shape))
    masses = fft.irfft(np.exp(logs), nodes) / tilt
    return np.cumsum(masses[:0:-1])[::-1]


def portfolio_reference(lines, x, reach):
    """Each x moved onto a node that is off every kink; sf there and its error; and the stop-loss and its error."""
    unit = min(top for *_, terms in lines for _, top in terms) / 4
    step = unit * 2.0 ** min(math.ceil(math.log2(reach / unit / 2**18)), -3)
    nodes = 2 ** math.ceil(math.log2(reach / step))
    index = np.maximum(np.rint(x / step / 2).astype(int) * 2 + 1, 1)
    values = []
    for k in (1, 2, 4):
        tails = lattice_tail(lines, step / k, nodes * k)
        values.append(
            [(tails[index * k - 1] + tails[index * k]) / 2, np.cumsum(tails[::-1])[::-1][index * k] * step / k]
        )
    first, second = ((4 * np.array(fine) - rough) / 3 for rough, fine in itertools.pairwise(values))
    return index * step, second, np.abs(second - first)


def portfolio_checks(seed):
    """For each question: a label, a function that asks it, the answer, the reference's error, and the tolerance."""
    rng = np.random.default_rng(seed)
    count = rng.choice([1, 1, 1, 3, 10])
    lines = [random_line(rng, 3000 / count) for _ in range(count)]
    total = sum(map(as_distribution, lines))
    tails = np.array([p for p in TAILS if p < 0.9 * total.sf(0)])
    largest = max(top for *_, terms in lines for _, top in terms)
    quantiles = total.isf(tails)
    x, (sf, stop_loss), (sf_error, loss_error) = portfolio_reference(lines, quantiles, 4 * quantiles[-1] + 4 * largest)
    many = total.sf(np.resize(x, 20))
    for k, at in enumerate(x.tolist()):
        yield f"sf({at})", lambda at=at: total.sf(at), sf[k], sf_error[k] + 3e-16, 1e-6
        yield f"sf({at}) in an array", lambda k=k: many[k], sf[k], sf_error[k] + 3e-16, 1e-6
    for k in range(min(x.size, 4))[::3]:
        yield f"stop-loss at {x[k]}", lambda k=k: dk.clip(total - x[k], 0).mean(), stop_loss[k], loss_error[k], 1e-6
    k = min(2, x.size - 1)
    wanted, error = x[k] + stop_loss[k] / sf[k], (loss_error[k] + sf_error[k] * stop_loss[k] / sf[k]) / sf[k]
    yield f"shortfall at {1 - sf[k]}", lambda: total.expected_shortfall(1 - sf[k]), wanted, error, 1e-6


def sum_checks(seed):
    """Unlike gammas are a mixture of gammas with the least scale (Moschopoulos 1985), whose terms are all positive."""
    rng = np.random.default_rng(seed)
    count, unit = rng.choice([2, 3, 5, 12, 40]), size(rng, 1e-6, 1e6)
    shapes, scales = np.exp(rng.uniform(-1, 3, count)), unit * np.exp(rng.uniform(0, 2, count))
    sign, shift = rng.choice([1, 1, -1]), unit * rng.choice([0, 0, 7.5])
    total = sum(sign * dk.Gamma(shape=a, scale=s) for a, s in zip(shapes, scales, strict=True)) + shift
    k, masses = np.arange(8000), np.ones(1)
    for a, s in zip(shapes, scales, strict=True):
        masses = np.convolve(masses, stats.nbinom.pmf(k, a, scales.min() / s))[: k.size]
    terms = stats.gamma(shapes.sum() + k, scale=scales.min())
    for upper in (False, True):
        quantile, tail = (total.isf, total.sf) if upper else (total.ppf, total.cdf)
        for p in (0.3, 1e-3, 1e-7, 2e-12):
            x = quantile(p)
            y = sign * (x - shift)
            wanted, density = masses @ (terms.sf if upper == (sign > 0) else terms.cdf)(y), masses @ terms.pdf(y)
            rounding = 8 * density * math.ulp(x)
            yield f"{quantile.__name__}({p})", lambda p=p: p, wanted, rounding, 1e-8
            yield f"{tail.__name__}({x}) in an array", lambda x=x, f=tail: f([x] * 20)[0], wanted, rounding, 1e-8
            yield f"pdf({x})", lambda x=x: total.pdf(x), density, 1e3 * density * math.ulp(x) / y, 1e-8


def outcomes(checks):
    """'right', 'wrong', 'raised' or 'unknown', where the reference is too rough to tell, each with a description."""
    try:
        for label, ask, wanted, error, rtol in checks:
            got = ask()
            is_right = abs(got - wanted) <= rtol * wanted + 2 * error
            outcome = "wrong" if not is_right else "right" if error < rtol * wanted else "unknown"
            yield outcome, f"{label} is {got}, against {wanted} ± {error:.1g}"
    except dk.NumericalError as error:
        yield "raised", str(error)


if __name__ == "__main__":
    for kind in (portfolio_checks, sum_checks):
        counts, slowest = collections.Counter(), 0.0
        for seed in range(*map(int, sys.argv[1:])):
            start = time.perf_counter()
            for outcome, text in outcomes(kind(seed)):
                counts[outcome] += 1
                if outcome in ("wrong", "raised"):
                    print(kind.__name__, seed, outcome, text[-250:], flush=True)
            slowest = max(slowest, time.perf_counter() - start)
        print(kind.__name__, dict(counts), f"slowest, with its reference: {slowest:.1f} s", flush=True)
