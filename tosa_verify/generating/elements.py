"""The element types that programs are made of, and the values at the edges of each."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache

import numpy as np

from tosa_verify.ir import ElementType, element_type
from tosa_verify.ir.types import FLOAT_FORMATS

Number = int | float

_PLAIN = "f32 i8 i32 i16 f16 bf16 i1 i64 ui8 f64 ui16 ui32 i48 i4 f8E4M3FN f8E5M2 index"
# The more usual come first.
ELEMENTS = (
    *map(element_type, _PLAIN.split()),
    replace(element_type("i8"), quantization="!quant.uniform<i8:f32, 5.000000e-01:-3>"),
    replace(element_type("ui8"), quantization="!quant.uniform<u8:f32, 2.500000e-01:128>"),
)


def name_of(element: ElementType) -> str:
    return f"quantised {element.name}" if element.quantization else element.name


def within(element: ElementType, *values: Number) -> tuple[Number, ...]:
    """Those of `values` that an integer type holds, or the nearest floats, without repeats."""
    if element.is_float:
        with np.errstate(all="ignore"):
            rounded = element.round(np.array(values, np.float64)).tolist()
        return tuple({repr(value): value for value in rounded}.values())
    low, high = element.limits
    return tuple(dict.fromkeys(int(value) for value in values if low <= value <= high)) or (0,)


@cache
def edges(element: ElementType) -> tuple[Number, ...]:
    """Zero and one come first. The others lie at the type's ends, at those of narrower types, and at ties."""
    low, high = element.limits
    if not element.is_float:
        widths = [sign * (1 << bits) for bits in (7, 8, 15, 16, 24, 31, 32) for sign in (1, -1)]
        near = [width + step for width in widths for step in (-1, 0, 1) if width > 0 or step < 1]
        return within(
            element, 0, 1, -1, low, high, 2, 7, -3, 100, 200, low + 1, high - 1, high // 2 + 1, *near
        )
    exponent, fraction = FLOAT_FORMATS[element.name]
    normal, whole = 2.0 ** (2 - 2 ** (exponent - 1)), 2.0**fraction
    return within(
        element,
        *(
            0.0,
            1.0,
            -1.0,
            float(low),
            float(high),
            -math.inf,
            math.inf,
            math.nan,
            2.75,
            -0.0,
            0.5,
            2.0,
            -2.5,
            1.5,
        ),
        *(0.1, 6.0, -0.75, 127.5, -128.5, 300.0, 32767.5, 65520.0, 2.0**31, -(2.0**31), 2.0**32, 2.0**63),
        *(normal, normal / whole, 1 + 1 / whole, 0.5 - 0.25 / whole, whole + 1, -20.0, 90.0),
    )


@cache
def finite_edges(element: ElementType) -> tuple[Number, ...]:
    return tuple(filter(math.isfinite, edges(element)))


@cache
def small(element: ElementType, signed: bool = True) -> tuple[Number, ...]:
    """Values whose short sums and products are exact."""
    return within(element, 1, 2, 3, 4, 5, *((0, -1, -2, -3, -5, 7) if signed else ()))
