"""What all tactics share. A tactic looks for a proof, and hands each step to a rule of the kernel.

Nothing here is trusted. A tactic that guesses wrong gets no judgement, and returns None.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec, TypeVar

from tosa_verify.kernel import equality
from tosa_verify.kernel.context import Context, is_of_source
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Goal, Judgement, Rejected
from tosa_verify.kernel.statements import Chosen, Claim, Equal
from tosa_verify.scalar.terms import YES, Freedom, Term, freedoms_in, subterms
from tosa_verify.symbolic.terms import Cond

Proved = Judgement[Equal]
Arguments = ParamSpec("Arguments")
Made = TypeVar("Made")


def source_side(goal: Equal) -> Sequence[Term]:
    """The terms of the source. For a condition, these are the facts that it is to follow from."""
    return goal.given if goal.source is YES else (goal.source,)


def shared_terms(goal: Equal) -> set[Term]:
    return set(subterms(source_side(goal))).intersection(subterms([goal.target]))


class Tactics:
    """The state that all tactics share.

    `failed` collects the goals that were not proved, as hints for a counterexample. `reader` is the reader that gave
    the terms in hand. `chosen` has the choices that the source has made so far, by the number of the op.
    """

    def __init__(self, context: Context) -> None:
        self.context, self.simplify, self.reader = context, context.simplify, Reader(context)
        self.failed: list[Goal] = []
        self.chosen: dict[int, set[Chosen]] = {}
        self.is_guessing = False  # the solver then gives up early
        self._answers: dict[Equal, Proved | None] = {}

    def decide(self, goal: Equal, name: str) -> Proved | None:
        raise NotImplementedError

    def trying(
        self, step: Callable[Arguments, Made], *args: Arguments.args, **named: Arguments.kwargs
    ) -> Made | None:
        """Calls a function of the kernel. If it rejects the step, records the failed goal and returns None."""
        try:
            return step(*args, **named)
        except Rejected as rejected:
            if rejected.goal is not None:
                self.failed.append(rejected.goal)
            return None

    def attempt(
        self,
        rule: Callable[Concatenate[Context, Arguments], Made],
        *args: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Made | None:
        return self.trying(rule, self.context, *args, **named)

    def quietly(
        self,
        rule: Callable[Concatenate[Context, Arguments], Made],
        *args: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Made | None:
        """Like `attempt`, but a failure is not recorded, since it is no hint at a counterexample."""
        try:
            return rule(self.context, *args, **named)
        except Rejected:
            return None

    def prove(self, goal: Equal, name: str = Claim.SAME_ELEMENT) -> Proved | None:
        """Looks for a proof of the goal, and remembers the answer.

        The proof may ignore the sign of a zero only if the goal allows that.
        """
        self.context.facts.solver.check_time()
        if goal not in self._answers:
            self._answers[goal] = None  # in case it is asked again on the way
            try:
                proof = self.decide(goal, name)
            finally:
                del self._answers[goal]
            if proof is not None and proof.statement.up_to_zero_sign and not goal.up_to_zero_sign:
                proof = None
            if proof is None and self.is_guessing:
                return None
            self._answers[goal] = proof
        return self._answers[goal]

    def guess(self, goal: Equal) -> Proved | None:
        """Like `prove`, but the solver gives up early."""
        was_guessing, self.is_guessing = self.is_guessing, True
        try:
            return self.prove(goal)
        finally:
            self.is_guessing = was_guessing

    def same(self, left: Term, right: Term, guard: Cond, *, up_to_zero_sign: bool = False) -> Proved | None:
        """Proves `left = right`, where either term may be the source's.

        Rules let only the first term of a goal make choices, so the two are swapped if just the second has any to
        make.
        """

        def has_choices(node: Term, other: Term) -> bool:
            return any(map(is_of_source, freedoms_in(node) - freedoms_in(other)))

        if not has_choices(right, left) or has_choices(left, right):
            return self.prove(Equal(left, right, guard, (), up_to_zero_sign))
        proof = self.prove(Equal(right, left, guard, (), up_to_zero_sign))
        return proof and self.attempt(equality.symmetric, proof)

    def may_choose(self, freedom: Freedom, way: object = None) -> bool:
        """Whether no earlier choice stops the source from using this freedom.

        Without a `way`, the new choice is for single elements. With one, it is for all elements, in that way.
        """
        earlier = (each for each in self.chosen.get(freedom.order, ()) if each.freedom in (None, freedom))
        return is_of_source(freedom) and all(
            (each.way if each.place is None else None) == way for each in earlier
        )


class Rewriting:
    """A goal that is rewritten step by step. `closed_by` turns a proof of its last form into a proof of its first."""

    def __init__(self, tactics: Tactics, goal: Equal) -> None:
        self._tactics, self.goal = tactics, goal
        self._steps: list[tuple[Equal, Sequence[Proved]]] = []

    @property
    def is_settled(self) -> bool:
        return self.goal.source is self.goal.target

    def use(self, equalities: Sequence[Proved]) -> bool:
        """Rewrites the goal with each equality `a = b`, putting `a` in place of `b`. False if that changes nothing."""
        if not equalities:
            return False
        replacements = {each.statement.target: each.statement.source for each in equalities}
        goal = equality.rewritten(self._tactics.context, self.goal, replacements)
        if (goal.source, goal.target, goal.given) == (self.goal.source, self.goal.target, self.goal.given):
            return False
        self._steps.append((self.goal, equalities))
        self.goal = goal
        return True

    def closed_by(self, proof: Proved | None) -> Proved | None:
        for goal, equalities in reversed(self._steps):
            proof = proof and self._tactics.attempt(equality.by_rewriting, goal, equalities, proof)
        return proof
