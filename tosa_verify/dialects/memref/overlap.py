"""Whether one op may read what it has itself written.

An op on tensors reads its operands as they were before it. An op on buffers does so only if no write of it reaches
an element that it reads at another point of its loops.
"""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.dialects.memref.views import SLICE, View, window
from tosa_verify.ir import AffineDim, Block, Op


def are_apart(first: View, second: View) -> bool:
    """Whether they surely have no element in common: on some axis, one slice ends before the other starts."""
    if first.allocation is not second.allocation:
        return True
    slices = [[view for view in each.lineage() if view.kind == SLICE] for each in (first, second)]
    return any(
        _ends_before(a, b) or _ends_before(b, a) for a in slices[0] for b in slices[1] if a.parent is b.parent
    )


def _ends_before(first: View, second: View) -> bool:
    assert first.step is not None and second.step is not None
    for *run, start, _, step in zip(*window(first.step), *window(second.step), strict=True):
        match (*run, start, step):
            case (int(offset), int(size), int(stride), int(start), int(step)) if min(stride, step) > 0:
                if offset + (size - 1) * stride < start:
                    return True
    return False


def may_read_own_writes(on_tensors: Block, views: Sequence[View | None]) -> bool:
    """`on_tensors` is the region of a Linalg op on buffers. `views` has None for an operand that is no memref."""
    first_out = len(views) - len(on_tensors.results)
    for out, written in list(enumerate(views))[first_out:]:
        assert written is not None
        for position, other in enumerate(views):
            if position == out or other is None or are_apart(written, other):
                continue
            is_same = other.uncast is written.uncast
            if position >= first_out or not _is_harmless(on_tensors, position, out, is_same):
                return True
    return False


def _is_plain_generic(on_tensors: Block) -> bool:
    """Whether it is one `linalg.generic` of its arguments, with a map and a scalar for each."""
    if len(on_tensors.ops) != 1:
        return False
    (op,) = on_tensors.ops
    maps, iterators = op.attributes.get("indexing_maps"), op.attributes.get("iterator_types")
    if op.name != "linalg.generic" or op.operands != on_tensors.arguments or len(op.regions) != 1:
        return False
    if not (isinstance(maps, tuple) and isinstance(iterators, tuple)):
        return False
    return len(maps) == len(op.regions[0].arguments) == len(op.operands)


def _is_read(generic: Op, position: int) -> bool:
    (body,) = generic.regions
    return body.arguments[position] in {*body.results, *(value for op in body.ops for value in op.uses())}


def _visits_each_element_once(generic: Op, position: int) -> bool:
    loops = [AffineDim(loop) for loop in range(len(generic.attributes["iterator_types"]))]
    index = generic.attributes["indexing_maps"][position].results
    return len(index) == len(loops) and all(loop in index for loop in loops)


def _is_harmless(on_tensors: Block, read: int, written: int, is_same_view: bool) -> bool:
    """An input may overlap an output if it only gives sizes, or if each point reads just the element that it writes."""
    if not _is_plain_generic(on_tensors):
        return False
    (op,) = on_tensors.ops
    maps = op.attributes["indexing_maps"]
    is_in_place = is_same_view and maps[read] == maps[written] and _visits_each_element_once(op, written)
    return is_in_place or not _is_read(op, read)


def ignores_old_contents(on_tensors: Block, position: int) -> bool:
    """Whether the operand at `position` is an output of which the op sets every element, and reads none."""
    is_output = position >= len(on_tensors.arguments) - len(on_tensors.results)
    if not is_output or not _is_plain_generic(on_tensors):
        return False
    (op,) = on_tensors.ops
    return _visits_each_element_once(op, position) and not _is_read(op, position)
