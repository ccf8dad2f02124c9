"""LLVM 22's lowerings of rescale and table to Linalg, and of apply_scale to arith."""

from __future__ import annotations

from collections.abc import Callable

from tosa_verify import RuleBuilder, Tensor, arith, linalg, rule, tensor, tosa
from tosa_verify.proofs.lowering import Maps, clamped, identity, like, pointwise
from tosa_verify.proofs.operands import Pair, limits, vectors

ROUNDINGS = {"rounding": ("SINGLE_ROUND", "DOUBLE_ROUND")}


def lower_rescale(
    r: RuleBuilder,
    source: str,
    target: str,
    rounding: str = "SINGLE_ROUND",
    *,
    per_channel: bool = False,
    unsigned: str = "",
) -> Pair:
    """`unsigned` is "input" or "output". Such a zero point is zero-extended."""
    x, scale32 = r.tensor("x", r.sizes("N C"), source), source != "i48"
    count = [x.shape[1] if per_channel else 1]
    scale = r.tensor("multiplier", count, "i32" if scale32 else "i16"), r.tensor("shift", count, "i8")
    input_zp, output_zp = r.zero_point("input_zp", source), r.zero_point("output_zp", target)

    def body(value: Tensor, multiplier: Tensor, shift: Tensor, _: Tensor) -> Tensor:
        if source in ("i8", "i16"):
            value = (arith.extui if unsigned == "input" else arith.extsi)(value, "i32")
        value = arith.subi(value, like(value, input_zp % 256 if unsigned == "input" else input_zp))
        value = tosa.apply_scale(value, multiplier, shift, rounding)
        value = arith.addi(value, like(value, output_zp % 256 if unsigned == "output" else output_zp))
        value = clamped(value, *((0, 255) if unsigned == "output" else limits(target)))
        return value if target == "i32" else arith.trunci(value, target)

    maps: Maps = [identity, *[lambda _, channel: [channel if per_channel else 0]] * 2, identity]
    rescaled = tosa.rescale(
        x, *scale, target, input_zp=input_zp, output_zp=output_zp, scale32=scale32, rounding_mode=rounding,
        per_channel=per_channel, input_unsigned=unsigned == "input", output_unsigned=unsigned == "output",
    )  # fmt: skip
    return rescaled, linalg.generic([x, *scale], tensor.empty(x.shape, target), maps, body)


@rule("lower/rescale", cases={**ROUNDINGS, "target": ("i8", "i32")})
def rescale(r: RuleBuilder, rounding: str, target: str) -> Pair:
    """Subtract the input's zero point, apply_scale, add the output's, saturate."""
    return lower_rescale(r, "i8", target, rounding)


@rule("lower/rescale-per-channel", cases=ROUNDINGS)
def rescale_per_channel(r: RuleBuilder, rounding: str) -> Pair:
    """After a convolution: the last index picks the multiplier and the shift."""
    return lower_rescale(r, "i32", "i8", rounding, per_channel=True)


@rule("lower/rescale-of-i48")
def rescale_of_i48(r: RuleBuilder) -> Pair:
    """With a 16-bit multiplier, and the value kept in 48 bits."""
    return lower_rescale(r, "i48", "i16")


@rule("lower/rescale-unsigned", cases={"side": ("input", "output")})
def rescale_unsigned(r: RuleBuilder, side: str) -> Pair:
    """An unsigned input is zero-extended, and an unsigned output saturates at 0 and 255."""
    return lower_rescale(r, "i8", "i8", unsigned=side)


def lower_apply_scale(
    r: RuleBuilder, rounding: str, body: Callable[[Tensor, Tensor, Tensor], Tensor]
) -> Pair:
    """Against a rescale, so on the operands that the specification allows."""
    x, multiplier = vectors(r, "x multiplier", "i32")
    shift = r.tensor("shift", x.shape, "i8")
    source = tosa.rescale(x, multiplier, shift, "i32", rounding_mode=rounding, per_channel=True)
    return source, pointwise(lambda v, m, s: body(v, m, arith.extui(s, "i32")), "i32", x, multiplier, shift)


@rule("lower/apply_scale-in-64-bits", cases=ROUNDINGS)
def apply_scale_in_64_bits(r: RuleBuilder, rounding: str) -> Pair:
    """ApplyScaleGenericOpConverter."""

    def body(value: Tensor, multiplier: Tensor, shift: Tensor) -> Tensor:
        product, by = (
            arith.muli(arith.extsi(value, "i64"), arith.extsi(multiplier, "i64")),
            arith.extui(shift, "i64"),
        )
        total = arith.addi(product, arith.shrui(arith.shli(like(by, 1), by), like(by, 1)))
        if rounding == "DOUBLE_ROUND":
            away = arith.select(
                arith.cmpi("sge", value, like(value, 0)), like(by, 1 << 30), like(by, -1 << 30)
            )
            total = arith.select(arith.cmpi("sgt", shift, like(shift, 31)), arith.addi(away, total), total)
        return arith.trunci(arith.shrsi(total, by), "i32")

    return lower_apply_scale(r, rounding, body)


@rule("lower/apply_scale-in-32-bits", cases=ROUNDINGS)
def apply_scale_in_32_bits(r: RuleBuilder, rounding: str) -> Pair:
    """ApplyScale32BitOpConverter: the product is two words, and each rounding carries from low to high."""

    def body(value: Tensor, multiplier: Tensor, shift: Tensor) -> Tensor:
        zero, one, thirty, word = (like(value, number) for number in (0, 1, 30, 32))
        low, high = arith.mulsi_extended(value, multiplier)
        drops_low, rounds_high = arith.cmpi("sge", shift, word), arith.cmpi("sgt", shift, word)
        left = arith.select(drops_low, zero, arith.subi(word, shift))
        right = arith.select(drops_low, arith.subi(shift, word), zero)
        if rounding == "DOUBLE_ROUND":
            away = arith.select(
                drops_low, arith.select(arith.cmpi("sge", value, zero), one, like(one, -1)), zero
            )
            high = arith.addi(high, arith.shrsi(arith.addi(arith.shrui(low, thirty), away), like(one, 2)))
            low = arith.addi(low, arith.shli(away, thirty))
        rounded = arith.addi(low, arith.select(rounds_high, zero, arith.shli(one, arith.subi(shift, one))))
        high = arith.addi(high, arith.extui(arith.cmpi("ugt", low, rounded), "i32"))
        high = arith.addi(high, arith.select(rounds_high, arith.shli(one, arith.subi(right, one)), zero))
        low = arith.select(drops_low, zero, arith.shrui(rounded, shift))
        return arith.addi(low, arith.shrsi(arith.shli(high, left), right))

    return lower_apply_scale(r, rounding, body)


@rule("lower/table-i8")
def table_i8(r: RuleBuilder) -> Pair:
    """The entry at the value plus 128."""
    (x,), table = vectors(r, "x", "i8"), r.tensor("table", [256], "i8")

    def body(value: Tensor) -> Tensor:
        return tensor.extract(
            table, [arith.addi(arith.index_cast(value, "index"), arith.constant(128, "index"))]
        )

    return tosa.table(x, table), pointwise(body, "i8", x)


@rule("lower/table-i16")
def table_i16(r: RuleBuilder) -> Pair:
    """The upper 9 bits pick two entries, and the lower 7 interpolate between them."""
    (x,), table = vectors(r, "x", "i16"), r.tensor("table", [513], "i16")

    def body(value: Tensor) -> Tensor:
        raised = arith.addi(arith.extsi(value, "i32"), arith.constant(32768, "i32"))
        index, fraction = arith.shrui(raised, like(raised, 7)), arith.andi(raised, like(raised, 127))
        base, following = (
            arith.extsi(tensor.extract(table, [arith.index_cast(at, "index")]), "i32")
            for at in (index, arith.addi(index, like(index, 1)))
        )
        return arith.addi(arith.shli(base, like(base, 7)), arith.muli(arith.subi(following, base), fraction))

    return tosa.table(x, table), pointwise(body, "i32", x)
