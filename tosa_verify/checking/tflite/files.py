"""`check` on a `.tflite` file, with its conversion in a second file or from a converter."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tosa_verify.checking.quoting import with_quoted_lines
from tosa_verify.checking.tflite.verdict import Conversion, check_conversion
from tosa_verify.errors import InputError
from tosa_verify.ir import Graph, Spec, TensorType
from tosa_verify.ir.spec import chosen_version
from tosa_verify.mlir import OptResult, parse, read_text
from tosa_verify.mlir.opt import complaint, run_into_file
from tosa_verify.results import Report, Result
from tosa_verify.smt.options import Options
from tosa_verify.tflite.reader import parse_model, read_bytes
from tosa_verify.workers import Lost, Workers


def run_converter(converter: str | Path, data: bytes, timeout: float) -> OptResult:
    """It is called as `tosa-converter-for-tflite` is: the model on standard input, and `--text -o FILE`."""
    return run_into_file(converter, data, ["--text"], timeout)


def _with_stored_types(graph: Graph) -> Graph:
    """Reduces each quantised type to the integer that it stores."""
    for value in (*graph.inputs, *(result for op in graph.ops for result in op.results)):
        if isinstance(value.type, TensorType):
            value.type = replace(value.type, element=value.type.element.storage)
    return graph


def _counterparts(subgraphs: Sequence[str], functions: Collection[str]) -> dict[int, str]:
    """The function of each subgraph that has one. They share a name, but the first may have any other."""
    later = {name: index for index, name in enumerate(subgraphs) if index and name != subgraphs[0]}
    found = {later[name]: name for name in functions if name in later}
    spare = [name for name in functions if name not in later]
    first = next((name for name in (subgraphs[0], "main", *spare) if name in spare), None)
    return dict(sorted(found.items() if first is None else [(0, first), *found.items()]))


def main_function(text: str, file: str) -> Graph:
    """The function of a model that has one subgraph."""
    functions = parse(text, file).functions
    return _with_stored_types(functions[_counterparts(["main"], functions)[0]])


def _unpaired(
    subgraphs: Sequence[str], functions: Collection[str], paired: Mapping[int, str]
) -> Iterator[tuple[str, str]]:
    """The name of each subgraph and function that is not checked, and why it is not."""
    for index, name in enumerate(subgraphs):
        if index not in paired:
            yield f"subgraph {index} {name!r}", "the conversion has no function of this name"
    for name in functions:
        if name not in paired.values():
            yield name, "the model has no subgraph of this name"


def check_model(
    path: str | Path,
    after: str | Path | None,
    converter: str | Path | None,
    opt: str | Path | None,
    version: str | None,
    options: Options,
    workers: Workers,
    *,
    tolerance: int,
    any_types: bool,
) -> Report:
    if (after is None) == (converter is None):
        raise InputError("give either the model's conversion to TOSA, or a converter to run (--converter)")
    if not isinstance(tolerance, int) or tolerance < 0:
        raise InputError(f"the tolerance is a number of steps, 0 or more, not {tolerance!r}")
    spec = Spec(chosen_version(version))
    data = read_bytes(path)
    model = parse_model(data, str(path))
    if after is not None:
        file, text = read_text(after, opt, (), options.timeout)
    else:
        assert converter is not None
        run, name = run_converter(converter, data, options.timeout), Path(converter).name
        if run.outcome != "ok":
            reason = f"{name} {run.outcome}:\n{complaint(run, str(path))}"
            return Report([Result("main", "unknown", reason=reason, spec=spec.version)], spec.version)
        file, text = f"<{path} after {name}>", run.output
    functions = parse(text, file).functions
    paired, conversions = _counterparts(model.subgraph_names, functions), []
    for index, name in paired.items():
        target = _with_stored_types(functions[name])
        spec = Spec(chosen_version(version, target.spec))
        subgraph = parse_model(data, str(path), index) if index else model
        conversions.append(Conversion(subgraph, None if index else data, target, spec, tolerance, any_types))
    work = [(each.target.name, (each, options)) for each in conversions]
    results = []
    for name, result in zip(
        paired.values(), workers.map(check_conversion, work, with_progress=True), strict=True
    ):
        if isinstance(result, Lost):
            result = Result(name, "unknown", reason=result.reason, spec=spec.version)
        results.append(result if os.path.isfile(file) else with_quoted_lines(result, {file: text}))
    results += [
        Result(name, "unsupported", reason=reason, spec=spec.version)
        for name, reason in _unpaired(model.subgraph_names, functions, paired)
    ]
    return Report(results, spec.version, workers.interrupted)
