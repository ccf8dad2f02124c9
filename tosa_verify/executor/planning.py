"""Checks each op of a graph and computes its shapes, before any tensor is touched."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.tables import outside_tables
from tosa_verify.errors import InputError
from tosa_verify.ir import ElementType, Graph, IllegalOp, Op, Spec, TensorType, UnsupportedOp, Value
from tosa_verify.ir.opdefs import check_computed_ranks
from tosa_verify.numeric.bounding import Unsettled
from tosa_verify.numeric.declared_types import admits, stored_element
from tosa_verify.numeric.kernel import Kernel, Step, generated
from tosa_verify.numeric.limits import TooLarge
from tosa_verify.numeric.microscaling import check_blocks
from tosa_verify.numeric.modes import Mode
from tosa_verify.numeric.numerics import Shape, UndefinedResult
from tosa_verify.numeric.planning import Planning
from tosa_verify.numeric.poison import is_marked
from tosa_verify.numeric.site import Site

_MAX_RANK = 6  # that of level 8K; Arm's reference model and ERROR_IF tests hold every program to it
_MOST_SIZES = 8  # in a tensor that gives a shape
_MAX_BYTES = 2**31 - 1  # of a tensor at level 8K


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
    mode = Mode(strict_types=strict_types, microscaling=True)
    context, _ = plan_graph(graph, input_shapes, spec, mode, skip_unsupported)
    values = (*graph.inputs, *(result for op in graph.ops for result in op.results))
    return {value: context.shapes[value] for value in values if value in context.shapes}


def byte_size(value: Value, shape: Shape) -> int:
    return prod(shape) * max(1, -(-stored_element(value).bits // 8))


def plan_graph(
    graph: Graph,
    input_shapes: Sequence[Sequence[int]],
    spec: Spec,
    mode: Mode,
    skip_unsupported: bool = False,
) -> tuple[Planning, list[Step]]:
    if len(input_shapes) != len(graph.inputs):
        wanted = f"{len(graph.inputs)} input{'s' * (len(graph.inputs) != 1)}"
        raise InputError(f"@{graph.name} takes {wanted}, not {len(input_shapes)}", graph.location)
    context = Planning(spec, BUILT_IN, mode, graph.variables, _plan_op)
    for position, (value, sizes) in enumerate(zip(graph.inputs, input_shapes, strict=True)):
        context.shapes[value] = shape = tuple(map(int, sizes))
        if not admits(value.type, shape):
            message = f"input {position} of @{graph.name} is {value.type}, but its shape is {list(shape)}"
            raise InputError(message, graph.location)
    steps = []
    with np.errstate(all="ignore"):
        for op in graph.ops:
            try:
                for nested in op.walk() if op.regions else (op,):
                    BUILT_IN.check(nested, spec)
                if not skip_unsupported or all(value in context.shapes for value in op.uses()):
                    steps += _plan_op(context, op)
            except UnsupportedOp:
                if not skip_unsupported:
                    # An illegal op further on says more, and this raises it.
                    plan_graph(graph, input_shapes, spec, mode, skip_unsupported=True)
                    raise
                _trust_declared_shapes(context, op)
    return context, steps


def _trust_declared_shapes(context: Planning, op: Op) -> None:
    for result in op.results:
        if isinstance(result.type, ElementType):
            context.shapes[result] = ()
        elif isinstance(result.type, TensorType) and result.type.is_static:
            context.shapes[result] = tuple(result.type.shape or ())


def _plan_op(context: Planning, op: Op) -> list[Step]:
    site = Site(context, op)
    for shape in site.shapes:
        _check_sizes(site, shape, "an operand")
    opdef = context.dialects[op.name]
    assert opdef.plan
    check_computed_ranks(op, opdef, list(map(len, site.shapes)), context.spec)
    planned = opdef.plan(site)
    parts = [planned] if isinstance(planned, Kernel) else planned
    steps = [part for part in parts if isinstance(part, Step)]
    kernels = [part for part in parts if isinstance(part, Kernel)]
    for kernel, result in zip(kernels, op.results or [Value(site.result)], strict=False):
        _check_sizes(site, kernel.shape, "the result")
        site.declares(result, kernel.shape)
        context.shapes[result] = kernel.shape
        if 0 in kernel.shape and (kernel.pull is not None or not op.regions):
            kernel = _without_elements(kernel.shape, site.numerics.dtype(stored_element(result)))
        if context.mode.watch is not None:
            kernel = context.mode.watch(op, kernel)
        steps.append(Step(op, kernel, site.operands if kernel.reads is None else kernel.reads, result))
        if site.leeway and not kernel.has_effect and context.constants.issuperset(steps[-1].reads):
            context.constants.add(result)
        _fold(context, steps[-1])
    check_blocks(site)
    if context.mode.strict_types and (reason := outside_tables(op, context.spec)):
        raise IllegalOp(op, reason)
    if (context.spec.level or context.mode.strict_types) and context.dialects.follows_tosa(op):
        for value in (*op.operands, *op.results):
            shape = context.shapes[value]
            if len(shape) > _MAX_RANK:
                site.illegal(f"rank <= {_MAX_RANK} at level 8K", f"rank = {len(shape)}")
            site.level_check("a tensor's size in bytes", byte_size(value, shape), _MAX_BYTES)
    return steps


def _without_elements(shape: Shape, dtype: np.dtype[Any]) -> Kernel:
    return generated(shape, lambda: np.zeros(shape, dtype), lambda _: np.zeros((), dtype))


def _fold(context: Planning, step: Step) -> None:
    """Compute a single element, or a list of sizes, that needs no input, since a shape may depend on it."""
    shape, element = step.kernel.shape, stored_element(step.result)
    may_list_sizes = (
        len(shape) == 1 and shape[0] <= _MOST_SIZES and element.is_signless and element.bits >= 32
    )
    if (
        not (prod(shape) == 1 or may_list_sizes)
        or step.kernel.has_effect
        or not all(v in context.known for v in step.reads)
    ):
        return
    with suppress(UndefinedResult, TooLarge, Unsettled):  # it is raised again if the op is run
        values = np.asarray(step.kernel.dense(*(context.known[value] for value in step.reads)))
        if not is_marked(values):
            context.known[step.result] = values


def _check_sizes(site: Site, shape: Shape, what: str) -> None:
    """Only TOSA forbids a tensor without elements."""
    least = site.context.dialects.least_size(site.op)
    if shape and min(shape) < least:
        site.illegal(f"every size >= {least}", f"{what} has shape {list(shape)}")
