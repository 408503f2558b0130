"""Time distkit beside its peers, set-up included: python tests/benchmarks/run.py [SECTION ...]"""

import compileall
import importlib.util
import itertools
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special, stats
from scipy.stats import sampling

import distkit as dk

sys.path.insert(0, str(Path(__file__).parents[2]))  # so that it also runs as a plain script
from tests.examples import ORDINARY

MILLION = 10**6
rng = np.random.default_rng(0)


def race(ours, peer, *, repeats=5, calls=1):
    """The best time of each, taking turns so that a busy moment hits both."""
    best = [np.inf, np.inf]
    for _ in range(repeats):
        for index, job in enumerate((ours, peer)):
            start = time.perf_counter()
            for _ in range(calls):
                job()
            best[index] = min(best[index], (time.perf_counter() - start) / calls)
    return best


def row(job, count, times, target=None):
    ours, peer = (seconds / count * 1e9 for seconds in times)
    verdict = "" if target is None else f"{target:5g}x {'' if peer / ours >= target else 'MISSED'}"
    print(f"  {job:<58}{ours:12.1f}{peer:12.1f}{peer / ours:9.2f}x {verdict}", flush=True)


def heading(title, peer):
    print(f"\n{title:<60}{'distkit ns':>12}{peer:>12}{'ratio':>10} target")


# A new distribution for every call, so that set-up counts; NumPy's call; the target for 10 million draws.
DRAWS = [
    (lambda: dk.Uniform(2, 5), lambda n: rng.uniform(2, 5, n), 0.9),
    (lambda: dk.Exponential(rate=0.5), lambda n: rng.exponential(2, n), 0.9),
    (lambda: dk.Normal(), lambda n: rng.standard_normal(n), 2),
    (lambda: dk.Normal(1, 2), lambda n: rng.normal(1, 2, n), 2),
    *((lambda a=a: dk.Gamma(shape=a, scale=3), lambda n, a=a: rng.gamma(a, 3, n), 2) for a in (0.05, 0.7, 1, 2.5, 900)),
    *((lambda a=a: dk.Pareto(alpha=a), lambda n, a=a: rng.pareto(a, n), 2) for a in (0.6, 2.5)),
    *((lambda p=p: dk.Geometric(p), lambda n, p=p: rng.geometric(p, n), 2) for p in (0.9, 0.2, 3e-3, 1e-6)),
    *(
        (lambda a=a, b=b: dk.Beta(a, b), lambda n, a=a, b=b: rng.beta(a, b, n), 4)
        for a, b in ((2, 5), (0.5, 0.5), (0.3, 4.2), (200.5, 50.2))
    ),
]


def quantiles():
    heading("ppf of 2 million values", "scipy.stats")
    p = rng.random(2 * MILLION)
    pairs = [(lambda a=a: dk.Gamma(shape=a), stats.gamma(a)) for a in (0.05, 1, 2.5, 900)]
    pairs += [(lambda s=s: dk.Beta(*s), stats.beta(*s)) for s in ((2, 5), (0.5, 0.5), (0.3, 4.2), (200.5, 50.2))]
    for make, peer in pairs:
        row(repr(make()), p.size, race(lambda: make().ppf(p), lambda: peer.ppf(p), repeats=2), 25)


def draws():
    heading("10 million draws", "NumPy")
    size = 10 * MILLION
    for make, peer, target in DRAWS:
        row(repr(make()), size, race(lambda: make().sample(size, rng=rng), lambda: peer(size)), target)


def small():
    heading("1,000 draws from an existing distribution", "NumPy")
    for make, peer, _ in DRAWS:
        dist = make()
        row(repr(dist), 1000, race(lambda: dist.sample(1000, rng=rng), lambda: peer(1000), calls=500), 0.7)
    heading("One draw at a time through stream", "NumPy")
    for make, peer, _ in DRAWS:

        def streamed():
            draws = make().stream(rng)
            for _ in itertools.repeat(None, 200_000):
                next(draws)

        def called():
            for _ in itertools.repeat(None, 200_000):
                peer(None)

        row(repr(make()), 200_000, race(streamed, called, repeats=3), 4)


def strategies():
    for size in (1, 1000, MILLION):
        heading(f"Inverters: Gamma(shape=2.5).ppf of {size:,} values", "scipy.stats")
        p, peer = rng.random(size), stats.gamma(2.5)
        for inverter in (None, dk.Bisection(), dk.Newton(), dk.Table()):
            times = race(lambda: dk.Gamma(shape=2.5, inverter=inverter).ppf(p), lambda: peer.ppf(p), repeats=2)
            row(repr(inverter), size, times)
    for size in (1000, 10 * MILLION):
        heading(f"Normal generators: {size:,} draws", "NumPy")
        for generator in (dk.BoxMuller(), dk.Polar(), dk.Ziggurat(), dk.Inversion()):
            dist = dk.Normal(generator=generator)
            row(
                repr(generator),
                size,
                race(lambda: dist.sample(size, rng=rng), lambda: rng.standard_normal(size)),
            )


# A density, its support, and a point in its bulk, which UNU.RAN needs and distkit is not told.
DENSITIES = {
    "normal": (lambda x: np.exp(-x * x / 2), (-np.inf, np.inf), 0),
    "Maxwell": (lambda x: x * x * np.exp(-x * x / 2), (0, np.inf), 1.4),
    "Cauchy": (lambda x: 1 / (1 + x * x), (-np.inf, np.inf), 0),
    "Gumbel": (lambda x: np.exp(-x - np.exp(-x)), (-np.inf, np.inf), 0),
    "lognormal": (lambda x: np.exp(-(np.log(x) ** 2) / 2) / x, (0, np.inf), 0.4),
    "Laplace at 0.3": (lambda x: np.exp(-abs(x - 0.3)), (-np.inf, np.inf), 0.3),
    "two normals": (lambda x: np.exp(-x * x / 2) + np.exp(-((x - 5) ** 2)), (-np.inf, np.inf), 0),
    "semicircle": (lambda x: np.sqrt((1 - x) * (1 + x)), (-1, 1), 0),
    "ripple": (lambda x: 1.5 + np.sin(9 * x), (0, 5), 2),
    "hyperbolic": (lambda x: np.exp(-np.hypot(1, x) + x / 2), (-np.inf, np.inf), 0.6),
}


def _pinv(density, support, center):
    def pdf(_, x):
        return density(x) if x > 0 or support[0] < 0 else 0.0

    holder = type("Density", (), {"pdf": pdf})()
    with np.errstate(all="ignore"):
        return sampling.NumericalInversePolynomial(
            holder, domain=support, center=center, u_resolution=1e-12, random_state=rng
        )


def densities():
    for size, target in ((10 * MILLION, 2), (1000, 1)):
        heading(f"From a density to {size:,} draws", "PINV")
        for name, (f, support, center) in DENSITIES.items():
            times = race(
                lambda: dk.from_pdf(f, support).sample(size, rng=rng),
                lambda: _pinv(f, support, center).rvs(size),
                repeats=3,
            )
            row(name, size, times, target)
    built = {name: (dk.from_pdf(*case[:2]), _pinv(*case)) for name, case in DENSITIES.items()}
    heading("Density only, once set up: ppf of 2 million values", "PINV")
    p = rng.random(2 * MILLION)
    for name, (dist, peer) in built.items():
        row(name, p.size, race(lambda: dist.ppf(p), lambda: peer.ppf(p)), 2)
    for size in (MILLION, 1):
        heading(f"Density only, once set up: cdf of {size:,} values", "PINV")
        for name, (dist, peer) in built.items():
            x = dist.sample(size if size > 1 else None, rng=rng)
            row(
                name,
                size,
                race(lambda: dist.cdf(x), lambda: peer.cdf(x), repeats=2, calls=1 if size > 1 else 200),
            )


def masses():
    heading("From a mass function to 10 million draws", "alias urn")
    size, weights = 10 * MILLION, rng.random(100_000)
    cases = {
        "logarithmic": (lambda k: 0.5**k / k, (1, 200)),
        "Poisson(4000)": (lambda k: np.exp(k * np.log(4000) - 4000 - special.gammaln(k + 1)), (0, 8000)),
        "Zipf(1.5) to 10,000": (lambda k: k**-1.5, (1, 10_000)),
        "1,000 random weights": (lambda k: weights[k.astype(int)], (0, 999)),
        "100,000 random weights": (lambda k: weights[k.astype(int)], (0, 99_999)),
    }
    for name, (f, (low, high)) in cases.items():

        def peer():
            return sampling.DiscreteAliasUrn(f(np.arange(low, high + 1.0)), random_state=rng).rvs(size)

        row(name, size, race(lambda: dk.from_pmf(f, (low, high)).sample(size, rng=rng), peer, repeats=3), 2)


def counts():
    heading("Poisson, binomial and lognormal", "peer")
    p, size = rng.random(2 * MILLION), 10 * MILLION
    cases = [(lambda r=r: dk.Poisson(r), stats.poisson(r), lambda r=r: rng.poisson(r, size)) for r in (3, 400)]
    cases.append((lambda: dk.Binomial(100, 0.3), stats.binom(100, 0.3), lambda: rng.binomial(100, 0.3, size)))
    for make, peer, peer_draws in cases:
        row(f"{make()!r} ppf", p.size, race(lambda: make().ppf(p), lambda: peer.ppf(p), repeats=1), 100)
        row(f"{make()!r} draws", size, race(lambda: make().sample(size, rng=rng), peer_draws), 5)
    times = race(lambda: dk.LogNormal(mu=1, sigma=0.7).sample(size, rng=rng), lambda: rng.lognormal(1, 0.7, size))
    row("LogNormal(mu=1.0, sigma=0.7) draws", size, times, 2)


def composition():
    heading("Composition", "scipy.stats")
    p, size = rng.random(2 * MILLION), 10 * MILLION
    for low, high in ((-1, 2), (9, 10)):
        times = race(
            lambda: dk.truncate(dk.Normal(), low, high).ppf(p),
            lambda: stats.truncate(stats.Normal(), low, high).icdf(p),
            repeats=2,
        )
        row(f"Normal on [{low}, {high}]: ppf of 2 million", p.size, times, 2)
    for parts in ([(0, 1), (2, 0.5), (5, 2)], [(-8, 1), (0, 0.3), (9, 2)]):

        def ours():
            return dk.Mixture([dk.Normal(*part) for part in parts], [0.5, 0.3, 0.2])

        def peer():
            return stats.Mixture([stats.Normal(mu=mu, sigma=sigma) for mu, sigma in parts], weights=[0.5, 0.3, 0.2])

        row(
            f"Normals {parts}: ppf of 2 million",
            p.size,
            race(lambda: ours().ppf(p), lambda: peer().icdf(p), repeats=1),
            50,
        )
        row(
            "The same: 10 million draws",
            size,
            race(lambda: ours().sample(size, rng=rng), lambda: peer().sample(size, rng=rng), repeats=3),
            2,
        )

    def nested(depth):
        return dk.Normal() if not depth else 0.5 * nested(depth - 1) + dk.Exponential(rate=depth)

    print("\nMilliseconds to the first quantile, and to the first 1,000")
    claim = dk.clip(dk.LogNormal(mu=8, sigma=1.5) - 500, 0, 1e6)
    models = {
        "Normal + Exponential": lambda: dk.Normal() + dk.Exponential(rate=1),
        "LogNormal + LogNormal": lambda: dk.LogNormal(mu=0, sigma=2) + dk.LogNormal(mu=0, sigma=1),
        "Twelve uniforms": lambda: sum(dk.Uniform() for _ in range(12)),
        "Sums nested 4 deep": lambda: nested(4),
        "Sums nested 8 deep": lambda: nested(8),
        "Twelve claims a year, with a deductible and a limit": lambda: dk.Compound(dk.Poisson(12), claim),
        "The same with 100,000 claims a year": lambda: dk.Compound(dk.Poisson(1e5), claim),
    }
    for name, make in models.items():
        one, many = race(lambda: make().ppf(0.995), lambda: make().ppf(p[:1000]), repeats=2)
        print(f"  {name:<58}{1e3 * one:12.0f}{1e3 * many:12.0f}", flush=True)


def simulation():
    heading("40 million draws on two workers", "one worker")
    size = 40 * MILLION
    for dist in (dk.Normal(), dk.Gamma(shape=2.5), dk.Poisson(30), dk.from_pdf(lambda x: np.exp(-(x**4)))):
        row(repr(dist), size, race(lambda: dist.sample(size, workers=2), lambda: dist.sample(size)), 1.6)

    heading("Batch: one draw each from a million distributions", "NumPy")
    a, b, n = rng.uniform(0.5, 20, MILLION), rng.uniform(0.5, 20, MILLION), rng.integers(1, 100, MILLION)
    p = a / 21
    cases = [
        (dk.Normal, {"mu": a, "sigma": b}, lambda: rng.normal(a, b)),
        (dk.Exponential, {"rate": a}, lambda: rng.exponential(a)),
        (dk.Gamma, {"shape": a, "scale": b}, lambda: rng.gamma(a, b)),
        (dk.Beta, {"a": a, "b": b}, lambda: rng.beta(a, b)),
        (dk.Poisson, {"rate": a}, lambda: rng.poisson(a)),
        (dk.Binomial, {"n": n, "p": p}, lambda: rng.binomial(n, p)),
    ]
    for family, parameters, peer in cases:
        row(family.__name__, MILLION, race(lambda: dk.Batch(family, **parameters).sample(rng=rng), peer), 0.8)

    heading("Gaussian copula, gamma and beta margins: 2 million rows", "scipy.stats")
    size, corr = 2 * MILLION, np.array([[1, 0.7], [0.7, 1]])

    def by_hand():
        u = stats.norm.cdf(np.linalg.cholesky(corr) @ rng.standard_normal((2, size)))
        return stats.gamma.ppf(u[0], 2.5), stats.beta.ppf(u[1], 2, 5)

    def joint():
        margins = {"a": dk.Gamma(shape=2.5), "b": dk.Beta(2, 5)}
        return dk.Joint(margins, copula=dk.GaussianCopula(corr)).sample(size, rng=rng)

    row("Joint", size, race(joint, by_hand, repeats=2), 10)

    print("\nestimate over 1e9 normal draws: seconds, and peak MB")
    for source in (None, dk.Sobol()):
        tracemalloc.start()
        start = time.perf_counter()
        dk.estimate(dk.Normal(), 10**9, rng=rng, source=source, workers=2)
        print(f"  {source!r:<58}{time.perf_counter() - start:12.1f}{tracemalloc.get_traced_memory()[1] / 1e6:12.1f}")
        tracemalloc.stop()


def catalogue():
    def against_numpy(size):
        return {
            dk.StudentT: lambda: rng.standard_t(5, size),
            dk.ChiSquared: lambda: rng.chisquare(3, size),
            dk.F: lambda: rng.f(4, 11, size),
            dk.Weibull: lambda: rng.weibull(1.5, size),
            dk.Cauchy: lambda: rng.standard_cauchy(size),
            dk.Laplace: lambda: rng.laplace(1, 3, size),
            dk.Logistic: lambda: rng.logistic(1, 3, size),
            dk.Gumbel: lambda: rng.gumbel(10, 3, size),
            dk.Rayleigh: lambda: rng.rayleigh(2, size),
            dk.Triangular: lambda: rng.triangular(0, 1, 4, size),
            dk.Lomax: lambda: rng.pareto(5, size),
            dk.InverseGaussian: lambda: rng.wald(1.5, 4, size),
            dk.VonMises: lambda: rng.vonmises(0, 3, size),
            dk.NegativeBinomial: lambda: rng.negative_binomial(2.5, 0.3, size),
            dk.Hypergeometric: lambda: rng.hypergeometric(300, 700, 120, size),
            dk.DiscreteUniform: lambda: rng.integers(1, 8, size),
            dk.Zipf: lambda: rng.zipf(8.5, size),
            dk.Categorical: lambda: rng.choice(5, size, p=np.array([1, 0, 3, 2, 5]) / 11),
        }

    heading("10 million draws; the target holds where NumPy takes over 18 ns", "NumPy")
    size = 10 * MILLION
    for dist in ORDINARY:
        if peer := against_numpy(size).get(type(dist)):
            times = race(lambda: dist.with_inverter(None).sample(size, rng=rng), peer, repeats=2)
            row(repr(dist), size, times, 2 if times[1] / size > 18e-9 else None)

    heading("Student t ppf of 2 million values, and fit to 100,000", "scipy.stats")
    p = rng.random(2 * MILLION)
    for df in (5, 2.7):
        row(
            f"StudentT({df}) ppf",
            p.size,
            race(lambda: dk.StudentT(df).ppf(p), lambda: stats.t.ppf(p, df), repeats=2),
            25,
        )
    for family, peer in ((dk.Weibull, stats.weibull_min), (dk.Gamma, stats.gamma)):
        data = family(shape=2.5, scale=3).sample(100_000, rng=rng)
        row(f"{family.__name__} fit", data.size, race(lambda: dk.fit(family, data), lambda: peer.fit(data, floc=0)), 2)


def jit():
    table, size, p = dk.Table(jit=True), 10 * MILLION, rng.random(2 * MILLION)
    heading("Table(jit=True), once set up: ppf of 2 million values", "PINV")
    for name, case in DENSITIES.items():
        dist, peer = dk.from_pdf(*case[:2]).with_inverter(table), _pinv(*case)
        row(name, p.size, race(lambda: dist.ppf(p), lambda: peer.ppf(p)), 5)
    if not importlib.util.find_spec("mkl_random"):
        print("pip install mkl_random for the draws")
        return
    mkl = importlib.import_module("mkl_random").MKLRandomState(0, brng="SFMT19937")
    heading("Table(jit=True), once set up: 10 million draws", "mkl_random")
    pairs = [(dk.Gamma(shape=a), partial(mkl.standard_gamma, a), 2) for a in (0.4, 2.5, 30)]
    pairs += [(dk.Beta(*shapes), partial(mkl.beta, *shapes), 2) for shapes in ((2, 5), (0.6, 0.8), (40, 7))]
    for law, peer, target in [*pairs, (dk.Normal(), mkl.standard_normal, None)]:
        dist = law.with_inverter(table)
        row(repr(law), size, race(lambda: dist.sample(size, rng=rng), lambda: peer(size)), target)
    row("Normal(), with no table", size, race(lambda: dk.Normal().sample(size), lambda: mkl.standard_normal(size)))


def startup():
    """With compiled bytecode on both sides, as an installed package has."""
    compileall.compile_dir(Path(dk.__file__).parent, quiet=1)
    print(f"\n{'A whole process':<60}{'distkit ms':>12}{'SciPy ms':>12}{'ratio':>10} target")
    jobs = [
        ("import", "import distkit", "import scipy.stats", 2),
        ("and a normal cdf", "import distkit as d; d.Normal().cdf(1)", "import scipy.stats as s; s.norm.cdf(1)", None),
    ]
    for name, *programs, target in jobs:
        runs = (partial(subprocess.run, [sys.executable, "-c", program], check=True) for program in programs)
        row(name, MILLION, race(*runs), target)


def memory():
    print("\nMB beyond input and output, and MB kept afterwards")
    for size in (10 * MILLION, 100 * MILLION):
        p = rng.random(size, dtype=np.float32)
        jobs = {
            "Gamma ppf, float32": (dk.Gamma(shape=0.05), lambda d: d.ppf(p)),
            "Beta draws": (dk.Beta(2, 5), lambda d: d.sample(size, rng=rng)),
            "Normal draws": (dk.Normal(), lambda d: d.sample(size, rng=rng)),
            "Geometric draws, source": (
                dk.Geometric(2e-4),
                lambda d: d.sample(size, source=dk.PseudoRandom()),
            ),
            "Normal logsf": (dk.Normal(), lambda d: d.logsf(p)),
        }
        for name, (dist, job) in jobs.items():
            tracemalloc.start()
            output = job(dist).nbytes
            kept, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            print(f"  {name + f', {size:,}':<58}{(peak - output) / 1e6:12.1f}{kept / 1e6:12.1f}")


SECTIONS = {
    section.__name__: section
    for section in (
        quantiles,
        draws,
        small,
        strategies,
        densities,
        masses,
        counts,
        composition,
        simulation,
        catalogue,
        jit,
        startup,
        memory,
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
