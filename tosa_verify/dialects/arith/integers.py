"""The integer ops of `arith` and `math`, and `select`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from tosa_verify.dialects.arith.affine import is_ceildiv_of_a_map, is_in_a_map
from tosa_verify.dialects.arith.signatures import (
    cast_ports,
    check_narrows,
    check_widens,
    expect_conversion,
    mapped_ports,
    uniform_ports,
)
from tosa_verify.dialects.family import Family
from tosa_verify.ir import Op, TensorType, UnsupportedOp
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import (
    declared_element,
    element_types,
    expect_types,
    illegal,
    listed,
    same,
    shapes_may_agree,
    types_of,
)
from tosa_verify.ir.opdefs.model import (
    FLAG,
    PLAIN,
    POISONS,
    Attribute,
    AttributeKind,
    Elements,
    Form,
    Port,
    enum,
    value_ports,
)
from tosa_verify.numeric.broadcasting import Function, mapped, one_shape
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.kernel import Kernel, pointwise
from tosa_verify.numeric.leeway import select_bounded
from tosa_verify.numeric.numerics import (
    RELATIONS,
    Array,
    Disputed,
    leading_zeros,
    peak,
    shifted_array,
    signed,
    truncating_divide,
    wide,
    zero_extend,
)
from tosa_verify.numeric.poison import mark, split
from tosa_verify.numeric.site import Site, check_division
from tosa_verify.ops.context import Context, ScalarSite, element_of
from tosa_verify.ops.movement import copied
from tosa_verify.ops.scalar import divided, of_operands_alone, one_operand, shifted
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.build import and_, binary, convert, equal, less, not_, or_, select, unary
from tosa_verify.scalar.ranges import fits, unwrapped_span
from tosa_verify.scalar.terms import NO, Kind, Term, sort_named

family = Family("arith")


# --- Signatures


def _check_index_cast(op: Op) -> None:
    source, target = element_types(op)
    expect_conversion(
        op, (source.name == "index") != (target.name == "index"), "exactly one side is an index"
    )


def _check_conversion_cast(op: Op) -> None:
    """MLIR accepts any types here, so the others are not illegal."""
    if len(op.operands) == len(op.results) == 1:
        before, after = op.operands[0].type, op.results[0].type
        source, target = element_types(op)
        integers = source.is_integer and target.is_integer and source.bits == target.bits
        if integers and shapes_may_agree(before, after):
            return
    cast = f"{listed(types_of(op.operands))} to {listed(types_of(op.results))}"
    raise UnsupportedOp(op, f"a cast from {cast} is not modelled")


def _check_select(op: Op) -> None:
    condition, result = op.operands[0].type, op.results[0].type
    expect_types(op, "the choices are", op.operands[1:], [result, result])
    if isinstance(condition, TensorType) and not same(
        replace(condition, element=declared_element(result)), result
    ):
        illegal(op, f"the condition is a scalar or has the shape of {result}", f"it is a {condition}")


_INTEGERS, _INTEGER = uniform_ports("lhs rhs", Elements.SIGNLESS), uniform_ports("operand", Elements.SIGNLESS)

_OVERFLOW = Attribute(AttributeKind.ENUMS, cases=("nsw", "nuw")).optional  # never empty
family.declare("addi subi muli", *_INTEGERS, PLAIN, overflow=_OVERFLOW)
family.declare("shli", *_INTEGERS, POISONS, overflow=_OVERFLOW)
family.declare("shrsi shrui", *_INTEGERS, POISONS, exact=FLAG.optional)
family.declare("divsi divui", *_INTEGERS, PLAIN, exact=FLAG.optional)
family.declare("remsi remui floordivsi ceildivsi ceildivui", *_INTEGERS, PLAIN)
family.declare("maxsi minsi maxui minui andi ori xori", *_INTEGERS, PLAIN)
family.declare(
    "mulsi_extended mului_extended", _INTEGERS[0], mapped_ports("low high", Elements.SIGNLESS), PLAIN
)
family.declare(
    "addui_extended",
    _INTEGERS[0],
    [*mapped_ports("sum", Elements.SIGNLESS), *mapped_ports("overflow", Elements.BOOL, None)],
    PLAIN,
)
# The cases are in the order of their numbers in MLIR's generic form.
family.declare(
    "cmpi",
    _INTEGERS[0],
    mapped_ports("result", Elements.BOOL, None),
    PLAIN,
    predicate=enum("eq ne slt sle sgt sge ult ule ugt uge")._replace(leads=True),
)
family.declare(
    "select",
    [Port("condition", Form.EITHER, None, Elements.BOOL), *mapped_ports("on_true on_false", Elements.ANY)],
    mapped_ports("result", Elements.ANY),
    PLAIN,
    rule=_check_select,
)
_WIDENING = cast_ports(Elements.FIXED_WIDTH, Elements.FIXED_WIDTH)
family.declare("extsi", *_WIDENING, PLAIN, rule=check_widens)
family.declare("extui", *_WIDENING, PLAIN, rule=check_widens, nneg=FLAG.optional)
family.declare(
    "trunci",
    *cast_ports(Elements.FIXED_WIDTH, Elements.FIXED_WIDTH),
    PLAIN,
    rule=check_narrows,
    overflow=_OVERFLOW,
)
_TO_FLOAT = cast_ports(Elements.FIXED_WIDTH, Elements.FLOAT)
family.declare("sitofp", *_TO_FLOAT, PLAIN)
family.declare("uitofp", *_TO_FLOAT, PLAIN, nneg=FLAG.optional)
_INDEX_CAST = cast_ports(Elements.SIGNLESS, Elements.SIGNLESS)
family.declare("index_cast", *_INDEX_CAST, PLAIN, rule=_check_index_cast)
family.declare("index_castui", *_INDEX_CAST, PLAIN, rule=_check_index_cast, nneg=FLAG.optional)
family.declare("math.absi math.ctlz math.cttz math.ctpop", *_INTEGER, PLAIN)
# Modelled from one integer to another of its width, where it keeps the bits.
family.declare(
    "builtin.unrealized_conversion_cast",
    [value_ports("inputs")],
    [value_ports("results")],
    PLAIN,
    rule=_check_conversion_cast,
)
family.mark("select", no_arithmetic=True)
family.mark("divsi floordivsi ceildivsi remsi", Role.SIGNED_DIVISION)
family.mark("addi", Role.ADDITION)
family.mark("subi", Role.SUBTRACTION)
family.mark("muli", Role.SCALING)
family.mark("subi divsi divui remsi remui shli shrsi shrui cmpi", swappable=0)
family.mark("select", swappable=1)
family.confusable(
    "addi subi muli",
    "divsi divui",
    "remsi remui",
    "maxsi minsi",
    "maxui minui",
    "shli shrsi shrui",
    "andi ori xori",
    "extsi extui",
    "sitofp uitofp",
)


# --- Symbolic meanings


def _trailing_zeros(value: Term) -> Term:
    return unary(Kind.POPCOUNT, and_(not_(value), build.sub(value, 1)))


_ON_INTEGERS: dict[str, Callable[..., Term]] = {
    "arith.andi": and_,
    "arith.ori": or_,
    "arith.xori": build.xor,
    "arith.maxsi": build.maximum,
    "arith.minsi": build.minimum,
    "arith.maxui": binary(Kind.UMAX),
    "arith.minui": binary(Kind.UMIN),
    "arith.select": select,
    "math.absi": lambda value: build.maximum(value, build.sub(0, value)),
    "math.ctlz": one_operand(Kind.CLZ),
    "math.cttz": _trailing_zeros,
    "math.ctpop": one_operand(Kind.POPCOUNT),
}


for _name, _function in _ON_INTEGERS.items():
    family.scalar_meaning(_name)(of_operands_alone(_function))


def _flagged(site: ScalarSite, value: Term, *, nsw: Callable[[], Term], nuw: Callable[[], Term]) -> Term:
    """Each flag says that the result is exact, and makes it poison if it is not."""
    for flag in site.attributes.get("overflow", ()):
        value = build.poison_if(not_({"nsw": nsw, "nuw": nuw}[flag]()), value)
    return value


def _sign(value: Term) -> Term:
    return build.ashr(value, value.sort.bits - 1)


@family.scalar_meaning("arith.addi")
def addi(site: ScalarSite, a: Term, b: Term) -> Term:
    total = build.add(a, b)
    if site.attributes.get("overflow") == ("nsw",) and fits(unwrapped_span(total), total.sort.limits):
        return total  # as for most indices in a loop
    return _flagged(
        site, total, nsw=lambda: build.add_fits(a, b), nuw=lambda: not_(build.unsigned_less(total, a))
    )


@family.scalar_meaning("arith.subi")
def subi(site: ScalarSite, a: Term, b: Term) -> Term:
    return _flagged(
        site, build.sub(a, b), nsw=lambda: build.sub_fits(a, b), nuw=lambda: not_(build.unsigned_less(a, b))
    )


def _wide_product(a: Term, b: Term, *, signed: bool) -> tuple[Term, Term]:
    """The low and the high half. Where there is a sort for the whole, other ops may share that product."""
    sort = a.sort
    if sort.bits > 32:
        return build.mul(a, b), binary(Kind.SMULHI if signed else Kind.UMULHI)(a, b)
    wide = sort_named(f"i{2 * sort.bits}")
    whole = build.mul(convert(a, wide, signed=signed), convert(b, wide, signed=signed))
    return convert(whole, sort), convert(build.lshr(whole, sort.bits), sort)


def _product_fits(a: Term, b: Term) -> Term:
    """Whether the signed product does not overflow. Data times a constant only has to lie in a range."""
    factor, other = (a.number, b) if b.number is None else (b.number, a)
    if not factor or not other.reads:
        return equal(_wide_product(a, b, signed=True)[1], _sign(build.mul(a, b)))
    lowest, highest = a.sort.limits
    first, last = (lowest, highest) if factor > 0 else (highest, lowest)
    return build.between(max(-(-first // factor), lowest), other, min(last // factor, highest))


@family.scalar_meaning("arith.muli")
def muli(site: ScalarSite, a: Term, b: Term) -> Term:
    low = build.mul(a, b)
    if site.attributes.get("overflow") == ("nsw",) and fits(unwrapped_span(low), low.sort.limits):
        return low  # as for most indices in a loop
    return _flagged(
        site,
        low,
        nsw=lambda: _product_fits(a, b),
        nuw=lambda: equal(_wide_product(a, b, signed=False)[1], 0),
    )


family.scalar_meaning("arith.mulsi_extended")(lambda _, a, b: _wide_product(a, b, signed=True))
family.scalar_meaning("arith.mului_extended")(lambda _, a, b: _wide_product(a, b, signed=False))
family.scalar_meaning("arith.addui_extended")(
    lambda _, a, b: (build.add(a, b), build.unsigned_less(build.add(a, b), a))
)


@family.scalar_meaning("arith.shrsi", "arith.shrui")
def shift_right(site: ScalarSite, a: Term, b: Term) -> Term:
    value = shifted(build.ashr if site.op.name == "arith.shrsi" else build.lshr, a, b)
    return (
        build.poison_if(not_(equal(build.shl(value, b), a)), value) if site.attributes.get("exact") else value
    )


@family.scalar_meaning("arith.shli")
def shli(site: ScalarSite, a: Term, b: Term) -> Term:
    value = shifted(build.shl, a, b)
    return _flagged(
        site, value, nsw=lambda: equal(build.ashr(value, b), a), nuw=lambda: equal(build.lshr(value, b), a)
    )


def _rounded_up(quotient: Kind, remainder: Kind) -> build.Binary:
    def function(a: build.Operand, b: build.Operand) -> Term:
        down = binary(quotient)(a, b)
        return select(equal(binary(remainder)(a, b), 0), down, build.add(down, 1))

    return function


def _define_division(name: str, function: build.Binary, *, signed: bool) -> None:
    @family.scalar_meaning(f"arith.{name}")
    def division(site: ScalarSite, a: Term, b: Term) -> Term:
        value = function(a, b)
        if is_ceildiv_of_a_map(site.op):
            # Of the lowest index, the documentation and the lowering give different quotients. So it is an unknown.
            value = select(equal(a, a.sort.limits[0]), build.function("ceildiv_of_the_lowest", [b]), value)
        if site.attributes.get("exact"):
            value = build.poison_if(not_(equal(binary(Kind.SREM if signed else Kind.UREM)(a, b), 0)), value)
        return divided(site, value, a, b, signed=signed)


_define_division("divsi", build.divide, signed=True)
_define_division("floordivsi", binary(Kind.FLOORDIV), signed=True)
_define_division("ceildivsi", _rounded_up(Kind.FLOORDIV, Kind.SREM), signed=True)
_define_division("divui", binary(Kind.UDIV), signed=False)
_define_division("remui", binary(Kind.UREM), signed=False)
_define_division("ceildivui", _rounded_up(Kind.UDIV, Kind.UREM), signed=False)


@family.scalar_meaning("arith.remsi")
def remsi(site: ScalarSite, a: Term, b: Term) -> Term:
    """MLIR's docs give the lowest value by -1 a remainder of 0, and its lowering leaves that undefined.

    So a target must avoid those operands unless the source has them too, and a source gives 0.
    """
    overflows = select(equal(b, -1), equal(a, a.sort.limits[0]), NO)
    value = site.disputed("the quotient does not overflow", not_(overflows), binary(Kind.SREM)(a, b))
    return divided(site, value, a, b, signed=False)


def _ordering(below: build.Binary) -> dict[str, build.Binary]:
    return {
        "lt": below,
        "gt": lambda a, b: below(b, a),
        "le": lambda a, b: not_(below(b, a)),
        "ge": lambda a, b: not_(below(a, b)),
    }


_INTEGER_PREDICATES: dict[str, build.Binary] = {
    "eq": equal,
    "ne": lambda a, b: not_(equal(a, b)),
    **{f"s{name}": relation for name, relation in _ordering(less).items()},
    **{f"u{name}": relation for name, relation in _ordering(build.unsigned_less).items()},
}


@family.scalar_meaning("arith.cmpi")
def cmpi(site: ScalarSite, a: Term, b: Term) -> Term:
    return _INTEGER_PREDICATES[site.attributes["predicate"]](a, b)


@family.scalar_meaning("arith.extsi", "arith.index_cast", "arith.sitofp")
def signed_cast(site: ScalarSite, value: Term) -> Term:
    return convert(value, site.sort)


@family.scalar_meaning("arith.extui", "arith.index_castui", "arith.uitofp")
def unsigned_cast(site: ScalarSite, value: Term) -> Term:
    result = convert(value, site.sort, signed=False)
    return build.poison_if(less(value, 0), result) if site.attributes.get("nneg") else result


@family.scalar_meaning("arith.trunci")
def trunci(site: ScalarSite, value: Term) -> Term:
    narrow = convert(value, site.sort)
    return _flagged(
        site,
        narrow,
        nsw=lambda: equal(convert(narrow, value.sort), value),
        nuw=lambda: equal(convert(narrow, value.sort, signed=False), value),
    )


@family.meaning("builtin.unrealized_conversion_cast")
def reinterpret(context: Context) -> Tensor:
    if len(context.operands) != 1 or len(context.op.results) != 1:
        context.unsupported("only a cast of one value is modelled")
    if context.operands[0].sort is not context.sort:
        context.unsupported(
            f"a cast to {element_of(context.op.results[0])} that changes the width is not modelled"
        )
    return copied(context, context.operands[0], 0)


# --- Numpy kernels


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
_UNBOUNDED: dict[str, Callable[..., Any]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "shli": operator.lshift,
    "trunci": operator.pos,
}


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
    bound = prod if name == "muli" else sum if name == "addi" else None

    def checked(*operands: Array) -> Array:
        result = function(*operands)
        if bound and flags == ("nsw",) and bound(map(peak, operands)) < half:
            return result  # as for the indices in a loop, which runs this very often
        for flag in flags:
            numbers = _numbers(operands, bits, unsigned=flag == "nuw", large=name == "shli" and bits > 32)
            if name == "shli":
                numbers[1] = np.asarray(np.clip(numbers[1], 0, bits - 1), numbers[1].dtype)
            low, true = 0 if flag == "nuw" else -half, _UNBOUNDED[name](*numbers)
            is_exact = np.asarray((true >= low) & (true < low + 2 * half), np.bool_)
            if is_in_a_map(site.op) and not is_exact.all():
                raise Disputed(site.op, "an affine map does not overflow, but it does")
            result = unless(result, is_exact)
        return result

    return checked


def _plain(site: Site) -> Function:
    function = UFUNCS[site.mnemonic]
    return _with_flags(site, lambda *operands: site.store(function(*map(signed, operands))))


def _unsigned_extremum(site: Site) -> Function:
    function, bits = np.maximum if site.mnemonic == "maxui" else np.minimum, site.result.bits
    return lambda left, right: site.store(function(zero_extend(left, bits), zero_extend(right, bits)))


@family.kernel(
    "arith.divsi",
    "arith.divui",
    "arith.remsi",
    "arith.remui",
    "arith.floordivsi",
    "arith.ceildivsi",
    "arith.ceildivui",
)
def plan_division(site: Site) -> Kernel:
    name, bits = site.mnemonic, site.result.bits
    unless = site.poison("the division is exact") if site.attributes.get("exact") else None

    def divide(dividend: Array, divisor: Array) -> Array:
        (left, causes), right = split(dividend), site.sound(divisor, "a divisor")
        if name in ("divui", "remui", "ceildivui"):
            site.require(right != 0, "a divisor is not 0", right)
            left, right = zero_extend(left, bits), zero_extend(right, bits)
        else:
            left, right = wide(signed(left)), wide(signed(right))
            if name == "remsi" and right.all() and np.any((left == -(1 << (bits - 1))) & (right == -1)):
                raise Disputed(site.op, "a dividend over -1 is not the lowest value, but one is")
            if is_ceildiv_of_a_map(site.op) and np.any(left == -(1 << (bits - 1))):
                raise Disputed(site.op, "the dividend of a ceildiv is not the lowest index, but it is")
            if np.any(right == -1):
                site.must_be_settled(causes)
            check_division(site, left, right)
        if name in ("remsi", "remui"):
            result = np.fmod(left, right)
        elif name in ("ceildivsi", "ceildivui"):
            result = left // right + (left % right != 0)
        else:
            result = truncating_divide(left, right) if name == "divsi" else left // right
        stored = site.store(result)
        return mark(unless(stored, left % right == 0) if unless else stored, causes)

    return replace(pointwise(one_shape(site, site.shapes), divide, site.shapes), may_fail=True)


def _shift(site: Site) -> Function:
    bits = site.result.bits
    unless = site.poison(f"0 <= shift <= {bits - 1}")

    def shift(values: Array, amounts: Array) -> Array:
        fits = (amounts >= 0) & (wide(amounts) < bits)
        return unless(site.store(shifted_array(site.mnemonic, values, wide(amounts) * fits, bits)), fits)

    if not site.attributes.get("exact"):
        return _with_flags(site, shift)
    unless_exact = site.poison("only zeros are shifted out")

    def shift_exactly(values: Array, amounts: Array) -> Array:
        dropped = (np.uint64(1) << np.clip(wide(amounts), 0, bits - 1).astype(np.uint64)) - np.uint64(1)
        return unless_exact(
            shift(values, amounts), zero_extend(values, bits).astype(np.uint64) & dropped == 0
        )

    return shift_exactly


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


@family.kernel("arith.select")
def plan_select(site: Site) -> Kernel:
    # One condition may choose between whole tensors.
    return pointwise(one_shape(site, site.shapes[not site.shapes[0] :]), select_bounded, site.shapes)


def _cast(site: Site) -> Function:
    if site.attributes.get("nneg"):
        unless = site.poison("its operand is not negative")
        return lambda values: unless(site.store(signed(values)), signed(values) >= 0)
    if site.mnemonic in ("extui", "uitofp", "index_castui"):
        return lambda values: site.store(zero_extend(values, site.elements[0].bits))
    return _with_flags(site, lambda values: site.store(signed(values)))


@family.kernel("arith.mulsi_extended", "arith.mului_extended", "arith.addui_extended")
def plan_extended(site: Site) -> Sequence[Kernel]:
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
        site.elementwise(one_shape(site, site.shapes), function, site.shapes, stored_element(result))
        for function, result in zip(functions, site.op.results, strict=True)
    ]


family.kernel(
    "arith.addi",
    "arith.subi",
    "arith.muli",
    "arith.andi",
    "arith.ori",
    "arith.xori",
    "arith.maxsi",
    "arith.minsi",
    "math.absi",
)(mapped(_plain))
family.kernel("arith.maxui", "arith.minui")(mapped(_unsigned_extremum))
family.kernel("arith.shli", "arith.shrsi", "arith.shrui")(mapped(_shift))
family.kernel("math.ctlz", "math.cttz", "math.ctpop")(mapped(_count_bits))
family.kernel("arith.cmpi")(mapped(_compare))
family.kernel(
    "arith.extsi",
    "arith.extui",
    "arith.trunci",
    "arith.index_cast",
    "arith.index_castui",
    "arith.sitofp",
    "arith.uitofp",
)(mapped(_cast))
family.kernel("builtin.unrealized_conversion_cast")(mapped(_cast))
