"""A dialect, and ops that are defined by an expansion in the rule language."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from functools import update_wrapper
from typing import Any, overload

from tosa_verify.errors import InputError, Location
from tosa_verify.ir.opdefs import OPDEFS
from tosa_verify.rules.builder import caller, current_builder

Expansion = Callable[..., Any]
_DIALECT_NAME = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)
_OP_NAME = re.compile(r"[\w$]+(\.[\w$]+)*", re.ASCII)


class Definition:
    """An op that means what `expansion` builds. In a rule or in another definition, call it like any op."""

    def __init__(self, name: str, expansion: Expansion) -> None:
        update_wrapper(self, expansion)
        self.name, self.expansion, self.signature = name, expansion, inspect.signature(expansion)
        code = inspect.unwrap(getattr(expansion, "func", expansion)).__code__
        self.location = Location(code.co_filename, code.co_firstlineno)

    @property
    def reliance(self) -> str | None:
        """What a proof that used this definition tells its reader. The package's own need no mention."""
        if self.expansion.__module__.startswith("tosa_verify.dialects."):
            return None
        return f"{self.name} means what its definition at {self.location} says"

    def __call__(self, *operands: Any, **attributes: Any) -> Any:
        with current_builder()._expanding(self.name, caller(), self.reliance):
            return self.expansion(*operands, **attributes)

    def __repr__(self) -> str:
        return f"<op {self.name}{self.signature}>"


class Dialect:
    """The ops whose names start with `name` and a dot. Each is also an attribute: `npu.conv_relu`."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not _DIALECT_NAME.fullmatch(name):
            raise InputError(f"a dialect's name is what comes before the dot in its ops, not {name!r}")
        self.name = name
        self._definitions: dict[str, Definition] = {}

    @property
    def definitions(self) -> Mapping[str, Definition]:
        """By the op's full name."""
        return self._definitions

    @overload
    def op(self, expansion: Expansion, /) -> Definition: ...

    @overload
    def op(self, /, *, name: str) -> Callable[[Expansion], Definition]: ...

    def op(self, expansion: Expansion | None = None, /, *, name: str | None = None) -> Any:
        """Defines the op that has the function's name, or else `name`, as what the function builds.

        The function takes the operands in order, and the attributes as keyword arguments. It returns a tensor,
        or a list of them. The keywords `result_dtype`, `result_shape` and `result_quantization` receive what the
        op declares. To leave a case without a meaning, raise NotImplementedError.
        """
        if expansion is None:
            return lambda function: self._define(function, name)
        return self._define(expansion, name)

    def _define(self, expansion: Expansion, name: str | None) -> Definition:
        if not inspect.isfunction(inspect.unwrap(getattr(expansion, "func", expansion))):
            raise InputError(f'write @{self.name}.op or @{self.name}.op(name="...") above a function')
        name = getattr(expansion, "__name__", "") if name is None else name
        if not isinstance(name, str) or not _OP_NAME.fullmatch(name):
            raise InputError(f'{name!r} cannot be the name of an op; give one with .op(name="...")')
        definition = Definition(f"{self.name}.{name}", expansion)
        if definition.name in OPDEFS:
            raise InputError(f"{definition.name} is built in, and cannot be redefined", definition.location)
        if earlier := self._definitions.get(definition.name):
            message = f"{definition.name} is already defined at {earlier.location}"
            raise InputError(message, definition.location)
        for parameter in definition.signature.parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:
                raise InputError(
                    f"{definition.name} takes **{parameter.name}, which would ignore an attribute in silence. "
                    "Name each attribute",
                    definition.location,
                )
        self._definitions[definition.name] = definition
        return definition

    def __getattr__(self, name: str) -> Definition:
        if name.startswith("_") or f"{self.name}.{name}" not in self._definitions:
            raise AttributeError(f"the dialect has no op {name!r}", name=name, obj=self)
        return self._definitions[f"{self.name}.{name}"]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name.partition(".")[2] for name in self._definitions)]

    def __repr__(self) -> str:
        return f"<Dialect {self.name}: {len(self._definitions)} ops>"


def definitions_of(dialects: Iterable[Dialect]) -> dict[str, Definition]:
    """By the op's full name."""
    found: dict[str, Definition] = {}
    for dialect in dialects:
        for name, definition in dialect.definitions.items():
            if found.setdefault(name, definition) is not definition:
                raise InputError(f"{name} is already defined at {found[name].location}", definition.location)
    return found
