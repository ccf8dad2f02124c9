"""An op that is defined by an expansion in the rule language."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any

from tosa_verify.errors import InputError, Location

Expansion = Callable[..., Any]
# While ops are being built, this tells their builder which definition they come from.
expanding: ContextVar[Callable[[Definition], AbstractContextManager[None]]] = ContextVar("expanding")


class Definition:
    """An op that means what `expansion` builds. In a rule or in another definition, call it like any op."""

    def __init__(self, dialect: str, name: str | None, expansion: Expansion) -> None:
        """Without a `name`, the op has that of the function."""
        function = inspect.unwrap(getattr(expansion, "func", expansion))
        if not inspect.isfunction(function):
            raise InputError(f'write @{dialect}.op or @{dialect}.op(name="...") above a function')
        name = getattr(expansion, "__name__", "") if name is None else name
        if not isinstance(name, str) or not re.fullmatch(r"[\w$]+(\.[\w$]+)*", name, re.ASCII):
            raise InputError(f'{name!r} cannot be the name of an op; give one with .op(name="...")')
        update_wrapper(self, expansion)
        self.name, self.expansion, self.signature = (
            f"{dialect}.{name}",
            expansion,
            inspect.signature(expansion),
        )
        self.location = Location(function.__code__.co_filename, function.__code__.co_firstlineno)
        self._is_built_in = function.__module__.startswith("tosa_verify.dialects.")
        for parameter in self.signature.parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:
                raise InputError(
                    f"{self.name} takes **{parameter.name}, which would ignore an attribute in silence. "
                    "Name each attribute",
                    self.location,
                )

    @property
    def reliance(self) -> str | None:
        """What a proof that used this definition tells its reader. The package's own need no mention."""
        return None if self._is_built_in else f"{self.name} means what its definition at {self.location} says"

    def __call__(self, *operands: Any, **attributes: Any) -> Any:
        if (within := expanding.get(None)) is None:
            raise InputError(f"{self.name} can only be called in a rule, or in the definition of another op")
        with within(self):
            return self.expansion(*operands, **attributes)

    def __repr__(self) -> str:
        return f"<op {self.name}{self.signature}>"
