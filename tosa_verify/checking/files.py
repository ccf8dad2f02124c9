"""`check`: MLIR in, a report out."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tosa_verify.checking.backlog import Backlog, Step
from tosa_verify.checking.function import check_function
from tosa_verify.checking.pairing import ModulePair, pair_files, with_distinct_names
from tosa_verify.errors import InputError, Location
from tosa_verify.ir import Spec
from tosa_verify.ir.spec import chosen_version
from tosa_verify.kernel.problem import Floats
from tosa_verify.mlir import Module, read_text
from tosa_verify.mlir.blobs import holding_blobs
from tosa_verify.mlir.reader import parse_chunks
from tosa_verify.mlir.source import shown_name
from tosa_verify.results import Report, Result, worst
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options
from tosa_verify.tflite import is_tflite_file
from tosa_verify.workers import Progress, Workers, pass_on_interrupt

if TYPE_CHECKING:
    from tosa_verify.ir.dialect import Dialect
    from tosa_verify.rules.python_files import DialectSource

_ONE_OR_THE_OTHER = "give either the file after the pass, or the compiler to run (--opt), but not both"
_DUMP_HEADER = "// -----// IR Dump "
_UNCHANGED = "the compiler left this function unchanged, so its proof guards nothing"


def _modules(file: str, text: str, *, is_output: bool = False) -> list[Module | InputError]:
    chunks = parse_chunks(file, text, is_output=is_output)
    if len(chunks) == 1 and isinstance(chunks[0], InputError):
        raise chunks[0]
    return chunks


def _is_one_file(before: str | Path, after: str | Path | None) -> bool:
    paths = [path for path in (before, after) if path is not None and str(path) != "-"]
    return len(paths) == 2 and all(map(os.path.isfile, paths)) and os.path.samefile(*paths)


def _is_dump_of(before: tuple[str, str], after: tuple[str, str]) -> bool:
    """A file with one header, or two files with headers, are listings that were cut out of a dump."""
    return _DUMP_HEADER not in before[1] and after[1].count(_DUMP_HEADER) > 1


def _pair_dump(files: Sequence[tuple[str, str]], spec: str) -> list[ModulePair | Result]:
    """The last of `files` is an IR dump. One before it is the compiler's input."""
    from tosa_verify.checking.dumps import pair_listings
    from tosa_verify.mlir.dumps import listings

    name, text = files[-1]
    if not (found := listings(text)):
        raise InputError(
            f"{name} is no IR dump, such as --mlir-print-ir-after-all writes to standard error. "
            "For any other file, give two files, or one file and the compiler to run (--opt)"
        )
    return pair_listings(name, found, spec, files[0] if len(files) == 2 else None)


def _pair_given(files: Sequence[tuple[str, str]], is_one_file: bool, spec: str) -> list[ModulePair | Result]:
    if len(files) == 1 or _is_dump_of(*files):
        return _pair_dump(files, spec)
    before = _modules(*files[0])
    if is_one_file:
        return pair_files(before, before, spec, same_weights=True)
    return pair_files(before, _modules(*files[1], is_output=True), spec)


def _over_stages(results: Sequence[Result]) -> Result:
    """A function is kept by a pipeline if it is kept by each pass. The first pass that breaks it is named."""
    broken = next(
        (n for n, result in enumerate(results) if result.verdict in ("refuted", "invalid")), len(results)
    )
    judged = results[: broken + 1]
    deciding = worst(judged)
    if deciding.stage is None:
        return deciding
    proved = deciding.verdict == "proved"
    reason = f"at the pass {deciding.stage}" + (f": {deciding.reason}" if deciding.reason else "")
    return replace(
        deciding,
        seconds=sum(result.seconds for result in results),
        obligations=tuple(replace(o, name=f"{o.name} [{r.stage}]") for r in judged for o in r.obligations),
        relies_on=tuple({reliance: None for r in results for reliance in r.relies_on}) if proved else (),
        notes=tuple({note: None for result in judged for note in result.notes}),
        unchanged=all(result.unchanged for result in results),
        stage=None if proved else deciding.stage,
        reason=None if proved else reason,
    )


def _one_for_each_function(items: Sequence[Step | Result], spec: str, fail_unchanged: bool) -> list[Result]:
    stages: dict[object, list[Result]] = defaultdict(list)
    places: dict[object, Location | None] = {}
    for position, item in enumerate(items):
        if isinstance(item, Result):
            stages[position], places[position] = [replace(item, spec=spec)], item.location
            continue
        for name, result in item.results.items():
            stages[item.group, name].append(result)
            places.setdefault((item.group, name), item.places[name])
    results = [_over_stages(results) for results in stages.values()]
    results = [
        replace(result, verdict="vacuous", reason=_UNCHANGED, location=at, relies_on=())
        if fail_unchanged and result.verdict == "proved" and result.unchanged
        else result
        for result, at in zip(results, places.values(), strict=True)
    ]
    return with_distinct_names(results, [at.line if at else 0 for at in places.values()])


def _check_usage(before: object, after: object, opt: object, flags: Sequence[str], each_pass: bool) -> None:
    if opt is not None and after is not None and (flags or each_pass):
        raise InputError(_ONE_OR_THE_OTHER)
    if opt is None and (flags or each_pass):
        raise InputError("pass flags and --each-pass need a compiler to run (--opt)")
    if isinstance(flags, str):
        raise InputError("`flags` is a list of strings, one for each argument")
    for flag in flags:
        if (name := flag.partition("=")[0]) in ("-o", "--o", "-emit-bytecode", "--emit-bytecode"):
            raise InputError(
                f"leave out {name}, since the compiler's output is read as text from its standard output"
            )
    if str(before) == str(after) == "-":
        raise InputError("only one of the two files can be standard input")


def check(
    before: str | Path,
    after: str | Path | None = None,
    *,
    opt: str | Path | None = None,
    flags: Sequence[str] = (),
    each_pass: bool = False,
    spec: str | None = None,
    assume_finite: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    solver: str = "z3",
    dump_smt: str | Path | None = None,
    progress: Progress | None = None,
    floats: Floats = "ieee",
    fail_unchanged: bool = False,
    keep_unused: bool = False,
    any_types: bool = False,
    dialects: Sequence[DialectSource] = (),
    converter: str | Path | None = None,
    tolerance: int = 0,
) -> Report:
    """Proves that each function of `after` means what the one of its name in `before` does, for all inputs.

    Instead of `after`, give the compiler `opt` and its `flags`. Beside `after`, `opt` only reads bytecode.
    `before` alone, or `after`, may be what `--mlir-print-ir-after-all` prints; each pass in it is then checked.
    With `each_pass` every pass is checked by itself, and `Result.stage` names the first to fail. `timeout` is
    in seconds, for each run of the compiler and for each function. With `fail_unchanged`, a function that the
    compiler left as it was is `vacuous`. With `keep_unused`, values that a function never uses count as results.
    Without `spec`, the version of the specification is 1.0, or a later one that a file states.
    With `any_types`, the compiler may use element types that the specification does not list for an op.
    `dialects` define ops of your own: each is a Dialect, or a Python file with some, which is run.

    `before` may be a `.tflite` file. Then `after` is its conversion to TOSA, or `converter` the tool that makes one,
    and each quantised op may be off by `tolerance` steps.
    """
    if is_tflite_file(before):
        from tosa_verify.checking.tflite.files import check_model

        if flags or each_pass or keep_unused or dialects:
            raise InputError(
                "pass flags, --each-pass, --keep-unused and --dialect do not apply to a TFLite model"
            )
        tools = spec, Options.checked(timeout, solver, dump_smt), Workers(jobs, timeout, progress)
        return check_model(before, after, converter, opt, *tools, tolerance=tolerance, any_types=any_types)
    if converter is not None or tolerance:
        raise InputError(f"--converter and --tolerance are for a TFLite model, which {before} is not")
    _check_usage(before, after, opt, flags, each_pass)
    if floats not in ("ieee", "real"):
        raise InputError(f"`floats` is 'ieee' or 'real', not {floats!r}")
    given, spec = spec, Spec(chosen_version(spec)).version
    options = Options.checked(timeout, solver, dump_smt)
    defined: Sequence[Dialect] = ()
    if dialects:
        from tosa_verify.rules.python_files import load_dialects  # a plain check needs no rule language

        defined = load_dialects(dialects, timeout)
    workers = Workers(jobs, timeout, progress)
    judge = partial(
        check_function,
        options=options,
        assume_finite=assume_finite,
        floats=floats,
        any_types=any_types,
        dialects=defined,
    )
    compiles = opt is not None and after is None
    backlog = Backlog(judge, workers, given, guess_unused=keep_unused and not compiles)
    try:
        with holding_blobs():
            files = [read_text(path, opt, flags, timeout) for path in (before, after) if path is not None]
            # Lines are quoted from what the compiler wrote, and from any text that is in no file.
            backlog.listings = {
                name: text for name, text in files if name != files[0][0] or not os.path.isfile(name)
            }
            if opt is not None and after is None:
                from tosa_verify.checking.compiling import Compiler

                compiler = Compiler(opt, flags, timeout, each_pass=each_pass, keep_unused=keep_unused)
                items = compiler.steps(*files[0], backlog)
                workers.interrupted |= compiler.interrupted
            elif opt is not None and [name for name, _ in files] == [
                shown_name(before),
                shown_name(after or ""),
            ]:
                raise InputError(
                    f"{_ONE_OR_THE_OTHER}; with two files --opt only reads bytecode, and these are text"
                )
            else:
                paired = _pair_given(files, _is_one_file(before, after), spec)
                items = [item if isinstance(item, Result) else backlog.add(item) for item in paired]
    except KeyboardInterrupt:  # before any function had a name
        pass_on_interrupt()
        return Report([Result(shown_name(before), "unknown", reason="interrupted", spec=spec)], spec, True)
    backlog.check_waiting()
    return Report(
        _one_for_each_function(items, backlog.spec, fail_unchanged), backlog.spec, workers.interrupted
    )
