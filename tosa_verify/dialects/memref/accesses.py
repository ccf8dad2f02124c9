"""The ops that read and write the elements of buffers."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.dialects.memref import is_buffer
from tosa_verify.dialects.memref.overlap import are_apart, ignores_old_contents, may_read_own_writes
from tosa_verify.dialects.memref.state import State
from tosa_verify.dialects.memref.views import SLICE, View
from tosa_verify.ir import Op, UnsupportedOp, Value


def _place(state: State, op: Op, view: View, index: Sequence[Value]) -> list[Value]:
    if len(index) != len(view.shape):
        raise UnsupportedOp(op, f"it has {len(index)} indices for {len(view.shape)} axes")
    return state.memory.place(view, state.values(index))


def load(state: State, op: Op) -> None:
    view = state.views[op.operands[0]]
    index = _place(state, op, view, op.operands[1:])
    state.memory.emit("tensor.extract", [state.read(op, view.frame), *index], op.results[0])


def store(state: State, op: Op) -> None:
    scalar, view = state.value(op.operands[0]), state.views[op.operands[1]]
    index, frame = _place(state, op, view, op.operands[2:]), view.frame
    operands = [scalar, state.read(op, frame), *index]
    state.write(
        op, frame, state.memory.emit("tensor.insert", operands, Value(frame.type, frame.outline.name))
    )


def copy(state: State, op: Op) -> None:
    source, destination = (state.views[value] for value in op.operands)
    if source.uncast is destination.uncast:
        state.check_alive(op, source)
        return
    if not are_apart(source, destination):
        state.overlaps.append(UnsupportedOp(op, "a copy between views that may overlap is not modelled"))
    tensor = state.read_all(op, source)
    if destination.kind == SLICE:  # `insert_slice` compares the sizes
        state.write(op, destination, state.memory.cast(tensor, destination.type))
    else:
        state.write_all(op, destination, state.memory.overwritten(destination.outline, tensor))


def linalg(state: State, op: Op) -> None:
    (body,), views = op.regions, [state.views.get(value) for value in op.operands]
    outs = [state.views[value] for value in op.operands[-len(body.results) :]]
    loaded = [state.views[value] for value in op.uses()[len(op.operands) :] if is_buffer(value)]
    loads_an_out = any(not are_apart(view, out) for view in loaded for out in outs)
    if loads_an_out or may_read_own_writes(body, views):
        state.overlaps.append(UnsupportedOp(op, "an operand that may overlap an output is not modelled"))
    for argument, value, view in zip(body.arguments, op.operands, views, strict=True):
        state.replaced[argument] = state.read_all(op, view) if view else state.value(value)
    for position, view in enumerate(views):
        # Otherwise the result would seem to depend on all that a reused buffer has held, which hides cuts.
        if view and view.is_whole and ignores_old_contents(body, position):
            state.replaced[body.arguments[position]] = view.outline
    state.translate(state, body.ops)
    state.memory.cause = op
    for view, tensor in zip(outs, body.results, strict=True):
        state.write_all(op, view, state.value(tensor))
