"""Matches two maxima: for each candidate of either, it guesses one of the other that is at least as large."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from functools import reduce

from tosa_verify.kernel import reductions
from tosa_verify.kernel.reductions import Candidate, Rival
from tosa_verify.kernel.rule import Goal
from tosa_verify.kernel.statements import Claim, Equal
from tosa_verify.scalar.terms import Kind, Term
from tosa_verify.search import witness
from tosa_verify.search.tactics import Proved, Rewriting, Tactics
from tosa_verify.symbolic.integers import maximum
from tosa_verify.symbolic.logic import all_of, any_of, conjuncts
from tosa_verify.symbolic.terms import CHOOSES, ZERO, Cond, Expr, lift


def _first_point(rival: Candidate) -> tuple[Expr, ...]:
    """Guesses the first point that meets a rival's guard. It is used if no shared read suggests a better point."""
    limits = [cond.args[0] for cond in conjuncts(rival.guard) if cond.kind == "ge"]
    lows = ([lift(variable) - limit for limit in limits] for variable in rival.box)
    return tuple(
        reduce(maximum, (low for low in each if low.variables.isdisjoint(rival.box)), ZERO) for each in lows
    )


def _rivals(own: Candidate, others: Sequence[Candidate]) -> Iterator[Rival]:
    """The other side's candidates that may match or beat `own`. Those that read the same tensors come first."""
    order = sorted(range(len(others)), key=lambda n: (others[n].value is not own.value, len(others[n].box)))
    keyed = witness.keyed(own.box, own.value, False)
    for position in order if own.value.reads else ():
        other = witness.keyed(others[position].box, others[position].value, False)
        if other.group == keyed.group:
            yield Rival(position, other.point_at(keyed.key))
    yield from (Rival(position, _first_point(others[position])) for position in order)


def _wins(tactics: Tactics, contest: Equal, own: Term) -> Proved | None:
    """Proves that a rival is at least as large as `own`.

    If both have choices in them, such as float sums, they are first proved equal. That lets the source choose to suit
    the target.
    """
    rewriting = Rewriting(tactics, contest)
    if own.holds & contest.source.holds & CHOOSES and (
        same := tactics.same(contest.source, own, contest.guard)
    ):
        rewriting.use([same])
    return rewriting.closed_by(tactics.prove(rewriting.goal))


def same_extremum(tactics: Tactics, goal: Equal, kind: Kind, closed: Container[Term]) -> Proved | None:
    context, guard = tactics.context, goal.known
    source, target = reductions.candidates(context, goal, kind, closed)

    def beaten_by(own: Candidate, others: list[Candidate], name: str) -> list[tuple[Rival, Proved]] | None:
        here, found, ways = all_of([guard, own.guard]), [], list[Cond]()
        for rival in _rivals(own, others):
            occurs, contest = reductions.contest(
                context, kind, guard, own, others[rival.position], rival.point
            )
            if proof := _wins(tactics, contest, own.value):
                found.append((rival, proof))
                ways.append(occurs)
                if context.holds(any_of(ways), here, name):
                    return found
        if context.holds(any_of(ways), here, name):
            return found
        tactics.failed.append(Goal(name, any_of(ways), here))
        return None

    entries = []
    for side, others, name in (
        (source, target, Claim.SOURCE_CANDIDATES),
        (target, source, Claim.TARGET_CANDIDATES),
    ):
        for own in side:
            if (entry := beaten_by(own, others, name)) is None:
                return None
            entries.append(entry)
    return tactics.attempt(reductions.same_extremum, goal, kind, closed, entries)
