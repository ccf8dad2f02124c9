import pytest

from tests.mlir.helpers import only_graph, opt, structure
from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.named import NAMED_OPS, expand_broadcast, expand_named, expand_transpose
from tosa_verify.ir import AffineConstant, IllegalOp, Spec, TensorType, Value, element_type
from tosa_verify.mlir import write


def tensor(element, rank):
    return Value(TensorType(element_type(element), (None,) * rank))


def assert_generalizes_alike(program, op, types):
    arguments = ", ".join(f"%{number}: {each}" for number, each in enumerate(types))
    names = ", ".join(f"%{number}" for number in range(len(types) - 1))
    operands = f"ins({names} : {', '.join(types[:-1])}) outs(%{len(types) - 1} : {types[-1]})"
    body = op.format(operands=operands, result=types[-1])
    text = f"func.func @f({arguments}) -> {types[-1]} {{\n%r = {body}\nreturn %r : {types[-1]}\n}}"
    theirs = only_graph(opt(program, text, "--linalg-generalize-named-ops"))
    assert theirs.ops[0].spelling is None
    # The tool simplifies maps as it reads them, so ours take the same way.
    assert structure(only_graph(opt(program, write(only_graph(text))))) == structure(theirs)


def typings():
    for name, named in NAMED_OPS.items():
        pairs = [("i8", "i32"), ("i64", "i16"), ("f16", "f32"), ("f32", "bf16"), ("i8", "f32"), ("f32", "i8")]
        if not named.signed or name == "linalg.fill":  # MLIR verifies their types
            pairs = [("i8", "i32")] if not named.signed else [("f32", "f32")]
        elif name == "linalg.matmul":
            pairs.append(("i1", "i1"))
        elif name not in ("linalg.copy", "linalg.pooling_nhwc_max"):
            pairs = pairs[:1] if len(named.operands) == 5 else [pairs[0], pairs[2]]
        yield from ((name, *pair) for pair in pairs)


@pytest.mark.parametrize(("name", "source", "accumulator"), list(typings()))
def test_a_named_op_is_what_mlir_generalizes_it_to(tool, name, source, accumulator):
    named = NAMED_OPS[name]
    elements = [source] * (len(named.operands) - 1) + [accumulator]
    types = [
        str(tensor(element, 2 if letters == "*" else len(letters)).type) if letters else element
        for element, letters in zip(elements, named.operands, strict=True)
    ]
    window = ""
    if axes := len(named.windows):
        values = {"strides": [2, 3, 4][:axes], "dilations": [5, 6, 7][:axes]}
        window = "{{" + ", ".join(f"{k} = dense<{v}> : tensor<{axes}xi64>" for k, v in values.items()) + "}}"
    assert_generalizes_alike(tool("mlir-opt-22"), f"{name} {window} {{operands}} -> {{result}}", types)


def test_transpose_and_broadcast_are_what_mlir_generalizes_them_to(tool):
    program = tool("mlir-opt-22")
    types = ["tensor<2x3x4xf32>", "tensor<3x4x2xf32>"]
    assert_generalizes_alike(program, "linalg.transpose {operands} permutation = [1, 2, 0]", types)
    types = ["tensor<3x5xf32>", "tensor<2x3x4x5xf32>"]
    assert_generalizes_alike(program, "linalg.broadcast {operands} dimensions = [0, 2]", types)


class Formula:
    def __eq__(self, other):
        raise AssertionError("a formula was compared")

    def __bool__(self):
        raise AssertionError("a formula was tested")


def test_strides_and_dilations_are_left_untouched():
    stride, dilation = Formula(), Formula()
    operands = [tensor("f32", 4) for _ in range(3)]
    op = expand_named(
        "conv_2d_nhwc_fhwc", operands, tensor("f32", 4), strides=[stride, 1], dilations=[dilation, 1]
    )
    row = op.attributes["indexing_maps"][0].results[1]
    assert isinstance(row.left.right, AffineConstant)
    assert row.left.right.value is stride
    assert row.right.right.value is dilation
    assert op.label == "linalg.conv_2d_nhwc_fhwc"


def test_ill_formed_named_ops_are_illegal():
    a, b, result = (tensor("f32", 2) for _ in range(3))
    for op, reason in [
        (expand_named("linalg.matmul", [a, b], result), "takes 3 operands"),
        (expand_named("linalg.pooling_nhwc_sum", [a, a, b], result, strides=[1]), "2 strides"),
        (expand_transpose(a, b, result, [0, 0]), "not a permutation"),
        (expand_broadcast(a, b, result, [2]), "not distinct axes"),
    ]:
        with pytest.raises(IllegalOp, match=reason):
            BUILT_IN.check(op, Spec())
