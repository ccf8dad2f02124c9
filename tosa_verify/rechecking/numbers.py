"""Integers as bit vectors, and floats as IEEE 754 or as reals."""

from __future__ import annotations

import itertools
import math
import struct
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from tosa_verify.ir import ElementType
from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.rechecking import terms
from tosa_verify.rechecking.sums import Sums
from tosa_verify.rechecking.terms import (
    FALSE,
    REAL,
    Term,
    Unencodable,
    apply,
    both,
    either,
    holds,
    ite,
    no,
    same,
)

_ARITHMETIC = {"+": "fp.add RNE", "-": "fp.sub RNE", "*": "fp.mul RNE", "/": "fp.div RNE"}
_ORDER = {"<": "fp.lt", "<=": "fp.leq", "=": "fp.eq"}


def vector(bits: int) -> str:
    return f"(_ BitVec {bits})"


def integer(value: int, bits: int) -> Term:
    return terms.literal(f"(_ bv{value % (1 << bits)} {bits})", vector(bits))


def bit(cond: Term) -> Term:
    return ite(cond, integer(1, 1), integer(0, 1))


def equals(value: Term, number: int) -> Term:
    return holds("=", value, integer(number, value.bits))


def resized(value: Term, bits: int, *, signed: bool = True) -> Term:
    if bits == value.bits:
        return value
    if bits < value.bits:
        return apply(f"(_ extract {bits - 1} 0)", vector(bits), value)
    return apply(f"(_ {'sign' if signed else 'zero'}_extend {bits - value.bits})", vector(bits), value)


def fits(value: Term, bits: int) -> Term:
    return holds("=", value, resized(resized(value, bits), value.bits))


def picked(relation: str, left: Term, right: Term) -> Term:
    """The maximum for `bvsge`, and so on."""
    return ite(holds(relation, left, right), left, right)


def exactly(head: str, left: Term, right: Term, *, signed: bool = True) -> Term:
    """The result in enough bits to hold it."""
    bits = 2 * left.bits if head == "bvmul" else left.bits + 1
    return same(head, resized(left, bits, signed=signed), resized(right, bits, signed=signed))


def leading_zeros(value: Term) -> Term:
    bits = value.bits
    count = integer(bits, bits)
    for place in range(bits):
        count = ite(holds("bvuge", value, integer(1 << place, bits)), integer(bits - 1 - place, bits), count)
    return count


def _exact_inverse(value: Term) -> Term | None:
    """Of a literal float, if it is a power of two."""
    one = terms.literal(f"({value.sort.replace('FloatingPoint', 'to_fp')} RNE 1.0)", value.sort)
    below, above = (same(f"fp.div {mode}", one, value) for mode in ("RTN", "RTP"))
    return below if below is above and holds("fp.isNormal", below) is terms.TRUE else None


class Numbers:
    """The arithmetic that both programs of one comparison share.

    `assumed` is what holds of its terms. After `is_loose`, the terms allow more than can happen. With
    `has_open_order`, the specification leaves the order of some float operations open. A difference is only a
    fault if all of `without_choice` hold, since elsewhere the source may give other results too.

    Float sums follow their laws. With `whole`, they are computed in one order instead, and `without_choice` says
    that only small whole numbers are added and multiplied, for which every order is exact.
    """

    def __init__(self, *, reals: bool, finite: bool, whole: bool = False) -> None:
        self.reals, self._finite, self.is_whole = reals, finite, whole
        self.sums = None if reals or whole else Sums()
        self.assumed: list[Term] = []
        self.without_choice: list[Term] = []
        self.is_loose = self.has_open_order = False
        self._has_open_zero = whole  # a sum, a maximum or a minimum that is zero may have either sign
        self._count = itertools.count()
        self._specials: dict[str, Term] = {}

    def sort(self, element: ElementType) -> str:
        if element.is_integer:
            return vector(element.bits)
        if not element.has_infinity:
            raise Unencodable(f"it has no encoding of {element}")
        exponent, fraction = FLOAT_FORMATS[element.name]
        return REAL if self.reals else f"(_ FloatingPoint {exponent} {fraction + 1})"

    def _to_float(self, element: ElementType, suffix: str = "") -> str:
        exponent, fraction = FLOAT_FORMATS[element.name]
        return f"(_ to_fp{suffix} {exponent} {fraction + 1}) RNE"

    def unknown(self, element: ElementType, *, is_input: bool = False) -> Term:
        value = terms.variable(next(self._count), self.sort(element))
        if is_input and element.is_float and self._finite and not self.reals:
            self.assumed.append(self.is_finite(value))
        return value

    def constant(self, value: Any, element: ElementType) -> Term:
        sort = self.sort(element)
        if element.is_integer:
            return integer(int(value), element.bits)
        number = float(element.round(value))
        if not self.reals:
            double = f"((_ to_fp 11 53) #x{struct.pack('>d', number).hex()})"
            return terms.literal(f"({self._to_float(element)} {double})", sort)
        if not math.isfinite(number):
            self.is_loose = True
            return self._specials.setdefault(str(number), self.unknown(element))
        size = Fraction(abs(number))
        return terms.literal(
            f"({'-' if number < 0 else '+'} (/ {size.numerator}.0 {size.denominator}.0))", sort
        )

    def function(self, name: str, sort: str, *args: Term) -> Term:
        self.is_loose = True
        return terms.function(name, sort, *args)

    def is_nan(self, value: Term) -> Term:
        return FALSE if self.reals else holds("fp.isNaN", value)

    def is_finite(self, value: Term) -> Term:
        return no(FALSE if self.reals else either(self.is_nan(value), holds("fp.isInfinite", value)))

    def _rounded(self, result: Term, *operands: Term) -> Term:
        if self._finite:
            self.assumed.append(either(self.is_finite(result), *(no(self.is_finite(x)) for x in operands)))
        return result

    def _note_whole(self, *values: Term) -> None:
        for value in values if self.is_whole else ():
            exponent, precision = value.sort.rstrip(")").split()[2:]
            limit = terms.literal(
                f"((_ to_fp {exponent} {precision}) RNE {2 ** int(precision)}.0)", value.sort
            )
            self.without_choice.append(holds("fp.eq", value, self.whole("RTZ", value)))
            self.without_choice.append(holds("fp.lt", self.absolute(value), limit))

    def _matched(self, value: Term) -> Term:
        return self.sums.matched(value) if self.sums else value

    def arithmetic(self, sign: str, left: Term, right: Term) -> Term:
        if sign == "-" and (right.head == "0.0" or right.head.startswith("(_ +zero")):
            return left  # a float's zero point, which would keep two equal sums from looking alike
        if self.reals and sign == "/" and not right.is_literal:
            return same("*", left, self.function("reciprocal", REAL, right))
        if self.reals:
            return same(sign, left, right)
        result = same(_ARITHMETIC[sign], left, right)
        if sign == "/" and right.is_literal and (inverse := _exact_inverse(right)):
            return same(_ARITHMETIC["*"], left, inverse)  # which the solver is slow to see
        if sign == "/":
            if self._has_open_zero:  # only a division can tell
                self.without_choice.append(no(holds("fp.isZero", right)))
            return result
        self._note_whole(left, right, result)
        return self._rounded(result if sign == "*" else self._matched(result), left, right)

    def folded(self, sign: str, values: list[Term], element: ElementType) -> Term:
        """A sum or a product in no particular order."""
        neutral = self.constant(0 if sign == "+" else 1, element)
        values = [value for value in terms.in_order(values) if value is not neutral] or [neutral]
        self.has_open_order |= len(values) > 1 or sign == "+"
        if sign == "+" and self.sums:
            return self._rounded(self._matched(self.sums.total(values)), *values)
        if sign == "+" and self.is_whole:  # no partial sum, in any order, is larger than this one
            reduce(partial(self.arithmetic, "+"), map(self.absolute, values))
        return reduce(partial(self.arithmetic, sign), values)

    def negated(self, value: Term) -> Term:
        return same("-" if self.reals else "fp.neg", value)

    def absolute(self, value: Term) -> Term:
        return self.extreme(value, self.negated(value), largest=True) if self.reals else same("fp.abs", value)

    def compare(self, relation: str, left: Term, right: Term) -> Term:
        return holds(relation if self.reals else _ORDER[relation], left, right)

    def extreme(self, left: Term, right: Term, *, largest: bool, ignore_nan: bool = False) -> Term:
        if self.reals:
            for neutral in map(self._specials.get, ["-inf" if largest else "inf", *["nan"] * ignore_nan]):
                if neutral in (left, right):
                    return right if left is neutral else left
            return picked(">=" if largest else "<=", left, right)
        self._has_open_zero = True
        low, high = (left, right) if largest else (right, left)
        below = either(
            holds("fp.lt", low, high), both(holds("fp.isNegative", low), holds("fp.isPositive", high))
        )
        return ite(either(below, self.is_nan(left if ignore_nan else right)), right, left)

    def whole(self, mode: str, value: Term) -> Term:
        if self.reals:
            return self.function(f"round {mode}", REAL, value)
        return same(f"fp.roundToIntegral {mode}", value)

    def converted(self, value: Term, element: ElementType) -> Term:
        """From one float type to another."""
        if value.sort == (sort := self.sort(element)):
            return value
        result = apply(self._to_float(element), sort, value)
        self._note_whole(value, result)
        return self._rounded(self._matched(result), value)

    def from_integer(self, value: Term, element: ElementType, *, signed: bool) -> Term:
        if not self.reals:
            head = self._to_float(element, "" if signed else "_unsigned")
            return self._rounded(apply(head, self.sort(element), value))
        if (number := resized(value, value.bits + 1, signed=signed).number) is not None:
            return terms.literal(f"({'-' if number < 0 else '+'} {abs(number)}.0)", REAL)
        return self.function(f"real {signed}", REAL, value)

    def to_integer(self, value: Term, bits: int, *, signed: bool) -> Term:
        """Rounded towards zero."""
        if self.reals:
            raise Unencodable("it has no encoding of a real that becomes an integer")
        return apply(f"(_ fp.to_{'s' if signed else 'u'}bv {bits}) RTZ", vector(bits), value)

    def alike(self, left: Term, right: Term, element: ElementType) -> Term:
        """As results, among which there is one zero and one NaN."""
        if left is right:
            return terms.TRUE
        identical = holds("=", left, right)
        if element.is_integer or self.reals:
            return identical
        return either(identical, both(holds("fp.isZero", left), holds("fp.isZero", right)))
