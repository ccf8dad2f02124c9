"""`validate`: each proof with a broken twin, the other verdicts, and the command."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from tosa_verify import InputError, replay, run, save_counterexample, validate
from tosa_verify.cli.app import invoke
from tosa_verify.results import FINITE_INPUTS, LEGAL_SIZES

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def judged(tmp_path):
    def result(text, **options):
        (tmp_path / "model.mlir").write_text(text)
        (only,) = validate(tmp_path / "model.mlir", jobs=1, **options)
        return only

    return result


class Text:
    """Writes a function of `%x`, and of `%y` if it has two arguments. Each op's result is `%v` and its number."""

    def __init__(self, *arguments):
        self.types, self.lines = dict(zip(("%x", "%y"), arguments, strict=False)), []
        self.header = ", ".join(f"{name}: tensor<{kind}>" for name, kind in self.types.items())

    def op(self, name, operands, kind, attributes=""):
        result, takes = f"%v{len(self.lines)}", ", ".join(f"tensor<{self.types[each]}>" for each in operands)
        self.lines.append(
            f'{result} = "tosa.{name}"({", ".join(operands)}) {{{attributes}}} : ({takes}) -> tensor<{kind}>'
        )
        self.types[result] = kind
        return result

    def const(self, values, kind):
        literal = f'"0x{values.tobytes().hex()}"' if isinstance(values, np.ndarray) else values
        return self.op("const", [], kind, f"values = dense<{literal}> : tensor<{kind}>")

    def returning(self, value):
        kind = f"tensor<{self.types[value]}>"
        return "\n".join(
            [f"func.func @main({self.header}) -> {kind} {{", *self.lines, f"return {value} : {kind}", "}"]
        )


WINDOW = (
    "acc_type = i32, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>"
)
WEIGHTS = np.random.default_rng(0).choice(np.array([-100, 100], np.int8), (2, 1, 1, 64))
# The most that the second channel adds to its bias, with each input at the end that its weight favours.
REACH = int(np.maximum(WEIGHTS[1].astype(int) * 127, WEIGHTS[1].astype(int) * -128).sum())


def convolved(text, bias):
    zero, biases = text.const(0, "1xi8"), text.const(np.array([0, bias], np.int32), "2xi32")
    return text.op(
        "conv2d", ["%x", text.const(WEIGHTS, "2x1x1x64xi8"), biases, zero, zero], "1x3x3x2xi32", WINDOW
    )


def accumulator(slip):
    text = Text("1x3x3x64xi8")
    return text.returning(convolved(text, 2**31 - 1 - REACH + slip))


def rescaled_channel(slip):
    text = Text("1x3x3x64xi8")
    operands = [
        convolved(text, 2**21 - 1 - REACH + slip),
        text.const(1 << 30, "2xi32"),
        text.const([21, 22], "2xi8"),
        text.const(0, "1xi32"),
        text.const(0, "1xi8"),
    ]
    flags = "scale32 = true, per_channel = true, rounding_mode = DOUBLE_ROUND"
    return text.returning(text.op("rescale", operands, "1x3x3x2xi8", flags))


def strided_taps(slip):
    """Of 400 positions, 4 meet each output."""
    text = Text("1x20x20x1xi8")
    zero, bias = text.const(0, "1xi8"), text.const(2**31 - 1 - 4 * 128 * 100 + slip, "1xi32")
    window = "acc_type = i32, stride = array<i64: 2, 2>, out_pad = array<i64: 0, 0, 0, 0>"
    operands = ["%x", text.const(-100, "1x4x4x1xi8"), bias, zero, zero]
    return text.returning(text.op("transpose_conv2d", operands, "1x42x42x1xi32", window))


def clamped_index(slip):
    text = Text("1x4xi8", "1x10x2xf32")
    index = text.op(
        "cast",
        [text.op("clamp", ["%x"], "1x4xi8", f"min_val = 0 : i8, max_val = {9 + slip} : i8")],
        "1x4xi32",
    )
    return text.returning(text.op("gather", ["%y", index], "1x4x2xf32"))


def masked_shift(slip):
    text = Text("4xi32", "4xi32")
    amount = text.op("bitwise_and", ["%y", text.const(31 + slip, "1xi32")], "4xi32")
    return text.returning(text.op("logical_left_shift", ["%x", amount], "4xi32"))


def guarded_divisor(slip):
    """By cases on one element."""
    text = Text("4xi32")
    is_zero = text.op("equal", ["%x", text.const(12345 * slip, "1xi32")], "4xi1")
    divisor = text.op("select", [is_zero, text.const(1, "1xi32"), "%x"], "4xi32")
    return text.returning(text.op("intdiv", [text.const(7, "1xi32"), divisor], "4xi32"))


def ordered_pair(slip):
    """It needs the solver, since two elements are related."""
    text = Text("4xi16", "4xi16")
    x, y = (text.op("cast", [each], "4xi32") for each in ("%x", "%y"))
    gap = text.op("sub", [text.op("maximum", [x, y], "4xi32"), text.op("minimum", [x, y], "4xi32")], "4xi32")
    divisor = text.op("add", [gap, text.const(-777 if slip else 1, "1xi32")], "4xi32")
    return text.returning(text.op("intdiv", [x, divisor], "4xi32"))


def steep_table(slip):
    entries = np.zeros(513, np.int16)
    entries[300:302] = -16384, 16383 + slip
    text = Text("4xi16")
    return text.returning(text.op("table", ["%x", text.const(entries, "513xi16")], "4xi32"))


def root_of_a_clamped_float(slip):
    text = Text("4xf32")
    bounds = f"min_val = {-0.5 * slip + 0.0} : f32, max_val = 6.0 : f32, nan_mode = IGNORE"
    return text.returning(
        text.op("pow", [text.op("clamp", ["%x"], "4xf32", bounds), text.const(0.5, "1xf32")], "4xf32")
    )


def dynamic_sum(slip):
    text = Text("4x?xi16" if slip else "?x4xi16")
    wide = text.op("cast", ["%x"], text.types["%x"].replace("i16", "i32"))
    return text.returning(text.op("reduce_sum", [wide], "?x1xi32", "axis = 1 : i32"))


def less_its_peak(text, reduction="reduce_max"):
    x = text.op("cast", ["%x"], "3x3xi32")
    return text.op("sub", [x, text.op(reduction, [x], "3x1xi32", "axis = 1 : i32")], "3x3xi32")


def distance_from_the_maximum(slip):
    text = Text("3x3xi8")
    below = less_its_peak(text, "reduce_min" if slip else "reduce_max")
    index = text.op("sub", [text.const(0, "1x1xi32"), below], "3x3xi32")
    return text.returning(text.op("gather", [text.const(0, "3x256x1xi8"), index], "3x3x1xi8"))


def count_of_maxima(slip):
    """Each row has one, but a column may have none."""
    text = Text("3x3xi8")
    is_peak = text.op("equal", [less_its_peak(text), text.const(0, "1x1xi32")], "3x3xi1")
    kind = "1x3xi32" if slip else "3x1xi32"
    count = text.op("reduce_sum", [text.op("cast", [is_peak], "3x3xi32")], kind, f"axis = {1 - slip} : i32")
    return text.returning(text.op("intdiv", [text.const(9, "1x1xi32"), count], kind))


def softmax(classes):
    """The end of MobileNetV2, as the TFLite converter writes an int8 softmax."""
    lines = (DATA / "models/mobilenet_v2_int8.mlir").read_text().splitlines()
    first = next(n for n, line in enumerate(lines) if "reduce_max" in line) - 1
    body = "\n".join(lines[first:-2])
    argument, used = re.findall(r"%\d+", lines[first])[1], set(re.findall(r"%\d+", body))
    constants = [line for line in lines[:first] if '"tosa.const"' in line and line.split()[0] in used]
    header = f"func.func @main({argument}: tensor<1x10xi8>) -> tensor<1x10xi8> {{"
    return "\n".join([header, *constants, body, "}"]).replace("1x10x", f"1x{classes}x")


def softmax_of_many_classes(slip):
    """With 512 equal scores, the last shift is by 32."""
    return softmax(511 + slip)


TWINS = [
    accumulator,
    rescaled_channel,
    strided_taps,
    clamped_index,
    masked_shift,
    guarded_divisor,
    ordered_pair,
    steep_table,
    root_of_a_clamped_float,
    dynamic_sum,
    distance_from_the_maximum,
    count_of_maxima,
    softmax_of_many_classes,
]


@pytest.mark.parametrize("program", TWINS, ids=lambda program: program.__name__)
def test_a_program_is_proved_and_its_twin_refuted(judged, program):
    results = [judged(program(slip)) for slip in (0, 1)]
    assert [each.verdict for each in results] == ["proved", "refuted"], [each.reason for each in results]


@pytest.mark.parametrize(
    ("name", "op"), [("gelu_by_pow", "tosa.pow"), ("negative_multiplier", "tosa.rescale")]
)
def test_the_converters_undefined_output_is_refuted_and_saved(tmp_path, name, op):
    model = DATA / f"programs/{name}.mlir"
    (result,) = validate(model, jobs=1)
    assert (result.verdict, result.counterexample.op) == ("refuted", op)
    save_counterexample(result.counterexample, tmp_path / "case")
    assert replay(tmp_path / "case").op == op
    with pytest.raises(InputError, match="no defined result"):
        run(model, [tmp_path / "case/input_0.npy"])


def test_a_saved_case_passes_once_the_model_is_mended(judged, tmp_path):
    save_counterexample(judged(accumulator(1)).counterexample, tmp_path / "case")
    (tmp_path / "mended.mlir").write_text(accumulator(0))
    assert replay(tmp_path / "case") and not replay(tmp_path / "case", tmp_path / "mended.mlir")


def test_what_intervals_cannot_settle_is_unknown(judged):
    """The two sums cancel, which no rule sees."""
    text = Text("1x3x3x64xi8")
    difference = text.op("sub", [convolved(text, 0), convolved(text, 0)], "1x3x3x2xi32")
    result = judged(text.returning(text.op("logical_left_shift", [difference, difference], "1x3x3x2xi32")))
    assert result.verdict == "unknown" and "logical_left_shift: 0 <= shift <= 31 (line 11)" in result.reason


def test_nan_breaks_a_cast_unless_inputs_are_finite(judged):
    text = Text("4xf32")
    program = text.returning(text.op("cast", [text.op("add", ["%x", "%x"], "4xf32")], "4xi8"))
    assert "--assume-finite" in judged(program).reason
    assert judged(program, assume_finite=True).relies_on == (FINITE_INPUTS,)
    root = text.returning(text.op("cast", [text.op("rsqrt", ["%x"], "4xf32")], "4xi8"))
    assert judged(root, assume_finite=True).verdict == "refuted"


def test_type_tables_and_levels_make_a_program_invalid(judged):
    text = Text("4xi8")
    narrow = text.returning(text.op("maximum", ["%x", "%x"], "4xi8"))
    assert judged(narrow).verdict == "invalid" and "--any-types" in judged(narrow).reason
    assert judged(narrow, any_types=True).verdict == "proved"
    text = Text("1x1x1x1x1x1x2xf32")
    deep = text.returning(text.op("abs", ["%x"], "1x1x1x1x1x1x2xf32"))
    assert [judged(deep, level=level).verdict for level in (None, "8K")] == ["proved", "invalid"]
    text = Text("4xi32")
    assert judged(text.returning(text.op("ceil", ["%x"], "4xi32")), any_types=True).verdict == "invalid"
    text = Text("4xi64")
    assert "try --spec 1.1" in judged(text.returning(text.op("maximum", ["%x", "%x"], "4xi64"))).reason


def test_conditions_on_dynamic_sizes_are_listed_or_found_impossible(judged):
    text = Text("?xf32", "?xf32")
    result = judged(text.returning(text.op("add", ["%x", "%y"], "?xf32")))
    assert result.relies_on == (LEGAL_SIZES,) and "sizes are equal, or one is 1" in "".join(result.notes)
    text = Text("?xf32")
    assert judged(text.returning(text.op("abs", ["%x"], "?xf32"))).relies_on == ()
    text = Text("?xf32")
    assert (
        judged(text.returning(text.op("concat", ["%x", "%x"], "3xf32", "axis = 0 : i32"))).verdict
        == "invalid"
    )


def test_an_op_without_a_meaning_is_never_passed_over(judged):
    text = Text("4xi32")
    custom = text.op("custom", ["%x"], "4xi32")
    assert judged(text.returning(custom)).verdict == "unsupported"
    text = Text("4xi32")
    assert (
        judged(text.returning(text.op("custom", [text.op("abs", ["%x"], "4xi32")], "4xi32"))).verdict
        == "refuted"
    )


STATEFUL = """
tosa.variable @count INITIAL : tensor<1xi8>
func.func @main() -> tensor<1xi8> {
  %old = tosa.variable_read @count : tensor<1xi8>
  %new = tosa.OP %old, %old : (tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
  tosa.variable_write @count, %new : tensor<1xi8>
  return %new : tensor<1xi8>
}"""


@pytest.mark.parametrize(
    ("initial", "op", "verdict"),
    [
        ("= dense<1>", "bitwise_or", "proved"),
        ("", "bitwise_or", "refuted"),
        ("= dense<1>", "logical_left_shift", "unknown"),
    ],
)
def test_a_variable_may_hold_anything_once_it_is_written(judged, initial, op, verdict):
    assert judged(STATEFUL.replace("INITIAL", initial).replace("OP", op)).verdict == verdict


def test_a_private_function_is_judged_in_its_callers(judged):
    callee = (DATA / "programs/gelu_by_pow.mlir").read_text().split("\n", 1)[1].rstrip().removesuffix("}")
    caller = """func.func @outer() -> tensor<2xf32> {
      %x = "tosa.const"() {values = dense<VALUE> : tensor<2xf32>} : () -> tensor<2xf32>
      %y = func.call @main(%x) : (tensor<2xf32>) -> tensor<2xf32>
      return %y : tensor<2xf32>
    }"""
    text = callee.replace("func.func", "func.func private") + caller
    assert [judged(text.replace("VALUE", value)).verdict for value in ("2.0", "-2.0")] == [
        "proved",
        "refuted",
    ]


def test_the_command_reports_as_check_does(tmp_path, capfd):
    model = str(DATA / "programs/gelu_by_pow.mlir")
    reports = ["--junit", f"{tmp_path}/j.xml", "--html", f"{tmp_path}/p.html", "--save", f"{tmp_path}/cases"]
    assert invoke(["validate", model, "--level", "8k", "--format", "json", *reports]) == 1
    assert json.loads(capfd.readouterr().out)["results"][0]["verdict"] == "refuted"
    assert invoke(["replay", f"{tmp_path}/cases"]) == 1
    assert invoke(["validate", model, "--function", "absent"]) == 2
    assert invoke(["validate", str(DATA / "models/unet_f32.mlir"), "--level", "8K"]) == 0
