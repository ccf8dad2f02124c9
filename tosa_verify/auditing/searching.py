"""One worker's share of an audit: some subjects of one stage, from their samples to their witnesses."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tosa_verify.auditing.compiler import Compiler
from tosa_verify.auditing.explaining import Explainer, Explanation
from tosa_verify.auditing.judging import Judgement, Trial, general, try_samples
from tosa_verify.auditing.outcome import COVERED, Coverage
from tosa_verify.auditing.planning import Planner, offered_features, style_of
from tosa_verify.auditing.shrinking import Witness
from tosa_verify.auditing.subjects import Subject
from tosa_verify.generating.samples import Sample
from tosa_verify.ir import Spec
from tosa_verify.mlir import pipeline_flags
from tosa_verify.mlir.passes import FOLDING
from tosa_verify.smt.options import Options

_BATCH = 256
# A proof costs as much as tens of tests. It goes to outputs of a new kind, and is given up early.
_PROOFS_AN_OP, _PROOFS_A_CHAIN, _PROOF_STEPS = 2, 1, 1000


@dataclass(frozen=True, slots=True)
class Search:
    """What all workers share. Past `deadline`, by `time.time`, no further wave is begun."""

    compiler: Compiler
    spec: Spec
    options: Options
    seed: str
    deadline: float


@dataclass
class Tally:
    cases: Counter[str] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)
    rules: Counter[str] = field(default_factory=Counter)
    offered: set[str] = field(default_factory=set)
    reached: set[str] = field(default_factory=set)

    def count(self, sample: Sample, judgement: Judgement) -> None:
        self.cases[judgement.status] += 1
        self.rules.update(set(judgement.matched))
        if judgement.status in COVERED:
            self.reached |= sample.features
        else:
            self.gaps[f"{judgement.status}: {general(judgement.reason)}"] += 1

    def add(self, other: Tally) -> None:
        for own, added in ((self.cases, other.cases), (self.gaps, other.gaps), (self.rules, other.rules)):
            own.update(added)
        self.offered |= other.offered
        self.reached |= other.reached

    def coverage(self, subject: Subject) -> Coverage:
        return Coverage(
            subject.name,
            subject.stage.passes,
            dict(self.cases.most_common()),
            dict(self.gaps.most_common()),
            len(self.offered),
            tuple(sorted(self.offered - self.reached)),
            dict(sorted(self.rules.items())),
        )


@dataclass(frozen=True, slots=True)
class Harvest:
    """`finished` is false if the deadline cut the search short."""

    tallies: list[Tally]
    witnesses: dict[str, Witness]
    explanations: list[Explanation]
    cases: Counter[str]
    finished: bool


class _Line:
    """The search of one subject."""

    def __init__(self, subject: Subject, search: Search) -> None:
        self.subject, self._search = subject, search
        self.planner = Planner(subject, style_of(subject, search.spec, search.compiler.llvm), search.seed)
        self.tally = Tally(rules=Counter(dict.fromkeys((model.rule for model in self.planner.models), 0)))
        self.failures: list[tuple[Sample, Judgement]] = []
        self.firsts: dict[object, Trial] = {}  # by skeleton
        self._changed_first = False
        self._proofs = _PROOFS_AN_OP if len(subject.ops) == 1 else _PROOFS_A_CHAIN

    @property
    def is_worthwhile(self) -> bool:
        """Whether to go on after the probes. Most that change a pair of ops change only one of the two."""
        ops = self.subject.ops
        if self.tally.cases.keys() == {"inexpressible"}:
            return False
        if len(ops) == 2:
            return (
                self._changed_first
                or bool(self.planner.models)
                or (ops[0] == ops[1] and self.subject.stage.pairs > 1)
            )
        return bool(self.planner.models or self.planner.promising) or self.subject.stage.thorough

    def _if_new(self, trial: Trial, judgement: Judgement) -> Judgement:
        """An output of a new kind is worth varying, and worth a proof."""
        if self.firsts.setdefault(trial.skeleton, trial) is not trial:
            return judgement
        self.planner.promising.append(trial.sample)
        if not self._proofs or judgement.status != "tested" or not self.is_worthwhile:
            return judgement
        self._proofs -= 1
        return trial.prove(judgement, replace(self._search.options, most_steps=_PROOF_STEPS))

    def _note_fold(self, trial: Trial) -> None:
        """Keeps one with splats and one with arrays, which take different paths."""
        is_splat = not any(hasattr(op.attributes.get("values"), "shape") for op in trial.sample.graph.ops)
        if not any(op.operands for op in trial.output.ops):
            self.planner.folded.setdefault(is_splat, trial.sample)

    def judge(self, trial: Trial) -> None:
        judgement = trial.test()
        if judgement.status in ("tested", "unsupported", "faulty"):
            self._changed_first |= not (self.tally.cases or self.failures)
            judgement = self._if_new(trial, judgement)
        if (
            judgement.status in ("tested", "proved")
            and not trial.sample.shapes
            and len(self.subject.ops) == 1
        ):
            self._note_fold(trial)
        if judgement.symptoms:
            self.failures.append((trial.sample, judgement))
        else:
            self.tally.count(trial.sample, judgement)

    def explain(self, explainer: Explainer) -> None:
        """The simplest first, since they shrink fastest and account for most."""
        self.failures.sort(key=lambda pair: (len(pair[0].steps), len(pair[0].features)))
        for sample, judgement in self.failures:
            lost = [symptom for symptom in judgement.symptoms if not explainer.explain(sample, symptom)]
            if lost:
                judgement = Judgement("unknown", f"{lost[0].kind} that was not seen again")
            self.tally.count(sample, judgement)
        self.failures.clear()


def _wave(search: Search, explainer: Explainer, work: Sequence[tuple[_Line, list[Sample]]]) -> bool:
    """False if the time ran out."""
    pairs = [(line, sample) for line, samples in work for sample in explainer.harmless(samples)]
    for line, samples in work:
        line.tally.offered |= offered_features(samples) if line.subject.ops else set()
    for start in range(0, len(pairs), _BATCH):
        if time.time() > search.deadline:
            return False
        batch = pairs[start : start + _BATCH]
        trials = try_samples(search.compiler, batch[0][0].subject.stage, [sample for _, sample in batch])
        for (line, _), trial in zip(batch, trials, strict=True):
            line.judge(trial)
        for line, _ in work:
            line.explain(explainer)
    return True


def _beyond_folding(search: Search, lines: Sequence[_Line]) -> list[_Line]:
    """Most passes run the ops' folders on the way. Those are audited with canonicalisation."""
    folding = replace(FOLDING, flags=tuple(pipeline_flags(FOLDING.passes, search.compiler.llvm)))
    firsts = [(line, trial) for line in lines for trial in line.firsts.values()]
    folded = try_samples(search.compiler, folding, [trial.sample for _, trial in firsts])
    pairs = zip(firsts, folded, strict=True)
    own = {line for (line, trial), other in pairs if trial.skeleton != other.skeleton}
    return [line for line in lines if line in own or line.planner.models or not line.subject.ops]


def search_subjects(
    search: Search,
    subjects: Sequence[Subject],
    known: Sequence[Explanation],
    folders: Sequence[Explanation] = (),
) -> Harvest:
    """`known` explain faults of this stage, and `folders` those of canonicalisation."""
    if time.time() > search.deadline:
        return Harvest([Tally() for _ in subjects], {}, [], Counter(), False)
    lines = [_Line(subject, search) for subject in subjects]
    explainer = Explainer(search.compiler, subjects[0].stage, known, search.options)
    if not subjects[0].stage.thorough:
        explainer.avoided = [each for each in folders if each.needs]
    finished = _wave(search, explainer, [(line, line.planner.probes()) for line in lines])
    active = [line for line in lines if line.is_worthwhile]
    if not subjects[0].stage.thorough:
        active = _beyond_folding(search, active)
    for plan in (Planner.sweeps, Planner.survey, Planner.variations, Planner.variations):
        finished = finished and _wave(search, explainer, [(line, plan(line.planner)) for line in active])
    learnt = explainer.explanations[len(known) :]
    return Harvest([line.tally for line in lines], explainer.witnesses, learnt, explainer.cases, finished)
