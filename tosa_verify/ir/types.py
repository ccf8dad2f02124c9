"""Types of values."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np

# Exponent bits and stored fraction bits.
FLOAT_FORMATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


@dataclass(frozen=True, slots=True)
class ElementType:
    """The type of a scalar, or of a tensor's elements.

    A `!quant.uniform` type is its storage integer, with the type's whole text in `quantization`.
    Kind `other` (fp8, complex, i128) is read and compared, never computed with.
    """

    name: str
    kind: Literal["int", "uint", "float", "other"]
    bits: int
    quantization: str | None = None

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def storage(self) -> ElementType:
        """This type without its quantisation parameters, which no op's meaning depends on."""
        return replace(self, quantization=None) if self.quantization else self

    @property
    def limits(self) -> tuple[int, int]:
        """The lowest and the highest finite value. `i1` holds 0 and 1."""
        if self.is_float:
            exponent, fraction = FLOAT_FORMATS[self.name]
            largest = (2 ** (fraction + 1) - 1) << (2 ** (exponent - 1) - 1 - fraction)
            return -largest, largest
        if self.kind == "uint" or self.bits == 1:
            return 0, (1 << self.bits) - 1
        return -(1 << (self.bits - 1)), (1 << (self.bits - 1)) - 1

    @property
    def dtype(self) -> np.dtype[Any]:
        """The numpy type that holds such values: bool for i1, int8 for i4, int64 for i48, float32 for bf16."""
        if self.is_float:
            return np.dtype(np.float32 if self.name == "bf16" else f"float{self.bits}")
        if self.bits == 1:
            return np.dtype(np.bool_)
        width = next(bits for bits in (8, 16, 32, 64) if bits >= self.bits)
        return np.dtype(f"{'int' if self.kind == 'int' else 'uint'}{width}")

    def __str__(self) -> str:
        return self.quantization or self.name


@cache
def element_type(name: str) -> ElementType:
    """The type that MLIR spells `name`, such as `i8`, `ui16`, `bf16` or `index`."""
    if name in FLOAT_FORMATS:
        return ElementType(name, "float", 1 + sum(FLOAT_FORMATS[name]))
    if name == "index":
        return ElementType(name, "int", 64)
    integer = re.fullmatch(r"([su]?)i([1-9][0-9]?)", name)
    if integer and int(integer[2]) <= 64:
        return ElementType(name, "uint" if integer[1] == "u" else "int", int(integer[2]))
    return ElementType(name, "other", 0)


@dataclass(frozen=True, slots=True)
class TensorType:
    """`shape` is None when unranked. A size is an int, None for `?`, or in a rule a formula."""

    element: ElementType
    shape: tuple[Any, ...] | None

    @property
    def is_static(self) -> bool:
        return self.shape is not None and all(isinstance(size, int) for size in self.shape)

    def __str__(self) -> str:
        sizes = ["*"] if self.shape is None else [_size_text(size) for size in self.shape]
        return f"tensor<{'x'.join([*sizes, str(self.element)])}>"


def _size_text(size: object) -> str:
    if size is None:
        return "?"
    return str(size) if isinstance(size, int) else f"({size})"


@dataclass(frozen=True, slots=True)
class OpaqueType:
    """Any other type, by its text with aliases resolved."""

    text: str

    def __str__(self) -> str:
        return self.text


Type = ElementType | TensorType | OpaqueType
