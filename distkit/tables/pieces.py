"""A verified piecewise polynomial for a quantile function. It has few pieces, but finding one takes a search."""

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.numerics import polynomials
from distkit.numerics.arrays import Array, Mask
from distkit.numerics.doubles import EPS, ulp
from distkit.sampling.inversion import Quantile
from distkit.tables.refine import Fits, refine

#: The first pieces halve each binade of the tail mass, down to 2^-25. One uniform in 17 million lies beyond.
_STARTS = np.outer(2.0 ** np.arange(-25, -1), [1, 1.5]).reshape(-1)
#: A piece that fails is cut in four, down to a mass that is cheaper to leave to the exact function.
_PARTS, _LEAST_MASS = 4, 2.0**-24
#: Bounds the set-up at 86,000 exact quantiles, and the pieces at 0.5 MB.
_MAX_PIECES = 3100
#: The share of the tolerance that the pieces may use. The cells that are cut from them have the rest.
_SHARE = 0.2


@attrs.frozen
class PiecewiseQuantile(Fits):
    """Polynomials on dyadic intervals of the tail mass t = min(p, 1 - p), in order, perhaps with holes between them."""

    #: Where each starts: t on the lower side, 1 + t on the upper.
    key: Array
    width: Array
    #: The quantiles at both ends.
    ends: Array
    #: The absolute error that `rtol` allows, and what rounding adds to it.
    tolerance: Array
    rounding: Array
    can_split: Mask

    @classmethod
    def fit(cls, exact: Quantile, rtol: float, rounding_error: float) -> "PiecewiseQuantile":
        """The pieces that could be verified. None tries to follow `rounding_error`, an absolute error in `exact`."""
        fitter = _Fitter(exact, rtol, rounding_error)
        first = fitter.fit(np.append(_STARTS, 1 + _STARTS), np.tile(np.diff(_STARTS, append=0.5), 2))
        pieces = refine(first, fitter.split, PiecewiseQuantile._urgency, _PARTS, _MAX_PIECES)
        return pieces.take(np.flatnonzero(pieces._are_good()))

    def __call__(self, p: Array) -> Array:
        """The quantiles, or NaN where no piece holds p."""
        if not self.key.size:
            return np.full_like(p, np.nan)
        upper = p > 0.5
        t = np.where(upper, 1 - p, p)
        index = np.maximum(self.key.searchsorted(t + upper, side="right") - 1, 0)
        s = (t - (self.key[index] - upper)) / self.width[index]
        # Adding 1 can round t up to the start of a piece, which s < 0 then shows.
        return np.where((s >= 0) & (s < 1), polynomials.evaluate(self.coefficients, s, index), np.nan)

    @property
    def allowed(self) -> Array:
        """The absolute error that is left over for an approximation of each piece."""
        return np.maximum((1 - 2 * _SHARE) * self.tolerance + self.rounding, self.error)

    def _are_good(self) -> Mask:
        rise = np.abs(self.ends[1] - self.ends[0])
        # A cdf that is known only to an absolute ulp gives noisy quantiles, which no split can improve.
        is_noise = self.stalled & (self.error <= 4 * EPS * rise / self.width) & np.isfinite(rise)
        # A flat piece is an atom. A rising one that touches it fails, since it would not land on it exactly.
        touches_atom = (rise > 32 * self.rounding) & np.isin(self.ends, self.ends[0][rise == 0]).any(axis=0)
        return ((self.error <= _SHARE * self.tolerance + self.rounding) | is_noise) & ~touches_atom  # type: ignore[no-any-return]

    def _urgency(self) -> Array:
        """The mass of each piece that is worth splitting."""
        return np.where(self.can_split & ~self._are_good(), self.width, 0.0)


class _Fitter:
    """Fits pieces to one quantile function, and works out the error that each may have."""

    def __init__(self, exact: Quantile, rtol: float, rounding_error: float) -> None:
        self.exact, self.rtol = exact, rtol
        self.low, self.high = sorted((exact.at_zero, exact.at_one))
        first, self.median, third = exact.block(np.array([0.25, 0.5, 0.75]))
        self.spread = abs(third - first)
        # That error is known only at the median, so it is heeded only if the law is narrow enough to be alike all over.
        self.rounding_error = rounding_error if rounding_error > 1e-13 * self.spread else 0.0

    def fit(self, key: Array, width: Array) -> PiecewiseQuantile:
        upper, nodes = key > 1, polynomials.DEGREE + 1
        start = key - upper
        t = start + width * polynomials.POINTS[:, None]
        p = np.where(upper, 1 - t, t)
        s = (np.where(upper, 1 - p, p) - start) / width  # 1 - t is exact at the nodes, but not between them
        x = self.exact(p)
        coefficients, ends = polynomials.fit(x[:nodes]), x[[0, nodes - 1]]
        return PiecewiseQuantile(
            key,
            width,
            ends,
            tolerance=self.rtol * self._scale(ends, np.abs(ends[1] - ends[0]) / width * start),
            rounding=2 * ulp(np.abs(ends).max(axis=0)) + self.rounding_error,
            can_split=(width > np.minimum(_LEAST_MASS, start / 16)) & np.isfinite(x).any(axis=0),
            coefficients=coefficients,
            error=polynomials.fit_error(coefficients, s[nodes:], x[nodes:]),
        )

    def split(self, pieces: PiecewiseQuantile) -> tuple[PiecewiseQuantile, NDArray[np.intp]]:
        parent, part = np.divmod(np.arange(_PARTS * pieces.key.size), _PARTS)
        width = pieces.width[parent] / _PARTS
        return self.fit(pieces.key[parent] + width * part, width), parent

    def _scale(self, x: Array, sensitivity: Array) -> Array:
        """What an error in x is relative to: |x|, or less for a narrow law far from zero and beside an end.

        `sensitivity` is t |dx/dt|, for the tail mass t.
        """
        size = np.abs(x)
        if self.low < 0 < self.high:  # a quantile that crosses zero is known only as well as its p
            size = np.maximum(size, np.fmin(sensitivity, self.spread))
        to_end = np.minimum(x - self.low, self.high - x)
        return np.fmin(size, 100 * np.minimum(to_end, np.abs(x - self.median) + self.spread)).min(axis=0)  # type: ignore[no-any-return]
