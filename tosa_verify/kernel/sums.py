"""Two sums are equal if, key by key, their terms are.

The search gives each summand a key, mostly the indices that it reads, and a way back from a key to a point.
If that finds every point again, no two share a key, and the sums can be compared without quantifiers.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tosa_verify.kernel.goals import Claim, Goal, Keyed
from tosa_verify.scalar.build import covers
from tosa_verify.scalar.indexing import value_of
from tosa_verify.scalar.ring import MINUS, Linear, Ring, Summand, with_signs_reduced
from tosa_verify.scalar.terms import Kind, Sort, Term, sources_in
from tosa_verify.symbolic.integers import wrap
from tosa_verify.symbolic.logic import all_of, below, eq, ite, negate
from tosa_verify.symbolic.rewrite import Substitution, substitute
from tosa_verify.symbolic.terms import FALSE, ZERO, Atom, Cond, Expr, lift, product, split_by, total

if TYPE_CHECKING:
    from tosa_verify.kernel.comparison import Comparison

MOST_WRITTEN_OUT = 64
_MOST_CASES = 512
_MOST_COMPARISONS = 2500


class TooManyCases(Exception):
    pass


def _chooses_data(atom: Atom) -> bool:
    return atom.kind == "ite" and any(arm.reads or arm.real or _has_values(arm) for arm in atom.args[1:])


def _has_values(expr: Expr) -> bool:
    return any(atom.kind == "value" or _chooses_data(atom) for atom in expr.atoms)


def cases(expr: Expr, guard: Cond) -> Iterator[tuple[Cond, Expr]]:
    """The non-zero values of `expr`, each with its condition, branching wherever an index chooses data."""
    pending, count = [(guard, expr)], 0
    while pending:
        guard, expr = pending.pop()
        if guard is FALSE or expr is ZERO:
            continue
        if (count := count + 1) > _MOST_CASES:
            raise TooManyCases
        test = next((atom.args[0] for atom in expr.atoms if _chooses_data(atom)), None)
        if test is None:
            yield guard, expr
            continue
        alike = [atom for atom in expr.atoms if atom.kind == "ite" and atom.args[0] is test]
        for arm, cond in ((2, negate(test)), (1, test)):
            pending.append(
                (all_of([guard, cond]), substitute(expr, {atom: atom.args[arm] for atom in alike}))
            )


def _by_factors(summand: Summand) -> Iterator[Summand]:
    """One summand for each product of elements in it."""
    elements = {atom for atom in summand.body.atoms if atom.kind == "value"} if summand.box else set()
    for factors, weight in split_by(summand.body, elements).items():
        yield summand._replace(body=weight * product(map(lift, factors)))


def points_of(box: Sequence[Atom]) -> list[dict[Atom, Expr]] | None:
    """In the order of the loops. None unless they are few."""
    extents = [variable.args[0].value for variable in box]
    if None in extents or math.prod(extents) > MOST_WRITTEN_OUT:
        return None
    return [
        dict(zip(box, map(lift, point), strict=True)) for point in itertools.product(*map(range, extents))
    ]


def located(keyed: Keyed, box: Sequence[Atom], guard: Cond, key: Sequence[Expr]) -> tuple[Cond, Substitution]:
    """The condition that the point found for `key` is one of the box's and has that key; and the move to it."""
    at_key = Substitution(dict(zip(keyed.unknowns, key, strict=True)))
    point = {variable: at_key(keyed.point[variable]) for variable in box}
    move = Substitution(point)
    inside = (below(formula, variable.args[0]) for variable, formula in point.items())
    same = (eq(move(own), index) for own, index in zip(keyed.key, key, strict=True))
    return all_of([*inside, move(guard), *same]), move


class Sums:
    """Compares two `Linear` forms of that sort, where `guard` holds."""

    def __init__(self, comparison: Comparison, ring: Ring, sort: Sort, guard: Cond) -> None:
        self._comparison, self._ring, self._sort, self._guard = comparison, ring, sort, guard
        self._comparisons = itertools.count()

    def equal(self, source: Linear, target: Linear) -> bool:
        comparison = self._comparison
        is_long = any(summand.box for summand in source.summands)
        if (
            self._sort.is_float
            and (source.summands or target.summands)
            and (not covers(target.format, source.format) or target.narrow_adds > max(1, source.narrow_adds))
        ):
            return comparison.prove(Goal(Claim.ACCUMULATOR, FALSE, self._guard))
        # A term of a long sum must not pass for a bias that is added in a narrower format.
        may_regroup = not (is_long and target.has_narrow_bias)
        # Two long sums that do not pair off seldom agree term by term.
        may_regroup = may_regroup and not (
            comparison.is_guessing and any(each.box for each in target.summands)
        )
        try:
            parts = [(sign, each) for sign, side in ((1, source), (-1, target)) for each in self._split(side)]
            rest = source.rest - target.rest
            has_constants = any(
                atom.reads and not sources_in(atom) for _, s in parts for atom in s.body.atoms
            )
            pieces = [(sign, piece) for sign, summand in parts for piece in _by_factors(summand)]
            attempts = [
                lambda: self._paired(parts, rest, True),
                lambda: len(pieces) > len(parts) and self._paired(pieces, rest, True),
                lambda: has_constants and self._paired(parts, rest, False),
                lambda: may_regroup and is_long and self._written_out(parts, rest),
                lambda: not is_long and self._written_out(parts, rest),
            ]
            return any(map(comparison.attempt, attempts))
        except TooManyCases:
            return comparison.prove(Goal(Claim.FEW_CASES, FALSE, self._guard))

    @staticmethod
    def _split(side: Linear) -> Iterator[Summand]:
        return (Summand(s.box, *case) for s in side.summands for case in cases(s.body, s.guard))

    def _written_out(self, parts: Sequence[tuple[int, Summand]], rest: Expr) -> bool:
        if not any(summand.box for _, summand in parts):
            return False
        for sign, summand in parts:
            points = points_of(summand.box)
            if points is None:
                return False
            terms = (substitute(ite(summand.guard, summand.body, 0), point) for point in points)
            rest += total(terms) * sign
        return self._vanishes(rest, self._guard, Claim.WRITTEN_OUT)

    def _paired(self, parts: Sequence[tuple[int, Summand]], rest: Expr, by_constants: bool) -> bool:
        groups: dict[object, list[tuple[int, Summand, Keyed]]] = {}
        bound = {variable for _, summand in parts for variable in summand.box}
        for sign, summand in parts:
            keyed = self._comparison.guesses.keyed(summand.box, summand.body, by_constants)
            # The way back must depend on the key alone.
            assert all(bound.isdisjoint(formula.variables) for formula in keyed.point.values())
            groups.setdefault(keyed.group, []).append((sign, summand, keyed))
        boxed = [group for group in groups.values() if any(summand.box for _, summand, _ in group)]
        single = (row for group in groups.values() if not any(s.box for _, s, _ in group) for row in group)
        rest += total(ite(summand.guard, summand.body, 0) * sign for sign, summand, _ in single)
        return self._vanishes(rest, self._guard, Claim.SAME_ELEMENT) and all(
            self._balanced(group[position], group[:position] + group[position + 1 :])
            for group in boxed
            for position in range(len(group))
        )

    def _balanced(
        self, own: tuple[int, Summand, Keyed], others: Sequence[tuple[int, Summand, Keyed]]
    ) -> bool:
        """At each point of `own`, the terms with that key cancel, and it is the only one of its own there."""
        sign, summand, keyed = own
        name, once = (
            (Claim.SOURCE_TERMS, Claim.SOURCE_ONCE) if sign > 0 else (Claim.TARGET_TERMS, Claim.TARGET_ONCE)
        )
        guard, partners = all_of([self._guard, summand.guard]), []
        for other_sign, other, other_keyed in others:
            occurs, move = located(other_keyed, other.box, other.guard, keyed.key)
            partners.append((occurs, move(other.body) * other_sign))

        def cancels(balance: Expr, guard: Cond, position: int) -> bool:
            if position == len(partners):
                return self._vanishes(balance, guard, name)
            occurs, body = partners[position]
            ways = [(occurs, balance + body), (negate(occurs), balance)]
            for way, value in ways:
                if self._comparison.holds(way, guard, name):
                    return cancels(value, all_of([guard, way]), position + 1)
            return all(cancels(value, all_of([guard, way]), position + 1) for way, value in reversed(ways))

        move = located(keyed, summand.box, summand.guard, keyed.key)[1]
        is_found = all_of(eq(move(lift(variable)), lift(variable)) for variable in summand.box)
        return cancels(summand.body * sign, guard, 0) and (
            not others or self._comparison.prove(Goal(once, is_found, guard))
        )

    def _same(self, left: Term, right: Term, guard: Cond) -> bool:
        if next(self._comparisons) > _MOST_COMPARISONS:
            raise TooManyCases
        # Either may be the source's, and an accumulator may only widen.
        pairs = [(left, right), (right, left)] if left.reduces or right.reduces else [(left, right)]
        return all(self._comparison.same(*pair, guard, one_zero=True) for pair in pairs)

    def _named(self, expr: Expr, guard: Cond) -> Expr:
        """`expr`, in which factors that are proved equal are one atom."""
        comparison, names, known = self._comparison, {}, list[Term]()
        for atom in expr.atoms:
            if atom.kind != "value":
                continue
            node = comparison.simplify(atom.args[0])
            if node.kind is Kind.CONSTANT and (node.number != 0 or not node.sort.is_float):
                names[atom] = self._ring.leaf(node)
                continue
            alike = (k for k in known if k.sort is node.sort and sources_in(k) == sources_in(node))
            first = next((k for k in alike if self._same(k, node, guard)), node)
            known += [node] * (first is node)
            names[atom] = value_of(first)
        return with_signs_reduced(substitute(expr, names))

    def _vanishes(self, expr: Expr, guard: Cond, name: Claim) -> bool:
        """Whatever the elements in it are."""
        goals = []
        for case, value in cases(expr, guard):
            value = self._named(with_signs_reduced(value), case)
            for weight in split_by(
                value, {a for a in value.atoms if a.kind == "value" or a is MINUS}
            ).values():
                weight *= math.lcm(*(c.denominator for _, c in weight.terms))
                if not self._sort.is_float and not self._comparison.holds(eq(weight, 0), case, name):
                    weight = wrap(weight, self._sort.bits)
                goals.append(Goal(name, eq(weight, 0), case))
                if not self._comparison.prove(goals[-1]):
                    return False
        return bool(goals) or self._comparison.prove(Goal(name, negate(FALSE)))
