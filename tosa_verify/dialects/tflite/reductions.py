"""Sums, means and extremes along axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tosa_verify.dialects.tflite.building import axis_of, divided, sizes
from tosa_verify.dialects.tflite.declaring import NUMBERS, Call, builtin, require, scale
from tosa_verify.dialects.tflite.fixed_point import Multiplier
from tosa_verify.dialects.tflite.requantising import centred, reach, requantised
from tosa_verify.rules import arith, tosa
from tosa_verify.rules.builder import Tensor

Reduce = Callable[[Tensor, int], Tensor]


def _axes(x: Tensor, call: Call) -> list[int]:
    return sorted({axis_of(axis, len(x.shape)) for axis in call.integers(1, "axes").ravel().tolist()})


def _along(reduce: Reduce, x: Tensor, axes: Sequence[int]) -> Tensor:
    for axis in axes:
        x = reduce(x, axis)
    return x


def _shaped(x: Tensor, axes: Sequence[int], keep_dims: bool) -> Tensor:
    return (
        x if keep_dims else tosa.reshape(x, [size for axis, size in enumerate(sizes(x)) if axis not in axes])
    )


def _quantised_total(x: Tensor, axes: Sequence[int], call: Call, *, is_mean: bool) -> Tensor:
    given, count = call.input(), math.prod(int(x.shape[axis]) for axis in axes)
    factor = scale(given) / scale(call.output)
    multiplier = Multiplier.of(factor)
    if is_mean:
        # The kernel divides the multiplier by the count, after scaling it up by as much as it can.
        shift = min(count.bit_length() - 1, 32, 31 + multiplier.exponent)
        multiplier = Multiplier((multiplier.significand << shift) // count, multiplier.exponent - shift)
        factor /= count
    total = _along(tosa.reduce_sum, centred(x, given), axes)
    return requantised(total, [factor], call.rounding(), count * reach(given), call.output, [multiplier])


@builtin("SUM", NUMBERS, "Reducer")
def sum_(x: Tensor, _: Tensor, *, call: Call, keep_dims: bool = False) -> Tensor:
    axes = _axes(x, call)
    if x.dtype == "f32":
        return _shaped(_along(tosa.reduce_sum, x, axes), axes, keep_dims)
    return _shaped(_quantised_total(x, axes, call, is_mean=False), axes, keep_dims)


@builtin("MEAN", NUMBERS, "Reducer")
def mean(x: Tensor, _: Tensor, *, call: Call, keep_dims: bool = False) -> Tensor:
    axes = _axes(x, call)
    if x.dtype == "f32":
        count = math.prod(int(x.shape[axis]) for axis in axes)
        return divided(_shaped(_along(tosa.reduce_sum, x, axes), axes, keep_dims), count, call)
    return _shaped(_quantised_total(x, axes, call, is_mean=True), axes, keep_dims)


def _declare_extreme(name: str, reduce: Reduce) -> None:
    @builtin(name, (*NUMBERS, "int32"), "Reducer")
    def extreme(x: Tensor, _: Tensor, *, call: Call, keep_dims: bool = False) -> Tensor:
        call.require_same_quantization(0)
        axes = _axes(x, call)
        return _shaped(_along(reduce, x, axes), axes, keep_dims)


_declare_extreme("REDUCE_MAX", tosa.reduce_max)
_declare_extreme("REDUCE_MIN", tosa.reduce_min)


def _declare_position(name: str, table: str, order: Callable[[Tensor], Tensor]) -> None:
    @builtin(name, ("float32", "int8", "uint8"), table, converts=True)
    def position(x: Tensor, _: Tensor, *, call: Call, output_type: str) -> Tensor:
        """The first of the extreme elements."""
        axes = _axes(x, call)
        require(len(axes) == 1, "it does not have one axis")
        require(output_type in ("INT32", "INT64"), f"its output type is {output_type}")
        index = tosa.argmax(order(x), axes[0])
        return index if output_type == "INT32" else arith.extsi(index, "i64")


_declare_position("ARG_MAX", "ArgMax", lambda x: x)
_declare_position("ARG_MIN", "ArgMin", lambda x: tosa.negate(x) if x.dtype == "f32" else tosa.bitwise_not(x))
