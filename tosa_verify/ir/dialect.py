"""A dialect is a value that holds all that is known of its ops.

A built-in op has a signature, traits, a symbolic meaning and a numpy kernel, which `dialects/` gives it. Any other
op is defined by an expansion into those.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any, overload

from tosa_verify.errors import InputError
from tosa_verify.ir.definition import Definition, Expansion
from tosa_verify.ir.graph import Op
from tosa_verify.ir.opdefs import OpDef, Role
from tosa_verify.ir.opdefs.checks import check_declaration
from tosa_verify.ir.spec import Spec
from tosa_verify.ir.types import ElementType

_MOST_FORMS = 4096


class Dialect:
    """The ops whose names start with `name` and a dot. Each defined one is also an attribute: `npu.conv_relu`."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][\w$]*", name, re.ASCII):
            raise InputError(f"a dialect's name is what comes before the dot in its ops, not {name!r}")
        self.name = name
        self._definitions: dict[str, Definition] = {}
        self._families: dict[str, str] = {}  # the module that holds each built-in op
        self._follows_tosa = False

    @classmethod
    def _built_in(cls, name: str, package: str, *, follows_tosa: bool = False, **families: str) -> Dialect:
        """`families` lists the ops in each module of `package`. A module is imported when one of them is needed."""
        dialect = cls(name)
        dialect._follows_tosa = follows_tosa
        dialect._families = {
            f"{name}.{op}": f"{package}.{family}" for family, ops in families.items() for op in ops.split()
        }
        return dialect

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
        definition = Definition(self.name, name, expansion)
        if earlier := self._definitions.get(definition.name):
            message = f"{definition.name} is already defined at {earlier.location}"
            raise InputError(message, definition.location)
        self._definitions[definition.name] = definition
        return definition

    def __getattr__(self, name: str) -> Definition:
        if name.startswith("_") or f"{self.name}.{name}" not in self._definitions:
            raise AttributeError(f"the dialect has no op {name!r}", name=name, obj=self)
        return self._definitions[f"{self.name}.{name}"]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name.partition(".")[2] for name in self._definitions)]

    def __repr__(self) -> str:
        return f"<Dialect {self.name}: {len(self._families) + len(self._definitions)} ops>"


class Dialects(Mapping[str, OpDef]):
    """The ops of several dialects, by their full names. As a mapping it has the built-in ones.

    Asking for a name, or for all names, imports no op's module.
    """

    def __init__(self, dialects: Iterable[Dialect]) -> None:
        self._dialects = tuple(dict.fromkeys(dialects))
        self._families = {op: module for each in self._dialects for op, module in each._families.items()}
        self._following_tosa = {each.name for each in self._dialects if each._follows_tosa}
        self._loaded: dict[str, OpDef] = {}
        self._passed: set[Hashable] = set()
        self.definitions: dict[str, Definition] = {}
        for definition in (op for each in self._dialects for op in each.definitions.values()):
            name, location = definition.name, definition.location
            if name in self._families:
                raise InputError(f"{name} is built in, and cannot be redefined", location)
            if self.definitions.setdefault(name, definition) is not definition:
                raise InputError(f"{name} is already defined at {self.definitions[name].location}", location)

    def extended(self, dialects: Iterable[Dialect]) -> Dialects:
        return Dialects((*self._dialects, *dialects))

    def __getitem__(self, name: str) -> OpDef:
        """The op as the first version that has it declares it."""
        if name not in self._loaded:
            self._loaded[name] = import_module(self._families[name]).family.opdef(name)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._families

    def __iter__(self) -> Iterator[str]:
        return iter(self._families)

    def __len__(self) -> int:
        return len(self._families)

    def role(self, op: Op) -> Role | None:
        return self[op.name].traits.role if op.name in self._families else None

    def follows_tosa(self, op: Op) -> bool:
        """Whether the TOSA specification governs the op, with its levels and its tables.

        That goes by what the author wrote, since an `arith.constant` of a tensor is read as a `tosa.const`.
        """
        return (op.name if op.in_expansion else op.label).partition(".")[0] in self._following_tosa

    def least_size(self, op: Op) -> int:
        """TOSA forbids an empty tensor. Other dialects allow one."""
        return 1 if self.follows_tosa(op) else 0

    def check(self, op: Op, spec: Spec) -> None:
        """Raises UnsupportedOp or IllegalOp unless `op` has its declared form, so that nothing is ever ignored."""
        types = [value.type for value in (*op.operands, *op.results)]
        if op.regions or not all(isinstance(kind, ElementType) for kind in types):
            check_declaration(op, spec, self, self.follows_tosa)
            return
        # A lowered network repeats a few scalar ops thousands of times, so each form is checked once.
        form = (spec, op.name, op.spelling, len(op.operands), *types, repr(dict(op.attributes)))
        if form not in self._passed:
            check_declaration(op, spec, self, self.follows_tosa)
            if len(self._passed) >= _MOST_FORMS:
                self._passed.clear()
            self._passed.add(form)
