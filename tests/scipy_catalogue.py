"""`from_scipy` on all of SciPy's catalogue, against mpmath: python -m tests.scipy_catalogue [NAME ...]

Every call must be within 1e-7, with no warning and in time. Exactly the families in `REFUSING` raise `NumericalError`.
"""

import collections
import math
import signal
import sys
import time
import warnings

import numpy as np
from scipy import stats
from scipy.stats._distr_params import distcont, distdiscrete

import distkit as dk
from tests.scipy_laws import LAWS, assert_follows, errors

TAILS = [0.3, 0.02, 1e-4, 1e-7, 1e-12, 1e-25, 1e-80, 1e-250]
SECONDS = 240
#: Its reference would take hours, and the same family is tried at smaller n.
TOO_SLOW_TO_CHECK = [("ksone", (1000,))]
#: The density of dgamma(0.4) has a pole inside its support, and its sum with a normal runs out of panels. The densities
#: of the others have too few digits in their far tails, as docs/scipy.md says.
REFUSING = {"dgamma", "jf_skew_t", "levy_stable", "ncf", "nct", "studentized_range"}


def laws():
    for name, (_, *more) in LAWS.items():
        for shapes in [shapes for family, shapes in distcont + distdiscrete if family == name] + more:
            yield name, shapes


def use(name, shapes):
    """Move the law, draw from it, truncate it and add to it. Each is held to its own cdf, which `errors` checks."""
    family = getattr(stats, name)
    is_discrete = isinstance(family, stats.rv_discrete)
    loc, scale = (-7, 1) if is_discrete else (-7.5, 0.25)
    plain = dk.from_scipy(family(*shapes))
    dist = dk.from_scipy(family(*shapes, **({"loc": loc} if is_discrete else {"loc": loc, "scale": scale})))
    x = plain.ppf([0.1, 0.5, 0.9])
    np.testing.assert_allclose(dist.ppf([0.1, 0.5, 0.9]), loc + scale * x, rtol=1e-9, atol=1e-12)
    for size in (3000, 300_000):
        assert_follows(plain.sample(size, rng=1), plain)
    part = dk.truncate(plain, x[0], x[2])
    assert x[0] <= part.mean() <= x[2]
    below = plain.cdf(x[0] - is_discrete)
    assert math.isclose(part.cdf(x[1]), (plain.cdf(x[1]) - below) / (plain.cdf(x[2]) - below), rel_tol=1e-9)
    other = dk.Bernoulli(0.3) if is_discrete else dk.Normal(0, x[2] - x[0])
    assert math.isclose((plain + other).cdf(x[1]), plain.expect(lambda v: other.cdf(x[1] - v)), rel_tol=1e-7)


def give_up(*_):
    raise TimeoutError


def check(name, shapes):
    """A verdict, and a line to print."""
    start = time.perf_counter()
    dk.from_scipy(getattr(stats, name)(*shapes)).median()
    line = f"first call {1e3 * (time.perf_counter() - start):.0f} ms"
    found = [] if (name, shapes) in TOO_SLOW_TO_CHECK else errors(name, shapes, TAILS)
    worst = max(((error, call) for call, error in found if error is not None), default=(0, ""))
    raised = [call for call, error in found if error is None]
    start = time.perf_counter()
    try:
        use(name, shapes)
    except dk.NumericalError as error:
        raised.append(str(error))
    line += f", uses {time.perf_counter() - start:.1f} s, {len(found)} calls, worst {worst[0]:.0e} at {worst[1]}"
    return "wrong" if worst[0] > 1e-7 else "raises" if raised else "right", line + f"; raise: {raised}" * bool(raised)


if __name__ == "__main__":
    warnings.simplefilter("error")
    signal.signal(signal.SIGALRM, give_up)
    assert {name for name, _ in distcont + distdiscrete} <= LAWS.keys()
    verdicts, refusing = collections.Counter(), set()
    for name, shapes in laws():
        if name in (sys.argv[1:] or LAWS):
            signal.alarm(SECONDS)
            try:
                verdict, line = check(name, shapes)
            except Exception as error:
                verdict, line = "wrong", repr(error)
            signal.alarm(0)
            verdicts[verdict] += 1
            refusing |= {name} if verdict == "raises" else set()
            print(f"{verdict:7}{name}{str(shapes)[:60]}: {line}", flush=True)
    print(dict(verdicts))
    if unexpected := refusing ^ (REFUSING & set(sys.argv[1:] or LAWS)):
        print("These raise where they should not, or no longer raise:", sorted(unexpected))
    sys.exit(verdicts["wrong"] > 0 or bool(unexpected))
