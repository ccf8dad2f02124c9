"""TOSA's elementwise ops."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.real_functions import REAL_FUNCTIONS
from tosa_verify.dialects.tosa.signatures import (
    BROADCAST_RANKS,
    DRAFT,
    FLOATS,
    INPUT,
    INTEGERS,
    NAN_MODE,
    OUTPUT,
    ZERO_POINTS,
    combinations,
    for_each,
    single_port,
    type_table,
)
from tosa_verify.ir import Op, Value, element_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import declared_element
from tosa_verify.ir.opdefs.model import (
    FLAG,
    INEXACT,
    INEXACT_WITH_POLE,
    NUMBER,
    PLAIN,
    Attribute,
    Domain,
    Elements,
    Port,
    Traits,
    tensor_port,
)
from tosa_verify.numeric.broadcasting import broadcasting_kernel, common_shape
from tosa_verify.numeric.kernel import Kernel, pointwise
from tosa_verify.numeric.leeway import (
    ADDITION,
    MONOTONE,
    MULTIPLICATION,
    SUBTRACTION,
    UNKNOWN,
    Arithmetic,
    select_bounded,
)
from tosa_verify.numeric.numerics import Array, Shape, leading_zeros, shifted_array, truncating_divide, wide
from tosa_verify.numeric.poison import mark, split
from tosa_verify.numeric.site import Site, check_division
from tosa_verify.ops.broadcasting import broadcast
from tosa_verify.ops.context import Context
from tosa_verify.ops.movement import literal
from tosa_verify.ops.reducing import selection
from tosa_verify.ops.scalar import divided, named, rounding
from tosa_verify.ops.scaling import clipped, fits_i32, scaled
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert, select
from tosa_verify.scalar.terms import BOOL, I32, I64, Kind, Term, constant

family = Family("tosa")


# --- Signatures


def _uniform_port(name: str, elements: Elements) -> Port:
    return tensor_port(name, "in_out_t", elements)._replace(verified=elements is Elements.BOOL)


def _declare_unary(names: str, elements: Elements, types: str, traits: Traits) -> None:
    source, result = (_uniform_port(name, elements) for name in ("input", "output"))
    family.declare(names, [source], [result], traits, type_table("in_out_t", types))


def _declare_binary(
    names: str, elements: Elements, types: str, traits: Traits, **attributes: Attribute
) -> None:
    *operands, result = (_uniform_port(name, elements) for name in ("input1", "input2", "output"))
    attributes["broadcast_ranks"] = BROADCAST_RANKS
    family.declare(
        names,
        operands,
        [result],
        traits,
        type_table("in_out_t", types),
        regions=(),
        rule=None,
        since=None,
        **attributes,
    )


_PAIR, _SUMMED = [tensor_port("input1", "in_t"), tensor_port("input2", "in_t")], f"i32 {FLOATS}"
_BITWISE = "bitwise_and bitwise_or bitwise_xor logical_left_shift logical_right_shift"
_declare_binary("add sub", Elements.ANY, _SUMMED, PLAIN)
_declare_binary("maximum minimum", Elements.ANY, _SUMMED, PLAIN, nan_mode=NAN_MODE)
_declare_binary("intdiv", Elements.INTEGER, "i32", PLAIN)
_declare_binary("pow", Elements.FLOAT, FLOATS, INEXACT_WITH_POLE)
_declare_binary(_BITWISE, Elements.INTEGER, INTEGERS, PLAIN)
_declare_binary("arithmetic_right_shift", Elements.INTEGER, INTEGERS, PLAIN, round=FLAG)
_declare_binary("logical_and logical_or logical_xor", Elements.BOOL, "i1", PLAIN)
_declare_unary("abs", Elements.ANY, _SUMMED, PLAIN)
_declare_unary("bitwise_not", Elements.INTEGER, INTEGERS, PLAIN)
_declare_unary("clz", Elements.INTEGER, "i32", PLAIN)
_declare_unary("logical_not", Elements.BOOL, "i1", PLAIN)
_declare_unary("ceil floor", Elements.FLOAT, FLOATS, PLAIN)
_declare_unary("cos erf exp sigmoid sin tanh", Elements.FLOAT, FLOATS, INEXACT)
_declare_unary("log", Elements.FLOAT, FLOATS, INEXACT)
_declare_unary("reciprocal rsqrt", Elements.FLOAT, FLOATS, INEXACT_WITH_POLE)
family.declare(
    "equal greater greater_equal",
    _PAIR,
    [tensor_port("output", None, Elements.BOOL)],
    PLAIN,
    type_table("in_t", _SUMMED),
    broadcast_ranks=BROADCAST_RANKS,
)
family.declare(
    "mul",
    [*_PAIR, single_port("shift", None, Elements.I8)],
    [tensor_port("output", "out_t")],
    PLAIN,
    type_table("in_t out_t", f"{for_each(INTEGERS, '*,i32')} {for_each(FLOATS, '*,*')}"),
    broadcast_ranks=BROADCAST_RANKS,
)
family.declare(
    "select",
    [
        tensor_port("condition", None, Elements.BOOL),
        tensor_port("on_true", "in_out_t"),
        tensor_port("on_false", "in_out_t"),
    ],
    [OUTPUT],
    PLAIN,
    type_table("in_out_t", f"i1 {INTEGERS} {FLOATS}"),
    broadcast_ranks=BROADCAST_RANKS,
)
family.declare(
    "negate", [INPUT, *ZERO_POINTS], [OUTPUT], PLAIN, type_table("in_out_t", f"{INTEGERS} {FLOATS}")
)
family.declare(
    "clamp",
    [INPUT],
    [OUTPUT],
    PLAIN,
    type_table("in_out_t", f"i8 i16 {FLOATS}"),
    min_val=NUMBER,
    max_val=NUMBER,
    nan_mode=NAN_MODE,
)
family.revise(DRAFT, f"abs add arithmetic_right_shift {_BITWISE} bitwise_not clz", combinations("i64"))
family.revise(
    DRAFT, "equal greater greater_equal intdiv maximum minimum negate select sub", combinations("i64")
)
family.revise(DRAFT, "mul", [("i64", "i64")])
family.mark(
    "abs ceil clamp equal floor greater greater_equal maximum minimum negate select", no_arithmetic=True
)
family.mark("add", Role.ADDITION)
family.mark("mul negate", Role.SCALING)
family.mark("pow", Role.POWER)
family.mark("sub", Role.SUBTRACTION, swappable=0)
family.confusable("add sub", "maximum minimum")


@family.domains("tosa.logical_left_shift", "tosa.logical_right_shift", "tosa.arithmetic_right_shift")
def _shift_domain(op: Op, shapes: Mapping[Value, Shape]) -> dict[int, Domain]:
    bits = declared_element(op.operands[0].type).bits
    return {1: Domain(among=(0, 1, *range(bits), bits - 1))}


@family.domains("tosa.intdiv")
def _divisor_domain(op: Op, shapes: Mapping[Value, Shape]) -> dict[int, Domain]:
    return {1: Domain(accepts=lambda divisor: divisor != 0)}


@family.domains("tosa.mul")
def _product_domain(op: Op, shapes: Mapping[Value, Shape]) -> dict[int, Domain]:
    may_shift = declared_element(op.operands[0].type).name == "i32"
    return {2: Domain(among=(0, 0, 1, 2, 7, 31, 32, 63) if may_shift else (0,))}


@family.domains("tosa.pow")
def _power_domains(op: Op, shapes: Mapping[Value, Shape]) -> dict[int, Domain]:
    return {0: Domain(accepts=lambda base: 0 < base < math.inf), 1: Domain(accepts=math.isfinite)}


# --- Symbolic meanings


def _uniform(context: Context, function: Callable[..., Term], *, logical: bool = False) -> Tensor:
    """An op whose operands and result share one type."""
    context.same_element(*context.operands)
    if not logical:
        context.signed(context.element)
    return broadcast(context, context.operands, function)


def _define(name: str, function: Callable[..., Term], *, logical: bool = False) -> None:
    family.meaning(f"tosa.{name}")(lambda context: _uniform(context, function, logical=logical))


_LOGICAL: dict[str, Callable[..., Term]] = {
    "and": build.and_,
    "or": build.or_,
    "xor": build.xor,
    "not": build.not_,
}


for _name, _function in _LOGICAL.items():
    _define(f"bitwise_{_name}", _function, logical=True)
    _define(f"logical_{_name}", _function, logical=True)


for _name in ("cos", "erf", "exp", "log", "rsqrt", "sin", "tanh"):
    _define(_name, named(_name))


_define("ceil", rounding("RTP"))
_define("floor", rounding("RTN"))
_define("clz", lambda a: build.unary(Kind.CLZ, a))
_define("reciprocal", lambda a: build.divide(1, a))
_define("sigmoid", lambda a: build.divide(1, build.add(named("exp")(build.unary(Kind.FNEG, a)), 1)))


def _added(context: Context, a: Term, b: Term, *, subtract: bool) -> Term:
    value = (build.sub if subtract else build.add)(a, b)
    if a.sort.is_float:
        return value
    fits = (build.sub_fits if subtract else build.add_fits)(a, b)
    return context.checked("the result does not overflow", fits, value, overflow=True)


@family.meaning("tosa.add", "tosa.sub")
def add(context: Context) -> Tensor:
    return _uniform(context, lambda a, b: _added(context, a, b, subtract=context.op.name == "tosa.sub"))


@family.meaning("tosa.mul")
def mul(context: Context) -> Tensor:
    *factors, shifts = context.operands
    element, sort = factors[0].element, context.sort
    context.signed(element, context.element)
    widens = element.is_integer and context.element.is_integer and sort.bits >= element.bits
    agree = factors[1].element == element and (widens or element == context.element)
    context.expect("the operands have one type, which the result holds", agree)
    may_shift = element.name == "i32"
    amount = context.single("shift", shifts).only()
    if may_shift and context.element != element and context.simplify(amount).number != 0:
        context.unsupported(f"a shift into {context.element.name} is not modelled")
    text = "0 <= shift <= 63" if may_shift else "shift == 0 unless the type is i32"
    context.require_value(text, build.between(0, amount, 63) if may_shift else build.equal(amount, 0))

    def times(a: Term, b: Term) -> Term:
        shift = shifts.only()
        if not may_shift or context.simplify(shift).number == 0:
            return build.mul(convert(a, sort), convert(b, sort))
        wide = scaled(a, b, shift)
        # Only the square of the lowest value, rounded for the largest shift, leaves 64 bits.
        rounds = build.some(
            [build.less(shift, 63), build.less(I32.limits[0], a), build.less(I32.limits[0], b)]
        )
        fits = build.or_(build.equal(shift, 0), build.and_(rounds, fits_i32(wide)))
        return context.checked("a shifted product fits i32", fits, convert(wide, sort))

    return broadcast(context, factors, times)


@family.meaning("tosa.maximum", "tosa.minimum")
def extreme(context: Context) -> Tensor:
    kind = selection(context, largest=context.op.name == "tosa.maximum")
    return _uniform(context, lambda a, b: context.either_zero(build.binary(kind, kind)(a, b)))


@family.meaning("tosa.clamp")
def clamp(context: Context) -> Tensor:
    low, high = (literal(context, context.attributes[name]) for name in ("min_val", "max_val"))
    is_unsigned = context.element.limits[0] == 0
    ordered = build.not_(build.unsigned_less(high, low)) if is_unsigned else build.at_most(low, high)
    context.require_value("min_val <= max_val, and neither is NaN", ordered)
    up, down = (build.binary(kind, kind) for kind in (selection(context, largest=x) for x in (True, False)))
    return _uniform(context, lambda a: context.either_zero(down(up(a, low), high)), logical=True)


@family.meaning("tosa.equal", "tosa.greater", "tosa.greater_equal")
def comparison(context: Context) -> Tensor:
    left, right = context.operands
    context.signed(left.element)
    context.expect("the operands have one element type", left.element == right.element)
    relations = {"tosa.equal": build.equal, "tosa.greater": build.less, "tosa.greater_equal": build.at_most}
    return broadcast(context, context.operands, lambda a, b: relations[context.op.name](b, a))


@family.meaning("tosa.select")
def select_(context: Context) -> Tensor:
    context.same_element(*context.operands[1:])
    return broadcast(context, context.operands, select)


@family.meaning("tosa.negate")
def negate(context: Context) -> Tensor:
    source, element, sort = context.operands[0], context.element, context.sort
    context.same_element(source)
    context.signed(element)
    input_zp = context.zero_point("input_zp", context.operands[1], element)
    output_zp = context.zero_point("output_zp", context.operands[2], element)

    def negated(value: Term) -> Term:
        if sort.is_float:
            return build.unary(Kind.FNEG, value)
        if sort.bits >= 32:
            return _added(context, constant(0, sort), value, subtract=True)
        zeros = build.add(convert(input_zp(), I64), convert(output_zp(), I64))
        return convert(clipped(build.sub(zeros, convert(value, I64)), *sort.limits), sort)

    return broadcast(context, [source], negated)


@family.meaning("tosa.logical_left_shift", "tosa.logical_right_shift", "tosa.arithmetic_right_shift")
def shift(context: Context) -> Tensor:
    moves = {"tosa.logical_left_shift": build.shl, "tosa.logical_right_shift": build.lshr}
    last = context.sort.bits - 1

    def moved(value: Term, amount: Term) -> Term:
        result = moves.get(context.op.name, build.ashr)(value, amount)
        if context.attributes.get("round"):
            last_out = convert(build.ashr(value, build.sub(amount, 1)), BOOL)
            carry = build.and_(build.less(0, amount), last_out)
            result = build.add(result, convert(carry, value.sort, signed=False))
        return context.checked(f"0 <= shift <= {last}", build.between(0, amount, last), result)

    return _uniform(context, moved)


@family.meaning("tosa.intdiv")
def intdiv(context: Context) -> Tensor:
    return _uniform(context, lambda a, b: divided(context, build.divide(a, b), a, b, signed=True))


@family.meaning("tosa.abs")
def absolute(context: Context) -> Tensor:
    def magnitude(value: Term) -> Term:
        if value.sort.is_float:
            return build.unary(Kind.FABS, value)
        result = build.maximum(value, build.sub(0, value))
        return context.checked("the result does not overflow", build.sub_fits(0, value), result)

    return _uniform(context, magnitude)


@family.meaning("tosa.pow")
def power(context: Context) -> Tensor:
    def raised(base: Term, exponent: Term) -> Term:
        defined = [
            build.is_finite(base),
            build.is_finite(exponent),
            build.at_most(0, base),
            build.or_(build.less(0, base), build.less(0, exponent)),
        ]
        text = "both are finite, base >= 0, and base or exponent > 0"
        return context.checked(text, build.every(defined), named("pow")(base, exponent))

    return _uniform(context, raised)


# --- Numpy kernels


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


@family.kernel(
    "tosa.ceil",
    "tosa.cos",
    "tosa.erf",
    "tosa.exp",
    "tosa.floor",
    "tosa.log",
    "tosa.reciprocal",
    "tosa.rsqrt",
    "tosa.sigmoid",
    "tosa.sin",
    "tosa.tanh",
)
def plan_real_function(site: Site) -> Kernel:
    function, arithmetic = REAL_FUNCTIONS[site.mnemonic]
    return broadcasting_kernel(
        site, lambda values: site.store(function(values.astype(np.float64))), None, arithmetic
    )


@family.kernel(
    "tosa.bitwise_and",
    "tosa.logical_and",
    "tosa.bitwise_or",
    "tosa.logical_or",
    "tosa.bitwise_xor",
    "tosa.logical_xor",
    "tosa.bitwise_not",
    "tosa.logical_not",
)
def plan_bit_function(site: Site) -> Kernel:
    site.no_unsigned()
    return broadcasting_kernel(site, _BIT_FUNCTIONS[site.mnemonic.partition("_")[2]])


@family.kernel("tosa.equal", "tosa.greater", "tosa.greater_equal")
def plan_comparison(site: Site) -> Kernel:
    site.no_unsigned()
    return broadcasting_kernel(
        site,
        _COMPARISONS[site.mnemonic],
        None,
        Arithmetic("equality") if site.mnemonic == "equal" else MONOTONE,
    )


@family.kernel("tosa.add", "tosa.sub")
def plan_add(site: Site) -> Kernel:
    site.no_unsigned()
    subtract = site.mnemonic == "sub"

    def add(left: Array, right: Array) -> Array:
        return site.numerics.add(site.op, left, right, site.result, subtract=subtract)

    return broadcasting_kernel(site, add, None, SUBTRACTION if subtract else ADDITION)


@family.kernel("tosa.mul")
def plan_multiply(site: Site) -> Kernel:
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

    return broadcasting_kernel(site, multiply, 2, MULTIPLICATION if source.is_float else UNKNOWN)


@family.kernel("tosa.intdiv")
def plan_divide(site: Site) -> Kernel:
    site.no_unsigned()

    def divide(dividend: Array, divisor: Array) -> Array:
        (left, causes), right = split(dividend), wide(site.sound(divisor, "a divisor"))
        if np.any(right == -1):
            site.must_be_settled(causes)
        check_division(site, wide(left), right)
        return mark(site.store(truncating_divide(wide(left), right)), causes)

    return pointwise(common_shape(site, site.shapes), divide, site.shapes)


@family.kernel("tosa.pow")
def plan_power(site: Site) -> Kernel:
    def power(base: Array, exponent: Array) -> Array:
        excused = site.context.mode.whole_powers & (np.rint(exponent) == exponent)
        site.require(np.isfinite(base) & ((base >= 0) | excused), "a base is finite and >= 0", base)
        site.require(np.isfinite(exponent), "an exponent is finite", exponent)
        site.require((base != 0) | (exponent > 0), "an exponent of 0 is > 0", exponent)
        return site.store(np.power(base, exponent, dtype=np.float64))

    # Of a negative base, only whole powers are defined, and those change sign from one to the next.
    is_monotone = not site.context.mode.whole_powers or site.op.operands[1] in site.context.constants
    error = REAL_FUNCTIONS["powf"].arithmetic.error
    return broadcasting_kernel(
        site, power, None, Arithmetic("monotone" if is_monotone else None, error, requires=True)
    )


@family.kernel("tosa.logical_left_shift", "tosa.logical_right_shift", "tosa.arithmetic_right_shift")
def plan_shift(site: Site) -> Kernel:
    site.no_unsigned()
    bits = site.result.bits
    kind = {"logical_left_shift": "shli", "logical_right_shift": "shrui"}.get(site.mnemonic, "shrsi")

    def shift(values: Array, amounts: Array) -> Array:
        amounts = wide(amounts)
        site.require((amounts >= 0) & (amounts < bits), f"0 <= shift <= {bits - 1}", amounts)
        result = shifted_array(kind, values, amounts, bits)
        if site.attributes.get("round"):
            result = result + ((wide(values) >> np.maximum(amounts - 1, 0)) & (amounts > 0))
        return site.store(result)

    return broadcasting_kernel(site, shift)


@family.kernel("tosa.maximum", "tosa.minimum")
def plan_extremum(site: Site) -> Kernel:
    site.no_unsigned()
    combine = site.extremum(largest=site.mnemonic == "maximum")
    return broadcasting_kernel(
        site, lambda a, b: site.either_zero(np.asarray(combine(a, b))), None, _EXTREMUM
    )


@family.kernel("tosa.select")
def plan_select(site: Site) -> Kernel:
    return pointwise(common_shape(site, site.shapes), select_bounded, site.shapes)


@family.kernel("tosa.abs")
def plan_absolute(site: Site) -> Kernel:
    site.no_unsigned()
    if site.result.is_float:
        return broadcasting_kernel(site, np.abs, None, MONOTONE)
    return broadcasting_kernel(
        site,
        lambda values: site.numerics.add(
            site.op, np.maximum(values, 0), np.minimum(values, 0), site.result, subtract=True
        ),
    )


@family.kernel("tosa.clz")
def plan_count_leading_zeros(site: Site) -> Kernel:
    site.no_unsigned()
    return broadcasting_kernel(site, lambda values: site.store(leading_zeros(values, site.result.bits)))


@family.kernel("tosa.negate")
def plan_negate(site: Site) -> Kernel:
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

    return broadcasting_kernel(site, negate, 1, MONOTONE)


@family.kernel("tosa.clamp")
def plan_clamp(site: Site) -> Kernel:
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
    return broadcasting_kernel(
        site, lambda x: site.either_zero(np.asarray(smaller(larger(x, low), high))), None, _EXTREMUM
    )
