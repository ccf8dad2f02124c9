"""The one graph form that rules and MLIR files share: symbols in one stand where the other has numbers."""

from tosa_verify.ir.affine import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap
from tosa_verify.ir.faults import IllegalOp, OpFault, UnsupportedOp
from tosa_verify.ir.graph import Block, Graph, Op, Opaque, Value
from tosa_verify.ir.spec import Spec
from tosa_verify.ir.types import ElementType, OpaqueType, TensorType, Type, element_type

__all__ = [
    "AffineBinary",
    "AffineConstant",
    "AffineDim",
    "AffineExpr",
    "AffineMap",
    "Block",
    "ElementType",
    "Graph",
    "IllegalOp",
    "Op",
    "OpFault",
    "Opaque",
    "OpaqueType",
    "Spec",
    "TensorType",
    "Type",
    "UnsupportedOp",
    "Value",
    "element_type",
]
