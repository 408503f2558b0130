import attrs

from distkit.families.shared.extreme_value import ExtremeValue
from distkit.parameters import finite, positive


@attrs.frozen(kw_only=True)
class GEV(ExtremeValue):
    """Cdf exp(-(1 + xi z)^(-1 / xi)) with z = (x - loc) / scale. A positive xi is the heavy tail.

    In SciPy, with the opposite sign: `genextreme(-xi, loc, scale)`.

    Parameters
    ----------
    xi : float
        The shape; finite. At 0 the distribution is Gumbel's, and below 0 it ends at loc - scale / xi.
    loc : float, default 0
        Where the cdf is 1 / e; finite.
    scale : float, default 1
        The unit of x; positive.

    Examples
    --------
    >>> round(dk.GEV(xi=0.5).cdf(2), 6)  # exp(-1 / 4)
    0.778801
    """

    xi: float = attrs.field(validator=finite)
    loc: float = attrs.field(default=0.0, validator=finite)
    scale: float = attrs.field(default=1.0, validator=positive)

    _is_smooth = True
