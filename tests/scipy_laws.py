"""SciPy's catalogue in mpmath, and how far `from_scipy` is from it.

Each density is written from its definition, without its constant. Tails and moments are QUADPACK's integrals of it.
"""

import functools
import math

import mpmath as mp
import numpy as np
from mpmath import binomial, exp, expm1, log, ncdf, npdf, pi, rf, sqrt
from scipy import integrate, special, stats

import distkit as dk


def dpareto(x, u, s, a, b):
    upper = x ** (-a - 1) * exp(a * u + (a * s) ** 2 / 2) * ncdf((log(x) - u) / s - a * s)
    return upper + x ** (b - 1) * exp(-b * u + (b * s) ** 2 / 2) * ncdf(-(log(x) - u) / s - b * s)


def bessel_k(order, x):
    """mpmath's takes a tenth of a second."""
    return special.kve(float(order), float(x)) * exp(-x)


def kappa4(x, h, k):
    y = (1 - k * x) ** (1 / k) if k else exp(-x)
    return y / (1 - k * x) * ((1 - h * y) ** (1 / h - 1) if h else exp(-y))


def kolmogorov(x):
    if x > 1:
        return 8 * x * sum((-1) ** (k - 1) * k * k * exp(-2 * (k * x) ** 2) for k in range(1, 9))
    terms = [((2 * k - 1) * pi / x) ** 2 / 8 for k in range(1, 9)]
    return sqrt(2 * pi) / x**2 * sum((2 * u - 1) * exp(-u) for u in terms)


def noncentral_t(x, df, nc):
    w = (nc * x) ** 2 / (2 * (df + x * x))
    odd = 2 * mp.sign(nc * x) * sqrt(w) * mp.gamma(df / 2 + 1) * mp.hyp1f1(df / 2 + 1, 1.5, w)
    return (df + x * x) ** (-(df + 1) / 2) * (mp.gamma((df + 1) / 2) * mp.hyp1f1((df + 1) / 2, 0.5, w) + odd)


def irwin_hall(x, n):
    x = min(x, n - x)
    return sum((-1) ** k * binomial(n, k) * (x - k) ** (n - 1) for k in range(int(x) + 1))


def smirnov(x, n):
    """The slope of the tail in Birnbaum and Tingey 1951."""
    terms = ((j, 1 - x - j / n, x + j / n) for j in range(1, int(n * (1 - x)) + 1))
    return n * (1 - x) ** (n - 1) + sum(
        math.comb(int(n), j) * u ** (n - j) * v ** (j - 1) * (x * (n - j) / u - 1 - x * (j - 1) / v)
        for j, u, v in terms
        if u
    )


def kolmogorov_finite(x, n):
    """The slope of Steck's (1971) determinant, by its recurrence."""
    if x > 0.5:
        return 2 * smirnov(x, n)

    def cdf(d):
        minors = [1]
        for j in range(1, int(n) + 1):
            gaps = ((i, max(min((i - 1) / n + d, 1) - max(j / n - d, 0), 0)) for i in range(1, j + 1))
            minors.append(sum(-((-g) ** (j - i + 1)) / math.factorial(j - i + 1) * minors[i - 1] for i, g in gaps))
        return minors[-1] * math.factorial(int(n))

    return (cdf(x + mp.mpf(10) ** -40) - cdf(x)) * mp.mpf(10) ** 40


def studentized_range(q, k, df):
    """In doubles, by the trapezoidal rule in z and log s."""
    q, k, df = float(q), float(k), float(df)
    z, s = np.arange(-9, 9, 0.15)[:, None], np.exp(np.arange(-60 / df - 2, 3, 0.05)) / max(q / math.sqrt(df), 1)
    between = np.where(q * s < 1e-5, stats.norm.pdf(z + q * s / 2) * q * s, special.ndtr(z + q * s) - special.ndtr(z))
    inner = np.exp(-(z**2 + (z + q * s) ** 2) / 2) * between ** (k - 2)
    return mp.mpf((s ** (df + 1) * np.exp(-df * s * s / 2) * inner).sum())


def stable(x, alpha, beta):
    """In doubles: the inverse Fourier transform along a ray in the complex plane, on which it does not oscillate."""
    x, alpha, beta = float(abs(x)), float(alpha), float(beta if x > 0 else -beta)
    factor = 1 - 1j * beta * math.tan(math.pi * alpha / 2)
    angle = min(math.pi / 2, (math.pi / 2 + np.angle(factor)) / alpha) / 2
    t = np.exp(np.arange(-45, 9, 0.02) - 1j * angle) / max(x, 1)
    power = -factor * t**alpha
    # Far out, the 1 in exp(power) adds nothing to the real part but rounding.
    return mp.mpf((np.exp(-1j * t * x) * (np.expm1(power) if x > 1 else np.exp(power)) * t).sum().real)


def landau(x):
    if x < -6:  # under 1e-1200
        return exp(x * 1000)
    if x < -1:  # Zolotarev's integral

        def term(u):
            v = 2 / pi * u / mp.sin(u) * exp(-u * mp.cot(u) - pi * x / 2)
            return v * exp(-v + least)

        with mp.workdps(25):
            least = 2 / pi * exp(-1 - pi * x / 2)
            return mp.quad(term, [0, min(6 / sqrt(least), 2), 3], method="gauss-legendre") * exp(-least) / 2
    if x > 1e30:
        return 2 / pi / x**2
    t = np.exp(np.arange(-45, 6, 0.02)) / max(float(x), 1)
    return mp.mpf((np.exp(-t * (float(x) + 2 / np.pi * np.log(t))) * np.sin(2 * t) * t).sum() * 0.02) / pi


@functools.cache
def wallenius(total, good, draws, odds):
    masses = {0: mp.mpf(1)}
    for drawn in range(int(draws)):
        following = dict.fromkeys(range(drawn + 2), mp.mpf(0))
        for k, mass in masses.items():
            hit, miss = odds * (good - k), total - good - (drawn - k)
            if mass:
                following[k + 1] += mass * hit / (hit + miss)
                following[k] += mass * miss / (hit + miss)
        masses = following
    return masses


def poisson_binomial(k, p):
    return functools.reduce(np.convolve, ([1 - mp.mpf(q), mp.mpf(q)] for q in p))[int(k)]


def burr(x, c, d):
    return x ** (-c - 1) * (1 + x**-c) ** (-d - 1)


def gamma(x, a):
    return x ** (a - 1) * exp(-x)


def inverse_gaussian(x, mu):
    return x**-1.5 * exp(-((x - mu) ** 2) / (2 * x * mu**2))


def weibull(x, c):
    return x ** (c - 1) * exp(-(x**c))


def beta_binomial(k, n, a, b):
    return binomial(n, k) * mp.beta(k + a, n - k + b)


#: For each family, its density or mass function, then parameters to try besides those of SciPy's own tests.
LAWS = {
    "alpha": (lambda x, a: npdf(a - 1 / x) / x**2, (0.5,)),
    "anglit": (lambda x: mp.cos(2 * x),),
    "arcsine": (lambda x: 1 / sqrt(x * (1 - x)),),
    "argus": (lambda x, c: x * sqrt(1 - x * x) * exp(c * c * (x * x - 1) / 2), (30,), (1e-3,)),
    "beta": (lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1), (3e6, 2e7)),
    "betaprime": (lambda x, a, b: x ** (a - 1) * (1 + x) ** (-a - b), (0.2, 0.4), (3e5, 2e6)),
    "bradford": (lambda x, c: 1 / (1 + c * x), (1e4,)),
    "burr": (burr, (100, 0.01)),
    "burr12": (lambda x, c, d: x ** (c - 1) * (1 + x**c) ** (-d - 1), (0.5, 0.8)),
    "cauchy": (lambda x: 1 / (1 + x * x),),
    "chi": (lambda x, df: x ** (df - 1) * exp(-x * x / 2), (0.3,), (1e6,)),
    "chi2": (lambda x, df: gamma(x / 2, df / 2), (1,)),
    "cosine": (lambda x: 1 + mp.cos(x),),
    "crystalball": (
        lambda x, b, m: exp(-x * x / 2) if x > -b else exp(-b * b / 2) * (1 - b * (b + x) / m) ** -m,
        (0.5, 1.5),
    ),
    "dgamma": (lambda x, a: gamma(abs(x), a), (0.4,), (200,)),
    "dpareto_lognorm": (dpareto, (0, 0.2, 5, 0.7)),
    "dweibull": (lambda x, c: weibull(abs(x), c), (0.5,)),
    "erlang": (gamma, (2,)),
    "expon": (lambda x: exp(-x),),
    "exponnorm": (lambda x, k: exp(-x / k) * ncdf(x - 1 / k), (0.001,), (100,)),
    "exponpow": (lambda x, b: x ** (b - 1) * exp(x**b - expm1(x**b)), (0.3,)),
    "exponweib": (lambda x, a, c: (-expm1(-(x**c))) ** (a - 1) * weibull(x, c), (0.1, 5)),
    "f": (lambda x, n, m: x ** (n / 2 - 1) * (m + n * x) ** (-(n + m) / 2), (1, 3)),
    "fatiguelife": (lambda x, c: (x + 1) * x**-1.5 * exp(-((x - 1) ** 2) / (2 * x * c * c)), (0.05,)),
    "fisk": (lambda x, c: burr(x, c, 1), (0.7,)),
    "foldcauchy": (lambda x, c: 1 / (1 + (x - c) ** 2) + 1 / (1 + (x + c) ** 2), (1000,)),
    "foldnorm": (lambda x, c: npdf(x - c) + npdf(x + c), (1e4,)),
    "gamma": (gamma, (1e8,)),
    "gausshyper": (lambda x, a, b, c, z: x ** (a - 1) * (1 - x) ** (b - 1) / (1 + z * x) ** c, (0.5, 0.4, -2, -0.5)),
    "genexpon": (
        lambda x, a, b, c: (a - b * expm1(-c * x)) * exp(-(a + b) * x - b / c * expm1(-c * x)),
        (0.1, 2, 0.05),
    ),
    "genextreme": (lambda x, c: kappa4(x, 0, c), (0.4,)),
    "gengamma": (lambda x, a, c: x ** (c * a - 1) * exp(-(x**c)), (0.3, 0.5), (500, -0.1)),
    "genhalflogistic": (lambda x, c: (1 - c * x) ** (1 / c - 1) / (1 + (1 - c * x) ** (1 / c)) ** 2, (2,)),
    "genhyperbolic": (
        lambda x, p, a, b: exp(b * x) * bessel_k(p - 0.5, a * sqrt(1 + x * x)) * (1 + x * x) ** (p / 2 - 0.25),
        (-2, 0.3, 0.25),
    ),
    "geninvgauss": (lambda x, p, b: x ** (p - 1) * exp(-b * (x + 1 / x) / 2), (-0.7, 0.01), (40, 200)),
    "genlogistic": (lambda x, c: exp(-x) / (1 + exp(-x)) ** (c + 1), (50,)),
    "gennorm": (lambda x, b: exp(-(abs(x) ** b)), (0.3,), (20,)),
    "genpareto": (lambda x, c: (1 + c * x) ** (-1 - 1 / c), (-0.4,)),
    "gibrat": (lambda x: npdf(log(x)) / x,),
    "gompertz": (lambda x, c: exp(x - c * expm1(x)), (1e-4,)),
    "gumbel_l": (lambda x: exp(x - exp(x)),),
    "gumbel_r": (lambda x: exp(-x - exp(-x)),),
    "halfcauchy": (lambda x: 1 / (1 + x * x),),
    "halfgennorm": (lambda x, b: exp(-(x**b)), (4,)),
    "halflogistic": (lambda x: mp.sech(x / 2) ** 2,),
    "halfnorm": (npdf,),
    "hypsecant": (mp.sech,),
    "invgamma": (lambda x, a: gamma(1 / x, a) / x**2, (0.6,)),
    "invgauss": (inverse_gaussian, (20,)),
    "invweibull": (lambda x, c: weibull(1 / x, c) / x**2, (0.6,)),
    "irwinhall": (irwin_hall, (2,), (60,)),
    "jf_skew_t": (
        lambda x, a, b: (a + b + x * x) ** (-(a + b + 1) / 2) * exp((a - b) * mp.asinh(x / sqrt(a + b))),
        (0.8, 1.5),
    ),
    "johnsonsb": (lambda x, a, b: npdf(a + b * log(x / (1 - x))) / (x * (1 - x)), (-1, 0.5)),
    "johnsonsu": (lambda x, a, b: npdf(a + b * mp.asinh(x)) / sqrt(1 + x * x), (-1, 0.4)),
    "kappa3": (lambda x, a: (a + x**a) ** (-1 / a - 1), (5,)),
    "kappa4": (kappa4, (2, -1), (0.25, 2)),
    "ksone": (smirnov, (7,), (100,)),
    "kstwo": (kolmogorov_finite, (3,), (20,)),
    "kstwobign": (kolmogorov,),
    "landau": (landau,),
    "laplace": (lambda x: exp(-abs(x)),),
    "laplace_asymmetric": (lambda x, k: exp(-x * k if x > 0 else x / k), (0.05,)),
    "levy": (lambda x: x**-1.5 * exp(-0.5 / x),),
    "levy_l": (lambda x: (-x) ** -1.5 * exp(0.5 / x),),
    "levy_stable": (stable, (1.3, 0.4), (0.8, 0)),
    "loggamma": (lambda x, c: exp(c * x - exp(x)), (1e4,), (0.01,)),
    "logistic": (lambda x: mp.sech(x / 2) ** 2,),
    "loglaplace": (lambda x, c: exp(-c * abs(log(x))) / x, (0.5,)),
    "lognorm": (lambda x, s: npdf(log(x) / s) / x, (3,)),
    "loguniform": (lambda x, a, b: 1 / x, (1e-9, 1e9)),
    "lomax": (lambda x, c: (1 + x) ** (-c - 1), (0.5,)),
    "maxwell": (lambda x: x * x * npdf(x),),
    "mielke": (lambda x, k, s: x ** (k - 1) / (1 + x**s) ** (1 + k / s), (0.5, 1.2)),
    "moyal": (lambda x: exp(-(x + exp(-x)) / 2),),
    "nakagami": (lambda x, nu: x ** (2 * nu - 1) * exp(-nu * x * x), (0.2,), (1e5,)),
    "ncf": (
        lambda x, n, m, nc: (
            x ** (n / 2 - 1) * (m + n * x) ** (-(n + m) / 2) * mp.hyp1f1((n + m) / 2, n / 2, nc / 2 / (1 + m / n / x))
        ),
        (1, 5, 30),
    ),
    "nct": (noncentral_t, (3, 5), (60, -2)),
    "ncx2": (lambda x, df, nc: gamma(x / 2, df / 2) * mp.hyp0f1(df / 2, nc * x / 4), (1, 300), (300, 2)),
    "norm": (npdf,),
    "norminvgauss": (lambda x, a, b: bessel_k(1, a * sqrt(1 + x * x)) * exp(b * x) / sqrt(1 + x * x), (100, -95)),
    "pareto": (lambda x, b: x ** (-b - 1), (0.5,)),
    "pearson3": (lambda x, skew: gamma(max(2 / skew * (x + 2 / skew), mp.mpf(10) ** -999), 4 / skew**2), (1.5,)),
    "powerlaw": (lambda x, a: x ** (a - 1), (300,)),
    "powerlognorm": (lambda x, c, s: npdf(log(x) / s) * ncdf(-log(x) / s) ** (c - 1) / x, (0.2, 1.5)),
    "powernorm": (lambda x, c: npdf(x) * ncdf(-x) ** (c - 1), (0.1,)),
    "rayleigh": (lambda x: x * npdf(x),),
    "rdist": (lambda x, c: (1 - x * x) ** (c / 2 - 1), (0.5,), (1000,)),
    "recipinvgauss": (lambda x, mu: inverse_gaussian(1 / x, mu) / x**2, (0.01,)),
    "reciprocal": (lambda x, a, b: 1 / x, (1, 2)),
    "rel_breitwigner": (lambda x, rho: 1 / ((x * x - rho * rho) ** 2 + rho * rho), (0.3,), (1e5,)),
    "rice": (lambda x, b: x * exp(-x * x / 2) * mp.besseli(0, x * b), (500,)),
    "semicircular": (lambda x: sqrt(1 - x * x),),
    "skewcauchy": (lambda x, a: 1 / (1 + (x / (1 + a * mp.sign(x))) ** 2), (-0.95,)),
    "skewnorm": (lambda x, a: npdf(x) * ncdf(a * x), (-30,)),
    "studentized_range": (studentized_range, (6, 40)),
    "t": (lambda x, df: (1 + x * x / df) ** (-(df + 1) / 2), (0.5,)),
    "trapezoid": (lambda x, c, d: min(x / c if c else 1, 1, (1 - x) / (1 - d)), (0, 0.3)),
    "triang": (lambda x, c: min(x / c, (1 - x) / (1 - c)), (0.99,)),
    "truncexpon": (lambda x, b: exp(-x), (900,)),
    "truncnorm": (lambda x, a, b: npdf(x), (30, math.inf)),
    "truncpareto": (lambda x, b, c: x ** (-b - 1), (0.5, 1e6)),
    "truncweibull_min": (lambda x, c, a, b: weibull(x, c), (0.5, 0, 40)),
    "tukeylambda": (None, (-0.3,), (0.14,)),
    "uniform": (lambda x: 1,),
    "vonmises": (lambda x, kappa: exp(kappa * mp.cos(x)), (300,)),
    "vonmises_line": (lambda x, kappa: exp(kappa * mp.cos(x)), (0.1,)),
    "wald": (lambda x: inverse_gaussian(x, 1),),
    "weibull_max": (lambda x, c: weibull(-x, c), (0.5,)),
    "weibull_min": (weibull, (0.5,)),
    "wrapcauchy": (lambda x, c: 1 / (1 + c * c - 2 * c * mp.cos(x)), (0.999,)),
    "bernoulli": (lambda k, p: p if k else 1 - p, (1e-9,)),
    "betabinom": (beta_binomial, (900, 0.5, 40)),
    "betanbinom": (lambda k, n, a, b: binomial(n + k - 1, k) * mp.beta(a + n, b + k), (40, 3.5, 2.5)),
    "binom": (lambda k, n, p: binomial(n, k) * (p / (1 - p)) ** k, (3000, 0.01)),
    "boltzmann": (lambda k, rate, n: exp(-rate * k), (0.5, 3000)),
    "dlaplace": (lambda k, a: exp(-a * abs(k)), (0.2,)),
    "geom": (lambda k, p: (1 - p) ** k, (0.2,)),
    "hypergeom": (lambda k, m, n, draws: binomial(n, k) * binomial(m - n, draws - k), (5000, 900, 700)),
    "logser": (lambda k, p: p**k / k, (0.9,)),
    "nbinom": (lambda k, n, p: rf(n, k) / mp.factorial(k) * (1 - p) ** k, (200, 0.3)),
    "nchypergeom_fisher": (
        lambda k, m, n, draws, odds: binomial(n, k) * binomial(m - n, draws - k) * odds**k,
        (2000, 600, 300, 4),
    ),
    "nchypergeom_wallenius": (lambda k, *shapes: wallenius(*shapes)[int(k)], (900, 300, 200, 4)),
    "nhypergeom": (lambda k, m, n, r: binomial(k + r - 1, k) * binomial(m - r - k, n - k), (3000, 1000, 50)),
    "planck": (lambda k, rate: exp(-rate * k), (5,)),
    "poisson": (lambda k, mu: mu**k / mp.factorial(k), (2000,)),
    "poisson_binom": (poisson_binomial, (np.linspace(0.01, 0.6, 40).tolist(),)),
    "randint": (lambda k, low, high: 1, (-500, 500)),
    "skellam": (lambda k, a, b: (a / b) ** (k / 2) * mp.besseli(abs(k), 2 * sqrt(a * b)), (0.2, 300)),
    "yulesimon": (lambda k, a: mp.beta(k, a + 1), (1.5,)),
    "zipf": (lambda k, a: k**-a, (2.2,)),
    "zipfian": (lambda k, a, n: k**-a, (3, 3000)),
}
#: Where a density has a kink or a second peak, for QUADPACK's sake.
KINKS = {
    "crystalball": lambda b, m: [-b],
    "dgamma": lambda a: [-a, a],
    "irwinhall": lambda n: range(n),
    "ksone": lambda n: np.arange(1, 12) / n,
    "kstwo": lambda n: np.arange(1, 2 * n) / (2 * n),
    "loglaplace": lambda c: [1],
    "trapezoid": lambda c, d: [c, d],
    "triang": lambda c: [c],
}
#: Enough for the distance from an end to keep its digits, however far an integral closes in on it.
DIGITS = 90


class Continuous:
    """The true law of a continuous family. `centre` and `spread` only tell the quadrature where to look."""

    def __init__(self, name, shapes, support, centre, spread):
        self.density = lambda x: LAWS[name][0](x, *map(mp.mpf, shapes))
        self.support, self.centre, self.spread = support, centre, spread
        self.kinks = [0, *KINKS.get(name, lambda *_: [])(*shapes)]
        self.total = self.integral(centre, False) + self.integral(centre, True)

    def integral(self, x, upper, weight=lambda x: 1):
        """From x outward, in pieces along the log of the distance from a finite end, or from the centre."""
        end, sign = self.support[upper], 1 if upper else -1
        pivot, way = (mp.mpf(self.centre - sign * self.spread), 1) if math.isinf(end) else (mp.mpf(end), -1)
        gap = x - pivot

        def term(t):
            step = gap * exp(way * mp.mpf(t))
            return mp.re(self.density(pivot + step)) * weight(pivot + step) * abs(step)

        last = 150 if pivot and way < 0 else 2e4
        kinks = [float(way * log((k - pivot) / gap)) for k in self.kinks if (k - x) * sign > 0 < (end - k) * sign]
        total, start, width = mp.mpf(0), 0.0, min(1.0, self.spread / abs(float(gap))) if way < 0 else 1.0
        if x == end:
            return total
        fall = abs(log(abs(term(2e-6 * width) / term(1e-6 * width)))) if weight(x) and term(1e-6 * width) else 0
        width /= min(max(float(fall) * 1e5, 1), 1e9)
        while start < last:
            stop = min([start + width, last, *(k for k in kinks if k > start)])
            unit = max(abs(term(start + share * (stop - start))) for share in (1e-6, 0.5, 0.99)) or 1
            tolerance = 1e-14 * float(min(abs(total) / unit, 1e300))
            part = integrate.quad(
                lambda t, unit=unit: float(term(t) / unit),
                start,
                stop,
                epsabs=tolerance,
                epsrel=1e-12,
                full_output=True,
            )[0]
            total += part * unit
            if stop > max([0, *kinks]) and abs(term(stop)) < min(unit, 1e-15 * abs(total) / width):
                return total
            start, width = stop, 1.5 * width
        return total

    def pdf(self, x):
        return mp.re(self.density(mp.mpf(x))) / self.total

    def tail(self, x, upper):
        if (x > self.centre) == upper:
            return self.integral(x, upper) / self.total
        return 1 - self.integral(x, not upper) / self.total

    def expect(self, weight):
        return sum(self.integral(self.centre, upper, weight) for upper in (False, True)) / self.total


class Lattice:
    """The true law of a discrete family: term by term, and a power tail by the Euler-Maclaurin formula."""

    def __init__(self, name, shapes, support, centre, spread):
        shapes = [shape if isinstance(shape, list) else mp.mpf(shape) for shape in shapes]
        self.mass = functools.cache(lambda k: mp.mpf(LAWS[name][0](mp.mpf(k), *shapes)))
        self.support, self.centre, self.is_heavy = support, centre, name in ("betanbinom", "yulesimon", "zipf")
        self.total = self.sum(centre, False) + self.sum(centre + 1, True)

    def sum(self, k, upper, weight=lambda k: 1):
        k, total = int(k), mp.mpf(0)
        for count in range(10**5):
            if not self.support[0] <= k <= self.support[1]:
                break
            if self.is_heavy and upper and (count > 2000 or k > 10**6):
                return total + self._rest(k, weight)
            total += self.mass(k) * weight(k)
            if count > 5 and self.mass(k) * (abs(weight(k)) + abs(weight(k + 1))) < 1e-20 * abs(total):
                break
            k += 1 if upper else -1
        return total

    def _rest(self, k, weight):
        def term(x):
            with mp.workdps(40 + int(mp.log10(x))):
                return self.mass(x) * weight(x)

        def stretched(t):
            return float(term(k * exp(mp.mpf(t))) * exp(t) / term(k))

        integral = integrate.quad(stretched, 0, 200, epsabs=0, epsrel=1e-12, points=[1, 4, 20])[0] * k * term(k)
        return integral + term(k) / 2 - (term(k + 1) - term(k - 1)) / 24

    def pdf(self, k):
        return self.mass(int(k)) / self.total

    def tail(self, k, upper):
        if (k >= self.centre) == upper:
            return self.sum(int(k) + upper, upper) / self.total
        return 1 - self.sum(int(k) + (not upper), not upper) / self.total

    def expect(self, weight):
        return (self.sum(self.centre, False, weight) + self.sum(self.centre + 1, True, weight)) / self.total


class TukeyLambda:
    """The true law, by bisection of its quantile function."""

    def __init__(self, name, shapes, *_):
        self.power = mp.mpf(shapes[0])

    def _smaller_tail(self, x):
        low, high = mp.mpf(-2000), log(0.5)
        for _ in range(80):
            p = exp(middle := (low + high) / 2)
            is_below = (p**self.power - (1 - p) ** self.power) / self.power < -abs(x)
            low, high = (middle, high) if is_below else (low, middle)
        return exp(low)

    def pdf(self, x):
        p = self._smaller_tail(x)
        return 1 / (p ** (self.power - 1) + (1 - p) ** (self.power - 1))

    def tail(self, x, upper):
        return self._smaller_tail(x) if (x > 0) == upper else 1 - self._smaller_tail(x)

    def expect(self, weight):
        def both(p):
            x = (p**self.power - (1 - p) ** self.power) / self.power
            return weight(x) + weight(-x)

        return mp.quad(both, [0, 0.5])


def true_law(name, shapes, dist):
    is_discrete = isinstance(getattr(stats, name), stats.rv_discrete)
    kind = TukeyLambda if name == "tukeylambda" else Lattice if is_discrete else Continuous
    first, centre, third = dist.ppf([0.25, 0.47, 0.75]).tolist()
    return kind(name, shapes, dist.support, centre, third - first)


def errors(name, shapes, tails, moments=True):
    """For each call, a label and its relative error, or None if it raised. Four ulps of x are allowed for."""
    dist, found = dk.from_scipy(getattr(stats, name)(*shapes)), []
    with mp.workdps(DIGITS):
        truth = true_law(name, shapes, dist)

        def compare(method, argument, wanted, allowed=0.0, unit=None):
            try:
                got = getattr(dist, method)(*argument)
            except dk.NumericalError:
                return found.append((f"{method}{argument}", None))
            miss = max(abs(got - wanted) - allowed, 0) / (unit or max(abs(wanted), 1e-290))
            return found.append((f"{method}{argument}", float(miss) if got == got else math.inf))

        for upper, p in ((upper, p) for upper in (False, True) for p in tails):
            quantile, tail = ("isf", "sf") if upper else ("ppf", "cdf")
            try:
                x = getattr(dist, quantile)(p)
            except dk.NumericalError:
                found.append((f"{quantile}({p})", None))
                continue
            if isinstance(truth, Lattice) and abs(x) < 2**53:
                at, before = truth.tail(x, upper), truth.tail(x - 1, upper)
                miss = max(at - p, p - before, 0) if upper else max(p - at, before - p, 0)
                found.append((f"{quantile}({p})", float(miss / p)))
                blur, bend = 0, 0
            elif min(abs(x - end) - 64 * math.ulp(x) for end in dist.support) > 1e-300 and abs(x) < 1e300:
                at, step = truth.tail(x, upper), 4 * math.ulp(max(abs(x), 1.0 if name == "pearson3" else 0))
                blur, bend = truth.pdf(x) * step, abs(truth.pdf(x + step) / truth.pdf(x) - 1)
                found.append((f"{quantile}({p})", float(max(abs(at - p) - 2 * blur, 0) / p)))
            else:
                continue
            density = truth.pdf(x)
            compare(tail, (x,), at, blur)
            compare("pdf", (x,), density, 2 * bend * density)
            compare("logpdf", (x,), log(density), 2 * bend, max(abs(log(density)), 1))
            if at > 0:
                compare("log" + tail, (x,), log(at), blur / at)
        if moments:
            try:
                mean, variance = dist.mean(), dist.var()
            except dk.NumericalError:
                return [*found, ("mean() or var()", None)]
            if math.isfinite(mean):
                true_mean = truth.expect(lambda x: x)
                compare("mean", (), true_mean, unit=abs(true_mean) + dist.ppf(0.75) - dist.ppf(0.25))
            if math.isfinite(variance):
                compare("var", (), truth.expect(lambda x: (x - true_mean) ** 2))
    return found


def assert_follows(draws, dist):
    """A chi-squared test between quantiles, which asks nothing of the tails that a law may refuse."""
    edges = np.unique(dist.ppf([0.003, *np.arange(1, 20) / 20, 0.997]))
    # A pole at an end can pack mass into a few doubles.
    edges = edges[
        (edges < dist.support[1]) & (dist.cdf(edges) - dist.cdf(np.nextafter(edges, -np.inf)) < 1e-6 + dist.pmf(edges))
    ]
    expected = np.diff(dist.cdf(edges), prepend=0, append=1) * draws.size
    counts = np.bincount(edges.searchsorted(draws), minlength=expected.size)
    assert ((counts - expected) ** 2 / expected).sum() < stats.chi2.isf(1e-6, max(edges.size, 1))
