"""Follows a pass that folded constants, by doing the same folds in the source with the executor."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from tosa_verify.checking.identity import Identities
from tosa_verify.executor import TooLarge, execute
from tosa_verify.ir import Graph, Op, OpFault, Spec, TensorType, Value

_MOST_ELEMENTS = 1 << 26


def _as_constant(op: Op, array: Any) -> Op:
    flat = array.reshape(-1)
    is_splat = flat[1:].tobytes() == flat[:-1].tobytes()
    value = (int(flat[0]) if flat.dtype.kind == "b" else flat[0].item()) if is_splat else array
    return Op("tosa.const", (), op.results, {"values": value}, location=op.location)


def with_folds_of(target: Graph, source: Graph, spec: Spec, identities: Identities) -> Graph:
    """`source`, with a constant for each op on constants whose value stands in `target` as a new constant."""

    def keys(graph: Graph) -> dict[Any, Op]:
        return {identities.key(op, with_types=True): op for op in graph.ops if op.name == "tosa.const"}

    known = keys(source)
    fresh = {key: op for key, op in keys(target).items() if key not in known}
    types = {op.results[0].type for op in fresh.values()}
    constants: dict[Value, Op] = {}
    ops = []
    for op in source.ops:
        kind = op.results[0].type if len(op.results) == 1 else None
        ops.append(op)
        if op.name == "tosa.const" and kind is not None:
            constants[op.results[0]] = op
        elif (
            types and op.operands and isinstance(kind, TensorType) and all(v in constants for v in op.uses())
        ):
            if not kind.is_static or math.prod(kind.shape or ()) > _MOST_ELEMENTS:
                continue
            given = tuple(dict.fromkeys(constants[value] for value in op.uses()))
            try:
                (array,) = execute(Graph(source.name, (), (*given, op), op.results), [], spec)
            except (OpFault, TooLarge):
                continue
            constants[op.results[0]] = folded = _as_constant(op, array)
            if kind in types and identities.key(folded, with_types=True) in fresh:
                ops[-1] = folded
    return replace(source, ops=tuple(ops))
