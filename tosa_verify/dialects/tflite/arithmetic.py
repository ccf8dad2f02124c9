"""Elementwise arithmetic, comparisons and logic."""

from __future__ import annotations

import math
from collections.abc import Callable

from tosa_verify.dialects.tflite.building import each, same_rank
from tosa_verify.dialects.tflite.declaring import (
    ANY,
    FLOAT,
    NUMBERS,
    QUANTISED,
    Call,
    builtin,
    require,
    scale,
)
from tosa_verify.dialects.tflite.fixed_point import float32
from tosa_verify.dialects.tflite.requantising import activated, centred, reach, requantised
from tosa_verify.rules import arith, tosa
from tosa_verify.rules.builder import Tensor
from tosa_verify.tflite import model

Unary = Callable[[Tensor], Tensor]
Binary = Callable[[Tensor, Tensor], Tensor]
# A signed overflow is undefined in LiteRT's C++ too.
_WITH_INT32 = (*NUMBERS, "int32")


def _is_quantised(call: Call) -> bool:
    return call.input().dtype in QUANTISED


def _on_common_scale(a: Tensor, b: Tensor, call: Call, common: float, left_shift: int) -> list[Tensor]:
    """Both inputs as i32, in units of `common / 2**left_shift`."""
    largest = ((32768 if a.dtype == "i16" else 256) << left_shift) - 1

    def scaled(x: Tensor, tensor: model.Tensor) -> Tensor:
        factor, way = scale(tensor) / common, call.rounding()
        if factor == 0.5:  # nothing is rounded
            return centred(x, tensor, left_shift - 1)
        return requantised(centred(x, tensor, left_shift), [factor], way, largest, None)

    return same_rank(scaled(a, call.input(0)), scaled(b, call.input(1)))


def _twice_the_larger_scale(call: Call) -> float:
    return 2 * max(scale(call.input(0)), scale(call.input(1)))


def _declare_addition(name: str, combine: Binary) -> None:
    @builtin(name.upper(), _WITH_INT32, name)
    def addition(
        a: Tensor,
        b: Tensor,
        *,
        call: Call,
        fused_activation_function: str = "NONE",
        pot_scale_int16: bool = True,
    ) -> Tensor:
        call.require_same_type(0, 1)
        if not _is_quantised(call):
            return activated(combine(*same_rank(a, b)), fused_activation_function, call)
        if a.dtype == "i16" and pot_scale_int16:
            exponents = [math.log2(scale(tensor)) for tensor in (call.input(0), call.input(1), call.output)]
            is_general = any(abs(exponent - round(exponent)) > 2e-3 for exponent in exponents)
            require(is_general, "the kernel for int16 with scales that are powers of two is not modelled")
        common, left_shift = _twice_the_larger_scale(call), 15 if a.dtype == "i16" else 20
        total = combine(*_on_common_scale(a, b, call, common, left_shift))
        factor = common / ((1 << left_shift) * scale(call.output))
        largest = max(reach(call.input(0)), reach(call.input(1))) << left_shift
        result = requantised(total, [factor], call.rounding(), largest, call.output)
        return activated(result, fused_activation_function, call)


_declare_addition("Add", tosa.add)
_declare_addition("Sub", tosa.sub)


@builtin("MUL", _WITH_INT32, "Mul")
def mul(a: Tensor, b: Tensor, *, call: Call, fused_activation_function: str = "NONE") -> Tensor:
    call.require_same_type(0, 1)
    if not _is_quantised(call):
        return activated(tosa.mul(*same_rank(a, b)), fused_activation_function, call)
    left, right = call.input(0), call.input(1)
    product = tosa.mul(*same_rank(centred(a, left), centred(b, right)))
    factor = float32(float32(scale(left) * scale(right)) / scale(call.output))
    result = requantised(product, [factor], call.rounding(), reach(left) * reach(right), call.output)
    return activated(result, fused_activation_function, call)


@builtin("SQUARED_DIFFERENCE", ("float32", "int8"), "SquaredDifference")
def squared_difference(a: Tensor, b: Tensor, *, call: Call) -> Tensor:
    call.require_same_type(0, 1)
    if not _is_quantised(call):
        difference = tosa.sub(*same_rank(a, b))
        return tosa.mul(difference, difference)
    common, left_shift = _twice_the_larger_scale(call), 7
    difference = tosa.sub(*_on_common_scale(a, b, call, common, left_shift))
    factor = common * common / ((1 << 2 * left_shift) * scale(call.output))
    largest = (255 << left_shift) ** 2
    return requantised(tosa.mul(difference, difference), [factor], call.rounding(), largest, call.output)


@builtin("DIV", FLOAT, "Div")
def div(a: Tensor, b: Tensor, *, call: Call, fused_activation_function: str = "NONE") -> Tensor:
    call.require_same_type(0, 1)
    return activated(tosa.mul(*same_rank(a, tosa.reciprocal(b))), fused_activation_function, call)


@builtin("FLOOR_DIV", FLOAT, "FloorDiv")
def floor_div(a: Tensor, b: Tensor, *, call: Call) -> Tensor:
    call.require_same_type(0, 1)
    return tosa.floor(each(arith.divf, "f32", a, b))


@builtin("FLOOR_MOD", FLOAT, "FloorMod")
def floor_mod(a: Tensor, b: Tensor, *, call: Call) -> Tensor:
    """The remainder that has the sign of the divisor."""
    a, b = same_rank(a, b)
    return tosa.sub(a, tosa.mul(floor_div(a, b, call=call), b))


def _declare_extreme(name: str, choose: Binary) -> None:
    @builtin(name, _WITH_INT32, "MaximumMinimum")
    def extreme(a: Tensor, b: Tensor, *, call: Call) -> Tensor:
        call.require_same_quantization(0, 1)
        if not _is_quantised(call):
            return choose(*same_rank(a, b))
        return tosa.cast(choose(*same_rank(tosa.cast(a, "i32"), tosa.cast(b, "i32"))), a.dtype)


_declare_extreme("MAXIMUM", tosa.maximum)
_declare_extreme("MINIMUM", tosa.minimum)


def _declare_comparison(name: str, table: str, compare: Binary) -> None:
    @builtin(name, ("float32", "int8", "uint8", "int32"), table, converts=True)
    def comparison(a: Tensor, b: Tensor, *, call: Call) -> Tensor:
        require(call.input(0).dtype == call.input(1).dtype, "its inputs have different types")
        if not _is_quantised(call):
            return compare(*same_rank(a, b))
        require(_twice_the_larger_scale(call) < 2, "the scale of an input is 1 or more")
        return compare(*_on_common_scale(a, b, call, 1.0, 8))


_declare_comparison("EQUAL", "Equal", tosa.equal)
_declare_comparison("NOT_EQUAL", "NotEqual", lambda a, b: tosa.logical_not(tosa.equal(a, b)))
_declare_comparison("GREATER", "Greater", tosa.greater)
_declare_comparison("GREATER_EQUAL", "GreaterEqual", tosa.greater_equal)
_declare_comparison("LESS", "Less", lambda a, b: tosa.greater(b, a))
_declare_comparison("LESS_EQUAL", "LessEqual", lambda a, b: tosa.greater_equal(b, a))


def _declare_logic(name: str, table: str, combine: Binary) -> None:
    @builtin(name, ("bool",), table)
    def logic(a: Tensor, b: Tensor, *, call: Call) -> Tensor:
        call.require_same_type(0, 1)
        return combine(*same_rank(a, b))


_declare_logic("LOGICAL_AND", "LogicalAnd", tosa.logical_and)
_declare_logic("LOGICAL_OR", "LogicalOr", tosa.logical_or)


@builtin("SELECT_V2", ANY, "SelectV2", main=1)
def select_v2(condition: Tensor, a: Tensor, b: Tensor, *, call: Call) -> Tensor:
    call.require_same_quantization(1, 2)
    return tosa.select(*same_rank(condition, a, b))


def _declare_function(name: str, table: str | None, function: Unary, dtypes: tuple[str, ...] = FLOAT) -> None:
    @builtin(name, dtypes, table)
    def unary(x: Tensor, *, call: Call) -> Tensor:
        return function(x)


_declare_function("ABS", "Abs", tosa.abs)
_declare_function("CEIL", None, tosa.ceil)
_declare_function("COS", "Cos", tosa.cos)
_declare_function("EXP", "Exp", tosa.exp)
_declare_function("FLOOR", None, tosa.floor)
_declare_function("LOG", None, tosa.log)
_declare_function("LOGICAL_NOT", "LogicalNot", tosa.logical_not, ("bool",))
_declare_function("NEG", "Neg", tosa.negate)
_declare_function("ROUND", None, arith.roundeven)
_declare_function("RSQRT", None, tosa.rsqrt)
_declare_function("SIN", None, tosa.sin)
_declare_function("SQRT", None, lambda x: tosa.reciprocal(tosa.rsqrt(x)))
_declare_function("SQUARE", "Square", lambda x: tosa.mul(x, x))
