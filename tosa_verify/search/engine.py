"""From a problem to a verdict: a theorem of the kernel, or else a counterexample that replays."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tosa_verify.errors import Location
from tosa_verify.ir import IllegalOp, UnsupportedOp
from tosa_verify.ir.faults import MeaninglessOp
from tosa_verify.ir.opdefs import outside_tables
from tosa_verify.kernel.conditions import conds_of
from tosa_verify.kernel.goals import Undecided
from tosa_verify.kernel.identity import has_hidden_content
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import declared_shape
from tosa_verify.kernel.refinement import Refinement, Theorem, Unmatched
from tosa_verify.ops.context import Requirement
from tosa_verify.results import FINITE_HINT, Counterexample, Obligation, Result, Verdict
from tosa_verify.search.cutting import Cutter
from tosa_verify.search.witness import GUESSES
from tosa_verify.smt.models import has_plain_model, smallest
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import OutOfTime, Solver

Progress = Callable[[int, int, str], None]
# An element is followed through a chain of ops by recursion.
_STACK_BYTES, _FRAMES = 1 << 30, 1_000_000


def _place(location: Location | None) -> str:
    return f" at line {location.line}" if location else ""


class _Attempt:
    proof: Refinement

    def __init__(self, problem: Problem, solver: Solver, progress: Progress | None = None) -> None:
        self.problem, self.solver, self.progress = problem, solver, progress
        self.cutter: Cutter | None = None
        self.obligations: list[Obligation] = []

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

    def prove(self, *, is_impatient: bool = False) -> Theorem | Result:
        """A Result only if there is nothing to prove."""
        try:
            self.proof = proof = Refinement(self.problem, self.solver, GUESSES)
        except IllegalOp as fault:
            return self.result("invalid", str(fault), fault.op.location)
        self.obligations = proof.obligations
        facts = proof.facts
        if not has_plain_model(facts.conds, facts.parameters) and isinstance(answer := facts.sample(0), str):
            return self.without_parameters(answer)
        proof.check_legality()
        self.cutter = Cutter(proof, self.progress, is_impatient=is_impatient)
        return self.cutter.finish()

    def without_parameters(self, answer: str) -> Result:
        if answer == "unknown":
            return self.result("unknown", "could not decide whether any parameters meet the assumptions")
        conditions = self.proof.conditions
        conds = conds_of(conditions)
        if smallest(self.solver, conds, ()) != "unsat":
            return self.result("vacuous", "no parameters meet the assumptions and make the source legal")
        limits = [each for each in conditions if isinstance(each, Requirement) and each.is_limit]
        if (
            limits
            and smallest(self.solver, conds_of([c for c in conditions if c not in limits]), ()) != "unsat"
        ):
            return self.result("unsupported", "an empty tensor is not modelled", limits[0].op.location)
        if not self.problem.is_rule and any(
            size.value == 0 for shape in self.problem.shapes for size in shape
        ):
            return self.result("unsupported", "an empty argument is not modelled")
        for count, condition in enumerate(conditions, start=1):
            if isinstance(condition, Requirement) and smallest(self.solver, conds[:count], ()) == "unsat":
                return self.result(
                    "invalid", f"no sizes meet the condition {condition.name}", condition.op.location
                )
        return self.result("invalid", "no sizes make the source legal")

    def prove_or_run(self, explain: bool) -> Theorem | Result:
        """A fault makes all that follows it slow to compare, so a proof that stalls gives way to a run."""
        try:
            try:
                return self.prove(is_impatient=True)
            finally:
                self.solver.relax()
        except OutOfTime:
            self.solver.check_time()
        self.obligations.append(Obligation(self.proof.working_on, "unknown"))
        stalled = Undecided("the values are equal", None, self.cutter.suspects if self.cutter else [])
        return self.refuted(stalled, explain) or self.prove()

    def verdict(self, *, explain: bool = True) -> Result:
        try:
            outcome = self.prove_or_run(explain)
        except Undecided as undecided:
            self.obligations.append(Obligation(undecided.name, "unknown", location=undecided.location))
            return self.refuted(undecided, explain) or self.unproved(undecided)
        except (Unmatched, UnsupportedOp) as error:
            faults = error.faults if isinstance(error, Unmatched) else [error]
            values = Undecided("the values are equal", None, self.cutter.failed if self.cutter else [])
            return self.refuted(values, explain) or self.unsupported(faults) or self.unproved(values)
        if isinstance(outcome, Result):
            return outcome
        if not self.proof.has_compared_values:
            self.obligations.append(
                Obligation("the same ops compute the results from the same inputs", "proved")
            )
        return self.result("proved", relies_on=tuple(map(str, outcome.reliances)), notes=self.notes())

    def notes(self) -> tuple[str, ...]:
        source, target = self.proof.source, self.proof.target
        outside = [(op, why) for op in target.meanings if (why := outside_tables(op))]
        if not outside or any(map(outside_tables, source.meanings)):
            return ()
        return tuple(
            f"{op.label}{_place(op.location)} is outside the type tables: {why}" for op, why in outside[:5]
        )

    def unsupported(self, faults: Sequence[UnsupportedOp]) -> Result | None:
        """Lists each op in the way. One whose counterpart is there, with other operands, is not."""
        for fault in self.proof.source.opaque.values() if faults else ():
            if isinstance(fault, MeaninglessOp):
                return self.result("invalid", str(fault), fault.op.location)
        blocked = self.cutter.blocked if self.cutter else set()
        lines: dict[str, Location | None] = {}
        for fault in (fault for fault in faults if fault.op not in blocked):
            why = "its content is not in the file" if has_hidden_content(fault.op) else "the pass changed it"
            lines.setdefault(f"{fault}, and {why}", fault.op.location)
        return self.result("unsupported", "\n".join(lines), next(iter(lines.values()))) if lines else None

    def unproved(self, undecided: Undecided) -> Result:
        source = self.proof.source
        needed = [
            fault for op, fault in source.opaque.items() if self.cutter and self.cutter.is_in_the_way(op)
        ]
        if unsupported := self.unsupported(needed):
            return unsupported
        miss = next(iter(self.cutter.misses.values()), None) if self.cutter else None
        op = source.producers.get(miss.old) if miss and undecided.location is None else None
        subject = f"{op.label}{_place(op.location)}: " if op and self.proof.unfolding.cut else ""
        reason = (
            FINITE_HINT
            if self.holds_if_finite()
            else f"could not prove, and found no input on which it fails: {undecided.name}"
        )
        return self.result("unknown", subject + reason, op.location if op and subject else undecided.location)

    def if_finite(self) -> _Attempt | None:
        """The same attempt for finite inputs, if that is another."""
        has_floats = any(tensor.sort.is_float for tensor in self.proof.source.tensors.values())
        if self.problem.assume_finite or not has_floats or self.cutter is None:
            return None
        return _Attempt(replace(self.problem, assume_finite=True), self.solver.quietly())

    def holds_if_finite(self, attempt: _Attempt | None = None) -> bool:
        attempt = attempt or self.if_finite()
        if attempt is None:
            return False
        try:
            return isinstance(attempt.prove(is_impatient=True), Theorem)
        except (Undecided, Unmatched, UnsupportedOp, OutOfTime):
            return False
        finally:
            attempt.solver.relax()

    def can_be_run(self) -> bool:
        """An op without a model may forbid the very sizes at which a fault shows."""
        source = self.proof.source
        sizes = (size for op in source.opaque for v in source.uses[op] for size in source.handles[v].shape)
        has_shapes = all(declared_shape(value.type, "") is not None for value in source.graph.inputs)
        return has_shapes and all(size.value is not None for size in sizes)

    def refuted(self, undecided: Undecided, explain: bool) -> Result | None:
        from tosa_verify.search.refutation import Refuter  # with the executor, which a proof does not need

        proof = self.proof
        if not self.can_be_run():
            return None
        ranks = [
            proof.source.handles[value].rank
            for value in proof.source.graph.outputs
            if value in proof.source.handles
        ]
        found = Refuter(self.problem, proof.facts, proof.narrowed).refute(undecided.goals, ranks)
        if found is None:
            return None
        if self.obligations and self.obligations[-1].verdict == "unknown":
            self.obligations[-1] = replace(self.obligations[-1], verdict="refuted")
        result = self.result("refuted", location=found.location, counterexample=found)
        with suppress(OutOfTime):
            return self.explained(result, found) if explain and hasattr(proof, "target") else result
        return result

    def explained(self, result: Result, found: Counterexample) -> Result:
        from tosa_verify.search import blaming

        if self.cutter is None:
            op = (
                blaming.first_unmatched(self.proof, Cutter(self.proof))
                if found.op and found.kind == "illegal"
                else None
            )
            if (
                op is None
                or op.location is None
                or not self.proof.source.graph.location
                or self.problem.is_rule
            ):
                return result
            debug = f" loc({op.location.loc})" if op.location.loc else ""
            return replace(
                result,
                reason=f"the fault is in what replaces {op.label} at {op.location}{debug}",
                location=op.location,
            )
        if found.kind != "value":
            return result
        blamed: _Attempt = self
        if (finite := self.if_finite()) is not None:
            if self.holds_if_finite(finite):
                result = replace(result, reason=FINITE_HINT)
            elif finite.cutter and all(
                abs(value or 0) < float("inf") for value in (found.expected, found.actual)
            ):
                blamed = finite  # the first miss may be one that only infinities show
        assert blamed.cutter is not None
        culprits = blaming.culprits(blamed.proof, blamed.cutter)
        if culprits is None or culprits.old is None:
            return result
        places = {"op": culprits.old.label, "location": culprits.old.location}
        if culprits.new is not None:
            places |= {"replacement_op": culprits.new.label, "replacement_location": culprits.new.location}
        result = replace(result, counterexample=replace(found, **places), location=culprits.old.location)  # type: ignore[arg-type]
        segment = (
            None if self.problem.is_rule else blaming.segment(blamed.proof, blamed.cutter, culprits.miss)
        )
        with suppress(OutOfTime):
            local = segment and _Attempt(segment, self.solver.quietly()).verdict(explain=False).counterexample
            return replace(result, local_counterexample=replace(local, **places)) if local else result  # type: ignore[arg-type]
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
    start, attempt = time.perf_counter(), _Attempt(problem, Solver(options, problem.name), progress)
    try:
        result = _with_deep_stack(attempt.verdict, attempt.solver)
    except OutOfTime:
        step = attempt.proof.working_on if hasattr(attempt, "proof") else "the source's conditions"
        if not attempt.obligations or attempt.obligations[-1].verdict == "proved":
            attempt.obligations.append(Obligation(step, "unknown"))
        result = attempt.result("unknown", f"the time limit of {options.timeout:g} s ran out at: {step}")
    return replace(result, seconds=time.perf_counter() - start)
