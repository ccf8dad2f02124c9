"""Convolutions: sums of products of an input and a weight, each less its zero point."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ir.spec import DILATION, MIXED_FLOATS
from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.reduction import checked_sum
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.ops.window import AXES, Window, windows
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import Open, Term, sort_of, test
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import all_of, any_of, below, eq, ge, gt, ite
from tosa_verify.symbolic.terms import ONE, TRUE, ZERO, Cond, Expr


class Contraction:
    """The types and zero points of such an op, and its sum."""

    def __init__(self, context: Context, names: tuple[str, str] = ("input_zp", "weight_zp")) -> None:
        self._context = context
        self._operands = left, right = context.operands[:2]
        result = context.element
        accumulator = context.attributes.get("acc_type", result)  # local_bound only tightens the tolerance
        types = (left.element, right.element, accumulator, result)
        context.signed(*types)
        if result.is_float and context.spec.has(MIXED_FLOATS):
            agree = all(t.is_float for t in types)
            if agree and not build.covers(sort_of(accumulator), context.sort):
                context.unsupported("an accumulator that does not hold the result's type is not modelled")
        elif result.is_float:
            agree = all(t.is_float for t in types) and left.element == right.element
            agree = (
                agree
                and build.covers(sort_of(accumulator), left.sort)
                and result in (left.element, accumulator)
            )
        else:
            agree = all(t.is_integer for t in types) and accumulator == result and result.bits >= 32
        context.expect("input, weight, accumulator and result types fit together", agree)
        self._accumulator = sort_of(accumulator)
        self._zero_points = [
            context.zero_point(name, zero_point, operand.element)
            for name, zero_point, operand in zip(names, context.operands[-2:], self._operands, strict=True)
        ]

    def sum(self, taps: Index, inside: Cond, left: Index, right: Index, bias: Term | None = None) -> Term:
        context, wide, factors = self._context, self._accumulator, []
        for operand, index, zero_point in zip(self._operands, (left, right), self._zero_points, strict=True):
            factors.append(
                build.sub(build.convert(operand.at(*index), wide), build.convert(zero_point(), wide))
            )
        products = build.branch(test(inside), build.mul(*factors), 0)

        def total(start: Term | None, number: int) -> Term:
            # An implementation may multiply the weight by the padding, or leave those taps out.
            padded = None if inside is TRUE else 1
            added = context.in_any_order(build.summation(taps, products, start), number, padded=padded)
            return build.convert(checked_sum(context, added), context.sort)

        early = total(None if bias is None else build.convert(bias, wide), 0)
        is_late = context.choice(Open.LATE_BIAS) if wide is not context.sort else None
        if bias is None or is_late is None or context.simplify(bias).number == 0:
            return early
        return build.select(is_late, build.add(total(None, 1), bias), early)


def _bias(context: Context, channels: Expr) -> Tensor:
    """The bias, as a tensor with one element for each output channel."""
    bias = context.operands[2]
    context.ranks(bias=(bias, 1))
    context.expect("the bias has the result's element type", bias.element == context.element)
    (size,) = bias.shape
    if context.spec.version == "0.30":
        context.require("bias size == output channels", eq(size, channels))
        return bias
    context.require("bias size == output channels, or 1", any_of([eq(size, channels), eq(size, 1)]))
    if context.setting.holds(eq(size, channels)):
        return bias
    return Tensor((channels,), bias.element, lambda index: bias.at(ite(eq(size, 1), 0, index[0])))


def _taps(axes: Sequence[Window], outputs: Index, taps: Index) -> tuple[list[Expr], Cond]:
    """The input position under each tap, and whether it lies inside the input."""
    positions = [axis.position(output, tap) for axis, output, tap in zip(axes, outputs, taps, strict=True)]
    return positions, all_of(below(at, axis.size) for at, axis in zip(positions, axes, strict=True))


@defines("tosa.conv2d", "tosa.conv3d")
def convolution(context: Context) -> Tensor:
    source, weight = context.operands[:2]
    rank = 4 if context.op.name == "tosa.conv2d" else 5
    context.ranks(input=(source, rank), weight=(weight, rank))
    contraction = Contraction(context)
    context.require("input channels == weight channels", eq(source.shape[-1], weight.shape[-1]))
    axes = windows(context, source.shape[1:-1], weight.shape[1:-1], pool=False)
    bias = _bias(context, weight.shape[0])
    extents = context.reducing(weight.shape[1:])

    def element(index: Index) -> Term:
        taps = box(extents, index)
        positions, inside = _taps(axes, index[1:-1], taps[:-1])
        return contraction.sum(
            taps, inside, (index[0], *positions, taps[-1]), (index[-1], *taps), bias.at(index[-1])
        )

    return context.result((source.shape[0], *(axis.output for axis in axes), weight.shape[0]), element)


@defines("tosa.depthwise_conv2d")
def depthwise_conv2d(context: Context) -> Tensor:
    source, weight = context.operands[:2]
    context.ranks(input=(source, 4), weight=(weight, 4))
    contraction = Contraction(context)
    channels, multiplier = weight.shape[2:]
    context.require("input channels == weight channels", eq(source.shape[3], channels))
    axes = windows(context, source.shape[1:3], weight.shape[:2], pool=False)
    bias = _bias(context, channels * multiplier)
    extents = context.reducing(weight.shape[:2])

    def element(index: Index) -> Term:
        channel, copy = divide(index[3], multiplier, positive=True)
        taps = box(extents, index)
        positions, inside = _taps(axes, index[1:3], taps)
        return contraction.sum(
            taps, inside, (index[0], *positions, channel), (*taps, channel, copy), bias.at(index[3])
        )

    return context.result((source.shape[0], *(axis.output for axis in axes), channels * multiplier), element)


def _out_pads(context: Context, spans: Sequence[Expr]) -> list[Expr]:
    """What each side adds to the output. Spec 0.30 counts what it takes away."""
    pads = context.sizes("out_pad", 4)
    for position, pad in enumerate(pads):
        name = f"out_pad_{AXES[1 + position // 2][1 + position % 2]}"
        if context.spec.version == "0.30":
            context.require(f"{name} >= 0", ge(pad, 0))
        else:
            context.require(f"{name} > -{'KH' if position < 2 else 'KW'}", gt(pad, -spans[position // 2]))
        context.limit(name, pad)
    return [-pad for pad in pads] if context.spec.version == "0.30" else pads


@defines("tosa.transpose_conv2d")
def transpose_conv2d(context: Context) -> Tensor:
    source, weight = context.operands[:2]
    context.ranks(input=(source, 4), weight=(weight, 4))
    contraction = Contraction(context)
    context.require("input channels == weight channels", eq(source.shape[3], weight.shape[3]))
    sizes, kernels, strides, dilations = (
        source.shape[1:3],
        weight.shape[1:3],
        context.sizes("stride", 2),
        [ONE, ONE],
    )
    if "dilation" in context.op.attributes:
        if DILATION not in context.spec.extensions:
            context.unsupported("the specification gives this op no dilation")
        dilations = context.sizes("dilation", 2)
    for letter, kernel, stride, dilation in zip("yx", kernels, strides, dilations, strict=True):
        context.require(f"stride_{letter} >= 1", ge(stride, 1))
        if dilation is not ONE:
            context.require(f"dilation_{letter} >= 1", ge(dilation, 1))
        context.limit(f"stride_{letter}", stride)
        context.limit(f"kernel_{letter}", kernel)
    spans = [(kernel - 1) * dilation + 1 for kernel, dilation in zip(kernels, dilations, strict=True)]
    pads = _out_pads(context, spans)
    outputs = [(sizes[a] - 1) * strides[a] + pads[2 * a] + pads[2 * a + 1] + spans[a] for a in (0, 1)]
    shape = (source.shape[0], *outputs, weight.shape[0])
    if "out_shape" in context.op.attributes:
        for axis, size in enumerate(context.open_sizes("out_shape", 4)):
            if size is not None:
                context.require(f"out_shape has the computed size (axis {axis})", eq(size, shape[axis]))
    bias = _bias(context, weight.shape[0])
    # Summing over input positions, or with a unit stride over taps, needs no division by the stride.
    over_taps = [stride is ONE for stride in strides]
    extents = context.reducing([*(kernels[a] if over_taps[a] else sizes[a] for a in (0, 1)), weight.shape[3]])

    def element(index: Index) -> Term:
        along, positions, taps, inside = box(extents, index), [], [], []
        for a in (0, 1):
            offset = index[1 + a] - pads[2 * a]
            if over_taps[a]:
                position, tap, left_over = offset - along[a] * dilations[a], along[a], ZERO
            else:
                position = along[a]
                tap, left_over = divide(offset - position * strides[a], dilations[a], positive=True)
            positions.append(position)
            taps.append(tap)
            inside += [below(position, sizes[a]), below(tap, kernels[a]), eq(left_over, 0)]
        left, right = (index[0], *positions, along[2]), (index[3], *taps, along[2])
        return contraction.sum(along, all_of(inside), left, right, bias.at(index[3]))

    return context.result(shape, element)


@defines("tosa.fully_connected")
def fully_connected(context: Context) -> Tensor:
    source, weight = context.operands[:2]
    context.ranks(input=(source, 2), weight=(weight, 2))
    contraction = Contraction(context)
    context.require("input channels == weight channels", eq(source.shape[1], weight.shape[1]))
    bias = _bias(context, weight.shape[0])
    extents = context.reducing(weight.shape[1:])

    def element(index: Index) -> Term:
        along = box(extents, index)
        return contraction.sum(along, TRUE, (index[0], *along), (index[1], *along), bias.at(index[1]))

    return context.result((source.shape[0], weight.shape[0]), element)
