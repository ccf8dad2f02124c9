import re

import pytest

from tests.mlir.helpers import function, only_graph, opt, splats
from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import IllegalOp, Opaque, Spec, UnsupportedOp, element_type

TYPES = {
    "F": "tensor<1x2x2x1xf32>",
    "H": "tensor<1x2x2x1xf16>",
    "Q": "tensor<1x2x2x1xi8>",
    "U": "tensor<1x2x2x1xui8>",
    "I": "tensor<1x2x2x1xi32>",
    "V": "tensor<1xf32>",
    "Z": "tensor<1xi8>",
    "S": "tensor<f32>",
    "N": "index",
}
PADDING = '%p = "tosa.const"() {value = dense<0> : tensor<4x2xi32>} : () -> tensor<4x2xi32>\n'
CONVOLUTION = "pad = [0, 0, 0, 0], stride = [1, 1], dilation = [1, 1]"
POOL = '%0 = "linalg.pooling_nhwc_sum"(%f, %f, %f) ({{ ^bb0(%a: f32, %b: f32, %c: f32): {} }}) {{{}}} : (F, F, F) -> F'


def graph_of(body):
    """A capital stands for a type, and its small letter is an argument of that type."""
    body = re.sub(r"\b[A-Z]\b", lambda letter: TYPES[letter[0]], body)
    return function(body, ", ".join(f"%{letter.lower()}: {written}" for letter, written in TYPES.items()))


def op_of(body):
    return graph_of(body).ops[-1]


def test_old_zero_points_become_constants_as_written():
    info = "quantization_info = #tosa.conv_quant<weight_zp = 300, input_zp = -5>"
    graph = graph_of(f'%0 = "tosa.conv2d"(%q, %q, %i) {{{CONVOLUTION}, {info}}} : (Q, Q, I) -> I')
    op = graph.ops[-1]
    assert splats(graph, op.operands[3:]) == [(-5, TYPES["Z"]), (300, TYPES["Z"])]
    assert op.attributes == {
        "pad": (0, 0, 0, 0),
        "stride": (1, 1),
        "dilation": (1, 1),
        "acc_type": element_type("i32"),
    }


def test_pad_values():
    info = "{quantization_info = #tosa.pad_quant<input_zp = 7>}"
    graph = graph_of(f'{PADDING}%0 = "tosa.pad"(%q, %p) {info} : (Q, tensor<4x2xi32>) -> Q')
    assert [op.name for op in graph.ops] == ["tosa.const", "tosa.pad"]
    assert splats(graph, graph.ops[-1].operands[1:]) == [(7, TYPES["Z"])]
    op = op_of(f'{PADDING}%0 = "tosa.pad"(%f, %p, %s) : (F, tensor<4x2xi32>, S) -> F')
    assert (op.attributes, op.operands[1].name) == ({"padding": (0,) * 8}, "%s")


def test_llvm_gives_a_pad_both_a_zero_point_and_a_value(tool):
    text = """func.func @f(%a: tensor<2xi8>) -> tensor<4xi8> {
      %p = "tosa.const"() {value = dense<1> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
      %0 = "tosa.pad"(%a, %p) {quantization_info = #tosa.pad_quant<input_zp = 7>}
        : (tensor<2xi8>, tensor<1x2xi32>) -> tensor<4xi8>
      return %0 : tensor<4xi8>
    }"""
    printed = opt(tool("mlir-opt-16"), text, "--canonicalize")
    assert "pad_quant" in printed
    assert "tensor<i8>" in printed
    graph = only_graph(printed)
    BUILT_IN.check(graph.ops[-1], Spec())
    assert splats(graph, graph.ops[-1].operands[1:]) == [(7, TYPES["Z"])]


@pytest.mark.parametrize(
    ("sizes", "result", "kept"),
    [
        ("-1, -1, -1, 1", "F", None),
        ("1, 2, 2, 1", "F", None),
        ("1, 3, 2, 1", "F", (1, 3, 2, 1)),
        ("-1, 2, 2, 1", "tensor<*xf32>", (None, 2, 2, 1)),
        ("-1, -1, -1, -1", "tensor<*xf32>", None),
    ],
)
def test_out_shape_stays_only_if_it_says_something(sizes, result, kept):
    attributes = f"out_pad = [0, 0, 0, 0], stride = [1, 1], out_shape = [{sizes}]"
    op = op_of(f'%0 = "tosa.transpose_conv2d"(%f, %f, %v) {{{attributes}}} : (F, F, V) -> {result}')
    assert op.attributes.get("out_shape") == kept


def test_old_clamp_bounds_take_the_type_of_the_input():
    bounds = "{min_int = -300, max_int = 6, min_fp = 0.1 : f32, max_fp = 3.4e38 : f32}"
    for letter, expected in (("Q", (-128, 6)), ("H", (0.0999755859375, float("inf")))):
        op = op_of(f'%0 = "tosa.clamp"(%{letter.lower()}) {bounds} : ({letter}) -> {letter}')
        assert op.attributes == {"min_val": expected[0], "max_val": expected[1], "nan_mode": "PROPAGATE"}


def test_an_old_rescale_is_unsigned_by_its_type():
    graph = graph_of(
        '%0 = "tosa.rescale"(%u) {input_zp = 128 : i32, output_zp = 0 : i32, multiplier = [70000 : i32], '
        "shift = [30 : i32], scale32 = false, double_round = false, per_channel = false} : (U) -> Q"
    )
    op = graph.ops[-1]
    assert [value for value, _ in splats(graph, op.operands[1:])] == [70000, 30, 128, 0]
    assert (op.attributes["input_unsigned"], op.attributes["output_unsigned"]) == (True, False)


@pytest.mark.parametrize(
    ("other", "broadcasts"),
    [
        ("", True),
        ('%1 = "tosa.reverse"(%f) {axis = 0 : i64} : (F) -> F', True),
        ('%1 = "tosa.reverse"(%f) {axis = 0 : i32} : (F) -> F', False),
        ('%1 = "tosa.reverse"(%f) <{axis = 0 : i64}> : (F) -> F', False),
        ("%1 = tosa.abs %f : (F) -> F", False),
        ('%1 = "tosa.const"() {values = dense<0.0> : V} : () -> V', False),
    ],
)
def test_ranks_broadcast_only_up_to_llvm_16(other, broadcasts):
    graph = graph_of(f'%0 = "tosa.add"(%f, %v) : (F, V) -> F\n%2 = "tosa.sub"(%f, %f) : (F, F) -> F\n{other}')
    assert graph.ops[0].attributes == ({"broadcast_ranks": True} if broadcasts else {})
    assert graph.ops[1].attributes == {}


def test_a_shape_with_another_user_keeps_its_producer():
    graph = graph_of(
        "%d = tosa.const_shape {values = dense<[-1]> : tensor<1xindex>} : () -> !tosa.shape<1>\n"
        "%0 = tosa.reshape %v, %d : (V, !tosa.shape<1>) -> V\n"
        "%e = tosa.add_shape %d, %d : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>\n"
        "%1 = tosa.reshape %v, %e : (V, !tosa.shape<1>) -> V"
    )
    shape, known, _, unknown = graph.ops
    assert shape.name == "tosa.const_shape"
    assert (known.attributes, len(known.operands)) == ({"new_shape": (None,)}, 1)
    assert isinstance(unknown.attributes["new_shape"], Opaque)
    assert len(unknown.operands) == 2


def test_a_named_op_in_generic_form_keeps_its_body():
    op = op_of(POOL.format("%r = arith.subf %c, %a : f32 linalg.yield %r : f32", ""))
    assert (op.name, [nested.name for nested in op.regions[0].ops]) == ("linalg.generic", ["arith.subf"])


def test_dynamic_sizes_take_operands():
    op = op_of(
        "%0 = tensor.pad %v nofold low[%n] high[2] "
        "{ ^bb0(%j: N): %c = arith.constant 0.0 : f32 tensor.yield %c : f32 } : V to tensor<?xf32>"
    )
    assert (op.attributes, len(op.operands)) == ({"low": (None,), "high": (2,)}, 2)
    op = op_of("%0 = linalg.init_tensor [2, %n] : tensor<2x?xf32>")
    assert (op.name, op.attributes, len(op.operands)) == ("tensor.empty", {}, 1)


def test_a_return_that_contradicts_the_signature_is_an_illegal_op():
    graph = only_graph("func.func @f(%a: tensor<2xi8>) -> tensor<2xi32> { return %a : tensor<2xi8> }")
    assert graph.outputs == graph.ops[0].results
    with pytest.raises(IllegalOp, match=r"returns \(tensor<2xi8>\), but the function declares"):
        BUILT_IN.check(graph.ops[0], Spec())


MAPS = ", ".join(
    f"affine_map<(n, h, w, c, y, x) -> ({index})>"
    for index in ("n, h * 2 + y, w + x, c", "y, x", "n, h, w, c")
)


def test_memoized_maps_that_agree_are_dropped():
    attributes = f"strides = dense<[2, 1]> : vector<2xi64>, linalg.memoized_indexing_maps = [{MAPS}]"
    assert set(op_of(POOL.format("linalg.yield %a : f32", attributes)).attributes) == {
        "indexing_maps",
        "iterator_types",
    }


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (POOL.format("linalg.yield %a : f32", f"linalg.memoized_indexing_maps = [{MAPS}]"), "memoized"),
        (POOL.format("tensor.yield %a : f32", ""), "does not end in linalg.yield"),
        (
            "%d = tosa.const_shape {values = dense<1> : tensor<2xindex>} : () -> !tosa.shape<1>\n"
            "%0 = tosa.reshape %v, %d : (V, !tosa.shape<1>) -> V",
            "not a value of",
        ),
        (
            PADDING.replace("4x2", "2x4") + '%0 = "tosa.pad"(%f, %p) : (F, tensor<2x4xi32>) -> F',
            "cannot have the shape",
        ),
        (PADDING + '%0 = "tosa.pad"(%v, %p) : (V, tensor<4x2xi32>) -> V', "has 8 values"),
        ('%0 = "tosa.const"() {values = dense<1> : Z} : () -> Q', "but its result"),
        ('%0 = "arith.constant"() {value = 1 : i8} : () -> i32', "but its result"),
        ("%0 = tosa.clamp %q {min_val = 0 : i32, max_val = 1 : i32} : (Q) -> Q", "of type i32"),
        ("%0 = linalg.init_tensor [3] : V", "contradict"),
        ("%0 = tosa.reverse %v : (V) -> V", "'axis' is missing"),
    ],
)
def test_ill_formed_ops_are_illegal(body, reason):
    with pytest.raises(IllegalOp, match=reason):
        BUILT_IN.check(op_of(body), Spec())


@pytest.mark.parametrize(
    ("body", "attribute"),
    [
        ("%0 = tosa.abs %f {extra = 1} : (F) -> F", "extra"),
        ("%0 = tosa.abs %f {axis = 1} : (F) -> F", "axis"),
        (
            "%0 = tosa.negate %q, %z, %z {quantization_info = #tosa.unary_quant<input_zp = 1, output_zp = 2>} "
            ": (Q, Z, Z) -> Q",
            "quantization_info",
        ),
        ("%0 = tosa.mul %i, %i, %z {shift = 1 : i8} : (I, I, Z) -> I", "shift"),
        (
            PADDING + '%0 = "tosa.pad"(%f, %p) {padding = array<i64: 0>} : (F, tensor<4x2xi32>) -> F',
            "padding",
        ),
        ("%0 = tosa.add %f, %v {broadcast_ranks = true} : (F, V) -> F", "broadcast_ranks"),
        ("%0 = tosa.maximum %f, %f {nan_mode = OTHER} : (F, F) -> F", "nan_mode"),
        ("%0 = tosa.reverse %f {axis = 1.0} : (F) -> F", "axis"),
        ("%0 = tosa.negate %q {input_zp = 1} : (Q) -> Q", "input_zp"),
        (
            "%0 = tosa.negate %q {quantization_info = #tosa.pad_quant<input_zp = 1>} : (Q) -> Q",
            "quantization_info",
        ),
        ("%0 = arith.xori %n, %n overflow<nsw> : N", "overflow"),
        ("%0 = arith.remsi %n, %n exact : N", "isExact"),
        ("%0 = arith.addf %f, %f fastmath<loose> : F", "fastmath"),
        ("%0 = linalg.fill {cast = #linalg.type_fn<cast_unsigned>} ins(%q : Q) outs(%i : I) -> I", "cast"),
    ],
)
def test_an_attribute_that_is_not_understood_is_never_dropped(body, attribute):
    with pytest.raises(UnsupportedOp, match=f"'{attribute}'"):
        BUILT_IN.check(op_of(body), Spec())
