"""`check`: MLIR in, a report out."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tosa_verify.checking.function import check_function
from tosa_verify.checking.linking import Linker
from tosa_verify.checking.pairing import ModulePair, Pair, pair_files, with_distinct_names
from tosa_verify.checking.quoting import with_quoted_lines
from tosa_verify.checking.unchanged import is_unchanged
from tosa_verify.checking.unused import after_guess, guess, naming_unused
from tosa_verify.checking.weights import check_with_weights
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
from tosa_verify.workers import Lost, Progress, Workers, pass_on_interrupt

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


def _with_remark(pair: Pair, result: Result) -> Result:
    """Without a target, or with one that the compiler itself rejects, nothing is proved."""
    if pair.remark is None or result.verdict == "invalid":
        return result
    if result.verdict == "refuted":
        return replace(result, reason="\n".join(filter(None, (result.reason, pair.remark))))
    return Result(result.name, "unknown", reason=pair.remark, location=pair.source.location, spec=result.spec)


def _verdicts(
    pairs: Sequence[Pair], judge: Callable[..., Result], workers: Workers, spec: str
) -> list[Result]:
    # Checked against itself, a function without a target is still found to be invalid.
    questions = [(pair.source, pair.target or pair.source, pair.same_weights) for pair in pairs]
    distinct = list(dict.fromkeys(questions))  # in a dump, a function may stay as it is over many passes
    work = [(question[0].name, (judge, *question)) for question in distinct]
    outcomes = dict(zip(distinct, workers.map(check_with_weights, work, with_progress=True), strict=True))
    results = []
    for pair, question in zip(pairs, questions, strict=True):
        source, outcome = pair.source, outcomes[question]
        if isinstance(outcome, Lost):
            outcome = Result(
                source.name, "unknown", reason=outcome.reason, location=source.location, spec=spec
            )
        outcomes[question] = replace(outcome, seconds=0.0, obligations=())
        results.append(
            replace(
                naming_unused(pair, _with_remark(pair, outcome)),
                stage=pair.stage,
                unchanged=pair.target is not None and is_unchanged(source, pair.target),
                returns_nothing=not source.outputs,
            )
        )
    return results


def _with_guessed_unused(
    pairs: Sequence[Pair], verdicts: Callable[[Sequence[Pair]], list[Result]]
) -> list[Result]:
    results = verdicts(pairs)
    guesses = {n: guess(pair) for n, pair in enumerate(pairs) if results[n].verdict == "proved"}
    wider = {n: pair for n, (pair, _) in guesses.items() if pair.unused}
    guessed = dict(zip(wider, verdicts(list(wider.values())), strict=True))
    return [
        after_guess(result, guessed.get(n), guesses[n][1]) if n in guesses else result
        for n, result in enumerate(results)
    ]


def _linked(
    steps: Sequence[ModulePair],
    verdicts: Callable[[Sequence[Pair]], list[Result]],
    spec: str,
) -> list[dict[str, Result]]:
    """The verdicts on each module. The functions of all modules are proved together, to keep the workers busy."""
    alone = iter(verdicts([pair for step in steps for pair in step.pairs]))
    linkers = [Linker(step, {pair.source.name: next(alone) for pair in step.pairs}, spec) for step in steps]
    retried = [linker.inlined_pairs() for linker in linkers]
    inlined = iter(verdicts([pair for pairs in retried for pair in pairs.values()]))
    for linker, pairs in zip(linkers, retried, strict=True):
        linker.take_inlined(pairs, {name: next(inlined) for name in pairs})
    return [linker.results() for linker in linkers]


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


def _one_for_each_function(
    items: Sequence[ModulePair | Result],
    checked: Sequence[Mapping[str, Result]],
    listings: Mapping[str, str],
    fail_unchanged: bool,
) -> list[Result]:
    """`checked` has the results of each ModulePair among `items`."""
    remaining = iter(checked)
    stages: dict[object, list[Result]] = defaultdict(list)
    places: dict[object, Location | None] = {}
    for position, item in enumerate(items):
        if isinstance(item, Result):
            stages[position], places[position] = [item], item.location
            continue
        texts = {**listings, **item.listings}
        for name, result in next(remaining).items():
            function = item.before.functions.get(name)
            result = replace(result, notes=(*result.notes, *item.notes.get(name, ())))
            stages[item.group, name].append(with_quoted_lines(result, texts))
            places.setdefault((item.group, name), (function or result).location)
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
    try:
        with holding_blobs():
            files = [read_text(path, opt, flags, timeout) for path in (before, after) if path is not None]
            if opt is not None and after is None:
                from tosa_verify.checking.compiling import Compiler

                compiler = Compiler(opt, flags, timeout, each_pass=each_pass, keep_unused=keep_unused)
                items = compiler.pairs(*files[0], spec)
                workers.interrupted = compiler.interrupted
            elif opt is not None and [name for name, _ in files] == [
                shown_name(before),
                shown_name(after or ""),
            ]:
                raise InputError(
                    f"{_ONE_OR_THE_OTHER}; with two files --opt only reads bytecode, and these are text"
                )
            elif after is None or _is_dump_of(*files):
                items = _pair_dump(files, spec)
            elif _is_one_file(before, after):
                modules = _modules(*files[0])
                items = pair_files(modules, modules, spec, same_weights=True)
            else:
                items = pair_files(_modules(*files[0]), _modules(*files[1], is_output=True), spec)
    except KeyboardInterrupt:  # before any function had a name
        pass_on_interrupt()
        return Report([Result(shown_name(before), "unknown", reason="interrupted", spec=spec)], spec, True)
    # Lines are quoted from what the compiler wrote, and from any text that is in no file.
    listings = {name: text for name, text in files if name != files[0][0] or not os.path.isfile(name)}
    steps = [item for item in items if isinstance(item, ModulePair)]
    graphs = (graph for step in steps for pair in step.pairs for graph in (pair.source, pair.target))
    spec = chosen_version(given, *(graph.spec for graph in graphs if graph))
    items = [replace(item, spec=spec) if isinstance(item, Result) else item for item in items]
    judge = partial(
        check_function,
        spec=Spec(spec),
        options=options,
        assume_finite=assume_finite,
        floats=floats,
        any_types=any_types,
        dialects=defined,
    )
    verdicts = partial(_verdicts, judge=judge, workers=workers, spec=spec)
    if keep_unused and (opt is None or after is not None):
        verdicts = partial(_with_guessed_unused, verdicts=verdicts)
    results = _one_for_each_function(items, _linked(steps, verdicts, spec), listings, fail_unchanged)
    return Report(results, spec, workers.interrupted)
