"""The registry of example distributions that drives the generic tests."""

import distkit as dk

ORDINARY = [
    dk.Uniform(2, 5),
    dk.Normal(1, 2),
    dk.Exponential(rate=0.5),
    dk.Pareto(alpha=4.5, scale=2),
    dk.Gamma(shape=2.5, scale=3),
    dk.Beta(2, 5),
    dk.Geometric(0.2),
    dk.LogNormal(mu=1, sigma=0.7),
    dk.Poisson(30),
    dk.Binomial(100, 0.3),
]

EXTREME = [
    dk.Uniform(-3e-200, 0),
    dk.Normal(5000, 0.01),
    dk.Normal(0, 1e-290),
    dk.Exponential(rate=1e-200),
    dk.Pareto(alpha=0.01, scale=1e-100),
    dk.Pareto(alpha=1e6, scale=3),
    dk.Gamma(shape=1e-3, scale=1e100),
    dk.Gamma(shape=0.05),
    dk.Gamma(shape=1),
    dk.Gamma(shape=300),
    dk.Gamma(shape=1e4),
    dk.Gamma(shape=1e12, scale=3),
    dk.Beta(0.5, 0.5),
    dk.Beta(1e-3, 1e-3),
    dk.Beta(0.02, 300),
    dk.Beta(300.5, 0.3),
    dk.Beta(39, 1e9),
    dk.Beta(1e6, 2e6),
    dk.Geometric(0.999),
    dk.Geometric(1e-7),
    dk.Geometric(1e-18),
    dk.LogNormal(mu=-200, sigma=5),
    dk.LogNormal(mu=0, sigma=1e-6),
    dk.Poisson(1e-9),
    dk.Poisson(4000.5),
    dk.Poisson(1e15),
    dk.Binomial(1, 0.999),
    dk.Binomial(10_000, 4e-5),
    dk.Binomial(10**12, 3e-11),
    dk.Binomial(10**10, 0.7),
]

ALL = ORDINARY + EXTREME
