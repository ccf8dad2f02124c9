"""What a value's declared type says about the array that holds it."""

from __future__ import annotations

from tosa_verify.ir import (
    ElementType,
    TensorType,
    Type,
    Value,
    element_type,
)
from tosa_verify.ir.microscaling import held_as
from tosa_verify.numeric.numerics import Shape


def admits(declared: Type, shape: Shape) -> bool:
    if not isinstance(declared, TensorType):
        return not shape
    if declared.shape is None or declared.shape == shape:
        return True
    return len(declared.shape) == len(shape) and all(
        size in (None, actual) for size, actual in zip(declared.shape, shape, strict=True)
    )


def stored_element(value: Value) -> ElementType:
    element = value.type.element if isinstance(value.type, TensorType) else value.type
    return held_as(element.storage) if isinstance(element, ElementType) else element_type(element.text)
