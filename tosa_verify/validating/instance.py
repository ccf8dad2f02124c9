"""Runs a function at fixed sizes, to see whether an input makes it undefined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.executor import Mode, Program, TooLarge, UndefinedResult, infer_shapes
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, TensorType, UnsupportedOp, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.numeric.numerics import Shape
from tosa_verify.numeric.poison import split
from tosa_verify.replays.culprits import inputs_that_matter
from tosa_verify.results import (
    Counterexample,
    Reproducer,
)
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.graphs import instantiate
from tosa_verify.validating import breaking
from tosa_verify.validating.breaking import Inputs


def _gives_anything(graph: Graph, shapes: dict[Value, Shape]) -> Graph:
    """A function of the same type whose results may be anything. `graph` refines it exactly if it is defined."""
    inputs = tuple(Value(value.type, value.name) for value in graph.inputs)
    ops = []
    for value in graph.outputs:
        kind = value.type
        if isinstance(kind, TensorType):
            kind = TensorType(kind.element, shapes.get(value, kind.shape))
            ops.append(Op("tensor.empty", (), (Value(kind),)))
        else:
            ops.append(Op("arith.constant", (), (Value(kind),), {"value": 0}))
    return Graph(graph.name, inputs, tuple(ops), tuple(op.results[0] for op in ops), graph.location)


class Instance:
    """The function at one choice of its dynamic sizes, as far as the executor can run it."""

    def __init__(self, problem: Problem, parameters: dict[str, int]) -> None:
        self._problem, self._parameters = problem, parameters
        self._graph = graph = instantiate(problem.source, parameters) if parameters else problem.source
        self.shapes = [tuple(map(int, map(Evaluator(parameters), shape))) for shape in problem.shapes]
        while True:
            try:
                self._program = Program(graph, self.shapes, problem.spec, Mode(microscaling=True))
                break
            except UnsupportedOp as fault:
                count = next(n for n, op in enumerate(graph.ops) if fault.op in op.walk())
                graph = replace(graph, ops=graph.ops[:count], outputs=())

    def trials(self) -> Iterator[Inputs]:
        return breaking.trials(self._graph, self.shapes, finite=self._problem.assume_finite)

    def _overflows_before(self, op: Op, arrays: Sequence[Any]) -> bool:
        graph = self._program.graph
        count = next((n for n, outer in enumerate(graph.ops) if op in outer.walk()), 0)
        start = Program(
            replace(graph, ops=graph.ops[:count], outputs=()),
            self.shapes,
            self._problem.spec,
            Mode(microscaling=True),
        )
        computed = (value for each in graph.ops[:count] if each.operands for value in each.results)
        values = start.values(arrays, keep_all=True)
        return any(np.isinf(split(values[value])[0]).any() for value in computed)

    def fault(self, inputs: Inputs) -> Counterexample | None:
        try:
            arrays = [pattern.array() for pattern in inputs]
            for result in self._program.run(arrays):
                self._program.sound(result)
        except (UndefinedResult, IllegalOp) as fault:
            if self._problem.assume_finite and self._overflows_before(fault.op, arrays):
                return None
            return self._counterexample(fault, inputs)
        except (InputError, OpFault, TooLarge):
            pass
        return None

    def _counterexample(self, fault: OpFault, inputs: Inputs) -> Counterexample:
        graph, spec = self._graph, self._problem.spec
        anything = _gives_anything(graph, infer_shapes(graph, self.shapes, spec, skip_unsupported=True))
        return Counterexample(
            self._parameters,
            "illegal",
            fault.reason,
            op=fault.op.label,
            location=fault.op.location,
            inputs=inputs_that_matter(graph, graph, inputs, spec, None),
            reproducer=Reproducer(anything, graph, inputs, spec, any_types=True, alone=True),
        )
