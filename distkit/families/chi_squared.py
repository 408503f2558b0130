from typing import Any

import attrs

from distkit.families.f import ratio_of_gammas
from distkit.families.shared.gamma_like import GammaLike
from distkit.parameters import positive


@attrs.frozen
class ChiSquared(GammaLike):
    """The sum of the squares of df standard normals: a gamma with shape df / 2 and scale 2.

    In SciPy: `chi2(df)`.

    Parameters
    ----------
    df : float
        The degrees of freedom; positive, and not necessarily whole.

    Examples
    --------
    >>> round(dk.ChiSquared(1).ppf(0.95), 6)  # 1.96²
    3.841459
    """

    df: float = attrs.field(validator=positive)

    _is_smooth = True
    scale = 2.0

    @property
    def shape(self) -> float:
        """Its shape as a gamma distribution, df / 2.

        Examples
        --------
        >>> dk.ChiSquared(3).shape
        1.5
        """
        return self.df / 2

    _divided_by = ratio_of_gammas

    def _plus(self, other: Any, /) -> "ChiSquared | None":
        return ChiSquared(self.df + other.df) if isinstance(other, ChiSquared) else None
