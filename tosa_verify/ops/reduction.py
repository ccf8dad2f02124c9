"""Reductions along an axis."""

from __future__ import annotations

from tosa_verify.ir import element_type
from tosa_verify.ops.context import Context, Index, Tensor, defines
from tosa_verify.ops.pooling import selection
from tosa_verify.symbolic.terms import ONE, Expr


@defines("tosa.reduce_sum", "tosa.reduce_max", "tosa.reduce_min", "tosa.reduce_any", "tosa.reduce_all")
def reduce(context: Context) -> Tensor:
    (source,) = context.operands
    name, math = context.op.name.removeprefix("tosa.reduce_"), context.arithmetic()
    context.same_element(source)
    context.insist("the op suits its type", (context.element.bits == 1) == (name in ("any", "all")))
    if context.element.kind == "uint":
        context.signed(context.element)
    axis = context.axis(source.rank)
    kind = selection(context, name) if name in ("max", "min") else {"any": "max", "all": "min"}.get(name)
    box = context.box([source.shape[axis]])

    def element(index: Index) -> Expr:
        value = source.at(*index[:axis], *box, *index[axis + 1 :])
        if kind is not None:
            return math.extremum(kind, box, value, math.neutral(kind, math.operand(value)))
        wide = context.arithmetic(element_type("f32")) if context.element.name == "bf16" else math
        return wide.sum(box, math.convert(value, wide))

    return context.result((*source.shape[:axis], ONE, *source.shape[axis + 1 :]), element)
