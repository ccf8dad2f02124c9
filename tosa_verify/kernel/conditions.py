"""What may be assumed of the parameters: that they make the source legal."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import suppress

from tosa_verify.ir import Graph, IllegalOp, Op
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Naming, Program, element_of, has_effects
from tosa_verify.ops.context import BOOLEAN, BrokenCondition, Requirement, Setting
from tosa_verify.ops.tensors import Tensor, unknown_tensor
from tosa_verify.smt.facts import defined
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.graphs import formulas_in
from tosa_verify.symbolic.logic import all_of, ge
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import FALSE, TRUE, ZERO, Cond, Expr

Condition = Requirement | Cond


def input_name(position: int) -> str:
    return f"input {position}"


def input_tensors(problem: Problem, shapes: Sequence[Sequence[Expr]]) -> list[Tensor]:
    return [
        unknown_tensor(input_name(n), element_of(value.type) or BOOLEAN, shape, finite=problem.assume_finite)
        for n, (value, shape) in enumerate(zip(problem.source.inputs, shapes, strict=True))
    ]


def computable(graph: Graph) -> list[Cond]:
    """For each op, that no formula in it divides by zero."""
    return [all_of(map(defined, formulas_in(op))) for op in graph.ops]


def _at_both_ends(cond: Cond) -> Cond:
    """A condition on a loop holds at every point, but as an assumption it would speak of just one."""
    loops = [variable for variable in cond.variables if variable.args]
    ends = (dict.fromkeys(loops, ZERO), {loop: loop.args[0] - 1 for loop in loops})
    return all_of([cond, *(Substitution(end)(cond) for end in ends)]) if loops else cond


def conditions_of(problem: Problem, source: Program) -> list[Condition]:
    """Gives `source` its meaning. Raises IllegalOp where no sizes can make it legal."""
    conditions: list[Condition] = [ge(size, 1) for shape in problem.shapes for size in shape]
    if problem.parameters:
        conditions += [
            *(defined(size) for shape in problem.shapes for size in shape),
            *computable(source.graph),
        ]
    for requirement in source.requirements():
        if requirement.cond is FALSE:
            raise BrokenCondition(requirement.op, requirement.text)
        if requirement.cond is not TRUE:
            conditions.append(requirement._replace(cond=_at_both_ends(requirement.cond)))
    return conditions


def source_conditions(problem: Problem) -> list[Condition]:
    """What makes a source legal, all of whose ops are modelled. Raises OpFault otherwise."""
    setting = Setting(problem.spec, problem.assume_finite)
    source = Program(problem.source, input_tensors(problem, problem.shapes), setting, Naming())
    conditions = conditions_of(problem, source)
    for fault in source.opaque.values():
        raise fault
    return conditions


def lost_assertion(
    problem: Problem, conditions: Sequence[Condition], naming: Naming, solver: Solver
) -> Op | None:
    """An assertion of the source on sizes, where the target may go on though it fails.

    All else is proved with these assertions assumed, so it would take any true condition for theirs.
    """
    asserted = {n: c for n, c in enumerate(conditions) if isinstance(c, Requirement) and c.is_assertion}
    if not asserted:
        return None
    setting = Setting(problem.spec, problem.assume_finite)
    target = Program(problem.target, input_tensors(problem, problem.shapes), setting, naming)
    kept: list[Requirement] = []
    with suppress(IllegalOp):  # then fewer are known
        kept += (each for each in target.requirements() if each.is_assertion)
    places = _effects_before(problem.source) | _effects_before(problem.target)
    for position, ours in asserted.items():
        in_time = (theirs.cond for theirs in kept if places[theirs.op] <= places[ours.op])
        if not solver.proves(ours.cond, [*problem.assumptions, *conds_of(conditions[:position]), *in_time]):
            return ours.op
    return None


def _effects_before(graph: Graph) -> dict[Op, int]:
    counts = itertools.accumulate(map(has_effects, graph.ops), initial=0)
    return dict(zip(graph.ops, counts, strict=False))


def conds_of(conditions: Sequence[Condition]) -> list[Cond]:
    return [c.cond if isinstance(c, Requirement) else c for c in conditions]
