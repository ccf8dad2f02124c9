"""From an integer accumulator to a quantised result, and the activation that an op may have fused."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tosa_verify.dialects.tflite.building import each, splat
from tosa_verify.dialects.tflite.declaring import HELD_AS, Call, Way, require, scale, zero_point
from tosa_verify.dialects.tflite.fixed_point import Multiplier, float32, rounded
from tosa_verify.rules import arith, tosa
from tosa_verify.rules.builder import Tensor, known_element
from tosa_verify.tflite import model

_ONE, _ONE_SHIFT = 1 << 30, 30
ACTIVATIONS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def reach(tensor: model.Tensor) -> int:
    """The largest distance of one of its values from its zero point."""
    low, high = (-32768, 32767) if tensor.dtype == "int16" else (-128, 127)
    return max(zero_point(tensor) - low, high - zero_point(tensor))


def centred(x: Tensor, tensor: model.Tensor, left_shift: int = 0) -> Tensor:
    """`(x - zero_point) << left_shift`, as i32."""
    if reach(tensor) < 1 << (_ONE_SHIFT - left_shift - 1):
        return tosa.rescale(x, _ONE, _ONE_SHIFT - left_shift, "i32", input_zp=zero_point(tensor))
    return tosa.logical_left_shift(centred(x, tensor), splat(left_shift, x, "i32"))


def saturated(x: Tensor, dtype: str, offset: int = 0) -> Tensor:
    """`x + offset` in a narrower type, for an i32 that is within 2**29 of zero."""
    return tosa.rescale(x, _ONE, _ONE_SHIFT, dtype, output_zp=offset)


def requantised(
    x: Tensor,
    factors: Sequence[float],
    way: Way,
    largest: int,
    output: model.Tensor | None,
    multipliers: Sequence[Multiplier] | None = None,
) -> Tensor:
    """`x` times a real factor, or times one for each index of its last axis.

    Its elements lie from `-largest - 1` to `largest`. The result is saturated to the type of `output`, after
    adding its zero point; without an output it is an i32. `multipliers` are the factors in fixed point.
    """
    require(all(0 <= factor < 1 << 13 for factor in factors), "the ratio of its scales is 8192 or more")
    dtype, offset = ("i32", 0) if output is None else (HELD_AS[output.dtype], zero_point(output))
    if way is Way.FLOATING_POINT:
        return _in_floating_point(x, factors, dtype, offset)
    fixed = multipliers or [Multiplier.of(factor) for factor in factors]
    if x.dtype == "i48":  # LiteRT rounds a wide accumulator once, with a multiplier of 15 bits
        require(largest * max(factors) < 1 << 30, "its scaled accumulator may overflow 32 bits")
        significands, shifts = [m.short_significand for m in fixed], [15 - m.exponent for m in fixed]
        return tosa.rescale(x, significands, shifts, dtype, scale32=False, per_channel=len(fixed) > 1)
    shifts = [31 - m.exponent for m in fixed]
    if min(shifts) < 32 and largest >= 1 << (min(shifts) - 1):
        # tosa.rescale wants a value that fits in `shift` bits. One that does not would saturate the result anyway.
        require(output is not None, "a scaled value may overflow 32 bits")
        limits = np.array([(1 << min(shift - 1, 31)) - 1 for shift in shifts])
        shape = [1] * (len(x.shape) - 1) + [len(limits)] if x.shape else []
        x = tosa.minimum(
            tosa.maximum(x, tosa.const(-limits - 1, shape, "i32")), tosa.const(limits, shape, "i32")
        )
    return tosa.rescale(
        x,
        [m.significand for m in fixed],
        shifts,
        dtype,
        output_zp=offset,
        # TOSA's formula gives the same as gemmlowp's high product followed by its rounding shift.
        rounding_mode="DOUBLE_ROUND" if way is Way.DOUBLE_ROUNDING else "SINGLE_ROUND",
        per_channel=len(fixed) > 1,
    )


def clipped_integer(whole: Tensor, dtype: str, offset: int) -> Tensor:
    """For a scalar float without a fraction: `whole + offset`, saturated to `dtype`."""
    low, high = (arith.constant(end - offset, whole.dtype) for end in known_element(dtype).limits)
    number = arith.fptosi(arith.minimumf(arith.maximumf(whole, low), high), "i32")
    return (
        number if dtype == "i32" else arith.trunci(arith.addi(number, arith.constant(offset, "i32")), dtype)
    )


def _in_floating_point(x: Tensor, factors: Sequence[float], dtype: str, offset: int) -> Tensor:
    def element(value: Tensor, factor: Tensor) -> Tensor:
        return clipped_integer(arith.round(arith.mulf(arith.sitofp(value, "f64"), factor)), dtype, offset)

    return each(element, dtype, x, tosa.const(list(factors), [len(factors)] if x.shape else [], "f64"))


def clamped(x: Tensor, low: float, high: float, output: model.Tensor) -> Tensor:
    """`x`, which has the type of `output`, kept between two real numbers."""
    if (low, high) == (-math.inf, math.inf):
        return x
    least, most = known_element(x.dtype).limits
    if x.dtype == "i32":
        return tosa.minimum(tosa.maximum(x, splat(max(low, least), x)), splat(min(high, most), x))
    if x.dtype == "f32":
        return tosa.clamp(x, float(max(low, least)), float(min(high, most)))
    low, high = (rounded(float32(end / scale(output))) + zero_point(output) for end in (low, high))
    return tosa.clamp(x, int(max(low, least)), int(min(high, most)))


def activated(x: Tensor, activation: str, call: Call) -> Tensor:
    require(activation in ACTIVATIONS, f"the fused activation {activation} is not modelled")
    return clamped(x, *ACTIVATIONS[activation], call.output)
