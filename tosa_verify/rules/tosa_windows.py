"""The builders of convolutions, matrix products, pools and `resize`. A rule takes them from `tosa`."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.rules.builder import Tensor, formulas, known_element
from tosa_verify.rules.formula import Integer
from tosa_verify.rules.tosa_base import Shape, Sizes, dtype_of, single, sizes_or_shape, tosa_op


def default_accumulator(dtype: str) -> str:
    return {"i16": "i48", "bf16": "f32"}.get(dtype, dtype if known_element(dtype).is_float else "i32")


def pool_accumulator(dtype: str) -> str:
    return "i32" if dtype == "i16" else default_accumulator(dtype)


def _convolution(
    name: str, operands: Sequence[Tensor], zero_points: Sizes, acc_type: str | None, **attributes: Sizes
) -> Tensor:
    return tosa_op(
        name,
        [*operands, *map(single, zero_points, operands)],
        dtype_of(operands[2]),
        acc_type=known_element(acc_type or default_accumulator(dtype_of(operands[0]))),
        **{key: formulas(sizes) for key, sizes in attributes.items()},
    )


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    pad: Sizes = (0, 0, 0, 0),
    stride: Sizes = (1, 1),
    dilation: Sizes = (1, 1),
    input_zp: Integer = 0,
    weight_zp: Integer = 0,
    acc_type: str | None = None,
) -> Tensor:
    """`input` is [N, IH, IW, IC] and `weight` [OC, KH, KW, IC]. The result has the type of the bias."""
    return _convolution(
        "conv2d",
        (input, weight, bias),
        (input_zp, weight_zp),
        acc_type,
        pad=pad,
        stride=stride,
        dilation=dilation,
    )


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    pad: Sizes = (0, 0, 0, 0, 0, 0),
    stride: Sizes = (1, 1, 1),
    dilation: Sizes = (1, 1, 1),
    input_zp: Integer = 0,
    weight_zp: Integer = 0,
    acc_type: str | None = None,
) -> Tensor:
    """`input` is [N, ID, IH, IW, IC] and `weight` [OC, KD, KH, KW, IC]."""
    return _convolution(
        "conv3d",
        (input, weight, bias),
        (input_zp, weight_zp),
        acc_type,
        pad=pad,
        stride=stride,
        dilation=dilation,
    )


def depthwise_conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    pad: Sizes = (0, 0, 0, 0),
    stride: Sizes = (1, 1),
    dilation: Sizes = (1, 1),
    input_zp: Integer = 0,
    weight_zp: Integer = 0,
    acc_type: str | None = None,
) -> Tensor:
    """`input` is [N, IH, IW, C] and `weight` [KH, KW, C, M]."""
    return _convolution(
        "depthwise_conv2d",
        (input, weight, bias),
        (input_zp, weight_zp),
        acc_type,
        pad=pad,
        stride=stride,
        dilation=dilation,
    )


def transpose_conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    out_pad: Sizes = (0, 0, 0, 0),
    stride: Sizes = (1, 1),
    dilation: Sizes | None = None,
    input_zp: Integer = 0,
    weight_zp: Integer = 0,
    acc_type: str | None = None,
) -> Tensor:
    """Shapes are as for conv2d. `dilation` needs the rule to declare the extension of that name."""
    extra = {} if dilation is None else {"dilation": dilation}
    return _convolution(
        "transpose_conv2d",
        (input, weight, bias),
        (input_zp, weight_zp),
        acc_type,
        out_pad=out_pad,
        stride=stride,
        **extra,
    )


def fully_connected(
    input: Tensor, weight: Tensor, bias: Tensor, *, input_zp: Integer = 0, weight_zp: Integer = 0
) -> Tensor:
    """`input` is [N, IC] and `weight` [OC, IC]."""
    return tosa_op(
        "fully_connected",
        [input, weight, bias, single(input_zp, input), single(weight_zp, weight)],
        dtype_of(bias),
    )


def matmul(a: Tensor, b: Tensor, *, a_zp: Integer = 0, b_zp: Integer = 0, dtype: str | None = None) -> Tensor:
    """`a` is [N, H, C] and `b` [N, C, W]. `dtype` is the result's."""
    return tosa_op(
        "matmul", [a, b, single(a_zp, a), single(b_zp, b)], dtype or default_accumulator(dtype_of(a))
    )


def avg_pool2d(
    input: Tensor,
    *,
    kernel: Sizes,
    stride: Sizes = (1, 1),
    pad: Sizes = (0, 0, 0, 0),
    input_zp: Integer = 0,
    output_zp: Integer = 0,
    acc_type: str | None = None,
) -> Tensor:
    accumulator = acc_type or pool_accumulator(dtype_of(input))
    return tosa_op(
        "avg_pool2d",
        [input, single(input_zp, input), single(output_zp, input)],
        kernel=formulas(kernel),
        stride=formulas(stride),
        pad=formulas(pad),
        acc_type=known_element(accumulator),
    )


def resize(
    input: Tensor,
    *,
    scale: Shape,
    offset: Shape = (0, 0),
    border: Shape = (0, 0),
    mode: str = "NEAREST_NEIGHBOR",
) -> Tensor:
    """`scale` is [y_n, y_d, x_n, x_d]. A "BILINEAR" result of i8 has type i32, and one of i16 has i48."""
    wider = {"i8": "i32", "i16": "i48"}.get(dtype_of(input)) if mode == "BILINEAR" else None
    return tosa_op(
        "resize",
        [input],
        wider,
        scale=sizes_or_shape(scale),
        offset=sizes_or_shape(offset),
        border=sizes_or_shape(border),
        mode=mode,
    )
