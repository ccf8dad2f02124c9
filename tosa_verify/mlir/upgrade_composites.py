"""Reads the Linalg ops that each stand for several: `softmax`, `pack` and `unpack`.

The last two moved from the `tensor` dialect to `linalg` in LLVM 21.
"""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.dialects.linalg.packing import Layout, Size, expand_pack, expand_unpack
from tosa_verify.dialects.linalg.softmax import expand_softmax
from tosa_verify.ir import Op, TensorType, Value
from tosa_verify.mlir.attributes import DYNAMIC
from tosa_verify.mlir.draft import Draft, element_of, integer, integers, shape_of
from tosa_verify.mlir.versions import OLD_SEGMENTS, SEGMENTS, SOFTMAX

_ATTRIBUTES = {"inner_dims_pos", "outer_dims_perm", "static_inner_tiles", SEGMENTS, OLD_SEGMENTS}


def expand_composite(draft: Draft, before: list[Op]) -> None:
    """The op becomes the last op of its expansion, and the others are appended to `before`."""
    expansion = _softmax(draft) if draft.op.name == SOFTMAX else _packing(draft)
    if not expansion:
        return
    op, (*steps, last) = draft.op, expansion
    for step in (*steps, op):
        step.in_expansion = True
    before += steps
    draft.operands = list(last.operands)
    draft.attributes.update(last.attributes)
    op.name, op.spelling, op.regions = last.name, op.name, last.regions


def _softmax(draft: Draft) -> list[Op] | None:
    op = draft.op
    if not _is_on_tensors(op) or len(op.operands) != 2 or op.results[0].type != op.operands[1].type:
        return None
    source, dest = op.operands
    if not element_of(source).is_float or element_of(source) != element_of(dest):
        return None
    if (axis := draft.take("dimension", integer)) is None:
        return None
    if not 0 <= axis < len(shape_of(source) or ()):
        draft.malformed(f"dimension = {axis} is not an axis of a {source.type}")
        return None
    return expand_softmax(op, axis)


def _packing(draft: Draft) -> list[Op] | None:
    op, packs = draft.op, draft.op.name.endswith(".pack")
    lists = {key: integers(attribute) for key, attribute in draft.written.items() if key in _ATTRIBUTES}
    if not _is_on_tensors(op) or None in lists.values():
        return None
    source, dest, *others = op.operands
    plain, packed = (shape_of(each) or () for each in ((source, dest) if packs else (dest, source)))
    axes, written = lists.get("inner_dims_pos") or (), lists.get("static_inner_tiles") or ()
    outer = lists.get("outer_dims_perm") or range(len(plain))
    padding = others.pop(0) if packs and len(others) > written.count(DYNAMIC) else None
    segments = lists.get(SEGMENTS) or lists.get(OLD_SEGMENTS)
    if len(others) != written.count(DYNAMIC) or segments not in (
        None,
        (1, 1, padding is not None, len(others)),
    ):
        draft.malformed("its operands contradict its open tile sizes")
    elif len(written) != len(axes) or any(tile < 1 and tile != DYNAMIC for tile in written):
        draft.malformed("it needs a positive tile size for each entry of inner_dims_pos")
    elif len(set(axes) & set(range(len(plain)))) != len(axes):
        draft.malformed(
            f"inner_dims_pos = {list(axes)} are not distinct axes of a tensor of rank {len(plain)}"
        )
    elif sorted(outer) != list(range(len(plain))):
        draft.malformed(f"outer_dims_perm = {list(outer)} is not a permutation of {len(plain)} axes")
    elif len(packed) != len(plain) + len(axes):
        draft.malformed(f"the packed tensor has rank {len(packed)}, not {len(plain) + len(axes)}")
    elif op.results[0].type != dest.type or element_of(source) != element_of(dest):
        draft.malformed(f"it takes a {source.type} into a {dest.type}, and gives a {op.results[0].type}")
    else:
        tiles: dict[int, Size] = {
            axis: others.pop(0) if tile == DYNAMIC else tile for axis, tile in zip(axes, written, strict=True)
        }
        # Up to LLVM 21 a packed tensor may have whole tiles of padding. Later verifiers reject types that show one.
        spare_tiles = op.name.startswith("tensor.") or _shows_spare_tiles(plain, packed, tiles, outer)
        layout = Layout(tiles, outer, spare_tiles)
        draft.written = {key: value for key, value in draft.written.items() if key not in lists}
        return expand_pack(op, layout, padding) if packs else expand_unpack(op, layout)
    return None


def _is_on_tensors(op: Op) -> bool:
    def is_ranked(value: Value) -> bool:
        return isinstance(value.type, TensorType) and value.type.shape is not None

    return len(op.operands) >= 2 and len(op.results) == 1 and all(map(is_ranked, op.operands[:2]))


def _shows_spare_tiles(
    plain: Sequence[int | None], packed: Sequence[int | None], tiles: dict[int, Size], outer: Sequence[int]
) -> bool:
    for axis, count in zip(outer, packed, strict=False):
        size, tile = plain[axis], tiles.get(axis)
        if isinstance(tile, int) and size is not None and count is not None and (count - 1) * tile >= size:
            return True
    return False
