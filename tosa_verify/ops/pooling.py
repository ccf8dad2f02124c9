"""max_pool2d and avg_pool2d. Padding takes no part in either."""

from __future__ import annotations

from collections.abc import Callable

from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.elementwise import selection
from tosa_verify.ops.reduction import checked_sum, neutral
from tosa_verify.ops.scaling import clipped, fits_bits, reciprocal_scale, scaled
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.ops.window import Window, windows
from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert
from tosa_verify.scalar.terms import I32, Term, formula, sort_of, test
from tosa_verify.symbolic.integers import maximum, minimum, whole
from tosa_verify.symbolic.logic import all_of, below
from tosa_verify.symbolic.terms import ZERO, Expr, product


def _pool(context: Context, reduce: Callable[[Index, Term, Term, Term], Term]) -> Tensor:
    """`reduce` gets the taps, the element under a tap, whether it is a real one, and how many are."""
    source = context.operands[0]
    context.ranks(input=(source, 4))
    context.same_element(source)
    kernels = context.sizes("kernel", 2)
    axes = windows(context, source.shape[1:3], kernels, pool=True)
    extents = context.reducing(kernels)

    def overlap(axis: Window, output: Expr) -> Expr:
        start = axis.position(output, ZERO)
        # A pad is smaller than the kernel, so no window is empty: the maximum only tells the solver so.
        return whole(maximum(1, minimum(start + axis.kernel, axis.size) - maximum(start, 0)))

    def element(index: Index) -> Term:
        taps = box(extents, index)
        positions = [axes[a].position(index[1 + a], taps[a]) for a in (0, 1)]
        inside = all_of(below(positions[a], axes[a].size) for a in (0, 1))
        count = product(overlap(axes[a], index[1 + a]) for a in (0, 1))
        return reduce(taps, source.at(index[0], *positions, index[3]), test(inside), formula(count, I32))

    return context.result((source.shape[0], axes[0].output, axes[1].output, source.shape[3]), element)


@defines("tosa.max_pool2d", "tosa.max_pool2d_adaptive")
def max_pool2d(context: Context) -> Tensor:
    if context.element.kind != "uint":
        context.signed(context.element)
    kind = selection(context, largest=True)

    def reduce(taps: Index, value: Term, inside: Term, _: Term) -> Term:
        start = neutral(context, kind, value)
        return context.either_zero(build.reduction(kind, taps, build.branch(inside, value, start), start))

    return _pool(context, reduce)


@defines("tosa.avg_pool2d", "tosa.avg_pool2d_adaptive")
def avg_pool2d(context: Context) -> Tensor:
    element, sort, accumulator = context.element, context.sort, sort_of(context.attributes["acc_type"])
    context.signed(element, context.attributes["acc_type"])
    if sort.is_float:
        context.expect(
            "acc_type holds the input type", accumulator.is_float and build.covers(accumulator, sort)
        )
    else:
        context.expect("acc_type is i32 for integers", accumulator is I32)
        if sort.bits > 32:
            context.unsupported("an input that is wider than its accumulator is not modelled")
    input_zp = context.zero_point("input_zp", context.operands[1], element)
    output_zp = context.zero_point("output_zp", context.operands[2], element)

    def reduce(taps: Index, value: Term, inside: Term, count: Term) -> Term:
        total = build.summation(taps, build.branch(inside, convert(value, accumulator), 0))
        if sort.is_float:
            return convert(build.divide(context.in_any_order(total), convert(count, accumulator)), sort)
        centred = checked_sum(context, build.sub(total, build.mul(count, convert(input_zp(), I32))))
        multiplier, shift = reciprocal_scale(count)
        mean = convert(scaled(centred, multiplier, shift), I32)
        if sort.bits > 16:  # the shift is at least 30 more than the bits of the count
            mean = context.checked("the sum fits in `shift` bits", fits_bits(centred, shift), mean)
        return convert(clipped(build.add(mean, convert(output_zp(), I32)), *sort.limits), sort)

    return _pool(context, reduce)
