"""Telling a real edge of a density from the place where its formula overflows.

`4.5**k / factorial(k)**0.3` falls to 0 at k = 171 just as `f(k) * (k < 171)` does. The difference is in how the two
are computed, so the formula is watched at the last point before the drop and the first beyond it.
"""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from distkit.integrate.panels import Integrand
from distkit.numerics.arrays import Array
from distkit.numerics.doubles import first_change, rank, unrank

#: A factor that was this small just before it became 0 has underflowed, and not been switched off.
_FAINT = 1e-200
#: Multiples of the drop's distance from zero at which a NaN counts as soon beyond it.
_SOON = 2.0 ** (np.arange(1, 17) / 8)


def locate_drop(integrand: Integrand, inside: float, outside: float) -> tuple[float, float]:
    """The last point with mass on the way from `inside` to `outside`, and the first without."""
    ends = np.array([outside]), np.array([inside])
    beyond, last = first_change(lambda x: integrand.log(x) > -np.inf, *ends, integrand.lattice)
    return float(last[0]), float(beyond[0])


def log_lost_mass(integrand: Integrand, last: float, beyond: float) -> float:
    """Roughly, the mass that would lie beyond the drop if the function went on as it came."""
    inward, here = math.copysign(1, last - beyond), np.array([last])
    near = here + inward if integrand.lattice else unrank(rank(here) + int(inward) * 2**20)
    step = max(abs(last) / 64, integrand.lattice)
    at, just_before, before = integrand.log(
        np.array([last, near[0], np.floor(last + inward * step) if integrand.lattice else last + inward * step])
    )
    if just_before - at > 1 and not integrand.lattice:  # it vanishes there, as a square root does
        return -math.inf
    return float(at + np.log(step / max(before - at, 1 / 64)))


def is_overflow(
    formula: Callable[[Array], Any], last: float, beyond: float, ends: tuple[float, float], lattice: bool
) -> bool:
    """Whether the formula drops to nothing between two neighbouring points for want of range."""
    (before, flags_before), (after, flags_after) = _watched(formula, last), _watched(formula, beyond)
    for old, new in zip(before, after, strict=False):
        if old.shape != new.shape or old.dtype != new.dtype:
            break
        if old.dtype.kind == "b" and (old != new).any():  # a comparison, which the user meant
            return False
        if old.dtype.kind == "f" and (
            ((old < np.inf) & (new == np.inf)).any() or ((old != 0) & (np.abs(old) < _FAINT) & (new == 0)).any()
        ):
            return True
    # A formula that turns its argument into a plain array cannot be watched, which leaves the floating-point flags.
    # SciPy's functions set none, but a little further out the next factor to overflow makes a NaN.
    further = (last * (_SOON if abs(beyond) > abs(last) else 1 / _SOON)).clip(*ends)
    further = np.floor(further) if lattice else further
    with contextlib.suppress(ValueError):
        try:
            return bool(flags_after - flags_before or np.isnan(formula(further)).any())
        except ArithmeticError:
            return True
    return False


def _watched(formula: Callable[[Array], Any], x: float) -> tuple[list[Any], set[str]]:
    """What went into and came out of each ufunc that x passed through, and the floating-point flags raised."""
    seen: list[Any] = []
    flags: set[str] = set()

    class Watched(np.ndarray[Any, Any]):
        def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
            def plain(values: tuple[Any, ...]) -> tuple[Any, ...]:
                return tuple(value.view(np.ndarray) if isinstance(value, Watched) else value for value in values)

            seen.extend(map(np.array, inputs))
            keywords |= {"out": plain(keywords["out"])} if "out" in keywords else {}
            result = getattr(ufunc, method)(*plain(inputs), **keywords)
            seen.append(np.array(result))
            return result.view(Watched) if isinstance(result, np.ndarray) else result

    with np.errstate(over="call", under="call", call=lambda kind, _: flags.add(kind)):
        try:
            formula(np.array([x]).view(Watched))
        except OverflowError:
            flags.add("overflow")
        except Exception:  # it may not take a subclass of the array
            seen.clear()
    return seen, flags
