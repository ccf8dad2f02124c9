"""How a back end rewrites elementwise and quantised arithmetic."""

from __future__ import annotations

from math import inf

from tosa_verify import RuleBuilder, Tensor, rule, tosa
from tosa_verify.proofs.operands import Pair, any_value, broadcast, vectors

HALF = 1 << 30  # as a multiplier with a shift of 31


def any_scale(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    return r.tensor("multiplier", [1], "i32"), r.tensor("shift", [1], "i8")


@rule("back-end/abs-as-maximum")
def abs_as_maximum(r: RuleBuilder) -> Pair:
    """The greater of x and -x."""
    (x,) = vectors(r, "x", "f32")
    return tosa.abs(x), tosa.maximum(x, tosa.negate(x))


@rule("back-end/sub-as-add")
def sub_as_add(r: RuleBuilder) -> Pair:
    """a + -b rounds as a - b does."""
    a, b = vectors(r, "a b", "f32")
    return tosa.sub(a, b), tosa.add(a, tosa.negate(b))


@rule("back-end/relu-as-clamp")
def relu_as_clamp(r: RuleBuilder) -> Pair:
    """A maximum with 0 becomes the activation that other ops can absorb."""
    (x,) = vectors(r, "x", "f32")
    return tosa.maximum(x, broadcast(0, x)), tosa.clamp(x, 0, inf)


@rule("back-end/leaky-relu-as-maximum")
def leaky_relu_as_maximum(r: RuleBuilder) -> Pair:
    """With a slope between 0 and 1, the select picks the greater value."""
    (x,) = vectors(r, "x", "f16")
    leaked = tosa.mul(x, broadcast(0.2, x))
    return tosa.select(tosa.greater_equal(x, broadcast(0, x)), x, leaked), tosa.maximum(x, leaked)


@rule("back-end/ceil-as-floor")
def ceil_as_floor(r: RuleBuilder) -> Pair:
    """Between two negations."""
    (x,) = vectors(r, "x", "f32")
    return tosa.ceil(x), tosa.negate(tosa.floor(tosa.negate(x)))


@rule("back-end/cast-up-and-down", cases={"narrow": ("f16", "bf16", "i16")})
def cast_up_and_down(r: RuleBuilder, narrow: str) -> Pair:
    """f32 holds each value of these types, so a round trip through it can go."""
    (x,) = vectors(r, "x", narrow)
    return tosa.cast(tosa.cast(x, "f32"), narrow), x


@rule("back-end/cast-down-and-up", expect="refuted")
def cast_down_and_up(r: RuleBuilder) -> Pair:
    """A round trip through a narrower type rounds, and must stay."""
    (x,) = vectors(r, "x", "f32")
    return tosa.cast(tosa.cast(x, "f16"), "f32"), x


@rule("back-end/mul-as-left-shift")
def mul_as_left_shift(r: RuleBuilder) -> Pair:
    """A product with a power of two. Both keep the low 32 bits."""
    (x,), bits = vectors(r, "x", "i32"), r.choice("bits", (1, 8, 30))
    return tosa.mul(x, broadcast(1 << bits, x)), tosa.logical_left_shift(x, broadcast(bits, x))


@rule("back-end/intdiv-as-right-shift")
def intdiv_as_right_shift(r: RuleBuilder) -> Pair:
    """A shift rounds down and a division towards zero, so a negative value is first raised."""
    (x,), bits = vectors(r, "x", "i32"), r.choice("bits", (1, 8, 30))
    bias = tosa.select(tosa.greater(broadcast(0, x), x), broadcast((1 << bits) - 1, x), broadcast(0, x))
    return tosa.intdiv(x, broadcast(1 << bits, x)), tosa.arithmetic_right_shift(
        tosa.add(x, bias), broadcast(bits, x)
    )


@rule("back-end/table-of-table")
def table_of_table(r: RuleBuilder) -> Pair:
    """Two look-ups are one, in the second table applied to the first."""
    (x,), first, second = (
        vectors(r, "x", "i8"),
        r.tensor("first", [256], "i8"),
        r.tensor("second", [256], "i8"),
    )
    return tosa.table(tosa.table(x, first), second), tosa.table(x, tosa.table(first, second))


@rule("back-end/clamp-into-table")
def clamp_into_table(r: RuleBuilder) -> Pair:
    """Clamp the table once, and not each result."""
    (x,), table = vectors(r, "x", "i8"), r.tensor("table", [256], "i8")
    low, high = any_value(r, "low", "i8"), any_value(r, "high", "i8")
    return tosa.clamp(tosa.table(x, table), low, high), tosa.table(x, tosa.clamp(table, low, high))


@rule("rescale/fuse", expect="refuted")
def fuse(r: RuleBuilder) -> Pair:
    """Two rescales are not one by the product of their scales: the first one's rounding is lost."""
    (x,) = vectors(r, "x", "i8")
    return tosa.rescale(tosa.rescale(x, HALF, 31, "i8"), HALF, 31, "i8"), tosa.rescale(x, HALF, 32, "i8")


@rule("rescale/fuse-after-widening")
def fuse_after_widening(r: RuleBuilder) -> Pair:
    """They fuse if the first loses nothing: here it only removes the zero point."""
    (x,), scale = vectors(r, "x", "i8"), any_scale(r)
    input_zp, output_zp = r.zero_point("input_zp", "i8"), r.zero_point("output_zp", "i8")
    source = tosa.rescale(
        tosa.rescale(x, HALF, 30, "i32", input_zp=input_zp), *scale, "i8", output_zp=output_zp
    )
    return source, tosa.rescale(x, *scale, "i8", input_zp=input_zp, output_zp=output_zp)


@rule("rescale/fuse-after-left-shift", cases={"shift": (22, 38, 51, 62)})
def fuse_after_left_shift(r: RuleBuilder, shift: int) -> Pair:
    """Or it multiplies by 2**20, as before a quantised add. The second must then round once."""
    (x,), multiplier = vectors(r, "x", "i8"), r.tensor("multiplier", [1], "i32")
    source = tosa.rescale(tosa.rescale(x, HALF, 10, "i32"), multiplier, shift, "i8")
    return source, tosa.rescale(x, multiplier, shift - 20, "i8")


@rule("rescale/fuse-before-narrowing")
def fuse_before_narrowing(r: RuleBuilder) -> Pair:
    """They also fuse if the second has the scale 1, and only narrows the type."""
    (x,), scale, zp = vectors(r, "x", "i32"), any_scale(r), r.zero_point("output_zp", "i8")
    source = tosa.rescale(tosa.rescale(x, *scale, "i32"), HALF, 30, "i8", output_zp=zp)
    return source, tosa.rescale(x, *scale, "i8", output_zp=zp)


@rule("rescale/by-one")
def by_one(r: RuleBuilder) -> Pair:
    """The scale 1 between equal zero points changes nothing."""
    (x,), zp = vectors(r, "x", "i8"), r.zero_point("zp", "i8")
    return tosa.rescale(x, HALF, 30, "i8", input_zp=zp, output_zp=zp), x


@rule("rescale/as-rounding-shift", cases={"bits": (1, 8, 31)})
def as_rounding_shift(r: RuleBuilder, bits: int) -> Pair:
    """A scale that is a power of two needs no multiplier."""
    (x,) = vectors(r, "x", "i32")
    return tosa.rescale(x, HALF, 30 + bits, "i32"), tosa.arithmetic_right_shift(
        x, broadcast(bits, x), round=True
    )


@rule("rescale/as-mul", cases={"shift": (2, 31, 62)})
def as_mul(r: RuleBuilder, shift: int) -> Pair:
    """Between i32s, a single rounding is that of a mul with a shift."""
    (x,), multiplier = vectors(r, "x", "i32"), r.tensor("multiplier", [1], "i32")
    return tosa.rescale(x, multiplier, shift, "i32"), tosa.mul(x, multiplier, shift)


def round_once(r: RuleBuilder, highest_shift: int) -> Pair:
    (x,), multiplier = vectors(r, "x", "i32"), r.tensor("multiplier", [1], "i32")
    shift = r.integer("shift", 2, highest_shift)
    source = tosa.rescale(x, multiplier, shift, "i8", rounding_mode="DOUBLE_ROUND")
    return source, tosa.rescale(x, multiplier, shift, "i8")


@rule("rescale/double-round-as-single", expect="refuted")
def double_round_as_single(r: RuleBuilder) -> Pair:
    """Hardware that rounds once cannot stand in for DOUBLE_ROUND."""
    return round_once(r, 62)


@rule("rescale/double-round-with-small-shift")
def double_round_with_small_shift(r: RuleBuilder) -> Pair:
    """Up to a shift of 31 the two modes agree."""
    return round_once(r, 31)


@rule("rescale/narrow-multiplier", cases={"shift": (18, 40, 62)})
def narrow_multiplier(r: RuleBuilder, shift: int) -> Pair:
    """A multiplier whose low 16 bits are 0 fits the 16-bit mode."""
    (x,), high = vectors(r, "x", "i8"), r.tensor("high_half", [1], "i16")
    multiplier = tosa.logical_left_shift(tosa.cast(high, "i32"), tosa.const(16, [1], "i32"))
    return tosa.rescale(x, multiplier, shift, "i8"), tosa.rescale(x, high, shift - 16, "i8", scale32=False)


@rule("rescale/unsigned-to-signed")
def unsigned_to_signed(r: RuleBuilder) -> Pair:
    """The conversion at a model's input flips the top bit."""
    (x,) = vectors(r, "x", "i8")
    source = tosa.rescale(x, HALF, 30, "i8", output_zp=-128, input_unsigned=True)
    return source, tosa.bitwise_xor(x, broadcast(-128, x))


@rule("rescale/relu-by-saturation")
def relu_by_saturation(r: RuleBuilder) -> Pair:
    """With the output's zero point at -128, the saturation is a ReLU. Here the scale is 3/1024."""
    (x,) = vectors(r, "x", "i32")
    relu, plain = (
        tosa.rescale(each, 3 << 29, 39, "i8", output_zp=-128)
        for each in (tosa.maximum(x, broadcast(0, x)), x)
    )
    return relu, plain
