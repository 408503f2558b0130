import math

import attrs
import numpy as np
import scipy

from distkit.distribution.base import Continuous
from distkit.distribution.contract import computed_support
from distkit.errors import ParameterError
from distkit.inverters.bisection import settle
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import EPS, HUGE
from distkit.numerics.elementwise import patch
from distkit.numerics.lazy import lazy
from distkit.numerics.logs import log1mexp
from distkit.parameters import abridged, array_key, finite, frozen_array

#: Logits at which the quantile function must rise. Beyond them p is within 1e-17 of an end, and the slope is constant.
_LOGITS = np.sinh(np.linspace(-4.4, 4.4, 4001))


@attrs.frozen
class Metalog(Continuous):
    """Quantile function a1 + a2 L + a3 c L + a4 c + a5 c² + a6 c² L + ..., with L = logit(p) and c = p - 1/2.

    Keelin 2016, "The metalog distributions". SciPy has none.

    Parameters
    ----------
    coefficients : array_like
        a1, a2, ...: from 2 to 32 finite numbers that make the function increase. `from_quantiles` finds them.

    Examples
    --------
    >>> round(dk.Metalog([0, 1]).ppf(0.75), 6)  # the logistic distribution: log 3
    1.098612
    """

    coefficients: Array = attrs.field(converter=frozen_array, eq=array_key, validator=finite, repr=abridged)

    _cost = "costly"

    def __attrs_post_init__(self) -> None:
        if self.coefficients.ndim != 1 or not 2 <= self.coefficients.size <= 32:
            raise ParameterError(f"coefficients must be from 2 to 32 numbers, got {abridged(self.coefficients)}")
        falls = ~(self._slope(_LOGITS) > 0)
        if falls.any() or min(self._end_slopes) < 0:
            p = scipy.special.expit(_LOGITS[falls.argmax()])
            got = abridged(self.coefficients)
            raise ParameterError(f"coefficients {got} give a quantile function that falls near p = {p:.3g}")

    @lazy
    def _polynomials(self) -> tuple[Array, Array]:
        """The coefficients of A and B, highest power first, in the quantile function A(c) + B(c) L."""
        a = np.pad(self.coefficients, (0, max(4 - self.coefficients.size, 0)))
        return np.append(a[[0, 3]], a[4::2])[::-1], np.append(a[[1, 2]], a[5::2])[::-1]

    @property
    def _end_slopes(self) -> list[float]:
        return [float(np.polyval(self._polynomials[1], c)) for c in (-0.5, 0.5)]

    @computed_support
    def support(self) -> tuple[float, float]:
        """All real numbers, but for a finite end on a side where the terms in L cancel.

        Examples
        --------
        >>> dk.Metalog([0, 1]).support
        (-inf, inf)
        """
        low, high = (
            c * math.inf if slope else float(np.polyval(self._polynomials[0], c))
            for c, slope in zip((-0.5, 0.5), self._end_slopes, strict=True)
        )
        return low, high

    def _at_logit(self, logit: Array) -> Array:
        (a_terms, b_terms), c = self._polynomials, np.tanh(logit / 2) / 2
        return np.polyval(a_terms, c) + np.polyval(b_terms, c) * logit  # type: ignore[no-any-return]

    def _slope(self, logit: Array) -> Array:
        (a_terms, b_terms), c = self._polynomials, np.tanh(logit / 2) / 2
        through_c = np.polyval(np.polyder(a_terms), c) + np.polyval(np.polyder(b_terms), c) * logit
        return through_c * scipy.special.expit(logit) * scipy.special.expit(-logit) + np.polyval(b_terms, c)

    def _logit(self, x: Array) -> Array:
        """logit(cdf(x)), by Newton's method, and by bisection where that has not converged."""
        logit = np.interp(x, self._at_logit(_LOGITS), _LOGITS)
        for _ in range(3):
            logit = np.nan_to_num(logit - (self._at_logit(logit) - x) / self._slope(logit))
        converged = np.abs(self._at_logit(logit) - x) <= 8 * EPS * (np.abs(x) + self._slope(logit))
        return patch(
            logit, ~converged, lambda x, guess: settle(self._at_logit, x, guess, -HUGE, HUGE, lattice=False), x, logit
        )

    def _logpdf(self, x: Array, /) -> Array:
        logit = self._logit(x)
        least, greatest = (HUGE if slope else 36 for slope in self._end_slopes)  # a bounded end has a finite density
        logit = logit.clip(-least, greatest)
        return scipy.special.log_expit(logit) + scipy.special.log_expit(-logit) - np.log(self._slope(logit))

    def _logcdf(self, x: Array, /) -> Array:
        return scipy.special.log_expit(self._logit(x))

    def _logsf(self, x: Array, /) -> Array:
        return scipy.special.log_expit(-self._logit(x))

    def _ilogcdf(self, log_p: Array, /) -> Array:
        return self._at_logit(log_p - log1mexp(log_p))

    def _ilogsf(self, log_q: Array, /) -> Array:
        return self._at_logit(log1mexp(log_q) - log_q)

    @classmethod
    def _with_quantiles(cls, p: Array, x: Array, /, terms: int | None = None) -> "Metalog":
        """The quantile function is linear in the coefficients."""
        terms, logit, c = p.size if terms is None else terms, scipy.special.logit(p), p - 0.5
        if not 2 <= terms <= p.size:
            raise ParameterError(f"a Metalog takes from 2 terms to one for each quantile, got {terms} for {p.size}")
        columns = [c**0, logit, c * logit, c, *(c ** (j // 2) * logit ** (j % 2) for j in range(4, terms))][:terms]
        centred = np.linalg.lstsq(np.column_stack(columns), x - np.median(x))[0]
        return cls(centred + np.median(x) * (np.arange(terms) == 0))
