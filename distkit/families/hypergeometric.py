from typing import Any

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from distkit.distribution.base import Discrete
from distkit.families.shared.checks import require_order
from distkit.numerics import beta
from distkit.numerics.arrays import Array
from distkit.numerics.elementwise import full
from distkit.parameters import count


@attrs.frozen(kw_only=True)
class Hypergeometric(Discrete):
    """The good items among `draws` taken without replacement: mass C(good, k) C(bad, draws - k) / C(good + bad, draws).

    In SciPy: `hypergeom(good + bad, good, draws)`.
    """

    good: int = attrs.field(validator=count)
    bad: int = attrs.field(validator=count)
    draws: int = attrs.field(validator=count)

    _is_smooth = True

    def __attrs_post_init__(self) -> None:
        if (self.draws <= self.good + self.bad) is not True:
            require_order(False, **{"draws": self.draws, "good + bad": self.good + self.bad})

    @property
    def support(self) -> tuple[float, float]:
        return 1.0 * np.maximum(self.draws - self.bad, 0), 1.0 * np.minimum(self.draws, self.good)

    @property
    def points(self) -> ArrayLike:
        return [self._mean()]

    def _logpmf(self, k: Array, /) -> Array:
        """Three binomial masses with any one p; at this p none of them is small."""
        total = self.good + self.bad
        p = (self.draws + 0.5) / (total + 1)
        whole = beta.log_binomial(full(k, self.draws), total, p)
        return beta.log_binomial(k, self.good, p) + beta.log_binomial(self.draws - k, self.bad, p) - whole

    def _sample(self, size: int, rng: Generator, /) -> Any:
        # NumPy's acceptance test loses digits in proportion to the population.
        is_exact = self.good + self.bad < 1e7
        return rng.hypergeometric(self.good, self.bad, self.draws, size) if np.all(is_exact) else None

    def _mean(self) -> float:
        return self.draws * self.good / max(self.good + self.bad, 1)

    def _var(self) -> float:
        total = self.good + self.bad
        return self.draws * self.good * self.bad * (total - self.draws) / (total**2 * (total - 1)) if total > 1 else 0.0

    def _mode(self) -> float:
        return max(-(-(self.draws + 1) * (self.good + 1) // (self.good + self.bad + 2)) - 1, self.support[0])
