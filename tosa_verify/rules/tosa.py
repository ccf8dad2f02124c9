"""The TOSA ops that a rule can build. Arguments have the specification's names and order.

A zero point or a pad value is a number, a formula, or a tensor of shape [1]. Most builders derive from the op's
declaration. Those written here take their arguments in a more convenient form.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tosa_verify.ir import TensorType
from tosa_verify.rules.builder import Tensor, current_builder, known_element
from tosa_verify.rules.constants import Constant, is_array
from tosa_verify.rules.deriving import derived_builders
from tosa_verify.rules.formula import Integer
from tosa_verify.rules.tosa_base import Shape, const, dtype_of, sizes_or_shape, tosa_op
from tosa_verify.rules.tosa_draft import (
    add_shape,
    assert_equal_shape,
    avg_pool2d_adaptive,
    cast,
    concat_shape,
    const_shape,
    dim,
    div_ceil_shape,
    div_floor_shape,
    exp2_shape,
    log2_ceil_shape,
    log2_floor_shape,
    matmul_t,
    max_shape,
    min_shape,
    mod_shape,
    mul_shape,
    slice_shape,
    sub_shape,
)
from tosa_verify.rules.tosa_windows import (
    avg_pool2d,
    conv2d,
    conv3d,
    depthwise_conv2d,
    fully_connected,
    matmul,
    resize,
    transpose_conv2d,
)

_DERIVED = derived_builders("tosa")
__all__ = [
    "add_shape",
    "assert_equal_shape",
    "avg_pool2d",
    "avg_pool2d_adaptive",
    "cast",
    "concat_shape",
    "cond_if",
    "const",
    "const_shape",
    "conv2d",
    "conv3d",
    "depthwise_conv2d",
    "dim",
    "div_ceil_shape",
    "div_floor_shape",
    "exp2_shape",
    "fully_connected",
    "log2_ceil_shape",
    "log2_floor_shape",
    "matmul",
    "matmul_t",
    "max_shape",
    "min_shape",
    "mod_shape",
    "mul_shape",
    "resize",
    "slice_shape",
    "sub_shape",
    "transpose_conv2d",
]
__all__ += [name for name in _DERIVED if name not in __all__]


def __getattr__(name: str) -> Callable[..., Tensor]:
    if name not in _DERIVED:
        raise AttributeError(f"module 'tosa' has no op {name!r}")
    return _DERIVED[name]


def __dir__() -> list[str]:
    return __all__


def reshape(input: Tensor, shape: Shape) -> Tensor:
    """One size may be None, to be inferred."""
    return tosa_op("reshape", [input], new_shape=sizes_or_shape(shape))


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
