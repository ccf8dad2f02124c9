"""TOSA's elementwise ops."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Site, pointwise
from tosa_verify.executor.numerics import Array, leading_zeros, wide, zero_extend
from tosa_verify.ir import ElementType, element_type

_REAL_FUNCTIONS: dict[str, Callable[[Array], Any]] = {
    "ceil": np.ceil,
    "cos": np.cos,
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "reciprocal": np.reciprocal,
    "rsqrt": lambda values: 1 / np.sqrt(values),
    "sigmoid": lambda values: 1 / (1 + np.exp(-values)),
    "sin": np.sin,
    "tanh": np.tanh,
}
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


def _broadcast(site: Site, function: Callable[..., Array], count: int | None = None) -> Kernel:
    """The first `count` operands broadcast against each other; the others are single elements."""
    shapes = site.shapes[:count]
    rank = max(map(len, shapes))
    if not site.attributes.get("broadcast_ranks") and any(len(shape) != rank for shape in shapes):
        site.illegal("the operands have one rank", f"their shapes are {[list(shape) for shape in shapes]}")
    result = []
    for axis, sizes in enumerate(zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)):
        if len({*sizes, 1}) > 2:
            site.illegal(f"the sizes on axis {axis} are equal or 1", f"they are {list(sizes)}")
        result.append(max(sizes))
    return pointwise(tuple(result), function, [*shapes, *[None] * (len(site.shapes) - len(shapes))])


def _uniform(site: Site, kind: str | None = None) -> None:
    """All types are the same signed one, of this kind."""
    site.no_unsigned()
    site.same_types(*range(len(site.elements)))
    if kind is not None:
        site.types_hold(
            site.result.kind == kind, "the type is " + ("a float" if kind == "float" else "an integer")
        )


def _real_function(site: Site) -> Kernel:
    _uniform(site, "float")
    function = _REAL_FUNCTIONS[site.mnemonic]
    return _broadcast(site, lambda values: site.store(function(values.astype(np.float64))))


def _bit_function(site: Site) -> Kernel:
    _uniform(site, "int")
    family, _, name = site.mnemonic.partition("_")
    site.types_hold(family == "bitwise" or site.result.bits == 1, "the type is i1")
    return _broadcast(site, _BIT_FUNCTIONS[name])


def _comparison(site: Site) -> Kernel:
    site.no_unsigned()
    site.types_hold(site.elements[0] == site.elements[1], "the operands have one element type")
    site.types_hold(site.result.bits == 1, "the result is i1")
    return _broadcast(site, _COMPARISONS[site.mnemonic])


def _add(site: Site) -> Kernel:
    _uniform(site)
    subtract = site.mnemonic == "sub"
    return _broadcast(site, lambda a, b: site.numerics.add(site.op, a, b, site.result, subtract=subtract))


def _multiply(site: Site) -> Kernel:
    site.no_unsigned()
    source, other, shift_type = site.elements
    if source.is_float:
        site.same_types(0, 1)
    else:
        widens = source == other and site.result.is_integer and site.result.bits >= source.bits
        site.types_hold(widens, "the operands have one type and the result is an integer at least as wide")
    site.single(2, "shift")
    site.types_hold(shift_type.is_integer, "shift is an integer")

    def multiply(left: Array, right: Array, shifts: Array) -> Array:
        shift = int(shifts.item())
        if shift == 0:
            return site.store(np.multiply(left, right, dtype=site.numerics.dtype(site.result)))
        site.require(0 <= shift <= 63, "0 <= shift <= 63", shift)
        site.require(source.is_integer and source.bits == 32, "shift == 0 unless the type is i32", shift)
        # Halving last keeps the rounding term from overflowing 64 bits.
        product = (((wide(left) * wide(right)) >> (shift - 1)) + 1) >> 1
        site.require((product >= -(2**31)) & (product < 2**31), "a shifted product fits i32", product)
        return site.store(product)

    return _broadcast(site, multiply, 2)


def truncating_divide(site: Site, left: Array, right: Array) -> Array:
    """The quotient of int64 arrays, towards zero."""
    site.require(right != 0, "a divisor is not 0", right)
    lowest = -(1 << (site.result.bits - 1))
    site.require((left != lowest) | (right != -1), f"a dividend over -1 is not {lowest}", left)
    return np.asarray((left - np.fmod(left, right)) // right)


def _divide(site: Site) -> Kernel:
    _uniform(site, "int")
    return _broadcast(site, lambda a, b: site.store(truncating_divide(site, wide(a), wide(b))))


def _power(site: Site) -> Kernel:
    _uniform(site, "float")

    def power(base: Array, exponent: Array) -> Array:
        site.require(np.isfinite(base) & (base >= 0), "a base is finite and >= 0", base)
        site.require(np.isfinite(exponent), "an exponent is finite", exponent)
        site.require((base > 0) | (exponent > 0), "an exponent of 0 is > 0", exponent)
        return site.store(np.power(base, exponent, dtype=np.float64))

    return _broadcast(site, power)


def shift_function(site: Site, kind: str) -> Callable[[Array, Array], Array]:
    """`kind` is left, logical (right), arithmetic (right) or rounding (arithmetic, to nearest)."""
    bits = site.result.bits

    def shift(values: Array, amounts: Array) -> Array:
        amounts = wide(amounts)
        site.require((amounts >= 0) & (amounts < bits), f"0 <= shift <= {bits - 1}", amounts)
        if kind == "logical":
            return site.store(zero_extend(values, bits) >> amounts.astype(np.uint64))
        values = wide(values)
        if kind == "left":
            return site.store(values << amounts)
        last_out = (values >> np.maximum(amounts - 1, 0)) & (amounts > 0) if kind == "rounding" else 0
        return site.store((values >> amounts) + last_out)

    return shift


def _shift(site: Site) -> Kernel:
    _uniform(site, "int")
    arithmetic = "rounding" if site.attributes.get("round") else "arithmetic"
    kind = {"logical_left_shift": "left", "logical_right_shift": "logical"}.get(site.mnemonic, arithmetic)
    return _broadcast(site, shift_function(site, kind))


def _extremum(site: Site) -> Kernel:
    _uniform(site)
    return _broadcast(site, site.extremum(largest=site.mnemonic == "maximum"))


def _select(site: Site) -> Kernel:
    site.same_types(1, 2)
    site.types_hold(site.elements[0].bits == 1, "the condition is i1")
    return _broadcast(site, np.where)


def _absolute(site: Site) -> Kernel:
    _uniform(site)
    if site.result.is_float:
        return _broadcast(site, np.abs)
    return _broadcast(
        site,
        lambda values: site.numerics.add(
            site.op, np.maximum(values, 0), np.minimum(values, 0), site.result, subtract=True
        ),
    )


def _count_leading_zeros(site: Site) -> Kernel:
    _uniform(site, "int")
    return _broadcast(site, lambda values: site.store(leading_zeros(values, site.result.bits)))


def _negate(site: Site) -> Kernel:
    site.no_unsigned()
    site.same_types(0)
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

    return _broadcast(site, negate, 1)


def _clamp(site: Site) -> Kernel:
    site.same_types(0)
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
    return _broadcast(site, lambda values: smaller(larger(values, low), high))


def saturate(whole: Array, element: ElementType) -> Array:
    """Whole float64 numbers as integers. The highest of 64 bits is no float, so clipping would not do."""
    low, high = element.limits
    above = whole >= float(high + 1)
    fitting = np.where(above, 0, np.maximum(whole, low)).astype(element.dtype)
    return np.where(above, np.array(high, element.dtype), fitting)


def _cast(site: Site) -> Kernel:
    def cast(values: Array) -> Array:
        if site.result.bits == 1:
            return np.asarray(values != 0)
        if site.elements[0].is_float and site.result.is_integer:
            site.require(~np.isnan(values), "a float that becomes an integer is a number", values)
            return saturate(np.rint(values.astype(np.float64)), site.result)
        return site.store(values)

    return _broadcast(site, cast)


PLANNERS: dict[str, Planner] = {
    f"tosa.{name}": planner
    for names, planner in (
        (" ".join(_REAL_FUNCTIONS), _real_function),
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
