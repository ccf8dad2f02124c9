"""What LLVM's versions call things. The reader and the writer both follow these tables."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.named import ELEMENTWISE_OPS, NAMED_OPS
from tosa_verify.ir import ElementType, Spec, element_type
from tosa_verify.ir.spec import DEFAULT_VERSION, VERSIONS, chosen_version

OLDEST = 15
CONST_SHAPE, VARIABLE = "tosa.const_shape", "tosa.variable"

# An op's earlier names, each with the last version that has it.
OLD_NAMES = {
    "tosa.intdiv": (("tosa.div", 18), ("tosa.int_div", 20)),
    "tosa.reduce_product": (("tosa.reduce_prod", 20),),
    "tensor.empty": (("linalg.init_tensor", 15),),
    "arith.maximumf": (("arith.maxf", 17),),
    "arith.minimumf": (("arith.minf", 17),),
    "math.absf": (("math.abs", 15),),
    "tosa.variable_read": (("tosa.variable.read", 20),),
    "tosa.variable_write": (("tosa.variable.write", 20),),
}
# Ops that mean the same as one of the graph form.
SYNONYMS = {
    "index.constant": "arith.constant",
    **{f"index.{name}": f"arith.{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{
        f"index.{name}{sign}": f"arith.{name}{sign}i"
        for name in ("div", "ceildiv", "max", "min", "shr")
        for sign in "su"
    },
    "index.floordivs": "arith.floordivsi",
    "index.remu": "arith.remui",
}
_IN_DRAFT = (
    "tosa.dim tosa.add_shape tosa.div_ceil_shape tosa.div_floor_shape tosa.max_shape tosa.min_shape"
    " tosa.mod_shape tosa.mul_shape tosa.sub_shape tosa.exp2_shape tosa.log2_ceil_shape"
    " tosa.log2_floor_shape tosa.concat_shape tosa.slice_shape tosa.assert_equal_shape"
    " tosa.avg_pool2d_adaptive tosa.max_pool2d_adaptive tosa.matmul_t tosa.row_gather"
    " tosa.cast_to_block_scaled tosa.cast_from_block_scaled tosa.matmul_t_block_scaled"
    " tosa.conv2d_block_scaled tosa.reshape_block_scaled tosa.row_gather_block_scaled"
)
FIRST_VERSION = {
    name: version
    for version, names in (
        (16, "arith.mulsi_extended arith.mului_extended arith.addui_extended arith.index_castui"),
        (16, "math.absi math.roundeven math.trunc"),
        (17, "ub.poison tosa.erf tosa.fft2d tosa.rfft2d"),
        (18, "arith.maxnumf arith.minnumf tensor.concat tosa.variable_read tosa.variable_write"),
        (19, "tosa.sin tosa.cos"),
        (20, "tosa.const_shape"),
        (22, _IN_DRAFT),
        (24, "tosa.assert_equal_shape tosa.avg_pool2d_adaptive tosa.max_pool2d_adaptive tosa.matmul_t"),
        (
            24,
            "tosa.row_gather tosa.conv2d_block_scaled tosa.reshape_block_scaled tosa.row_gather_block_scaled",
        ),
    )
    for name in names.split()
}
UNSIGNED_CAST_SINCE = 24
OVERFLOW_SINCE = {"arith.addi": 18, "arith.subi": 18, "arith.muli": 18, "arith.shli": 19, "arith.trunci": 21}
# Flags without a value, as the generic form writes them, and the first version that has each.
UNIT_FLAGS = {"exact": "isExact", "nneg": "nonNeg"}
FLAGS_SINCE = {"fastmath": 16, "rounding": 19, "exact": 22, "nneg": 23}
# In the order of their numbers in the generic form. The first is the default.
ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
LAST_VERSION = {"tosa.fully_connected": 20}

SEGMENTS, OLD_SEGMENTS = "operandSegmentSizes", "operand_segment_sizes"
# Each named op, with the attribute that lists its axes if it has one.
NAMED_LINALG = {
    **dict.fromkeys([*NAMED_OPS, *ELEMENTWISE_OPS, "linalg.dot", "linalg.contract"], ""),
    "linalg.fill_rng_2d": "",
    **dict.fromkeys(["linalg.elementwise", "linalg.elemwise_unary", "linalg.elemwise_binary"], ""),
    "linalg.transpose": "permutation",
    "linalg.broadcast": "dimensions",
}
# The flags of `scf.for`, as they are written. MLIR has no parallel loop that carries values from trip to trip, so
# that one is an attribute of ours, which MLIR accepts and ignores.
LOOP_FLAGS = {"unsigned": "unsignedCmp", "parallel": "tosa_verify.parallel"}
# Another of ours: the flag of a `tensor.empty` that stands for a new buffer.
IN_MEMORY = "tosa_verify.in_memory"
UNSIGNED_LOOPS_SINCE = 22
PACKING = ("linalg.pack", "linalg.unpack", "tensor.pack", "tensor.unpack")
SOFTMAX = "linalg.softmax"
# The last op of each region.
TERMINATORS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["linalg.generic", "linalg.map", "linalg.reduce", *NAMED_LINALG], ("linalg.yield",)),
    **dict.fromkeys(["tosa.cond_if", "tosa.while_loop"], ("tosa.yield", "tosa.yield")),
    **dict.fromkeys(["tensor.generate", "tensor.pad"], ("tensor.yield",)),
    "scf.if": ("scf.yield", "scf.yield"),
    "scf.for": ("scf.yield",),
    "scf.while": ("scf.condition", "scf.yield"),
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
# The same for the ops that give them after all other operands.
LAST_SHAPE_OPERANDS = {
    "tosa.avg_pool2d_adaptive": ("kernel", "stride", "pad"),
    "tosa.max_pool2d_adaptive": ("kernel", "stride", "pad"),
    "tosa.conv2d_block_scaled": ("pad", "stride", "dilation"),
    "tosa.reshape_block_scaled": ("new_shape",),
}
SHAPE_OPERANDS |= LAST_SHAPE_OPERANDS


class ZeroPoints(NamedTuple):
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


def stated_spec(attributes: Mapping[str, object]) -> str | None:
    """The version of the specification that a module's attributes name, if it is later than the default."""
    text = f"{attributes.get('tosa.fbs_version')} {attributes.get('tosa.target_env')}"
    named = re.findall(r'(?:^|specification_version ?= ?)"?([0-9]+\.[0-9]+)', text)
    version = chosen_version(None, *(each for each in named if each in VERSIONS))
    return None if version == DEFAULT_VERSION else version


def default_accumulator(name: str, result: ElementType) -> ElementType:
    """What an op summed in before it had `acc_type`."""
    return element_type("i32") if name == "tosa.avg_pool2d" and result.is_integer else result


def follows_spec(llvm: int, spec: Spec) -> bool:
    """LLVM 15 alone gives ops the meaning of spec 0.30."""
    return (llvm == 15) == (spec.version == "0.30")


def predicates(comparison: str) -> tuple[str, ...]:
    """In the order of their numbers in the generic form."""
    return BUILT_IN[comparison].attributes["predicate"].cases
