"""The specification's helpers for scaling integers, as terms."""

from __future__ import annotations

from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert, select
from tosa_verify.scalar.terms import I8, I32, I64, Kind, Term, constant


def scaled(value: Term, multiplier: Term, shift: Term, *, double_round: bool = False) -> Term:
    """`value * multiplier / 2**shift`, rounded half up, in 64 bits."""
    amount = convert(shift, I64, signed=False)
    half = build.lshr(build.shl(1, amount), 1)
    total = build.add(build.mul(convert(value, I64), convert(multiplier, I64)), half)
    if double_round:
        nudge = select(build.less(value, 0), constant(-(1 << 30), I64), 1 << 30)
        total = select(build.less(31, convert(shift, I32, signed=False)), build.add(total, nudge), total)
    return build.ashr(total, amount)


def fits_i32(value: Term) -> Term:
    return build.between(I32.limits[0], value, I32.limits[1])


def fits_bits(value: Term, bits: Term) -> Term:
    half = build.shl(1, build.sub(convert(bits, I64), 1))
    return build.between(build.sub(0, half), convert(value, I64), build.sub(half, 1))


def clipped(value: Term, low: int, high: int) -> Term:
    return build.minimum(build.maximum(value, low), high)


def reciprocal_scale(count: Term) -> tuple[Term, Term]:
    """The multiplier and the shift that stand for a division by `count`, an i32."""
    bits = build.sub(32, build.unary(Kind.CLZ, build.sub(count, 1)))
    numerator = build.shl((1 << 30) + 1, convert(bits, I64, signed=False))
    multiplier = build.binary(Kind.UDIV)(numerator, convert(count, I64, signed=False))
    return convert(multiplier, I32), build.add(convert(bits, I8), 30)
