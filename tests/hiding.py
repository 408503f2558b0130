"""Hide all but one hook of a built-in family, and compare every answer with the family's own.

As a script it counts the outcomes: python -m tests.hiding [ROUNDS]
"""

import collections
import math
import sys

import attrs
import numpy as np

import distkit as dk

EPS = 2.0**-52
POINT_HOOKS = ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf", "ilogcdf", "ilogsf")
SUMMARIES = ("mean", "var", "skewness", "kurtosis", "median", "mode", "entropy")
TAILS = (1e-100, 1e-11, 1e-4, 0.11, 0.43)


def random_families(rng):
    def between(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    scale = between(1e-12, 1e12)
    location = scale * rng.choice([0, 1, -1]) * between(0.1, 500)
    return [
        dk.Uniform(location, location + scale),
        dk.Normal(location, scale),
        dk.Exponential(rate=1 / scale),
        dk.Pareto(alpha=between(0.3, 30), scale=scale),
        dk.Gamma(shape=between(0.05, 1e4), scale=scale),
        dk.Beta(between(0.2, 300), between(0.2, 300)),
        dk.Geometric(between(1e-7, 0.95)),
        dk.LogNormal(mu=math.log(scale), sigma=between(0.01, 1)),
        dk.Poisson(between(0.1, 1e4)),
        dk.Binomial(int(between(1, 1e4)), rng.uniform(0.01, 0.99)),
    ]


def with_only(dist, hook):
    lattice = isinstance(dist, dk.Discrete)
    name = hook.replace("pdf", "pmf") if lattice else hook
    body = {"_" + name: lambda _, x: getattr(dist, name)(x), "support": dist.support}
    return attrs.frozen(type(f"Only_{name}", (dk.Discrete if lattice else dk.Continuous,), body))()


def questions(dist, hook):
    """Each question, its true answer, and the error that docs/accuracy.md allows; None where it says "raises"."""
    lattice = isinstance(dist, dk.Discrete)
    has_density = hook.endswith("pdf")
    subtracted = {"cdf": "sf", "ppf": "sf", "sf": "cdf", "isf": "cdf"}.get(hook)
    pole = isinstance(dist, dk.Beta) and dist.b < 1
    rtol = 1e-7 if pole and has_density else 1e-10
    spread = dist.ppf(0.75) - dist.ppf(0.25) or 1.0
    for tail, quantile in (("cdf", "ppf"), ("sf", "isf")):
        for p in TAILS:
            x = getattr(dist, quantile)(p)
            mass, density = getattr(dist, tail)(x), dist.pdf(x)
            if not (1e-300 < density < math.inf and mass > 0):
                continue
            wobble = 0 if lattice else 8 * math.ulp(x)
            doubt = 4 * EPS * (tail == subtracted) + wobble * density
            size = max(abs(x), spread) if dist.support[0] < 0 else abs(x)
            slack = (doubt + rtol * p * pole) / density
            allowed = math.ceil(slack + 1e-12 * x - 1e-3) if lattice else rtol * size + slack
            no_digits = tail == subtracted and mass < 1e-12
            yield quantile, (p,), x, None if tail == subtracted and p < 1e-12 else allowed
            yield tail, (x,), mass, rtol * mass + doubt
            yield "log" + tail, (x,), math.log(mass), None if no_digits else rtol * abs(math.log(mass)) + doubt / mass
            # A derivative divides the doubt by its step, which is some part of the tail.
            noise = (
                0
                if has_density
                else (doubt + 8 * EPS * mass * abs(math.log(mass))) * (4 if lattice else 1e3 * density / min(mass, 0.5))
            )
            end = dist.support[tail == "sf"]
            is_steep = dist.pdf(end) == math.inf or (dist.pdf(end) == 0 and density * spread > 1e-4)
            at_steep_end = not lattice and 0 < abs(x - end) < 1e-9 * spread and is_steep
            yield "pdf", (x,), density, None if no_digits and at_steep_end else 1e-7 * density + noise
    moment_rtol = max(rtol, 1e-8 if subtracted else 1e-10)
    for name in SUMMARIES:
        value = getattr(dist, name)()
        unit = spread if name in ("mean", "median", "mode") else 0 if name == "var" else 1
        loose = name == "mode" or (name == "entropy" and not has_density)
        yield name, (), value, (1e-7 if loose else moment_rtol) * max(abs(value), unit)


def outcomes(dist, hook):
    """For each question, its description and one of "right", "refused as documented", "raised" and "wrong"."""
    derived = with_only(dist, hook)
    for name, arguments, wanted, allowed in questions(dist, hook):
        label = f"{dist!r} from {hook}: {name}{arguments}"
        try:
            got = getattr(derived, name)(*arguments)
        except (dk.NumericalError, dk.ParameterError) as error:
            is_expected = allowed is None and isinstance(error, dk.NumericalError) and "too few digits" in str(error)
            yield ("refused as documented" if is_expected else "raised"), f"{label}: {error}"
            continue
        if allowed is None:
            yield "wrong", f"{label} is {got}, but should raise"
            continue
        right = got == wanted or abs(got - wanted) <= allowed < math.inf or (math.isnan(got) and math.isnan(wanted))
        yield ("right" if right else "wrong"), f"{label} is {got}, not {wanted} ± {allowed:.2g}"


if __name__ == "__main__":
    counts = collections.Counter()
    for seed in range(*map(int, sys.argv[1:] or ["10"])):
        for family in random_families(np.random.default_rng(seed)):
            for hook_name in POINT_HOOKS:
                for outcome, text in outcomes(family, hook_name):
                    counts[outcome] += 1
                    if outcome in ("wrong", "raised"):
                        print(outcome, text, flush=True)
    print(dict(counts))
    sys.exit(counts["wrong"] > 0)
