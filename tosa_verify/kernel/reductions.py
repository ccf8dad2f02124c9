"""Finds the part of each term that goes with a reduction that only one of them has, and compares the two.

The smallest parts are tried first, and a reduction that both terms have is never looked into. So what is done
with such a one stays exact.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

from tosa_verify.kernel.extrema import opened, same_extremum
from tosa_verify.kernel.goals import Claim, Reliance
from tosa_verify.kernel.sums import MOST_WRITTEN_OUT, Sums, points_of
from tosa_verify.scalar import build
from tosa_verify.scalar.ring import FLOAT_ARITHMETIC, LINEAR, Ring, is_sum, summed
from tosa_verify.scalar.simplify import EXTREMA
from tosa_verify.scalar.terms import OPAQUE, Kind, Term, sources_in, subterms, term, variable
from tosa_verify.symbolic.logic import all_of, any_of, eq
from tosa_verify.symbolic.terms import Cond, lift

if TYPE_CHECKING:
    from tosa_verify.kernel.comparison import Comparison, Question

_MOST_PAIRS = 48


def _around_reductions(nodes: Sequence[Term], shared: Collection[Term], real: bool) -> dict[Term, Kind]:
    """The terms that are such a reduction, or combine one further, each with the kind of combining."""
    found: dict[Term, Kind] = {}
    for node in nodes:
        if node in shared:
            continue
        if node.kind is Kind.REDUCE:
            found[node] = Kind.ADD if is_sum(node) else node.data
        elif real and node.kind in FLOAT_ARITHMETIC:
            found[node] = Kind.ADD
        elif node.kind not in OPAQUE:
            operands = node.args[1:] if node.kind is Kind.SELECT else node.args
            for kind in (found[arg] for arg in operands if arg in found):
                if node.kind in (LINEAR if kind is Kind.ADD else (kind, Kind.SELECT)):
                    found[node] = kind
    return found


def _pairs(
    comparison: Comparison, question: Question, shared: Collection[Term]
) -> list[tuple[Term, Term, Kind]]:
    sides = subterms(question.ours), subterms([question.target])
    around = [_around_reductions(nodes, shared, comparison.real) for nodes in sides]
    if not any(around):
        return []
    # A short sum may have become plain arithmetic.
    parts = [
        [n for n in nodes if n in mine or not mine or comparison.real]
        for nodes, mine in zip(sides, around, strict=True)
    ]
    found = [
        (i + j, old, new, around[0].get(old) or around[1][new])
        for (i, old), (j, new) in itertools.product(*map(enumerate, parts))
        if old.sort is new.sort
        and (old in around[0] or new in around[1])
        and (sources_in(old) == sources_in(new) or comparison.real)
    ]
    pairs = [row[1:] for row in sorted(found, key=lambda row: -row[0] if comparison.real else row[0])][
        :_MOST_PAIRS
    ]
    kind = around[0].get(question.source) or around[1].get(question.target)
    if kind is not None:
        pairs.append((question.source, question.target, kind))
    return list(dict.fromkeys(pairs))


def _same_sum(comparison: Comparison, pair: tuple[Term, Term], guard: Cond, closed: Collection[Term]) -> bool:
    sort, real = pair[0].sort, comparison.real
    ours, theirs = (Ring(closed, comparison.names, real=real) for _ in pair)
    source, target = ours.whole(pair[0]), theirs.whole(pair[1])
    if sort.is_float and not real and (reworked := ours.reworked(theirs) | theirs.reworked(ours)):
        ours, theirs = (Ring({*closed, *reworked}, comparison.names) for _ in pair)
        source, target = ours.whole(pair[0]), theirs.whole(pair[1])
    # Without a sum there is nothing to excuse, and a term that is not looked into would be asked about again.
    if real and sort.is_float:
        has_sum = bool(ours.opened or theirs.opened)
    else:
        somewhere = any_of(summed(node, closed) for node in pair)
        has_sum = bool(source.summands or target.summands) and comparison.holds(
            somewhere, guard, Claim.SAME_ELEMENT
        )
    if not has_sum or not Sums(comparison, ours, sort, guard).equal(source, target):
        return False
    comparison.steps += [Claim.LATE_BIAS] * (target.narrow_adds > source.narrow_adds)
    over_reals = Reliance.REAL_ARITHMETIC if real else Reliance.REAL_SUMS
    comparison.steps.append(over_reals if sort.is_float else Reliance.WRAPPING_SUMS)
    comparison.steps += [excuse for node in theirs.opened for excuse in comparison.wrapping.get(node, ())]
    return True


def matched(comparison: Comparison, question: Question) -> tuple[Term, Term] | None:
    """A term of one side, and one of the other that may stand for it."""
    if not (comparison.real or question.target.reduces or any(node.reduces for node in question.ours)):
        return None
    shared = question.shared()
    closed = {node for node in shared if node.reduces}
    earlier = len(comparison.failed)
    for old, new, kind in _pairs(comparison, question, shared):
        del comparison.failed[earlier:]  # the largest pair says most about a fault
        compare = _same_sum if kind is Kind.ADD else partial(same_extremum, kind=kind)
        if comparison.attempt(
            partial(compare, comparison, pair=(old, new), guard=question.guard, closed=closed)
        ):
            return (old, new) if new in shared or new.kind is Kind.CONSTANT else (new, old)
    return None


def same_fold(comparison: Comparison, ours: Term, theirs: Term, guard: Cond) -> bool:
    """By induction: the states are equal at the start, and each step keeps them so."""
    (_, starts, states), (_, other_starts, other_states) = ours.fold, theirs.fold
    if len(ours.box) != len(theirs.box) or len(states) != len(other_states) or len(states) > 4:
        return False
    extents = all_of(eq(a.args[0], b.args[0]) for a, b in zip(ours.box, theirs.box, strict=True))
    if not comparison.holds(extents, guard, Claim.SAME_STEPS):
        return False
    box = opened(comparison, ours)[0]
    carried = tuple(variable(f"state {next(comparison.names)}", state.sort) for state in states)
    stepped = comparison.simplify.stepped(ours, carried, dict(zip(ours.box, map(lift, box), strict=True)))
    for order in itertools.permutations(range(len(states))):
        if order[theirs.data[0]] != ours.data[0] or [states[n].sort for n in order] != [
            s.sort for s in other_states
        ]:
            continue
        point = dict(zip(theirs.box, map(lift, box), strict=True))
        others = comparison.simplify.stepped(theirs, tuple(carried[n] for n in order), point)
        pairs = [
            (side[n], other)
            for side, its in ((starts, other_starts), (stepped, others))
            for n, other in zip(order, its, strict=False)
            if side
        ]
        if stepped and others and all(comparison.same(a, b, guard) for a, b in pairs):
            comparison.steps.append(Claim.SAME_STEPS)
            return True
    return False


def _written_out(comparison: Comparison, node: Term, most: int) -> Term | None:
    simplify, points = comparison.simplify, points_of(node.box)
    if points is None or len(points) > most:
        return None
    if node.kind is Kind.REDUCE:
        values = (simplify.at(node.args[0], point) for point in points)
        return simplify(reduce(lambda a, b: term(node.data, node.sort, (a, b)), values, node.args[1]))
    carried = node.fold[1]
    for point in points:
        if not (carried := simplify.stepped(node, carried, point)):
            return None
    return carried[int(node.data[0])]


def _moved_inside(
    comparison: Comparison, question: Question, node: Term, inner: Term, kind: Kind
) -> Term | None:
    """`node`, a function of the extremum `inner`, as an extremum of that kind: if the function is monotone."""

    def of(value: Term) -> Term:
        if value.kind is Kind.SELECT and value.args[0].kind is Kind.TEST:
            return term(Kind.SELECT, node.sort, (value.args[0], *map(of, value.args[1:])))
        return comparison.simplify.replacing({inner: value})(node)

    u, v = (variable(f"candidate {next(comparison.names)}", inner.sort) for _ in range(2))
    joined = comparison.simplify(term(kind, node.sort, (of(u), of(v))))
    if not comparison.same(of(term(inner.data, inner.sort, (u, v))), joined, question.guard):
        return None
    box, body = opened(comparison, inner)
    return comparison.simplify(build.reduction(kind, list(map(lift, box)), of(body), of(inner.args[1])))


def reshaped(
    comparison: Comparison, question: Question, shared: Collection[Term]
) -> Iterator[tuple[Term, Term]]:
    """Equal forms of the extrema and folds that found no match: inside out, or else written out."""
    sides = [[n for n in subterms(roots) if n not in shared] for roots in (question.ours, [question.target])]
    left = [
        [n for n in nodes if n.kind is Kind.FOLD or (n.kind is Kind.REDUCE and n.data in EXTREMA)]
        for nodes in sides
    ]
    for own, other, nodes in ((left[0], left[1], sides[0]), (left[1], left[0], sides[1])):
        if len(own) == len(other) == 1 and own[0].kind is other[0].kind is Kind.REDUCE:
            outer = (
                n
                for n in reversed(nodes)
                if n.sort is other[0].sort and n is not own[0] and own[0] in subterms([n])
            )
            for node in itertools.islice(outer, 4):
                if (moved := _moved_inside(comparison, question, node, own[0], other[0].data)) is not None:
                    yield node, moved
                    return
    # Two long ones that did not match seldom do so term by term, and the solver takes long to say so.
    most = 8 if all(left) else MOST_WRITTEN_OUT
    for node in (*left[0], *left[1]):
        if (plain := _written_out(comparison, node, most)) is not None:
            yield node, plain
