"""A fault in the text of a compiler's output is reported under the name of its function."""

import sys

import pytest

from tosa_verify import InputError, check, replay, save_counterexample

RIGHT = """func.func @f(%x: tensor<2xi8>, %y: i8) -> tensor<2xi8> {
  %0 = arith.constant dense<[1, 2]> : tensor<2xi8>
  %1 = linalg.map ins(%x : tensor<2xi8>) outs(%0 : tensor<2xi8>) (%a: i8, %b: i8) {
    %2 = arith.addi %a, %y : i8
    linalg.yield %2 : i8
  }
  return %1 : tensor<2xi8>
}
func.func @g(%x: i8) -> i8 {
  return %x : i8
}
"""
GENERIC = """"func.func"() <{function_type = (i8) -> i8, sym_name = "g"}> ({
^bb0(%x: i16):
  "func.return"(%x) : (i16) -> ()
}) : () -> ()"""


@pytest.mark.parametrize(
    ("old", "new", "op", "line", "words"),
    [
        ("%y : i8", "%y : i16", "arith.addi", 4, "%a is used as i16"),
        ("return %1 : tensor<2xi8>", "return %1 : tensor<?xi8>", "func.return", 7, "%1 is used as"),
        ("[1, 2]", "[1, 2, 3]", "arith.constant", 2, "does not have the shape"),
        ("[1, 2]", "300", "arith.constant", 2, "out of range"),
        ("%2 : i8\n", "%2 : i8, i8\n", "linalg.yield", 5, "1 operands, but 2 types"),
    ],
)
def test_an_ill_typed_function_is_refuted_and_the_next_is_checked(file, old, new, op, line, words):
    wrong = file(RIGHT.replace(old, new))
    first, second = check(file(RIGHT), wrong, jobs=1)
    assert [(r.name, r.verdict) for r in (first, second)] == [("f", "refuted"), ("g", "proved")]
    found = first.counterexample
    assert (found.op, found.location.line) == (op, line) and words in found.message
    with pytest.raises(InputError, match=words):  # in the source, it is the user's mistake
        check(wrong, file(RIGHT), jobs=1)


def test_arguments_that_contradict_the_signature_are_refuted(checked, file, tmp_path):
    source = RIGHT[RIGHT.index("func.func @g") :]
    found = checked(source, GENERIC).counterexample
    assert "the arguments of this function" in found.message
    save_counterexample(found, tmp_path / "case")
    assert replay(tmp_path / "case", file(GENERIC)).kind == "illegal"
    assert replay(tmp_path / "case", file(source)) is None


def test_two_spellings_of_a_type_accuse_nobody(checked):
    text = "func.func @f(%x: memref<2xf32, strided<[1]>>) {\n  memref.dealloc %x : memref<2xf32, TYPE>\n  return\n}"
    with pytest.raises(InputError, match="is used as"):
        checked(text.replace("TYPE", "strided<[1]>"), text.replace("TYPE", "affine_map<(d0) -> (d0)>"))


def test_the_functions_of_an_unreadable_chunk_keep_their_names(file):
    other = "\n// -----\nfunc.func @h() {\n  return\n}"
    report = check(file(RIGHT + other), file(RIGHT.replace("%a, %y", "%a, %z") + other), jobs=1)
    assert [(r.name, r.verdict) for r in report] == [("f", "invalid"), ("g", "invalid"), ("h", "proved")]
    assert "%z is not defined" in report[0].reason


@pytest.mark.parametrize(
    ("new", "verdicts"), [("%a, %x", ["refuted", "proved"]), ("%a, %z", ["unknown", "unknown"])]
)
def test_what_a_compiler_prints_is_never_an_error_of_the_user(file, tmp_path, new, verdicts):
    compiler = tmp_path / "compiler"
    compiler.write_text(
        f"#!{sys.executable}\nimport sys\nprint(sys.stdin.read().replace('%a, %y', {new!r}))\n"
    )
    compiler.chmod(0o755)
    report = check(file(RIGHT), opt=compiler, flags=["--rewrite"], jobs=1)
    assert [(r.name, r.verdict) for r in report] == list(zip("fg", verdicts, strict=True))
