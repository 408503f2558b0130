"""Distributions on finitely many points."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from distkit.distribution.base import Distribution, DrawsT, DrawT
from distkit.distribution.contract import computed_support
from distkit.numerics.arrays import Array
from distkit.numerics.lazy import lazy
from distkit.numerics.steps import accumulate, locate, look_up, quantile_index
from distkit.sampling.urn import Urn

#: From this many draws, the lookup table of an `Urn` is faster than a search, its set-up included.
_URN_FROM = 2**13


class _MassTable(NamedTuple):
    values: Array
    masses: Array
    #: The cdf and the sf: below the first value, and then at each value.
    tails: tuple[Array, Array]


class FiniteSupport(Distribution[DrawT, DrawsT]):
    """A distribution given by its values and their weights."""

    def _values_and_weights(self) -> tuple[Array, Array]:
        """Increasing values, and their weights."""
        raise NotImplementedError

    @lazy
    def _mass_table(self) -> _MassTable:
        values, weights = self._values_and_weights()
        return _MassTable(values[weights > 0], weights[weights > 0] / weights.sum(), accumulate(weights[weights > 0]))

    @computed_support
    def support(self) -> tuple[float, float]:
        """The least and the greatest value that has weight.

        Examples
        --------
        >>> dk.Empirical([3, 1, 9], [1, 1, 0]).support
        (1.0, 3.0)
        """
        return float(self._mass_table.values[0]), float(self._mass_table.values[-1])

    def _atoms(self) -> ArrayLike:
        return self._mass_table.values

    def _pmf(self, x: Array, /) -> Array:
        return look_up(self._mass_table.values, self._mass_table.masses, x)

    def _cdf(self, x: Array, /) -> Array:
        return self._mass_table.tails[0][locate(self._mass_table.values, x, "right")]

    def _sf(self, x: Array, /) -> Array:
        return self._mass_table.tails[1][locate(self._mass_table.values, x, "right")]

    def _ppf(self, p: Array, /) -> Array:
        return self._mass_table.values[quantile_index(self._mass_table.tails, p, False)]

    def _isf(self, q: Array, /) -> Array:
        return self._mass_table.values[quantile_index(self._mass_table.tails, q, True)]

    @lazy
    def _urn(self) -> Urn:
        return Urn(self._mass_table.masses)

    def _sample(self, count: int, rng: Generator, /) -> Any:
        if count < _URN_FROM:
            return self._ppf(1 - rng.random(count))
        self._urn.draw(index := np.empty(count, np.int64), rng, 0)
        return self._mass_table.values[index]
