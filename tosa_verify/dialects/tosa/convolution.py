"""Convolutions: sums of products of an input and a weight, each less its zero point."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import (
    ACC_TYPE,
    ANY_FLOATS,
    DRAFT,
    FLOATS,
    FP8,
    UP_TO_16_BITS,
    combinations,
    for_each,
    integer_list,
    single_port,
    type_table,
)
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import FLAG, REDUCES, Attribute, AttributeKind, tensor_port
from tosa_verify.ir.spec import CROPPING_OUT_PAD, DILATION, MIXED_FLOATS, WHOLE_BIAS
from tosa_verify.numeric.kernel import Kernel, Pull, dense_by_pulling
from tosa_verify.numeric.leeway import all_finite
from tosa_verify.numeric.numerics import Array, ArrayIndex, peak
from tosa_verify.numeric.poison import is_marked, mark, split, worst
from tosa_verify.numeric.site import Site
from tosa_verify.numeric.windows import ArrayWindow, accumulator_type, sliding_window, transposed_window
from tosa_verify.ops.context import Context
from tosa_verify.ops.reducing import checked_sum
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.ops.window import AXES, Window, windows
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import Open, Term, sort_of, test
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import all_of, any_of, below, eq, ge, gt, ite
from tosa_verify.symbolic.terms import ONE, TRUE, ZERO, Cond, Expr

family = Family("tosa")


# --- Signatures


# Editions before 1.0 gave the accumulator's type to the result.
_CONVOLUTIONS = type_table(
    "in_t weight_t bias_t out_t acc_t",
    f"i8,i8,i32,i32,i32 i8,i4,i32,i32,i32 i16,i8,i48,i48,i48 {for_each(FP8, '*,*,f16,f16,f16')} "
    "f16,f16,f16,f16,f16 f16,f16,f16,f16,f32 bf16,bf16,bf16,bf16,f32 f32,f32,f32,f32,f32",
    "f16,f16,f32,f32,f32 bf16,bf16,f32,f32,f32",
)

_FULLY_CONNECTED = type_table(
    "in_t weight_t bias_t out_t",
    f"i8,i8,i32,i32 i8,i4,i32,i32 i16,i8,i48,i48 {for_each(FLOATS, '*,*,*,*')}",
    "f16,f16,f32,f32 bf16,bf16,f32,f32",
)


def _declare(names: str, rank: int, **attributes: Attribute) -> None:
    operands = (
        tensor_port("input", "in_t", rank=rank),
        tensor_port("weight", "weight_t", rank=rank),
        tensor_port("bias", "bias_t", rank=1),
        single_port("input_zp", "in_t"),
        single_port("weight_zp", "weight_t"),
    )
    results = [tensor_port("output", "out_t", rank=rank)]
    table = _CONVOLUTIONS if "acc_type" in attributes else _FULLY_CONNECTED
    family.declare(names, operands, results, REDUCES, table, regions=(), rule=None, since=None, **attributes)


for _names, _axes in (("conv2d depthwise_conv2d", 2), ("conv3d", 3)):
    _declare(
        _names,
        _axes + 2,
        pad=integer_list(2 * _axes),
        stride=integer_list(_axes),
        dilation=integer_list(_axes),
        acc_type=ACC_TYPE,
        local_bound=FLAG.optional,
    )
_declare(
    "transpose_conv2d",
    4,
    out_pad=integer_list(4),
    stride=integer_list(2),
    acc_type=ACC_TYPE,
    local_bound=FLAG.optional,
    out_shape=Attribute(AttributeKind.SIZES, length=4).optional,
    dilation=integer_list(2).optional,  # needs the extension of that name
)
_declare("fully_connected", 2)
family.revise(
    DRAFT,
    "conv2d conv3d transpose_conv2d",
    [
        *combinations(UP_TO_16_BITS, UP_TO_16_BITS, "f16", "f16", "bf16 f32"),
        *combinations(ANY_FLOATS, ANY_FLOATS, "f32", "f32", "f32"),
    ],
    # Arm's tools allow these.
    tolerated=[
        *combinations(UP_TO_16_BITS, UP_TO_16_BITS, "bf16", "bf16", "bf16 f32"),
        *combinations(UP_TO_16_BITS, UP_TO_16_BITS, "f16", "f16", "f16"),
    ],
)
family.revise(DRAFT, "depthwise_conv2d", [(name, name, "f32", "f32", "f32") for name in FP8.split()])
family.mark("conv2d conv3d transpose_conv2d", Role.CONVOLUTION)
family.mark("depthwise_conv2d", Role.DEPTHWISE_CONVOLUTION)
family.mark("fully_connected", Role.SUM)


# --- Symbolic meanings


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
    if context.spec.has(WHOLE_BIAS):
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


@family.meaning("tosa.conv2d", "tosa.conv3d")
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


@family.meaning("tosa.depthwise_conv2d")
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
        if context.spec.has(CROPPING_OUT_PAD):
            context.require(f"{name} >= 0", ge(pad, 0))
        else:
            context.require(f"{name} > -{'KH' if position < 2 else 'KW'}", gt(pad, -spans[position // 2]))
        context.limit(name, pad)
    return [-pad for pad in pads] if context.spec.has(CROPPING_OUT_PAD) else pads


@family.meaning("tosa.transpose_conv2d")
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


@family.meaning("tosa.fully_connected")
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


# --- Numpy kernels


class Products:
    """Sums of (left - its zero point) * (right - its zero point). The zero points are the last operands."""

    def __init__(self, site: Site, names: tuple[str, str]) -> None:
        site.no_unsigned()
        left, right = site.elements[:2]
        self.site = site
        mixes = left.is_float and site.context.spec.has(MIXED_FLOATS)
        self.accumulator = site.attributes.get("acc_type", site.result) if mixes else accumulator_type(site)
        if mixes:
            site.types_hold(all(t.is_float for t in (right, self.accumulator, site.result)), "all are floats")
        elif left.is_float:
            site.types_hold(left == right, f"{names[0]} and {names[1]} have one float type")
            site.types_hold(
                site.result in (left, self.accumulator), "the result has the input's type or acc_type"
            )
        else:
            site.types_hold(right.is_integer, f"{names[0]} and {names[1]} are both integers")
            site.equal("the result type", site.result, "acc_type", self.accumulator)
        self.read_left_zero = site.zero_point(-2, f"{names[0]}_zp", left)
        self.read_right_zero = site.zero_point(-1, f"{names[1]}_zp", right)

    def _in_accumulator(self, values: Array) -> Array:
        """A float factor is rounded to an accumulator that does not hold it."""
        return self.site.numerics.store(values, self.accumulator) if self.accumulator.is_float else values

    @property
    def has_leeway(self) -> bool:
        return self.site.leeway is not None and self.accumulator.is_float

    def bounded(
        self, add: Callable[[Array, Array], Array], operands: Sequence[Array], *, whole: bool
    ) -> Array:
        """All that the source may give for the float sums of `add`. The operands are `whole` or gathered."""
        assert self.site.leeway is not None
        left, right, *biases = operands[:-2]
        zeros, causes = self.site.whole(operands[-2:])
        self.read_left_zero(zeros[0])
        self.read_right_zero(zeros[1])
        finite, bias = whole and all_finite(biases), biases[0] if biases else None
        bounds = self.site.leeway.sum(
            add, (left, right), self.accumulator, finite_operands=finite, start=bias
        )
        return mark(bounds, causes)

    def factors(self, operands: tuple[Array, ...], terms: int) -> tuple[Array, Array] | None:
        """Both factors, in a type in which `terms` products may be summed in any order, if there is one."""
        if self.accumulator.is_float:
            self.site.meets("order")
        if any(map(is_marked, operands)):
            return None
        left, right = map(self._in_accumulator, operands[:2])
        zeros = self.read_left_zero(operands[-2]), self.read_right_zero(operands[-1])
        bound = 0
        if not self.accumulator.is_float:
            bound = terms * (_magnitude(left) + abs(zeros[0])) * (_magnitude(right) + abs(zeros[1]))
        dtype = self.site.numerics.unordered_dtype(self.accumulator, bound)
        return None if dtype is None else (_centred(left, zeros[0], dtype), _centred(right, zeros[1], dtype))

    def ordered(self, operands: Sequence[Array], real: Array | bool = True) -> Array:
        """The sum over all axes but the first of gathered factors, and the bias if there is one.

        Only `real` terms count.
        """
        site, numerics = self.site, self.site.numerics
        extent = np.broadcast_shapes(operands[0].shape, operands[1].shape)

        def rows(terms: Array) -> Array:
            return np.broadcast_to(np.where(real, terms, 0), extent).reshape(extent[0], -1)

        if self.has_leeway:
            return self.bounded(lambda left, right: rows(left * right).sum(axis=-1), operands, whole=False)
        (left, left_causes), (right, right_causes), *biases = map(split, operands[:-2])
        zeros, causes = site.whole(operands[-2:])
        dtype = np.float64 if self.accumulator.is_float else np.int64
        left = _centred(self._in_accumulator(left), self.read_left_zero(zeros[0]), dtype)
        right = _centred(self._in_accumulator(right), self.read_right_zero(zeros[1]), dtype)
        terms = left * right if self.accumulator.is_float else numerics.store(left * right, self.accumulator)
        if left_causes.any() or right_causes.any():
            causes = worst(causes, rows(worst(left_causes, right_causes)).max(axis=-1))
        causes = worst(causes, *(bias_causes for _, bias_causes in biases))
        site.must_be_settled(causes)
        total = numerics.ordered_sum(site.op, rows(terms), self.accumulator)
        return mark(self.with_bias(total, biases[0][0]) if biases else total, causes)

    def with_bias(self, total: Array, bias: Array) -> Array:
        """`total` has the accumulator's type."""
        site = self.site
        if site.result.is_float and site.result != self.accumulator and site.meets("early_bias").early_bias:
            return site.store(site.numerics.add(site.op, total, bias, self.accumulator))
        return site.numerics.add(site.op, site.store(total), bias, site.result)


def _magnitude(values: Array) -> int:
    return 128 if values.itemsize == 1 else peak(values)


def _centred(values: Array, zero: int, dtype: type[np.number[Any]]) -> Array:
    centred = values.astype(dtype)
    if zero:
        centred -= zero
    return centred


@family.kernel(
    "tosa.conv2d", "tosa.conv3d", "tosa.depthwise_conv2d", "tosa.transpose_conv2d", "tosa.fully_connected"
)
def plan_convolution(site: Site) -> Kernel:
    """fully_connected is the convolution that has no spatial axis."""
    rank = {"fully_connected": 2, "conv3d": 5}.get(site.mnemonic, 4)
    depthwise = site.mnemonic == "depthwise_conv2d"
    batch, *sizes, channels = site.ranked(0, "input", rank)
    weight_shape = site.ranked(1, "weight", rank)
    (biases,) = site.ranked(2, "bias", 1)
    products = Products(site, ("input", "weight"))
    site.equal("the bias type", site.elements[2], "the result type", site.result)
    site.equal("the weight's input channels", weight_shape[2 if depthwise else -1], "the input's", channels)
    multiplier = weight_shape[3] if depthwise else 1
    filters = channels * multiplier if depthwise else weight_shape[0]
    broadcasts = not site.context.spec.has(WHOLE_BIAS)
    if biases != filters and not (broadcasts and biases == 1):
        site.illegal("BC == OC or BC == 1" if broadcasts else "BC == OC", f"BC = {biases} and OC = {filters}")
    window = _window(site, tuple(sizes), weight_shape[:2] if depthwise else weight_shape[1:-1])
    shape = (batch, *window.outputs, filters)
    if "out_shape" in site.attributes:
        declared = site.integers("out_shape", rank)
        if any(size not in (None, computed) for size, computed in zip(declared, shape, strict=True)):
            site.illegal(f"out_shape is the computed shape {list(shape)}", f"out_shape = {list(declared)}")
    terms = window.reach * (1 if depthwise else channels)

    def convolve(image: Array, weight: Array) -> Array:
        if multiplier > 1:
            image = image.repeat(multiplier, axis=-1)
        total, matrices = np.zeros(shape, image.dtype), weight.transpose(*range(1, rank), 0)
        for tap, outputs, inputs in window.slices():
            part = image[inputs]
            if depthwise:
                total[outputs] += part * weight[tap].reshape(-1)
            else:
                total[outputs] += (part.reshape(-1, channels) @ matrices[tap]).reshape(
                    *part.shape[:-1], filters
                )
        return total

    def dense(*operands: Array) -> Array:
        if products.has_leeway and window.has_few_taps:
            return products.bounded(convolve, operands, whole=True)
        factors = products.factors(operands, terms) if window.has_few_taps else None
        if factors is None:
            return dense_by_pulling(kernel, operands)
        total = site.numerics.store_sum(convolve(*factors), products.accumulator)
        return products.with_bias(total, operands[2])

    def pull(index: ArrayIndex) -> Pull:
        taps, inputs, real = window.taps(index[1:-1])
        filter_index = window.per_point(index[-1])
        if depthwise:
            channel, copy = np.divmod(filter_index, multiplier)
            weight_index = (*taps, channel, copy)
        else:
            channel = np.arange(channels)
            weight_index = (filter_index, *taps, channel)
        image_index = (window.per_point(index[0]), *inputs, channel)
        operands = yield [image_index, weight_index, (index[-1] % biases,), ..., ...]
        return products.ordered(operands, real)

    kernel = Kernel(shape, dense, pull, terms)
    return kernel


def _window(site: Site, sizes: tuple[int, ...], kernel: tuple[int, ...]) -> ArrayWindow:
    if site.mnemonic == "transpose_conv2d":
        return transposed_window(site, sizes, kernel)
    return sliding_window(site, sizes, kernel) if sizes else ArrayWindow(())
