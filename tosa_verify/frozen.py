"""`@frozen`, which stands for `@dataclass(frozen=True, slots=True)` in the modules that every `check` imports.

`dataclass` compiles six methods for each such class, which for all of ours is a tenth of the time of a small check.
Here it compiles only `__init__`, and the other methods are written once. In return an instance takes a few
microseconds longer to make, so what is made for every op, such as a type or a location, stays a plain dataclass.
"""

from __future__ import annotations

from dataclasses import FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


def _set_once(self: object, name: str, value: object) -> None:
    """`__init__` gives each field its value, and after that none can change."""
    if hasattr(self, name):
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    object.__setattr__(self, name, value)


def _never_delete(self: object, name: str) -> None:
    raise FrozenInstanceError(f"cannot delete field {name!r}")


def _text(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    made: Any = dataclass(slots=True, eq=False, repr=False)(cls)
    compared = attrgetter(*(each.name for each in fields(made) if each.compare))

    def equals(self: object, other: object) -> bool:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    def hashed(self: object) -> int:
        return hash(compared(self))

    made.__setattr__, made.__delattr__ = _set_once, _never_delete
    made.__eq__, made.__hash__, made.__repr__ = equals, hashed, _text
    return made  # type: ignore[no-any-return]
