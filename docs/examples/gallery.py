"""Draw one member of every family: python docs/examples/gallery.py [FOLDER]"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import distkit as dk

MEMBERS: list[dk.Distribution] = [
    dk.Normal(),
    dk.StudentT(3),
    dk.Cauchy(),
    dk.Laplace(),
    dk.Logistic(),
    dk.Gumbel(),
    dk.SkewNormal(alpha=4),
    dk.Metalog([0, 1, 0.8]),
    dk.GEV(xi=0.2),
    dk.GeneralizedPareto(xi=0.2),
    dk.Pareto(alpha=2.5),
    dk.Exponential(rate=1),
    dk.Gamma(shape=2.5),
    dk.ChiSquared(4),
    dk.F(5, 12),
    dk.InverseGamma(shape=4),
    dk.InverseGaussian(mu=1, shape=3),
    dk.LogNormal(mu=0, sigma=0.6),
    dk.Weibull(shape=1.5),
    dk.Rayleigh(1),
    dk.Lomax(alpha=3),
    dk.LogLogistic(shape=4),
    dk.Burr(c=2, k=3),
    dk.Beta(2, 5),
    dk.Uniform(),
    dk.LogUniform(1, 10),
    dk.Triangular(low=0, peak=1, high=4),
    dk.PERT(low=0, peak=1, high=4),
    dk.VonMises(kappa=2),
    dk.Histogram(edges=[0, 1, 3, 4], weights=[1, 4, 3]),
    dk.Bernoulli(0.3),
    dk.Binomial(12, 0.3),
    dk.BetaBinomial(12, 0.7, 0.9),
    dk.Hypergeometric(good=20, bad=30, draws=12),
    dk.Poisson(4),
    dk.NegativeBinomial(successes=3, p=0.4),
    dk.Geometric(0.3),
    dk.Zipf(2.5),
    dk.DiscreteUniform(1, 6),
    dk.Categorical([1, 4, 2, 3]),
    dk.Empirical([0.5, 1.2, 1.2, 3.0, 3.4]),
]

if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "tour-figures")
    folder.mkdir(parents=True, exist_ok=True)
    figure = Figure(figsize=(13, 11))
    figure.subplots_adjust(0.02, 0.03, 0.98, 0.97, hspace=0.6)
    for position, dist in enumerate(MEMBERS, start=1):
        ax = dk.plot.density(dist, ax=figure.add_subplot(7, 6, position))
        ax.set(title=type(dist).__name__, xlabel="", ylabel="", yticks=[])
    figure.savefig(folder / "gallery.png", dpi=80)
