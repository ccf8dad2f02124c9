"""Functions that call each other, and private ones, which a pass may fit to their callers."""

import numpy as np
import pytest

from tests.cli.samples import script
from tosa_verify import check, replay, run, save_counterexample
from tosa_verify.checking import backlog
from tosa_verify.results import FINITE_INPUTS, ONE_ZERO

F = "tensor<4xf32>"
UNBOUNDED_CLAMP = "tosa.clamp %x {min_val = 0xFF800000 : f32, max_val = 0x7F800000 : f32}"
DOUBLE, SQUARE = "arith.addi %x, %x : i32", "arith.muli %x, %x : i32"


def verdicts(report):
    return {result.name: result.verdict for result in report}


def function(head, op):
    return f"func.func {head}(%x: i32) -> i32 {{\n%r = {op}\nreturn %r : i32\n}}\n"


def call(name):
    return f"call @{name}(%x) : (i32) -> i32"


def after_a_logarithm(body):
    return f"""
    func.func private @g(%x: {F}) -> {F} {{
      %r = {body} : ({F}) -> {F}
      return %r : {F}
    }}
    func.func @main(%x: {F}) -> {F} {{
      %l = tosa.log %x : ({F}) -> {F}
      %r = call @g(%l) : ({F}) -> {F}
      return %r : {F}
    }}"""


def halving(division, extension, visibility="private"):
    return f"""
    func.func {visibility} @half(%a: i32) -> i32 {{
      %two = arith.constant 2 : i32
      %r = arith.{division} %a, %two : i32
      return %r : i32
    }}
    func.func @main(%x: i8) -> i32 {{
      %wide = arith.{extension} %x : i8 to i32
      %r = call @half(%wide) : (i32) -> i32
      return %r : i32
    }}"""


@pytest.mark.parametrize(
    ("extension", "visibility", "expected"),
    [
        ("extui", "private", {"half": "proved", "main": "proved"}),
        ("extsi", "private", {"half": "unknown", "main": "refuted"}),
        ("extui", "", {"half": "refuted", "main": "unknown"}),
    ],
)
def test_only_a_public_function_refutes(extension, visibility, expected, file):
    before, after = (file(halving(division, extension, visibility)) for division in ("divsi", "divui"))
    report = check(before, after, jobs=1)
    assert verdicts(report) == expected
    if expected["half"] == "proved":
        assert "judged through the public ones" in report["half"].notes[0]
        assert not report["main"].unchanged
    if expected["half"] == "unknown":
        assert report["half"].local_counterexample and not report["half"].counterexample
        assert report["main"].counterexample.replayed


def test_a_fault_behind_a_call_can_be_run_and_replayed_from_the_files_as_they_are(file, tmp_path):
    before, after = (file(halving(division, "extsi")) for division in ("divsi", "divui"))
    assert [int(run(each, [np.array(-4, np.int8)])[0]) for each in (before, after)] == [-2, 2**31 - 2]
    save_counterexample(check(before, after, jobs=1)["main"].counterexample, tmp_path / "case")
    assert replay(tmp_path / "case", after=after) is not None
    assert replay(tmp_path / "case", after=before) is None


@pytest.mark.parametrize("after", ["", "func.func private @g() { return }", function("private @g", SQUARE)])
def test_a_private_function_that_nothing_calls_may_be_dropped_or_gutted(after, file):
    main = function("@main", DOUBLE)
    report = check(file(main + function("private @g", DOUBLE)), file(main + after), jobs=1)
    assert verdicts(report) == {"main": "proved", "g": "proved"}


def test_an_illegal_op_is_not_excused_because_nothing_calls_it(file):
    def reversing(axis):
        return file(f"""{function("@main", DOUBLE)}
        func.func private @g(%x: {F}) -> {F} {{
          %r = tosa.reverse %x {{axis = {axis} : i32}} : ({F}) -> {F}
          return %r : {F}
        }}""")

    assert verdicts(check(reversing(0), reversing(3), jobs=1)) == {"main": "proved", "g": "unknown"}


def test_without_a_public_function_a_fault_is_neither_hidden_nor_refuted(file):
    (result,) = check(file(function("private @g", DOUBLE)), file(function("private @g", SQUARE)), jobs=1)
    assert result.verdict == "unknown" and "no public function" in result.reason
    assert result.local_counterexample.replayed


def test_a_private_function_that_another_dialect_calls_is_not_excused(file):
    rest = function("@main", DOUBLE) + f"ml_program.func @entry(%x: i32) {{\n%r = func.{call('g')}\n}}\n"
    report = check(*(file(rest + function("private @g", op)) for op in (DOUBLE, SQUARE)), jobs=1)
    assert verdicts(report) == {"main": "proved", "g": "unknown"}
    assert "@entry" in report["g"].reason


SCALING = """
func.func private @scale(%x: i32, %k: i32) -> (i32, i32) {
  %r = arith.muli %x, %k : i32
  %s = arith.subi %x, %k : i32
  return %r, %s : i32, i32
}
func.func private @unused(%x: i32) -> i32 {
  %r = arith.addi %x, %x : i32
  return %r : i32
}
func.func @main(%x: i32) -> i32 {
  %three = arith.constant 3 : i32
  %r:2 = call @scale(%x, %three) : (i32, i32) -> (i32, i32)
  return %r#0 : i32
}"""


@pytest.mark.parametrize("each_pass", [False, True])
def test_passes_that_work_across_functions_are_proved(each_pass, file, tool):
    flags = ["--sccp", "--remove-dead-values", "--symbol-dce", "--inline"]
    report = check(file(SCALING), opt=tool("mlir-opt-22"), flags=flags, each_pass=each_pass, jobs=1)
    assert verdicts(report) == dict.fromkeys(["scale", "unused", "main"], "proved")


def test_a_wrongly_inlined_call_is_refuted(file):
    before = function("@main", call("g")) + function("private @g", DOUBLE)
    assert check(file(before), file(function("@main", DOUBLE)), jobs=1).exit_status == 0
    report = check(file(before), file(function("@main", SQUARE)), jobs=1)
    assert verdicts(report) == {"main": "refuted", "g": "unknown"}


def test_an_outlined_function_is_followed(file):
    before, caller = file(function("@main", DOUBLE)), function("@main", call("g"))
    for op, verdict in ((DOUBLE, "proved"), (SQUARE, "refuted")):
        assert verdicts(check(before, file(caller + function("private @g", op)), jobs=1)) == {"main": verdict}


def test_a_callee_that_needs_finite_inputs_does_not_prove_its_caller(file):
    clamp = "tosa.clamp %x {min_val = -3.40282347E+38 : f32, max_val = 3.40282347E+38 : f32}"
    before, after = (file(after_a_logarithm(op)) for op in (clamp, "tosa.identity %x"))
    report = check(before, after, assume_finite=True, jobs=1)
    assert FINITE_INPUTS in report["g"].relies_on
    assert report["main"].verdict in ("unknown", "refuted")


def test_a_callee_that_may_return_the_other_zero_does_not_prove_its_caller(file):
    def inverting(zero):
        return f"""
        func.func private @g(%x: {F}) -> {F} {{
          %z = "tosa.const"() <{{values = dense<{zero}> : {F}}}> : () -> {F}
          %r = tosa.add %x, %z : ({F}, {F}) -> {F}
          return %r : {F}
        }}
        func.func @main(%x: {F}) -> {F} {{
          %y = call @g(%x) : ({F}) -> {F}
          %r = tosa.reciprocal %y : ({F}) -> {F}
          return %r : {F}
        }}"""

    report = check(file(inverting("0.0")), file(inverting("-0.0")), jobs=1)
    assert (report["g"].verdict, report["g"].relies_on) == ("proved", (ONE_ZERO,))
    assert report["main"].verdict == "refuted"


def test_a_caller_relies_on_what_its_callee_does(file):
    def adding(first, second):
        return file(f"""
        func.func private @g(%a: f32, %b: f32, %c: f32) -> f32 {{
          %p = arith.addf %a, {first} : f32
          %r = arith.addf %p, {second} : f32
          return %r : f32
        }}
        func.func @main(%x: f32, %y: f32) -> f32 {{
          %r = call @g(%x, %y, %x) : (f32, f32, f32) -> f32
          return %r : f32
        }}""")

    report = check(adding("%b", "%c"), adding("%c", "%b"), floats="real", jobs=1)
    assert report["main"].verdict == "proved"
    assert set(report["main"].relies_on) == set(report["g"].relies_on) != set()


def test_a_call_may_not_reach_a_namesake_in_another_chunk(file):
    before = after_a_logarithm("tosa.identity %x")
    callee_alone = before[: before.index("func.func @main")]
    report = check(
        file(before), file(f"{callee_alone}\n// -----\n{after_a_logarithm('tosa.abs %x')}"), jobs=1
    )
    assert report["main"].verdict == "unknown"


def test_chunks_that_were_printed_as_numbered_modules_keep_their_own_callees(file):
    first, second = (function("@main", call("g")) + function("private @g", op) for op in (DOUBLE, SQUARE))
    before = file(f"{first}// -----\n{second}")
    assert check(before, file(f"module {{ {first} }} module {{ {second} }}"), jobs=1).exit_status == 0
    report = check(before, file(f"module {{ {first} }} module {{ {first} }}"), jobs=1)
    assert [result.verdict for result in report] == ["proved", "proved", "refuted", "unknown"]


def test_a_repeated_pass_does_not_hide_what_its_first_run_did_to_a_callee(file, tmp_path):
    # The first run is wrong, and the second is right.
    edits = f".replace({UNBOUNDED_CLAMP!r}, 'tosa.identity %x').replace('tosa.abs %x', {UNBOUNDED_CLAMP!r})"
    opt = script(tmp_path / "opt", f"print(sys.stdin.read(){edits})")
    report = check(
        file(after_a_logarithm("tosa.abs %x")), opt=opt, flags=["--x", "--x"], each_pass=True, jobs=1
    )
    assert (report["g"].verdict, report["main"].verdict, report["main"].stage) == (
        "unknown",
        "refuted",
        "--x",
    )


def test_recursion_is_proved_if_it_is_kept_and_is_never_inlined(file):
    def recursing(op):
        body = f"%y = {op}\n%r = call @g(%y) : (i32) -> i32\nreturn %r : i32"
        return file(function("@main", call("g")) + f"func.func private @g(%x: i32) -> i32 {{\n{body}\n}}")

    assert check(recursing(DOUBLE), recursing(DOUBLE), jobs=1).exit_status == 0
    assert check(recursing(DOUBLE), recursing(SQUARE), jobs=1)["main"].verdict == "unknown"


@pytest.fixture
def proved_ops(monkeypatch):
    """How many ops each function that went to the prover had."""
    counts, real = [], backlog._verdicts

    def counting(pairs, **settings):
        counts.extend(len(pair.source.ops) for pair in pairs)
        return real(pairs, **settings)

    monkeypatch.setattr(backlog, "_verdicts", counting)
    return counts


@pytest.mark.parametrize(
    ("visibility", "top", "leaf"), [("private", "refuted", "unknown"), ("", "unknown", "refuted")]
)
def test_a_chain_of_calls_is_proved_at_most_twice_over(visibility, top, leaf, file, proved_ops):
    length = 60
    chain = function("@f0", call("f1"))
    chain += "".join(function(f"{visibility} @f{n}", call(f"f{n + 1}")) for n in range(1, length))
    report = check(
        *(file(chain + function(f"{visibility} @f{length}", op)) for op in (DOUBLE, SQUARE)), jobs=1
    )
    assert [result.verdict for result in report] == [top, *["unknown"] * (length - 1), leaf]
    assert sum(proved_ops) <= 2 * length


def test_calls_that_double_at_each_level_are_not_inlined(file, proved_ops):
    def tree(op):
        twice = "%y = call @f{0}(%x) : (i32) -> i32\n%r = call @f{0}(%y) : (i32) -> i32\nreturn %r : i32"
        levels = [
            f"func.func private @f{n}(%x: i32) -> i32 {{\n{twice.format(n + 1)}\n}}\n" for n in range(40)
        ]
        return file("".join([function("@main", call("f0")), *levels, function("private @f40", op)]))

    result = check(tree(DOUBLE), tree(SQUARE), jobs=1)["main"]
    assert result.verdict == "unknown" and "too large" in result.notes[0]
    assert max(proved_ops) == 2


def test_inlining_does_not_lose_the_unused_values(file):
    def program(unused):
        return file(function("@main", f"{call('g')}\n%u = {unused}") + function("private @g", DOUBLE))

    assert check(program(DOUBLE), program(SQUARE), keep_unused=True, jobs=1)["main"].verdict == "unknown"
