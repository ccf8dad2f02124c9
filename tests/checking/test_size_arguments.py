"""An `index` argument may give a size."""

import numpy as np
import pytest

from tosa_verify import InputError, check, replay, run, save_counterexample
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


def test_a_run_takes_sizes_from_its_arguments(file):
    inputs = [np.float32(1.5), np.int64(3), np.int64(2)]
    assert run(file(PADDED), inputs)[0].tolist() == [1.5] * 6
    narrow = PADDED.replace("%n: index", "%k: i32").replace(
        "{\n", "{\n%n = arith.index_cast %k : i32 to index\n", 1
    )
    assert run(file(narrow), [inputs[0], np.int32(4), inputs[2]])[0].shape == (7,)
    with pytest.raises(InputError, match="size >= 0"):
        run(file(PADDED), [inputs[0], np.int64(-1), inputs[2]])


def test_a_run_takes_the_size_of_a_buffer_from_an_argument(file):
    text = """func.func @f(%x: f32, %n: index) -> memref<?xf32> {
      %0 = memref.alloc(%n) : memref<?xf32>
      linalg.fill ins(%x : f32) outs(%0 : memref<?xf32>)
      return %0 : memref<?xf32>
    }"""
    assert run(file(text), [np.float32(2), np.int64(3)])[0].tolist() == [2, 2, 2]


def test_a_saved_case_is_replayed_against_another_output(tmp_path, file):
    wrong = FILLED.replace("SIZE", "n + m mod 7 + 1")
    save_counterexample(judged(tmp_path, PADDED, wrong).counterexample, tmp_path / "case")
    assert replay(tmp_path / "case").kind == "shape"
    assert replay(tmp_path / "case", file(wrong)).kind == "shape"
    assert replay(tmp_path / "case", file(FILLED.replace("SIZE", "n + m + 1"))) is None
