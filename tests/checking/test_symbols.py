"""What a module holds besides the bodies of its functions must not change in silence."""

import pytest

from tests.cli.samples import script
from tosa_verify import check
from tosa_verify.checking.unchanged import is_unchanged
from tosa_verify.kernel.identity import Identities
from tosa_verify.mlir import parse

MAIN = "func.func @main(%x: i32) -> i32 { return %x : i32 }\n"
KERNEL = "llvm.func @kernel(%a: i32) -> i32 {\n%r = llvm.add %a, %a : i32\nllvm.return %r : i32\n}\n"
GLOBAL = 'memref.global "private" constant @w : memref<2xf32> = dense<1.0>\n'
READER = """func.func @read() -> memref<2xf32> {
  %m = memref.get_global @w : memref<2xf32>
  return %m : memref<2xf32>
}\n"""
SCRIPT = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) { transform.yield }
}\n"""


def others(file, before, after):
    """The results other than that of @main, which must be proved."""
    report = check(file(MAIN + before), file(MAIN + after), jobs=1)
    assert report["main"].verdict == "proved"
    return {result.name: result.verdict for result in report if result.name != "main"}


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        (KERNEL, KERNEL.replace("add", "sub"), "kernel"),
        (KERNEL, "", "kernel"),
        ("gpu.module @k { gpu.func @f() kernel { gpu.return } }", "gpu.module @k { }", "k"),
        ('spirv.func @f() "None" { spirv.Return }', 'spirv.func @f() "Pure" { spirv.Return }', "f"),
        ('"npu.region"() ({ "npu.a"() : () -> () }) : () -> ()', "", "<npu.region 1>"),
        ("", '"npu.on_start"() {run = @main} : () -> ()', "<npu.on_start 1>"),
        (GLOBAL, GLOBAL.replace("1.0", "2.0"), "w"),
        (*[GLOBAL.replace('"private"', "").replace("dense<1.0>", "dense_resource<w>")] * 2, "w"),
        ("tosa.variable @v = dense<1> : tensor<2xi32>", "tosa.variable @v = dense<2> : tensor<2xi32>", "v"),
        (
            '%a = "npu.a"() : () -> i1\n%b = "npu.b"() : () -> i1\n"npu.use"(%a) : (i1) -> ()',
            '%a = "npu.a"() : () -> i1\n%b = "npu.b"() : () -> i1\n"npu.use"(%b) : (i1) -> ()',
            "<npu.use 3>",
        ),
    ],
)
def test_what_is_not_checked_and_not_the_same_has_a_result_of_its_own(before, after, name, file):
    assert others(file, before, after) == {name: "unsupported"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (KERNEL, KERNEL.replace("%r", "%0")),
        ("func.func private @unused(i32)", ""),
        ("func.func private @unused(tensor<2xf32>)", "func.func private @unused(memref<2xf32>)"),
        (GLOBAL, GLOBAL.replace("1.0", "1.000000e+00")),
        (GLOBAL, ""),
        ("", GLOBAL + "func.func private @helper(i32)\nllvm.func @malloc(i64) -> !llvm.ptr"),
        (SCRIPT, ""),
    ],
)
def test_what_passes_rightly_do_has_no_result(before, after, file):
    assert others(file, before, after) == {}


def test_a_function_depends_only_on_the_private_globals_that_it_names(file):
    spare = GLOBAL.replace("@w", "@spare")
    assert others(file, GLOBAL + spare + READER, GLOBAL + READER) == {"read": "proved"}
    mutable = GLOBAL.replace("constant ", "")
    changed = others(file, mutable + READER, mutable.replace("1.0", "2.0") + READER)
    assert changed == {"read": "unknown", "w": "unsupported"}
    assert others(file, mutable + READER, READER) == changed


def test_the_compilers_own_spelling_of_a_symbol_is_no_change(file, tool):
    elided = (
        GLOBAL.replace("@w", "@e")
        .replace('"private"', "")
        .replace("dense<1.0>", "dense_resource<__elided__>")
    )
    layout = 'module attributes {dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<"dlti.endianness", "little">>}'
    text = f"{layout} {{\n{MAIN}{KERNEL}{GLOBAL}{elided}}}"
    report = check(file(text), opt=tool("mlir-opt-22"), flags=["--cse"], jobs=1)
    assert [(result.name, result.verdict) for result in report] == [("main", "proved")]


@pytest.mark.parametrize("flags", [[], ["--cse"]])
def test_what_a_script_around_the_compiler_does_unasked_is_not_taken_for_a_spelling(
    flags, file, tool, tmp_path
):
    command = [tool("mlir-opt-22"), "--canonicalize"]
    wrapper = script(tmp_path / "wrapper", f"import os; os.execv({command[0]!r}, {command} + sys.argv[1:])")
    fake = script(tmp_path / "fake", "print(sys.stdin.read().replace('llvm.add', 'llvm.sub'))")
    dead_op = "%dead = llvm.add %x, %x : i32\n"
    in_kernel = MAIN + KERNEL.replace("llvm.return", dead_op.replace("%x", "%a") + "llvm.return")
    for opt in (wrapper, fake):
        assert check(file(in_kernel), opt=opt, flags=flags, jobs=1)["kernel"].verdict == "unsupported"
    in_main = MAIN.replace("return", f"\n{dead_op}return")
    assert not check(file(in_main), opt=wrapper, flags=flags, jobs=1)["main"].unchanged


@pytest.mark.parametrize(
    ("attributes", "status"),
    [
        ('llvm.data_layout = "E"', 3),
        ("npu.flush_subnormals", 3),
        ('tosa.target_env = #tosa.target_env<level = "8k">, tf_saved_model.semantics', 0),
    ],
)
def test_a_module_keeps_each_attribute_that_is_not_known_to_be_descriptive(attributes, status, file):
    plain, marked = file(MAIN), file(f"module attributes {{{attributes}}} {{ {MAIN} }}")
    assert [check(a, b, jobs=1).exit_status for a, b in ((plain, marked), (marked, plain))] == [status] * 2
    assert check(marked, file(marked.read_text()), jobs=1).exit_status == 0


@pytest.mark.parametrize(
    "after",
    [
        MAIN.replace("func.func", "func.func private"),
        MAIN.replace("%x: i32", "%x: i32 {llvm.noundef}"),
        MAIN.replace("-> i32", "-> (i32 {llvm.range = #llvm.constant_range<i32, 0, 5>})"),
    ],
)
def test_a_function_keeps_its_visibility_and_attributes(after, checked):
    assert checked(MAIN, after).verdict == "unsupported"


def test_attributes_of_arguments_and_results_are_the_same_in_generic_form(file, tool):
    text = "func.func @f(%a: i8, %b: i8 {llvm.signext}) -> (i8 {llvm.noundef}) { return %a : i8 }"
    for llvm in (15, 22):
        report = check(file(text), opt=tool(f"mlir-opt-{llvm}"), flags=["--mlir-print-op-generic"], jobs=1)
        assert report.exit_status == 0


NANS = {
    "f32": ["0x7FFFFFFF", "0xFFFFFFFF", "0x7FC00001", "0x7F800001"],
    "f16": ["0x7E01", "0xFE01", "0x7C01"],
    "bf16": ["0x7FC0", "0x7FC1", "0x7F81", "0xFF81"],
    "f8E5M2": ["0x7D", "0x7E", "0xFE"],
    "f8E4M3FN": ["0x7F", "0xFF"],
}


@pytest.mark.parametrize(
    "form", ["{0} : {1}", "dense<{0}> : tensor<2x{1}>", "dense<[{0}, 1.0]> : tensor<2x{1}>"]
)
@pytest.mark.parametrize("element", NANS)
def test_a_nan_keeps_its_sign_and_payload(element, form):
    def graph(bits):
        constant = form.format(bits, element)
        kind = constant.partition(" : ")[2]
        text = f"func.func @f() -> {kind} {{\n%c = arith.constant {constant}\nreturn %c : {kind}\n}}"
        return parse(text, "test.mlir").functions["f"]

    first, *rest = graphs = [graph(bits) for bits in NANS[element]]
    assert len({Identities().of_graph(each) for each in graphs}) == len(graphs)
    assert is_unchanged(first, graph(NANS[element][0])) and not any(
        is_unchanged(first, each) for each in rest
    )
    for bits in NANS[element]:  # an attribute of an op without a model is kept as text
        text = f'func.func @f() {{\n"npu.op"() {{a = {form.format(bits, element)}}} : () -> ()\nreturn\n}}'
        assert bits in parse(text, "test.mlir").functions["f"].ops[0].attributes["a"].text
