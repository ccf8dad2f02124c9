"""Terms as polynomials, for matching a sum with a regrouped or rescaled one.

Only here are floats taken as reals, and integers as wrapping. Four things are kept even so:

- A float's sign is the factor `MINUS`, not a negative coefficient, so opposite terms never cancel.
- A product with a plain zero, an infinity, a NaN or garbage is not looked into, even where only
  padding makes one.
- Arithmetic that both sides do on the way to a sum stays exact.
- A sum that was rounded to a narrower format takes a bias and nothing else.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Container, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from tosa_verify.scalar import build
from tosa_verify.scalar.indexing import as_formula, value_of
from tosa_verify.scalar.padding import is_spoilt_by_padding
from tosa_verify.scalar.simplify import SUMS
from tosa_verify.scalar.terms import Kind, Sort, Term, sources_in, subterms
from tosa_verify.symbolic.integers import index_variable, unwrap
from tosa_verify.symbolic.intervals import UNBOUNDED
from tosa_verify.symbolic.logic import all_of, any_of, ite, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import FALSE, TRUE, ZERO, Atom, Cond, Expr, lift, make_atom, polynomial

MINUS = make_atom("minus", (), None, UNBOUNDED, True)
FLOAT_ARITHMETIC = frozenset((Kind.FADD, Kind.FSUB, Kind.FMUL, Kind.FDIV, Kind.FNEG))
# What a sum may pass through and still be matched.
LINEAR = FLOAT_ARITHMETIC | {Kind.ADD, Kind.SUB, Kind.MUL, Kind.SHL, Kind.SELECT, Kind.FCONVERT}
_MOST_TERMS = 4096


class Summand(NamedTuple):
    """The sum of `body` over the points of `box` that meet `guard`."""

    box: tuple[Atom, ...]
    guard: Cond
    body: Expr


class Linear(NamedTuple):
    """The summands and the rest, added up in `format`. If that is not the term's own, the sum was narrowed."""

    summands: tuple[Summand, ...]
    rest: Expr
    format: Sort
    has_narrow_bias: bool = False
    narrow_adds: int = 0  # each rounds the sum once more

    @property
    def is_zero(self) -> bool:
        return self.rest is ZERO and all(each.body is ZERO for each in self.summands)

    def times(self, factor: Expr) -> Linear:
        summands = tuple(each._replace(body=each.body * factor) for each in self.summands)
        return self._replace(summands=summands, rest=self.rest * factor)

    def where(self, cond: Cond) -> tuple[Summand, ...]:
        return tuple(each._replace(guard=all_of([each.guard, cond])) for each in self.summands)


def is_sum(node: Term) -> bool:
    return node.kind is Kind.REDUCE and node.data in SUMS


def summed(root: Term, closed: Container[Term] = ()) -> Cond:
    """The condition on the indices under which it is computed from a sum that is not `closed`."""
    found: dict[Term, Cond] = {}
    for node in subterms([root], lambda part: not part.reduces or is_sum(part) or part in closed):
        parts = [found.get(arg, FALSE) for arg in node.args if isinstance(arg, Term)]
        if not node.reduces or node in closed or is_sum(node):
            found[node] = TRUE if is_sum(node) and node not in closed else FALSE
        elif node.kind is Kind.SELECT and node.args[0].kind is Kind.TEST and parts[1] is not parts[2]:
            (cond,) = node.args[0].args
            found[node] = any_of([all_of([cond, parts[1]]), all_of([negate(cond), parts[2]])])
        else:
            found[node] = any_of(parts)
    return found[root]


@lru_cache(1 << 14)
def _is_no_real(node: Term) -> bool:
    if node.kind is Kind.CONSTANT:
        return not math.isfinite(node.number)
    if node.kind is Kind.READ:
        return bool(node.data.garbage or (node.data.values is not None and not node.data.finite))
    if node.kind is Kind.FDIV and node.args[1].number == 0:
        return True
    return node.kind in LINEAR and any(_is_no_real(arg) for arg in node.args if arg.sort.is_float)


def _stays_closed(product: Term) -> bool:
    return product.sort.is_float and (_is_no_real(product) or is_spoilt_by_padding(product))


def with_signs_reduced(expr: Expr) -> Expr:
    def reduced(monomial: tuple[Atom, ...]) -> tuple[Atom, ...]:
        first, count = monomial.index(MINUS) if MINUS in monomial else 0, monomial.count(MINUS)
        return monomial[:first] + monomial[first + count - count % 2 :]

    return polynomial((reduced(monomial), weight) for monomial, weight in expr.terms)


class Ring:
    """The terms in `closed` are not looked into. With `real`, floats are reals without reserve.

    `names` gives the summands their variables. `opened` collects the terms that were looked into.
    """

    def __init__(self, closed: Container[Term], names: Iterator[int], *, real: bool = False) -> None:
        self._closed, self._names, self._real = closed, names, real
        self._done: dict[Term, Linear] = {}
        self.opened: set[Term] = set()
        self._bodies: set[Term] = set()

    def whole(self, node: Term) -> Linear:
        """As `__call__`, but a last rounding is looked through even if there is no sum under it."""
        if self._narrows(node) and node.args[0].kind in FLOAT_ARITHMETIC and not self._real:
            return self._wide(node.args[0])
        return self(node)

    def __call__(self, node: Term) -> Linear:
        if node not in self._done:
            opened = None if node in self._closed else self._open(node)
            if opened is None or len(opened.rest.terms) + len(opened.summands) > _MOST_TERMS:
                opened = Linear((), self.leaf(node), node.sort)
            else:
                self.opened.add(node)
            self._done[node] = opened
        return self._done[node]

    def _operands(self) -> Iterator[tuple[Term, object]]:
        """The terms that are not of a sum's own making, each with the look of its polynomial."""
        for node, form in self._done.items():
            if not form.summands and node not in self._bodies:
                looks = (
                    (weight, frozenset(Counter(a is MINUS or sources_in(a) for a in m).items()))
                    for m, weight in form.rest.terms
                )
                yield node, frozenset(Counter(looks).items())

    def reworked(self, other: Ring) -> set[Term]:
        """Arithmetic that the other side seems to do too. It is no part of regrouping a sum, so must be exact."""
        looks = {look for _, look in other._operands()}
        return {node for node, look in self._operands() if node.kind in FLOAT_ARITHMETIC and look in looks}

    def leaf(self, node: Term) -> Expr:
        """Its value, through choices by index and exact conversions."""
        if not node.sort.is_float:
            return unwrap(as_formula(node), node.sort.bits) if node.kind in _EXACT else value_of(node)
        if node.kind is Kind.SELECT and node.args[0].kind is Kind.TEST:
            return ite(node.args[0].args[0], *map(self.leaf, node.args[1:]))
        if node.kind is Kind.FCONVERT and not self._narrows(node):
            return self.leaf(node.args[0])
        if node.kind is Kind.CONSTANT and math.isfinite(node.number):
            return self._sign(node, node.number < 0) * Fraction(abs(node.number))
        return value_of(node)

    def _sign(self, node: Term, negative: bool) -> Expr:
        return lift(1 if not negative else MINUS if node.sort.is_float and not self._real else -1)

    @staticmethod
    def _narrows(node: Term) -> bool:
        return node.kind is Kind.FCONVERT and not build.covers(node.sort, node.args[0].sort)

    def _wide(self, node: Term) -> Linear:
        """An operand that must not have been narrowed."""
        found = self(node)
        return found if found.format is node.sort else Linear((), self.leaf(node), node.sort)

    def _open(self, node: Term) -> Linear | None:
        args = node.args
        match node.kind:
            case Kind.ADD | Kind.FADD | Kind.SUB | Kind.FSUB:
                return self._added(node, self._sign(node, node.kind in (Kind.SUB, Kind.FSUB)))
            case Kind.FNEG:
                return self(args[0]).times(self._sign(node, True))
            case Kind.MUL | Kind.FMUL if not _stays_closed(node):
                left, right = sorted(map(self._wide, args), key=lambda side: not side.summands)
                is_zero = left.is_zero or right.is_zero
                if not right.summands and not (is_zero and node.sort.is_float and not self._real):
                    fits = len(left.rest.terms) * len(right.rest.terms) <= _MOST_TERMS
                    return left.times(right.rest) if fits else None
            case Kind.SHL if args[1].number in range(node.sort.bits):
                return self(args[0]).times(lift(1 << args[1].number))
            case Kind.FDIV if not _stays_closed(node):
                dividend, number = self._wide(args[0]), args[1].number
                if number is not None:
                    return dividend.times(self._sign(node, number < 0) * (1 / Fraction(abs(number))))
                if self._real or not dividend.is_zero:
                    return dividend.times(value_of(build.divide(1, args[1])))
            case Kind.SELECT if args[0].kind is Kind.TEST:
                return self._chosen(node)
            case Kind.FCONVERT if self._narrows(node) and self._wide(args[0]).summands:
                return self._wide(args[0])
            case Kind.REDUCE if is_sum(node):
                return self._summed(node)
        return None

    def _added(self, node: Term, sign: Expr) -> Linear | None:
        left, right = map(self, node.args)
        if left.format is right.format is node.sort:
            right = right.times(sign)
            return Linear(left.summands + right.summands, left.rest + right.rest, node.sort)
        if left.summands and right.summands:
            return None
        if left.summands:
            total, bias = left, self.leaf(node.args[1]) * sign
        else:
            total, bias = right.times(sign), self.leaf(node.args[0])
        adds = total.narrow_adds + (bias is not ZERO)
        return total._replace(rest=total.rest + bias, has_narrow_bias=True, narrow_adds=adds)

    def _chosen(self, node: Term) -> Linear | None:
        (cond,), (first, second) = node.args[0].args, map(self, node.args[1:])
        if first.format is not second.format:
            if first.summands and second.summands:
                return None
            # The arm without a sum is computed in the narrower format, so it stays exact.
            first, second = (
                form if form.summands else Linear((), self.leaf(arm), arm.sort)
                for form, arm in zip((first, second), node.args[1:], strict=True)
            )
        summands, rest = first.where(cond) + second.where(negate(cond)), ite(cond, first.rest, second.rest)
        is_late = first.has_narrow_bias or second.has_narrow_bias or first.format is not second.format
        return Linear(
            summands,
            rest,
            (first if first.summands else second).format,
            is_late,
            max(first.narrow_adds, second.narrow_adds),
        )

    def _summed(self, node: Term) -> Linear:
        body, start = map(self._wide, node.args[:2])
        self._bodies.update(subterms(node.args[:1], lambda part: part.kind is not Kind.SELECT))
        fresh = {v: index_variable(f"#point{next(self._names)}", v.args[0]) for v in node.box}
        rename, box = Substitution(fresh), tuple(index.atoms[0] for index in fresh.values())
        inside = (*body.summands, Summand((), TRUE, body.rest))
        summands = tuple(Summand(box + each.box, rename(each.guard), rename(each.body)) for each in inside)
        return Linear(summands + start.summands, start.rest, node.sort)


_EXACT = frozenset((Kind.CONSTANT, Kind.FORMULA, Kind.TEST, Kind.SEXT))
