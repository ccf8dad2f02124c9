"""A planned sequence of ops, and how it runs on whole tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from tosa_verify.ir import Value
from tosa_verify.numeric.kernel import Step
from tosa_verify.numeric.limits import check_deadline, check_size
from tosa_verify.numeric.numerics import Array


class Region:
    """`known` has the values that were computed while planning. `reads` are those that a run must be given."""

    def __init__(self, steps: Sequence[Step], results: Sequence[Value], known: Mapping[Value, Array]) -> None:
        self.steps, self.results, self.known = steps, results, known
        made = {step.result for step in steps}
        used = (*(value for step in steps if step.result not in known for value in step.reads), *results)
        self.reads = tuple(value for value in dict.fromkeys(used) if value not in made)
        self.has_effect = any(step.kernel.has_effect for step in steps)

    @cached_property
    def _last_readers(self) -> dict[Value, Step | None]:
        for step in self.steps:
            check_size(step.kernel.shape, f"the result of {step.op.label}", step.op.location)
        readers: dict[Value, Step | None] = {value: step for step in self.steps for value in step.reads}
        return readers | dict.fromkeys(self.results)

    def run(self, given: Mapping[Value, Array]) -> list[Array]:
        values = self.values(given, keep_all=False)
        return [values[result] for result in self.results]

    def values(
        self, given: Mapping[Value, Array], *, keep_all: bool, deadline: float | None = None
    ) -> dict[Value, Array]:
        values, last_readers = dict(given), self._last_readers
        for step in self.steps:
            if deadline is not None:  # the body of a loop has none, and must be quick
                check_deadline(deadline)
            wanted = keep_all or step.result in last_readers
            if not (wanted or step.reads or step.kernel.has_effect):
                continue  # an op that reads something may break a REQUIRE even if nobody reads it
            result = self.known.get(step.result)
            if result is None:
                result = np.asarray(step.kernel.dense(*[values[value] for value in step.reads]))
            if wanted:
                values[step.result] = result
            for value in () if keep_all else step.reads:
                if last_readers[value] is step:
                    values.pop(value, None)
        return values
