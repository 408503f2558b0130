"""The families of SciPy's that distkit has formulas for, at loc 0 and scale 1.

Ours need no set-up, and keep their digits at the large shapes where SciPy's densities lose them.
"""

from collections.abc import Callable

from distkit.distribution.base import Distribution
from distkit.families.bernoulli import Bernoulli
from distkit.families.beta import Beta
from distkit.families.beta_binomial import BetaBinomial
from distkit.families.binomial import Binomial
from distkit.families.burr import Burr
from distkit.families.cauchy import Cauchy
from distkit.families.chi_squared import ChiSquared
from distkit.families.discrete_uniform import DiscreteUniform
from distkit.families.exponential import Exponential
from distkit.families.f import F
from distkit.families.gamma import Gamma
from distkit.families.generalized_pareto import GeneralizedPareto
from distkit.families.geometric import Geometric
from distkit.families.gev import GEV
from distkit.families.gumbel import Gumbel
from distkit.families.hypergeometric import Hypergeometric
from distkit.families.inverse_gamma import InverseGamma
from distkit.families.inverse_gaussian import InverseGaussian
from distkit.families.laplace import Laplace
from distkit.families.log_logistic import LogLogistic
from distkit.families.log_uniform import LogUniform
from distkit.families.logistic import Logistic
from distkit.families.lognormal import LogNormal
from distkit.families.lomax import Lomax
from distkit.families.negative_binomial import NegativeBinomial
from distkit.families.normal import Normal
from distkit.families.pareto import Pareto
from distkit.families.poisson import Poisson
from distkit.families.rayleigh import Rayleigh
from distkit.families.skew_normal import SkewNormal
from distkit.families.student_t import StudentT
from distkit.families.triangular import Triangular
from distkit.families.uniform import Uniform
from distkit.families.von_mises import VonMises
from distkit.families.weibull import Weibull
from distkit.families.zipf import Zipf
from distkit.interop.replacements import Cosine, Skellam, TukeyLambda, Zipfian


def _pearson3(skew: float) -> Distribution:
    """SciPy declares no end for it. Below a skew of 1e-8, moving the gamma would cost more than the normal does."""
    return Normal() if abs(skew) < 1e-8 else (Gamma(shape=4 / skew**2) - 4 / skew**2) * (skew / 2)


BUILT_IN: dict[str, Callable[..., Distribution]] = {
    "bernoulli": Bernoulli,
    "beta": Beta,
    "betabinom": BetaBinomial,
    "binom": Binomial,
    "burr12": lambda c, d: Burr(c=c, k=d),
    "cauchy": Cauchy,
    "chi2": ChiSquared,
    "cosine": Cosine,
    "erlang": lambda a: Gamma(shape=a),
    "expon": lambda: Exponential(rate=1),
    "f": F,
    "fisk": lambda c: LogLogistic(shape=c),
    "gamma": lambda a: Gamma(shape=a),
    "genextreme": lambda c: GEV(xi=-c),
    "genpareto": lambda c: GeneralizedPareto(xi=c),
    "geom": Geometric,
    "gumbel_r": Gumbel,
    "hypergeom": lambda total, good, draws: Hypergeometric(good=good, bad=total - good, draws=draws),
    "invgamma": lambda a: InverseGamma(shape=a),
    "invgauss": lambda mu: InverseGaussian(mu=mu, shape=1),
    "laplace": Laplace,
    "logistic": Logistic,
    "lognorm": lambda s: LogNormal(mu=0, sigma=s),
    "loguniform": LogUniform,
    "lomax": lambda c: Lomax(alpha=c),
    "nbinom": lambda n, p: NegativeBinomial(successes=n, p=p),
    "norm": Normal,
    "pareto": lambda b: Pareto(alpha=b),
    "pearson3": _pearson3,
    "poisson": Poisson,
    "randint": lambda low, high: DiscreteUniform(low, high - 1),
    "rayleigh": lambda: Rayleigh(1),
    "reciprocal": LogUniform,
    "skellam": Skellam,
    "skewnorm": lambda a: SkewNormal(alpha=a),
    "t": StudentT,
    "triang": lambda c: Triangular(low=0, peak=c, high=1),
    "tukeylambda": TukeyLambda,
    "uniform": Uniform,
    # SciPy repeats the circular one along the whole line, where its cdf passes 1. One turn is a distribution.
    "vonmises": lambda kappa: VonMises(kappa=kappa),
    "vonmises_line": lambda kappa: VonMises(kappa=kappa),
    "weibull_min": lambda c: Weibull(shape=c),
    "zipf": Zipf,
    "zipfian": Zipfian,
}
