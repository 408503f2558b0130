"""Box and Muller 1958, "A note on the generation of random normal deviates"."""

import attrs
import numpy as np
from numpy.random import Generator

from distkit.normals.base import NormalGenerator
from distkit.numerics.arrays import Array, spans
from distkit.sampling.streams import as_shape, draw_uniforms


@attrs.frozen
class BoxMuller(NormalGenerator):
    """Two uniforms give a radius and an angle; both coordinates of that point are normal.

    Examples
    --------
    >>> draws = dk.Normal(10, 2, generator=dk.BoxMuller()).sample(100_000, rng=1)
    >>> round(float(draws.mean()), 1), round(float(draws.std()), 1)
    (10.0, 2.0)
    """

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
        >>> z = dk.BoxMuller().draw(100_000, np.random.default_rng(1))
        >>> z.shape, round(float(z.std()), 1)
        ((100000,), 1.0)
        """
        (count,) = as_shape(count)
        points = np.empty(((count + 1) // 2, 2))
        for span in spans(len(points)):
            block = points[span]
            draw_uniforms(block.reshape(-1), rng)
            radius = np.sqrt(-2 * np.log(block[:, 0]))
            angle = 2 * np.pi * (block[:, 1] - 0.5)
            np.multiply(radius, np.cos(angle), out=block[:, 0])
            np.multiply(radius, np.sin(angle), out=block[:, 1])
        return points.reshape(-1)[:count]
