import io
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

import distkit as dk
from tests.compare import approx

LAWS = [
    dk.Normal(),
    1 / dk.Normal(),
    dk.Beta(0.3, 0.6),
    dk.Poisson(4),
    dk.Geometric(1e-6),
    dk.clip(dk.Normal(), 0),
    dk.Constant(2),
]


@pytest.mark.parametrize("dist", LAWS, ids=repr)
def test_every_plot_draws_and_labels_itself(dist):
    figure, draws = Figure(), dist.sample(3000, rng=1)
    plots = [
        (dk.plot.density, ()),
        (dk.plot.cdf, ()),
        (dk.plot.quantile, ()),
        (dk.plot.histogram, (draws,)),
        (dk.plot.qq, (draws,)),
    ]
    for ax, (plot, arguments) in zip(figure.subplots(5), plots, strict=True):
        assert plot(dist, *arguments, ax=ax) is ax
        assert all((ax.get_title(), ax.get_xlabel(), ax.get_ylabel(), ax.lines))
    figure.savefig(io.BytesIO())


def test_a_heavy_tail_does_not_take_over_the_frame_or_inflate_the_bars():
    dist = dk.Pareto(alpha=0.8)
    ax = dk.plot.histogram(dist, dist.sample(10**5, rng=1), ax=Figure().subplots())
    right = max(bar.get_x() + bar.get_width() for bar in ax.patches)
    assert right < dist.ppf(0.98)
    assert sum(bar.get_height() * bar.get_width() for bar in ax.patches) == approx(dist.cdf(right), abs=0.005)


def test_atoms_are_marked():
    marks = dk.plot.density(dk.clip(dk.Normal(), 0), ax=Figure().subplots()).lines[-1]
    assert marks.get_xydata().tolist() == [[0, 0.5]]


def test_a_users_text_stays_text():
    def price(x):
        return np.exp(-x * x)

    price.__name__ = r"$\nosuch$"
    ax = dk.plot.density(dk.from_pdf(price), ax=Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    assert r"$\nosuch$" in ax.get_title()


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"pip install \"\.\[plot\]\""):
        dk.plot.cdf(dk.Normal())
