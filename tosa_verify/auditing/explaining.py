"""Accounts for failing cases by the witnesses that are known, and shrinks those that are left."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tosa_verify.auditing.compiler import Compiler
from tosa_verify.auditing.judging import Symptom
from tosa_verify.auditing.outcome import DEADLY
from tosa_verify.auditing.shrinking import Shrinker, Witness, conversion
from tosa_verify.generating.samples import TYPE_CHOICES, Sample
from tosa_verify.mlir.passes import Stage
from tosa_verify.smt.options import Options


def key_of(subject: str, cause: str, needs: Iterable[str]) -> str:
    listed = ", ".join(sorted(needs))
    return f"{subject}: {cause}" + (f" [{listed}]" if listed else "")


def type_features(sample: Sample) -> frozenset[str]:
    return frozenset(
        step.features[name] for step in sample.steps for name in TYPE_CHOICES if name in step.features
    )


@dataclass(frozen=True, slots=True)
class Explanation:
    """The witness `key` accounts for each case of its stage that has these ops, this cause and these features."""

    key: str
    ops: tuple[str, ...]
    cause: str
    needs: frozenset[str]
    conversion: object

    def applies_to(self, sample: Sample) -> bool:
        ops = iter(sample.ops)
        return all(op in ops for op in self.ops) and self.needs <= sample.features | sample.implied

    def covers(self, sample: Sample, symptom: Symptom) -> bool:
        is_alike = self.cause == symptom.cause and conversion(sample, symptom) in (None, self.conversion)
        return is_alike and self.applies_to(sample)


class Explainer:
    """For one stage. `witnesses` are those that it found itself, and `cases` counts what each key accounts for."""

    def __init__(
        self, compiler: Compiler, stage: Stage, known: Iterable[Explanation], options: Options
    ) -> None:
        self._compiler, self._stage, self._options = compiler, stage, options
        self.explanations = list(known)
        self.avoided: list[Explanation] = []
        self.witnesses: dict[str, Witness] = {}
        self.cases: Counter[str] = Counter()

    def _known(self, sample: Sample, symptom: Symptom) -> Explanation | None:
        return next((each for each in self.explanations if each.covers(sample, symptom)), None)

    def harmless(self, samples: Sequence[Sample]) -> list[Sample]:
        """Without those that are `avoided`, or known to kill or stall the compiler, which costs a hundred cases."""
        ruled_out = [*self.avoided, *(each for each in self.explanations if each.cause in DEADLY)]
        return [sample for sample in samples if not any(each.applies_to(sample) for each in ruled_out)]

    def _shrunk(self, sample: Sample, symptom: Symptom) -> Explanation | None:
        shrinker = Shrinker(self._compiler, self._stage, sample, symptom, self._options)
        for move in (
            shrinker.drop_ops,
            shrinker.drop_features,
            *[shrinker.drop_ops] * (len(sample.steps) > 1),
        ):
            move()
            if known := self._known(shrinker.sample, shrinker.symptom):
                return known
        witness = shrinker.witness()
        if witness is None:
            return None
        cause, kinds = witness.symptom.cause, conversion(witness.sample, witness.symptom)
        key = key_of(witness.subject.name, cause, witness.needs)
        self.witnesses[key] = witness
        self.explanations.append(Explanation(key, witness.sample.ops, cause, witness.needs, kinds))
        return self.explanations[-1]

    def explain(self, sample: Sample, symptom: Symptom) -> bool:
        """False if the symptom does not come again when the sample is compiled alone."""
        found = self._known(sample, symptom) or self._shrunk(sample, symptom)
        if found is None:
            return False
        if not found.covers(sample, symptom) and found.ops == sample.ops:
            # It shrank to another type or symptom. The next case like it need not be shrunk again.
            types = frozenset() if found.applies_to(sample) else type_features(sample)
            if len(found.needs - sample.features) <= len(types):
                needs = (found.needs & sample.features) | types
                self.explanations.append(replace(found, cause=symptom.cause, needs=needs))
        self.cases[found.key] += 1
        return True
