"""A segment: the ops of both programs between values taken to be equal, as a problem of its own."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tosa_verify.checking.identity import Identities
from tosa_verify.checking.outline import Outline, Shape
from tosa_verify.ir import Block, Graph, Op, TensorType, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.prover.replay import element_of
from tosa_verify.symbolic.terms import lift


@dataclass(frozen=True, slots=True)
class Cone:
    """The ops that compute `value`, in order, from `leaves`. Each leaf has the number of its class."""

    value: Value
    ops: tuple[Op, ...]
    leaves: dict[Value, int]


@dataclass(frozen=True, slots=True)
class Segment:
    """`inputs` has a source value for each class of leaves. `subject` is the source op that it is about."""

    source: Cone
    target: Cone
    inputs: dict[int, Value]
    subject: Op | None

    @property
    def title(self) -> str:
        if self.subject is None:
            return "a result"
        place = self.subject.location
        return self.subject.label + (f" at line {place.line}" if place else "")


def _rewired(op: Op, new: Callable[[Value], Value]) -> Op:
    regions = tuple(
        Block(b.arguments, tuple(_rewired(inner, new) for inner in b.ops), tuple(map(new, b.results)))
        for b in op.regions
    )
    return replace(op, operands=tuple(map(new, op.operands)), regions=regions)


def _graph(name: str, program: Outline, cone: Cone, inputs: dict[int, Value]) -> Graph:
    def new(value: Value) -> Value:
        value = program.resolve(value)
        return inputs[cone.leaves[value]] if value in cone.leaves else value

    ops = tuple(_rewired(op, new) for op in cone.ops)
    output = new(cone.value)
    if ops and isinstance(output.type, TensorType) and output in ops[-1].results:
        # Quantisation is compared at the function's boundary; in between, only the stored integers count.
        plain = Value(TensorType(output.type.element.storage, output.type.shape), output.name)
        ops = (
            *ops[:-1],
            replace(ops[-1], results=tuple(plain if v is output else v for v in ops[-1].results)),
        )
        output = plain
    return Graph(name, tuple(inputs.values()), ops, (output,), program.graph.location)


def _input(value: Value, shape: Shape) -> Value:
    if not isinstance(value.type, TensorType):
        return Value(value.type, value.name)
    sizes = tuple(None if size.value is None else int(size.value) for size in shape)
    return Value(TensorType(value.type.element.storage, sizes), value.name)


def as_problem(
    segment: Segment, source: Outline, target: Outline, whole: Problem, unbounded: set[Value]
) -> Problem:
    """`whole` has the function's parameters and, as assumptions, the conditions of all its source ops."""
    shapes = tuple(source.shapes[value] for value in segment.inputs.values())
    inputs = {number: _input(value, source.shapes[value]) for number, value in segment.inputs.items()}
    return replace(
        whole,
        name=f"{whole.name} {segment.title}",
        source=_graph(whole.name, source, segment.source, inputs),
        target=_graph(whole.name, target, segment.target, inputs),
        shapes=shapes,
        unbounded=frozenset(n for n, value in enumerate(segment.inputs.values()) if value in unbounded),
    )


def generalised(problem: Problem, identities: Identities) -> Problem:
    """The problem for any weights: each dense constant is an input. It is small, and many layers share it."""
    weights: dict[Hashable, Value] = {}

    def without_weights(graph: Graph) -> tuple[Op, ...]:
        ops = []
        for op in graph.ops:
            array = op.attributes.get("values") if op.name == "tosa.const" else None
            if isinstance(array, np.ndarray) and np.isfinite(array).all():
                element = element_of(op.results[0].type).storage
                weight = weights.setdefault(
                    (identities.content(array), element), Value(TensorType(element, array.shape))
                )
                op = Op("tosa.reshape", (weight,), op.results, {"new_shape": array.shape})
            ops.append(op)
        return tuple(ops)

    ops = without_weights(problem.source), without_weights(problem.target)
    inputs = (*problem.source.inputs, *weights.values())
    shapes = [
        tuple(map(lift, v.type.shape or ())) for v in weights.values() if isinstance(v.type, TensorType)
    ]
    return replace(
        problem,
        source=replace(problem.source, inputs=inputs, ops=ops[0]),
        target=replace(problem.target, inputs=inputs, ops=ops[1]),
        shapes=(*problem.shapes, *shapes),
    )


def fingerprint(problem: Problem, identities: Identities) -> Hashable:
    """Equal for problems of one function that differ only in names and locations."""

    def wiring(graph: Graph) -> Hashable:
        values: Sequence[Value] = (*graph.inputs, *(value for op in graph.ops for value in op.results))
        numbers = {value: position for position, value in enumerate(values)}
        ops = tuple(
            (identities.key(op, with_types=True), *(numbers[v] for v in op.uses())) for op in graph.ops
        )
        return (
            tuple(value.type for value in graph.inputs),
            ops,
            tuple(numbers[value] for value in graph.outputs),
        )

    return wiring(problem.source), wiring(problem.target), problem.shapes, problem.unbounded
