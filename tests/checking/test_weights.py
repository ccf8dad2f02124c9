"""Models that were printed without their constants."""

import pytest

from tests.cli.samples import script
from tosa_verify import check
from tosa_verify.checking.weights import naming_elided

T = "tensor<4xi32>"
ELIDED = f'"tosa.const"() <{{values = dense_resource<__elided__> : {T}}}> : () -> {T}'
MODEL = f"""func.func @f(%x: {T}) -> {T} {{
  %a = {ELIDED}
  %b = {ELIDED}
  %s = tosa.bitwise_xor %x, %a : ({T}, {T}) -> {T}
  %t = tosa.identity %s : ({T}) -> {T}
  %r = tosa.bitwise_and %t, %b : ({T}, {T}) -> {T}
  return %r : {T}
}}"""


def test_a_file_is_proved_against_itself_for_any_weights(file):
    path = file(MODEL)
    (result,) = check(path, path.parent / ".." / path.parent.name / path.name, jobs=1)
    assert result.verdict == "proved"
    assert "for any values" in result.notes[0]


def test_two_files_cannot_show_that_their_weights_are_the_same(checked):
    result = checked(MODEL, MODEL)
    assert result.verdict == "unsupported"
    assert "--mlir-elide-elementsattrs-if-larger" in result.reason
    assert "--opt" in result.reason


def test_weights_are_followed_through_a_real_compiler(file, tool):
    (result,) = check(file(MODEL), opt=tool("mlir-opt-22"), flags=["--cse", "--tosa-to-arith"], jobs=1)
    assert (result.verdict, result.unchanged) == ("proved", False)


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        (("%x, %a", "%a, %x"), "proved"),
        (("%t, %b", "%t, %a"), "unknown"),
        (("weights_1", "weights_0"), "unknown"),
        (("weights_1", "__elided__"), "unsupported"),
        (("weights_1", "another"), "unsupported"),
        (("tosa.identity %s", "tosa.reverse %s {axis = 3 : i32}"), "refuted"),
    ],
)
def test_only_what_holds_for_any_weights_is_claimed(file, tmp_path, edit, verdict):
    opt = script(tmp_path / "opt", f"print(sys.stdin.read().replace{edit})")
    (result,) = check(file(MODEL), opt=opt, jobs=1)
    assert result.verdict == verdict
    assert (result.counterexample is not None, result.local_counterexample) == (verdict == "refuted", None)


def test_a_name_is_new_and_only_constants_get_one():
    kept = 'dense_resource<weights_0> "dense_resource<__elided__>" // dense_resource<__elided__>\n'
    assert naming_elided(kept + "dense_resource<__elided__>") == kept + "dense_resource<weights__0>"
