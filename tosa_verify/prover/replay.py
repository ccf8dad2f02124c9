"""Has the executor confirm a counterexample. Whatever it cannot reproduce is none."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tosa_verify.executor import Pattern, TooLarge, UndefinedResult, infer_shapes
from tosa_verify.ir import ElementType, Graph, IllegalOp, Op, OpFault, TensorType, Type, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.prover.differences import (
    DENSE_LIMIT,
    Planted,
    Runner,
    Shape,
    sample_points,
    swamping,
    trials,
)
from tosa_verify.results import Counterexample, Reproducer
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import instantiate


@dataclass(frozen=True, slots=True)
class Hints:
    """Where a difference is suspected: at which elements, on which inputs, and whether from a narrow accumulator."""

    planted: Planted = field(default_factory=dict)
    indices: Mapping[int, Shape] = field(default_factory=dict)
    narrowed: bool = False
    inputs: Mapping[int, Pattern] = field(default_factory=dict)


def element_of(kind: Type) -> Any:
    return kind.element if isinstance(kind, TensorType) else kind


def producer(graph: Graph, value: Value) -> Op | None:
    return next((op for op in reversed(graph.ops) if value in op.results), None)


def signature_mismatch(source: Graph, target: Graph) -> str | None:
    """How the two differ in the number or the element types of their inputs and results, if they do."""
    for what, before, after in (
        ("input", source.inputs, target.inputs),
        ("result", source.outputs, target.outputs),
    ):
        if len(before) != len(after):
            return f"the source has {len(before)} {what}s, and its replacement {len(after)}"
        for position, (old, new) in enumerate(zip(before, after, strict=True)):
            if element_of(old.type) != element_of(new.type) or type(old.type) is not type(new.type):
                return f"{what} {position} was {old.type} and is now {new.type}"
    return None


def _fits(shape: Shape, kind: Type) -> bool:
    declared = kind.shape if isinstance(kind, TensorType) else None
    return declared is None or (
        len(declared) == len(shape) and all(d in (None, n) for d, n in zip(declared, shape, strict=True))
    )


def _shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "a scalar"


def _is_admitted(problem: Problem, at: Evaluator) -> bool:
    ranges = all(p.range[0] <= at(p) <= p.range[1] for p in problem.parameters)
    return ranges and all(at(cond) for cond in problem.assumptions if not cond.reads)


def replay(
    problem: Problem, parameters: Mapping[str, int], hints: Hints | None = None
) -> Counterexample | None:
    """The fault that the executor sees at these parameters, if the source is legal there and there is one."""
    try:
        at = Evaluator(parameters)
        shapes = [tuple(int(at(size)) for size in shape) for shape in problem.shapes]
        if not _is_admitted(problem, at) or any(size < 1 for shape in shapes for size in shape):
            return None
        source = instantiate(problem.source, parameters)
        source_shapes = infer_shapes(source, shapes, problem.spec, skip_unsupported=True)
    except (Unevaluable, OpFault, TooLarge):
        return None
    try:
        target = instantiate(problem.target, parameters)
    except Unevaluable as error:
        return Counterexample(parameters, "illegal", str(error))
    try:
        return _Replay(problem, parameters, source, target, shapes).run(source_shapes, hints or Hints())
    except (OpFault, TooLarge):
        return None


class _Replay:
    def __init__(
        self,
        problem: Problem,
        parameters: Mapping[str, int],
        source: Graph,
        target: Graph,
        shapes: list[Shape],
    ) -> None:
        self.problem, self.parameters, self.source, self.target, self.shapes = (
            problem,
            parameters,
            source,
            target,
            shapes,
        )
        self.elements: list[ElementType] = [element_of(value.type) for value in source.inputs]

    def found(
        self, kind: Any, message: str, op: Op | None, inputs: tuple[Pattern, ...] | None = None
    ) -> Counterexample:
        if inputs is None:
            inputs = tuple(
                Pattern(e, shape, 0, (0, 1)) for e, shape in zip(self.elements, self.shapes, strict=True)
            )
        return Counterexample(
            self.parameters,
            kind,
            message,
            op=op.label if op else None,
            location=op.location if op else self.target.location,
            reproducer=Reproducer(self.source, self.target, inputs, self.problem.spec),
        )

    def run(self, source_shapes: Mapping[Value, Shape], hints: Hints) -> Counterexample | None:
        source, target = self.source, self.target
        if len(source.inputs) == len(target.inputs):
            for position, (shape, old, new) in enumerate(
                zip(self.shapes, source.inputs, target.inputs, strict=True)
            ):
                if not _fits(shape, new.type) or element_of(old.type) != element_of(new.type):
                    given = TensorType(self.elements[position], shape)
                    return self.found(
                        "shape", f"input {position} is now {new.type}, which {given} does not fit", None
                    )
            try:
                target_shapes = infer_shapes(target, self.shapes, self.problem.spec, skip_unsupported=True)
            except (IllegalOp, UndefinedResult) as fault:
                return self.found("illegal", fault.reason, fault.op)
        if mismatch := signature_mismatch(source, target):
            return self.found("shape", mismatch, None)
        for output, (old, new) in enumerate(zip(source.outputs, target.outputs, strict=True)):
            if old not in source_shapes or new not in target_shapes:
                return None
            if source_shapes[old] != target_shapes[new]:
                sizes = f"{_shape_text(target_shapes[new])}, but should be {_shape_text(source_shapes[old])}"
                message = f"the shape of result {output} is {sizes}"
                return replace(self.found("shape", message, producer(target, new)), output=output)
        largest = max(map(math.prod, (*source_shapes.values(), *target_shapes.values())), default=0)
        points = [sample_points(source_shapes[v], hints.indices.get(n)) for n, v in enumerate(source.outputs)]
        return self.values(
            Runner(
                source, target, self.problem.spec, points if largest > DENSE_LIMIT else None, hints.narrowed
            ),
            hints,
        )

    def values(self, runner: Runner, hints: Hints) -> Counterexample | None:
        problem = self.problem
        finite = [problem.assume_finite and n not in problem.unbounded for n in range(len(self.shapes))]
        candidates = list(trials(self.elements, self.shapes, hints.planted, finite))
        if hints.narrowed:
            candidates[:0] = swamping(self.elements, self.shapes)
        if hints.inputs:
            candidates.insert(
                0, tuple(hints.inputs.get(n, pattern) for n, pattern in enumerate(candidates[0]))
            )
        for inputs in candidates:
            try:
                expected = runner.expected(inputs)
            except (IllegalOp, UndefinedResult):
                continue
            try:
                seen = runner.difference(inputs, expected)
            except (IllegalOp, UndefinedResult) as fault:
                if any(fault.op in op.walk() for op in self.target.ops):
                    return self.found("illegal", fault.reason, fault.op, inputs)
                continue
            if seen is not None:
                message = f"result {seen.output} at {list(seen.index)} is {seen.actual}, but should be {seen.expected}"
                found = self.found(
                    "value", message, producer(self.source, self.source.outputs[seen.output]), inputs
                )
                return replace(
                    found, output=seen.output, index=seen.index, expected=seen.expected, actual=seen.actual
                )
        return None
