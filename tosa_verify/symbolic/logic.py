"""Conditions and the conditional. Each constructor folds what the ranges of its operands decide."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import gcd

from tosa_verify.symbolic import intervals
from tosa_verify.symbolic.intervals import UNBOUNDED, Bound, Interval
from tosa_verify.symbolic.terms import (
    FALSE,
    TRUE,
    Atom,
    Cond,
    CondKind,
    Expr,
    Number,
    by_digest,
    lift,
    make_atom,
    make_cond,
    polynomial,
)


def _limit(atom: Atom) -> Expr | None:
    """A formula that the atom stays below: an index's extent, or a remainder's divisor."""
    if atom.kind == "var" and atom.args:
        return atom.args[0]  # type: ignore[no-any-return]
    return atom.args[1] if atom.kind == "mod" and atom.args[1].range[0] >= 1 else None


def _lowest(expr: Expr) -> Bound:
    relaxed = expr
    for monomial, coefficient in expr.terms:
        if len(monomial) == 1 and coefficient < 0:
            limit = _limit(monomial[0])
            if limit is not None and limit.value is None:
                relaxed += (limit - 1 - lift(monomial[0])) * coefficient
    return max(expr.range[0], relaxed.range[0])


@lru_cache(4096)
def bounds(expr: Expr) -> Interval:
    """The range of `expr`, knowing also that `extent - index` is positive."""
    if expr.real or len(expr.terms) < 2:
        return expr.range
    return _lowest(expr), -_lowest(-expr)


def ge(left: Expr | Number, right: Expr | Number) -> Cond:
    difference = lift(left) - right
    if difference.value is not None:
        return TRUE if difference.value >= 0 else FALSE
    if not difference.real:
        low, high = bounds(difference)
        if low >= 0 or high < 0:
            return TRUE if low >= 0 else FALSE
        common = gcd(*(int(c) for m, c in difference.terms if m))
        if common > 1:
            difference = polynomial((m, c // common) for m, c in difference.terms)
    return make_cond("ge", (difference,))


def le(left: Expr | Number, right: Expr | Number) -> Cond:
    return ge(right, left)


def lt(left: Expr | Number, right: Expr | Number) -> Cond:
    return negate(ge(left, right))


def gt(left: Expr | Number, right: Expr | Number) -> Cond:
    return negate(ge(right, left))


def eq(left: Expr | Number, right: Expr | Number) -> Cond:
    difference = lift(left) - right
    if difference.value is not None:
        return TRUE if difference.value == 0 else FALSE
    low, high = bounds(difference)
    if low > 0 or high < 0:
        return FALSE
    if difference.terms[-1][1] < 0:
        difference = -difference
    if not difference.real and (common := gcd(*(int(c) for _, c in difference.terms))) > 1:
        difference = polynomial((m, c // common) for m, c in difference.terms)
    atom = difference.atom
    if atom is not None and atom.kind == "ite" and all(arg.value is not None for arg in atom.args[1:]):
        test, on_true, on_false = atom.args
        return any_of([all_of([test, eq(on_true, 0)]), all_of([negate(test), eq(on_false, 0)])])
    return make_cond("eq", (difference,))


def ne(left: Expr | Number, right: Expr | Number) -> Cond:
    return negate(eq(left, right))


def below(index: Expr, extent: Expr | int) -> Cond:
    """0 <= index < extent."""
    return all_of([ge(index, 0), lt(index, extent)])


def negate(cond: Cond) -> Cond:
    if cond.kind == "not":
        return cond.args[0]  # type: ignore[no-any-return]
    if cond.kind == "and":
        return any_of(map(negate, cond.args))
    if cond.kind == "or":
        return all_of(map(negate, cond.args))
    if cond.kind == "ge" and not cond.args[0].real:
        return make_cond("ge", (-1 - cond.args[0],))
    return make_cond("not", (cond,))


def _junction(kind: CondKind, absorbing: Cond, conds: Iterable[Cond]) -> Cond:
    parts: set[Cond] = set()
    for cond in conds:
        if cond is absorbing:
            return absorbing
        parts.update(cond.args if cond.kind == kind else (cond,))
    return parts.pop() if len(parts) == 1 else make_cond(kind, tuple(sorted(parts, key=by_digest)))


def all_of(conds: Iterable[Cond]) -> Cond:
    return _junction("and", FALSE, conds)


def any_of(conds: Iterable[Cond]) -> Cond:
    return _junction("or", TRUE, conds)


def implies(premise: Cond, conclusion: Cond) -> Cond:
    return any_of([negate(premise), conclusion])


def conjuncts(cond: Cond) -> tuple[Cond, ...]:
    return cond.args if cond.kind == "and" else (cond,)


def ite(test: Cond, on_true: Expr | Number, on_false: Expr | Number) -> Expr:
    on_true, on_false = lift(on_true), lift(on_false)
    if test is TRUE or on_true is on_false:
        return on_true
    if test is FALSE:
        return on_false
    real = on_true.real or on_false.real
    hull = UNBOUNDED if real else intervals.hull(bounds(on_true), bounds(on_false))
    return lift(make_atom("ite", (test, on_true, on_false), None, hull, real))
