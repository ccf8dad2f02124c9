"""Tactics that show an op of the target to be defined: they look for the source's checks that imply its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from tosa_verify.ir import Op
from tosa_verify.kernel import definedness, wrapping
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.definedness import Demanded
from tosa_verify.kernel.rule import Judgement, Rejected
from tosa_verify.kernel.statements import Defined, Equal, MayWrap, Passes, Refines
from tosa_verify.ops.tensors import Index, anywhere
from tosa_verify.scalar.terms import YES, Kind, Term, subterms
from tosa_verify.search import witness
from tosa_verify.search.comparison import Comparison
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.rewrite import Capture
from tosa_verify.symbolic.terms import ZERO, Atom, Cond, Expr, by_digest, lift

_MOST_POINTS = 8
Facts = list[Judgement[Passes]]


class Unproved(NamedTuple):
    """The first check of an op that was not proved."""

    demanded: Demanded


def _covering_indices(tactics: Comparison, op: Op) -> list[Index]:
    """For each tensor that the op computes, an index that stands for all its elements.

    An index that was used to compare values is preferred, since the source's facts are stated at that index.
    """
    indices = []
    for position, shape in enumerate(tactics.reader.computed_shapes(op)):
        read = (
            index
            for index in tactics.reader.elements_read(op, position)
            if definedness.stands_for_all(shape, index)
        )
        indices.append(next(read, anywhere(shape)))
    return indices


def _facts_of_element(
    tactics: Comparison, link: Judgement[Refines] | None, guard: Cond, horizon: int
) -> Facts:
    """What the source checks on the way to the value that was just compared."""
    source, reader = tactics.context.source, tactics.reader
    op = source.producers.get(link.statement.old) if link else None
    if link is None or op is None or op not in source.orders:
        return []
    position = op.results.index(link.statement.old)
    index = next(iter(reader.elements_read(op, position)), anywhere(source.shapes[link.statement.old]))
    with suppress(Rejected):
        return [definedness.source_checks(reader, op, position, index, guard, horizon)]
    return []


def _points(fact: Term, box: Sequence[Atom], goal: Equal) -> Iterable[Mapping[Atom, Expr]]:
    """Guesses where a fact about the elements in `box` may help with the goal.

    A check inside a loop or a reduction holds at each of its steps too. So the fact's other index variables are free as
    well, unless the goal speaks of the very same ones.
    """
    own = fact.variables.difference(box, goal.variables)
    free = [*box, *sorted((variable for variable in own if variable.args), key=by_digest)]
    return [{}] if fact.variables.isdisjoint(free) else witness.instances(free, fact, goal.target)


def _in_like_loops(
    context: Context, passes: Judgement[Passes], fact: Term, goal: Equal
) -> Iterator[Judgement[Passes]]:
    """Instances of a fact about indices alone, in which each loop is one of the goal's that has the same length.

    Outer loops come first, since the length of an inner one may depend on them.
    """
    own = {variable for variable in fact.variables - goal.variables if variable.args}
    loop = min((each for each in own if own.isdisjoint(each.args[0].variables)), key=by_digest, default=None)
    if loop is None:
        return
    rivals = (each for each in goal.variables - fact.variables if each.args == loop.args)
    for rival in sorted(rivals, key=by_digest):
        with suppress(Capture, Rejected):
            moved = definedness.instance(context, passes, fact, {loop: lift(rival)}, goal.known)
            if len(own) == 1:
                yield moved
            for each in moved.statement.facts:
                yield from _in_like_loops(context, moved, each, goal)


def _instances(
    tactics: Comparison, goal: Equal, ops: Iterable[Op], horizon: int
) -> Iterator[Judgement[Passes]]:
    """The checks of these ops of the source, at the points where they read what the goal does."""
    reader, guard = tactics.reader, goal.known
    for op in ops:
        for position, shape in enumerate(reader.computed_shapes(op)):
            index = tuple(index_variable(f"#any{axis}", size) for axis, size in enumerate(shape))
            box = [at.atoms[0] for at in index if at is not ZERO]
            try:
                passes = definedness.source_checks(reader, op, position, index, guard, horizon, own_only=True)
            except Rejected:
                continue
            for fact in (*passes.statement.facts, *passes.statement.disputed):
                if not fact.reads:
                    yield from islice(_in_like_loops(tactics.context, passes, fact, goal), _MOST_POINTS)
                for point in _points(fact, box, goal):
                    with suppress(Capture, Rejected):  # then this instance is not known
                        yield definedness.instance(tactics.context, passes, fact, point, guard)


def _may_wrap(tactics: Comparison, demanded: Demanded, link: Judgement[Refines]) -> Judgement[MayWrap] | None:
    reader, op = tactics.reader, demanded.check.op
    with suppress(Rejected):
        if any(node.kind is Kind.ACCUMULATES for node in subterms([demanded.goal.target])):
            return wrapping.sum_may_wrap(reader, link, op)
        if op in tactics.context.target.orders:
            wanted = wrapping.any_element(reader, op)
            found = wrapping.occurrences(reader, link.statement, op)
            return wrapping.addition_may_wrap(
                reader, link, op, [witness.solve(o.box, o.place, wanted) for o in found]
            )
    return None


def _follows(tactics: Comparison, demanded: Demanded, facts: Facts) -> Judgement[Equal] | None:
    known = (each.statement for each in facts)
    goal = definedness.with_facts(demanded.goal, known, disputed=demanded.check.is_disputed)
    return tactics.follows(goal, demanded.name)


def _is_beyond_the_solver(demanded: Demanded, facts: Facts) -> bool:
    """Whether this is an overflow check on a sum that none of the source's facts mentions.

    The solver does not look inside a sum, so asking it would only waste time.
    """
    known = set(subterms(fact for each in facts for fact in each.statement.facts))
    sums = (node for node in subterms([demanded.goal.target]) if node.kind in (Kind.ACCUMULATES, Kind.REDUCE))
    return demanded.check.overflow and not known.issuperset(sums)


def defined(
    tactics: Comparison, op: Op, link: Judgement[Refines] | None, sources: Sequence[Op]
) -> Judgement[Defined] | Unproved | None:
    """Tries to prove each check of an op of the target.

    `link`, if given, is the value that was just proved right, and that this op helps to compute. `sources` are the
    ops of the source whose checks may imply this op's.
    """
    indices, passes, proofs = _covering_indices(tactics, op), Facts(), list[Judgement[Any]]()
    near: dict[Cond, Facts] = {}
    horizon = tactics.context.horizon(op)
    for demanded in tactics.trying(definedness.target_checks, tactics.reader, op, indices) or ():
        guard, facts = demanded.goal.guard, Facts()
        if demanded.goal.target is not YES:
            if guard not in near:
                near[guard] = _facts_of_element(tactics, link, guard, horizon)
            facts = near[guard]
        proof: Judgement[Any] | None = None
        for is_last in (False, True):
            if link is None or not _is_beyond_the_solver(demanded, facts):
                proof = _follows(tactics, demanded, facts)
            if (
                proof is not None
                or is_last
                or not (more := list(_instances(tactics, demanded.goal, sources, horizon)))
            ):
                break
            facts = facts + more
        if proof is None and demanded.check.overflow and link is not None:
            proof = _may_wrap(tactics, demanded, link) or _follows(tactics, demanded, facts)
        if proof is None:
            return Unproved(demanded)
        passes += facts
        proofs.append(proof)
    return tactics.trying(definedness.defined, tactics.reader, op, indices, passes, proofs)
