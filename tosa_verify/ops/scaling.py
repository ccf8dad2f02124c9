"""Fixed-point scaling: `rescale`, and MLIR's `apply_scale`."""

from __future__ import annotations

from tosa_verify.ir import ElementType
from tosa_verify.ops.context import Context, Site, defines
from tosa_verify.ops.scalar import scalar_op
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert, select
from tosa_verify.scalar.terms import I8, I32, I64, Kind, Sort, Term, constant
from tosa_verify.symbolic.logic import eq
from tosa_verify.symbolic.terms import ONE, ZERO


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


@scalar_op("tosa.apply_scale")
def apply_scale(site: Site, value: Term, multiplier: Term, shift: Term) -> Term:
    """What `tosa-to-arith` makes of it, which has none of the specification's limits."""
    if site.attributes["rounding_mode"] == "INEXACT_ROUND":
        site.unsupported("INEXACT_ROUND has no lowering, and so no meaning")
    result = scaled(value, multiplier, shift, double_round=site.attributes["rounding_mode"] == "DOUBLE_ROUND")
    too_far = build.unsigned_less(63, convert(shift, I64, signed=False))
    return build.poison_if(too_far, convert(result, site.sort))


def _check_zero_point(
    context: Context, name: str, tensor: Tensor, element: ElementType, unsigned: bool
) -> None:
    value = context.single(name, tensor).only()
    if tensor.element.kind == "uint" and not unsigned and context.simplify(value).number is None:
        # LLVM reads such a zero point by its type, and a constant one by the flag.
        context.unsupported(f"{name} has an unsigned type, but its flag says signed")
    if element.bits == 16 and unsigned:
        allowed = build.or_(build.equal(value, 0), build.equal(value, 32768))
        context.require_value(f"{name} is 0 or 32768 for unsigned i16", allowed)
    elif element.bits != 8:
        context.require_value(f"{name} == 0 unless the type is i8", build.equal(value, 0))


@defines("tosa.rescale")
def rescale(context: Context) -> Tensor:
    source, multipliers, shifts, input_zp, output_zp = context.operands
    old, new, attributes = source.element, context.element, context.attributes
    scale32, per_channel = attributes["scale32"], attributes["per_channel"]
    double_round = attributes["rounding_mode"] == "DOUBLE_ROUND"
    from_unsigned, to_unsigned = attributes["input_unsigned"], attributes["output_unsigned"]
    if not 8 <= new.bits <= 32 or not 8 <= old.bits <= 48:
        context.unsupported(f"a rescale from {old} to {new} is not modelled")
    if attributes["rounding_mode"] == "INEXACT_ROUND":
        context.unsupported("INEXACT_ROUND leaves the result open, which is not modelled")
    context.expect("scale32 takes an input of at most 32 bits", not scale32 or old.bits <= 32)
    context.expect("DOUBLE_ROUND needs scale32", scale32 or not double_round)
    context.expect("at most one of input and output is unsigned", not (from_unsigned and to_unsigned))
    narrow = max(old.bits, new.bits) <= 16
    context.expect("an unsigned rescale has at most 16 bits", narrow or not (from_unsigned or to_unsigned))
    context.expect("a per-channel input has rank >= 1", source.rank >= per_channel)
    context.ranks(multiplier=(multipliers, 1), shift=(shifts, 1))
    for name, scales in (("multiplier", multipliers), ("shift", shifts)):
        wanted = source.shape[-1] if per_channel else ONE
        context.require(
            f"{name} has one element{' for each channel' * per_channel}", eq(scales.shape[0], wanted)
        )
    _check_zero_point(context, "input_zp", input_zp, old, from_unsigned)
    _check_zero_point(context, "output_zp", output_zp, new, to_unsigned)
    working = I32 if old.bits <= 32 else source.sort

    def zero(point: Tensor, sort: Sort, unsigned: bool) -> Term:
        return convert(point.only(), sort, signed=not unsigned)

    def element(index: Index) -> Term:
        channel = index[-1] if per_channel else ZERO
        multiplier, shift = multipliers.at(channel), shifts.at(channel)
        value = build.sub(
            convert(source.at(*index), working, signed=not from_unsigned),
            zero(input_zp, working, from_unsigned),
        )
        wide = scaled(value, multiplier, shift, double_round=double_round)
        result = context.checked("multiplier >= 0", build.at_most(0, multiplier), convert(wide, I32))
        result = context.checked("2 <= shift <= 62", build.between(2, shift, 62), result)
        if scale32:
            result = context.checked("the value fits in `shift` bits", fits_bits(value, shift), result)
        else:
            result = context.checked("the scaled value fits i32", fits_i32(wide), result)
        offset = zero(output_zp, I32, to_unsigned)
        result = context.checked(
            "adding output_zp does not overflow", build.add_fits(result, offset), build.add(result, offset)
        )
        low, high = (0, (1 << new.bits) - 1) if to_unsigned else context.sort.limits
        return convert(clipped(result, low, high), context.sort)

    return context.result(source.shape, element)
