"""What the builders of TOSA ops share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tosa_verify.ir import TensorType
from tosa_verify.rules.builder import Tensor, current_builder, known_element
from tosa_verify.rules.constants import Constant, typed_constant
from tosa_verify.rules.formula import Integer

Sizes = Sequence[Integer]


def dtype_of(tensor: Tensor) -> str:
    current_builder()._value_of(tensor)
    return tensor.dtype


def tosa_op(name: str, operands: Sequence[Tensor], dtype: str | None = None, /, **attributes: Any) -> Tensor:
    kind = TensorType(known_element(dtype or dtype_of(operands[0])), None)
    return current_builder()._op(f"tosa.{name}", operands, kind, attributes)


def const(value: Constant, shape: Sizes | None = None, dtype: str | None = None) -> Tensor:
    """A tensor that holds one number or formula everywhere, or the numbers of a nested list or a numpy array."""
    kind, held = typed_constant(value, shape, dtype)
    return current_builder()._op("tosa.const", (), kind, {"values": held})


def single(value: Any, like: Tensor) -> Tensor:
    return value if isinstance(value, Tensor) else const(value, [1], dtype_of(like))
