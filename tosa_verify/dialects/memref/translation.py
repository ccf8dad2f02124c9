"""From a function with buffers to one on tensors that does the same. This is trusted.

It raises UnsupportedOp for whatever it cannot translate exactly. Which view a memref is must be evident from the
text, so a branch or a loop may not choose between buffers.

This file has the entry points and the table of ops. `state` has what the translations of all ops share.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.dialects.memref import (
    LINALG_ON_BUFFERS,
    TRANSLATED,
    accesses,
    allocations,
    is_buffer,
    regions,
    view_ops,
)
from tosa_verify.dialects.memref.aliasing import memories_of_results
from tosa_verify.dialects.memref.signatures import check_signature
from tosa_verify.dialects.memref.state import Promises, State, contents
from tosa_verify.dialects.memref.views import Allocation, Origin, View, element_bytes
from tosa_verify.ir import Graph, Op, UnsupportedOp, Value

_HANDLERS: dict[str, Callable[[State, Op], None]] = {
    "memref.alloc": allocations.alloc,
    "memref.alloca": allocations.alloc,
    "memref.dealloc": allocations.dealloc,
    "memref.get_global": allocations.get_global,
    **dict.fromkeys(view_ops.STEPS, view_ops.make_view),
    "memref.dim": view_ops.dim,
    "memref.load": accesses.load,
    "memref.store": accesses.store,
    "memref.copy": accesses.copy,
    "bufferization.clone": allocations.clone,
    "bufferization.to_buffer": allocations.to_buffer,
    "bufferization.to_tensor": allocations.to_tensor,
    "bufferization.materialize_in_destination": allocations.materialize,
    LINALG_ON_BUFFERS: accesses.linalg,
}


class OnTensors(NamedTuple):
    """A translated function. Each memref among its inputs and results has become the tensor that it holds.

    `faults` are the ops that are undefined wherever they run, such as a use after a free. Each has become a failing
    assertion. `overlaps` are the ops that may read what they write. Each reads all its operands first, which is only
    one of the things that it may do.
    """

    graph: Graph
    overwritten: dict[int, Value]  # what each argument that may be written holds at the end, by its position
    arguments: dict[int, View]
    results: dict[int, View]
    memories: list[set[Allocation]]  # those in which each result, tensor or memref, may lie
    faults: list[UnsupportedOp]
    overlaps: list[UnsupportedOp]


def _translate(state: State, ops: Sequence[Op]) -> None:
    for op in ops:
        state.memory.cause = op
        if op.name in TRANSLATED:
            check_signature(op)
            _HANDLERS[op.name](state, op)
        elif op.name == "scf.for":
            regions.loop(state, op)
        elif op.name == "scf.if":
            regions.branch(state, op)
        else:
            regions.other_op(state, op)


def _keep_alignment(state: State, ending: Op, position: int, view: View) -> None:
    """`alignment` is a promise about the memory that is indexed, so a view's offset counts."""
    old = state.promises.results[position]
    if old.alignment is None:  # only its allocation has an alignment that a caller can know
        promised, found = old.allocation.alignment, view.allocation.alignment
    else:
        least = min(view.allocation.alignment, element_bytes(view.type.element))
        promised, found = old.alignment, view.alignment or least
        if found % promised and view.alignment is None:
            raise UnsupportedOp(
                view.step or ending, "the alignment of a result at a dynamic offset is not modelled"
            )
    if found % promised:
        state.fault(ending, f"result {position} is aligned to {promised} bytes, as it was")


def _returned(state: State, ending: Op, position: int, value: Value) -> Value:
    if not is_buffer(value):
        return state.value(value)
    view = state.views[value]
    if view.allocation.origin is Origin.STACK:
        state.fault(ending, "a result is not on the stack")
    # Of other memory the alignment is not known. The signatures' pairing rejects such a change of origin.
    is_known = view.allocation.origin in (Origin.HEAP, Origin.GLOBAL)
    if is_known and position in state.promises.results:
        _keep_alignment(state, ending, position, view)
    return state.read(ending, view)


def _translated(state: State) -> OnTensors:
    graph, function = state.graph, state.function
    inputs = tuple(contents(function, value) if is_buffer(value) else value for value in graph.inputs)
    for value, tensor in zip(graph.inputs, inputs, strict=True):
        if is_buffer(value):
            allocation = state.allocate(function, value, Origin.ARGUMENT, tensor).allocation
            allocation.is_read_only = value in state.read_only
    _translate(state, graph.ops)
    state.memory.cause = ending = Op("func.return", (), (), location=graph.location)
    outputs = tuple(_returned(state, ending, n, value) for n, value in enumerate(graph.outputs))
    arguments = {
        position: view
        for position, value in enumerate(graph.inputs)
        if (view := state.views.get(value) or state.of_tensors.get(value))
    }
    overwritten = {
        position: state.read(ending, view)
        for position, view in arguments.items()
        if view.allocation.written_by or view.allocation.given_away_by
    }
    results = {n: state.views[value] for n, value in enumerate(graph.outputs) if is_buffer(value)}
    memories = memories_of_results(graph, state.views)
    graph = replace(graph, inputs=inputs, ops=tuple(state.memory.ops), outputs=outputs)
    return OnTensors(graph, overwritten, arguments, results, memories, state.faults, state.overlaps)


def on_tensors(graph: Graph, promises: Promises | None = None) -> OnTensors:
    return _translated(State(graph, promises or Promises(), _translate))


def for_a_run(graph: Graph) -> Graph:
    """The function on tensors. After its own results, it returns each memref argument that it may write."""
    function = on_tensors(graph)
    for fault in function.overlaps:
        raise fault
    left = [tensor for position, tensor in function.overwritten.items() if is_buffer(graph.inputs[position])]
    return replace(function.graph, outputs=(*function.graph.outputs, *left))
