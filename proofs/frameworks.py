"""The transposed convolution as PyTorch, ONNX and TensorFlow Lite define it, without dilation or groups.

Each takes the full convolution, in which input i and tap k meet at i * stride + k, keeps a window of it, and
adds the bias. Where the window reaches past the full convolution, only the bias is there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tosa_verify import Formula, RuleBuilder, Tensor, maximum, tosa, trunc_div
from tosa_verify.proofs.operands import Operands
from tosa_verify.proofs.transpose_conv2d import add_bias


@dataclass(frozen=True)
class Layer:
    """A layer's operands, transposed to TOSA's layout, and its stride."""

    operands: Operands
    stride: list[Formula]
    channels_first: bool

    @property
    def input_size(self) -> Sequence[Formula]:
        return self.operands.input.shape[1:3]

    @property
    def kernel(self) -> Sequence[Formula]:
        return self.operands.weight.shape[1:3]

    @property
    def full_size(self) -> list[Formula]:
        return [(self.input_size[a] - 1) * self.stride[a] + self.kernel[a] for a in (0, 1)]

    def in_own_layout(self, result: Tensor) -> Tensor:
        return tosa.transpose(result, [0, 3, 1, 2]) if self.channels_first else result

    def window(self, begin: Sequence[Formula], size: Sequence[Formula]) -> Tensor:
        op = self.operands
        no_bias = tosa.const(0, op.bias.shape, op.bias.dtype)
        full = tosa.transpose_conv2d(op.input, op.weight, no_bias, stride=self.stride, **op.zero_points)
        before = [maximum(0, -begin[a]) for a in (0, 1)]
        after = [maximum(0, begin[a] + size[a] - self.full_size[a]) for a in (0, 1)]
        extended = tosa.pad(full, [0, 0, before[0], after[0], before[1], after[1], 0, 0])
        start = [0, begin[0] + before[0], begin[1] + before[1], 0]
        kept = tosa.slice(extended, start, [full.shape[0], *size, full.shape[3]])
        return self.in_own_layout(add_bias(kept, op.bias))


def any_layer(r: RuleBuilder, channels_first: bool, dtype: str = "f32") -> Layer:
    n, ih, iw, ic, oc, kh, kw = r.sizes("N IH IW IC OC KH KW")
    if channels_first:
        input = tosa.transpose(r.tensor("input", [n, ic, ih, iw], dtype), [0, 2, 3, 1])
        weight = tosa.transpose(r.tensor("weight", [ic, oc, kh, kw], dtype), [1, 2, 3, 0])
    else:
        input, weight = r.tensor("input", [n, ih, iw, ic], dtype), r.tensor("weight", [oc, kh, kw, ic], dtype)
    bias = r.tensor("bias", [oc], "i32" if dtype == "i8" else dtype)
    op = Operands(input, weight, bias, r.zero_point("input_zp", dtype), r.zero_point("weight_zp", dtype))
    return Layer(op, r.sizes("stride_y stride_x"), channels_first)


def any_output_padding(r: RuleBuilder, layer: Layer) -> list[Formula]:
    output_padding = r.integers("output_padding_y output_padding_x", 0)
    r.assume(*(output_padding[a] < layer.stride[a] for a in (0, 1)))
    return output_padding


def pytorch(layer: Layer, padding: Sequence[Formula], output_padding: Sequence[Formula]) -> Tensor:
    """ConvTranspose2d crops `padding` from both sides, and extends the far side by `output_padding`."""
    return layer.window(padding, [layer.full_size[a] - 2 * padding[a] + output_padding[a] for a in (0, 1)])


def onnx(layer: Layer, pads: Sequence[Formula], output_padding: Sequence[Formula]) -> Tensor:
    """ConvTranspose crops `pads`, which lists both beginnings and then both ends."""
    size = [layer.full_size[a] + output_padding[a] - pads[a] - pads[2 + a] for a in (0, 1)]
    return layer.window(pads[:2], size)


def onnx_auto_pads(layer: Layer, auto_pad: str, output_padding: Sequence[Formula]) -> list[Formula]:
    """The pads that leave input * stride elements. A negative total is halved downwards, as onnx.reference does."""
    total = [layer.full_size[a] + output_padding[a] - layer.input_size[a] * layer.stride[a] for a in (0, 1)]
    smaller, larger = [t // 2 for t in total], [t - t // 2 for t in total]
    return smaller + larger if auto_pad == "SAME_UPPER" else larger + smaller


def tflite_forward_size(layer: Layer, padding: str, output_size: Sequence[Formula]) -> list[Formula]:
    """The size that a forward convolution makes of the output. TensorFlow requires the input to have it."""
    reach = [1, 1] if padding == "SAME" else layer.kernel
    return [trunc_div(output_size[a] + layer.stride[a] - reach[a], layer.stride[a]) for a in (0, 1)]


def tflite_crop(layer: Layer, padding: str, output_size: Sequence[Formula]) -> list[Formula]:
    """That forward convolution's padding at the top and left."""
    forward = tflite_forward_size(layer, padding, output_size)
    total = [(forward[a] - 1) * layer.stride[a] + layer.kernel[a] - output_size[a] for a in (0, 1)]
    return [maximum(t, 0) // 2 for t in total]


def tflite(layer: Layer, padding: str, output_size: Sequence[Formula]) -> Tensor:
    """TRANSPOSE_CONV is given its output size, and drops what falls outside it."""
    return layer.window(tflite_crop(layer, padding, output_size), output_size)
