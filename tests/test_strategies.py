import subprocess
import sys

import numpy as np
import pytest
from hypothesis import find, given, settings

from tosa_verify import InputError
from tosa_verify.executor import execute, infer_shapes
from tosa_verify.ir import Spec
from tosa_verify.mlir import parse
from tosa_verify.strategies import OPS, programs

CONVOLUTIONS = ["tosa.conv2d", "tosa.depthwise_conv2d", "tosa.transpose_conv2d"]
# Each of these is in every LLVM from 15 on.
COMMON = [
    *CONVOLUTIONS,
    *(
        f"tosa.{name}"
        for name in ("avg_pool2d", "max_pool2d", "matmul", "pad", "slice", "reshape", "transpose", "add")
    ),
    *("linalg.conv_2d_nhwc_hwcf", "tensor.pad", "arith.addf"),
]


def drawn(strategy, count):
    found = []
    settings(max_examples=count)(given(strategy)(lambda program: found.append(program)))()
    return found


def test_ops_of_every_dialect_can_be_drawn():
    assert {op.partition(".")[0] for op in OPS} >= {"tosa", "tensor", "linalg", "arith", "math", "scf"}
    assert len({program.op for program in drawn(programs(), 30)}) > 8


@pytest.mark.parametrize("llvm", [15, 16, 19, 22])
def test_mlir_opt_accepts_the_programs(tool, llvm):
    spec = "0.30" if llvm == 15 else "1.0"
    ops = COMMON if llvm < 22 else OPS
    chosen = drawn(
        programs(*ops, spec=spec, dtypes=["f32", "i8", "i32"], llvm=llvm), 100 if llvm == 22 else 20
    )
    text = "// -----\n".join(program.mlir(llvm) for program in chosen)
    command = [tool(f"mlir-opt-{llvm}"), "--split-input-file"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:3000]
    assert done.stdout.count("@main") == len(chosen)


@settings(max_examples=25)
@given(programs(*CONVOLUTIONS, "tosa.slice", dtypes=["i8"]))
def test_the_text_reads_back_as_a_program_that_runs(program):
    (graph,) = parse(program.mlir(), "drawn.mlir").functions.values()
    assert program.dtype == program.inputs[0][1] == "i8"
    (result,) = execute(graph, [np.ones(shape, np.int8) for shape, _ in program.inputs], Spec())
    assert result.shape == graph.outputs[0].type.shape


def test_the_boundaries_of_the_conditions_are_reached():
    values = [program.parameters for program in drawn(programs("tosa.transpose_conv2d", dtypes=["i8"]), 60)]
    assert any(p["out_pad_0"] == 1 - p["weight_1"] < 0 for p in values)
    assert any(p["bias_0"] == 1 < p["weight_0"] for p in values)
    assert any(p["bias_0"] == p["weight_0"] > 1 for p in values)
    assert any(p["weight_1"] % p["stride_0"] for p in values)
    assert any(p["value_input_zp"] for p in values)


@settings(max_examples=20)
@given(programs("tosa.transpose_conv2d", spec="0.30"))
def test_the_spec_version_decides_what_is_legal(program):
    assert min(program.parameters[f"out_pad_{n}"] for n in range(4)) >= 0
    shapes = [shape for shape, _ in program.inputs]
    assert infer_shapes(parse(program.mlir(), "drawn.mlir").functions["main"], shapes, Spec("0.30"))


def test_convolutions_and_pools_have_strides():
    strategy = programs("tosa.conv2d", "tosa.conv3d", "tosa.avg_pool2d", "tosa.max_pool2d")
    assert any(program.parameters["stride_0"] > 1 for program in drawn(strategy, 40))


@pytest.mark.parametrize("max_size", [1, 2])
def test_sizes_keep_to_the_limit(max_size):
    for program in drawn(
        programs("tosa.add", "tosa.conv2d", "tosa.concat", "tosa.matmul", max_size=max_size), 30
    ):
        assert all(size <= max_size for shape, _ in program.inputs for size in shape)


def test_a_failure_shrinks_to_a_small_program_that_prints_briefly():
    program = find(programs("tosa.tile", dtypes=["f32"]), lambda p: p.parameters["multiples_0"] > 2)
    assert sorted(program.parameters.values())[-2:] == [1, 3]
    assert len(repr(program)) < 200


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["tosa.conv2"], {}, "did you mean 'tosa.conv2d'"),
        (["tosa.exp"], {"dtypes": ["i8"]}, "tosa.exp is not legal on i8"),
        (["tosa.add"], {"spec": "2.0"}, "unknown spec version"),
        (["tosa.add"], {"max_size": 0}, "at least 1"),
    ],
)
def test_wrong_arguments_are_refused_at_once(arguments, options, message):
    with pytest.raises(InputError, match=message):
        programs(*arguments, **options)


def test_a_version_that_lacks_the_op_says_so():
    with pytest.raises(InputError, match="LLVM 22 does not have"):
        drawn(programs("tosa.fully_connected"), 1)[0].mlir(22)


def test_the_rest_of_the_package_does_not_import_hypothesis():
    code = (
        "import sys, tosa_verify as t; [getattr(t, n) for n in t.__all__]; print('hypothesis' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
