"""Tactics for goals about scalar arithmetic, in which each read, reduction and unknown function is a variable.

Each subterm that both programs compute is first replaced by a variable too. That mostly leaves a small goal.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import reduce

import numpy as np

from tosa_verify.kernel import equality, scalars
from tosa_verify.kernel.statements import Equal
from tosa_verify.scalar.ring import FLOAT_ARITHMETIC
from tosa_verify.scalar.sampling import SAMPLES, evaluated, sampled, variables_of
from tosa_verify.scalar.terms import BOOL, OPAQUE, YES, Kind, Term, subterms
from tosa_verify.scalar.undefined import conjuncts
from tosa_verify.scalar.zeros import tells_zeros_apart
from tosa_verify.search import fixed_point
from tosa_verify.search.tactics import Proved, Rewriting, Tactics, shared_terms
from tosa_verify.smt.scalars import FULL_EFFORT, GUESS_EFFORT

_HARD = FLOAT_ARITHMETIC | {
    Kind.MUL,
    Kind.SDIV,
    Kind.UDIV,
    Kind.SREM,
    Kind.UREM,
    Kind.FLOORDIV,
    Kind.FUNCTION,
}
# Terms that differ in a hard operation, or in more than this many, are compared piece by piece.
_FEW_OPERATIONS = 24
# The solver is told the elements of constants, up to this many in all.
_MOST_LISTED = 600
# Up to this many combinations of values, computing them all is quicker than asking the solver.
_FEW_COMBINATIONS = 1 << 17


def proved(tactics: Tactics, goal: Equal, name: str) -> Proved | None:
    if goal.source is YES:
        shared, proofs = shared_terms(goal), []
        for part in (goal._replace(target=each) for each in conjuncts(goal.target)):
            is_given = part.target in goal.given
            proofs.append(
                tactics.attempt(equality.identical, part)
                if is_given
                else _solved(tactics, part, shared, name)
            )
            if proofs[-1] is None:
                return None
        return tactics.attempt(equality.conjunction, goal, list(filter(None, proofs)))
    before = len(tactics.failed)
    proof = _equal(tactics, equality.exact(goal), name)
    if proof is None and goal.up_to_zero_sign and goal.source.sort.is_float:
        del tactics.failed[before:]  # values that only change the sign of a zero are no hint
        return _equal(tactics, goal, name)
    return proof


def _equal(tactics: Tactics, goal: Equal, name: str) -> Proved | None:
    rewriting = Rewriting(tactics, goal)
    own = set(subterms([goal.source])).symmetric_difference(subterms([goal.target]))
    if len(own) > _FEW_OPERATIONS or any(node.kind in _HARD for node in own):
        if proof := _computed(tactics, goal, shared_terms(goal), name):
            return proof
        _sweep(tactics, rewriting, name)
    goal = rewriting.goal
    if rewriting.is_settled:
        return rewriting.closed_by(tactics.attempt(equality.identical, goal))
    return rewriting.closed_by(_solved(tactics, goal, shared_terms(goal), name))


def _computed(tactics: Tactics, goal: Equal, shared: Collection[Term], name: str) -> Proved | None:
    """By trying every value, where the goal depends on a few small integers, and else by bounding its errors."""
    if not tactics.context.facts.solver.may_enumerate:
        return None
    most = _FEW_COMBINATIONS if tactics.is_guessing or not _reads_a_table(goal) else scalars.MOST_COMBINATIONS
    for hidden in (frozenset[Term](), frozenset(node for node in shared if node.kind not in OPAQUE)):
        if scalars.combinations(goal, hidden)[1] <= most:
            return tactics.quietly(scalars.by_enumeration, goal, hidden, name)
    # Error bounds need the numbers of a real model. A rule leaves its multipliers open, so it goes to the solver.
    return None if tactics.context.problem.is_rule else fixed_point.by_error_bounds(tactics, goal, name)


def _reads_a_table(goal: Equal) -> bool:
    reads = (node for node in subterms([goal.source, goal.target]) if node.kind is Kind.READ)
    return any(node.data.values is not None and any(index.reads for index in node.args) for node in reads)


def _solved(tactics: Tactics, goal: Equal, shared: Collection[Term], name: str) -> Proved | None:
    effort = GUESS_EFFORT if tactics.is_guessing else FULL_EFFORT
    nodes = subterms([goal.source, goal.target])
    is_hard = _reads_a_table(goal) or any(node.kind in _HARD and node not in shared for node in nodes)
    if is_hard and (proof := _computed(tactics, goal, shared, name)):
        return proof
    inner = frozenset(node for node in nodes if node in shared and node.kind not in OPAQUE)
    for hidden in filter(
        None, dict.fromkeys([inner, frozenset(node for node in inner if node.kind in _HARD)])
    ):
        if proof := tactics.quietly(scalars.by_abstraction, goal, hidden, name, effort):
            return proof
    if proof := tactics.attempt(scalars.by_solver, goal, name, effort):
        return proof
    reads = (node for node in tactics.failed[-1].values if node.kind is Kind.READ)
    sizes = [node.data.values.size for node in reads if node.data.values is not None]
    may_list = 0 < sum(sizes) <= _MOST_LISTED and len(sizes) <= 4
    if not may_list or tactics.is_guessing or goal.source.reduces or goal.target.reduces:
        return None
    tactics.failed.pop()  # the solver took the elements of the constants for unknown
    return tactics.attempt(scalars.by_solver, goal, name, effort, _MOST_LISTED)


def fingerprints(roots: Sequence[Term], given: Sequence[Term], *, up_to_zero_sign: bool) -> dict[Term, bytes]:
    """The values of each term on sample inputs that meet the `given` facts.

    Terms with the same fingerprint are probably equal. Conditions, and terms with at most two values, get none.
    """
    everything = [*roots, *given]
    values = evaluated(everything, sampled(variables_of(everything)))
    met = reduce(np.logical_and, (values[fact] != 0 for fact in given), np.ones(SAMPLES, np.bool_))
    found = {}
    for node in subterms(roots):
        column = np.broadcast_to(values[node], (SAMPLES,))[met]
        if node.sort.is_float:
            column = np.where(column != column, np.nan, column + 0.0 if up_to_zero_sign else column)
        if node.sort is not BOOL and len(set(column.tolist())) > 2:
            found[node] = node.sort.name.encode() + column.tobytes()
    return found


def _sweep(tactics: Tactics, rewriting: Rewriting, name: str) -> None:
    """Replaces each subterm of the target by an equal subterm of the source, from the leaves up.

    Fingerprints suggest the pairs, and the solver proves each. One hard goal so becomes many small ones.
    """
    source, target, guard, given, up_to_zero_sign = rewriting.goal
    up_to_zero_sign = up_to_zero_sign and not tells_zeros_apart([source, target, *given])
    prints, in_source = (
        fingerprints([source, target], given, up_to_zero_sign=up_to_zero_sign),
        subterms([source]),
    )
    known, rivals = set(in_source), {prints[node]: node for node in reversed(in_source) if node in prints}
    shared: set[Term] = set()
    merged: dict[Term, Term] = {}
    for node in subterms([target]):
        now = (
            node
            if node.kind in OPAQUE
            else tactics.simplify(node.with_children(tuple(merged[a] for a in node.args)))
        )
        rival = rivals.get(prints.get(node, b""))
        if rival is not None and now not in known and node is not target:
            step = Equal(rival, now, guard, rewriting.goal.given, up_to_zero_sign and rival.sort.is_float)
            if proof := tactics.quietly(
                scalars.by_abstraction, step, frozenset(shared - {now}), name, GUESS_EFFORT
            ):
                rewriting.use([proof])
                now = rival
        merged[node] = now
        if now in known:
            shared.add(now)
