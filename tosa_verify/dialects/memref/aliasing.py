"""Which allocations each result of a function may share its memory with. This is trusted.

A clone may be its source. A tensor may lie in the buffer that `to_tensor` took it from, and bufferisation may put
whatever is computed from that tensor there too.
"""

from __future__ import annotations

from collections.abc import Mapping

from tosa_verify.dialects.memref.views import Allocation, View
from tosa_verify.ir import ElementType, Graph, Value

_ALIASING = ("bufferization.clone", "bufferization.to_buffer", "bufferization.to_tensor")


def memories_of_results(graph: Graph, views: Mapping[Value, View]) -> list[set[Allocation]]:
    """`views` has the view that each memref names. The translation lets no clone leave the region that makes it."""
    aliased: dict[Value | Allocation, set[Allocation]] = {}

    def memories(value: Value) -> set[Allocation]:
        if view := views.get(value):
            return {view.allocation, *aliased.get(view.allocation, ())}
        return aliased.get(value, set())

    for op in graph.ops:
        takes_buffers = any(inner.name in _ALIASING for inner in op.walk())
        sources = [value for value in op.uses() if takes_buffers or value not in views]
        found = set[Allocation]().union(*map(memories, sources))
        for result in op.results:
            if result not in views:
                aliased[result] = set() if isinstance(result.type, ElementType) else found
            elif op.name in _ALIASING:
                aliased[views[result].allocation] = found
    return [memories(value) for value in graph.outputs]
