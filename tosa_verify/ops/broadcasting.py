"""Operands that broadcast against each other, as formulas."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify.ops.context import Context
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar.terms import Term
from tosa_verify.symbolic.integers import maximum
from tosa_verify.symbolic.logic import any_of, eq, ite
from tosa_verify.symbolic.terms import ONE, ZERO, Expr


def _is_free(size: Expr) -> bool:
    """A dynamic size, or what several broadcast to. It is seldom worth asking the solver whether it is 1."""
    return size.atom is not None and size.atom.kind in ("var", "max")


def broadcast(context: Context, operands: Sequence[Tensor], function: Callable[..., Term]) -> Tensor:
    def agree(size: Expr, full: Expr) -> bool:
        return size is full or (
            not (_is_free(size) and _is_free(full)) and context.setting.holds(eq(size, full))
        )

    rank = max(operand.rank for operand in operands)
    if not context.attributes.get("broadcast_ranks"):
        context.expect("all operands have one rank", all(operand.rank == rank for operand in operands))
    shapes = [(ONE,) * (rank - operand.rank) + operand.shape for operand in operands]
    shape = list(shapes[0])
    for other in shapes[1:]:
        for axis, (a, b) in enumerate(zip(shape, other, strict=True)):
            if a is b:
                continue
            context.require(
                f"sizes are equal, or one is 1 (axis {axis})", any_of([eq(a, b), eq(a, 1), eq(b, 1)])
            )
            if a is ONE or (b is not ONE and b.value is not None):
                shape[axis] = b
            elif b is not ONE and a.value is None and not agree(a, b):
                shape[axis] = maximum(a, b)

    def operand_at(operand: Tensor, index: Index) -> Term:
        skipped = rank - operand.rank
        return operand.at(
            *(
                ZERO if size is ONE else i if agree(size, full) else ite(eq(size, 1), 0, i)
                for i, size, full in zip(index[skipped:], operand.shape, shape[skipped:], strict=True)
            )
        )

    return context.result(shape, lambda index: function(*[operand_at(t, index) for t in operands]))
