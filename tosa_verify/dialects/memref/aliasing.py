"""Which allocations each result of a function may share its memory with. This is trusted.

A clone may be its source. A tensor may lie in the buffer that `to_tensor` took it from, or in the one that it is
materialised in. Bufferisation may put an op's result into the memory of its destination.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.memref.views import Allocation, View
from tosa_verify.ir import ElementType, Graph, Op, Value

_ALIASING = ("bufferization.clone", "bufferization.to_buffer", "bufferization.to_tensor")
_MATERIALISING = "bufferization.materialize_in_destination"


def mixes_tensors_and_buffers(graph: Graph) -> bool:
    return any(inner.name in (*_ALIASING, _MATERIALISING) for op in graph.ops for inner in op.walk())


def _destinations(op: Op) -> Sequence[Value]:
    """The values in whose memory the op's tensor results may lie."""
    if op.label == "bufferization.alloc_tensor" or BUILT_IN.follows_tosa(op):
        return ()
    if op.name == "linalg.generic":
        return op.operands[len(op.operands) - len(op.results) :]
    return op.operands[1:2] if op.name in ("tensor.insert", "tensor.insert_slice") else op.uses()


def memories_of_results(graph: Graph, views: Mapping[Value, View]) -> list[set[Allocation]]:
    """`views` has the view that each memref names. The translation lets no clone leave the region that makes it."""
    # A tensor stands for the memory that bufferisation would give it.
    aliased: dict[Value | Allocation, set[Allocation | Value]] = {}
    materialised: dict[Allocation | Value, set[Allocation | Value]] = {}

    def memories(value: Value) -> set[Allocation | Value]:
        if view := views.get(value):
            return {view.allocation, *aliased.get(view.allocation, ())}
        return aliased.get(value, set())

    for op in graph.ops:
        takes_buffers = any(inner.name in _ALIASING for inner in op.walk())
        sources = op.uses() if takes_buffers else [value for value in _destinations(op) if value not in views]
        found = set[Allocation | Value]().union(*map(memories, sources))
        for result in op.results:
            if result not in views:
                aliased[result] = set() if isinstance(result.type, ElementType) else found or {result}
            elif op.name in _ALIASING:
                aliased[views[result].allocation] = found
        if any(inner.name == _MATERIALISING and inner.attributes.get("restrict") for inner in op.walk()):
            # Each new tensor that leads to the operand may be made in the destination to begin with.
            used = [(value, each) for value in op.uses() for each in memories(value)]
            buffers = {each for value, each in used if value in views}
            for tensor in (each for _, each in used if isinstance(each, Value)):
                materialised.setdefault(tensor, set()).update(buffers)

    def allocations(value: Value) -> set[Allocation]:
        found = memories(value).union(*(materialised.get(each, ()) for each in memories(value)))
        return {each for each in found if isinstance(each, Allocation)}

    return [allocations(value) for value in graph.outputs]
