"""Running statistics that merge without losing digits."""

import math

import attrs
import numpy as np

from distkit.numerics.arrays import BLOCK, Array, spans


@attrs.frozen(slots=False)
class Tally:
    """The count, mean, spread and skewness of some values.

    They merge as in Chan, Golub and LeVeque 1983, "Algorithms for computing the sample variance". The cubes
    follow Pébay 2008, "Formulas for robust, one-pass parallel computation of covariances".
    """

    count: int = 0
    #: The mean is origin + offset, so that a large one does not round away the merging.
    origin: float = 0.0
    offset: float = 0.0
    #: The root of the sum of squared deviations.
    scatter: float = 0.0
    #: The sum of cubed deviations over scatter³, which is the skewness of the mean.
    skewness: float = 0.0

    def __setstate__(self, state: dict[str, float]) -> None:
        vars(self).update({"skewness": 0.0} | state)  # absent from pickles of release 0.2.0

    @classmethod
    def of(cls, values: Array) -> "Tally":
        if not values.size:
            return cls()
        origin, unit = float(values.mean()), 1.0
        total, squares, cubes = _power_sums(values, origin)
        # Outside this range the cubes underflow or overflow, so the values are rescaled.
        if not 1e-150 < squares < 1e200 and (largest := float(np.abs(values - origin).max())):
            unit, (total, squares, cubes) = largest, _power_sums((values - origin) / largest, 0.0)
        offset = total / values.size
        scatter = math.sqrt(max(squares - total * offset, 0))
        skewness = (cubes - offset * (3 * squares - 2 * total * offset)) / scatter**3 if scatter else 0.0
        return cls(values.size, origin, unit * offset, unit * scatter, skewness)

    def __add__(self, other: "Tally") -> "Tally":
        if not (self.count and other.count):
            return self if self.count else other
        count, gap = self.count + other.count, other.origin - self.origin + (other.offset - self.offset)
        weight = self.count * other.count / count
        scatter = math.hypot(self.scatter, other.scatter, gap * math.sqrt(weight))
        first, second, step = (value / (scatter or 1.0) for value in (self.scatter, other.scatter, gap))
        skewness = (
            self.skewness * first**3
            + other.skewness * second**3
            + step**3 * weight * (self.count - other.count) / count
            + 3 * step * (self.count * second**2 - other.count * first**2) / count
        )
        return Tally(count, self.origin, self.offset + gap * (other.count / count), scatter, skewness)

    @property
    def mean(self) -> float:
        return self.origin + self.offset

    @property
    def stderr(self) -> float:
        return self.scatter / math.sqrt(self.count * (self.count - 1))


def _power_sums(values: Array, origin: float) -> list[float]:
    """The sums of the deviations from `origin`, of their squares and of their cubes."""
    sums = np.zeros(3)
    for span in spans(values.size, 2 * BLOCK):
        deviations = values[span] - origin
        squares = deviations * deviations
        sums += np.einsum("i->", deviations), np.einsum("i->", squares), np.einsum("i,i", squares, deviations)
    return sums.tolist()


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
    def of(cls, values: Array, group: int | None, least: float, greatest: float) -> "Summary":
        draws = Tally.of(values)
        groups = draws if group == 1 else Tally()
        if group and group > 1:
            whole = values[: values.size // group * group]
            groups = Tally.of(sum((whole[k::group] / group for k in range(1, group)), whole[::group] / group))
        non_zero = int(np.count_nonzero(values != 0))
        is_binary = {least, greatest} <= {0, 1} and int(np.count_nonzero(values == 1)) == non_zero
        return cls(draws, groups, non_zero, is_binary, least, greatest)

    def stderr(self, group: int | None) -> float:
        """From the means of independent groups of draws, such as antithetic pairs, and from any draws left over."""
        spare = self.draws.count % (group or 1) / self.draws.count
        if not spare:
            return self.groups.stderr
        return math.hypot(self.groups.stderr * (1 - spare), self.draws.stderr * math.sqrt(spare))

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(
            self.draws + other.draws,
            self.groups + other.groups,
            self.non_zero + other.non_zero,
            self.is_binary and other.is_binary,
            min(self.least, other.least),
            max(self.greatest, other.greatest),
        )
