"""How a TFLite op is declared, and what its definition is told about one use of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

from tosa_verify.ir.definition import Definition
from tosa_verify.ir.dialect import Dialect
from tosa_verify.tflite import model
from tosa_verify.tflite.model import Array, Operator, Quantization

Function = TypeVar("Function", bound=Callable[..., Any])
TFL = Dialect("tfl")

FLOAT = ("float32",)
QUANTISED = ("int8", "uint8", "int16")
NUMBERS = (*FLOAT, *QUANTISED)
ANY = (*NUMBERS, "int32", "bool", "int64")
# Inside a graph a uint8 tensor is held as int8, with this taken off its values and off its zero point.
UINT8_OFFSET = 128
HELD_AS = {
    "float32": "f32",
    "float16": "f16",
    "int8": "i8",
    "uint8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "bool": "i1",
}


class Way(StrEnum):
    """One of the ways in which an op may be computed. Each is right. A proof tries them in this order."""

    DOUBLE_ROUNDING = "double rounding"
    SINGLE_ROUNDING = "single rounding"
    FLOATING_POINT = "floating point"
    ROUNDED_CONSTANT = "a rounded reciprocal"
    EXACT_CONSTANT = "an exact division"
    TIES_TO_EVEN = "a rounded reciprocal and ties to even"
    TIES_AWAY = "a division and ties away from zero"


def require(holds: object, otherwise: str) -> None:
    """Leaves the op unsupported unless this holds."""
    if not holds:
        raise NotImplementedError(otherwise)


class Call:
    """One operator of a model, computed in the given `way`, or else as the reference kernel does it.

    After the definition has run, `ways` lists those that it offered.
    """

    def __init__(self, operator: Operator, way: Way | None = None) -> None:
        self.operator, self._way = operator, way
        self.ways: tuple[Way, ...] = ()

    def choose(self, reference: Way, *others: Way) -> Way:
        self.ways = tuple(dict.fromkeys((reference, *others)))
        return self._way if self._way in self.ways else reference

    def rounding(self, reference: Way = Way.DOUBLE_ROUNDING) -> Way:
        """One of LiteRT's three requantisations."""
        return self.choose(reference, Way.DOUBLE_ROUNDING, Way.SINGLE_ROUNDING, Way.FLOATING_POINT)

    def input(self, position: int = 0) -> model.Tensor:
        tensor = self.operator.inputs[position]
        assert tensor is not None
        return tensor

    @property
    def output(self) -> model.Tensor:
        return self.operator.outputs[0]

    @property
    def result_type(self) -> str:
        return HELD_AS[self.output.dtype]

    def integers(self, position: int, what: str) -> Array:
        """An input that shapes the result, such as a list of axes."""
        tensor = self.input(position)
        require(tensor.data is not None, f"the input that gives its {what} is not a constant")
        require(tensor.dtype in ("int32", "int64"), f"the input that gives its {what} holds {tensor.dtype}")
        assert tensor.data is not None
        return tensor.data

    def require_same_type(self, *positions: int) -> None:
        """Of these inputs and the outputs."""
        dtypes = {tensor.dtype for tensor in (*map(self.input, positions), *self.operator.outputs)}
        require(len(dtypes) == 1, f"it mixes {' and '.join(sorted(dtypes))}")

    def require_same_quantization(self, *positions: int) -> None:
        """For kernels that move or compare stored values, which is right only if they mean the same."""
        self.require_same_type(*positions)
        same = all(self.input(position).quantization == self.output.quantization for position in positions)
        require(same, "its input and its output have different scales or zero points")


def quantization(tensor: model.Tensor) -> Quantization:
    found = tensor.quantization
    require(found is not None, f"the {tensor.dtype} tensor {tensor.name!r} has no scale")
    assert found is not None
    require(all(0 < each < math.inf for each in found.scales), f"a scale of {tensor.name!r} is not positive")
    return found


def scale(tensor: model.Tensor) -> float:
    scales = quantization(tensor).scales
    require(len(scales) == 1, f"{tensor.name!r} has a scale for each channel")
    return scales[0]


def zero_point(tensor: model.Tensor) -> int:
    """As the tensor is held. Only the 8-bit types may have one that is not 0."""
    points = set(quantization(tensor).zero_points)
    require(len(points) == 1, f"{tensor.name!r} has a zero point for each channel")
    held = points.pop() - (UINT8_OFFSET if tensor.dtype == "uint8" else 0)
    fits = -128 <= held <= 127 if HELD_AS[tensor.dtype] == "i8" else held == 0
    require(fits, f"the zero point of {tensor.name!r} is not one that {tensor.dtype} may have")
    return held


@dataclass(frozen=True, slots=True)
class Declaration:
    """`dtypes` are those that its input number `main` may have. `table` is the schema's table of its options.

    Unless it `converts`, its outputs have the type of that input.
    """

    name: str
    dtypes: Sequence[str]
    table: str | None
    main: int
    definition: Definition
    converts: bool


DECLARATIONS: dict[str, Declaration] = {}


def builtin(
    name: str, dtypes: Sequence[str], table: str | None = None, main: int = 0, *, converts: bool = False
) -> Callable[[Function], Function]:
    """Declares the op. The function takes the inputs, then `call` and each of the options as keywords."""

    def declare(function: Function) -> Function:
        definition = TFL.op(name=name.lower())(function)
        DECLARATIONS[name] = Declaration(
            name, dtypes, table and f"{table}Options", main, definition, converts
        )
        return function

    return declare
