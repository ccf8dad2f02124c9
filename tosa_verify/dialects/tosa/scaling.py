"""`rescale`, and `apply_scale`, which its lowering uses."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import INTEGERS, distinct_pairs, for_each, single_port, type_table
from tosa_verify.ir import ElementType, Op, Value, element_type
from tosa_verify.ir.opdefs.declared import declared_element, element_types, illegal
from tosa_verify.ir.opdefs.model import FLAG, PLAIN, POISONS, Domain, Elements, Form, Port, enum, tensor_port
from tosa_verify.numeric.bounds import Bounds, packed
from tosa_verify.numeric.broadcasting import Function, mapped
from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.numerics import Array, Shape, signed, wide, wrap, zero_extend
from tosa_verify.numeric.scaling import apply_scale_16, apply_scale_32
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context, ScalarSite
from tosa_verify.ops.scaling import clipped, fits_bits, fits_i32, scaled
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert
from tosa_verify.scalar.terms import I32, I64, Sort, Term
from tosa_verify.symbolic.logic import eq
from tosa_verify.symbolic.terms import ONE, ZERO

family = Family("tosa")


# --- Signatures


def _check_rescale(op: Op) -> None:
    source, multiplier, _, input_zp, output_zp = (declared_element(value.type) for value in op.operands)
    wanted, flag = ("i32", "true") if op.attributes["scale32"] else ("i16", "false")
    if multiplier.name != wanted:
        illegal(op, f"multiplier has type {wanted} with scale32 = {flag}", f"its type is {multiplier}")
    for name, zero_point, element in (
        ("input_zp", input_zp, source),
        ("output_zp", output_zp, element_types(op)[1]),
    ):
        if zero_point.bits != element.bits:
            illegal(op, f"{name} has its tensor's width", f"it is {zero_point} for {element}")


_ROUNDING_MODE = enum("SINGLE_ROUND INEXACT_ROUND DOUBLE_ROUND")
*_SCALED, _PRODUCT = (
    Port(name, Form.MAPPED, None, Elements.INTEGER) for name in ("value", "multiplier", "shift", "output")
)
family.declare(
    "rescale",
    [
        tensor_port("input", "in_t", Elements.INTEGER),
        tensor_port("multiplier", None, Elements.INTEGER, rank=1),
        tensor_port("shift", None, Elements.I8, rank=1),
        single_port("input_zp", None, Elements.INTEGER),
        single_port("output_zp", None, Elements.INTEGER),
    ],
    [tensor_port("output", "out_t", Elements.INTEGER)],
    PLAIN,
    type_table("in_t out_t", f"{distinct_pairs(f'{INTEGERS} i48', INTEGERS)} {for_each(INTEGERS, '*,*')}"),
    rule=_check_rescale,
    scale32=FLAG,
    rounding_mode=_ROUNDING_MODE,
    per_channel=FLAG,
    input_unsigned=FLAG,
    output_unsigned=FLAG,
)
family.declare("apply_scale", _SCALED, [_PRODUCT], POISONS, rounding_mode=_ROUNDING_MODE)
family.mark("apply_scale", swappable=0)


@family.domains("tosa.rescale")
def _scale_domains(op: Op, shapes: Mapping[Value, Shape]) -> dict[int, Domain]:
    one = 1 << (30 if op.attributes["scale32"] else 14)
    multipliers = one, one + 1, one * 3 // 2, one * 141 // 100, 2 * one - 1, 3, 0
    shifts = [one.bit_length() + n for n in (-5, -1, 0, 0, 1, 1, 2, 5, 9, 17, 31)]
    return {1: Domain(among=multipliers), 2: Domain(among=shifts)}


# --- Symbolic meanings


@family.scalar_meaning("tosa.apply_scale")
def apply_scale(site: ScalarSite, value: Term, multiplier: Term, shift: Term) -> Term:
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


@family.meaning("tosa.rescale")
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


# --- Numpy kernels


def _apply_scale(site: Site) -> Function:
    """What tosa-to-arith makes of it: 64-bit arithmetic that wraps, without the limits of the spec's helper."""
    site.no_unsigned()
    unless = site.poison("0 <= shift <= 63")
    double = site.attributes["rounding_mode"] == "DOUBLE_ROUND"

    def scale(value: Array, multiplier: Array, shift: Array) -> Array:
        fits = (shift >= 0) & (wide(shift) < 64)
        value, shift = wide(signed(value)), wide(shift) * fits
        total = value * wide(signed(multiplier)) + np.where(shift > 0, 1 << np.maximum(shift - 1, 0), 0)
        if double:
            total = total + np.where(value >= 0, 2**30, -(2**30)) * (shift > 31)
        return unless(site.store(total >> shift), fits)

    return scale


family.kernel("tosa.apply_scale")(mapped(_apply_scale))
_I32 = element_type("i32")


def _rescale_zero_point(
    site: Site, position: int, name: str, element: ElementType, unsigned: bool
) -> Callable[[Array], int]:
    site.single(position, name)

    def read(operand: Array) -> int:
        value = int(operand.item()) % (1 << element.bits) if unsigned else int(wrap(operand, element).item())
        if element.bits == 16 and unsigned:
            if value not in (0, 32768):
                site.illegal(f"{name} is 0 or 32768 for unsigned i16", f"{name} = {value}")
        elif value != 0 and element.bits != 8:
            site.illegal(f"{name} == 0 unless the type is i8", f"{name} = {value} for {element.name}")
        return value

    if (known := site.known(position)) is not None:
        read(known)
    elif site.elements[position].kind == "uint" and not unsigned:
        site.unsupported(f"{name} has an unsigned type, but its flag says signed")
    return read


@family.kernel("tosa.rescale")
def plan_rescale(site: Site) -> Kernel:
    # The flags say how the bits are read, whatever the types' own sign.
    source, target = (element_type(f"i{element.bits}") for element in (site.elements[0], site.result))
    shape = site.shapes[0]
    scale32, rounding = site.attributes["scale32"], site.attributes["rounding_mode"]
    double = (
        rounding == "DOUBLE_ROUND"
    )  # INEXACT_ROUND allows the result of SINGLE_ROUND, so it gets that one
    from_unsigned, to_unsigned = site.attributes["input_unsigned"], site.attributes["output_unsigned"]
    if scale32 and source.bits > 32:
        site.illegal("scale32 takes an input of at most 32 bits", f"the input is {source.name}")
    if double and not scale32:
        site.illegal("DOUBLE_ROUND needs scale32", "scale32 = false")
    if from_unsigned and to_unsigned:
        site.illegal("at most one of input and output is unsigned", "both are")
    if from_unsigned or to_unsigned:
        site.types_hold(max(source.bits, target.bits) <= 16, "an unsigned rescale has at most 16 bits")
    if site.attributes["per_channel"]:
        site.at_least("the rank of a per-channel input", len(shape), 1)
    scales = shape[-1:] if site.attributes["per_channel"] else (1,)
    site.equal("the multiplier's shape", list(site.shapes[1]), "[NC]", list(scales))
    site.equal("the shift's shape", list(site.shapes[2]), "[NC]", list(scales))
    read_input_zero = _rescale_zero_point(site, 3, "input_zp", source, from_unsigned)
    read_output_zero = _rescale_zero_point(site, 4, "output_zp", target, to_unsigned)
    low, high = (0, (1 << target.bits) - 1) if to_unsigned else target.limits

    def rescale(
        values: Array, multiplier: Array, shift: Array, input_zero: Array, output_zero: Array
    ) -> Array:
        value = wide(zero_extend(values, source.bits) if from_unsigned else wrap(values, source))
        if zero := read_input_zero(input_zero):
            value = value - zero
        if scales == (1,):
            multiplier, shift = multiplier.reshape(-1)[0], shift.reshape(-1)[0]
        if scale32:
            scaled = apply_scale_32(site, value, wide(multiplier), wide(shift), double)
        else:
            scaled = apply_scale_16(site, value, wide(multiplier), wide(shift))
        zero = read_output_zero(output_zero)

        def finished(scaled: Array) -> Array:
            if zero:
                scaled = site.numerics.add(site.op, scaled, zero, _I32)
            return site.store(np.minimum(np.maximum(scaled, low), high))

        if site.leeway is None or rounding != "INEXACT_ROUND":
            return finished(scaled)
        true = np.ldexp(value * wide(multiplier), -wide(shift))
        error = 0.5 + (3 * abs(true) + abs(true + zero)) * 2.0**-23
        least, most = finished(wide(np.ceil(true - error))), finished(wide(np.floor(true + error)))
        return packed(Bounds.exactly(least).union(Bounds.exactly(most)))

    per_scale = None if scales == (1,) else scales
    return site.elementwise(shape, rescale, [shape, per_scale, per_scale, None, None])
