"""Makes a problem of the first ops of a proved function, to be run if the whole function is too large to run."""

from __future__ import annotations

from dataclasses import replace

from tosa_verify.ir import Graph, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Program
from tosa_verify.replays.confirming import MOST_INPUT_ELEMENTS
from tosa_verify.search.cutting import Cutter
from tosa_verify.symbolic.terms import product

_DEEP = 16  # reductions


def _up_to(graph: Graph, program: Program, value: Value) -> Graph:
    """The ops of `graph` up to the one that computes `value`, with that value as their result.

    `value` belongs to `program`, whose graph may be a copy of `graph`, so it is found by its position.
    """
    op = program.producers[value]
    ops = graph.ops[: program.graph.ops.index(op) + 1]
    return replace(graph, ops=ops, outputs=(ops[-1].results[op.results.index(value)],))


def has_many_weights(source: Program) -> bool:
    """Whether it is a deep network whose weights are arguments, and so many that even planning a run is a waste.

    Each result of such a network needs nearly all of them. The largest argument may be an image, of which it does not.
    """
    counts = sorted(product(source.shapes.get(value, ())).value or 0 for value in source.graph.inputs)
    return len(source.reducing) >= _DEEP and sum(counts[:-1]) > 4 * MOST_INPUT_ELEMENTS


def runnable_prefix(cutter: Cutter) -> Problem | None:
    """Both programs, up to the last shared value before their arguments pass MOST_INPUT_ELEMENTS.

    None if they never pass that limit, or if no value is shared before they do.
    """
    problem, source, target = cutter.proof.context.problem, cutter.proof.source, cutter.proof.target
    unread, elements, last = set(source.graph.inputs), 0.0, None
    for op in source.graph.ops:
        for argument in unread.intersection(source.uses[op]):
            unread.remove(argument)
            elements += product(source.shapes.get(argument, ())).value or 0
        if elements > MOST_INPUT_ELEMENTS:
            return last and replace(
                problem,
                source=_up_to(problem.source, source, last[0]),
                target=_up_to(problem.target, target, last[1]),
            )
        for old in () if cutter.is_inline(op) else op.results:
            for new in cutter.frontier.holders.get(old, ()):
                if new in target.producers and target.shapes.get(new) == source.shapes.get(old):
                    last = old, new
    return None
