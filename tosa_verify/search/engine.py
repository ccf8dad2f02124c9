"""From a problem to a verdict: a theorem of the kernel that a run confirms, or a counterexample that replays."""

from __future__ import annotations

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.tables import outside_tables
from tosa_verify.errors import Location
from tosa_verify.ir import IllegalOp, UnsupportedOp
from tosa_verify.ir.faults import MeaninglessOp
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.assumptions import conds_of
from tosa_verify.kernel.identity import has_hidden_content
from tosa_verify.kernel.legality import ops_outside_tables
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import declared_shape
from tosa_verify.kernel.statements import Theorem
from tosa_verify.ops.context import Requirement
from tosa_verify.replays.confirming import Confirmation, confirm
from tosa_verify.results import WITHIN_TOLERANCE, Counterexample, Obligation, Result, Verdict, kind_of
from tosa_verify.search import source_checks
from tosa_verify.search.attempt import Attempt, Progress, at_line
from tosa_verify.search.cutting import FORGIVING, IMPATIENT, PATIENT, Cutter
from tosa_verify.search.empty_operands import shape_differs_at
from tosa_verify.search.prefix import has_many_weights, runnable_prefix
from tosa_verify.search.proof import Undecided, Unmatched
from tosa_verify.smt.models import has_plain_model, smallest
from tosa_verify.smt.options import Options
from tosa_verify.smt.scalars import QUICK_EFFORT
from tosa_verify.smt.solver import Model, OutOfTime, Solver, Stalled
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.logic import any_of, ge, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE, Cond, product

if TYPE_CHECKING:
    from tosa_verify.search.refutation import Refuter
    from tosa_verify.search.surveying import Surveyor

__all__ = ["Progress", "decide"]

# Building an element's term recurses through each op behind it, so a long chain of ops needs a deep stack.
_LEAST_STACK, _STACK_FOR_AN_OP, _MOST_STACK, _STACK_FOR_A_FRAME = 1 << 27, 1 << 16, 1 << 30, 1 << 10
# Up to this many ops, looking for a counterexample is cheaper than one hard query.
_MOST_OPS_TO_RUN_FIRST = 50
# With fewer ops than this, a report has no use for a list of those that are proved.
_FEWEST_OPS_TO_SURVEY = 3
_SAMPLES_FOR_A_RUN = 3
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


class _Decision:
    def __init__(self, problem: Problem, solver: Solver, progress: Progress | None = None) -> None:
        self.problem, self.solver, self.attempt = problem, solver, Attempt(problem, solver, progress)
        self._surveyor: Surveyor | None = None
        self._has_surveyed, self._surveyed = False, tuple[Obligation, ...]()
        self._found_early: Counterexample | None = None

    @property
    def obligations(self) -> list[Obligation]:
        return self.attempt.log.obligations

    def result(
        self, verdict: Verdict, reason: str | None = None, location: Location | None = None, **more: Any
    ) -> Result:
        obligations, spec = tuple(self.obligations), self.problem.spec.version
        return Result(
            self.problem.name,
            verdict,
            obligations=obligations,
            reason=reason,
            location=location,
            spec=spec,
            **more,
        )

    def verdict(self, *, explain: bool = True) -> Result:
        try:
            facts = self.attempt.read_source().facts
        except IllegalOp as fault:
            return self.result("invalid", str(fault), fault.op.location)
        if not has_plain_model(facts.conds, facts.parameters) and isinstance(answer := facts.sample(0), str):
            return self._without_parameters(answer)
        try:
            outcome = self._prove_or_run(explain)
        except Undecided as undecided:
            self.obligations.append(Obligation(undecided.name, "unknown", location=undecided.location))
            return self._refuted(undecided, explain) or self._unproved(undecided)
        except (Unmatched, UnsupportedOp) as error:
            faults, cutter = error.faults if isinstance(error, Unmatched) else [error], self.attempt.cutter
            values = Undecided(_VALUES, None, cutter.failed if cutter else [])
            return self._refuted(values, explain) or self._unsupported(faults) or self._unproved(values)
        return outcome if isinstance(outcome, Result) else self._confirmed(outcome)

    def _without_parameters(self, answer: str) -> Result:
        if answer == "unknown":
            return self.result("unknown", "could not decide whether any parameters meet the assumptions")
        if smallest(self.solver, conds_of(self.attempt.read_source().conditions), ()) != "unsat":
            return self.result("vacuous", "no parameters meet the assumptions and make the source legal")
        if condition := self._first_unmet(TRUE):
            return self.result(
                "invalid", f"no sizes meet the condition {condition.name}", condition.op.location
            )
        return self.result("invalid", "no sizes make the source legal")

    def _first_unmet(self, given: Cond) -> Requirement | None:
        """The first condition of the source that cannot hold with `given` and those before it."""
        conditions = self.attempt.read_source().conditions
        conds = conds_of(conditions)
        for count, condition in enumerate(conditions, start=1):
            if (
                isinstance(condition, Requirement)
                and smallest(self.solver, [given, *conds[:count]], ()) == "unsat"
            ):
                return condition
        return None

    def _only_for_empty_inputs(self) -> Result | None:
        """The verdict `vacuous`, if the source is legal only when all its inputs of dynamic size are empty."""
        counts = [count for count in map(product, self.problem.shapes) if count.value is None]
        assumptions, some_element = self.attempt.read_source(), any_of(ge(count, 1) for count in counts)
        never = negate(Substitution(assumptions.narrowed)(some_element))
        condition = self._first_unmet(some_element) if counts and assumptions.facts.holds(never) else None
        if condition is None:
            return None
        reason = f"the source is defined on empty inputs alone: no others meet the condition {condition.name}"
        return self.result("vacuous", reason, condition.op.location)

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
            return self.attempt.prove(IMPATIENT)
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
        if cutter and cutter.misses:
            # A pass that fuses or moves ops leaves values without a match, and a later cut makes up for those.
            with suppress(Stalled):
                return self.attempt.prove(FORGIVING)
        if explain and (theorem := self._survey()):
            return theorem
        try:
            return self.attempt.prove(PATIENT if self._surveyor else None)
        except Stalled:
            return self._unproved(stalled)

    def _run_first(self) -> None:
        """Looks for a counterexample before the solver's first hard query.

        If there is one, the proof goes on only to find the op at fault, so the solver's effort is cut down.
        """
        self._found_early = self._refuter().refute([], self._ranks()) if self._can_be_run() else None
        if self._found_early is not None:
            self.solver.most_effort = QUICK_EFFORT

    def _survey(self) -> Theorem | None:
        """Finds out, once, which ops can be proved. It may turn out that all can."""
        from tosa_verify.search.surveying import Surveyor

        failed = self.attempt.cutter
        if (
            self._has_surveyed
            or self.problem.is_rule
            or not failed
            or len(failed.computing) < _FEWEST_OPS_TO_SURVEY
        ):
            return None
        self._has_surveyed, attempt = True, copy(self.attempt)
        attempt.cutter = surveyor = Surveyor(attempt.new_proof(), attempt.progress)
        before, self.attempt = self.attempt, attempt  # so that a time-out says where the survey was
        if theorem := surveyor.survey():
            return theorem
        self.attempt = before
        if surveyor.gaps and surveyor.proved_count:
            self._surveyor = surveyor
            self._surveyed = (*attempt.log.obligations, *(gap.obligation for gap in surveyor.gaps))
        return None

    def unknown(self, reason: str | None, otherwise: str, location: Location | None) -> Result:
        """The verdict `unknown`. After a survey, its text is `reason` and the survey's summary. Before, it is
        `otherwise`.
        """
        if self._surveyor is None:
            return self.result("unknown", otherwise, location)
        text = "\n".join(filter(None, [reason, self._surveyor.summary()]))
        result = self.result("unknown", text, self._surveyor.gaps[0].location or location)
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

    def _can_be_run(self) -> bool:
        """Whether sizes for a run can be chosen.

        They cannot if an input has no rank, or an opaque op has an operand of dynamic size. That op may forbid the
        very sizes at which a fault shows.
        """
        source = self.attempt.read_source().source
        shapes = (source.shapes.get(value, ()) for op in source.opaque for value in source.uses[op])
        has_shapes = all(declared_shape(value.type, "") is not None for value in source.graph.inputs)
        return has_shapes and all(size.value is not None for shape in shapes for size in shape)

    def _parameters_for_a_run(self) -> Iterator[dict[str, int]]:
        assumptions = self.attempt.read_source()
        for number in range(_SAMPLES_FOR_A_RUN if assumptions.facts.parameters else 1):
            model = assumptions.facts.sample(number)
            if isinstance(model, Model):
                at = Evaluator(model.variables)
                yield {original.data: int(at(formula)) for original, formula in assumptions.narrowed.items()}

    def _run(self, problem: Problem) -> Confirmation:
        """Runs both programs. If the source is undefined at the first parameters, it tries a few others."""
        outcome = Confirmation(ran=False)
        for parameters in self._parameters_for_a_run() if self._can_be_run() else ():
            outcome = confirm(problem, parameters, deadline=self.solver.deadline)
            if outcome.is_defined or not outcome.ran:
                break
        return outcome

    def _run_after_proof(self, cutter: Cutter) -> tuple[Confirmation, list[str]]:
        """Runs both programs, or only their first ops if the whole is too large. Returns the outcome, and any note."""
        whole = None if has_many_weights(cutter.proof.source) else self._run(self.problem)
        prefix = None if whole and whole.ran else runnable_prefix(cutter)
        if prefix is None or not (run := self._run(prefix)).is_defined:
            return whole or self._run(self.problem), []
        # An op that was cut off may be the one that rules an input out, so only a wrong value counts.
        fault = run.fault if run.fault and run.fault.kind == "value" else None
        end = f"{prefix.source.ops[-1].label}{at_line(prefix.source.ops[-1].location)}"
        note = f"the arguments are large, so the run that follows the proof ends at {end}"
        return Confirmation(ran=True, fault=fault), [note]

    def _vacuous(self, cutter: Cutter, assumed: list[source_checks.Assumed]) -> Result | None:
        check = source_checks.never_passed(cutter.proof, assumed)
        if check is None:
            return None
        op = f"{check.op.label}{at_line(check.op.location)}"
        reason = f"the source is undefined on every input: {op} never meets the condition: {check.text}"
        return self.result("vacuous", reason, check.op.location)

    def _confirmed(self, theorem: Theorem) -> Result:
        """The verdict after a proof. It is `proved` unless a run finds a difference, or finds the source never
        defined.
        """
        cutter, reliances = self.attempt.cutter, theorem.statement.reliances
        assert cutter is not None and theorem.statement.problem is self.problem
        self.attempt.log.working_on, self.attempt.log.location = "the run that follows the proof", None
        (run, notes), assumed = self._run_after_proof(cutter), source_checks.assumed_checks(cutter.proof)
        if run.fault is not None and WITHIN_TOLERANCE not in map(kind_of, reliances):
            reason = f"a run contradicts the proof, which is a bug in tosa-verify: {run.fault.message}"
            return self.result("unknown", reason, run.fault.location)
        if vacuous := self._only_for_empty_inputs() or (
            not run.is_defined and self._vacuous(cutter, assumed)
        ):
            return vacuous
        if run.undefined is not None:
            reason = f"found no input on which the source is defined, so a proof would say nothing: {run.undefined}"
            return self.result("unknown", reason, run.undefined.op.location)
        if empty := shape_differs_at(cutter.proof.context):
            sizes = ", ".join(f"{name}={value}" for name, value in empty.parameters.items())
            reason = (
                f"at {sizes} a result changes its shape, and the source gives {empty.op.label} an empty tensor. TOSA "
                "forbids that, but LLVM may run it. If those sizes cannot occur, assume or assert so"
            )
            return self.result("unknown", reason, empty.op.location)
        if not cutter.proof.has_compared_values:
            self.obligations.append(
                Obligation("the same ops compute the results from the same inputs", "proved")
            )
        return self.result(
            "proved", relies_on=reliances, notes=(*notes, *self._type_notes(), *source_checks.notes(assumed))
        )

    def _type_notes(self) -> list[str]:
        """A note for each op that is outside the type tables and was allowed only by `any_types`."""
        problem, spec = self.problem, self.problem.spec
        if not problem.any_types or any(ops_outside_tables(problem.source, spec)):
            return []
        return [
            f"{op.label}{at_line(op.location)} is outside the type tables: {outside_tables(op, spec)}"
            for op in list(ops_outside_tables(problem.target, spec))[:5]
        ]

    def _unsupported(self, faults: Sequence[UnsupportedOp]) -> Result | None:
        """The verdict `unsupported`, with a line for each opaque op that stopped the proof.

        An op is not listed if the target has it too, and only its operands were not proved equal.
        """
        for fault in self.attempt.read_source().source.opaque.values() if faults else ():
            if isinstance(fault, MeaninglessOp):
                return self.result("invalid", str(fault), fault.op.location)
        blocked = self.attempt.cutter.blocked if self.attempt.cutter else set()
        lines: dict[str, Location | None] = {}
        for fault in (fault for fault in faults if fault.op not in blocked):
            why = "its content is not in the file" if has_hidden_content(fault.op) else "the pass changed it"
            lines.setdefault(f"{fault}, and {why}", fault.op.location)
        return self.result("unsupported", "\n".join(lines), next(iter(lines.values()))) if lines else None

    def _unproved(self, undecided: Undecided) -> Result:
        cutter, location, subject = self.attempt.cutter, undecided.location, ""
        if cutter is not None:
            source = cutter.proof.source
            needed = [fault for op, fault in source.opaque.items() if cutter.is_in_the_way(op)]
            if other := self._unsupported(needed) or self._vacuous(
                cutter, source_checks.assumed_checks(cutter.proof)
            ):
                return other
            miss = next(iter(cutter.misses.values()), None)
            op = source.producers.get(miss.old) if miss and location is None and cutter.proof.cuts else None
            if op is not None:
                subject, location = f"{op.label}{at_line(op.location)}: ", op.location
        if self._hint:
            return self.result("unknown", subject + self._hint, location)
        if theorem := self._survey():
            return self._confirmed(theorem)
        reason = "could not prove, and found no input on which it fails"
        return self.unknown(reason, f"{subject}{reason}: {undecided.name}", location)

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

    def _refuted(self, undecided: Undecided, explain: bool) -> Result | None:
        from tosa_verify.search.explaining import explained

        found = self._counterexample(undecided) if self._can_be_run() else None
        if found is None:
            return None
        if self.obligations and self.obligations[-1].verdict == "unknown":
            self.obligations[-1] = replace(self.obligations[-1], verdict="refuted")
        result = self.result("refuted", location=found.location, counterexample=found)
        with suppress(OutOfTime):
            return explained(self.attempt, result, found, self._refute_alone) if explain else result
        return result


def _with_deep_stack(work: Callable[[], Result], solver: Solver, ops: int) -> Result:
    outcome: list[Result | BaseException] = []

    def run() -> None:
        try:
            outcome.append(work())
        except BaseException as error:
            outcome.append(error)

    stack = min(_LEAST_STACK + ops * _STACK_FOR_AN_OP, _MOST_STACK)
    frames, size = sys.getrecursionlimit(), threading.stack_size(stack)
    sys.setrecursionlimit(stack // _STACK_FOR_A_FRAME)
    thread = threading.Thread(target=run, daemon=True)
    try:
        try:
            thread.start()
        except RuntimeError as error:  # there is no room for its stack
            raise MemoryError from error
        thread.join()
    finally:
        solver.stop()  # after Ctrl-C, the thread ends at its next step
        threading.stack_size(size)
        sys.setrecursionlimit(frames)
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    return outcome[0]


def decide(problem: Problem, options: Options, progress: Progress | None = None) -> Result:
    """The verdict on `problem`. `progress` is told how many of the source's ops are done, of how many."""
    start, decision = time.perf_counter(), _Decision(problem, Solver(options, problem.name), progress)
    ops = sum(1 for graph in (problem.source, problem.target) for op in graph.ops for _ in op.walk())
    try:
        result = _with_deep_stack(decision.verdict, decision.solver, ops)
    except OutOfTime:
        result = decision.out_of_time()
    return replace(result, seconds=time.perf_counter() - start)
