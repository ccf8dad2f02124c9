"""Whole networks through the whole lowering."""

import re

import pytest

from benchmarks.programs import transformer
from tests.checking.test_real_compilers import DATA, TIMEOUT, compiled, nth

PASSES = (
    "tosa-optional-decompositions,tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,"
    "tosa-to-arith{include-apply-rescale=true}"
)
# Without fusion, and with it.
WHOLE = [
    [f"--pass-pipeline=builtin.module(func.func({PASSES}{more}))"]
    for more in ("", ",linalg-fuse-elementwise-ops")
]


@pytest.mark.parametrize("fused", [False, True], ids=["whole", "fused"])
@pytest.mark.parametrize("model", ["mobilenet_v2_int8", "unet_f32", "unet_int8"])
def test_a_network_is_proved(model, fused, tool, checked):
    before = (DATA / f"models/{model}.mlir").read_text()
    after = compiled(tool("mlir-opt-22"), before, WHOLE[fused])
    assert not re.search(r"tosa\.(?!const_shape|shape|description|fbs)", after)
    result = checked(before, after, assume_finite=model == "unet_f32", timeout=TIMEOUT)
    assert result.verdict == "proved", result.reason


@pytest.mark.parametrize(
    ("layer", "fused"),
    [("transpose_conv2d", False), ("conv2d", True), ("transpose_conv2d", True)],
)
def test_one_changed_shift_is_refuted_at_its_rescale(layer, fused, tool, checked):
    before = (DATA / "models/unet_int8.mlir").read_text()
    lines = before.splitlines()
    rescales = [n + 1 for n, line in enumerate(lines) if f"tosa.{layer} " in line]
    at = rescales[(len(rescales) - 1) // 2]
    # Other layers may share the constant, so this one gets its own.
    operands, shift = re.search(r"(tosa.rescale %\w+, %\w+, )(%\w+)", lines[at]).groups()
    kind = re.search(rf"{shift} = .* -> (tensor<\d+xi8>)", before)[1]
    own = f'%changed = "tosa.const"() <{{values = dense<36> : {kind}}}> : () -> {kind}\n'
    wrong = before.replace(lines[at], own + lines[at].replace(operands + shift, operands + "%changed"))
    result = checked(before, compiled(tool("mlir-opt-22"), wrong, WHOLE[fused]), timeout=TIMEOUT)
    assert result.verdict == "refuted", result.reason
    assert (result.counterexample.op, result.location.line) == ("tosa.rescale", at + 1)


def test_a_wrong_sum_is_blamed_and_not_the_sum_that_reads_it(tool, checked):
    image, one = "tensor<1x4x4x2xf32>", "tensor<1xf32>"
    window = "acc_type = f32, dilation = array<i64: 1, 1>, stride = array<i64: 1, 1>, pad = array<i64:"
    taps, mix = "tensor<3x3x2x1xf32>", "tensor<2x1x1x2xf32>"
    rest = f"{one}, {one}, {one}) -> {image}"
    before = f"""func.func @main(%x: {image}, %w: {taps}, %m: {mix}) -> {image} {{
      %z = "tosa.const"() <{{values = dense<0.0> : {one}}}> : () -> {one}
      %a = tosa.depthwise_conv2d %x, %w, %z, %z, %z {{{window} 1, 1, 1, 1>}} : ({image}, {taps}, {rest}
      %b = tosa.conv2d %a, %m, %z, %z, %z {{{window} 0, 0, 0, 0>}} : ({image}, {mix}, {rest}
      %r = tosa.add %b, %x : ({image}, {image}) -> {image}
      return %r : {image}
    }}"""
    wrong = compiled(tool("mlir-opt-22"), before.replace("1, 1, 1, 1>", "2, 0, 1, 1>"), WHOLE[0])
    result = checked(before, wrong, timeout=TIMEOUT)
    assert (result.verdict, result.counterexample.op) == ("refuted", "tosa.depthwise_conv2d")


def test_a_transformer_is_proved_past_its_first_softmax(tool, checked):
    before = transformer(blocks=2, tokens=4, width=8, heads=2)
    after = compiled(tool("mlir-opt-22"), before, WHOLE[False])
    assert checked(before, after, assume_finite=True, timeout=TIMEOUT).verdict == "proved"


def test_a_wrong_softmax_is_refuted_at_its_op(tool, checked):
    before = transformer(blocks=1, tokens=4, width=8, heads=2)
    wrong = compiled(tool("mlir-opt-22"), before, WHOLE[False]).replace("math.exp", "math.tanh")
    result = checked(before, wrong, assume_finite=True, timeout=TIMEOUT)
    assert (result.verdict, result.counterexample.op) == ("refuted", "tosa.exp")


def test_a_moved_padding_is_refuted_in_a_float_network_that_has_a_max_pool(tool, checked):
    """The lowered pool starts from the lowest float, which must not pass for a constant that was rounded."""
    before = (DATA / "models/unet_f32.mlir").read_text()
    moved = nth("pad = array<i64: 1, 1, 1, 1>", "pad = array<i64: 2, 0, 1, 1>", before, 4)
    assert (
        checked(before, compiled(tool("mlir-opt-22"), moved, WHOLE[0]), assume_finite=True).verdict
        == "refuted"
    )
