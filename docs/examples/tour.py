"""A tour of distkit. It saves its figures to tour-figures/, or to the folder that you name."""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import attrs
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import distkit as dk

DRAWS, BINS = 10_000, 50
LINE = "#c0392b"
rng = np.random.default_rng(2027)


def report(claim: str, holds: bool) -> None:
    print(f"  {'ok    ' if holds else 'FAILED'} {claim}")
    if not holds:
        raise SystemExit(1)


def show_draws(axes: Axes, title: str, draws: dk.Array, dist: dk.Distribution) -> None:
    """Plot draws under the true density, and test that they fit it."""
    dk.plot.histogram(dist, draws, bins=BINS, ax=axes).set_title(title)
    edges = np.unique(dist.ppf(np.linspace(0, 1, BINS + 1)[1:-1]))
    counts = np.diff(np.sort(draws).searchsorted(edges, side="right"), prepend=0, append=draws.size)
    expected = draws.size * np.diff(dist.cdf(edges), prepend=0, append=1)
    p_value = float(stats.chisquare(counts, expected).pvalue)
    report(f"{title}: {draws.size:,} draws fit (chi-squared p = {p_value:.2f})", p_value > 1e-4)


def show_mapping(axes: Axes, dist: dk.Distribution, uniforms: dk.Array) -> None:
    """Follow a few uniforms across to the cdf, and down to their draws."""
    dk.plot.cdf(dist, ax=axes).margins(x=0)
    left = axes.get_xlim()[0]
    for u, draw in zip(uniforms, dist.ppf(uniforms), strict=True):
        axes.plot([left, draw, draw], [u, u, 0], color="#3182bd", linewidth=0.8)
        axes.plot([left, draw], [u, 0], "o", color="#3182bd", markersize=4, clip_on=False)
    axes.set(xlabel="x = ppf(u)", ylabel="u = cdf(x)", ylim=(0, 1.02))


def inverse_transform() -> Figure:
    print("One array of uniforms, four distributions")
    uniforms = dk.PseudoRandom().uniforms(DRAWS, rng=rng)
    dists: list[dk.Distribution] = [dk.Uniform(2, 5), dk.Exponential(rate=1), dk.Geometric(0.2), dk.Pareto(alpha=2.5)]
    figure = Figure(figsize=(13, 6), layout="constrained")
    top, bottom = figure.subplots(2, 4)
    for dist, above, below in zip(dists, top, bottom, strict=True):
        show_mapping(above, dist, np.quantile(uniforms, [0.1, 0.3, 0.5, 0.7, 0.9], method="nearest"))
        show_draws(below, repr(dist), dist.ppf(uniforms), dist)
        below.set_title("")
    figure.suptitle("Inverse transform sampling: the same uniforms, sent back through four cdfs")
    return figure


def normal_generators() -> Figure:
    print("Normal generators")
    figure = Figure(figsize=(16, 3.4), layout="constrained")
    *ours, numpys = figure.subplots(1, 5, sharey=True)
    for axes, generator in zip(ours, (dk.BoxMuller(), dk.Polar(), dk.Ziggurat(), dk.Inversion()), strict=True):
        show_draws(axes, repr(generator), dk.Normal(generator=generator).sample(DRAWS, rng=rng), dk.Normal())
    show_draws(numpys, "NumPy's standard_normal", rng.standard_normal(DRAWS), dk.Normal())
    return figure


def inverters() -> Figure:
    print("The normal quantile, found numerically")
    figure = Figure(figsize=(13, 6.5), layout="constrained")
    p = np.linspace(0.01, 0.99, 99)
    for (quantile, miss, drawn), inverter in zip(figure.subplots(2, 3), (dk.Bisection(), dk.Newton()), strict=True):
        dist, name = dk.Normal(inverter=inverter), type(inverter).__name__
        error = dist.ppf(p) - stats.norm.ppf(p)
        quantile.plot(p, stats.norm.ppf(p), color=LINE, label="SciPy")
        quantile.plot(p[::3], dist.ppf(p[::3]), "o", color="#3182bd", markersize=4, label=name)
        quantile.set(title=f"{name}: quantile", xlabel="p")
        quantile.legend(frameon=False)
        miss.plot(p, error, ".", color="#3182bd")
        miss.set(title=f"{name} less SciPy", xlabel="p")
        report(f"{name} is within {np.abs(error).max():.1e} of SciPy", bool(np.abs(error).max() < 1e-12))
        show_draws(drawn, f"Through {name}", dist.sample(DRAWS, rng=rng), dist)
    return figure


@attrs.frozen
class Maxwell(dk.Continuous):
    """The speed of a molecule in a gas. Its density is all that distkit is told."""

    scale: float = attrs.field(validator=dk.positive)
    support = (0.0, math.inf)

    def _pdf(self, x: dk.Array) -> dk.Array:
        z = x / self.scale
        return math.sqrt(2 / math.pi) * z**2 * np.exp(-(z**2) / 2) / self.scale


def own_distribution() -> Figure:
    print("A subclass with one formula")
    dist, figure = Maxwell(2.0), Figure(figsize=(6, 4), layout="constrained")
    far = dist.isf(1e-30)
    report(
        f"isf(1e-30) = {far:.10f} matches SciPy", math.isclose(far, stats.maxwell.isf(1e-30, scale=2), rel_tol=1e-10)
    )
    show_draws(figure.subplots(), repr(dist), dist.sample(DRAWS, rng=rng), dist)
    return figure


def nanoseconds(job: Callable[[], object], count: int) -> float:
    times = []
    for _ in range(2):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times) / count * 1e9


def speed() -> None:
    print(f"\n{'Nanoseconds a value, set-up included':<42}{'distkit':>8}{'peer':>8}{'ratio':>8}")
    size, p = 5_000_000, rng.random(1_000_000)
    rows: list[tuple[str, int, Callable[[], object], Callable[[], object]]] = [
        (
            "Gamma ppf, against scipy.stats",
            p.size,
            lambda: dk.Gamma(shape=2.5).ppf(p),
            partial(stats.gamma.ppf, p, 2.5),
        ),
        ("Normal draws, against NumPy", size, lambda: dk.Normal(1, 2).sample(size), partial(rng.normal, 1, 2, size)),
        ("Beta draws, against NumPy", size, lambda: dk.Beta(2, 5).sample(size), partial(rng.beta, 2, 5, size)),
        (
            "Geometric draws, against NumPy",
            size,
            lambda: dk.Geometric(0.2).sample(size),
            partial(rng.geometric, 0.2, size),
        ),
    ]
    for name, count, ours, peer in rows:
        mine, theirs = nanoseconds(ours, count), nanoseconds(peer, count)
        print(f"  {name:<40}{mine:8.1f}{theirs:8.1f}{theirs / mine:7.1f}x")


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "tour-figures")
    folder.mkdir(parents=True, exist_ok=True)
    for stop in (inverse_transform, normal_generators, inverters, own_distribution):
        stop().savefig(folder / f"{stop.__name__}.png", dpi=90)
    speed()
    print(f"\nThe figures are in {folder}/")
