"""Shape inference for the convolutions (D105645, D140503), under every mix of static and dynamic sizes.

A rule casts the op's result to the inferred type, which is legal only if every static size in it is right.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tosa_verify import DYNAMIC, Condition, Formula, RuleBuilder, Tensor, rule, tensor, trunc_div, where, wrap
from tosa_verify.proofs.operands import Convolution, Operands, any_convolution, any_transpose_conv2d

OPS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d")
# Assigns a value to a C++ variable.
Store = Callable[[Formula], Formula]


class Dim(NamedTuple):
    """A dimension of a type: `size` if it is static, else `?`."""

    static: Condition
    size: Formula

    def or_else(self, other: Dim) -> Dim:
        return Dim(self.static | other.static, where(self.static, self.size, other.size))


def unbounded(value: Formula) -> Formula:
    return value


def int32_t(value: Formula) -> Formula:
    return wrap(value, 32)


def type_of(r: RuleBuilder, name: str, value: Tensor) -> list[Dim]:
    return [Dim(r.flag(f"{name}_{axis}_static"), size) for axis, size in enumerate(value.shape)]


def bias_channels(r: RuleBuilder, op: Operands, may_broadcast: bool) -> Dim:
    """What the bias tells of the output channels. One of size 1 tells nothing, if it may broadcast."""
    (bias,) = type_of(r, "bias", op.bias)
    return Dim(bias.static & (bias.size != 1), bias.size) if may_broadcast else bias


def declare(
    r: RuleBuilder, result: Tensor, shape: Sequence[Dim], out_shape: Sequence[Dim] = ()
) -> tuple[Tensor, Tensor]:
    for name, dim in zip(["N", *["OD", "OH", "OW"][5 - len(shape) :], "OC"], shape, strict=True):
        r.formula(name, dim.size)
    if out_shape:
        shape = [given.or_else(dim) for given, dim in zip(out_shape, shape, strict=True)]
    return result, tensor.cast(result, [where(dim.static, dim.size, DYNAMIC) for dim in shape])


def window_size(source: Convolution, axis: int, input: Dim, weight: Dim, store: Store) -> Dim:
    input_size = store(store(input.size) + source.pad[2 * axis] + source.pad[2 * axis + 1])
    filter_size = store((store(weight.size) - 1) * source.dilation[axis] + 1)
    unstrided = store(input_size - filter_size + 1)
    return Dim(input.static & weight.static, trunc_div(store(unstrided - 1), source.stride[axis]) + 1)


def infer_convolution(
    r: RuleBuilder, source: Convolution, op_name: str, store: Store, may_broadcast: bool
) -> tuple[Tensor, Tensor]:
    op = source.operands
    input, weight = type_of(r, "input", op.input), type_of(r, "weight", op.weight)
    if op_name == "depthwise_conv2d":
        kernel, input_channels, multiplier = weight[:2], input[3].or_else(weight[2]), weight[3]
        product = store(store(input_channels.size) * store(multiplier.size))
        channels = Dim(input_channels.static & multiplier.static, product)
    else:
        kernel, channels = weight[1:-1], weight[0]
    sizes = [window_size(source, axis, input[1 + axis], taps, store) for axis, taps in enumerate(kernel)]
    return declare(
        r, source.result, [input[0], *sizes, channels.or_else(bias_channels(r, op, may_broadcast))]
    )


def infer_transposed(r: RuleBuilder, store: Store, may_broadcast: bool) -> tuple[Tensor, Tensor]:
    source = any_transpose_conv2d(r, "f32")
    op, pad, stride = source.operands, source.out_pad, source.stride
    input, weight = type_of(r, "input", op.input), type_of(r, "weight", op.weight)
    shape = [input[0]]
    for axis in (0, 1):
        image, kernel = input[1 + axis], weight[1 + axis]
        size = (store(image.size) - 1) * stride[axis] + pad[2 * axis] + pad[2 * axis + 1] + store(kernel.size)
        shape.append(Dim(image.static & kernel.static, store(size)))
    return declare(r, source.result, [*shape, weight[0].or_else(bias_channels(r, op, may_broadcast))])


def infer(
    r: RuleBuilder, op: str, store: Store = unbounded, may_broadcast: bool = True
) -> tuple[Tensor, Tensor]:
    if op == "transpose_conv2d":
        return infer_transposed(r, store, may_broadcast)
    return infer_convolution(r, any_convolution(r, op, "f32"), op, store, may_broadcast)


@rule("shape/conv2d")
def conv2d(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """The inferred shape, with wide intermediates and no channel count from a bias of size 1."""
    return infer(r, "conv2d")


@rule("shape/conv3d")
def conv3d(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """As shape/conv2d, on three spatial axes."""
    return infer(r, "conv3d")


@rule("shape/depthwise_conv2d")
def depthwise_conv2d(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """As shape/conv2d, with C * M output channels, where C comes from the input or else from the weight."""
    return infer(r, "depthwise_conv2d")


@rule("shape/transpose_conv2d", expect={"1.0": "proved", "0.30": "refuted"})
def transpose_conv2d(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """The size formula after D140503, which adds all four pads."""
    return infer(r, "transpose_conv2d")


@rule("shape/channels-from-bias", expect="refuted", cases={"op": OPS}, spec="1.0")
def channels_from_bias(r: RuleBuilder, op: str) -> tuple[Tensor, Tensor]:
    """Where the weight leaves the channel count open, the bias gives it, even a broadcast one of size 1."""
    return infer(r, op, may_broadcast=False)


@rule("shape/int32", expect="refuted", cases={"op": OPS}, spec="1.0")
def int32(r: RuleBuilder, op: str) -> tuple[Tensor, Tensor]:
    """Sizes pass through int32_t variables, as in D105645."""
    return infer(r, op, int32_t)


@rule("shape/int32-in-range", cases={"op": OPS}, spec="1.0")
def int32_in_range(r: RuleBuilder, op: str) -> tuple[Tensor, Tensor]:
    """With wrapping, int32_t is right as long as (OH - 1) * stride, or a transposed OH, or C * M is below 2**31."""
    if op == "transpose_conv2d":
        result, inferred = infer_transposed(r, int32_t, may_broadcast=True)
        critical = list(result.shape[1:3])
    else:
        source = any_convolution(r, op, "f32")
        result, inferred = infer_convolution(r, source, op, int32_t, may_broadcast=True)
        critical = [(size - 1) * step for size, step in zip(result.shape[1:-1], source.stride, strict=True)]
    if op == "depthwise_conv2d":
        critical.append(result.shape[3])
    r.assume(*(value < 2**31 for value in critical))
    return result, inferred


def infer_from_two_pads(r: RuleBuilder, far_sides_uncropped: bool) -> tuple[Tensor, Tensor]:
    """D105645's op had dilation, and two pads that crop: they are -out_pad_top and -out_pad_left."""
    dilation = r.integers("dilation_y dilation_x")
    source = any_transpose_conv2d(r, "f32", dilation)
    op, (top, bottom, left, right) = source.operands, source.out_pad
    r.assume(top <= 0, left <= 0)
    if far_sides_uncropped:
        r.assume(bottom == 0, right == 0)
    input, weight = type_of(r, "input", op.input), type_of(r, "weight", op.weight)
    shape = [input[0]]
    for axis, padding in enumerate([-top, -left]):
        image, kernel = input[1 + axis], weight[1 + axis]
        dilated = (kernel.size - 1) * dilation[axis] + 1
        shape.append(
            Dim(image.static & kernel.static, (image.size - 1) * source.stride[axis] - padding + dilated)
        )
    shape.append(weight[0].or_else(bias_channels(r, op, may_broadcast=True)))
    # What the op's out_shape attribute states comes first; in a legal op it is the true size.
    return declare(r, source.result, shape, type_of(r, "out_shape", source.result))


@rule("shape/two-pads", expect="refuted", spec="1.0", extensions=["dilation"])
def two_pads(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """D105645's transposed formula knows the top and left pads only."""
    return infer_from_two_pads(r, far_sides_uncropped=False)


@rule("shape/two-pads-near-sides", spec="1.0", extensions=["dilation"])
def two_pads_near_sides(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """D105645's transposed formula is right when the bottom and right pads are 0."""
    return infer_from_two_pads(r, far_sides_uncropped=True)
