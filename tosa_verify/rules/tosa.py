"""The TOSA ops that a rule can build. Arguments have the specification's names and order.

A zero point or a pad value is a number, a formula, or a tensor of shape [1].
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.ir import TensorType
from tosa_verify.rules.builder import Tensor, current_builder, formulas, known_element, number_or_formula
from tosa_verify.rules.constants import Constant, element_value, is_array
from tosa_verify.rules.formula import Integer
from tosa_verify.rules.tosa_base import Sizes, const, dtype_of, single, tosa_op
from tosa_verify.rules.tosa_windows import (
    avg_pool2d,
    conv2d,
    conv3d,
    depthwise_conv2d,
    fully_connected,
    matmul,
    max_pool2d,
    resize,
    transpose_conv2d,
)

__all__ = [
    "abs",
    "add",
    "apply_scale",
    "argmax",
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
    "cond_if",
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
    "gather",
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
    "reduce_product",
    "reduce_sum",
    "rescale",
    "reshape",
    "resize",
    "reverse",
    "rsqrt",
    "scatter",
    "select",
    "sigmoid",
    "sin",
    "slice",
    "sub",
    "table",
    "tanh",
    "tile",
    "transpose",
    "transpose_conv2d",
]


def pad(input: Tensor, padding: Sizes, pad_const: Integer | float = 0) -> Tensor:
    """`padding` lists the amounts before and after, for each axis in turn."""
    return tosa_op("pad", [input, single(pad_const, input)], padding=formulas(padding))


def slice(input: Tensor, start: Sizes, size: Sizes) -> Tensor:
    """A size of None runs to the end."""
    return tosa_op("slice", [input], start=formulas(start), size=formulas(size))


def reshape(input: Tensor, shape: Sizes) -> Tensor:
    """One size may be None, to be inferred."""
    return tosa_op("reshape", [input], new_shape=formulas(shape))


def transpose(input: Tensor, perms: Sizes) -> Tensor:
    return tosa_op("transpose", [input], perms=formulas(perms))


def reverse(input: Tensor, axis: int) -> Tensor:
    return tosa_op("reverse", [input], axis=number_or_formula(axis))


def concat(inputs: Sequence[Tensor], axis: int) -> Tensor:
    if not inputs:
        raise InputError("concat needs at least one input")
    return tosa_op("concat", inputs, axis=number_or_formula(axis))


def tile(input: Tensor, multiples: Sizes) -> Tensor:
    return tosa_op("tile", [input], multiples=formulas(multiples))


def gather(values: Tensor, indices: Tensor) -> Tensor:
    """`values` is [N, K, C] and `indices` [N, W]."""
    return tosa_op("gather", [values, indices])


def scatter(values_in: Tensor, indices: Tensor, input: Tensor) -> Tensor:
    """`values_in` is [N, K, C], `indices` [N, W] and `input` [N, W, C]."""
    return tosa_op("scatter", [values_in, indices, input])


def identity(input: Tensor) -> Tensor:
    return tosa_op("identity", [input])


def cast(input: Tensor, dtype: str) -> Tensor:
    return tosa_op("cast", [input], dtype)


def add(input1: Tensor, input2: Tensor) -> Tensor:
    """The operands have one rank; an axis of size 1 broadcasts."""
    return tosa_op("add", [input1, input2])


def sub(input1: Tensor, input2: Tensor) -> Tensor:
    return tosa_op("sub", [input1, input2])


def mul(input1: Tensor, input2: Tensor, shift: Integer = 0) -> Tensor:
    """A product of i8 or i16 has type i32."""
    dtype = "i32" if dtype_of(input1) in ("i8", "i16") else input1.dtype
    return tosa_op("mul", [input1, input2, const(shift, [1], "i8")], dtype)


def maximum(input1: Tensor, input2: Tensor, nan_mode: str = "PROPAGATE") -> Tensor:
    return tosa_op("maximum", [input1, input2], nan_mode=nan_mode)


def minimum(input1: Tensor, input2: Tensor, nan_mode: str = "PROPAGATE") -> Tensor:
    return tosa_op("minimum", [input1, input2], nan_mode=nan_mode)


def clamp(
    input: Tensor, min_val: Integer | float, max_val: Integer | float, nan_mode: str = "PROPAGATE"
) -> Tensor:
    low, high = (element_value(value, known_element(dtype_of(input))) for value in (min_val, max_val))
    return tosa_op("clamp", [input], min_val=low, max_val=high, nan_mode=nan_mode)


def _unary(name: str) -> Callable[[Tensor], Tensor]:
    return lambda input: tosa_op(name, [input])


def _binary(name: str, dtype: str | None = None) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda input1, input2: tosa_op(name, [input1, input2], dtype)


abs, ceil, floor, reciprocal, rsqrt = map(_unary, ("abs", "ceil", "floor", "reciprocal", "rsqrt"))
exp, log, erf, sigmoid, tanh, sin, cos = map(_unary, ("exp", "log", "erf", "sigmoid", "tanh", "sin", "cos"))
clz, bitwise_not, logical_not = map(_unary, ("clz", "bitwise_not", "logical_not"))
intdiv, pow = map(_binary, ("intdiv", "pow"))
bitwise_and, bitwise_or, bitwise_xor = map(_binary, ("bitwise_and", "bitwise_or", "bitwise_xor"))
logical_and, logical_or, logical_xor = map(_binary, ("logical_and", "logical_or", "logical_xor"))
logical_left_shift, logical_right_shift = map(_binary, ("logical_left_shift", "logical_right_shift"))
equal, greater, greater_equal = (_binary(name, "i1") for name in ("equal", "greater", "greater_equal"))


def arithmetic_right_shift(input1: Tensor, input2: Tensor, round: bool = False) -> Tensor:
    return tosa_op("arithmetic_right_shift", [input1, input2], round=round)


def negate(input: Tensor, *, input_zp: Integer = 0, output_zp: Integer = 0) -> Tensor:
    return tosa_op("negate", [input, single(input_zp, input), single(output_zp, input)])


def select(condition: Tensor, on_true: Tensor, on_false: Tensor) -> Tensor:
    return tosa_op("select", [condition, on_true, on_false], dtype_of(on_true))


def reduce_all(input: Tensor, axis: int) -> Tensor:
    return tosa_op("reduce_all", [input], axis=number_or_formula(axis))


def reduce_any(input: Tensor, axis: int) -> Tensor:
    return tosa_op("reduce_any", [input], axis=number_or_formula(axis))


def reduce_sum(input: Tensor, axis: int) -> Tensor:
    return tosa_op("reduce_sum", [input], axis=number_or_formula(axis))


def reduce_product(input: Tensor, axis: int) -> Tensor:
    return tosa_op("reduce_product", [input], axis=number_or_formula(axis))


def argmax(input: Tensor, axis: int, nan_mode: str = "PROPAGATE") -> Tensor:
    return tosa_op("argmax", [input], "i32", axis=number_or_formula(axis), nan_mode=nan_mode)


def reduce_max(input: Tensor, axis: int, nan_mode: str = "PROPAGATE") -> Tensor:
    return tosa_op("reduce_max", [input], axis=number_or_formula(axis), nan_mode=nan_mode)


def reduce_min(input: Tensor, axis: int, nan_mode: str = "PROPAGATE") -> Tensor:
    return tosa_op("reduce_min", [input], axis=number_or_formula(axis), nan_mode=nan_mode)


def _vector(value: Tensor | Constant, dtype: str) -> Tensor:
    return value if isinstance(value, Tensor) else const(value, None if is_array(value) else [1], dtype)


def table(input: Tensor, table: Tensor | Constant) -> Tensor:
    """`table` has 256 entries for i8. For i16 it has 513, and the result has type i32."""
    dtype = dtype_of(input)
    return tosa_op("table", [input, _vector(table, dtype)], "i32" if dtype == "i16" else dtype)


def rescale(
    input: Tensor,
    multiplier: Tensor | Constant,
    shift: Tensor | Constant,
    dtype: str,
    *,
    input_zp: Integer = 0,
    output_zp: Integer = 0,
    scale32: bool = True,
    rounding_mode: str = "SINGLE_ROUND",
    per_channel: bool = False,
    input_unsigned: bool = False,
    output_unsigned: bool = False,
) -> Tensor:
    """`dtype` is the result's. An unsigned zero point is given by its bits, as in MLIR: 128 of i8 is -128.

    Only the flags make a value unsigned, and not a type such as `ui8`.
    """
    operands = [input, _vector(multiplier, "i32" if scale32 else "i16"), _vector(shift, "i8")]
    return tosa_op(
        "rescale",
        [*operands, _vector(input_zp, dtype_of(input)), _vector(output_zp, dtype)],
        dtype,
        scale32=scale32,
        rounding_mode=rounding_mode,
        per_channel=per_channel,
        input_unsigned=input_unsigned,
        output_unsigned=output_unsigned,
    )


def cond_if(condition: Tensor, then: Callable[[], Any], otherwise: Callable[[], Any]) -> list[Tensor]:
    """Each branch is a function that returns a tensor or a list of them."""
    builder = current_builder()
    regions = builder._region((), then), builder._region((), otherwise)
    kinds = [TensorType(known_element(Tensor(builder, value).dtype), None) for value in regions[0].results]
    return builder._results("tosa.cond_if", [condition], kinds, {}, regions)


def apply_scale(
    value: Tensor, multiplier: Tensor, shift: Tensor, rounding_mode: str = "SINGLE_ROUND"
) -> Tensor:
    """On scalars, in a Linalg body."""
    return current_builder()._op(
        "tosa.apply_scale", [value, multiplier, shift], known_element("i32"), {"rounding_mode": rounding_mode}
    )
