"""An op on its way from what was written to the graph form."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from tosa_verify.ir import AffineMap, ElementType, Op, Opaque, TensorType, Value
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.mlir.attributes import Array, Attribute, Dense, Number, NumberArray, String

T = TypeVar("T")
_LONGEST_SHAPE = 4096


class Draft:
    """Attributes move from `written` to `attributes` as they are understood. The rest end up Opaque."""

    __slots__ = ("attributes", "op", "operands", "written")

    def __init__(self, op: Op) -> None:
        self.op = op
        self.operands = list(op.operands)
        self.written: dict[str, Attribute] = dict(op.attributes)
        self.attributes: dict[str, Any] = {}

    def take(self, key: str, convert: Callable[[Attribute], T | None]) -> T | None:
        """The attribute's value. If it has none that `convert` understands, it is left where it is."""
        attribute = self.written.get(key)
        value = None if attribute is None else convert(attribute)
        if value is not None:
            del self.written[key]
        return value

    def move(self, key: str, convert: Callable[[Attribute], Any], new_key: str | None = None) -> None:
        value = self.take(key, convert)
        if value is not None:
            self.attributes[new_key or key] = value

    def leave(self, key: str) -> None:
        """Undo `take`. MLIR allows a stray attribute, such as one that has since become an operand."""
        self.written[key] = self.op.attributes[key]

    def malformed(self, reason: str) -> None:
        self.attributes.setdefault(MALFORMED, reason)

    def finish(self) -> Op:
        for key, attribute in self.written.items():
            if key in self.attributes:  # from other syntax, and it must still tell two ops apart
                self.attributes[f"{key} as read"] = self.attributes[key]
            self.attributes[key] = Opaque(str(attribute))
        self.op.operands = tuple(self.operands)
        self.op.attributes = self.attributes
        return self.op


def element_of(value: Value) -> ElementType:
    """The type in which the value's elements are stored."""
    declared = value.type.element if isinstance(value.type, TensorType) else value.type
    return declared.storage if isinstance(declared, ElementType) else ElementType(declared.text, "other", 0)


def shape_of(value: Value) -> tuple[Any, ...] | None:
    return value.type.shape if isinstance(value.type, TensorType) else None


# Each of these gives None for an attribute of another kind.


def integer(attribute: Attribute) -> int | None:
    if isinstance(attribute, Number) and attribute.type.is_integer and attribute.type.bits > 1:
        return int(attribute.value)
    return None


def boolean(attribute: Attribute) -> bool | None:
    return bool(attribute.value) if isinstance(attribute, Number) and attribute.type.bits == 1 else None


def number(attribute: Attribute) -> Number | None:
    return attribute if isinstance(attribute, Number) else None


def string(attribute: Attribute) -> str | None:
    return attribute.value if isinstance(attribute, String) else None


def scalar_type(attribute: Attribute) -> ElementType | None:
    return attribute if isinstance(attribute, ElementType) else None


def integers(attribute: Attribute) -> tuple[Any, ...] | None:
    if isinstance(attribute, NumberArray):
        return attribute.values if attribute.type.is_integer else None
    if isinstance(attribute, Dense) and attribute.type.element.is_integer:
        if isinstance(attribute.values, np.ndarray):
            return tuple(map(int, attribute.values.flat))
        count = math.prod(attribute.type.shape or ())
        return (attribute.values,) * count if count <= _LONGEST_SHAPE else None
    return each(attribute, integer)


def affine_maps(attribute: Attribute) -> tuple[AffineMap, ...] | None:
    return each(attribute, lambda item: item if isinstance(item, AffineMap) else None)


def each(attribute: Attribute, convert: Callable[[Attribute], T | None]) -> tuple[T, ...] | None:
    if not isinstance(attribute, Array):
        return None
    values = tuple(value for item in attribute.items if (value := convert(item)) is not None)
    return values if len(values) == len(attribute.items) else None


def enum(mnemonic: str, cases: str) -> Callable[[Attribute], str | None]:
    """Reads `"CASE"` and `#mnemonic<CASE>`."""
    spellings: dict[Attribute, str] = {}
    for case in cases.split():
        spellings[String(case)] = spellings[Opaque(f"#{mnemonic}<{case}>")] = case
    return spellings.get
