"""Tactics for the two-way choices of ops: the sign of a zero, and when a bias is added."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from tosa_verify.kernel import choices, equality
from tosa_verify.kernel.statements import Equal
from tosa_verify.scalar.terms import NO, YES, Freedom, Kind, Open, Term, freedoms_in, subterms
from tosa_verify.scalar.zeros import tells_zeros_apart
from tosa_verify.search.tactics import Proved, Rewriting, Tactics, source_side
from tosa_verify.symbolic.terms import CHOOSES, OPEN_ZEROS

# A tactic that is ready to run. It takes the name of the obligation.
Step = Callable[[str], Proved | None]


def _flags(nodes: Iterable[Term], what: Open) -> list[Term]:
    return [node for node in nodes if node.kind is Kind.CHOICE and node.data.what is what]


def late_biases(nodes: Iterable[Term]) -> list[Term]:
    return _flags(nodes, Open.LATE_BIAS)


def _unshared_flags(goal: Equal, what: Open) -> tuple[list[Term], list[Term]]:
    in_source, in_target = (_flags(subterms(side), what) for side in (source_side(goal), [goal.target]))
    return [flag for flag in in_source if flag not in in_target], [
        flag for flag in in_target if flag not in in_source
    ]


def _choosing(tactics: Tactics, goal: Equal, values: Sequence[tuple[Term, Term]], name: str) -> Proved | None:
    rewriting = Rewriting(tactics, goal)
    chosen = [tactics.attempt(choices.chosen_flag, flag, value, goal.known) for flag, value in values]
    if not rewriting.use(list(filter(None, chosen))):
        return None
    return rewriting.closed_by(tactics.prove(rewriting.goal, name))


def _with_ieee_zeros(tactics: Tactics, goal: Equal, freedoms: frozenset[Freedom], name: str) -> Proved | None:
    rest = tactics.prove(choices.with_plain_zeros(tactics.context, goal, freedoms), name)
    return rest and tactics.attempt(choices.ieee_zeros, goal, freedoms, rest)


def _with_own_zeros(tactics: Tactics, goal: Equal, freedoms: frozenset[Freedom], name: str) -> Proved | None:
    """The signs of IEEE 754, or else +0 or -0 throughout, as a target that folds a zero to a constant has it."""
    if proof := _with_ieee_zeros(tactics, goal, freedoms, name):
        return proof
    if tactics.is_guessing or goal.source.reduces or not tells_zeros_apart([goal.source]):
        return None
    flags = [flag for flag in _unshared_flags(goal, Open.ZERO_SIGN)[0] if tactics.may_choose(flag.data)]
    failed = len(tactics.failed)
    proofs = (_choosing(tactics, goal, [(flag, sign) for flag in flags], name) for sign in (NO, YES))
    proof = next(filter(None, proofs), None) if flags else None
    del tactics.failed[failed:]  # a counterexample is sought with the signs of IEEE 754
    return proof


def _ignoring_signs(tactics: Tactics, goal: Equal, name: str) -> Proved | None:
    rest = tactics.prove(equality.with_zero_signs_dropped(tactics.context, goal), name)
    return rest and tactics.attempt(equality.ignoring_zero_signs, goal, rest)


def for_zero_signs(tactics: Tactics, goal: Equal) -> Step | None:
    """The step that settles the zeros whose sign an op leaves open, if there are any.

    If only the source has such zeros, it gives them the signs of IEEE 754. If the target has some too, the signs are
    ignored where the goal allows that. Where it does not, the source chooses the same signs as the target.
    """
    if not any(node.holds & OPEN_ZEROS for node in (*source_side(goal), goal.target)):
        return None
    in_source, in_target = (
        {freedom for node in side for freedom in freedoms_in(node) if freedom.what is Open.ZERO_SIGN}
        for side in (source_side(goal), [goal.target])
    )
    free = frozenset(each for each in in_source - in_target if tactics.may_choose(each, choices.IEEE_ZEROS))
    can_be_exact = in_target <= in_source and free == in_source - in_target and bool(free)
    if (
        not can_be_exact
        and goal.up_to_zero_sign
        and equality.with_zero_signs_dropped(tactics.context, goal) != goal
    ):
        return partial(_ignoring_signs, tactics, goal)
    flags, others = _unshared_flags(goal, Open.ZERO_SIGN)
    followed = [
        (flag, other) for flag, other in zip(flags, others, strict=False) if tactics.may_choose(flag.data)
    ]
    if followed and not in_target <= in_source:
        return partial(_choosing, tactics, goal, followed)
    if free and choices.with_plain_zeros(tactics.context, goal, free) != goal._replace(guard=goal.known):
        return partial(_with_own_zeros, tactics, goal, free)
    return None


def for_late_biases(tactics: Tactics, goal: Equal) -> Step | None:
    """The step that says when a convolution of the source adds its bias: as the target's does, or early, or late."""
    if not any(node.holds & CHOOSES for node in source_side(goal)):
        return None
    flags, others = _unshared_flags(goal, Open.LATE_BIAS)
    flag = next((each for each in flags if tactics.may_choose(each.data)), None)
    if flag is None:
        return None

    def step(name: str) -> Proved | None:
        proofs = (_choosing(tactics, goal, [(flag, value)], name) for value in (*others[:2], NO, YES))
        return next(filter(None, proofs), None)

    return step
