"""Laws on finitely many listed points."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from distkit.distribution.base import Distribution
from distkit.numerics.arrays import Array
from distkit.numerics.lazy import lazy
from distkit.numerics.steps import accumulate, locate, look_up, quantile_index
from distkit.sampling.urn import Urn

#: From this many draws, an urn repays its set-up.
_URN_FROM = 2**13


class Listed(Distribution):
    """A law given by a list of its atoms."""

    def _listing(self) -> tuple[Array, Array]:
        """Increasing positions, and their weights."""
        raise NotImplementedError

    @lazy
    def _held(self) -> tuple[Array, Array, tuple[Array, Array]]:
        positions, weights = self._listing()
        return positions[weights > 0], weights[weights > 0] / weights.sum(), accumulate(weights[weights > 0])

    @property
    def support(self) -> tuple[float, float]:
        return float(self._held[0][0]), float(self._held[0][-1])

    def _atoms(self) -> ArrayLike:
        return self._held[0]

    def _pmf(self, x: Array, /) -> Array:
        return look_up(self._held[0], self._held[1], x)

    def _cdf(self, x: Array, /) -> Array:
        return self._held[2][0][locate(self._held[0], x, "right")]

    def _sf(self, x: Array, /) -> Array:
        return self._held[2][1][locate(self._held[0], x, "right")]

    def _ppf(self, p: Array, /) -> Array:
        return self._held[0][quantile_index(self._held[2], p, False)]

    def _isf(self, q: Array, /) -> Array:
        return self._held[0][quantile_index(self._held[2], q, True)]

    @lazy
    def _urn(self) -> Urn:
        return Urn(self._held[1])

    def _sample(self, count: int, rng: Generator, /) -> Any:
        if count < _URN_FROM:
            return self._ppf(1 - rng.random(count))
        self._urn.draw(index := np.empty(count, np.int64), rng, 0)
        return self._held[0][index]
