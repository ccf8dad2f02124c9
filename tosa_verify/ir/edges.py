"""The values at the edges of each element type, for generated programs and for the inputs of a replay."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from tosa_verify.ir.types import FLOAT_FORMATS, ElementType

Number = int | float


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
def more_edges(element: ElementType) -> tuple[Number, ...]:
    """`edges`, and on both sides of 0 the neighbours of each power of two at which a cast or a shift changes."""
    if element.is_float:
        whole = 2.0 ** FLOAT_FORMATS[element.name][1]
        powers = [2.0**bits + step for bits in (7, 8, 15, 16, 31, 32, 63) for step in (-1, -0.5, 0, 0.5)]
        sizes: list[Number] = [*powers, 2.0**31 - 128, whole / 2 + 0.5, math.sqrt(element.limits[1]), 12]
    else:
        sizes = [2**bits + step for bits in range(1, element.bits) for step in (-1, 0, 1)]
    return within(
        element, *edges(element), *(sign * size for size in (*sizes, *edges(element)) for sign in (1, -1))
    )
