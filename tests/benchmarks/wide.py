"""Every public method of every law, beside its fastest peer, worst first: python -m tests.benchmarks.wide --help

A scalar and 1,000 values are timed on a distribution in use, and larger requests on a new one, with its set-up. So
are the summaries, on both sides, and `first`, which builds a distribution and asks for one cdf. A peer that would take
over a second gets fewer values, and its time is scaled up; such a row is marked ~.
"""

import argparse
import itertools
import math
import time
import warnings
from functools import partial

import attrs
import numpy as np

from tests.benchmarks.laws import compositions, derived, families

#: A size of 0 stands for a scalar.
SIZES = (0, 1000, 100_000, 10_000_000)
_WITH_SETUP, _PEER_SECONDS = 100_000, 1.0
#: Their constructors copy and check arrays, so `stats.Normal` is no peer for them.
_WITH_ARRAYS = {"Histogram", "Empirical", "Categorical", "Metalog"}
rng = np.random.default_rng(0)


def _named(ours, frozen=None, modern=None):
    return [name and (lambda d, *x, name=name: getattr(d, name)(*x)) for name in (ours, frozen, modern)]


def _shortfall(d, p):
    return [d.expect(lb=x, conditional=True) for x in np.atleast_1d(d.ppf(p))]


def _mass(name):
    def frozen(d, x):
        return getattr(d, name if hasattr(d, name) else name.replace("pdf", "pmf"))(x)

    def modern(d, x):
        return getattr(d, name.replace("pdf", "pmf") if "Discrete" in str(type(d).__mro__) else name)(x)

    return _named(name)[0], frozen, modern


# The kind of argument, and the call in distkit, in frozen scipy.stats and in its newer API.
POINTWISE = {
    "pdf": ("x", *_mass("pdf")),
    "logpdf": ("x", *_mass("logpdf")),
    "cdf": ("x", *_named("cdf", "cdf", "cdf")),
    "sf": ("x", *_named("sf", "sf", "ccdf")),
    "logcdf": ("x", *_named("logcdf", "logcdf", "logcdf")),
    "logsf": ("x", *_named("logsf", "logsf", "logccdf")),
    "ppf": ("p", *_named("ppf", "ppf", "icdf")),
    "isf": ("p", *_named("isf", "isf", "iccdf")),
    "ilogcdf": ("log p", *_named("ilogcdf", None, "ilogcdf")),
    "ilogsf": ("log p", *_named("ilogsf", None, "ilogccdf")),
    "hazard": (
        "x",
        lambda d, x: d.hazard(x),
        lambda d, x: _mass("pdf")[1](d, x) / d.sf(x),
        lambda d, x: _mass("pdf")[2](d, x) / d.ccdf(x),
    ),
    "probability": ("pair", lambda d, a, b: d.probability(a, b), lambda d, a, b: d.cdf(b) - d.cdf(a), _named("cdf")[0]),
    "interval": ("p", *_named("interval", "interval")[:2], lambda d, p: (d.icdf((1 - p) / 2), d.iccdf((1 - p) / 2))),
    "expected_shortfall": ("p", lambda d, p: d.expected_shortfall(p), _shortfall, None),
    "sample": (
        "size",
        lambda d, n: d.sample(n, rng=rng),
        lambda d, n: d.rvs(size=n, random_state=rng),
        lambda d, n: d.sample(n or (), rng=rng),
    ),
}
IN_UNURAN = {"cdf": lambda d, x: d.cdf(x), "ppf": lambda d, p: d.ppf(p), "sample": lambda d, n: d.rvs(n)}
SUMMARIES = {
    "construct": [lambda d: d] * 3,
    "first": [lambda d: d.cdf(1.0)] * 3,
    "mean": _named("mean", "mean", "mean"),
    "var": _named("var", "var", "variance"),
    "std": _named("std", "std", "standard_deviation"),
    "skewness": [lambda d: d.skewness(), lambda d: d.stats(moments="s"), lambda d: d.skewness()],
    "kurtosis": [lambda d: d.kurtosis(), lambda d: d.stats(moments="k"), lambda d: d.kurtosis()],
    "median": _named("median", "median", "median"),
    "mode": _named("mode", None, "mode"),
    "entropy": _named("entropy", "entropy", "entropy"),
    "moment": [lambda d: d.moment(3)] * 3,
    "expect": [lambda d: d.expect(np.tanh), lambda d: d.expect(np.tanh), None],
}


@attrs.frozen
class Row:
    law: str
    method: str
    size: int
    ours: float
    peer: str = ""
    theirs: float = math.inf
    target: float = 1.0

    @property
    def ratio(self):
        return self.theirs / self.ours

    def __str__(self):
        count = max(self.size, 1) / 1e9
        start = f"{self.law:<18}{self.method:<19}{self.size or 'scalar':>9}{self.ours / count:14,.1f}"
        if not self.peer:
            return start
        verdict = "" if self.ratio >= self.target else " MISSED"
        return f"{start}{self.theirs / count:16,.1f} {self.peer:<9}{self.ratio:9.2f}{self.target:7g}{verdict}"


def seconds(job):
    """The best of a few rounds, each long enough to time."""
    best, calls, spent = math.inf, 1, 0.0
    for _ in range(7):
        start = time.perf_counter()
        for _ in itertools.repeat(None, calls):
            job()
        took = time.perf_counter() - start
        best, spent = min(best, took / calls), spent + took
        calls = max(int(1e-3 / best), 1)
        if spent > 0.25:
            break
    return best


def peer_seconds(job):
    try:
        return seconds(job)
    except Exception:  # SciPy lacks some methods for some laws, and says so in many ways
        return math.inf


def target(case, method, size, peer):
    if peer == "NumPy":
        return 0.7
    if peer == "Normal":
        return 10 if method == "construct" else 2
    is_bulk = peer == "frozen" and size >= _WITH_SETUP and case.name in FAMILIES
    return 2 if is_bulk and (method in ("pdf", "logpdf") or (method == "cdf" and case.elementary)) else 1


def tightest(case, method, size, ours, peers):
    """The row of the peer that leaves the least margin over its target."""
    rows = [
        Row(case.name, method, size, ours, peer, theirs, target(case, method, size, peer.lstrip("~")))
        for peer, theirs in peers.items()
        if theirs < math.inf
    ]
    return min(rows, key=lambda row: row.ratio / row.target, default=Row(case.name, method, size, ours))


def time_summaries(case, methods):
    for method in filter(SUMMARIES.__contains__, methods):
        own, *others = SUMMARIES[method]
        peers = {
            name: peer_seconds(lambda call=call, make=make: call(make()))
            for name, call, make in zip(("frozen", "modern"), others, (case.frozen, case.modern), strict=True)
            if call and make
        }
        if method == "construct" and case.name in FAMILIES.keys() - _WITH_ARRAYS:
            peers["Normal"] = seconds(FAMILIES["Normal"].modern)
        yield tightest(case, method, 0, seconds(lambda own=own: own(case.ours())), peers)


def time_pointwise(case, methods, sizes):
    dist, most = case.ours(), max(*sizes, 1)
    p = rng.random(most).clip(1e-8, 1 - 1e-8)  # within what a compound answers
    x = dist.ppf(p)
    columns = {"x": [x], "p": [p], "log p": [np.log(p)], "pair": np.sort([x, np.roll(x, 1)], axis=0)}
    if most == 1:
        columns["pair"] = dist.ppf([[0.2], [0.7]])

    def arguments(kind, size):
        return [size or None] if kind == "size" else [c[:size] if size else float(c[0]) for c in columns[kind]]

    for method in filter(POINTWISE.__contains__, methods):
        kind, own, frozen, modern = POINTWISE[method]
        makers = {"frozen": (frozen, case.frozen), "modern": (modern, case.modern)}
        makers["UNU.RAN"] = IN_UNURAN.get(method), case.unuran
        makers["NumPy"] = method == "sample" and case.numpy, lambda: rng
        peers = {name: _Peer(*pair) for name, pair in makers.items() if all(pair)}
        for size in sizes:
            if method == "expected_shortfall" and size > 100_000:
                continue
            values = arguments(kind, size)
            if size >= _WITH_SETUP:
                ours = seconds(lambda own=own, values=values: own(case.ours(), *values))
            elif method == "sample" and not size:
                ours = seconds(partial(next, dist.stream(rng)))
            else:
                ours = seconds(partial(own, dist, *values))
            times = dict(peer.time(name, size, partial(arguments, kind), ours) for name, peer in peers.items())
            if (
                not size
                and (case.elementary or case.name in ("Normal", "LogNormal"))
                and method in ("pdf", "cdf", "ppf")
            ):
                times["Normal"] = seconds(partial(modern, FAMILIES["Normal"].modern(), *values))
            yield tightest(case, method, size, ours, times)


class _Peer:
    def __init__(self, call, make):
        self.call, self.make = call, make
        #: The most values that it has been timed on, and the seconds for each.
        self.count, self.pace = 0, math.inf

    def time(self, name, size, arguments, ours):
        def run(count):
            values = arguments(count)
            if name == "UNU.RAN" and size >= _WITH_SETUP:
                return peer_seconds(lambda: self.call(self.make(), *values))
            try:
                return peer_seconds(partial(self.call, self.make(), *values))
            except NotImplementedError:
                return math.inf

        if not size:
            return name, run(0)
        while self.count < size:
            count = min(max(100 * self.count, 10), size)
            # A peer that is far behind need not be timed again, nor one that failed.
            too_slow = self.pace * count > _PEER_SECONDS or (self.count >= 100_000 and self.pace * size > 10 * ours)
            if self.count and too_slow:
                return "~" + name, self.pace * size
            self.count, self.pace = count, run(count) / count
        return name, self.pace * size


FAMILIES = {}


def summarise(rows):
    print("\nFor each method and size: the median ratio, the worst, and the rows that meet their target")
    for title, chosen in (("Families", True), ("Derived and composed", False)):
        print(title)
        for method in (*POINTWISE, *SUMMARIES):
            cells = []
            for size in SIZES:
                if cell := [r for r in rows if (r.method, r.size, r.law in FAMILIES) == (method, size, chosen)]:
                    ratios, met = [r.ratio for r in cell], sum(r.ratio >= r.target for r in cell)
                    cells.append(f"{np.median(ratios):10.3g} {min(ratios):6.2g} {met:3}/{len(cell):<3}")
            print(f"  {method:<20}", *cells)
    print(f"{sum(row.ratio >= row.target for row in rows)} of {len(rows)} rows meet their target")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laws", nargs="+", help="such as Gamma truncate from_pdf")
    parser.add_argument("--methods", nargs="+", default=[*POINTWISE, *SUMMARIES])
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="0 is a scalar")
    parser.add_argument("--seed", type=int, default=0, help="of the parameters")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers warn a great deal
    parameters = np.random.default_rng(options.seed)
    FAMILIES.update({case.name: case for case in families(parameters)})
    rows = []
    for case in (*FAMILIES.values(), *derived(parameters), *compositions(parameters)):
        if options.laws is None or case.name in options.laws:
            rows += [*time_summaries(case, options.methods), *time_pointwise(case, options.methods, options.sizes)]
    print(f"{'law':<18}{'method':<19}{'size':>9}{'distkit ns':>14}{'peer ns':>16} {'peer':<9}{'ratio':>9}{'target':>7}")
    print(*sorted(rows, key=lambda row: row.ratio / row.target), sep="\n")
    summarise([row for row in rows if row.peer])


if __name__ == "__main__":
    main()
