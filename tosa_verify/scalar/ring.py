"""Terms as polynomials: integers modulo their width, or floats as if they were reals.

The integer form is exact, since integer terms wrap. The float form ignores rounding and overflow, so only
`--floats real` and the law of a bilinear resize use it.
"""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from tosa_verify.scalar import build
from tosa_verify.scalar.indexing import as_formula, value_of
from tosa_verify.scalar.simplify import SUMS
from tosa_verify.scalar.terms import Kind, Term, subterms
from tosa_verify.symbolic.integers import index_variable, unwrap
from tosa_verify.symbolic.logic import all_of, any_of, ite, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, Expr, Node, lift

FLOAT_ARITHMETIC = frozenset((Kind.FADD, Kind.FSUB, Kind.FMUL, Kind.FDIV, Kind.FNEG))
# What a polynomial looks through.
RING_OPERATIONS = FLOAT_ARITHMETIC | {Kind.ADD, Kind.SUB, Kind.MUL, Kind.SHL, Kind.SELECT, Kind.FCONVERT}
_WITH_A_FORMULA = frozenset((Kind.CONSTANT, Kind.FORMULA, Kind.TEST, Kind.SEXT))
_MOST_TERMS = 4096


class Summand(NamedTuple):
    """The sum of `body` over the points of `box` that meet `guard`."""

    box: tuple[Atom, ...]
    guard: Cond
    body: Expr


class Polynomial(NamedTuple):
    """The `summands`, plus a `rest` that is in no reduction."""

    summands: tuple[Summand, ...]
    rest: Expr

    def times(self, factor: Expr) -> Polynomial:
        summands = tuple(each._replace(body=each.body * factor) for each in self.summands)
        return Polynomial(summands, self.rest * factor)

    def where(self, cond: Cond) -> tuple[Summand, ...]:
        return tuple(each._replace(guard=all_of([each.guard, cond])) for each in self.summands)


def is_sum(node: Term) -> bool:
    """Whether it adds over a box, in a fixed order or in one that its op chooses."""
    inner = node.args[0] if node.kind is Kind.OPEN else node
    return inner.kind is Kind.REDUCE and inner.data in SUMS


def summed(root: Term) -> Cond:
    """The condition on the indices under which it is computed from a sum."""
    found: dict[Term, Cond] = {}
    for node in subterms([root], lambda part: not part.reduces):
        parts = [found.get(arg, FALSE) for arg in node.args if isinstance(arg, Term)]
        if not node.reduces or is_sum(node):
            found[node] = TRUE if is_sum(node) else FALSE
        elif node.chooses_by_index and parts[1] is not parts[2]:
            (cond,) = node.args[0].args
            found[node] = any_of([all_of([cond, parts[1]]), all_of([negate(cond), parts[2]])])
        else:
            found[node] = any_of(parts)
    return found[root]


def fresh_names(*nodes: Node) -> Iterator[str]:
    """Names for index variables that none of the nodes has."""
    taken = {str(variable.data).partition(".")[0] for node in nodes for variable in node.variables}
    stem = next(f"#point{n}" for n in range(len(taken) + 1) if f"#point{n}" not in taken)
    return (f"{stem}.{n}" for n in range(1 << 62))


def renamed_box(reduction: Term, names: Iterator[str]) -> tuple[tuple[Atom, ...], dict[Atom, Expr]]:
    """New variables for the box of a reduction, and the replacement of its own by them."""
    fresh = {variable: index_variable(next(names), variable.args[0]) for variable in reduction.box}
    return tuple(index.atoms[0] for index in fresh.values()), fresh


@lru_cache(1 << 14)
def _is_no_real(node: Term) -> bool:
    """Whether it is computed from an infinity, a NaN or garbage, which no zero absorbs."""
    if node.kind is Kind.CONSTANT:
        return not math.isfinite(node.number)
    if node.kind is Kind.READ:
        return bool(node.data.garbage or (node.data.values is not None and not node.data.finite))
    if node.kind is Kind.FDIV and node.args[1].number == 0:
        return True
    return node.kind in RING_OPERATIONS and any(_is_no_real(arg) for arg in node.args if arg.sort.is_float)


def as_factor(node: Term) -> Expr:
    """The value of a simplified term, through choices by index and conversions."""
    if not node.sort.is_float:
        return unwrap(as_formula(node), node.sort.bits) if node.kind in _WITH_A_FORMULA else value_of(node)
    if node.chooses_by_index:
        return ite(node.args[0].args[0], *map(as_factor, node.args[1:]))
    if node.kind is Kind.FCONVERT:
        return as_factor(node.args[0])
    if node.kind is Kind.CONSTANT and math.isfinite(node.number):
        return lift(Fraction(node.number))
    return value_of(node)


class Ring:
    """Multiplies simplified terms out. Those in `closed` stay whole. `names` are for the summands' variables."""

    def __init__(self, closed: Container[Term], names: Iterator[str]) -> None:
        self._closed, self._names = closed, names
        self._done: dict[Term, Polynomial] = {}

    def __call__(self, node: Term) -> Polynomial:
        if node not in self._done:
            opened = None if node in self._closed else self._open(node)
            if opened is None or len(opened.rest.terms) + len(opened.summands) > _MOST_TERMS:
                opened = Polynomial((), as_factor(node))
            self._done[node] = opened
        return self._done[node]

    def _open(self, node: Term) -> Polynomial | None:
        args = node.args
        if node.kind in (Kind.FMUL, Kind.FDIV) and _is_no_real(node):
            return None
        if node.kind in (Kind.FSUB, Kind.FNEG) and _is_no_real(args[-1]):  # inf - inf is not 0
            return None
        match node.kind:
            case Kind.ADD | Kind.FADD:
                return _added(self(args[0]), self(args[1]))
            case Kind.SUB | Kind.FSUB:
                return _added(self(args[0]), self(args[1]).times(lift(-1)))
            case Kind.FNEG:
                return self(args[0]).times(lift(-1))
            case Kind.FCONVERT:
                return self(args[0])
            case Kind.MUL | Kind.FMUL:
                left, right = sorted(map(self, args), key=lambda side: not side.summands)
                if not right.summands and len(left.rest.terms) * len(right.rest.terms) <= _MOST_TERMS:
                    return left.times(right.rest)
            case Kind.SHL if args[1].number in range(node.sort.bits):
                return self(args[0]).times(lift(1 << args[1].number))
            case Kind.FDIV if args[1].number is not None:
                return self(args[0]).times(lift(1 / Fraction(args[1].number)))
            case Kind.FDIV:
                return self(args[0]).times(value_of(build.divide(1, args[1])))
            case Kind.SELECT if node.chooses_by_index:
                (cond,), (first, second) = args[0].args, map(self, args[1:])
                summands = first.where(cond) + second.where(negate(cond))
                return Polynomial(summands, ite(cond, first.rest, second.rest))
            case Kind.REDUCE if is_sum(node):
                return self._summed(node)
        return None

    def _summed(self, node: Term) -> Polynomial:
        body, start = map(self, node.args[:2])
        box, fresh = renamed_box(node, self._names)
        rename = Substitution(fresh)
        inside = (*body.summands, Summand((), TRUE, body.rest))
        summands = tuple(Summand(box + each.box, rename(each.guard), rename(each.body)) for each in inside)
        return Polynomial(summands + start.summands, start.rest)


def _added(left: Polynomial, right: Polynomial) -> Polynomial:
    return Polynomial(left.summands + right.summands, left.rest + right.rest)
