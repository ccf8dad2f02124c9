"""The rules of equality between terms: identity, cases, and replacing equals by equals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tosa_verify.kernel.context import Context
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import Claim, Equal, settles, stated
from tosa_verify.scalar.indexing import value_of
from tosa_verify.scalar.terms import BOOL, NO, YES, Kind, Term
from tosa_verify.scalar.undefined import conjuncts
from tosa_verify.scalar.zeros import reached_by_zero_signs, without_open_zeros
from tosa_verify.symbolic.logic import all_of, eq, implies, negate
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import FALSE, Cond, atoms_in

# The kinds of term whose value is fixed by the tensor or op that they belong to, and by their indices.
_PLACED = (Kind.READ, Kind.FORMULA, Kind.TEST, Kind.CHOICE)


def exact(goal: Equal) -> Equal:
    return goal._replace(up_to_zero_sign=False) if goal.up_to_zero_sign else goal


def as_exact_as(goal: Equal, *proofs: Judgement[Equal] | None) -> Equal:
    """The goal as a conclusion from these proofs. It holds only up to the sign of a zero if any of them does."""
    return goal._replace(up_to_zero_sign=any(proof.statement.up_to_zero_sign for proof in proofs if proof))


@rule
def identical(context: Context, goal: Equal) -> Derivation[Equal]:
    """A term equals itself. A condition holds if it is among the given facts. Any goal holds if NO (false) is given."""
    is_given = NO in goal.given or (goal.source is YES and goal.target in goal.given)
    require(goal.source is goal.target or is_given, "the terms are the same")
    return Derivation(exact(goal))


@rule
def symmetric(context: Context, proof: Judgement[Equal]) -> Derivation[Equal]:
    """If `a = b`, then `b = a`."""
    shown = stated(proof, Equal)
    return Derivation(shown._replace(source=shown.target, target=shown.source))


@rule
def weakened(context: Context, goal: Equal, proof: Judgement[Equal]) -> Derivation[Equal]:
    """What holds under fewer hypotheses holds under more."""
    require(settles(proof, goal), "the premise is of these terms, and assumes no more")
    return Derivation(as_exact_as(goal, proof))


@rule
def by_indices(context: Context, goal: Equal, name: str) -> Derivation[Equal]:
    """A condition on indices holds if the solver proves it. Any other goal holds if its guard can never be met."""
    is_about_indices = goal.source is YES and goal.target.kind is Kind.TEST
    context.require_proved(Goal(name, goal.target.args[0] if is_about_indices else FALSE, goal.known))
    return Derivation(exact(goal), obligations=(name,))


@rule
def same_place(
    context: Context, source: Term, target: Term, guard: Cond, indices: Sequence[Judgement[Equal]] = ()
) -> Derivation[Equal]:
    """Two reads of one tensor are equal if their indices are. So are two index formulas, and two choices of one op.

        x[i + 1 - 1] = x[i]

    An index may itself be read from a tensor, as in a `gather`. Each of `indices` then proves such an element of the
    source equal to its counterpart in the target.
    """
    goal, renamed = Equal(source, target, guard), {}
    for shown in (stated(each, Equal) for each in indices):
        require(shown.assumes_no_more_than(goal), "an equality of indices assumes no more than the goal")
        require(context.has_values([shown.source], goal.variables, guard), "each index variable has a value")
        values = (
            atom
            for atom in atoms_in(target)
            if atom.kind == "value" and context.simplify(atom.args[0]) is shown.target
        )
        renamed.update(dict.fromkeys(values, value_of(shown.source)))
    require(source.kind in _PLACED, "the source is determined by its indices")
    source_kind, target_kind = ((node.kind, node.sort, node.data) for node in (source, target))
    source_index, target_index = source.args, target.args
    require(
        source_kind == target_kind and len(source_index) == len(target_index),
        "both are of the same tensor or op",
    )
    pairs = [(a, substitute(b, renamed)) for a, b in zip(source_index, target_index, strict=True)]
    if source.kind is Kind.TEST:
        ((first, second),) = pairs
        claim = all_of([implies(first, second), implies(second, first)])
    else:
        claim = all_of(eq(a, b) for a, b in pairs if a is not b)
    context.require_proved(Goal(Claim.SAME_INDEX, claim, guard))
    return Derivation(goal, obligations=(Claim.SAME_INDEX,))


def rewritten(context: Context, goal: Equal, replacements: Mapping[Term, Term]) -> Equal:
    """The goal after the `replacements`. Nothing is replaced inside a reduction or an index."""
    rewrite = context.simplify.replacing(replacements)
    given = tuple(part for fact in goal.given for part in conjuncts(rewrite(fact)))
    return Equal(rewrite(goal.source), rewrite(goal.target), goal.known, given, goal.up_to_zero_sign)


@rule
def by_rewriting(
    context: Context, goal: Equal, equalities: Sequence[Judgement[Equal]], rest: Judgement[Equal]
) -> Derivation[Equal]:
    """Equals may replace equals. Given `a = b`, a goal holds if it does with `a` in place of `b`, which `rest`
    proves.

    An equality that holds only up to the sign of a zero may be used only where no op can see that sign. For example,
    it may not be used in the divisor of `1 / b`.
    """
    shown = [stated(each, Equal) for each in equalities]
    replacements = {each.target: each.source for each in shown}
    require(
        all(each.assumes_no_more_than(goal) for each in shown), "each equality assumes no more than the goal"
    )
    sides = (side for each in shown for side in (each.source, each.target))
    require(context.has_values(sides, goal.variables, goal.known), "each index variable has a value")
    require(settles(rest, rewritten(context, goal, replacements)), "the premise is the rewritten goal")
    inexact = {each.target for each in shown if each.up_to_zero_sign}
    roots = (goal.source, goal.target, *goal.given)
    reached = reached_by_zero_signs(roots, inexact, replacements) if inexact else set()
    require(reached is not None, "no op sees the sign of a zero that may have changed")
    is_reached = bool(reached) and not {goal.source, goal.target}.isdisjoint(reached or ())
    return Derivation(goal._replace(up_to_zero_sign=is_reached or rest.statement.up_to_zero_sign))


def case(context: Context, goal: Equal, condition: Term, value: Term, *, at_top: bool = False) -> Equal:
    """The goal in the case that `condition` has the given `value`, YES or NO.

    With `at_top`, the condition is not looked for throughout the terms, which is slow if they are large. Only a side
    of the form `select(condition, a, b)` changes, to `a` or to `b`.
    """

    def arm(side: Term) -> Term:
        is_choice = side.kind is Kind.SELECT and side.args[0] is condition
        return side.args[1 if value is YES else 2] if is_choice else side

    if at_top:
        goal = Equal(arm(goal.source), arm(goal.target), goal.known, goal.given, goal.up_to_zero_sign)
    else:
        goal = rewritten(context, goal, {condition: value})
    if condition.kind is not Kind.TEST:
        return goal
    return goal._replace(
        guard=all_of([goal.guard, condition.args[0] if value is YES else negate(condition.args[0])])
    )


@rule
def by_cases(
    context: Context,
    goal: Equal,
    condition: Term,
    proofs: tuple[Judgement[Equal] | None, Judgement[Equal] | None],
    *,
    at_top: bool = False,
) -> Derivation[Equal]:
    """A goal holds if it does where a condition is true, and where it is false.

    The proof of a case may be None if the solver shows that this case cannot arise.
    """
    require(condition.sort is BOOL, "the cases are those of a condition")
    require(context.has_values([condition], goal.variables, goal.known), "each index variable has a value")
    for value, proof in zip((YES, NO), proofs, strict=True):
        if proof is None:
            is_about_indices = condition.kind is Kind.TEST
            other = (
                FALSE
                if not is_about_indices
                else negate(condition.args[0])
                if value is YES
                else condition.args[0]
            )
            context.require_proved(Goal(Claim.SAME_ELEMENT, other, goal.known))
        else:
            require(
                settles(proof, case(context, goal, condition, value, at_top=at_top)),
                "the premise is that case",
            )
    return Derivation(as_exact_as(goal, *proofs))


@rule
def conjunction(context: Context, goal: Equal, proofs: Sequence[Judgement[Equal]]) -> Derivation[Equal]:
    """A condition follows if each of its conjuncts does."""
    require(goal.source is YES, "the goal is a condition")
    parts = conjuncts(goal.target)
    are_proved = len(proofs) == len(parts) and all(
        settles(proof, goal._replace(target=part)) for part, proof in zip(parts, proofs, strict=True)
    )
    require(are_proved, "there is a premise for each conjunct")
    return Derivation(exact(goal))


def with_zero_signs_dropped(context: Context, goal: Equal) -> Equal:
    source, target = (context.simplify(without_open_zeros(side)) for side in (goal.source, goal.target))
    return goal._replace(source=source, target=target)


@rule
def ignoring_zero_signs(context: Context, goal: Equal, rest: Judgement[Equal]) -> Derivation[Equal]:
    """Some ops, such as `maximum`, may give a zero either sign. That choice may be ignored if no later op can see it.

    The conclusion then holds only up to the sign of a zero.
    """
    require(
        settles(rest, with_zero_signs_dropped(context, goal)), "the premise is the goal without those signs"
    )
    return Derivation(goal._replace(up_to_zero_sign=goal.source.sort.is_float))
