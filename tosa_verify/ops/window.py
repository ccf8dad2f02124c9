"""The sliding window that convolutions and pools share."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.frozen import frozen
from tosa_verify.ir.spec import INEXACT_DIVISION
from tosa_verify.ops.context import Context
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import eq, ge, lt
from tosa_verify.symbolic.terms import ONE, Expr

# The letter of each spatial axis and the names of its two sides.
AXES = (("d", "d0", "d1"), ("y", "top", "bottom"), ("x", "left", "right"))


@frozen
class Window:
    """One spatial axis."""

    size: Expr
    kernel: Expr
    stride: Expr
    dilation: Expr
    pad_before: Expr
    output: Expr

    def position(self, output: Expr, tap: Expr) -> Expr:
        return output * self.stride - self.pad_before + tap * self.dilation


def windows(context: Context, sizes: Sequence[Expr], kernels: Sequence[Expr], *, pool: bool) -> list[Window]:
    count = len(sizes)
    pads, strides = context.sizes("pad", 2 * count), context.sizes("stride", count)
    dilations = [ONE] * count if pool else context.sizes("dilation", count)
    result = []
    for axis, (letter, *sides) in enumerate(AXES[-count:]):
        kernel, stride, dilation = kernels[axis], strides[axis], dilations[axis]
        before, after = pads[2 * axis : 2 * axis + 2]
        extra = ("kernel", kernel) if pool else ("dilation", dilation)
        for name, value in (("stride", stride), extra):
            context.require(f"{name}_{letter} >= 1", ge(value, 1))
        context.limit(f"stride_{letter}", stride)
        context.limit(
            f"kernel_{letter}" if pool else f"dilation_{letter} * kernel_{letter}", kernel * dilation
        )
        for side, pad in zip(sides, (before, after), strict=True):
            context.require(f"pad_{side} >= 0", ge(pad, 0))
            if pool:
                context.require(f"pad_{side} < kernel_{letter}", lt(pad, kernel))
            context.limit(f"pad_{side}", pad)
        travel = sizes[axis] - 1 + before + after - (kernel - 1) * dilation
        context.require(f"the kernel fits the padded input ({letter})", ge(travel, 0))
        steps, left_over = divide(travel, stride, positive=True)
        if INEXACT_DIVISION not in context.spec.extensions:
            context.require(f"stride_{letter} divides the padded input less the kernel", eq(left_over, 0))
        result.append(Window(sizes[axis], kernel, stride, dilation, before, steps + 1))
    return result
