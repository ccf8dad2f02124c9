"""From one element type to another."""

from __future__ import annotations

from tosa_verify.dialects.tflite.building import each, splat
from tosa_verify.dialects.tflite.declaring import (
    ANY,
    NUMBERS,
    QUANTISED,
    UINT8_OFFSET,
    Call,
    Way,
    builtin,
    quantization,
    require,
    scale,
    zero_point,
)
from tosa_verify.dialects.tflite.requantising import centred, clipped_integer, reach, requantised
from tosa_verify.rules import arith, tosa
from tosa_verify.rules.builder import Tensor


@builtin("QUANTIZE", NUMBERS, "Quantize", converts=True)
def quantize(x: Tensor, *, call: Call) -> Tensor:
    given, output = call.input(), call.output
    require(output.dtype in QUANTISED, f"its output is {output.dtype}")
    if x.dtype != "f32":
        return requantised(
            centred(x, given), [scale(given) / scale(output)], call.rounding(), reach(given), output
        )
    # The reference kernel divides. The vectorised ones multiply, and round as the processor does.
    way = call.choose(Way.TIES_AWAY, Way.TIES_TO_EVEN)

    def element(value: Tensor) -> Tensor:
        if way is Way.TIES_AWAY:
            whole = arith.round(arith.divf(value, arith.constant(scale(output), "f32")))
        else:
            whole = arith.roundeven(arith.mulf(value, arith.constant(1 / scale(output), "f32")))
        return clipped_integer(whole, call.result_type, zero_point(output))

    return each(element, call.result_type, x)


@builtin("DEQUANTIZE", (*QUANTISED, "float16"), "Dequantize", converts=True)
def dequantize(x: Tensor, *, call: Call) -> Tensor:
    require(call.output.dtype == "float32", f"its output is {call.output.dtype}")
    real = tosa.cast(x, "f32")
    if x.dtype == "f16":
        return real
    scales = quantization(call.input())
    shape = [len(scales.scales) if axis == scales.axis else 1 for axis in range(len(x.shape))]
    steps = tosa.sub(real, splat(zero_point(call.input()), real))
    return tosa.mul(steps, tosa.const(list(scales.scales), shape, "f32"))


@builtin("CAST", ANY, "Cast", converts=True)
def cast(x: Tensor, *, call: Call, in_data_type: str = "FLOAT32", out_data_type: str = "FLOAT32") -> Tensor:
    """C++'s `static_cast` of the stored values. The kernel takes the types from the tensors, not the options."""
    old, new = call.input().dtype, call.output.dtype
    require(new in ANY, f"its output is {new}")
    if old == new:
        return tosa.identity(x)
    if old == "uint8":
        x = tosa.add(tosa.cast(x, "i32"), splat(UINT8_OFFSET, x, "i32"))
    if old == "float32" and new != "bool":
        # It drops the fraction. A value that the new type cannot hold is undefined.
        x = (arith.fptoui if new == "uint8" else arith.fptosi)(x, call.result_type)
    elif x.dtype != call.result_type:
        x = tosa.cast(x, call.result_type)
    return tosa.bitwise_xor(x, splat(-UINT8_OFFSET, x)) if new == "uint8" else x
