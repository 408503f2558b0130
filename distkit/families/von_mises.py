import math
from typing import Any

import attrs
import numpy as np
import scipy
from numpy.random import Generator

from distkit.families.shared.symmetric import Symmetric
from distkit.numerics.arrays import Array
from distkit.numerics.gauss import unit_mean
from distkit.numerics.logs import LOG_2
from distkit.parameters import finite, non_negative

#: The tails are integrated until the density has fallen by exp(-40), on which 32 Gauss nodes are exact.
_FALL, _NODES = 40.0, 32


@attrs.frozen(kw_only=True)
class VonMises(Symmetric):
    """Density exp(kappa cos(x - mu)) / (2π I₀(kappa)) on mu ± π. Its moments are those of the line, not the circle.

    In SciPy: `vonmises_line(kappa, mu)`.
    """

    kappa: float = attrs.field(validator=non_negative)
    mu: float = attrs.field(default=0.0, validator=finite)

    scale = 1.0
    _table_quantiles, _table_draws = 2**13, 2**18

    @property
    def loc(self) -> float:
        return self.mu

    @property
    def support(self) -> tuple[float, float]:
        return self.mu - math.pi, self.mu + math.pi

    def _log_density(self, z: Array) -> Array:
        return -2 * self.kappa * np.sin(z / 2) ** 2 - np.log(2 * math.pi * scipy.special.i0e(self.kappa))  # type: ignore[no-any-return]

    def _log_beyond(self, z: Array) -> Array:
        sine, cosine, rise = np.sin(z / 2), np.cos(z / 2), _FALL / 2 / np.float64(self.kappa)
        # A difference of arcsines, which is NaN if the density never falls that far.
        reach = 2 * np.arcsin(rise / (np.sqrt(sine**2 + rise) * cosine + sine * np.sqrt(cosine**2 - rise)))
        reach = np.fmin(reach, np.maximum(math.pi - z, 0))

        def fallen(share: float) -> Array:
            half = share * reach / 2
            return np.exp(-2 * self.kappa * np.sin(half) * np.sin(z + half))  # type: ignore[no-any-return]

        return np.minimum(self._log_density(z) + np.log(reach * unit_mean(fallen, _NODES)), -LOG_2)  # type: ignore[no-any-return]

    def _beyond(self, z: Array) -> Array:
        return np.exp(self._log_beyond(z))

    def _distance(self, tail: Array) -> Array:
        return np.where(tail == 0.5, 0.0, np.nan)

    def _sample(self, count: int, rng: Generator, /) -> Any:
        # Outside this range NumPy approximates.
        is_exact = (self.kappa > 1e-5) & (self.kappa < 1e5)
        return self.mu + rng.vonmises(0.0, self.kappa, count) if is_exact is True or np.all(is_exact) else None

    def _mode(self) -> float:
        return self.mu if self.kappa else self.mu - math.pi
