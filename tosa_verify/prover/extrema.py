"""Two maxima are equal if each candidate of either is matched or beaten by a candidate of the other."""

from __future__ import annotations

from collections.abc import Iterator

from tosa_verify.prover.goals import Goal
from tosa_verify.prover.guarded import Term
from tosa_verify.prover.sums import Keyed
from tosa_verify.symbolic.elements import select
from tosa_verify.symbolic.integers import maximum, minimum
from tosa_verify.symbolic.logic import all_of, any_of, eq, negate
from tosa_verify.symbolic.terms import TRUE, Atom, Cond, Expr


def _branches(guard: Cond, value: Expr) -> Iterator[tuple[Cond, Expr]]:
    atom = value.atom
    if atom is not None and atom.kind == "ite" and not atom.args[0].reads:
        yield from _branches(all_of([guard, atom.args[0]]), atom.args[1])
        yield from _branches(all_of([guard, negate(atom.args[0])]), atom.args[2])
    else:
        yield guard, value


def _candidates(extremum: Atom) -> list[Keyed]:
    body, start = extremum.args[:2]
    terms = [Term((), TRUE, start), *(Term(extremum.box, *branch) for branch in _branches(TRUE, body))]
    return list(map(Keyed, terms))


def pair_candidates(source: Atom, target: Atom) -> Iterator[Goal]:
    """Goals that show two extrema of one kind to be equal. Neither may hold another reduction."""
    kind = source.data[0]

    def beats(winner: Expr, loser: Expr) -> Cond:
        if source.real:
            return eq(select(kind, winner, loser), winner)
        return eq((maximum if kind == "max" else minimum)(winner, loser), winner)

    for own, other, name in ((source, target, "source's"), (target, source, "result's")):
        rivals = _candidates(other)
        for candidate in _candidates(own):
            value, ways = candidate.term.body, []
            for rival in rivals:
                if not rival.term.box:
                    ways.append(all_of([rival.term.guard, beats(rival.term.body, value)]))
                elif rival.signature == candidate.signature:
                    occurs, move = rival.occurs(candidate.key)
                    ways.append(all_of([occurs, beats(move(rival.term.body), value)]))
            yield Goal(
                f"each candidate for the {name} {kind[:3]}imum counts in the other",
                any_of(ways),
                candidate.term.guard,
            )
