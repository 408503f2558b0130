"""What a few of SciPy's families need, and no test of their values could tell."""

import copy
import math
from typing import Any

import attrs
import numpy as np
import scipy

from distkit.errors import NumericalError
from distkit.interop.formulas import Formulas

#: Their densities take from 20 µs to 50 ms a value, and a search for mass needs 100,000 values.
_COSTLY = ("irwinhall", "ksone", "kstwo", "levy_stable", "studentized_range")
#: The kinks of a piecewise polynomial grow smoother along the way, and those past the 30th do not show in a double.
_KINKS = np.arange(1.0, 31)
#: Beyond this n, SciPy's `kstwo` pieces approximations together.
_EXACT_KSTWO = 140


def of_catalogue(family: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], label: str) -> Formulas:
    """The formulas of one of SciPy's own families, at loc 0 and scale 1."""
    name, shapes = family.name, family._parse_args(*arguments, **keywords)[0]
    if name == "levy_stable":  # by default it rounds an x near the centre, and an alpha near 1, by up to 0.005
        family = copy.copy(family)
        family.piecewise_x_tol_near_zeta = family.piecewise_alpha_tol_near_one = 1e-9
    if name == "kstwo" and shapes[0] > _EXACT_KSTWO:
        raise NumericalError(
            f"SciPy has {label} to only about five digits, as for any n above {_EXACT_KSTWO}; use it in SciPy, or "
            "take its limit, `from_scipy(stats.kstwobign(scale=n**-0.5))`"
        )
    if name == "geninvgauss" and not np.isfinite(scipy.special.kve(abs(shapes[0]) + 4, shapes[1])):  # it would warn
        raise NumericalError(f"SciPy's constant for {label} overflows; write the density yourself, for `from_logpdf`")
    changes: dict[str, Any] = {}
    if name in ("irwinhall", "ksone", "kstwo"):
        changes["kinks"] = tuple(_KINKS / {"irwinhall": 1, "ksone": shapes[0], "kstwo": 2 * shapes[0]}[name])
    if name == "poisson_binom":  # its support takes no account of trials that are certain
        changes["support"] = float(np.count_nonzero(np.equal(shapes, 1))), float(np.count_nonzero(shapes))
    formulas = Formulas.of_classic(family, arguments, keywords, label)
    if name == "nchypergeom_wallenius":  # its pmf asks for an absolute accuracy of 1e-12, which drops the tails
        total, good, draws, odds = shapes
        pmf = np.vectorize(lambda k: family.dist(draws, good, total, odds, 0.0).probability(k), otypes=[float])
        changes["method"] = lambda name: pmf if name == "pmf" else formulas.method(name)
    return attrs.evolve(formulas, in_catalogue=True, is_costly=name in _COSTLY, **changes)


def stable_shift(family: Any, alpha: float, beta: float, scale: float) -> float:
    """What a change of scale adds to the location of a stable law, in SciPy's default parameters at alpha = 1."""
    return 2 / math.pi * beta * scale * math.log(scale) if alpha == 1 and family.parameterization == "S1" else 0.0
