import re
from pathlib import Path

import pytest

from tests.mlir.helpers import DATA, VERSIONS, function, only_graph, opt, structure
from tosa_verify.errors import InputError
from tosa_verify.ir import Graph, Op, TensorType, UnsupportedOp, Value, element_type
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.mlir import parse, pipeline_flags, read, run_opt, write

GRAPHS = parse((Path(__file__).parent / "ops.mlir").read_text(), "ops.mlir").functions
FIRST_VERSION = {
    "resize_by_three": 16,
    "two_results": 16,
    "fourier": 17,
    "fp8": 16,
    "overflow_flags": 18,
    "tensor_concat": 18,
    "erf": 17,
    "conv2d_local": 18,
    "sin": 19,
    "conv2d_wide": 20,
    "max_ignoring_nan": 20,
    "rescale_unsigned": 20,
}
F32 = element_type("f32")


def expressible(llvm):
    return [graph for name, graph in GRAPHS.items() if FIRST_VERSION.get(name, 15) <= llvm]


def written(graphs, llvm):
    """One module of all the functions."""
    return "\n".join(line for graph in graphs for line in write(graph, llvm).splitlines()[1:-1])


def assert_reads_as(text, graphs):
    found = parse(text, "out.mlir").functions
    assert len(found) == len(graphs)
    for graph in graphs:
        assert structure(found[graph.name]) == structure(graph)


@pytest.mark.parametrize("llvm", range(15, 23))
def test_every_era_reads_back_as_the_same_graph(llvm):
    assert_reads_as(written(expressible(llvm), llvm), expressible(llvm))


@pytest.mark.parametrize(("name", "first"), FIRST_VERSION.items())
def test_an_older_version_cannot_say_it(name, first):
    with pytest.raises(UnsupportedOp, match=f"LLVM {first - 1} "):
        write(GRAPHS[name], first - 1)


@pytest.mark.parametrize("form", [[], ["--mlir-print-op-generic"], ["--mlir-print-debuginfo"]])
@pytest.mark.parametrize("llvm", VERSIONS)
def test_the_real_tool_prints_the_same_graph(tool, llvm, form):
    graphs = expressible(llvm)
    if 18 <= llvm <= 21 and "--mlir-print-op-generic" not in form:  # it prints no inputs of a cond_if
        graphs.remove(GRAPHS["tosa_control"])
    assert_reads_as(opt(tool(f"mlir-opt-{llvm}"), written(graphs, llvm), *form), graphs)


@pytest.mark.parametrize("llvm", [n for n in VERSIONS if n >= 17])
def test_the_real_tool_knows_every_attribute(tool, llvm):
    printed = opt(tool(f"mlir-opt-{llvm}"), written(expressible(llvm), llvm), "--mlir-print-op-generic")
    assert ") <{" in printed
    assert not re.findall(r'"tosa\..*[)>] \{.*', printed)  # those it does not know stand outside the angles


def test_llvm_24_prints_the_same_graph(tool):
    graphs = [graph for name, graph in GRAPHS.items() if name != "slice"]
    printed = opt(tool("tosa-opt"), written(graphs, 24))
    assert "kernel([2, 2])" in printed
    assert_reads_as(printed, graphs)


@pytest.mark.parametrize("llvm", VERSIONS)
def test_lowered_programs_survive_both_forms_and_the_writer(tool, llvm):
    program = tool(f"mlir-opt-{llvm}")
    names = (
        "conv2d depthwise matmul avg_pool2d max_pool2d pad reshape transpose mul select greater clamp_float"
    )
    graphs = [GRAPHS[name] for name in f"{names} clamp_int negate argmax".split()]
    passes = "tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith" + (",tosa-to-tensor" if llvm > 15 else "")
    custom = opt(program, written(graphs, llvm), *pipeline_flags(passes, llvm))
    lowered = list(parse(custom, "custom.mlir").functions.values())
    assert any(op.spelling == "linalg.pooling_nhwc_sum" for graph in lowered for op in graph.ops)
    generic = parse(opt(program, custom, "--mlir-print-op-generic"), "generic.mlir").functions
    for graph in lowered:
        if graph.name != "argmax":  # its two outputs stay opaque, in each version's own attributes
            assert structure(generic[graph.name]) == structure(graph)
    assert_reads_as(written(generic.values(), llvm), list(generic.values()))
    opt(program, written(generic.values(), llvm))


def stored_graphs():
    for path in sorted(DATA.glob("cases/*/*.mlir")) + sorted(DATA.glob("models/*.mlir")):
        (module,) = read(path)
        for graph in module.functions.values():
            if not any(MALFORMED in op.attributes for op in graph.ops):
                yield path, graph


def test_stored_compiler_output_survives_the_round_trip():
    count = 0
    for path, graph in stored_graphs():
        # A later version would add the shape that an expansion leaves unsaid.
        is_old = any(
            op.name == "tensor.expand_shape" and "output_shape" not in op.attributes for op in graph.ops
        )
        for llvm in (16,) if is_old else (22, 19, 16):
            try:
                text = write(graph, llvm)
            except UnsupportedOp:
                continue
            assert structure(only_graph(text)) == structure(graph), path
            count += 1
            break
        else:
            pytest.fail(f"no version can express {path}")
    assert count > 200


@pytest.mark.parametrize("llvm", VERSIONS)
def test_the_real_tool_accepts_the_models(tool, llvm):
    (module,) = read(DATA / "models" / "unet_int8.mlir")
    graph = module.functions["main"]
    assert structure(only_graph(opt(tool(f"mlir-opt-{llvm}"), write(graph, llvm)))) == structure(graph)


def test_fully_connected_is_gone_from_21():
    types = "tensor<1x2xf32>", "tensor<3x2xf32>", "tensor<3xf32>"
    graph = function(
        f"%0 = tosa.fully_connected %a, %b, %c : ({', '.join(types)}) -> tensor<1x3xf32>",
        "%a: {}, %b: {}, %c: {}".format(*types),
    )
    assert structure(only_graph(write(graph, 20))) == structure(graph)
    with pytest.raises(UnsupportedOp, match=r"LLVM 21 does not have tosa\.fully_connected"):
        write(graph, 21)


@pytest.mark.parametrize("name", ['a"b\\c', "two\nlines", "größe", "a/b c", "0", "x) {"])
def test_any_function_name_is_quoted(tool, name):
    first, second = Value(TensorType(F32, (None, 2)), "%x"), Value(TensorType(F32, (None, 2)), "%x")
    graph = Graph(name, (first,), (Op("tosa.abs", (first,), (second,)),), (second,))
    assert structure(only_graph(opt(tool("mlir-opt-22"), write(graph)))) == structure(graph)


def test_an_unknown_generic_op_is_written_whole(tool):
    graph = function(
        """%0:2 = "x.op"(%a) ({
           ^bb0(%b: !x.t<"a>", 1>):
             "x.end"(%b, %a) : (!x.t<"a>", 1>, f32) -> ()
           }, {}) {"odd key" = [1 : i8, 2.5, @s::@"t u", {unit}], m = affine_map<(i)[n] -> (i + n)>,
                   d = dense<[1.0, 0x7FC00000]> : tensor<2xf32>, v = dense<1> : vector<2xi64>,
                   s = "\\00\\FF\\n", t = (i1) -> ((i1) -> i1)} : (f32) -> (i32, memref<?xf32>)
           "x.use"(%0#1) : (memref<?xf32>) -> ()""",
        "%a: f32",
    )
    assert structure(only_graph(write(graph))) == structure(graph)
    assert [op.name for op in only_graph(opt(tool("mlir-opt-22"), write(graph))).ops] == ["x.op", "x.use"]


def test_a_shape_that_is_not_constant_stays_an_operand(tool):
    graph = function(
        "%0 = tosa.transpose %a, %p : (tensor<2x2xf32>, tensor<2xi32>) -> tensor<2x2xf32>",
        "%a: tensor<2x2xf32>, %p: tensor<2xi32>",
    )
    assert structure(only_graph(opt(tool("mlir-opt-19"), write(graph, 19)))) == structure(graph)


@pytest.mark.parametrize(
    ("body", "llvm", "reason"),
    [
        ("%0 = x.op %a : tensor<2xi8>", 22, "not parsed"),
        ("%0 = arith.constant dense_resource<__elided__> : tensor<2xi8>", 22, "elided"),
        ("%0 = tosa.negate %a, %z, %z : (T, Z, Z) -> T", 19, "not a constant"),
        (
            "%0 = tosa.negate %a {quantization_info = #tosa.unary_quant<input_zp = 200, output_zp = 0>} : (T) -> T",
            22,
            "200 as a value of i8",
        ),
        ('%0 = "tosa.add"(%a, %s) : (T, tensor<i8>) -> T', 22, "different ranks"),
    ],
)
def test_what_cannot_be_said_is_refused(body, llvm, reason):
    body = body.replace("T", "tensor<2xi8>").replace("Z", "tensor<1xi8>")
    graph = function(body, "%a: tensor<2xi8>, %z: tensor<1xi8>, %s: tensor<i8>")
    with pytest.raises(UnsupportedOp, match=reason):
        write(graph, llvm)


def test_formulas_are_refused():
    value = Value(TensorType(F32, (2,)))
    with pytest.raises(UnsupportedOp, match="n as a number"):
        write(Graph("f", (value,), (Op("tosa.reverse", (value,), (Value(value.type),), {"axis": "n"}),), ()))
    with pytest.raises(InputError, match="formula"):
        write(Graph("f", (Value(TensorType(F32, ("n",))),), (), ()))


def test_an_illegal_program_is_still_written_for_the_tool_to_judge(tool):
    graph = function(
        "%0 = tosa.reverse %a {axis = 5 : i32} : (tensor<2xi8>) -> tensor<2xi8>", "%a: tensor<2xi8>"
    )
    assert run_opt(tool("mlir-opt-22"), write(graph), [], 60).outcome == "failed"
