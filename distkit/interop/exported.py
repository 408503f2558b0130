"""The families behind `to_scipy`. They are at the top of a module so that they pickle."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from distkit.compose.truncation import truncate
from distkit.distribution.base import Distribution
from distkit.numerics.doubles import previous


def _forwarded(name: str) -> Any:
    return lambda self, x: getattr(self.law, name)(x)


class _Exported:
    def __new__(cls, *_: Any, **__: Any) -> Any:  # rv_discrete's takes only its own arguments
        return object.__new__(cls)

    def __init__(self, law: Distribution, **options: Any) -> None:
        self.law = law
        super().__init__(**options)

    def _updated_ctor_param(self) -> Any:
        """SciPy builds the family again from these when it freezes it."""
        return super()._updated_ctor_param() | {"law": self.law}  # type: ignore[misc]

    _cdf, _logcdf, _sf, _logsf, _ppf, _isf = map(_forwarded, ("cdf", "logcdf", "sf", "logsf", "ppf", "isf"))

    def _shape_info(self) -> list[Any]:
        return []

    def _rvs(self, size: Any = None, random_state: Any = None) -> Any:
        seed = random_state if isinstance(random_state, np.random.Generator) else random_state.randint(2**31, size=8)
        return self.law.sample(size, rng=seed)

    def _stats(self, moments: str = "mv") -> tuple[float | None, ...]:
        methods = zip("mvsk", (self.law.mean, self.law.var, self.law.skewness, self.law.kurtosis), strict=True)
        return tuple(method() if letter in moments else None for letter, method in methods)

    def _entropy(self) -> float:
        return self.law.entropy()

    def _munp(self, order: float) -> float:
        return self.law.moment(float(order))

    def _expect(
        self, function: Callable[[Any], Any], loc: float, scale: float, lb: Any, ub: Any, conditional: bool
    ) -> np.float64:
        """SciPy's own sum stops at the first gap or after 1,000 terms, and its quadrature misses narrow peaks."""
        law, mass = self.law, 1.0
        if lb is not None or ub is not None:
            low, high = -math.inf if lb is None else (lb - loc) / scale, math.inf if ub is None else (ub - loc) / scale
            if not (mass := law.probability(float(previous(low)), high)):
                return np.float64(math.nan if conditional else 0.0)
            law = truncate(law, low, high)
        return np.float64(law.expect(lambda x: function(loc + scale * x)) * (1.0 if conditional else mass))


class ExportedContinuous(_Exported, stats.rv_continuous):  # type: ignore[misc]
    _pdf, _logpdf = map(_forwarded, ("pdf", "logpdf"))

    def expect(  # type: ignore[override]
        self,
        func: Any = None,
        args: Any = (),
        loc: float = 0,
        scale: float = 1,
        lb: Any = None,
        ub: Any = None,
        conditional: bool = False,
        **options: Any,
    ) -> Any:
        """`func` takes one value at a time. With options for SciPy's quadrature, that does the work."""
        if args or options:
            return super().expect(func, args, loc, scale, lb, ub, conditional, **options)
        function = np.asarray if func is None else np.vectorize(lambda x: func(np.float64(x)), otypes=[float])
        return self._expect(function, loc, scale, lb, ub, conditional)


class ExportedDiscrete(_Exported, stats.rv_discrete):  # type: ignore[misc]
    _pmf, _logpmf = map(_forwarded, ("pmf", "logpmf"))

    def expect(  # type: ignore[override]
        self,
        func: Any = None,
        args: Any = (),
        loc: float = 0,
        lb: Any = None,
        ub: Any = None,
        conditional: bool = False,
        **options: Any,
    ) -> Any:
        """With options for SciPy's sum, that does the work."""
        if args or options:
            return super().expect(func, args, loc, lb, ub, conditional, **options)
        return self._expect(func or np.asarray, loc, 1, lb, ub, conditional)
