"""Quantiles by Newton's method inside a bracket."""

import attrs
import numpy as np

from distkit.errors import NumericalError
from distkit.inverters.base import Inverter, tolerance
from distkit.inverters.bisection import Bisection, from_nearer_tail
from distkit.inverters.bracket import Brackets, require_numbers
from distkit.inverters.curve import Curve
from distkit.numerics.arrays import Array, compress
from distkit.numerics.doubles import EPS, TINY, midway, ulp
from distkit.numerics.elementwise import patch
from distkit.parameters import positive_count
from distkit.sampling.inversion import Quantile


@attrs.frozen
class Newton(Inverter):
    """Newton's method on the log of the nearer tail; secant steps without a density, bisection on the integers.

    A step that leaves the bracket or fails to shrink gives way to bisection, as in Brent 1973, "Algorithms for
    minimization without derivatives". An answer stands only once the bracket has closed on it, so a wrong density
    costs time, never accuracy.

    Parameters
    ----------
    rtol : float, default 2e-14
        The relative width of the bracket at which to stop, from 0 to 0.1.
    max_iter : int, default 200
        The most steps for one quantile, after which it raises `NumericalError`. The default leaves room for 64
        halvings with two failed steps before each.

    Examples
    --------
    >>> round(dk.Normal(inverter=dk.Newton()).ppf(0.975), 10)
    1.9599639845
    """

    rtol: float = attrs.field(default=2e-14, validator=tolerance)
    max_iter: int = attrs.field(default=200, validator=positive_count)

    def invert(self, curve: Curve) -> Quantile:
        """The quantile function of a curve, which iterates for each p.

        Parameters
        ----------
        curve : Curve
            The cdf to invert. Its `pdf` saves steps, and its `sf` gives accuracy for p near 1.

        Returns
        -------
        callable
            From an array of p in [0, 1] to the smallest x with cdf(x) >= p.

        Examples
        --------
        >>> curve = dk.Curve(lambda x: x**3, 0, 1, pdf=lambda x: 3 * x**2)
        >>> dk.Newton().invert(curve)([0.008, 0.125]).round(10)
        array([0.2, 0.5])
        """
        if curve.lattice:
            return Bisection().invert(curve)
        return from_nearer_tail(lambda curve: _Solver(curve, self), curve, use_mirror=True)


class _Solver:
    """Solves log cdf(x) = log p, which is accurate for any p that is not close to 1."""

    def __init__(self, curve: Curve, settings: Newton) -> None:
        self.curve, self.settings = curve, settings
        self.brackets = brackets = Brackets.scan(curve).refined(curve)
        lower_quartile, upper_quartile = brackets.bracket(np.array([0.25, 0.75]))[1]
        self.spread = upper_quartile - lower_quartile if upper_quartile < np.inf else 0.0

        # Steps are taken in the log of the distance from a pivot, which makes a power law a straight line.
        # The pivot is the place where the mass ends, if there is one, or else a point beyond the body.
        last_zero, first_positive = (x[0] for x in brackets.bracket(np.array([5e-324]))[:2])
        ends_there = last_zero == 0 or midway(last_zero, first_positive) == last_zero
        self.end = last_zero if ends_there and brackets.p[brackets.p > 0][0] > 1e-290 else curve.low
        if last_zero >= 0 > self.end:
            self.end = 0.0
        self.beyond_body = brackets.bracket(np.array([1 - 2.0**-7]))[1][0] + self.spread

    def __call__(self, p: Array) -> Array:
        curve, rtol = self.curve, self.settings.rtol
        out, index = np.empty_like(p), np.arange(p.size)
        low, high, p_low, p_high = self.brackets.bracket(p)
        pivot = np.where(high - self.end < self.beyond_body - low, self.end, self.beyond_body)

        # The first guess is the secant across the bracket.
        x, residual = high, np.log(p_high / p)
        last_x, last_residual = low, np.log(p_low / p)
        slope = self._secant(x, residual, last_x, last_residual, pivot)
        last_step = step_before = np.full_like(p, np.inf)
        has_density = np.zeros(p.size, np.bool_)
        for _ in range(self.settings.max_iter + 1):
            distance = x - pivot
            step = distance * np.expm1(-residual / slope / distance)
            estimate = x + step
            # Near zero, rounding in the cdf decides how well x can be known.
            slack = np.maximum(rtol * np.abs(x), 4 * EPS * np.fmin(1 / np.abs(slope), self.spread))
            middle = midway(low, high)
            touching = middle <= low
            # Across a jump the cdf stays apart however narrow the bracket, which must then close fully.
            done = touching | ((high - low <= slack) & (p_high - p_low <= max(1e-10, 1e4 * rtol) * p))
            # In a valley of the density, a wide bracket can already be as tight as the cdf's rounding allows.
            done |= has_density & (p_high - p_low <= 8 * EPS * p)
            slack = np.where(has_density, np.maximum(slack, 4 * EPS / slope), slack)
            if done.any():
                answer = np.fmin(np.maximum(estimate, np.nextafter(low, high)), high)
                out[index] = np.where(np.isinf(low), low, answer)
                keep = np.flatnonzero(~done)
                if not keep.size:
                    return out
                index, p, pivot, low, high, p_low, p_high = compress(keep, index, p, pivot, low, high, p_low, p_high)
                x, residual, step, slack, middle, last_step, step_before = compress(
                    keep, x, residual, step, slack, middle, last_step, step_before
                )

            # A converged step overshoots a little, to bring in the other end of the bracket.
            overshoot = np.where(residual < 0, 1, -1) * np.maximum(0.4 * slack, ulp(x))
            step = np.where(np.abs(step) < 0.5 * slack, step + overshoot, step)
            trial = x + step
            good = (trial > low) & (trial < high) & (np.abs(step) < 0.5 * step_before)
            last_x, last_residual, x = x, residual, np.where(good, trial, middle)
            step_before, last_step = np.where(good, last_step, np.inf), np.abs(x - last_x)

            value = curve.cdf(x)
            require_numbers(x, value)
            reached = value >= p
            low, p_low = np.where(reached, low, x), np.where(reached, p_low, value)
            high, p_high = np.where(reached, x, high), np.where(reached, value, p_high)
            residual = np.log(value / p)
            density = np.zeros_like(x) if curve.pdf is None else curve.pdf(x)
            slope, has_density = density / value, density >= TINY
            patch(slope, ~has_density, self._secant, x, residual, last_x, last_residual, pivot)
        raise NumericalError(
            f"Newton did not converge in max_iter={self.settings.max_iter} steps for a tail of {p[0]}; "
            "raise max_iter or use Bisection"
        )

    @staticmethod
    def _secant(x: Array, residual: Array, last_x: Array, last_residual: Array, pivot: Array) -> Array:
        """The slope of the log cdf at x, if it is a straight line in the log of the distance from the pivot."""
        distance = x - pivot
        ratio = (last_x - pivot) / distance
        log_ratio = np.where(ratio > 0.5, np.log1p((last_x - x) / distance), np.log(ratio))
        return (last_residual - residual) / log_ratio / distance
