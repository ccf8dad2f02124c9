"""Each `fastmath` flag is a freedom of the source's op, and a choice that the target must be right for."""

import itertools

import numpy as np
import pytest

from tests.mlir.helpers import only_graph, opt, structure
from tosa_verify import check
from tosa_verify.dialects.arith.rewrites import allowed_rewrites
from tosa_verify.executor import execute
from tosa_verify.ir import Spec
from tosa_verify.mlir import write


def function(body, flags="none"):
    """`body` has ops on f32 between semicolons. A `!` stands for the flags."""
    ops = [op if ":" in op else f"{op} : f32" for op in body.replace("!", f"fastmath<{flags}>").split("; ")]
    lines = "".join(f"%{number} = {op}\n" for number, op in enumerate(ops))
    return f"func.func @f(%a: f32, %b: f32, %c: f32) -> f32 {{\n{lines}return %{len(ops) - 1} : f32\n}}"


def outcome(tmp_path, before, after, **options):
    (tmp_path / "before").write_text(before)
    (tmp_path / "after").write_text(after)
    return check(tmp_path / "before", tmp_path / "after", jobs=1, **options)[0]


MULTIPLY_ADD = "arith.mulf %a, %b !; arith.addf %0, %c !"
SUBTRACT_PRODUCT = "arith.mulf %a, %b !; arith.subf %c, %0 !"
ROUND_TRIP = "arith.truncf %a ! : f32 to f16; arith.extf %0 ! : f16 to f32"
QUOTIENT = "arith.divf %a, %b !"
SUM = "arith.addf %a, %b !; arith.addf %0, %c !"
PLUS_ZERO = "arith.constant 0.0; arith.addf %a, %0; arith.divf %b, %1 !"

# A flag, a program, what it may become only with that flag, and what it may not become even then.
REWRITES = [
    ("contract", MULTIPLY_ADD, "math.fma %a, %b, %c !", "math.fma %a, %c, %b !"),
    ("contract", SUBTRACT_PRODUCT, "arith.negf %a; math.fma %0, %b, %c", "arith.negf %c; math.fma %a, %b, %0"),
    ("contract", ROUND_TRIP, "arith.maximumf %a, %a", "math.absf %a"),
    ("arcp", QUOTIENT, "arith.constant 1.0; arith.divf %0, %b !; arith.mulf %a, %1 !", "arith.mulf %a, %b !"),
    ("reassoc", SUM, "arith.addf %b, %c !; arith.addf %a, %0 !", "arith.addf %b, %b !; arith.addf %a, %0 !"),
    ("reassoc", SUM, "arith.addf %a, %c !; arith.addf %b, %0 !", "arith.subf %a, %c !; arith.addf %b, %0 !"),
]  # fmt: skip


@pytest.mark.parametrize(("flag", "before", "right", "wrong"), REWRITES)
def test_a_flag_allows_its_rewrite_and_no_fault(tmp_path, flag, before, right, wrong):
    flagged, plain = function(before, flag), function(before)
    assert outcome(tmp_path, flagged, function(right, flag)).verdict == "proved"
    assert outcome(tmp_path, flagged, function(wrong, flag)).verdict == "refuted"
    assert outcome(tmp_path, plain, function(right)).verdict == "refuted"


@pytest.mark.parametrize(
    ("flag", "body"),
    [
        ("contract", MULTIPLY_ADD),
        ("contract", ROUND_TRIP),
        ("arcp", QUOTIENT),
        ("reassoc", SUM),
        ("nsz", PLUS_ZERO),
    ],
)
def test_a_flag_may_be_dropped_but_not_added(tmp_path, flag, body):
    flagged, plain = function(body, flag), function(body)
    assert outcome(tmp_path, flagged, plain).verdict == "proved"
    assert f"fastmath<{flag}>" in outcome(tmp_path, plain, flagged).counterexample.message


def test_an_approximate_function_is_neither_trusted_nor_accused(tmp_path):
    approximate, exact = function("math.exp %a !", "afn"), function("math.exp %a")
    series = function("arith.constant 1.0; arith.addf %0, %a")
    assert outcome(tmp_path, approximate, exact).verdict == "proved"
    assert outcome(tmp_path, exact, approximate).verdict == "unknown"
    assert outcome(tmp_path, approximate, series).verdict == "unknown"
    assert outcome(tmp_path, exact, series).verdict == "refuted"


def test_each_op_of_a_rewritten_expression_needs_the_flag(tmp_path):
    one_flag = function("arith.mulf %a, %b; arith.addf %0, %c !", "contract")
    for after in ("math.fma %a, %b, %c", MULTIPLY_ADD):
        assert outcome(tmp_path, one_flag, function(after, "contract")).verdict != "proved"


def test_a_flagged_op_may_stay_while_others_change(tmp_path):
    before = function("arith.negf %a; arith.negf %0; arith.addf %1, %b !", "fast")
    assert outcome(tmp_path, before, function("arith.addf %a, %b !", "fast")).verdict == "proved"


def test_only_nnan_lets_an_operand_cancel(tmp_path):
    before, after = "arith.subf %a, %a !; arith.addf %0, %b !", function("arith.maximumf %b, %b")
    assert outcome(tmp_path, function(before, "reassoc,nnan"), after).verdict == "proved"
    assert outcome(tmp_path, function(before, "reassoc"), after).verdict != "proved"


def test_other_algebra_is_proved_only_over_the_reals(tmp_path):
    before = function("arith.mulf %a, %c !; arith.mulf %b, %c !; arith.addf %0, %1 !", "reassoc,arcp")
    after = function("arith.addf %a, %b !; arith.mulf %0, %c !", "reassoc,arcp")
    result = outcome(tmp_path, before, after)
    assert result.verdict == "unknown" and "fastmath<arcp,reassoc>" in result.reason
    assert outcome(tmp_path, before, after, floats="real").verdict == "proved"


@pytest.mark.parametrize("narrow", ["f4E2M1FN", "f6E3M2FN", "f8E8M0FNU"])
def test_contract_may_skip_a_narrow_float(tmp_path, narrow):
    body, skipped = ROUND_TRIP.replace("f16", narrow), function("arith.maximumf %a, %a")
    flagged, plain = function(body, "contract"), function(body)
    assert outcome(tmp_path, flagged, skipped).verdict == "proved"
    assert outcome(tmp_path, flagged, plain).verdict == "proved"
    assert outcome(tmp_path, plain, skipped).verdict == "refuted"
    added = outcome(tmp_path, plain, flagged)
    assert added.verdict == "unsupported" and "fastmath<contract>" in added.reason


def test_one_op_may_lose_flags_that_another_keeps(tmp_path):
    before = function(SUM, "fast")
    for flags in ("none", "reassoc", "nnan,nsz"):
        after = function(SUM.replace("!", f"fastmath<{flags}>", 1), "fast")
        assert outcome(tmp_path, before, after).verdict == "proved"


def test_llvm_may_fold_and_commute_flagged_ops(tmp_path, tool):
    before = function(
        "arith.constant 1.0; arith.addf %0, %0 !; arith.mulf %a, %0 !; arith.mulf %1, %2 !; arith.addf %3, %b !",
        "fast",
    )
    after = opt(tool("mlir-opt-22"), before, "--canonicalize")
    assert after.count("fastmath<fast>") == 2
    assert outcome(tmp_path, before, after).verdict == "proved"


def test_a_flagged_reduction_may_become_a_loop_with_the_same_flags(tmp_path, tool):
    before = """func.func @f(%x: tensor<99xf32>, %start: tensor<f32>) -> tensor<f32> {
      %sum = linalg.reduce ins(%x : tensor<99xf32>) outs(%start : tensor<f32>) dimensions = [0]
        (%term: f32, %total: f32) {
          %next = arith.addf %term, %total fastmath<reassoc> : f32
          linalg.yield %next : f32
        }
      return %sum : tensor<f32>
    }"""
    loop = opt(tool("mlir-opt-22"), before, "--one-shot-bufferize", "--convert-linalg-to-loops")
    assert outcome(tmp_path, before, loop).verdict == "proved"
    assert outcome(tmp_path, before, loop.replace("addf", "subf")).verdict == "refuted"
    assert outcome(tmp_path, before, loop.replace("<reassoc>", "<contract>")).verdict == "unknown"


def test_nsz_frees_only_the_sign_of_a_zero(tmp_path):
    before = "arith.constant 0.0; arith.mulf %a, %0 !; arith.divf %b, %1"
    after = function("arith.constant 0.0; arith.divf %b, %0")
    assert outcome(tmp_path, function(before, "nnan,nsz"), after).verdict == "proved"
    assert outcome(tmp_path, function(before, "nnan"), after).verdict == "refuted"
    assert outcome(tmp_path, function(before, "nsz"), after).verdict == "refuted"


def test_a_comparison_of_a_regrouped_sum_is_not_accused(tmp_path):
    choice = "; arith.cmpf ogt, %1, %a : f32; arith.select %2, %a, %b"
    before, after = SUM + choice, "arith.addf %a, %c !; arith.addf %0, %b !" + choice
    assert outcome(tmp_path, function(before, "reassoc"), function(after, "reassoc")).verdict != "refuted"


@pytest.mark.parametrize("body", [MULTIPLY_ADD, SUBTRACT_PRODUCT, ROUND_TRIP, QUOTIENT, SUM])
def test_a_rewrite_changes_nothing_where_no_op_rounds(body):
    graph = only_graph(function(body, "fast"))
    rewrites = allowed_rewrites(graph).values()
    assert rewrites
    for numbers in itertools.permutations((0.5, -4.0, 16.0)):
        inputs = [np.array(number, np.float32) for number in numbers]
        assert all(execute(each, inputs, Spec()) == execute(graph, inputs, Spec()) for each in rewrites)


@pytest.mark.parametrize("flags", ["fast", "nsz,reassoc", "afn,contract,arcp"])
def test_llvm_reads_the_flags_as_they_are_read_and_written_here(tool, flags):
    text, program = function(SUM, flags), tool("mlir-opt-22")
    graph = only_graph(text)
    for again in (opt(program, text, "--mlir-print-op-generic"), opt(program, write(graph))):
        assert structure(only_graph(again)) == structure(graph)
