import attrs
import numpy as np

from distkit.families.shared.burr_like import STEEP, BurrLike
from distkit.numerics.arrays import Array, branch
from distkit.numerics.logs import log_quotient, log_ratio
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class LogLogistic(BurrLike):
    """Survival function 1 / (1 + (x / scale)^shape) on x >= 0.

    In SciPy: `fisk(shape, scale=scale)`.
    """

    shape: float = attrs.field(validator=positive)
    scale: float = attrs.field(default=1.0, validator=positive)

    _takes_scalars = _is_smooth = True
    _table_tails = 2**18
    k = 1.0

    @property
    def c(self) -> float:
        return self.shape

    def _cdf(self, x: Array, /) -> Array:
        log_z = branch(self.shape > STEEP, log_ratio, log_quotient, x, self.scale)
        return 1 / (1 + np.exp(-self.shape * log_z))  # type: ignore[no-any-return]
