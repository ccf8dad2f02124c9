"""The TOSA ops that a rule can build. Arguments have the specification's names and order.

A zero point or a pad value is a number, a formula, or a tensor of shape [1].
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.ir import ElementType, TensorType
from tosa_verify.rules.builder import Tensor, current_builder, formulas, known_element, number_or_formula
from tosa_verify.rules.formula import Integer

__all__ = [
    "abs",
    "add",
    "apply_scale",
    "arithmetic_right_shift",
    "avg_pool2d",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "cast",
    "ceil",
    "clamp",
    "clz",
    "concat",
    "const",
    "conv2d",
    "conv3d",
    "cos",
    "depthwise_conv2d",
    "equal",
    "erf",
    "exp",
    "floor",
    "fully_connected",
    "greater",
    "greater_equal",
    "identity",
    "intdiv",
    "log",
    "logical_and",
    "logical_left_shift",
    "logical_not",
    "logical_or",
    "logical_right_shift",
    "logical_xor",
    "matmul",
    "max_pool2d",
    "maximum",
    "minimum",
    "mul",
    "negate",
    "pad",
    "pow",
    "reciprocal",
    "reduce_all",
    "reduce_any",
    "reduce_max",
    "reduce_min",
    "reduce_sum",
    "reshape",
    "reverse",
    "rsqrt",
    "select",
    "sigmoid",
    "sin",
    "slice",
    "sub",
    "tanh",
    "tile",
    "transpose",
    "transpose_conv2d",
]

Sizes = Sequence[Integer]


def _dtype(tensor: Tensor) -> str:
    current_builder()._value_of(tensor)
    return tensor.dtype


def _op(name: str, operands: Sequence[Tensor], dtype: str | None = None, /, **attributes: Any) -> Tensor:
    kind = TensorType(known_element(dtype or _dtype(operands[0])), None)
    return current_builder()._op(f"tosa.{name}", operands, kind, attributes)


def element_value(value: Integer | float, element: ElementType) -> Any:
    """A constant as a program would hold it: a float is rounded to its type."""
    if not isinstance(value, numbers.Real) or not element.is_float:
        held = number_or_formula(value)
        return element_value(held, element) if element.is_float and isinstance(held, int) else held
    with np.errstate(over="ignore"):
        rounded = np.array(float(value)).astype(element.dtype)
    if element.name == "bf16" and np.isfinite(rounded):
        bits = int(rounded.view(np.uint32))
        rounded = np.array((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16, np.uint32).view(np.float32)
    return float(rounded)


def const(value: Integer | float, shape: Sizes, dtype: str) -> Tensor:
    """A tensor that holds `value` everywhere."""
    element = known_element(dtype)
    return current_builder()._op(
        "tosa.const", (), TensorType(element, formulas(shape)), {"values": element_value(value, element)}
    )


def _single(value: Any, like: Tensor) -> Tensor:
    return value if isinstance(value, Tensor) else const(value, [1], _dtype(like))


def _accumulator(dtype: str) -> str:
    return {"i16": "i48", "bf16": "f32"}.get(dtype, dtype if known_element(dtype).is_float else "i32")


def _convolution(
    name: str, operands: Sequence[Tensor], zero_points: Sizes, acc_type: str | None, **attributes: Sizes
) -> Tensor:
    return _op(
        name,
        [*operands, *map(_single, zero_points, operands)],
        _dtype(operands[2]),
        acc_type=known_element(acc_type or _accumulator(_dtype(operands[0]))),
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
    return _op(
        "fully_connected",
        [input, weight, bias, _single(input_zp, input), _single(weight_zp, weight)],
        _dtype(bias),
    )


def matmul(a: Tensor, b: Tensor, *, a_zp: Integer = 0, b_zp: Integer = 0, dtype: str | None = None) -> Tensor:
    """`a` is [N, H, C] and `b` [N, C, W]. `dtype` is the result's."""
    return _op("matmul", [a, b, _single(a_zp, a), _single(b_zp, b)], dtype or _accumulator(_dtype(a)))


def max_pool2d(
    input: Tensor,
    *,
    kernel: Sizes,
    stride: Sizes = (1, 1),
    pad: Sizes = (0, 0, 0, 0),
    nan_mode: str = "PROPAGATE",
) -> Tensor:
    return _op(
        "max_pool2d",
        [input],
        kernel=formulas(kernel),
        stride=formulas(stride),
        pad=formulas(pad),
        nan_mode=nan_mode,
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
    accumulator = acc_type or ("i32" if _dtype(input) == "i16" else _accumulator(input.dtype))
    return _op(
        "avg_pool2d",
        [input, _single(input_zp, input), _single(output_zp, input)],
        kernel=formulas(kernel),
        stride=formulas(stride),
        pad=formulas(pad),
        acc_type=known_element(accumulator),
    )


def pad(input: Tensor, padding: Sizes, pad_const: Integer | float = 0) -> Tensor:
    """`padding` lists the amounts before and after, for each axis in turn."""
    return _op("pad", [input, _single(pad_const, input)], padding=formulas(padding))


def slice(input: Tensor, start: Sizes, size: Sizes) -> Tensor:
    """A size of None runs to the end."""
    return _op("slice", [input], start=formulas(start), size=formulas(size))


def reshape(input: Tensor, shape: Sizes) -> Tensor:
    """One size may be None, to be inferred."""
    return _op("reshape", [input], new_shape=formulas(shape))


def transpose(input: Tensor, perms: Sequence[int]) -> Tensor:
    return _op("transpose", [input], perms=formulas(perms))


def reverse(input: Tensor, axis: int) -> Tensor:
    return _op("reverse", [input], axis=number_or_formula(axis))


def concat(inputs: Sequence[Tensor], axis: int) -> Tensor:
    if not inputs:
        raise InputError("concat needs at least one input")
    return _op("concat", inputs, axis=number_or_formula(axis))


def tile(input: Tensor, multiples: Sizes) -> Tensor:
    return _op("tile", [input], multiples=formulas(multiples))


def identity(input: Tensor) -> Tensor:
    return _op("identity", [input])


def cast(input: Tensor, dtype: str) -> Tensor:
    return _op("cast", [input], dtype)


def add(input1: Tensor, input2: Tensor) -> Tensor:
    """The operands have one rank; an axis of size 1 broadcasts."""
    return _op("add", [input1, input2])


def sub(input1: Tensor, input2: Tensor) -> Tensor:
    return _op("sub", [input1, input2])


def mul(input1: Tensor, input2: Tensor, shift: Integer = 0) -> Tensor:
    """A product of i8 or i16 has type i32."""
    dtype = "i32" if _dtype(input1) in ("i8", "i16") else input1.dtype
    return _op("mul", [input1, input2, const(shift, [1], "i8")], dtype)


def maximum(input1: Tensor, input2: Tensor, nan_mode: str = "PROPAGATE") -> Tensor:
    return _op("maximum", [input1, input2], nan_mode=nan_mode)


def minimum(input1: Tensor, input2: Tensor, nan_mode: str = "PROPAGATE") -> Tensor:
    return _op("minimum", [input1, input2], nan_mode=nan_mode)


def clamp(
    input: Tensor, min_val: Integer | float, max_val: Integer | float, nan_mode: str = "PROPAGATE"
) -> Tensor:
    low, high = (element_value(value, known_element(_dtype(input))) for value in (min_val, max_val))
    return _op("clamp", [input], min_val=low, max_val=high, nan_mode=nan_mode)


def _unary(name: str) -> Callable[[Tensor], Tensor]:
    return lambda input: _op(name, [input])


def _binary(name: str, dtype: str | None = None) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda input1, input2: _op(name, [input1, input2], dtype)


abs, ceil, floor, reciprocal, rsqrt = map(_unary, ("abs", "ceil", "floor", "reciprocal", "rsqrt"))
exp, log, erf, sigmoid, tanh, sin, cos = map(_unary, ("exp", "log", "erf", "sigmoid", "tanh", "sin", "cos"))
clz, bitwise_not, logical_not = map(_unary, ("clz", "bitwise_not", "logical_not"))
intdiv, pow = map(_binary, ("intdiv", "pow"))
bitwise_and, bitwise_or, bitwise_xor = map(_binary, ("bitwise_and", "bitwise_or", "bitwise_xor"))
logical_and, logical_or, logical_xor = map(_binary, ("logical_and", "logical_or", "logical_xor"))
logical_left_shift, logical_right_shift = map(_binary, ("logical_left_shift", "logical_right_shift"))
equal, greater, greater_equal = (_binary(name, "i1") for name in ("equal", "greater", "greater_equal"))


def arithmetic_right_shift(input1: Tensor, input2: Tensor, round: bool = False) -> Tensor:
    return _op("arithmetic_right_shift", [input1, input2], round=round)


def negate(input: Tensor, *, input_zp: Integer = 0, output_zp: Integer = 0) -> Tensor:
    return _op("negate", [input, _single(input_zp, input), _single(output_zp, input)])


def select(condition: Tensor, on_true: Tensor, on_false: Tensor) -> Tensor:
    return _op("select", [condition, on_true, on_false], _dtype(on_true))


def reduce_all(input: Tensor, axis: int) -> Tensor:
    return _op("reduce_all", [input], axis=number_or_formula(axis))


def reduce_any(input: Tensor, axis: int) -> Tensor:
    return _op("reduce_any", [input], axis=number_or_formula(axis))


def reduce_sum(input: Tensor, axis: int) -> Tensor:
    return _op("reduce_sum", [input], axis=number_or_formula(axis))


def reduce_max(input: Tensor, axis: int, nan_mode: str = "PROPAGATE") -> Tensor:
    return _op("reduce_max", [input], axis=number_or_formula(axis), nan_mode=nan_mode)


def reduce_min(input: Tensor, axis: int, nan_mode: str = "PROPAGATE") -> Tensor:
    return _op("reduce_min", [input], axis=number_or_formula(axis), nan_mode=nan_mode)


def apply_scale(
    value: Tensor, multiplier: Tensor, shift: Tensor, rounding_mode: str = "SINGLE_ROUND"
) -> Tensor:
    """On scalars, in a Linalg body."""
    return current_builder()._op(
        "tosa.apply_scale", [value, multiplier, shift], known_element("i32"), {"rounding_mode": rounding_mode}
    )
