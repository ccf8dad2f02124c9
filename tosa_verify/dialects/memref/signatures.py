"""The operands, results and attributes that an op on buffers must have to be translated."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tosa_verify.dialects.memref import LINALG_ON_BUFFERS, TRANSLATED
from tosa_verify.ir import ElementType, Op, Opaque, TensorType, Type, UnsupportedOp, Value
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.ir.types import MemRefType

# A pattern for the kinds of the operands, an arrow, and the kinds of the results.
_INDICES = "(index )*"
_KINDS = {
    "memref.alloc": f"{_INDICES}-> memref ",
    "memref.alloca": f"{_INDICES}-> memref ",
    "memref.dealloc": "memref -> ",
    "memref.get_global": "tensor -> memref ",
    "memref.cast": "memref -> memref ",
    "memref.subview": f"memref {_INDICES}-> memref ",
    "memref.collapse_shape": "memref -> memref ",
    "memref.expand_shape": f"memref {_INDICES}-> memref ",
    "memref.dim": "memref index -> index ",
    "memref.load": f"memref {_INDICES}-> (scalar|index) ",
    "memref.store": f"(scalar|index) memref {_INDICES}-> ",
    "memref.copy": "memref memref -> ",
    "bufferization.clone": "memref -> memref ",
    "bufferization.to_buffer": "tensor -> memref ",
    "bufferization.to_tensor": "memref -> tensor ",
    "bufferization.materialize_in_destination": "tensor memref -> |tensor tensor -> tensor ",
    LINALG_ON_BUFFERS: "((memref|tensor|scalar|index) )*-> ",
}


def _kind(declared: Type) -> str:
    if isinstance(declared, ElementType):
        return "index" if declared.name == "index" else "scalar"
    if isinstance(declared, TensorType) and declared.shape is not None:
        return "tensor"
    return "memref" if isinstance(declared, MemRefType) else "other"


def _kinds(values: Sequence[Value]) -> str:
    return "".join(f"{_kind(value.type)} " for value in values)


def check_signature(op: Op) -> None:
    if MALFORMED in op.attributes:
        raise UnsupportedOp(op, op.attributes[MALFORMED])
    if op.name == "memref.get_global" and not op.operands:
        raise UnsupportedOp(op, "only a constant global whose elements are in the module is modelled")
    for value in (*op.operands, *op.results):
        if _kind(value.type) == "other":
            raise UnsupportedOp(op, f"the type {value.type} is not modelled")
    for name, attribute in op.attributes.items():
        if name not in TRANSLATED[op.name] or isinstance(attribute, Opaque):
            raise UnsupportedOp(op, f"the attribute '{name}' is not modelled")
    has_its_regions = len(op.regions) == (op.name == LINALG_ON_BUFFERS)
    if not has_its_regions or not re.fullmatch(
        _KINDS[op.name], f"{_kinds(op.operands)}-> {_kinds(op.results)}"
    ):
        raise UnsupportedOp(op, "it is not modelled with these operands, results and regions")
