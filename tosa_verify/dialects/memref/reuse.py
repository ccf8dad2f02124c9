"""Undoes the reuse of a buffer in the loops that an elementwise op becomes. This is trusted.

Bufferisation computes `y = f(x)` in the buffer of `x`, or in one whose contents are no longer needed. After the
translation, `y` then seems to depend on what the loops carry, and so on all that the buffer held before. Two
rewrites give back the dependences of the program on tensors:

- If each trip reads only the element that it then writes, and no other trip writes that one, it may read it from the
  tensor as it was before the loops.
- If the loops also write every element, they may start from a `tensor.empty`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tosa_verify.ir import Block, Op, TensorType, Value


def without_reuse(ops: Sequence[Op]) -> tuple[Op, ...]:
    constants = {
        inner.results[0]: inner.attributes.get("value")
        for op in ops
        for inner in op.walk()
        if inner.name == "arith.constant" and inner.results
    }
    return tuple(each for op in ops for each in _rewritten(op, constants))


def _nest(op: Op) -> list[Op] | None:
    """The loops that hand one tensor inwards, and then the `tensor.insert` that is its only update.

    Nothing else uses the tensor, but for reads of that same element beside the insert.
    """
    if op.name != "scf.for" or len(op.operands) != 4 or len(op.regions) != 1:
        return None
    (body,) = op.regions
    if len(body.arguments) != 2 or len(body.results) != 1:
        return None
    carried, uses = body.arguments[1], {inner: inner.uses() for inner in body.ops}
    update = next((inner for inner in body.ops if inner.results == body.results), None)
    if (
        update is None
        or uses[update].count(carried) != 1
        or any(body.results[0] in used for used in uses.values())
    ):
        return None
    others = [inner for inner in body.ops if inner is not update and carried in uses[inner]]
    if update.name == "tensor.insert" and update.operands[1:2] == (carried,):
        are_reads = all(
            each.name == "tensor.extract" and each.operands == update.operands[1:] for each in others
        )
        return [op, update] if are_reads else None
    rest = None if others or update.operands[3:] != (carried,) else _nest(update)
    return [op, *rest] if rest else None


def _covers(loops: Sequence[Op], index: Sequence[Value], constants: Mapping[Value, object]) -> bool:
    """Whether the index takes every value that the type allows."""
    declared = loops[0].results[0].type
    if (
        not isinstance(declared, TensorType)
        or not declared.is_static
        or len(index) != len(declared.shape or ())
    ):
        return False
    bounds = {loop.regions[0].arguments[0]: [constants.get(v) for v in loop.operands[:3]] for loop in loops}
    return all(
        (bounds[at] == [0, size, 1] and index.count(at) == 1)
        if at in bounds
        else (constants.get(at), size) == (0, 1)
        for at, size in zip(index, declared.shape or (), strict=True)
    )


def _rewritten(op: Op, constants: Mapping[Value, object]) -> list[Op]:
    nest = _nest(op)
    if nest is None:
        return [op]
    *loops, insert = nest
    start, carried, index = op.operands[3], insert.operands[1], insert.operands[2:]
    if not all(loop.regions[0].arguments[0] in index for loop in loops):
        return [op]  # two trips may write one element
    changed = {
        read: replace(read, operands=(start, *index))
        for read in loops[-1].regions[0].ops
        if read is not insert and carried in read.operands
    }
    for loop in reversed(loops):
        (body,) = loop.regions
        ops = tuple(changed.get(inner, inner) for inner in body.ops)
        changed[loop] = replace(loop, regions=(Block(body.arguments, ops, body.results),))
    if not _covers(loops, index, constants):
        return [changed[op]]
    garbage = Op(
        "tensor.empty", (), (Value(start.type, start.name),), {"in_memory": True}, (), op.location, op.label
    )
    return [garbage, replace(changed[op], operands=(*op.operands[:3], *garbage.results))]
