"""How a frontend turns a framework's padding into the out_pad of transpose_conv2d."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tosa_verify import Condition, Formula, RuleBuilder, Tensor, maximum, rule, tosa, trunc_div
from tosa_verify.proofs import frameworks
from tosa_verify.proofs.frameworks import Layer, any_layer, any_output_padding

SIDES = ("top", "bottom", "left", "right")
TFLITE_PADDINGS = {"padding": ("SAME", "VALID")}


class Mapping(NamedTuple):
    """A framework's result, the out_pad that stands for its padding, and exactly when that is legal."""

    layer: Layer
    result: Tensor
    out_pad: list[Formula]
    precondition: Condition


def transpose_conv2d(layer: Layer, out_pad: Sequence[Formula]) -> Tensor:
    op = layer.operands
    return tosa.transpose_conv2d(
        op.input, op.weight, op.bias, out_pad=out_pad, stride=layer.stride, **op.zero_points
    )


def in_one_op(r: RuleBuilder, layer: Layer, out_pad: Sequence[Formula]) -> Tensor:
    named = [r.formula(f"out_pad_{side}", pad) for side, pad in zip(SIDES, out_pad, strict=True)]
    return layer.in_own_layout(transpose_conv2d(layer, named))


def with_slice(layer: Layer, out_pad: Sequence[Formula]) -> Tensor:
    """out_pad only extends, and a slice does the cropping."""
    conv = transpose_conv2d(layer, [maximum(pad, 0) for pad in out_pad])
    top, bottom, left, right = (maximum(-pad, 0) for pad in out_pad)
    batch, height, width, channels = conv.shape
    size = [batch, height - top - bottom, width - left - right, channels]
    return layer.in_own_layout(tosa.slice(conv, [0, top, left, 0], size))


def under_precondition(r: RuleBuilder, mapping: Mapping) -> tuple[Tensor, Tensor]:
    r.assume(mapping.precondition)
    return mapping.result, in_one_op(r, mapping.layer, mapping.out_pad)


def from_pytorch(r: RuleBuilder) -> Mapping:
    layer = any_layer(r, channels_first=True)
    padding, extra = r.integers("padding_y padding_x", 0), any_output_padding(r, layer)
    out_pad = [-padding[0], extra[0] - padding[0], -padding[1], extra[1] - padding[1]]
    precondition = (padding[0] < layer.kernel[0]) & (padding[1] < layer.kernel[1])
    return Mapping(layer, frameworks.pytorch(layer, padding, extra), out_pad, precondition)


@rule("frontend/pytorch", spec="1.0")
def pytorch(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """out_pad is -padding, then output_padding - padding, provided that padding < K."""
    return under_precondition(r, from_pytorch(r))


@rule("frontend/pytorch-slice", spec="1.0")
def pytorch_slice(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """With a slice for the crop, for any padding."""
    layer, result, out_pad, _ = from_pytorch(r)
    return result, with_slice(layer, out_pad)


@rule("frontend/pytorch-symmetric-crop", expect="refuted", spec="1.0")
def pytorch_symmetric_crop(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """A net crop is split evenly between the sides, whatever output_padding is (llvm/torch-mlir#4650)."""
    layer, result, out_pad, _ = from_pytorch(r)
    height, width = out_pad[0] + out_pad[1], out_pad[2] + out_pad[3]
    r.assume(height <= 0, width <= 0)
    top, left = trunc_div(height, 2), trunc_div(width, 2)
    return result, with_slice(layer, [top, height - top, left, width - left])


def from_onnx(r: RuleBuilder, auto_pad: str = "NOTSET") -> Mapping:
    layer = any_layer(r, channels_first=True)
    (kernel_y, kernel_x), extra = layer.kernel, any_output_padding(r, layer)
    if auto_pad == "NOTSET":
        pads = r.integers("y_begin x_begin y_end x_end", 0)
    else:
        pads = frameworks.onnx_auto_pads(layer, auto_pad, extra)
    out_pad = [-pads[0], extra[0] - pads[2], -pads[1], extra[1] - pads[3]]
    begins = (pads[0] < kernel_y) & (pads[1] < kernel_x)
    ends = (pads[2] < kernel_y + extra[0]) & (pads[3] < kernel_x + extra[1])
    return Mapping(layer, frameworks.onnx(layer, pads, extra), out_pad, begins & ends)


@rule("frontend/onnx", spec="1.0")
def onnx(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """out_pad is -begin, then output_padding - end, provided that begin < K and end < K + output_padding."""
    return under_precondition(r, from_onnx(r))


@rule("frontend/onnx-slice", spec="1.0")
def onnx_slice(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """With a slice for the crop, for any pads."""
    layer, result, out_pad, _ = from_onnx(r)
    return result, with_slice(layer, out_pad)


@rule("frontend/onnx-same", cases={"auto_pad": ("SAME_UPPER", "SAME_LOWER")}, spec="1.0")
def onnx_same(r: RuleBuilder, auto_pad: str) -> tuple[Tensor, Tensor]:
    """The pads that auto_pad computes always meet the precondition."""
    layer, result, out_pad, _ = from_onnx(r, auto_pad)
    return result, in_one_op(r, layer, out_pad)


def tflite_out_pad(layer: Layer, crop: Sequence[Formula], output_size: Sequence[Formula]) -> list[Formula]:
    return [pad for a in (0, 1) for pad in (-crop[a], output_size[a] + crop[a] - layer.full_size[a])]


def from_tflite(r: RuleBuilder, padding: str) -> Mapping:
    layer, size = any_layer(r, channels_first=False), r.sizes("OH OW")
    crop = frameworks.tflite_crop(layer, padding, size)
    y, x = ((layer.input_size[a] - 1) * layer.stride[a] < size[a] + crop[a] for a in (0, 1))
    return Mapping(layer, frameworks.tflite(layer, padding, size), tflite_out_pad(layer, crop, size), y & x)


@rule("frontend/tflite", cases=TFLITE_PADDINGS, spec="1.0")
def tflite(r: RuleBuilder, padding: str) -> tuple[Tensor, Tensor]:
    """out_pad is -crop, then whatever gives the output size, provided that (IH - 1) * stride < OH + crop."""
    return under_precondition(r, from_tflite(r, padding))


@rule("frontend/tflite-slice", cases=TFLITE_PADDINGS, spec="1.0")
def tflite_slice(r: RuleBuilder, padding: str) -> tuple[Tensor, Tensor]:
    """With a slice for the crop, for any output size."""
    layer, result, out_pad, _ = from_tflite(r, padding)
    return result, with_slice(layer, out_pad)


def from_tensorflow(r: RuleBuilder, padding: str, dtype: str) -> tuple[Layer, Tensor, list[Formula]]:
    layer, size = any_layer(r, channels_first=False, dtype=dtype), r.sizes("OH OW")
    forward = frameworks.tflite_forward_size(layer, padding, size)
    r.assume(*(layer.input_size[a] == forward[a] for a in (0, 1)))
    crop = [maximum(layer.full_size[a] - size[a], 0) // 2 for a in (0, 1)]
    return layer, frameworks.tflite(layer, padding, size), tflite_out_pad(layer, crop, size)


@rule("frontend/tflite-consistent", cases=TFLITE_PADDINGS, spec="1.0")
def tflite_consistent(r: RuleBuilder, padding: str, dtype: str = "i8") -> tuple[Tensor, Tensor]:
    """If the input has the size that TensorFlow requires, the crop is half the excess, with no precondition."""
    layer, result, out_pad = from_tensorflow(r, padding, dtype)
    return result, in_one_op(r, layer, out_pad)


@rule("frontend/tflite-old-sign", expect="refuted", spec="1.0")
def tflite_old_sign(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """The crop is passed as a positive out_pad, as spec 0.30 had it.

    tensorflow/tensorflow#62213 proposed the fix, and #61892 made it.
    """
    layer, result, out_pad = from_tensorflow(r, "SAME", "f32")
    r.assume(*(pad <= 0 for pad in out_pad))
    return result, in_one_op(r, layer, [-pad for pad in out_pad])
