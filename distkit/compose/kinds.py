"""A composition is a `Continuous` or a `Discrete` wherever the types of its parts settle it.

So each operation has two subclasses, made when first needed, and an instance moves to one of them as it is built.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

from distkit.distribution.base import Continuous, Discrete, Distribution

Kind: TypeAlias = type[Continuous] | type[Discrete] | None
D = TypeVar("D", bound=Distribution)

_SUBCLASSES: dict[tuple[type, Kind], type] = {}


def kind_of(dist: Distribution) -> Kind:
    return Discrete if dist._dk_lattice else Continuous if Continuous in type(dist).__mro__ else None


def common_kind(dists: Iterable[Distribution]) -> Kind:
    kinds = set(map(kind_of, dists))
    return kinds.pop() if len(kinds) == 1 else None


def operation_of(dist: Distribution) -> type:
    """The class as it was written."""
    return vars(type(dist)).get("_dk_operation", type(dist))  # type: ignore[no-any-return]


def as_kind(dist: D, kind: Kind) -> D:
    cls = operation = operation_of(dist)
    if kind is not None and (cls := _SUBCLASSES.get((operation, kind))) is None:  # type: ignore[assignment]
        body = {name: getattr(operation, name) for name in ("__module__", "__qualname__", "__doc__")}
        made = type(operation.__name__, (operation, kind), body | {"_dk_operation": operation, "__slots__": ()})
        cls = _SUBCLASSES.setdefault((operation, kind), made)  # of two threads, the first wins
    object.__setattr__(dist, "__class__", cls)
    return dist


def blank(operation: type[Distribution], kind: Kind) -> Any:
    """An instance with no state yet. Pickles name this function, since they cannot name the subclasses."""
    return as_kind(object.__new__(operation), kind)
