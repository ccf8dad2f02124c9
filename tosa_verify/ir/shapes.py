"""Shapes as values: what `tosa.dim`, `tosa.add_shape` and the like compute.

A `!tosa.shape<N>` is a tensor of N elements of type `SIZE`. Where such a value takes the place of an attribute
such as `new_shape`, the attribute is `COMPUTED` and the value follows the op's other operands. Several follow
in the order of their attributes' names.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tosa_verify.ir.graph import Op, Opaque, Value
from tosa_verify.ir.types import SIZE, TensorType

COMPUTED = Opaque("computed from shapes")
LONGEST_SHAPE = 64  # at any level
LONGEST_SHAPE_AT_8K = 16
SIZE_BITS, SIZE_BITS_AT_8K = 63, 31  # besides the sign
INFERRED = -1  # as an entry of a shape, MLIR's mark for a size that is left open


def shape_type(length: int) -> TensorType:
    return TensorType(SIZE, (length,))


def shape_length(value: Value) -> int | None:
    """None if the value is no shape."""
    kind = value.type
    return kind.shape[0] if isinstance(kind, TensorType) and kind.element == SIZE and kind.shape else None


def is_computed(attribute: Any) -> bool:
    return isinstance(attribute, Opaque) and attribute == COMPUTED


def split_operands(op: Op) -> tuple[tuple[Value, ...], Mapping[str, Value]]:
    """The operands that the op's declaration lists, and the shape for each attribute that is computed."""
    names = sorted(name for name, value in op.attributes.items() if is_computed(value))
    count = len(op.operands) - len(names)
    return op.operands[:count], dict(zip(names, op.operands[count:], strict=True))
