"""One attempt to prove a problem, from reading the source to the theorem."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tosa_verify.errors import Location
from tosa_verify.ir import IllegalOp, UnsupportedOp
from tosa_verify.kernel.assumptions import Assumptions
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.legality import Demand
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import declared_shape
from tosa_verify.kernel.rule import Rejected
from tosa_verify.kernel.statements import Theorem
from tosa_verify.results import Obligation, Result, Verdict
from tosa_verify.search.cutting import IMPATIENT, Cutter, Patience
from tosa_verify.search.proof import Log, Proof, Undecided, Unmatched
from tosa_verify.smt.models import parameters_at
from tosa_verify.smt.solver import Model, Solver, Stalled

if TYPE_CHECKING:
    from tosa_verify.replays.agreement import Agreement

Progress = Callable[[int, int, str], None]


def at_line(location: Location | None) -> str:
    return f" at line {location.line}" if location else ""


class Attempt:
    """One attempt at a proof. It keeps its progress, so that a failure can be explained.

    `cutter` is None until the target has been proved legal.
    """

    def __init__(self, problem: Problem, solver: Solver, progress: Progress | None = None) -> None:
        self.problem, self.solver, self.progress = problem, solver, progress
        self.log = Log()
        self.cutter: Cutter | None = None
        self.assumptions: Assumptions | None = None

    @property
    def proof(self) -> Proof:
        assert self.cutter is not None
        return self.cutter.proof

    def result(
        self, verdict: Verdict, reason: str | None = None, location: Location | None = None, **more: Any
    ) -> Result:
        """A verdict on the problem, with the obligations so far."""
        return Result(
            self.problem.name,
            verdict,
            obligations=tuple(self.log.obligations),
            reason=reason,
            location=location,
            spec=self.problem.spec.version,
            **more,
        )

    def can_be_run(self) -> bool:
        """Whether sizes for a run can be chosen.

        They cannot if an input has no rank, or an opaque op has an operand of dynamic size. That op may forbid the
        very sizes at which a fault shows.
        """
        source = self.read_source().source
        shapes = (source.shapes.get(value, ()) for op in source.opaque for value in source.uses[op])
        has_shapes = all(declared_shape(value.type, "") is not None for value in source.graph.inputs)
        return has_shapes and all(size.value is not None for shape in shapes for size in shape)

    def sampled_parameters(self, number: int) -> dict[str, int] | None:
        """Small parameters that make the source legal. Each `number` gives others."""
        assumptions = self.read_source()
        model = assumptions.facts.sample(number)
        return parameters_at(model, assumptions.narrowed) if isinstance(model, Model) else None

    def read_source(self) -> Assumptions:
        """Raises IllegalOp if no sizes make the source legal."""
        self.assumptions = self.assumptions or Assumptions(self.problem, self.solver)
        return self.assumptions

    def _legal_context(self) -> Context:
        """Raises Undecided at the first condition on sizes and types that is not proved."""
        asked: list[tuple[Demand, float]] = []

        def last_one_is_proved() -> None:
            if asked:
                (name, _, location, _), start = asked.pop()
                self.log.obligations.append(Obligation(name, "proved", time.perf_counter() - start, location))

        def watch(demand: Demand) -> None:
            last_one_is_proved()
            self.log.working_on = demand.name
            asked.append((demand, time.perf_counter()))

        try:
            context = Context(self.read_source(), watch)
        except Rejected as rejected:
            # The condition may be about sizes from an opaque op that only the target has. Nothing is known of those
            # sizes, so the report names that op and not the condition.
            in_source = {op.label for op in self.read_source().source.opaque}
            if faults := [fault for fault in asked[0][0].unmodelled if fault.op.label not in in_source]:
                raise Unmatched(faults) from None
            raise Undecided(
                rejected.reason, asked[0][0].location, [rejected.goal] if rejected.goal else []
            ) from None
        last_one_is_proved()
        return context

    def new_proof(self) -> Proof:
        self.log, self.cutter = Log(), None
        return Proof(self._legal_context(), self.log, self._prove_inner)

    def start(self, patience: Patience | None = None, agreement: Agreement | None = None) -> Cutter:
        self.cutter = Cutter(self.new_proof(), self.progress, patience=patience, agreement=agreement)
        return self.cutter

    def prove(self, patience: Patience | None = None, agreement: Agreement | None = None) -> Theorem:
        """Raises IllegalOp for the source, and Undecided, Unmatched, UnsupportedOp or Stalled if there is no proof."""
        if patience is None:
            return self.start(None, agreement).finish()
        self.solver.effort_before_a_stall = patience.for_a_query
        try:
            return self.start(patience, agreement).finish()
        finally:
            self.solver.effort_before_a_stall = None
            self.solver.relax()

    def _prove_inner(self, problem: Problem) -> Theorem | None:
        try:
            return Attempt(problem, self.solver).prove()
        except (IllegalOp, Undecided, Unmatched, UnsupportedOp):
            return None

    def succeeds_soon(self) -> bool:
        """Whether a quick attempt finds a proof. This only serves hints, such as "it holds for finite inputs"."""
        try:
            self.prove(IMPATIENT)
        except (IllegalOp, Undecided, Unmatched, UnsupportedOp, Stalled):
            return False
        return True
