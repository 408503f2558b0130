import attrs

from distkit.families.shared.burr_like import BurrLike
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class Burr(BurrLike):
    """Type XII: survival function (1 + (x / scale)^c)^-k on x >= 0.

    In SciPy: `burr12(c, k, scale=scale)`.
    """

    c: float = attrs.field(validator=positive)
    k: float = attrs.field(validator=positive)
    scale: float = attrs.field(default=1.0, validator=positive)

    _is_smooth = True
