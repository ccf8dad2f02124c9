"""Ops whose shapes and conditions are modelled but whose elements are not: a pass may retype them."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ops.context import Context, Index, Tensor, defines
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import all_of, eq, ge, le, lt
from tosa_verify.symbolic.terms import ONE, Expr

SHAPE_ONLY = tuple(
    f"tosa.{name}" for name in ("argmax", "gather", "reduce_product", "rescale", "resize", "table")
)


def _shaped(context: Context, shape: Sequence[Expr]) -> Tensor:
    def element(_: Index) -> Expr:
        context.unsupported("the values that this op computes are not modelled")

    return context.result(shape, element)


@defines("tosa.rescale", "tosa.table")
def same_shape(context: Context) -> Tensor:
    return _shaped(context, context.operands[0].shape)


@defines("tosa.argmax", "tosa.reduce_product")
def along_axis(context: Context) -> Tensor:
    shape = context.operands[0].shape
    axis = context.axis(len(shape))
    return _shaped(
        context, (*shape[:axis], *([] if context.op.name == "tosa.argmax" else [ONE]), *shape[axis + 1 :])
    )


@defines("tosa.gather")
def gather(context: Context) -> Tensor:
    values, indices = context.operands
    context.ranks(values=(values, 3), indices=(indices, 2))
    context.require("both operands have one batch size", eq(values.shape[0], indices.shape[0]))
    return _shaped(context, (*indices.shape, values.shape[2]))


@defines("tosa.resize")
def resize(context: Context) -> Tensor:
    (source,) = context.operands
    context.ranks(input=(source, 4))
    scale, offsets, borders = (
        context.sizes("scale", 4),
        context.sizes("offset", 2),
        context.sizes("border", 2),
    )
    outputs = []
    for axis, letter in enumerate("yx"):
        size, (up, down) = source.shape[1 + axis], scale[2 * axis : 2 * axis + 2]
        offset, border = offsets[axis], borders[axis]
        context.require(
            f"scale_{letter} is in range", all_of([ge(up, 1), le(up, 2048), ge(down, 1), lt(down, up * 16)])
        )
        context.require(f"offset_{letter} is in range", all_of([ge(offset, -up), lt(offset, up * 16)]))
        context.require(f"border_{letter} is in range", all_of([ge(border, up * -16), lt(border, up)]))
        steps, left_over = divide((size - 1) * up - offset + border, down, positive=True)
        context.require(f"the scaled size divides exactly ({letter})", eq(left_over, 0))
        context.require(f"sizes are below 16384 ({letter})", all_of([lt(size, 16384), lt(steps + 1, 16384)]))
        outputs.append(steps + 1)
    return _shaped(context, (source.shape[0], *outputs, source.shape[3]))
