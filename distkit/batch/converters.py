"""A field's converter, applied to the parameter of a whole batch as it would be to each element's."""

import numbers
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from distkit.numerics.arrays import real_array
from distkit.numerics.masks import unmasked
from distkit.parameters import frozen_array

_SCALAR_TYPES = (float, int, "float", "int")


def convert(field: "attrs.Attribute[Any]", value: Any, instance: object) -> tuple[Any, bool]:
    """The converted value, and whether it is an array with an entry for each element."""
    converter: Any = field.converter
    takes_self = getattr(converter, "takes_self", False)

    def function(value: Any) -> Any:
        if not isinstance(converter, attrs.Converter):
            return converter(value)
        return converter.converter(value, *[instance] * takes_self, *[field] * converter.takes_field)  # type: ignore[attr-defined]

    if field.type not in _SCALAR_TYPES and ("array" in str(field.type).lower() or not _is_elementwise(function, value)):
        return function(value), False
    given = unmasked(value, field.alias or field.name)
    if takes_self:  # the instance holds arrays, as it does for a validator
        results = function(given.copy())
    elif not given.ndim:
        return function(given.item()), False
    else:
        # As objects, or a list of numbers and strings would become all strings.
        items = given.ravel().tolist() if given.dtype.kind in "biuf" else np.asarray(value, object).flat
        results = np.array([function(item) for item in items]).reshape(given.shape)
    return frozen_array(real_array(results, field.name)), True


def _is_elementwise(function: Callable[[Any], Any], value: Any) -> bool:
    """For a field whose annotation does not say: whether one entry gives one number, whatever the other entries."""
    try:
        alone = function(np.asarray(value, object).item(0))
    except (TypeError, ValueError, AttributeError, IndexError):
        return False
    if not isinstance(alone, numbers.Real):
        return False
    try:
        return bool(np.isclose(np.ravel(function(np.array(value)))[0], float(alone), rtol=1e-12, atol=0))
    except (TypeError, ValueError, AttributeError):
        return True
