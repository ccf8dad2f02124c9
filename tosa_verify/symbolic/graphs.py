"""The formulas inside a graph: finding them, and replacing them by others or by numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tosa_verify.ir import AffineBinary, AffineConstant, AffineMap, Block, Graph, Op, TensorType, Value
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.terms import Expr

# A declared size that comes to this number is `?`, so that a formula can decide whether a size is static.
DYNAMIC = -(1 << 63)


def map_formulas(item: Any, change: Callable[[Expr], Any]) -> Any:
    """An attribute or a type with each formula in it changed. One that becomes constant turns into an int."""
    if isinstance(item, Expr):
        changed = change(item)
        return changed.value if isinstance(changed, Expr) and changed.value is not None else changed
    if isinstance(item, tuple):
        return tuple(map_formulas(part, change) for part in item)
    if isinstance(item, AffineMap):
        return AffineMap(item.dimensions, map_formulas(item.results, change))
    if isinstance(item, AffineBinary):
        return AffineBinary(item.operator, map_formulas(item.left, change), map_formulas(item.right, change))
    if isinstance(item, AffineConstant):
        return AffineConstant(map_formulas(item.value, change))
    if isinstance(item, TensorType) and item.shape is not None:
        sizes = map_formulas(item.shape, change)
        return TensorType(item.element, tuple(None if size == DYNAMIC else size for size in sizes))
    return item


def formulas_in(op: Op) -> list[Expr]:
    """Those in the attributes and result types of `op` and of the ops nested in it."""
    found: list[Expr] = []
    for inner in op.walk():
        map_formulas((*inner.attributes.values(), *(value.type for value in inner.results)), found.append)
    return found


def map_graph(graph: Graph, change: Callable[[Expr], Any]) -> Graph:
    """A copy of `graph`, op for op, with each formula changed."""
    copies: dict[Value, Value] = {}

    def define(values: tuple[Value, ...]) -> tuple[Value, ...]:
        copies.update((value, Value(map_formulas(value.type, change), value.name)) for value in values)
        return use(values)

    def use(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(copies[value] for value in values)

    def copy(op: Op) -> Op:
        return replace(
            op,
            operands=use(op.operands),
            attributes={name: map_formulas(value, change) for name, value in op.attributes.items()},
            regions=tuple(
                Block(define(b.arguments), tuple(map(copy, b.ops)), use(b.results)) for b in op.regions
            ),
            results=define(op.results),
        )

    inputs = define(graph.inputs)
    return replace(graph, inputs=inputs, ops=tuple(map(copy, graph.ops)), outputs=use(graph.outputs))


def instantiate(graph: Graph, parameters: Mapping[str, int]) -> Graph:
    """The concrete program at these parameters."""
    return map_graph(graph, Evaluator(parameters))


def with_constant_arguments(graph: Graph, constants: Mapping[int, Expr | int]) -> Graph:
    """`graph` with these constants for its scalar arguments, by position. Those stay in the signature, unread."""
    inputs, ops = list(graph.inputs), []
    for position, constant in constants.items():
        value = inputs[position]
        inputs[position] = Value(value.type, value.name)
        ops.append(Op("arith.constant", (), (value,), {"value": constant}, (), graph.location))
    return replace(graph, inputs=tuple(inputs), ops=(*ops, *graph.ops))
