"""How a function follows from one hook by algebra alone, with no set-up and no digits lost.

Arrays, scalars and batches all take these routes.
"""

from collections.abc import Callable, Container
from typing import Any

import numpy as np

from distkit.numerics.arrays import Array, Function
from distkit.numerics.elementwise import patch
from distkit.numerics.logs import log1mexp, log1p, one_minus_exp

OTHER_TAIL = {"cdf": "sf", "sf": "cdf"}
#: Down to this, one minus the other tail has lost at most two digits.
SUBTRACT_ABOVE = 2.0**-6

#: The hooks that can stand in for a function, best first, each with what to do to its value.
_AFTER: dict[str, dict[str, Callable[[Array], Any]]] = {
    "pdf": {"logpdf": np.exp},
    "logpdf": {"pdf": np.log},
    "pmf": {"logpmf": np.exp},
    "logpmf": {"pmf": np.log},
    "cdf": {"logcdf": np.exp, "logsf": one_minus_exp},
    "sf": {"logsf": np.exp, "logcdf": one_minus_exp},
    "logcdf": {"logsf": log1mexp},
    "logsf": {"logcdf": log1mexp},
}
#: The same for quantiles, with what to do to the hook's argument.
_BEFORE: dict[str, dict[str, Callable[[Array], Any]]] = {
    "ppf": {"ilogcdf": np.log, "ilogsf": lambda p: log1p(-p)},
    "isf": {"ilogsf": np.log, "ilogcdf": lambda q: log1p(-q)},
}


def route(name: str, available: Container[str], hook: Callable[[str], Function]) -> Function | None:
    """The function `name` from one of the `available` hooks, if there is a way."""
    if name in available:
        return hook(name)
    if name in ("logcdf", "logsf") and name[3:] in available:  # its own plain hook is the better source
        return None
    for source, convert in _AFTER.get(name, {}).items():
        if source in available:
            return then(hook(source), convert)
    for source, convert in _BEFORE.get(name, {}).items():
        if source in available:
            return then(convert, hook(source))
    return None


def log_of_tail(tail: Function, other_tail: Function) -> Function:
    """Near 1, the digits are in the other tail."""

    def near_one(x: Array) -> Array:
        return np.log1p(-other_tail(x))

    return lambda x: patch(np.log(p := tail(x)), p > 1 - SUBTRACT_ABOVE, near_one, x)


def then(first: Callable[[Array], Any], second: Callable[[Array], Any]) -> Function:
    return lambda x: second(first(x))
