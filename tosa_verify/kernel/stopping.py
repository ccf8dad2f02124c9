"""What an op of the target may rely on, if an assertion or an effect may stop the run after it.

    source:  assert n != 0; x / n      stops cleanly at n = 0
    target:  x / n; assert n != 0      is undefined at n = 0

The target's division must not be excused by the source's, since the source never reaches its own at `n = 0`. So an op
of the target may rely only on those source ops that run whenever it does. Its *horizon* is the number of the first
source op that it may not rely on. An op that may stop the run is called a *stop*.

A horizon limits only the checks on values. Conditions on sizes cannot be limited so, since they are built into all
the formulas of a proof. If such a condition comes after a stop, the ops before that stop are therefore proved a
second time, as a problem of their own (a *prefix*) that does not assume it.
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
    """The ops that may stop the run, by value number, keeping only the first of any repeats.

    `numbering` is shared by both programs, so that the same op on the same operands gets the same number in each.
    """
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
    """For each stop of the target, a guess at the source's stop that it stands for.

    Stops that are computed in the same way are paired first. The others are paired in order, kind by kind, skipping
    the `needless` ones, which the target may drop. The horizons need this guess before any op is proved equal to
    another. `theorem.conclude` later checks them against the proved pairs.
    """

    def kind(program: Program, op: Op) -> Hashable:
        return program.effects[op] if op in program.effects else program.keys[op]

    if not any(may_stop(source, op) for op in source.graph.ops):
        return {}
    numbering: dict[Hashable, int] = {}
    source_stops, target_stops = _stops(source, numbering), _stops(target, numbering)
    found = {op: source_stops[number] for number, op in target_stops.items() if number in source_stops}
    waiting: dict[Hashable, deque[Op]] = defaultdict(deque)
    for number, op in source_stops.items():
        if number not in target_stops and op not in needless:
            waiting[kind(source, op)].append(op)
    for op in target_stops.values():
        if op not in found and waiting[kind(target, op)]:
            found[op] = waiting[kind(target, op)].popleft()
    return found


def horizons(source: Program, target: Program, counterparts: Mapping[Op, Op]) -> dict[Op, int]:
    """The horizon of each op of the target that comes before a stop. The other ops may rely on the whole source."""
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
    """The position of a stop in its graph, and the places of its operands among the graph's values."""

    position: int
    places: tuple[int, ...]


def _prefix(graph: Graph, stop: Stop) -> Graph:
    """The part of a graph that runs before a stop. Its results are the stop's operands."""
    ops = graph.ops[: stop.position]
    values = [*graph.inputs, *(value for op in ops for value in op.results)]
    return replace(graph, ops=ops, outputs=tuple(values[place] for place in stop.places))


def stops_that_narrow(assumptions: Assumptions, stops: Container[int]) -> frozenset[int]:
    """The numbers of those `stops` of the source that need a prefix problem.

    A stop needs one if it, or a later op, adds a condition on data or on a size that existed before the stop. The ops
    before the stop must not rely on that condition. Only the last stop before the condition is listed, since its
    prefix contains the earlier ones.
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


def prefix_problem(assumptions: Assumptions, old: Stop, new: Stop, takes_poison: bool | None) -> Problem:
    """The problem of the ops before two stops: `old` in the source, and `new` in the target.

    The target's ops must be able to replace the source's, and both stops must get the same operands. No later
    condition on sizes is assumed.
    """
    problem = assumptions.problem
    return replace(
        problem,
        source=_prefix(problem.source, old),
        target=_prefix(problem.target, new),
        any_types=True,  # the whole target has been held to the tables
        takes_poison=takes_poison,
        is_prefix=True,
    )


def repeat_problem(assumptions: Assumptions, later: int, earlier: int, takes_poison: bool | None) -> Problem:
    """The problem of whether the source's assertion at `later` repeats the one at `earlier`.

    Both must test the same value, without assuming the conditions of the later assertion or of any op after it.
    """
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
