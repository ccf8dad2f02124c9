"""The broken twins of the two decompositions: their source text with one token changed."""

from pathlib import Path

import pytest

from tosa_verify import load_rules
from tosa_verify.proofs import transpose_conv2d
from tosa_verify.search.engine import decide
from tosa_verify.smt.options import Options

SOURCE = Path(transpose_conv2d.__file__).read_text(encoding="utf-8")
UNIT, STRIDED = "transpose_conv2d/unit-stride", "transpose_conv2d/strided"

# A rule, the text as it stands with the token in braces, and what takes the token's place.
WRONG = [
    (UNIT, "kernel_height - 1 {+} pad[0]", "-"),
    (UNIT, "kernel_width - 1 {+} pad[3]", "-"),
    (UNIT, "kernel_height - {1} + pad[1]", "0"),
    (UNIT, "{kernel_width} - 1 + pad[2]", "kernel_height"),
    (UNIT, "kernel_width - 1 + pad[{2}]", "3"),
    (UNIT, "tosa.reverse(op.weight, axis={1})", "0"),
    (UNIT, "tosa.reverse(op.weight, axis={1})", "2"),
    (UNIT, "{tosa.reverse(weight, axis=2)}\n    return", "weight"),
    (UNIT, "source.stride[1] {==} 1)", ">="),
    (STRIDED, "stride[0] {-} odd_rows", "+"),
    (STRIDED, "odd_columns {!=} 0", "=="),
    (STRIDED, "trunc_rem(width, stride[{1}])", "0"),
    (STRIDED, "[0, 0, {0, rows}, 0, columns", "rows, 0"),
    (STRIDED, "[channels, {taps_y, stride[0]}, taps_x", "stride[0], taps_y"),
    (STRIDED, "[{2, 4}, 0, 1, 3, 5]", "4, 2"),
    (STRIDED, "tosa.reverse(weight, axis={1})", "3"),
    (STRIDED, "{tosa.reverse(weight, axis=2)}\n\n", "weight"),
    (STRIDED, "[0, 0, taps_y - {1}, taps_y - 1", "0"),
    (STRIDED, "tosa.const({0}, [channels", "1"),
    (STRIDED, "[0, 1, {3, 2}, 4, 5]", "2, 3"),
    (STRIDED, "{tosa.add}(result", "tosa.sub"),
    (STRIDED, "maximum(0, {-}pad[0])", "+"),
    (STRIDED, "{maximum}(0, -pad[2])", "minimum"),
    (STRIDED, "maximum({0}, pad[0])", "1"),
    (STRIDED, "{minimum}(height - slice_top", "maximum"),
    (STRIDED, "minimum(width {-} slice_left", "+"),
    (STRIDED, "out_height - pad_top {-} slice_height", "+"),
    (STRIDED, "[0, 0, {pad_top, pad_bottom}, pad_left", "pad_bottom, pad_top"),
    (STRIDED, "pad_left, pad_right, 0, 0]{})", ", 1"),
    (STRIDED, "{add_bias(result, source.operands.bias)}", "result"),
]
WRONG_WITH_A_ZERO_POINT = [
    ("columns, 0, 0], {op.weight_zp})", "0", "weight_zp"),
    ("taps_x - 1, 0, 0], {op.input_zp})", "0", "input_zp"),
]
EQUIVALENT = [
    (UNIT, "stride={source.stride}", "[1, 1]"),
    (STRIDED, "{trunc_div}(weight.shape[1], stride[0])", "Formula.__floordiv__"),
    (STRIDED, "odd_rows {!=} 0", ">"),
]


@pytest.fixture
def mutant(tmp_path):
    """Gives the verdict on one case of a rule, after the edit."""

    def verdict(name, text, token, dtype="f32"):
        before, rest = text.split("{")
        old, after = rest.split("}")
        assert SOURCE.count(before + old + after) == 1
        path = tmp_path / "mutant.py"
        path.write_text(SOURCE.replace(before + old + after, before + token + after), encoding="utf-8")
        (rule,) = (rule for rule in load_rules(path) if rule.name == name)
        (case,) = (case for case in rule._build() if case.arguments["dtype"] == dtype)
        return decide(case.problem, Options())

    return verdict


@pytest.mark.parametrize(("name", "text", "token"), WRONG)
def test_a_wrong_token_is_refuted_by_a_small_counterexample(mutant, name, text, token):
    result = mutant(name, text, token)
    assert result.verdict == "refuted", result.reason
    assert result.counterexample.replayed
    assert max(map(abs, result.counterexample.parameters.values())) <= 4


@pytest.mark.parametrize(("text", "token", "zero_point"), WRONG_WITH_A_ZERO_POINT)
def test_padding_with_zero_is_wrong_only_with_a_zero_point(mutant, text, token, zero_point):
    assert mutant(STRIDED, text, token, "f32").verdict == "proved"
    result = mutant(STRIDED, text, token, "i8")
    assert result.verdict == "refuted", result.reason
    assert abs(result.counterexample.parameters[zero_point]) == 1


def test_a_fault_only_above_stride_40_is_found_at_41(mutant):
    result = mutant(STRIDED, "tosa.const({0}, [channels", "where(stride[0] > 40, 1, 0)")
    assert result.verdict == "refuted", result.reason
    assert (result.counterexample.kind, result.counterexample.parameters["stride_y"]) == ("value", 41)


@pytest.mark.parametrize(("name", "text", "token"), EQUIVALENT)
def test_an_equivalent_token_is_still_proved(mutant, name, text, token):
    assert mutant(name, text, token).verdict == "proved"
