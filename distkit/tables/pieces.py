"""A verified piecewise polynomial for a quantile function: adaptive, accurate, and found by searching."""

from typing import Any

import attrs
import numpy as np

from distkit.numerics import polynomials
from distkit.numerics.arrays import Array, Mask
from distkit.numerics.doubles import EPS, ulp
from distkit.sampling.inversion import Quantile

#: Pieces reach tails of 2^-25; one uniform in 17 million lies beyond and goes to the exact function.
OCTAVES = 24
#: A piece that fails is cut in four, down to a mass that is cheaper to leave to the exact function.
_PARTS, _LEAST_MASS = 4, 2.0**-24
#: Bounds the set-up at 86,000 exact quantiles, and the pieces at 0.7 MB.
_MAX_PIECES = 4096
#: The share of the tolerance that the pieces may use. The grid that is cut from them has the rest.
_SHARE = 0.2


@attrs.frozen
class PiecewiseQuantile:
    """Polynomials on dyadic intervals of the tail mass t = min(p, 1 - p).

    `key` is where each starts: t on the lower side, 1 + t on the upper. Where none could be verified there is a
    hole. `allowed` is the absolute error left over for an approximation of the piece.
    """

    key: Array
    width: Array
    coefficients: Array
    allowed: Array

    @classmethod
    def fit(cls, exact: Quantile, rtol: float, blur: float) -> "PiecewiseQuantile":
        octaves = 2.0 ** np.arange(-1 - OCTAVES, -1)
        start = np.outer(octaves, [1, 1.5]).reshape(-1)
        key, width = np.concatenate([start, 1 + start]), np.tile(np.repeat(octaves / 2, 2), 2)
        scale = _Scale(exact, blur)
        rounds: list[_Fits] = []
        parent_error = None
        budget = _MAX_PIECES
        while key.size:
            budget -= key.size
            rounds.append(_Fits(exact, key, width, rtol, scale, parent_error))
            flat_values = np.concatenate([fits.flat_values for fits in rounds])
            split = [fits.give_up_failures(flat_values) for fits in rounds]
            key, width, parent_error = (np.concatenate(column) for column in zip(*split, strict=True))
            heaviest = np.argsort(-width, kind="stable")[: budget // _PARTS]
            key, width, parent_error = key[heaviest], width[heaviest] / _PARTS, parent_error[heaviest]
            key, width = (
                (key[:, None] + width[:, None] * np.arange(_PARTS)).reshape(-1),
                np.repeat(width, _PARTS),
            )

        def gather(name: str) -> Array:
            return np.concatenate([getattr(fits, name)[..., fits.good] for fits in rounds], axis=-1)

        order = np.argsort(gather("key"))
        return cls(*(gather(field.name).take(order, axis=-1) for field in attrs.fields(cls)))

    def __call__(self, p: Array) -> Array:
        """The quantiles, or NaN where no piece covers p."""
        if not self.key.size:
            return np.full_like(p, np.nan)
        upper = p > 0.5
        t = np.where(upper, 1 - p, p)
        index = np.maximum(self.key.searchsorted(t + upper, side="right") - 1, 0)
        s = (t - (self.key[index] - upper)) / self.width[index]
        # Adding 1 can round t up to the start of a piece, which s < 0 then shows.
        return np.where((s >= 0) & (s < 1), polynomials.evaluate(self.coefficients, s, index), np.nan)


class _Scale:
    """What an error in x is measured against: its size, or less for a narrow law far from zero or beside an end."""

    def __init__(self, exact: Quantile, blur: float) -> None:
        self.low, self.high = sorted((exact.at_zero, exact.at_one))
        first, self.median, third = exact.block(np.array([0.25, 0.5, 0.75]))
        self.spread = abs(third - first)
        #: It is known only at the median, so it is heeded only if the law is narrow enough to be alike all over.
        self.blur = blur if blur > 1e-13 * self.spread else 0.0

    def __call__(self, x: Array, sensitivity: Array) -> Array:
        size = np.abs(x)
        if self.low < 0 < self.high:  # a quantile that crosses zero is known only as well as its p
            size = np.maximum(size, np.fmin(sensitivity, self.spread))
        to_end = np.minimum(x - self.low, self.high - x)
        return np.fmin(size, 100 * np.minimum(to_end, np.abs(x - self.median) + self.spread)).min(axis=0)  # type: ignore[no-any-return]


class _Fits:
    """One round of candidate pieces, each fitted at its nodes and verified between them."""

    def __init__(
        self,
        exact: Quantile,
        key: Array,
        width: Array,
        rtol: float,
        scale: _Scale,
        parent_error: Array | None,
    ) -> None:
        self.key, self.width = key, width
        upper = key > 1
        self.start = start = key - upper
        t = start + width * polynomials.POINTS[:, None]
        p = np.where(upper, 1 - t, t)
        s = (np.where(upper, 1 - p, p) - start) / width  # 1 - t is exact at the nodes, but not between them
        x = exact(p)
        nodes = polynomials.DEGREE + 1
        self.coefficients = polynomials.fit(x[:nodes])
        between = np.abs(polynomials.evaluate(self.coefficients, s[nodes:]) - x[nodes:]).max(axis=0)
        self.error = error = np.maximum(between, np.abs(self.coefficients[-2:]).sum(axis=0))

        self.ends = x[[0, nodes - 1]]
        rise = np.abs(self.ends[1] - self.ends[0])
        rounding = 2 * ulp(np.abs(self.ends).max(axis=0)) + scale.blur
        allowed = rtol * scale(self.ends, rise / width * start)
        self.good: Mask = error <= _SHARE * allowed + rounding
        if parent_error is not None:
            # Noise in the cdf survives splitting in every part; a kink or a jump stays in one.
            noisy = (error <= 4 * EPS * rise / width) & np.isfinite(rise)
            stubborn = error.reshape(-1, _PARTS) > parent_error[:, None] / _PARTS**2
            self.good |= noisy & np.repeat(stubborn.sum(axis=1) >= _PARTS - 1, _PARTS)
        self.allowed = np.maximum((1 - 2 * _SHARE) * allowed + rounding, error)

        self.flat_values = self.ends[0][rise == 0]
        self._rises = rise > 32 * rounding
        self._open = (width > np.minimum(_LEAST_MASS, start / 16)) & np.isfinite(x).any(axis=0)

    def give_up_failures(self, flat_values: Array) -> tuple[Any, ...]:
        """The key, width and error of the pieces to split, each returned once.

        A piece that touches an atom fails too, since a polynomial would not land on it exactly.
        """
        self.good &= ~(self._rises & np.isin(self.ends, flat_values).any(axis=0))
        split = self._open & ~self.good
        self._open &= self.good
        return self.key[split], self.width[split], self.error[split]
