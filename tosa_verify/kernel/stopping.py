"""What an op of the target may rely on, if an assertion or an effect may stop the run after it.

The source `assert n != 0; x / n` stops cleanly at `n = 0`. The target `x / n; assert n != 0` is undefined there. So an
op of the target may use only the conditions of those source ops that run whenever it does. Its *horizon* is the
number of the first source op that may not.

A horizon limits the checks on values. Conditions on sizes are built into all the formulas of a proof, so where one
follows a stopping op, all that comes before that op is proved again as a problem of its own.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.ir import Graph, Op, Value
from tosa_verify.kernel.assumptions import Assumptions, conds_of
from tosa_verify.kernel.identity import is_pure
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import TARGET_START, Program
from tosa_verify.ops.context import Requirement
from tosa_verify.symbolic.terms import Atom, Cond


def may_stop(program: Program, op: Op) -> bool:
    return op in program.effects or (op in program.orders and not is_pure(op))


def _stops(program: Program, numbering: dict[Hashable, int]) -> dict[int, Op]:
    """The ops that may stop the run, without repeats. Ops that are computed alike get one number in both programs."""
    numbers: dict[Value, Hashable] = {value: place for place, value in enumerate(program.graph.inputs)}
    found: dict[int, Op] = {}
    for op in program.graph.ops:
        form = (program.keys[op], *(numbers[value] for value in program.uses[op]))
        number = numbering.setdefault(form, len(numbering))
        numbers.update((value, (number, position)) for position, value in enumerate(op.results))
        if may_stop(program, op):
            found.setdefault(number, op)
    return found


def likely_counterparts(source: Program, target: Program, needless: Container[Op]) -> dict[Op, Op]:
    """For the target's ops that may stop the run, the source's. The target need not keep the `needless` ones.

    Ops that are computed alike pair off, and then the rest of each kind in order. This is needed before any op is
    proved equal to another, so `theorem.conclude` checks all that follows from it.
    """

    def kind(program: Program, op: Op) -> Hashable:
        return program.effects[op] if op in program.effects else program.keys[op]

    if not any(may_stop(source, op) for op in source.graph.ops):
        return {}
    numbering: dict[Hashable, int] = {}
    ours, theirs = _stops(source, numbering), _stops(target, numbering)
    found = {op: ours[number] for number, op in theirs.items() if number in ours}
    waiting: dict[Hashable, deque[Op]] = defaultdict(deque)
    for number, op in ours.items():
        if number not in theirs and op not in needless:
            waiting[kind(source, op)].append(op)
    for op in theirs.values():
        if op not in found and waiting[kind(target, op)]:
            found[op] = waiting[kind(target, op)].popleft()
    return found


def horizons(source: Program, target: Program, counterparts: Mapping[Op, Op]) -> dict[Op, int]:
    """For each op of the target that comes before one that may stop the run."""
    found, horizon = dict[Op, int](), TARGET_START
    for op in reversed(target.graph.ops):
        if horizon < TARGET_START:
            found[op] = horizon
        if op in counterparts:
            horizon = min(horizon, source.numbers[counterparts[op]])
    return found


def _operands_alone(graph: Graph, position: int) -> Graph:
    """The part of a graph that computes what the op at `position` uses, and returns that."""
    wanted = graph.ops[position].uses()
    needed, kept = set(wanted), []
    for op in reversed(graph.ops[:position]):
        if not needed.isdisjoint(op.results):
            needed.update(op.uses())
            kept.append(op)
    return replace(graph, ops=tuple(reversed(kept)), outputs=wanted)


class Stop(NamedTuple):
    """The position of an op in its graph, and the places of the values that it gets."""

    position: int
    places: tuple[int, ...]


def _prefix(graph: Graph, stop: Stop) -> Graph:
    """All that runs before the op. It returns what that op gets."""
    ops = graph.ops[: stop.position]
    values = [*graph.inputs, *(value for op in ops for value in op.results)]
    return replace(graph, ops=ops, outputs=tuple(values[place] for place in stop.places))


def stops_that_narrow(assumptions: Assumptions, stops: Container[int]) -> frozenset[int]:
    """Those of the source's `stops`, by number, at or after which a new condition limits what was known before.

    The condition counts for the last stop before it. That one's prefix has all the earlier ones in it.
    """
    source, conds = assumptions.source, defaultdict(list)
    for each in assumptions.conditions:
        if isinstance(each, Requirement):
            conds[each.op].append(each.cond)

    def sizes(values: Iterable[Value]) -> Iterator[Atom]:
        return (v for value in values for size in source.shapes.get(value, ()) for v in size.variables)

    parameters = (v for parameter in assumptions.problem.parameters for v in parameter.variables)
    born = dict.fromkeys(parameters, 0)  # the number of the op that makes each unknown size
    found, seen, stop = set(), set[Cond](), 0
    for op in source.graph.ops:
        stop = source.numbers[op] if source.numbers[op] in stops else stop
        born |= {size: source.numbers[op] for size in sizes(op.results) if size not in born}
        fresh = set(conds[op]) - seen
        is_about_data = any(cond.reads for cond in fresh)
        if stop and (is_about_data or any(born.get(v, 0) < stop for cond in fresh for v in cond.variables)):
            found.add(stop)
        seen |= fresh
    return frozenset(found)


def prefix_problem(assumptions: Assumptions, ours: Stop, theirs: Stop, takes_poison: bool | None) -> Problem:
    """That the target's ops before `theirs` may replace the source's before `ours`, and that those two get the same
    values. No later condition on sizes is assumed in it.
    """
    problem = assumptions.problem
    return replace(
        problem,
        source=_prefix(problem.source, ours),
        target=_prefix(problem.target, theirs),
        any_types=True,  # the whole target has been held to the tables
        takes_poison=takes_poison,
        is_prefix=True,
    )


def repeat_problem(assumptions: Assumptions, later: int, earlier: int, takes_poison: bool | None) -> Problem:
    """That two assertions of the source, at these positions, test the same without the conditions that follow."""
    problem, late = assumptions.problem, set(assumptions.problem.source.ops[later:])
    early = [c for c in assumptions.conditions if not (isinstance(c, Requirement) and c.op in late)]
    parameters = {parameter.atom for parameter in problem.parameters}
    assumed = [cond for cond in conds_of(early) if cond.variables <= parameters and not cond.reads]
    return replace(
        problem,
        source=_operands_alone(problem.source, later),
        target=_operands_alone(problem.source, earlier),
        assumptions=(*problem.assumptions, *assumed),
        any_types=True,
        takes_poison=takes_poison,
        tolerance=0,
    )
