"""Proves claims about terms in which every read, reduction and unknown function is a variable.

What both programs compute is replaced by a variable first. That only makes a claim harder, and mostly
leaves a small one.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import reduce

import numpy as np

from tosa_verify.kernel.goals import Goal
from tosa_verify.scalar import build
from tosa_verify.scalar.grounding import Grounding
from tosa_verify.scalar.ranges import span
from tosa_verify.scalar.ring import FLOAT_ARITHMETIC
from tosa_verify.scalar.sampling import SAMPLES, evaluated, sampled, variables_of
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import BOOL, OPAQUE, YES, Kind, Term, replacing, subterms, term, variable
from tosa_verify.scalar.undefined import conjuncts
from tosa_verify.smt.scalars import FULL_EFFORT, GUESS_EFFORT, Answer, satisfy
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.logic import all_of, eq
from tosa_verify.symbolic.terms import FALSE, Cond, lift

_HARD = FLOAT_ARITHMETIC | {
    Kind.MUL,
    Kind.SDIV,
    Kind.UDIV,
    Kind.SREM,
    Kind.UREM,
    Kind.FLOORDIV,
    Kind.FUNCTION,
}
_BLIND_TO_ZEROS = ("cos", "erf", "exp", "log", "sin", "sqrt", "tanh")
# Terms that differ in a hard operation, or in more than this many, are compared piece by piece.
_FEW_OPERATIONS = 24
# The solver is told the elements of constants, up to this many in all.
_MOST_LISTED = 600


def alike(left: Term, right: Term, one_zero: bool) -> Term:
    identical = term(Kind.EQ, BOOL, (left, right))
    return build.or_(identical, build.equal(left, right)) if one_zero and left.sort.is_float else identical


def _tells_zeros_apart(node: Term) -> bool:
    if node.kind is Kind.FUNCTION:
        return node.data not in _BLIND_TO_ZEROS
    return (
        node.kind in (Kind.FDIV, Kind.EQ) and node.args[1].sort.is_float and node.args[1].number in (None, 0)
    )


class Scalars:
    """One question's `given` conditions, and the `conds` that hold of the parameters and indices."""

    def __init__(
        self,
        solver: Solver,
        simplify: Simplifier,
        given: Sequence[Term],
        conds: Sequence[Cond],
        *,
        briefly: bool,
    ) -> None:
        self._effort = GUESS_EFFORT if briefly else FULL_EFFORT
        self._solver, self._simplify, self._given, self._conds = solver, simplify, given, conds
        self._inputs = {fact: set(variables_of([fact])) for fact in given}
        self.failure = Goal("", FALSE)

    def _known(self, node: Term, name: Term) -> Iterator[Term]:
        """What the shape of `node` says of the variable that names it."""
        if node.sort.is_float:
            if self._simplify.is_finite(node):
                yield build.is_finite(name)
        elif span(node) != node.sort.limits:
            yield build.between(span(node)[0], name, span(node)[1])

    def _abstractly(self, claim: Term, hidden: Collection[Term], name: str, effort: int) -> bool:
        leaves = [n for n in subterms([claim], hidden.__contains__) if n in hidden or n.kind in OPAQUE]
        names = {
            n: variable(f"shared {i}", n.sort) for i, n in enumerate(leaves) if n.kind is not Kind.CONSTANT
        }
        rename, inputs = replacing(names), set(variables_of([claim]))
        renamed = (rename(fact) for fact, used in self._inputs.items() if used <= inputs)
        facts = [fact for fact in renamed if set(variables_of([fact])) <= set(names.values())]
        facts += [fact for node, each in names.items() for fact in self._known(node, each)]
        return satisfy(self._solver, [build.not_(rename(claim)), *facts], name, effort).status == "unsat"

    def _fully(self, claim: Term, name: str, most_listed: int = 0) -> Answer:
        grounding = Grounding(most_listed)
        negated, *pending = grounding.terms([build.not_(claim), *self._given])
        pending += [fact for fact in map(grounding.condition, self._conds) if fact is not None]
        pending += grounding.facts
        conds, reached, inputs = (
            [negated],
            set(variables_of([negated])),
            {f: variables_of([f]) for f in pending},
        )
        while fresh := [fact for fact, used in inputs.items() if not used or not reached.isdisjoint(used)]:
            conds += fresh
            reached.update(*map(inputs.pop, fresh))
        conds += [fact for leaf in variables_of(conds) for fact in self._known(leaf, leaf)]
        answer = satisfy(self._solver, conds, name, self._effort)
        sizes = [
            v.data.values.size for v in answer.values if v.kind is Kind.READ and v.data.values is not None
        ]
        if (
            not most_listed
            and not claim.reduces
            and self._effort == FULL_EFFORT
            and 0 < sum(sizes) <= _MOST_LISTED
            and len(sizes) <= 4
        ):
            return self._fully(claim, name, _MOST_LISTED)
        chosen = [
            (a, answer.values[v]) for a, v in grounding.atoms.items() if v in answer.values and not a.reads
        ]
        self.failure = Goal(name, FALSE, all_of(eq(lift(a), int(n)) for a, n in chosen), answer.values)
        return answer

    def _hidings(self, claim: Term, shared: Collection[Term]) -> list[set[Term]]:
        inner = {node for node in subterms([claim]) if node in shared and node.kind not in OPAQUE}
        hard = {node for node in inner if node.kind in _HARD}
        return [inner, hard] if inner != hard else [inner]

    def proves(self, claim: Term, shared: Collection[Term], name: str) -> bool:
        """`shared` are the terms that both programs compute."""

        def proved(part: Term) -> bool:
            tries = (self._abstractly(part, h, name, self._effort) for h in self._hidings(part, shared) if h)
            return part in self._inputs or any(tries) or self._fully(part, name).status == "unsat"

        return all(map(proved, conjuncts(claim)))

    def equal(self, source: Term, target: Term, one_zero: bool, name: str) -> bool:
        ours = set(subterms([source]))
        own = ours.symmetric_difference(subterms([target]))
        if len(own) > _FEW_OPERATIONS or any(node.kind in _HARD for node in own):
            target = self._swept(source, target, one_zero, name)
        shared = ours.intersection(subterms([target]))
        return self.proves(YES if source is target else alike(source, target, one_zero), shared, name)

    def fingerprints(self, roots: Sequence[Term], one_zero: bool = False) -> dict[Term, bytes]:
        """The values of each term on samples that meet what is given."""
        everything = [*roots, *self._given]
        values = evaluated(everything, sampled(variables_of(everything)))
        met = reduce(np.logical_and, (values[fact] != 0 for fact in self._given), np.ones(SAMPLES, np.bool_))
        found = {}
        for node in subterms(roots):
            column = np.broadcast_to(values[node], (SAMPLES,))[met]
            if node.sort.is_float:
                column = np.where(column != column, np.nan, column + 0.0 if one_zero else column)
            if node.sort is not BOOL and len(set(column.tolist())) > 2:
                found[node] = node.sort.name.encode() + column.tobytes()
        return found

    def _swept(self, source: Term, target: Term, one_zero: bool, name: str) -> Term:
        """`target`, in which each term that is proved equal to one of the source's has become that one."""
        one_zero = one_zero and not any(map(_tells_zeros_apart, subterms([source, target])))
        prints, ours = self.fingerprints([source, target], one_zero), subterms([source])
        shared: set[Term] = set()
        known, rivals, merged = (
            set(ours),
            {prints[n]: n for n in reversed(ours) if n in prints},
            dict[Term, Term](),
        )
        for node in subterms([target]):
            now = (
                node
                if node.kind in OPAQUE
                else self._simplify(node.with_children(tuple(merged[a] for a in node.args)))
            )
            rival = rivals.get(prints.get(node, b""))
            if rival is not None and now not in known and node is not target:
                claim = alike(rival, now, one_zero)
                if self._abstractly(claim, shared - {now}, name, GUESS_EFFORT):
                    now = rival
            merged[node] = now
            if now in known:
                shared.add(now)
        return merged[target]
