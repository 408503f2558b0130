from typing import Any

import attrs

from distkit.families.shared.gamma_like import GammaLike
from distkit.numerics import gamma
from distkit.numerics.arrays import Array
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class Gamma(GammaLike):
    """Density z^(shape - 1) exp(-z) / (scale Γ(shape)) with z = x / scale, on x >= 0.

    In SciPy: `gamma(shape, scale=scale)`.
    """

    shape: float = attrs.field(validator=positive)
    scale: float = attrs.field(default=1.0, validator=positive)

    _takes_scalars = _is_smooth = True

    def _plus(self, other: Any, /) -> "Gamma | None":
        if type(other) is Gamma and other.scale == self.scale:
            return Gamma(shape=self.shape + other.shape, scale=self.scale)
        return None

    def _affine(self, scale: float, shift: float, /) -> "Gamma | None":
        return Gamma(shape=self.shape, scale=scale * self.scale) if scale > 0 and not shift else None

    @classmethod
    def _fit(cls, data: Array, fixed: dict[str, Any], /) -> dict[str, Any] | None:
        if "scale" in fixed:
            return None
        mean = data.mean()
        shape = fixed["shape"] if "shape" in fixed else gamma.likeliest_shape(data, mean)
        return {"shape": shape, "scale": mean / shape}
