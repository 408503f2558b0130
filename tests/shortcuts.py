"""Hold each quick way to an answer against the general one, on random laws with parameters over many decades.

As a script it tries many: python -m tests.shortcuts [FIRST] STOP
"""

import contextlib
import math
import pickle
import sys
from unittest import mock

import numpy as np

import distkit as dk
from distkit.distribution.law import Law
from distkit.distribution.plan import TableSizes
from distkit.distribution.scalars import Scalars, through_array

POINTS = ("pdf", "logpdf", "cdf", "sf", "logcdf", "logsf", "hazard")
SUMMARIES = ("mean", "var", "skewness", "kurtosis", "entropy")
#: Stands for the size from which a law uses its tables.
MANY = 256
TAILS = np.array([1e-200, 1e-30, 1e-9, 1e-4, 0.004, 0.02, 0.1, 0.3, 0.5])


def families(rng):
    def size(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    s, a, b, p, t = size(1e-9, 1e9), size(0.05, 2000), size(0.05, 2000), size(1e-4, 1), rng.choice([0, rng.random(), 1])
    m, xi, n = s * rng.choice([0, 1, -1]) * size(0.1, 100), rng.choice([1, -1]) * size(1e-4, 2), int(size(1, 3000))
    return [
        *(family(m, s) for family in (dk.Normal, dk.Cauchy, dk.Laplace, dk.Logistic, dk.Gumbel)),
        *(family(shape=a, scale=s) for family in (dk.Gamma, dk.Weibull, dk.LogLogistic, dk.InverseGamma)),
        *(family(alpha=a, scale=s) for family in (dk.Pareto, dk.Lomax)),
        *(family(xi=xi, loc=m, scale=s) for family in (dk.GEV, dk.GeneralizedPareto)),
        *(family(low=m, peak=m + t * s, high=m + s) for family in (dk.Triangular, dk.PERT)),
        *(dk.Uniform(m, m + s), dk.Exponential(rate=s), dk.Rayleigh(s), dk.LogUniform(s, s * (1 + a * b))),
        *(dk.Beta(a, b), dk.F(a, b), dk.StudentT(a), dk.Burr(c=a, k=b, scale=s), dk.VonMises(kappa=a)),
        dk.LogNormal(mu=math.log(s), sigma=size(0.01, 5)),
        dk.InverseGaussian(mu=s, shape=a * s),
        dk.SkewNormal(alpha=10 * xi, loc=m, scale=s),
        *(dk.Poisson(a), dk.Geometric(p), dk.Binomial(n, p), dk.NegativeBinomial(successes=a, p=p), dk.Zipf(1 + a)),
        *(dk.BetaBinomial(n, a, b), dk.Hypergeometric(good=n, bad=2 * n, draws=n // 2), dk.DiscreteUniform(-3, n)),
    ]


def composition(rng):
    pool = [
        dist for dist in families(rng) if isinstance(dist, dk.Continuous) and np.isfinite(dist.interval(0.999)).all()
    ]
    x, y = (pool[k] for k in rng.integers(len(pool), size=2))
    low, high = np.sort(x.ppf(rng.random(2) ** rng.choice([1, 8]))).tolist()
    spread = x.ppf(0.9) - x.ppf(0.1)
    choices = [
        lambda: dk.truncate(x, low, high),
        lambda: dk.truncate(x, low),
        lambda: dk.truncate(x, high=high),
        lambda: dk.Mixture([x, y], [3, 1]),
        lambda: dk.Mixture([x, x + 3 * spread]),
        lambda: -2 * x + high,
        lambda: abs(x - low),
        lambda: (x - low) ** 2,
        lambda: dk.exp((x - low) / spread / 20),
        lambda: 1 / dk.truncate(x - low, spread / 10),
        lambda: dk.minimum(x, x, x),
        lambda: dk.maximum(x, x * 1.5),
        lambda: dk.order_statistic(x, k=3, n=9),
    ]
    try:
        return choices[rng.integers(len(choices))]()
    except dk.ParameterError:  # bounds that hold no mass
        return x


@contextlib.contextmanager
def _no_shortcuts():
    with (
        mock.patch.object(Law, "_claim", return_value=None),
        mock.patch.object(Scalars, "method", lambda _, name, on_array, limit=0: through_array(on_array)),
    ):
        yield


def copy_of(dist):
    """An equal distribution, whose parts have no set-up either."""
    return pickle.loads(pickle.dumps(dist))


def disagreements(dist):
    """Between the usual answers and those with no scalar path, no claim to be smooth, and no table."""
    law = dist._dk_setup.law
    law.table_sizes = TableSizes(*(MANY if size < math.inf else size for size in law.table_sizes))
    with _no_shortcuts():
        slow = copy_of(dist)
        x = np.concatenate([slow.ppf(TAILS), slow.isf(TAILS), slow.ppf(np.linspace(0.001, 0.999, 30))])
        x = x[np.isfinite(x)]
        spread = np.ptp(slow.interval(0.5))
        wanted = {name: _or_none(getattr(slow, name), x) for name in POINTS}
        shaken = {name: _or_none(getattr(slow, name), _shaken(dist, x, spread)) for name in POINTS}
        p = np.append(TAILS, 1 - TAILS[2:])
        arguments = {"ppf": p, "isf": p, "ilogcdf": np.log(p), "ilogsf": np.log(p)}
        quantiles = {name: _or_none(getattr(slow, name), values) for name, values in arguments.items()}
        summaries = {name: _or_none(getattr(slow, name)) for name in SUMMARIES}
    # A refusal is reported too, since it would leave a method unchecked.
    for name, value in (wanted | quantiles | summaries).items():
        if value is None:
            yield f"{dist!r}: {name} raises without shortcuts"
    for name, values in wanted.items():
        if values is not None and shaken[name] is not None:
            doubt = np.fmax.reduce(np.abs(shaken[name] - values), initial=0.0) + 1e-12 * (name == "logpdf")
            yield from _compare(dist, name, x, values, doubt + 1e-300)
    for name, values in quantiles.items():
        if values is not None:
            near_zero = 1e-12 * spread * (dist.support[0] < 0 or bool(dist._dk_operands))
            yield from _compare(dist, name, arguments[name], values, near_zero + 1e-300)
    for name, value in summaries.items():
        got, unit = _or_none(getattr(dist, name)), {"mean": spread, "var": 0}.get(name, 1)
        if value is not None and not (got is not None and _agree(got, value, 2e-10, 2e-10 * unit)):
            yield f"{dist!r}: {name} is {got}, not {value}"


def _shaken(dist, x, spread):
    """Each x a few ulps to either side; in a composition, ulps of the values that pass through it."""
    size = np.abs(x) + (spread + abs(dist.median())) * bool(dist._dk_operands)
    return x + np.array([[-1], [1]]) * 2e-15 * size * (not dist._dk_lattice)


def _compare(dist, name, arguments, wanted, atol):
    method = getattr(dist, name)
    ways = {
        "scalar": lambda: [method(value) for value in arguments.tolist()],
        "array": lambda: method(arguments),
        "table": lambda: method(np.resize(arguments, MANY)),
    }
    for way, call in ways.items():
        if (got := _or_none(call)) is None:
            yield f"{dist!r}: {name} raises on a {way}"
        elif not (right := _agree(got := np.array(got[: arguments.size]), wanted, 1e-12, atol)).all():
            k = int(right.argmin())
            yield f"{dist!r}: {name}({arguments[k]}) on a {way} is {got[k]}, not {wanted[k]}"


def _agree(got, wanted, rtol, atol):
    return (got == wanted) | (np.abs(got - wanted) <= rtol * np.abs(wanted) + atol) | (np.isnan(got) & np.isnan(wanted))


def _or_none(method, *arguments):
    with contextlib.suppress(dk.NumericalError):
        return method(*arguments)


if __name__ == "__main__":
    np.seterr(all="ignore")
    for seed in range(*map(int, sys.argv[1:])):
        generator = np.random.default_rng(seed)
        for example in (*families(generator), *(composition(generator) for _ in range(15))):
            for text in disagreements(example):
                print(seed, text, flush=True)
