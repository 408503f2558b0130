import attrs

from distkit.families.shared.burr_like import BurrLike
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class Lomax(BurrLike):
    """Survival function (1 + x / scale)^-alpha on x >= 0: a Pareto moved to start at 0.

    In SciPy: `lomax(alpha, scale=scale)`.
    """

    alpha: float = attrs.field(validator=positive)
    scale: float = attrs.field(default=1.0, validator=positive)

    c = 1.0

    @property
    def k(self) -> float:
        return self.alpha
