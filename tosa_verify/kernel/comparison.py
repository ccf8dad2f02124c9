"""Shows that two terms are equal.

Each step makes the target more like the source: a read, a constant or a reduction that is proved equal to one
of the source's is replaced by it. What is left goes to the solver for scalars, if need be case by case.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tosa_verify.kernel import constants, reductions
from tosa_verify.kernel.goals import Claim, Excused, Goal, Guesses, Reliance
from tosa_verify.kernel.scalars import Scalars
from tosa_verify.scalar.indexing import value_of
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import NO, YES, Kind, Term, sources_in, subterms
from tosa_verify.scalar.undefined import conjuncts
from tosa_verify.smt.facts import Facts
from tosa_verify.symbolic import logic
from tosa_verify.symbolic.logic import all_of, eq, implies, negate
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import FALSE, TRUE, VARIES, Atom, Cond, Expr, Node

Step = str | Reliance | Excused
_MOST_CASES = 50_000
_ELEMENTS = {Kind.READ, Kind.CONSTANT}


class Question(NamedTuple):
    """Are `source` and `target` equal, where `guard` and all that is `given` hold?

    A `source` of YES asks whether a condition follows from what is given.
    """

    source: Term
    target: Term
    guard: Cond
    given: tuple[Term, ...]
    one_zero: bool
    name: str

    @property
    def ours(self) -> Sequence[Term]:
        return self.given if self.source is YES else (self.source,)

    def shared(self) -> set[Term]:
        return set(subterms(self.ours)).intersection(subterms([self.target]))


def _values_in(node: Node) -> Iterator[Atom]:
    """The elements that serve as indices in it."""
    for child in node.children():
        if isinstance(child, Atom) and child.kind == "value":
            yield child
        elif child.reads:
            yield from _values_in(child)


def _arm(node: Term, test: Term, value: Term) -> Term:
    return node.args[1 if value is YES else 2] if node.kind is Kind.SELECT and node.args[0] is test else node


class Comparison:
    """`steps` lists what the proofs so far used, and `failed` the goals that were not shown.

    `wrapping` has the excuses that the target's terms need, since they may overflow.
    """

    def __init__(self, facts: Facts, simplify: Simplifier, guesses: Guesses, *, real: bool) -> None:
        self.facts, self.simplify, self.guesses, self.real = facts, simplify, guesses, real
        self.steps: list[Step] = []
        self.failed: list[Goal] = []
        self.wrapping: dict[Term, set[Excused]] = {}
        self.is_guessing = False  # the solver then gives up early
        self.names = itertools.count()
        self._cases = itertools.count()
        self._answers: dict[Question, list[Step] | None] = {}

    def holds(self, cond: Cond, guard: Cond, name: str) -> bool:
        return self.facts.solver.proves(cond, self.facts.conds, guard, name)

    def prove(self, goal: Goal) -> bool:
        proved = self.holds(goal.claim, goal.guard, goal.name)
        self.steps += [goal.name] * proved
        self.failed += [goal] * (not proved)
        return proved

    def attempt(self, proof: Callable[[], bool]) -> bool:
        """A proof that fails leaves no steps behind."""
        before = len(self.steps)
        proved = proof()
        if not proved:
            del self.steps[before:]
        return proved

    def same(self, left: Term, right: Term, guard: Cond, *, one_zero: bool = False) -> bool:
        return self.answer(Question(left, right, guard, (), one_zero, Claim.SAME_ELEMENT))

    def follows(self, claim: Term, given: Collection[Term], name: str) -> bool:
        def proved(part: Term) -> bool:
            read = sources_in(part)
            read = read.union(*(each for each in map(sources_in, given) if not read.isdisjoint(each)))
            related = (
                fact for fact in given if not sources_in(fact) or not read.isdisjoint(sources_in(fact))
            )
            return part in given or self.answer(Question(YES, part, TRUE, tuple(related), False, name))

        return all(map(proved, conjuncts(claim)))

    def answer(self, question: Question) -> bool:
        if question.source is question.target or NO in question.given:
            return True
        self.facts.solver.check_time()
        if question not in self._answers:
            before = len(self.steps)
            self._answers[question] = (
                self.steps[before:] if self.attempt(lambda: self._decide(question)) else None
            )
            del self.steps[before:]
        steps = self._answers[question]
        if steps is None and self.is_guessing:
            del self._answers[question]
        self.steps += steps or ()
        return steps is not None

    def rewritten(self, question: Question, equalities: Mapping[Term, Term]) -> Question:
        if not equalities:
            return question
        rewrite = self.simplify.replacing(equalities)
        for node, excuses in list(self.wrapping.items()):
            self.wrapping.setdefault(rewrite(node), set()).update(excuses)
        given = tuple(part for fact in question.given for part in conjuncts(rewrite(fact)))
        return question._replace(
            source=rewrite(question.source), target=rewrite(question.target), given=given
        )

    def aligned(self, question: Question) -> Question:
        """The question, with all that is proved equal on both sides made one term."""
        question = self.rewritten(question, dict(self._equal_leaves(question)))
        if question.source is not question.target:
            found = constants.equalities(question.ours, question.target, question.shared(), question.guard)
            question = self.rewritten(question, dict(found))
        while question.source is not question.target and (pair := reductions.matched(self, question)):
            before, question = question, self.rewritten(question, dict([pair]))
            if question == before:
                break
        return question

    def _decide(self, question: Question) -> bool:
        tests = [fact.args[0] for fact in question.given if fact.kind is Kind.TEST]
        question = question._replace(guard=all_of([question.guard, *tests]))
        if question.source is YES and question.target.kind is Kind.TEST and not question.target.reads:
            return self.prove(Goal(question.name, question.target.args[0], question.guard))
        for side in (question.source, question.target):
            if side.kind is Kind.SELECT and side.args[0].kind is Kind.TEST:
                return self._by_cases(question, side.args[0], at_top=True)
        if question.source is not YES and {question.source.kind, question.target.kind} <= _ELEMENTS:
            return self._same_elements(question)
        question = self.aligned(question)
        source, target, guard = question[:3]
        if source is target or (target in question.given and source is YES) or self._as_scalars(question):
            return True
        if self._same_constants(question):
            return True
        shared = question.shared()
        if simpler := dict(reductions.reshaped(self, question, shared)):
            return self.answer(self.rewritten(question, simpler))
        tests = [node for node in subterms([source, target], shared.__contains__) if node.kind is Kind.TEST]
        if tests:
            return self._by_cases(question, min(tests, key=shared.__contains__))
        return guard is not TRUE and self.holds(FALSE, guard, question.name)

    def _same_elements(self, question: Question) -> bool:
        """Each side is one element or a number."""
        source, target, guard = question[:3]
        if (
            source.kind is target.kind is Kind.READ
            and source.data == target.data
            and self._same_leaf(source, target, guard)
        ):
            return True
        if not (source.holds | target.holds) & VARIES:
            return self._same_constants(question) or self.prove(Goal(question.name, FALSE, guard))
        may_be_tied = question.given or any(cond.reads for cond in (guard, *self.facts.conds))
        return bool(may_be_tied and self._as_scalars(question)) or self.prove(
            Goal(question.name, FALSE, guard)
        )

    def _same_constants(self, question: Question) -> bool:
        if constants.same_constants(*question[:3]):
            return True
        proved = question.one_zero and constants.same_constants(*question[:3], one_zero=True)
        self.steps += [Reliance.ONE_ZERO] * proved
        return proved

    def _as_scalars(self, question: Question) -> bool:
        source, target, guard, _, one_zero, name = question
        scalars = self.scalars(question)
        if source is YES:
            proved = scalars.proves(target, question.shared(), name)
        elif not (proved := scalars.equal(source, target, False, name)) and one_zero and source.sort.is_float:
            proved = scalars.equal(source, target, True, name)
            self.steps += [Reliance.ONE_ZERO] * proved
        if not proved:
            self.failed.append(scalars.failure._replace(guard=all_of([guard, scalars.failure.guard])))
        return proved

    def scalars(self, question: Question) -> Scalars:
        conds = [*self.facts.conds, *logic.conjuncts(question.guard)]
        return Scalars(self.facts.solver, self.simplify, question.given, conds, briefly=self.is_guessing)

    def _by_cases(self, question: Question, test: Term, *, at_top: bool = False) -> bool:
        """`at_top` only takes the arm of a side that begins with the test, which costs nothing however large it is."""
        if next(self._cases) > _MOST_CASES:
            return self.prove(Goal(Claim.FEW_CASES, FALSE, question.guard))
        (cond,) = test.args
        for way, value in ((cond, YES), (negate(cond), NO)):
            if not self.holds(negate(way), question.guard, question.name):
                if at_top:
                    arms = (_arm(side, test, value) for side in question[:2])
                    case = Question(next(arms), next(arms), *question[2:])
                else:
                    case = self.rewritten(question, {test: value})
                if not self.answer(case._replace(guard=all_of([question.guard, way]))):
                    return False
        return True

    def _equal_leaves(self, question: Question) -> Iterator[tuple[Term, Term]]:
        ours: dict[object, list[Term]] = {}
        known, theirs = subterms(question.ours), dict.fromkeys(subterms([question.target]))
        for node in sorted(known, key=theirs.__contains__):
            ours.setdefault((node.kind, node.sort, node.kind is Kind.READ and node.data), []).append(node)
        for node in itertools.filterfalse(set(known).__contains__, theirs):
            if node.kind in (Kind.READ, Kind.FORMULA, Kind.TEST, Kind.FOLD):
                rivals = ours.get((node.kind, node.sort, node.kind is Kind.READ and node.data), [])
                twin = next((rival for rival in rivals if self._same_leaf(rival, node, question.guard)), None)
                if twin is not None:
                    yield node, twin

    def _same_leaf(self, ours: Term, theirs: Term, guard: Cond) -> bool:
        if ours.kind is Kind.FOLD:
            return self.attempt(lambda: reductions.same_fold(self, ours, theirs, guard))
        if any(arg.reads for arg in theirs.args):
            known, equal = dict.fromkeys(_values_in(ours)), dict[Atom, Expr]()
            for atom in (atom for atom in _values_in(theirs) if atom not in known):
                alike = (k.args[0] for k in known if k.args[0].sort is atom.args[0].sort)
                twin = next((k for k in alike if self.same(k, self.simplify(atom.args[0]), guard)), None)
                equal |= {} if twin is None else {atom: value_of(twin)}
            theirs = substitute(theirs, equal)
        if ours.kind is Kind.TEST:
            claim = all_of([implies(ours.args[0], theirs.args[0]), implies(theirs.args[0], ours.args[0])])
        else:
            claim = all_of(eq(a, b) for a, b in zip(ours.args, theirs.args, strict=True) if a is not b)
        return ours is theirs or self.prove(Goal(Claim.SAME_INDEX, claim, guard))
