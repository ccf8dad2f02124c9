"""From a problem to a verdict: a theorem of the kernel that a run confirms, or a counterexample that replays."""

from __future__ import annotations

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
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
from tosa_verify.replay.confirming import Confirmation, confirm
from tosa_verify.results import WITHIN_TOLERANCE, Counterexample, Obligation, Result, Verdict, kind_of
from tosa_verify.search import source_checks
from tosa_verify.search.attempt import Attempt, Progress, at_line
from tosa_verify.search.empty_operands import shape_differs_at
from tosa_verify.search.proof import Undecided, Unmatched
from tosa_verify.smt.models import has_plain_model, smallest
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Model, OutOfTime, Solver
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.logic import any_of, ge, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE, Cond, product

if TYPE_CHECKING:
    from tosa_verify.search.cutting import Cutter

__all__ = ["Progress", "decide"]

# Building an element's term recurses through each op behind it, so a long chain of ops needs a deep stack.
_STACK_BYTES, _FRAMES = 1 << 30, 1_000_000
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
        try:
            return self.attempt.prove(is_impatient=True)
        except OutOfTime:
            self.solver.check_time()
        self.obligations.append(Obligation(self.attempt.log.working_on, "unknown"))
        stalled = Undecided(_VALUES, None, self.attempt.cutter.suspects if self.attempt.cutter else [])
        return self._refuted(stalled, explain) or self.attempt.prove()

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

    def _run(self) -> Confirmation:
        """Runs both programs. If the source is undefined at the first parameters, it tries a few others."""
        outcome = Confirmation(ran=False)
        for parameters in self._parameters_for_a_run() if self._can_be_run() else ():
            outcome = confirm(self.problem, parameters, deadline=self.solver.deadline)
            if outcome.is_defined or not outcome.ran:
                break
        return outcome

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
        self.attempt.log.working_on = "the run that follows the proof"
        run, assumed = self._run(), source_checks.assumed_checks(cutter.proof)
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
            "proved", relies_on=reliances, notes=(*self._type_notes(), *source_checks.notes(assumed))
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
        from tosa_verify.search.explaining import hint  # a proof does not need it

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
        reason = (
            hint(self.attempt) or f"could not prove, and found no input on which it fails: {undecided.name}"
        )
        return self.result("unknown", subject + reason, location)

    def _counterexample(self, undecided: Undecided) -> Counterexample | None:
        from tosa_verify.search.refutation import Refuter

        assumptions, cutter = self.attempt.read_source(), self.attempt.cutter
        refuter = Refuter(self.problem, assumptions.facts, assumptions.narrowed)
        ranks = [len(assumptions.source.shapes.get(value, ())) for value in self.problem.source.outputs]
        if found := refuter.refute(undecided.goals, ranks):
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


def _with_deep_stack(work: Callable[[], Result], solver: Solver) -> Result:
    outcome: list[Result | BaseException] = []

    def run() -> None:
        try:
            outcome.append(work())
        except BaseException as error:
            outcome.append(error)

    frames, size = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(_FRAMES)
    thread = threading.Thread(target=run, daemon=True)
    try:
        thread.start()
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
    try:
        result = _with_deep_stack(decision.verdict, decision.solver)
    except OutOfTime:
        step = decision.attempt.log.working_on
        if not decision.obligations or decision.obligations[-1].verdict == "proved":
            decision.obligations.append(Obligation(step, "unknown"))
        result = decision.result("unknown", f"the time limit of {options.timeout:g} s ran out at: {step}")
    return replace(result, seconds=time.perf_counter() - start)
