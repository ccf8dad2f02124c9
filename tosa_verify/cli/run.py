"""`tosa-verify run`."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click

from tosa_verify.cli import options
from tosa_verify.cli.console import complain
from tosa_verify.cli.output import Output
from tosa_verify.errors import InputError
from tosa_verify.report.files import replacing
from tosa_verify.report.records import dumps
from tosa_verify.report.wording import counted, printable
from tosa_verify.results import Verdict


class _Unfinished(InputError):
    """The time ran out, or the process died."""


def _compute(
    file: str, inputs: tuple[str, ...], timeout: float | None, **settings: Any
) -> tuple[list[Any], str]:
    from tosa_verify.running import run_and_name_version

    call = partial(run_and_name_version, file, inputs, **settings)
    if timeout is None:
        return call()
    from tosa_verify.workers import Lost, Workers

    with Workers(1, timeout, with_threads=True) as workers:
        (outcome,) = workers.map(call, [(file, ())])
    if workers.interrupted:
        raise KeyboardInterrupt
    if isinstance(outcome, Lost):
        raise _Unfinished(outcome.reason)
    return outcome


def _store(arrays: list[Any], outputs: tuple[Path, ...]) -> None:
    import numpy as np

    if len(arrays) != len(outputs):
        raise InputError(f"the function has {counted(len(arrays), 'result')}: give one -o for each")
    with ExitStack() as stack:  # no file is replaced until all are written
        for path, array in zip(outputs, arrays, strict=True):
            stream = stack.enter_context(replacing(path))
            np.save(stream, array)
            stream.flush()


@click.command(short_help="Compute what the specification says a program gives.")
@click.argument("file", metavar="FILE.mlir")
@click.argument("inputs", nargs=-1, metavar="[INPUT.npy]...")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=options.OUTPUT_PATH,
    multiple=True,
    required=True,
    metavar="OUTPUT.npy",
    help="Where a result goes. Give it once for each result.",
)
@click.option("--function", metavar="NAME", help="The function to run.  [default: the only one, or main]")
@click.option("--opt", metavar="MLIR-OPT", help="Read bytecode with this compiler.")
@click.option(
    "--any-types", is_flag=True, help="Allow types that the specification's tables lack, such as i64."
)
@options.spec_of_file
@options.dialects
@options.timeout("for the whole run", default=None)
@options.jobs("Threads for matrix products")
@options.output_format
@options.junit
def run(
    file: str,
    inputs: tuple[str, ...],
    outputs: tuple[Path, ...],
    function: str | None,
    opt: str | None,
    any_types: bool,
    spec: str | None,
    dialects: tuple[str, ...],
    timeout: float | None,
    jobs: int | None,
    **settings: Any,
) -> int:
    """Computes a function's results as the specification defines them, and checks each ERROR_IF.

    \b
      tosa-verify run model.mlir image.npy -o scores.npy
    """
    output = Output.take(
        settings, [file, *inputs, *dialects, (opt and shutil.which(opt)) or ""], files=outputs
    )
    if jobs:  # BLAS reads these when numpy is imported
        os.environ.update(OPENBLAS_NUM_THREADS=str(jobs), OMP_NUM_THREADS=str(jobs))
    from tosa_verify.report.junit import Entry, suite
    from tosa_verify.running import UnsupportedProgram

    start = time.perf_counter()
    try:
        arrays, spec = _compute(
            file,
            inputs,
            timeout,
            function=function,
            spec=spec,
            opt=opt,
            any_types=any_types,
            dialects=dialects,
        )
    except (UnsupportedProgram, _Unfinished) as error:
        complain(error)
        verdict: Verdict = "unsupported" if isinstance(error, UnsupportedProgram) else "unknown"
        output.invocation.report_error(verdict, str(error), error.location)
        return 3
    _store(arrays, outputs)
    written = [
        {"file": str(path), "dtype": str(array.dtype), "shape": list(array.shape)}
        for path, array in zip(outputs, arrays, strict=True)
    ]
    lines = (printable("{file}: {dtype} {shape}".format_map(each)) for each in written)
    output.send(
        lambda: dumps(spec=spec, outputs=written) if output.format == "json" else "\n".join(lines),
        lambda: suite("run", [Entry(file, time.perf_counter() - start, 0, "", "")]),
    )
    return 0
