"""Rules about reductions that need no laws of sums: maxima, minima, `and`, `or`, and folds.

A *fold* is a loop that carries one or more *states* from step to step, as `argmax` carries a value and its index.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from tosa_verify.kernel.context import Context
from tosa_verify.kernel.equality import as_exact_as
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import Claim, Equal, settles_exactly
from tosa_verify.scalar import build
from tosa_verify.scalar.ring import fresh_names, renamed_box
from tosa_verify.scalar.simplify import EXTREMA
from tosa_verify.scalar.terms import NO, REDUCTIONS, Kind, Sort, Term, term, variable, variables_in
from tosa_verify.symbolic.logic import all_of, any_of, below, eq, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE, Atom, Cond, Expr, Node, lift

MOST_WRITTEN_OUT = 64


def points_of(box: Sequence[Atom]) -> list[dict[Atom, Expr]] | None:
    """All the points of a box, in loop order. None if an extent is dynamic, or there are more than MOST_WRITTEN_OUT."""
    extents = [variable.args[0].value for variable in box]
    if None in extents or math.prod(extents) > MOST_WRITTEN_OUT:
        return None
    points = itertools.product(*map(range, extents))
    return [dict(zip(box, map(lift, point), strict=True)) for point in points]


def fresh_variables(sorts: Sequence[Sort], *nodes: Node) -> tuple[Term, ...]:
    """Variables that none of the nodes has."""
    taken = {each.data for node in nodes for each in variables_in(node)}
    names = (name for number in itertools.count() if (name := f"#any{number}") not in taken)
    return tuple(variable(name, sort) for sort, name in zip(sorts, names, strict=False))


@rule
def written_out(context: Context, reduction: Term) -> Derivation[Equal]:
    """A reduction over a few points equals its unrolled form.

    max of x[i] for i < 2, from s    =    max(max(s, x[0]), x[1])
    """
    simplify, points = context.simplify, points_of(reduction.box) if reduction.kind in REDUCTIONS else None
    require(points is not None, "it is a reduction over a few points")
    if reduction.kind is Kind.REDUCE:
        values = (simplify.at(reduction.args[0], point) for point in points or ())
        plain = reduce(lambda a, b: term(reduction.data, reduction.sort, (a, b)), values, reduction.args[1])
        return Derivation(Equal(simplify(plain), reduction))
    states = reduction.fold[1]
    for point in points or ():
        states = simplify.stepped(reduction, states, point)
        require(bool(states), "no state serves as an index, or in an inner reduction")
    return Derivation(Equal(states[reduction.data[0]], reduction))


def induction(context: Context, goal: Equal, order: Sequence[int]) -> list[Equal]:
    """The goals of an induction over two folds: their states start equal, and a step keeps them equal.

    State `n` of the target corresponds to state `order[n]` of the source.
    """
    source, target, guard = goal.source, goal.target, goal.known
    require(source.kind is target.kind is Kind.FOLD, "both are folds")
    (_, starts, states), (_, other_starts, other_states) = source.fold, target.fold
    are_paired = sorted(order) == list(range(len(states))) and len(order) == len(other_states)
    require(are_paired and order[target.data[0]] == source.data[0], "the states pair off, the results too")
    require(
        [states[n].sort for n in order] == [each.sort for each in other_states], "paired states have one type"
    )
    require(len(source.box) == len(target.box), "both have as many loops")
    extents = all_of(eq(a.args[0], b.args[0]) for a, b in zip(source.box, target.box, strict=True))
    context.require_proved(Goal(Claim.SAME_STEPS, extents, guard))
    box = renamed_box(source, fresh_names(source, target, guard))[0]
    carried = fresh_variables([state.sort for state in states], source, target, guard)
    old_steps, new_steps = (
        context.simplify.stepped(fold, held, dict(zip(fold.box, map(lift, box), strict=True)))
        for fold, held in ((source, carried), (target, tuple(carried[n] for n in order)))
    )
    require(bool(old_steps and new_steps), "no state serves as an index, or in an inner reduction")
    pairs = [(starts[n], start) for n, start in zip(order, other_starts, strict=True)]
    pairs += [(old_steps[n], step) for n, step in zip(order, new_steps, strict=True)]
    return [Equal(a, b, guard) for a, b in pairs]


@rule
def same_fold(
    context: Context, goal: Equal, order: Sequence[int], proofs: Sequence[Judgement[Equal]]
) -> Derivation[Equal]:
    """Two folds over equal loops are equal if their states start equal, and each step keeps them equal."""
    steps = induction(context, goal, order)
    are_proved = len(proofs) == len(steps) and all(map(settles_exactly, proofs, steps))
    require(are_proved, "there is a premise for each start and each step")
    return Derivation(as_exact_as(goal), obligations=(Claim.SAME_STEPS,))


def _applied(context: Context, outer: Term, inner: Term, value: Term) -> Term:
    """`outer`, with `value` in place of `inner`."""
    if value.chooses_by_index:
        arms = (_applied(context, outer, inner, arm) for arm in value.args[1:])
        return term(Kind.SELECT, outer.sort, (value.args[0], *arms))
    return context.simplify.replacing({inner: value})(outer)


def monotonicity(context: Context, outer: Term, inner: Term, kind: Kind, guard: Cond) -> Equal:
    """The goal that a function `f` is monotone: `f(max(u, v)) = kind(f(u), f(v))` for all `u` and `v`.

    `inner` is a reduction such as a maximum, and `outer` is `f(inner)`. For a maximum, `kind` is the maximum if `f`
    rises, and the minimum if it falls.
    """
    require(
        inner.kind is Kind.REDUCE and {inner.data, kind} <= EXTREMA, "both are maxima, minima or the like"
    )
    u, v = fresh_variables([inner.sort] * 2, outer, inner, guard)
    joined = term(kind, outer.sort, tuple(_applied(context, outer, inner, each) for each in (u, v)))
    whole = _applied(context, outer, inner, term(inner.data, inner.sort, (u, v)))
    return Equal(context.simplify(whole), context.simplify(joined), guard)


@rule
def moved_inside(
    context: Context, outer: Term, inner: Term, kind: Kind, guard: Cond, proof: Judgement[Equal]
) -> Derivation[Equal]:
    """A monotone function of a maximum is the maximum, or the minimum, of that function of each candidate.

    clamp(max of x[i])    =    max of clamp(x[i])
    """
    require(
        settles_exactly(proof, monotonicity(context, outer, inner, kind, guard)), "the function is monotone"
    )
    require(outer.variables.isdisjoint(inner.box), "the function does not use the reduction's variables")
    body, start = (_applied(context, outer, inner, part) for part in inner.args[:2])
    return Derivation(
        Equal(context.simplify(build.reduction(kind, inner.args[2:], body, start)), outer, guard)
    )


class Candidate(NamedTuple):
    """Values that compete for a maximum: `value`, at each point of `box` that meets `guard`."""

    box: tuple[Atom, ...]
    guard: Cond
    value: Term


class Rival(NamedTuple):
    """A witness: the other side's candidate number `position`, taken at this `point` of its box."""

    position: int
    point: tuple[Expr, ...]


def candidates(
    context: Context, goal: Equal, kind: Kind, closed: Container[Term]
) -> tuple[list[Candidate], list[Candidate]]:
    """The values of which the source, and the target, take the maximum (or whichever operation `kind` is).

    Nested maxima are flattened, except that a reduction in `closed` counts as one value.
    """
    names = fresh_names(goal.source, goal.target, goal.known)

    def parts(box: tuple[Atom, ...], guard: Cond, node: Term) -> Iterator[Candidate]:
        if node.kind is kind:
            for arg in node.args:
                yield from parts(box, guard, arg)
        elif node.chooses_by_index:
            (cond,) = node.args[0].args
            yield from parts(box, all_of([guard, cond]), node.args[1])
            yield from parts(box, all_of([guard, negate(cond)]), node.args[2])
        elif kind is Kind.OR and node.kind is Kind.AND and any(arg.kind is Kind.TEST for arg in node.args):
            # This is how a choice between a boolean and false is simplified.
            test, value = node.args if node.args[0].kind is Kind.TEST else reversed(node.args)
            yield from parts(box, all_of([guard, test.args[0]]), value)
            yield from parts(box, all_of([guard, negate(test.args[0])]), NO)
        elif node.kind is Kind.REDUCE and node.data is kind and node not in closed:
            inner, fresh = renamed_box(node, names)
            yield from parts(box, guard, node.args[1])
            yield from parts(box + inner, guard, context.simplify.at(node.args[0], fresh))
        else:
            yield Candidate(box, guard, node)

    source, target = (list(dict.fromkeys(parts((), TRUE, side))) for side in (goal.source, goal.target))
    return source, target


def contest(
    context: Context, kind: Kind, guard: Cond, own: Candidate, other: Candidate, point: Sequence[Expr]
) -> tuple[Cond, Equal]:
    """What it takes for the candidate `other`, at this `point`, to match or beat `own`.

    Returns the condition under which `other` has that point, and the goal that it is at least as large there.
    """
    move = Substitution(dict(zip(other.box, point, strict=True)))
    inside = (below(at, variable.args[0]) for variable, at in zip(other.box, point, strict=True))
    occurs, winner = all_of([move(other.guard), *inside]), context.simplify(move(other.value))
    both = context.simplify(term(kind, winner.sort, (winner, own.value)))
    return occurs, Equal(winner, both, all_of([guard, own.guard, occurs]))


@rule
def same_extremum(
    context: Context,
    goal: Equal,
    kind: Kind,
    closed: Container[Term],
    beaten_by: Sequence[Sequence[tuple[Rival, Judgement[Equal]]]],
) -> Derivation[Equal]:
    """Two maxima are equal if each candidate of either is matched or beaten by a candidate of the other.

    The same holds for minima, and for `and` and `or`. `beaten_by` has an entry for each candidate, the source's first.
    """
    require(kind in EXTREMA, "neither the order nor a repeat matters to the operation")
    (source, target), guard = candidates(context, goal, kind, closed), goal.known
    contests = [(own, target, Claim.SOURCE_CANDIDATES) for own in source]
    contests += [(own, source, Claim.TARGET_CANDIDATES) for own in target]
    require(len(beaten_by) == len(contests), "there is an entry for each candidate")
    for (own, others, name), rivals in zip(contests, beaten_by, strict=False):
        ways = []
        for rival, proof in rivals:
            scope = goal.variables.union(own.box)
            require(context.has_values(rival.point, scope, guard), "each index variable has a value")
            occurs, wins = contest(context, kind, guard, own, others[rival.position], rival.point)
            require(settles_exactly(proof, wins), "the rival is at least as large")
            ways.append(occurs)
        context.require_proved(Goal(name, any_of(ways), all_of([guard, own.guard])))
    return Derivation(as_exact_as(goal), obligations=(Claim.SOURCE_CANDIDATES, Claim.TARGET_CANDIDATES))
