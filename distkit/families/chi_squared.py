from typing import Any

import attrs

from distkit.families.shared.gamma_like import GammaLike
from distkit.parameters import positive


@attrs.frozen
class ChiSquared(GammaLike):
    """The sum of the squares of df standard normals: a gamma with shape df / 2 and scale 2.

    In SciPy: `chi2(df)`.
    """

    df: float = attrs.field(validator=positive)

    _is_smooth = True
    scale = 2.0

    @property
    def shape(self) -> float:
        return self.df / 2

    def _plus(self, other: Any, /) -> "ChiSquared | None":
        return ChiSquared(self.df + other.df) if isinstance(other, ChiSquared) else None
