"""Turns a function's body, as written for any LLVM, into the graph form."""

from __future__ import annotations

from collections.abc import Mapping

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.memref import is_written_for_buffers
from tosa_verify.ir import Block, Op, Opaque, TensorType, Value
from tosa_verify.mlir.attributes import I8, I32, Number, dictionary_text
from tosa_verify.mlir.draft import Draft, shape_of
from tosa_verify.mlir.upgrade_affine import APPLYING_OPS, expand_apply
from tosa_verify.mlir.upgrade_flags import read_flags
from tosa_verify.mlir.upgrade_linalg import UPGRADES
from tosa_verify.mlir.upgrade_loops import LOOPS, upgrade_loop
from tosa_verify.mlir.upgrade_tosa import TosaUpgrade
from tosa_verify.mlir.variables import VARIABLE_USES, Variables, upgrade_use
from tosa_verify.mlir.versions import (
    CONST_SHAPE,
    FIRST_VERSION,
    OLD_NAMES,
    PACKING,
    SOFTMAX,
    SYNONYMS,
    TERMINATORS,
)

_CURRENT_NAMES = {old: name for name, history in OLD_NAMES.items() for old, _ in history} | SYNONYMS
_TOSA = {name for name in BUILT_IN if name.startswith("tosa.")}
_FLAGGED = {name for name in BUILT_IN if name.startswith(("arith.", "math."))}
_AS_WRITTEN = {*_FLAGGED, "linalg.yield", "tensor.dim", "tensor.extract"} - {
    "arith.constant"
}  # if they have no attributes

_OPS_AFTER_16 = {
    *(name for name, first in FIRST_VERSION.items() if first > 16),
    *(name for name, history in OLD_NAMES.items() if history[-1][1] >= 16),
    "tosa.int_div",
}
_ATTRIBUTES_AFTER_16 = {"values", "acc_type", "local_bound", "nan_mode", "min_val", "rounding_mode", "perms"}
_TYPES_AFTER_16 = {"axis": I32, "shift": I8}


def shows_llvm_after_16(op: Op) -> bool:
    """Whether this op, as written, could not come from LLVM 16 or before."""
    if op.name in _OPS_AFTER_16 or "overflowFlags" in op.attributes:
        return True
    if not op.name.startswith("tosa."):
        return False
    if op.name == "tosa.mul" and len(op.operands) > 2:
        return True
    return any(
        key in _ATTRIBUTES_AFTER_16 or (isinstance(value, Number) and value.type == _TYPES_AFTER_16.get(key))
        for key, value in op.attributes.items()
    )


class Upgrade:
    """Changes the parser's ops in place, before anyone else has seen them."""

    def __init__(self, ranks_broadcast: bool, variables: Variables, constants: Mapping[str, Op]) -> None:
        """`constants` has each constant `memref.global`, by a reference to it."""
        self._constants = constants
        self._variables = variables
        self._ranks_broadcast = ranks_broadcast
        self._tosa = TosaUpgrade()
        self._used: set[Value] = set()
        self._applied: dict[Value, Op] = {}  # see `IndexArithmetic`

    def block(self, block: Block) -> Block:
        """The terminator stays the last op, and also gives the block its results."""
        tosa = self._tosa
        outer, tosa.ops = tosa.ops, []
        for op in block.ops:
            if op.attributes or op.regions or op.name not in _AS_WRITTEN:
                self._op(op)
            tosa.ops.append(op)
            self._used.update(op.operands)
        ops, tosa.ops = tosa.ops, outer
        ops = without_absorbed(ops, tosa.absorbed, self._used)
        return Block(block.arguments, tuple(ops), ops[-1].operands if ops and not ops[-1].results else ())

    def _op(self, op: Op) -> None:
        if is_written_for_buffers(op):
            from tosa_verify.mlir.upgrade_memref import BufferUpgrade  # most files have no buffers

            BufferUpgrade(self.block, self._constants, self._tosa.ops).upgrade(op)
            return
        draft = Draft(op)
        if op.name in _CURRENT_NAMES:
            op.name, op.spelling = _CURRENT_NAMES[op.name], op.name
        elif op.name == "arith.constant" and op.results and isinstance(op.results[0].type, TensorType):
            op.name, op.spelling = "tosa.const", op.name
        elif op.name == "tosa.assert_equal_shape" and op.operands and not op.results:
            op.results = (Value(op.operands[0].type),)  # see its declaration
        if op.regions:
            op.regions = tuple(map(self.block, op.regions))
            if len(op.regions) == len(TERMINATORS.get(op.name, ())):
                _strip_terminators(draft)
        if draft.written and op.name in _FLAGGED and not op.label.startswith("index."):
            read_flags(draft)
        if _has_its_results(op):
            self._upgrade(draft)
        draft.finish()

    def _upgrade(self, draft: Draft) -> None:
        op = draft.op
        if op.name in UPGRADES:
            UPGRADES[op.name](draft)
        elif op.name == CONST_SHAPE:
            self._tosa.const_shape(draft)
        elif op.name in APPLYING_OPS:
            expand_apply(draft, self._tosa.ops, self._applied)
        elif op.name in LOOPS:
            upgrade_loop(draft, self._tosa.ops, self._applied)
        elif op.name in PACKING or op.name == SOFTMAX:
            from tosa_verify.mlir.upgrade_composites import expand_composite  # most files have none

            self._used.update(op.operands)  # they go to the ops of its expansion
            expand_composite(draft, self._tosa.ops)
        elif op.name in VARIABLE_USES:
            upgrade_use(draft, self._variables)
        elif op.name in _TOSA:
            if (
                self._ranks_broadcast
                and "broadcast_ranks" in BUILT_IN[op.name].attributes
                and ranks_differ(op)
            ):
                draft.attributes["broadcast_ranks"] = True
            self._tosa.upgrade(draft)
        if draft.written and op.name == "tosa.const":
            self._tosa.constants.pop(op.results[0], None)  # absorbing it would lose those attributes


def _has_its_results(op: Op) -> bool:
    """The upgrades count on this."""
    if op.name not in BUILT_IN:
        return True
    ports = BUILT_IN[op.name].results
    return len(op.results) == len(ports) or any(port.variadic for port in ports)


def without_absorbed(ops: list[Op], absorbed: set[Value], used: set[Value]) -> list[Op]:
    """Drops the constants that became attributes and that nothing else uses."""
    return [op for op in ops if not op.results or op.results[0] not in absorbed or op.results[0] in used]


def ranks_differ(op: Op) -> bool:
    """Among the operands that an elementwise op broadcasts."""
    shapes = map(shape_of, op.operands[:2] if op.name == "tosa.mul" else op.operands)
    return len({len(shape) for shape in shapes if shape is not None}) > 1


def _strip_terminators(draft: Draft) -> None:
    blocks: list[Block] = []
    for block, name in zip(draft.op.regions, TERMINATORS[draft.op.name], strict=True):
        *ops, last = block.ops or (Op(name, (), ()),)  # an else region may be empty
        if last.name != name or last.results:
            draft.malformed(f"its body does not end in {name}")
            return
        if last.attributes:
            draft.attributes[f"{name} {len(blocks)}"] = Opaque(dictionary_text(last.attributes))
        blocks.append(Block(block.arguments, tuple(ops), last.operands))
    draft.op.regions = tuple(blocks)
