"""The `tosa` dialect, in the one form that all LLVM versions map to.

Zero points, pad values and shifts are operands of shape [1], as in spec 1.0. Shapes and permutations are
attributes: tuples of ints, or in a rule of formulas; `ir.shapes` has those that ops compute. Enums are strings,
and `acc_type` is an ElementType. Required attributes are always present, also where the text leaves out a default.
Ranks and tables are those of the specification's tosa.xml.
"""

from tosa_verify.ir.dialect import Dialect

TOSA = Dialect._built_in(
    "tosa",
    __name__,
    follows_tosa=True,
    block_scaled="""cast_from_block_scaled cast_to_block_scaled conv2d_block_scaled matmul_t_block_scaled
        reshape_block_scaled row_gather_block_scaled""",
    cast="cast",
    constants="const",
    control="cond_if variable_read variable_write while_loop",
    convolution="conv2d conv3d depthwise_conv2d fully_connected transpose_conv2d",
    elementwise="""abs add arithmetic_right_shift bitwise_and bitwise_not bitwise_or bitwise_xor ceil clamp clz cos
        equal erf exp floor greater greater_equal intdiv log logical_and logical_left_shift logical_not logical_or
        logical_right_shift logical_xor maximum minimum mul negate pow reciprocal rsqrt select sigmoid sin sub tanh""",
    fourier="fft2d rfft2d",
    lookup="gather row_gather scatter table",
    matmul="matmul matmul_t",
    movement="concat identity pad reshape reverse slice tile transpose",
    pooling="avg_pool2d avg_pool2d_adaptive max_pool2d max_pool2d_adaptive",
    reduction="argmax reduce_all reduce_any reduce_max reduce_min reduce_product reduce_sum",
    resize="resize",
    scaling="apply_scale rescale",
    shapes="""add_shape assert_equal_shape concat_shape const_shape dim div_ceil_shape div_floor_shape exp2_shape
        log2_ceil_shape log2_floor_shape max_shape min_shape mod_shape mul_shape slice_shape sub_shape""",
)
