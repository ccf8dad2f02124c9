"""Fixed-point scaling and table look-up."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tosa_verify.executor.bounds import Bounds, packed
from tosa_verify.executor.kernel import Kernel, Planner, Site
from tosa_verify.executor.numerics import Array, peak, wide, wrap, zero_extend
from tosa_verify.ir import ElementType, element_type

_I32 = element_type("i32")


def _require_scale(site: Site, multiplier: Array, shift: Array, bits: int) -> None:
    site.require(multiplier >> (bits - 1) == 0, f"0 <= multiplier < 2**{bits - 1}", multiplier)
    site.require((shift >= 2) & (shift <= 62), "2 <= shift <= 62", shift)


def apply_scale_32(site: Site, value: Array, multiplier: Array, shift: Array, double: bool = False) -> Array:
    """All three are int64, as is the result, which fits 32 bits."""
    _require_scale(site, multiplier, shift, 32)
    half = 1 << (shift - 1)
    if peak(value) >= min(int(half.min()), 2**31):
        bound = np.minimum(half, 2**31)
        site.require((value >= -bound) & (value < bound), "a scaled value fits in `shift` bits", value)
    product = value * multiplier
    if double and shift.max() > 31:
        nudge = (shift > 31) << np.int64(30)
        product = product + ((value >> 63) & (-2 * nudge))
        half = half + nudge
    return np.asarray((product + half) >> shift)


def apply_scale_16(site: Site, value: Array, multiplier: Array, shift: Array) -> Array:
    _require_scale(site, multiplier, shift, 16)
    site.require((value >= -(2**47)) & (value < 2**47), "a scaled value fits i48", value)
    result = (value * multiplier + (1 << (shift - 1))) >> shift
    site.require((result >= -(2**31)) & (result < 2**31), "a result of scaling fits i32", result)
    return np.asarray(result)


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


def _rescale(site: Site) -> Kernel:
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


def _table(site: Site) -> Kernel:
    site.no_unsigned()
    source, entry = site.elements
    widths = (source.bits, entry.bits, site.result.bits)
    site.types_hold(widths in ((8, 8, 8), (16, 16, 32)), "a table maps i8 to i8 or i16 to i32")
    (length,) = site.ranked(1, "table", 1)
    site.equal("the table's length", length, "TABLE_SIZE", 256 if source.bits == 8 else 513)

    def look_up(values: Array, table: Array) -> Array:
        if source.bits == 8:
            return np.asarray(table[wide(values) + 128])
        position, fraction = np.divmod(wide(values) + 32768, 128)
        base = wide(table[position])
        slope = wide(table[position + 1]) - base
        site.require((slope >= -32768) & (slope <= 32767), "a step of the table fits i16", slope)
        return site.store((base << 7) + slope * fraction)

    return site.elementwise(site.shapes[0], look_up, [site.shapes[0], None])


PLANNERS: dict[str, Planner] = {"tosa.rescale": _rescale, "tosa.table": _table}
