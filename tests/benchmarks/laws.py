"""Every family, derived distribution and composition at random parameters, each with its peers."""

import math
from collections.abc import Callable
from functools import cache

import attrs
import numpy as np
from scipy import special, stats
from scipy.stats import sampling

import distkit as dk


@attrs.frozen
class Case:
    """Each field but the name builds its object anew. `numpy` takes a generator and a size."""

    name: str
    ours: Callable
    frozen: Callable | None = None
    modern: Callable | None = None
    numpy: Callable | None = None
    unuran: Callable | None = None
    #: Whether the cdf and the quantile are elementary, which raises their targets.
    elementary: bool = False


_modern_class = cache(stats.make_distribution)
_ELEMENTARY = {
    *(dk.Uniform, dk.Exponential, dk.Pareto, dk.Weibull, dk.Cauchy, dk.Laplace, dk.Logistic, dk.Gumbel, dk.Rayleigh),
    *(dk.Triangular, dk.LogUniform, dk.Lomax, dk.GeneralizedPareto, dk.GEV, dk.LogLogistic, dk.Burr),
}


def _family(family, parameters, legacy, shapes=(), loc=0, scale=1, *, numpy=None, modern=None):
    def converted():
        names = legacy.shapes.replace(",", " ").split() if legacy.shapes else ()
        law = _modern_class(legacy)(**dict(zip(names, shapes, strict=True)))
        law = law if scale == 1 else scale * law
        return law + loc if loc else law

    def frozen():
        return legacy(*shapes, loc=loc, **({} if scale == 1 else {"scale": scale}))

    return Case(
        family.__name__,
        lambda: family(**parameters),
        legacy and frozen,
        modern or (legacy and converted),
        numpy,
        elementary=family in _ELEMENTARY,
    )


def families(rng):
    def size(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    m, s, a, b, p = rng.uniform(-5, 5), size(0.1, 30), size(0.5, 20), size(0.5, 20), rng.uniform(0.05, 0.95)
    n, rate, xi, t, spread = int(size(5, 500)), size(0.5, 500), rng.uniform(-0.4, 0.4), rng.random(), size(0.2, 2)
    located, span = {"loc": m, "scale": s}, {"low": m, "high": m + s}
    peaked, shaped, stretched = span | {"peak": m + t * s}, {"shape": a, "scale": s}, located | {"xi": xi}
    weights, edges, values = rng.random(n), np.cumsum(rng.random(n + 1)), np.sort(rng.normal(m, s, n))
    shares = weights / weights.sum()
    f = _family
    # fmt: off
    return [
        f(dk.Uniform, span, stats.uniform, (), m, s, numpy=lambda g, k: g.uniform(m, m + s, k),
          modern=lambda: stats.Uniform(a=m, b=m + s)),
        f(dk.Normal, {"mu": m, "sigma": s}, stats.norm, (), m, s, numpy=lambda g, k: g.normal(m, s, k),
          modern=lambda: stats.Normal(mu=m, sigma=s)),
        f(dk.Exponential, {"rate": 1 / s}, stats.expon, (), 0, s, numpy=lambda g, k: g.exponential(s, k)),
        f(dk.Pareto, {"alpha": a, "scale": s}, stats.pareto, (a,), 0, s, numpy=lambda g, k: g.pareto(a, k)),
        f(dk.Gamma, shaped, stats.gamma, (a,), 0, s, numpy=lambda g, k: g.gamma(a, s, k)),
        f(dk.Beta, {"a": a, "b": b}, stats.beta, (a, b), numpy=lambda g, k: g.beta(a, b, k)),
        f(dk.LogNormal, {"mu": m, "sigma": spread}, stats.lognorm, (spread,), 0, math.exp(m),
          numpy=lambda g, k: g.lognormal(m, spread, k)),
        f(dk.StudentT, {"df": 2 * a}, stats.t, (2 * a,), numpy=lambda g, k: g.standard_t(2 * a, k)),
        f(dk.ChiSquared, {"df": 2 * b}, stats.chi2, (2 * b,), numpy=lambda g, k: g.chisquare(2 * b, k)),
        f(dk.F, {"df1": 2 * a, "df2": 2 * b}, stats.f, (2 * a, 2 * b), numpy=lambda g, k: g.f(2 * a, 2 * b, k)),
        f(dk.Weibull, shaped, stats.weibull_min, (a,), 0, s, numpy=lambda g, k: g.weibull(a, k)),
        f(dk.Cauchy, located, stats.cauchy, (), m, s, numpy=lambda g, k: g.standard_cauchy(k)),
        f(dk.Laplace, located, stats.laplace, (), m, s, numpy=lambda g, k: g.laplace(m, s, k)),
        f(dk.Logistic, located, stats.logistic, (), m, s, numpy=lambda g, k: g.logistic(m, s, k),
          modern=lambda: s * stats.Logistic() + m),
        f(dk.Gumbel, located, stats.gumbel_r, (), m, s, numpy=lambda g, k: g.gumbel(m, s, k)),
        f(dk.Rayleigh, {"scale": s}, stats.rayleigh, (), 0, s, numpy=lambda g, k: g.rayleigh(s, k)),
        f(dk.Triangular, peaked, stats.triang, (t,), m, s, numpy=lambda g, k: g.triangular(m, m + t * s, m + s, k)),
        f(dk.PERT, peaked, stats.beta, (1 + 4 * t, 5 - 4 * t), m, s),
        f(dk.LogUniform, {"low": s, "high": s * (1 + a)}, stats.loguniform, (s, s * (1 + a))),
        f(dk.Lomax, {"alpha": a, "scale": s}, stats.lomax, (a,), 0, s, numpy=lambda g, k: g.pareto(a, k)),
        f(dk.GeneralizedPareto, stretched, stats.genpareto, (xi,), m, s),
        f(dk.GEV, stretched, stats.genextreme, (-xi,), m, s),
        f(dk.LogLogistic, shaped, stats.fisk, (a,), 0, s),
        f(dk.Burr, {"c": a, "k": b, "scale": s}, stats.burr12, (a, b), 0, s),
        f(dk.InverseGamma, shaped, stats.invgamma, (a,), 0, s),
        f(dk.InverseGaussian, {"mu": a, "shape": b}, stats.invgauss, (a / b,), 0, b,
          numpy=lambda g, k: g.wald(a, b, k)),
        f(dk.SkewNormal, located | {"alpha": 10 * xi}, stats.skewnorm, (10 * xi,), m, s),
        f(dk.VonMises, {"kappa": a}, stats.vonmises_line, (a,), numpy=lambda g, k: g.vonmises(0, a, k)),
        f(dk.Metalog, {"coefficients": [m, s, xi * s]}, None),
        Case("Histogram", lambda: dk.Histogram(edges=edges, weights=weights),
             lambda: stats.rv_histogram((weights, edges), density=False)),
        Case("Empirical", lambda: dk.Empirical(values, weights), lambda: stats.rv_discrete(values=(values, shares)),
             numpy=lambda g, k: g.choice(values, k, p=shares)),
        Case("Categorical", lambda: dk.Categorical(weights), lambda: stats.rv_discrete(values=(range(n), shares)),
             numpy=lambda g, k: g.choice(n, k, p=shares)),
        f(dk.Bernoulli, {"p": p}, stats.bernoulli, (p,), numpy=lambda g, k: g.binomial(1, p, k)),
        f(dk.Geometric, {"p": p / 2}, stats.geom, (p / 2,), numpy=lambda g, k: g.geometric(p / 2, k)),
        f(dk.Binomial, {"n": n, "p": p}, stats.binom, (n, p), numpy=lambda g, k: g.binomial(n, p, k),
          modern=lambda: stats.Binomial(n=n, p=p)),
        f(dk.Poisson, {"rate": rate}, stats.poisson, (rate,), numpy=lambda g, k: g.poisson(rate, k)),
        f(dk.NegativeBinomial, {"successes": n, "p": p}, stats.nbinom, (n, p),
          numpy=lambda g, k: g.negative_binomial(n, p, k)),
        f(dk.Hypergeometric, {"good": 2 * n, "bad": 3 * n, "draws": n}, stats.hypergeom, (5 * n, 2 * n, n),
          numpy=lambda g, k: g.hypergeometric(2 * n, 3 * n, n, k)),
        f(dk.BetaBinomial, {"n": n, "a": a, "b": b}, stats.betabinom, (n, a, b)),
        f(dk.DiscreteUniform, {"low": 1, "high": n}, stats.randint, (1, n + 1),
          numpy=lambda g, k: g.integers(1, n + 1, k)),
        f(dk.Zipf, {"s": 3 + a}, stats.zipf, (3 + a,), numpy=lambda g, k: g.zipf(3 + a, k)),
    ]
    # fmt: on


def derived(rng):
    """One formula each, given to distkit, to both of SciPy's APIs, and to UNU.RAN where it can take it."""
    c, q = rng.uniform(1.2, 4), rng.uniform(0.5, 0.95)

    def pdf(x):
        return c * x ** (c - 1) * np.exp(-(x**c))

    def logpdf(x):
        return math.log(c) + (c - 1) * np.log(x) - x**c

    def cdf(x):
        return -np.expm1(-(x**c))

    def pmf(k):
        return q**k / k / -math.log1p(-q)

    def peers(base=stats.rv_continuous, low=0, **hooks):
        def as_method(function):
            return lambda self, x: function(x)

        legacy = type("Legacy", (base,), {"_" + name: as_method(f) for name, f in hooks.items()})
        methods = {name: lambda self, x, unused, f=f: f(x) for name, f in hooks.items()}
        described = {
            "__make_distribution_version__": "1.16.0",
            "parameters": {"unused": (0, 2)},
            "support": (0, math.inf),
        }
        modern = "pdf" in hooks and stats.make_distribution(type("Modern", (), methods | described)())
        return lambda: legacy(a=low), modern and (lambda: modern(unused=1))

    def pinv():
        holder = type("Density", (), {"pdf": staticmethod(lambda x: float(pdf(x)))})()
        return sampling.NumericalInversePolynomial(holder, domain=(0, math.inf), center=1, u_resolution=1e-12)

    half_line = (0, math.inf)
    return [
        Case("from_pdf", lambda: dk.from_pdf(pdf, half_line), *peers(pdf=pdf), unuran=pinv),
        Case("from_logpdf", lambda: dk.from_logpdf(logpdf, half_line), *peers(pdf=pdf, logpdf=logpdf), unuran=pinv),
        Case("from_cdf", lambda: dk.from_cdf(cdf, half_line), *peers(cdf=cdf)),
        Case("from_ppf", lambda: dk.from_ppf(lambda p: (-np.log1p(-p)) ** (1 / c), half_line)),
        Case("from_pmf", lambda: dk.from_pmf(pmf, (1, math.inf)), *peers(stats.rv_discrete, 1, pmf=pmf)),
    ]


def compositions(rng):
    """Those that SciPy lacks are timed alone, or against the law that they come to."""
    m, s, a, rate = rng.uniform(-1, 1), rng.uniform(0.5, 2), rng.uniform(1, 8), rng.uniform(2, 20)
    low, high, parts = rng.uniform(-2, 0), rng.uniform(0.5, 3), rng.uniform((-6, 0.3), (6, 2), (3, 2)).tolist()
    shares, k = rng.dirichlet([3, 3, 3]), int(rng.integers(2, 9))

    def ours():
        return dk.Normal(m, s)

    def theirs():
        return stats.Normal(mu=m, sigma=s)

    def gamma():
        return _modern_class(stats.gamma)(a=a)

    # fmt: off
    return [
        Case("truncate", lambda: dk.truncate(ours(), low, high),
             lambda: stats.truncnorm((low - m) / s, (high - m) / s, m, s), lambda: stats.truncate(theirs(), low, high)),
        Case("Mixture", lambda: dk.Mixture([dk.Normal(*part) for part in parts], shares), None,
             lambda: stats.Mixture([stats.Normal(mu=mu, sigma=sigma) for mu, sigma in parts], weights=shares)),
        Case("affine", lambda: s * dk.Gamma(shape=a) + m, lambda: stats.gamma(a, m, s), lambda: s * gamma() + m),
        Case("exp", lambda: dk.exp(ours()), None, lambda: stats.exp(theirs())),
        Case("log", lambda: dk.log(dk.Gamma(shape=a)), lambda: stats.loggamma(a), lambda: stats.log(gamma())),
        Case("abs", lambda: abs(ours()), lambda: stats.foldnorm(abs(m) / s, 0, s), lambda: stats.abs(theirs())),
        Case("power", lambda: dk.Gamma(shape=a) ** s, None, lambda: gamma() ** s),
        Case("reciprocal", lambda: 1 / dk.Gamma(shape=a), None, lambda: 1 / gamma()),
        Case("transform", lambda: dk.transform(ours(), special.expit, special.logit),
             lambda: stats.johnsonsb(-m / s, 1 / s)),
        Case("order_statistic", lambda: dk.order_statistic(ours(), k=k, n=10), None,
             lambda: stats.order_statistic(theirs(), r=k, n=10)),
        Case("maximum", lambda: dk.maximum(ours(), ours()), None, lambda: stats.order_statistic(theirs(), r=2, n=2)),
        Case("sum", lambda: ours() + dk.Exponential(rate=1 / a), lambda: stats.exponnorm(a / s, m, s)),
        Case("lattice sum", lambda: dk.Poisson(rate) - dk.Poisson(a), lambda: stats.skellam(rate, a)),
        Case("clip", lambda: dk.clip(ours(), low, high)),
        Case("Compound", lambda: dk.Compound(dk.Poisson(rate), dk.Gamma(shape=a))),
    ]
    # fmt: on
