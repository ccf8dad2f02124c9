"""Measures the speed and memory of tosa-verify beside its baselines, and prints Markdown tables.

Run `python -m benchmarks.run [PART...]` on an idle machine, with the tools that `.ci/run` installs on PATH.
docs/performance.md gives the method.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import executor, memory, plain_z3, programs
from tosa_verify.explore.drawing import figure
from tosa_verify.explore.instances import Instances
from tosa_verify.explore.markup import unstyled_output
from tosa_verify.explore.sliders import frame
from tosa_verify.mlir import parse

OPT = "mlir-opt-22"
DECOMPOSE = "--tosa-optional-decompositions"
TRANSPOSES = "--tosa-reduce-transposes"
LOWER = (
    "--pass-pipeline=builtin.module(func.func(tosa-optional-decompositions,tosa-to-linalg-named,"
    "tosa-to-linalg,tosa-to-tensor,tosa-to-arith{include-apply-rescale}))"
)
MATMUL = '"linalg.matmul"'
CONVOLUTIONS = (
    '"linalg.conv_2d_nhwc_fhwc_q", "linalg.conv_2d_nhwc_hwcf_q", "linalg.depthwise_conv_2d_nhwc_hwcm_q"'
)
CASES = Path(__file__).parent.parent / "tests/data/cases"
# A child's peak starts at that of its parent, so a fresh small process does the measuring.
_METER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True).stdout
print(json.dumps([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, output]))
"""


class Measurement(NamedTuple):
    seconds: float
    megabytes: float
    results: list[dict[str, Any]]

    def cells(self) -> list[str]:
        verdicts = "/".join(sorted({result["verdict"] for result in self.results}))
        return [verdicts, f"{self.seconds:.2f}", f"{self.seconds / imports():.1f}", f"{self.megabytes:.0f}"]


@cache
def imports() -> float:
    """The unit I, in seconds."""
    command = [sys.executable, "-c", _METER, sys.executable, "-c", "import numpy, z3"]
    return min(json.loads(subprocess.check_output(command))[0] for _ in range(7))


def measure(*arguments: object, repeats: int = 3) -> Measurement:
    command = [
        sys.executable,
        "-m",
        "tosa_verify",
        str(arguments[0]),
        "--format",
        "json",
        *map(str, arguments[1:]),
    ]
    runs = [
        json.loads(subprocess.check_output([sys.executable, "-c", _METER, *command])) for _ in range(repeats)
    ]
    seconds, kilobytes, output = min(runs)
    return Measurement(seconds, kilobytes / 1024, json.loads(output)["results"])


def measure_with_compiler(file: Path, *options: str) -> Measurement:
    """A check through the whole lowering, which runs the compiler itself. The memory leaves the compiler out."""
    command = [
        sys.executable,
        "-m",
        "tosa_verify",
        "check",
        str(file),
        "--format",
        "json",
        "--timeout",
        "600",
    ]
    seconds, peak, output = memory.own_peak([*command, *options, "--opt", OPT, "--", LOWER])
    return Measurement(seconds, peak / 2**20, json.loads(output)["results"])


def table(title: str, header: str, rows: Iterable[Sequence[object]]) -> None:
    columns = header.split(" | ")
    print(f"\n### {title}\n\n| {header} |\n|{'---|' * len(columns)}")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def rules(_: Path) -> None:
    def row(*selection: str, repeats: int) -> list[object]:
        run = measure("prove", *selection, repeats=repeats)
        each = run.seconds / len(run.results) / imports()
        return [f"`{' '.join(['prove', *selection])}`", len(run.results), *run.cells()[1:], f"{each:.2f}"]

    rows = [row("transpose_conv2d", repeats=3), row(repeats=1)]
    table("Rules", "Command | Rules | Seconds | I | MB | I for each rule", rows)


def baseline(_: Path) -> None:
    groups = defaultdict(list)
    for query in plain_z3.compare("transpose_conv2d/strided"):
        groups[query.name if "sum" in query.name else "legality, shapes and the rest"].append(query)

    def row(name: str, queries: list[plain_z3.Query]) -> list[object]:
        ours, plain = sum(q.ours for q in queries), sum(q.plain for q in queries)
        decided = sum(q.plain_decided for q in queries)
        bound = "" if decided == len(queries) else "over "
        return [
            name,
            len(queries),
            f"{ours:.2f}",
            decided,
            f"{bound}{plain:.2f}",
            f"{bound}{plain / ours:.1f}",
        ]

    header = "Obligations | Count | Ours, s | Plain Z3 decides | Plain Z3, s | Ratio"
    table("The strided decomposition against plain Z3", header, (row(*group) for group in groups.items()))


def compiled(folder: Path, name: str, text: str, flag: str) -> tuple[Path, Path]:
    before, after = folder / f"{name}.mlir", folder / f"{name}.after.mlir"
    before.write_text(text)
    subprocess.run([OPT, before, flag, "-o", after], check=True)
    return before, after


def pairs(folder: Path) -> None:
    rows = []
    for size, channels in ((8, 4), (2048, 256)):
        before, after = compiled(folder, "pair", programs.transposed_convolution(size, channels), DECOMPOSE)
        wrong = after.with_suffix(".wrong")
        wrong.write_text(after.read_text().replace("axis = 2 : i32", "axis = 3 : i32"))
        for label, target in (("decomposed", after), ("with a wrong axis", wrong)):
            rows.append([f"{size}x{size}x{channels}, {label}", *measure("check", before, target).cells()])
    stems = [str(path).removesuffix(".before.mlir") for path in sorted(CASES.glob("*/*.before.mlir"))][::6]
    runs = [measure("check", f"{s}.before.mlir", f"{s}.after.mlir") for s in stems]
    runs.sort(key=lambda run: run.seconds)
    for label, run in (("median", runs[len(runs) // 2]), ("slowest", runs[-1])):
        rows.append([f"{label} of {len(runs)} test pairs", *run.cells()])
    many = "".join(programs.transposed_chain(1 + n % 5, name=f"f{n}") for n in range(200))
    rows.append(
        ["200 small functions", *measure("check", *compiled(folder, "many", many, TRANSPOSES)).cells()]
    )
    table("One pair of files", "Pair | Verdict | Seconds | I | MB", rows)


_executions = cache(executor.measure)


def _transformer_beside_a_run(folder: Path, blocks: int) -> list[str]:
    text = programs.transformer(blocks)
    run = measure("check", *compiled(folder, "model", text, LOWER), "--assume-finite", repeats=2)
    graph = parse(text, "transformer").functions["main"]
    inputs = [np.broadcast_to(np.float32(0.01), value.type.shape) for value in graph.inputs]
    start = time.perf_counter()
    (result,) = executor.compile_and_run(f"module {{\n{text}}}", graph, inputs)
    seconds = time.perf_counter() - start
    assert np.isfinite(result).all()
    return [
        f"{blocks} blocks of GPT-2's shape",
        *run.cells(),
        f"{seconds:.2f}",
        f"{run.seconds / seconds:.2f}",
    ]


def networks(folder: Path) -> None:
    rows = []
    for execution in _executions():
        text = (executor.MODELS / f"{execution.model}.mlir").read_text()
        before, after = compiled(folder, "model", text, LOWER)
        # The padding of one convolution in the middle moves.
        parts = text.split("pad = array<i64: 1, 1, 1, 1>")
        halves = (parts[: len(parts) // 2], parts[len(parts) // 2 :])
        moved = "pad = array<i64: 2, 0, 1, 1>".join(map("pad = array<i64: 1, 1, 1, 1>".join, halves))
        for target in (after, compiled(folder, "wrong", moved, LOWER)[1]):
            run = measure("check", before, target, repeats=2)
            beside = f"{execution.compile_and_run:.2f}", f"{run.seconds / execution.compile_and_run:.1f}"
            rows.append([execution.model, *run.cells(), *beside])
    rows.append(_transformer_beside_a_run(folder, blocks=6))
    header = "Model | Verdict | Seconds | I | MB | Compile and run once, s | Ratio"
    table("Whole networks, through the whole lowering", header, rows)


def execution(_: Path) -> None:
    rows = ([e.model, f"{e.ours:.3f}", f"{e.arm:.3f}", f"{e.ours / e.arm:.2f}"] for e in _executions())
    table("The executor, in process", "Model | Ours, s | Arm's reference model, s | Ratio", rows)


def growth(folder: Path) -> None:
    kinds = [
        ("ops between two transposes", programs.transposed_chain, 100, TRANSPOSES),
        (
            "residual blocks between two transposes",
            partial(programs.transposed_chain, residual=True),
            50,
            TRANSPOSES,
        ),
        ("inputs of nested concats", programs.nested_concats, 66, "--canonicalize"),
        ("dropped `+ 0`", programs.idle_adds, 50, "--canonicalize"),
        ("arguments of dynamic size", partial(programs.idle_adds, dynamic=True), 10, "--canonicalize"),
        ("int8 layers, lowered", partial(programs.network, channels=8), 20, LOWER),
    ]
    rows = []
    for label, make, size, flag in kinds:
        small, large = (
            measure("check", *compiled(folder, "grown", make(n), flag), repeats=1) for n in (size, 10 * size)
        )
        ratios = f"{large.seconds / small.seconds:.1f}", f"{large.megabytes / small.megabytes:.1f}"
        rows.append([f"{10 * size} {label}", *large.cells(), *ratios])
    header = "Program | Verdict | Seconds | I | MB | Time ratio | Memory ratio"
    table("Growth, against a tenth of the size", header, rows)


def large_models(folder: Path) -> None:
    def lowered(text: str, *options: str) -> Measurement:
        return measure(
            "check", *compiled(folder, "large", text, LOWER), "--timeout", 600, *options, repeats=1
        )

    def calls(count: int) -> Measurement:
        files = folder / "calls.mlir", folder / "calls.wrong.mlir"
        for file, text in zip(files, programs.faulty_calls(count), strict=True):
            file.write_text(text)
        return measure("check", *files, repeats=1)

    def row(work: str, run: Measurement, measured: str, target: str) -> list[str]:
        return [work, *run.cells(), measured, target]

    six, sixty = (lowered(programs.transformer(blocks), "--assume-finite") for blocks in (6, 60))
    ops = len(parse((folder / "large.after.mlir").read_text(), "lowered").functions["main"].ops)
    few, many, heavy = calls(100), calls(1000), lowered(programs.network(40, channels=528))
    megabytes = (folder / "large.mlir").stat().st_size / 2**20
    by_passes = measure_with_compiler(folder / "large.mlir", "--each-pass")
    rows = [
        row("6 blocks of GPT-2's shape", six, f"{six.seconds / imports():.0f} I", "25 I"),
        row("60 such blocks", sixty, f"{sixty.seconds / six.seconds:.1f} times six", "5"),
        row(f"the same, as {ops:,} lowered ops", sixty, f"{sixty.seconds / imports():.0f} I", "60 I"),
        row("1,000 calls with a faulty leaf", many, f"{many.seconds / few.seconds:.1f} times 100", "12"),
        row(
            f"{megabytes:.0f} MB of text", heavy, f"memory {heavy.megabytes / megabytes:.1f} times that", "2"
        ),
        row(
            "the same, with `--each-pass`",
            by_passes,
            f"memory {by_passes.megabytes / megabytes:.1f} times that",
            "2",
        ),
    ]
    table("Large models", "Work | Verdict | Seconds | I | MB | Measured | Target", rows)


def loops(folder: Path) -> None:
    def tiling(names: str, sizes: list[int], loop: str) -> str:
        (script := folder / "tile.mlir").write_text(programs.tiling_script(names, sizes, loop))
        return f"transform-preload-library{{transform-library-paths={script}}},transform-interpreter,canonicalize,cse"

    rows = []
    for size in (64, 4096):
        flag = f"--pass-pipeline=builtin.module({tiling(MATMUL, [24, 24, 24], 'for')})"
        run = measure("check", *compiled(folder, "matmul", programs.square_matmul(size), flag))
        rows.append([f"{size}x{size} matmul, in tiles of 24", *run.cells()])
    to_loops = "one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops,canonicalize,cse"
    flag = f"{LOWER[:-1]},{tiling(CONVOLUTIONS, [0, 4, 3], 'forall')},{to_loops})"
    for model in ("unet_int8", "mobilenet_v2_int8"):
        files = compiled(folder, "model", (executor.MODELS / f"{model}.mlir").read_text(), flag)
        rows.append([f"{model}, from TOSA down to loops", *measure("check", *files).cells()])
    table("Tiles and loops", "Work | Verdict | Seconds | I | MB", rows)


def audits(folder: Path) -> None:
    def row(llvm: int) -> list[object]:
        run = measure("audit", "--opt", f"mlir-opt-{llvm}", "--out", folder / "audit", repeats=1)
        return [llvm, *run.cells()[1:]]

    table("A whole audit", "LLVM | Seconds | I | MB", [row(22)])


def explorer(_: Path) -> None:
    instances = Instances("transpose_conv2d/strided", {"stride_y": 2, "stride_x": 2}, "1.0", None, {})
    milliseconds = []
    for size, kernel, stride, pad in itertools.product((1, 3, 6), (1, 3, 5), (2, 4), (0, 3)):
        point = {"IH": size, "IW": size, "KH": kernel, "KW": kernel, "stride_y": stride, "stride_x": stride}
        start = time.perf_counter()
        shown = frame(instances, {**instances.start, **point, "out_pad_bottom": pad})
        unstyled_output(shown.content(figure))
        milliseconds.append((time.perf_counter() - start) * 1000)
        assert shown.word == "proved"
    row = [len(milliseconds), f"{statistics.median(milliseconds):.0f}", f"{max(milliseconds):.0f}"]
    table("The explorer's redraw, without the browser", "Slider positions | Median, ms | Slowest, ms", [row])


PARTS = {
    p.__name__: p
    for p in (rules, baseline, pairs, networks, execution, growth, large_models, loops, audits, explorer)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen:
            PARTS[name](Path(folder))
    print(f"\n{os.cpu_count()} cores; I is {imports():.3f} s; {time.perf_counter() - start:.0f} s in all.")


if __name__ == "__main__":
    main()
