"""An `index` argument may give a size."""

from tosa_verify import check
from tosa_verify.results import SIZE_ARGUMENTS

PADDED = """func.func @f(%x: f32, %n: index, %m: index) -> tensor<?xf32> {
  %0 = tensor.splat %x[%n] : tensor<?xf32>
  %1 = tensor.pad %0 low[%m] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}"""
FILLED = """func.func @f(%x: f32, %n: index, %m: index) -> tensor<?xf32> {
  %size = affine.apply affine_map<()[n, m] -> (SIZE)>()[%n, %m]
  %0 = tensor.splat %x[%size] : tensor<?xf32>
  return %0 : tensor<?xf32>
}"""


def judged(tmp_path, before, after):
    for name, text in (("before", before), ("after", after)):
        (tmp_path / name).write_text(text)
    return check(tmp_path / "before", tmp_path / "after", jobs=1)[0]


def test_a_right_size_is_proved_for_bounded_arguments(tmp_path):
    result = judged(tmp_path, PADDED, FILLED.replace("SIZE", "n + m + 1"))
    assert result.verdict == "proved"
    assert SIZE_ARGUMENTS in result.relies_on


def test_a_wrong_size_is_refuted_with_arguments_that_show_it(tmp_path):
    after = FILLED.replace("SIZE", "n + m mod 7 + 1")
    found = judged(tmp_path, PADDED, after).counterexample
    assert found.parameters == {"arg1": 0, "arg2": 7}
    assert [each.array().item() for each in found.reproducer.inputs[1:]] == [0, 7]


def test_an_ill_typed_constant_gets_the_verdict_of_its_function(tmp_path):
    head, tail = (
        "func.func @f(%x: tensor<?xi8>) -> tensor<?xi8> {\n",
        " : tensor<?xi8>\nreturn %0 : tensor<?xi8>\n}",
    )
    result = judged(
        tmp_path, f"{head}%0 = arith.xori %x, %x{tail}", f"{head}%0 = arith.constant dense<0>{tail}"
    )
    assert (result.name, result.verdict) == ("f", "refuted")
    assert "static shape" in result.counterexample.message


def test_a_size_that_is_first_used_after_an_assertion_is_proved_and_refuted(tmp_path):
    def asserting(text):
        return text.replace(
            "%m: index) -> tensor<?xf32> {", '%m: index, %c: i1) -> tensor<?xf32> {\ncf.assert %c, "c"'
        )

    for size, verdict in (("n + m + 1", "proved"), ("n + m", "refuted")):
        assert judged(tmp_path, asserting(PADDED), asserting(FILLED.replace("SIZE", size))).verdict == verdict
