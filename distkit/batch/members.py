"""Instances of a family whose parameters are arrays, aligned with the values that their hooks get."""

import numbers
from collections.abc import Container
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from distkit.batch.converters import convert
from distkit.distribution.base import Distribution
from distkit.errors import ParameterError
from distkit.numerics.arrays import real_array
from distkit.numerics.masks import unmasked
from distkit.parameters import BATCHED, Range, frozen_array


def split_parameters(
    family: type[Distribution], parameters: dict[str, Any]
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The numeric parameters, as read-only copies that broadcast, and those that every element shares.

    Both have been through their fields' converters.
    """
    if parameters.get("inverter") is not None:
        raise ParameterError("an inverter serves one distribution at a time, so a Batch cannot take one")
    fields = {field.alias: field for field in attrs.fields(family)} if _is_attrs(family) else {}
    raw = {name for name, field in fields.items() if field.converter is not None} & parameters.keys()
    arrays = {
        name: array
        for name, value in parameters.items()
        if name not in raw and (array := _as_numbers(value, name)) is not None
    }
    try:
        if fields:
            instance, converted = _with_fields(family, parameters | arrays, raw)
            _require_broadcast(arrays := arrays | converted)
            attrs.validate(instance)
            parameters = {name: getattr(instance, fields[name].name) for name in parameters}
            getattr(instance, "__attrs_post_init__", lambda: None)()
        else:
            _require_broadcast(arrays)
            member(family, parameters | arrays)
    except ValueError as error:
        if "truth value of an array" not in str(error):
            raise
        raise ParameterError(f"the checks in {family.__name__} must accept arrays to serve in a Batch") from error
    for name, array in arrays.items():
        if name in fields and isinstance(validator := fields[name].validator, Range) and validator.whole:
            arrays[name] = array.astype(np.int64)
    return arrays, {name: value for name, value in parameters.items() if name not in arrays}


def _as_numbers(value: Any, name: str) -> NDArray[Any] | None:
    """None for a parameter of another kind, such as a strategy."""
    array = unmasked(value, name)
    if array.dtype.kind == "O" and any(isinstance(item, numbers.Number) for item in array.flat):
        array = real_array(array, name)  # a column of objects, which may hide a None or a pandas NA
    return frozen_array(array) if array.dtype.kind in "biuf" else None


def _require_broadcast(arrays: dict[str, NDArray[Any]]) -> None:
    try:
        np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise ParameterError(f"the parameters of a Batch must broadcast together, got shapes {shapes}") from None


def member(family: type[Distribution], parameters: dict[str, Any]) -> Any:
    """Built without `__init__`, whose converters and validators have run once, and would refuse arrays."""
    if not _is_attrs(family):
        return family(**parameters)
    instance, _ = _with_fields(family, parameters, ())
    getattr(instance, "__attrs_post_init__", lambda: None)()
    return instance


def _with_fields(
    family: type[Distribution], parameters: dict[str, Any], raw: Container[str]
) -> tuple[Any, dict[str, NDArray[Any]]]:
    """A bare instance, with its defaults and the `raw` parameters converted; and those of them that gave arrays."""
    instance, given, converted = family.__new__(family), dict(parameters), {}
    instance.__dict__[BATCHED] = True
    for field in attrs.fields(family):
        is_given = field.init and field.alias in given
        value: Any = given.pop(field.alias) if is_given else field.default
        if value is attrs.NOTHING:
            if field.init:
                raise TypeError(f"Batch of {family.__name__} lacks the parameter {field.alias!r}")
            continue
        if isinstance(value, attrs.Factory):  # type: ignore[arg-type]
            value = value.factory(instance) if value.takes_self else value.factory()
        if field.converter is not None and (field.alias in raw or not is_given):
            value, is_array = convert(field, value, instance)
            if is_array and is_given:
                converted[field.alias] = value
        object.__setattr__(instance, field.name, value)
    if given:
        raise TypeError(f"{family.__name__} has no parameter {next(iter(given))!r}")
    return instance, converted


def _is_attrs(family: type) -> bool:
    """Whether the nearest `__init__` is one that attrs wrote."""
    return "__attrs_attrs__" in next(vars(cls) for cls in family.__mro__ if "__init__" in vars(cls))
