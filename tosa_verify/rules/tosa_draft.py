"""The builders of the ops that the draft of TOSA 1.1 adds. A rule takes them from `tosa`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.ir.shapes import shape_length, shape_type
from tosa_verify.rules.builder import Tensor, current_builder, formulas, known_element, number_or_formula
from tosa_verify.rules.formula import Integer
from tosa_verify.rules.tosa_base import Shape, Sizes, const, dtype_of, single, sizes_or_shape, tosa_op
from tosa_verify.rules.tosa_windows import default_accumulator, pool_accumulator


def _shape_op(name: str, operands: Sequence[Tensor], length: int, **attributes: Any) -> Tensor:
    return current_builder()._op(f"tosa.{name}", operands, shape_type(length), attributes)


def const_shape(values: Sizes) -> Tensor:
    """A shape as a value. The ops on shapes also take a plain list, and make this of it."""
    sizes = formulas(values)
    return _shape_op("const_shape", [], len(sizes), values=sizes)


def _as_value(shape: Shape) -> tuple[Tensor, int]:
    value = shape if isinstance(shape, Tensor) else const_shape(shape)
    length = shape_length(current_builder()._value_of(value))
    if length is None:
        raise InputError(f"expected a shape, such as tosa.dim gives, or a list of sizes, not {shape!r}")
    return value, length


def dim(input: Tensor, axis: int) -> Tensor:
    """The shape that holds the size of one axis."""
    return _shape_op("dim", [input], 1, axis=number_or_formula(axis))


def concat_shape(inputs: Sequence[Shape]) -> Tensor:
    parts = list(map(_as_value, inputs))
    return _shape_op("concat_shape", [value for value, _ in parts], sum(length for _, length in parts))


def slice_shape(input: Shape, start: int, size: int) -> Tensor:
    if not isinstance(size, int):
        raise InputError(f"the size of a slice of a shape is a plain number, not {size!r}")
    return _shape_op(
        "slice_shape", [_as_value(input)[0], *(const(n, [1], "i32") for n in (start, size))], size
    )


def _of_each_entry(name: str, *shapes: Shape, **attributes: Any) -> Tensor:
    values, lengths = zip(*map(_as_value, shapes), strict=True)
    return _shape_op(name, values, lengths[0], **attributes)


def assert_equal_shape(input1: Shape, input2: Shape, allow_broadcast: bool = False) -> Tensor:
    """Gives `input1`. A rule holds only the ops that its results need, so use it in place of `input1`."""
    return _of_each_entry("assert_equal_shape", input1, input2, allow_broadcast=allow_broadcast)


def _unary(name: str) -> Callable[[Shape], Tensor]:
    return lambda input: _of_each_entry(f"{name}_shape", input)


def _binary(name: str) -> Callable[[Shape, Shape], Tensor]:
    return lambda input1, input2: _of_each_entry(f"{name}_shape", input1, input2)


exp2_shape, log2_ceil_shape, log2_floor_shape = map(_unary, ("exp2", "log2_ceil", "log2_floor"))
add_shape, sub_shape, mul_shape, max_shape, min_shape = map(_binary, ("add", "sub", "mul", "max", "min"))
div_ceil_shape, div_floor_shape, mod_shape = map(_binary, ("div_ceil", "div_floor", "mod"))


def cast(input: Tensor, dtype: str, *, input_unsigned: bool = False) -> Tensor:
    """`input_unsigned` needs spec 1.1."""
    return tosa_op("cast", [input], dtype, **({"input_unsigned": True} if input_unsigned else {}))


def matmul_t(
    a: Tensor, b: Tensor, *, a_zp: Integer = 0, b_zp: Integer = 0, dtype: str | None = None
) -> Tensor:
    """`a` is [N, H, C] and `b` [N, W, C] or [1, W, C]. `dtype` is the result's."""
    result = dtype or default_accumulator(dtype_of(a))
    return tosa_op("matmul_t", [a, b, single(a_zp, a), single(b_zp, b)], result)


def avg_pool2d_adaptive(
    input: Tensor,
    *,
    kernel: Shape,
    stride: Shape = (1, 1),
    pad: Shape = (0, 0, 0, 0),
    input_zp: Integer = 0,
    output_zp: Integer = 0,
    acc_type: str | None = None,
) -> Tensor:
    return tosa_op(
        "avg_pool2d_adaptive",
        [input, single(input_zp, input), single(output_zp, input)],
        kernel=sizes_or_shape(kernel),
        stride=sizes_or_shape(stride),
        pad=sizes_or_shape(pad),
        acc_type=known_element(acc_type or pool_accumulator(dtype_of(input))),
    )
