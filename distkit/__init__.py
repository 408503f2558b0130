"""Typed probability distributions, built on inverse transform sampling."""

from distkit import plot, testing
from distkit.batch.batch import Batch
from distkit.compose.atomic import Constant
from distkit.compose.clipping import clip
from distkit.compose.compound import Compound
from distkit.compose.extremes import maximum, minimum
from distkit.compose.mixture import Mixture
from distkit.compose.operators import exp, log
from distkit.compose.order import order_statistic
from distkit.compose.transformed import transform
from distkit.compose.truncation import truncate
from distkit.distribution.base import Continuous, Discrete, Distribution
from distkit.distribution.functions import from_cdf, from_logpdf, from_pdf, from_pmf, from_ppf
from distkit.errors import NumericalError, ParameterError
from distkit.families.beta import Beta
from distkit.families.binomial import Binomial
from distkit.families.exponential import Exponential
from distkit.families.gamma import Gamma
from distkit.families.geometric import Geometric
from distkit.families.lognormal import LogNormal
from distkit.families.normal import Normal
from distkit.families.pareto import Pareto
from distkit.families.poisson import Poisson
from distkit.families.uniform import Uniform
from distkit.inverters.base import Inverter
from distkit.inverters.bisection import Bisection
from distkit.inverters.curve import Curve
from distkit.inverters.newton import Newton
from distkit.inverters.table import Table
from distkit.normals.base import NormalGenerator
from distkit.normals.box_muller import BoxMuller
from distkit.normals.inversion import Inversion
from distkit.normals.polar import Polar
from distkit.normals.ziggurat import Ziggurat
from distkit.numerics.arrays import Array, IntArray
from distkit.parameters import (
    Range,
    array_key,
    count,
    finite,
    frozen_array,
    integer,
    non_negative,
    positive,
    positive_count,
    positive_probability,
    probability,
)
from distkit.sampling.latin import LatinHypercube
from distkit.sampling.sampler import Sampler
from distkit.sampling.sobol import Sobol
from distkit.sampling.source import Antithetic, PseudoRandom, Source
from distkit.simulate.copulas import GaussianCopula, StudentCopula
from distkit.simulate.estimates import Estimate, estimate
from distkit.simulate.joint import Joint

__all__ = [
    "Antithetic",
    "Array",
    "Batch",
    "Beta",
    "Binomial",
    "Bisection",
    "BoxMuller",
    "Compound",
    "Constant",
    "Continuous",
    "Curve",
    "Discrete",
    "Distribution",
    "Estimate",
    "Exponential",
    "Gamma",
    "GaussianCopula",
    "Geometric",
    "IntArray",
    "Inversion",
    "Inverter",
    "Joint",
    "LatinHypercube",
    "LogNormal",
    "Mixture",
    "Newton",
    "Normal",
    "NormalGenerator",
    "NumericalError",
    "ParameterError",
    "Pareto",
    "Poisson",
    "Polar",
    "PseudoRandom",
    "Range",
    "Sampler",
    "Sobol",
    "Source",
    "StudentCopula",
    "Table",
    "Uniform",
    "Ziggurat",
    "array_key",
    "clip",
    "count",
    "estimate",
    "exp",
    "finite",
    "from_cdf",
    "from_logpdf",
    "from_pdf",
    "from_pmf",
    "from_ppf",
    "frozen_array",
    "integer",
    "log",
    "maximum",
    "minimum",
    "non_negative",
    "order_statistic",
    "plot",
    "positive",
    "positive_count",
    "positive_probability",
    "probability",
    "testing",
    "transform",
    "truncate",
]
