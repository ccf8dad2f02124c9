"""`audit --converter`: rounds of cases for each op, the baseline, and a folder for each finding."""

from __future__ import annotations

import itertools
import math
import re
import shutil
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tosa_verify.auditing.baseline import accepted_keys, parse_key, subject_of, write_baseline
from tosa_verify.auditing.converter.cases import CONVERSION_FILE, Case, Converter
from tosa_verify.auditing.converter.searching import Harvest, search_op
from tosa_verify.auditing.outcome import AuditReport, Finding
from tosa_verify.auditing.running import check_extent
from tosa_verify.dialects.tflite import DECLARATIONS
from tosa_verify.errors import InputError
from tosa_verify.ir import Spec
from tosa_verify.regression.saving import save_counterexample
from tosa_verify.report.files import check_folder, writing
from tosa_verify.smt.options import Options
from tosa_verify.tflite.schema import litert
from tosa_verify.workers import Lost, Progress, Workers

MODEL_FILE = "op.tflite"
_ALLOWANCE = 30  # an op's round may take this many times the limit for one check
_ROUNDS_OF_A_SEED = 10_000


def _chosen_ops(subjects: Sequence[str], shard: tuple[int, int]) -> list[str]:
    prefixes = tuple(each.upper() for each in ([subjects] if isinstance(subjects, str) else subjects))
    for prefix in prefixes:
        if not any(op.startswith(prefix) for op in DECLARATIONS):
            known = ", ".join(sorted(map(str.lower, DECLARATIONS)))
            raise InputError(f"no op's name starts with {prefix.lower()!r}; there are {known}")
    ops = [op for op in sorted(DECLARATIONS) if op.startswith(prefixes or "")][shard[0] - 1 :: shard[1]]
    if not ops:
        raise InputError(f"shard {shard[0]}/{shard[1]} has nothing to audit; use fewer shards")
    return ops


def _accepting(keys: Collection[str], witness: Case) -> list[str]:
    """The keys with its op and its cause, and no feature that it lacks."""
    assert witness.symptom
    parsed = {key: parse_key(key) for key in keys if subject_of(key) == witness.op.lower()}
    return [
        key
        for key, (cause, needs) in parsed.items()
        if cause == witness.symptom.cause and needs <= witness.needs
    ]


def _save(witness: Case, out: Path) -> Path:
    """A folder that already holds this model and this conversion serves. No other is touched."""
    assert witness.symptom
    stem, files = "-".join(re.findall(r"\w+", witness.key)), {CONVERSION_FILE: witness.text.encode()}
    found = witness.symptom.counterexample
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            folder = out / (stem if number == 1 else f"{stem}-{number}")
            with suppress(OSError):
                if [(folder / name).read_bytes() for name in (MODEL_FILE, *files)] == [
                    witness.data,
                    *files.values(),
                ]:
                    return folder
            with suppress(FileExistsError):
                folder.mkdir()
                break
        if found and found.reproducer:
            save_counterexample(found, folder)
        for name, content in {MODEL_FILE: witness.data, **files}.items():
            (folder / name).write_bytes(content)
    return folder


def _finding(witness: Case, cases: int, out: Path, accepted: bool) -> Finding:
    assert witness.symptom
    folder, found = _save(witness, out), witness.symptom.counterexample
    if found and found.location and found.replacement_location:
        found = replace(
            found,
            location=replace(found.location, file=str(folder / MODEL_FILE)),
            replacement_location=replace(found.replacement_location, file=str(folder / CONVERSION_FILE)),
        )
    return Finding(
        witness.key,
        witness.op.lower(),
        witness.symptom.kind,
        witness.symptom.message,
        tuple(sorted(witness.needs)),
        {
            name: int(choice.value)
            for name, choice in witness.drawn.choices.items()
            if isinstance(choice.value, int)
        },
        cases,
        str(folder / MODEL_FILE),
        accepted,
        counterexample=found,
    )


def audit_converter(
    converter: str | Path,
    out: str | Path,
    *,
    subjects: Sequence[str] = (),
    budget: float | None = None,
    seed: int = 0,
    shard: tuple[int, int] = (1, 1),
    baseline: str | Path | None = None,
    update_baseline: bool = False,
    tolerance: int = 0,
    spec: str = "1.0",
    timeout: float = 20,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> AuditReport:
    """Runs `converter` on drawn TFLite models of one op, and checks each conversion.

    `subjects` selects ops by the start of their name, such as "conv_2d". `tolerance` is as for `check`, and all
    else as for `audit`. Each finding gets a folder in `out`, with the shrunk model as `op.tflite`.
    """
    check_extent(budget, shard)
    Options.checked(timeout, "z3", None)
    litert()
    if shutil.which(converter) is None:
        raise InputError(f"cannot run {converter}: there is no such program")
    deadline, folder, name = time.time() + (budget or math.inf), Path(out), Path(converter).name
    check_folder(folder)
    known = accepted_keys(
        None if baseline is None else Path(baseline), update_baseline, str(converter), folder
    )
    tool = Converter(converter, Spec(spec), timeout, tolerance)
    harvests, rounds = [Harvest(op) for op in _chosen_ops(subjects, shard)], 0
    errors: list[str] = []
    with Workers(jobs, _ALLOWANCE * timeout, progress) as workers:
        while not (errors or workers.interrupted or (rounds and budget is None)):
            work = [
                (each.op.lower(), (tool, each, seed * _ROUNDS_OF_A_SEED + rounds, deadline))
                for each in harvests
            ]
            for position, outcome in enumerate(workers.map(search_op, work)):
                if not isinstance(outcome, Lost):
                    harvests[position] = outcome
                elif not workers.interrupted:
                    errors.append(f"{work[position][0]}: {outcome.reason}")
            if not all(each.finished for each in harvests):
                break
            rounds += 1
    coverage = tuple(each.coverage(name) for each in harvests if each.statuses)
    report = AuditReport(
        str(converter), 0, spec, (), (), coverage, (), tuple(errors), workers.interrupted, seed
    )
    witnesses = {
        witness.key: (witness, each.counts[witness.key]) for each in harvests for witness in each.witnesses
    }
    # After less than a whole round, a key that nothing was found for may still stand for a fault.
    audited = {each.op.lower() for each in harvests} if rounds and report.complete else set()
    if baseline is not None and update_baseline and report.complete:
        known = frozenset({*witnesses, *(key for key in known if subject_of(key) not in audited)})
        write_baseline(Path(baseline), known)
    accepting = {key: _accepting(known, witness) for key, (witness, _) in witnesses.items()}
    used = set(itertools.chain(*accepting.values()))
    return replace(
        report,
        faults=tuple(_finding(*witnesses[key], folder, bool(accepting[key])) for key in sorted(witnesses)),
        stale=tuple(sorted(key for key in known - used if subject_of(key) in audited)),
    )
