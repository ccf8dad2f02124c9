"""The bodies that --tosa-to-linalg gives to elementwise ops and casts in LLVM 22."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf

from tosa_verify import RuleBuilder, Tensor, arith, linalg, rule, tensor, tosa
from tosa_verify.proofs.lowering import clamped, identity, is_nan, like, pointwise
from tosa_verify.proofs.operands import Pair, Pairs, any_value, limits, vectors


@rule("lower/broadcast")
def broadcast(r: RuleBuilder) -> Pair:
    """An axis of size 1 is read at 0. Up to rank 3, with each mix of such axes in the second operand."""
    x = r.tensor("x", r.shape(rank=r.rank(0, 3)), "f32")
    kept = [r.choice(f"keeps_{axis}", (0, 1)) for axis in range(r.rank())]
    y = r.tensor("y", [size if keeps else 1 for size, keeps in zip(x.shape, kept, strict=True)], "f32")
    maps = [
        identity,
        lambda *loops: [loop * keeps for loop, keeps in zip(loops, kept, strict=True)],
        identity,
    ]
    return tosa.sub(x, y), linalg.generic(
        [x, y], tensor.empty(x.shape, "f32"), maps, lambda a, b, _: arith.subf(a, b)
    )


@rule("lower/float-arithmetic")
def float_arithmetic(r: RuleBuilder) -> Pairs:
    """add, mul, maximum, minimum and pow are one scalar op each."""
    a, b = vectors(r, "a b", "f32")
    bodies = arith.addf, arith.mulf, arith.maximumf, arith.minimumf, arith.powf
    source = [op(a, b) for op in (tosa.add, tosa.mul, tosa.maximum, tosa.minimum, tosa.pow)]
    return source, [pointwise(body, "f32", a, b) for body in bodies]


@rule("lower/float-functions")
def float_functions(r: RuleBuilder) -> Pairs:
    """Each becomes its namesake in `math`."""
    (x,), names = (
        vectors(r, "x", "f32"),
        ("ceil", "floor", "exp", "log", "rsqrt", "tanh", "sin", "cos", "erf"),
    )
    return [getattr(tosa, name)(x) for name in names], [
        pointwise(getattr(arith, name), "f32", x) for name in names
    ]


@rule("lower/reciprocal")
def reciprocal(r: RuleBuilder) -> Pair:
    """1 / x."""
    (x,) = vectors(r, "x", "f32")
    return tosa.reciprocal(x), pointwise(lambda v: arith.divf(like(v, 1), v), "f32", x)


@rule("lower/sigmoid")
def sigmoid(r: RuleBuilder) -> Pair:
    """1 / (exp(-x) + 1)."""
    (x,) = vectors(r, "x", "f32")
    lowered = pointwise(
        lambda v: arith.divf(like(v, 1), arith.addf(arith.exp(arith.negf(v)), like(v, 1))), "f32", x
    )
    return tosa.sigmoid(x), lowered


@rule("lower/comparisons", cases={"dtype": ("f32", "i32")})
def comparisons(r: RuleBuilder, dtype: str) -> Pairs:
    """Floats are compared as ordered, so NaN gives false, and integers as signed."""
    a, b = vectors(r, "a b", dtype)
    compare, predicates = (arith.cmpf, "ogt oge oeq") if dtype == "f32" else (arith.cmpi, "sgt sge eq")
    lowered = [pointwise(partial(compare, predicate), "i1", a, b) for predicate in predicates.split()]
    return [tosa.greater(a, b), tosa.greater_equal(a, b), tosa.equal(a, b)], lowered


@rule("lower/maximum-ignoring-nan")
def maximum_ignoring_nan(r: RuleBuilder) -> Pair:
    """Where one operand is NaN, a select takes the other."""
    a, b = vectors(r, "a b", "f32")

    def body(u: Tensor, v: Tensor) -> Tensor:
        return arith.select(is_nan(v), u, arith.select(is_nan(u), v, arith.maximumf(u, v)))

    return tosa.maximum(a, b, "IGNORE"), pointwise(body, "f32", a, b)


@rule("lower/clamp-float", cases={"nan_mode": ("PROPAGATE", "IGNORE")})
def clamp_float(r: RuleBuilder, nan_mode: str) -> Pair:
    """A minimum, then a maximum. A NaN that is ignored becomes the lower bound. Here for ReLU6."""
    (x,) = vectors(r, "x", "f32")

    def body(v: Tensor) -> Tensor:
        inside = arith.maximumf(arith.minimumf(v, like(v, 6)), like(v, 0))
        return arith.select(is_nan(v), like(v, 0), inside) if nan_mode == "IGNORE" else inside

    return tosa.clamp(x, 0, 6, nan_mode), pointwise(body, "f32", x)


@rule("lower/clamp-integer")
def clamp_integer(r: RuleBuilder) -> Pair:
    """A maximum, then a minimum."""
    (x,), low, high = vectors(r, "x", "i8"), any_value(r, "low", "i8"), any_value(r, "high", "i8")
    return tosa.clamp(x, low, high), pointwise(lambda v: clamped(v, low, high), "i8", x)


@rule("lower/abs-integer")
def abs_integer(r: RuleBuilder) -> Pair:
    """The greater of x and 0 - x."""
    (x,) = vectors(r, "x", "i32")
    return tosa.abs(x), pointwise(lambda v: arith.maxsi(v, arith.subi(like(v, 0), v)), "i32", x)


@rule("lower/negate-quantised")
def negate_quantised(r: RuleBuilder) -> Pair:
    """The sum of the zero points less x, in 16 bits, then saturated."""
    (x,), input_zp, output_zp = (
        vectors(r, "x", "i8"),
        r.zero_point("input_zp", "i8"),
        r.zero_point("output_zp", "i8"),
    )

    def body(v: Tensor) -> Tensor:
        wide = arith.subi(arith.constant(input_zp + output_zp, "i16"), arith.extsi(v, "i16"))
        return arith.trunci(clamped(wide, -128, 127), "i8")

    return tosa.negate(x, input_zp=input_zp, output_zp=output_zp), pointwise(body, "i8", x)


@rule("lower/mul-widening", cases={"dtype": ("i8", "i16")})
def mul_widening(r: RuleBuilder, dtype: str) -> Pair:
    """Both operands are sign-extended first."""
    a, b = vectors(r, "a b", dtype)
    return tosa.mul(a, b), pointwise(
        lambda u, v: arith.muli(arith.extsi(u, "i32"), arith.extsi(v, "i32")), "i32", a, b
    )


@rule("lower/mul-with-shift")
def mul_with_shift(r: RuleBuilder) -> Pair:
    """apply_scale with a single rounding."""
    (a, b), shift = vectors(r, "a b", "i32"), r.integer("shift", 1, 63)
    return tosa.mul(a, b, shift), pointwise(
        lambda u, v: tosa.apply_scale(u, v, arith.constant(shift, "i8")), "i32", a, b
    )


@rule("lower/intdiv")
def intdiv(r: RuleBuilder) -> Pair:
    """divsi is undefined on the same operands."""
    a, b = vectors(r, "a b", "i32")
    return tosa.intdiv(a, b), pointwise(arith.divsi, "i32", a, b)


@rule("lower/shifts", cases={"dtype": ("i8", "i32")})
def shifts(r: RuleBuilder, dtype: str) -> Pairs:
    """A shift by too much is poison in arith, but the source is undefined there."""
    a, b = vectors(r, "a b", dtype)
    source = [
        tosa.logical_left_shift(a, b),
        tosa.logical_right_shift(a, b),
        tosa.arithmetic_right_shift(a, b),
    ]
    return source, [pointwise(body, dtype, a, b) for body in (arith.shli, arith.shrui, arith.shrsi)]


@rule("lower/rounding-shift", cases={"dtype": ("i8", "i32")})
def rounding_shift(r: RuleBuilder, dtype: str) -> Pair:
    """Adds the last bit that was shifted out. For a shift by 0 that is poison, which the select drops."""
    a, b = vectors(r, "a b", dtype)

    def body(value: Tensor, by: Tensor) -> Tensor:
        last = arith.trunci(arith.shrsi(value, arith.subi(by, like(by, 1))), "i1")
        up = arith.select(arith.cmpi("sgt", by, like(by, 0)), last, like(last, 0))
        return arith.addi(arith.shrsi(value, by), arith.extui(up, dtype))

    return tosa.arithmetic_right_shift(a, b, round=True), pointwise(body, dtype, a, b)


@rule("lower/bitwise")
def bitwise(r: RuleBuilder) -> Pairs:
    """and, or, xor and clz are one op each, and not is a xor with all ones."""
    a, b = vectors(r, "a b", "i32")
    source = [
        tosa.bitwise_and(a, b),
        tosa.bitwise_or(a, b),
        tosa.bitwise_xor(a, b),
        tosa.clz(a),
        tosa.bitwise_not(a),
    ]
    binary = [pointwise(body, "i32", a, b) for body in (arith.andi, arith.ori, arith.xori)]
    return source, [
        *binary,
        pointwise(arith.ctlz, "i32", a),
        pointwise(lambda v: arith.xori(v, like(v, -1)), "i32", a),
    ]


@rule("lower/logical")
def logical(r: RuleBuilder) -> Pairs:
    """The same on booleans, where not is a xor with true."""
    a, b = vectors(r, "a b", "i1")
    source = [tosa.logical_and(a, b), tosa.logical_or(a, b), tosa.logical_xor(a, b), tosa.logical_not(a)]
    binary = [pointwise(body, "i1", a, b) for body in (arith.andi, arith.ori, arith.xori)]
    return source, [*binary, pointwise(lambda v: arith.xori(v, like(v, 1)), "i1", a)]


def lower_cast(r: RuleBuilder, source: str, target: str, body: Callable[[Tensor, str], Tensor]) -> Pair:
    (x,) = vectors(r, "x", source)
    return tosa.cast(x, target), pointwise(lambda value: body(value, target), target, x)


@rule("lower/cast-between-integers", cases={"target": ("i8", "i32")})
def cast_between_integers(r: RuleBuilder, target: str) -> Pair:
    """Truncated or sign-extended, never saturated."""
    return lower_cast(r, "i16", target, arith.trunci if target == "i8" else arith.extsi)


@rule("lower/cast-between-floats", cases={"narrow": ("f16", "bf16"), "widens": (True, False)})
def cast_between_floats(r: RuleBuilder, narrow: str, widens: bool) -> Pair:
    """extf or truncf."""
    return lower_cast(r, narrow, "f32", arith.extf) if widens else lower_cast(r, "f32", narrow, arith.truncf)


@rule("lower/cast-to-boolean")
def cast_to_boolean(r: RuleBuilder) -> Pair:
    """A comparison with 0, not the lowest bit."""
    return lower_cast(r, "i32", "i1", lambda value, _: arith.cmpi("ne", value, like(value, 0)))


@rule("lower/cast-from-boolean")
def cast_from_boolean(r: RuleBuilder) -> Pair:
    """Zero-extended, so that true is 1."""
    return lower_cast(r, "i1", "i32", arith.extui)


@rule("lower/cast-integer-to-float", cases={"source": ("i8", "i32"), "target": ("f16", "f32")})
def cast_integer_to_float(r: RuleBuilder, source: str, target: str) -> Pair:
    """sitofp."""
    return lower_cast(r, source, target, arith.sitofp)


@rule("lower/cast-float-to-narrow-integer", cases={"target": ("i8", "i16")})
def cast_float_to_narrow_integer(r: RuleBuilder, target: str) -> Pair:
    """Where the float type holds both limits: round, clamp, convert."""
    low, high = limits(target)

    def body(v: Tensor, dtype: str) -> Tensor:
        return arith.fptosi(
            arith.maximumf(arith.minimumf(arith.roundeven(v), like(v, high)), like(v, low)), dtype
        )

    return lower_cast(r, "f32", target, body)


@rule("lower/cast-float-to-wide-integer", cases={"source": ("f16", "f32")})
def cast_float_to_wide_integer(r: RuleBuilder, source: str) -> Pair:
    """Where it cannot hold the upper limit, a select gives that in place of a conversion that is poison."""
    target = source.replace("f", "i")
    low, high = limits(target)

    def body(v: Tensor, dtype: str) -> Tensor:
        rounded = arith.roundeven(v)
        converted = arith.fptosi(arith.maximumf(rounded, like(v, low)), dtype)
        return arith.select(arith.cmpf("uge", rounded, like(v, high + 1)), like(converted, high), converted)

    return lower_cast(r, source, target, body)


@rule("lower/cast-f16-to-i32")
def cast_f16_to_i32(r: RuleBuilder) -> Pair:
    """Where every finite value fits, only the infinities saturate."""

    def body(v: Tensor, dtype: str) -> Tensor:
        rounded, (low, high) = arith.roundeven(v), limits(dtype)
        result = arith.fptosi(rounded, dtype)
        for infinity, limit in ((inf, high), (-inf, low)):
            result = arith.select(arith.cmpf("ueq", rounded, like(v, infinity)), like(result, limit), result)
        return result

    return lower_cast(r, "f16", "i32", body)
