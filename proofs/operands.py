"""The most general tensors, convolutions and pools, which many rules start from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tosa_verify import Formula, RuleBuilder, Tensor, tosa

Pair = tuple[Tensor, Tensor]
Pairs = tuple[list[Tensor], list[Tensor]]
FLOAT_AND_QUANTISED = {"dtype": ("f32", "i8")}
PADS = "pad_top pad_bottom pad_left pad_right"
LOWEST_FINITE = {
    "i8": -(2**7),
    "i16": -(2**15),
    "f16": -(2 - 2**-10) * 2**15,
    "bf16": -(2 - 2**-7) * 2**127,
    "f32": -(2 - 2**-23) * 2**127,
}


@dataclass(frozen=True)
class Operands:
    input: Tensor
    weight: Tensor
    bias: Tensor
    input_zp: Formula | int
    weight_zp: Formula | int

    @property
    def zero_points(self) -> dict[str, Any]:
        return {"input_zp": self.input_zp, "weight_zp": self.weight_zp}


def operands(r: RuleBuilder, dtype: str, input_shape: list[Formula], weight_shape: list[Formula]) -> Operands:
    """The bias has a size of its own, BC, since the spec lets it be 1."""
    return Operands(
        r.tensor("input", input_shape, dtype),
        r.tensor("weight", weight_shape, dtype),
        r.tensor("bias", r.sizes("BC"), "i32" if dtype == "i8" else dtype),
        r.zero_point("input_zp", dtype),
        r.zero_point("weight_zp", dtype),
    )


def conv2d_operands(r: RuleBuilder, dtype: str) -> Operands:
    n, ih, iw, ic, oc, kh, kw = r.sizes("N IH IW IC OC KH KW")
    return operands(r, dtype, [n, ih, iw, ic], [oc, kh, kw, ic])


@dataclass(frozen=True)
class TransposeConv:
    """Any transpose_conv2d at all."""

    operands: Operands
    stride: list[Formula]
    out_pad: list[Formula]
    result: Tensor


def any_transpose_conv2d(r: RuleBuilder, dtype: str, dilation: list[Formula] | None = None) -> TransposeConv:
    op = conv2d_operands(r, dtype)
    stride = r.integers("stride_y stride_x")
    out_pad = r.integers("out_pad_top out_pad_bottom out_pad_left out_pad_right")
    result = tosa.transpose_conv2d(
        op.input, op.weight, op.bias, out_pad=out_pad, stride=stride, dilation=dilation, **op.zero_points
    )
    return TransposeConv(op, stride, out_pad, result)


@dataclass(frozen=True)
class Convolution:
    """Any conv2d, conv3d or depthwise_conv2d at all. `kernel` lists the weight's spatial sizes."""

    operands: Operands
    kernel: list[Formula]
    pad: list[Formula]
    stride: list[Formula]
    dilation: list[Formula]
    result: Tensor


def any_convolution(r: RuleBuilder, op_name: str, dtype: str) -> Convolution:
    if op_name == "conv3d":
        n, depth, ih, iw, ic, oc, *kernel = r.sizes("N ID IH IW IC OC KD KH KW")
        op = operands(r, dtype, [n, depth, ih, iw, ic], [oc, *kernel, ic])
    elif op_name == "depthwise_conv2d":
        n, ih, iw, c, m, *kernel = r.sizes("N IH IW C M KH KW")
        op = operands(r, dtype, [n, ih, iw, c], [*kernel, c, m])
    else:
        op = conv2d_operands(r, dtype)
        kernel = list(op.weight.shape[1:3])
    axes = "dyx"[-len(kernel) :]
    pad = r.integers(("pad_d0 pad_d1 " if "d" in axes else "") + PADS)
    stride = [r.integer(f"stride_{axis}") for axis in axes]
    dilation = [r.integer(f"dilation_{axis}") for axis in axes]
    result = getattr(tosa, op_name)(
        op.input, op.weight, op.bias, pad=pad, stride=stride, dilation=dilation, **op.zero_points
    )
    return Convolution(op, kernel, pad, stride, dilation, result)


@dataclass(frozen=True)
class Pool:
    """The operand and the attributes of any max_pool2d or avg_pool2d."""

    input: Tensor
    kernel: list[Formula]
    stride: list[Formula]
    pad: list[Formula]

    @property
    def window(self) -> dict[str, Any]:
        return {"kernel": self.kernel, "stride": self.stride, "pad": self.pad}


def any_pool(r: RuleBuilder, dtype: str) -> Pool:
    input = r.tensor("input", r.sizes("N IH IW C"), dtype)
    return Pool(input, r.sizes("kernel_y kernel_x"), r.sizes("stride_y stride_x"), r.integers(PADS, 0))


def any_tensor(r: RuleBuilder, dtype: str, name: str = "x") -> Tensor:
    """Of any rank and shape. Tensors of other names have the same rank, and sizes of their own."""
    return r.tensor(name, r.shape(f"{name}_dim"), dtype)


def alike(r: RuleBuilder, names: str, dtype: str, shape: Sequence[Formula] | None = None) -> list[Tensor]:
    """Inputs of one shape, which is any unless it is given."""
    shape = r.shape() if shape is None else shape
    return [r.tensor(name, shape, dtype) for name in names.split()]


def vectors(r: RuleBuilder, names: str, dtype: str) -> list[Tensor]:
    """For a rule that is about one element's arithmetic, in which the rank plays no part."""
    return alike(r, names, dtype, r.sizes("N"))


def any_value(r: RuleBuilder, name: str, dtype: str) -> Formula:
    """Any value of an integer type."""
    return r.integer(name, *limits(dtype))


def limits(dtype: str) -> tuple[int, int]:
    half = 1 << (int(dtype[1:]) - 1)
    return (0, 1) if dtype == "i1" else (-half, half - 1)


def broadcast(value: Formula | float, like: Tensor, dtype: str | None = None) -> Tensor:
    """A constant of one element, with the rank of `like`."""
    return tosa.const(value, [1] * len(like.shape), dtype or like.dtype)


def interleaved(before: Iterable[Formula | int], after: Iterable[Formula | int]) -> list[Formula | int]:
    """The padding of `tosa.pad`."""
    return [amount for pair in zip(before, after, strict=True) for amount in pair]
