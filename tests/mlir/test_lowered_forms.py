"""Ops and spellings that are read as another op, or with the help of their module."""

import numpy as np
import pytest

from tests.mlir.helpers import VERSIONS, function, last_op, only_graph, opt, structure
from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError
from tosa_verify.executor import execute
from tosa_verify.ir import IllegalOp, Opaque, Spec, UnsupportedOp
from tosa_verify.mlir import parse, split_chunks, write

M, V, S = "tensor<2x3xf32>", "tensor<2xf32>", "tensor<f32>"
STATEFUL = """tosa.variable @"a/b" = dense<[1, 2]> : tensor<2xi8>
tosa.variable @c : tensor<2xi8>
func.func @f() {
  %0 = tosa.variable_read @"a/b" : tensor<2xi8>
  tosa.variable_write @c, %0 : tensor<2xi8>
  return
}"""


@pytest.mark.parametrize(
    ("op", "result", "expected"),
    [
        (f"linalg.reduce {{ arith.subf }} ins(%m : {M}) outs(%v : {V}) dimensions = [1]", V, [-5, -13]),
        (f"linalg.map {{ arith.subf }} ins(%v, %w : {V}, {V}) outs(%v : {V})", V, [-2, -3]),
        (f"linalg.dot ins(%v, %w : {V}, {V}) outs(%s : {S}) -> {S}", S, 113),
    ],
)
@pytest.mark.parametrize("llvm", [19, 22])
def test_map_reduce_and_dot_are_generics(tool, llvm, op, result, expected):
    text = f"func.func @f(%m: {M}, %v: {V}, %w: {V}, %s: {S}) -> {result} {{\n%r = {op}\nreturn %r : {result}\n}}"
    graph, program = only_graph(text), tool(f"mlir-opt-{llvm}")
    inputs = [np.array(each, np.float32) for each in ([[1, 2, 3], [4, 5, 6]], [1, 2], [3, 5], 100)]
    assert graph.ops[0].name == "linalg.generic"
    assert execute(graph, inputs, Spec())[0].tolist() == expected
    for flags in ([], ["--mlir-print-op-generic"]):
        assert structure(only_graph(opt(program, text, *flags))) == structure(graph)


def test_affine_apply_is_arithmetic():
    text = """func.func @f(%a: index, %b: index) -> index {
      %r = affine.apply affine_map<(d0)[s0] -> ((s0 * s0 - d0) floordiv 2 + d0 mod 4 * 100)>(%a)[%b]
      return %r : index
    }"""
    assert execute(only_graph(text), [np.int64(-3), np.int64(4)], Spec())[0] == 109


@pytest.mark.parametrize("form", [[], ["--mlir-print-op-generic"]])
@pytest.mark.parametrize("llvm", [n for n in VERSIONS if n >= 18])
def test_variables_survive_the_real_tool(tool, llvm, form):
    ours = parse(STATEFUL, "a.mlir")
    theirs = parse(opt(tool(f"mlir-opt-{llvm}"), write(ours.functions["f"], llvm), *form), "b.mlir")
    graph = theirs.functions["f"]
    assert (structure(graph), theirs.symbols) == (structure(ours.functions["f"]), ours.symbols)
    assert [op.attributes["name"] for op in graph.ops] == ["a/b", "c"]
    assert graph.variables["a/b"][1].tolist() == [1, 2] and graph.variables["c"][1] is None


@pytest.mark.parametrize(
    ("old", "new", "fault"), [("@c :", "@d :", UnsupportedOp), ("@c : tensor<2", "@c : tensor<3", IllegalOp)]
)
def test_a_variable_needs_a_declaration_of_its_type(old, new, fault):
    with pytest.raises(fault):
        BUILT_IN.check(only_graph(STATEFUL.replace(old, new)).ops[-1], Spec())


def test_llvm_15_resizes_by_a_stride():
    def attributes(size, stride):
        return last_op(
            f'%0 = "tosa.resize"(%a) {{output_size = [4, 3], stride = [{stride}, 256], offset = [-64, 0],'
            "shift = 8 : i32, stride_fp = [0.0 : f32, 0.0 : f32], offset_fp = [0.0 : f32, 0.0 : f32],"
            'mode = "BILINEAR"}'
            f" : (tensor<1x{size}x3x1xi8>) -> tensor<1x4x3x1xi32>",
            f"%a: tensor<1x{size}x3x1xi8>",
        ).attributes

    expected = {"scale": (256, 128, 256, 256), "offset": (-64, 0), "border": (64, 0), "mode": "BILINEAR"}
    assert attributes(2, 128) == expected
    assert "scale" not in attributes("?", 128)
    assert "scale" not in attributes(2, 512)  # it reads further past the edge than a border may say


@pytest.mark.parametrize(("byte", "value"), [("00", 0), ("0F", 1), ("FF", 1), ("01", None), ("F0", None)])
def test_a_byte_of_booleans_has_a_value_only_if_all_versions_agree(byte, value):
    values = last_op(f'%0 = arith.constant dense<"0x{byte}"> : tensor<4xi1>').attributes["values"]
    assert isinstance(values, Opaque) if value is None else values == value


def test_an_fp8_constant_is_its_value():
    for spelling in ("1.5", "1.51", "0x3C", '"0x3C3C"', "[1.500000e+00, 1.5]"):
        assert (
            last_op(f"%0 = arith.constant dense<{spelling}> : tensor<2xf8E4M3FN>").attributes["values"] == 1.5
        )


def test_a_comment_may_follow_a_separator():
    chunks = split_chunks("a\n// ----- // second\nb\n// ----------\nc")
    assert [(chunk.text, chunk.first_line) for chunk in chunks] == [("a\n", 1), ("b\n// ----------\nc", 3)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("%1 = arith.addi %a, %b : i8", "%b is used as i8"),
        ("%1 = arith.addi %a, %c : i8", "%c is not defined"),
        ("%0 = arith.addi %a, %a : i8", "%0 is defined twice"),
    ],
)
def test_a_line_like_an_earlier_one_is_still_checked(line, reason):
    with pytest.raises(InputError, match=reason):
        function(f"%0 = arith.addi %a, %a : i8\n{line}\n%2 = arith.addi %a, %a : i8", "%a: i8, %b: i16")


def test_lines_that_are_alike_keep_their_own_operands_and_places():
    ops = function("\n".join(f"%{n + 1} = arith.addi %{n}, %0 : i8" for n in range(4)), "%0: i8").ops
    assert [(op.operands[0].name, op.location.line) for op in ops] == [(f"%{n}", n + 2) for n in range(4)]
