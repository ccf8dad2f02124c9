"""Moves wished-for parameters to nearby ones that meet an op's conditions."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

from tosa_verify.kernel.conditions import conds_of, source_conditions
from tosa_verify.kernel.problem import Problem
from tosa_verify.smt.models import name_of, preferring
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Model, Solver
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.logic import conjuncts
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import ZERO, Cond, by_digest

# How far a parameter is moved without the solver.
_REACH = 64


def conditions_of(problem: Problem) -> list[Cond]:
    """What makes the source legal, in its parameters alone. A linear access is in bounds if its corners are."""
    found: list[Cond] = []
    for cond in (part for whole in conds_of(source_conditions(problem)) for part in conjuncts(whole)):
        loops = sorted((variable for variable in cond.variables if variable.args), key=by_digest)
        for corner in itertools.product(*((ZERO, loop.args[0] - 1) for loop in loops)):
            found += conjuncts(substitute(cond, dict(zip(loops, corner, strict=True))))
    return list(dict.fromkeys(found))


def hold(conds: Sequence[Cond], values: Mapping[str, int]) -> bool:
    try:
        return all(map(Evaluator(values), conds))
    except Unevaluable:
        return False


def _repair(problem: Problem, conds: Sequence[Cond], values: dict[str, int]) -> bool:
    """Makes the last condition hold by a small change to one parameter, keeping the others true."""
    free = [p for p in problem.parameters if p.atom in conds[-1].variables]
    affected = {p: [cond for cond in reversed(conds) if p.atom in cond.variables] for p in free}
    # Mirroring a negative wish keeps a parameter that must be positive from always being at its least.
    nearby = (
        (p, abs(values[name_of(p)]) + sign * distance)
        for distance in range(_REACH)
        for p in free
        for sign in (1, -1)
    )
    others = ((p, value) for p in free for value in (0, *(values[name_of(other)] for other in free)))
    for parameter, value in itertools.chain(nearby, others):
        changed = {name_of(parameter): value}
        if parameter.range[0] <= value <= parameter.range[1] and hold(affected[parameter], values | changed):
            values.update(changed)
            return True
    return False


def fit(problem: Problem, wishes: Mapping[str, int]) -> dict[str, int] | None:
    """Legal parameters near `wishes`, if there are any. The solver is asked only if no single change will do."""
    conds, values = conditions_of(problem), dict(wishes)
    if all(
        hold([cond], values) or _repair(problem, conds[:count], values)
        for count, cond in enumerate(conds, start=1)
    ):
        return values
    model = preferring(
        Solver(Options()), conds, {p: wishes[name_of(p)] for p in reversed(problem.parameters)}
    )
    return {name: model.variables[name] for name in wishes} if isinstance(model, Model) else None
