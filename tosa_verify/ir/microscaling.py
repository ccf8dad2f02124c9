"""The element types of the OCP Microscaling (MX) formats. Their kind is `other`, since no proof models them.

An element is a narrow number or a scale, or is `!tosa.block_scaled`: a narrow number times the scale that it
shares with its neighbours along the last axis. The executor holds each of these as the float32 of its value.
"""

from __future__ import annotations

import re
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from tosa_verify.ir.graph import Graph
from tosa_verify.ir.types import ElementType, TensorType, element_type

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

BLOCK = 32
SCALE, MXINT8 = "f8E8M0FNU", "!tosa.mxint8"
# The types that a block's values may have, by their names in ml_dtypes.
_FLOATS = {
    "f4E2M1FN": "float4_e2m1fn",
    "f6E2M3FN": "float6_e2m3fn",
    "f6E3M2FN": "float6_e3m2fn",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E5M2": "float8_e5m2",
}
VALUE_TYPES = (*_FLOATS, MXINT8)
NARROW_TYPES = ("f4E2M1FN", "f6E2M3FN", "f6E3M2FN", MXINT8, SCALE)  # those that exist only for MX
_BLOCK_SCALED = rf"!tosa\.block_scaled<BLOCK_SHAPE_{BLOCK} ?: ?{SCALE} ?: ?(\w+)>"
_MXINT8_STEP = 1 / 64
_SCALE_BIAS = 127


def value_type(element: ElementType) -> str | None:
    """The type of the narrow numbers in a block-scaled type. None for any other type."""
    found = re.fullmatch(_BLOCK_SCALED, element.name) if element.kind == "other" else None
    name = found and found[1].replace("mxi8", MXINT8)
    return name if name in VALUE_TYPES else None


def listed_name(element: ElementType) -> str:
    """As the type tables name it."""
    values = value_type(element)
    return f"block_scaled<{values}>" if values else element.name


def is_microscaling(element: ElementType) -> bool:
    return element.kind == "other" and (element.name in NARROW_TYPES or value_type(element) is not None)


def held_as(element: ElementType) -> ElementType:
    return element_type("f32") if is_microscaling(element) else element


@cache
def values_by_code(name: str) -> NDArray[np.float32]:
    """The value of each bit pattern of a value type, or of the scale type."""
    import ml_dtypes

    codes = np.arange(256, dtype=np.uint8)
    if name == MXINT8:
        return (codes.view(np.int8) * _MXINT8_STEP).astype(np.float32)
    if name == SCALE:
        return np.append(np.exp2(np.arange(255.0) - _SCALE_BIAS), np.nan).astype(np.float32)
    bits = int(name[1])  # as in f4E2M1FN
    return np.asarray(codes[: 1 << bits].view(getattr(ml_dtypes, _FLOATS[name])), np.float32)


def nearest(values: ArrayLike, name: str) -> NDArray[np.float32]:
    """Rounded to the type `name`, ties to even. What a narrow type cannot hold saturates, and NaN becomes 0."""
    if name not in NARROW_TYPES:
        return element_type(name).round(values)
    array, table = np.asarray(values, np.float64), values_by_code(name)
    if name == SCALE:
        with np.errstate(all="ignore"):
            exponents = np.clip(np.floor(np.log2(array * 4 / 3)), -_SCALE_BIAS, _SCALE_BIAS)
        return np.asarray(np.exp2(exponents), np.float32)
    clipped = np.clip(np.nan_to_num(array), table.min(), table.max())
    if name == MXINT8:
        return np.asarray(np.rint(clipped / _MXINT8_STEP) * _MXINT8_STEP + 0.0, np.float32)
    # The codes below the sign bit are the magnitudes in order, so an even code is an even fraction.
    magnitudes = table[: len(table) // 2]
    codes = np.rint(np.interp(abs(clipped), magnitudes, np.arange(len(magnitudes)))).astype(np.int64)
    return np.asarray(np.copysign(magnitudes[codes], clipped), np.float32)


def codes_of(values: NDArray[Any], name: str) -> NDArray[np.uint8]:
    """The bit patterns of float32 values that the narrow type `name` holds."""
    table = values_by_code(name).view(np.uint32)
    order = np.argsort(table)
    bits = np.where(np.isnan(values), np.float32(np.nan), values).astype(np.float32).view(np.uint32)
    return np.asarray(order[np.searchsorted(table[order], bits)], np.uint8)


def has_narrow_floats(graph: Graph) -> bool:
    """Whether an argument or a result of an op has one of the types that exist only for MX."""
    results = (value for outer in graph.ops for op in outer.walk() for value in op.results)
    types = (value.type for value in chain(graph.inputs, results))
    elements = (kind.element if isinstance(kind, TensorType) else kind for kind in types)
    return any(isinstance(element, ElementType) and element.name in NARROW_TYPES for element in elements)
