"""One side of a continuous law, and how far out SciPy's density keeps its digits there."""

import math

import attrs
import numpy as np

from distkit.interop.formulas import Formulas
from distkit.numerics.arrays import Array, Values
from distkit.numerics.doubles import EPS, ulp

#: A density with more relative noise than this cannot give tails to 1e-10.
NOISE = 2e-11
#: Below this log, a formula that is not in logs is about to underflow.
LOG_FAINT = -700.0
#: Noise is a sixth difference over steps of this share of the scale, which leaves nothing of a smooth function.
_STEP = 1e-4


@attrs.frozen
class Half:
    """From the centre to an end of the support, along a coordinate t >= 0 that makes a power law a straight line.

    Toward a finite end t is the log of how much nearer it has come; toward infinity, how much
    arsinh(x / spread) has changed.
    """

    centre: float
    end: float
    spread: float

    @property
    def is_upper(self) -> bool:
        return self.end > self.centre

    @property
    def tail(self) -> str:
        return "sf" if self.is_upper else "cdf"

    @property
    def unit(self) -> float:
        """About the t of one spread."""
        return min(self.spread / math.exp(self.log_slope(np.zeros(1))[0]), 1.0)

    @property
    def reach(self) -> float:
        """The t at which doubles run out, or keep only six digits of the distance from the end."""
        if math.isinf(self.end):
            return math.log(1e300 / max(self.spread, 1.0)) - max(self._offset, 0.0)
        return float(np.log(abs(self.end - self.centre) / max(1e6 * math.ulp(self.end), 1e-300)))

    @property
    def _offset(self) -> float:
        return math.asinh(self.centre / math.copysign(self.spread, self.end))

    def x(self, t: Array) -> Array:
        if math.isinf(self.end):  # spread * sinh(offset + t), with no rounding of that sum
            return self.centre * np.exp(-t) + math.copysign(self.spread, self.end) * math.exp(self._offset) * np.sinh(t)
        gap = self.end - self.centre
        return np.where(t < 0.5, self.centre - gap * np.expm1(-t), self.end - gap * np.exp(-t))

    def t(self, x: Array) -> Array:
        if math.isinf(self.end):
            z = x / math.copysign(self.spread, self.end)  # which can overflow
            return np.where(z < np.inf, np.arcsinh(z), np.log(np.abs(x)) - math.log(self.spread / 2)) - self._offset
        share = (x - self.centre) / (self.end - self.centre)
        return np.where(
            share < 0.5, -np.log1p(-share), math.log(abs(self.end - self.centre)) - np.log(np.abs(self.end - x))
        )

    def log_slope(self, t: Array) -> Array:
        """log |dx/dt|."""
        if math.isinf(self.end):
            return np.log(np.hypot(self.x(t), self.spread))
        return math.log(abs(self.end - self.centre)) - t

    def rounding(self, t: Array, logs: Array, rate: Values) -> Array:
        """What rounding x, t and the result explains, in a log density that changes with t at this `rate`."""
        t_rounding = np.exp(np.log(ulp(self.x(t))) - self.log_slope(t)) + EPS * t
        return 8 * (np.abs(rate) * t_rounding + EPS * (np.abs(logs) + 1))  # type: ignore[no-any-return]

    def last_sound(self, formulas: Formulas) -> float | None:
        """The t up to which the density holds, or None if it holds all the way.

        Cancellation shows as noise in a difference table (Moré and Wild 2011, "Estimating computational noise"), and
        overflow as a value that is not finite. A user's density may be 0 anywhere, so only its noise counts.
        """
        name = formulas.densities[0]
        # Eight points a spread, then each 1.6% farther out: some 350 in all, close enough to see noise set in.
        t = self.unit * np.append(np.arange(0.5, 64) / 8, 8 * 1.016 ** np.arange(2000))
        t = t[t < self.reach]
        if not t.size:
            return None
        step = _STEP * np.clip(t, self.unit, 1.0)
        logs = formulas.log(name, self.x(t + step * np.arange(14.0)[:, None]).reshape(-1)).reshape(14, -1)
        # A kink spoils only one of two differences. 924 is the sum of the squares of their weights.
        noise = np.abs(np.diff(logs, 6, axis=0)[[0, 7]]).min(axis=0) / math.sqrt(924)
        allowed = NOISE * np.where(logs[0] < LOG_FAINT, -logs[0], 1.0)  # past underflow, only the log is asked for
        allowed += self.rounding(t, logs[0], (logs[1] - logs[0]) / step)
        is_gone = ~np.isfinite(logs).all(axis=0) | ((logs[0] < LOG_FAINT) & (name != "logpdf"))
        is_noisy = ~is_gone & (noise > allowed)
        # A kink or a zero can look like noise, but not at three points running.
        stays = np.append(is_noisy | is_gone, [True, True])
        broken = is_gone | is_noisy if formulas.in_catalogue else is_noisy & stays[1:-1] & stays[2:]
        return float(np.append(0.0, t)[broken.argmax()]) if broken.any() else None
