"""One face for the functions of a classic or new-style distribution of SciPy's."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from distkit.distribution.calls import call_on_array
from distkit.numerics.arrays import Array

NAMES = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf")
_NEW_STYLE = {"sf": "ccdf", "logsf": "logccdf", "ppf": "icdf", "isf": "iccdf"}


@attrs.frozen(eq=False)
class Formulas:
    label: str
    support: tuple[float, float]
    lattice: bool
    #: Gives a public method by its classic name.
    method: Callable[[str], Callable[..., Any]]
    #: Those that the family defines itself. SciPy fills in the rest by subtraction, quadrature or a search.
    own: frozenset[str]
    has_moments: bool = False
    #: Whether it is one of SciPy's own families, whose density is 0 only outside its support.
    in_catalogue: bool = False
    #: Whether the density is too slow to integrate as it is, and then where it has kinks.
    is_costly: bool = False
    kinks: tuple[float, ...] = ()

    @classmethod
    def of_classic(cls, family: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], label: str) -> "Formulas":
        from scipy import stats

        lattice = isinstance(family, stats.rv_discrete)
        generic = stats.rv_discrete if lattice else stats.rv_continuous

        def depth(*attributes: str) -> float:
            """How far up the ancestors the nearest is defined. Infinite if only SciPy's base class has it."""
            ancestors = enumerate(cls for cls in type(family).__mro__ if cls not in generic.__mro__)
            return next((index for index, cls in ancestors if vars(cls).keys() & attributes), math.inf)

        def method(name: str) -> Callable[..., Any]:
            return lambda *x: getattr(family, name)(*x, *arguments, **keywords)

        # A subclass that redefines the density is another law than its ancestors' functions describe.
        farthest = depth("_pdf", "_logpdf", "_pmf", "_logpmf")
        own = {name for name in NAMES if hasattr(generic, name) and math.inf > depth(name, "_" + name) <= farthest}
        low, high = method("support")()
        has_moments = depth("_stats", "_munp") < math.inf
        return cls(label, (float(low), float(high)), lattice, method, frozenset(own), has_moments)

    @classmethod
    def of_new_style(cls, new: Any) -> "Formulas":
        lattice = any(base.__name__ == "DiscreteDistribution" for base in type(new).__mro__)
        names = [name for name in NAMES if not name.endswith("pdf" if lattice else "pmf")]
        own = {name for name in names if new._overrides(f"_{_NEW_STYLE.get(name, name)}_formula")} or {"logpdf"}
        low, high = new.support()
        return cls(
            repr(new), (float(low), float(high)), lattice, lambda n: getattr(new, _NEW_STYLE.get(n, n)), frozenset(own)
        )

    @property
    def densities(self) -> list[str]:
        """The forms of the density or mass function that the family defines, the log first."""
        return [name for name in ("logpdf", "pdf", "logpmf", "pmf") if name in self.own]

    def __call__(self, name: str, x: Array) -> Array:
        values = self._values(name, x)
        if name in self.densities and np.isnan(values).any():
            # At an end of the support a formula can give 0 * inf, and then the values just inside tell its limit.
            for end, inward in zip(self.support, (1, -1), strict=True):
                if (at_end := np.isnan(values) & (x == end)).any():
                    nearer, farther = self._values(
                        name, end + inward * max(math.ulp(end), 1e-300) * np.array([4.0, 4096])
                    )
                    values[at_end] = np.inf if nearer - farther > 1e-3 * abs(farther) else nearer
        return values

    def _values(self, name: str, x: Array) -> Array:
        try:
            return call_on_array(self.method(name), f"{self.label}.{name}", x)
        except (ValueError, RuntimeError):  # from a root finder inside SciPy, such as the stable law's
            if not self.in_catalogue:
                raise
            return (
                np.full_like(x, np.nan) if x.size == 1 else np.concatenate([self._values(name, v) for v in x[:, None]])
            )

    def log(self, name: str, x: Array) -> Array:
        """The log of a function, given in either form."""
        return self(name, x) if name.startswith("log") else np.log(self(name, x))
