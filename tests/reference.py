"""Each family's density and tails in mpmath, and the comparison that allows for conditioning."""

import functools
import math
from types import SimpleNamespace

import mpmath as mp
import numpy as np

import distkit as dk

mp.mp.dps = 50
EPS = 2.0**-52


def _tail_by_quadrature(log_density, x, end, scale):
    """For shapes at which mpmath's series stall. `scale` is the length over which the density changes."""
    direction = 1 if end > x else -1
    steps = [x + direction * scale * k for k in (0, 1, 3, 8, 20, 45, 110)]
    steps = [step for step in steps if (end - step) * direction > 0]
    if len(steps) < 7:
        steps.append(end)
    top = log_density(x)
    with mp.workdps(mp.mp.dps):
        return abs(
            mp.quad(lambda t: mp.exp(log_density(t) - top), steps, method="gauss-legendre", maxdegree=4)
        ) * mp.exp(top)


def _both_by_quadrature(log_density, x, mode, std, high):
    scale = 1 / max(abs(mp.diff(log_density, x, h=min(x, high - x, std) * 1e-15)), 1 / std)
    small = _tail_by_quadrature(log_density, x, high if x > mode else 0, scale)
    return (1 - small, small) if x > mode else (small, 1 - small)


def _gamma(d, x):
    a, z = mp.mpf(d.shape), x / d.scale

    def log_density(t):
        return (a - 1) * mp.log(t) - t - mp.loggamma(a)

    if a > 2000 and z > a / 100:
        tails = _both_by_quadrature(log_density, z, a, mp.sqrt(a), mp.inf)
    else:
        tails = mp.gammainc(a, 0, z, regularized=True), mp.gammainc(a, z, mp.inf, regularized=True)
    return mp.exp(log_density(z)) / d.scale, *tails


def _beta(d, x):
    a, b = mp.mpf(d.a), mp.mpf(d.b)
    log_beta = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)

    def log_density(t):
        return (a - 1) * mp.log(t) + (b - 1) * mp.log1p(-t) - log_beta

    def series(a, b, x, log_kernel):
        """DLMF 8.17.8, whose terms are all positive."""
        return mp.exp(log_kernel) / a * mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)

    mean = a / (a + b)
    if min(a, b) > 500 and mean / 100 < x < 1 - (1 - mean) / 100:
        tails = _both_by_quadrature(log_density, x, mean, mp.sqrt(mean * (1 - mean) / (a + b)), 1)
    elif x < 0.5 and (a + b) * x < a + 900:
        with mp.workdps(500):
            exact = a * mp.log(x) + b * mp.log1p(-x) - mp.loggamma(a) - mp.loggamma(b) + mp.loggamma(a + b)
            lower = series(a, b, x, exact)
            tails = lower, 1 - lower
    elif x >= 0.5 and (a + b) * (1 - x) < b + 900:
        with mp.workdps(500):
            exact = a * mp.log(x) + b * mp.log1p(-x) - mp.loggamma(a) - mp.loggamma(b) + mp.loggamma(a + b)
            upper = series(b, a, 1 - x, exact)
            tails = 1 - upper, upper
    else:
        tails = _both_by_quadrature(log_density, x, mean, mp.inf, 1)
    return mp.exp(log_density(x)), *tails


def _normal(d, x):
    z = (x - d.mu) / d.sigma
    return mp.npdf(z) / d.sigma, mp.ncdf(z), mp.ncdf(-z)


def _uniform(d, x):
    width = mp.mpf(d.high) - d.low
    return 1 / width, (x - d.low) / width, (d.high - x) / width


def _lognormal(d, x):
    z = (mp.log(x) - d.mu) / d.sigma
    return mp.npdf(z) / d.sigma / x, mp.ncdf(z), mp.ncdf(-z)


def _poisson(d, k):
    mass, above, below = _gamma(SimpleNamespace(shape=k + 1, scale=1), mp.mpf(d.rate))
    return mass, below, above


def _binomial(d, k):
    density, above, below = _beta(SimpleNamespace(a=k + 1, b=d.n - k), mp.mpf(d.p))
    return density * (1 - mp.mpf(d.p)) / (d.n - k), below, above


def _from_log_sf(log_sf, hazard):
    return hazard * mp.exp(log_sf), -mp.expm1(log_sf), mp.exp(log_sf)


def _odds(a, b, r):
    """The beta law at x = r / (1 + r): the density of r, and both tails."""
    if r > 1:
        density, above, below = _odds(b, a, 1 / r)
        return density / r**2, below, above
    density, below, above = _beta(SimpleNamespace(a=a, b=b), r / (1 + r))
    return density / (1 + r) ** 2, below, above


def _scaled(values, slope, falling=False):
    density, below, above = values
    return (density * slope, above, below) if falling else (density * slope, below, above)


def _symmetric(density, beyond):
    def formula(d, x):
        z = (x - d.loc) / d.scale
        tail = beyond(d, abs(z))
        return density(d, abs(z)) / d.scale, *((tail, 1 - tail) if z < 0 else (1 - tail, tail))

    return formula


def _student_density(d, z):
    half = mp.mpf(d.df) / 2
    return (1 + z * z / d.df) ** (-half - 0.5) / mp.sqrt(d.df) / mp.beta(half, 0.5)


def _von_mises_density(d, z):
    return mp.exp(d.kappa * mp.cos(z)) / (2 * mp.pi * mp.besseli(0, d.kappa))


def _von_mises_tail(d, z):
    scale = 1 / max(d.kappa * mp.sin(z), mp.sqrt(d.kappa), 1)
    return (
        _tail_by_quadrature(lambda t: d.kappa * mp.cos(t), z, mp.mpf(math.pi), scale)
        * _von_mises_density(d, 0)
        / mp.exp(d.kappa)
    )


def _skew_normal(d, x):
    def log_density(z):
        return mp.log(2 * mp.npdf(z) * mp.ncdf(d.alpha * z))

    z = (x - d.loc) / d.scale
    # Away from the mode, with edges on the scale of the skew's step too.
    end = mp.inf if mp.diff(log_density, z) < 0 else -mp.inf
    steep = d.alpha * end < 0
    scale = 1 / max(abs(mp.diff(log_density, z)), abs(d.alpha) if steep and d.alpha * z <= 0 else 1, 1)
    edges = [z + mp.sign(end) * scale * k for k in (0, 1, 3, 8, 20, 45, 110)]
    edges += [
        k / mp.mpf(d.alpha or 1) for k in (-12, -4, -1, 0, 1, 4, 12) if min(edges) < k / (d.alpha or 1) < max(edges)
    ]
    top = log_density(z)
    small = mp.quad(
        lambda t: mp.exp(log_density(t) - top), sorted(edges), method="gauss-legendre", maxdegree=4
    ) * mp.exp(top)
    return mp.exp(top) / d.scale, *((1 - small, small) if end > 0 else (small, 1 - small))


def _weibull(d, x, shape, scale):
    return _from_log_sf(-((x / scale) ** shape), shape / x * (x / scale) ** shape)


def _burr(d, x):
    power = (x / d.scale) ** d.c
    return _from_log_sf(-d.k * mp.log1p(power), d.k * d.c * power / x / (1 + power))


def _reduced(d, x):
    z = (x - d.loc) / d.scale
    return (mp.log1p(d.xi * z) / d.xi if d.xi else z), 1 / (1 + d.xi * z) / d.scale


def _extreme_value(d, x):
    y, slope = _reduced(d, x)
    return _scaled(_from_log_sf(-mp.exp(-y), mp.exp(-y)), slope, falling=True)


def _triangular(d, x):
    low, peak, high = map(mp.mpf, (d.low, d.peak, d.high))
    with mp.workdps(400):
        gap, side = (x - low, peak - low) if x < peak else (high - x, high - peak)
        tail = gap**2 / side / (high - low)
        return _scaled((2 * tail / gap, tail, 1 - tail), 1, falling=x >= peak)


def _pert(d, x):
    width = mp.mpf(d.high) - d.low
    tilt = (mp.mpf(d.peak) - d.low) / width
    return _scaled(_odds(1 + 4 * tilt, 5 - 4 * tilt, (x - d.low) / (d.high - x)), width / (d.high - x) ** 2)


def _inverse_gaussian(d, x):
    with mp.workdps(150):
        root = mp.sqrt(d.shape / x)
        a, mirrored = root * (x / d.mu - 1), mp.exp(2 * mp.mpf(d.shape) / d.mu) * mp.ncdf(-root * (x / d.mu + 1))
        return root / x * mp.npdf(a), mp.ncdf(a) + mirrored, mp.ncdf(-a) - mirrored


def _metalog(d, x):
    def at(logit):
        c = mp.tanh(logit / 2) / 2
        terms = [1, logit, c * logit, c, c * c, c * c * logit]
        return sum(mp.mpf(float(a)) * term for a, term in zip(d.coefficients, terms, strict=False))

    logit = mp.findroot(lambda logit: at(logit) - x, d.logcdf(float(x)) - d.logsf(float(x)), tol=1e-60, verify=False)
    below, above = 1 / (1 + mp.exp(-logit)), 1 / (1 + mp.exp(logit))
    return below * above / mp.diff(at, logit), below, above


def _histogram(d, x):
    bins = [
        (mp.mpf(a), mp.mpf(b), mp.mpf(w) / d.weights.sum())
        for a, b, w in zip(d.edges, d.edges[1:], d.weights, strict=False)
    ]
    below = sum(w * min(max((x - a) / (b - a), 0), 1) for a, b, w in bins)
    above = sum(w * min(max((b - x) / (b - a), 0), 1) for a, b, w in bins)
    return sum(w / (b - a) for a, b, w in bins if a <= x < b), below, above


def _by_terms(mass):
    @functools.cache
    def masses(d):
        return {k: mass(d, k) for k in range(int(d.support[0]), int(d.support[1]) + 1)}

    def formula(d, k):
        terms = masses(d)
        return terms[int(k)], *(mp.fsum(m for j, m in terms.items() if (j > k) == upper) for upper in (False, True))

    return formula


def _empirical(d, x):
    weights = np.ones(d.values.size) if d.weights is None else d.weights
    return tuple(mp.fsum(weights[chosen]) / mp.fsum(weights) for chosen in (d.values == x, d.values <= x, d.values > x))


def _negative_binomial(d, k):
    density, below, above = _beta(SimpleNamespace(a=d.successes, b=k + 1), mp.mpf(d.p))
    return density * d.p / (d.successes + k), below, above


def _zipf(d, k):
    with mp.workdps(400):
        above = (
            mp.zeta(d.s, k + 1) / mp.zeta(d.s)
            if k < 1e30
            else (k + 0.5) ** (1 - mp.mpf(d.s)) / (d.s - 1) / mp.zeta(d.s)
        )
        return k ** -mp.mpf(d.s) / mp.zeta(d.s), 1 - above, above


_FORMULAS = {
    dk.StudentT: _symmetric(
        _student_density, lambda d, z: _odds(0.5, mp.mpf(d.df) / 2, z * z / d.df)[2] / 2 if z else 0.5
    ),
    dk.Cauchy: _symmetric(lambda d, z: 1 / mp.pi / (1 + z * z), lambda d, z: mp.atan2(1, z) / mp.pi),
    dk.Laplace: _symmetric(lambda d, z: mp.exp(-z) / 2, lambda d, z: mp.exp(-z) / 2),
    dk.Logistic: _symmetric(lambda d, z: mp.sech(z / 2) ** 2 / 4, lambda d, z: 1 / (1 + mp.exp(z))),
    dk.VonMises: _symmetric(_von_mises_density, _von_mises_tail),
    dk.ChiSquared: _gamma,
    dk.InverseGamma: lambda d, x: _scaled(
        _gamma(SimpleNamespace(shape=d.shape, scale=1), d.scale / x), d.scale / x**2, True
    ),
    dk.F: lambda d, x: _scaled(_odds(d.df1 / 2, d.df2 / 2, x * d.df1 / d.df2), mp.mpf(d.df1) / d.df2),
    dk.Weibull: lambda d, x: _weibull(d, x, d.shape, d.scale),
    dk.Rayleigh: lambda d, x: _weibull(d, x, 2, mp.sqrt(2) * d.scale),
    dk.Burr: _burr,
    dk.Lomax: _burr,
    dk.LogLogistic: _burr,
    dk.Gumbel: _extreme_value,
    dk.GEV: _extreme_value,
    dk.GeneralizedPareto: lambda d, x: _from_log_sf(-_reduced(d, x)[0], _reduced(d, x)[1]),
    dk.Triangular: _triangular,
    dk.PERT: _pert,
    dk.LogUniform: lambda d, x: tuple(
        v / mp.log(mp.mpf(d.high) / d.low) for v in (1 / x, mp.log(x / d.low), mp.log(d.high / x))
    ),
    dk.InverseGaussian: _inverse_gaussian,
    dk.SkewNormal: _skew_normal,
    dk.Metalog: _metalog,
    dk.Histogram: _histogram,
    dk.Empirical: _empirical,
    dk.Bernoulli: _by_terms(lambda d, k: mp.mpf(d.p) if k else 1 - mp.mpf(d.p)),
    dk.Categorical: _by_terms(lambda d, k: mp.mpf(d.weights[k]) / mp.fsum(d.weights)),
    dk.DiscreteUniform: lambda d, k: tuple(n / mp.mpf(d.high - d.low + 1) for n in (1, k - d.low + 1, d.high - k)),
    dk.Hypergeometric: _by_terms(
        lambda d, k: mp.binomial(d.good, k) * mp.binomial(d.bad, d.draws - k) / mp.binomial(d.good + d.bad, d.draws)
    ),
    dk.BetaBinomial: _by_terms(
        lambda d, k: mp.binomial(d.n, k) * mp.beta(k + mp.mpf(d.a), d.n - k + mp.mpf(d.b)) / mp.beta(d.a, d.b)
    ),
    dk.NegativeBinomial: _negative_binomial,
    dk.Zipf: _zipf,
    dk.Uniform: _uniform,
    dk.Normal: _normal,
    dk.Exponential: lambda d, x: _from_log_sf(-d.rate * x, d.rate),
    dk.Pareto: lambda d, x: _from_log_sf(-d.alpha * mp.log(x / d.scale), d.alpha / x),
    dk.Geometric: lambda d, k: _from_log_sf(k * mp.log1p(-d.p), d.p / (1 - mp.mpf(d.p))),
    dk.LogNormal: _lognormal,
    dk.Poisson: _poisson,
    dk.Binomial: _binomial,
    dk.Gamma: _gamma,
    dk.Beta: _beta,
}


def exact(dist, x):
    """The density, cdf and sf at x, strictly inside the support."""
    return _FORMULAS[type(dist)](dist, mp.mpf(float(x)))


def point_errors(dist, x):
    """Each pointwise method's relative error at x, less what four ulps of x would cause."""
    pdf, cdf, sf = exact(dist, x)
    wobble = 4 * max(EPS * abs(x), 5e-324)
    log_slope = (
        abs(mp.log(exact(dist, x * (1 - 4 * EPS))[0] / pdf))
        if isinstance(dist, dk.Continuous) and x * (1 - 4 * EPS) > dist.support[0]
        else 0
    )
    log_cdf, log_sf = (mp.log1p(-b) if a > 0.5 else mp.log(a) for a, b in ((cdf, sf), (sf, cdf)))
    # Far out a hazard varies slowly, unless an end is near; without a hook it is a difference of two rounded logs.
    reach = min(np.ptp(dist.ppf([0.1, 0.9]).clip(-1e300, 1e300)) or 1, dist.support[1] - x)
    hazard_slack = wobble * pdf / sf + log_slope if sf > 1e-5 else wobble / reach - 4 * EPS * log_sf
    wanted = {
        "pdf": (pdf, pdf, log_slope * pdf),
        "logpdf": (mp.log(pdf), max(1, abs(mp.log(pdf))), log_slope),
        "cdf": (cdf, cdf, wobble * pdf),
        "sf": (sf, sf, wobble * pdf),
        "logcdf": (log_cdf, -log_cdf, wobble * pdf / cdf),
        "logsf": (log_sf, -log_sf, wobble * pdf / sf),
        "hazard": (pdf / sf, pdf / sf, hazard_slack * pdf / sf),
    }
    errors = {}
    for name, (value, size, slack) in wanted.items():
        got = getattr(dist, name)(x)
        if got == float(value):
            errors[name] = 0.0
        else:
            errors[name] = (
                float(max(abs(got - value) - slack, 0) / max(size, 1e-300)) if math.isfinite(got) else math.inf
            )
    return errors


def quantile_error(dist, name, argument, x):
    """The relative error of x as `dist.name(argument)`, less what four ulps of the argument would cause."""
    low, high = dist.support
    upper, log_p = (
        name in ("isf", "ilogsf"),
        mp.mpf(argument) if name.startswith("ilog") else mp.log(argument),
    )
    # An answer on an end is right if the next double inward is already past the target.
    inner = float(np.clip(x, np.nextafter(low, high), np.nextafter(high, low)))
    pdf, cdf, sf = exact(dist, inner)
    tail, other = (sf, cdf) if upper else (cdf, sf)
    miss = (mp.log1p(-other) if tail > 0.5 else mp.log(tail)) - log_p
    if inner != x and (miss > 0) == ((x <= low) != upper):
        return 0.0
    if abs(miss) > 1 and low == 0 and x < 1e-300 and (miss > 0) != upper:
        return 0.0  # the true quantile is smaller still, and errors are measured against at least 1e-300
    if abs(miss) > 1 and low < (neighbour := np.nextafter(inner, high if (miss > 0) == upper else low)) <= high:
        return 0.0 if neighbour == high else math.inf
    if abs(miss) > 1:
        return 0.0  # one double from the end
    slack = 4 * EPS * min(abs(log_p), 1) if not name.startswith("ilog") else 4 * EPS * abs(log_p)
    size = abs(inner) if low >= 0 else max(abs(inner), np.ptp(dist.ppf([0.25, 0.75])) * (high > 0))
    distance = max(abs(miss) - slack, 0) * tail / pdf
    return float(max(distance - 2 * math.ulp(inner), 0) / max(size, 1e-300))


TAILS = [1e-300, 1e-200, 1e-100, 1e-12, 1e-4, 0.3, 0.9, 1 - 1e-9]
LOG_TAILS = [-1e5, -5.0, -1e-20]


def worst_errors(dist, tails=TAILS, log_tails=LOG_TAILS):
    """Each method's largest error at these quantiles of both tails, and where."""
    (low, high), worst = dist.support, {}
    for name, arguments in [("ppf", tails), ("isf", tails), ("ilogcdf", log_tails), ("ilogsf", log_tails)]:
        for argument, x in zip(arguments, getattr(dist, name)(arguments), strict=True):
            errors = {name: quantile_error(dist, name, argument, x)} if isinstance(dist, dk.Continuous) else {}
            if low < x < high and exact(dist, x)[0]:
                errors |= point_errors(dist, x)
            for method, error in errors.items():
                worst[method] = max(worst.get(method, (0.0, x)), (error, x))
    return worst
