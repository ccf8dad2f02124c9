"""Every counted loop as a nest of one-dimensional `scf.for`, and `affine.if` as `scf.if`.

A loop in a form that is not modelled is left as it is, and so is reported by its own name.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from tosa_verify.ir import AffineMap, Block, ElementType, Op, Value
from tosa_verify.mlir.attributes import DYNAMIC, UNIT, Attribute
from tosa_verify.mlir.draft import Draft, each, integer, integers
from tosa_verify.mlir.upgrade_affine import IndexArithmetic, membership, read_map
from tosa_verify.mlir.upgrade_reductions import (
    Bounds,
    Reduction,
    Terms,
    combiner_of,
    from_its_identity,
    kind_of,
)
from tosa_verify.mlir.versions import LOOP_FLAGS, OLD_SEGMENTS, SEGMENTS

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


def _affine_for(draft: Draft, before: list[Op], applied: dict[Value, Op]) -> None:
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
    arithmetic = IndexArithmetic(before, op.location, op.name, applied)
    draft.operands = [
        arithmetic.combined("arith.maxsi", lower, op.operands[: lower.dimensions]),
        arithmetic.combined("arith.minsi", upper, op.operands[lower.dimensions : first_init]),
        arithmetic.constant(step),
        *op.operands[first_init:],
    ]
    draft.written.clear()
    op.name, op.spelling, op.regions = "scf.for", op.name, (found[0],)


def _affine_if(draft: Draft, before: list[Op], applied: dict[Value, Op]) -> None:
    op = draft.op
    # An `else` that is left out has no ops at all.
    ends = [block.ops[-1] for block in op.regions if block.ops]
    if len(op.regions) != 2 or draft.written.keys() != {"condition"}:
        return
    if any(end.name != "affine.yield" or end.attributes or end.results for end in ends):
        return
    inside = membership(
        draft.written["condition"], op.operands, IndexArithmetic(before, op.location, op.name, applied)
    )
    if inside is None:
        return
    draft.operands = [inside]
    draft.written.clear()
    arms = tuple(Block(block.arguments, block.ops[:-1], block.results) for block in op.regions)
    op.name, op.spelling, op.regions = "scf.if", op.name, arms


def _types_agree(*lists: Sequence[Value]) -> bool:
    """Whether the lists have the same types of scalars, all of which `arith` computes with."""
    types = {tuple(value.type for value in values) for values in lists}
    are_signless = (
        isinstance(v.type, ElementType) and not v.type.name.startswith(("si", "ui")) for v in lists[0]
    )
    return len(types) == 1 and all(are_signless)


def _affine_parallel(draft: Draft, before: list[Op], applied: dict[Value, Op]) -> None:
    op, written = draft.op, draft.written
    lower, upper = (read_map(written.get(f"{side}BoundsMap")) for side in ("lower", "upper"))
    lists = [integers(written.get(key, UNIT)) for key in ("lowerBoundsGroups", "upperBoundsGroups", "steps")]
    kinds, found = each(written.get("reductions", UNIT), kind_of), _body_before(op, "affine.yield")
    if lower is None or upper is None or kinds is None or found is None or len(written) != 6:
        return
    body, (lower_groups, upper_groups, steps) = found[0], (entries or () for entries in lists)
    if not body.arguments or not _types_agree(body.results, op.results):
        return
    sides = (lower, lower_groups), (upper, upper_groups)
    if (
        any(min(groups, default=0) < 1 or sum(groups) != len(side.results) for side, groups in sides)
        or {len(lower_groups), len(upper_groups), len(steps)} != {len(body.arguments)}
        or (len(op.operands), len(op.results)) != (lower.dimensions + upper.dimensions, len(kinds))
    ):
        draft.malformed("its operands contradict its bounds and results")
        return
    arithmetic = IndexArithmetic(before, op.location, op.name, applied)

    def limits(
        joining: str, side: AffineMap, groups: Sequence[int], operands: Sequence[Value]
    ) -> list[Value]:
        results = iter(side.results)
        maps = (AffineMap(side.dimensions, tuple(islice(results, count))) for count in groups)
        return [arithmetic.combined(joining, own, operands) for own in maps]

    lowers = limits("arith.maxsi", lower, lower_groups, op.operands[: lower.dimensions])
    uppers = limits("arith.minsi", upper, upper_groups, op.operands[lower.dimensions :])
    bounds = list(zip(lowers, uppers, map(arithmetic.constant, steps), strict=True))
    reductions = [
        from_its_identity(kind, term, arithmetic) for kind, term in zip(kinds, body.results, strict=True)
    ]
    _become_reducing_nest(draft, bounds, body, reductions, before)


def _scf_parallel(draft: Draft, before: list[Op]) -> None:
    op = draft.op
    found = _body_before(op, "scf.reduce", "scf.yield")
    if found is None or draft.written.keys() - {"mapping", *_SEGMENT_KEYS}:
        return
    (body, terminator), rank = found, len(found[0].arguments)
    if not rank or len(op.operands) != 3 * rank + len(op.results):
        draft.malformed(
            "it does not have two bounds and a step for each counter, and a start for each result"
        )
        return
    starts, terms = op.operands[3 * rank :], body.results
    if not _types_agree(starts, terms, op.results) or len(terminator.regions) != len(terms):
        return
    combiners = list(filter(None, map(combiner_of, terminator.regions, terms)))
    if len(combiners) < len(terms):
        return
    lowers, uppers, steps = (op.operands[n * rank : (n + 1) * rank] for n in range(3))
    bounds = list(zip(lowers, uppers, steps, strict=True))
    _become_reducing_nest(draft, bounds, body, list(map(Reduction, combiners, starts, terms)), before)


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


def _become_reducing_nest(
    draft: Draft, bounds: Sequence[Bounds], body: Block, reductions: Sequence[Reduction], before: list[Op]
) -> None:
    """The loops and the reductions are appended to `before`. The op itself then only gives its last result."""
    op = draft.op
    if not reductions:
        _become_parallel_nest(draft, bounds, (), body)
        return
    terms = Terms(op, bounds, reductions, before)
    nest = Draft(replace(op, results=tuple(Value(tensor.type) for tensor in terms.empty)))
    _become_parallel_nest(nest, bounds, terms.empty, terms.storing(body))
    before.append(nest.finish())
    *totals, last = terms.totals(nest.op.results)
    for total, result in zip(totals, op.results, strict=False):
        before.append(Op("tensor.extract", (total,), (result,), {}, (), op.location, op.name))
    draft.operands = [last]
    draft.written.clear()
    op.name, op.spelling, op.regions, op.results = "tensor.extract", op.name, (), op.results[-1:]


# Each may append ops that compute the bounds to its second argument.
_SCF = {"scf.for": _scf_for, "scf.forall": _scf_forall, "scf.parallel": _scf_parallel}
_AFFINE = {"affine.for": _affine_for, "affine.parallel": _affine_parallel, "affine.if": _affine_if}
LOOPS = frozenset({*_SCF, *_AFFINE})


def upgrade_loop(draft: Draft, before: list[Op], applied: dict[Value, Op]) -> None:
    """For one of `LOOPS`. Other ops are appended to `before`. See `IndexArithmetic` for `applied`."""
    if draft.op.name in _AFFINE:
        _AFFINE[draft.op.name](draft, before, applied)
    else:
        _SCF[draft.op.name](draft, before)
