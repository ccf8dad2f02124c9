"""What the signatures of the `tensor` ops share, and what MLIR's verifier asks of their declared shapes."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, NoReturn

from tosa_verify.ir import Op, TensorType, Value
from tosa_verify.ir.opdefs.declared import declared_element, illegal
from tosa_verify.ir.opdefs.model import index_ports, scalar_port, tensor_port

SOURCE, DEST, RESULT = tensor_port("source", "T"), tensor_port("dest", "T"), [tensor_port("result", "T")]
SCALAR, DYNAMIC_SIZES = scalar_port("scalar", "T"), index_ports("sizes")


def mistyped(op: Op, what: str, value: Value, shape: Sequence[Any] | None) -> NoReturn:
    wanted = TensorType(declared_element(value.type), None if shape is None else tuple(shape))
    illegal(op, f"the {what} must have the type {wanted}", f"it is declared as {value.type}")


def takes_sizes(op: Op, first: int, sizes: Sequence[Any] | None) -> None:
    given = len(op.operands) - first
    if sizes is not None and given != (wanted := sum(size is None for size in sizes)):
        illegal(op, f"the number of size operands is {wanted}, one for each open size", f"it is {given}")


def sum_of_sizes(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else sum(size or 0 for size in sizes)


def product_of_sizes(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else prod(size or 0 for size in sizes)
