"""Random maps of random laws, against mpmath: `python -m tests.compose.any_maps FIRST STOP`.

A map is a * g((x - c) / s) + b, and each g comes with the intervals on which it is at most t, in closed form.
"""

import collections
import itertools
import sys
import time
import warnings

import mpmath as mp
import numpy as np

import distkit as dk

INF = mp.inf
ALL = [(-INF, INF)]


def rising(inverse, low=-INF, high=INF):
    return lambda t, *_: [] if t <= low else ALL if t >= high else [(-INF, inverse(t))]


def even(inverse, low=0):
    return lambda t, *_: [] if t <= low else [(-inverse(t), inverse(t))]


def periodic(first, last, period):
    def below(t, low, high):
        cycles = range(int(mp.floor(low / period)) - 1, int(mp.ceil(high / period)) + 2)
        return [(k * period + first(t), k * period + last(t)) for k in cycles]

    return below


def clipped(t, low=-1, high=1):
    return min(max(t, low), high)


def cubic(t, *_):
    """Where u³ - 3u is at most t."""
    if abs(t) >= 2:
        return [(-INF, 2 * mp.sign(t) * mp.cosh(mp.acosh(abs(t) / 2) / 3))]
    roots = sorted(2 * mp.cos((mp.acos(t / 2) + 2 * mp.pi * k) / 3) for k in range(3))
    return [(-INF, roots[0]), (roots[1], roots[2])]


def table(rng):
    x = np.sort(rng.uniform(-3, 3, rng.integers(3, 30)))
    y = np.round(rng.normal(size=x.size), 1 if rng.random() < 0.5 else 0)

    def below(t, *_):
        found = [(-INF, mp.mpf(x[0]))] * bool(y[0] <= t) + [(mp.mpf(x[-1]), INF)] * bool(y[-1] <= t)
        for (a, p), (b, q) in itertools.pairwise(zip(map(mp.mpf, x), map(mp.mpf, y), strict=True)):
            if min(p, q) <= t:
                crossing = None if max(p, q) <= t else a + (b - a) * (t - p) / (q - p)
                found.append((a, b) if crossing is None else (a, crossing) if p < q else (crossing, b))
        return found

    return lambda u: np.interp(u, x, y), below, set(y)


def power_curve(t, *_):
    return [] if t < 0 else ALL if t >= 1 else [(-INF, mp.cbrt(t)), (2, INF)]


#: The function, the intervals where it is at most t, and the values of its flat stretches.
SHAPES = {
    "tanh": (np.tanh, rising(mp.atanh, -1, 1), ()),
    "arctan": (np.arctan, rising(mp.tan, -mp.pi / 2, mp.pi / 2), ()),
    "cube": (lambda u: u**3, rising(lambda t: mp.sign(t) * mp.cbrt(abs(t))), ()),
    "softplus": (lambda u: np.logaddexp(0, u), rising(lambda t: t + mp.log(-mp.expm1(-t)), 0), ()),
    "square": (np.square, even(mp.sqrt), ()),
    "abs": (np.abs, even(lambda t: t), ()),
    "cusp": (lambda u: np.abs(u) ** 0.5, even(lambda t: t * t), ()),
    "log abs": (lambda u: np.log(np.abs(u)), even(mp.exp, -INF), ()),
    "bell": (
        lambda u: -np.exp(-u * u),
        lambda t, *_: ALL if t >= 0 else even(lambda t: mp.sqrt(-mp.log(-t)), -1)(t),
        (),
    ),
    "cubic": (lambda u: u**3 - 3 * u, cubic, ()),
    "sin": (np.sin, periodic(lambda t: -mp.pi - mp.asin(clipped(t)), lambda t: mp.asin(clipped(t)), 2 * mp.pi), ()),
    "tan": (np.tan, periodic(lambda t: -mp.pi / 2, mp.atan, mp.pi), ()),
    "saw": (lambda u: u % 1, periodic(lambda t: 0, lambda t: clipped(t, 0), 1), ()),
    "pole": (lambda u: 1 / u, lambda t, *_: [(1 / t, 0)] if t < 0 else [(-INF, 0), (1 / t if t else INF, INF)], ()),
    "jump": (lambda u: u + (u > 0), rising(lambda t: min(t, 0) + max(t - 1, 0)), ()),
    "drop": (lambda u: u - 1e-3 * (u > 0), lambda t, *_: [(-INF, min(t, 0)), (0, max(t + mp.mpf(1e-3), 0))], ()),
    "floor": (np.floor, rising(lambda t: mp.floor(t) + 1), range(-3, 4)),
    "call": (lambda u: np.maximum(u, 0), lambda t, *_: [(-INF, t)] * (t >= 0), (0,)),
    "soft call": (lambda u: np.maximum(u, 0) ** 3, lambda t, *_: [(-INF, mp.cbrt(abs(t)))] * (t >= 0), (0,)),
    "turbine": (lambda u: np.where(u > 2, 0, np.clip(u, 0, 1) ** 3), power_curve, (0, 1)),
    "table": None,
}


def normal(x):
    return mp.ncdf(clipped(x, -1000, 1000))


def random_law(rng):
    """A law, and its cdf."""
    a, b = float(rng.normal() * 10 ** rng.uniform(-1, 2)), float(10 ** rng.uniform(-2, 2))
    k, p = float(10 ** rng.uniform(-0.5, 1)), float(10 ** rng.uniform(-9, -1))
    laws = [
        (dk.Normal(a, b), lambda x: normal((x - a) / b)),
        (dk.Normal(), normal),
        (dk.Uniform(a, a + b), lambda x: clipped((x - a) / (mp.mpf(a + b) - a), 0)),
        (dk.Exponential(rate=b), lambda x: -mp.expm1(-b * clipped(x, 0, 1e9))),
        (dk.Gamma(shape=k), lambda x: mp.gammainc(k, 0, clipped(x, 0, 1000), regularized=True)),
        (dk.LogNormal(mu=0, sigma=k / 10), lambda x: normal(mp.log(max(x, 0)) / (k / 10))),
        (dk.Cauchy(a, b), lambda x: 0.5 + mp.atan((x - a) / b) / mp.pi),
        (dk.clip(dk.Normal(), -0.5, k), lambda x: 0 if x < -0.5 else 1 if x >= k else normal(x)),
        (dk.Mixture([dk.Uniform(), dk.Uniform(2, 4)]), lambda x: (clipped(x, 0) + clipped(x / 2 - 1, 0)) / 2),
        (dk.Geometric(p), lambda x: 1 - (1 - mp.mpf(p)) ** mp.floor(clipped(x, 0, 1e15))),
        (dk.Poisson(3 * k), lambda x: x >= 0 and mp.gammainc(mp.floor(min(x, 999)) + 1, 3 * k, regularized=True)),
        (
            dk.Normal() + dk.Exponential(rate=1),
            lambda x: normal(x) - (x > -900 and mp.exp(0.5 - min(x, 1e9)) * normal(x - 1)),
        ),
    ]
    return laws[rng.integers(len(laws))]


class Case:
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.base, self.cdf = random_law(rng)
        self.name = list(SHAPES)[rng.integers(len(SHAPES))]
        self.g, self.below, self.levels = SHAPES[self.name] or table(rng)
        spread = self.base.ppf(0.9) - self.base.ppf(0.1)
        self.c = float(self.base.ppf(rng.uniform(0.01, 0.99)) + spread * rng.normal() / 10) * (rng.random() < 0.8)
        self.s = spread * 10 ** rng.uniform(-1, 0.5)
        ends = self.base.ppf(1e-12), self.base.isf(1e-12)
        if self.name in ("sin", "tan", "saw") and not isinstance(self.base, dk.Cauchy):
            self.s = max(self.s, (ends[1] - ends[0]) / 12)  # the reference takes every cycle in turn
        self.a = float(rng.choice([-1, 1]) * 10 ** rng.uniform(-3, 3))
        self.b = self.a * rng.normal() * rng.choice([0, 0, 1, 30])
        self.reach = [(x - self.c) / self.s for x in ends]

    def forward(self, x):
        return self.a * self.g((x - self.c) / self.s) + self.b

    def tail(self, y, upper):
        """The tail, and how far the rounding of x could move it."""
        low, high = self.reach
        intervals = self.below((mp.mpf(y) - self.b) / self.a, 2 * low - high, 2 * high - low)
        mass = slack = mp.mpf(0)
        for interval in intervals:
            for sign, u in zip((-1, 1), interval, strict=True):
                x = self.c + self.s * mp.mpf(u)
                mass += sign * self.cdf(x)
                if mp.isfinite(x):
                    step = 2e-15 * (abs(x) + abs(self.c))
                    slack += self.cdf(x + step) - self.cdf(x - step)
        return (mass if upper == (self.a < 0) else 1 - mass), slack

    def rounding(self, y):
        """Of a value, whose formula may cancel terms of size 1."""
        cancels = self.name in ("cubic", "table", "drop", "jump", "saw", "log abs")
        return 2e-15 * (abs(mp.mpf(y)) + abs(self.b) + 4 * abs(self.a) * cancels) + 1e-300

    def holds_tail(self, value, y, upper):
        (first, slack), (second, more) = (self.tail(y + way * self.rounding(y), upper) for way in (-1, 1))
        slack += more + 1e-20
        return min(first, second) * (1 - 1e-8) - slack <= value <= max(first, second) * (1 + 1e-8) + slack

    def holds_density(self, value, y):
        def density(y):
            step = self.rounding(y) * 1e-5
            return (self.tail(y + step, False)[0] - self.tail(y - step, False)[0]) / (2 * step)

        middle = density(mp.mpf(y))
        shift = 4 * self.rounding(y) + (self.tail(y, False)[1] / middle if middle > 0 else 0)
        steps = shift, mp.mpf(np.spacing(abs(y))) * 0.75  # the first can step right over a pole
        near = [middle, *(density(y + way * step) for way in (-1, 1) for step in steps)]
        return min(near) * (1 - 1e-7) <= value <= max(near) * (1 + 1e-7)

    def holds_atom(self, value, y):
        (first, slack), (second, _) = (self.tail(y + way * self.rounding(y), False) for way in (-1, 1))
        blur = abs(self.tail(y + 8 * self.rounding(y), False)[0] - self.tail(y - 8 * self.rounding(y), False)[0])
        mass = second - first
        return abs(value - mass) <= 1e-8 * mass + slack + 8 * (blur - mass) + 1e-19

    def checks(self, dist):
        """Each check's name, and a function that says whether it holds."""
        for upper, p in itertools.product((False, True), (0.4, 0.03, 1e-4, 1e-8, 2e-12)):
            quantile, tail = (dist.isf, dist.sf) if upper else (dist.ppf, dist.cdf)
            yield f"{quantile.__name__}({p})", lambda p=p, q=quantile, u=upper: self.holds_quantile(q(p), p, u)
            yield f"tail at {p}, {upper}", lambda p=p, q=quantile, t=tail, u=upper: self.holds_tail(t(y := q(p)), y, u)
        atoms = {self.a * float(level) + self.b for level in self.levels}
        for y in sorted(atoms):
            yield f"pmf({y})", lambda y=y: self.holds_atom(dist.pmf(y), y)
        if isinstance(self.base, dk.Continuous) and self.name != "floor":
            for x in self.base.ppf([1e-6, 0.013, 0.31, 0.62, 0.9993]):
                if (y := float(self.forward(x))) not in atoms and dist.support[0] < y < dist.support[1]:
                    yield f"pdf({y})", lambda y=y: self.holds_density(dist.pdf(y), y)
            if not self.levels:
                yield "kind", lambda: isinstance(dist, dk.Continuous) or np.ptp(self.forward(np.array(x))) == 0

    def holds_quantile(self, y, p, upper):
        reach = self.rounding(y) + 1e-12 * abs(y)
        (first, slack), (second, more) = (self.tail(y + way * reach, upper) for way in (-1, 1))
        return min(first, second) * (1 - 1e-8) - slack - more <= p <= max(first, second) * (1 + 1e-8) + slack + more


def run(seed):
    """The counts of right, raised and wrong answers, and a line for each that is not right."""
    case, counts, lines = Case(seed), collections.Counter(), []
    try:
        checks = list(case.checks(dk.transform(case.base, case.forward)))
    except (dk.NumericalError, dk.ParameterError) as error:
        return collections.Counter({"maps refused": 1}), [f"{seed} {case.name}: {error}"]
    for name, check in checks:
        try:
            with mp.workdps(70):
                outcome = "right" if check() else "wrong"
        except (dk.NumericalError, dk.ParameterError):
            outcome = "raised"
        counts[outcome] += 1
        lines += [f"{seed} {case.name} of {case.base!r}: {name} {outcome}"] * (outcome != "right")
    return counts, lines


if __name__ == "__main__":
    warnings.simplefilter("error")
    np.seterr(over="ignore", under="ignore")
    total, start = collections.Counter(), time.perf_counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        began, (counts, lines) = time.perf_counter(), run(seed)
        lines += [f"{seed} took {took:.0f} s"] if (took := time.perf_counter() - began) > 3 else []
        total += counts
        print(*lines[:3], sep="\n", end="\n" * bool(lines), flush=True)
    names = ("right", "raised", "wrong", "maps refused")
    print(*(f"{total[name]} {name}" for name in names), f"{time.perf_counter() - start:.0f} s", sep=", ")
