"""From a problem to a verdict: a theorem of the kernel that a run confirms, or a counterexample that replays."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import Location
from tosa_verify.ir import IllegalOp, UnsupportedOp
from tosa_verify.ir.faults import MeaninglessOp
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.identity import has_hidden_content
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Program
from tosa_verify.kernel.statements import Theorem
from tosa_verify.replays.differences import is_float_network
from tosa_verify.results import Counterexample, Obligation, Result
from tosa_verify.search import source_checks, vacuity
from tosa_verify.search.after_proof import confirmed
from tosa_verify.search.attempt import Attempt, Progress, at_line
from tosa_verify.search.cutting import FORGIVING, IMPATIENT, PATIENT
from tosa_verify.search.frontier import computing_ops
from tosa_verify.search.proof import Undecided, Unmatched
from tosa_verify.search.stack import with_deep_stack
from tosa_verify.smt.options import Options
from tosa_verify.smt.scalars import QUICK_EFFORT
from tosa_verify.smt.solver import OutOfTime, Solver, Stalled
from tosa_verify.symbolic.terms import product

if TYPE_CHECKING:
    from tosa_verify.replays.agreement import Agreement
    from tosa_verify.search.refutation import Refuter
    from tosa_verify.search.surveying import Surveyor

__all__ = ["Progress", "decide"]

# Up to this many ops, looking for a counterexample is cheaper than one hard query.
_MOST_OPS_TO_RUN_FIRST = 50
# With fewer ops than this, a report has no use for a list of those that are proved.
_FEWEST_OPS_TO_SURVEY = 3
# A program with fewer reductions has too few layers to gain from their repeats.
_FEWEST_REDUCTIONS_FOR_LAYERS = 8
# A float network with more elements than this is surveyed before it is searched for a counterexample.
_MOST_ELEMENTS_TO_REPLAY_FIRST = 1 << 25
_VALUES = "the values are equal"


def _rewrites_a_division(problem: Problem) -> bool:
    """A wrong division may give the right values and yet trap. Edge values show that long before the solver would."""
    source, target = (
        Counter(
            op.name for outer in graph.ops for op in outer.walk() if BUILT_IN.role(op) is Role.SIGNED_DIVISION
        )
        for graph in (problem.source, problem.target)
    )
    return bool(source) and bool(target - source)


def _is_slow_to_replay(source: Program) -> bool:
    elements = sum(product(shape).value or 0 for shape in source.shapes.values())
    return elements > _MOST_ELEMENTS_TO_REPLAY_FIRST and is_float_network(source.graph)


class _Decision:
    def __init__(self, problem: Problem, solver: Solver, progress: Progress | None = None) -> None:
        self.problem, self.solver, self.attempt = problem, solver, Attempt(problem, solver, progress)
        self._surveyor: Surveyor | None = None
        self._has_surveyed, self._surveyed = False, tuple[Obligation, ...]()
        self._proved_by_survey: tuple[Attempt, Theorem] | None = None
        self._has_replayed_slowly = False
        self._found_early: Counterexample | None = None

    @property
    def obligations(self) -> list[Obligation]:
        return self.attempt.log.obligations

    def verdict(self, *, explain: bool = True) -> Result:
        try:
            source = self.attempt.read_source().source
        except IllegalOp as fault:
            return self.attempt.result("invalid", str(fault), fault.op.location)
        if verdict := vacuity.without_parameters(self.attempt):
            return verdict
        if len(source.reducing) >= _FEWEST_REDUCTIONS_FOR_LAYERS and not self.problem.parameters:
            from tosa_verify.search.by_layers import verdict_by_layers  # a small check does not need it

            if verdict := verdict_by_layers(self.attempt):
                return verdict
        try:
            outcome = self._prove_or_run(explain)
        except Undecided as undecided:
            self.obligations.append(Obligation(undecided.name, "unknown", location=undecided.location))
            return self._refuted(undecided, explain) or self._unproved(undecided)
        except (Unmatched, UnsupportedOp) as error:
            faults, cutter = error.faults if isinstance(error, Unmatched) else [error], self.attempt.cutter
            values = Undecided(_VALUES, None, cutter.failed if cutter else [])
            unsupported = self._unsupported(faults)
            try:
                return self._refuted(values, explain) or unsupported or self._unproved(values)
            except OutOfTime:
                return unsupported or self.out_of_time()  # more time would not give a proof either
        return outcome if isinstance(outcome, Result) else confirmed(self.attempt, outcome)

    def _prove_or_run(self, explain: bool) -> Theorem | Result:
        """Tries a quick proof. If that stalls, looks for a counterexample, and only then tries a patient proof.

        A stall often means a fault: no value after it matches, and each of them is slow to compare.
        """
        if _rewrites_a_division(self.problem) and (
            refuted := self._refuted(Undecided(_VALUES, None, []), explain)
        ):
            return refuted
        if len(self.problem.source.ops) <= _MOST_OPS_TO_RUN_FIRST and not self.problem.tolerance:
            self.solver.before_hard_query = self._run_first
        try:
            # One hard query can take all the time that there is. Where other ops may be proved, it waits until last.
            patience = IMPATIENT if self._is_worth_a_survey else IMPATIENT._replace(for_a_query=None)
            return self.attempt.prove(patience)
        except Stalled:
            self.obligations.append(Obligation(self.attempt.log.working_on, "unknown"))
        finally:
            self.solver.before_hard_query = None
        cutter = self.attempt.cutter
        stalled = Undecided(_VALUES, None, cutter.suspects if cutter else [])
        if refuted := self._refuted(stalled, explain):
            return refuted
        if explain and cutter and cutter.misses and self._hint:
            return self._unproved(stalled)
        if cutter and cutter.misses and not self._proved_by_survey:
            # A pass that fuses or moves ops leaves values without a match, and a later cut makes up for those.
            with suppress(Stalled):
                return self.attempt.prove(FORGIVING)
        if explain and (theorem := self._survey()):
            return theorem
        try:
            return self.attempt.prove(PATIENT, self._agreement) if self._surveyor else self.attempt.prove()
        except Stalled:
            return self._unproved(stalled)

    def _run_first(self) -> None:
        """Looks for a counterexample before the solver's first hard query.

        If there is one, the proof goes on only to find the op at fault, so the solver's effort is cut down.
        """
        self._found_early = self._refuter().refute([], self._ranks()) if self.attempt.can_be_run() else None
        if self._found_early is not None:
            self.solver.most_effort = QUICK_EFFORT

    @cached_property
    def _is_worth_a_survey(self) -> bool:
        source = self.attempt.read_source().source
        return not self.problem.is_rule and len(computing_ops(source)) >= _FEWEST_OPS_TO_SURVEY

    @cached_property
    def _agreement(self) -> Agreement | None:
        from tosa_verify.replays.agreement import Agreement

        parameters = self.attempt.sampled_parameters(0) if self.attempt.can_be_run() else None
        return None if parameters is None else Agreement(self.problem, parameters, self.solver.deadline)

    def _survey(self) -> Theorem | None:
        """Finds out, once, which ops can be proved. It may turn out that all can."""
        from tosa_verify.search.surveying import Surveyor

        if not self._has_surveyed and self.attempt.cutter is not None and self._is_worth_a_survey:
            self._has_surveyed, attempt = True, copy(self.attempt)
            attempt.cutter = surveyor = Surveyor(attempt.new_proof(), attempt.progress, self._agreement)
            before, self.attempt = self.attempt, attempt  # so that a time-out says where the survey was
            theorem = surveyor.survey()
            self.attempt = before
            if theorem:
                self._proved_by_survey = attempt, theorem
            elif surveyor.gaps and surveyor.proved_count:
                self._surveyor = surveyor
                self._surveyed = (*attempt.log.obligations, *(gap.obligation for gap in surveyor.gaps))
        if self._proved_by_survey is None:
            return None
        self.attempt, theorem = self._proved_by_survey
        return theorem

    def unknown(self, reason: str | None, otherwise: str, location: Location | None) -> Result:
        """The verdict `unknown`. After a survey, its text is `reason` and the survey's summary. Before, it is
        `otherwise`.
        """
        if self._surveyor is None:
            return self.attempt.result("unknown", otherwise, location)
        text = "\n".join(filter(None, [reason, self._surveyor.summary()]))
        result = self.attempt.result("unknown", text, self._surveyor.gaps[0].location or location)
        return replace(result, obligations=self._surveyed)

    def out_of_time(self) -> Result:
        log, cutter = self.attempt.log, self.attempt.cutter
        if not self.obligations or self.obligations[-1].verdict == "proved":
            self.obligations.append(Obligation(log.working_on, "unknown"))
        reason = f"the time limit of {self.solver.options.timeout:g} s ran out at: {log.working_on}"
        proved = len(cutter.proved.intersection(cutter.computing)) if cutter else 0
        so_far = f". {proved} of {len(cutter.computing)} ops were proved by then" if cutter and proved else ""
        advice = ". --timeout raises the limit"
        return self.unknown(reason + advice, reason + so_far + advice, log.location)

    @cached_property
    def _hint(self) -> str | None:
        from tosa_verify.search.explaining import hint  # a proof does not need it

        return hint(self.attempt)

    def _unsupported(self, faults: Sequence[UnsupportedOp]) -> Result | None:
        """The verdict `unsupported`, with a line for each opaque op that stopped the proof.

        An op is not listed if the target has it too, and only its operands were not proved equal.
        """
        for fault in self.attempt.read_source().source.opaque.values() if faults else ():
            if isinstance(fault, MeaninglessOp):
                return self.attempt.result("invalid", str(fault), fault.op.location)
        blocked = self.attempt.cutter.blocked if self.attempt.cutter else set()
        lines: dict[str, Location | None] = {}
        for fault in (fault for fault in faults if fault.op not in blocked):
            why = "its content is not in the file" if has_hidden_content(fault.op) else "the pass changed it"
            lines.setdefault(f"{fault}, and {why}", fault.op.location)
        return (
            self.attempt.result("unsupported", "\n".join(lines), next(iter(lines.values())))
            if lines
            else None
        )

    def _unproved(self, undecided: Undecided) -> Result:
        cutter, location, subject = self.attempt.cutter, undecided.location, ""
        if cutter is not None:
            source = cutter.proof.source
            needed = [fault for op, fault in source.opaque.items() if cutter.is_in_the_way(op)]
            if other := self._unsupported(needed) or vacuity.never_defined(
                self.attempt, source_checks.assumed_checks(cutter.proof)
            ):
                return other
            miss = next(iter(cutter.misses.values()), None)
            op = source.producers.get(miss.old) if miss and location is None and cutter.proof.cuts else None
            if op is not None:
                subject, location = f"{op.label}{at_line(op.location)}: ", op.location
        if self._hint:
            return self.attempt.result("unknown", subject + self._hint, location)
        if theorem := self._survey():
            return confirmed(self.attempt, theorem)
        if in_the_way := self._opaque_in_the_way():
            lines = dict.fromkeys(f"{fault}, and the proof depends on what it does" for fault in in_the_way)
            return self.attempt.result("unsupported", "\n".join(lines), in_the_way[0].op.location)
        reason = "could not prove, and found no input on which it fails"
        opaque = dict.fromkeys(map(str, self.attempt.read_source().source.opaque.values()))
        unseen = "".join(f"\n{fault}, so it can be neither looked into nor run" for fault in list(opaque)[:3])
        unproved = f'{subject}could not prove "{undecided.name}", and found no input on which it fails'
        return self.unknown(reason + unseen, unproved + unseen, location)

    def _opaque_in_the_way(self) -> list[UnsupportedOp]:
        """The ops without a meaning that may limit the sizes, or else that the pass gave other arguments."""
        source, cutter = self.attempt.read_source().source, self.attempt.cutter
        if cutter is None:
            return [] if self.attempt.can_be_run() else list(source.opaque.values())
        source = cutter.proof.source  # the reading whose ops the cutter knows
        if any(miss.old in source.producers for miss in cutter.misses.values()):
            return []
        return [fault for op, fault in source.opaque.items() if op in cutter.blocked]

    def _refuter(self) -> Refuter:
        from tosa_verify.search.refutation import Refuter

        assumptions = self.attempt.read_source()
        return Refuter(self.problem, assumptions.facts, assumptions.narrowed)

    def _ranks(self) -> list[int]:
        shapes = self.attempt.read_source().source.shapes
        return [len(shapes.get(value, ())) for value in self.problem.source.outputs]

    def _counterexample(self, undecided: Undecided) -> Counterexample | None:
        assumptions, cutter, refuter = self.attempt.read_source(), self.attempt.cutter, self._refuter()
        if found := refuter.refute(undecided.goals, self._ranks()) or self._found_early:
            return found
        # The facts assume that each assertion of the source holds, so they exclude the very sizes at which a lost
        # assertion shows. Look outside them.
        for problem in cutter.proof.failed_assertions.values() if cutter else ():
            if (weaker := self._refute_alone(problem)) and (found := refuter.at(weaker.parameters)):
                return found
        return refuter.past_an_assertion(assumptions.conditions)

    def _refute_alone(self, problem: Problem) -> Counterexample | None:
        with suppress(OutOfTime):
            return _Decision(problem, self.solver.quietly()).verdict(explain=False).counterexample
        return None

    def _may_hold_a_fault(self) -> bool:
        """Whether a slow replay is worth its time. The survey that decides that also serves the report, if the replay
        takes all the time that is left.
        """
        if self._hint or self._survey():
            return False
        return self._surveyor is None or self._surveyor.suspects_a_fault

    def _refuted(self, undecided: Undecided, explain: bool) -> Result | None:
        from tosa_verify.search.explaining import explained

        if not self.attempt.can_be_run():
            return None
        if explain and self.attempt.cutter is not None and _is_slow_to_replay(self.attempt.proof.source):
            if self._has_replayed_slowly or not self._may_hold_a_fault():
                return None
            self._has_replayed_slowly = True
            undecided = Undecided(undecided.name, undecided.location, [])  # each goal would cost further runs
        self.attempt.log.working_on, self.attempt.log.location = "the search for a counterexample", None
        found = self._counterexample(undecided)
        if found is None:
            return None
        if self.obligations and self.obligations[-1].verdict == "unknown":
            self.obligations[-1] = replace(self.obligations[-1], verdict="refuted")
        result = self.attempt.result("refuted", location=found.location, counterexample=found)
        with suppress(OutOfTime):
            return explained(self.attempt, result, found, self._refute_alone) if explain else result
        return result


def decide(problem: Problem, options: Options, progress: Progress | None = None) -> Result:
    """The verdict on `problem`. `progress` is told how many of the source's ops are done, of how many."""
    start, decision = time.perf_counter(), _Decision(problem, Solver(options, problem.name), progress)
    ops = sum(1 for graph in (problem.source, problem.target) for op in graph.ops for _ in op.walk())
    try:
        result = with_deep_stack(decision.verdict, decision.solver, ops)
    except OutOfTime:
        result = decision.out_of_time()
    return replace(result, seconds=time.perf_counter() - start)
