"""Instances of a family whose parameters are arrays, aligned with the values that their hooks get."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.distribution.base import Distribution
from distkit.errors import ParameterError
from distkit.parameters import BATCHED, Range, frozen_array


def split_parameters(
    family: type[Distribution], parameters: dict[str, Any]
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The numeric parameters, as read-only copies that broadcast, and those that every element shares."""
    fields = {field.alias: field for field in attrs.fields(family)} if _is_attrs(family) else {}
    arrays, shared = {}, {}
    for name, value in parameters.items():
        field, array = fields.get(name), np.asarray(value)
        if array.dtype.kind in "biuf" and not (
            field and field.converter is not None and field.type not in (float, int, "float", "int")
        ):
            arrays[name] = frozen_array(array)
        else:
            shared[name] = value
    if shared.get("inverter") is not None:
        raise ParameterError("an inverter serves one distribution at a time, so a Batch cannot take one")
    try:
        np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise ParameterError(f"the parameters of a Batch must broadcast together, got shapes {shapes}") from None
    try:
        member(family, arrays | shared, validate=True)
    except ValueError as error:
        if "truth value of an array" not in str(error):
            raise
        raise ParameterError(f"the checks in {family.__name__} must accept arrays to serve in a Batch") from error
    for name, array in arrays.items():
        if name in fields and isinstance(validator := fields[name].validator, Range) and validator.whole:
            arrays[name] = array.astype(np.int64)
    return arrays, shared


def member(family: type[Distribution], parameters: dict[str, Any], *, validate: bool = False) -> Any:
    """Built without `__init__`, whose validators would refuse arrays, and would run again for every block."""
    if not _is_attrs(family):
        return family(**parameters)
    instance, given = family.__new__(family), dict(parameters)
    instance.__dict__[BATCHED] = True
    for field in attrs.fields(family):
        value: Any = given.pop(field.alias, field.default) if field.init else field.default
        if value is attrs.NOTHING and field.init:
            raise TypeError(f"Batch of {family.__name__} lacks the parameter {field.alias!r}")
        if isinstance(value, attrs.Factory):  # type: ignore[arg-type]
            value = value.factory(instance) if value.takes_self else value.factory()
        if value is not attrs.NOTHING:
            is_whole_array = field.converter is not None and field.type not in (float, int, "float", "int")
            object.__setattr__(instance, field.name, field.converter(value) if is_whole_array else value)
    if given:
        raise TypeError(f"{family.__name__} has no parameter {next(iter(given))!r}")
    if validate:
        attrs.validate(instance)
    getattr(instance, "__attrs_post_init__", lambda: None)()
    return instance


def _is_attrs(family: type) -> bool:
    """Whether the nearest `__init__` is one that attrs wrote."""
    return "__attrs_attrs__" in next(vars(cls) for cls in family.__mro__ if "__init__" in vars(cls))
