"""The ops that make a view of a buffer, or ask for its size."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.memref.layouts import Placement
from tosa_verify.dialects.memref.state import State, contents, memref_type
from tosa_verify.dialects.memref.views import CAST, COLLAPSE, EXPAND, INDEX, SLICE, View, kept_axes, window
from tosa_verify.ir import IllegalOp, Op, Spec, TensorType, UnsupportedOp, Value

STEPS = {
    "memref.cast": CAST,
    "memref.subview": SLICE,
    "memref.collapse_shape": COLLAPSE,
    "memref.expand_shape": EXPAND,
}


def make_view(state: State, op: Op) -> None:
    parent, (result,) = state.views[op.operands[0]], op.results
    declared, name, operands = memref_type(op, result), STEPS[op.name], state.values(op.operands[1:])
    outline = contents(op, result)
    step = Op(name, (parent.outline, *operands), (outline,), op.attributes, (), op.location, op.label)
    try:
        BUILT_IN.check(step, Spec())
    except IllegalOp as fault:
        raise UnsupportedOp(op, fault.reason) from None
    placement = _placement(state, op, parent, step, declared.tensor)
    if not placement.has_type(declared):
        raise UnsupportedOp(op, f"its result is not known to have the layout of a {declared}")
    if name == CAST and declared.tensor == parent.type:
        state.views[result] = parent
        return
    key = parent, name, tuple(op.attributes.items()), _firsts(state, operands), declared.tensor
    if key not in state.made:
        state.memory.ops.append(step)  # which makes the run undefined if the view does not fit its parent
        state.made[key] = View(parent.allocation, outline, placement, parent, step)
    state.views[result] = state.made[key]


def _placement(state: State, op: Op, parent: View, step: Op, made: TensorType) -> Placement:
    shape = made.shape or ()
    if step.name == CAST:
        return parent.placement
    if step.name == SLICE:
        kept = kept_axes(window(step)[1], shape)
        assert kept is not None  # the step is as declared
        offsets, sizes, strides = (step.attributes[name] for name in ("offsets", "sizes", "strides"))
        return parent.placement.sliced(offsets, sizes, strides, kept)
    if step.name == EXPAND:
        return parent.placement.expanded(step.attributes["reassociation"], shape)
    collapsed = parent.placement.collapsed(step.attributes["reassociation"])
    if collapsed is None:
        raise UnsupportedOp(op, "it merges axes that may have gaps between them, which is not modelled")
    return collapsed


def _firsts(state: State, values: Sequence[Value]) -> tuple[Value, ...]:
    return tuple(state.equal.get(value, value) for value in values)


def dim(state: State, op: Op) -> None:
    operands = [state.views[op.operands[0]].outline, state.value(op.operands[1])]
    state.memory.emit("tensor.dim", operands, op.results[0])
    note_index(state, state.memory.ops[-1])


def note_index(state: State, op: Op) -> None:
    """The same op on the same operands gives the same index."""
    is_plain = op.name in BUILT_IN and BUILT_IN[op.name].traits.pure and not op.regions
    if is_plain and op.name != "linalg.index" and [value.type for value in op.results] == [INDEX]:
        key = op.name, repr(op.attributes), _firsts(state, op.operands)
        state.equal[op.results[0]] = state.first.setdefault(key, op.results[0])
