"""Wrong rewrites that a careless prover would pass. Each `after` file starts with its verdict and why."""

import re
from pathlib import Path

import pytest

from tosa_verify import check
from tosa_verify.results import FINITE_INPUTS, SMALL_SIZES, UNWRITTEN, ZERO_SUM

TRAPS = sorted((Path(__file__).parents[1] / "data/traps").glob("*.after.mlir"))
F = "tensor<4xf32>"


@pytest.mark.parametrize("after", TRAPS, ids=lambda path: path.name.removesuffix(".after.mlir"))
def test_a_trap_is_not_proved(after):
    before = Path(str(after).replace(".after.", ".before."))
    report = check(before, after, jobs=1)
    result = report[before.read_text().count("func.func @") - 1]  # other symbols follow the functions
    assert result.verdict == re.match(r"// (\w+):", after.read_text())[1] != "proved"
    assert "internal error" not in (result.reason or "")


def test_a_slice_may_be_empty_but_its_size_not_negative(file):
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
    assert check(plain, sliced)["main"].counterexample.parameters == {"arg0.dim0": 0}
    assert check(sliced, plain)["main"].verdict == "proved"


def test_an_assertion_keeps_its_place_among_effects(file):
    def ordered(*ops):
        body = "\n".join(ops)
        return file(f"func.func private @launch()\nfunc.func @main(%c: i1) {{\n{body}\nreturn\n}}")

    ops = 'cf.assert %c, "no"', "func.call @launch() : () -> ()"
    assert check(ordered(*ops), ordered(*ops))["main"].verdict == "proved"
    assert check(ordered(*ops), ordered(*ops[::-1]))["main"].verdict == "unsupported"


def test_a_slice_whose_size_is_an_argument_may_be_empty(checked):
    def reading(result):
        return f"""func.func @main(%x: {F}, %n: index) -> i1 {{
          %zero = arith.constant 0 : index
          %part = tensor.extract_slice %x[0] [%n] [1] : {F} to tensor<?xf32>
          %size = tensor.dim %part, %zero : tensor<?xf32>
          %r = {result}
          return %r : i1
        }}"""

    result = checked(reading("arith.cmpi ne, %size, %zero : index"), reading("arith.constant true"))
    assert result.verdict == "refuted"


def test_sizes_that_the_sources_own_conditions_took_as_small_are_reported(checked):
    def returning(result):
        return f"""func.func @main(%x: tensor<?xi8>) -> index {{
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %large = arith.constant {2**33} : index
          %size = tensor.dim %x, %zero : tensor<?xi8>
          %product = arith.muli %size, %large : index
          %ok = arith.cmpi eq, %product, %large : index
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


@pytest.mark.parametrize("name", ["local-bound-dropped", "local-bound-dropped-while-reindexed"])
def test_a_local_bound_may_be_kept_or_added(checked, name):
    tight, loose = ((TRAPS[0].parent / f"{name}.{side}.mlir").read_text() for side in ("before", "after"))
    assert "keeps its local_bound" in checked(tight, loose).reason
    assert checked(tight, loose.replace("acc_type", "local_bound = true, acc_type")).verdict == "proved"
    assert checked(loose, tight).verdict == "proved"


def test_an_empty_tensor_that_is_returned_may_be_overwritten(checked):
    """LLVM's bufferisation does this: it adds in the very buffer that it returns for the empty tensor."""

    def returning(first):
        return f"""func.func @main(%x: {F}) -> ({F}, {F}) {{
          %empty = tensor.empty() : {F}
          %sum = arith.addf %empty, %x : {F}
          %zeros = arith.constant dense<0.0> : {F}
          return {first}, %sum : {F}, {F}
        }}"""

    result = checked(returning("%empty"), returning("%zeros"))
    assert (result.verdict, result.relies_on) == ("proved", (UNWRITTEN,))
    assert checked(returning("%zeros"), returning("%empty")).verdict == "refuted"


def test_an_open_zero_sign_in_a_linalg_sum_is_a_reliance(file):
    """At `x = s = -0` the source divides by +0, and the target may divide by -0."""

    def inverse_of_a_sum(flags):
        return file(f"""
        func.func @main(%x: tensor<100xf32>, %s: tensor<f32>, %w: f32) -> f32 {{
          %zero = arith.constant 0.0 : f32
          %sum = linalg.reduce ins(%x : tensor<100xf32>) outs(%s : tensor<f32>) dimensions = [0] (%a: f32, %b: f32) {{
            %term = arith.addf %a, %zero {flags} : f32
            %next = arith.addf %b, %term : f32
            linalg.yield %next : f32
          }}
          %total = tensor.extract %sum[] : tensor<f32>
          %r = arith.divf %w, %total : f32
          return %r : f32
        }}""")

    result = check(inverse_of_a_sum(""), inverse_of_a_sum("fastmath<nsz>"), jobs=1)["main"]
    assert (result.verdict, result.relies_on) == ("proved", (ZERO_SUM,))
