"""The flags and rounding modes of `arith`, and the ops that read a float's bits."""

import numpy as np
import pytest
import z3

from tests.mlir.helpers import only_graph, opt, structure
from tosa_verify import check
from tosa_verify.executor import execute
from tosa_verify.ir import Spec, element_type
from tosa_verify.ir.edges import edges
from tosa_verify.mlir import write
from tosa_verify.scalar import build
from tosa_verify.scalar.bits import Script
from tosa_verify.scalar.numeric import compute, same
from tosa_verify.scalar.terms import BOOL, Kind, constant, sort_named, term, variable


def function(body, operand, result):
    """`body` has ops between semicolons. Each gets the next number, and the last is returned."""
    ops = body.split("; ")
    lines = "".join(f"%{number} = {op}\n" for number, op in enumerate(ops))
    return f"func.func @f(%a: {operand}, %b: {operand}) -> {result} {{\n{lines}return %{len(ops) - 1} : {result}\n}}"


def verdict(tmp_path, before, after, operand, result):
    for name, body in (("before", before), ("after", after)):
        (tmp_path / name).write_text(function(body, operand, result))
    return check(tmp_path / "before", tmp_path / "after", jobs=1)[0].verdict


# A flag, an op that may have it, and what that op may become only if it does.
FLAGGED = [
    ("exact", "arith.divsi %a, %b {} : i8", "arith.floordivsi %a, %b : i8", "i8", "i8"),
    ("exact", "arith.divui %a, %b {} : i8", "arith.ceildivui %a, %b : i8", "i8", "i8"),
    ("exact", "arith.shrsi %a, %b {} : i8; arith.shli %0, %b : i8", "arith.ori %a, %a : i8", "i8", "i8"),
    ("exact", "arith.shrui %a, %b {} : i64; arith.shli %0, %b : i64", "arith.ori %a, %a : i64", "i64", "i64"),
    ("nneg", "arith.extui %a {} : i8 to i32", "arith.extsi %a : i8 to i32", "i8", "i32"),
    ("nneg", "arith.uitofp %a {} : i8 to f32", "arith.sitofp %a : i8 to f32", "i8", "f32"),
    ("fastmath<nnan>", "arith.cmpf olt, %a, %b {} : f32", "arith.cmpf ult, %a, %b : f32", "f32", "i1"),
    ("fastmath<nnan>", "arith.subf %a, %a {} : f16", "arith.constant 0.0 : f16", "f16", "f16"),
    ("fastmath<ninf>", "arith.subf %a, %a {} : f16", "arith.constant 0.0 : f16; arith.minimumf %a, %0 : f16; "
     "arith.maximumf %1, %0 : f16", "f16", "f16"),
]  # fmt: skip


@pytest.mark.parametrize(("flag", "before", "after", "operand", "result"), FLAGGED)
def test_a_flag_makes_poison_where_it_does_not_hold(tmp_path, flag, before, after, operand, result):
    flagged, plain = before.format(flag), before.format("")
    assert verdict(tmp_path, flagged, after, operand, result) == "proved"
    assert verdict(tmp_path, plain, after, operand, result) == "refuted"
    assert verdict(tmp_path, plain, flagged, operand, result) == "refuted"


def test_llvm_reads_the_flags_as_they_are_read_and_written_here(tool):
    body = "; ".join(
        [
            "arith.addf %a, %b fastmath<ninf,nnan> : f32",
            *(f"arith.truncf %0 {mode} : f32 to f16" for mode in ("to_nearest_even", *MODES)),
            "arith.bitcast %a : f32 to i32",
            "arith.divsi %6, %6 exact : i32",
            "ub.poison : i32",
        ]
    )
    text, program = function(body, "f32", "i32"), tool("mlir-opt-22")
    graph = only_graph(text)
    for again in (opt(program, text, "--mlir-print-op-generic"), opt(program, write(graph))):
        assert structure(only_graph(again)) == structure(graph)


BITS = "arith.bitcast %a : f32 to i32; "
SIGN = "arith.constant -2147483648 : i32; arith.xori %0, %1 : i32; arith.bitcast %2 : i32 to f32"
NO_NAN = "arith.negf %a fastmath<nnan> : f32; arith.negf %0 : f32; "
SEVEN_REM_FOUR = "arith.constant -7.0 : f32; arith.constant 4.0 : f32; arith.remf %0, %1 : f32"
REMAINDER = "arith.remf %a, %b : f32"
REMAINDER_IF_NEEDED = (
    f"{REMAINDER}; math.absf %a : f32; math.absf %b : f32; arith.cmpf olt, %1, %2 : f32; "
    "arith.select %3, %a, %0 : f32"
)
BY_DIVISION = "arith.divf %a, %b : f32; math.trunc %0 : f32; arith.mulf %1, %b : f32; arith.subf %a, %2 : f32"
FRACTION = "math.trunc %a : f32; arith.subf %a, %0 : f32"
CEILING = "arith.constant 1 : i32; arith.subi %a, %0 : i32; arith.divui %1, %b : i32; arith.addi %2, %0 : i32"
FLOOR = "arith.floordivsi %a, %b : i32"
FLOOR_EXPANDED = (
    "arith.divsi %a, %b : i32; arith.muli %0, %b : i32; arith.cmpi ne, %a, %1 : i32; arith.xori %a, %b : i32; "
    "arith.constant 0 : i32; arith.cmpi slt, %3, %4 : i32; arith.andi %2, %5 : i1; arith.extsi %6 : i1 to i32; "
    "arith.addi %0, %7 : i32"
)


@pytest.mark.parametrize(
    ("before", "right", "wrong", "operand", "result"),
    [
        (SEVEN_REM_FOUR, "arith.constant -3.0 : f32", "arith.constant 1.0 : f32", "f32", "f32"),
        ("arith.constant 1.0 : f32; arith.bitcast %0 : f32 to i32", "arith.constant 0x3f800000 : i32",
         "arith.constant 1 : i32", "f32", "i32"),
        ("arith.bitcast %a : i32 to f32; arith.bitcast %0 : f32 to i32", "arith.ori %a, %a : i32",
         "arith.ori %a, %b : i32", "i32", "i32"),
        ("arith.negf %a fastmath<nnan> : f32", BITS + SIGN, BITS + SIGN.replace("xori", "ori"), "f32", "f32"),
        (NO_NAN + "math.copysign %b, %1 : f32; math.absf %2 : f32", "math.absf %b : f32", "math.absf %a : f32",
         "f32", "f32"),
        ("ub.poison : i1; arith.select %a, %b, %0 : i1", "arith.ori %b, %b : i1", "ub.poison : i1", "i1", "i1"),
        (REMAINDER, "arith.negf %b : f32; arith.remf %a, %0 : f32", BY_DIVISION, "f32", "f32"),
        ("arith.constant 1.0 : f32; arith.remf %a, %0 : f32", FRACTION, FRACTION.replace("trunc", "roundeven"),
         "f32", "f32"),
        (REMAINDER, REMAINDER_IF_NEEDED, REMAINDER_IF_NEEDED.replace("olt", "ole"), "f32", "f32"),
        ("arith.muli %a, %b overflow<nsw> : i32; arith.divsi %0, %a : i32", "arith.ori %b, %b : i32",
         "arith.muli %a, %b : i32; arith.divui %0, %a : i32", "i32", "i32"),
        ("arith.muli %a, %b overflow<nuw> : i64; arith.divui %0, %b : i64", "arith.ori %a, %a : i64",
         "arith.muli %a, %b : i64; arith.divsi %0, %b : i64", "i64", "i64"),
        ("arith.ceildivui %a, %b : i32", CEILING + "; arith.cmpi ult, %a, %0 : i32; arith.select %4, %a, %3 : i32",
         CEILING, "i32", "i32"),
        ("arith.negf %a : f64; arith.negf %b : f64; arith.divf %0, %1 : f64", "arith.divf %a, %b : f64",
         "arith.negf %a : f64; arith.divf %0, %b : f64", "f64", "f64"),
        (FLOOR, FLOOR_EXPANDED, "arith.constant 1 : i32; arith.subi %a, %0 : i32; arith.divsi %1, %b : i32; " + FLOOR,
         "i32", "i32"),
    ],
)  # fmt: skip
def test_a_fold_is_proved_and_its_twin_refuted(tmp_path, before, right, wrong, operand, result):
    assert verdict(tmp_path, before, right, operand, result) == "proved"
    assert verdict(tmp_path, before, wrong, operand, result) == "refuted"


def test_the_bits_of_a_nan_stay_unknown(tmp_path):
    before = "arith.constant 0x7fc00001 : f32; arith.addf %0, %0 : f32; arith.bitcast %1 : f32 to i32"
    assert verdict(tmp_path, before, "arith.constant 0x7fc00000 : i32", "f32", "i32") == "unknown"


MODES = {"downward": "RTN", "upward": "RTP", "toward_zero": "RTZ", "to_nearest_away": "RNA"}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("narrow", ["f16", "bf16", "f8E5M2"])
def test_the_executor_the_terms_and_z3_round_alike(mode, narrow):
    ties = [
        sign * (1 + 2.0**-bits) * size for bits in (3, 8, 11) for size in (1, 2.0**-25) for sign in (1, -1)
    ]
    values = np.array([*edges(element_type("f32")), *ties], np.float32)
    wide, result = (f"tensor<{len(values)}x{each}>" for each in ("f32", narrow))
    graph = only_graph(function(f"arith.truncf %a {mode} : {wide} to {result}", wide, result))
    expected = execute(graph, [values, values], Spec())[0].astype(np.float64)

    def rounded(value):
        return build.function(f"round_{MODES[mode]}", [value], sort_named(narrow))

    with np.errstate(all="ignore"):
        assert same(
            compute(rounded(variable("x", sort_named("f32"))), [values.astype(np.float64)]), expected
        ).all()
    agree = build.every(
        term(
            Kind.EQ, BOOL, (rounded(constant(value, sort_named("f32"))), constant(wanted, sort_named(narrow)))
        )
        for value, wanted in zip(values.tolist(), expected.tolist(), strict=True)
    )
    script, solver = Script([agree]), z3.Solver()
    solver.from_string(f"{script.text}(assert (= {script.names[agree]} #b0))")
    assert solver.check() == z3.unsat
