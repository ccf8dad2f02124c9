"""Atoms for tensor elements and what is computed from them: reads, functions, roundings, reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from tosa_verify.ir.types import ElementType
from tosa_verify.symbolic.intervals import UNBOUNDED, Interval
from tosa_verify.symbolic.terms import ZERO, Expr, Number, by_digest, lift, make_atom


@dataclass(frozen=True, slots=True)
class Source:
    """A tensor whose elements are unknown, or for a small constant listed in `table`, row by row.

    A `finite` float source holds no infinity or NaN. An `erratic` one is known to hold such values, or
    garbage, so that arithmetic on it may not be reasoned about over the reals. A `single` one has one element.
    """

    name: str
    element: ElementType
    finite: bool = False
    erratic: bool = False
    table: tuple[Expr, ...] = ()
    table_shape: tuple[int, ...] = ()
    single: bool = False

    def __str__(self) -> str:
        return self.name

    def placeholder(self, position: int) -> Source:
        """Stands for some one element of this tensor."""
        return Source(f"{self.name} [{position}]", self.element, self.finite, self.erratic)

    def offset(self, index: Sequence[Expr]) -> Expr:
        position = ZERO
        for digit, size in zip(index, self.table_shape, strict=True):
            position = position * size + digit
        return position


def read(source: Source, index: Sequence[Expr]) -> Expr:
    position = source.offset(index).value if source.table else None
    if position is not None and 0 <= position < len(source.table):
        return source.table[int(position)]
    real = source.element.is_float
    return lift(make_atom("read", tuple(index), source, UNBOUNDED if real else source.element.limits, real))


def special(name: str) -> Expr:
    """One of the floats that are no rational number: inf, -inf, nan and -0."""
    return lift(make_atom("special", (), name, UNBOUNDED, True))


def number(value: int | float) -> Expr:
    if isinstance(value, int):
        return lift(int(value))
    if not math.isfinite(value):
        return special(str(value))
    return special("-0") if value == 0 and math.copysign(1, value) < 0 else lift(Fraction(value))


def _scaled(value: int, multiplier: int, shift: int, double_round: int) -> int | None:
    if multiplier < 0 or not 2 <= shift <= 62:
        return None
    nudge = (1 << 30 if value >= 0 else -(1 << 30)) if double_round and shift > 31 else 0
    result = (value * multiplier + (1 << shift - 1) + nudge) >> shift
    return result if -(1 << 31) <= result < 1 << 31 else None


# Functions whose value is known where their arguments are. None leaves it open.
KNOWN_FUNCTIONS: dict[str, Callable[..., Number | None]] = {
    "apply_scale": _scaled,
    "bit_length": lambda value: int(value).bit_length() if value >= 0 else None,
    "power_of_two": lambda exponent: 1 << int(exponent) if 0 <= exponent < 64 else None,
    "reciprocal": lambda value: 1 / Fraction(value) if value else None,
}


def apply(name: str, args: Sequence[Expr], limits: Interval | None) -> Expr:
    """A function known only by its name: an integer within `limits`, or without them a float."""
    values = [arg.value for arg in args]
    if name in KNOWN_FUNCTIONS and None not in values:
        known = KNOWN_FUNCTIONS[name](*values)
        if known is not None:
            return lift(known)
    if name == "power_of_two":  # found anew each time, since a substitution may widen the exponent's range
        limits = (1, 1 << int(max(0, min(args[0].range[1], 63))))
    return lift(make_atom("apply", tuple(args), name, limits or UNBOUNDED, limits is None))


def rounded(value: Expr, element: ElementType, computed_in: str, finite: bool) -> Expr:
    """`value` rounded to a float type. It is known only that equal values, computed in one type, round alike."""
    return lift(make_atom("round", (value,), (element.name, computed_in, finite), UNBOUNDED, True))


def select(kind: str, left: Expr, right: Expr) -> Expr:
    """The larger or smaller float. `max` and `min` pass a NaN on; `maxnum` and `minnum` pass it over."""
    if left is right:
        return left
    return lift(make_atom("select", tuple(sorted((left, right), key=by_digest)), kind, UNBOUNDED, True))


def summation(box: Sequence[Expr], body: Expr, accumulator: ElementType) -> Expr:
    """The sum of `body` over all values of the index variables in `box`.

    A sum of one term stays a sum, so that it can still be paired with the other program's.
    """
    if body is ZERO:
        return ZERO
    variables = tuple(index for index in box if index is not ZERO)
    return lift(make_atom("sum", (body, *variables), accumulator.name, UNBOUNDED, accumulator.is_float))


def extremum(kind: str, box: Sequence[Expr], body: Expr, start: Expr, element: ElementType) -> Expr:
    """The maximum or minimum, as `select` names them, of `start` and of `body` over `box`."""
    variables = tuple(index for index in box if index is not ZERO)
    limits = UNBOUNDED if element.is_float else element.limits
    return lift(
        make_atom("extremum", (body, start, *variables), (kind, element.name), limits, element.is_float)
    )
