"""Sizes at which the source hands a TOSA op an empty tensor that another dialect has made.

The specification's text and MLIR's verifier forbid that, so a proof leaves those sizes out. But the pseudocode of an op
such as `concat` never touches an empty operand, and with dynamic sizes LLVM compiles and runs it. If the target gives
another shape there, the rewrite is therefore neither proved nor refuted.
"""

from __future__ import annotations

from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Op
from tosa_verify.kernel.assumptions import conds_of
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.programs import Program
from tosa_verify.ops.context import Requirement
from tosa_verify.smt.models import parameters_at, smallest
from tosa_verify.smt.solver import Model
from tosa_verify.symbolic.logic import all_of, eq, ge, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE, Cond


class EmptyOperand(NamedTuple):
    op: Op
    parameters: dict[str, int]


def _doubtful_conditions(source: Program) -> set[tuple[Op, Cond]]:
    return {
        (op, ge(size, 1))
        for op in source.graph.ops
        if BUILT_IN.least_size(op)
        for value in op.operands
        if value in source.producers and not BUILT_IN.least_size(source.producers[value])
        for size in source.shapes.get(value, ())
        if size.value is None
    }


def _same_shapes(context: Context) -> Cond:
    source, target = context.source, context.target
    results = zip(source.graph.outputs, target.graph.outputs, strict=True)
    shapes = [(source.shapes.get(old), target.shapes.get(new)) for old, new in results]
    return all_of(eq(a, b) for old, new in shapes if old and new for a, b in zip(old, new, strict=True))


def shape_differs_at(context: Context) -> EmptyOperand | None:
    """The smallest parameters at which such an operand is empty, all else is legal, and a result changes its shape."""
    assumptions = context.assumptions
    doubtful = _doubtful_conditions(assumptions.source)
    if not doubtful or (same := _same_shapes(context)) is TRUE:
        return None
    dropped = [c for c in assumptions.conditions if isinstance(c, Requirement) and (c.op, c.cond) in doubtful]
    kept = conds_of([each for each in assumptions.conditions if each not in dropped])
    narrowed = Substitution(assumptions.narrowed)
    conds = [*map(narrowed, (*kept, *context.problem.assumptions)), negate(same)]
    for requirement in dropped:
        is_empty = negate(narrowed(requirement.cond))
        model = smallest(context.facts.solver, [*conds, is_empty], context.facts.parameters)
        if isinstance(model, Model):
            return EmptyOperand(requirement.op, parameters_at(model, assumptions.narrowed))
    return None
