"""`check`: MLIR in, a report out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tosa_verify.checking.compiling import Compiler
from tosa_verify.checking.function import check_function
from tosa_verify.checking.pairing import Pair, pair_files, weigh_calls, with_distinct_names
from tosa_verify.errors import InputError
from tosa_verify.ir import Spec
from tosa_verify.kernel.problem import Floats
from tosa_verify.mlir import Module, read
from tosa_verify.results import Report, Result, worst
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options
from tosa_verify.workers import Lost, Progress, Workers

# A function of up to this many ops, constants aside, is one piece of work. A larger one is spread out.
_SMALL = 12


def _read(path: str | Path) -> list[Module | InputError]:
    chunks = read(path)
    if len(chunks) == 1 and isinstance(chunks[0], InputError):
        raise chunks[0]
    return chunks


def _with_remark(pair: Pair, result: Result) -> Result:
    """Without a target, or with one that the compiler itself rejects, nothing is proved."""
    if pair.remark is None or result.verdict == "invalid":
        return result
    if result.verdict == "refuted":
        return replace(result, reason="\n".join(filter(None, (result.reason, pair.remark))))
    return Result(result.name, "unknown", reason=pair.remark, location=pair.source.location, spec=result.spec)


def _check_pairs(
    pairs: Sequence[Pair], spec: Spec, options: Options, assume_finite: bool, floats: Floats, workers: Workers
) -> list[Result]:
    # Checked against itself, a function without a target is still found to be invalid.
    work = [(pair.source, pair.target or pair.source, spec, options, assume_finite) for pair in pairs]
    small = [
        n for n, pair in enumerate(pairs) if sum(op.name != "tosa.const" for op in pair.source.ops) <= _SMALL
    ]
    one = partial(check_function, floats=floats)
    outcomes = dict(
        zip(small, workers.map(one, [(pairs[n].source.name, work[n]) for n in small]), strict=True)
    )
    results = []
    for position, pair in enumerate(pairs):
        outcome = outcomes.get(position) or workers.supervise(one, *work[position], workers.map)
        if isinstance(outcome, Lost):
            outcome = Result(
                pair.source.name,
                "unknown",
                reason=outcome.reason,
                location=pair.source.location,
                spec=spec.version,
            )
        results.append(replace(_with_remark(pair, outcome), stage=pair.stage))
    return weigh_calls(pairs, results)


def _over_stages(results: Sequence[Result]) -> Result:
    """A function is kept by a pipeline if it is kept by each pass. The first pass that breaks it is named."""
    broken = next(
        (n for n, result in enumerate(results) if result.verdict in ("refuted", "invalid")), len(results)
    )
    deciding = worst(results[: broken + 1])
    if deciding.stage is None:
        return deciding
    proved = deciding.verdict == "proved"
    reason = f"at the pass {deciding.stage}" + (f": {deciding.reason}" if deciding.reason else "")
    return replace(
        deciding,
        seconds=sum(result.seconds for result in results),
        obligations=tuple(
            replace(o, name=f"{o.name} [{r.stage}]") for r in results[: broken + 1] for o in r.obligations
        ),
        relies_on=tuple({reliance: None for r in results for reliance in r.relies_on}) if proved else (),
        notes=tuple({note: None for r in results[: broken + 1] for note in r.notes}),
        stage=None if proved else deciding.stage,
        reason=None if proved else reason,
    )


def check(
    before: str | Path,
    after: str | Path | None = None,
    *,
    opt: str | Path | None = None,
    flags: Sequence[str] = (),
    each_pass: bool = False,
    spec: str = "1.0",
    assume_finite: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    solver: str = "z3",
    dump_smt: str | Path | None = None,
    progress: Progress | None = None,
    floats: Floats = "ieee",
) -> Report:
    """Proves that each function of `after` means what the one of its name in `before` does, for all inputs.

    Instead of `after`, give the compiler `opt` and its `flags`. With `each_pass` every pass is checked by
    itself, and `Result.stage` names the first to fail. `timeout` is in seconds, for each run of the compiler
    and for each small function or segment of a large one.
    """
    if (after is None) == (opt is None):
        raise InputError("give either the file after the pass, or the compiler to run (--opt), but not both")
    if opt is None and (flags or each_pass):
        raise InputError("pass flags and --each-pass need a compiler to run (--opt)")
    if isinstance(flags, str):
        raise InputError("`flags` is a list of strings, one for each argument")
    if any(flag.partition("=")[0] in ("-o", "--o") for flag in flags):
        raise InputError("leave out -o, since the compiler's output is read from its standard output")
    if str(before) == str(after) == "-":
        raise InputError("only one of the two files can be standard input")
    if floats not in ("ieee", "real"):
        raise InputError(f"`floats` is 'ieee' or 'real', not {floats!r}")
    edition, options = Spec(spec), Options.checked(timeout, solver, dump_smt)
    with Workers(jobs, timeout, progress) as workers:
        if opt is not None:
            items = Compiler(opt, flags, each_pass, timeout).pairs(before, spec)
        else:
            items = pair_files(_read(before), _read(after or ""), spec)
        pairs = [item for item in items if isinstance(item, Pair)]
        checked = iter(_check_pairs(pairs, edition, options, assume_finite, floats, workers))
    stages: dict[object, list[Result]] = defaultdict(list)
    lines: dict[object, int] = {}
    for position, item in enumerate(items):
        key = (item.group, item.source.name) if isinstance(item, Pair) else position
        place = item.source.location if isinstance(item, Pair) else item.location
        stages[key].append(next(checked) if isinstance(item, Pair) else item)
        lines.setdefault(key, place.line if place else 0)
    results = with_distinct_names(
        [_over_stages(results) for results in stages.values()], list(lines.values())
    )
    return Report(results, spec, workers.interrupted)
