"""The interface of a normal generator."""

from abc import ABC, abstractmethod

from numpy.random import Generator

from distkit.numerics.arrays import Array


class NormalGenerator(ABC):
    """A way to draw standard normals, for `Normal(generator=)`. Subclass it and define `draw` to write your own.

    Examples
    --------
    >>> class FromGamma(dk.NormalGenerator):
    ...     def draw(self, count, rng):
    ...         return rng.choice([-1.0, 1.0], count) * np.sqrt(2 * rng.standard_gamma(0.5, count))
    >>> dk.Normal(generator=FromGamma()).sample(3, rng=1).shape
    (3,)
    """

    @abstractmethod
    def draw(self, count: int, rng: Generator) -> Array:
        """Independent standard normals, as a float64 array.

        Parameters
        ----------
        count : int
            How many to draw.
        rng : numpy.random.Generator
            The source of all randomness.

        Examples
        --------
        >>> z = dk.Polar().draw(100_000, np.random.default_rng(1))
        >>> z.shape, round(float(z.std()), 1)
        ((100000,), 1.0)
        """
