"""The casts of `arith` on the floats of 4 and 6 bits, and on the scale type f8E8M0FNU."""

import ml_dtypes
import numpy as np
import pytest

from tests.mlir.helpers import only_graph
from tests.mlir.test_arith_flags import function, verdict
from tosa_verify import check, replay, run, save_counterexample
from tosa_verify.dialects.arith.narrow_floats import with_codes
from tosa_verify.executor import execute
from tosa_verify.ir import Spec

F4, SCALE = "f4E2M1FN", "f8E8M0FNU"
DTYPES = {
    F4: ml_dtypes.float4_e2m1fn,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    SCALE: ml_dtypes.float8_e8m0fnu,
}


def cast(op, source, target, values):
    operand, result = f"tensor<?x{source}>", f"tensor<?x{target}>"
    (graph,) = with_codes(only_graph(function(f"arith.{op} %a : {operand} to {result}", operand, result)))
    return execute(graph, [values, values], Spec())[0]


@pytest.mark.parametrize("name", DTYPES)
def test_each_code_and_each_tie_is_cast_as_ml_dtypes_does(name):
    codes = np.arange(2 ** int(name[1]), dtype=np.uint8)
    values = codes.view(DTYPES[name]).astype(np.float32)
    np.testing.assert_array_equal(cast("extf", name, "f32", codes), values)
    np.testing.assert_array_equal(cast("truncf", "f32", name, values), values)
    if name != SCALE:
        ties = (np.sort(values)[1:] + np.sort(values)[:-1]) / 2
        near = np.concatenate(
            [ties, np.nextafter(ties, 99), np.nextafter(ties, -99), np.float32([1e9, -np.inf])]
        )
        rounded, expected = cast("truncf", "f32", name, near), near.astype(DTYPES[name]).astype(np.float32)
        assert rounded.tobytes() == expected.tobytes()


@pytest.mark.parametrize("flags", ["", "fastmath<contract>"])
def test_run_takes_and_gives_narrow_floats_as_float32(tmp_path, flags):
    file = tmp_path / "casts.mlir"
    file.write_text(f"""func.func @main(%x: tensor<3x{F4}>, %y: f32) -> (tensor<3xf16>, {F4}) {{
      %wide = arith.extf %x {flags} : tensor<3x{F4}> to tensor<3xf16>
      %narrow = arith.truncf %y {flags} : f32 to {F4}
      return %wide, %narrow : tensor<3xf16>, {F4}
    }}""")
    wide, narrow = run(file, [np.float32([0.5, -6, 2.9]), np.array(-1.3, np.float32)])
    assert (wide.tolist(), wide.dtype, narrow.tolist(), narrow.dtype) == ([0.5, -6, 3], "f2", -1.5, "f4")


EXPONENT = "arith.bitcast %a : f32 to i32; arith.constant 23 : i32; arith.shrui %0, %1 : i32; "
SCALING = f"arith.truncf %b : f16 to {SCALE}; arith.extf %0 : {SCALE} to f16; arith.divf %a, %1 : f16; "
TABLE = f"tensor<2x{F4}>"


@pytest.mark.parametrize(
    ("before", "right", "fault", "operand", "result"),
    [
        (f"arith.truncf %a : f32 to {SCALE}",
         EXPONENT + f"arith.trunci %2 : i32 to i8; arith.bitcast %3 : i8 to {SCALE}", ("23", "22"), "f32", SCALE),
        (f"arith.constant 5.0 : f32; arith.truncf %0 : f32 to {F4}", f"arith.constant 4.0 : {F4}", ("4.0", "6.0"),
         "f32", F4),
        (f"arith.constant dense<[0.7, -9.0]> : tensor<2xf32>; arith.truncf %0 : tensor<2xf32> to {TABLE}",
         f"arith.constant dense<[0.5, -6.0]> : {TABLE}", ("0.5", "1.0"), "f32", TABLE),
        (f"arith.extf %a : {F4} to f16; arith.truncf %0 : f16 to {F4}",
         f"arith.bitcast %a : {F4} to i4; arith.bitcast %0 : i4 to {F4}", ("%a", "%b"), F4, F4),
        (f"arith.scaling_truncf %a, %b : f16, f16 to {F4}", SCALING + f"arith.truncf %2 : f16 to {F4}",
         ("divf", "mulf"), "f16", F4),
    ],
)  # fmt: skip
def test_a_rewrite_is_proved_and_its_twin_refuted(tmp_path, before, right, fault, operand, result):
    assert verdict(tmp_path, before, right, operand, result) == "proved"
    assert verdict(tmp_path, before, right.replace(*fault), operand, result) == "refuted"


def test_the_translation_hides_no_change_of_type_and_no_other_op(tmp_path):
    (tmp_path / "a").write_text(function(f"arith.constant 1.0 : {F4}", "f32", F4))
    (tmp_path / "b").write_text(function("arith.constant 1.0 : f32", "f32", "f32"))
    assert check(tmp_path / "a", tmp_path / "b", jobs=1)[0].verdict != "proved"
    assert (
        verdict(tmp_path, f"arith.addf %a, %b : {F4}", f"arith.addf %b, %a : {F4}", F4, F4) == "unsupported"
    )


def test_a_saved_case_is_replayed_against_another_output(tmp_path):
    right, wrong = (f"arith.extf %{name} : {F4} to f32" for name in "ab")
    assert verdict(tmp_path, right, wrong, F4, "f32") == "refuted"
    (result,) = check(tmp_path / "before", tmp_path / "after", jobs=1)
    save_counterexample(result.counterexample, tmp_path / "case")
    assert replay(tmp_path / "case") and replay(tmp_path / "case", tmp_path / "after")
    assert replay(tmp_path / "case", tmp_path / "before") is None
