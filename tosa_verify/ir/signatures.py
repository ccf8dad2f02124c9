"""The operands and attributes of every op that has a meaning, in the one form that all LLVM versions map to.

Zero points, pad values and shifts are operands of shape [1], as in spec 1.0. Shapes and permutations are
attributes: tuples of ints, or in a rule of formulas. Enums are strings, and `acc_type` is an ElementType.
Required attributes are always present, also where the text leaves out a default.
"""

from __future__ import annotations

from dataclasses import dataclass

from tosa_verify.ir.faults import IllegalOp, UnsupportedOp
from tosa_verify.ir.graph import Op, Opaque
from tosa_verify.ir.types import OpaqueType, TensorType

# An op with this attribute is illegal for the reason that it holds, which only the reader could see.
MALFORMED = "tosa_verify.malformed"


@dataclass(frozen=True, slots=True)
class Signature:
    """A last operand name that ends in `*` stands for any number of operands."""

    operands: tuple[str, ...]
    required: tuple[str, ...]
    optional: tuple[str, ...]
    regions: int


SIGNATURES: dict[str, Signature] = {}


def _declare(
    dialect: str, names: str, operands: str, required: str = "", optional: str = "", regions: int = 0
) -> None:
    signature = Signature(tuple(operands.split()), tuple(required.split()), tuple(optional.split()), regions)
    SIGNATURES.update((f"{dialect}.{name}", signature) for name in names.split())


_CONVOLUTION = "input weight bias input_zp weight_zp"
_declare(
    "tosa", "conv2d conv3d depthwise_conv2d", _CONVOLUTION, "pad stride dilation acc_type", "local_bound"
)
# In `out_shape`, None leaves a size open. `dilation` needs the extension of that name.
_declare(
    "tosa", "transpose_conv2d", _CONVOLUTION, "out_pad stride acc_type", "local_bound out_shape dilation"
)
_declare("tosa", "fully_connected", _CONVOLUTION)
_declare("tosa", "matmul", "a b a_zp b_zp")
_declare("tosa", "avg_pool2d", "input input_zp output_zp", "kernel stride pad acc_type")
_declare("tosa", "max_pool2d", "input", "kernel stride pad nan_mode")

# `values` is an array of the result's shape and dtype, or one Python number or formula for a splat.
_declare("tosa", "const", "", "values")
_declare("tosa", "identity", "input")
_declare("tosa", "pad", "input pad_const", "padding")  # low and high for each axis in turn
_declare("tosa", "slice", "input", "start size")  # a size of None runs to the end
_declare("tosa", "reshape", "input", "new_shape")  # one size may be None, to be inferred
_declare("tosa", "transpose", "input", "perms")
_declare("tosa", "reverse", "input", "axis")
_declare("tosa", "concat", "inputs*", "axis")
_declare("tosa", "tile", "input", "multiples")
_declare("tosa", "gather", "values indices")

# With `broadcast_ranks`, an operand of lower rank gains leading axes of size 1, as it did up to LLVM 16.
_declare(
    "tosa",
    "add sub intdiv pow bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor "
    "logical_left_shift logical_right_shift equal greater greater_equal",
    "input1 input2",
    optional="broadcast_ranks",
)
_declare("tosa", "mul", "input1 input2 shift", optional="broadcast_ranks")
_declare("tosa", "maximum minimum", "input1 input2", "nan_mode", "broadcast_ranks")
_declare("tosa", "arithmetic_right_shift", "input1 input2", "round", "broadcast_ranks")
_declare("tosa", "select", "condition on_true on_false", optional="broadcast_ranks")
_declare(
    "tosa",
    "abs bitwise_not cast ceil clz cos erf exp floor log logical_not reciprocal rsqrt sigmoid sin tanh",
    "input",
)
_declare("tosa", "negate", "input input_zp output_zp")
_declare("tosa", "clamp", "input", "min_val max_val nan_mode")
_declare("tosa", "table", "input table")
_declare(
    "tosa",
    "rescale",
    "input multiplier shift input_zp output_zp",
    "scale32 rounding_mode per_channel input_unsigned output_unsigned",
)
_declare("tosa", "reduce_all reduce_any reduce_product reduce_sum", "input", "axis")
_declare("tosa", "argmax reduce_max reduce_min", "input", "axis nan_mode")
_declare("tosa", "resize", "input", "scale offset border mode")

_declare("tensor", "cast", "source")
_declare("tensor", "dim", "source index")
_declare("tensor", "empty", "sizes*")  # one operand for each `?` of the result
_declare("tensor", "collapse_shape", "source", "reassociation")
# None in `output_shape`, `low` or `high` takes the next of the operands. Without `output_shape`, the
# result type gives the sizes, and one `?` in a group is inferred.
_declare("tensor", "expand_shape", "source sizes*", "reassociation", "output_shape")
_declare("tensor", "pad", "source sizes*", "low high", regions=1)
# Named ops become this one. The last operand is the initial value of the one result.
_declare("linalg", "generic", "operands*", "indexing_maps iterator_types", regions=1)

# Ops on scalars.
_declare("linalg", "index", "", "dim")
_declare("arith", "constant", "", "value")
_declare(
    "arith",
    "addi subi muli divsi divui remsi remui floordivsi ceildivsi maxsi minsi maxui minui andi ori xori "
    "shli shrsi shrui addf subf mulf divf maximumf minimumf maxnumf minnumf",
    "lhs rhs",
)
_declare("arith", "cmpi cmpf", "lhs rhs", "predicate")  # as MLIR's custom form spells it: slt, ogt
_declare("arith", "select", "condition on_true on_false")
_declare("arith", "extsi extui trunci index_cast sitofp uitofp fptosi extf truncf negf", "operand")
_declare("math", "ctlz", "operand")
_declare("tosa", "apply_scale", "value multiplier shift", "rounding_mode")


def check_signature(op: Op) -> None:
    """Raise unless `op` has the form listed here, so that no attribute is ever ignored."""
    if MALFORMED in op.attributes:
        raise IllegalOp(op, op.attributes[MALFORMED])
    signature = SIGNATURES.get(op.name)
    if signature is None:
        raise UnsupportedOp(op, "this op is not modelled")
    for name, value in op.attributes.items():
        if name not in signature.required and name not in signature.optional:
            raise UnsupportedOp(op, f"the attribute '{name}' is not modelled")
        if isinstance(value, Opaque):
            raise UnsupportedOp(op, f"the value of '{name}' is not modelled: {value.text[:60]}")
    for value in (*op.operands, *op.results):
        element = value.type.element if isinstance(value.type, TensorType) else value.type
        if isinstance(element, OpaqueType) or element.kind == "other":
            raise UnsupportedOp(op, f"the type {element} is not modelled")
    if len(op.results) != 1 or len(op.regions) != signature.regions:
        raise UnsupportedOp(op, f"{len(op.results)} results and {len(op.regions)} regions are not modelled")
    for name in signature.required:
        if name not in op.attributes:
            raise IllegalOp(op, f"the attribute '{name}' is missing")
    variadic = bool(signature.operands) and signature.operands[-1].endswith("*")
    fixed = len(signature.operands) - variadic
    if len(op.operands) < fixed or (len(op.operands) > fixed and not variadic):
        raise IllegalOp(op, f"takes {fixed} operands, not {len(op.operands)}")
