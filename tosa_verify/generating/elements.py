"""The element types that programs are made of, and values for each."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache

from tosa_verify.ir import ElementType, element_type
from tosa_verify.ir.edges import Number, edges, within

_PLAIN = "f32 i8 i32 i16 f16 bf16 i1 i64 ui8 f64 ui16 ui32 i48 i4 f8E4M3FN f8E5M2 index"
# The more usual come first.
ELEMENTS = (
    *map(element_type, _PLAIN.split()),
    replace(element_type("i8"), quantization="!quant.uniform<i8:f32, 5.000000e-01:-3>"),
    replace(element_type("ui8"), quantization="!quant.uniform<u8:f32, 2.500000e-01:128>"),
)


def name_of(element: ElementType) -> str:
    return f"quantised {element.name}" if element.quantization else element.name


@cache
def finite_edges(element: ElementType) -> tuple[Number, ...]:
    return tuple(filter(math.isfinite, edges(element)))


@cache
def small(element: ElementType, signed: bool = True) -> tuple[Number, ...]:
    """Values whose short sums and products are exact."""
    return within(element, 1, 2, 3, 4, 5, *((0, -1, -2, -3, -5, 7) if signed else ()))
