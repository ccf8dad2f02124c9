"""Brings the ops on buffers to the form that `dialects.memref` translates."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from tosa_verify.dialects.memref import LINALG_ON_BUFFERS, TRANSLATED, is_buffer
from tosa_verify.ir import Block, Op, Value
from tosa_verify.ir.types import MemRefType
from tosa_verify.mlir.attributes import I1, UNIT, Number
from tosa_verify.mlir.draft import Draft, integer, integers
from tosa_verify.mlir.upgrade_affine import apply_map
from tosa_verify.mlir.upgrade_linalg import UPGRADES
from tosa_verify.mlir.versions import OLD_SEGMENTS, SEGMENTS

# These have the operands and attributes of an op on tensors.
_LIKE = {
    "memref.subview": "tensor.extract_slice",
    "memref.collapse_shape": "tensor.collapse_shape",
    "memref.expand_shape": "tensor.expand_shape",
}


def _segments(draft: Draft) -> tuple[int, ...] | None:
    return draft.take(SEGMENTS, integers) or draft.take(OLD_SEGMENTS, integers)


def _count_of_outs(op: Op) -> int:
    if segments := _segments(Draft(op)):
        return segments[-1]
    return len(op.operands) // 2 if op.name == "linalg.reduce" else 1


class BufferUpgrade:
    """`upgraded` upgrades any block. Ops that must come first are appended to `before`."""

    def __init__(
        self, upgraded: Callable[[Block], Block], constants: Mapping[str, Op], before: list[Op]
    ) -> None:
        self._upgraded, self._constants, self._before = upgraded, constants, before

    def upgrade(self, op: Op) -> None:
        if op.name.startswith("linalg."):
            self._linalg(op)
            return
        op.regions = tuple(map(self._upgraded, op.regions))
        draft = Draft(op)
        if op.name in _LIKE:
            draft.op = replace(op, name=_LIKE[op.name])
            UPGRADES[draft.op.name](draft)
            draft.op = op
        elif op.name in ("affine.load", "affine.store"):
            self._affine_access(draft)
        elif op.name == "memref.get_global":
            self._get_global(draft)
        elif op.name == "bufferization.alloc_tensor":
            self._alloc_tensor(draft)
        elif op.name == "bufferization.to_memref":
            op.name, op.spelling = "bufferization.to_buffer", op.name
        elif op.name in ("memref.alloc", "memref.alloca"):
            draft.move("alignment", integer)
            _segments(draft)  # symbols are only for a layout, and one with a layout is not translated
        if op.name in ("memref.load", "memref.store"):
            draft.take("nontemporal", lambda hint: hint in (Number(0, I1), Number(1, I1)) or None)
        for flag in {"read_only", "restrict", "writable"}.intersection(TRANSLATED.get(op.name, ())):
            draft.move(flag, lambda attribute: attribute == UNIT or None)
        draft.finish()

    def _linalg(self, op: Op) -> None:
        """The same op on tensors becomes its region, so that each Linalg op is defined only once."""
        count = _count_of_outs(op)
        is_modelled = all(isinstance(value.type, MemRefType) for value in filter(is_buffer, op.operands))
        if not (is_modelled and 0 < count <= len(op.operands) and all(map(is_buffer, op.operands[-count:]))):
            op.regions = tuple(map(self._upgraded, op.regions))
            Draft(op).finish()
            return
        contents = tuple(
            Value(value.type.tensor if isinstance(value.type, MemRefType) else value.type, value.name)
            for value in op.operands
        )
        results = tuple(Value(value.type, value.name) for value in contents[-count:])
        ops = self._upgraded(Block((), (replace(op, operands=contents, results=results),), ())).ops
        op.name, op.spelling, op.attributes = LINALG_ON_BUFFERS, op.name, {}
        op.regions = (Block(contents, ops, results),)

    def _affine_access(self, draft: Draft) -> None:
        op, first = draft.op, 2 if draft.op.name == "affine.store" else 1
        index = apply_map(draft.written.get("map"), op.operands[first:], self._before, op.location, op.name)
        if index is None:
            return
        del draft.written["map"]
        draft.operands[first:] = index
        op.name, op.spelling = op.name.replace("affine", "memref"), op.name

    def _get_global(self, draft: Draft) -> None:
        op, name = draft.op, str(draft.written.get("name"))
        declared = op.results[0].type if len(op.results) == 1 else None
        if name not in self._constants or not isinstance(declared, MemRefType) or op.operands:
            return
        stated = self._constants[name].attributes
        if alignment := integer(stated.get("alignment", UNIT)):
            draft.attributes["alignment"] = alignment
        elements, value = {"value": stated["initial_value"]}, Value(declared.tensor, op.results[0].name)
        constant = Op("arith.constant", (), (value,), elements, (), op.location)
        self._before += self._upgraded(Block((), (constant,), ())).ops
        draft.operands = [value]
        del draft.written["name"]
        draft.attributes["global"] = name

    def _alloc_tensor(self, draft: Draft) -> None:
        """It only tells bufferisation to use a new buffer."""
        op, segments = draft.op, _segments(Draft(draft.op))
        if segments == (len(op.operands), 0, 0):
            op.name, op.spelling = "tensor.empty", op.name
        elif segments == (0, 1, 0):
            op.name, op.spelling = "tensor.cast", op.name
        else:
            return
        _segments(draft)
