"""Number literals and dense constants, from text to numpy and back. Bad ones raise ValueError."""

from __future__ import annotations

import binascii
import math
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tosa_verify.ir import ElementType

if TYPE_CHECKING:
    from numpy.typing import NDArray

Elements = np.ndarray[Any, Any] | int | float  # one number stands for a splat
NUMBER = r"-?(?:0x[0-9A-Fa-f]++|[0-9]++(?:\.[0-9]*+(?:[eE][-+]?[0-9]++)?)?)"

_NUMBER = re.compile(f"{NUMBER}|true|false")
_STRAY_BRACKET = r"\][^,\]]|\[(?<=[^,\[]\[)"  # in text without blanks
_DROP_BLANKS = str.maketrans("", "", " \t\r\n")
_NOT_DECIMAL = r"[^-+0-9.eE,\s]"
_KEEP_STRUCTURE = {code: None for code in range(128) if chr(code) not in "[],"}
_DROP_BRACKETS = str.maketrans("[]", "  ")
_BATCH_CHARACTERS = 1 << 18
_LARGEST_LIST = 64
# Of the floats that have more than one NaN of each sign, by their names in numpy and ml_dtypes.
_FRACTION_BITS = {"float8_e5m2": 2, "bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}


class NotOfItsType(ValueError):
    """A constant is well written, but contradicts its type."""


def scalar(literal: str, element: ElementType) -> int | float:
    """An integer in the range of `element.limits`, or a float rounded to `element`."""
    if not _NUMBER.fullmatch(literal) or len(literal) > 1000:
        raise ValueError(f"{literal[:40]!r} is not a number")
    if literal in ("true", "false"):
        if element.bits != 1:
            raise NotOfItsType(f"{literal} is not a value of {element}")
        return int(literal == "true")
    if element.is_float and "x" not in literal:
        return round_float(float(literal), element)  # as MLIR does: to a double first
    if "." in literal:
        raise NotOfItsType(f"{literal} is not a value of {element}")
    value = int(literal, 16 if "x" in literal else 10)
    lowest, highest = _literal_range(element)
    if not lowest <= value <= highest:
        raise NotOfItsType(f"{literal[:40]} is out of range for {element}")
    if element.is_float:
        return _first_float(from_bits(np.array([value], f"u{element.bits // 8}"), element))
    return wrap(value, element)


def wrap(value: int, element: ElementType) -> int:
    """The value of `element` that has the same low bits."""
    lowest = element.limits[0]
    return (value - lowest) % (1 << element.bits) + lowest


def round_float(value: float, element: ElementType) -> float:
    return value if value == 0 else float(element.round(value))


def _literal_range(element: ElementType) -> tuple[int, int]:
    """A signless integer may be written as signed or as unsigned, and a float as its bits."""
    if element.is_float:
        return 0, (1 << element.bits) - 1
    if element.name[0] in "su" or element.name == "index":
        return element.limits
    return -(1 << (element.bits - 1)), (1 << element.bits) - 1


def _converted(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """As `astype`, but a NaN keeps its sign and payload where they fit, since `arith.bitcast` reads them.

    The processor's conversion would make a signalling NaN quiet, and that of ml_dtypes drops the payload.
    """
    with np.errstate(invalid="ignore"):
        converted = values.astype(dtype, copy=False)
        old, new = _FRACTION_BITS.get(values.dtype.name), _FRACTION_BITS.get(dtype.name)
        if converted is values or old is None or new is None or not (nans := np.isnan(values)).any():
            return converted
    bits = values[nans].view(f"u{values.itemsize}").astype(np.uint64)
    payloads = (bits & ((1 << old) - 1)) << (52 - old) >> (52 - new)
    signs = bits >> (8 * values.itemsize - 1) << (8 * dtype.itemsize - 1)
    exponent = (1 << (8 * dtype.itemsize - 1)) - (1 << new)
    stored = converted.view(f"u{dtype.itemsize}")
    stored[nans] = np.where(payloads == 0, stored[nans], signs | exponent | payloads)
    return converted


def _first_float(values: NDArray[Any]) -> float:
    return float(_converted(values.reshape(-1)[:1], np.dtype(np.float64))[0])


def from_bits(bits: NDArray[Any], element: ElementType) -> NDArray[Any]:
    """`bits` is unsigned and at least as wide as `element`."""
    if element.is_float:
        packed = bits.astype(f"u{element.bits // 8}", copy=False).view(element.packed_dtype)
        return _converted(packed, element.dtype)
    if element.bits == 1:
        return np.asarray(bits & 1, np.bool_)
    values = bits.astype(f"u{element.dtype.itemsize}", copy=False).view(element.dtype)
    spare = 8 * element.dtype.itemsize - element.bits
    return np.asarray((values << spare) >> spare) if spare else values


def _to_bits(values: NDArray[Any], element: ElementType) -> NDArray[Any]:
    packed = _converted(
        _converted(np.ascontiguousarray(values).reshape(-1), element.dtype), element.packed_dtype
    )
    bits = packed.view(f"u{packed.itemsize}")
    return np.asarray(bits & ((1 << element.bits) - 1))


def compact(values: NDArray[Any]) -> Elements:
    """One number if all elements have the same bits, or else the array, which nobody may then change."""
    bits = values.reshape(-1).view(f"u{values.itemsize}")
    if bits.size and bits[0] == bits[-1] and bits.min() == bits.max():
        return _first_float(values) if values.dtype.kind == "f" else int(values.flat[0])
    values.flags.writeable = False
    return values


def hex_bytes(digits: str) -> bytes:
    try:
        return binascii.a2b_hex(digits)
    except ValueError:
        raise ValueError("this string is not an even number of hexadecimal digits") from None


def is_read_two_ways(data: bytes | memoryview, shape: tuple[int, ...], element: ElementType) -> bool:
    """One byte is up to eight values of `i1` to LLVM 22, but to LLVM 24 a splat."""
    if element.bits != 1 or len(data) != 1 or not 0 < (count := math.prod(shape)) <= 8:
        return False
    every = (1 << count) - 1
    return data[0] != 0 and data[0] & every != every


def from_bytes(data: bytes | memoryview, shape: tuple[int, ...], element: ElementType) -> Elements:
    """Little-endian elements of a whole number of bytes each; `i1` may also be packed eight to a byte."""
    count, width = math.prod(shape), (element.bits + 7) // 8
    raw = np.frombuffer(data, np.uint8)
    if element.bits == 1 and raw.size == (count + 7) // 8:
        raw = np.unpackbits(raw, count=count, bitorder="little")
    elif element.bits == 1:
        raw = (raw != 0).view(np.uint8)
    if raw.size not in (width, count * width):
        raise NotOfItsType(f"this constant has {raw.size} bytes, but its type needs {count * width}")
    if width & (width - 1):
        raw = np.pad(raw.reshape(-1, width), ((0, 0), (0, element.dtype.itemsize - width))).reshape(-1)
        width = element.dtype.itemsize
    values = from_bits(raw.view(f"<u{width}"), element)
    return compact(values.reshape(shape) if values.size == count else values)


def from_list(literal: str | Iterable[str], shape: tuple[int, ...], element: ElementType) -> Elements:
    """Nested lists such as `[[1, 2], [3, 4]]`. The text may come in pieces, which are gone through twice."""
    count, written, is_blank, has_stray_bracket = math.prod(shape), "", True, False
    for batch in _batches(literal):
        written += batch.translate(_KEEP_STRUCTURE) + ","
        is_blank = is_blank and not batch.strip("[], \t\r\n")
        has_stray_bracket |= bool(re.search(_STRAY_BRACKET, batch.translate(_DROP_BLANKS)))
    if not count and is_blank:
        return np.zeros(shape, element.dtype)
    structure = ""
    if written.count(",") == count:
        for size in reversed(shape):
            structure = f"[{(structure + ',') * (size - 1)}{structure}]"
    if written != structure + "," or has_stray_bracket:
        raise NotOfItsType(f"this constant does not have the shape {list(shape)} of its type")
    del written, structure
    values, filled = np.empty(count, element.dtype), 0
    for batch in _batches(literal):
        part = _batch(batch.translate(_DROP_BRACKETS), element)
        values[filled : filled + part.size] = part
        filled += part.size
    return compact(values.reshape(shape))


def _batches(literal: str | Iterable[str]) -> Iterator[str]:
    """The text, split at some of its commas."""
    text = ""
    for piece in [literal] if isinstance(literal, str) else literal:
        text, start = text + piece, 0
        while (end := text.find(",", start + _BATCH_CHARACTERS)) >= 0:
            yield text[start:end]
            start = end + 1
        text = text[start:]
    yield text


def _batch(text: str, element: ElementType) -> NDArray[Any]:
    literals = text.split(",")
    if not re.search(_NOT_DECIMAL, text):
        try:
            if element.is_float:
                return element.round(np.fromiter(map(float, literals), np.float64))
            integers = np.fromiter(map(int, literals), np.int64)
            lowest, highest = _literal_range(element)
            if lowest <= int(integers.min()) and int(integers.max()) <= highest:
                return from_bits(integers.view(np.uint64), element)
        except (ValueError, OverflowError):
            pass  # the slow way below names the literal at fault
    known = {literal: scalar(literal.strip(), element) for literal in dict.fromkeys(literals)}
    values = [known[literal] for literal in literals]
    return (
        _converted(np.array(values), element.dtype) if element.is_float else np.array(values, element.dtype)
    )


def decimal_text(value: float) -> str:
    """MLIR wants a point in every float."""
    text = repr(value)
    return text if "." in text else text.replace("e", ".0e")


def scalar_text(value: Any, element: ElementType) -> str:
    if not element.is_float:
        return ("true" if value else "false") if element.bits == 1 else str(int(value))
    if math.isfinite(value):
        return decimal_text(float(value))
    return f"0x{int(_to_bits(np.array([value]), element)[0]):0{element.bits // 4}X}"


def elements_text(values: Elements, element: ElementType) -> str:
    """What stands between the angles of `dense<>`."""
    if not isinstance(values, np.ndarray):
        return scalar_text(values, element)
    if values.size > _LARGEST_LIST and element.bits > 1:  # versions differ on how they pack i1
        columns = _to_bits(values, element).view(np.uint8).reshape(values.size, -1)
        return f'"0x{columns[:, : (element.bits + 7) // 8].tobytes().hex().upper()}"'
    if not values.size:
        return ""
    items = [scalar_text(value, element) for value in values.reshape(-1)]
    for size in reversed(values.shape):
        items = [f"[{', '.join(items[start : start + size])}]" for start in range(0, len(items), size)]
    return items[0]
