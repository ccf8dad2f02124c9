"""The programs that an audit gives to the compiler, each stated once with symbols for its parameters.

A size has a name in capitals. Any other parameter belongs to the feature that its name begins with, such as
`stride` for `stride_y`, and the feature is absent when all its parameters are as near to zero as they can be.
A flag is a feature by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from tosa_verify.ir import element_type
from tosa_verify.rules import tosa
from tosa_verify.rules.builder import RuleBuilder, Tensor
from tosa_verify.rules.formula import Formula, Integer, where


@dataclass(frozen=True, slots=True)
class Variant:
    """Element types and modes. A fault is also tried on the `simpler` variant, to see whether it needs this one."""

    name: str
    dtype: str
    simpler: Variant | None = None
    accumulator: str | None = None
    nan_mode: str = "PROPAGATE"

    @property
    def lineage(self) -> tuple[Variant, ...]:
        """From the simplest variant to this one."""
        return (*(self.simpler.lineage if self.simpler else ()), self)


F32 = Variant("f32", "f32")
I8 = Variant("i8", "i8", F32)
F16 = Variant("f16", "f16", F32, "f32")
TYPES = (F32, I8, Variant("i16", "i16", I8), F16, Variant("bf16", "bf16", F16, "f32"))
SUMS = (*TYPES, Variant("f16 summed in f16", "f16", F16, "f16"))
MAXIMA = (*TYPES, Variant("nan_mode IGNORE", "f32", F32, nan_mode="IGNORE"))

# Makes the input of a windowed op from its shape and from the value that padding may hold without effect.
Feed = Callable[[RuleBuilder, list[Formula], str, Integer], Tensor]
_SIDES = {"d": ("d0", "d1"), "y": ("top", "bottom"), "x": ("left", "right")}
_INTEGER_SUMS = {"i8": "i32", "i16": "i48"}


@dataclass(frozen=True, eq=False)
class Program:
    """`axes` names the axes of each input and of the result. Axes of one name count as one cause of a fault."""

    name: str
    build: Callable[[RuleBuilder, Variant], Tensor]
    axes: Mapping[str, str]
    variants: tuple[Variant, ...] = TYPES


def _each(feature: str, suffixes: Any) -> str:
    return " ".join(f"{feature}_{suffix}" for suffix in suffixes)


def _pads(r: RuleBuilder, feature: str, axes: str, low: int | None = 0) -> list[Formula]:
    return r.integers(_each(feature, (side for axis in axes for side in _SIDES[axis])), low)


def _direct(r: RuleBuilder, shape: list[Formula], dtype: str, neutral: Integer) -> Tensor:
    return r.tensor("input", shape, dtype)


def _through_pad(r: RuleBuilder, shape: list[Formula], dtype: str, neutral: Integer) -> Tensor:
    """Only some pads can be merged into the op that follows, so the others are among the choices."""
    value = where(r.flag("other_pad_value"), 1, neutral)
    batch, channels = (where(r.flag(name), 1, 0) for name in ("padded_batch", "padded_channels"))
    padding = [0, batch, *_pads(r, "padding", "yx"), 0, channels]
    batch_size, *spatial, depth = shape
    return tosa.pad(r.tensor("input", [batch_size, *spatial, depth - channels], dtype), padding, value)


def _weighted(
    r: RuleBuilder,
    types: Variant,
    shapes: tuple[list[Formula], list[Formula]],
    channels: Formula,
    feed: Feed = _direct,
) -> dict[str, Any]:
    weight_type = "i8" if types.dtype == "i16" else types.dtype
    input_zp, weight_zp = r.zero_point("zp_input", types.dtype), r.zero_point("zp_weight", weight_type)
    bias_size = where(r.flag("broadcast_bias"), 1, channels)
    return {
        "input": feed(r, shapes[0], types.dtype, input_zp),
        "weight": r.tensor("weight", shapes[1], weight_type),
        "bias": r.tensor("bias", [bias_size], _INTEGER_SUMS.get(types.dtype, types.dtype)),
        "input_zp": input_zp,
        "weight_zp": weight_zp,
    }


def _window(r: RuleBuilder, axes: str) -> dict[str, Any]:
    return {"pad": _pads(r, "pad", axes), "stride": r.sizes(_each("stride", axes))}


def _convolution(r: RuleBuilder, types: Variant, op: str, feed: Feed = _direct) -> Tensor:
    axes, letters = ("dyx", "DHW") if op == "conv3d" else ("yx", "HW")
    window = {**_window(r, axes), "dilation": r.sizes(_each("dilation", axes))}
    kernel = [r.integer(f"K{letter}", 1) for letter in letters]
    depthwise = op == "depthwise_conv2d"
    n, ic, oc = r.sizes("N IC M" if depthwise else "N IC OC")
    shapes = (
        [n, *(r.integer(f"I{letter}", 1) for letter in letters), ic],
        [*kernel, ic, oc] if depthwise else [oc, *kernel, ic],
    )
    operands = _weighted(r, types, shapes, ic * oc if depthwise else oc, feed)
    result: Tensor = getattr(tosa, op)(**operands, **window, acc_type=types.accumulator)
    return result


def _transpose_conv2d(r: RuleBuilder, types: Variant) -> Tensor:
    out_pad, stride = _pads(r, "out_pad", "yx", None), r.sizes("stride_y stride_x")
    kh, kw, n, ic, oc, ih, iw = r.sizes("KH KW N IC OC IH IW")
    operands = _weighted(r, types, ([n, ih, iw, ic], [oc, kh, kw, ic]), oc)
    return tosa.transpose_conv2d(**operands, out_pad=out_pad, stride=stride, acc_type=types.accumulator)


def _fully_connected(r: RuleBuilder, types: Variant) -> Tensor:
    n, ic, oc = r.sizes("N IC OC")
    return tosa.fully_connected(**_weighted(r, types, ([n, ic], [oc, ic]), oc))


def _matmul(r: RuleBuilder, types: Variant) -> Tensor:
    n, h, c, w = r.sizes("N H C W")
    a, b = r.tensor("a", [n, h, c], types.dtype), r.tensor("b", [n, c, w], types.dtype)
    a_zp, b_zp = r.zero_point("zp_a", types.dtype), r.zero_point("zp_b", types.dtype)
    return tosa.matmul(a, b, a_zp=a_zp, b_zp=b_zp, dtype=types.accumulator)


def _max_pool2d(r: RuleBuilder, types: Variant, feed: Feed = _direct) -> Tensor:
    window = {**_window(r, "yx"), "kernel": r.sizes("KH KW")}
    n, c, ih, iw = r.sizes("N C IH IW")
    input = feed(r, [n, ih, iw, c], types.dtype, element_type(types.dtype).limits[0])
    return tosa.max_pool2d(input, **window, nan_mode=types.nan_mode)


def _avg_pool2d(r: RuleBuilder, types: Variant, feed: Feed = _direct) -> Tensor:
    window = {**_window(r, "yx"), "kernel": r.sizes("KH KW")}
    n, c, ih, iw = r.sizes("N C IH IW")
    input_zp, output_zp = r.zero_point("zp_input", types.dtype), r.zero_point("zp_output", types.dtype)
    input = feed(r, [n, ih, iw, c], types.dtype, input_zp)
    return tosa.avg_pool2d(
        input, **window, input_zp=input_zp, output_zp=output_zp, acc_type=types.accumulator
    )


def _transpose(r: RuleBuilder, types: Variant) -> Tensor:
    """The permutation is not its own inverse, so that a mix-up of the two shows."""
    return tosa.transpose(r.tensor("input", r.sizes("D0 D1 D2"), types.dtype), [1, 2, 0])


def _matrix(r: RuleBuilder, types: Variant) -> Tensor:
    return r.tensor("input", r.sizes("D0 D1"), types.dtype)


def _pad(r: RuleBuilder, types: Variant) -> Tensor:
    padding = _pads(r, "padding", "yx")
    return tosa.pad(_matrix(r, types), padding, where(r.flag("other_pad_value"), 1, 0))


def _concat(r: RuleBuilder, types: Variant) -> Tensor:
    first = _matrix(r, types)
    return tosa.concat([first, r.tensor("second", [first.shape[0], r.integer("E1", 1)], types.dtype)], 1)


def _slice(r: RuleBuilder, types: Variant, of: Callable[[RuleBuilder, Variant], Tensor]) -> Tensor:
    start, size = r.integers("start_0 start_1", 0), r.sizes("S0 S1")
    return tosa.slice(of(r, types), start, size)


def _convolution_axes(spatial: int, weight: str) -> dict[str, str]:
    image = f"batch {'spatial ' * spatial}channels"
    return {"input": image, "weight": weight, "bias": "channels", "result": image}


_IMAGE = dict.fromkeys(("input", "result"), "batch spatial spatial channels")
_CONV2D = _convolution_axes(2, "filters kernel kernel channels")
_CONV3D = _convolution_axes(3, "filters kernel kernel kernel channels")
_DEPTHWISE = _convolution_axes(2, "kernel kernel channels multiplier")
_MATMUL = {"a": "batch rows columns", "b": "batch rows columns", "result": "batch rows columns"}
_MATRIX = dict.fromkeys(("input", "second", "result"), "size size")

PROGRAMS = {
    program.name: program
    for program in (
        Program("conv2d", partial(_convolution, op="conv2d"), _CONV2D, SUMS),
        Program("conv3d", partial(_convolution, op="conv3d"), _CONV3D, SUMS),
        Program("depthwise_conv2d", partial(_convolution, op="depthwise_conv2d"), _DEPTHWISE, SUMS),
        Program("transpose_conv2d", _transpose_conv2d, _CONV2D, SUMS),
        Program("fully_connected", _fully_connected, _convolution_axes(0, "filters channels")),
        Program("matmul", _matmul, _MATMUL, SUMS),
        Program("max_pool2d", _max_pool2d, _IMAGE, MAXIMA),
        Program("avg_pool2d", _avg_pool2d, _IMAGE, SUMS),
        Program("transpose", _transpose, dict.fromkeys(("input", "result"), "size size size")),
        Program("pad", _pad, _MATRIX),
        Program("slice", partial(_slice, of=_matrix), _MATRIX),
        Program("slice-of-pad", partial(_slice, of=_pad), _MATRIX),
        Program("slice-of-concat", partial(_slice, of=_concat), _MATRIX),
        Program("conv2d-of-pad", partial(_convolution, op="conv2d", feed=_through_pad), _CONV2D, SUMS),
        Program(
            "depthwise_conv2d-of-pad",
            partial(_convolution, op="depthwise_conv2d", feed=_through_pad),
            _DEPTHWISE,
            SUMS,
        ),
        Program("max_pool2d-of-pad", partial(_max_pool2d, feed=_through_pad), _IMAGE, MAXIMA),
        Program("avg_pool2d-of-pad", partial(_avg_pool2d, feed=_through_pad), _IMAGE, SUMS),
    )
}
