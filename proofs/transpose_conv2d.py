"""The two decompositions in LLVM's TosaDecomposeTransposeConv.cpp, step for step."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify import (
    Formula,
    RuleBuilder,
    Tensor,
    maximum,
    minimum,
    rule,
    tosa,
    trunc_div,
    trunc_rem,
    where,
)
from tosa_verify.proofs.operands import FLOAT_AND_QUANTISED, TransposeConv, any_transpose_conv2d


def as_padded_conv2d(r: RuleBuilder, source: TransposeConv, conv_pad: Sequence[Formula]) -> Tensor:
    r.assume(source.stride[0] == 1, source.stride[1] == 1)
    op = source.operands
    weight = tosa.reverse(op.weight, axis=1)
    weight = tosa.reverse(weight, axis=2)
    return tosa.conv2d(op.input, weight, op.bias, pad=conv_pad, stride=source.stride, **op.zero_points)


@rule("transpose_conv2d/unit-stride", cases=FLOAT_AND_QUANTISED)
def unit_stride(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """With both strides 1: a conv2d with the kernel reversed and the input padded."""
    source = any_transpose_conv2d(r, dtype)
    _, kernel_height, kernel_width, _ = source.operands.weight.shape
    pad = source.out_pad
    conv_pad = [
        r.formula("conv_pad_top", kernel_height - 1 + pad[0]),
        r.formula("conv_pad_bottom", kernel_height - 1 + pad[1]),
        r.formula("conv_pad_left", kernel_width - 1 + pad[2]),
        r.formula("conv_pad_right", kernel_width - 1 + pad[3]),
    ]
    return source.result, as_padded_conv2d(r, source, conv_pad)


def interleaved_phases(r: RuleBuilder, source: TransposeConv) -> Tensor:
    """The output before out_pad and bias: one small convolution for each phase of the stride, interleaved."""
    op, stride = source.operands, source.stride
    r.assume((stride[0] != 1) | (stride[1] != 1))
    batch = op.input.shape[0]
    channels, height, width, input_channels = op.weight.shape

    # Grow the kernel to a multiple of the stride.
    odd_rows, odd_columns = trunc_rem(height, stride[0]), trunc_rem(width, stride[1])
    rows = r.formula("weight_pad_bottom", where(odd_rows != 0, stride[0] - odd_rows, 0))
    columns = r.formula("weight_pad_right", where(odd_columns != 0, stride[1] - odd_columns, 0))
    weight = tosa.pad(op.weight, [0, 0, 0, rows, 0, columns, 0, 0], op.weight_zp)

    # Each phase of the kernel becomes output channels of its own.
    taps_y, taps_x = trunc_div(weight.shape[1], stride[0]), trunc_div(weight.shape[2], stride[1])
    weight = tosa.reshape(weight, [channels, taps_y, stride[0], taps_x, stride[1], input_channels])
    weight = tosa.transpose(weight, [2, 4, 0, 1, 3, 5])
    weight = tosa.reshape(weight, [channels * stride[0] * stride[1], taps_y, taps_x, input_channels])
    weight = tosa.reverse(weight, axis=1)
    weight = tosa.reverse(weight, axis=2)

    padded = tosa.pad(op.input, [0, 0, taps_y - 1, taps_y - 1, taps_x - 1, taps_x - 1, 0, 0], op.input_zp)
    zero_bias = tosa.const(0, [channels * stride[0] * stride[1]], op.bias.dtype)
    conv = tosa.conv2d(padded, weight, zero_bias, **op.zero_points)

    # Depth to space.
    _, conv_height, conv_width, _ = conv.shape
    conv = tosa.reshape(conv, [batch, conv_height, conv_width, stride[0], stride[1], channels])
    conv = tosa.transpose(conv, [0, 1, 3, 2, 4, 5])
    return tosa.reshape(conv, [batch, conv_height * stride[0], conv_width * stride[1], channels])


def add_bias(result: Tensor, bias: Tensor) -> Tensor:
    return tosa.add(result, tosa.reshape(bias, [1, 1, 1, bias.shape[0]]))


@rule("transpose_conv2d/strided", cases=FLOAT_AND_QUANTISED)
def strided(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """With a stride above 1: interleave the phases, then slice off a negative out_pad and add a positive one."""
    source = any_transpose_conv2d(r, dtype)
    pad, (_, out_height, out_width, _) = source.out_pad, source.result.shape
    conv = interleaved_phases(r, source)
    batch, height, width, channels = conv.shape

    slice_top = r.formula("slice_top", maximum(0, -pad[0]))
    slice_left = r.formula("slice_left", maximum(0, -pad[2]))
    pad_top = r.formula("pad_top", maximum(0, pad[0]))
    pad_left = r.formula("pad_left", maximum(0, pad[2]))
    slice_height = r.formula("slice_height", minimum(height - slice_top, out_height - pad_top))
    slice_width = r.formula("slice_width", minimum(width - slice_left, out_width - pad_left))
    result = tosa.slice(conv, [0, slice_top, slice_left, 0], [batch, slice_height, slice_width, channels])

    pad_bottom = r.formula("pad_bottom", out_height - pad_top - slice_height)
    pad_right = r.formula("pad_right", out_width - pad_left - slice_width)
    result = tosa.pad(result, [0, 0, pad_top, pad_bottom, pad_left, pad_right, 0, 0])
    return source.result, add_bias(result, source.operands.bias)
