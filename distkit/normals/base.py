"""The interface of a normal generator."""

from abc import ABC, abstractmethod

from numpy.random import Generator

from distkit.numerics.arrays import Array


class NormalGenerator(ABC):
    """A strategy for `Normal(generator=)`."""

    @abstractmethod
    def draw(self, count: int, rng: Generator) -> Array:
        """`count` independent standard normals, with all randomness taken from `rng`."""
