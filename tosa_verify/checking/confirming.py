"""The executor's part in a check: probing guesses, and confirming a segment's fault on the whole function."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.executor import Pattern, infer_shapes, probe
from tosa_verify.ir import IllegalOp, Op, OpFault, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.prover.differences import DENSE_LIMIT, Runner, beyond_noise, sample_points
from tosa_verify.prover.engine import conds_of, source_conditions
from tosa_verify.prover.replay import Hints, element_of, replay
from tosa_verify.results import Counterexample
from tosa_verify.smt.models import generic
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Model, OutOfTime, Solver
from tosa_verify.symbolic.evaluate import Evaluator

# A segment that failed: its value in each program, its source op, and for each input the argument that it is.
Suspect = tuple[Value, Value, Op | None, Sequence[int | None]]
# Wide enough apart that a clamp does not pass for the identity.
_SPREAD = (-30011, -257, -7, -2, 1, 3, 5, 11, 129, 20001)


def sample_parameters(problem: Problem, options: Options) -> dict[str, int] | None:
    """Legal values for the dynamic sizes."""
    if not problem.parameters:
        return {}
    try:
        found = generic(Solver(options), conds_of(source_conditions(problem)), problem.parameters, 0)
    except OutOfTime:
        return None
    return found.variables if isinstance(found, Model) else None


def _shapes(problem: Problem, parameters: Mapping[str, int]) -> list[tuple[int, ...]]:
    at = Evaluator(parameters)
    return [tuple(map(at, shape)) for shape in problem.shapes]


def source_fault(whole: Problem) -> IllegalOp | None:
    """A condition that a static source breaks, in the executor's words. It knows those of more ops."""
    if whole.parameters or len(whole.shapes) != len(whole.source.inputs):
        return None
    try:
        infer_shapes(whole.source, _shapes(whole, {}), whole.spec, skip_unsupported=True)
    except IllegalOp as fault:
        return fault
    return None


def seems_equal(problem: Problem, parameters: Mapping[str, int]) -> bool:
    """Whether a few elements agree on one random input. This only steers the cutting."""
    inputs = []
    for seed, (value, shape) in enumerate(
        zip(problem.source.inputs, _shapes(problem, parameters), strict=True)
    ):
        element = element_of(value.type)
        inputs.append(
            Pattern(element, shape, seed, _SPREAD if element.is_float or element.bits > 16 else None)
        )
    try:
        shapes = infer_shapes(problem.source, [pattern.shape for pattern in inputs], problem.spec)
        index = sample_points(shapes[problem.source.outputs[0]])
        expected, actual = (
            np.asarray(probe(graph, inputs, 0, index, problem.spec, exact=True, wrapping=True))
            for graph in (problem.source, problem.target)
        )
    except (OpFault, InputError):
        return False
    return not beyond_noise(expected, actual).any()


def _first_to_differ(whole: Problem, found: Counterexample, suspects: Sequence[Suspect]) -> Suspect:
    """The earliest of the suspects whose value is wrong on the counterexample's inputs."""
    if len(suspects) == 1 or found.reproducer is None:
        return suspects[0]
    inputs = found.reproducer.inputs
    order = {value: n for n, op in enumerate(whole.source.ops) for value in op.results}
    ordered = sorted(suspects, key=lambda suspect: order.get(suspect[0], -1))
    source = replace(whole.source, outputs=tuple(suspect[0] for suspect in ordered))
    target = replace(whole.target, outputs=tuple(suspect[1] for suspect in ordered))
    try:
        shapes = [
            infer_shapes(graph, [pattern.shape for pattern in inputs], whole.spec)
            for graph in (source, target)
        ]
        comparable = all(shapes[0][old] == shapes[1][new] for old, new, *_ in ordered)
        if comparable and max(map(math.prod, shapes[0].values())) <= DENSE_LIMIT:
            runner = Runner(source, target, whole.spec, floats=whole.floats)
            seen = runner.difference(inputs, runner.expected(inputs))
            return suspects[0] if seen is None or seen.output is None else ordered[seen.output]
    except (OpFault, InputError):
        pass
    return suspects[0]


def confirm(
    whole: Problem, parameters: Mapping[str, int], local: Counterexample | None, suspects: Sequence[Suspect]
) -> Counterexample | None:
    """A counterexample to the whole function. `local` is that of the first suspect, whose inputs are tried first."""
    hints = Hints()
    if local is not None and local.reproducer is not None:
        given = zip(suspects[0][3], local.reproducer.inputs, strict=True)
        hints = Hints(
            indices=dict.fromkeys(range(len(whole.source.outputs)), local.index or ()),
            inputs={argument: pattern for argument, pattern in given if argument is not None},
        )
    names = [parameter.atoms[0].data for parameter in whole.parameters]
    found = replay(whole, {name: parameters[name] for name in names}, hints)
    if found is None or found.kind != "value" or not suspects:
        return found
    subject = _first_to_differ(whole, found, suspects)[2]
    return found if subject is None else replace(found, op=subject.label, location=subject.location)
