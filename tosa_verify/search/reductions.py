"""Matches a reduction that only one of two terms has with the equal part of the other term.

In `clamp(sum(a) + b)` against `clamp(sum(c))`, for example, it finds that `sum(a) + b` is to be compared with
`sum(c)`. The smallest parts are tried first, and a reduction that both terms have is never looked into.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from tosa_verify.kernel import equality, reductions
from tosa_verify.kernel.polynomials import elements_mixed
from tosa_verify.kernel.rule import Goal
from tosa_verify.kernel.statements import Claim, Equal
from tosa_verify.scalar import build
from tosa_verify.scalar.ring import FLOAT_ARITHMETIC, RING_OPERATIONS, is_sum
from tosa_verify.scalar.simplify import EXTREMA
from tosa_verify.scalar.terms import (
    NO,
    OPAQUE,
    YES,
    Kind,
    Open,
    Sort,
    Term,
    constant,
    sources_in,
    subterms,
    term,
)
from tosa_verify.search import sums
from tosa_verify.search.extrema import same_extremum
from tosa_verify.search.tactics import Proved, Tactics, shared_terms, source_side
from tosa_verify.symbolic.terms import FALSE, Cond

_MOST_PAIRS = 48
_MOST_STATES = 4
# What a float sum may pass through and still be matched.
_ADDING = frozenset((Kind.FADD, Kind.FSUB, Kind.SELECT, Kind.FCONVERT))


class Combining(Enum):
    SUM = auto()
    INTERPOLATION = auto()


class Pair(NamedTuple):
    """Two parts that may be equal, and what combines their elements: a sum, or the kind of a maximum."""

    old: Term
    new: Term
    how: Combining | Kind


def _around_reductions(
    nodes: Sequence[Term], shared: Collection[Term], real: bool
) -> dict[Term, Combining | Kind]:
    """The terms that are a reduction of only one side, or that extend one, as `sum(a) + b` does.

    Each is mapped to what combines its elements: a sum, or a kind of maximum.
    """
    found: dict[Term, Combining | Kind] = {}
    for node in nodes:
        if node in shared:
            continue
        if is_sum(node) or (real and node.kind in FLOAT_ARITHMETIC):
            found[node] = Combining.SUM
        elif node.kind is Kind.REDUCE:
            found[node] = node.data
        elif node.kind not in OPAQUE:
            of_sums = _ADDING if node.sort.is_float and not real else RING_OPERATIONS
            operands = node.args[1:] if node.kind is Kind.SELECT else node.args
            for how in (found[arg] for arg in operands if arg in found):
                if node.kind in (of_sums if how is Combining.SUM else (how, Kind.SELECT)):
                    found[node] = how
    return found


def _widened(tactics: Tactics, node: Term, sort: Sort) -> Term:
    """A term of a wider format that gives `node` when it is narrowed again."""
    if node.kind in (Kind.FADD, Kind.FSUB, Kind.FMUL):
        return tactics.simplify(term(node.kind, sort, tuple(build.convert(arg, sort) for arg in node.args)))
    return tactics.simplify(build.convert(node, sort))


def _without_a_rival(
    tactics: Tactics, in_source: Sequence[Term], in_target: Sequence[Term]
) -> Iterator[Pair]:
    """Pairs for a float sum that the source narrows, where the target has no sum.

    The sum may have become plain arithmetic, as a 1x1 convolution becomes a product, or it may be zero.
    """
    for narrowed in (node for node in in_source if node.kind is Kind.FCONVERT and is_sum(node.args[0])):
        (wide,) = narrowed.args
        alike = (
            node for node in in_target if node.sort is narrowed.sort and sources_in(node) == sources_in(wide)
        )
        rivals = (_widened(tactics, node, wide.sort) for node in alike)
        yield from (Pair(wide, rival, Combining.SUM) for rival in (*rivals, constant(0, wide.sort)))


def _interpolations(in_source: Sequence[Term], in_target: Sequence[Term]) -> Iterator[Pair]:
    for old in in_source:
        if old.kind is Kind.OPEN and old.args[1].data.what is Open.INTERPOLATION:
            alike = [
                node
                for node in reversed(in_target)
                if node.sort is old.sort and sources_in(node) == sources_in(old)
            ]
            # The likeliest rival is the weighted sum of the most elements, before any later op is applied to it.
            alike.sort(
                key=lambda node: -len(elements_mixed(node.args[0] if node.kind is Kind.OPEN else node))
            )
            yield from (Pair(old, new, Combining.INTERPOLATION) for new in alike[:3])


def _pairs(tactics: Tactics, goal: Equal, shared: Collection[Term]) -> list[Pair]:
    real, sides = (
        tactics.context.problem.floats == "real",
        (subterms(source_side(goal)), subterms([goal.target])),
    )
    own = [[node for node in nodes if node not in shared] for nodes in sides]
    around = [_around_reductions(nodes, shared, real) for nodes in sides]
    pairs = list(_interpolations(own[0], sides[1]))
    if not any(around):
        return pairs
    # A short sum may have become plain arithmetic.
    parts = [
        [n for n in nodes if n in mine or not mine or real] for nodes, mine in zip(sides, around, strict=True)
    ]
    found = [
        (i + j, Pair(old, new, around[0].get(old) or around[1][new]))
        for (i, old), (j, new) in itertools.product(*map(enumerate, parts))
        if old.sort is new.sort
        and (old in around[0] or new in around[1])
        and (sources_in(old) == sources_in(new) or real)
    ]
    pairs += [pair for _, pair in sorted(found, key=lambda row: -row[0] if real else row[0])][:_MOST_PAIRS]
    how = around[0].get(goal.source) or around[1].get(goal.target)
    if how is not None:
        pairs.append(Pair(goal.source, goal.target, how))
    if goal.source is YES:  # an `or` over a reduction says whether any element is poison
        pairs += [
            Pair(NO, node, Kind.OR) for node in own[1] if node.kind is Kind.REDUCE and node.data is Kind.OR
        ]
    if not around[1] and not real:
        pairs += itertools.islice(_without_a_rival(tactics, own[0], sides[1]), 8)
    return list(dict.fromkeys(pairs))


def matched(tactics: Tactics, goal: Equal) -> Proved | None:
    """Proves a reduction of one side equal to a part of the other side. Rewriting with the result removes one of the
    two.
    """
    real = tactics.context.problem.floats == "real"
    if not (real or goal.target.reduces or any(node.reduces for node in source_side(goal))):
        return None
    shared, earlier = shared_terms(goal), len(tactics.failed)
    closed = frozenset(node for node in shared if node.reduces)
    for old, new, how in _pairs(tactics, goal, shared):
        if new.kind is not Kind.CONSTANT:
            del tactics.failed[earlier:]  # the largest pair says most about a fault
        pair, is_chosen = (
            Equal(old, new, goal.known),
            old.sort.is_float and not real and not isinstance(how, Kind),
        )
        if isinstance(how, Kind):
            proof = same_extremum(tactics, pair, how, closed)
        elif how is Combining.INTERPOLATION:
            proof = sums.same_interpolation(tactics, pair)
        else:
            proof = (
                sums.same_float_sum(tactics, pair, shared)
                if is_chosen
                else sums.same_polynomial(tactics, pair, closed)
            )
        if proof is not None:
            # If the source chooses its sum to suit the target, the target's term replaces the sum in the source. The
            # other way round would not work, since that exact term need not occur in the target.
            replaces_old = (is_chosen and old.reduces) or new in shared or new.kind is Kind.CONSTANT
            return tactics.attempt(equality.symmetric, proof) if replaces_old else proof
    if not real and _narrows_a_sum(goal, shared):
        tactics.failed.insert(earlier, Goal(Claim.ACCUMULATOR, FALSE, goal.known))
    return None


def _narrows_a_sum(goal: Equal, shared: Collection[Term]) -> bool:
    """Whether the target adds up the elements of a source's sum in a narrower format."""
    in_source, in_target = (
        [node for node in subterms([side]) if node.sort.is_float and is_sum(node) and node not in shared]
        for side in (goal.source, goal.target)
    )
    return any(
        sources_in(new) <= sources_in(old) and not build.covers(new.sort, old.sort)
        for old, new in itertools.product(in_source, in_target)
    )


def same_fold(tactics: Tactics, old: Term, new: Term, guard: Cond) -> Proved | None:
    goal, count = Equal(old, new, guard), len(old.fold[2])
    for order in itertools.permutations(range(count)) if count <= _MOST_STATES else ():
        steps = tactics.quietly(reductions.induction, goal, order)
        proofs = list(itertools.takewhile(bool, map(tactics.prove, steps or ())))
        if steps and len(proofs) == len(steps):
            return tactics.attempt(reductions.same_fold, goal, order, list(filter(None, proofs)))
    return None


def _moved_inside(
    tactics: Tactics, nodes: Sequence[Term], inner: Term, other: Term, guard: Cond
) -> Proved | None:
    """Tries to turn `f(inner)`, where `inner` is a maximum, into one reduction of the same kind as `other`."""
    around = (
        n for n in reversed(nodes) if n.sort is other.sort and n is not inner and inner in subterms([n])
    )
    for outer in itertools.islice(around, 4):
        step = tactics.quietly(reductions.monotonicity, outer, inner, other.data, guard)
        proof = step and tactics.prove(step)
        if proof and (
            moved := tactics.attempt(reductions.moved_inside, outer, inner, other.data, guard, proof)
        ):
            return moved
    return None


def other_forms(tactics: Tactics, goal: Equal) -> Iterator[Proved]:
    """Other forms of the reductions that found no match: with a monotone function moved inside, or else unrolled."""
    shared = shared_terms(goal)
    sides = [[n for n in subterms(roots) if n not in shared] for roots in (source_side(goal), [goal.target])]
    left = [
        [n for n in nodes if n.kind is Kind.FOLD or (n.kind is Kind.REDUCE and n.data in EXTREMA)]
        for nodes in sides
    ]
    for own, other, nodes in ((left[0], left[1], sides[0]), (left[1], left[0], sides[1])):
        is_one_each = len(own) == len(other) == 1 and own[0].kind is other[0].kind is Kind.REDUCE
        if is_one_each and (moved := _moved_inside(tactics, nodes, own[0], other[0], goal.known)):
            yield moved
            return
    of_constants = (node for node in sides[0] if node.kind is Kind.OPEN and not sources_in(node))
    yield from filter(None, (sums.as_written(tactics, node, goal.known) for node in of_constants))
    # If both sides have a long reduction, unrolling seldom helps, and the solver takes long to fail.
    most = 8 if all(left) else reductions.MOST_WRITTEN_OUT
    for node in (*left[0], *left[1]):
        points = reductions.points_of(node.box)
        if (
            points is not None
            and len(points) <= most
            and (plain := tactics.quietly(reductions.written_out, node))
        ):
            yield plain
