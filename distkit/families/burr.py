import attrs

from distkit.families.shared.burr_like import BurrLike
from distkit.parameters import positive


@attrs.frozen(kw_only=True)
class Burr(BurrLike):
    """Type XII: survival function (1 + (x / scale)^c)^-k on x >= 0.

    In SciPy: `burr12(c, k, scale=scale)`.

    Parameters
    ----------
    c, k : float
        The shapes; positive. Moments exist below the order c · k.
    scale : float, default 1
        The unit of x; positive.

    Examples
    --------
    >>> round(dk.Burr(c=2, k=3).sf(1), 6)  # 2^-3
    0.125
    """

    c: float = attrs.field(validator=positive)
    k: float = attrs.field(validator=positive)
    scale: float = attrs.field(default=1.0, validator=positive)

    _is_smooth = True
