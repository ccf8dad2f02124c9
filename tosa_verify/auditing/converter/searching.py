"""One round of cases for one op."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from tosa_verify.auditing.converter.cases import Case, Converter
from tosa_verify.auditing.outcome import COVERED, Coverage
from tosa_verify.dialects.tflite import DECLARATIONS
from tosa_verify.dialects.tflite.recipes import feature_names

_FEWEST_CASES, _CASES_FOR_A_FEATURE = 3, 2  # of each type


@dataclass(slots=True)
class Harvest:
    """`witnesses` are shrunk, and `counts` has the number of cases that each one's key accounts for."""

    op: str
    statuses: Counter[str] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)
    drawn: set[str] = field(default_factory=set)  # features
    covered: set[str] = field(default_factory=set)
    witnesses: list[Case] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    finished: bool = True

    def coverage(self, converter: str) -> Coverage:
        missed = tuple(sorted(self.drawn - self.covered))
        return Coverage(
            self.op.lower(), converter, dict(self.statuses), dict(self.gaps), len(self.drawn), missed
        )

    def explaining(self, case: Case) -> Case | None:
        """A witness with the cause of `case`, and no feature that it lacks."""
        for witness in self.witnesses:
            assert witness.symptom and case.symptom
            if witness.symptom.cause == case.symptom.cause and witness.needs <= case.needs:
                return witness
        return None

    def add(self, case: Case, converter: Converter) -> None:
        self.statuses[case.status] += 1
        features = {case.dtype, *case.needs}
        self.drawn |= features
        if case.status in COVERED:
            self.covered |= features
        else:
            self.gaps[case.remark] += 1
        if case.symptom:
            self.counts[(self.explaining(case) or self._witness(converter.shrunk(case))).key] += 1

    def _witness(self, shrunk: Case) -> Case:
        if known := self.explaining(shrunk):
            return known
        earlier, self.witnesses = self.witnesses, [shrunk]
        for witness in earlier:
            if self.explaining(witness) is shrunk:  # its shrinking had ended too soon
                self.counts[shrunk.key] += self.counts.pop(witness.key)
            else:
                self.witnesses.append(witness)
        return shrunk


def _seeds(op: str, dtype: str, round_number: int) -> Sequence[int]:
    count = _FEWEST_CASES + _CASES_FOR_A_FEATURE * len(feature_names(op, dtype))
    return range(round_number * count, (round_number + 1) * count)


def search_op(converter: Converter, harvest: Harvest, round_number: int, deadline: float) -> Harvest:
    """`harvest` with the cases of another round. No case starts after `deadline`, a value of `time.time()`."""
    op = harvest.op
    for dtype in DECLARATIONS[op].dtypes:
        for seed in _seeds(op, dtype, round_number):
            if time.time() > deadline:
                harvest.finished = False
                return harvest
            if case := converter.judge(op, dtype, seed, prove=True):
                harvest.add(case, converter)
    return harvest
