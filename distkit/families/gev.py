import attrs

from distkit.families.shared.extreme_value import ExtremeValue
from distkit.parameters import finite, positive


@attrs.frozen(kw_only=True)
class GEV(ExtremeValue):
    """Cdf exp(-(1 + xi z)^(-1 / xi)) with z = (x - loc) / scale. A positive xi is the heavy tail.

    In SciPy, with the opposite sign: `genextreme(-xi, loc, scale)`.
    """

    xi: float = attrs.field(validator=finite)
    loc: float = attrs.field(default=0.0, validator=finite)
    scale: float = attrs.field(default=1.0, validator=positive)

    _is_smooth = True
