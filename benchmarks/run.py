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
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import executor, plain_z3
from benchmarks.programs import network, transposed_convolution
from tosa_verify.explore.instances import Instances
from tosa_verify.explore.sliders import frame

OPT = "mlir-opt-22"
DECOMPOSE = "--tosa-optional-decompositions"
LOWER = "--pass-pipeline=builtin.module(func.func(tosa-optional-decompositions,tosa-to-linalg-named))"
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
        return [verdicts, f"{self.seconds:.2f}", f"{self.megabytes:.0f}"]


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


def table(title: str, header: str, rows: Iterable[Sequence[object]]) -> None:
    columns = header.split(" | ")
    print(f"\n### {title}\n\n| {header} |\n|{'---|' * len(columns)}")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def rules(_: Path) -> None:
    def row(*selection: str) -> list[str]:
        run = measure("prove", *selection)
        slowest = max(o["seconds"] for result in run.results for o in result["obligations"])
        return [
            f"`{' '.join(['prove', *selection])}`",
            str(len(run.results)),
            *run.cells()[1:],
            f"{slowest:.2f}",
        ]

    table("Rules", "Command | Rules | Seconds | MB | Slowest obligation, s", [row("transpose_conv2d"), row()])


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
    rows, small = [], 0.0
    for size, channels in ((8, 4), (2048, 256)):
        before, after = compiled(folder, f"size{size}", transposed_convolution(size, channels), DECOMPOSE)
        wrong = after.with_suffix(".wrong")
        wrong.write_text(after.read_text().replace("axis = 2 : i32", "axis = 3 : i32"))
        for label, target in (("decomposed", after), ("with a wrong axis", wrong)):
            run = measure("check", before, target)
            small = small or run.seconds
            rows.append([f"{size}x{size}x{channels}, {label}", *run.cells(), f"{run.seconds / small:.2f}"])
    stems = [str(path).removesuffix(".before.mlir") for path in sorted(CASES.glob("*/*.before.mlir"))]
    runs = sorted(
        (measure("check", f"{s}.before.mlir", f"{s}.after.mlir", repeats=1) for s in stems),
        key=lambda r: r.seconds,
    )
    for label, run in (("median", runs[len(runs) // 2]), ("slowest", runs[-1])):
        rows.append([f"{label} of the {len(runs)} test pairs", *run.cells(), f"{run.seconds / small:.2f}"])
    table("One pair", "Pair | Verdict | Seconds | MB | Ratio to the first", rows)


_executions = cache(executor.measure)


def networks(_: Path) -> None:
    rows = []
    for execution in _executions():
        for label, flag in (("decomposed", DECOMPOSE), ("lowered", LOWER)):
            finite = ["--assume-finite"] if flag == LOWER and "f32" in execution.model else []
            run = measure(
                "check", executor.MODELS / f"{execution.model}.mlir", *finite, "--opt", OPT, "--", flag
            )
            ratio = f"{run.seconds / execution.compile_and_run:.1f}"
            rows.append(
                [
                    execution.model,
                    " ".join([label, *finite]),
                    *run.cells(),
                    f"{execution.compile_and_run:.2f}",
                    ratio,
                ]
            )
    table(
        "Whole networks", "Model | Pipeline | Verdict | Seconds | MB | Compile and run once, s | Ratio", rows
    )


def execution(_: Path) -> None:
    rows = ([e.model, f"{e.ours:.3f}", f"{e.arm:.3f}", f"{e.ours / e.arm:.2f}"] for e in _executions())
    table("The executor, in process", "Model | Ours, s | Arm's reference model, s | Ratio", rows)


def growth(folder: Path) -> None:
    rows = []
    for sizes in (((50, 8), (500, 8)), ((4, 528), (40, 528))):
        runs = [
            measure("check", *compiled(folder, "chain", network(*size), LOWER), repeats=2) for size in sizes
        ]
        for (layers, channels), run in zip(sizes, runs, strict=True):
            label = f"{layers} layers, {layers * 9 * channels**2 / 1e6:.1f} MB of weights"
            ratios = f"{run.seconds / runs[0].seconds:.1f}", f"{run.megabytes / runs[0].megabytes:.1f}"
            rows.append([label, *run.cells(), *ratios])
    table("Growth, lowered to Linalg", "Network | Verdict | Seconds | MB | Time ratio | Memory ratio", rows)


def audits(folder: Path) -> None:
    def row(llvm: int) -> list[object]:
        run = measure("audit", "--opt", f"mlir-opt-{llvm}", "--out", folder / "audit", repeats=1)
        return [llvm, *run.cells()[1:]]

    table("A whole audit", "LLVM | Seconds | MB", map(row, (15, 16, 19, 22)))


def explorer(_: Path) -> None:
    instances = Instances("transpose_conv2d/strided", {"stride_y": 2, "stride_x": 2}, "1.0", None, {})
    milliseconds = []
    for size, kernel, stride, pad in itertools.product((1, 3, 6), (1, 3, 5), (2, 4), (0, 3)):
        point = {"IH": size, "IW": size, "KH": kernel, "KW": kernel, "stride_y": stride, "stride_x": stride}
        start = time.perf_counter()
        page = frame(instances, {**instances.start, **point, "out_pad_bottom": pad})
        milliseconds.append((time.perf_counter() - start) * 1000)
        assert "agrees" in page
    row = [len(milliseconds), f"{statistics.median(milliseconds):.0f}", f"{max(milliseconds):.0f}"]
    table("The explorer's redraw, without the browser", "Slider positions | Median, ms | Slowest, ms", [row])


PARTS = {p.__name__: p for p in (rules, baseline, pairs, networks, execution, growth, audits, explorer)}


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
    print(f"\n{os.cpu_count()} cores; {time.perf_counter() - start:.0f} s in all.")


if __name__ == "__main__":
    main()
