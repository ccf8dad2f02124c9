"""The `audit` function: plan, compile, judge, shrink, report."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from tosa_verify.auditing.baseline import read_baseline, subject_of, write_baseline
from tosa_verify.auditing.cases import Case
from tosa_verify.auditing.compiler import Compiler
from tosa_verify.auditing.findings import Group, causes, save_finding
from tosa_verify.auditing.judging import Judgement, Trial, general, judge, try_cases
from tosa_verify.auditing.outcome import COVERED, AuditReport, Coverage
from tosa_verify.auditing.planning import Plan, plan
from tosa_verify.auditing.shrinking import PATIENCE, shrink
from tosa_verify.auditing.subjects import Subject, select
from tosa_verify.errors import InputError
from tosa_verify.ir import Spec
from tosa_verify.mlir import llvm_version
from tosa_verify.mlir.versions import OLDEST
from tosa_verify.report.files import check_destinations, check_folder
from tosa_verify.smt.options import Options
from tosa_verify.workers import Lost, Progress, Workers

Outcome = TypeVar("Outcome")
_BATCH = 48
# How many times the time limit a piece of work may take, since each is made of several runs and checks.
_PLANNING, _COMPILING, _JUDGING, _SHRINKING = 10, 4 * _BATCH, 2, PATIENCE + 6


class _Audit:
    def __init__(
        self, compiler: Compiler, options: Options, jobs: int | None, progress: Progress | None
    ) -> None:
        self._compiler, self._options, self._jobs, self._progress = compiler, options, jobs, progress
        self.errors: list[str] = []
        self.interrupted = False

    def _workers(self, allowance: int) -> Workers:
        return Workers(self._jobs, allowance * self._options.timeout, self._progress)

    def _map(
        self, workers: Workers, function: Callable[..., Outcome], work: Sequence[tuple[str, tuple[Any, ...]]]
    ) -> list[Outcome | Lost]:
        workers.interrupted = self.interrupted
        outcomes = workers.map(function, work)
        self.interrupted = workers.interrupted
        if not self.interrupted:
            pairs = zip(work, outcomes, strict=True)
            self.errors += [f"{name}: {lost.reason}" for (name, _), lost in pairs if isinstance(lost, Lost)]
        return outcomes

    def plan(self, subjects: Sequence[Subject], spec: Spec) -> list[Plan]:
        work = [(f"planning {s.name}", (s, spec, _PLANNING * self._options.timeout)) for s in subjects]
        with self._workers(_PLANNING) as workers:
            return [Plan() if isinstance(each, Lost) else each for each in self._map(workers, plan, work)]

    def compile(self, plans: Sequence[Plan]) -> list[Trial | Judgement]:
        batches = [p.cases[start : start + _BATCH] for p in plans for start in range(0, len(p.cases), _BATCH)]
        work = [(f"compiling {batch[0].subject.name}", (self._compiler, batch)) for batch in batches]
        with self._workers(_COMPILING) as workers:
            outcomes = self._map(workers, try_cases, work)
        return [
            trial
            for batch, trials in zip(batches, outcomes, strict=True)
            for trial in ([_unknown(trials)] * len(batch) if isinstance(trials, Lost) else trials)
        ]

    def judge(self, cases: Sequence[Case], trials: Sequence[Trial | Judgement]) -> dict[object, Judgement]:
        pairs = zip(cases, trials, strict=True)
        work = [(f"checking {case.subject.name}", (case, trial, self._options)) for case, trial in pairs]
        with self._workers(_JUDGING) as workers:
            outcomes = self._map(workers, judge, work)
        return {
            case.identity: _unknown(outcome) if isinstance(outcome, Lost) else outcome
            for case, outcome in zip(cases, outcomes, strict=True)
        }

    def group(self, cases: Sequence[Case], judgements: dict[object, Judgement]) -> list[Group]:
        """A case whose symptom nothing accounts for in the end is no longer counted as covered."""
        groups: dict[object, Group] = defaultdict(Group)
        for case in cases:
            for symptom in judgements[case.identity].symptoms:
                groups[case.subject, symptom.cause].shown.append((case, symptom))
        with self._workers(_SHRINKING) as workers:
            while not self.interrupted and (
                turn := [(group, pair) for group in groups.values() if (pair := group.take_unexplained())]
            ):
                work = [
                    (f"shrinking {case.subject.name}", (self._compiler, case, symptom, self._options))
                    for _, (case, symptom) in turn
                ]
                for (group, _), witness in zip(turn, self._map(workers, shrink, work), strict=True):
                    if witness and not isinstance(witness, Lost):
                        group.add(witness)
        for group in groups.values():
            for case, symptom in group.shown:
                if not group.explains(case):
                    judgements[case.identity] = Judgement(
                        "unknown", f"{symptom.kind} that was not seen again"
                    )
        return list(groups.values())


def _unknown(lost: Lost) -> Judgement:
    return Judgement("unknown", lost.reason)


def _coverage(subject: Subject, planned: Plan, judgements: dict[object, Judgement]) -> Coverage:
    judged = [judgements[case.identity] for case in planned.cases]
    gaps = Counter(f"{j.status}: {general(j.reason)}" for j in judged if j.status not in COVERED)
    matches = Counter(rule for judgement in judged for rule in set(judgement.matched))
    missed = [
        target
        for target, positions in planned.targets.items()
        if not any(judged[position].status in COVERED for position in positions)
    ]
    return Coverage(
        subject.name,
        subject.pass_name,
        dict(Counter(judgement.status for judgement in judged).most_common()),
        dict(gaps.most_common()),
        len(planned.targets),
        tuple(missed),
        {rule: matches[rule] for rule in planned.rules},
    )


def _accepted(baseline: Path | None, update: bool, opt: str, folder: Path) -> frozenset[str]:
    if baseline is None:
        if update:
            raise InputError("there is no baseline to update; name its file")
        return frozenset()
    if update:
        check_destinations([baseline], [opt], [folder])
    return frozenset() if update and not baseline.exists() else read_baseline(baseline)


def audit(
    opt: str | Path,
    out: str | Path,
    *,
    subjects: Sequence[str] = (),
    baseline: str | Path | None = None,
    update_baseline: bool = False,
    spec: str = "1.0",
    timeout: float = 20,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> AuditReport:
    """Runs the passes of the compiler `opt` on generated programs, and checks each output.

    A reproducer of each finding goes to the folder `out`, where nothing is overwritten. `subjects` selects by
    name or by its start, such as "linalg/". `baseline` is a file of accepted findings; `update_baseline` makes
    it list this audit's, if the audit is complete. `timeout` is for one run of `opt` and for one check.
    """
    chosen = select([subjects] if isinstance(subjects, str) else subjects)
    options, edition, folder = Options.checked(timeout, "z3", None), Spec(spec), Path(out)
    check_folder(folder)
    known = _accepted(None if baseline is None else Path(baseline), update_baseline, str(opt), folder)
    compiler = Compiler(str(opt), llvm_version(opt), timeout)
    if compiler.llvm < OLDEST:
        raise InputError(f"{opt} is of LLVM {compiler.llvm}; the oldest that can be audited is {OLDEST}")

    run = _Audit(compiler, options, jobs, progress)
    plans = run.plan(chosen, edition)
    cases = [case for planned in plans for case in planned.cases]
    judgements = run.judge(cases, run.compile(plans))
    groups = run.group(cases, judgements)
    findings = [save_finding(cause, compiler, folder) for cause in causes(groups)]
    coverage = tuple(_coverage(*pair, judgements) for pair in zip(chosen, plans, strict=True))
    report = AuditReport(
        str(opt), compiler.llvm, spec, (), (), coverage, (), tuple(run.errors), run.interrupted
    )

    keys, audited = {finding.key for finding in findings}, {subject.name for subject in chosen}
    if baseline is not None and update_baseline and report.complete:
        known = frozenset({*keys, *(key for key in known if subject_of(key) not in audited)})
        write_baseline(Path(baseline), known)
    findings = [replace(each, accepted=each.key in known) for each in sorted(findings, key=lambda f: f.key)]
    return replace(
        report,
        faults=tuple(finding for finding in findings if finding.kind != "drift"),
        drift=tuple(finding for finding in findings if finding.kind == "drift"),
        stale=tuple(sorted(key for key in known - keys if subject_of(key) in audited and report.complete)),
    )
