"""The obligations about sizes and types: that the target is legal, and keeps the source's signature."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.tables import outside_tables
from tosa_verify.errors import Location
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, Spec, TensorType, UnsupportedOp
from tosa_verify.kernel.programs import Elaboration, declared_shape
from tosa_verify.ops.context import BrokenCondition, Requirement
from tosa_verify.ops.elaborate import declared_sizes
from tosa_verify.symbolic.logic import all_of, eq
from tosa_verify.symbolic.terms import FALSE, TRUE, Cond


class Demand(NamedTuple):
    name: str
    cond: Cond
    location: Location | None
    unmodelled: tuple[UnsupportedOp, ...] = ()  # the ops without a meaning whose sizes it speaks of


def signature_mismatch(source: Graph, target: Graph) -> str | None:
    """How the two differ in the number or the element types of their inputs and results, if they do."""
    for what, before, after in (
        ("input", source.inputs, target.inputs),
        ("result", source.outputs, target.outputs),
    ):
        if len(before) != len(after):
            return f"the source has {len(before)} {what}s, and the target {len(after)}"
        for position, (old, new) in enumerate(zip(before, after, strict=True)):
            elements = [v.type.element if isinstance(v.type, TensorType) else v.type for v in (old, new)]
            # An input without a modelled shape cannot be shown to take all that it took, unless it is unchanged.
            is_opaque = what == "input" and declared_shape(old.type, "") is None and old.type != new.type
            if elements[0] != elements[1] or type(old.type) is not type(new.type) or is_opaque:
                return f"{what} {position} was {old.type} and is now {new.type}"
    return None


def is_as_declared(op: Op, spec: Spec) -> bool:
    """Whether an op, even one without a meaning, has the form that its declaration gives it."""
    try:
        BUILT_IN.check(op, spec)
    except OpFault:
        return False
    return True


def ops_outside_tables(graph: Graph, spec: Spec) -> Iterator[Op]:
    """The TOSA ops whose element types the specification does not list."""
    ops = (inner for op in graph.ops for inner in op.walk() if BUILT_IN.follows_tosa(inner))
    return (op for op in ops if is_as_declared(op, spec) and outside_tables(op, spec))


def _demands_of_ops(target: Elaboration) -> Iterator[Demand]:
    try:
        for requirement in target.requirements():
            yield Demand(
                requirement.name,
                requirement.cond,
                requirement.op.location,
                target.makers_of_sizes(requirement.cond),
            )
    except IllegalOp as fault:
        text = fault.condition if isinstance(fault, BrokenCondition) else fault.reason
        yield Demand(Requirement(fault.op, text, FALSE).name, FALSE, fault.op.location)


def demands(source: Elaboration, target: Elaboration, computable: list[Cond]) -> Iterator[Demand]:
    """Elaborates `target`, and yields each condition that must be proved for it to be legal.

    A demand may rely on the earlier ones, so the caller must prove them in order and skip none. `computable` has, for
    each op of the target, the condition that its formulas do not divide by zero.
    """
    graph = target.graph
    mismatch = signature_mismatch(source.graph, graph)
    if len(source.graph.inputs) != len(graph.inputs):
        yield Demand("the inputs are the same", FALSE, graph.location)
    for position, (old, new) in enumerate(zip(source.graph.inputs, graph.inputs, strict=True)):
        if isinstance(new.type, TensorType) and old in source.ranked:
            target.ranked[new] = source.ranked[old]
            fits = all_of(cond for _, cond in declared_sizes(source.ranked[old], new.type))
            if fits is not TRUE:
                yield Demand(f"input {position} takes every size that it took", fits, graph.location)
    for op, cond in zip(graph.ops, computable, strict=False):
        if cond is not TRUE:
            yield Demand(Requirement(op, "no formula divides by zero", cond).name, cond, op.location)
    if mismatch is None or [v.type for v in source.graph.inputs] == [v.type for v in graph.inputs]:
        yield from _demands_of_ops(target)
    yield Demand("inputs and results keep their element types", FALSE if mismatch else TRUE, graph.location)
    for output, (old, new) in enumerate(zip(source.graph.outputs, graph.outputs, strict=True)):
        # A result that comes from an op without a meaning has the sizes of its counterpart, if it has one.
        if old in source.ranked and new in target.ranked and not (source.opaque or target.opaque):
            before, after = source.ranked[old], target.ranked[new]
            which = "the result" if len(graph.outputs) == 1 else f"result {output}"
            yield Demand(f"{which} keeps its rank", TRUE if before.rank == after.rank else FALSE, None)
            for axis, sizes in enumerate(zip(before.shape, after.shape, strict=True)):
                yield Demand(f"{which} keeps its size (axis {axis})", eq(*sizes), None)


def type_demands(source: Graph, target: Graph, spec: Spec) -> Iterator[Demand]:
    """The target must stay inside the specification's tables of element types, if the source does."""
    op = next(ops_outside_tables(target, spec), None)
    if op is not None and not any(ops_outside_tables(source, spec)):
        yield Demand(Requirement(op, "the specification lists its types", FALSE).name, FALSE, op.location)
