"""What LLVM's versions call things. The reader and the writer both follow these tables."""

from __future__ import annotations

from dataclasses import dataclass

from tosa_verify.ir import ElementType, element_type
from tosa_verify.ir.linalg import NAMED_OPS

OLDEST = 15
CONST_SHAPE = "tosa.const_shape"

# An op's earlier names, each with the last version that has it.
OLD_NAMES = {
    "tosa.intdiv": (("tosa.div", 18), ("tosa.int_div", 20)),
    "tosa.reduce_product": (("tosa.reduce_prod", 20),),
    "tensor.empty": (("linalg.init_tensor", 15),),
    "arith.maximumf": (("arith.maxf", 17),),
    "arith.minimumf": (("arith.minf", 17),),
}
FIRST_VERSION = {"tosa.erf": 17, "tosa.sin": 19, "tosa.cos": 19, "arith.maxnumf": 18, "arith.minnumf": 18}
LAST_VERSION = {"tosa.fully_connected": 20}

SEGMENTS, OLD_SEGMENTS = "operandSegmentSizes", "operand_segment_sizes"
# In the order of their numbers in the generic form.
PREDICATES = {
    "arith.cmpi": ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"),
    "arith.cmpf": (
        *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
        *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
    ),
}
# Each named op, with the attribute that lists its axes if it has one.
NAMED_LINALG = dict.fromkeys(NAMED_OPS, "") | {
    "linalg.transpose": "permutation",
    "linalg.broadcast": "dimensions",
}
TERMINATORS = dict.fromkeys(["linalg.generic", *NAMED_LINALG], "linalg.yield") | {
    "tensor.pad": "tensor.yield"
}

# The attributes of the graph form that some versions give as constant operands, after the first operand.
SHAPE_OPERANDS = {
    "tosa.pad": ("padding",),
    "tosa.reshape": ("new_shape",),
    "tosa.slice": ("start", "size"),
    "tosa.tile": ("multiples",),
    "tosa.transpose": ("perms",),
    "tosa.resize": ("scale", "offset", "border"),
}


@dataclass(frozen=True, slots=True)
class ZeroPoints:
    """The last operands of an op, which up to LLVM 20 were fields of `#tosa.<attribute><...>`.

    `fields` gives each name with the operand whose element type it has; None stands for the result.
    """

    attribute: str
    fields: tuple[tuple[str, int | None], ...]


_CONVOLUTION = ZeroPoints("conv_quant", (("input_zp", 0), ("weight_zp", 1)))
_UNARY = ZeroPoints("unary_quant", (("input_zp", 0), ("output_zp", None)))
ZERO_POINTS = {
    "tosa.conv2d": _CONVOLUTION,
    "tosa.conv3d": _CONVOLUTION,
    "tosa.depthwise_conv2d": _CONVOLUTION,
    "tosa.transpose_conv2d": _CONVOLUTION,
    "tosa.fully_connected": _CONVOLUTION,
    "tosa.matmul": ZeroPoints("matmul_quant", (("a_zp", 0), ("b_zp", 1))),
    "tosa.avg_pool2d": _UNARY,
    "tosa.negate": _UNARY,
}


def default_accumulator(name: str, result: ElementType) -> ElementType:
    """What an op summed in before it had `acc_type`."""
    return element_type("i32") if name == "tosa.avg_pool2d" and result.is_integer else result
