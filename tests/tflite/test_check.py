"""`check` on a model and its conversion. Each proof has a twin that is refuted."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import tosa_verify
from tests.tflite.networks import one_op, operator, saved, small_cnn, tensor
from tosa_verify import InputError
from tosa_verify.checking.tflite.verdict import ERRORS_ADD_UP, REAL_FUNCTIONS
from tosa_verify.dialects.tflite.fixed_point import float32
from tosa_verify.dialects.tflite.recipes import draw_model
from tosa_verify.tflite.interpreter import interpret
from tosa_verify.tflite.model import Model, Quantization
from tosa_verify.tflite.reader import read_model


def changed(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def requantize(scale=0.0213, zero_point=3):
    return one_op("QUANTIZE", [tensor("x", [8], "int8", 0.004)], tensor("y", [8], "int8", scale, zero_point))


def test_a_network_is_proved_and_the_rounding_is_named(check, convert):
    result = check(small_cnn(), convert(small_cnn()))
    assert result.verdict == "proved"
    assert "ops 0, 1, 2, 3, 7: computed with double rounding" in result.notes


@pytest.mark.parametrize(
    ("old", "new", "culprit", "replacement"),
    [
        (
            "pad = array<i64: 1, 1, 1, 1>",
            "pad = array<i64: 2, 0, 1, 1>",
            "op 1 (DEPTHWISE_CONV_2D)",
            "depthwise",
        ),
        (
            "pad = array<i64: 1, 1, 1, 1>",
            "pad = array<i64: 1, 0, 1, 1>",
            "op 1 (DEPTHWISE_CONV_2D)",
            "depthwise",
        ),
        ("tosa.add", "tosa.sub", "op 3 (ADD)", "tosa.sub"),
    ],
)
def test_a_fault_in_the_middle_is_laid_at_its_op(check, convert, old, new, culprit, replacement):
    model = small_cnn()
    found = check(model, changed(convert(model), old, new), tolerance=1).counterexample
    assert found.op == culprit
    assert replacement in found.replacement_op


def test_the_report_and_the_saved_files_are_in_the_models_terms(tmp_path, converter):
    path = saved(small_cnn(pool_activation="RELU"), tmp_path)
    command = [
        sys.executable,
        "-m",
        "tosa_verify",
        "check",
        path,
        "--converter",
        converter,
        "--save",
        tmp_path / "s",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    for words in (
        "op 4 (MAX_POOL_2D)",
        "fused_activation_function=RELU",
        "input 'residual'",
        "tosa.max_pool2d",
    ):
        assert words in done.stdout
    folder = tmp_path / "s/main"
    assert [each.name for each in read_model(folder / "op.tflite").operators] == ["MAX_POOL_2D"]
    (output,) = interpret((folder / "op.tflite").read_bytes(), [np.load(folder / "op_input_0.npy")])
    np.testing.assert_array_equal(output, np.load(folder / "op_litert_0.npy"))
    assert tosa_verify.check(folder / "op.tflite", converter=converter)[0].verdict == "refuted"
    assert tosa_verify.replay(folder).kind == "value"


def test_single_rounding_is_right_too(check, convert):
    result = check(requantize(), changed(convert(requantize()), "DOUBLE_ROUND", "SINGLE_ROUND"))
    assert (result.verdict, result.notes[0]) == ("proved", "op 0: computed with single rounding")


def test_a_refutation_by_one_step_names_the_option(check, convert):
    result = check(requantize(), convert(requantize(zero_point=4)))
    assert result.verdict == "refuted"
    assert "--tolerance 1" in result.reason
    result = check(requantize(), convert(requantize(zero_point=5)), tolerance=1)
    assert (result.verdict, result.reason) == ("refuted", None)


def test_a_tolerance_is_proved_for_the_op_that_needs_it(check, convert):
    model = small_cnn()
    stem = model.operators[0]
    scale = stem.outputs[0].quantization.scales[0]
    nudged = replace(stem.outputs[0], quantization=Quantization((float32(scale * 1.003),), (-128,)))
    alone, close = (
        Model("m", model.inputs, (replace(stem, outputs=(each,)),), (each,))
        for each in (*stem.outputs, nudged)
    )
    assert check(alone, convert(close)).verdict == "refuted"
    result = check(alone, convert(close), tolerance=1)
    assert result.verdict == "proved"
    assert [each for each in result.relies_on if each.endswith("op 0 (CONV_2D)")]


def test_errors_may_add_up_but_no_op_may_pass_the_tolerance(check, convert):
    """The second op multiplies the error of the first by 8, or divides it by 4."""

    def chain(scale, lowest):
        x, middle, y = (
            tensor(name, [64], "int8", each) for name, each in zip("xmy", (0.05, 0.1, scale), strict=True)
        )
        model = Model(
            "m",
            (x,),
            (operator("RELU6", [x], [middle]), operator("LEAKY_RELU", [middle], [y], alpha=0.5)),
            (y,),
        )
        text = convert(model)
        line = next(line for line in text.splitlines() if "tosa.clamp" in line)
        return model, changed(text, line, changed(line, "min_val = 0", f"min_val = {lowest}"))

    result = check(*chain(0.0125, 1), tolerance=1)
    assert (result.verdict, result.notes[-1]) == ("proved", ERRORS_ADD_UP)
    found = check(*chain(0.4, 3), tolerance=1).counterexample
    assert (found.op, abs(found.actual - found.expected)) == ("op 0 (RELU6)", 1)


@pytest.mark.parametrize(
    ("name", "positions", "tolerance"),
    [
        ("SUM", {"size_0": 4, "input_scale": 3, "output_scale": 1}, 0),
        ("BATCH_MATMUL", {"inner": 3, "left_scale": 2, "right_scale": 4, "output_scale": 5}, 0),
        ("RESIZE_BILINEAR", {"height": 2, "width": 3, "new_height": 6, "new_width": 4}, 1),
    ],
)
def test_another_rounding_of_the_same_value(check, convert, name, positions, tolerance):
    model = draw_model(name, "int8", 0, positions).model
    text = convert(model)
    assert check(model, text, tolerance=tolerance).verdict == "proved"
    multiplier = re.findall(r"dense<(\d{10})>", text)[0]
    wrong = changed(text, multiplier, str(int(multiplier) * 49 // 50))
    assert check(model, wrong, tolerance=tolerance).verdict == "refuted"


def test_an_index_has_no_tolerance(check, convert):
    model = draw_model("ARG_MAX", "float32", 0, {"size_0": 1}).model
    wrong = draw_model("ARG_MIN", "float32", 0, {"size_0": 1}).model
    assert check(model, convert(model), tolerance=1).verdict == "proved"
    assert check(model, convert(wrong), tolerance=1).verdict == "refuted"


def test_a_truth_value_has_no_tolerance(check, convert, monkeypatch):
    """Not even if no run shows the difference."""
    monkeypatch.setattr("tosa_verify.checking.tflite.verdict.find_fault", lambda *_: None)
    x, relu = (tensor(name, [2], "int8", 0.1) for name in ("x", "relu"))
    a, b, more = tensor("a", [2], "int32"), tensor("b", [2], "int32"), tensor("more", [2], "bool")
    operators = (operator("RELU", [x], [relu]), operator("GREATER", [a, b], [more]))
    model = Model("m", (x, a, b), operators, (relu, more))
    text = convert(model)
    assert check(model, text, tolerance=1).verdict == "proved"
    assert check(model, changed(text, "tosa.greater", "tosa.greater_equal"), tolerance=1).verdict == "unknown"


def test_a_uint8_output_gets_the_tolerance_once(check, convert):
    def relu(zero_point):
        return one_op(
            "RELU", [tensor("x", [4], "uint8", 0.1, 100)], tensor("y", [4], "uint8", 0.2, zero_point)
        )

    result = check(relu(10), convert(relu(11)), tolerance=1)
    assert result.verdict == "proved"
    assert [each.rpartition(": ")[2] for each in result.relies_on] == ["op 0 (RELU)"]
    assert check(relu(10), convert(relu(12)), tolerance=1).verdict == "refuted"


def test_float_ops_are_real_functions(check, convert):
    model = one_op("HARD_SWISH", [tensor("x", [9])], tensor("y", [9]))
    text = convert(model)
    result = check(model, text)
    assert result.verdict == "proved"
    assert REAL_FUNCTIONS in result.relies_on
    assert check(model, changed(text, "0.166666672", "0.167")).verdict == "refuted"


def test_the_tosa_must_be_defined_where_the_model_is(check, convert):
    model = one_op("LEAKY_RELU", [tensor("x", [4], "int8", 0.1)], tensor("y", [4], "int8", 0.1), alpha=-0.5)
    found = check(model, convert(model)).counterexample
    assert (found.kind, found.op) == ("illegal", "op 0 (LEAKY_RELU)")


def test_uint8_and_float16_weights_and_two_outputs(check, convert):
    x, real, total = tensor("x", [3], "uint8", 0.1, 120), tensor("real", [3]), tensor("total", [3])
    half, weights = tensor("half", [3], "float16", data=np.float16([0.1, -2, 3])), tensor("weights", [3])
    operators = (
        operator("DEQUANTIZE", [x], [real]),
        operator("DEQUANTIZE", [half], [weights]),
        operator("ADD", [real, weights], [total]),
    )
    model = Model("m", (x,), operators, (total, real))
    assert check(model, convert(model)).verdict == "proved"
    assert check(model, convert(replace(model, outputs=(real, total)))).verdict == "refuted"


def test_a_batch_that_the_conversion_fixes_is_noted(check, convert):
    model = one_op("ABS", [tensor("x", [1, 2], dynamic_axes=(0,))], tensor("y", [1, 2], dynamic_axes=(0,)))
    result = check(model, convert(model).replace("?x", "4x"))
    assert result.verdict == "proved"
    assert "at tensor<4x2xf32>" in result.notes[0]


def test_another_signature_is_refuted(check, convert):
    model = one_op("ABS", [tensor("x", [2])], tensor("y", [2]))
    assert (
        "has become tensor<3xf32>" in check(model, convert(model).replace("2x", "3x")).counterexample.message
    )


def test_an_op_that_the_converter_left_is_unsupported(check, convert):
    model = one_op("SOFTMAX", [tensor("x", [2, 3])], tensor("y", [2, 3]), beta=2.0)
    result = check(model, convert(model))
    assert result.verdict == "unsupported"
    assert "tfl.softmax" in result.reason


def test_a_counterexample_that_litert_does_not_bear_out_is_no_refutation(check, convert, monkeypatch):
    monkeypatch.setattr("tosa_verify.checking.tflite.witness.interpret", lambda data, inputs: list(inputs))
    result = check(requantize(), convert(requantize(zero_point=9)))
    assert result.verdict == "unknown"
    assert "LiteRT" in result.reason


def test_a_converter_that_fails_is_quoted(tmp_path):
    script = tmp_path / "converter"
    script.write_text("#!/bin/sh\necho cannot do that >&2\nexit 1\n")
    script.chmod(0o755)
    result = tosa_verify.check(saved(requantize(), tmp_path), converter=script)[0]
    assert (result.verdict, result.reason) == ("unknown", "converter failed:\ncannot do that")


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (["m.tflite"], {}, "give either"),
        (["m.tflite", "m.mlir"], {"converter": "c"}, "give either"),
        (["m.tflite", "m.mlir"], {"tolerance": -1}, "0 or more"),
        (["m.tflite", "m.mlir"], {}, "cannot read m.tflite"),
        (["m.mlir", "m.mlir"], {"tolerance": 1}, "for a TFLite model"),
    ],
)
def test_usage(files, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        tosa_verify.check(*files, **options)
