"""A report accuses no correct code, and says all that stands in a proof's way."""

from pathlib import Path

import numpy as np
import pytest

from tests.checking.test_meaning import F, const, function, op
from tests.checking.test_networks import WHOLE
from tests.checking.test_real_compilers import compiled
from tosa_verify import check, run
from tosa_verify.report.text import to_text
from tosa_verify.results import Report

INNOCENT = sorted((Path(__file__).parents[1] / "data/innocent").glob("*.after.mlir"))
WIDE, NARROW = "tensor<4xi32>", "tensor<4xi8>"
RESCALE = """scale32 = true, rounding_mode = #tosa.rounding_mode<DOUBLE_ROUND>, per_channel = false,
    input_unsigned = false, output_unsigned = false"""
SINGLES = {"m": (1518500250, "i32"), "s": (35, "i8"), "i": (0, "i32"), "o": (-3, "i8")}


def shape(name, sizes):
    kind = f"tensor<{len(sizes)}xindex>"
    return (
        f"%{name} = tosa.const_shape {{values = dense<{sizes}> : {kind}}} : () -> !tosa.shape<{len(sizes)}>"
    )


def reshaping(old, new, sizes):
    old, new = f"tensor<{old}xf32>", f"tensor<{new}xf32>"
    return function(
        {"x": old},
        new,
        shape("s", sizes),
        op("r", "tosa.reshape", "x s", new, old, f"!tosa.shape<{len(sizes)}>"),
    )


PROGRAMS = {
    "rsqrt": function({"x": F}, F, op("r", "tosa.rsqrt", "x", F)),
    "log": function({"x": F}, F, op("r", "tosa.log", "x", F)),
    "rescale and clamp": function(
        {"x": WIDE},
        NARROW,
        *(const(name, value, f"tensor<1x{element}>") for name, (value, element) in SINGLES.items()),
        op(
            "y",
            "tosa.rescale",
            "x m s i o",
            NARROW,
            WIDE,
            *(f"tensor<1x{e}>" for _, e in SINGLES.values()),
            attributes=RESCALE,
        ),
        op("r", "tosa.clamp", "y", NARROW, attributes="min_val = -3 : i8, max_val = 90 : i8"),
    ),
    "a reshape that fails only at 2**63 elements": reshaping("?x?x?x2x3", "?x2x3", [-1, 2, 3]),
}


@pytest.mark.parametrize("fused", [False, True], ids=["whole", "fused"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_right_lowering_is_proved(name, fused, tool, checked):
    after = compiled(tool("mlir-opt-22"), PROGRAMS[name], WHOLE[fused])
    assert "tosa." not in after.replace("tosa.const_shape", "").replace("!tosa.shape", "")
    result = checked(PROGRAMS[name], after)
    assert result.verdict == "proved", result.reason


def test_a_cut_that_was_guessed_wrongly_is_not_reported(checked):
    def program(*names):
        lines = (
            op(new, f"tosa.{name}", old, NARROW, attributes="axis = 0 : i32" * (name == "reverse"))
            for name, old, new in zip(names, "xa", "ab", strict=True)
        )
        return function({"x": NARROW}, NARROW, *lines, op("r", "npu.magic", "b", NARROW))

    result = checked(program("bitwise_not", "reverse"), program("reverse", "bitwise_not"))
    assert (result.verdict, result.local_counterexample) == ("proved", None)
    assert {obligation.verdict for obligation in result.obligations} == {"proved"}


def test_an_undecided_rewrite_gets_no_counterexample_for_a_part_of_it(checked):
    """That exp is never negative is more than the prover knows of it."""
    grown = op("e", "tosa.exp", "x", F)
    before = function({"x": F}, F, grown, op("r", "tosa.abs", "e", F))
    result = checked(before, function({"x": F}, F, grown, op("r", "tosa.identity", "e", F)))
    assert (result.verdict, result.counterexample, result.local_counterexample) == ("unknown", None, None)
    assert "wrong" not in to_text(Report([result]))


def test_unsupported_lists_every_op_in_the_way(checked):
    before = function({"x": F}, F, op("a", "tosa.abs", "x", F), op("r", "tosa.ceil", "a", F))
    after = function({"x": F}, F, op("a", "npu.magnitude", "x", F), op("r", "npu.round_up", "a", F))
    result = checked(before, after)
    assert result.verdict == "unsupported"
    assert "npu.magnitude" in result.reason
    assert "npu.round_up" in result.reason


def test_programs_that_no_proof_reaches_are_still_run(checked):
    kind = "tensor<1x2x4xf32>"

    def transform(inverse):
        line = f"%r, %i = tosa.fft2d %x, %y {{inverse = {inverse}}} : ({kind}, {kind}) -> ({kind}, {kind})"
        return function({"x": kind, "y": kind}, kind, line)

    assert checked(transform("false"), transform("false")).verdict == "proved"
    assert checked(transform("false"), transform("true")).counterexample.kind == "value"


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (
            "2x3x4xf32",
            "?x12xf32",
            "%r = tensor.collapse_shape %x [[0], [1, 2]] : tensor<2x3x4xf32> into tensor<?x12xf32>",
        ),
        ("4xui8", "4xui8", "%r = arith.maxui %x, %x : tensor<4xui8>"),
    ],
)
def test_ill_typed_output_is_refuted(old, new, line, checked):
    before = (
        reshaping("2x3x4", "?x12", [-1, 12])
        if old != new
        else function(
            {"x": f"tensor<{old}>"}, f"tensor<{new}>", op("r", "tosa.identity", "x", f"tensor<{old}>")
        )
    )
    result = checked(before, function({"x": f"tensor<{old}>"}, f"tensor<{new}>", line))
    assert (result.verdict, result.counterexample.kind) == ("refuted", "illegal")


def test_arithmetic_on_booleans_is_not_held_against_a_pass(checked):
    kind, one = "tensor<2xi1>", "tensor<1xi1>"
    head = f"func.func @main(%x: {kind}) -> {kind} {{"
    twice = f"""{head}
      %z = "tosa.const"() <{{values = dense<false> : {one}}}> : () -> {one}
      %n = tosa.negate %x, %z, %z : ({kind}, {one}, {one}) -> {kind}
      %r = tosa.negate %n, %z, %z : ({kind}, {one}, {one}) -> {kind}
      return %r : {kind}
    }}"""
    assert checked(twice, f"{head} return %x : {kind} }}").verdict == "unsupported"


@pytest.mark.parametrize("after", INNOCENT, ids=lambda path: path.name.removesuffix(".after.mlir"))
def test_a_right_rewrite_that_is_hard_to_prove_is_not_refuted(after):
    floats = "real" if "over the reals" in after.read_text() else "ieee"
    (result,) = check(str(after).replace(".after.", ".before."), after, floats=floats, jobs=1)
    assert result.verdict in ("proved", "unknown", "unsupported")
    assert "internal error" not in (result.reason or "")


def test_another_specification_is_not_suggested_for_an_op_that_has_no_meaning_in_either(checked):
    kind = "tensor<2xi32>"
    head = f"func.func @main(%x: {kind}) -> {kind} {{"
    result = checked(
        f"{head}\n%r = tosa.ceil %x : ({kind}) -> {kind}\nreturn %r : {kind} }}",
        f"{head} return %x : {kind} }}",
    )
    assert result.verdict == "invalid" and "0.30" not in result.reason


def test_only_its_flags_make_a_rescale_unsigned(tool, checked, file):
    byte = "tensor<4xui8>"
    singles = {"m": (1 << 30, "i32"), "s": (29, "i8"), "i": (254, "ui8"), "o": (0, "i8")}
    constants = "\n".join(
        f'%{name} = "tosa.const"() <{{values = dense<{value}> : tensor<1x{kind}>}}> : () -> tensor<1x{kind}>'
        for name, (value, kind) in singles.items()
    )
    types = ", ".join(f"tensor<1x{kind}>" for _, kind in singles.values())
    doubling = f"""func.func @main(%x: {byte}) -> {byte} {{
      {constants}
      %r = tosa.rescale %x, %m, %s, %i, %o {{{RESCALE}}} : ({byte}, {types}) -> {byte}
      return %r : {byte}
    }}"""
    (output,) = run(file(doubling), [np.array([0, 100, 128, 253], np.uint8)], any_types=True)
    assert output.tolist() == [4, 127, 128, 254]
    assert checked(doubling, compiled(tool("mlir-opt-22"), doubling, WHOLE[0])).verdict == "proved"
    for side in ("input", "output"):
        twin = doubling.replace(f"{side}_unsigned = false", f"{side}_unsigned = true")
        assert checked(doubling, compiled(tool("mlir-opt-22"), twin, WHOLE[0])).verdict == "refuted"


@pytest.mark.parametrize("name", ["empty-argument", "empty-remainder"])
def test_a_source_that_needs_an_empty_tensor_equals_itself(name):
    source = Path(__file__).parents[1] / f"data/innocent/{name}.before.mlir"
    (result,) = check(source, source, jobs=1)
    assert result.verdict == "proved"


def test_a_choice_by_index_is_not_taken_for_unwritten_elements(checked):
    def joining(axis):
        return f"""func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {{
          %r = {axis} : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
          return %r : tensor<?xf32>
        }}"""

    result = checked(joining("tosa.concat %x, %y {axis = 0 : i32}"), joining("tensor.concat dim(0) %x, %y"))
    assert (result.verdict, result.relies_on) == ("proved", ())
    swapped = checked(joining("tosa.concat %x, %y {axis = 0 : i32}"), joining("tensor.concat dim(0) %y, %x"))
    assert swapped.verdict == "refuted"


def test_an_empty_constant_that_a_pass_left_alone_hides_no_fault(checked):
    def beside(name):
        return f"""func.func @main(%x: i32, %y: i32) -> i32 {{
          %empty = arith.constant dense<> : tensor<0xi64>
          %r = arith.{name} %x, %y : i32
          return %r : i32
        }}"""

    assert checked(beside("addi"), beside("addi").replace("%x, %y :", "%y, %x :")).verdict == "proved"
    assert checked(beside("addi"), beside("subi")).verdict != "proved"


@pytest.mark.parametrize(
    "name", ["repeated-assertion-dropped", "true-assertion-dropped", "constant-moved-out-of-a-loop"]
)
def test_what_follows_an_op_that_may_stop_the_run_can_still_be_tidied(name):
    before, after = (
        Path(__file__).parents[1] / f"data/innocent/{name}.{side}.mlir" for side in ("before", "after")
    )
    assert check(before, after, jobs=1)[0].verdict == "proved"
