"""From a theorem to a verdict. A run of both programs shows that the source can be defined, and tests the proof."""

from __future__ import annotations

from collections.abc import Iterator

from tosa_verify.dialects.tables import outside_tables
from tosa_verify.kernel.legality import ops_outside_tables
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.statements import Theorem
from tosa_verify.replays.confirming import Confirmation, confirm
from tosa_verify.results import WITHIN_TOLERANCE, Obligation, Result, kind_of
from tosa_verify.search import source_checks, vacuity
from tosa_verify.search.attempt import Attempt, at_line
from tosa_verify.search.empty_operands import shape_differs_at
from tosa_verify.search.prefix import has_many_weights, runnable_prefix

_SAMPLES_FOR_A_RUN = 3


def _parameters_for_a_run(attempt: Attempt) -> Iterator[dict[str, int]]:
    count = _SAMPLES_FOR_A_RUN if attempt.read_source().facts.parameters else 1
    return (each for each in map(attempt.sampled_parameters, range(count)) if each is not None)


def _run(attempt: Attempt, problem: Problem) -> Confirmation:
    """Runs both programs. If the source is undefined at the first parameters, it tries a few others."""
    attempt.log.working_on, attempt.log.location = "the run that follows the proof", None
    outcome = Confirmation(ran=False)
    for parameters in _parameters_for_a_run(attempt) if attempt.can_be_run() else ():
        outcome = confirm(problem, parameters, deadline=attempt.solver.deadline)
        if outcome.is_defined or not outcome.ran:
            break
    return outcome


def run_whole(attempt: Attempt) -> Confirmation:
    if has_many_weights(attempt.read_source().source):
        return Confirmation(ran=False)
    return _run(attempt, attempt.problem)


def run_as_far_as_possible(attempt: Attempt) -> tuple[Confirmation, list[str]]:
    """Runs both programs, or only their first ops if the whole is too large. Returns the outcome, and any note."""
    assert attempt.cutter is not None
    whole = run_whole(attempt)
    prefix = None if whole.ran else runnable_prefix(attempt.cutter)
    if prefix is None or not (run := _run(attempt, prefix)).is_defined:
        was_left_out = has_many_weights(attempt.read_source().source)
        return _run(attempt, attempt.problem) if was_left_out else whole, []
    # An op that was cut off may be the one that rules an input out, so only a wrong value counts.
    fault = run.fault if run.fault and run.fault.kind == "value" else None
    end = f"{prefix.source.ops[-1].label}{at_line(prefix.source.ops[-1].location)}"
    note = f"the arguments are large, so the run that follows the proof ends at {end}"
    return Confirmation(ran=True, fault=fault), [note]


def type_notes(problem: Problem) -> list[str]:
    """A note for each op that is outside the type tables and was allowed only by `any_types`."""
    if not problem.any_types or any(ops_outside_tables(problem.source, problem.spec)):
        return []
    return [
        f"{op.label}{at_line(op.location)} is outside the type tables: {outside_tables(op, problem.spec)}"
        for op in list(ops_outside_tables(problem.target, problem.spec))[:5]
    ]


def confirmed(attempt: Attempt, theorem: Theorem) -> Result:
    """The verdict after a proof. It is `proved` unless a run finds a difference, or finds the source never defined."""
    proof, reliances = attempt.proof, theorem.statement.reliances
    assert theorem.statement.problem is attempt.problem
    (run, notes), assumed = run_as_far_as_possible(attempt), source_checks.assumed_checks(proof)
    if run.fault is not None and WITHIN_TOLERANCE not in map(kind_of, reliances):
        reason = f"a run contradicts the proof, which is a bug in tosa-verify: {run.fault.message}"
        return attempt.result("unknown", reason, run.fault.location)
    if vacuous := vacuity.only_for_empty_inputs(attempt):
        return vacuous
    if not run.is_defined and (vacuous := vacuity.never_defined(attempt, assumed)):
        return vacuous
    if run.undefined is not None:
        reason = (
            f"found no input on which the source is defined, so a proof would say nothing: {run.undefined}"
        )
        return attempt.result("unknown", reason, run.undefined.op.location)
    if empty := shape_differs_at(proof.context):
        sizes = ", ".join(f"{name}={value}" for name, value in empty.parameters.items())
        reason = (
            f"at {sizes} a result changes its shape, and the source gives {empty.op.label} an empty tensor. TOSA "
            "forbids that, but LLVM may run it. If those sizes cannot occur, assume or assert so"
        )
        return attempt.result("unknown", reason, empty.op.location)
    if not proof.has_compared_values:
        attempt.log.obligations.append(
            Obligation("the same ops compute the results from the same inputs", "proved")
        )
    if assumed and not run.ran:
        notes.append("the programs could not be run, so no input was found that meets the assumed conditions")
    notes += [*type_notes(attempt.problem), *source_checks.notes(assumed)]
    return attempt.result("proved", relies_on=reliances, notes=tuple(notes))
