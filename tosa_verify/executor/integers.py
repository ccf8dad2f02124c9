"""The integer ops of `arith` and `math`, and tosa.apply_scale. Each works alike on scalars and on arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Site, element_of, pointwise
from tosa_verify.executor.leeway import UNKNOWN, Arithmetic, select
from tosa_verify.executor.numerics import (
    Array,
    Disputed,
    Shape,
    leading_zeros,
    peak,
    signed,
    truncating_divide,
    wide,
    zero_extend,
)
from tosa_verify.executor.poison import mark, split

Function = Callable[..., Array]

# Ops that are one numpy function on the signed values; the result is then wrapped.
UFUNCS: dict[str, np.ufunc] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "absi": np.abs,
}
RELATIONS: dict[str, np.ufunc] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_UNBOUNDED: dict[str, Callable[..., Any]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "shli": operator.lshift,
    "trunci": operator.pos,
}


def _shape(site: Site, shapes: Sequence[Shape]) -> Shape:
    for other in shapes:
        site.equal("an operand's shape", list(other), "the last operand's", list(shapes[-1]))
    return shapes[-1]


def mapped(build: Callable[[Site], Function], arithmetic: Arithmetic = UNKNOWN) -> Planner:
    """The planner of an op on operands of one shape, which passes poison on."""
    return lambda site: site.elementwise(
        _shape(site, site.shapes), build(site), site.shapes, None, arithmetic
    )


def _numbers(operands: Sequence[Array], bits: int, *, unsigned: bool, large: bool = False) -> list[Array]:
    """In a type that holds their sum and their product."""
    arrays = [zero_extend(each, bits) if unsigned else signed(each) for each in operands]
    dtype = object if large or max(map(peak, arrays)) > 2**31 else np.int64
    return [np.asarray(each).astype(dtype) for each in arrays]


def _with_flags(site: Site, function: Function) -> Function:
    """`function`, with poison where it overflows in a way that the op's flags rule out."""
    if not (flags := site.attributes.get("overflow")):
        return function
    unless, name = site.poison(f"the exact result fits ({', '.join(flags)})"), site.mnemonic
    bits, half = site.elements[0].bits, 1 << (site.result.bits - 1)

    def checked(*operands: Array) -> Array:
        result = function(*operands)
        for flag in flags:
            numbers = _numbers(operands, bits, unsigned=flag == "nuw", large=name == "shli" and bits > 32)
            if name == "shli":
                numbers[1] = np.asarray(np.clip(numbers[1], 0, bits - 1), numbers[1].dtype)
            low, true = 0 if flag == "nuw" else -half, _UNBOUNDED[name](*numbers)
            result = unless(result, np.asarray((true >= low) & (true < low + 2 * half), np.bool_))
        return result

    return checked


def _plain(site: Site) -> Function:
    function = UFUNCS[site.mnemonic]
    return _with_flags(site, lambda *operands: site.store(function(*map(signed, operands))))


def _unsigned_extremum(site: Site) -> Function:
    function, bits = np.maximum if site.mnemonic == "maxui" else np.minimum, site.result.bits
    return lambda left, right: site.store(function(zero_extend(left, bits), zero_extend(right, bits)))


def check_division(site: Site, left: Array, right: Array) -> None:
    site.require(right != 0, "a divisor is not 0", right)
    lowest = -(1 << (site.result.bits - 1))
    site.require((left != lowest) | (right != -1), f"a dividend over -1 is not {lowest}", left)


def _division(site: Site) -> Kernel:
    name, bits = site.mnemonic, site.result.bits

    def divide(dividend: Array, divisor: Array) -> Array:
        (left, causes), right = split(dividend), site.sound(divisor, "a divisor")
        if name in ("divui", "remui", "ceildivui"):
            site.require(right != 0, "a divisor is not 0", right)
            left, right = zero_extend(left, bits), zero_extend(right, bits)
        else:
            left, right = wide(signed(left)), wide(signed(right))
            if name == "remsi" and right.all() and np.any((left == -(1 << (bits - 1))) & (right == -1)):
                raise Disputed(site.op, "a dividend over -1 is not the lowest value, but one is")
            if np.any(right == -1):
                site.must_be_settled(causes)
            check_division(site, left, right)
        if name in ("remsi", "remui"):
            result = np.fmod(left, right)
        elif name in ("ceildivsi", "ceildivui"):
            result = left // right + (left % right != 0)
        else:
            result = truncating_divide(left, right) if name == "divsi" else left // right
        return mark(site.store(result), causes)

    return replace(pointwise(_shape(site, site.shapes), divide, site.shapes), may_fail=True)


def shifted(kind: str, values: Array, amounts: Array, bits: int) -> Array:
    """`kind` names one of `arith`'s three shifts. The amounts are int64 and in range."""
    if kind == "shrui":
        return np.asarray(zero_extend(values, bits) >> amounts.astype(np.uint64))
    return np.asarray(wide(values) << amounts if kind == "shli" else wide(values) >> amounts)


def _shift(site: Site) -> Function:
    bits = site.result.bits
    unless = site.poison(f"0 <= shift <= {bits - 1}")

    def shift(values: Array, amounts: Array) -> Array:
        fits = (amounts >= 0) & (wide(amounts) < bits)
        return unless(site.store(shifted(site.mnemonic, values, wide(amounts) * fits, bits)), fits)

    return _with_flags(site, shift)


def _count_bits(site: Site) -> Function:
    bits = site.result.bits
    if site.mnemonic == "ctlz":
        return lambda values: site.store(leading_zeros(values, bits))
    if site.mnemonic == "ctpop":
        return lambda values: site.store(np.bitwise_count(zero_extend(values, bits)))
    return lambda values: site.store(np.bitwise_count(zero_extend(~wide(values) & (wide(values) - 1), bits)))


def _compare(site: Site) -> Function:
    predicate, bits = site.attributes["predicate"], site.elements[0].bits
    relation = RELATIONS[predicate[-2:]]
    if predicate in ("ult", "ule", "ugt", "uge"):
        return lambda left, right: relation(zero_extend(left, bits), zero_extend(right, bits))
    return lambda left, right: relation(signed(left), signed(right))


def _select(site: Site) -> Kernel:
    # One condition may choose between whole tensors.
    return pointwise(_shape(site, site.shapes[not site.shapes[0] :]), select, site.shapes)


def _cast(site: Site) -> Function:
    if site.mnemonic in ("extui", "uitofp", "index_castui"):
        return lambda values: site.store(zero_extend(values, site.elements[0].bits))
    return _with_flags(site, lambda values: site.store(signed(values)))


def _extended(site: Site) -> Sequence[Kernel]:
    bits, adds = site.result.bits, site.mnemonic == "addui_extended"

    def low(left: Array, right: Array) -> Array:
        return site.store((np.add if adds else np.multiply)(signed(left), signed(right)))

    def high(*operands: Array) -> Array:
        left, right = _numbers(operands, bits, unsigned=site.mnemonic != "mulsi_extended")
        upper = np.asarray((left + right if adds else left * right) >> bits, left.dtype)
        if adds:
            return upper.astype(np.bool_)
        return site.store(
            np.asarray(upper % 2**64, object).astype(np.uint64) if upper.dtype == object else upper
        )

    functions: list[Function] = [low, high]
    return [
        site.elementwise(_shape(site, site.shapes), function, site.shapes, element_of(result))
        for function, result in zip(functions, site.op.results, strict=True)
    ]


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


PLANNERS: dict[str, Planner] = {
    name if "." in name else f"arith.{name}": planner
    for names, planner in (
        ("addi subi muli andi ori xori maxsi minsi math.absi", mapped(_plain)),
        ("maxui minui", mapped(_unsigned_extremum)),
        ("divsi divui remsi remui floordivsi ceildivsi ceildivui", _division),
        ("shli shrsi shrui", mapped(_shift)),
        ("math.ctlz math.cttz math.ctpop", mapped(_count_bits)),
        ("cmpi", mapped(_compare)),
        ("select", _select),
        ("extsi extui trunci index_cast index_castui sitofp uitofp", mapped(_cast)),
        ("builtin.unrealized_conversion_cast", mapped(_cast)),
        ("mulsi_extended mului_extended addui_extended", _extended),
        ("tosa.apply_scale", mapped(_apply_scale)),
    )
    for name in names.split()
}
