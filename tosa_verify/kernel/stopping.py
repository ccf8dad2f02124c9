"""What an op of the target may rely on, if an assertion or an effect may stop the run after it.

The source `assert n != 0; x / n` stops cleanly at `n = 0`. The target `x / n; assert n != 0` is undefined there. So an
op of the target may use only the conditions of those source ops that run whenever it does. Its *horizon* is the
number of the first source op that may not.

A horizon limits the checks on values. Conditions on sizes are built into all the formulas of a proof, so where one
follows a stopping op, all that comes before that op is proved again as a problem of its own.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from tosa_verify.ir import Graph, Op, Value
from tosa_verify.kernel.assumptions import Assumptions, conds_of
from tosa_verify.kernel.identity import is_pure
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import TARGET_START, Program
from tosa_verify.ops.context import Requirement
from tosa_verify.symbolic.terms import Atom, Cond


def may_stop(program: Program, op: Op) -> bool:
    return op in program.effects or (op in program.orders and not is_pure(op))


def horizons(source: Program, target: Program) -> dict[Op, int]:
    """For each op of the target that comes before one that may stop the run. `theorem.conclude` checks them.

    Ops that may stop the run are taken to pair off in order, among those of one kind.
    """

    def kind(program: Program, op: Op) -> Hashable:
        return program.effects[op] if op in program.effects else program.keys[op]

    waiting: dict[Hashable, deque[Op]] = defaultdict(deque)
    for op in (op for op in source.keys if may_stop(source, op)):
        waiting[kind(source, op)].append(op)
    stops = [op for op in target.keys if may_stop(target, op)]
    counterparts = {op: waiting[kind(target, op)].popleft() for op in stops if waiting[kind(target, op)]}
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


def _prefix(graph: Graph, position: int) -> Graph:
    """All that runs before the op at `position`. It returns what that op uses."""
    return replace(graph, ops=graph.ops[:position], outputs=graph.ops[position].uses())


def stops_that_narrow(assumptions: Assumptions) -> frozenset[int]:
    """The numbers of the source's stopping ops at or after which a new condition limits sizes that were known before.

    The condition counts for the last such op before it. That op's prefix has all the earlier ones in it.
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
        stop = source.numbers[op] if may_stop(source, op) else stop
        born |= {size: source.numbers[op] for size in sizes(op.results) if size not in born}
        fresh = set(conds[op]) - seen
        if any(born.get(size, 0) < stop for cond in fresh for size in cond.variables):
            found.add(stop)
        seen |= fresh
    return frozenset(found)


def prefix_problem(assumptions: Assumptions, ours: int, theirs: int, takes_poison: bool | None) -> Problem:
    """That the target's ops before the position `theirs` may replace the source's before `ours`, and that the ops at
    those positions get the same operands. No later condition on sizes is assumed in it.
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
