"""Looks for a proof that two terms are equal.

Each step makes the two terms more alike. If a read, a constant or a reduction on one side is proved equal to one on
the other side, it is replaced by that one. What is left goes to the solver for scalars, case by case if need be.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tosa_verify.kernel import equality
from tosa_verify.kernel.constants import same_constants
from tosa_verify.kernel.rule import Goal
from tosa_verify.kernel.statements import Claim, Equal
from tosa_verify.scalar.terms import NO, OPAQUE, YES, Kind, Term, sources_in, subterms
from tosa_verify.scalar.undefined import conjuncts
from tosa_verify.search import choosing, constants, reductions, scalars
from tosa_verify.search.tactics import Proved, Rewriting, Tactics, shared_terms, source_side
from tosa_verify.symbolic.logic import negate
from tosa_verify.symbolic.terms import FALSE, TRUE, VARIES, Atom, Cond, Node

_MOST_CASES = 50_000
_ELEMENTS = {Kind.READ, Kind.CONSTANT}
_MATCHED_BY_PLACE = (Kind.READ, Kind.FORMULA, Kind.TEST, Kind.FOLD, Kind.CHOICE)


def _used_as_indices(node: Node) -> Iterator[Term]:
    for child in node.children():
        if isinstance(child, Atom) and child.kind == "value":
            yield child.args[0]
        elif child.reads:
            yield from _used_as_indices(child)


def _tensor_or_op(node: Term) -> object:
    """What two leaves must share if they are to be compared by their indices."""
    return node.kind, node.sort, None if node.kind is Kind.FOLD else node.data


def _chooses_a_later_sum(target: Term) -> Term | None:
    """The test for whether a loop adds to an element that an earlier loop may have made, as after peeling.

    The source's sum can take only one value, so it must not be matched with either before the cases are told apart.
    """
    for node in subterms([target], lambda each: each.kind in OPAQUE) if target.reduces else ():
        if node.chooses_by_index and node.sort.is_float:
            condition, later, earlier = node.args
            if later.kind is Kind.OPEN and earlier.reduces and earlier in later.args[0].args[1:2]:
                return condition  # type: ignore[no-any-return]
    return None


class Comparison(Tactics):
    _cases = 0

    def follows(self, goal: Equal, name: str) -> Proved | None:
        """Proves a condition conjunct by conjunct, each from only the given facts that bear on it."""
        proofs = []
        for part in conjuncts(goal.target):
            read = sources_in(part)
            read = read.union(*(each for each in map(sources_in, goal.given) if not read.isdisjoint(each)))
            related = (
                f for f in goal.given if f is part or not sources_in(f) or not read.isdisjoint(sources_in(f))
            )
            proofs.append(self.prove(Equal(YES, part, goal.known, tuple(related)), name))
            if proofs[-1] is None:
                return None
        return self.attempt(equality.conjunction, goal, list(filter(None, proofs)))

    def decide(self, goal: Equal, name: str) -> Proved | None:
        source, target = goal.source, goal.target
        if source is target or NO in goal.given or (source is YES and target in goal.given):
            return self.attempt(equality.identical, goal)
        if source is YES and target.kind is Kind.TEST and not target.reads:
            return self.attempt(equality.by_indices, goal, name)
        if step := choosing.for_zero_signs(self, goal):
            return step(name)
        for side in (source, target):
            if side.chooses_by_index:
                return self._by_cases(goal, side.args[0], name, at_top=True)
        if (condition := _chooses_a_later_sum(target)) is not None:
            return self._by_cases(goal, condition, name)
        if source is not YES and {source.kind, target.kind} <= _ELEMENTS:
            return self._same_elements(goal, name)
        if step := choosing.for_late_biases(self, goal):
            return step(name)
        rewriting = self.aligned(goal)
        return rewriting.closed_by(self._when_aligned(rewriting.goal, name))

    def aligned(self, goal: Equal) -> Rewriting:
        """Rewrites the goal so that reads, constants and reductions that are proved equal become the same term."""
        rewriting = Rewriting(self, goal)
        rewriting.use(list(constants.equalities(self, goal, long_only=True)))
        rewriting.use(list(self._equal_leaves(rewriting.goal)))
        if not rewriting.is_settled:
            rewriting.use(list(constants.equalities(self, rewriting.goal)))
        while not rewriting.is_settled and (found := reductions.matched(self, rewriting.goal)):
            if not rewriting.use([found]):
                break
        return rewriting

    def _when_aligned(self, goal: Equal, name: str) -> Proved | None:
        source, target = goal.source, goal.target
        if source is target or NO in goal.given or (source is YES and target in goal.given):
            return self.attempt(equality.identical, goal)
        if proof := scalars.proved(self, goal, name) or self._same_constants(goal):
            return proof
        rewriting = Rewriting(self, goal)
        if rewriting.use(list(reductions.other_forms(self, goal))):
            return rewriting.closed_by(self.prove(rewriting.goal, name))
        shared = shared_terms(goal)
        nodes = subterms([*source_side(goal), target], shared.__contains__)
        if conditions := [node for node in nodes if node.kind is Kind.TEST] or choosing.late_biases(nodes):
            return self._by_cases(goal, min(conditions, key=shared.__contains__), name)
        return None if goal.known is TRUE else self.quietly(equality.by_indices, goal, name)

    def _same_constants(self, goal: Equal) -> Proved | None:
        is_constant = not (goal.source.holds | goal.target.holds) & VARIES
        return self.quietly(same_constants, goal) if is_constant else None

    def _same_elements(self, goal: Equal, name: str) -> Proved | None:
        """Proves a goal in which each side is just an element of a tensor, or a number."""
        source, target, guard = goal.source, goal.target, goal.known
        if _tensor_or_op(source) == _tensor_or_op(target) and (
            proof := self._same_leaf(source, target, guard)
        ):
            return proof
        if not (source.holds | target.holds) & VARIES:
            proof = self._same_constants(goal)
        else:
            may_be_tied = goal.given or any(cond.reads for cond in (guard, *self.context.facts.conds))
            proof = scalars.proved(self, goal, name) if may_be_tied else None
        return proof or self.attempt(equality.by_indices, goal, name)

    def _by_cases(self, goal: Equal, condition: Term, name: str, *, at_top: bool = False) -> Proved | None:
        self._cases += 1
        if self._cases > _MOST_CASES:
            self.failed.append(Goal(Claim.FEW_CASES, FALSE, goal.known))
            return None
        proofs: list[Proved | None] = []
        for value in (YES, NO):
            if condition.kind is Kind.TEST:
                other = negate(condition.args[0]) if value is YES else condition.args[0]
                if self.context.holds(other, goal.known, name):
                    proofs.append(None)
                    continue
            proofs.append(
                self.prove(equality.case(self.context, goal, condition, value, at_top=at_top), name)
            )
            if proofs[-1] is None:
                return None
        return self.attempt(equality.by_cases, goal, condition, (proofs[0], proofs[1]), at_top=at_top)

    def _equal_leaves(self, goal: Equal) -> Iterator[Proved]:
        rivals: dict[object, list[Term]] = {}
        known, in_target = subterms(source_side(goal)), dict.fromkeys(subterms([goal.target]))
        for node in sorted(known, key=in_target.__contains__):
            if node.kind in _MATCHED_BY_PLACE:
                rivals.setdefault(_tensor_or_op(node), []).append(node)
        for node in itertools.filterfalse(set(known).__contains__, in_target):
            candidates = rivals.get(_tensor_or_op(node), ()) if node.kind in _MATCHED_BY_PLACE else ()
            proofs = (self._same_leaf(rival, node, goal.known) for rival in candidates)
            yield from itertools.islice(filter(None, proofs), 1)

    def _same_leaf(self, old: Term, new: Term, guard: Cond) -> Proved | None:
        if old.kind is Kind.FOLD:
            return reductions.same_fold(self, old, new, guard)
        indices: list[Proved] = []
        if any(arg.reads for arg in new.args):
            known = dict.fromkeys(_used_as_indices(old))
            for index in (each for each in dict.fromkeys(_used_as_indices(new)) if each not in known):
                proofs = (self.same(k, self.simplify(index), guard) for k in known if k.sort is index.sort)
                indices += itertools.islice(filter(None, proofs), 1)
        return self.attempt(equality.same_place, old, new, guard, indices)
