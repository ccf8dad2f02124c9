"""Builders that check their operands' sorts, and the operations that are made of several terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np

from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.scalar.terms import BOOL, NO, YES, Kind, Sort, Term, constant, term
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.terms import ZERO, Expr

Operand = Term | int | float
Binary = Callable[[Operand, Operand], Term]


def _pair(left: Operand, right: Operand) -> tuple[Term, Term]:
    """A number takes the sort of the other operand."""
    if not isinstance(left, Term):
        assert isinstance(right, Term)
        left = constant(left, right.sort)
    if not isinstance(right, Term):
        right = constant(right, left.sort)
    assert left.sort is right.sort, (left.sort, right.sort)
    return left, right


def binary(kind: Kind, for_floats: Kind | None = None, result: Sort | None = None) -> Binary:
    def build(left: Operand, right: Operand) -> Term:
        args = _pair(left, right)
        chosen = for_floats if args[0].sort.is_float else kind
        assert chosen is not None, f"{kind} takes integers"
        return term(chosen, result or args[0].sort, args)

    return build


add, sub, mul = binary(Kind.ADD, Kind.FADD), binary(Kind.SUB, Kind.FSUB), binary(Kind.MUL, Kind.FMUL)
divide = binary(Kind.SDIV, Kind.FDIV)
maximum, minimum = binary(Kind.SMAX, Kind.FMAX), binary(Kind.SMIN, Kind.FMIN)
equal, less = binary(Kind.EQ, Kind.FEQ, BOOL), binary(Kind.SLT, Kind.FLT, BOOL)
and_, or_, xor = binary(Kind.AND), binary(Kind.OR), binary(Kind.XOR)
shl, lshr, ashr = binary(Kind.SHL), binary(Kind.LSHR), binary(Kind.ASHR)
unsigned_less = binary(Kind.ULT, result=BOOL)
add_fits, sub_fits = binary(Kind.ADD_FITS, result=BOOL), binary(Kind.SUB_FITS, result=BOOL)


def unary(kind: Kind, value: Term, data: object = None) -> Term:
    return term(kind, value.sort, (value,), data)


def negated(value: Term) -> Term:
    return unary(Kind.FNEG, value) if value.sort.is_float else sub(0, value)


def not_(value: Term) -> Term:
    return xor(value, -1)


def every(conditions: Iterable[Term]) -> Term:
    return reduce(and_, conditions, YES)


def some(conditions: Iterable[Term]) -> Term:
    return reduce(or_, conditions, NO)


def is_nan(value: Term) -> Term:
    return term(Kind.ISNAN, BOOL, (value,))


def is_finite(value: Term) -> Term:
    return less(unary(Kind.FABS, value), math.inf)


def at_most(left: Operand, right: Operand) -> Term:
    left, right = _pair(left, right)
    return or_(less(left, right), equal(left, right)) if left.sort.is_float else not_(less(right, left))


def between(low: Operand, value: Term, high: Operand) -> Term:
    return and_(at_most(low, value), at_most(value, high))


def _choice(kind: Kind, condition: Term, on_true: Operand, on_false: Operand) -> Term:
    assert condition.sort is BOOL
    arms = _pair(on_true, on_false)
    return term(kind, arms[0].sort, (condition, *arms))


def select(condition: Term, on_true: Operand, on_false: Operand) -> Term:
    return _choice(Kind.SELECT, condition, on_true, on_false)


def branch(condition: Term, on_true: Operand, on_false: Operand) -> Term:
    return _choice(Kind.BRANCH, condition, on_true, on_false)


def poison_if(condition: Term, value: Term) -> Term:
    return term(Kind.POISON, value.sort, (condition, value))


def after(effects: Iterable[Term], value: Term) -> Term:
    """`value`, in a run that computes the `effects` too."""
    for effect in effects:
        if effect.latest and effect is not value:
            value = term(Kind.AFTER, value.sort, (effect, value))
    return value


def function(name: str, args: Sequence[Term], sort: Sort | None = None) -> Term:
    return term(Kind.FUNCTION, sort or args[0].sort, tuple(args), name)


def convert(value: Term, sort: Sort, *, signed: bool = True) -> Term:
    """An integer extends or wraps; whatever becomes a float rounds to nearest."""
    if value.sort is sort:
        return value
    if value.sort.is_float:
        assert sort.is_float
        kind = Kind.FCONVERT
    elif sort.is_float:
        kind = Kind.SITOFP if signed else Kind.UITOFP
    elif sort.bits < value.sort.bits:
        kind = Kind.TRUNC
    else:
        kind = Kind.SEXT if signed or sort.bits == value.sort.bits else Kind.ZEXT
    return term(kind, sort, (value,))


def _nearest_inside(bound: int, sort: Sort) -> float:
    """The float of that format nearest to `bound` on the side of zero."""
    excess = max(0, abs(bound).bit_length() - FLOAT_FORMATS[sort.name][1] - 1)
    return math.copysign(min(abs(bound) >> excess << excess, sort.element.limits[1]), bound)


def within_integers(whole: Term, low: int, high: int) -> Term:
    """Whether a float without a fraction lies between these integers."""
    return between(_nearest_inside(low, whole.sort), whole, _nearest_inside(high, whole.sort))


def rounded_constant(value: float, sort: Sort) -> Term:
    with np.errstate(all="ignore"):
        return constant(float(sort.element.round(np.array(value, np.float64))), sort)


def reduction(kind: Kind, box: Sequence[Expr], body: Term, start: Term) -> Term:
    """`start` combined with `body` at every point of `box` in turn."""
    assert body.sort is start.sort
    return term(Kind.REDUCE, body.sort, (body, start, *(index for index in box if index is not ZERO)), kind)


def summation(box: Sequence[Expr], body: Term, start: Term | None = None) -> Term:
    kind = Kind.FADD if body.sort.is_float else Kind.ADD
    return reduction(kind, box, body, constant(0, body.sort) if start is None else start)


def left_open(formula: Term, choice: Term) -> Term:
    """The value that an op chooses among those that its law allows for `formula`."""
    return term(Kind.OPEN, formula.sort, (formula, choice))


def either_zero(value: Term, is_negative: Term, is_open: Term = YES) -> Term:
    """`value`. But where that is zero and `is_open` holds, `is_negative` gives its sign."""
    return term(Kind.EITHER_ZERO, value.sort, (value, is_negative, is_open))


def states(sorts: Sequence[Sort], number: int) -> list[Term]:
    """What a fold carries. Folds that may nest need different numbers."""
    return [term(Kind.STATE, sort, (variable(f"#state{number}.{n}"),)) for n, sort in enumerate(sorts)]


def fold(
    box: Sequence[Expr], states: Sequence[Term], starts: Sequence[Term], steps: Sequence[Term], result: int
) -> Term:
    """State number `result`, once `steps` have made new `states` at each point of `box` in turn."""
    args = (*steps, *starts, *states, *(index for index in box if index is not ZERO))
    return term(Kind.FOLD, states[result].sort, args, (result, len(states)))


def covers(wide: Sort, narrow: Sort) -> bool:
    """Whether every value of the float format `narrow` is one of `wide`."""
    return all(a >= b for a, b in zip(FLOAT_FORMATS[wide.name], FLOAT_FORMATS[narrow.name], strict=True))
