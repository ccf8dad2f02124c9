"""A rule at one choice of its parameters, run and drawn."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.executor import Dense, UndefinedResult
from tosa_verify.explore.domain import (
    Point,
    cases_with,
    checked_point,
    chosen_cases,
    completed,
    first_broken,
    input_shapes,
    outside_range,
    restrictions,
    worded,
)
from tosa_verify.explore.drawing import Drawing, Picture, column, label
from tosa_verify.explore.grids import Shape
from tosa_verify.explore.runs import Run, check_drawable
from tosa_verify.explore.stage_picture import stage_drawing
from tosa_verify.explore.tap_picture import LONGEST_AXIS, Convolution, first_convolution, tap_drawing
from tosa_verify.ir import ElementType, OpFault
from tosa_verify.kernel.problem import Problem
from tosa_verify.replay.differences import Inputs, Runner
from tosa_verify.replay.replaying import element_of, replay
from tosa_verify.rules.loading import Selector
from tosa_verify.rules.rule import Case
from tosa_verify.smt.options import DEFAULT_TIMEOUT
from tosa_verify.symbolic.evaluate import Unevaluable
from tosa_verify.symbolic.graphs import instantiate


def _counting(element: ElementType, shape: Shape) -> Dense:
    """1, 2, 3 and so on, so that the eye can follow an element from stage to stage."""
    check_drawable([shape])
    return Dense((np.arange(math.prod(shape)) % min(99, element.limits[1]) + 1).reshape(shape))


def _ones(inputs: Sequence[Dense]) -> list[Dense]:
    return [Dense(np.ones_like(tensor.values)) for tensor in inputs]


def _telling_inputs(problem: Problem, point: Point, effort: float) -> Inputs | None:
    found = replay(problem, point, effort=effort)
    return found.reproducer.inputs if found and found.reproducer else None


class Instances:
    """One case of a rule, and the parameters to start from."""

    def __init__(
        self,
        rule: Selector,
        parameters: Point | None,
        spec: str,
        case: Mapping[str, Any] | None,
        names: Iterable[str] = (),
    ) -> None:
        """The case is the first that has all of `parameters` and of `names`."""
        _, cases = chosen_cases(rule, spec, case)
        given = checked_point(parameters)
        self.case: Case = cases_with(cases, [*given, *names])[0]
        self.problem = self.case.problem
        # Worded now, since loading SymPy would hold up a redraw.
        self._restrictions = [worded(restriction) for restriction in restrictions(self.problem)]
        self.start = completed(self.problem, given, DEFAULT_TIMEOUT)

    def objection(self, point: Point) -> tuple[str, str] | None:
        """`illegal` or `excluded`, and the condition that `point` breaks."""
        if limit := outside_range(self.problem, point):
            return "illegal", limit
        broken = first_broken(self._restrictions, point)
        return ("excluded" if broken.assumption else "illegal", str(broken)) if broken else None

    def convolution(self, point: Point) -> Convolution | None:
        source = instantiate(self.problem.source, point)
        return first_convolution(source, input_shapes(self.problem, point), self.problem.spec)

    def run(self, point: Point, effort: float = 1.0) -> Run:
        """On inputs that count, unless those hide a fault that the prover's own trial inputs show.

        `effort` is the share of those to try.
        """
        problem = self.problem
        source, target = (instantiate(graph, point) for graph in (self.problem.source, self.problem.target))
        shapes = input_shapes(self.problem, point)
        inputs = [
            _counting(element_of(v.type), shape) for v, shape in zip(source.inputs, shapes, strict=True)
        ]
        spec = problem.spec
        runner = Runner(source, target, spec, floats=problem.floats, assume_finite=problem.assume_finite)
        try:
            run = Run.of(source, target, inputs, spec, runner)
        except UndefinedResult:  # the source's, so counting will not do
            run = Run.of(
                source, target, _telling_inputs(problem, point, effort) or _ones(inputs), spec, runner
            )
        else:
            if run.outcome()[0] != "wrong" and (telling := _telling_inputs(problem, point, effort)):
                run = Run.of(source, target, telling, spec, runner)
        return run

    def picture(self, drawing: Drawing, what: str) -> Picture:
        text = " ".join(
            f"{name}={value}" for name, value in (*self.case.arguments.items(), *self.start.items())
        )
        values = column(label(line, dim=True) for line in textwrap.wrap(text, 100))
        return Picture(column([drawing, values], 10), f"{what} of {self.problem.name}")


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
    return instances.picture(tap_drawing(convolution), "kernel taps")


def stages(
    rule: Selector,
    parameters: Point | None = None,
    *,
    spec: str = "1.0",
    case: Mapping[str, Any] | None = None,
) -> Picture:
    """The replacement's ops, run one by one, beside the source's result.

    The inputs count 1, 2, 3, unless it takes others to show a fault. Parameters that are not given take their
    smallest legal values.
    """
    instances = Instances(rule, parameters, spec, case)
    if objection := instances.objection(instances.start):
        raise InputError(f"these parameters break a condition: {objection[1]}")
    try:
        return instances.picture(stage_drawing(instances.run(instances.start)), "stages")
    except (OpFault, Unevaluable) as fault:
        raise InputError(f"cannot run {instances.problem.name} at these parameters: {fault}") from None
