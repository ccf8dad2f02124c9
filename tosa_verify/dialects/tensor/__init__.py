"""The `tensor` dialect. Each open entry of a list of sizes takes the next variadic operand, attribute by attribute."""

from tosa_verify.ir.dialect import Dialect

TENSOR = Dialect._built_in(
    "tensor",
    __name__,
    creation="dim empty from_elements generate splat",
    movement="cast collapse_shape concat expand_shape pad",
    reinterpreting="bitcast rank reshape",
    slices="extract extract_slice insert insert_slice",
)
