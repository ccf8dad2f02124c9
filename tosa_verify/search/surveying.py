"""Finds out which ops of a function can be proved, when the whole function cannot. That is called a *survey*.

If a value is not proved equal to the target's, it is assumed to be, so that the ops after it can still be decided.
The kernel accepts no theorem with such an assumption, so a survey that makes one only informs the report.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from tosa_verify.errors import Location
from tosa_verify.ir import Op, Value
from tosa_verify.kernel.refinement import is_reshaped
from tosa_verify.kernel.statements import Theorem
from tosa_verify.replays.agreement import Agreement
from tosa_verify.replays.confirming import confirm
from tosa_verify.results import Obligation
from tosa_verify.search import blaming
from tosa_verify.search.attempt import Progress, at_line
from tosa_verify.search.cutting import STEPS_FOR_AN_OP, Cutter, Miss
from tosa_verify.search.frontier import NEAR, Cone
from tosa_verify.search.proof import Proof, Undecided, Unmatched
from tosa_verify.smt.scalars import GUESS_EFFORT
from tosa_verify.smt.solver import Model, Stalled

_RIVALS_TO_RUN = 6
_MOST_LISTED = 12
_RUNS_AGREE = "a run agrees with the target, but no proof was found"
_NO_MATCH = "no value of the target was proved equal to it"


class Gap(NamedTuple):
    """Something that was not proved. `ops` are the ops of the source that therefore do not count as proved."""

    subject: str
    reason: str
    location: Location | None
    ops: tuple[Op, ...] = ()

    def __str__(self) -> str:
        return f"{self.subject}{at_line(self.location)}: {self.reason}"

    @property
    def obligation(self) -> Obligation:
        return Obligation(str(self), "unknown", location=self.location)


class Surveyor(Cutter):
    """A `Cutter` that goes on past a failure, and lists each in `gaps`. If there is none, it may find a theorem."""

    def __init__(self, proof: Proof, progress: Progress | None, agreement: Agreement | None) -> None:
        super().__init__(proof, progress, agreement=agreement)
        self.gaps: list[Gap] = []
        self._solver = proof.context.facts.solver

    def _within_steps(self, step: Callable[[], bool]) -> bool:
        self._solver.hurry(STEPS_FOR_AN_OP, anew=True)
        try:
            return step()
        except Stalled:
            return False
        finally:
            self._solver.relax()

    def _equate(self, old: Value, new: Value, *, is_guess: bool = False) -> bool:
        equate = super()._equate
        return self._within_steps(lambda: equate(old, new, is_guess=is_guess))

    def _guess(self, op: Op, value: Value, cone: Cone) -> None:
        super()._guess(op, value, cone)
        if self.proof.base(value) in self.frontier.holders:
            return
        if agreeing := self._agreeing(op, value):
            self._assume(Miss(value, agreeing[0]), _RUNS_AGREE)
            return
        # After a fault no value agrees in a run of the whole, so the ops since the last cuts are run by themselves.
        shape, sort, target = self._source.shapes[value], self._source.sorts[value], self._target

        def fits(rival: Value) -> bool:
            other = target.shapes.get(rival)
            return (
                other is not None
                and target.sorts[rival] is sort
                and (other == shape or is_reshaped(shape, other))
            )

        rivals = filter(fits, self.frontier.downstream(cone) if cone.leaves and cone.size <= NEAR else ())
        misses = [Miss(value, rival) for rival in islice(rivals, _RIVALS_TO_RUN)]
        if supported := next((miss for miss in misses if self._reason(miss) == _RUNS_AGREE), None):
            if not self._equate(*supported):
                self._assume(supported, _RUNS_AGREE)
        elif value in self.misses:
            self._assume(self.misses[value], self._reason(self.misses[value]))

    def _reason(self, miss: Miss) -> str:
        """What a run says of the two values, if it takes only the ops since the last cuts, on finite operands."""
        segment = blaming.segment(self.proof, self, miss)
        model = self.proof.context.facts.sample(0)
        if segment is None or not isinstance(model, Model) or miss.new in self.frontier.resolved:
            return _NO_MATCH
        run = confirm(replace(segment, assume_finite=True), model.variables, deadline=self._solver.deadline)
        if run.fault is not None and (rival := self._target.producers.get(miss.new)):
            return f"on equal operands it differs from the likeliest match, {rival.label}{at_line(rival.location)}"
        return _RUNS_AGREE if run.is_defined and run.fault is None else _NO_MATCH

    def _add_gap(self, value: Value, reason: str) -> None:
        listed = {op for gap in self.gaps for op in gap.ops}
        for op in self.frontier.ops_behind(self._source, value):
            if op not in listed and not self.is_inline(op):
                self.gaps.append(Gap(op.label, reason, op.location, (op,)))

    def _assume(self, miss: Miss, reason: str) -> None:
        self._add_gap(miss.old, reason)
        self.proof.assume(miss.old, miss.new, self._nearby(*miss))
        self.misses.pop(miss.old, None)
        self.frontier.share((miss.new,))

    def survey(self) -> Theorem | None:
        effort, self._solver.most_effort = self._solver.most_effort, GUESS_EFFORT
        try:
            self.match()
            self._check_results()
            self.gaps += [
                Gap(each.op.label, each.reason, each.op.location) for each in self.proof.unmatched()
            ]
            self.gaps += [
                Gap("the target", f"not proved: {each.name}", each.location)
                for each in self.proof.not_shown_defined()
            ]
            with suppress(Undecided, Unmatched):
                return None if self.gaps else self.proof.conclude()
            return None
        finally:
            self._solver.most_effort = effort

    def _check_results(self) -> None:
        outputs = zip(self._source.graph.outputs, self._target.graph.outputs, strict=True)
        for position, (old, new) in enumerate(outputs):
            if not self._within_steps(partial(self._check_result, position)):
                count = len(self.gaps)
                self._add_gap(old, self._reason(Miss(old, new)))
                if len(self.gaps) == count:
                    self.gaps.append(Gap(f"result {position}", _NO_MATCH, None))
                self.proof.excuse(self._nearby(old, new))

    @property
    def suspects_a_fault(self) -> bool:
        return any(gap.reason != _RUNS_AGREE for gap in self.gaps)

    @property
    def proved_count(self) -> int:
        return len(self.proved.intersection(self.computing).difference(*(gap.ops for gap in self.gaps)))

    def summary(self) -> str:
        total = self.proved_count + sum(len(gap.ops) for gap in self.gaps)  # no result needs the others
        lines = [f"{self.proved_count} of {total} ops are proved, each on equal operands. Not proved:"]
        lines += map(str, self.gaps[:_MOST_LISTED])
        if len(self.gaps) > _MOST_LISTED:
            lines.append(f"and {len(self.gaps) - _MOST_LISTED} more, which -v lists")
        return "\n".join(lines)
