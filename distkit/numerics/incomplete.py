"""What the incomplete gamma and beta functions share: SciPy in the body, a continued fraction in far tails."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from distkit.numerics.arrays import Array, Values, branch, patch

#: SciPy's intermediate powers lose digits to underflow some way above the smallest double.
UNDERFLOW = 1e-250
#: Past this many standard deviations, the fractions converge in 40 terms whatever the parameters.
FAR = 4.0


class Tail(ABC):
    """One tail of a regularised incomplete function of x and some parameters, which broadcast with x.

    Far out, the tail is exp(log_kernel) / fraction.
    """

    def __init__(self, upper: bool) -> None:
        self.upper = upper

    @abstractmethod
    def _scipy(self, x: Array, *parameters: Any) -> Array: ...

    @abstractmethod
    def _scipy_is_inaccurate(self, x: Array, *parameters: Any) -> Any: ...

    @abstractmethod
    def _fraction_converges(self, x: Array, *parameters: Any) -> Any: ...

    @abstractmethod
    def _log_kernel(self, x: Array, *parameters: Any) -> Array: ...

    @abstractmethod
    def fraction(self, x: Array, *parameters: Any) -> Array: ...

    def __call__(self, x: Array, *parameters: Values) -> Array:
        out, far = self._body(x, *parameters)
        patch(out, far, lambda *arguments: np.exp(self._log_far(*arguments)), x, *parameters)
        # Where SciPy's small tail is wrong, so is one minus it.
        if np.count_nonzero(inaccurate := self._scipy_is_inaccurate(x, *parameters)):
            other = type(self)(not self.upper)
            wrong = (out > 0.9) & inaccurate & ~far
            patch(out, wrong, lambda *arguments: 1 - other(*arguments), x, *parameters)
        return out

    def log(self, x: Array, *parameters: Values) -> Array:
        body, far = self._body(x, *parameters)
        other = type(self)(not self.upper)
        out = patch(np.log(body), body > 0.9, lambda *arguments: np.log1p(-other(*arguments)), x, *parameters)
        return patch(out, far, self._log_far, x, *parameters)

    def kernel_ratio(self, x: Array, *parameters: Values) -> Array:
        """The kernel over the tail, with no cancellation between their logs far out."""
        return branch(
            (self._scipy(x, *parameters) < 1e-5) & self._fraction_converges(x, *parameters),
            self.fraction,
            lambda *arguments: np.exp(self._log_kernel(*arguments) - self.log(*arguments)),
            x,
            *parameters,
        )

    def _body(self, x: Array, *parameters: Values) -> tuple[Array, Any]:
        """SciPy's values, and the mask of those that the fraction must replace."""
        out = self._scipy(x, *parameters)
        far = ~(out >= UNDERFLOW) | self._scipy_is_inaccurate(x, *parameters)
        if far.any():
            far &= self._fraction_converges(x, *parameters)
        return out, far

    def _log_far(self, x: Array, *parameters: Values) -> Array:
        fraction = self.fraction(x, *parameters)
        return np.where(np.isinf(fraction), -np.inf, self._log_kernel(x, *parameters) - np.log(fraction))
