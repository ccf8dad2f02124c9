"""Times the executor on whole networks, beside Arm's reference model and LLVM's own runner.

Run `python -m benchmarks.executor` with mlir-opt-22, mlir-runner-22 and Arm's tosa-tools on PATH.
"""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
import time
import timeit
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tosa_verify.executor import execute
from tosa_verify.ir import Graph, Spec, TensorType
from tosa_verify.mlir import parse

MODELS = Path(__file__).parent.parent / "tests/data/models"
REPEATS = 10

_TO_LLVM = (
    "func.func(tosa-optional-decompositions,tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,"
    "tosa-to-arith{include-apply-rescale},convert-elementwise-to-linalg),"
    "one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops,expand-strided-metadata,"
    "lower-affine,convert-scf-to-cf,arith-expand,convert-to-llvm,reconcile-unrealized-casts"
)
_ARM_TARGET = "--tosa-attach-target=profiles=pro_int,pro_fp extensions=int16,doubleround level=none"
# Arm's model lives in an environment of its own.
_ARM_TIMER = """
import sys, timeit, numpy
from tosa_tools import tosa_reference_model as model
program, inputs = open(sys.argv[1], "rb").read(), [numpy.load(sys.argv[2])]
assert model.run(program, inputs)[1] == model.GraphStatus.TOSA_VALID
print(min(timeit.repeat(lambda: model.run(program, inputs), number=1, repeat=int(sys.argv[3]))))
"""


class Row(NamedTuple):
    """Seconds. The first two are the best of `REPEATS` runs in process, of a program that is already read."""

    model: str
    ours: float
    arm: float
    compile_and_run: float


def measure() -> list[Row]:
    return [_measure_model(path) for path in sorted(MODELS.glob("*.mlir"))]


def _measure_model(path: Path) -> Row:
    text, inputs = path.read_text(), [np.load(path.with_suffix(".input.npy"))]
    graph = parse(text, path.name).functions["main"]
    ours = min(
        timeit.repeat(lambda: execute(graph, inputs, Spec(), strict_types=True), number=1, repeat=REPEATS)
    )
    start = time.perf_counter()
    compile_and_run(text, graph, inputs)
    compiled = time.perf_counter() - start
    return Row(path.stem, ours, _arm_seconds(path), compiled)


def _arm_seconds(path: Path) -> float:
    python = _program("tosa-opt").with_name("python")
    targeted = _output([_program("tosa-opt"), _ARM_TARGET, "--mlir-print-op-generic"], _generic_form(path))
    with tempfile.TemporaryDirectory() as folder:
        flatbuffer = Path(folder, "model.tosa")
        _output([_program("tosa-translate"), "--serialize", "-o", flatbuffer], targeted)
        timer = [python, "-c", _ARM_TIMER, flatbuffer, path.with_suffix(".input.npy"), str(REPEATS)]
        return float(_output(timer).splitlines()[-1])


def _generic_form(path: Path) -> str:
    return _output([_program("mlir-opt-22"), "--mlir-print-op-generic", path])


def compile_and_run(text: str, graph: Graph, inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """The results of `graph`, a function of the module `text`, from code that LLVM 22 compiles.

    Its types must be static, and its results f32 or integers.
    """
    module_end = text.rindex("\n}")
    program = text[:module_end] + _entry_point(graph, inputs) + text[module_end:]
    compiled = _output([_program("mlir-opt-22"), f"--pass-pipeline=builtin.module({_TO_LLVM})"], program)
    libraries = sorted((_program("mlir-runner-22").parent.parent / "lib").glob("libmlir_*runner_utils.so*"))
    shared = ",".join(str(library) for library in libraries if "arm" not in library.name)
    runner = [_program("mlir-runner-22"), "-e", "entry", "--entry-point-result=void"]
    printed = _output([*runner, f"--shared-libs={shared}"], compiled).split("Unranked Memref")[1:]
    results = []
    for value, dump in zip(graph.outputs, printed, strict=True):
        assert isinstance(value.type, TensorType)
        bits = np.array(re.findall(r"-?\d+", dump.partition("data =")[2]), np.int64).reshape(value.type.shape)
        is_float = value.type.element.is_float
        results.append(
            bits.astype(np.int32).view(np.float32) if is_float else bits.astype(value.type.element.dtype)
        )
    return results


def _entry_point(graph: Graph, inputs: Sequence[NDArray[Any]]) -> str:
    """Calls the function and prints each result as i64; floats go by their bits, to lose no digit."""
    lines = ["", "func.func private @printMemrefI64(tensor<*xi64>)", "func.func @entry() {"]
    for position, (value, array) in enumerate(zip(graph.inputs, inputs, strict=True)):
        if array.size > 1 and array.dtype.kind == "f" and not any(array.strides):
            # One float, broadcast. It is filled in at run time, so that the compiler need not read or emit it.
            lines.append(f"%one{position} = arith.constant {array.flat[0]:e} : {value.type.element}")
            lines.append(f"%in{position} = tensor.splat %one{position} : {value.type}")
        else:
            lines.append(f'%in{position} = arith.constant dense<"0x{array.tobytes().hex()}"> : {value.type}')
    arguments = ", ".join(f"%in{position}" for position in range(len(inputs)))
    takes, gives = (", ".join(str(value.type) for value in side) for side in (graph.inputs, graph.outputs))
    lines.append(f"%out:{len(graph.outputs)} = func.call @{graph.name}({arguments}) : ({takes}) -> ({gives})")
    for position, value in enumerate(graph.outputs):
        sizes, element = re.findall(r"tensor<((?:\d+x)*)(\w+)>", str(value.type))[0]
        name = f"%out#{position}"
        for cast, source, target in (("bitcast", "f32", "i32"), ("extsi", "i", "i64")):
            if element.startswith(source) and element != target:
                types = f"tensor<{sizes}{element}> to tensor<{sizes}{target}>"
                lines.append(f"%{cast}{position} = arith.{cast} {name} : {types}")
                name, element = f"%{cast}{position}", target
        lines.append(f"%any{position} = tensor.cast {name} : tensor<{sizes}i64> to tensor<*xi64>")
        lines.append(f"func.call @printMemrefI64(%any{position}) : (tensor<*xi64>) -> ()")
    return "\n".join([*lines, "func.return", "}"])


def _program(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise FileNotFoundError(f"{name} is not on PATH")
    return Path(found).resolve()


def _output(command: Sequence[str | Path], text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr[:2000]}")
    return done.stdout


if __name__ == "__main__":
    print(f"{'model':20}{'ours':>9}{'Arm':>9}{'ratio':>7}{'mlir-runner':>13}")
    for row in measure():
        print(
            f"{row.model:20}{row.ours:9.4f}{row.arm:9.4f}{row.ours / row.arm:7.2f}{row.compile_and_run:13.2f}"
        )
