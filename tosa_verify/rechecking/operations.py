"""What each kind of term computes, in the solver's own operations. A truth value is a bit vector of one bit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tosa_verify.rechecking.numbers import (
    Numbers,
    bit,
    exactly,
    fits,
    integer,
    leading_zeros,
    picked,
    resized,
)
from tosa_verify.rechecking.terms import BOOL, Term, Unencodable, both, holds, ite, no, same
from tosa_verify.scalar.terms import Kind, Sort

_ON_BITS = {
    Kind.ADD: "bvadd",
    Kind.SUB: "bvsub",
    Kind.MUL: "bvmul",
    Kind.SDIV: "bvsdiv",
    Kind.UDIV: "bvudiv",
    Kind.SREM: "bvsrem",
    Kind.UREM: "bvurem",
    Kind.AND: "bvand",
    Kind.OR: "bvor",
    Kind.XOR: "bvxor",
    Kind.SHL: "bvshl",
    Kind.LSHR: "bvlshr",
    Kind.ASHR: "bvashr",
}
_PREFERS = {Kind.SMAX: "bvsge", Kind.SMIN: "bvsle", Kind.UMAX: "bvuge", Kind.UMIN: "bvule"}
_RELATIONS = {Kind.EQ: "=", Kind.SLT: "bvslt", Kind.ULT: "bvult"}
FLOAT_SIGNS = {Kind.FADD: "+", Kind.FSUB: "-", Kind.FMUL: "*", Kind.FDIV: "/"}


def truth(value: Term) -> Term:
    if value.head == "ite" and value.args[0].sort == BOOL and value is bit(value.args[0]):
        return value.args[0]
    return holds("=", value, integer(1, 1))


def floor_quotient(left: Term, right: Term) -> Term:
    zero, quotient = integer(0, left.bits), same("bvsdiv", left, right)
    is_inexact = no(holds("=", same("bvsrem", left, right), zero))
    rounded_up = both(is_inexact, holds("bvslt", same("bvxor", left, right), zero))
    return ite(rounded_up, same("bvsub", quotient, integer(1, left.bits)), quotient)


def _ones(value: Term) -> Term:
    bits = value.bits
    digits = (same("bvand", same("bvlshr", value, integer(n, bits)), integer(1, bits)) for n in range(bits))
    return same("bvadd", integer(0, bits), *digits)


def operate(numbers: Numbers, kind: Kind, sort: Sort, data: Any, args: Sequence[Term]) -> Term:
    """`sort` is the result's."""
    left, right = args[0], args[-1]
    if kind in _ON_BITS:
        return same(_ON_BITS[kind], left, right)
    if kind in _PREFERS:
        return picked(_PREFERS[kind], left, right)
    if kind in _RELATIONS:
        return bit(holds(_RELATIONS[kind], left, right))
    if kind in FLOAT_SIGNS:
        return numbers.arithmetic(FLOAT_SIGNS[kind], left, right)
    match kind:
        case Kind.SMULHI | Kind.UMULHI:
            product = exactly("bvmul", left, right, signed=kind is Kind.SMULHI)
            return resized(same("bvlshr", product, integer(sort.bits, product.bits)), sort.bits)
        case Kind.FLOORDIV:
            return floor_quotient(left, right)
        case Kind.CLZ:
            return leading_zeros(left)
        case Kind.POPCOUNT:
            return _ones(left)
        case Kind.ADD_FITS | Kind.SUB_FITS:
            return bit(fits(exactly("bvadd" if kind is Kind.ADD_FITS else "bvsub", left, right), left.bits))
        case Kind.SEXT | Kind.ZEXT | Kind.TRUNC:
            return resized(left, sort.bits, signed=kind is Kind.SEXT)
        case Kind.SITOFP | Kind.UITOFP:
            return numbers.from_integer(left, sort.element, signed=kind is Kind.SITOFP)
        case Kind.FPTOSI | Kind.FPTOUI:
            return numbers.to_integer(left, sort.bits, signed=kind is Kind.FPTOSI)
        case Kind.FCONVERT:
            return numbers.converted(left, sort.element)
        case Kind.FNEG:
            return numbers.negated(left)
        case Kind.FABS:
            return numbers.absolute(left)
        case Kind.FROUND:
            return numbers.whole(data, left)
        case Kind.FMAX | Kind.FMIN | Kind.FMAXNUM | Kind.FMINNUM:
            largest, ignore_nan = kind in (Kind.FMAX, Kind.FMAXNUM), kind in (Kind.FMAXNUM, Kind.FMINNUM)
            return numbers.extreme(left, right, largest=largest, ignore_nan=ignore_nan)
        case Kind.FEQ | Kind.FLT:
            return bit(numbers.compare("=" if kind is Kind.FEQ else "<", left, right))
        case Kind.ISNAN:
            return bit(numbers.is_nan(left))
        case Kind.FUNCTION:
            return numbers.function(data, numbers.sort(sort.element), *args)
    raise Unencodable(f"it has no encoding of {kind}")
