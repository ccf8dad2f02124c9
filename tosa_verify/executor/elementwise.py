"""TOSA's elementwise ops."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tosa_verify.executor.floats import REAL_FUNCTIONS
from tosa_verify.executor.integers import check_division, shifted
from tosa_verify.executor.kernel import Kernel, Planner, Site, pointwise
from tosa_verify.executor.leeway import (
    ADDITION,
    MONOTONE,
    MULTIPLICATION,
    SUBTRACTION,
    UNKNOWN,
    Arithmetic,
    select,
)
from tosa_verify.executor.microscaling import cast_to_blocks, gives_blocks
from tosa_verify.executor.numerics import (
    Array,
    Shape,
    leading_zeros,
    saturate,
    truncating_divide,
    wide,
    zero_extend,
)
from tosa_verify.executor.poison import mark, split
from tosa_verify.ir import element_type

_BIT_FUNCTIONS: dict[str, np.ufunc] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
}
_COMPARISONS: dict[str, np.ufunc] = {
    "equal": np.equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
}
_EXTREMUM = Arithmetic("monotone", either_zero=True)


def _common_shape(site: Site, shapes: list[Shape]) -> Shape:
    rank = max(map(len, shapes))
    if not site.attributes.get("broadcast_ranks") and any(len(shape) != rank for shape in shapes):
        site.illegal("the operands have one rank", f"their shapes are {[list(shape) for shape in shapes]}")
    result = []
    for axis, sizes in enumerate(zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)):
        if len({*sizes, 1}) > 2:
            site.illegal(f"the sizes on axis {axis} are equal or 1", f"they are {list(sizes)}")
        result.append(max(sizes))
    return tuple(result)


def _broadcast(
    site: Site, function: Callable[..., Array], count: int | None = None, arithmetic: Arithmetic = UNKNOWN
) -> Kernel:
    """The first `count` operands broadcast against each other; the others are single elements."""
    shapes = site.shapes[:count]
    singles = [None] * (len(site.shapes) - len(shapes))
    return site.elementwise(_common_shape(site, shapes), function, [*shapes, *singles], None, arithmetic)


def _real_function(site: Site) -> Kernel:
    function, arithmetic = REAL_FUNCTIONS[site.mnemonic]
    return _broadcast(site, lambda values: site.store(function(values.astype(np.float64))), None, arithmetic)


def _bit_function(site: Site) -> Kernel:
    site.no_unsigned()
    return _broadcast(site, _BIT_FUNCTIONS[site.mnemonic.partition("_")[2]])


def _comparison(site: Site) -> Kernel:
    site.no_unsigned()
    return _broadcast(
        site,
        _COMPARISONS[site.mnemonic],
        None,
        Arithmetic("equality") if site.mnemonic == "equal" else MONOTONE,
    )


def _add(site: Site) -> Kernel:
    site.no_unsigned()
    subtract = site.mnemonic == "sub"

    def add(left: Array, right: Array) -> Array:
        return site.numerics.add(site.op, left, right, site.result, subtract=subtract)

    return _broadcast(site, add, None, SUBTRACTION if subtract else ADDITION)


def _multiply(site: Site) -> Kernel:
    site.no_unsigned()
    source = site.elements[0]
    if source.is_float:
        site.types_hold(source == site.result, "operands and result have one element type")
    else:
        widens = site.result.is_integer and site.result.bits >= source.bits
        site.types_hold(widens, "the result is an integer at least as wide as the operands")
    site.single(2, "shift")

    def multiply(left: Array, right: Array, shifts: Array) -> Array:
        shift = int(shifts.item())
        if shift == 0:
            return site.store(np.multiply(left, right, dtype=site.numerics.dtype(site.result)))
        site.require(0 <= shift <= 63, "0 <= shift <= 63", shift)
        site.require(source.is_integer and source.bits == 32, "shift == 0 unless the type is i32", shift)
        product, half = wide(left) * wide(right), 1 << (shift - 1)
        site.require(product <= 2**63 - 1 - half, "a product with its rounding term fits i64", product)
        product = (product + half) >> shift
        site.require((product >= -(2**31)) & (product < 2**31), "a shifted product fits i32", product)
        return site.store(product)

    return _broadcast(site, multiply, 2, MULTIPLICATION if source.is_float else UNKNOWN)


def _divide(site: Site) -> Kernel:
    site.no_unsigned()

    def divide(dividend: Array, divisor: Array) -> Array:
        (left, causes), right = split(dividend), wide(site.sound(divisor, "a divisor"))
        if np.any(right == -1):
            site.must_be_settled(causes)
        check_division(site, wide(left), right)
        return mark(site.store(truncating_divide(wide(left), right)), causes)

    return pointwise(_common_shape(site, site.shapes), divide, site.shapes)


def _power(site: Site) -> Kernel:
    def power(base: Array, exponent: Array) -> Array:
        excused = site.context.mode.whole_powers & (np.rint(exponent) == exponent)
        site.require(np.isfinite(base) & ((base >= 0) | excused), "a base is finite and >= 0", base)
        site.require(np.isfinite(exponent), "an exponent is finite", exponent)
        site.require((base != 0) | (exponent > 0), "an exponent of 0 is > 0", exponent)
        return site.store(np.power(base, exponent, dtype=np.float64))

    # Of a negative base, only whole powers are defined, and those change sign from one to the next.
    is_monotone = not site.context.mode.whole_powers or site.op.operands[1] in site.context.constants
    error = REAL_FUNCTIONS["powf"].arithmetic.error
    return _broadcast(
        site, power, None, Arithmetic("monotone" if is_monotone else None, error, requires=True)
    )


def _shift(site: Site) -> Kernel:
    site.no_unsigned()
    bits = site.result.bits
    kind = {"logical_left_shift": "shli", "logical_right_shift": "shrui"}.get(site.mnemonic, "shrsi")

    def shift(values: Array, amounts: Array) -> Array:
        amounts = wide(amounts)
        site.require((amounts >= 0) & (amounts < bits), f"0 <= shift <= {bits - 1}", amounts)
        result = shifted(kind, values, amounts, bits)
        if site.attributes.get("round"):
            result = result + ((wide(values) >> np.maximum(amounts - 1, 0)) & (amounts > 0))
        return site.store(result)

    return _broadcast(site, shift)


def _extremum(site: Site) -> Kernel:
    site.no_unsigned()
    combine = site.extremum(largest=site.mnemonic == "maximum")
    return _broadcast(site, lambda a, b: site.either_zero(np.asarray(combine(a, b))), None, _EXTREMUM)


def _select(site: Site) -> Kernel:
    return pointwise(_common_shape(site, site.shapes), select, site.shapes)


def _absolute(site: Site) -> Kernel:
    site.no_unsigned()
    if site.result.is_float:
        return _broadcast(site, np.abs, None, MONOTONE)
    return _broadcast(
        site,
        lambda values: site.numerics.add(
            site.op, np.maximum(values, 0), np.minimum(values, 0), site.result, subtract=True
        ),
    )


def _count_leading_zeros(site: Site) -> Kernel:
    site.no_unsigned()
    return _broadcast(site, lambda values: site.store(leading_zeros(values, site.result.bits)))


def _negate(site: Site) -> Kernel:
    site.no_unsigned()
    element = site.result
    read_input_zero = site.zero_point(1, "input_zp", element)
    read_output_zero = site.zero_point(2, "output_zp", element)
    accumulator = element if element.bits >= 32 else element_type("i32")

    def negate(values: Array, input_zero: Array, output_zero: Array) -> Array:
        zeros = read_input_zero(input_zero) + read_output_zero(output_zero)
        if element.is_float:
            return np.negative(values)
        negated = site.numerics.add(site.op, zeros, values, accumulator, subtract=True)
        return site.store(np.clip(negated, *element.limits))

    return _broadcast(site, negate, 1, MONOTONE)


def _clamp(site: Site) -> Kernel:
    bounds = site.attributes["min_val"], site.attributes["max_val"]
    if not bounds[0] <= bounds[1]:
        site.illegal("min_val <= max_val", f"min_val = {bounds[0]} and max_val = {bounds[1]}")
    if site.result.is_float:
        low, high = (site.store(float(bound)) for bound in bounds)
    else:
        # Up to LLVM 19 the bounds were 64 bits wide, whatever the type.
        lowest, highest = site.result.limits
        low, high = (np.array(min(max(bound, lowest), highest), site.result.dtype) for bound in bounds)
    larger, smaller = site.extremum(largest=True), site.extremum(largest=False)
    return _broadcast(
        site, lambda x: site.either_zero(np.asarray(smaller(larger(x, low), high))), None, _EXTREMUM
    )


def _cast(site: Site) -> Kernel:
    if gives_blocks(site):
        return cast_to_blocks(site)

    def cast(values: Array) -> Array:
        if site.attributes.get("input_unsigned"):
            values = zero_extend(values, site.elements[0].bits)
        if site.result.bits == 1:
            return np.asarray(values != 0)
        if site.elements[0].is_float and site.result.is_integer:
            site.require(~np.isnan(values), "a float that becomes an integer is a number", values)
            return saturate(np.rint(values.astype(np.float64)), site.result)
        return site.store(values)

    if site.elements[0] == site.result:
        return _broadcast(site, cast, None, MONOTONE)
    # A cast between integers may wrap.
    is_monotone = site.elements[0].is_float or (
        site.result.is_float and not site.attributes.get("input_unsigned")
    )
    return _broadcast(
        site, cast, None, Arithmetic("monotone", operation="convert") if is_monotone else UNKNOWN
    )


PLANNERS: dict[str, Planner] = {
    f"tosa.{name}": planner
    for names, planner in (
        ("ceil cos erf exp floor log reciprocal rsqrt sigmoid sin tanh", _real_function),
        (" ".join(f"bitwise_{name} logical_{name}" for name in _BIT_FUNCTIONS), _bit_function),
        (" ".join(_COMPARISONS), _comparison),
        ("add sub", _add),
        ("mul", _multiply),
        ("intdiv", _divide),
        ("pow", _power),
        ("logical_left_shift logical_right_shift arithmetic_right_shift", _shift),
        ("maximum minimum", _extremum),
        ("select", _select),
        ("abs", _absolute),
        ("clz", _count_leading_zeros),
        ("negate", _negate),
        ("clamp", _clamp),
        ("cast", _cast),
    )
    for name in names.split()
}
