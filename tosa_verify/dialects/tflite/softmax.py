"""Softmax along the last axis: on reals, in gemmlowp's fixed point for 8 bits, and by tables for 16."""

from __future__ import annotations

import math

import numpy as np

from tosa_verify.dialects.tflite.building import each, splat
from tosa_verify.dialects.tflite.declaring import (
    FLOAT,
    NUMBERS,
    Call,
    Way,
    builtin,
    require,
    scale,
    zero_point,
)
from tosa_verify.dialects.tflite.fixed_point import (
    INT32_MAX,
    Multiplier,
    exp_of_negative,
    float32,
    high_product,
    interpolation_table,
    shifted_right,
)
from tosa_verify.dialects.tflite.requantising import centred, requantised, saturated
from tosa_verify.rules import arith, tensor, tosa
from tosa_verify.rules.builder import Tensor
from tosa_verify.tflite.model import Array

# Newton's method for 1 / d starts at 48/17 - 32/17 * d. Its numbers have 29 fraction bits.
_ONE = 1 << 29
_START, _SLOPE, _STEPS = round(48 / 17 * _ONE), -round(32 / 17 * _ONE), 3


def _last_axis(x: Tensor) -> int:
    require(x.shape, "its input has rank 0")
    return len(x.shape) - 1


def _below_maximum(x: Tensor) -> Tensor:
    return tosa.sub(x, tosa.reduce_max(x, _last_axis(x)))


def _rounding_shift(x: Tensor, amount: int | Tensor) -> Tensor:
    return tosa.arithmetic_right_shift(x, splat(amount, x) if isinstance(amount, int) else amount, round=True)


def _normalised(total: Tensor) -> tuple[Tensor, Tensor]:
    """A positive sum shifted up until its top bit is bit 30, and the number of zeros that it began with."""
    zeros = tosa.clz(total)
    return tosa.logical_left_shift(total, tosa.sub(zeros, splat(1, total))), zeros


def _exponentials(factor: float) -> Array:
    """`exp(-factor * n)` with 31 fraction bits, for n from 0 to 255."""
    multiplier = Multiplier.of(min(factor * (1 << 26), INT32_MAX))
    require(multiplier.exponent >= 1, "its beta times its scale is too small")
    distances = np.arange(256)
    in_range = distances <= (31 << 26) >> multiplier.exponent
    scaled = high_product(np.where(in_range, -distances, 0) << multiplier.exponent, multiplier.significand)
    return np.where(in_range, exp_of_negative(scaled), 0)


def _reciprocal(d: Tensor) -> Tensor:
    """`1 / d` for d from 1/2 to 1. Each estimate stays near 1 to 2, so that nothing here overflows."""
    estimate = tosa.add(tosa.mul(d, splat(_SLOPE, d), 31), splat(_START, d))
    for _ in range(_STEPS):
        error = tosa.sub(splat(_ONE, d), tosa.mul(estimate, d, 31))
        estimate = tosa.add(estimate, tosa.mul(tosa.mul(estimate, error, 31), splat(4, d)))
    return estimate


def _saturation_matters(exponentials: Array) -> bool:
    """The kernel doubles the reciprocal, which saturates where it is 2. Whether that can change any result."""
    d = (1 << 30) + 8 * np.arange(16)[
        :, None
    ]  # the kernel aborts on a sum that would leave fewer zeros below
    estimate = high_product(d, _SLOPE) + _START
    for _ in range(_STEPS):
        estimate = estimate + 4 * high_product(estimate, _ONE - high_product(estimate, d))
    exact, limited = (
        high_product(exponentials, each) for each in (2 * estimate, np.minimum(2 * estimate, INT32_MAX))
    )
    differs = any(np.any(shifted_right(exact, n) != shifted_right(limited, n)) for n in range(23, 32))
    return differs or bool(exact.max() > INT32_MAX)


def _of_8_bits(x: Tensor, call: Call, beta: float) -> Tensor:
    output = call.output
    require(
        zero_point(output) == -128 and abs(scale(output) * 256 - 1) <= 1e-3, "its output is not in 256ths"
    )
    table = _exponentials(beta * scale(call.input()))
    difference = _below_maximum(centred(x, call.input()))
    entries = tosa.const(table, dtype="i32")

    def looked_up(value: Tensor) -> Tensor:
        return tensor.extract(
            entries, [arith.index_cast(arith.subi(arith.constant(0, "i32"), value), "index")]
        )

    exponential = each(looked_up, "i32", difference)
    denominator, zeros = _normalised(tosa.reduce_sum(_rounding_shift(exponential, 12), _last_axis(x)))
    reciprocal = _reciprocal(denominator)
    if _saturation_matters(table):
        half = tosa.minimum(reciprocal, splat(INT32_MAX // 2, reciprocal))
        doubled = tosa.add(tosa.add(half, half), tosa.cast(tosa.greater(reciprocal, half), "i32"))
        share = tosa.mul(exponential, doubled, 31)
    else:
        share = tosa.mul(exponential, reciprocal, 30)
    # A sum of 512 or more asks for a shift beyond 31. LiteRT aborts there.
    return saturated(_rounding_shift(share, tosa.sub(splat(35, zeros), zeros)), "i8", -128)


def _interpolated(table: Array, position: Tensor) -> Tensor:
    return _rounding_shift(tosa.table(saturated(position, "i16"), table), 7)


def _of_16_bits(x: Tensor, call: Call, beta: float) -> Tensor:
    require(
        zero_point(call.output) == 0 and abs(scale(call.output) * 32768 - 1) <= 1e-3,
        "its output is not in 32768ths",
    )
    # LiteRT passes the tables' scales as floats.
    unit, exp_step, reciprocal_step = (float32(each / 65535) for each in (2, 10, 1))
    output_scale = unit * 65535 / 65536
    exponentials = interpolation_table(np.exp, -65535 * exp_step, 0, output_scale)
    reciprocals = interpolation_table(lambda v: 1 / (1 + v), 0, 65535 * reciprocal_step, output_scale)
    factor = float32(scale(call.input()) * beta) / (10 / 65535)
    require(factor < 1 << 12, "its beta times its scale is too large")
    way = call.choose(Way.DOUBLE_ROUNDING, Way.SINGLE_ROUNDING)
    scaled = requantised(_below_maximum(centred(x, call.input())), [factor], way, 65535, None)
    exponential = _interpolated(exponentials, tosa.add(scaled, splat(32767, scaled)))
    denominator, zeros = _normalised(tosa.reduce_sum(exponential, _last_axis(x)))
    position = tosa.sub(_rounding_shift(denominator, 14), splat(3 << 15, zeros))
    share = tosa.mul(_interpolated(reciprocals, position), exponential)
    return saturated(_rounding_shift(share, tosa.sub(splat(31, zeros), zeros)), "i16")


@builtin("SOFTMAX", NUMBERS, "Softmax")
def softmax(x: Tensor, *, call: Call, beta: float) -> Tensor:
    require(0 < beta < math.inf, f"beta is {beta}")
    if x.dtype != "f32":
        return (_of_8_bits if x.dtype == "i8" else _of_16_bits)(x, call, beta)
    difference = _below_maximum(x)
    exponential = tosa.exp(difference if beta == 1 else tosa.mul(difference, splat(beta, x)))
    return tosa.mul(exponential, tosa.reciprocal(tosa.reduce_sum(exponential, _last_axis(x))))


@builtin("LOG_SOFTMAX", FLOAT, "LogSoftmax")
def log_softmax(x: Tensor, *, call: Call) -> Tensor:
    difference = _below_maximum(x)
    return tosa.sub(difference, tosa.log(tosa.reduce_sum(tosa.exp(difference), _last_axis(x))))
