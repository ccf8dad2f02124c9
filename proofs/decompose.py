"""The decompositions of a convolution with a 1x1 kernel and unit strides, in --tosa-optional-decompositions."""

from __future__ import annotations

from tosa_verify import Formula, RuleBuilder, Tensor, rule, tosa
from tosa_verify.proofs.operands import FLOAT_AND_QUANTISED, Convolution, any_convolution
from tosa_verify.proofs.transpose_conv2d import add_bias


def pointwise(r: RuleBuilder, op_name: str, dtype: str) -> Convolution:
    source = any_convolution(r, op_name, dtype)
    r.assume(*(size == 1 for size in (*source.kernel, *source.stride)))
    return source


def as_fully_connected(source: Convolution, input: Tensor) -> Tensor:
    op = source.operands
    batch, height, width, input_channels = input.shape
    channels = op.weight.shape[0]
    rows = tosa.reshape(input, [batch * height * width, input_channels])
    weight = tosa.reshape(op.weight, [channels, input_channels])
    product = tosa.fully_connected(rows, weight, op.bias, **op.zero_points)
    return tosa.reshape(product, [batch, height, width, channels])


@rule("decompose/conv2d", cases=FLOAT_AND_QUANTISED)
def conv2d(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """Pad with the zero point, and make each pixel a row of a fully_connected."""
    source = pointwise(r, "conv2d", dtype)
    padded = tosa.pad(source.operands.input, [0, 0, *source.pad, 0, 0], source.operands.input_zp)
    return source.result, as_fully_connected(source, padded)


@rule("decompose/conv2d-drops-pad", expect="refuted")
def conv2d_drops_pad(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """LLVM 15 leaves the padding out."""
    source = pointwise(r, "conv2d", "f32")
    return source.result, as_fully_connected(source, source.operands.input)


def centred(value: Tensor, zero_point: Formula | int) -> Tensor:
    """An integer operand in the result's type, less its zero point."""
    if value.dtype != "i8":
        return value
    return tosa.sub(tosa.cast(value, "i32"), tosa.const(zero_point, [1] * len(value.shape), "i32"))


def as_mul(source: Convolution, pad_dtype: str) -> Tensor:
    op = source.operands
    input = centred(tosa.reshape(op.input, [*op.input.shape, 1]), op.input_zp)
    input = tosa.pad(input, [0, 0, *source.pad, 0, 0, 0, 0], tosa.const(0, [1], pad_dtype))
    weight = tosa.reshape(centred(op.weight, op.weight_zp), [1, *op.weight.shape])
    return add_bias(tosa.reshape(tosa.mul(input, weight), source.result.shape), op.bias)


@rule("decompose/depthwise_conv2d", cases=FLOAT_AND_QUANTISED)
def depthwise_conv2d(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """Subtract the zero points, pad with 0, and multiply [N, H, W, C, 1] by [1, 1, 1, C, M]."""
    source = pointwise(r, "depthwise_conv2d", dtype)
    return source.result, as_mul(source, pad_dtype=source.result.dtype)


@rule("decompose/depthwise_conv2d-pad-type", expect="refuted")
def depthwise_conv2d_pad_type(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """LLVM 22 pads the widened input with a value of the type that it had before."""
    source = pointwise(r, "depthwise_conv2d", "i8")
    return source.result, as_mul(source, pad_dtype="i8")
