"""Attributes as they are written. `str` of one is MLIR text, equal for equal attributes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from tosa_verify.ir import AffineMap, ElementType, Opaque, TensorType, Type, element_type
from tosa_verify.mlir.numbers import Elements, elements_text, scalar_text
from tosa_verify.mlir.scanner import IDENTIFIER

I1, I8, I16, I32, I64, F32, F64, INDEX = map(
    element_type, ["i1", "i8", "i16", "i32", "i64", "f32", "f64", "index"]
)
UNIT = Opaque("unit")
NOT_CONSTANT = Opaque("not a constant")  # a shape that stays an operand
DYNAMIC = -(1 << 63)  # stands for `?` in an array of sizes, from LLVM 16 on
# The attribute in which an op that was not parsed keeps its text.
UNPARSED = "tosa_verify.text"
ELIDED = "__elided__"

_IDENTIFIER = re.compile(IDENTIFIER, re.ASCII)
_NEEDS_ESCAPE = rb"[^ !#-\[\]-~]"


def quote(text: str) -> str:
    data = text.encode("utf-8", "surrogateescape")
    return '"' + re.sub(_NEEDS_ESCAPE, lambda byte: b"\\%02X" % byte[0][0], data).decode() + '"'


def name_text(name: str) -> str:
    return name if _IDENTIFIER.fullmatch(name) else quote(name)


def joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def dictionary_text(entries: Mapping[str, object]) -> str:
    return "{" + joined(f"{name_text(key)} = {entries[key]}" for key in sorted(entries)) + "}"


class Number(NamedTuple):
    value: int | float
    type: ElementType

    def __str__(self) -> str:
        text = scalar_text(self.value, self.type)
        return text if self.type == I1 else f"{text} : {self.type}"


class String(NamedTuple):
    value: str

    def __str__(self) -> str:
        return quote(self.value)


class _Large:
    """Aliases share one attribute among many, so its text is made once."""

    @cached_property
    def _text(self) -> str:
        return self._print()

    def _print(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self._text


class NumberArray(_Large):
    """`array<i64: 1, 2>`"""

    def __init__(self, values: tuple[int | float, ...], type: ElementType) -> None:
        self.values, self.type = values, type

    def _print(self) -> str:
        values = joined(scalar_text(value, self.type) for value in self.values)
        return f"array<{self.type}: {values}>" if values else f"array<{self.type}>"


class Array(_Large):
    def __init__(self, items: tuple[Attribute, ...]) -> None:
        self.items = items

    def _print(self) -> str:
        return f"[{joined(self.items)}]"


class Dictionary(_Large):
    def __init__(self, entries: dict[str, Attribute]) -> None:
        self.entries = entries

    def _print(self) -> str:
        return dictionary_text(self.entries)


class Dense(_Large):
    def __init__(self, values: Elements, type: TensorType, container: str = "tensor") -> None:
        self.values, self.type, self.container = values, type, container

    def _print(self) -> str:
        type_text = self.container + str(self.type).removeprefix("tensor")
        return f"dense<{elements_text(self.values, self.type.element)}> : {type_text}"


class FunctionType(NamedTuple):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        results = joined(self.results)
        bare = len(self.results) == 1 and not results.startswith("(")
        return f"({joined(self.inputs)}) -> {results if bare else f'({results})'}"


Attribute = (
    Number | String | NumberArray | Array | Dictionary | Dense | FunctionType | Type | AffineMap | Opaque
)
