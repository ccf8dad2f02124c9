"""Checks each op of a graph and computes its shape, before any tensor is touched."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.executor import (
    convolution,
    elementwise,
    generic,
    movement,
    pooling,
    reduction,
    resize,
    scalars,
    scaling,
    tensors,
)
from tosa_verify.executor.kernel import Context, Kernel, Planner, Site, element_of
from tosa_verify.executor.numerics import Numerics, Shape, UndefinedResult
from tosa_verify.ir import ElementType, Graph, IllegalOp, Op, Spec, TensorType, Type, UnsupportedOp, Value
from tosa_verify.ir.opdefs import check_declaration, outside_tables

_FAMILIES = (
    convolution,
    elementwise,
    generic,
    movement,
    pooling,
    reduction,
    resize,
    scalars,
    scaling,
    tensors,
)
_PLANNERS: dict[str, Planner] = {name: plan for family in _FAMILIES for name, plan in family.PLANNERS.items()}
EXECUTED_OPS = frozenset(_PLANNERS)

_MAX_RANK = 6  # that of level 8K; Arm's reference model and ERROR_IF tests hold every program to it


@dataclass(slots=True)
class Step:
    op: Op
    kernel: Kernel
    reads: tuple[Value, ...]
    result: Value


def infer_shapes(
    graph: Graph,
    input_shapes: Sequence[Sequence[int]],
    spec: Spec,
    *,
    strict_types: bool = False,
    skip_unsupported: bool = False,
) -> dict[Value, Shape]:
    """The shape of each top-level value; that of a scalar is (). Raises IllegalOp or UnsupportedOp.

    With `strict_types`, element types must be among those that the spec lists. With `skip_unsupported`, an
    unsupported op has the shapes that it declares, and what depends on an open one is left out.
    """
    context, _ = plan_graph(graph, input_shapes, spec, Numerics(), strict_types, skip_unsupported)
    values = (*graph.inputs, *(result for op in graph.ops for result in op.results))
    return {value: context.shapes[value] for value in values if value in context.shapes}


def plan_graph(
    graph: Graph,
    input_shapes: Sequence[Sequence[int]],
    spec: Spec,
    numerics: Numerics,
    strict_types: bool = False,
    skip_unsupported: bool = False,
) -> tuple[Context, list[Step]]:
    if len(input_shapes) != len(graph.inputs):
        wanted = f"{len(graph.inputs)} input{'s' * (len(graph.inputs) != 1)}"
        raise InputError(f"@{graph.name} takes {wanted}, not {len(input_shapes)}", graph.location)
    context = Context(spec, numerics, strict_types, _plan_op)
    for position, (value, sizes) in enumerate(zip(graph.inputs, input_shapes, strict=True)):
        context.shapes[value] = shape = tuple(map(int, sizes))
        if not _admits(value.type, shape):
            message = f"input {position} of @{graph.name} is {value.type}, but its shape is {list(shape)}"
            raise InputError(message, graph.location)
    steps = []
    with np.errstate(all="ignore"):
        for op in graph.ops:
            try:
                for nested in op.walk() if op.regions else (op,):
                    check_declaration(nested, spec)
                    _check_executed(nested)
                if skip_unsupported and any(value not in context.shapes for value in op.uses()):
                    continue
                kernel = _plan_op(context, op)
            except UnsupportedOp:
                if not skip_unsupported:
                    raise
                _trust_declared_shapes(context, op)
            else:
                steps.append(
                    Step(op, kernel, op.operands if kernel.reads is None else kernel.reads, op.results[0])
                )
    return context, steps


def _check_executed(op: Op) -> None:
    if op.name not in _PLANNERS or len(op.results) != 1 or "overflow" in op.attributes:
        raise UnsupportedOp(op, "this op is not executed")
    for element in map(element_of, (*op.operands, *op.results)):
        if element.is_float and element.bits == 8:
            raise UnsupportedOp(op, f"the type {element} is not modelled")


def _trust_declared_shapes(context: Context, op: Op) -> None:
    for result in op.results:
        if isinstance(result.type, ElementType):
            context.shapes[result] = ()
        elif isinstance(result.type, TensorType) and result.type.is_static:
            context.shapes[result] = tuple(result.type.shape or ())


def _admits(declared: Type, shape: Shape) -> bool:
    if not isinstance(declared, TensorType):
        return not shape
    if declared.shape is None or declared.shape == shape:
        return True
    return len(declared.shape) == len(shape) and all(
        size in (None, actual) for size, actual in zip(declared.shape, shape, strict=True)
    )


def _plan_op(context: Context, op: Op) -> Kernel:
    if op.name not in _PLANNERS:
        raise UnsupportedOp(op, "this op is not executed")
    site, result = Site(context, op), op.results[0]
    for shape in site.shapes:
        _check_sizes(site, shape, "an operand")
    kernel = _PLANNERS[op.name](site)
    _check_sizes(site, kernel.shape, "the result")
    if not _admits(result.type, kernel.shape):
        computed = TensorType(site.result, kernel.shape)
        site.illegal(f"the result must have the type {computed}", f"it is declared as {result.type}")
    if context.strict_types and (reason := outside_tables(op)):
        raise IllegalOp(op, reason)
    if (context.spec.level or context.strict_types) and op.name.startswith("tosa."):
        rank = max(map(len, (*site.shapes, kernel.shape)))
        if rank > _MAX_RANK:
            site.illegal(f"rank <= {_MAX_RANK} at level 8K", f"rank = {rank}")
    context.shapes[result] = kernel.shape
    reads = op.operands if kernel.reads is None else kernel.reads
    if prod(kernel.shape) == 1 and all(value in context.known for value in reads):
        with suppress(UndefinedResult):  # it is raised again if the op is run
            context.known[result] = np.asarray(kernel.dense(*(context.known[value] for value in reads)))
    return kernel


def _check_sizes(site: Site, shape: Shape, what: str) -> None:
    if shape and min(shape) < 1:
        site.illegal("every size >= 1", f"{what} has shape {list(shape)}")
