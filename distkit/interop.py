"""The bridge to `scipy.stats`, which is imported only here and only when used."""

import warnings
from typing import Any

import attrs
import numpy as np

from distkit.distribution.base import Distribution
from distkit.errors import ParameterError
from distkit.numerics.arrays import Array
from distkit.numerics.elementwise import patch

_NEW_STYLE = {"sf": "ccdf", "logsf": "logccdf", "ppf": "icdf", "isf": "iccdf"}
_HOOKS = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf")


def from_scipy(frozen: Any) -> Distribution:
    """A frozen classic distribution, such as `stats.maxwell(scale=2)`, or a new-style one, such as `stats.Normal()`.

    Of a classic one only the functions that it defines itself are used. SciPy fills in the others by subtraction or
    by a loop, and distkit derives them better.
    """
    from scipy import stats

    if isinstance(frozen, stats.rv_continuous | stats.rv_discrete):
        if frozen.shapes:
            raise ParameterError(
                f"from_scipy takes a frozen distribution; call it with its parameters: {frozen.name}({frozen.shapes})"
            )
        frozen = frozen()
    family = getattr(frozen, "dist", None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete) and not hasattr(frozen, "iccdf"):
        raise ParameterError(f"from_scipy takes a univariate distribution of scipy.stats, got {frozen!r}")
    support = np.array(frozen.support(), dtype=np.float64)
    if support.shape != (2,) or np.isnan(support).any():
        raise ParameterError("from_scipy takes one distribution with valid, scalar parameters")
    if family is None:
        on_atoms = any(cls.__name__ == "DiscreteDistribution" for cls in type(frozen).__mro__)
        names = {"logpmf" if on_atoms else "logpdf", "cdf", "sf", "ppf", "isf"}
    else:
        on_atoms = isinstance(family, stats.rv_discrete)
        generic = stats.rv_discrete if on_atoms else stats.rv_continuous
        names = {
            name for name in _HOOKS if getattr(type(family), "_" + name, None) is not getattr(generic, "_" + name, None)
        }
        names -= {"pdf", "logpdf"} if on_atoms else {"pmf", "logpmf"}
    if on_atoms and (frozen.median() % 1 or (np.asarray(getattr(family, "xk", 0)) % 1).any()):
        raise ParameterError("a discrete distribution must live on the integers; for other points use Empirical")
    return _FromScipy(frozen, (float(support[0]), float(support[1])), frozenset(names), on_atoms)


def _delegated(name: str) -> Any:
    def hook(self: "_FromScipy", x: Array) -> Any:
        function = getattr(self.frozen, name if hasattr(self.frozen, "dist") else _NEW_STYLE.get(name, name))
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            try:
                return function(x)
            except OverflowError:  # Boost raises far out, where a formula would give NaN; distkit mends either
                return patch(np.full_like(x, np.nan), (x == 0) | (np.abs(np.log10(np.abs(x))) < 8), function, x)

    return hook


@attrs.frozen(slots=False, repr=False)
class _FromScipy(Distribution):
    frozen: Any
    support: tuple[float, float]
    names: frozenset[str]
    on_atoms: bool

    _pdf, _logpdf, _pmf, _logpmf, _cdf, _logcdf, _sf, _logsf, _ppf, _isf = map(_delegated, _HOOKS)

    @property
    def _lattice(self) -> bool:
        return self.on_atoms

    @property
    def points(self) -> Any:
        """With a density alone, SciPy's `loc` says where to look."""
        if self.names & {"cdf", "sf", "ppf"} or not hasattr(self.frozen, "dist"):
            return ()
        return [self.frozen.dist._parse_args(*self.frozen.args, **self.frozen.kwds)[1]]

    def _unused_hooks(self) -> set[str]:
        return set(_HOOKS) - self.names

    def __repr__(self) -> str:
        frozen = self.frozen
        if not hasattr(frozen, "dist"):
            return f"from_scipy({frozen!r})"
        arguments = [*map(repr, frozen.args), *(f"{name}={value!r}" for name, value in frozen.kwds.items())]
        return f"from_scipy({frozen.dist.name}({', '.join(arguments)}))"

    def _label(self, attribute: str = "") -> str:
        return f"{self!r}{attribute.replace('_', '.')}"


def to_scipy(dist: Distribution) -> Any:
    """A frozen classic distribution that answers with `dist`'s own methods."""
    from scipy import stats

    if not isinstance(dist, Distribution):
        raise ParameterError(f"to_scipy takes a Distribution, got {dist!r}")
    if dist._setup.law.has_atoms and not dist._lattice:
        raise ParameterError(
            f"scipy.stats has no distributions with atoms off the integers or beside a density: {dist!r}"
        )

    def draw(_: Any, size: Any = None, random_state: Any = None) -> Any:
        seed = random_state if isinstance(random_state, np.random.Generator) else random_state.randint(2**31, size=8)
        return dist.sample(size, rng=seed)

    def summaries(_: Any, moments: str = "mv") -> tuple[float | None, ...]:
        methods = zip("mvsk", (dist.mean, dist.var, dist.skewness, dist.kurtosis), strict=True)
        return tuple(method() if letter in moments else None for letter, method in methods)

    def forwarded(name: str) -> Any:
        return lambda self, x: getattr(dist, name)(x)

    body = {"_" + name: forwarded(name) for name in _HOOKS if not name.endswith("pdf" if dist._lattice else "pmf")}
    body |= {
        "_rvs": draw,
        "_stats": summaries,
        "_entropy": lambda _: dist.entropy(),
        "_munp": lambda _, n: dist.moment(float(n)),
    }
    family = type("Distkit", (stats.rv_discrete if dist._lattice else stats.rv_continuous,), body)
    return family(a=dist.support[0], b=dist.support[1], name=type(dist).__name__)()
