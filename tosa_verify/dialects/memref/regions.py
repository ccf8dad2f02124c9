"""Loops, branches and other ops with regions. What a region writes becomes one more of its results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.memref import TRANSLATED, UNWRITTEN_MEMORY, is_buffer
from tosa_verify.dialects.memref.state import State, contents
from tosa_verify.dialects.memref.view_ops import note_index
from tosa_verify.dialects.memref.views import Allocation, Memory, Origin, View
from tosa_verify.dialects.memref.writes import accesses
from tosa_verify.ir import Block, Op, UnsupportedOp, Value
from tosa_verify.ir.opdefs import Role


def _prepare(state: State, op: Op) -> list[View]:
    """A whole view of each allocation that the regions of `op` write. It has the shape in which they do so."""
    found = accesses(op)
    carried: dict[Allocation, View] = {}
    for view in (state.views[value] for value in found.written if value in state.views):
        carried.setdefault(view.allocation, next(v for v in view.frame.lineage() if v.is_whole).frame)
    # A reshape of what they only read is done once, out here.
    for view in (state.views[value] for value in found.loaded if value in state.views):
        if view.allocation not in carried:
            state.memory.read(view.frame)
    return list(carried.values())


def _region(
    state: State, op: Op, block: Block, carried: Sequence[View], starts: Sequence[Value] = ()
) -> tuple[Memory, list[Value]]:
    """The block's ops, and what the `carried` views hold after them. Any `starts` are what they hold before."""
    outer, made = state.memory, len(state.made)
    state.memory = inner = Memory(op, outer)
    if op.attributes.get("parallel"):
        inner.contested |= {view.allocation for view in carried}
    for view, start in zip(carried, starts, strict=False):
        inner.assume(view, start)
    state.translate(state, block.ops)
    inner.cause = op
    ends = [inner.read(view) for view in carried]
    state.memory = outer
    while len(state.made) > made:  # those views go out of scope
        state.made.popitem()
    allowed = {view.allocation for view in carried}
    if any(each.depth <= outer.depth and each not in allowed for each in inner.changed):
        raise UnsupportedOp(op, "a write to a buffer inside this region is not modelled")
    return inner, ends


def _finish(state: State, op: Op, made: Op, carried: Sequence[View]) -> None:
    """`made` gets a further result for each of the `carried` views."""
    ends = [Value(view.type, view.outline.name) for view in carried]
    state.memory.ops.append(replace(made, results=(*made.results, *ends)))
    for view, end in zip(carried, ends, strict=True):
        state.check_unshared(op, view.allocation)  # the next trip would write it again
        state.memory.write(view, end)


def _plain(state: State, values: Sequence[Value]) -> tuple[Value, ...]:
    return state.values([value for value in values if not is_buffer(value)])


def loop(state: State, op: Op) -> None:
    """It carries the contents of what it writes. A memref that it carries must stay the same view."""
    if len(op.regions) != 1 or not any(map(is_buffer, (*op.uses(), *op.results))):
        other_op(state, op)
        return
    (body,) = op.regions
    lists = op.operands[3:], body.arguments[1:], body.results, op.results
    if len({tuple(value.type for value in values) for values in lists}) != 1:
        raise UnsupportedOp(op, "the values that it carries do not keep their types")
    memrefs = [row for row in zip(*lists, strict=True) if is_buffer(row[0])]
    for init, argument, _, result in memrefs:
        state.views[argument] = state.views[result] = state.views[init]
    carried = _prepare(state, op)
    inits = [state.memory.read(view) for view in carried]
    starts = [Value(view.type, view.outline.name) for view in carried]
    inner, ends = _region(state, op, body, carried, starts)
    if any(state.views[init].uncast is not state.views[last].uncast for init, _, last, _ in memrefs):
        raise UnsupportedOp(op, "a loop that passes another buffer to its next trip is not modelled")
    block = Block(
        (*_plain(state, body.arguments), *starts), tuple(inner.ops), (*_plain(state, body.results), *ends)
    )
    operands = (*_plain(state, op.operands), *inits)
    _finish(
        state,
        op,
        replace(op, operands=operands, results=_plain(state, op.results), regions=(block,)),
        carried,
    )


def branch(state: State, op: Op) -> None:
    """It yields the contents of what it writes. Its arms must yield the same view, or each a new buffer."""
    if not any(map(is_buffer, (*op.uses(), *op.results))):
        other_op(state, op)
        return
    types = {
        tuple(value.type for value in values) for values in (op.results, *(b.results for b in op.regions))
    }
    if len(op.regions) != 2 or len(types) != 1 or any(map(is_buffer, op.operands)):
        raise UnsupportedOp(op, "its two regions do not yield the types of its results")
    carried = _prepare(state, op)
    arms = [_region(state, op, block, carried) for block in op.regions]
    yields = [list(_plain(state, block.results)) for block in op.regions]
    results, fresh, taken = list(_plain(state, op.results)), {}, set[Allocation]()
    alignments: dict[Value, int] = {}
    for result, *yielded in zip(op.results, *(block.results for block in op.regions), strict=True):
        views = [state.views[value] for value in yielded if is_buffer(value)]
        if views and views[0] is views[1]:
            state.views[result] = views[0]
        elif views:
            if not all(_is_new(state, view) and view.allocation not in taken for view in views):
                raise UnsupportedOp(op, "a branch that chooses between buffers is not modelled")
            taken.update(view.allocation for view in views)
            fresh[result] = contents(op, result)
            alignments[result] = min(view.allocation.alignment for view in views)
            for values, (inner, _), view in zip(yields, arms, views, strict=True):
                values.append(inner.read(view))
    regions = tuple(
        Block(block.arguments, tuple(inner.ops), (*values, *ends))
        for block, (inner, ends), values in zip(op.regions, arms, yields, strict=True)
    )
    made = replace(
        op, operands=state.values(op.operands), results=(*results, *fresh.values()), regions=regions
    )
    _finish(state, op, made, carried)
    for result, tensor in fresh.items():
        state.allocate(op, result, Origin.HEAP, tensor).allocation.alignment = alignments[result]


def _is_new(state: State, view: View) -> bool:
    """Whether it is all of a buffer that a region has just allocated, and that nothing else has."""
    allocation = view.allocation
    is_untouched = not (allocation.freed_by or allocation.shared_by or allocation.cloned_by)
    is_inner = allocation.origin is Origin.HEAP and allocation.depth > state.memory.depth
    return is_inner and is_untouched and view.is_whole


def other_op(state: State, op: Op) -> None:
    """It has no memref among its operands and results. The regions of a modelled op may read buffers."""
    own = (*op.operands, *op.results, *(v for b in op.regions for v in (*b.arguments, *b.results)))
    if any(map(is_buffer, own)):
        raise UnsupportedOp(op, "it is not modelled on buffers")
    regions = []
    if op.regions:
        if op.name not in BUILT_IN and any(inner.name in TRANSLATED for inner in op.walk()):
            raise UnsupportedOp(op, "it is not modelled on buffers")
        _prepare(state, op)
    for block in op.regions:
        inner, _ = _region(state, op, block, ())
        regions.append(Block(block.arguments, tuple(inner.ops), state.values(block.results)))
    made = replace(op, operands=state.values(op.operands), regions=tuple(regions))
    if BUILT_IN.role(op) is Role.UNWRITTEN:
        made = replace(made, attributes={**op.attributes, **UNWRITTEN_MEMORY})
    state.memory.ops.append(made)
    note_index(state, made)
