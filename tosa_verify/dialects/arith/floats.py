"""The float ops of `arith` and `math`."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from tosa_verify.dialects.arith.fastmath import FASTMATH_FLAGS, flagged_kernel, flagged_meaning
from tosa_verify.dialects.arith.signatures import (
    cast_ports,
    check_narrows,
    check_widens,
    expect_conversion,
    mapped_ports,
    uniform_ports,
)
from tosa_verify.dialects.family import Family
from tosa_verify.dialects.real_functions import REAL_FUNCTIONS
from tosa_verify.ir import ElementType, Op, UnsupportedOp
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import element_types
from tosa_verify.ir.opdefs.model import (
    INEXACT,
    INEXACT_WITH_POLE,
    PLAIN,
    POISONS,
    SEES_ZERO_SIGNS,
    Attribute,
    AttributeKind,
    Elements,
    enum,
)
from tosa_verify.numeric.broadcasting import Function
from tosa_verify.numeric.leeway import (
    ADDITION,
    MONOTONE,
    MULTIPLICATION,
    SUBTRACTION,
    UNKNOWN,
    Arithmetic,
    opened,
)
from tosa_verify.numeric.numerics import RELATIONS, Array, wrap, zero_extend
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import ScalarSemantics, ScalarSite, provided
from tosa_verify.ops.scalar import named, of_operands_alone, one_operand, rounding
from tosa_verify.scalar import build
from tosa_verify.scalar.build import and_, binary, convert, equal, less, not_, or_, select
from tosa_verify.scalar.terms import BOOL, NO, Kind, Open, Term, term

family = Family("arith")


# --- Signatures


def _check_bitcast(op: Op) -> None:
    source, target = element_types(op)
    expect_conversion(op, target.bits == source.bits, "it keeps the width")


def _check_truncf(op: Op) -> None:
    check_narrows(op)
    if "rounding" in op.attributes and not (target := element_types(op)[1]).has_infinity:
        raise UnsupportedOp(op, f"a rounding mode is not modelled for {target}")


_FLOATS, _ONE_FLOAT = uniform_ports("lhs rhs", Elements.FLOAT), uniform_ports("operand", Elements.FLOAT)

_FASTMATH = Attribute(AttributeKind.ENUMS, cases=FASTMATH_FLAGS).optional  # never empty
_declare = partial(family.declare, fastmath=_FASTMATH)
# Each rounding mode but the default, with SMT-LIB's name for it.
_DIRECTIONS = {"downward": "RTN", "upward": "RTP", "toward_zero": "RTZ", "to_nearest_away": "RNA"}

_declare("addf subf mulf maximumf minimumf maxnumf minnumf", *_FLOATS, PLAIN)
_declare("divf", *_FLOATS, SEES_ZERO_SIGNS)
_declare("remf", *_FLOATS, PLAIN)
_declare("negf", *_ONE_FLOAT, PLAIN)
_declare(
    "cmpf",
    _FLOATS[0],
    mapped_ports("result", Elements.BOOL, None),
    PLAIN,
    predicate=enum("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true")._replace(leads=True),
)
_declare("extf", *cast_ports(Elements.FLOAT, Elements.FLOAT), PLAIN, rule=check_widens)
_declare(
    "truncf",
    *cast_ports(Elements.FLOAT, Elements.FLOAT),
    PLAIN,
    rule=_check_truncf,
    rounding=enum(" ".join(_DIRECTIONS)).optional,
)
family.declare("fptosi fptoui", *cast_ports(Elements.FLOAT, Elements.FIXED_WIDTH), POISONS)
family.declare("bitcast", *cast_ports(Elements.BITS, Elements.BITS), SEES_ZERO_SIGNS, rule=_check_bitcast)
_declare("math.absf math.ceil math.floor math.round math.roundeven math.trunc", *_ONE_FLOAT, PLAIN)
_declare("math.sqrt", *_ONE_FLOAT, PLAIN)
_declare("math.exp math.tanh math.sin math.cos math.erf", *_ONE_FLOAT, INEXACT)
_declare("math.log", *_ONE_FLOAT, INEXACT)
_declare("math.rsqrt", *_ONE_FLOAT, INEXACT_WITH_POLE)
_declare("math.powf", *_FLOATS, INEXACT_WITH_POLE)
_declare("math.copysign", *_FLOATS, SEES_ZERO_SIGNS)
_declare("math.fma", *uniform_ports("a b c", Elements.FLOAT), PLAIN)
family.mark(
    "cmpf extf maximumf maxnumf minimumf minnumf negf truncf math.absf math.ceil math.floor",
    no_arithmetic=True,
)
family.mark("addf", Role.ADDITION)
family.mark("subf", Role.SUBTRACTION)
family.mark("math.powf", Role.POWER)
family.mark("bitcast math.copysign", reads_bits=True)
family.mark("subf divf cmpf", swappable=0)
family.confusable("addf subf mulf divf", "maximumf minimumf", "maxnumf minnumf")


# --- Symbolic meanings


_ON_FLOATS: dict[str, Callable[..., Term]] = {
    "arith.addf": build.add,
    "arith.subf": build.sub,
    "arith.mulf": build.mul,
    "arith.divf": build.divide,
    "arith.remf": named("remainder"),
    "arith.negf": one_operand(Kind.FNEG),
    "arith.maximumf": build.maximum,
    "arith.minimumf": build.minimum,
    "math.absf": one_operand(Kind.FABS),
    "math.ceil": rounding("RTP"),
    "math.floor": rounding("RTN"),
    "math.round": rounding("RNA"),
    "math.roundeven": rounding("RNE"),
    "math.trunc": rounding("RTZ"),
    "math.powf": named("pow"),
    **{f"math.{n}": named(n) for n in ("sqrt", "rsqrt", "exp", "log", "tanh", "sin", "cos", "erf")},
    "math.fma": named("fma"),
}


for _name, _function in _ON_FLOATS.items():
    family.scalar_meaning(_name)(of_operands_alone(_function))


def _preferring_numbers(kind: Kind) -> ScalarSemantics:
    """Of +0 and -0 it may give either."""

    def extremum(site: ScalarSite, a: Term, b: Term) -> Term:
        are_both_zeros = and_(equal(a, b), not_(term(Kind.EQ, BOOL, (a, b))))
        return site.either_zero(binary(kind, kind)(a, b), are_both_zeros)

    return extremum


family.scalar_meaning("arith.maxnumf")(_preferring_numbers(Kind.FMAXNUM))
family.scalar_meaning("arith.minnumf")(_preferring_numbers(Kind.FMINNUM))
_ORDERED: dict[str, Callable[[Term, Term], Term]] = {
    "false": lambda a, b: provided([a, b], NO),
    "oeq": equal,
    "olt": less,
    "ogt": lambda a, b: less(b, a),
    "ole": build.at_most,
    "oge": lambda a, b: build.at_most(b, a),
    "one": lambda a, b: or_(less(a, b), less(b, a)),
    "ord": lambda a, b: not_(or_(build.is_nan(a), build.is_nan(b))),
}
_OPPOSITES = dict(zip(("true", "une", "uge", "ule", "ugt", "ult", "ueq", "uno"), _ORDERED, strict=True))


@family.scalar_meaning("arith.cmpf")
def cmpf(site: ScalarSite, a: Term, b: Term) -> Term:
    predicate = site.attributes["predicate"]
    return _ORDERED[predicate](a, b) if predicate in _ORDERED else not_(_ORDERED[_OPPOSITES[predicate]](a, b))


@family.scalar_meaning("arith.fptosi", "arith.fptoui")
def to_integer(site: ScalarSite, value: Term) -> Term:
    signed = site.op.name == "arith.fptosi"
    limits = site.sort.limits if signed else (0, (1 << site.sort.bits) - 1)
    inside = build.within_integers(rounding("RTZ")(value), *limits)
    return build.poison_if(not_(inside), term(Kind.FPTOSI if signed else Kind.FPTOUI, site.sort, (value,)))


@family.scalar_meaning("arith.bitcast")
def bitcast(site: ScalarSite, value: Term) -> Term:
    value = _before_bitcasts(value)
    if value.sort is site.sort:
        return value
    return _reading_bits(site, value, build.function("bitcast", [value], site.sort))


def _before_bitcasts(value: Term) -> Term:
    """A chain of bitcasts keeps every bit, even where it passes through a NaN, whose bits no term keeps."""
    cast = value
    if value.kind is Kind.SELECT and value.args[1].kind is Kind.FUNCTION and value.args[1].data == "nan_bits":
        cast = value.args[2] if value.args[1].args[1] is value.args[2] else value
    return cast.args[0] if cast.kind is Kind.FUNCTION and cast.data == "bitcast" else value


@family.scalar_meaning("math.copysign")
def copysign(site: ScalarSite, value: Term, sign: Term) -> Term:
    return _reading_bits(site, sign, named("copysign")(value, sign))


def _reading_bits(site: ScalarSite, operand: Term, result: Term) -> Term:
    """`result`, which depends on the bits of `operand`. To terms all NaNs are one, so of a NaN nothing is known."""
    bits = site.choice(Open.NAN_BITS) if operand.sort.is_float else None
    if bits is None:
        return result
    return select(build.is_nan(operand), build.function("nan_bits", [bits, result], result.sort), result)


@family.scalar_meaning("arith.extf", "arith.truncf")
def float_cast(site: ScalarSite, value: Term) -> Term:
    if "rounding" in site.attributes:
        return build.function(f"round_{_DIRECTIONS[site.attributes['rounding']]}", [value], site.sort)
    return convert(value, site.sort)


for _name, _opdef in list(family.ops.items()):
    if "fastmath" in _opdef.attributes and _opdef.scalar_meaning:
        family.scalar_meaning(_name)(flagged_meaning(_opdef.scalar_meaning, _opdef.traits))


# --- Numpy kernels


# These take the stored values, which for bf16 and fp8 are wide enough that rounding twice does no harm.
UFUNCS: dict[str, np.ufunc] = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "remf": np.fmod,
    "negf": np.negative,
    "absf": np.abs,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
    "extf": np.positive,
    "truncf": np.positive,
}


def winning_zeros(name: str, values: Array) -> Array:
    """Where `values` has the zero that beats the other in the extremum `name`: -0 is below +0."""
    return np.asarray((values == 0) & (np.signbit(values) == (name in ("minimumf", "minnumf"))))


def with_ordered_zeros(name: str, extremum: Array, has_winner: Any) -> Array:
    negative = np.equal(has_winner, name in ("minimumf", "minnumf"))
    return np.where(extremum == 0, np.where(negative, -0.0, 0.0).astype(extremum.dtype), extremum)


def _extremum(site: Site) -> Function:
    name = site.mnemonic

    def extremum(left: Array, right: Array) -> Array:
        result = np.asarray(UFUNCS[name](left, right))
        if not (zeros := (left == 0) & (right == 0)).any():
            return result
        result = with_ordered_zeros(name, result, winning_zeros(name, left) | winning_zeros(name, right))
        if name in ("maximumf", "minimumf"):
            return result
        return site.either_zero(result, zeros & (np.signbit(left) != np.signbit(right)))

    return extremum


def _plain(site: Site) -> Function:
    function = UFUNCS[site.mnemonic]
    return lambda *operands: site.store(function(*operands))


def _next_float(values: Array, element: ElementType, *, outwards: Any) -> Array:
    """The neighbour that is further from zero, or nearer to it."""
    word = np.dtype(f"int{element.bits}")
    bits = np.asarray(values).astype(element.packed_dtype).view(word) + np.where(outwards, 1, -1)
    return np.asarray(bits).astype(word).view(element.packed_dtype).astype(np.float64)


def _convert(site: Site) -> Function:
    if (mode := site.attributes.get("rounding")) is None:
        return _plain(site)

    def rounded(values: Array) -> Array:
        """The result is the nearest float, or else its neighbour on the other side of the true value."""
        true = values.astype(np.float64)
        nearest = np.asarray(site.result.round(true), np.float64)
        is_inside = np.abs(nearest) < np.abs(true)
        other = _next_float(nearest, site.result, outwards=is_inside)
        takes_other = {
            "downward": nearest > true,
            "upward": nearest < true,
            "toward_zero": np.abs(nearest) > np.abs(true),
            "to_nearest_away": is_inside & (other - true == true - nearest),
        }[mode]
        return site.store(np.where(takes_other, other, nearest))

    return rounded


def _real_function(site: Site) -> Function:
    function = REAL_FUNCTIONS[site.mnemonic].compute
    return lambda *operands: site.store(function(*(each.astype(np.float64) for each in operands)))


def _fused_doubles(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    if not math.isfinite(c):
        return c
    total = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def _fused_multiply_add(site: Site) -> Function:
    def fused(*operands: Array) -> Array:
        a, b, c = (each.astype(np.float64) for each in operands)
        if site.result.bits == 64:
            return np.asarray(np.vectorize(_fused_doubles, otypes=[np.float64])(a, b, c))
        # The product is exact. The sum is rounded to odd, so that rounding it again does no harm.
        total = np.asarray(a * b + c)
        from_c = total - a * b
        lost = (a * b - (total - from_c)) + (c - from_c)
        is_even = (total.view(np.int64) & 1 == 0) & np.isfinite(total) & (lost != 0)
        return site.store(np.where(is_even, np.nextafter(total, np.copysign(np.inf, lost)), total))

    return fused


def _compare(site: Site) -> Function:
    predicate = site.attributes["predicate"]
    relation = RELATIONS.get(predicate[1:])

    def compare(left: Array, right: Array) -> Array:
        if_ordered = relation(left, right) if relation else predicate in ("true", "ord")
        return np.where(np.isnan(left) | np.isnan(right), predicate[0] in "ut", if_ordered)

    return compare


def _truncate(site: Site) -> Function:
    bits = site.result.bits
    low = 0.0 if site.mnemonic == "fptoui" else -(2.0 ** (bits - 1))
    unless = site.poison(f"a float fits {site.result.name}")

    def truncate(values: Array) -> Array:
        whole = np.trunc(values.astype(np.float64))
        fits = (whole >= low) & (whole < low + 2.0**bits)
        whole = np.where(fits, whole, 0)
        return unless(site.store(np.where(whole < 2.0**63, whole, whole - 2.0**64).astype(np.int64)), fits)

    return truncate


def _bitcast(site: Site) -> Function:
    source, target = site.elements[0], site.result
    word = (
        np.dtype(f"uint{max(8, source.bits)}") if source.is_float or target.is_float else np.dtype(np.uint64)
    )

    def cast(values: Array) -> Array:
        if source.is_float:
            bits = source.round(values).astype(source.packed_dtype).view(word)
        else:
            bits = zero_extend(values, source.bits).astype(word)
        if target.is_float:
            return site.store(bits.view(target.packed_dtype).astype(target.dtype))
        result = wrap(bits, target)
        # There is one NaN, so its bits may be those of any.
        return opened(result, np.isnan(values)) if site.leeway and source.is_float else result

    return cast


def _sign_copy(site: Site) -> Function:
    def copy(values: Array, signs: Array) -> Array:
        result = np.asarray(np.copysign(values, signs))
        return opened(result, np.isnan(signs)) if site.leeway else result

    return copy


_MATH = "ceil cos erf exp floor log powf round roundeven rsqrt sin sqrt tanh trunc"
family.kernel("arith.addf")(flagged_kernel(_plain, ADDITION))
family.kernel("arith.subf")(flagged_kernel(_plain, SUBTRACTION))
family.kernel("arith.mulf")(flagged_kernel(_plain, MULTIPLICATION))
family.kernel("arith.divf", "arith.negf")(flagged_kernel(_plain, MONOTONE))
family.kernel("arith.extf", "arith.truncf")(
    flagged_kernel(_convert, Arithmetic("monotone", operation="convert"))
)
family.kernel("arith.remf")(flagged_kernel(_plain, UNKNOWN))
family.kernel("arith.maximumf", "arith.minimumf")(flagged_kernel(_extremum, MONOTONE))
family.kernel("arith.maxnumf", "arith.minnumf")(
    flagged_kernel(_extremum, Arithmetic("monotone", either_zero=True))
)
family.kernel("arith.cmpf")(flagged_kernel(_compare, Arithmetic("equality")))
family.kernel("arith.fptosi")(flagged_kernel(_truncate, MONOTONE))
family.kernel("arith.fptoui")(flagged_kernel(_truncate, UNKNOWN))
plan_bitcast = family.kernel("arith.bitcast")(flagged_kernel(_bitcast, UNKNOWN))
family.kernel("math.absf")(flagged_kernel(_plain, MONOTONE))
family.kernel("math.copysign")(flagged_kernel(_sign_copy, MONOTONE))
family.kernel("math.fma")(
    flagged_kernel(_fused_multiply_add, Arithmetic("monotone", operation="multiply and add"))
)
for _name in _MATH.split():
    family.kernel(f"math.{_name}")(flagged_kernel(_real_function, REAL_FUNCTIONS[_name].arithmetic))
