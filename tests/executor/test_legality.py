import re

import numpy as np
import pytest

from tests.executor.programs import SPEC, Builder, function
from tosa_verify.errors import InputError
from tosa_verify.executor import infer_shapes
from tosa_verify.ir import IllegalOp, Spec, UnsupportedOp

OLD, LEVEL = Spec("0.30"), Spec(level="8K")


def convolution(name="conv2d", *, size=8, types="f32 f32 f32", biases=4, **attributes):
    b, (image, weight, bias) = Builder(), types.split()
    operands = b.input(image, 1, size, size, 2), b.input(weight, 4, 3, 3, 2), b.input(bias, biases)
    b.convolution(name, *operands, **attributes)
    return b


def transposed(**attributes):
    return convolution("transpose_conv2d", **attributes)


def unary(name, element="i32", sizes=(2, 3), **attributes):
    b = Builder()
    b.op(name, b.input(element, *sizes), **attributes)
    return b


def binary(name, left, right, elements=("i32", "i32"), **attributes):
    b = Builder()
    b.op(name, b.input(elements[0], *left), b.input(elements[1], *right), **attributes)
    return b


def splat(element, value):
    b = Builder()
    b.const(element, value, (2,))
    return b


def result_shape(builder, spec=SPEC, **options):
    return builder.shapes(spec, **options)[builder.graph().outputs[0]]


@pytest.mark.parametrize(
    ("builder", "spec", "reason"),
    [
        (convolution(pad=(-1, 0, 0, 0)), SPEC, "pad_top >= 0, but pad_top = -1"),
        (convolution(stride=(1, 0)), SPEC, "stride_x >= 1, but stride_x = 0"),
        (convolution(stride=(2, 1)), SPEC, "2 does not divide 5"),
        (convolution(size=2), SPEC, "OH >= 1, but OH = 0"),
        (convolution(biases=3), SPEC, "BC = 3 and OC = 4"),
        (convolution(biases=1), OLD, "BC == OC, but BC = 1"),
        (convolution(zeros=(1.0, 0)), SPEC, "input_zp == 0 unless the type is i8"),
        (convolution(types="i8 i8 i16"), SPEC, "at least 32 bits"),
        (convolution(types="f32 f32 f16"), SPEC, "a float type that holds f32"),
        (convolution(types="f16 bf16 f32"), SPEC, "one float type"),
        (convolution(types="i8 i8 i32", acc="i48"), SPEC, "the result type == acc_type"),
        (convolution(pad=(8193, 0, 0, 0)), LEVEL, "pad_top <= 8192 at level 8K, but pad_top = 8193"),
        (convolution(size=2**20, dilation=(1, 2731)), LEVEL, "dilation_x * KW = 8193"),
        (transposed(out_pad=(0, 0, -3, 0)), SPEC, "out_pad_left > -KW, but out_pad_left = -3 and KW = 3"),
        (transposed(out_pad=(0, -1, 0, 0)), OLD, "out_pad_bottom >= 0"),
        (transposed(size=1, out_pad=(-2, -1, 0, 0)), SPEC, "OH >= 1"),
        (transposed(out_shape=(None, 11, 10, 4)), SPEC, "the computed shape [1, 10, 10, 4]"),
        (transposed(stride=(8193, 1)), LEVEL, "stride_y <= 8192"),
        (unary("identity", sizes=(1,) * 7), LEVEL, "rank <= 6"),
        (unary("identity", sizes=(2**29,)), LEVEL, "size in bytes <= 2147483647 at level 8K"),
        (unary("identity", sizes=(0, 2)), SPEC, "every size >= 1"),
        (unary("identity", result="i16"), SPEC, "one element type"),
        (
            unary("tensor.cast", shape=(2, 4)),
            SPEC,
            "must have the type tensor<2x3xi32>, but it is declared as tensor<2x4xi32>",
        ),
        (unary("slice", start=(1, 1), size=(1, 3)), SPEC, "on axis 1, but 1 + 3 > 3"),
        (unary("reshape", new_shape=(4, None)), SPEC, "6 elements do not make 4x?"),
        (unary("transpose", perms=(1, 1)), SPEC, "perms = [1, 1]"),
        (unary("transpose", sizes=(), perms=()), SPEC, "input has rank >= 1"),
        (unary("reverse", axis=2), SPEC, "axis = 2 and rank = 2"),
        (binary("add", (2, 3), (3,)), SPEC, "one rank"),
        (binary("add", (2, 3), (2, 2)), SPEC, "axis 1 are equal or 1"),
        (binary("add", (2,), (2,), ("i32", "i16")), SPEC, "(i32, i16) -> i32"),
        (binary("concat", (2, 3), (3, 3), axis=1), SPEC, "differ only on axis 1"),
        (splat("i8", 128), SPEC, "fits i8, but it is 128"),
        (splat("i8", 0.5), SPEC, "fits i8"),
        (splat("f16", 65520.0), SPEC, "fits f16"),
        (splat("f32", 10**400), SPEC, "fits f32"),
    ],
)
def test_a_broken_condition_is_named_with_its_numbers(builder, spec, reason):
    with pytest.raises(IllegalOp, match=re.escape(reason)) as caught:
        builder.shapes(spec)
    assert caught.value.op is builder.ops[-1]


@pytest.mark.parametrize(
    ("builder", "spec", "shape"),
    [
        (convolution(size=2**40, pad=(8193, 0, 0, 0)), SPEC, (1, 2**40 + 8191, 2**40 - 2, 4)),
        (convolution(size=2**11, pad=(8192, 0, 0, 0)), LEVEL, (1, 2**11 + 8190, 2**11 - 2, 4)),
        (unary("identity", "i8", (2**31 - 1,)), LEVEL, (2**31 - 1,)),
        (convolution(stride=(2, 1)), Spec(extensions=("inexact-division",)), (1, 3, 6, 4)),
        (transposed(stride=(2, 2), out_pad=(1, 2, 0, 0)), SPEC, (1, 20, 17, 4)),
        (transposed(stride=(2, 2), out_pad=(1, 2, 0, 0)), OLD, (1, 14, 17, 4)),
        (transposed(dilation=(3, 1)), Spec(extensions=("dilation",)), (1, 14, 10, 4)),
        (binary("add", (2, 1), (3,), broadcast_ranks=True), SPEC, (2, 3)),
        (unary("slice", start=(1, 1), size=(None, None)), SPEC, (1, 2)),
    ],
)
def test_shapes(builder, spec, shape):
    assert result_shape(builder, spec) == shape


@pytest.mark.parametrize(
    "builder",
    [
        transposed(dilation=(1, 1)),
        unary("identity", fused="relu"),
        unary("custom"),
        unary("abs", "ui8"),
        unary("identity", "f4E2M1FN"),
        unary("reduce_max", axis=0, nan_mode="SOMETIMES"),
    ],
)
def test_what_is_not_modelled_is_unsupported(builder):
    with pytest.raises(UnsupportedOp):
        builder.shapes()


@pytest.mark.parametrize(
    "builder",
    [
        binary("add", (2,), (2,), ("i8", "i8")),
        convolution(types="i16 i16 i32"),
        convolution(types="bf16 bf16 bf16"),
        unary("cast", "f16", result="bf16"),
    ],
)
def test_only_strict_types_keep_to_the_specs_tables(builder):
    builder.shapes()
    with pytest.raises(IllegalOp):
        builder.shapes(strict_types=True)


def test_strict_types_accept_the_wide_results_of_older_editions():
    assert result_shape(convolution(types="f16 f16 f32"), strict_types=True) == (1, 6, 6, 4)


def test_a_zero_point_that_is_an_input_is_checked_when_it_is_known():
    b = Builder()
    b.op("negate", b.input("i16", 2), b.input("i16", 1), b.const("i16", 0))
    assert b.run([1, 2], [0]).tolist() == [-1, -2]
    with pytest.raises(IllegalOp, match="input_zp = 3"):
        b.run([1, 2], [3])


def test_unsupported_ops_can_be_skipped():
    b = Builder()
    source = b.input("f32", 2, 3)
    static, unknown = b.op("custom", source, shape=(4, 5)), b.op("custom", source, shape=(None, 5))
    turned, lost = (b.op("transpose", each, perms=(1, 0)) for each in (static, unknown))
    again = b.op("custom", lost, shape=(7,))
    assert b.shapes(skip_unsupported=True) == {source: (2, 3), static: (4, 5), turned: (5, 4), again: (7,)}
    b.op("reverse", again, axis=1)
    with pytest.raises(IllegalOp):
        b.shapes(skip_unsupported=True)


def test_inputs_must_match_their_declared_types():
    with pytest.raises(InputError, match=r"tensor<2x3xi32>, but its shape is \[3, 2\]"):
        infer_shapes(unary("identity").graph(), [(3, 2)], SPEC)


SLIDING_SUM = """func.func @f(%x: tensor<?xi32>, %k: tensor<?xi32>) -> tensor<?xi32> {
  %zero = "arith.constant"() {value = 0 : index} : () -> index
  %two = "arith.constant"() {value = 2 : index} : () -> index
  %n = "tensor.dim"(%x, %zero) : (tensor<?xi32>, index) -> index
  %m = "arith.subi"(%n, %two) : (index, index) -> index
  %e = "tensor.empty"(%m) : (index) -> tensor<?xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i + k)>, affine_map<(i, k) -> (k)>,
    affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]}
    ins(%x, %k : tensor<?xi32>, tensor<?xi32>) outs(%e : tensor<?xi32>) {
  ^bb0(%a: i32, %b: i32, %acc: i32):
    %s = "arith.addi"(%a, %acc) : (i32, i32) -> i32
    linalg.yield %s : i32
  } -> tensor<?xi32>
  return %r : tensor<?xi32>
}"""


@pytest.mark.parametrize("index", ["i + k", "i + k + i - i", "(2 * i + 2 * k) floordiv 2"])
def test_index_arithmetic_gives_dynamic_sizes(index):
    graph = function(SLIDING_SUM.replace("i + k", index))
    assert infer_shapes(graph, [(2**40,), (3,)], SPEC)[graph.outputs[0]] == (2**40 - 2,)


@pytest.mark.parametrize(
    ("old", "new", "sizes", "fault", "reason"),
    [
        ("", "", (9, 4), IllegalOp, "< 9 on axis 0 of operand 0, but it reaches 9"),
        ("i + k", "i - k", (9, 3), IllegalOp, "it reaches -2"),
        ("i + k", "(i * 3) mod 11", (9, 3), IllegalOp, "it reaches 9"),
        ("i + k", "i", (9, 3), IllegalOp, "must have the size of the loop d0, but they are 7 and 9"),
        ("", "", (1, 1), IllegalOp, "every size >= 0"),
        ("(%m) : (index)", "() : ()", (9, 3), IllegalOp, "the number of size operands"),
        ('"reduction"', '"parallel"', (9000, 3), UnsupportedOp, "writes one element many times"),
        ('"arith.addi"', '"arith.addf"', (9, 3), IllegalOp, "the type is a float"),
        ('"arith.addi"', '"math.ipowi"', (9, 3), UnsupportedOp, "not modelled"),
    ],
)
def test_faults_in_linalg(old, new, sizes, fault, reason):
    with pytest.raises(fault, match=re.escape(reason)):
        infer_shapes(function(SLIDING_SUM.replace(old, new)), [(size,) for size in sizes], SPEC)


def test_dense_constants_must_fit_a_type_narrower_than_their_storage():
    b = Builder()
    b.const("i4", np.array([7, 8]))
    with pytest.raises(IllegalOp, match="fit i4"):
        b.shapes()
