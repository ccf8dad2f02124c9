"""Activation functions. On 8 bits most of them are tables, which are filled as LiteRT fills its own."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_verify.dialects.tflite.building import all_values, divided, same_rank, splat, tabulated
from tosa_verify.dialects.tflite.declaring import NUMBERS, Call, builtin, require, scale, zero_point
from tosa_verify.dialects.tflite.fixed_point import (
    Multiplier,
    float32,
    high_product,
    rounded,
    shifted_right,
    sigmoid_samples,
)
from tosa_verify.dialects.tflite.requantising import centred, clamped, reach, requantised, saturated
from tosa_verify.rules import tosa
from tosa_verify.rules.builder import Tensor
from tosa_verify.tflite.model import Array

_UP_TO_8_BITS = ("float32", "int8", "uint8")


def _ratio(call: Call, factor: float = 1.0) -> float:
    """`input scale * factor / output scale`, which these kernels compute in `float`."""
    return float32(float32(scale(call.input()) * factor) / scale(call.output))


def _declare_relu(name: str, low: float, high: float, dtypes: tuple[str, ...]) -> None:
    @builtin(name, dtypes)
    def relu(x: Tensor, *, call: Call) -> Tensor:
        if x.dtype != "f32":
            given = call.input()
            x = requantised(centred(x, given), [_ratio(call)], call.rounding(), reach(given), call.output)
        return clamped(x, low, high, call.output)


_declare_relu("RELU", 0, math.inf, NUMBERS)
_declare_relu("RELU6", 0, 6, NUMBERS)
_declare_relu("RELU_N1_TO_1", -1, 1, _UP_TO_8_BITS)
_declare_relu("RELU_0_TO_1", 0, 1, _UP_TO_8_BITS)


def _by_sign(x: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    return tosa.select(tosa.greater_equal(x, splat(0, x)), positive, negative)


def _scaled_wide(x: Tensor, factor: float, largest: int, call: Call) -> Tensor:
    require(largest * factor < 1 << 28, "a scaled value may overflow 32 bits")
    return requantised(x, [factor], call.rounding(), largest, None)


@builtin("LEAKY_RELU", NUMBERS, "LeakyRelu")
def leaky_relu(x: Tensor, *, call: Call, alpha: float) -> Tensor:
    require(math.isfinite(alpha), f"alpha is {alpha}")
    if x.dtype == "f32":
        # For x > 0 this chooses x, and for x < 0 the product.
        return (tosa.maximum if alpha <= 1 else tosa.minimum)(tosa.mul(x, splat(alpha, x)), x)
    value, largest = centred(x, call.input()), reach(call.input())
    negative = _scaled_wide(value, _ratio(call, abs(alpha)), largest, call)
    if alpha < 0:
        negative = tosa.negate(negative)
    result = _by_sign(value, _scaled_wide(value, _ratio(call), largest, call), negative)
    return saturated(result, x.dtype, zero_point(call.output))


@builtin("PRELU", _UP_TO_8_BITS)
def prelu(x: Tensor, alpha: Tensor, *, call: Call) -> Tensor:
    call.require_same_type(0, 1)
    x, alpha = same_rank(x, alpha)
    if x.dtype == "f32":
        return _by_sign(x, x, tosa.mul(x, alpha))
    given, slopes = call.input(0), call.input(1)
    value = centred(x, given)
    product = tosa.mul(value, centred(alpha, slopes))
    positive = _scaled_wide(value, _ratio(call), reach(given), call)
    negative = _scaled_wide(product, _ratio(call, scale(slopes)), reach(given) * reach(slopes), call)
    return saturated(_by_sign(value, positive, negative), x.dtype, zero_point(call.output))


def _through_floats(x: Tensor, function: Callable[[Array], Array], call: Call) -> Tensor:
    """Dequantise, apply `function`, and quantise, all in float32."""
    given = call.input()
    with np.errstate(all="ignore"):
        reals = np.float32(scale(given)) * (all_values("i8") - zero_point(given)).astype(np.float32)
        steps = rounded(function(reals) * np.float32(1 / scale(call.output)))
    require(np.all(np.abs(steps) < 1 << 30), "an entry of its table overflows 32 bits")
    return tabulated(x, steps + zero_point(call.output))


def _in_float32(function: Callable[[float], float], x: Array) -> Array:
    """A function of the C library, taken to be correctly rounded."""
    return np.array([function(each) for each in x.tolist()]).astype(np.float32)


def _sigmoid_of_16_bits(call: Call, *, fraction_bits: int, most_shift: int, last: int) -> tuple[Array, Array]:
    """For each input, whether it is negative, and the sigmoid of its magnitude with `16 + fraction_bits` bits.

    The kernel interpolates between samples at each 24th. Beyond them it gives `last`. A scale of 2**-12, shifted
    left by up to `most_shift`, needs no multiplier.
    """
    given, output = call.input(), call.output
    is_standard = zero_point(given) == zero_point(output) == 0 and scale(output) == 1 / 32768
    require(is_standard and scale(given) < 1, "its scales are not ones that LiteRT takes")
    exponent, values = math.log2(scale(given)) + 12, all_values("i16")
    if abs(exponent - round(exponent)) < 1e-3 and 0 <= round(exponent) <= most_shift:
        scaled = values * (3 << round(exponent))
    else:
        factor, shift = scale(given) * 4096 * 3, 0
        while factor <= 32767 / 2 and shift <= 30:
            factor, shift = 2 * factor, shift + 1
        scaled = (values * int(factor) + (1 << shift >> 1)) >> shift
    position, fraction = np.divmod(np.abs(scaled), 1 << fraction_bits)
    samples, inside = sigmoid_samples(), np.minimum(position, 254)
    between = (samples[inside] << fraction_bits) + fraction * (samples[inside + 1] - samples[inside])
    return scaled < 0, np.where(position < 255, between, last << fraction_bits)


@builtin("LOGISTIC", NUMBERS)
def logistic(x: Tensor, *, call: Call) -> Tensor:
    if x.dtype == "f32":
        return tosa.sigmoid(x)
    if x.dtype == "i16":
        is_negative, value = _sigmoid_of_16_bits(call, fraction_bits=9, most_shift=0, last=65534)
        return tabulated(x, (np.where(is_negative, (1 << 25) - value - 1, value) + (1 << 9)) >> 10)
    return _through_floats(x, lambda v: 1 / (1 + _in_float32(np.exp, -v)), call)


@builtin("TANH", NUMBERS)
def tanh(x: Tensor, *, call: Call) -> Tensor:
    if x.dtype == "i16":  # tanh(x) = 2 * sigmoid(2 * x) - 1
        is_negative, value = _sigmoid_of_16_bits(call, fraction_bits=8, most_shift=1, last=65535)
        return tabulated(x, (np.where(is_negative, (1 << 23) - value - 1, value - (1 << 23)) + (1 << 7)) >> 8)
    return tosa.tanh(x) if x.dtype == "f32" else _through_floats(x, lambda v: _in_float32(math.tanh, v), call)


@builtin("ELU", ("float32", "int8"))
def elu(x: Tensor, *, call: Call) -> Tensor:
    if x.dtype == "f32":
        return _by_sign(x, x, tosa.sub(tosa.exp(x), splat(1, x)))
    return _through_floats(x, lambda v: np.where(v < 0, _in_float32(np.expm1, v), v), call)


@builtin("GELU", _UP_TO_8_BITS, "Gelu")
def gelu(x: Tensor, *, call: Call, approximate: bool = False) -> Tensor:
    slope, cubic, root_of_half = math.sqrt(2 / math.pi), 0.044715, math.sqrt(0.5)

    def on_numbers(v: Array) -> Any:
        if approximate:
            return 0.5 * v * (1 + _in_float32(math.tanh, slope * (v + cubic * v * v * v)))
        return 0.5 * v * _in_float32(math.erfc, v * -root_of_half)

    if x.dtype != "f32":
        return _through_floats(x, on_numbers, call)
    if approximate:
        inner = tosa.add(x, tosa.mul(tosa.mul(tosa.mul(x, x), x), splat(cubic, x)))
        gate = tosa.tanh(tosa.mul(inner, splat(slope, x)))
    else:
        gate = tosa.erf(tosa.mul(x, splat(root_of_half, x)))
    return tosa.mul(tosa.mul(x, splat(0.5, x)), tosa.add(gate, splat(1, x)))


@builtin("HARD_SWISH", _UP_TO_8_BITS, "HardSwish")
def hard_swish(x: Tensor, *, call: Call) -> Tensor:
    """`x * relu6(x + 3) / 6`. The quantised kernel computes both factors in 16 bits."""
    if x.dtype == "f32":
        return divided(tosa.mul(x, tosa.clamp(tosa.add(x, splat(3, x)), 0.0, 6.0)), 6, call)
    fine_scale = scale(call.input()) / 128
    to_output = Multiplier.of(float32(fine_scale / scale(call.output)))
    to_gate = Multiplier.of(float32(fine_scale / (3 / 32768)))
    require(to_output.exponent <= 0, "the scale of its input is over 128 times that of its output")

    def doubled(values: Array, times: int) -> Array:
        return np.asarray(np.clip(values << min(times, 16), -32768, 32767))

    fine = (all_values("i8") - zero_point(call.input())) << 7
    if to_gate.exponent > 0:
        gate = doubled(high_product(doubled(fine, to_gate.exponent - 1), to_gate.short_significand, 15), 1)
    else:
        gate = shifted_right(high_product(fine, to_gate.short_significand, 15), -to_gate.exponent)
    product = ((gate + 32768) >> 1) * high_product(fine, to_output.short_significand, 15)
    truncated = np.sign(product) * (np.abs(product) >> 15)
    return tabulated(x, shifted_right(truncated, -to_output.exponent) + zero_point(call.output))
