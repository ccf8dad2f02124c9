"""`check` on a `.tflite` file, with its conversion in a second file or from a converter."""

from __future__ import annotations

import os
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


def main_function(text: str, file: str) -> Graph:
    """The function of the model's first subgraph, with quantised types reduced to the integers that they store."""
    functions = parse(text, file, is_output=True).functions
    graph = functions.get("main") or next(iter(functions.values()))
    for value in (*graph.inputs, *(result for op in graph.ops for result in op.results)):
        if isinstance(value.type, TensorType):
            value.type = replace(value.type, element=value.type.element.storage)
    return graph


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
    target = main_function(text, file)
    spec = Spec(chosen_version(version, target.spec))
    conversion = Conversion(model, data, target, spec, tolerance, any_types)
    name = conversion.target.name
    (result,) = workers.map(check_conversion, [(name, (conversion, options))], with_progress=True)
    if isinstance(result, Lost):
        result = Result(name, "unknown", reason=result.reason, spec=spec.version)
    results = [result if os.path.isfile(file) else with_quoted_lines(result, {file: text})]
    results += [
        Result(
            f"subgraph {index} {other!r}",
            "unsupported",
            reason="only the first subgraph is checked",
            spec=spec.version,
        )
        for index, other in enumerate(model.other_subgraphs, start=1)
    ]
    return Report(results, spec.version, workers.interrupted)
