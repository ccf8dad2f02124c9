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

import tosa_verify
from tosa_verify.cli import options
from tosa_verify.cli.console import complain, show
from tosa_verify.errors import InputError
from tosa_verify.report.files import check_destinations, replacing, write_text
from tosa_verify.report.records import dumps
from tosa_verify.report.wording import counted, printable


class _Unfinished(InputError):
    """The time ran out, or the process died."""


def _compute(file: str, inputs: tuple[str, ...], timeout: float | None, **settings: Any) -> list[Any]:
    call = partial(tosa_verify.run, file, inputs, **settings)
    if timeout is None:
        return call()
    from tosa_verify.workers import Lost, Workers

    with Workers(1, timeout) as workers:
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
@options.spec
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
    spec: str,
    dialects: tuple[str, ...],
    timeout: float | None,
    jobs: int | None,
    format: str,
    junit: Path | None,
) -> int:
    """Computes a function's results as the specification defines them, and checks each ERROR_IF.

    \b
      tosa-verify run model.mlir image.npy -o scores.npy
    """
    check_destinations(
        [*outputs, *([junit] if junit else [])], [file, *inputs, *dialects, (opt and shutil.which(opt)) or ""]
    )
    if jobs:  # BLAS reads these when numpy is imported
        os.environ.update(OPENBLAS_NUM_THREADS=str(jobs), OMP_NUM_THREADS=str(jobs))
    from tosa_verify.running import UnsupportedProgram

    start, status, problem = time.perf_counter(), 0, ""
    try:
        arrays = _compute(
            file,
            inputs,
            timeout,
            function=function,
            spec=spec,
            opt=opt,
            any_types=any_types,
            dialects=dialects,
        )
        _store(arrays, outputs)
    except InputError as error:
        complain(error)
        status, problem = 3 if isinstance(error, UnsupportedProgram | _Unfinished) else 2, str(error)
    else:
        written = [
            {"file": str(path), "dtype": str(array.dtype), "shape": list(array.shape)}
            for path, array in zip(outputs, arrays, strict=True)
        ]
        lines = (printable("{file}: {dtype} {shape}".format_map(each)) for each in written)
        show(dumps(spec=spec, outputs=written) if format == "json" else "\n".join(lines))
    if junit:
        from tosa_verify.report.junit import Entry, suite

        write_text(junit, suite("run", [Entry(file, time.perf_counter() - start, status, problem, problem)]))
    return status
