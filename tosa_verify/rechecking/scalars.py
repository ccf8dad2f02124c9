"""One element of each `arith`, `math` and elementwise `tosa` op."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tosa_verify.rechecking.numbers import (
    between,
    bit,
    clipped,
    equals,
    exactly,
    fits,
    integer,
    leading_zeros,
    magnitude,
    picked,
    resized,
)
from tosa_verify.rechecking.site import Site
from tosa_verify.rechecking.terms import FALSE, TRUE, Term, Unencodable, both, either, holds, ite, no, same

Scalar = Callable[..., Term]


def _plain(head: str, site: Site, *operands: Term) -> Term:
    return same(head, *operands)


def _flagged(head: str, site: Site, left: Term, right: Term) -> Term:
    result = same(head, left, right)
    for flag in site.attributes.get("overflow", ()):
        signed = flag == "nsw"
        if head == "bvshl":
            kept = holds("=", same("bvashr" if signed else "bvlshr", result, right), left)
        else:
            exact = exactly(head, left, right, signed=signed)
            kept = holds("=", exact, resized(result, exact.bits, signed=signed))
        site.poison.append(no(kept))
    return result


def _is_short(amount: Term) -> Term:
    return holds("bvule", amount, integer(amount.bits - 1, amount.bits))


def _shift(head: str, site: Site, value: Term, amount: Term) -> Term:
    site.poison.append(no(_is_short(amount)))
    return _flagged(head, site, value, amount)


def _tosa_shift(head: str, site: Site, value: Term, amount: Term) -> Term:
    site.require(_is_short(amount))
    result, one = same(head, value, amount), integer(1, value.bits)
    if not site.attributes.get("round"):
        return result
    last_out = same("bvand", same(head, value, same("bvsub", amount, one)), one)
    return ite(equals(amount, 0), result, same("bvadd", result, last_out))


def _divide(head: str, site: Site, left: Term, right: Term) -> Term:
    site.require(no(site.poison[1]))
    site.require(no(equals(right, 0)))
    if head in ("bvsdiv", "bvsrem"):
        site.require(no(both(equals(left, 1 << (left.bits - 1)), equals(right, -1))))
    return same(head, left, right)


def _divide_rounding(step: int, site: Site, left: Term, right: Term) -> Term:
    """Down for a `step` of -1, and up for 1."""
    quotient, rest = _divide("bvsdiv", site, left, right), same("bvsrem", left, right)
    is_negative = holds("bvslt", same("bvxor", left, right), integer(0, left.bits))
    moves = both(no(equals(rest, 0)), is_negative if step < 0 else no(is_negative))
    return ite(moves, same("bvadd", quotient, integer(step, left.bits)), quotient)


def _truncate(site: Site, value: Term) -> Term:
    result = resized(value, site.result.bits)
    for flag in site.attributes.get("overflow", ()):
        site.poison.append(no(holds("=", value, resized(result, value.bits, signed=flag == "nsw"))))
    return result


def _compare_integers(site: Site, left: Term, right: Term) -> Term:
    predicate = site.attributes["predicate"]
    return bit(holds({"eq": "=", "ne": "distinct"}.get(predicate, f"bv{predicate}"), left, right))


def _compare_floats(site: Site, left: Term, right: Term) -> Term:
    predicate, numbers = site.attributes["predicate"], site.numbers
    unordered = either(numbers.is_nan(left), numbers.is_nan(right))
    whole = {"false": FALSE, "true": TRUE, "ord": no(unordered), "uno": unordered}
    if predicate in whole:
        return bit(whole[predicate])
    less, more = numbers.compare("<", left, right), numbers.compare("<", right, left)
    ordered = {
        "eq": numbers.compare("=", left, right),
        "ne": either(less, more),
        "lt": less,
        "gt": more,
        "le": numbers.compare("<=", left, right),
        "ge": numbers.compare("<=", right, left),
    }[predicate[1:]]
    return bit(either(ordered, unordered) if predicate[0] == "u" else ordered)


def _float_to_integer(signed: bool, site: Site, value: Term) -> Term:
    result, *inside = site.numbers.to_integer(value, site.result.bits, signed=signed)
    site.poison.append(no(both(*inside)))
    return result


def _inexact(name: str, site: Site, *operands: Term) -> Term:
    return site.numbers.function(name, operands[0].sort, *operands)


def _reciprocal(site: Site, value: Term) -> Term:
    return site.numbers.arithmetic("/", site.numbers.constant(1, site.result), value)


def _sigmoid(site: Site, value: Term) -> Term:
    power = _inexact("exp", site, site.numbers.negated(value))
    return _reciprocal(site, site.numbers.arithmetic("+", power, site.numbers.constant(1, site.result)))


def add(site: Site, left: Term, right: Term, *, subtract: bool = False) -> Term:
    if site.result.is_float:
        return site.numbers.arithmetic("-" if subtract else "+", left, right)
    return site.added("bvsub" if subtract else "bvadd", left, right)


def extreme(largest: bool, site: Site, left: Term, right: Term) -> Term:
    if site.source.is_float:
        return site.numbers.extreme(
            left, right, largest=largest, ignore_nan=site.attributes["nan_mode"] == "IGNORE"
        )
    return picked(f"bv{'u' if site.source.kind == 'uint' else 's'}{'ge' if largest else 'le'}", left, right)


def _clamp(site: Site, value: Term) -> Term:
    low, high = (site.numbers.constant(site.attributes[end], site.result) for end in ("min_val", "max_val"))
    return extreme(False, site, extreme(True, site, value, low), high)


def _relation(for_floats: str, for_integers: str, site: Site, left: Term, right: Term) -> Term:
    if site.source.is_float:
        return bit(site.numbers.compare(for_floats, right, left))
    return bit(holds(for_integers, right, left))


def _absolute(site: Site, value: Term) -> Term:
    if site.result.is_float:
        return site.numbers.absolute(value)
    site.require(no(equals(value, site.result.limits[0])))
    return magnitude(value)


def zero_point(site: Site, value: Term, *, is_float: bool, unsigned: bool = False) -> Term:
    """Only 8-bit integers may have any."""
    if is_float:
        site.require(site.numbers.compare("=", value, site.numbers.constant(0, site.source)))
    elif value.bits != 8:
        site.require(either(equals(value, 0), equals(value, 32768 if unsigned and value.bits == 16 else 0)))
    return value


def _negate(site: Site, value: Term, *zeros: Term) -> Term:
    before, after = (zero_point(site, zero, is_float=site.result.is_float) for zero in zeros)
    if site.result.is_float:
        return site.numbers.negated(value)
    if value.bits >= 32:
        return site.added("bvsub", integer(0, value.bits), value)
    result = same("bvsub", resized(after, 32), same("bvsub", resized(value, 32), resized(before, 32)))
    return resized(clipped(result, *site.result.limits), value.bits)


def _scaled(value: Term, multiplier: Term, shift: Term, *, twice: bool = False) -> Term:
    """In 64 bits, and for a shift of at most 63."""
    value, amount = resized(value, 64), resized(shift, 64, signed=False)
    half = same("bvlshr", same("bvshl", integer(1, 64), amount), integer(1, 64))
    total = same("bvadd", same("bvmul", value, resized(multiplier, 64)), half)
    if twice:
        nudge = ite(holds("bvsge", value, integer(0, 64)), integer(1 << 30, 64), integer(-(1 << 30), 64))
        total = ite(holds("bvugt", amount, integer(31, 64)), same("bvadd", total, nudge), total)
    return same("bvashr", total, amount)


def _multiply(site: Site, left: Term, right: Term, shift: Term) -> Term:
    unshifted, bits = equals(shift, 0), site.result.bits
    may_shift = site.result.is_integer and left.bits == bits == 32
    site.require(between(0, shift, 63) if may_shift else unshifted)
    if site.result.is_float:
        return site.numbers.arithmetic("*", left, right)
    plain = same("bvmul", resized(left, bits), resized(right, bits))
    if not may_shift:
        return plain
    wide = _scaled(left, right, shift)
    site.require(no(both(equals(shift, 63), equals(left, 1 << 31), equals(right, 1 << 31))))
    site.require(either(unshifted, fits(wide, 32)))
    return ite(unshifted, plain, resized(wide, 32))


def _apply_scale(site: Site, value: Term, multiplier: Term, shift: Term) -> Term:
    site.poison.append(holds("bvugt", shift, integer(63, shift.bits)))
    twice = site.attributes["rounding_mode"] == "DOUBLE_ROUND"
    return resized(_scaled(value, multiplier, shift, twice=twice), site.result.bits)


def checked_scale(site: Site, value: Term, multiplier: Term, shift: Term, *, scale32: bool = True) -> Term:
    """The specification's apply_scale_32 and apply_scale_16."""
    site.require(holds("bvsge", multiplier, integer(0, multiplier.bits)))
    site.require(between(2, shift, 62))
    wide = _scaled(value, multiplier, shift, twice=site.attributes.get("rounding_mode") == "DOUBLE_ROUND")
    if scale32:
        half = same("bvshl", integer(1, 64), same("bvsub", resized(shift, 64), integer(1, 64)))
        value = resized(value, 64)
        site.require(both(holds("bvsle", same("bvneg", half), value), holds("bvslt", value, half)))
    else:
        site.require(fits(wide, 32))
    return resized(wide, 32)


def _rescale(site: Site, value: Term, multiplier: Term, shift: Term, before: Term, after: Term) -> Term:
    attributes, result = site.attributes, site.result
    if attributes["rounding_mode"] == "INEXACT_ROUND":
        raise Unencodable("it has no encoding of INEXACT_ROUND")
    from_unsigned = attributes["input_unsigned"] or site.source.kind == "uint"
    to_unsigned = attributes["output_unsigned"] or result.kind == "uint"
    zero_point(site, before, is_float=False, unsigned=from_unsigned)
    zero_point(site, after, is_float=False, unsigned=to_unsigned)
    bits = max(32, value.bits)
    centred = same("bvsub", *(resized(x, bits, signed=not from_unsigned) for x in (value, before)))
    scaled = checked_scale(site, centred, multiplier, shift, scale32=attributes["scale32"])
    moved = site.added("bvadd", scaled, resized(after, 32, signed=not to_unsigned))
    limits = (0, (1 << result.bits) - 1) if to_unsigned else result.limits
    return resized(clipped(moved, *limits), result.bits)


def _cast(site: Site, value: Term) -> Term:
    numbers, source, result = site.numbers, site.source, site.result
    signed = source.limits[0] < 0
    if result.is_float:
        if source.is_float:
            return numbers.converted(value, result)
        return numbers.from_integer(value, result, signed=signed)
    if result.bits == 1:
        zero = numbers.constant(0, source)
        return bit(no(numbers.compare("=", value, zero) if source.is_float else equals(value, 0)))
    if source.is_integer:
        return resized(value, result.bits, signed=signed)
    site.require(no(numbers.is_nan(value)))
    low, high = (integer(end, result.bits) for end in result.limits)
    exact, from_low, to_high = numbers.to_integer(
        numbers.whole("RNE", value), result.bits, signed=result.kind == "int"
    )
    return ite(from_low, ite(to_high, exact, high), low)


def _float_arithmetic(sign: str, site: Site, left: Term, right: Term) -> Term:
    return site.numbers.arithmetic(sign, left, right)


def _float_extreme(largest: bool, ignore_nan: bool, site: Site, left: Term, right: Term) -> Term:
    return site.numbers.extreme(left, right, largest=largest, ignore_nan=ignore_nan)


def _whole(mode: str, site: Site, value: Term) -> Term:
    return site.numbers.whole(mode, value)


def _picked(relation: str, site: Site, left: Term, right: Term) -> Term:
    return picked(relation, left, right)


def _extended(signed: bool, site: Site, value: Term) -> Term:
    return resized(value, site.result.bits, signed=signed)


def _family(dialect: str, encode: Scalar, **variants: object) -> dict[str, Scalar]:
    return {f"{dialect}.{name}": partial(encode, variant) for name, variant in variants.items()}


_INEXACT = {name: name for name in ("exp", "log", "tanh", "sin", "cos", "erf", "rsqrt")}
SCALARS: dict[str, Scalar] = {
    **_family("arith", _flagged, addi="bvadd", subi="bvsub", muli="bvmul"),
    **_family("arith", _plain, andi="bvand", ori="bvor", xori="bvxor"),
    **_family("arith", _shift, shli="bvshl", shrsi="bvashr", shrui="bvlshr"),
    **_family("arith", _divide, divsi="bvsdiv", divui="bvudiv", remsi="bvsrem", remui="bvurem"),
    **_family("arith", _divide_rounding, floordivsi=-1, ceildivsi=1),
    **_family("arith", _picked, maxsi="bvsge", minsi="bvsle", maxui="bvuge", minui="bvule"),
    **_family("arith", _extended, extsi=True, extui=False, index_cast=True, index_castui=False),
    **_family("arith", _float_to_integer, fptosi=True, fptoui=False),
    **_family("arith", _float_arithmetic, addf="+", subf="-", mulf="*", divf="/"),
    "arith.maximumf": partial(_float_extreme, True, False),
    "arith.minimumf": partial(_float_extreme, False, False),
    "arith.maxnumf": partial(_float_extreme, True, True),
    "arith.minnumf": partial(_float_extreme, False, True),
    "arith.trunci": _truncate,
    "arith.cmpi": _compare_integers,
    "arith.cmpf": _compare_floats,
    "arith.negf": lambda site, value: site.numbers.negated(value),
    "arith.extf": _cast,
    "arith.truncf": _cast,
    "arith.sitofp": lambda site, value: site.numbers.from_integer(value, site.result, signed=True),
    "arith.uitofp": lambda site, value: site.numbers.from_integer(value, site.result, signed=False),
    "builtin.unrealized_conversion_cast": lambda site, value: value,
    **_family("math", _inexact, **_INEXACT, sqrt="sqrt", powf="pow"),
    **_family("math", _whole, ceil="RTP", floor="RTN", round="RNA", roundeven="RNE", trunc="RTZ"),
    "math.absf": _absolute,
    "math.absi": lambda site, value: magnitude(value),
    "math.ctlz": lambda site, value: leading_zeros(value),
    **_family("tosa", _inexact, **_INEXACT, pow="pow"),
    **_family("tosa", _whole, ceil="RTP", floor="RTN"),
    **_family(
        "tosa", _plain, bitwise_and="bvand", bitwise_or="bvor", bitwise_xor="bvxor", bitwise_not="bvnot"
    ),
    **_family(
        "tosa", _plain, logical_and="bvand", logical_or="bvor", logical_xor="bvxor", logical_not="bvnot"
    ),
    **_family("tosa", _tosa_shift, logical_left_shift="bvshl", logical_right_shift="bvlshr"),
    **_family("tosa", _tosa_shift, arithmetic_right_shift="bvashr"),
    **_family("tosa", extreme, maximum=True, minimum=False),
    "tosa.add": add,
    "tosa.sub": partial(add, subtract=True),
    "tosa.mul": _multiply,
    "tosa.intdiv": partial(_divide, "bvsdiv"),
    "tosa.equal": partial(_relation, "=", "="),
    "tosa.greater": partial(_relation, "<", "bvslt"),
    "tosa.greater_equal": partial(_relation, "<=", "bvsle"),
    "tosa.abs": _absolute,
    "tosa.clz": lambda site, value: leading_zeros(value),
    "tosa.negate": _negate,
    "tosa.reciprocal": _reciprocal,
    "tosa.sigmoid": _sigmoid,
    "tosa.clamp": _clamp,
    "tosa.cast": _cast,
    "tosa.rescale": _rescale,
    "tosa.apply_scale": _apply_scale,
}
