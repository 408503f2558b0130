"""The k-th smallest of independent draws from unlike laws."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.random import Generator

from distkit.compose.base import Composite, draws_of
from distkit.compose.part import Part
from distkit.distribution.base import Distribution
from distkit.distribution.limits import Limits
from distkit.distribution.rules import LOG_FAR_TAIL
from distkit.errors import ParameterError
from distkit.numerics.arrays import Array, spans
from distkit.numerics.doubles import TINY, ulp
from distkit.numerics.elementwise import patch
from distkit.parameters import abridged, positive_count

#: The most numbers in one block of counts or of draws, which is 32 MB.
_MAX_BLOCK = 2**22


class _Arithmetic(NamedTuple):
    plus: Callable[..., Any]
    times: Callable[..., Any]
    zero: float
    one: float

    def advanced(self, counts: Array, miss: Array, hit: Array) -> Array:
        """The chances of each number of hits, a row for each, after one more trial."""
        out: Array = self.times(counts, miss)
        out[1:] = self.plus(out[1:], self.times(counts[:-1], hit))
        return out


_ARITHMETIC = {False: _Arithmetic(np.add, np.multiply, 0.0, 1.0), True: _Arithmetic(np.logaddexp, np.add, -np.inf, 0.0)}


@attrs.frozen(slots=False, repr=False)
class UnlikeOrderStatistic(Composite):
    """It counts the draws past x, from the end that is nearer the k-th. Every term is positive, so none cancel."""

    dists: tuple[Distribution, ...]
    k: int = attrs.field(validator=positive_count)

    def __attrs_post_init__(self) -> None:
        if self.k > len(self.dists):
            raise ParameterError(f"k must not exceed the number of laws, got k={self.k} and {len(self.dists)} laws")
        super().__attrs_post_init__()

    @property
    def _dk_operands(self) -> tuple[Distribution, ...]:
        return self.dists

    @property
    def _from_top(self) -> bool:
        return 2 * self.k > len(self.dists) + 1

    @property
    def _rank(self) -> int:
        return int(min(self.k, len(self.dists) + 1 - self.k))

    def _kth(self, values: Array | list[float]) -> Any:
        return np.partition(values, int(self.k) - 1, axis=0)[int(self.k) - 1]

    @property
    def support(self) -> tuple[float, float]:
        parts = self._parts
        return float(self._kth([part.low for part in parts])), float(self._kth([part.high for part in parts]))

    @property
    def _dk_is_atomic(self) -> bool:
        """A part that can never be the k-th does not count."""
        low, high = self.support
        return all(part.law.is_atomic or part.low >= high or part.high <= low for part in self._parts)

    @property
    def _is_smooth(self) -> bool:
        parts = self._parts
        return not self._has_atoms and all(p.law.is_smooth and p.law.domain == parts[0].law.domain for p in parts)

    def _dk_centre(self) -> float:
        """Where to start looking for a quantile."""
        return float(self._kth([part.law.quartiles[1] for part in self._parts]))

    def _in_blocks(self, function: Callable[[Array], Array], x: Array) -> Array:
        out = np.empty_like(x)
        for span in spans(x.size, max(_MAX_BLOCK // 16 // self._rank, 1)):
            out[span] = function(x[span])
        return out

    def _no_hits(self, x: Array, log: bool) -> Array:
        counts = np.full((self._rank, x.size), _ARITHMETIC[log].zero)
        counts[0] = _ARITHMETIC[log].one
        return counts

    def _tail(self, x: Array, upper: bool, log: bool) -> Array:
        ring, top = _ARITHMETIC[log], self._from_top

        def counted(x: Array) -> Array:
            counts, reached = self._no_hits(x, log), np.full_like(x, ring.zero)
            for part in self._parts:
                hit = part.tail(x, top, log)
                reached = ring.plus(reached, ring.times(counts[-1], hit))
                counts = ring.advanced(counts, part.tail(x, not top, log), hit)
            # Row by row, which gives the same bits however many x there are.
            return np.minimum(reached if upper == top else ring.plus.accumulate(counts)[-1], ring.one)  # type: ignore[attr-defined]

        return self._in_blocks(counted, x)

    def _one_at(self, value: Callable[[Part, Array, bool], Array], x: Array, log: bool) -> Array:
        """The sum over which part is the k-th, with ties at x put in the order of the parts."""
        top = self._from_top

        def counted(x: Array, log: bool) -> Array:
            ring, counts = _ARITHMETIC[log], self._no_hits(x, log)
            with_one = np.full_like(counts, ring.zero)
            for part in self._parts:
                at_most = before = part.tail(x, not top, log), part.tail(x, top, log)
                if part.law.has_atoms:
                    before = part.tail_before(x, not top, log), part.tail_before(x, top, log)
                with_one = ring.plus(ring.advanced(with_one, *before), ring.times(counts, value(part, x, log)))
                counts = ring.advanced(counts, *at_most)
            return with_one[-1]  # type: ignore[no-any-return]

        plain = self._in_blocks(lambda x: counted(x, False), x)
        in_logs = partial(self._in_blocks, lambda x: counted(x, True))
        return patch(logs := np.log(plain), ~(logs > LOG_FAR_TAIL), in_logs, x) if log else plain

    def _density(self, x: Array, log: bool) -> Array:
        def beside(x: Array) -> Array:
            """A pole times a tail of 0 has a limit, which shows in how the density moves just inside."""
            inward = np.where(x >= self.support[1], -1.0, 1.0) * np.maximum(ulp(x), TINY)
            near, further = (self._one_at(Part.density, x + steps * inward, True) for steps in (1, 1024))
            logs = np.where(np.abs(near - further) > 1e-6, (near - further) * np.inf, near)
            return logs if log else np.exp(logs)

        density = self._one_at(Part.density, x, log)
        return patch(density, np.isnan(density), beside, x)

    def _mass(self, x: Array, log: bool) -> Array:
        return self._one_at(Part.mass, x, log)

    def _sample(self, count: int, rng: Generator, /) -> Array:
        out = np.empty(count)
        for span in spans(count, max(_MAX_BLOCK // len(self.dists), 1)):
            out[span] = self._kth(np.array([draws_of(dist, out[span].size, rng) for dist in self.dists]))
        return out

    def _dk_limits_of_parts(self, upper: bool) -> Limits:
        """Only a part that the support lets run out can lose its digits."""
        low, high = self.support
        parts = [part for part in self._parts if (part.high <= high if upper else part.low >= low)]
        rough = max(part.limits(upper).table_rtol for part in self._parts)
        return Limits.combine([(1.0, Limits(table_rtol=rough)), *((1.0, part.limits(upper)) for part in parts)])

    def _describe(self) -> str:
        return f"order_statistic({abridged(list(self.dists))}, k={self.k})"
