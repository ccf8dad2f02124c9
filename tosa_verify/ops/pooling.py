"""max_pool2d and avg_pool2d. Padding takes no part in either."""

from __future__ import annotations

from collections.abc import Callable

from tosa_verify.ir import ElementType
from tosa_verify.ops.arithmetic import covers
from tosa_verify.ops.context import Context, Index, Tensor, defines
from tosa_verify.ops.scaling import apply_scale, reciprocal_scale
from tosa_verify.ops.window import Window, windows
from tosa_verify.symbolic.integers import maximum, minimum, whole, wrap
from tosa_verify.symbolic.logic import all_of, below, ite
from tosa_verify.symbolic.terms import ZERO, Cond, Expr, product


def selection(context: Context, direction: str) -> str:
    """The kind of `max` or `min` that the op's nan_mode asks for."""
    return direction + ("num" if context.choice("nan_mode", "PROPAGATE", "IGNORE") == "IGNORE" else "")


def _pool(context: Context, reduce: Callable[[Index, Expr, Cond, Expr], Expr]) -> Tensor:
    """`reduce` gets the taps, the element under a tap, whether it is a real one, and how many are."""
    source = context.operands[0]
    context.ranks(input=(source, 4))
    context.same_element(source)
    kernels = context.sizes("kernel", 2)
    axes = windows(context, source.shape[1:3], kernels, pool=True)
    box = context.box(kernels)

    def overlap(axis: Window, output: Expr) -> Expr:
        start = axis.position(output, ZERO)
        # A pad is smaller than the kernel, so no window is empty: the maximum only tells the solver so.
        return whole(maximum(1, minimum(start + axis.kernel, axis.size) - maximum(start, 0)))

    def element(index: Index) -> Expr:
        positions = [axes[a].position(index[1 + a], box[a]) for a in (0, 1)]
        inside = all_of(below(positions[a], axes[a].size) for a in (0, 1))
        count = product(overlap(axes[a], index[1 + a]) for a in (0, 1))
        return reduce(box, source.at(index[0], *positions, index[3]), inside, count)

    return context.result((source.shape[0], axes[0].output, axes[1].output, source.shape[3]), element)


@defines("tosa.max_pool2d")
def max_pool2d(context: Context) -> Tensor:
    kind, arithmetic = selection(context, "max"), context.arithmetic()

    def reduce(box: Index, value: Expr, inside: Cond, _: Expr) -> Expr:
        value = arithmetic.operand(value)
        start = arithmetic.neutral(kind, value)
        return arithmetic.extremum(kind, box, ite(inside, value, start), start)

    return _pool(context, reduce)


@defines("tosa.avg_pool2d")
def avg_pool2d(context: Context) -> Tensor:
    element, accumulator = context.element, context.op.attributes["acc_type"]
    if not isinstance(accumulator, ElementType) or accumulator.kind == "other":
        context.unsupported(f"acc_type = {accumulator} is not modelled")
    context.signed(element)
    if element.is_float:
        context.insist("acc_type holds the input type", accumulator.is_float and covers(accumulator, element))
    else:
        context.insist("acc_type is i32 for integers", accumulator.name == "i32" and element.bits <= 32)
    input_zp = context.zero_point("input_zp", context.operands[1], element)
    output_zp = context.zero_point("output_zp", context.operands[2], element)
    arithmetic = context.arithmetic(accumulator)

    def reduce(box: Index, value: Expr, inside: Cond, count: Expr) -> Expr:
        count = wrap(count, 32)
        summed = arithmetic.sum(box, ite(inside, context.arithmetic().convert(value, arithmetic), 0))
        if element.is_float:
            return arithmetic.mul(summed, arithmetic.reciprocal(count))
        scaled = apply_scale(arithmetic.settle(summed - count * input_zp), *reciprocal_scale(count), False)
        low, high = element.limits
        return minimum(high, maximum(low, arithmetic.settle(scaled + output_zp)))

    return _pool(context, reduce)
