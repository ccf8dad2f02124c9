"""The lowerings of max_pool2d and avg_pool2d in LLVM's TosaToLinalgNamed.cpp.

Of the result's sizes, these take only the batch to be dynamic.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from tosa_verify import Formula, RuleBuilder, Tensor, arith, linalg, rule, tensor, tosa
from tosa_verify.proofs.lowering import apply_pad, filled, identity, result_sizes
from tosa_verify.proofs.operands import LOWEST_FINITE, Pool, any_pool


def pooled(r: RuleBuilder, name: str, pool: Pool, result: Tensor, initial: float, dtype: str) -> Tensor:
    padded = apply_pad(r, pool.input, pool.pad, initial)
    shape = result_sizes(r, result, [pool.input.shape[0], *result.shape[1:]])
    window = tensor.empty(pool.kernel, dtype)
    return linalg.named(name, [padded, window], filled(initial, shape, dtype), strides=pool.stride)


def lower_max_pool2d(r: RuleBuilder, dtype: str, initial: float) -> tuple[Tensor, Tensor]:
    pool = any_pool(r, dtype)
    source = tosa.max_pool2d(pool.input, **pool.window)
    return source, pooled(r, "pooling_nhwc_max", pool, source, initial, dtype)


@rule("linalg/max_pool2d", cases={"dtype": ("f32", "i8", "i16")})
def max_pool2d(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """Pad with the least value of the type, which for a float is -inf, and start from it."""
    return lower_max_pool2d(r, dtype, -inf if dtype == "f32" else LOWEST_FINITE[dtype])


@rule("linalg/max_pool2d-lowest-finite", expect="refuted")
def from_lowest_finite(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """LLVM starts a float from the lowest finite value, which a window of -inf then returns."""
    return lower_max_pool2d(r, "f32", LOWEST_FINITE["f32"])


@rule("linalg/max_pool2d-finite-inputs", cases={"dtype": ("f32", "f16", "bf16")}, assume_finite=True)
def on_finite_inputs(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """The lowest finite value is right if no input is infinite or NaN."""
    return lower_max_pool2d(r, dtype, LOWEST_FINITE[dtype])


def window_count(pool: Pool, shape: Sequence[Formula]) -> Tensor:
    """In the body: how many real elements the window holds, as an i32."""
    zero, one = arith.constant(0, "index"), arith.constant(1, "index")

    def less_padding(valid: Tensor, position: Tensor, pad: Formula) -> Tensor:
        return arith.addi(valid, arith.minsi(arith.subi(position, arith.constant(pad, "index")), zero))

    def coverage(axis: int) -> Tensor:
        stride, valid = (arith.constant(sizes[axis], "index") for sizes in (pool.stride, pool.kernel))
        left = linalg.index(1 + axis)
        right = arith.subi(arith.subi(arith.constant(shape[1 + axis], "index"), one), left)
        valid = less_padding(valid, arith.muli(left, stride), pool.pad[2 * axis])
        valid = less_padding(valid, arith.muli(right, stride), pool.pad[2 * axis + 1])
        return arith.maxsi(one, valid)

    return arith.index_cast(arith.muli(coverage(0), coverage(1)), "i32")


def divide_integer(total: Tensor, count: Tensor) -> Tensor:
    """In the body: the specification's reciprocal_scale, then apply_scale."""
    leading_zeros = arith.ctlz(arith.subi(count, arith.constant(1, "i32")))
    k = arith.subi(arith.constant(32, "i32"), leading_zeros)
    numerator = arith.shli(arith.constant((1 << 30) + 1, "i64"), arith.extui(k, "i64"))
    multiplier = arith.trunci(arith.divui(numerator, arith.extui(count, "i64")), "i32")
    shift = arith.addi(arith.trunci(k, "i8"), arith.constant(30, "i8"))
    return tosa.apply_scale(total, multiplier, shift)


def lower_avg_pool2d(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    pool, accumulator = any_pool(r, dtype), "i32" if dtype.startswith("i") else "f32"
    input_zp, output_zp = r.zero_point("input_zp", dtype), r.zero_point("output_zp", dtype)
    source = tosa.avg_pool2d(
        pool.input, **pool.window, input_zp=input_zp, output_zp=output_zp, acc_type=accumulator
    )
    r.assume(pool.kernel[0] * pool.kernel[1] < 2**31)  # the count is an i32
    sums = pooled(r, "pooling_nhwc_sum", pool, source, 0, accumulator)

    def average(total: Tensor, _: Tensor) -> Tensor:
        count = window_count(pool, sums.shape)
        if accumulator == "f32":
            mean = arith.divf(total, arith.sitofp(count, accumulator))
            return mean if dtype == accumulator else arith.truncf(mean, dtype)
        total = arith.subi(total, arith.muli(count, arith.constant(input_zp, "i32")))
        scaled = arith.addi(divide_integer(total, count), arith.constant(output_zp, "i32"))
        low, high = (arith.constant(end, "i32") for end in (LOWEST_FINITE[dtype], -LOWEST_FINITE[dtype] - 1))
        return arith.trunci(arith.minsi(high, arith.maxsi(low, scaled)), dtype)

    return source, linalg.generic([sums], tensor.empty(sums.shape, dtype), [identity, identity], average)


@rule("linalg/avg_pool2d", cases={"dtype": ("f32", "f16", "i8")})
def avg_pool2d(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """Sum each window of the zero-padded input, then divide by the number of real elements in it."""
    return lower_avg_pool2d(r, dtype)


@rule("linalg/avg_pool2d-inexact-division", expect="refuted", extensions=["inexact-division"])
def avg_pool2d_inexact_division(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """The divisor takes the last window to end where the padding does, which needs the stride to divide exactly."""
    return lower_avg_pool2d(r, "f32")
