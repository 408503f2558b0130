"""Pictures of a distribution. Each function draws on `ax`, or on a new figure, and returns the axes."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from distkit.distribution.base import Distribution
from distkit.errors import ParameterError
from distkit.extras import load_extra
from distkit.numerics.arrays import Array, quietly, real_array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BARS, _LINE = "#9ecae1", "#c0392b"
#: The x axis reaches the farthest of these tail probabilities that lies within this many widths of the middle 80%.
_TAILS, _MAX_WIDTHS = np.array([0.0, 1e-4, 1e-3, 0.01, 0.025, 0.05, 0.1]), 4
#: More atoms than this are drawn as a line or as bins, and more points than this are thinned.
_MAX_ATOMS, _MAX_POINTS = 120, 2000


@quietly
def density(dist: Distribution, *, ax: "Axes | None" = None) -> "Axes":
    """The density as a line, and each atom as a stem as high as its mass.

    Parameters
    ----------
    dist : Distribution
        The distribution to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure. The axes are returned.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> dk.plot.density(dk.Poisson(3), ax=Figure().subplots()).get_ylabel()
    'mass'
    """
    ax, x_range, law = _axes(dist, ax), _x_range(dist), dist._dk_setup.law
    atoms = _atoms(dist, x_range)
    if not law.is_atomic:
        x = _grid(dist, x_range)
        heights = dist.pdf(x)
        ax.plot(x, np.where(np.isfinite(heights), heights, np.nan), color=_LINE, label="density")
        # A pole would flatten everything else.
        bins = np.linspace(*x_range, 51)
        highest_bin = (np.diff(dist.cdf(bins)) / np.diff(bins)).max()
        top = min(heights[np.isfinite(heights)].max(), 1.5 * highest_bin) if np.isinf(heights).any() else heights.max()
        ax.set_ylim(0, 1.25 * max(top, dist.pmf(atoms).max(initial=0)) or 1)
    if atoms.size > _MAX_ATOMS and law.is_atomic:
        ax.plot(atoms, dist.pmf(atoms), color=_LINE, label="mass")
    elif atoms.size:
        ax.vlines(atoms, 0, dist.pmf(atoms), color=_LINE, linewidth=1)
        ax.plot(atoms, dist.pmf(atoms), "o", color=_LINE, markersize=4, label="mass")
    if law.is_atomic:
        ax.set_ylim(0, 1.25 * dist.pmf(atoms).max())
    elif atoms.size:
        ax.legend(frameon=False)
    ax.set(xlabel="x", ylabel="mass" if law.is_atomic else "density; mass at atoms" if atoms.size else "density")
    return ax


@quietly
def cdf(dist: Distribution, *, ax: "Axes | None" = None) -> "Axes":
    """P(X <= x), with a vertical step at each atom.

    Parameters
    ----------
    dist : Distribution
        The distribution to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure. The axes are returned.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> dk.plot.cdf(dk.Poisson(3), ax=Figure().subplots()).get_title()
    'Poisson(rate=3.0)'
    """
    ax, x = _axes(dist, ax), _grid(dist, _x_range(dist), margin=0.04)
    ax.plot(x, dist.cdf(x), color=_LINE)
    ax.set(xlabel="x", ylabel="P(X ≤ x)", ylim=(-0.02, 1.02))
    return ax


@quietly
def quantile(dist: Distribution, *, ax: "Axes | None" = None) -> "Axes":
    """The quantile function: the cdf, turned on its side.

    Parameters
    ----------
    dist : Distribution
        The distribution to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure. The axes are returned.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> dk.plot.quantile(dk.Normal(), ax=Figure().subplots()).get_xlabel()
    'p'
    """
    ax, x = _axes(dist, ax), _grid(dist, _x_range(dist))
    ax.plot(dist.cdf(x), x, color=_LINE)
    ax.set(xlabel="p", ylabel="quantile", xlim=(-0.02, 1.02))
    return ax


@quietly
def histogram(dist: Distribution, draws: ArrayLike, *, bins: int = 50, ax: "Axes | None" = None) -> "Axes":
    """Draws under the true density. Bars are shares of all the draws, so those off the plot do not inflate them.

    Parameters
    ----------
    dist : Distribution
        The distribution to draw.
    draws : array_like
        At least one number, and no NaN.
    bins : int, default 50
        The number of bars, at least 1. A distribution on few atoms gets a bar for each instead.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure. The axes are returned.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = dk.plot.histogram(dk.Normal(), dk.Normal().sample(1000, rng=1), bins=20, ax=Figure().subplots())
    >>> len(ax.patches)
    20
    """
    values, x_range, law = _as_draws(draws), _x_range(dist), dist._dk_setup.law
    ax, atoms = density(dist, ax=ax), _atoms(dist, x_range)
    if atoms.size and (atoms.size <= _MAX_ATOMS or not law.lattice):
        on_atoms = values.searchsorted(atoms, side="right") - values.searchsorted(atoms)
        width = 0.9 * np.diff(atoms).min(initial=1) if law.is_atomic else np.ptp(x_range) / bins / 2
        ax.bar(atoms, on_atoms / values.size, width, color=_BARS if law.is_atomic else "#3182bd", zorder=1.5)
        if law.is_atomic:
            return _with_legend(ax, values.size)
    edges = np.linspace(*x_range, bins + 1)
    edges = np.unique(np.floor(edges)) + 0.5 if law.lattice else edges
    counts = np.histogram(values if law.lattice else values[~np.isin(values, atoms)], edges)[0]
    heights = counts / values.size / np.diff(edges)
    ax.bar(edges[:-1], heights, np.diff(edges), align="edge", color=_BARS, edgecolor="white", linewidth=0.4)
    return _with_legend(ax, values.size)


@quietly
def qq(dist: Distribution, draws: ArrayLike, *, ax: "Axes | None" = None) -> "Axes":
    """Sorted draws against the quantiles that they should lie on. Heavy tails get logarithmic axes.

    Parameters
    ----------
    dist : Distribution
        The distribution to draw.
    draws : array_like
        At least one number, and no NaN.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure. The axes are returned.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> heavy = dk.Pareto(alpha=1)
    >>> dk.plot.qq(heavy, heavy.sample(1000, rng=1), ax=Figure().subplots()).get_xscale()
    'log'
    """
    values, ax = _as_draws(draws), _axes(dist, ax)
    outward = np.geomspace(1, (values.size + 1) / 2, _MAX_POINTS // 2).astype(np.intp) - 1  # the extremes all stay
    ranks = np.arange(values.size) if values.size <= _MAX_POINTS else np.union1d(outward, values.size - 1 - outward)
    expected = dist.ppf((ranks + 0.5) / values.size)
    ax.plot(expected, expected, color=_LINE, linewidth=1)
    ax.plot(expected, values[ranks], "o", color="#3182bd", markersize=3)
    low, high = _x_range(dist)
    if np.ptp(expected[np.isfinite(expected)]) > 5 * (high - low):
        is_positive = min(expected[0], values[0]) > 0
        options = {"value": "log"} if is_positive else {"value": "symlog", "linthresh": high - low, "linscale": 2}
        ax.set_xscale(**options)
        ax.set_yscale(**options)
    ax.set(xlabel="quantile of the distribution", ylabel="sorted draw")
    return ax


def _axes(dist: Distribution, ax: "Axes | None") -> "Axes":
    if not isinstance(dist, Distribution):
        raise ParameterError(f"a plot takes a Distribution, got {dist!r}")
    axes: Axes = ax or load_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    # A dollar sign in a user's repr is text, not the start of a formula.
    axes.set_title(textwrap.fill(repr(dist), 44, max_lines=3, placeholder=" …"), parse_math=False, fontsize="medium")
    return axes


def _with_legend(ax: "Axes", count: int) -> "Axes":
    ax.containers[-1].set_label(f"{count:,} draws")
    ax.legend(frameon=False)
    return ax


def _as_draws(draws: ArrayLike) -> Array:
    values = np.sort(real_array(draws, "draws").astype(np.float64), axis=None)
    if not values.size or np.isnan(values[-1]):
        raise ParameterError("draws must hold at least one number, and no NaN")
    return values


def _x_range(dist: Distribution) -> tuple[float, float]:
    below, above = dist.ppf(_TAILS).clip(-1e300, 1e300), dist.isf(_TAILS).clip(-1e300, 1e300)
    # If one atom holds the middle, the first tail that reaches past it sets the scale.
    reach = _MAX_WIDTHS * next((width for width in (above - below)[::-1] if width), 0.0)
    low, high = below[below >= below[-1] - reach][0], above[above <= above[-1] + reach][0]
    return (low, high) if low < high else (low - 1, high + 1)


def _atoms(dist: Distribution, x_range: tuple[float, float]) -> Array:
    law = dist._dk_setup.law
    if not law.has_atoms:
        return np.empty(0)
    if law.listable_atoms is not None:
        x = law.listable_atoms
    else:
        quantiles = dist.ppf(np.linspace(1e-4, 1 - 1e-4, _MAX_POINTS))
        x = np.union1d(quantiles, np.rint(np.linspace(*x_range, _MAX_POINTS)))
    x = x[(x >= x_range[0]) & (x <= x_range[1])]
    x = x[dist.pmf(x) > 0]
    return x[:: x.size // _MAX_POINTS + 1]


def _grid(dist: Distribution, x_range: tuple[float, float], margin: float = 0.0) -> Array:
    """Even steps, plus quantiles so that no narrow peak is missed, plus both sides of each atom."""
    low, high = x_range[0] - margin * np.ptp(x_range), x_range[1] + margin * np.ptp(x_range)
    atoms = _atoms(dist, x_range)
    x = np.append(np.linspace(low, high, 500), dist.ppf(np.linspace(0.002, 0.998, 250)).clip(low, high))
    return np.unique(np.concatenate([x, atoms, np.nextafter(atoms, -np.inf)]))
