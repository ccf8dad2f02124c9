"""The `audit` function: choose the subjects, share them out, and report."""

from __future__ import annotations

import itertools
import math
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tosa_verify.auditing.baseline import Baseline, accepted_keys, subject_of, write_baseline
from tosa_verify.auditing.compiler import Compiler
from tosa_verify.auditing.explaining import Explanation
from tosa_verify.auditing.findings import causes, without_consequent_drift
from tosa_verify.auditing.outcome import AuditReport
from tosa_verify.auditing.planning import prepare
from tosa_verify.auditing.reproducers import save_finding
from tosa_verify.auditing.searching import Search, Tally, search_subjects
from tosa_verify.auditing.shrinking import Witness, polished
from tosa_verify.auditing.stages import in_build, listed_stages, own_stages
from tosa_verify.auditing.subjects import Subject, select
from tosa_verify.errors import InputError
from tosa_verify.ir import Spec
from tosa_verify.ir.dialect import Dialect
from tosa_verify.mlir import llvm_version
from tosa_verify.mlir.passes import FOLDING, Stage
from tosa_verify.mlir.versions import OLDEST
from tosa_verify.report.files import check_folder
from tosa_verify.rules.python_files import DialectSource, load_dialects
from tosa_verify.smt.options import Options
from tosa_verify.workers import Lost, Progress, Workers

# Subjects in one piece of work, by their number of ops.
_TOGETHER = {0: 1, 1: 6, 2: 150, 3: 12}
# How many times the time limit a piece of work may take, since it is made of many runs and checks.
_ALLOWANCE = 100


def _pieces(subjects: Sequence[Subject]) -> Iterator[list[Subject]]:
    for (_, count), alike in itertools.groupby(subjects, lambda subject: (subject.stage, len(subject.ops))):
        while piece := list(itertools.islice(alike, _TOGETHER[count])):
            yield piece


def _turn(subject: Subject) -> int:
    """The faults of the folders account for many in other passes, and those of single ops for many in chains."""
    return 2 if len(subject.ops) != 1 else subject.stage.passes != FOLDING.passes


def _shard(subjects: Sequence[Subject], part: int, parts: int) -> list[Subject]:
    """The same ops go to the same shard in every stage, so that one mistake is not found in several."""
    places = {ops: place for place, ops in enumerate(dict.fromkeys(subject.ops for subject in subjects))}
    return [subject for subject in subjects if places[subject.ops] % parts == part - 1]


class _Audit:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._known: dict[Stage, list[Explanation]] = defaultdict(list)
        self.tallies: dict[Subject, Tally] = defaultdict(Tally)
        self.witnesses: dict[str, Witness] = {}
        self.cases: Counter[str] = Counter()
        self.errors: list[str] = []

    def _search(self, search: Search, subjects: Sequence[Subject]) -> bool:
        pieces, finished = list(_pieces(subjects)), True
        random.Random(search.seed).shuffle(pieces)  # so that a short budget is spread over the stages
        folders = [
            each for stage, known in self._known.items() if stage.passes == FOLDING.passes for each in known
        ]
        work = [(piece[0].name, (search, piece, self._known[piece[0].stage], folders)) for piece in pieces]
        for piece, harvest in zip(pieces, self._workers.map(search_subjects, work), strict=True):
            if isinstance(harvest, Lost):
                if not self._workers.interrupted:
                    self.errors.append(f"{piece[0].name} and {len(piece) - 1} more: {harvest.reason}")
                continue
            for subject, tally in zip(piece, harvest.tallies, strict=True):
                self.tallies[subject].add(tally)
            self.witnesses = harvest.witnesses | self.witnesses
            self._known[piece[0].stage] += harvest.explanations
            self.cases += harvest.cases
            finished &= harvest.finished
        return finished

    def round(self, search: Search, subjects: Sequence[Subject]) -> bool:
        """False if the time ran out."""
        turns = [
            self._search(search, [each for each in subjects if _turn(each) == turn]) for turn in range(3)
        ]
        return all(turns)


def check_extent(budget: float | None, shard: tuple[int, int]) -> None:
    if budget is not None and not 0 < budget < math.inf:
        raise InputError(f"the budget must be a positive number of seconds, not {budget}")
    if not 1 <= shard[0] <= shard[1]:
        raise InputError(f"a shard is I/N with I from 1 to N, not {shard[0]}/{shard[1]}")


def _subjects(compiler: Compiler, passes: Sequence[str], selectors: Sequence[str]) -> list[Subject]:
    """A pass that the build lacks is left out, unless it was asked for."""
    opt, timeout = compiler.opt, compiler.timeout
    chosen = select(own_stages(passes) if passes else listed_stages(opt, timeout), selectors)
    built = {stage: in_build(stage, opt, compiler.llvm, timeout) for stage in {s.stage: None for s in chosen}}
    lacking = {stage: complaint for stage, complaint in built.items() if isinstance(complaint, str)}
    for stage, complaint in lacking.items():
        if passes or len(lacking) == len(built):
            raise InputError(f"{opt} cannot run {stage.passes}: {complaint}")
    return [Subject(ready, each.ops) for each in chosen if isinstance(ready := built[each.stage], Stage)]


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def audit(
    opt: str | Path,
    out: str | Path,
    *,
    subjects: Sequence[str] = (),
    passes: Sequence[str] = (),
    budget: float | None = None,
    seed: int = 0,
    shard: tuple[int, int] = (1, 1),
    baseline: str | Path | None = None,
    update_baseline: bool = False,
    spec: str = "1.0",
    timeout: float = 20,
    jobs: int | None = None,
    progress: Progress | None = None,
    dialects: Sequence[DialectSource] = (),
) -> AuditReport:
    """Runs the passes of the compiler `opt` on generated programs, and checks each output.

    A reproducer of each finding goes to the folder `out`, where nothing is overwritten. `passes` are passes or
    pipelines to audit in place of TOSA's. `subjects` selects by name or by its start, such as "linalg/". The
    search is one round, or with `budget` as many as fit that number of seconds; `seed` picks the programs.
    `shard` is (I, N) for the Ith of N parts. `baseline` is a file of accepted findings; `update_baseline` makes
    it list this audit's, if the audit is complete. `timeout` is for one run of `opt` and for one check.
    `dialects` define the ops of your own that the passes emit, as for `check`.
    """
    check_extent(budget, shard)
    deadline = time.time() + (budget or math.inf)
    options, edition, folder = Options.checked(timeout, "z3", None), Spec(spec), Path(out)
    check_folder(folder)
    known = accepted_keys(None if baseline is None else Path(baseline), update_baseline, str(opt), folder)
    defined = load_dialects(dialects, timeout)
    files = tuple(str(source) for source in dialects if not isinstance(source, Dialect))
    compiler = Compiler(str(opt), llvm_version(opt), timeout, dialects=defined, dialect_files=files)
    if compiler.llvm < OLDEST:
        raise InputError(f"{opt} is of LLVM {compiler.llvm}; the oldest that can be audited is {OLDEST}")
    chosen = _shard(_subjects(compiler, _listed(passes), _listed(subjects)), *shard)
    if not chosen:
        raise InputError(f"shard {shard[0]}/{shard[1]} has nothing to audit; use fewer shards")

    prepare(chosen, edition)
    with Workers(jobs, _ALLOWANCE * timeout, progress) as workers:
        run, rounds = _Audit(workers), 0
        while run.round(Search(compiler, edition, options, f"{seed} {rounds}", deadline), chosen):
            rounds += 1
            if budget is None or workers.interrupted or run.errors:
                break
        run.witnesses = without_consequent_drift(run.witnesses)
        coverage = tuple(run.tallies[each].coverage(each) for each in chosen if run.tallies[each].cases)
        errors = tuple(run.errors)
        report = AuditReport(
            str(opt), compiler.llvm, spec, (), (), coverage, (), errors, workers.interrupted, seed
        )
        # After less than a whole round, a key that nothing was found for may still stand for a fault.
        audited = {subject.name for subject in chosen} if rounds and report.complete else set()
        if baseline is not None and update_baseline and report.complete:
            known = frozenset({*run.witnesses, *(key for key in known if subject_of(key) not in audited)})
            write_baseline(Path(baseline), known)
        accepting = Baseline(known)
        found = causes(run.witnesses, accepting)
        work = [
            (f"shrinking {cause.witness.subject.name}", (compiler, cause.witness, options)) for cause in found
        ]
        for cause, witness in zip(found, workers.map(polished, work), strict=True):
            cause.witness = cause.witness if isinstance(witness, Lost) else witness
    findings = sorted(
        (save_finding(cause, run.cases, compiler, folder) for cause in found), key=lambda f: f.key
    )
    return replace(
        report,
        interrupted=workers.interrupted,
        faults=tuple(finding for finding in findings if finding.kind != "drift"),
        drift=tuple(finding for finding in findings if finding.kind == "drift"),
        stale=tuple(key for key in accepting.unused(run.witnesses.values()) if subject_of(key) in audited),
    )
