"""The lowerings of conv2d, conv3d and depthwise_conv2d in LLVM's TosaToLinalgNamed.cpp."""

from __future__ import annotations

from tosa_verify import Formula, RuleBuilder, Tensor, arith, linalg, rule, tensor, tosa, wrap
from tosa_verify.proofs.lowering import (
    apply_pad,
    bias_index,
    broadcast_bias,
    filled,
    identity,
    result_sizes,
    zero_point_operands,
)
from tosa_verify.proofs.operands import FLOAT_AND_QUANTISED, Convolution, any_convolution


def conv_output_dim(source: Convolution, axis: int) -> Formula:
    """getConvOutputDim, in arithmetic on index: 64 bits that wrap, and an unsigned division."""
    padded = source.operands.input.shape[1 + axis] + source.pad[2 * axis] + source.pad[2 * axis + 1]
    dilated = source.dilation[axis] * (source.kernel[axis] - 1) + 1
    return wrap(wrap(padded - dilated, 64, signed=False) // source.stride[axis] + 1, 64)


def output_shape(r: RuleBuilder, source: Convolution, channels: Formula) -> list[Formula]:
    names = ["OD", "OH", "OW"][-len(source.kernel) :]
    spatial = [r.formula(name, conv_output_dim(source, axis)) for axis, name in enumerate(names)]
    return result_sizes(r, source.result, [source.operands.input.shape[0], *spatial, channels])


def convolve(
    r: RuleBuilder, source: Convolution, name: str, weight: Tensor, init: Tensor, plain: bool = False
) -> Tensor:
    op = source.operands
    input = apply_pad(r, op.input, source.pad, op.input_zp)
    zero_points = zero_point_operands(r, input.dtype == "i8" and not plain, op.input_zp, op.weight_zp)
    return linalg.named(
        f"{name}_q" if zero_points else name,
        [input, weight, *zero_points],
        init,
        strides=source.stride,
        dilations=source.dilation,
    )


@rule("linalg/conv2d", cases=FLOAT_AND_QUANTISED)
def conv2d(r: RuleBuilder, dtype: str, plain: bool = False) -> tuple[Tensor, Tensor]:
    """Pad with the zero point, broadcast the bias, and accumulate onto it with the kernel as it is (FHWC)."""
    source = any_convolution(r, "conv2d", dtype)
    op = source.operands
    init = broadcast_bias(op.bias, output_shape(r, source, channels=op.weight.shape[0]))
    return source.result, convolve(r, source, "conv_2d_nhwc_fhwc", op.weight, init, plain)


def with_filters_last(r: RuleBuilder, source: Convolution, name: str, plain: bool) -> Tensor:
    op = source.operands
    weight = tosa.transpose(op.weight, [*range(1, len(op.weight.shape)), 0])
    init = broadcast_bias(op.bias, output_shape(r, source, op.weight.shape[0]))
    return convolve(r, source, name, weight, init, plain)


@rule("linalg/conv2d-hwcf", cases=FLOAT_AND_QUANTISED)
def conv2d_hwcf(r: RuleBuilder, dtype: str, plain: bool = False) -> tuple[Tensor, Tensor]:
    """As linalg/conv2d, with the kernel transposed to HWCF."""
    source = any_convolution(r, "conv2d", dtype)
    return source.result, with_filters_last(r, source, "conv_2d_nhwc_hwcf", plain)


@rule("linalg/conv3d", cases=FLOAT_AND_QUANTISED)
def conv3d(r: RuleBuilder, dtype: str, plain: bool = False) -> tuple[Tensor, Tensor]:
    """As linalg/conv2d on three spatial axes, with the kernel transposed to DHWCF."""
    source = any_convolution(r, "conv3d", dtype)
    return source.result, with_filters_last(r, source, "conv_3d_ndhwc_dhwcf", plain)


@rule("linalg/depthwise_conv2d", cases=FLOAT_AND_QUANTISED)
def depthwise_conv2d(r: RuleBuilder, dtype: str, plain: bool = False) -> tuple[Tensor, Tensor]:
    """Convolve into [N, OH, OW, C, M], collapse the last two axes, and add the bias."""
    source = any_convolution(r, "depthwise_conv2d", dtype)
    op = source.operands
    _, _, channels, multiplier = op.weight.shape
    shape = output_shape(r, source, channels * multiplier)
    zeros = filled(0, [*shape[:3], channels, multiplier], op.bias.dtype)
    conv = convolve(r, source, "depthwise_conv_2d_nhwc_hwcm", op.weight, zeros, plain)
    conv = tensor.collapse_shape(conv, [[0], [1], [2], [3, 4]])
    add = arith.addi if dtype == "i8" else arith.addf
    return source.result, linalg.generic(
        [op.bias, conv],
        tensor.empty(shape, op.bias.dtype),
        [lambda n, y, x, c: bias_index(op.bias, c), identity, identity],
        lambda bias, value, _: add(bias, value),
    )


LOWERINGS = {
    each.name.removeprefix("linalg/"): each for each in (conv2d, conv2d_hwcf, conv3d, depthwise_conv2d)
}


@rule("linalg/convolution-plain-i8", cases={"lowering": tuple(LOWERINGS)})
def plain_i8(r: RuleBuilder, lowering: str) -> tuple[Tensor, Tensor]:
    """LLVM 22 takes the plain named op for integers whose zero points are both 0."""
    source, lowered = LOWERINGS[lowering].function(r, "i8", plain=True)
    return source, lowered


@rule("linalg/conv2d-channels-from-input", expect="refuted")
def channels_from_input(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """inferDynamicDimsForConv reads a dynamic output channel count from the input, not from the weight."""
    source = any_convolution(r, "conv2d", "f32")
    op = source.operands
    init = broadcast_bias(op.bias, output_shape(r, source, channels=op.input.shape[3]))
    return source.result, convolve(r, source, "conv_2d_nhwc_fhwc", op.weight, init)


@rule("linalg/conv2d-bias-by-channel", expect={"1.0": "refuted", "0.30": "proved"})
def bias_by_channel(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """The bias is indexed by the channel even if its size is 1."""
    source = any_convolution(r, "conv2d", "f32")
    op = source.operands
    empty = tensor.empty(output_shape(r, source, op.weight.shape[0]), "f32")
    init = linalg.generic([op.bias], empty, [lambda n, y, x, c: [c], identity], lambda value, _: value)
    return source.result, convolve(r, source, "conv_2d_nhwc_fhwc", op.weight, init)
