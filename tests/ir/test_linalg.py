import pytest

from tests.mlir.helpers import opt, structure
from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.named import (
    LOWERING_OPS,
    NAMED_OPS,
    expand_broadcast,
    expand_named,
    expand_transpose,
)
from tosa_verify.ir import AffineConstant, IllegalOp, Spec, TensorType, Value, element_type
from tosa_verify.mlir import parse, write


def tensor(element, rank):
    return Value(TensorType(element_type(element), (None,) * rank))


def function_of(op, types, name="f"):
    arguments = ", ".join(f"%{number}: {each}" for number, each in enumerate(types))
    names = ", ".join(f"%{number}" for number in range(len(types) - 1))
    operands = f"ins({names} : {', '.join(types[:-1])}) outs(%{len(types) - 1} : {types[-1]})"
    body = op.replace("{operands}", operands).replace("{result}", types[-1])
    return f"func.func @{name}({arguments}) -> {types[-1]} {{\n%r = {body}\nreturn %r : {types[-1]}\n}}\n"


def assert_generalize_alike(program, cases, llvm=22):
    """Each case is the text of an op, and the types of its operands."""

    def graphs(text):
        return parse(text, "test.mlir").functions.values()

    text = "".join(function_of(op, types, f"f{number}") for number, (op, types) in enumerate(cases))
    generalized = graphs(opt(program, text, "--linalg-generalize-named-ops"))
    # The tool simplifies maps as it reads them, so ours take the same way.
    expanded = graphs(opt(program, "".join(write(graph, llvm=llvm) for graph in graphs(text))))
    for case, ours, theirs in zip(cases, expanded, generalized, strict=True):
        assert theirs.ops[-1].spelling is None
        assert structure(ours)[1] == structure(theirs)[1], case


def typings():
    for name in LOWERING_OPS:
        named = NAMED_OPS[name]
        pairs = [("i8", "i32"), ("i64", "i16"), ("f16", "f32"), ("f32", "bf16"), ("i8", "f32"), ("f32", "i8")]
        if not named.signed or name == "linalg.fill":  # MLIR verifies their types
            pairs = [("i8", "i32")] if not named.signed else [("f32", "f32")]
        elif name == "linalg.matmul":
            pairs.append(("i1", "i1"))
        elif name not in ("linalg.copy", "linalg.pooling_nhwc_max"):
            pairs = pairs[:1] if len(named.operands) == 5 else [pairs[0], pairs[2]]
        yield from ((name, *pair) for pair in pairs)


def named_case(name, source, accumulator, attributes=""):
    named = NAMED_OPS[name]
    elements = [source] * (len(named.operands) - 1) + [accumulator]
    types = [
        str(tensor(element, 2 if letters == "*" else len(letters)).type) if letters else element
        for element, letters in zip(elements, named.operands, strict=True)
    ]
    if (axes := len(named.windows)) and named.strided:
        values = {"strides": [2, 3, 4][:axes], "dilations": [5, 6, 7][:axes]}
        attributes = ", ".join(f"{k} = dense<{v}> : tensor<{axes}xi64>" for k, v in values.items())
    return f"{name} {{{attributes}}} {{operands}} -> {{result}}", types


def test_the_ops_that_tosa_is_lowered_to_are_what_mlir_generalizes_them_to(tool):
    assert_generalize_alike(tool("mlir-opt-22"), [named_case(*typing) for typing in typings()])


def test_the_other_named_ops_are_what_mlir_generalizes_them_to(tool):
    removed = [name for name in NAMED_OPS if "matmul_transpose" in name]
    current = NAMED_OPS.keys() - {*LOWERING_OPS, *removed, "linalg.matmul_unsigned"}
    assert_generalize_alike(tool("mlir-opt-22"), [named_case(name, "i8", "i32") for name in sorted(current)])
    assert_generalize_alike(tool("mlir-opt-19"), [named_case(name, "i8", "i32") for name in removed])
    assert_generalize_alike(tool("mlir-opt-16"), [named_case("linalg.matmul_unsigned", "i8", "i32")], 16)


UNSIGNED = "cast = #linalg.type_fn<cast_unsigned>"


def maps(loops, *indices):
    return "indexing_maps = [" + ", ".join(f"affine_map<({loops}) -> ({each})>" for each in indices) + "]"


def test_casts_and_maps_are_what_mlir_generalizes_them_to(tool):
    names = ["matmul", "batch_matmul", "copy"]
    cases = [named_case(f"linalg.{name}", "i8", to, UNSIGNED) for name in names for to in ("i32", "f32")]
    bytes_, words = "tensor<?x?xi8>", "tensor<?x?xi32>"
    transposed = maps("m, n, k", "k, m", "n, k", "m, n")
    for op in (f"matmul {transposed}", f"contract {transposed}", f"contract {transposed} {{{UNSIGNED}}}"):
        cases.append((f"linalg.{op} {{operands}} -> {{result}}", [bytes_, bytes_, words]))
    for kind in ("sub", "div", "max_signed", "min_signed", "max_unsigned", "min_unsigned"):
        op = f"linalg.elementwise kind=#linalg.elementwise_kind<{kind}> {maps('i, j', 'j, i', 'j', 'i, j')}"
        cases.append((f"{op} {{operands}} -> {{result}}", [words, "tensor<?xi32>", words]))
    cases += [
        ("linalg.transpose {operands} permutation = [1, 2, 0]", ["tensor<2x3x4xf32>", "tensor<3x4x2xf32>"]),
        ("linalg.broadcast {operands} dimensions = [0, 2]", ["tensor<3x5xf32>", "tensor<2x3x4x5xf32>"]),
    ]
    assert_generalize_alike(tool("mlir-opt-22"), cases)


def test_the_older_elementwise_ops_are_what_mlir_generalizes_them_to(tool):
    bytes_, floats = "tensor<?xi8>", "tensor<?xf32>"
    cases = [
        ("unary", [bytes_, floats]),
        (f"unary {{fun = #linalg.unary_fn<negf>, {UNSIGNED}}}", [bytes_, floats]),
        ("binary", [bytes_, "f32", floats]),
        ("binary {fun = #linalg.binary_fn<max_unsigned>}", [bytes_, bytes_, "tensor<?xi32>"]),
    ]
    cases = [(f"linalg.elemwise_{op} {{operands}} -> {{result}}", types) for op, types in cases]
    assert_generalize_alike(tool("mlir-opt-19"), cases)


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
