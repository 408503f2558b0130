"""A distribution's own attributes: as they are shown and pickled."""

from typing import Any

import attrs

from distkit.parameters import abridged

#: Where an instance keeps its set-up.
SETUP = "_dk_setup"
#: What distkit works out and keeps on an instance has a name that starts so.
_OURS = "_dk_"


def stored(instance: object) -> dict[str, Any]:
    """An object's attributes, from its dict and its slots."""
    state = object.__getstate__(instance)
    parts = state if isinstance(state, tuple) else (state,)
    return {name: value for part in parts for name, value in (part or {}).items() if not name.startswith(_OURS)}


def without_setup(instance: object) -> object:
    """The state to pickle or copy."""
    state = object.__getstate__(instance)
    own = {name: value for name, value in vars(instance).items() if not name.startswith(_OURS)}
    return (own, state[1]) if isinstance(state, tuple) else own


def describe(instance: Any) -> str:
    """A repr that reads like the call, leaving out strategies that are not set."""
    cls = type(instance)
    if "__attrs_attrs__" in vars(cls) or not stored(instance).keys() - {field.name for field in attrs.fields(cls)}:
        fields = sorted(
            (field for field in attrs.fields(cls) if field.repr and field.init),
            key=lambda f: f.inherited and f.kw_only,
        )
        shown = {field.alias: (getattr(instance, field.name), field.repr) for field in fields}
    else:
        shown = {name: (value, True) for name, value in stored(instance).items() if not name.startswith("_")}
    parts = (
        f"{name}={show(value) if callable(show) else abridged(value)}"
        for name, (value, show) in shown.items()
        if value is not None or name not in ("inverter", "generator")
    )
    return f"{cls.__name__}({', '.join(parts)})"
