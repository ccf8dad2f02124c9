"""Wrong rewrites that a careless prover would pass. Each `after` file starts with its verdict and why."""

import re
from pathlib import Path

import pytest

from tests.cli.samples import script
from tosa_verify import check
from tosa_verify.results import FINITE_INPUTS, NO_EMPTY_TENSORS, NO_OVERFLOW, ONE_ZERO, SMALL_SIZES

TRAPS = sorted((Path(__file__).parents[1] / "data/traps").glob("*.after.mlir"))
F = "tensor<4xf32>"
UNBOUNDED_CLAMP = "tosa.clamp %x {min_val = 0xFF800000 : f32, max_val = 0x7F800000 : f32}"


@pytest.mark.parametrize("after", TRAPS, ids=lambda path: path.name.removesuffix(".after.mlir"))
def test_a_trap_is_not_proved(after):
    before = Path(str(after).replace(".after.", ".before."))
    report = check(before, after, jobs=1)
    assert len(report) == before.read_text().count("func.func @")
    result = report[-1]
    assert result.verdict == re.match(r"// (\w+):", after.read_text())[1] != "proved"
    assert "internal error" not in (result.reason or "")


def calling(body):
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


def clamping(bound):
    return calling(f"tosa.clamp %x {{min_val = -{bound} : f32, max_val = {bound} : f32}}")


def test_a_callee_that_needs_finite_inputs_does_not_prove_its_caller(file):
    report = check(file(clamping("3.40282347E+38")), file(calling("tosa.identity %x")), assume_finite=True)
    assert FINITE_INPUTS in report["g"].relies_on
    assert report["main"].verdict == "unknown"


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
    assert report["main"].verdict == "unknown"
    assert "sign of a zero" in report["main"].reason


def test_a_caller_relies_on_what_its_callee_does(file):
    def summing(first, last):
        kind = "tensor<4xi32>"
        return f"""
        func.func private @g(%x: {kind}) -> tensor<1xi32> {{
          %y = tosa.abs %x : ({kind}) -> {kind}
          %a = tosa.reduce_sum %x {{axis = 0 : i32}} : ({kind}) -> tensor<1xi32>
          %b = tosa.reduce_sum %y {{axis = 0 : i32}} : ({kind}) -> tensor<1xi32>
          %c = tosa.add %x, %y : ({kind}, {kind}) -> {kind}
          %r = {first} : {last} -> tensor<1xi32>
          return %r : tensor<1xi32>
        }}
        func.func @main(%x: {kind}) -> tensor<1xi32> {{
          %r = call @g(%x) : ({kind}) -> tensor<1xi32>
          return %r : tensor<1xi32>
        }}"""

    before = summing("tosa.add %a, %b", "(tensor<1xi32>, tensor<1xi32>)")
    after = summing("tosa.reduce_sum %c {axis = 0 : i32}", "(tensor<4xi32>)")
    report = check(file(before), file(after), jobs=1)
    assert (report["main"].verdict, report["main"].relies_on) == ("proved", (NO_OVERFLOW,))


def test_a_call_may_not_reach_a_namesake_in_another_chunk(file):
    before = calling("tosa.identity %x")
    callee_alone = before[: before.index("func.func @main")]
    report = check(file(before), file(f"{callee_alone}\n// -----\n{calling('tosa.abs %x')}"), jobs=1)
    assert report["main"].verdict == "unknown"


def test_a_repeated_pass_does_not_hide_what_its_first_run_did_to_a_callee(file, tmp_path):
    # The first run is wrong, and the second is right.
    edits = f".replace({UNBOUNDED_CLAMP!r}, 'tosa.identity %x').replace('tosa.abs %x', {UNBOUNDED_CLAMP!r})"
    opt = script(tmp_path / "opt", f"print(sys.stdin.read(){edits})")
    report = check(file(calling("tosa.abs %x")), opt=opt, flags=["--x", "--x"], each_pass=True, jobs=1)
    assert (report["g"].verdict, report["main"].verdict) == ("refuted", "unknown")


def test_an_empty_slice_is_no_fault_and_a_proof_says_that_it_left_one_out(file):
    def slicing(body):
        return f"""
        func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %d = tensor.dim %x, %c0 : tensor<?xf32>
          %n = arith.subi %d, %c1 : index
          {body}
          return %x : tensor<?xf32>
        }}"""

    plain = file(slicing(""))
    sliced = file(slicing("%s = tensor.extract_slice %x[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>"))
    assert check(plain, sliced)["main"].verdict == "unknown"
    assert NO_EMPTY_TENSORS in check(sliced, plain)["main"].relies_on


def test_an_assertion_keeps_its_place_among_effects(file):
    def ordered(*ops):
        body = "\n".join(ops)
        return file(f"func.func private @launch()\nfunc.func @main(%c: i1) {{\n{body}\nreturn\n}}")

    ops = 'cf.assert %c, "no"', "func.call @launch() : () -> ()"
    assert check(ordered(*ops), ordered(*ops))["main"].verdict == "proved"
    assert check(ordered(*ops), ordered(*ops[::-1]))["main"].verdict == "unsupported"


def test_a_dynamic_result_of_an_op_without_a_model_is_taken_as_not_empty_openly(checked):
    def reading(result):
        return f"""func.func @main(%x: {F}, %n: index) -> i1 {{
          %zero = arith.constant 0 : index
          %part = tensor.extract_slice %x[0] [%n] [1] : {F} to tensor<?xf32>
          %size = tensor.dim %part, %zero : tensor<?xf32>
          %r = {result}
          return %r : i1
        }}"""

    result = checked(reading("arith.cmpi ne, %size, %zero : index"), reading("arith.constant true"))
    assert result.verdict == "proved" and NO_EMPTY_TENSORS in result.relies_on


def test_a_caller_that_may_pass_an_empty_tensor_says_so(file):
    text = """func.func private @g(%x: tensor<?xf32>) { return }
    func.func @main(%n: index) {
      %e = tensor.empty(%n) : tensor<?xf32>
      call @g(%e) : (tensor<?xf32>) -> ()
      return
    }"""
    assert NO_EMPTY_TENSORS in check(file(text), file(text))["main"].relies_on


def test_sizes_that_the_sources_own_conditions_took_as_small_are_reported(checked):
    def returning(result):
        return f"""func.func @main(%x: tensor<?xi8>) -> index {{
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %large = arith.constant {2**33} : index
          %size = tensor.dim %x, %zero : tensor<?xi8>
          %product = arith.muli %size, %large : index
          %ok = arith.cmpi sle, %product, %large : index
          cf.assert %ok, "one element, unless the product wraps"
          return {result} : index
        }}"""

    result = checked(returning("%size"), returning("%one"))
    assert (result.verdict, result.relies_on) == ("proved", (SMALL_SIZES,))


def test_finite_floats_are_reported_if_only_the_target_has_any(checked):
    kept = "func.func @main(%x: i32) -> i32 { return %x : i32 }"
    guarded = """func.func @main(%x: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %half = arith.sitofp %x : i32 to f16
      %nothing = arith.subf %half, %half : f16
      %overflows = arith.cmpf uno, %nothing, %nothing : f16
      %r = arith.select %overflows, %zero, %x : i32
      return %r : i32
    }"""
    assert checked(kept, guarded).verdict == "refuted"
    assert checked(kept, guarded, assume_finite=True).relies_on == (FINITE_INPUTS,)
