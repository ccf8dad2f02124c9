"""A counterexample in numbers: its inputs, the expected result, the actual one and their difference."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tosa_verify.executor import execute, infer_shapes, probe
from tosa_verify.explore.drawing import BAD, NEUTRAL, Cell, Drawing, column, label, wrapped
from tosa_verify.explore.grids import Shape, Window, number_text, plain_drawing, tensor_drawing
from tosa_verify.ir import Graph
from tosa_verify.prover.differences import DENSE_LIMIT, unequal
from tosa_verify.prover.replay import signature_mismatch
from tosa_verify.results import Counterexample, Reproducer

_MOST_INPUTS = 4


def _result(reproducer: Reproducer, graph: Graph, output: int, focus: Shape | None) -> tuple[Window, Any]:
    inputs, spec, wrapping = reproducer.inputs, reproducer.spec, graph is reproducer.target
    shapes = infer_shapes(graph, [pattern.shape for pattern in inputs], spec)
    window = Window.onto(shapes[graph.outputs[output]], focus)
    if max(map(math.prod, shapes.values())) > DENSE_LIMIT:
        return window, probe(graph, inputs, output, window.index, spec, wrapping=wrapping)
    whole = execute(graph, [pattern.array() for pattern in inputs], spec, wrapping=wrapping)[output]
    return window, np.asarray(whole[window.index])


def _compared(window: Window, expected: Any, actual: Any, index: Shape) -> list[Drawing]:
    wrong, first = np.asarray(unequal(expected, actual)), window.place(index)
    exact = np.float64 if expected.dtype.kind == "f" else object
    with np.errstate(all="ignore"):
        difference = np.where(wrong, actual.astype(exact) - expected.astype(exact), 0)

    def drawing(title: str, values: Any, right: str | None, differing: str) -> Drawing:
        return tensor_drawing(
            [title],
            window,
            lambda at: Cell(number_text(values[at]), differing if wrong[at] else right, marked=at == first),
        )

    return [
        drawing("expected", expected, NEUTRAL, NEUTRAL),
        drawing("actual", actual, NEUTRAL, BAD),
        drawing("difference", difference, None, BAD),
    ]


def can_run_target(reproducer: Reproducer, counterexample: Counterexample) -> bool:
    """False where the fault is that the target does not take the source's inputs."""
    if counterexample.kind == "shape":
        return counterexample.output is not None
    return signature_mismatch(reproducer.source, reproducer.target) is None


def fault_drawing(counterexample: Counterexample, reproducer: Reproducer) -> Drawing:
    """Raises what the executor does, for a program that it cannot run."""
    inputs = []
    for value, pattern in list(zip(reproducer.source.inputs, reproducer.inputs, strict=True))[:_MOST_INPUTS]:
        window = Window.onto(pattern.shape)
        inputs.append(plain_drawing(value.name or "input", window, pattern.at(window.index)))
    output, index = counterexample.output or 0, counterexample.index
    window, expected = _result(reproducer, reproducer.source, output, index)
    if index is not None:
        results = _compared(window, expected, _result(reproducer, reproducer.target, output, index)[1], index)
    elif counterexample.kind == "shape" and can_run_target(reproducer, counterexample):
        other, actual = _result(reproducer, reproducer.target, output, None)
        results = [
            plain_drawing("expected", window, expected),
            tensor_drawing(["actual"], other, lambda at: Cell(number_text(actual[at]), BAD)),
        ]
    else:
        why = (
            f"{counterexample.op or 'an op'} is illegal"
            if counterexample.kind == "illegal"
            else "types differ"
        )
        results = [
            plain_drawing("expected", window, expected),
            column([label("actual", bold=True), label(f"none: {why}", dim=True)]),
        ]
    count = len(reproducer.inputs)
    heading = f"on {count} inputs, of which the first are:" if count > len(inputs) else "on the input:"
    given = column([label(heading, dim=True), wrapped(inputs, gap=24)], 4)
    return column([wrapped(results, gap=24), *([given] if inputs else [])], 14)
