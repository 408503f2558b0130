"""Finding the terms of a sum that stand out from their neighbours, such as those of `k % 365 == 0`.

A long sum is interpolated between a few of its terms, which is right only where they are smooth.
"""

import math
from collections.abc import Callable

import attrs
import numpy as np

from distkit.integrate.panels import LEAF
from distkit.numerics.arrays import BLOCK, Array, Function, apply, blockwise, spans
from distkit.numerics.doubles import EPS, EXACT_INTEGERS

#: This many terms are always looked at. The second is the most, and takes about half a second.
TERMS, MAX_TERMS = 2**20, 2**24
#: Beyond them, a run this long in each binade shows whatever recurs at a shorter period.
_RUN = 2**12
#: A fourth difference of the log above this, and above its rounding, marks a term.
_ROUGH = 1e-11
#: A formula's relative noise of 1e-6, which is tolerated, gives fourth differences up to this.
_NOISE = 2e-5

#: A function of whole numbers, as the log of its magnitude and its sign.
Terms = Callable[[Array], tuple[Array, Array | None]]


@attrs.frozen
class Isolated:
    """`starts` are the first integers of the blocks of `LEAF` terms that must be added one by one.

    `log_doubt` is the log of what isolated terms may add up to beyond those that were looked at.
    """

    starts: Array
    log_doubt: float

    @classmethod
    def find(
        cls,
        terms: Terms,
        log_weight: Function | None,
        ends: tuple[float, float],
        centre: float,
        *,
        whole: int,
        most: int,
        rtol: float,
    ) -> "Isolated":
        """Look at `terms` outward from `centre`, until the doubt is `rtol` of what stands out, or `most` are seen.

        A range of up to `whole` terms is looked at in full. `log_weight` multiplies the terms. It may be costly, so it
        is evaluated only where they are not smooth.
        """
        low, high = max(ends[0], -EXACT_INTEGERS / 2), min(ends[1], EXACT_INTEGERS / 2)
        if not low <= centre <= high:
            return cls(np.empty(0), -math.inf)

        def look(first: float, stop: float) -> tuple[Array, Array]:
            starts, logs = _rough_blocks(terms, max(first, low), min(stop, high + 1), low, high)
            if log_weight is not None and starts.size:
                k = (starts[:, None] + [0, LEAF / 2, LEAF - 1]).clip(low, high)
                logs = logs + apply(blockwise(log_weight), k).max(axis=1)
            return starts[logs > -np.inf], logs[logs > -np.inf]

        count, found, seen = max(TERMS, high - low + 1 if high - low < whole else 0), [], (centre, centre)
        while True:  # `count` doubles, up to `most`
            first = max(min(centre - count // 2, high + 1 - count), low)
            found += [look(first, seen[0]), look(seen[1], first + count)]
            seen = first, first + count
            starts, logs = map(np.concatenate, zip(*found, strict=True))
            doubts = [_log_doubt(look, starts, logs, centre, *pair) for pair in ((seen[0], low), (seen[1] - 1, high))]
            log_doubt, log_total = float(np.logaddexp(doubts[0], doubts[1])), np.logaddexp.reduce(logs, initial=-np.inf)
            if count >= most or log_doubt <= log_total + math.log(rtol):
                return cls(starts[logs > log_total - 750], log_doubt)
            count *= 2

    @property
    def edges(self) -> Array:
        return np.append(self.starts, self.starts + LEAF)


def _rough_blocks(terms: Terms, first: float, stop: float, low: float, high: float) -> tuple[Array, Array]:
    """The blocks in [first, stop) that hold a term which stands out, and the log of the most by which one does."""
    starts, sizes = [np.empty(0)], [np.empty(0)]
    first, stop = (first // LEAF * LEAF, -(-stop // LEAF) * LEAF) if first < stop else (0, 0)
    for span in spans(int(stop - first), BLOCK):
        k = first + np.arange(span.start - 2.0, span.stop + 2)
        logs, sign = terms(k if low <= k[0] and k[-1] <= high else k.clip(low, high))
        if logs.max() == -np.inf:
            continue
        fourth = np.abs(np.diff(logs, 4))
        if sign is not None and sign.min() != sign.max():
            fourth += np.abs(np.diff(sign, 4))
        if fourth.max() <= _ROUGH:
            continue
        top = np.fmax.reduce([logs[shift:][: fourth.size] for shift in range(5)])
        is_rough = ~(fourth <= _ROUGH + 32 * EPS * np.abs(top)) & (top > -np.inf)
        size = np.where(is_rough, top + np.log(np.fmin(fourth, 1.0)), -np.inf).reshape(-1, LEAF).max(axis=1)
        # The formula's own rounding is small, and in most terms.
        worst = (fourth := fourth.reshape(-1, LEAF)).max(axis=1, keepdims=True)
        size[(worst[:, 0] < _NOISE) & ((fourth > worst / 30).mean(axis=1) > 0.5)] = -np.inf
        starts.append(k[2:-2:LEAF][size > -np.inf])
        sizes.append(size[size > -np.inf])
    return np.concatenate(starts), np.concatenate(sizes)


def _log_doubt(
    look: Callable[[float, float], tuple[Array, Array]],
    starts: Array,
    logs: Array,
    centre: float,
    edge: float,
    end: float,
) -> float:
    """The log of what may stand out between the last term seen and the end."""
    reach, way, room = abs(edge - centre), math.copysign(1, edge - centre), abs(end - centre)
    if way * (end - edge) <= 0:
        return -math.inf
    # What recurs in each of the last three binades is taken to go on as it has.
    distance = way * (starts - centre)
    held = [
        np.logaddexp.reduce(logs[(distance > reach / 2**j) & (distance <= reach / 2 ** (j - 1))], initial=-np.inf)
        for j in (3, 2, 1)
    ]
    binades = np.arange(math.ceil(math.log2(room / reach)))
    doubts = list(held[2] + (held[2] - held[1]) * (binades + 1)) if min(held) > -np.inf else []
    for start in reach * 2.0**binades:
        length = min(start, room - start)
        first = centre + way * math.floor(start + 0.382 * length)
        found = look(first - _RUN / 2, first + _RUN / 2)[1]
        if found.size > 2:  # one step, which interpolation finds, can touch two blocks
            doubts.append(np.logaddexp.reduce(found) + math.log(length / _RUN))
    return float(np.logaddexp.reduce(doubts, initial=-np.inf))
