"""Two maxima are equal if each candidate of either is matched or beaten by a candidate of the other.

The same holds for minima, and for `and` and `or`.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from tosa_verify.kernel.goals import Claim, Goal, Keyed
from tosa_verify.kernel.sums import located
from tosa_verify.scalar.terms import Kind, Term, term
from tosa_verify.symbolic.integers import index_variable, maximum
from tosa_verify.symbolic.logic import all_of, any_of, below, conjuncts, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE, ZERO, Atom, Cond, lift

if TYPE_CHECKING:
    from tosa_verify.kernel.comparison import Comparison


class _Candidate(NamedTuple):
    box: tuple[Atom, ...]
    guard: Cond
    value: Term


def opened(comparison: Comparison, node: Term) -> tuple[tuple[Atom, ...], Term]:
    """The box and the body of a reduction, with variables that occur nowhere else."""
    fresh = {v: index_variable(f"#point{next(comparison.names)}", v.args[0]) for v in node.box}
    return tuple(index.atoms[0] for index in fresh.values()), comparison.simplify.at(node.args[0], fresh)


def _candidates(
    comparison: Comparison, kind: Kind, whole: _Candidate, closed: Container[Term]
) -> Iterator[_Candidate]:
    box, guard, node = whole
    if node.kind is kind:
        parts = [_Candidate(box, guard, arg) for arg in node.args]
    elif node.kind is Kind.SELECT and node.args[0].kind is Kind.TEST:
        (cond,) = node.args[0].args
        parts = [
            _Candidate(box, all_of([guard, c]), arm)
            for c, arm in zip((cond, negate(cond)), node.args[1:], strict=True)
        ]
    elif node.kind is Kind.REDUCE and node.data is kind and node not in closed:
        inner, body = opened(comparison, node)
        parts = [_Candidate(box, guard, node.args[1]), _Candidate(box + inner, guard, body)]
    else:
        yield whole
        return
    for part in parts:
        yield from _candidates(comparison, kind, part, closed)


def _first_point(rival: _Candidate) -> tuple[Cond, Substitution]:
    """A guess at some point of a rival that reads other tensors, and the condition that it is one."""
    limits = [cond.args[0] for cond in conjuncts(rival.guard) if cond.kind == "ge"]
    point = {}
    for variable in rival.box:
        lows = (lift(variable) - limit for limit in limits)
        point[variable] = reduce(maximum, (low for low in lows if low.variables.isdisjoint(rival.box)), ZERO)
    move = Substitution(point)
    return all_of([move(rival.guard), *(below(at, v.args[0]) for v, at in point.items())]), move


def same_extremum(
    comparison: Comparison, pair: tuple[Term, Term], guard: Cond, closed: Container[Term], kind: Kind
) -> bool:
    sides = [
        list(dict.fromkeys(_candidates(comparison, kind, _Candidate((), TRUE, node), closed)))
        for node in pair
    ]

    def matches(own: _Candidate, keyed: Keyed, rivals: list[_Candidate]) -> Iterator[tuple[Cond, Term]]:
        """Candidates of the other side that may beat it: first those that read what it reads."""
        rivals = sorted(rivals, key=lambda rival: (rival.value is not own.value, len(rival.box)))
        for rival in rivals if own.value.reads else ():
            if (other := comparison.guesses.keyed(rival.box, rival.value, False)).group == keyed.group:
                occurs, move = located(other, rival.box, rival.guard, keyed.key)
                yield occurs, comparison.simplify(move(rival.value))
        for rival in rivals:
            occurs, move = _first_point(rival)
            yield occurs, comparison.simplify(move(rival.value))

    def is_covered(own: _Candidate, rivals: list[_Candidate], name: Claim) -> bool:
        here, keyed, ways = (
            all_of([guard, own.guard]),
            comparison.guesses.keyed(own.box, own.value, False),
            [],
        )
        for occurs, winner in matches(own, keyed, rivals):
            both = comparison.simplify(term(kind, winner.sort, (winner, own.value)))
            if comparison.same(winner, both, all_of([here, occurs])):
                ways.append(occurs)
                if comparison.holds(any_of(ways), here, name):
                    break
        return comparison.prove(Goal(name, any_of(ways), here))

    names = (Claim.SOURCE_CANDIDATES, Claim.TARGET_CANDIDATES)
    return all(is_covered(own, sides[1 - n], names[n]) for n in (0, 1) for own in sides[n])
