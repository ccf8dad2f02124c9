"""What the builders of TOSA ops share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.ir import TensorType
from tosa_verify.ir.shapes import COMPUTED, shape_length
from tosa_verify.rules.builder import Tensor, current_builder, formulas, known_element
from tosa_verify.rules.constants import Constant, typed_constant
from tosa_verify.rules.formula import Integer

Sizes = Sequence[Integer]
Shape = Sizes | Tensor  # a Tensor is what an op on shapes gives, such as `dim`


def sizes_or_shape(shape: Shape) -> Any:
    return shape if isinstance(shape, Tensor) else formulas(shape)


def dtype_of(tensor: Tensor) -> str:
    current_builder()._value_of(tensor)
    return tensor.dtype


def with_computed_shapes(
    operands: Sequence[Tensor], attributes: dict[str, Any]
) -> tuple[list[Tensor], dict[str, Any]]:
    """An attribute that is given as a shape value becomes an operand. See `ir.shapes`."""
    shapes = {key: attributes[key] for key in sorted(attributes) if isinstance(attributes[key], Tensor)}
    for key, shape in shapes.items():
        if shape_length(current_builder()._value_of(shape)) is None:
            raise InputError(f"{key} is a list of sizes, or a shape such as tosa.dim gives, not {shape!r}")
    return [*operands, *shapes.values()], attributes | dict.fromkeys(shapes, COMPUTED)


def tosa_op(name: str, operands: Sequence[Tensor], dtype: str | None = None, /, **attributes: Any) -> Tensor:
    kind = TensorType(known_element(dtype or dtype_of(operands[0])), None)
    operands, attributes = with_computed_shapes(operands, attributes)
    return current_builder()._op(f"tosa.{name}", operands, kind, attributes)


def const(value: Constant, shape: Sizes | None = None, dtype: str | None = None) -> Tensor:
    """A tensor that holds one number or formula everywhere, or the numbers of a nested list or a numpy array."""
    kind, held = typed_constant(value, shape, dtype)
    return current_builder()._op("tosa.const", (), kind, {"values": held})


def single(value: Any, like: Tensor) -> Tensor:
    return value if isinstance(value, Tensor) else const(value, [1], dtype_of(like))
