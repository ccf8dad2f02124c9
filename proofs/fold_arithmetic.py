"""LLVM 22's folders of elementwise ops. A splat is a constant with one value throughout."""

from __future__ import annotations

import numpy as np

from tosa_verify import RuleBuilder, Tensor, rule, tosa, trunc_div, where, wrap
from tosa_verify.proofs.operands import Pair, Pairs, alike, any_tensor, any_value, broadcast, limits, vectors

FLOAT_AND_INTEGER = {"dtype": ("f32", "i32")}
# Floats cannot be parameters, so folds of float constants are proved on these.
FLOATS = np.array(
    [-np.inf, -3e38, -2.5, -1.5, -0.0, 1e-45, 0.1, 0.5, 1, 127.5, 65520, 3e9, np.inf], np.float32
)


@rule("fold/add-zero", cases=FLOAT_AND_INTEGER)
def add_zero(r: RuleBuilder, dtype: str) -> Pairs:
    """x + 0 and 0 + x, where the zero does not widen x."""
    x = any_tensor(r, dtype)
    return [tosa.add(x, broadcast(0, x)), tosa.add(tosa.const(0, x.shape, dtype), x)], [x, x]


@rule("fold/add-zero-dynamic", expect="refuted")
def add_zero_dynamic(r: RuleBuilder) -> Pair:
    """LLVM 22 only asks that x has the result's type. If both are `?`, x may be broadcast to the zero's size."""
    (x,) = vectors(r, "x", "i32")
    return tosa.add(x, tosa.const(0, r.sizes("zeros"), "i32")), x


def add_zero_then_invert(r: RuleBuilder, zero: float) -> Pair:
    (x,) = vectors(r, "x", "f32")
    return tosa.reciprocal(tosa.add(x, broadcast(zero, x))), tosa.reciprocal(x)


@rule("fold/add-zero-before-reciprocal", expect="refuted")
def add_zero_before_reciprocal(r: RuleBuilder) -> Pair:
    """-0 + 0 is +0, and a later op may tell the two apart."""
    return add_zero_then_invert(r, 0.0)


@rule("fold/add-negative-zero")
def add_negative_zero(r: RuleBuilder) -> Pair:
    """Adding -0 changes nothing, not even the sign of a zero."""
    return add_zero_then_invert(r, -0.0)


@rule("fold/sub-zero", cases=FLOAT_AND_INTEGER)
def sub_zero(r: RuleBuilder, dtype: str) -> Pair:
    """x - 0."""
    x = any_tensor(r, dtype)
    return tosa.sub(x, broadcast(0, x)), x


def times_zero(r: RuleBuilder, dtype: str) -> Pair:
    x = any_tensor(r, dtype)
    return tosa.mul(x, broadcast(0, x)), tosa.const(0, x.shape, dtype)


@rule("fold/mul-zero")
def mul_zero(r: RuleBuilder) -> Pair:
    """x * 0, on integers."""
    return times_zero(r, "i32")


@rule("fold/mul-zero-float", expect="refuted")
def mul_zero_float(r: RuleBuilder) -> Pair:
    """LLVM 22 folds floats too, though an infinity or NaN times 0 is NaN."""
    return times_zero(r, "f32")


@rule("fold/mul-zero-finite-inputs", assume_finite=True)
def mul_zero_finite_inputs(r: RuleBuilder) -> Pair:
    """x * 0, on finite floats."""
    return times_zero(r, "f32")


@rule("fold/mul-one", cases=FLOAT_AND_INTEGER)
def mul_one(r: RuleBuilder, dtype: str) -> Pairs:
    """x * 1 and 1 * x."""
    x = any_tensor(r, dtype)
    return [tosa.mul(x, broadcast(1, x)), tosa.mul(broadcast(1, x), x)], [x, x]


@rule("fold/mul-one-shifted")
def mul_one_shifted(r: RuleBuilder) -> Pairs:
    """With a shift, 1 << shift counts as one."""
    (x,) = vectors(r, "x", "i32")
    return [tosa.mul(x, broadcast(1 << shift, x), shift) for shift in range(1, 31)], [x] * 30


@rule("fold/intdiv-of-zero")
def intdiv_of_zero(r: RuleBuilder) -> Pair:
    """0 / x. Where x is 0 the source is undefined."""
    x = any_tensor(r, "i32")
    zeros = tosa.const(0, x.shape, "i32")
    return tosa.intdiv(zeros, x), zeros


@rule("fold/intdiv-by-one")
def intdiv_by_one(r: RuleBuilder) -> Pair:
    """x / 1."""
    x = any_tensor(r, "i32")
    return tosa.intdiv(x, tosa.const(1, x.shape, "i32")), x


@rule("fold/equal-to-itself")
def equal_to_itself(r: RuleBuilder) -> Pair:
    """x == x, on integers alone, since NaN is not equal to itself."""
    x = any_tensor(r, "i32")
    return tosa.equal(x, x), tosa.const(1, x.shape, "i1")


@rule("fold/negate-twice", cases=FLOAT_AND_INTEGER)
def negate_twice(r: RuleBuilder, dtype: str) -> Pair:
    """-(-x) with zero points of 0, for the types whose negation does not saturate."""
    x = any_tensor(r, dtype)
    return tosa.negate(tosa.negate(x)), x


@rule("fold/negate-twice-saturating", expect="refuted")
def negate_twice_saturating(r: RuleBuilder) -> Pair:
    """LLVM 22 folds i8 too, though -(-128) is 127."""
    source, target = negate_twice.function(r, "i8")
    return source, target


@rule("fold/abs-twice", cases=FLOAT_AND_INTEGER)
def abs_twice(r: RuleBuilder, dtype: str) -> Pair:
    """abs(abs(x))."""
    once = tosa.abs(any_tensor(r, dtype))
    return tosa.abs(once), once


@rule("fold/exp-of-log", expect="refuted")
def exp_of_log(r: RuleBuilder) -> Pair:
    """LLVM 19 folds exp(log(x)), which is NaN below 0. LLVM 22 does not."""
    (x,) = vectors(r, "x", "f32")
    return tosa.exp(tosa.log(x)), x


@rule("fold/select-between-equals")
def select_between_equals(r: RuleBuilder) -> Pair:
    """Both choices are one value, and the condition does not widen it."""
    x, test = any_tensor(r, "f32"), any_tensor(r, "i1", "test")
    r.assume(*(theirs <= ours for theirs, ours in zip(test.shape, x.shape, strict=True)))
    return tosa.select(test, x, x), x


@rule("fold/select-by-splat")
def select_by_splat(r: RuleBuilder) -> Pairs:
    """A constant condition, where nothing is broadcast."""
    a, b = alike(r, "a b", "f32")
    return [tosa.select(tosa.const(truth, a.shape, "i1"), a, b) for truth in (1, 0)], [a, b]


def splats(*values: object, dtype: str = "i32") -> list[Tensor]:
    return [tosa.const(value, [2], dtype) for value in values]


@rule("fold/add-and-sub-splats")
def add_and_sub_splats(r: RuleBuilder) -> Pairs:
    """APInt wraps, which is right since an overflow is undefined."""
    a, b = any_value(r, "a", "i32"), any_value(r, "b", "i32")
    return [tosa.add(*splats(a, b)), tosa.sub(*splats(a, b))], splats(wrap(a + b, 32), wrap(a - b, 32))


@rule("fold/mul-splats", cases={"shift": (0, 1, 31)})
def mul_splats(r: RuleBuilder, shift: int) -> Pairs:
    """The product in 64 bits, rounded to nearest and shifted. It is folded only if that fits."""
    a, b = any_value(r, "a", "i32"), any_value(r, "b", "i32")
    product = (a * b + (1 << shift >> 1)) // (1 << shift) if shift else wrap(a * b, 32)
    r.assume(product >= -(2**31), product < 2**31)
    left, right = splats(a, b)
    return [tosa.mul(left, right, shift)], splats(product)


def mul_narrow_splats(r: RuleBuilder, bits: int) -> Pairs:
    a, b = any_value(r, "a", "i8"), any_value(r, "b", "i8")
    return [tosa.mul(*splats(a, b, dtype="i8"))], splats(wrap(a * b, bits, signed=bits == 32))


@rule("fold/mul-i8-splats-in-8-bits", expect="refuted")
def mul_i8_splats_in_8_bits(r: RuleBuilder) -> Pairs:
    """LLVM 22 multiplies in the operands' width, though the result is an i32: 100 * 100 becomes 16."""
    return mul_narrow_splats(r, 8)


@rule("fold/mul-i8-splats")
def mul_i8_splats(r: RuleBuilder) -> Pairs:
    """The product must be formed in the result's width."""
    return mul_narrow_splats(r, 32)


@rule("fold/intdiv-splats")
def intdiv_splats(r: RuleBuilder) -> Pairs:
    """The quotient rounds towards zero. A division by 0 is not folded."""
    a, b = any_value(r, "a", "i32"), any_value(r, "b", "i32")
    r.assume(b != 0)
    return [tosa.intdiv(*splats(a, b))], splats(wrap(trunc_div(a, b), 32))


@rule("fold/compare-splats")
def compare_splats(r: RuleBuilder) -> Pairs:
    """greater, greater_equal and equal compare integers as signed."""
    a, b = any_value(r, "a", "i32"), any_value(r, "b", "i32")
    source = [compare(*splats(a, b)) for compare in (tosa.greater, tosa.greater_equal, tosa.equal)]
    return source, splats(*(where(truth, 1, 0) for truth in (a > b, a >= b, a == b)), dtype="i1")


@rule("fold/float-splats")
def float_splats(r: RuleBuilder) -> Pairs:
    """add, sub, mul and the comparisons as IEEE 754 has them, on all pairs of sample values."""
    a, b = FLOATS[:, None], FLOATS[None, :]
    ops = tosa.add, tosa.sub, tosa.mul, tosa.greater, tosa.greater_equal, tosa.equal
    with np.errstate(all="ignore"):
        folded = a + b, a - b, a * b, a > b, a >= b, a == b
    return [op(tosa.const(a), tosa.const(b)) for op in ops], list(map(tosa.const, folded))


@rule("fold/reciprocal-of-constant")
def reciprocal_of_constant(r: RuleBuilder) -> Pair:
    """1 / x for each element, as the folder and --tosa-layerwise-constant-fold compute it, on sample values."""
    with np.errstate(all="ignore"):
        return tosa.reciprocal(tosa.const(FLOATS)), tosa.const(1 / FLOATS)


@rule("fold/cast-to-its-own-type", cases=FLOAT_AND_INTEGER)
def cast_to_its_own_type(r: RuleBuilder, dtype: str) -> Pair:
    """Such a cast is outside the specification's table, but MLIR takes it."""
    x = any_tensor(r, dtype)
    return tosa.cast(x, dtype), x


@rule("fold/cast-integer-splat", cases={"source": ("i1", "i8", "i32"), "target": ("i1", "i16")})
def cast_integer_splat(r: RuleBuilder, source: str, target: str) -> Pair:
    """Truncated or sign-extended. A boolean is 0 or 1, and is true for anything but 0."""
    value = any_value(r, "value", source)
    folded = where(value != 0, 1, 0) if target == "i1" else wrap(value, 16)
    return tosa.cast(tosa.const(value, [2], source), target), tosa.const(folded, [2], target)


@rule("fold/cast-integer-splat-to-float", cases={"dtype": ("f16", "f32")})
def cast_integer_splat_to_float(r: RuleBuilder, dtype: str) -> Pair:
    """Rounded to nearest, ties to even, on sample values."""
    values = [-(2**31), -65520, -1, 0, 2049, 2051, 65519, 2**24 + 1, 2**24 + 3, 2**31 - 1]
    return tosa.cast(tosa.const(values, dtype="i32"), dtype), tosa.const(values, dtype=dtype)


@rule("fold/cast-float-splat", cases={"dtype": ("f16", "bf16", "i8", "i32")})
def cast_float_splat(r: RuleBuilder, dtype: str) -> Pair:
    """Rounded to nearest, ties to even, and saturated if the result is an integer, on sample values."""
    folded = FLOATS if dtype in ("f16", "bf16") else np.rint(FLOATS.astype(float)).clip(*limits(dtype))
    return tosa.cast(tosa.const(FLOATS), dtype), tosa.const(folded, dtype=dtype)
