"""The same op on equal operands gives equal results. That needs no meaning, so it covers ops of any dialect."""

from __future__ import annotations

from dataclasses import replace

from tosa_verify.ir import Graph, Op
from tosa_verify.kernel.assumptions import conds_of
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.identity import is_pure, makes_garbage, reads_bits_of_nans, tells_zeros_apart
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.refinement import resolved_alike
from tosa_verify.kernel.rule import Derivation, Judgement, require, rule
from tosa_verify.kernel.statements import Chosen, Refines, SameOp, stated
from tosa_verify.ops.context import Requirement

_AS_ITS_COUNTERPART = "as the same op does"


def _operands_alone(graph: Graph, position: int) -> Graph:
    """The part of a graph that computes what the op at `position` uses, and returns that."""
    wanted = graph.ops[position].uses()
    needed, kept = set(wanted), []
    for op in reversed(graph.ops[:position]):
        if not needed.isdisjoint(op.results):
            needed.update(op.uses())
            kept.append(op)
    return replace(graph, ops=tuple(reversed(kept)), outputs=wanted)


def assertion_problem(context: Context, old: Op, new: Op) -> Problem | None:
    """That two assertions test the same, under only the conditions of the ops before the source's.

    Everything else is proved with all of the source's conditions assumed, those of the assertion included. Under them,
    any true condition would pass for the assertion's. None if no condition comes so late.
    """
    problem, other = context.problem, context.program_of(new)
    ours, theirs = context.source.graph.ops.index(old), other.graph.ops.index(new)
    late, conditions = set(problem.source.ops[ours:]), context.assumptions.conditions
    early = [each for each in conditions if not (isinstance(each, Requirement) and each.op in late)]
    if len(early) == len(conditions):
        return None
    parameters = {parameter.atom for parameter in problem.parameters}
    assumed = [cond for cond in conds_of(early) if cond.variables <= parameters and not cond.reads]
    return replace(
        problem,
        source=_operands_alone(problem.source, ours),
        target=_operands_alone(problem.source if other is context.source else problem.target, theirs),
        assumptions=(*problem.assumptions, *assumed),
        any_types=True,
        takes_poison=not context.source.poisoned.isdisjoint(context.source.graph.inputs),
        tolerance=0,
    )


@rule
def same_op(reader: Reader, old: Op, new: Op) -> Derivation[SameOp]:
    """`new` does what `old` does if it is the same op on equal operands.

    It is an op of the target, or an earlier one of the source. Effects keep their order, since an op's place among
    them is part of its key. Where the op has a choice, the source makes it as the other op does.
    """
    context, source = reader.context, reader.context.source
    other = context.program_of(new)
    require(old in source.keys and source.keys[old] == other.keys[new], "it is the same op")
    is_earlier = not old.results or source.places.get(new.results[0], -1) < source.places[old.results[0]]
    require(is_earlier and old is not new, "an op of the source stands only for a later one")
    require(len(source.uses[old]) == len(other.uses[new]), "both use as many values")
    up_to_zero_sign, same_bits = resolved_alike(
        reader, list(zip(source.uses[old], other.uses[new], strict=True))
    )
    is_modelled = old in source.orders and new in other.orders
    require(not up_to_zero_sign or (is_modelled and not tells_zeros_apart(old)), "it cannot tell zeros apart")
    require(same_bits or not reads_bits_of_nans(old), "it reads the bits of no NaN that may have changed")
    # Two runs of an op that makes garbage may differ, so it can follow only one other op.
    way = new if makes_garbage(old) else _AS_ITS_COUNTERPART
    hypotheses: list[Chosen | Problem] = [Chosen(source.numbers[old], None, way)] if old.results else []
    if (
        is_modelled
        and not is_pure(old)
        and not same_bits
        and (problem := assertion_problem(context, old, new))
    ):
        hypotheses.append(problem)
    return Derivation(SameOp(old, new, up_to_zero_sign, same_bits), tuple(hypotheses))


@rule
def same_result(context: Context, proof: Judgement[SameOp], position: int) -> Derivation[Refines]:
    """Each result of such an op refines that of the source's op."""
    old, new, up_to_zero_sign, same_bits = stated(proof, SameOp)
    is_float = context.source.sorts[old.results[position]].is_float
    return Derivation(
        Refines(old.results[position], new.results[position], up_to_zero_sign and is_float, same_bits)
    )
