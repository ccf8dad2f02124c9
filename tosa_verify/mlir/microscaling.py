"""Constants of the microscaling types, which the parser leaves as text, to float32 values and back."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from tosa_verify.ir import Opaque, TensorType, Type, element_type
from tosa_verify.ir.microscaling import (
    BLOCK,
    MXINT8,
    codes_of,
    is_microscaling,
    nearest,
    value_type,
    values_by_code,
)
from tosa_verify.mlir import limits, numbers

if TYPE_CHECKING:
    from numpy.typing import NDArray

_PLAIN = r"dense<([^<>]*+)> : (tensor<.*>)"
# The scales are part of the attribute's type, and each value is followed by its own.
_WITH_SCALES = r"dense<(tensor<[^<>]*+<[^<>,]*+), \{([^{}]*+)\}>> ?: ?([^<>]*+)>"
_VALUE_TYPE = r" ?: ?\w+"
_CODE = r"0x[0-9A-Fa-f]{1,2}\b"
_F32 = element_type("f32")


def decoded(attribute: object, declared: Type) -> numbers.Elements | None:
    """The elements of a constant of the type `declared`. None for another type, or a form not understood."""
    if not isinstance(declared, TensorType) or not is_microscaling(declared.element):
        return None
    shape, name = declared.shape or (), value_type(declared.element)
    found = re.fullmatch(_WITH_SCALES if name else _PLAIN, str(attribute))
    if not found or not declared.is_static or not 0 < math.prod(shape) <= limits.MAX_CONSTANT_ELEMENTS:
        return None
    try:
        if not name:
            values = _values(found[1], shape, declared.element.name)
            return numbers.compact(values) if found[2] == str(declared) else None
        if f"{found[1]}>>" != str(declared) or not shape or shape[-1] % BLOCK:
            return None
        scales = _values(f"[{found[2]}]", (math.prod(shape) // BLOCK,), "f8E8M0FNU")
        values = _values(re.sub(_VALUE_TYPE, "", found[3]), shape, name)
    except (ValueError, IndexError):
        return None
    with np.errstate(all="ignore"):
        return numbers.compact(values * scales.repeat(BLOCK).reshape(shape))


def _values(literal: str, shape: tuple[int, ...], name: str) -> NDArray[Any]:
    by_code = values_by_code(name)
    if literal.startswith('"0x'):
        values = by_code[np.frombuffer(numbers.hex_bytes(literal[3:-1]), np.uint8)]
        return np.full(shape, values[0]) if values.size == 1 else values.reshape(shape)
    element = element_type("i8") if name == MXINT8 else _F32
    if name != MXINT8:  # a hexadecimal literal gives the bits, as it does for any float
        literal = re.sub(_CODE, lambda code: numbers.scalar_text(by_code[int(code[0], 16)], _F32), literal)
    is_list = literal.startswith("[")
    read = np.full(
        shape, numbers.from_list(literal, shape, element) if is_list else numbers.scalar(literal, element)
    )
    if name == MXINT8:
        return np.asarray(by_code[read.astype(np.uint8)])
    rounded = nearest(read, name)
    # MLIR prints seven digits. How it rounds other numbers, and what it makes of an overflow, is not modelled.
    if not np.allclose(rounded, read, rtol=1e-5, atol=0, equal_nan=True):
        raise ValueError(f"a number is no value of {name}")
    return rounded


def encoded(values: numbers.Elements, declared: TensorType) -> Opaque | None:
    """None for a block-scaled type, whose scales are no longer known."""
    if value_type(declared.element):
        return None
    codes = codes_of(np.asarray(values, np.float32), declared.element.name)
    return Opaque(f'dense<"0x{codes.tobytes().hex().upper()}"> : {declared}')
