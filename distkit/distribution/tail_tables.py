"""Where to lay a table for many values of a costly tail."""

from functools import partial

import numpy as np

from distkit.distribution.law import Law
from distkit.numerics.arrays import Fill, Function, blockwise
from distkit.tables.tails import FunctionTable

#: The table leaves out this much mass at either end, and about this share of the spread around the median.
_TAIL, _MIDDLE = 2.0**-12, 2.0**-9
#: An end of the support this many spreads from the median, or fewer, shapes the law enough to be the anchor.
_NEAR_END = 3.0


def tabulated(law: Law, function: Function, greatest: float) -> Fill:
    first, lower, median, upper, last = law.quantile(np.array([_TAIL, 0.25, 0.5, 0.75, 1 - _TAIL])).tolist()
    spread, rtol = upper - lower, law.table_rtol / 10
    if not 0 < spread <= last - first < 1e300:
        return blockwise(function)
    low, high = law.domain.low, law.domain.high
    if min(median - low, high - median) > _NEAR_END * spread:
        anchor, reach = median, (_MIDDLE * spread, max(median - first, last - median))
    elif median - low <= high - median:
        anchor, reach = low, (first - low, last - low)
    else:
        anchor, reach = high, (high - last, high - first)
    return partial(FunctionTable(function, (low, high), anchor, reach, rtol).fill, greatest=greatest)
