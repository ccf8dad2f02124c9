"""A rule at one choice of its parameters, run, proved and drawn."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tosa_verify.errors import InputError
from tosa_verify.executor import infer_shapes
from tosa_verify.explore.domain import (
    Point,
    cases_with,
    checked_point,
    chosen_cases,
    completed,
    first_broken,
    input_shapes,
    outside_range,
    parameters_of,
    restrictions,
)
from tosa_verify.explore.drawing import (
    BAD,
    GOOD,
    OPEN,
    Cell,
    Drawing,
    Picture,
    column,
    grid,
    paragraph,
    row,
)
from tosa_verify.explore.example_inputs import example_inputs
from tosa_verify.explore.point_proofs import PointProof, prove_at
from tosa_verify.explore.runs import Run, check_drawable
from tosa_verify.explore.stage_picture import stage_drawing
from tosa_verify.explore.tap_picture import LONGEST_AXIS, Convolution, first_convolution, tap_drawing
from tosa_verify.ir import OpFault
from tosa_verify.kernel.problem import Problem
from tosa_verify.replays.differences import Inputs, Runner
from tosa_verify.replays.replaying import replay
from tosa_verify.rules.loading import Selector
from tosa_verify.rules.rule import Case
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options
from tosa_verify.symbolic.evaluate import Unevaluable
from tosa_verify.symbolic.graphs import instantiate
from tosa_verify.workers import Progress, Workers

Status = Literal["proved", "refuted", "not proved"]
_MARKS = {"proved": Cell("✓", GOOD), "refuted": Cell("✗", BAD), "not proved": Cell("?", OPEN)}
_TELLING_EFFORT = 0.1  # the share of the prover's trial inputs that a picture tries


def _no_progress(done: int, total: int, name: str) -> None:
    """A slider that moves must add nothing to a cell's output."""


@dataclass(frozen=True, slots=True)
class Instance:
    """One case of a rule at one point, with the prover's verdict there and a run to draw."""

    case: Case
    run: Run
    status: Status
    message: str

    @classmethod
    def judged(cls, case: Case, run: Run, status: Status, message: str) -> Instance:
        """`status` and `message` are the prover's. A run that goes wrong refutes, whatever the prover said."""
        outcome, seen = run.outcome()
        if outcome == "wrong":
            return cls(case, run, "refuted", seen)
        is_worth_telling = outcome == "allowed" or status == "not proved"
        return cls(case, run, status, f"{message} {seen}" if is_worth_telling else message)


class Instances:
    """The cases of a rule that have the same parameters, and the point to start from.

    Parameters alone do not say which case is meant: a rule may be right for axis 0 and wrong for axis 1 at the same
    sizes. So a point counts as proved only if it is proved in each of these cases.
    """

    def __init__(
        self,
        rule: Selector,
        parameters: Point | None,
        spec: str,
        case: Mapping[str, Any] | None,
        names: Iterable[str] = (),
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        """The first case that has all of `parameters` and of `names` says which parameters there are."""
        _, cases = chosen_cases(rule, spec, case)
        given = checked_point(parameters)
        self.case: Case = cases_with(cases, [*given, *names])[0]
        self.problem = self.case.problem
        own = parameters_of(self.problem).keys()
        self._cases = [each for each in cases if parameters_of(each.problem).keys() == own]
        self._restrictions = {each.label: restrictions(each.problem) for each in self._cases}
        self._options = Options.checked(timeout, "z3", None)
        self._proved_everywhere: set[str] = set()  # the labels of cases
        self.start = completed(self.problem, given, DEFAULT_TIMEOUT)

    def _prove(self, cases: Sequence[Case], point: Point, progress: Progress | None) -> list[PointProof]:
        work = [(each.label, (each.problem, point, self._options)) for each in cases]
        with Workers(None, self._options.timeout, progress) as workers:
            return list(map(PointProof.of, workers.map(prove_at, work)))

    def prove_everywhere(self) -> None:
        """A case that is proved for all parameters then needs no proof at each point."""
        proofs = zip(self._cases, self._prove(self._cases, {}, None), strict=True)
        self._proved_everywhere = {each.label for each, proof in proofs if proof.verdict == "proved"}

    def _objection(self, case: Case, point: Point) -> tuple[str, str] | None:
        if limit := outside_range(case.problem, point):
            return "illegal", limit
        broken = first_broken(self._restrictions[case.label], point)
        return ("excluded" if broken.assumption else "illegal", str(broken)) if broken else None

    def _admitting(self, point: Point) -> list[Case]:
        return [each for each in self._cases if self._objection(each, point) is None]

    def objection(self, point: Point) -> tuple[str, str] | None:
        """If no case admits `point`: `illegal` or `excluded`, and the condition that it breaks in the first."""
        return None if self._admitting(point) else self._objection(self.case, point)

    def needs_prover(self, point: Point) -> bool:
        return any(each.label not in self._proved_everywhere for each in self._admitting(point))

    def drawn_case(self, point: Point) -> Case:
        """The case to draw where the prover is not asked."""
        return next(iter(self._admitting(point)), self.case)

    def convolution(self, point: Point, case: Case | None = None) -> Convolution | None:
        problem = (case or self.drawn_case(point)).problem
        source = instantiate(problem.source, point)
        return first_convolution(source, input_shapes(problem, point), problem.spec)

    def at(self, point: Point) -> Instance:
        """The first case that is refuted at `point`, else the first that is not proved, else the first of all.

        Some case must admit `point`.
        """
        cases = self._admitting(point)
        first_run = _run(
            cases[0].problem, point
        )  # before any proof, since it refuses what is too large to draw
        to_prove = [each for each in cases if each.label not in self._proved_everywhere]
        proofs = zip(to_prove, self._prove(to_prove, point, _no_progress), strict=True)
        unproved = [(each, proof) for each, proof in proofs if proof.verdict != "proved"]
        if not unproved:
            return Instance.judged(cases[0], first_run, "proved", _proved_message(cases))
        case, proof = min(unproved, key=lambda pair: pair[1].verdict != "refuted")
        run = _run_that_shows(proof, case.problem, point)
        status: Status = "refuted" if proof.verdict == "refuted" else "not proved"
        return Instance.judged(case, run, status, f"The prover's verdict is {proof.verdict}: {proof.reason}.")

    def picture(self, drawing: Drawing, what: str, case: Case) -> Picture:
        return Picture(captioned(drawing, case, self.start), f"{what} of {self.problem.name}")


def _proved_message(cases: Sequence[Case]) -> str:
    labels = "; ".join(each.label for each in cases)
    return f"It is right for all tensor values at these parameters{f', for {labels}' if labels else ''}."


def _run(problem: Problem, point: Point, inputs: Inputs | None = None) -> Run:
    source, target = (instantiate(graph, point) for graph in (problem.source, problem.target))
    shapes = infer_shapes(source, input_shapes(problem, point), problem.spec)
    check_drawable(shapes.values())
    runner = Runner(source, target, problem.spec, floats=problem.floats, assume_finite=problem.assume_finite)
    return Run.of(source, target, inputs or example_inputs(source, shapes, runner), problem.spec, runner)


def _run_that_shows(proof: PointProof, problem: Problem, point: Point) -> Run:
    """On inputs that count, unless those hide a fault that other inputs show."""
    run = _run(problem, point)
    if run.outcome()[0] == "wrong":
        return run
    inputs = proof.inputs
    if inputs is None and (found := replay(problem, point, effort=_TELLING_EFFORT)) and found.reproducer:
        inputs = found.reproducer.inputs
    return run if inputs is None else _run(problem, point, inputs)


def captioned(drawing: Drawing, case: Case, point: Point) -> Drawing:
    """With the case and the parameters below it, so that a picture that is saved or copied says what it is of."""
    text = " ".join(f"{name}={value}" for name, value in (*case.arguments.items(), *point.items()))
    return column([drawing, paragraph(text, dim=True)], 10)


def taps(
    rule: Selector,
    parameters: Point | None = None,
    *,
    spec: str = "1.0",
    case: Mapping[str, Any] | None = None,
) -> Picture:
    """Which input position and kernel tap feed each output position of the source's first convolution.

    Parameters that are not given take their smallest legal values.
    """
    instances = Instances(rule, parameters, spec, case)
    objection = instances.objection(instances.start)
    if objection and objection[0] == "illegal":
        raise InputError(f"these parameters break a condition: {objection[1]}")
    try:
        convolution = instances.convolution(instances.start)
    except OpFault as fault:
        raise InputError(str(fault), fault.op.location) from None
    if convolution is None:
        raise InputError(f"the source of {instances.problem.name} has no TOSA convolution")
    if not convolution.is_drawable:
        raise InputError(f"taps are drawn for sizes up to {LONGEST_AXIS}")
    return instances.picture(tap_drawing(convolution), "kernel taps", instances.drawn_case(instances.start))


def stages(
    rule: Selector,
    parameters: Point | None = None,
    *,
    spec: str = "1.0",
    case: Mapping[str, Any] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Picture:
    """The target's ops, run one by one, beside the source's result, and the prover's verdict there.

    The inputs count 1, 2, 3, unless it takes others to show a fault. Parameters that are not given take their
    smallest legal values. `timeout` is in seconds, for the proof of each case.
    """
    instances = Instances(rule, parameters, spec, case, timeout=timeout)
    if objection := instances.objection(instances.start):
        raise InputError(f"these parameters break a condition: {objection[1]}")
    try:
        instance = instances.at(instances.start)
    except (OpFault, Unevaluable) as fault:
        raise InputError(f"cannot run {instances.problem.name} at these parameters: {fault}") from None
    verdict = row([grid([[_MARKS[instance.status]]]), paragraph(f"{instance.status}: {instance.message}")], 6)
    return instances.picture(column([stage_drawing(instance.run), verdict], 10), "stages", instance.case)
