"""Types of values."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# Exponent bits and stored fraction bits.
FLOAT_FORMATS = {
    "f8E4M3FN": (4, 3),
    "f8E5M2": (5, 2),
    "f16": (5, 10),
    "bf16": (8, 7),
    "f32": (8, 23),
    "f64": (11, 52),
}
# The floats that numpy lacks, by their names in ml_dtypes. Their values are held as float32.
_ML_DTYPES = {"bf16": "bfloat16", "f8E4M3FN": "float8_e4m3fn", "f8E5M2": "float8_e5m2"}


@dataclass(frozen=True, slots=True)
class ElementType:
    """The type of a scalar, or of a tensor's elements.

    A `!quant.uniform` type is its storage integer, with the type's whole text in `quantization`.
    Kind `other` (complex, i128, other floats) is read and compared, never computed with.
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
    def is_signless(self) -> bool:
        """Whether `arith` takes it as an integer: `i8` and `index`, but not `ui8`, `si8` or a quantised type."""
        return self.kind == "int" and self.name != f"si{self.bits}" and not self.quantization

    @property
    def has_infinity(self) -> bool:
        return self.is_float and self.name != "f8E4M3FN"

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
            if not self.has_infinity:  # the top exponent holds numbers too, but for one NaN
                largest = (2 ** (fraction + 1) - 2) << (2 ** (exponent - 1) - fraction)
            return -largest, largest
        if self.kind == "uint" or self.bits == 1:
            return 0, (1 << self.bits) - 1
        return -(1 << (self.bits - 1)), (1 << (self.bits - 1)) - 1

    @property
    def dtype(self) -> np.dtype[Any]:
        """What holds such values: bool for i1, int8 for i4, int64 for i48, float32 for bf16 and fp8."""
        if self.is_float:
            return np.dtype(np.float32 if self.name in _ML_DTYPES else f"float{self.bits}")
        if self.bits == 1:
            return np.dtype(np.bool_)
        width = next(bits for bits in (8, 16, 32, 64) if bits >= self.bits)
        return np.dtype(f"{'int' if self.kind == 'int' else 'uint'}{width}")

    @property
    def packed_dtype(self) -> np.dtype[Any]:
        """`dtype`, but for bf16 and fp8 the type from ml_dtypes that has their bits."""
        if self.name not in _ML_DTYPES:
            return self.dtype
        import ml_dtypes

        packed: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _ML_DTYPES[self.name]))
        return packed

    def round(self, values: ArrayLike) -> NDArray[Any]:
        """Integers or floats rounded once to this float type, ties to even, in an array of `dtype`.

        What overflows a type without infinities becomes NaN.
        """
        array = np.asarray(values)
        with np.errstate(all="ignore"):
            if self.name in _ML_DTYPES:
                array = _odd_float32(array).astype(self.packed_dtype)
            return array.astype(self.dtype, copy=False)

    def __str__(self) -> str:
        return self.quantization or self.name


def _odd_float32(array: NDArray[Any]) -> NDArray[Any]:
    """Rounded to odd, after which rounding to a narrower type gives what it would have given at once."""
    if array.dtype == np.float32:
        return array
    if array.dtype.kind in "iu" and array.itemsize == 8:
        sticky = ((array >> 11) | ((array & 0x7FF) != 0)) << 11
        array = np.where(np.abs(array.astype(np.float64)) < 2.0**53, array, sticky)
    exact = array.astype(np.float64)
    nearest = exact.astype(np.float32)
    towards_zero = nearest.view(np.uint32) - (np.abs(nearest) > np.abs(exact))
    return np.asarray(towards_zero | (nearest != exact), np.uint32).view(np.float32)


# An entry of a `!tosa.shape`. See `ir.shapes`.
SIZE = ElementType("size", "int", 64)


@cache
def element_type(name: str) -> ElementType:
    """The type that MLIR spells `name`, such as `i8`, `ui16`, `bf16` or `index`."""
    if name in FLOAT_FORMATS:
        return ElementType(name, "float", 1 + sum(FLOAT_FORMATS[name]))
    if name in ("index", SIZE.name):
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
        if self.element == SIZE and self.shape:
            return f"!tosa.shape<{self.shape[0]}>"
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


class Layout(NamedTuple):
    """Where the elements of a memref lie. None is a number that the type leaves open."""

    offset: int | None
    strides: tuple[int | None, ...]


@dataclass(frozen=True, slots=True)
class MemRefType(OpaqueType):
    """A ranked memref. Only `dialects.memref` looks inside; to all other code it is opaque.

    `tensor` is the type of its contents. Without a `layout`, they lie in row-major order with no gaps.
    """

    tensor: TensorType
    layout: Layout | None


Type = ElementType | TensorType | OpaqueType
