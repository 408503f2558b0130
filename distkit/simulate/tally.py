"""Running statistics that merge without losing digits."""

import math

import attrs
import numpy as np

from distkit.numerics.arrays import Array


@attrs.frozen
class Tally:
    """Merged as in Chan, Golub and LeVeque 1983, "Algorithms for computing the sample variance"."""

    count: int = 0
    #: The mean is origin + offset, so that a large one does not round away the merging.
    origin: float = 0.0
    offset: float = 0.0
    #: The root of the sum of squared deviations.
    scatter: float = 0.0

    @classmethod
    def of(cls, values: Array) -> "Tally":
        if not values.size:
            return cls()
        origin = float(values.mean())
        deviations = values - origin
        offset, squares = float(deviations.mean()), float(np.einsum("i,i", deviations, deviations))
        unit = 1.0
        if not 1e-250 < squares < math.inf and (largest := float(np.abs(deviations).max())):
            unit, squares = largest, float(np.square(deviations / largest).sum())
        return cls(values.size, origin, offset, unit * math.sqrt(max(squares - values.size * (offset / unit) ** 2, 0)))

    def __add__(self, other: "Tally") -> "Tally":
        if not (self.count and other.count):
            return self if self.count else other
        count, gap = self.count + other.count, other.origin - self.origin + (other.offset - self.offset)
        between = gap * math.sqrt(self.count * other.count / count)
        return Tally(
            count,
            self.origin,
            self.offset + gap * (other.count / count),
            math.hypot(self.scatter, other.scatter, between),
        )

    @property
    def mean(self) -> float:
        return self.origin + self.offset

    @property
    def stderr(self) -> float:
        return self.scatter / math.sqrt(self.count * (self.count - 1))


@attrs.frozen
class Summary:
    """What an estimate keeps of some draws: all of them, their independent groups, and signs of a rare event."""

    draws: Tally = Tally()
    groups: Tally = Tally()
    non_zero: int = 0
    is_binary: bool = True
    least: float = math.inf
    greatest: float = -math.inf

    @classmethod
    def of(cls, values: Array, group: int | None) -> "Summary":
        draws = Tally.of(values)
        groups = draws if group == 1 else Tally()
        if group and group > 1:
            whole = values[: values.size // group * group]
            groups = Tally.of(sum((whole[k::group] / group for k in range(1, group)), whole[::group] / group))
        least, greatest, non_zero = float(values.min()), float(values.max()), int(np.count_nonzero(values != 0))
        is_binary = {least, greatest} <= {0, 1} and int(np.count_nonzero(values == 1)) == non_zero
        return cls(draws, groups, non_zero, is_binary, least, greatest)

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(
            self.draws + other.draws,
            self.groups + other.groups,
            self.non_zero + other.non_zero,
            self.is_binary and other.is_binary,
            min(self.least, other.least),
            max(self.greatest, other.greatest),
        )
