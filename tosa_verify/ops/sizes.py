"""The sizes that an op takes from its operands or its type, as formulas."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ir import TensorType
from tosa_verify.ops.context import Context
from tosa_verify.ops.tensors import Tensor
from tosa_verify.symbolic.terms import Expr, lift


def completed(context: Context, sizes: Sequence[Expr | None], operands: Sequence[Tensor]) -> list[Expr]:
    """Each open entry takes the next operand."""
    context.expect(
        "there is one operand for each dynamic entry", len(operands) == sum(s is None for s in sizes)
    )
    given = map(context.integer, operands)
    return [next(given) if size is None else size for size in sizes]


def computed_sizes(context: Context, sizes: Sequence[Expr | None], operands: Sequence[Tensor]) -> list[Expr]:
    found = completed(context, sizes, operands)
    if any(size.reads for size in found):
        context.unsupported("a size that depends on data is not modelled")
    return found


def declared_formulas(context: Context) -> list[Expr | None]:
    declared = context.op.results[0].type
    if not isinstance(declared, TensorType) or declared.shape is None:
        context.unsupported("an unranked result is not modelled")
    return [None if size is None else lift(size) for size in declared.shape]
