"""Broken twins that are written by hand: the catalogue's text with one token changed, which must be refuted."""

import re
from pathlib import Path

import pytest

from tosa_verify import load_rules, proofs
from tosa_verify.search.engine import decide
from tosa_verify.smt.options import Options

SOURCES = {path.stem: path.read_text(encoding="utf-8") for path in Path(proofs.__file__).parent.glob("*.py")}
CATALOGUE = {rule.name: rule for rule in load_rules()}

# For each module: a rule with the label of a case, the text with the token in braces, and what replaces it.
TWINS = {
    "shape": [
        ("shape/conv2d", "source.stride[axis]) + {1})", "2"),
        ("shape/conv2d", "Dim(input.static & weight.static, trunc_div(store(unstrided {- 1})", ""),
        ("shape/conv3d", "source.pad[2 * axis {+ 1}]", ""),
        ("shape/depthwise_conv2d", "store(input_channels.size) {*} store", "+"),
        ("shape/depthwise_conv2d", "bias.size != {1}", "2"),
        ("shape/transpose_conv2d", "* stride[axis] {+} pad[2 * axis]", "-"),
        ("shape/int32-in-range op=conv2d", "value {<} 2**31", "<="),
        ("shape/int32-in-range op=transpose_conv2d", "value {<} 2**31", "<="),
        ("shape/int32-in-range op=depthwise_conv2d", "critical.append(result.shape[{3}])", "0"),
        ("shape/two-pads-near-sides", "right {==} 0", "<="),
        ("shape/two-pads-near-sides", "(kernel.size - 1) {* dilation[axis]}", ""),
    ],
    "history": [
        ("history/dilated", "kernel - 1 {-} pad[axis]", "+"),
        ("history/dilated", "tosa.reverse(op.weight, axis={1})", "2"),
        ("history/spec-0.30/size-formula", "stride[0] {-} pad[0]", "+"),
        ("history/spec-0.30/strided", "[0, pad[{0}], pad[2], 0]", "1"),
    ],
    "lowering": [
        ("linalg/conv2d", "[0, *{pad[0::2], 0], [0, *pad[1::2]}, 0]", "pad[1::2], 0], [0, *pad[0::2]"),
        ("linalg/conv2d", "[0, *pad[{1}::2], 0], value", "0"),
        ("linalg/fully_connected", "bias.shape[0] == 1, 0, {1})", "0"),
        ("linalg/matmul-plain-i8", "zero_point {==} 0", ">="),
        ("linalg/convolution-plain-i8", "zero_point {==} 0", ">="),
    ],
    "linalg_convolution": [
        ("linalg/conv2d dtype=i8", "source.pad, {op.input_zp})", "0"),
        ("linalg/conv2d-hwcf", "dilations=source.{dilation}", "stride"),
        ("linalg/conv3d", "(source.kernel[axis] - 1) + {1}", "2"),
        ("linalg/depthwise_conv2d", "filled({0}, ", "1"),
        ("linalg/depthwise_conv2d dtype=i8", "{op.input_zp, op.weight_zp})", "op.weight_zp, op.input_zp"),
    ],
    "linalg_matrix": [
        ("linalg/matmul", "a.shape[1], {b}.shape[2]", "a"),
        ("linalg/matmul dtype=i8", "plain, {a_zp}, b_zp)", "b_zp"),
        ("linalg/fully_connected", "[{1, 0}]", "0, 1"),
        ("linalg/transpose rank=3", "linalg.transpose(input, init, perms{})", "[::-1]"),
    ],
    "linalg_pooling": [
        ("linalg/max_pool2d", "pool.pad, {initial})", "0"),
        ("linalg/max_pool2d dtype=i8", "else LOWEST_FINITE[dtype]{})", " + 1"),
        ("linalg/max_pool2d-finite-inputs", "(r, dtype, {LOWEST_FINITE[dtype]})", "0"),
        ("linalg/avg_pool2d", "pool.pad[2 * axis {+ 1}]", ""),
        ("linalg/avg_pool2d dtype=i8", 'arith.constant({30}, "i8")', "31"),
        ("linalg/avg_pool2d dtype=i8", "(1 << 30) {+} 1", "-"),
    ],
    "decompose": [
        ("decompose/conv2d dtype=i8", "0, 0], {source.operands.input_zp})", "0"),
        ("decompose/conv2d", "(*source.kernel, *source.{stride})", "dilation"),
        ("decompose/depthwise_conv2d dtype=i8", "tosa.{sub}(", "add"),
        ("decompose/depthwise_conv2d", "tosa.const({0}, [1], pad_dtype)", "1"),
    ],
    "canonicalize": [
        ("canonicalize/pad-into-conv2d dtype=i8", "op.input, {op.input_zp}, pad)", "0"),
        ("canonicalize/pad-into-depthwise_conv2d", "explicit {+} own", "-"),
        ("canonicalize/pad-into-max_pool2d", "pad {<} pool.kernel", "<="),
        ("canonicalize/pad-into-max_pool2d-finite-inputs", "pool.input, {value}, pool.pad", "0"),
        ("canonicalize/slice-of-pad", "{maximum}(start[axis] - low[axis], 0)", "(lambda a, b: a)"),
        ("canonicalize/slice-of-pad-to-the-end", "end = total {}if", "- 1 "),
    ],
    "patterns": [
        ("canonicalize/concat-of-one", "tosa.concat([x{}], r.axis())", ", x"),
        ("canonicalize/max_pool2d-of-one-pixel", "size {== 1} for size", "<= 2"),
    ],
    "fold_arithmetic": [
        ("fold/abs-twice", "once = tosa.{abs}(", "negate"),
        ("fold/cast-to-its-own-type", "tosa.cast(x, {dtype}), x", '"f16"'),
        ("fold/select-between-equals rank=1", "theirs {<=} ours", ">="),
    ],
    "back_end_elementwise": [
        ("back-end/cast-up-and-down narrow=i16", 'tosa.cast(x, "{f32}"), narrow', "f16")
    ],
    "frontend": [
        ("frontend/pytorch", "[-padding[0], extra[{0}] - padding[0]", "1"),
        ("frontend/pytorch-slice", "[0, {top}, left, 0]", "bottom"),
        ("frontend/onnx", "extra[0] - pads[{2}]", "1"),
        ("frontend/onnx-slice", "maximum({-}pad, 0)", "+"),
        ("frontend/onnx-same", "[{-}pads[0], ", "+"),
        ("frontend/tflite", "size[a] + crop[a] {}for", "+ 1 "),
        ("frontend/tflite-slice", "in ({-}crop[a], ", "+"),
        ("frontend/tflite-consistent", "size[a], 0) // {2}", "3"),
    ],
}


@pytest.mark.parametrize(
    ("module", "name", "marked", "token"), [(module, *twin) for module in TWINS for twin in TWINS[module]]
)
def test_twin_is_refuted(tmp_path, module, name, marked, token):
    before, old, after = re.split("[{}]", marked)
    assert SOURCES[module].count(before + old + after) == 1
    edited = {**SOURCES, module: SOURCES[module].replace(before + old + after, before + token + after)}
    for stem, text in edited.items():
        # The copies import each other.
        local = text.replace("from tosa_verify.proofs import", "import").replace("tosa_verify.proofs.", "")
        (tmp_path / f"{stem}.py").write_text(local, encoding="utf-8")
    name, _, label = name.partition(" ")
    home = tmp_path / Path(CATALOGUE[name].function.__code__.co_filename).name
    twin = next(rule for rule in load_rules(home) if rule.name == name)
    case = next(case for case in twin._build() if label in case.label)

    result = decide(case.problem, Options(20))

    assert result.verdict == "refuted", result.reason


# The two decompositions have a file of twins to themselves. Those of all other rules are made by mutation.
WITH_WRITTEN_TWINS = {name.partition(" ")[0] for twins in TWINS.values() for name, *_ in twins} | {
    "transpose_conv2d/strided",
    "transpose_conv2d/unit-stride",
}
