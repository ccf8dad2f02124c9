"""Shrinks a sample against the real compiler: to the ops and features that its symptom needs, then to small sizes.

Starting the compiler costs as much as thirty programs, so each move tries all its candidates in one run.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from tosa_verify.auditing.compiler import Compiler
from tosa_verify.auditing.judging import Symptom, Trial, try_samples
from tosa_verify.auditing.outcome import DEADLY
from tosa_verify.auditing.subjects import Subject
from tosa_verify.dialects import BUILT_IN
from tosa_verify.generating.builder import element_of
from tosa_verify.generating.choices import plainest
from tosa_verify.generating.inputs import Inputs
from tosa_verify.generating.samples import TYPE_CHOICES, Sample, Step, generate
from tosa_verify.ir.opdefs import Role
from tosa_verify.mlir.passes import Stage
from tosa_verify.smt.options import Options

# How many times the limit for one check a whole shrinking may take.
PATIENCE = 6
_ROUNDS = 6  # of inputs for each candidate: a small tensor holds few edges
_MOVES = 8
# New values for some choices, each by the position of its step and its name.
Change = dict[tuple[int, str], int]


@dataclass(frozen=True, slots=True)
class Witness:
    """A sample that shows the symptom when it is compiled alone, with its text and the features that it needs."""

    stage: Stage
    sample: Sample
    symptom: Symptom
    text: str
    needs: frozenset[str]

    @property
    def subject(self) -> Subject:
        return Subject(self.stage, self.sample.ops)


def conversion(sample: Sample, symptom: Symptom) -> tuple[object, ...] | None:
    """A cast is another op for each pair of kinds of element, and a wrong value of one says nothing of another."""
    roles = [BUILT_IN[op].traits.role if op in BUILT_IN else None for op in sample.ops]
    if roles != [Role.CONVERSION] or symptom.kind != "wrong value":
        return None
    return tuple((each.kind, each.bits == 1) for each in (sample.types.operand, sample.types.result))


def _weight(sample: Sample) -> tuple[int, ...]:
    total = sum(sum(step.choices.values()) for step in sample.steps)
    return len(sample.steps), sum(len(step.features) for step in sample.steps), total


class Shrinker:
    def __init__(
        self, compiler: Compiler, stage: Stage, sample: Sample, symptom: Symptom, options: Options
    ) -> None:
        self._compiler, self._stage, self._options = compiler, stage, options
        self._deadline = time.monotonic() + PATIENCE * options.timeout
        self._seen: dict[object, Symptom | None] = {}
        self.sample, self.symptom = sample, symptom

    def _inputs(self, sample: Sample) -> list[Inputs]:
        """The values that showed the symptom last, for a sample with inputs of the same types."""
        found = self.symptom.counterexample
        last = found.reproducer.inputs if found and found.reproducer else ()
        if [each.element for each in last] != [element_of(value) for value in sample.graph.inputs]:
            return []
        return [tuple(replace(each, shape=shape) for each, shape in zip(last, sample.shapes, strict=True))]

    def _shown(self, trial: Trial) -> Symptom | None:
        if conversion(self.sample, self.symptom) not in (None, conversion(trial.sample, self.symptom)):
            return None
        judgement = trial.test(_ROUNDS, self._inputs(trial.sample))
        if self.symptom.elusive and judgement.status == "tested":
            judgement = trial.prove(judgement, self._options)
        # Which check a wrong size trips hangs on the other sizes, and in a chain it may also just misplace a value.
        related = {"illegal op", "wrong shape", *["wrong value"] * (len(trial.sample.steps) > 1)}
        alike = (
            each
            for each in judgement.symptoms
            if each.cause == self.symptom.cause
            or ({each.kind, self.symptom.kind} <= related and each.kind == "illegal op")
        )
        return next(alike, None)

    def _failing(self, candidates: Iterable[Sequence[Step]]) -> Iterator[tuple[int, Sample]]:
        """Those that are smaller and show the symptom, with their positions."""
        samples = {
            position: sample
            for position, steps in enumerate(candidates)
            if (sample := generate(steps, plainest, self.sample.style))
            and _weight(sample) < _weight(self.sample)
        }
        new = list(
            {
                sample.identity: sample for sample in samples.values() if sample.identity not in self._seen
            }.values()
        )
        trials: dict[object, Trial] = {}
        for position, sample in samples.items():
            if sample.identity not in self._seen and time.monotonic() < self._deadline:
                if sample.identity not in trials:
                    # One death ends a whole run, so such candidates go one by one.
                    batch = [sample] if self.symptom.kind in DEADLY else new
                    trials = {
                        each.sample.identity: each for each in try_samples(self._compiler, self._stage, batch)
                    }
                self._seen[sample.identity] = self._shown(trials[sample.identity])
            if self._seen.get(sample.identity):
                yield position, sample

    def _move_to(self, sample: Sample) -> None:
        symptom = self._seen[sample.identity]
        assert symptom
        self.sample, self.symptom = sample, replace(symptom, elusive=self.symptom.elusive)

    def _first(self, candidates: Iterable[Sequence[Step]]) -> bool:
        found = next(self._failing(candidates), None)
        if found:
            self._move_to(found[1])
        return bool(found)

    def _changed(self, change: Change) -> list[Step]:
        return [
            step.but({name: value for (at, name), value in change.items() if at == position})
            for position, step in enumerate(self.sample.steps)
        ]

    def _improve(self, changes: Callable[[], list[Change]]) -> None:
        """Finds the changes that keep the symptom one by one, then makes as many of them together as it can."""
        for _ in range(_MOVES):
            options = changes()
            good = [options[position] for position, _ in self._failing(map(self._changed, options))]
            together = list(accumulate(good, lambda earlier, later: later | earlier))
            if not self._first(map(self._changed, reversed(together))):
                return

    def _by_feature(self) -> dict[str, Change]:
        groups: dict[str, Change] = {}
        for position, step in enumerate(self.sample.steps):
            for name, feature in step.features.items():
                groups.setdefault(feature, {})[position, name] = 0
        return groups

    def _simpler_types(self) -> list[Change]:
        return [
            {(position, name): earlier}
            for position, step in enumerate(self.sample.steps)
            for name in TYPE_CHOICES
            if name in step.features
            for earlier in range(1, step.choices[name])
        ]

    def _lower(self) -> list[Change]:
        """Each choice alone, and with the others of its value: sizes often have to agree."""
        made = {
            (position, name): value
            for position, step in enumerate(self.sample.steps)
            for name, value in step.choices.items()
            if value and name not in TYPE_CHOICES
        }
        featured = {place for change in self._by_feature().values() for place in change}
        free = {place: value for place, value in made.items() if place not in featured}
        lower = [{place: min(value, least) for place, value in free.items()} for least in (0, 1)]
        return lower + [
            {place: to}
            for place, value in made.items()
            for to in dict.fromkeys((0, 1, value - 1))
            if to < value
        ]

    def drop_ops(self) -> None:
        while len(steps := self.sample.steps) > 1:
            shorter = [[*steps[:n], *steps[n + 1 :]] for n in range(len(steps))]
            if not self._first([*([step] for step in steps), *shorter]):
                return

    def drop_features(self) -> None:
        groups = self._by_feature()
        but_one = [
            {place: 0 for feature, change in groups.items() if feature != kept for place in change}
            for kept in (None, *groups)
        ]
        self._first(map(self._changed, but_one))
        self._improve(lambda: [*self._by_feature().values(), *self._simpler_types()])

    def drop_sizes(self) -> None:
        self._first(map(self._changed, self._lower()[:2]))
        self._improve(self._lower)

    def witness(self) -> Witness | None:
        """None if the sample does not show the symptom alone."""
        (trial,) = try_samples(replace(self._compiler, has_hung=False), self._stage, [self.sample])
        symptom = self._shown(trial)
        # The same op or attribute is the same drift, whichever cases show it.
        needs = frozenset() if self.symptom.kind == "drift" else self.sample.features
        return Witness(self._stage, self.sample, symptom, trial.text, needs) if symptom else None


def polished(compiler: Compiler, witness: Witness, options: Options) -> Witness:
    """With small sizes and plain values. That is slow, so only the witness that stands for a finding gets it."""
    if witness.symptom.kind == "hang":
        return witness
    shrinker = Shrinker(compiler, witness.stage, witness.sample, witness.symptom, options)
    shrinker.drop_sizes()
    smaller = shrinker.witness()
    return replace(smaller, needs=witness.needs) if smaller else witness
