"""Matrix products. `matmul_t` takes its second matrix transposed."""

from __future__ import annotations

from tosa_verify.ir.spec import BROADCAST_BATCHES
from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.convolution import Contraction
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.scalar.terms import Term
from tosa_verify.symbolic.logic import any_of, eq, ite
from tosa_verify.symbolic.terms import ONE, TRUE, Expr


def _batch(context: Context, a: Tensor, b: Tensor) -> list[Expr]:
    """The sizes of the result's axes but for the last two. An operand with fewer has sizes of 1 in front."""
    if not context.spec.has(BROADCAST_BATCHES):
        context.ranks(a=(a, 3), b=(b, 3))
        context.require("both operands have one batch size", eq(a.shape[0], b.shape[0]))
        return [a.shape[0]]
    context.expect("a and b have rank >= 2", min(a.rank, b.rank) >= 2)
    rank, sizes = max(a.rank, b.rank), []
    for left, right in zip(*((ONE,) * (rank - x.rank) + x.shape[:-2] for x in (a, b)), strict=True):
        context.require(
            "the batch sizes are equal or 1", any_of([eq(left, right), eq(left, 1), eq(right, 1)])
        )
        same = right is ONE or context.setting.holds(eq(left, right))
        sizes.append(left if same else ite(eq(left, 1), right, left))
    return sizes


@defines("tosa.matmul", "tosa.matmul_t")
def matmul(context: Context) -> Tensor:
    a, b = context.operands[:2]
    batch, contraction = _batch(context, a, b), Contraction(context, ("a_zp", "b_zp"))
    transposed = context.op.name == "tosa.matmul_t"
    depth, columns = reversed(b.shape[-2:]) if transposed else b.shape[-2:]
    context.require(f"columns of a == {'columns' if transposed else 'rows'} of b", eq(a.shape[-1], depth))
    extents = context.reducing(a.shape[-1:])
    # For each operand and each of its batch axes, whether it may be 1 where the result's is not.
    may_broadcast = {
        operand: [
            context.spec.has(BROADCAST_BATCHES) and not context.setting.holds(eq(size, full))
            for size, full in zip(operand.shape[:-2], batch[len(batch) + 2 - operand.rank :], strict=True)
        ]
        for operand in (a, b)
    }

    def matrix(operand: Tensor, index: Index) -> Index:
        axes = zip(index[-operand.rank : -2], operand.shape, may_broadcast[operand], strict=False)
        return tuple(ite(eq(size, 1), 0, i) if broadcasts else i for i, size, broadcasts in axes)

    def element(index: Index) -> Term:
        (along,), (row, column) = box(extents, index), index[-2:]
        in_b = (column, along) if transposed else (along, column)
        return contraction.sum((along,), TRUE, (*matrix(a, index), row, along), (*matrix(b, index), *in_b))

    return context.result((*batch, a.shape[-2], columns), element)
