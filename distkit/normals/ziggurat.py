"""The ziggurat of Marsaglia and Tsang 2000, "The ziggurat method for generating random variables".

The layers lie wholly under the bell, as in McFarland 2016, "A modified ziggurat algorithm for generating
exponentially and normally distributed pseudorandom numbers". A draw from a layer then needs no test.
"""

import math
from functools import cache

import attrs
import numpy as np
from numpy.random import Generator

from distkit.normals.base import NormalGenerator
from distkit.normals.rejection import fill_by_rejection
from distkit.numerics.arrays import LONG_BLOCK, Array, spans
from distkit.numerics.newton import newton
from distkit.sampling.streams import as_shape, draw_words

#: Eleven bits of a word pick the layer, which leaves a double's 53 for the position in it.
_SLOTS = 2**11
_HALF_BELL_AREA = math.sqrt(math.pi / 2)


@attrs.frozen
class Ziggurat(NormalGenerator):
    """Stacked rectangles of equal area fill 99.85% of the bell; the wedges beside them and the tail are exact.

    Examples
    --------
    >>> draws = dk.Normal(10, 2, generator=dk.Ziggurat()).sample(100_000, rng=1)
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
        >>> z = dk.Ziggurat().draw(100_000, np.random.default_rng(1))
        >>> z.shape, round(float(z.std()), 1)
        ((100000,), 1.0)
        """
        out = np.empty(as_shape(count))
        self.fill(out, rng, 0.0, 1.0)
        return out

    def fill(self, out: Array, rng: Generator, mu: float, sigma: float) -> None:
        """Write normal draws into an array. Scaling each block while it is in cache saves a pass over memory.

        Parameters
        ----------
        out : ndarray
            A one-dimensional float64 array, which is overwritten.
        rng : numpy.random.Generator
            The source of all randomness.
        mu, sigma : float
            The mean and the standard deviation.

        Examples
        --------
        >>> out = np.empty(100_000)
        >>> dk.Ziggurat().fill(out, np.random.default_rng(1), 10.0, 2.0)
        >>> round(float(out.mean()), 1)
        10.0
        """
        layers = _layers()
        # Folding sigma into the widths saves a pass, unless they would underflow.
        folded = sigma if sigma > 1e-280 else 1.0
        width_per_word = layers.width_per_word * folded
        scratch, missed = np.empty(min(out.size, LONG_BLOCK)), np.empty(out.size, np.bool_)
        for span in spans(out.size, LONG_BLOCK):
            block = out[span]
            words, position = draw_words(block.size, rng), scratch[: block.size]
            slot = np.bitwise_and(words, _SLOTS - 1, out=position.view(np.int64))
            width_per_word.take(slot, mode="wrap", out=block)
            np.isnan(block, out=missed[span])
            position[:] = words
            block *= position
            if folded != sigma:
                block *= sigma
            if mu:
                block += mu
        outside = missed.nonzero()[0]
        # A wedge fills about half of its box.
        rest = fill_by_rejection(np.empty(outside.size), lambda tries: layers.try_remainder(tries, rng), 0.5)
        out[outside] = mu + sigma * rest


class _Layers:
    """The layers under exp(-x²/2), from the bottom up, and a box around each piece that they leave."""

    def __init__(self) -> None:
        edges = np.array(_layer_edges())
        self.width_per_word = np.full(_SLOTS, np.nan)
        self.width_per_word[: edges.size] = edges / 2.0**63

        # Box 0 is the tail; box i is the wedge beside layer i; the last is what lies above the top layer.
        self.tail_start = edges[0]
        self.left = np.append(edges, 0.0)
        self.width = -np.diff(self.left, prepend=self.tail_start)
        top = np.exp(-0.5 * self.left**2)
        self.height = np.diff(top, prepend=0.0)
        self.bottom = top - self.height
        areas = self.width * self.height
        areas[0] = top[0] / self.tail_start  # under the exponential that touches the bell where the tail starts
        self.cumulative_area = np.cumsum(areas)[:-1] / areas.sum()

    def try_remainder(self, tries: int, rng: Generator) -> Array:
        """Throw points into the boxes, each in proportion to its area, and keep those under the bell."""
        pick, across, up, sign = rng.random((4, tries))
        box = self.cumulative_area.searchsorted(pick, side="right")
        x = self.left[box] + across * self.width[box]
        under = self.bottom[box] + up * self.height[box] < np.exp(-0.5 * x * x)

        # Marsaglia 1964, "Generating a variable from the tail of the normal distribution".
        tail = np.flatnonzero(box == 0)
        beyond = rng.standard_exponential(tail.size) / self.tail_start
        x[tail] += beyond
        under[tail] = up[tail] < np.exp(-0.5 * beyond * beyond)
        return np.copysign(x, sign - 0.5)[under]  # type: ignore[no-any-return]


def _layer_edges() -> list[float]:
    """Where each layer's top corner meets the bell, for as many layers of one slot's area as fit."""
    area = _HALF_BELL_AREA / _SLOTS
    edges: list[float] = []
    x, floor = 4.0, 0.0  # the lowest edge is near 4.2

    def step(x: float) -> tuple[float, bool]:
        top = math.exp(-0.5 * x * x)
        slope = top * (1 - x * x) - floor
        # A slope that is not negative is past the largest rectangle that still fits.
        change = (area - x * (top - floor)) / slope if slope < 0 else math.nan
        return change, abs(change) < 1e-13

    # Each edge takes four or five steps from the one below.
    while len(edges) < _SLOTS and (x := newton(step, x, 0.0, math.inf, max_steps=20)) > 0:
        edges.append(x)
        floor = math.exp(-0.5 * x * x)
    return edges


_layers = cache(_Layers)
