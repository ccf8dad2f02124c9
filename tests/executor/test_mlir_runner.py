"""The executor's Linalg and arith against code that LLVM compiles and runs."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from benchmarks.executor import compile_and_run
from tests.executor.programs import SPEC, function, optimised, patterns, programs
from tests.executor.test_control import PROGRAMS, X
from tosa_verify.executor import execute, probe, probing
from tosa_verify.mlir import write


@pytest.fixture(scope="module")
def opt(tool):
    tool("mlir-runner-22")
    return tool("mlir-opt-22")


def assert_equals_runner(text, inputs=None):
    graph = function(text)
    inputs = inputs or [pattern.array() for pattern in patterns(graph)]
    results = execute(graph, inputs, SPEC)
    for position, (ours, theirs) in enumerate(
        zip(results, compile_and_run(text, graph, inputs), strict=True)
    ):
        assert ours.dtype == theirs.dtype
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4, err_msg=f"result {position}")
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=f"result {position}")
    return graph, results


@settings(max_examples=12, phases=[Phase.generate])
@given(source=programs(["i8", "f32"], heads=5))
def test_random_lowered_programs(opt, source):
    text = optimised(opt, write(source), "tosa-optional-decompositions,tosa-to-linalg-named")
    graph, results = assert_equals_runner(text)
    assert not any("conv" in op.name or "pool" in op.name for op in graph.ops)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probing, "_SMALL", 0)
        for output, result in enumerate(results):
            index = np.unravel_index([result.size // 3, result.size - 1], result.shape)
            np.testing.assert_allclose(
                probe(graph, patterns(graph), output, index, SPEC), result[index], 1e-6
            )


def table_of(bodies, element, count):
    """A function that applies each body, which makes %r of %a and %b, to all pairs of its input's elements."""
    maps = "affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>"
    row, lines, types = f"tensor<{count}x{element}>", [], []
    for n, (body, result) in enumerate(bodies):
        types.append(f"tensor<{count}x{count}x{result}>")
        lines.append(f"""%e{n} = tensor.empty() : {types[-1]}
          %t{n} = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}}
            ins(%x, %x : {row}, {row}) outs(%e{n} : {types[-1]}) {{
          ^bb0(%a: {element}, %b: {element}, %o: {result}):
            {body}
            linalg.yield %r : {result}
          }} -> {types[-1]}""")
    lines.append(f"return {', '.join(f'%t{n}' for n in range(len(types)))} : {', '.join(types)}")
    return "\n".join([f"module {{ func.func @main(%x: {row}) -> ({', '.join(types)}) {{", *lines, "}", "}"])


def generic_form(opt, text):
    return optimised(opt, text, "cse")


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_integer_ops_on_edge_values(opt, bits):
    t, low, high = f"i{bits}", -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    # These keep a divisor from 0 and -1, and a shift inside the type.
    divisor = f"""%two = arith.constant 2 : {t}\n%mask = arith.constant -2 : {t}
        %even = arith.andi %b, %mask : {t}\n%c = arith.ori %even, %two : {t}\n"""
    shift = f"%mask = arith.constant {bits - 1} : {t}\n%c = arith.andi %b, %mask : {t}\n"
    bodies = [
        (f"{prelude}%r = arith.{name} %a, {'%c' if prelude else '%b'} : {t}", t)
        for prelude, names in (
            ("", "addi subi muli maxsi minsi maxui minui andi ori xori"),
            (divisor, "divsi divui remsi remui floordivsi ceildivsi ceildivui"),
            (shift, "shli shrsi shrui"),
        )
        for name in names.split()
    ]
    predicates = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
    bodies += [(f"%r = arith.cmpi {predicate}, %a, %b : {t}", "i1") for predicate in predicates]
    bodies += [(f"%r = arith.{name} %a : {t} to f32", "f32") for name in ("sitofp", "uitofp")]
    bodies += [
        *((f"%r = math.{name} %a : {t}", t) for name in ("absi", "ctlz", "cttz", "ctpop")),
        *(
            (f"{results} = arith.{name} %a, %b : {t}", t)
            for name in ("mulsi_extended", "mului_extended")
            for results in ("%r, %high", "%low, %r")
        ),
        (f"%r, %carry = arith.addui_extended %a, %b : {t}, i1", t),
        (f"%sum, %r = arith.addui_extended %a, %b : {t}, i1", "i1"),
        (f"%c = arith.index_castui %a : {t} to index\n%r = arith.index_castui %c : index to i64", "i64"),
        (f"%c = arith.cmpi slt, %a, %b : {t}\n%r = arith.extsi %c : i1 to {t}", t),
        (f"%c = arith.cmpi ult, %a, %b : {t}\n%r = arith.select %c, %a, %b : {t}", t),
        (f"%c = arith.trunci %a : {t} to i4\n%r = arith.extsi %c : i4 to i16", "i16"),
        (f"%c = arith.trunci %a : {t} to i4\n%r = arith.extui %c : i4 to i16", "i16"),
        (f"%c = arith.index_cast %a : {t} to index\n%r = arith.index_cast %c : index to i16", "i16"),
    ]
    values = np.array([low, low + 1, -7, -2, -1, 0, 1, 2, 7, 100, high - 1, high], f"int{bits}")
    assert_equals_runner(generic_form(opt, table_of(bodies, t, len(values))), [values])


MATH = "absf ceil floor round roundeven trunc sqrt rsqrt exp log tanh sin cos"  # LLVM has no erf


def test_float_ops_on_edge_values(opt):
    names = ["addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf", "maxnumf", "minnumf"]
    relations = [order + name for order in "ou" for name in ("eq", "ne", "lt", "le", "gt", "ge")]
    bodies = [(f"%r = arith.{name} %a, %b : f32", "f32") for name in names]
    bodies += [
        (f"%r = arith.cmpf {name}, %a, %b : f32", "i1")
        for name in [*relations, "ord", "uno", "true", "false"]
    ]
    bodies += [
        ("%r = arith.negf %a : f32", "f32"),
        *((f"%r = math.{name} %a : f32", "f32") for name in MATH.split()),
        ("%r = math.powf %a, %b : f32", "f32"),
        ("%r = math.copysign %a, %b : f32", "f32"),
        ("%r = math.fma %a, %b, %a : f32", "f32"),
        ("%r = arith.bitcast %a : f32 to i32", "i32"),
        ("%c = arith.bitcast %a : f32 to i32\n%r = arith.bitcast %c : i32 to f32", "f32"),
        (
            """%high = arith.constant 250.5 : f32\n%c = math.absf %a : f32
            %d = arith.minnumf %c, %high : f32\n%r = arith.fptoui %d : f32 to i8""",
            "i8",
        ),
        ("%c = arith.truncf %a : f32 to f16\n%r = arith.extf %c : f16 to f32", "f32"),
        (
            """%low = arith.constant -99.0 : f32\n%high = arith.constant 99.0 : f32
            %c = arith.maxnumf %a, %low : f32\n%d = arith.minnumf %c, %high : f32
            %r = arith.fptosi %d : f32 to i8""",
            "i8",
        ),
    ]
    values = np.array([-np.inf, -3e38, -2.5, -0.7, 0, 1, 2049, 70000, 3e38, np.inf, np.nan], np.float32)
    assert_equals_runner(generic_form(opt, table_of(bodies, "f32", len(values))), [values])


# LLVM leaves the other columns of that one undefined.
@pytest.mark.parametrize(
    "name", [name for name in PROGRAMS if name != "a result that is written in one column"]
)
def test_control_flow_and_slices(opt, name):
    assert_equals_runner(generic_form(opt, PROGRAMS[name][0]), [X])


@pytest.mark.parametrize("mode", ["SINGLE_ROUND", "DOUBLE_ROUND"])
def test_apply_scale_means_what_tosa_to_arith_makes_of_it(opt, mode):
    scale = f"%r = tosa.apply_scale %a, %b, %s {{rounding_mode = {mode}}} : (i32, i32, i8) -> i32"
    bodies = [(f"%s = arith.constant {shift} : i8\n{scale}", "i32") for shift in (0, 1, 7, 31, 32, 47, 63)]
    values = np.array([-(2**31), -(2**30) - 1, -3, -1, 0, 1, 2, 12345, 2**30, 2**31 - 1], np.int32)
    text = table_of(bodies, "i32", len(values))
    _, lowered = assert_equals_runner(
        optimised(opt, text, "tosa-to-arith{include-apply-rescale=true}"), [values]
    )
    np.testing.assert_array_equal(execute(function(text), [values], SPEC), lowered)


UNUSUAL_GENERIC = """module { func.func @main(%x: tensor<6x7xi32>, %y: tensor<4x5xi32>, %init: tensor<5x3xi32>)
    -> tensor<5x3xi32> {
  %three = arith.constant 3 : i32
  %r = linalg.generic {indexing_maps = [affine_map<(k, i, j) -> (INDEX)>, affine_map<(k, i, j) -> (k, j)>,
      affine_map<(k, i, j) -> (j, i)>], iterator_types = ["reduction", "parallel", "parallel"]}
    ins(%x, %y : tensor<6x7xi32>, tensor<4x5xi32>) outs(%init : tensor<5x3xi32>) {
  ^bb0(%a: i32, %b: i32, %acc: i32):
    %k = linalg.index 0 : index
    %step = arith.index_cast %k : index to i32
    BODY
    linalg.yield %t : i32
  } -> tensor<5x3xi32>
  return %r : tensor<5x3xi32>
}
}"""


@pytest.mark.parametrize(
    ("index", "body"),
    [
        ("k + i, 6 - j", "%p = arith.muli %a, %b : i32\n%t = arith.addi %p, %acc : i32"),
        (
            "(k + j) floordiv 2, (i * 5 + k) mod 7",
            "%p = arith.xori %a, %step : i32\n%t = arith.addi %acc, %p : i32",
        ),
        ("k ceildiv 2, 4", "%p = arith.muli %acc, %three : i32\n%t = arith.subi %a, %p : i32"),
        ("i + 1, i + j", "%p = arith.addi %a, %b : i32\n%t = arith.maxsi %acc, %p : i32"),
        ("0, 0", "%t = arith.addi %b, %step : i32"),
        ("0, j + 1", "%t = arith.addi %acc, %three : i32"),
    ],
)
def test_generics_that_no_named_op_stands_for(opt, monkeypatch, index, body):
    text = generic_form(opt, UNUSUAL_GENERIC.replace("INDEX", index).replace("BODY", body))
    graph, (result,) = assert_equals_runner(text)
    monkeypatch.setattr(probing, "_SMALL", 0)
    points = np.array([0, 4]), np.array([2, 1])
    np.testing.assert_array_equal(probe(graph, patterns(graph), 0, points, SPEC), result[points])
    monkeypatch.setattr("tosa_verify.dialects.linalg.loop_nests.CHUNK", 2)
    np.testing.assert_array_equal(execute(graph, [each.array() for each in patterns(graph)], SPEC)[0], result)
