"""A tactic for floats that are taken as reals: it finds each partial function of the target in the source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tosa_verify.kernel import domains
from tosa_verify.kernel.domains import Covering, Doubt
from tosa_verify.kernel.rule import Goal, Judgement
from tosa_verify.kernel.statements import Claim, StaysReal
from tosa_verify.scalar.terms import Term, sources_in
from tosa_verify.search import witness
from tosa_verify.search.tactics import Tactics
from tosa_verify.symbolic.terms import FALSE, ZERO, Expr, lift


def _function(part: Term) -> object:
    return part.kind, part.sort, part.data, sources_in(part)


def _points(cover: Doubt, doubt: Doubt) -> Iterator[tuple[Expr, ...]]:
    """Guesses the points of the box of `cover` at which it equals `doubt`."""
    if not (cover.has_a_place and doubt.has_a_place and cover.may_cover(doubt)):
        return
    assert isinstance(cover.part, Term) and isinstance(doubt.part, Term)
    if _function(cover.part) != _function(doubt.part):
        return
    if cover.box and cover.box == doubt.box:
        yield tuple(map(lift, doubt.box))
    elif not cover.part.variables.isdisjoint(cover.box):
        for point in witness.instances(cover.box, cover.part, doubt.part):
            yield tuple(point[variable] for variable in cover.box)
    yield (ZERO,) * len(cover.box)


def _covering(tactics: Tactics, goal: StaysReal, doubt: Doubt, covers: Sequence[Doubt]) -> Covering | None:
    for cover in covers:
        for point in _points(cover, doubt):
            is_computed, is_equal = domains.covering_goals(tactics.context, goal, doubt, cover, point)
            if tactics.context.holds(is_computed.claim, is_computed.guard) and (
                equal := tactics.prove(is_equal)
            ):
                return Covering(cover, point, equal)
    return None


def stays_real(tactics: Tactics, goal: StaysReal) -> Judgement[StaysReal] | None:
    in_source, in_target = domains.doubts(goal)
    coverings, failures = [], len(tactics.failed)
    for doubt in (each for each in in_target if not domains.is_of_an_input(tactics.context, each)):
        covering = _covering(tactics, goal, doubt, in_source)
        del tactics.failed[failures:]
        if covering is None:
            tactics.failed.append(Goal(Claim.REAL_NUMBER, FALSE, goal.guard))
            return None
        coverings.append(covering)
    return tactics.attempt(domains.stays_real, goal, coverings)
