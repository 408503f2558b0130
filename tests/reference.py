"""Each family's density and tails in mpmath, and the comparison that allows for conditioning."""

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


_FORMULAS = {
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
    wanted = {
        "pdf": (pdf, pdf, log_slope * pdf),
        "logpdf": (mp.log(pdf), max(1, abs(mp.log(pdf))), log_slope),
        "cdf": (cdf, cdf, wobble * pdf),
        "sf": (sf, sf, wobble * pdf),
        "logcdf": (log_cdf, -log_cdf, wobble * pdf / cdf),
        "logsf": (log_sf, -log_sf, wobble * pdf / sf),
        "hazard": (
            pdf / sf,
            pdf / sf,
            (wobble * pdf / sf + log_slope) * pdf / sf if sf > 1e-5 else wobble / dist.std() * pdf / sf,
        ),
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
    if abs(miss) > 1 and low < (neighbour := np.nextafter(inner, high if (miss > 0) == upper else low)) <= high:
        return 0.0 if neighbour == high else math.inf
    if abs(miss) > 1:
        return 0.0  # one double from the end
    slack = 4 * EPS * min(abs(log_p), 1) if not name.startswith("ilog") else 4 * EPS * abs(log_p)
    size = abs(inner) if low >= 0 else max(abs(inner), min(dist.std(), abs(dist.median())) or dist.std())
    distance = max(abs(miss) - slack, 0) * tail / pdf
    return float(max(distance - 2 * math.ulp(inner), 0) / max(size, 1e-300))
