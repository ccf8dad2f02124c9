"""Convolutions, matrix products and pools."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tosa_verify.dialects.tflite.building import is_one, part, require_rank, same_rank, sizes
from tosa_verify.dialects.tflite.declaring import (
    NUMBERS,
    UINT8_OFFSET,
    Call,
    Way,
    builtin,
    quantization,
    require,
    scale,
    zero_point,
)
from tosa_verify.dialects.tflite.fixed_point import float32
from tosa_verify.dialects.tflite.requantising import activated, reach, requantised
from tosa_verify.rules import arith, tosa
from tosa_verify.rules.builder import Tensor

# For each type of input, the type of the weights and those of the bias.
_OPERAND_TYPES = {
    "float32": ("float32", ("float32",)),
    "int8": ("int8", ("int32",)),
    "uint8": ("uint8", ("int32",)),
    "int16": ("int8", ("int64", "int32")),
}


def _window(size: int, extent: int, stride: int, padding: str) -> tuple[int, int]:
    """The number of outputs on an axis, and by how much their windows exceed it, which may be negative."""
    require(padding in ("SAME", "VALID"), f"the padding {padding} is not known")
    require(stride >= 1 and extent >= 1, "a stride, a dilation or a filter size is not positive")
    outputs = (size + stride - (1 if padding == "SAME" else extent)) // stride
    require(outputs >= 1, "its window is larger than its input")
    return outputs, (outputs - 1) * stride + extent - size


def _fitted(
    x: Tensor, extents: Sequence[int], strides: Sequence[int], padding: str
) -> tuple[Tensor, list[int]]:
    """`x` without the rows and columns that no window reaches, and the padding on each side of it."""
    require_rank(x, 4)
    pads = []
    for axis, extent, stride in zip((1, 2), extents, strides, strict=True):
        size = int(x.shape[axis])
        _, excess = _window(size, extent, stride, padding)
        x = part(x, axis, 0, size + min(excess, 0))
        total = max(excess, 0)
        pads += [total // 2, total - total // 2]
    return x, pads


def _extents(weights: Tensor, dilations: Sequence[int]) -> list[int]:
    require_rank(weights, 4, "filter")
    require(min(dilations) >= 1, "a dilation is not positive")
    return [(int(weights.shape[1 + axis]) - 1) * dilations[axis] + 1 for axis in (0, 1)]


class _Layer:
    """The operands of an op with weights and a bias, and the way from its accumulator to its result."""

    def __init__(
        self, call: Call, positions: tuple[int, int, int], channel_axis: int, bias_type: str
    ) -> None:
        self._call, self._axis = call, channel_axis
        self._input, self._weights = call.input(positions[0]), call.input(positions[1])
        self._bias = dict(enumerate(call.operator.inputs)).get(positions[2])
        self._is_float = self._input.dtype == "float32"
        weights_type, bias_types = _OPERAND_TYPES[self._input.dtype]
        require(
            self._weights.dtype == weights_type,
            f"it has {self._weights.dtype} weights for {self._input.dtype}",
        )
        # FLOAT32 is what the option holds when it is not set.
        named = [self._bias.dtype] if self._bias else []
        named += [bias_type.lower()] if bias_type != "FLOAT32" else []
        require(len(set(named)) <= 1 and set(named) <= set(bias_types), f"its bias is {' and '.join(named)}")
        self._accumulator = named[0] if named else bias_types[0]
        self.input_zp = 0 if self._is_float else zero_point(self._input)
        self.weight_zp = 0 if self._is_float else zero_point(self._weights)
        is_symmetric = self._weights.dtype == "uint8" or self.weight_zp == 0
        require(is_symmetric, "its int8 weights have a zero point, which some kernels ignore")

    def bias(self, given: Tensor | None, channels: int) -> Tensor:
        dtype = {"float32": "f32", "int16": "i48"}.get(self._input.dtype, "i32")
        if given is None:
            return tosa.const(0, [channels], dtype)
        if given.dtype != dtype:
            assert self._bias is not None
            values = self._bias.data
            require(values is not None, "its wide bias is not a constant")
            assert values is not None
            require(-(1 << 46) < values.min() <= values.max() < 1 << 46, "its bias needs more than 47 bits")
            given = tosa.const(values, dtype=dtype)
        require(math.prod(sizes(given)) == channels, f"its bias does not have {channels} elements")
        return given if len(given.shape) == 1 else tosa.reshape(given, [channels])

    def _largest_sum(self) -> int:
        weights, bias = self._weights, self._bias
        if weights.data is None or (bias is not None and bias.data is None):
            return 1 << 31
        centre = quantization(weights).zero_points[0]
        magnitudes = np.moveaxis(np.abs(weights.data.astype(np.int64) - centre), self._axis, 0)
        largest = int(magnitudes.reshape(len(magnitudes), -1).sum(axis=1).max()) * reach(self._input)
        return largest + (
            0 if bias is None or bias.data is None else int(np.abs(bias.data.astype(float)).max())
        )

    def result(self, total: Tensor, activation: str, reference: Way = Way.DOUBLE_ROUNDING) -> Tensor:
        call = self._call
        if self._is_float:
            return activated(total, activation, call)
        scales, largest = quantization(self._weights), self._largest_sum()
        require(
            len(scales.scales) == 1 or scales.axis == self._axis,
            f"its weights have scales on axis {scales.axis}",
        )
        products = [scale(self._input) * each for each in scales.scales]
        if self._input.dtype == "uint8" and reference is not Way.FLOATING_POINT:
            require(len(products) == 1, "its uint8 weights have a scale for each channel")
            products = [float32(products[0])]
        if self._input.dtype == "int16" and self._accumulator == "int32":
            require(largest < 1 << 31, "its 32-bit accumulator may overflow")
            total = arith.trunci(total, "i32")
        factors = [product / scale(call.output) for product in products]
        return activated(
            requantised(total, factors, call.rounding(reference), largest, call.output), activation, call
        )


@builtin("CONV_2D", NUMBERS, "Conv2D")
def conv_2d(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    call: Call,
    padding: str,
    stride_h: int,
    stride_w: int,
    dilation_h_factor: int,
    dilation_w_factor: int,
    fused_activation_function: str,
    quantized_bias_type: str = "FLOAT32",
) -> Tensor:
    layer = _Layer(call, (0, 1, 2), 0, quantized_bias_type)
    strides, dilations = (stride_h, stride_w), (dilation_h_factor, dilation_w_factor)
    x, pads = _fitted(x, _extents(weights, dilations), strides, padding)
    channels, depth = int(weights.shape[0]), int(weights.shape[3])
    groups, left_over = divmod(int(x.shape[3]), depth)
    require(groups and not left_over and channels % groups == 0, "its channels do not divide into groups")
    biases, width = layer.bias(bias, channels), channels // groups
    totals = [
        tosa.conv2d(
            part(x, 3, group * depth, depth),
            part(weights, 0, group * width, width),
            part(biases, 0, group * width, width),
            pad=pads,
            stride=strides,
            dilation=dilations,
            input_zp=layer.input_zp,
            weight_zp=layer.weight_zp,
        )
        for group in range(groups)
    ]
    return layer.result(totals[0] if groups == 1 else tosa.concat(totals, 3), fused_activation_function)


@builtin("DEPTHWISE_CONV_2D", NUMBERS, "DepthwiseConv2D")
def depthwise_conv_2d(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    call: Call,
    padding: str,
    stride_h: int,
    stride_w: int,
    dilation_h_factor: int,
    dilation_w_factor: int,
    depth_multiplier: int,
    fused_activation_function: str,
) -> Tensor:
    """The kernel ignores `depth_multiplier`, and takes it from the shapes."""
    layer = _Layer(call, (0, 1, 2), 3, "FLOAT32")
    strides, dilations = (stride_h, stride_w), (dilation_h_factor, dilation_w_factor)
    x, pads = _fitted(x, _extents(weights, dilations), strides, padding)
    _, height, width, channels = sizes(weights)
    depth = int(x.shape[3])
    total = tosa.depthwise_conv2d(
        x,
        tosa.reshape(weights, [height, width, depth, channels // depth]),
        layer.bias(bias, channels),
        pad=pads,
        stride=strides,
        dilation=dilations,
        input_zp=layer.input_zp,
        weight_zp=layer.weight_zp,
    )
    return layer.result(total, fused_activation_function)


@builtin("TRANSPOSE_CONV", NUMBERS, "TransposeConv", main=2)
def transpose_conv(
    output_shape: Tensor,
    weights: Tensor,
    x: Tensor,
    bias: Tensor | None = None,
    *,
    call: Call,
    padding: str,
    stride_h: int,
    stride_w: int,
    fused_activation_function: str = "NONE",
    quantized_bias_type: str = "FLOAT32",
) -> Tensor:
    """Input i adds to the outputs from `i * stride - before`, where `before` pads the opposite convolution."""
    layer = _Layer(call, (2, 1, 3), 0, quantized_bias_type)
    require_rank(x, 4)
    wanted = call.integers(0, "output shape").ravel().tolist()
    require(len(wanted) == 4, "its output shape does not have four sizes")
    out_pad = []
    for axis, extent, stride in zip((1, 2), _extents(weights, (1, 1)), (stride_h, stride_w), strict=True):
        inputs, excess = _window(wanted[axis], extent, stride, padding)
        require(inputs == int(x.shape[axis]), "its output shape does not fit its input")
        before = max(excess, 0) // 2
        out_pad += [-before, before - excess]
    total = tosa.transpose_conv2d(
        x,
        weights,
        layer.bias(bias, int(weights.shape[0])),
        out_pad=out_pad,
        stride=(stride_h, stride_w),
        input_zp=layer.input_zp,
        weight_zp=layer.weight_zp,
    )
    return layer.result(tosa.reshape(total, wanted), fused_activation_function)


@builtin("FULLY_CONNECTED", NUMBERS, "FullyConnected")
def fully_connected(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    call: Call,
    fused_activation_function: str = "NONE",
    keep_num_dims: bool = False,
    weights_format: str = "DEFAULT",
    asymmetric_quantize_inputs: bool = False,
    quantized_bias_type: str = "FLOAT32",
) -> Tensor:
    """`asymmetric_quantize_inputs` only matters for a float input with integer weights, which is not modelled."""
    require(weights_format == "DEFAULT", f"the weights format {weights_format} is not modelled")
    layer = _Layer(call, (0, 1, 2), 0, quantized_bias_type)
    require_rank(weights, 2, "filter")
    channels, depth = sizes(weights)
    total = tosa.conv2d(
        tosa.reshape(x, [None, 1, 1, depth]),
        tosa.reshape(weights, [channels, 1, 1, depth]),
        layer.bias(bias, channels),
        input_zp=layer.input_zp,
        weight_zp=layer.weight_zp,
    )
    result = layer.result(total, fused_activation_function, Way.FLOATING_POINT)
    return tosa.reshape(result, [*sizes(x)[:-1], channels] if keep_num_dims else [None, channels])


@builtin("BATCH_MATMUL", ("float32", "int8", "int16"), "BatchMatMul")
def batch_matmul(
    a: Tensor,
    b: Tensor,
    *,
    call: Call,
    adj_x: bool = False,
    adj_y: bool = False,
    asymmetric_quantize_inputs: bool = False,
) -> Tensor:
    call.require_same_type(0, 1)
    require(min(len(a.shape), len(b.shape)) >= 2, "an input has rank below 2")
    a, b = same_rank(a, b)
    batch = [n if is_one(m) else m for m, n in zip(sizes(a)[:-2], sizes(b)[:-2], strict=True)]

    def stacked(x: Tensor, is_transposed: bool) -> Tensor:
        *own, rows, columns = sizes(x)
        repeats = [wanted if is_one(size) else 1 for size, wanted in zip(own, batch, strict=True)]
        if not all(map(is_one, repeats)):
            x = tosa.tile(x, [*repeats, 1, 1])
        x = tosa.reshape(x, [math.prod(batch), rows, columns])
        return tosa.transpose(x, [0, 2, 1]) if is_transposed else x

    a, b = stacked(a, adj_x), stacked(b, adj_y)
    if a.dtype == "f32":
        result = tosa.matmul(a, b)
    else:
        left, right = call.input(0), call.input(1)
        total = tosa.matmul(a, b, a_zp=zero_point(left), b_zp=zero_point(right))
        factor = float32(scale(left) * scale(right)) / scale(call.output)
        largest = int(a.shape[2]) * reach(left) * reach(right)
        result = requantised(total, [factor], call.rounding(), largest, call.output)
    return tosa.reshape(result, [*batch, *sizes(result)[1:]])


@builtin("MAX_POOL_2D", NUMBERS, "Pool2D")
def max_pool_2d(
    x: Tensor,
    *,
    call: Call,
    padding: str,
    stride_h: int,
    stride_w: int,
    filter_height: int,
    filter_width: int,
    fused_activation_function: str,
) -> Tensor:
    call.require_same_quantization(0)
    kernel, strides = (filter_height, filter_width), (stride_h, stride_w)
    x, pads = _fitted(x, kernel, strides, padding)
    return activated(
        tosa.max_pool2d(x, kernel=kernel, stride=strides, pad=pads), fused_activation_function, call
    )


@builtin("AVERAGE_POOL_2D", NUMBERS, "Pool2D")
def average_pool_2d(
    x: Tensor,
    *,
    call: Call,
    padding: str,
    stride_h: int,
    stride_w: int,
    filter_height: int,
    filter_width: int,
    fused_activation_function: str,
) -> Tensor:
    """The kernel averages the stored values, whatever the zero point, with ties away from zero.

    TOSA multiplies by a little more than the reciprocal, by at most one part in 2**30. That gives the same
    as long as the excess stays below half of one element's share.
    """
    call.require_same_quantization(0)
    kernel, strides = (filter_height, filter_width), (stride_h, stride_w)
    require(x.dtype == "f32" or math.prod(kernel) < 1 << 14, "its window has 16384 elements or more")
    x, pads = _fitted(x, kernel, strides, padding)
    stored_zero = -UINT8_OFFSET if call.output.dtype == "uint8" else 0
    mean = tosa.avg_pool2d(
        x, kernel=kernel, stride=strides, pad=pads, input_zp=stored_zero, output_zp=stored_zero
    )
    return activated(mean, fused_activation_function, call)
