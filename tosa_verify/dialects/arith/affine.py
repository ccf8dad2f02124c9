"""The arithmetic that the reader makes of affine maps.

MLIR's documentation does not say what an overflow in a map does. LLVM's lowering makes it poison, but LLVM's
simplifier multiplies maps out as if nothing could overflow. So a run never blames a target for such an overflow.
"""

from __future__ import annotations

from dataclasses import replace

from tosa_verify.ir import Graph, Op

_ARITHMETIC = ("arith.addi", "arith.muli")


def is_in_a_map(op: Op) -> bool:
    return op.name in _ARITHMETIC and op.label.startswith("affine.")


def may_overflow_in_a_map(graph: Graph) -> bool:
    return any(is_in_a_map(op) and "overflow" in op.attributes for outer in graph.ops for op in outer.walk())


def with_maps_that_wrap(graph: Graph) -> Graph:
    def changed(op: Op) -> Op:
        if is_in_a_map(op):
            return replace(op, attributes={})
        regions = tuple(replace(block, ops=tuple(map(changed, block.ops))) for block in op.regions)
        return replace(op, regions=regions)

    return replace(graph, ops=tuple(map(changed, graph.ops)))
