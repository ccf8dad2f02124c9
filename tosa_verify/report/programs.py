"""A small counterexample written out: both op chains with their shapes, and the tensors."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError
from tosa_verify.executor import execute, infer_shapes
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, Spec, TensorType, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.results import Counterexample, Reproducer

Shape = tuple[int, ...]
_MOST_OPS = 30
_MOST_SHOWN = 48  # elements of a tensor that is printed
_MOST_COMPUTED = 1 << 16  # elements of any tensor, for the results to be computed at all
_UNSHOWN = ("indexing_maps", "iterator_types", "values")


def _type_text(value: Value, shapes: Mapping[Value, Shape]) -> str:
    if not isinstance(value.type, TensorType):
        return str(value.type)
    kind = TensorType(value.type.element.storage, shapes.get(value, value.type.shape))
    return str(kind).removeprefix("tensor<").removesuffix(">")


def _attribute_text(item: Any) -> str:
    if isinstance(item, tuple):
        return f"[{','.join(map(_attribute_text, item))}]"
    return "?" if item is None else " ".join(str(item).split())[:40]


def _literal(op: Op) -> str | None:
    """A scalar constant, such as a zero point, reads best in the place where it is used."""
    if BUILT_IN.role(op) is not Role.CONSTANT or len(op.results) != 1:
        return None
    kind, number = op.results[0].type, op.attributes.get("values", op.attributes.get("value"))
    if isinstance(kind, TensorType) and kind.shape not in ((), (1,)):
        return None
    if isinstance(number, np.ndarray) and number.size == 1:
        return str(number.flat[0])
    return str(number) if isinstance(number, int | float) else None


def legal_shapes(
    graph: Graph, inputs: Sequence[Shape], spec: Spec
) -> tuple[Mapping[Value, Shape], Op | None]:
    """The shapes up to the first illegal op, and that op."""
    try:
        return infer_shapes(graph, inputs, spec, skip_unsupported=True), None
    except IllegalOp as fault:
        for position, op in enumerate(graph.ops):
            if fault.op in op.walk():
                legal = replace(graph, ops=graph.ops[:position], outputs=())
                return infer_shapes(legal, inputs, spec, skip_unsupported=True), op
        raise


def _chain(
    graph: Graph, inputs: Sequence[str], shapes: Mapping[Value, Shape], illegal: Op | None
) -> list[str]:
    names = dict(zip(graph.inputs, inputs, strict=True))
    lines: list[str] = []
    for op in graph.ops:
        if (literal := _literal(op)) is not None and op is not illegal:
            names[op.results[0]] = literal
            continue
        for position, value in enumerate(op.results):
            names[value] = f"%{len(lines)}" + f"#{position}" * (len(op.results) > 1)
        operands = ", ".join(names[value] for value in op.uses())
        attributes = [f"{k}={_attribute_text(v)}" for k, v in op.attributes.items() if k not in _UNSHOWN]
        if isinstance(splat := op.attributes.get("values"), int | float):
            attributes.append(f"values={splat}")
        types = ", ".join(_type_text(value, shapes) for value in op.results)
        name = f"{op.label}: {op.name}" if op.in_expansion else op.label
        line = " ".join([f"%{len(lines)} = {name}({operands})", *attributes])
        if op is illegal:
            declared = "" if types.startswith("*") else f" : {types}"
            return [*lines, f"{line}{declared}   <- illegal"]
        lines.append(f"{line} : {types}")
    returned = [names[value] for value in graph.outputs]
    if returned != [f"%{len(lines) - 1}"]:
        lines.append(f"return {', '.join(returned)}")
    return lines


def _tensor_text(array: Any) -> str:
    """Without its axes of size 1, which the shape beside it has."""

    def nested(part: Any) -> str:
        return f"[{' '.join(map(nested, part))}]" if part.ndim else str(part).removesuffix(".0")

    return nested(np.atleast_1d(np.squeeze(array)))


def _results(found: Counterexample, case: Reproducer) -> Iterator[tuple[str, list[str]]]:
    arrays = [pattern.array() for pattern in case.inputs]
    for label, graph in (("expected", case.source), ("actual", case.target)):
        array = execute(graph, arrays, case.spec, wrapping=graph is case.target)[found.output or 0]
        if array.size <= _MOST_SHOWN:
            yield label, [_tensor_text(array)]


def sections(found: Counterexample, case: Reproducer) -> Iterator[tuple[str, list[str]]]:
    """Labelled lines, for as much of the counterexample as is small enough to read."""
    graphs = {"program": case.target} if case.alone else {"source": case.source, "target": case.target}
    if case.source_is_described:
        del graphs["source"]
    if any(sum(_literal(op) is None for op in graph.ops) > _MOST_OPS for graph in graphs.values()):
        return
    names = case.source.input_names
    sizes = [pattern.shape for pattern in case.inputs]
    given = dict(zip(case.source.inputs, sizes, strict=True))
    inputs = []
    for name, value, pattern in zip(names, case.source.inputs, case.inputs, strict=True):
        shown = found.kind != "shape" and math.prod(pattern.shape) <= _MOST_SHOWN
        shown &= found.kind == "value" or bool(pattern.planted)
        inputs.append(
            f"{name} : {_type_text(value, given)}" + (f" = {_tensor_text(pattern.array())}" if shown else "")
        )
    yield "inputs", inputs
    largest = 0
    try:
        for label, graph in graphs.items():
            if len(graph.inputs) != len(sizes):
                return
            shapes, illegal = legal_shapes(graph, sizes, case.spec)
            largest = max(largest, *map(math.prod, shapes.values()), 0)
            yield label, _chain(graph, names, shapes, illegal)
        if found.kind == "value" and largest <= _MOST_COMPUTED:
            yield from _results(found, case)
    except (OpFault, InputError):  # what the executor cannot give is left out; the message has the fault
        return
