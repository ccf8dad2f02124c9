"""The ops that make a buffer, free it, or pass its contents from or to a tensor."""

from __future__ import annotations

from tosa_verify.dialects.memref import UNWRITTEN_MEMORY
from tosa_verify.dialects.memref.state import State, contents, described, memref_type
from tosa_verify.dialects.memref.views import Origin
from tosa_verify.ir import Op, UnsupportedOp


def alloc(state: State, op: Op) -> None:
    garbage = state.memory.emit(
        "tensor.empty", state.values(op.operands), contents(op, op.results[0]), UNWRITTEN_MEMORY
    )
    state.allocate(op, op.results[0], Origin.HEAP if op.name == "memref.alloc" else Origin.STACK, garbage)


def get_global(state: State, op: Op) -> None:
    state.allocate(op, op.results[0], Origin.GLOBAL, state.value(op.operands[0]))


def clone(state: State, op: Op) -> None:
    source = state.views[op.operands[0]]
    tensor = state.memory.cast(state.read_all(op, source), memref_type(op, op.results[0]).tensor)
    clone = state.allocate(op, op.results[0], Origin.HEAP, tensor)
    source.allocation.cloned_by = clone.allocation.cloned_by = op


def dealloc(state: State, op: Op) -> None:
    view = state.views[op.operands[0]]
    allocation = view.allocation
    if allocation.origin is not Origin.HEAP:
        state.fault(op, f"the function frees only what it has allocated, and not {allocation.origin.value}")
    elif allocation.depth != state.memory.depth or not view.is_whole:
        raise UnsupportedOp(op, "only a free of a whole buffer, in the block that allocates it, is modelled")
    elif allocation.shared_by:
        raise UnsupportedOp(op, f"a free after {described(allocation.shared_by)} is not modelled")
    else:
        state.check_alive(op, view)
        allocation.freed_by = op


def to_buffer(state: State, op: Op) -> None:
    tensor, declared = state.value(op.operands[0]), memref_type(op, op.results[0])
    if tensor.type != declared.tensor:
        raise UnsupportedOp(op, "it is not modelled with a change of shape or element type")
    (original,), (result,) = op.operands, op.results
    if earlier := state.of_tensors.get(original):
        if not earlier.placement.has_type(declared):
            raise UnsupportedOp(op, "two layouts for the buffer of one tensor are not modelled")
        state.views[result] = earlier
        return
    view = state.allocate(op, result, Origin.TENSOR, tensor)
    view.allocation.is_read_only = original in state.read_only
    if not state.memory.depth:
        state.of_tensors[original] = view
        if original in state.graph.inputs and original not in state.read_as_tensors:
            state.only_in_buffers.add(view.allocation)


def to_tensor(state: State, op: Op) -> None:
    view, (result,) = state.views[op.operands[0]], op.results
    state.replaced[result] = state.memory.cast(state.read_all(op, view), result.type)
    if result in state.used:
        if view.allocation.origin is Origin.STACK and not state.returns_only_scalars():
            raise UnsupportedOp(op, "a tensor on the stack, which the function may return, is not modelled")
        view.allocation.shared_by = op
        if "writable" in op.attributes:
            if view.allocation.origin in (Origin.GLOBAL, Origin.TENSOR):
                raise UnsupportedOp(op, f"making {view.allocation.origin.value} writable is not modelled")
            if view.allocation.is_read_only:
                raise UnsupportedOp(op, "making a read-only argument writable is not modelled")
            view.allocation.given_away_by = op


def materialize(state: State, op: Op) -> None:
    tensor, destination = state.values(op.operands)
    if op.results:
        state.replaced[op.results[0]] = state.memory.cast(
            state.memory.overwritten(destination, tensor), op.results[0].type
        )
        return
    view = state.views[destination]
    # After the last op of a function that returns no tensor, no tensor is left that could share the buffer.
    if op is state.graph.ops[-1] and state.returns_only_scalars() and view.is_whole:
        view.allocation.shared_by = view.allocation.given_away_by = None
    state.write_all(op, view, state.memory.overwritten(view.outline, tensor))
