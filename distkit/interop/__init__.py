"""The bridge to `scipy.stats`, which is imported only in this package and only when used."""

import copy
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from distkit.compose.base import Rewritten, cached
from distkit.compose.part import Part
from distkit.distribution.base import Distribution, RealValued
from distkit.distribution.limits import Limit, Limits
from distkit.errors import NumericalError, ParameterError
from distkit.interop.translation import describe, translate
from distkit.numerics.arrays import quietly, real_array
from distkit.numerics.lazy import lazy


@quietly
def from_scipy(frozen: Any) -> RealValued:
    """A distribution of `scipy.stats` as one of distkit's.

    A family that distkit has is answered by distkit's own formulas. Any other is derived from SciPy's density,
    since many of SciPy's tails and quantiles lose their digits far out.

    Parameters
    ----------
    frozen
        A frozen classic distribution, such as ``stats.maxwell(scale=2)``, or a new-style one, such as
        ``stats.Normal()``. Its parameters must be scalars.

    Returns
    -------
    Distribution
        Its methods raise `NumericalError` where SciPy's formulas have too few digits left.

    Raises
    ------
    ParameterError
        If `frozen` is not one univariate distribution with valid parameters.

    Examples
    --------
    >>> from scipy import stats
    >>> f"{dk.from_scipy(stats.norminvgauss(1.25, 0.5)).cdf(-40):.6g}"
    '1.22286e-33'
    """
    from scipy import stats

    classic = stats.rv_continuous | stats.rv_discrete
    if isinstance(frozen, classic):
        if (frozen.shapes or "").strip():
            raise ParameterError(
                f"from_scipy takes a frozen distribution; call it with its parameters: {frozen.name}({frozen.shapes})"
            )
        frozen = frozen()
    if not isinstance(getattr(frozen, "dist", None), classic):
        if isinstance(frozen, type) or not hasattr(frozen, "iccdf"):
            raise ParameterError(f"from_scipy takes a univariate distribution of scipy.stats, got {frozen!r}")
        frozen = copy.deepcopy(frozen)  # a new-style one's parameters can be assigned to
    support = np.array(frozen.support(), dtype=np.float64)
    if support.shape != (2,) or np.isnan(support).any():
        raise ParameterError(f"from_scipy takes one distribution with valid, scalar parameters, got {describe(frozen)}")
    return _FromScipy(frozen)


def _summary(name: str) -> Callable[[Any], float]:
    return lambda self: self._equivalent.setup.moments.get(name)


@attrs.frozen(slots=False, repr=False)
class _FromScipy(Rewritten):
    """Only `frozen` is stored, and all else is worked out from it."""

    frozen: Any

    _dk_method_name = "the equivalent law"
    _mean, _std, _var, _skewness, _kurtosis = map(_summary, ("mean", "std", "var", "skewness", "kurtosis"))
    _mode, _entropy = map(_summary, ("mode", "entropy"))

    @lazy
    @quietly
    def _translated(self) -> Distribution:
        return translate(self.frozen)

    @property
    def _dk_operands(self) -> tuple[Distribution, ...]:
        return (self._translated,)

    @property
    def support(self) -> tuple[float, float]:
        part = Part(self._translated)
        return part.low, part.high

    def _build(self) -> Distribution:
        return self._translated

    def _describe(self) -> str:
        return f"from_scipy({describe(self.frozen)})"

    def __getstate__(self) -> object:
        return {"frozen": self.frozen, "inverter": self.inverter}

    @quietly
    def _dk_evaluate(self, name: str, x: Any) -> Any:
        """Where a tail is out of reach, so is the density that it comes from."""
        values = super()._dk_evaluate(name, x)
        if name.endswith(("pdf", "pmf")):
            for first, last, limit in self._unsound_logs if name.startswith("log") else self._unsound:
                if ((first < (points := real_array(x, "x"))) & (points < last)).any():
                    raise NumericalError(limit.message)
        return values

    @cached
    def _unsound(self) -> list[tuple[float, float, Limit]]:
        return self._beyond(lambda limits: limits.plain)

    @cached
    def _unsound_logs(self) -> list[tuple[float, float, Limit]]:
        return self._beyond(lambda limits: limits.log)

    def _beyond(self, choose: Callable[[Limits], Limit | None]) -> list[tuple[float, float, Limit]]:
        """The open intervals of x that lie beyond the chosen limit of each tail."""
        part, intervals = self._equivalent, []
        for upper, end in ((False, part.low - self._dk_lattice), (True, part.high + self._dk_lattice)):
            if part.law.has("pdf", "logpdf") and (limit := choose(part.limits(upper))):
                edge = float(part.quantile(np.array([limit.least]), upper)[0])
                intervals.append((min(edge, end), max(edge, end), limit))
        return intervals
