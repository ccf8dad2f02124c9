import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.programs import network, transposed_convolution
from tosa_verify import InputError, check
from tosa_verify.checking.function import check_function
from tosa_verify.ir import Spec
from tosa_verify.mlir import parse, run_opt, write
from tosa_verify.smt.options import Options

DATA = Path(__file__).parents[1] / "data"
DECOMPOSE = ["--tosa-optional-decompositions"]
LOWER = ["--pass-pipeline=builtin.module(func.func(tosa-optional-decompositions,tosa-to-linalg-named))"]
TIMEOUT = 600  # speed is for the benchmarks to judge


def compiled(opt, text, flags):
    run = run_opt(opt, text, flags, 60)
    assert run.outcome == "ok", run.stderr
    return run.output


@st.composite
def transposed_convolutions(draw):
    n, ic, oc, *rest = (draw(st.integers(1, 4)) for _ in range(9))
    sizes, kernels, strides = rest[:2], rest[2:4], rest[4:]
    pads, outputs = [], []
    for size, kernel, stride in zip(sizes, kernels, strides, strict=True):
        full = (size - 1) * stride + kernel
        before = draw(st.integers(1 - kernel, 3))
        after = draw(st.integers(max(1 - kernel, 1 - full - before), 3))
        pads += [before, after]
        outputs.append(full + before + after)
    element, wide = draw(st.sampled_from([("f32", "f32"), ("i8", "i32")]))
    zero_points = (
        f", quantization_info = #tosa.conv_quant<input_zp = {draw(st.integers(-128, 127))}, weight_zp = 5>"
    )
    x, w, b = (
        f"{n}x{sizes[0]}x{sizes[1]}x{ic}x{element}",
        f"{oc}x{kernels[0]}x{kernels[1]}x{ic}x{element}",
        f"{oc}x{wide}",
    )
    y = f"tensor<{n}x{outputs[0]}x{outputs[1]}x{oc}x{wide}>"
    text = f"""func.func @f(%x: tensor<{x}>, %w: tensor<{w}>, %b: tensor<{b}>) -> {y} {{
      %y = "tosa.transpose_conv2d"(%x, %w, %b) {{out_pad = {pads}, stride = {strides}{zero_points * (element == "i8")}}}
        : (tensor<{x}>, tensor<{w}>, tensor<{b}>) -> {y}
      return %y : {y}
    }}"""
    return parse(text, "drawn.mlir").functions["f"]


@pytest.mark.parametrize("llvm", [16, 22])
def test_every_decomposed_transposed_convolution_is_proved(llvm, tool):
    opt = tool(f"mlir-opt-{llvm}")

    @settings(max_examples=60)
    @given(transposed_convolutions())
    def run(source):
        output = compiled(opt, write(source, llvm), DECOMPOSE)
        assert "transpose_conv2d" not in output
        assert (
            check_function(source, parse(output, "after.mlir").functions["f"], Spec(), Options()).verdict
            == "proved"
        )

    run()


def test_a_fault_in_a_huge_tensor_is_replayed_at_single_elements(tool, checked):
    before = transposed_convolution(2048, 256)
    after = compiled(tool("mlir-opt-22"), before, DECOMPOSE)
    assert checked(before, after).verdict == "proved"
    found = checked(before, after.replace("axis = 2 : i32", "axis = 3 : i32")).counterexample
    assert found.kind == "value"
    assert found.expected != found.actual


@pytest.mark.parametrize("flags", [DECOMPOSE, LOWER], ids=["decomposed", "lowered"])
@pytest.mark.parametrize("model", ["mobilenet_v2_int8", "unet_f32", "unet_int8"])
def test_whole_networks_are_proved(model, flags, tool):
    """LLVM's max_pool2d is wrong at -inf, but in unet_f32 a clamp keeps that from it."""
    (result,) = check(DATA / f"models/{model}.mlir", opt=tool("mlir-opt-22"), flags=flags, timeout=TIMEOUT)
    assert result.verdict == "proved"


def nth(pattern, replacement, text, n):
    match = list(re.finditer(pattern, text))[n]
    return text[: match.start()] + match.expand(replacement) + text[match.end() :]


@pytest.mark.parametrize(
    ("model", "flags", "pattern", "replacement", "n", "op", "occurrence"),
    [
        ("unet_f32", DECOMPOSE, r"(tosa.reverse \S+ \{axis = )1", r"\g<1>2", 0, "transpose_conv2d", 1),
        (
            "unet_f32",
            DECOMPOSE,
            r"pad = array<i64: 1, 1, 1, 1>",
            "pad = array<i64: 2, 0, 1, 1>",
            6,
            "conv2d",
            6,
        ),
        (
            "unet_int8",
            LOWER,
            r"low\[0, 1, 1, 0\] high\[0, 1, 1, 0\]",
            "low[0, 1, 0, 0] high[0, 1, 2, 0]",
            1,
            "conv2d",
            1,
        ),
    ],
)
def test_a_change_in_one_layer_is_refuted_and_the_layer_named(
    model, flags, pattern, replacement, n, op, occurrence, tool, checked
):
    before = (DATA / f"models/{model}.mlir").read_text()
    result = checked(before, nth(pattern, replacement, compiled(tool("mlir-opt-22"), before, flags), n))
    lines = [number for number, line in enumerate(before.splitlines(), 1) if f"tosa.{op} " in line]
    assert result.verdict == "refuted"
    assert (result.counterexample.op, result.location.line) == (f"tosa.{op}", lines[occurrence])
    assert len([each for each in result.local_counterexample.reproducer.source.ops if each.operands]) <= 2


def test_an_illegal_op_is_traced_to_the_layer_that_it_replaces(tool, checked):
    before = network(9, 8)
    after = nth(r"low\[0, 1, 1, 0\]", "low[0, 2, 1, 0]", compiled(tool("mlir-opt-22"), before, LOWER), 5)
    result = checked(before, after)
    assert (result.verdict, result.counterexample.op) == ("refuted", "tensor.pad")
    assert "%sum5 =" in before.splitlines()[result.location.line - 1]


@pytest.mark.parametrize("change", ["weight", "zero point"])
def test_a_changed_constant_is_traced_to_its_layer(change, tool, checked):
    before = network(9, 8)
    if change == "weight":
        wrong = re.sub(r'(%w4 = .*"0x)..', r"\g<1>7f", before)
    else:
        wrong = re.sub(r"(%xz4 = .*dense<)-7", r"\g<1>20", before)
    result = checked(before, compiled(tool("mlir-opt-22"), wrong, LOWER))
    assert result.verdict == "refuted"
    assert "%sum4 =" in before.splitlines()[result.location.line - 1]


def test_output_that_fails_the_verifier_is_refuted_with_the_compilers_message(tool):
    source = DATA / "cases/reports/depthwise1x1-i8-pad-type.before.mlir"
    (result,) = check(source, opt=tool("mlir-opt-22"), flags=DECOMPOSE)
    assert (result.verdict, result.counterexample.kind) == ("refuted", "illegal")
    assert "error" in result.reason


def test_each_pass_of_a_real_pipeline(tool):
    source = DATA / "cases/reports/maxpool-neg-inf.before.mlir"
    (result,) = check(source, opt=tool("mlir-opt-22"), flags=LOWER, each_pass=True)
    assert result.verdict == "refuted"
    assert "tosa-to-linalg-named" in result.stage
    assert "decompositions" not in result.stage


def test_a_flag_that_the_compiler_does_not_know_is_wrong_usage(tool):
    with pytest.raises(InputError, match="no-such-pass"):
        check(DATA / "models/unet_int8.mlir", opt=tool("mlir-opt-22"), flags=["--no-such-pass"])


def test_custom_syntax_of_other_dialects_is_read_through_the_compiler(tool, file):
    source = file("""func.func @f(%x: tensor<4xf32>, %i: index) -> f32 {
      %0 = tosa.reverse %x {axis = 0 : i32} : (tensor<4xf32>) -> tensor<4xf32>
      %1 = tosa.identity %0 : (tensor<4xf32>) -> tensor<4xf32>
      %2 = tensor.extract %1[%i] : tensor<4xf32>
      return %2 : f32
    }""")
    assert check(source, opt=tool("mlir-opt-22"), flags=["--canonicalize"])[0].verdict == "proved"
