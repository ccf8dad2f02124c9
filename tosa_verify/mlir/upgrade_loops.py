"""Every counted loop as a nest of one-dimensional `scf.for`.

A loop in a form that is not modelled is left as it is, and so is reported by its own name.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify.ir import Block, Op, Value
from tosa_verify.mlir.attributes import DYNAMIC, UNIT, Attribute
from tosa_verify.mlir.draft import Draft, integer, integers
from tosa_verify.mlir.upgrade_affine import IndexArithmetic, read_map
from tosa_verify.mlir.versions import LOOP_FLAGS, OLD_SEGMENTS, SEGMENTS

Bounds = tuple[Value, Value, Value]  # lower, upper and step

_SEGMENT_KEYS = {SEGMENTS, OLD_SEGMENTS}
_FORALL_BOUNDS = ("staticLowerBound", "staticUpperBound", "staticStep")


def _scf_for(draft: Draft, before: list[Op]) -> None:
    for flag, written in LOOP_FLAGS.items():
        draft.move(written, lambda attribute: attribute == UNIT or None, flag)


def _first_of(draft: Draft, *keys: str) -> Attribute | None:
    return next((draft.written[key] for key in keys if key in draft.written), None)


def _body_before(op: Op, *terminators: str) -> tuple[Block, Op] | None:
    """The op's one block without its terminator, and the terminator, if that is one of these."""
    if len(op.regions) != 1 or not op.regions[0].ops:
        return None
    (block,) = op.regions
    last = block.ops[-1]
    if last.name not in terminators or last.results or last.attributes:
        return None
    return Block(block.arguments, block.ops[:-1], last.operands), last


def _affine_for(draft: Draft, before: list[Op]) -> None:
    op = draft.op
    lower_keys, upper_keys = ("lowerBoundMap", "lower_bound"), ("upperBoundMap", "upper_bound")
    lower, upper = read_map(_first_of(draft, *lower_keys)), read_map(_first_of(draft, *upper_keys))
    step = integer(draft.written.get("step", UNIT))
    found = _body_before(op, "affine.yield")
    if lower is None or upper is None or step is None or found is None:
        return
    if draft.written.keys() - {*lower_keys, *upper_keys, "step", *_SEGMENT_KEYS}:
        return
    first_init = lower.dimensions + upper.dimensions
    if not lower.results or not upper.results or len(op.operands) != first_init + len(op.results):
        draft.malformed("its operands contradict its bounds and results")
        return
    arithmetic = IndexArithmetic(before, op.location, op.name)
    draft.operands = [
        arithmetic.combined("arith.maxsi", lower, op.operands[: lower.dimensions]),
        arithmetic.combined("arith.minsi", upper, op.operands[lower.dimensions : first_init]),
        arithmetic.constant(step),
        *op.operands[first_init:],
    ]
    draft.written.clear()
    op.name, op.spelling, op.regions = "scf.for", op.name, (found[0],)


def _scf_parallel(draft: Draft, before: list[Op]) -> None:
    op = draft.op
    found = _body_before(op, "scf.reduce", "scf.yield")
    if found is None or op.results or found[1].operands or draft.written.keys() - {"mapping", *_SEGMENT_KEYS}:
        return
    body, rank = found[0], len(found[0].arguments)
    if not rank or len(op.operands) != 3 * rank:
        draft.malformed("it does not have two bounds and a step for each counter")
        return
    lowers, uppers, steps = (op.operands[n * rank : (n + 1) * rank] for n in range(3))
    _become_parallel_nest(draft, list(zip(lowers, uppers, steps, strict=True)), (), body)


def _scf_forall(draft: Draft, before: list[Op]) -> None:
    op = draft.op
    found = _body_before(op, "scf.forall.in_parallel")
    lists = [integers(draft.written.get(key, UNIT)) or () for key in _FORALL_BOUNDS]
    if found is None or draft.written.keys() - {*_FORALL_BOUNDS, "mapping", *_SEGMENT_KEYS}:
        return
    (block, terminator), rank = found, len(lists[0])
    dynamic = sum(entries.count(DYNAMIC) for entries in lists)
    if not rank or len(terminator.regions) != 1:
        return
    if (
        any(len(entries) != rank for entries in lists)
        or len(op.operands) != dynamic + len(op.results)
        or len(block.arguments) != rank + len(op.results)
    ):
        draft.malformed("its operands contradict its bounds and results")
        return
    body = _with_insertions(block, block.arguments[rank:], terminator.regions[0].ops)
    if body is None:
        return
    arithmetic, given = IndexArithmetic(before, op.location, op.name), iter(op.operands)
    lowers, uppers, steps = (
        [next(given) if entry == DYNAMIC else arithmetic.constant(entry) for entry in entries]
        for entries in lists
    )
    _become_parallel_nest(draft, list(zip(lowers, uppers, steps, strict=True)), op.operands[dynamic:], body)


def _with_insertions(block: Block, shared: Sequence[Value], insertions: Sequence[Op]) -> Block | None:
    """The body of a forall, which now ends by inserting its slices and yields the shared tensors.

    Two insertions into one tensor have no order, so they are not modelled.
    """
    updated: dict[Value, Value] = {}
    ops = list(block.ops)
    for op in insertions:
        if op.name != "tensor.parallel_insert_slice" or len(op.operands) < 2:
            return None
        destination = op.operands[1]
        if destination not in shared or destination in updated:
            return None
        result = updated[destination] = Value(destination.type)
        ops.append(Op("tensor.insert_slice", op.operands, (result,), op.attributes, (), op.location, op.name))
    return Block(block.arguments, tuple(ops), tuple(updated.get(value, value) for value in shared))


def _become_parallel_nest(
    draft: Draft, bounds: Sequence[Bounds], inits: Sequence[Value], body: Block
) -> None:
    """`body` takes a counter for each of `bounds`, and then the carried values."""
    op, rank = draft.op, len(bounds)
    counters = body.arguments[:rank]
    block = Block(body.arguments[rank - 1 :], body.ops, body.results)
    for axis in range(rank - 1, 0, -1):
        carried, results = (tuple(Value(value.type) for value in inits) for _ in range(2))
        operands = (*bounds[axis], *carried)
        inner = Op("scf.for", operands, results, {"parallel": True}, (block,), op.location, op.name)
        block = Block((counters[axis - 1], *carried), (inner,), results)
    draft.operands = [*bounds[0], *inits]
    draft.written.clear()
    draft.attributes["parallel"] = True
    op.name, op.spelling, op.regions = "scf.for", op.name, (block,)


# Each may append ops that compute the bounds to its second argument.
LOOP_UPGRADES: dict[str, Callable[[Draft, list[Op]], None]] = {
    "scf.for": _scf_for,
    "scf.forall": _scf_forall,
    "scf.parallel": _scf_parallel,
    "affine.for": _affine_for,
}
