"""Writes the file of a finding, which is ready to be pasted into a bug report."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tosa_verify.auditing.compiler import Compiler
from tosa_verify.auditing.findings import Cause
from tosa_verify.auditing.judging import SOURCE_FILE
from tosa_verify.auditing.outcome import Finding
from tosa_verify.auditing.shrinking import Witness
from tosa_verify.dialects.tables import outside_tables
from tosa_verify.executor import UndefinedResult, execute
from tosa_verify.generating.builder import element_of
from tosa_verify.ir import Graph, IllegalOp, Spec, TensorType, Value
from tosa_verify.mlir.pipeline import dialect_flags
from tosa_verify.report.files import writing
from tosa_verify.report.wording import printable
from tosa_verify.results import Reproducer

_LONGEST_STEM = 120
_MOST_SHOWN = 64
_WELL_FORMED = "output that passes the verifier"
_EXPECTED = {
    "verifier failure": _WELL_FORMED,
    "crash": _WELL_FORMED,
    "hang": _WELL_FORMED,
    "drift": "the rule's ops",
}


def _tensors(names: Sequence[str], values: Sequence[Value], arrays: Sequence[np.ndarray]) -> list[str]:
    lines = []
    for name, value, array in zip(names, values, arrays, strict=True):
        text = np.array2string(array, separator=", ", threshold=_MOST_SHOWN, formatter={"all": str})
        lines.append(f"{name}{' '.join(text.split())} : {TensorType(element_of(value), array.shape)}")
    return lines


def _results(graph: Graph, case: Reproducer) -> list[str]:
    arrays = execute(
        graph, [pattern.array() for pattern in case.inputs], case.spec, wrapping=graph is case.target
    )
    return _tensors([""] * len(arrays), graph.outputs, arrays)


def _facts(witness: Witness) -> Iterator[tuple[str, list[str]]]:
    symptom, found = witness.symptom, witness.symptom.counterexample
    if not (found and (case := found.reproducer)):
        yield "Input", ["the function below"]
        yield "Expected", [_EXPECTED[symptom.kind]]
        yield "Got", [symptom.message]
        return
    names = [f"%arg{position} = " for position in range(len(case.inputs))]
    try:
        inputs = _tensors(names, case.source.inputs, [each.array() for each in case.inputs])
        expected = _results(case.source, case)
    except (IllegalOp, UndefinedResult):  # a fault of types or shapes shows on any values
        inputs = [
            f"{name}any of shape {list(each.shape)}" for name, each in zip(names, case.inputs, strict=True)
        ]
        expected = [str(value.type) for value in case.source.outputs]
    yield "Input", inputs or ["none"]
    yield "Expected", expected
    yield "Got", _results(case.target, case) if found.kind == "value" else [symptom.message]


def _header(key: str, witness: Witness, compiler: Compiler) -> list[str]:
    """The RUN line fails for as long as the fault is there."""
    symptom, spec = witness.symptom, witness.sample.style.spec
    opt, flags = shlex.quote(compiler.opt), shlex.join(witness.stage.flags)
    run = f"RUN: {opt.replace('%', '%%')} %s {flags.replace('%', '%%')}"
    if symptom.counterexample:
        option = "" if spec == Spec() else f" --spec {spec.version}"
        for file in compiler.dialect_files:
            option += f" --dialect {shlex.quote(file).replace('%', '%%')}"
        run += f" --mlir-print-op-generic | tosa-verify check{option} %s -"
    elif symptom.kind == "verifier failure":  # some output is printed, and fails only when it is read back
        run += " | " + shlex.join([compiler.opt, *dialect_flags(witness.stage.flags)]).replace("%", "%%")
    lines = [run, key, f"LLVM {compiler.llvm}: {symptom.message}", ""]
    facts = [("Command", [f"{opt} this-file.mlir {flags}"]), *_facts(witness)]
    ops = witness.sample.graph.ops
    odd = any(element_of(value).kind == "uint" for op in ops for value in (*op.operands, *op.results))
    if odd or any(map(outside_tables, ops)):
        facts.append(("Note", ["LLVM accepts these types, but the TOSA specification does not list them"]))
    for title, texts in facts:
        lines += [f"{'' if n else title + ':':<10}{text}" for n, text in enumerate(texts)]
    return [f"// {printable(line)}".rstrip() + "\n" for line in lines]


def _save(folder: Path, stem: str, text: str) -> Path:
    """A file that already holds the text serves. No other is overwritten."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            path = folder / f"{stem}{f'-{number}' * (number > 1)}.mlir"
            try:
                with path.open("xb") as stream:
                    stream.write(text.encode())
            except FileExistsError:
                if not path.is_file() or path.read_bytes() != text.encode():
                    continue
            break
    return path


def save_finding(cause: Cause, cases: Mapping[str, int], compiler: Compiler, folder: Path) -> Finding:
    witness, (key, *also) = cause.witness, cause.keys
    symptom, header, needs = witness.symptom, _header(key, witness, compiler), tuple(sorted(witness.needs))
    words = re.findall(r"\w+", " ".join([witness.subject.name, symptom.kind, *needs]))
    path = _save(folder, "-".join(words)[:_LONGEST_STEM], "".join([*header, witness.text]))
    found = symptom.counterexample
    if found and found.location and found.location.file == SOURCE_FILE:
        location = replace(found.location, file=str(path), line=found.location.line + len(header))
        found = replace(found, location=location)
    return Finding(
        key,
        witness.subject.name,
        symptom.kind,
        symptom.message,
        needs,
        witness.sample.parameters,
        sum(cases[each] for each in cause.keys),
        str(path),
        cause.accepted,
        symptom.rule,
        found,
        tuple(also),
    )
