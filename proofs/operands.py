"""The most general operands of a convolution, which many rules start from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tosa_verify import Formula, RuleBuilder, Tensor, tosa

FLOAT_AND_QUANTISED = {"dtype": ("f32", "i8")}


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


def any_transpose_conv2d(r: RuleBuilder, dtype: str) -> TransposeConv:
    op = conv2d_operands(r, dtype)
    stride = r.integers("stride_y stride_x")
    out_pad = r.integers("out_pad_top out_pad_bottom out_pad_left out_pad_right")
    result = tosa.transpose_conv2d(
        op.input, op.weight, op.bias, out_pad=out_pad, stride=stride, **op.zero_points
    )
    return TransposeConv(op, stride, out_pad, result)
