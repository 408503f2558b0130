"""A count's generating function, evaluated at a measure in as few products as its structure allows."""

import numpy as np

from distkit.compose.algebra import Measure
from distkit.compose.part import Part
from distkit.distribution.atoms import lattice_ends
from distkit.distribution.base import Distribution
from distkit.errors import NumericalError

#: This many counts take 128 products.
_MAX_TERMS = 4096


def generating_function(count: Distribution, z: Measure) -> Measure:
    if "_generating_function" in vars(type(count)):
        structured: Measure = count._generating_function(z)
        return structured
    part = Part(count)
    first, last = lattice_ends(part.law, 1e-17)
    if last - first >= _MAX_TERMS:
        raise NumericalError("too wide")
    first = max(first, 0)
    body = z.polynomial(part.mass(np.arange(first, last + 1)))
    return body * z ** int(first) if first else body
