"""`validate`: one file in, a report out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tosa_verify.checking.pairing import unreadable, with_distinct_names
from tosa_verify.checking.quoting import with_quoted_lines
from tosa_verify.errors import InputError
from tosa_verify.ir import Graph, Spec
from tosa_verify.ir.spec import chosen_version
from tosa_verify.mlir import Module, read_text
from tosa_verify.mlir.blobs import holding_blobs
from tosa_verify.mlir.reader import parse_chunks
from tosa_verify.results import Report, Result
from tosa_verify.search.inlining import with_calls_inlined
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options
from tosa_verify.validating.function import validate_function
from tosa_verify.workers import Lost, Progress, Workers

if TYPE_CHECKING:
    from tosa_verify.ir.dialect import Dialect
    from tosa_verify.rules.python_files import DialectSource


def _entry_points(module: Module, wanted: str | None) -> list[Graph]:
    """A private function is judged as a part of its callers, which may never give it a breaking input."""
    public = [name for name in module.functions if not module.symbol(name).is_private] or module.functions
    names = public if wanted is None else [name for name in module.functions if name == wanted]
    return [with_calls_inlined(module.functions[name], module) for name in names]


def validate(
    file: str | Path,
    *,
    function: str | None = None,
    spec: str | None = None,
    level: str | None = None,
    any_types: bool = False,
    assume_finite: bool = False,
    opt: str | Path | None = None,
    dialects: Sequence[DialectSource] = (),
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    solver: str = "z3",
    dump_smt: str | Path | None = None,
    progress: Progress | None = None,
) -> Report:
    """Proves that each public function of `file`, or only `function`, is legal and defined for every input.

    A function is `invalid` if it breaks an ERROR_IF, a limit of `level` (such as "8K"), or the type tables
    without `any_types`. It is `refuted` if some input makes it break a REQUIRE. `opt` is an `mlir-opt`, to read
    bytecode with. The other arguments are those of `check`.
    """
    Spec(chosen_version(spec), level)  # a wrong choice is reported before the file is read
    options = Options.checked(timeout, solver, dump_smt)
    defined: Sequence[Dialect] = ()
    if dialects:
        from tosa_verify.rules.python_files import load_dialects

        defined = load_dialects(dialects, timeout)
    with holding_blobs():
        name, text = read_text(file, opt, timeout=timeout)
        chunks = parse_chunks(name, text)
    wanted = function and function.removeprefix("@")
    errors = [chunk for chunk in chunks if isinstance(chunk, InputError)]
    graphs = [
        graph for chunk in chunks if isinstance(chunk, Module) for graph in _entry_points(chunk, wanted)
    ]
    if not graphs:
        raise errors[0] if errors else InputError(f"{name} has no function @{wanted}")
    version = chosen_version(spec, *(graph.spec for graph in graphs))
    judge = partial(
        validate_function,
        spec=Spec(version, level),
        options=options,
        assume_finite=assume_finite,
        any_types=any_types,
        dialects=defined,
    )
    workers = Workers(jobs, timeout, progress)
    results = [
        Result(graph.name, "unknown", reason=outcome.reason, location=graph.location, spec=version)
        if isinstance(outcome, Lost)
        else with_quoted_lines(outcome, {} if os.path.isfile(name) else {name: text})
        for graph, outcome in zip(graphs, workers.map(judge, [(g.name, (g,)) for g in graphs]), strict=True)
    ]
    results = with_distinct_names(results, [graph.location.line if graph.location else 0 for graph in graphs])
    return Report(
        [*results, *(unreadable(error, version) for error in errors if not wanted)],
        version,
        workers.interrupted,
    )
