"""Listing the points that hold mass."""

import numpy as np

from distkit.distribution.definition import Definition
from distkit.errors import NumericalError
from distkit.numerics.arrays import Array, real_array
from distkit.numerics.doubles import EXACT_INTEGERS

#: A lattice is listed out to the last double if that is short, and otherwise to a tail that no sum can show.
_SHORT, MAX_ATOMS = 2**16, 2**22
NEGLIGIBLE_TAIL = 1e-24
#: A support shorter than this is listed whole, which is quicker than two quantiles.
_TINY = 16


def listed_atoms(law: Definition) -> Array:
    if not law.has_atoms:
        return np.empty(0)
    if law.lattice and (whole := _range(law, 1e-300, _SHORT)) is not None:
        return whole
    if law.has("atoms"):
        try:
            x = real_array(law.hook("atoms")(), law.label("atoms")).astype(np.float64).reshape(-1)
        except NumericalError:
            if not law.lattice:
                raise
        else:
            return np.unique(x[(x >= law.domain.low) & (x <= law.domain.high) & np.isfinite(x)])
    if law.jumps[0].size:
        return law.jumps[0]
    if not law.lattice:
        raise TypeError(f"{law.owner_name} has `_pmf`, so it must define `_atoms` to list the points that hold mass")
    if (bulk := _range(law, NEGLIGIBLE_TAIL, MAX_ATOMS)) is None:
        raise NumericalError(
            f"{law.owner_name} spreads over more than {MAX_ATOMS} points, too many to list; truncate it"
        )
    return bulk


def lattice_ends(law: Definition, tail: float) -> tuple[float, float]:
    """The whole numbers that leave at most `tail` on either side."""
    first, last = (float(law.quantile(np.array([tail]), upper)[0]) for upper in (False, True))
    return first, last


def _range(law: Definition, tail: float, limit: int) -> Array | None:
    first, last = law.domain[:2] if law.domain.high - law.domain.low < _TINY else lattice_ends(law, tail)
    return np.arange(first, last + 1) if last - first < limit and max(-first, last) < EXACT_INTEGERS else None
