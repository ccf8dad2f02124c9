"""Arithmetic in one element type.

An element's formula is loose: an integer is right modulo 2**bits, and a float is the real number before
rounding. Sums and products may work on loose values. Whatever else looks at a value (a comparison, a
division, a wider type) first settles it, which makes the wrap-around or the rounding explicit.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from tosa_verify.ir.types import FLOAT_FORMATS, ElementType, element_type
from tosa_verify.symbolic import elements, integers, intervals
from tosa_verify.symbolic.logic import ge, ite, lt
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import ZERO, Atom, Cond, Expr, atoms_in, by_digest, lift

# Arithmetic of type `index` is taken not to wrap if it would not with every size and attribute below this.
SIZE_LIMIT = 1 << 29
# In place of the type in which a rounded value was computed, if no step of that rounded.
_EXACTLY = "exact"
_NEGATIVE_ZERO = elements.special("-0")


def covers(wide: ElementType, narrow: ElementType) -> bool:
    """Whether every value of the float type `narrow` is one of `wide`."""
    return all(a >= b for a, b in zip(FLOAT_FORMATS[wide.name], FLOAT_FORMATS[narrow.name], strict=True))


def _representable(value: int | Fraction, element: ElementType) -> bool:
    exponent, fraction = FLOAT_FORMATS[element.name]
    size = abs(Fraction(value))
    steps = size * (1 << (2 ** (exponent - 1) - 2 + fraction))  # in units of the smallest subnormal
    if steps.denominator != 1 or size > element.limits[1]:
        return False
    count = int(steps)
    return count == 0 or (count // (count & -count)).bit_length() <= fraction + 1


def _is_exact(value: Expr, element: ElementType) -> bool:
    """Whether rounding to the float type `element` leaves `value` as it is."""
    if value.value is not None:
        return _representable(value.value, element)
    if not value.real:
        largest = 2 << FLOAT_FORMATS[element.name][1]
        return intervals.within(value.range, (-largest, largest))
    atom = value.atom
    if atom is None:
        return False
    if atom.kind in ("ite", "select"):
        return all(_is_exact(arg, element) for arg in atom.args[-2:])
    if atom.kind == "read":
        return covers(element, atom.data.element)
    if atom.kind in ("round", "extremum"):
        return covers(element, element_type(atom.data[atom.kind == "extremum"]))
    return atom.kind == "special"


def _neutral_float(kind: str) -> Expr:
    return elements.special("nan" if kind.endswith("num") else "inf" if kind == "min" else "-inf")


def _is_erratic(value: Expr) -> bool:
    """Whether `value` may be an infinity, a NaN or garbage by the program's own doing."""

    def erratic(atom: Atom) -> bool:
        if atom.kind in ("ite", "select"):
            return any(map(_is_erratic, atom.args[-2:]))
        if atom.kind == "round":
            return _is_erratic(atom.args[0])
        if atom.kind == "apply":
            return str(atom.data).startswith("ieee_") or any(map(_is_erratic, atom.args))
        if atom.kind == "extremum":  # the neutral value, which stands for padding, loses to any other
            neutral = {_neutral_float(atom.data[0]).atoms[0]: ZERO}
            return any(_is_erratic(substitute(arg, neutral)) for arg in atom.args[:2])
        return atom.kind == "special" or (atom.kind == "read" and atom.data.erratic)

    return any(map(erratic, value.atoms))


def _unsigned_zero(value: Expr) -> Expr:
    atom = value.atom
    if atom is not None and atom.kind == "ite":
        return ite(atom.args[0], *map(_unsigned_zero, atom.args[1:]))
    return ZERO if value is _NEGATIVE_ZERO else value


def _fits_index(value: Expr) -> bool:
    if value.reads:
        return False
    bounded = {
        atom: integers.variable(atom.data, max(atom.range[0], -SIZE_LIMIT), min(atom.range[1], SIZE_LIMIT))
        for atom in value.variables
        if atom.range[0] < SIZE_LIMIT
        and atom.range[1] > -SIZE_LIMIT
        # An index into a static extent takes all its values.
        and not (atom.args and atom.args[0].value is not None)
    }
    return intervals.within(substitute(value, bounded).range, integers.width_range(64, True))


@dataclass(frozen=True, slots=True)
class Arithmetic:
    element: ElementType
    assume_finite: bool
    holds: Callable[[Cond], bool]

    def settle(self, value: Expr) -> Expr:
        """The exact value in this type."""
        if self.element.is_float:
            return self._rounded(value, self.element.name)
        if self.element.name == "index" and _fits_index(value):
            return value
        return integers.wrap(value, self.element.bits, self.element.limits[0] < 0)

    def _rounded(self, value: Expr, computed_in: str = _EXACTLY) -> Expr:
        """Without `computed_in`, arithmetic in f16 would pass for arithmetic in f32 and a cast."""
        if _is_exact(value, self.element):
            return value
        return elements.rounded(value, self.element, computed_in, self.is_finite(value))

    def is_finite(self, value: Expr) -> bool:
        """Whether finite inputs leave `value` finite, overflow aside."""

        def finite(atom: Atom) -> bool:
            if atom.kind == "read":
                return bool(atom.data.finite)
            if atom.kind == "apply":  # the reciprocal of a count is, a logarithm need not be
                return bool(atom.data == "reciprocal" and atom.args[0].range[0] >= 1)
            return atom.kind != "special" or atom.data == "-0"

        return self.assume_finite and all(finite(atom) for atom in atoms_in(value) if atom.real)

    def operand(self, value: Expr) -> Expr:
        """The exact value as comparisons see it, to which the two zeros are one."""
        return self.settle(_unsigned_zero(value))

    def signed(self, value: Expr) -> Expr:
        return self.settle(value) if self.element.limits[0] < 0 else integers.wrap(value, self.element.bits)

    def unsigned(self, value: Expr) -> Expr:
        if self.element.name == "index" and _fits_index(value):
            return value if self.holds(ge(value, 0)) else ite(lt(value, 0), value + (1 << 64), value)
        return integers.wrap(value, self.element.bits, signed=False)

    def _ring(self, name: str, left: Expr, right: Expr) -> tuple[Expr, Expr] | Expr:
        if not self.element.is_float:
            return left, right
        left, right = _unsigned_zero(left), _unsigned_zero(right)
        if _is_erratic(left) or _is_erratic(right):
            args = (left, right) if name == "sub" else sorted((left, right), key=by_digest)
            return elements.apply(f"ieee_{name}_{self.element}", args, None)
        return left, right

    def add(self, left: Expr, right: Expr) -> Expr:
        pair = self._ring("add", left, right)
        return pair if isinstance(pair, Expr) else pair[0] + pair[1]

    def sub(self, left: Expr, right: Expr) -> Expr:
        pair = self._ring("sub", left, right)
        return pair if isinstance(pair, Expr) else pair[0] - pair[1]

    def mul(self, left: Expr, right: Expr) -> Expr:
        pair = self._ring("mul", left, right)
        if isinstance(pair, Expr):
            return pair
        if all(part.value is None and not (part.reads or part.real or part.reduces) for part in pair):
            return integers.whole(pair[0]) * integers.whole(pair[1])
        return pair[0] * pair[1]

    def reciprocal(self, value: Expr) -> Expr:
        if value is ZERO or _is_erratic(value):
            return elements.apply(f"ieee_reciprocal_{self.element}", [value], None)
        return elements.apply("reciprocal", [value], None)

    def sum(self, box: Sequence[Expr], term: Expr) -> Expr:
        term = _unsigned_zero(term)
        result = elements.summation(box, term, self.element)
        return elements.apply("ieee_sum", [result], None) if _is_erratic(term) and term.real else result

    def select(self, kind: str, left: Expr, right: Expr) -> Expr:
        """`kind` is max, min, maxnum or minnum."""
        if self.element.is_float and any(_unsigned_zero(value) is not value for value in (left, right)):
            # The result may be this -0 itself.
            args = sorted(map(self.settle, (left, right)), key=by_digest)
            return elements.apply(f"ieee_{kind}_{self.element}", args, None)
        left, right = self.operand(left), self.operand(right)
        if self.element.is_float:
            return elements.select(kind, left, right)
        return (integers.maximum if kind.startswith("max") else integers.minimum)(left, right)

    def neutral(self, kind: str, among: Expr) -> Expr:
        """A value that `kind` never prefers to `among`, which makes it a harmless start for a reduction."""
        if not self.element.is_float or self.is_finite(among):
            return lift(self.element.limits[kind.startswith("min")])
        return _neutral_float(kind)

    def extremum(self, kind: str, box: Sequence[Expr], candidate: Expr, start: Expr) -> Expr:
        candidate, start = self.operand(candidate), self.operand(start)
        if all(index is ZERO for index in box):
            return self.select(kind, candidate, start)
        if not self.element.is_float or (self.is_finite(candidate) and self.is_finite(start)):
            kind = kind.removesuffix("num")
        return elements.extremum(kind, box, candidate, start, self.element)

    def function(self, name: str, args: Sequence[Expr]) -> Expr:
        """A result in this type of which nothing is known but that equal arguments give equal results."""
        limits = None if self.element.is_float else self.element.limits
        return elements.apply(f"{name}_{self.element}", args, limits)

    def convert(self, value: Expr, target: Arithmetic) -> Expr:
        """`value` in another type: integers keep their sign and wrap, and floats round."""
        if target.element == self.element:
            return value
        if self.element.is_integer and target.element.is_integer and target.element.bits <= self.element.bits:
            return value
        if self.element.is_float and target.element.is_float and covers(self.element, target.element):
            return target._rounded(value, _EXACTLY if _is_exact(value, self.element) else self.element.name)
        exact = self.settle(value)
        if target.element.is_integer:
            return target.function(f"nearest_{self.element}", [exact]) if self.element.is_float else exact
        return target._rounded(exact) if self.element.is_float else target.from_integer(exact)

    def from_integer(self, exact: Expr) -> Expr:
        """In a float type. A count that varies with the position stays loose, as avg_pool2d's divisor is."""
        return self._rounded(exact) if exact.reads or exact.reduces or exact.value is not None else exact
