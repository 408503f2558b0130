import attrs

from distkit.families.shared.burr_like import BurrLike
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class LogLogistic(BurrLike):
    """Survival function 1 / (1 + (x / scale)^shape) on x >= 0.

    In SciPy: `fisk(shape, scale=scale)`.
    """

    shape: float = attrs.field(validator=positive)
    scale: float = attrs.field(default=1.0, validator=positive)

    k = 1.0

    @property
    def c(self) -> float:
        return self.shape
