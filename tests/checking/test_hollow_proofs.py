"""Proofs that guard nothing: the function is unchanged, or it returns nothing."""

import pytest

from tests.cli.samples import reversing, script
from tosa_verify import check
from tosa_verify.report.text import to_text

T = "tensor<2x3xi32>"


def discarding(*ops):
    lines = [f"  {op} : ({', '.join([T] * op.split('=')[-1].count('%'))}) -> {T}" for op in ops]
    return "\n".join([f"func.func @f(%x: {T}, %y: {T}) {{", *lines, "  return", "}", ""])


def replacing(folder, old, new):
    return script(folder / "opt", f"print(sys.stdin.read().replace({old!r}, {new!r}))")


def test_an_unchanged_function_says_so_and_fails_on_request(file):
    before, renamed = file(reversing(0)), file("\n" + reversing(0).replace("%0", "%other"))
    report = check(before, renamed)
    assert (report[0].verdict, report[0].unchanged, report[0].returns_nothing) == ("proved", True, False)
    assert "(unchanged)" in to_text(report) and to_text(report).endswith("unchanged: 1")
    report = check(before, renamed, fail_unchanged=True)
    assert (report[0].verdict, report.exit_status, report[0].location.line) == ("vacuous", 2, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tosa.add %x, %y", "tosa.add %y, %x"),
        ("tosa.add", "tosa.bitwise_or"),
        ("dense<[[1, 2, 3]", "dense<[[1, 2, 4]"),
    ],
)
def test_any_change_counts(old, new, checked):
    constant = f'  %c = "tosa.const"() {{values = dense<[[1, 2, 3], [4, 5, 6]]> : {T}}} : () -> {T}\n  return'
    text = discarding("%0 = tosa.add %x, %y").replace("  return", constant)
    assert checked(text, text).unchanged
    result = checked(text, text.replace(old, new), fail_unchanged=True)
    assert (result.verdict, result.unchanged, result.returns_nothing) == ("proved", False, True)


def test_an_unused_op_may_not_overflow_where_the_source_does_not(checked):
    assert (
        checked(discarding("%0 = tosa.add %x, %y"), discarding("%0 = tosa.sub %x, %y")).verdict == "refuted"
    )


def test_a_pipeline_is_unchanged_only_if_every_pass_is(file, tmp_path):
    edit = (
        "text = sys.stdin.read()\nprint(text.replace('%x, %y :', '%y, %x :') if '--b' in sys.argv else text)"
    )
    options = {"opt": script(tmp_path / "opt", edit), "each_pass": True, "fail_unchanged": True}
    source = file(discarding("%0 = tosa.add %x, %y"))
    assert check(source, flags=["--a", "--b", "--c"], **options)[0].verdict == "proved"
    assert check(source, flags=["--a", "--c"], **options)[0].verdict == "vacuous"


@pytest.mark.parametrize("op", ["%0 = tosa.maximum %x, %y", "tosa.maximum %x, %y"])
def test_a_compiler_is_held_to_unused_values(op, file, tmp_path):
    source = file(discarding("%1 = tosa.bitwise_not %x", op))
    wrong = {"opt": replacing(tmp_path, "maximum", "minimum"), "flags": ["--x"]}
    assert check(source, **wrong)[0].verdict == "proved"
    (result,) = check(source, **wrong, keep_unused=True)
    assert (result.verdict, result.counterexample.output) == ("refuted", 1)
    assert f"result 1 is the unused value of tosa.maximum at {source}:3" in result.notes[0]
    right = replacing(tmp_path, "maximum %x, %y", "maximum %y, %x")
    (result,) = check(source, opt=right, flags=["--x"], keep_unused=True)
    assert (result.verdict, result.returns_nothing, result.unchanged) == ("proved", False, False)


def test_a_compiler_that_drops_the_keeping_op_is_not_accused(file, tmp_path):
    opt = replacing(tmp_path, '"tosa_verify.keep"', "return //")
    text = discarding("%0 = tosa.abs %x")
    assert check(file(text), opt=opt, flags=["--x"], keep_unused=True)[0].verdict == "unknown"


@pytest.mark.parametrize("llvm", [19, 22])
def test_a_real_compiler_keeps_and_lowers_unused_values(llvm, file, tool):
    source = file("// -----\n".join([discarding("%0 = tosa.maximum %x, %y", "%1 = tosa.sub %x, %y")] * 2))
    flags = ["--pass-pipeline=builtin.module(func.func(canonicalize,tosa-to-linalg,canonicalize))"]
    report = check(source, opt=tool(f"mlir-opt-{llvm}"), flags=flags, keep_unused=True, each_pass=True)
    assert [(result.verdict, result.returns_nothing) for result in report] == [("proved", False)] * 2


def test_between_two_files_unused_values_can_prove_but_never_refute(checked):
    ops = ["%0 = tosa.maximum %x, %y", "%1 = tosa.minimum %x, %y"]
    before = discarding(*ops)
    right = checked(before, before.replace("%x, %y :", "%y, %x :"), keep_unused=True)
    assert (right.verdict, right.returns_nothing, right.notes) == ("proved", False, ())
    for after in (discarding(*ops[::-1]), discarding(ops[1])):
        result = checked(before, after, keep_unused=True)
        assert (result.verdict, result.counterexample) == ("unknown", None) and "--opt" in result.reason
    deleted = checked(before, discarding(), keep_unused=True)
    assert (deleted.verdict, deleted.returns_nothing) == ("proved", True)
    assert deleted.notes[0].endswith("not compared: 2")
