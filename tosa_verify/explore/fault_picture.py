"""A counterexample in numbers: its inputs, the expected result, the actual one and their difference."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tosa_verify.executor import execute, infer_shapes, probe
from tosa_verify.explore.comparison import Comparison, compare, legend_entries
from tosa_verify.explore.drawing import BAD, NEUTRAL, Cell, Drawing, column, label, legend, wrapped
from tosa_verify.explore.grids import Shape, Window, number_text, plain_drawing, tensor_drawing
from tosa_verify.ir import Graph
from tosa_verify.prover.differences import DENSE_LIMIT
from tosa_verify.prover.replay import signature_mismatch
from tosa_verify.results import Counterexample, Reproducer

_MOST_INPUTS = 4


def _shapes(reproducer: Reproducer, graph: Graph) -> tuple[list[Shape], bool]:
    """Of the results, and whether all tensors are small enough to compute whole."""
    shapes = infer_shapes(graph, [pattern.shape for pattern in reproducer.inputs], reproducer.spec)
    return [shapes[value] for value in graph.outputs], max(map(math.prod, shapes.values())) <= DENSE_LIMIT


def _result(title: str, reproducer: Reproducer, graph: Graph, output: int, fill: str = NEUTRAL) -> Drawing:
    inputs, spec, wrapping = reproducer.inputs, reproducer.spec, graph is reproducer.target
    shapes, dense = _shapes(reproducer, graph)
    window = Window.onto(shapes[output])
    if dense:
        whole = execute(graph, [pattern.array() for pattern in inputs], spec, wrapping=wrapping)[output]
        return plain_drawing(title, window, np.asarray(whole[window.index]), fill)
    return plain_drawing(
        title, window, probe(graph, inputs, output, window.index, spec, wrapping=wrapping), fill
    )


def _comparison(reproducer: Reproducer, output: int, index: Shape) -> tuple[Window, Comparison]:
    source, target, inputs, spec = reproducer.source, reproducer.target, reproducer.inputs, reproducer.spec
    shapes, dense = _shapes(reproducer, source)
    windows = [Window.onto(shape, index if n == output else None) for n, shape in enumerate(shapes)]
    if dense and _shapes(reproducer, target)[1]:
        return windows[output], compare(source, target, inputs, spec)[output].part(windows[output].index)
    return windows[output], compare(source, target, inputs, spec, [each.index for each in windows])[output]


def _compared(window: Window, comparison: Comparison, index: Shape) -> list[Drawing]:
    expected, actual = comparison.expected, comparison.actual
    exact = np.float64 if expected.dtype.kind == "f" else object
    with np.errstate(all="ignore"):
        gap = np.where(
            comparison.wrong | comparison.allowed, actual.astype(exact) - expected.astype(exact), 0
        )
    cells: dict[str, Callable[[Shape], Cell]] = {
        "expected": lambda at: comparison.expected_cell(at, NEUTRAL),
        "actual": lambda at: comparison.actual_cell(at, NEUTRAL),
        "difference": lambda at: comparison.cell(at, number_text(gap[at]), None),
    }

    def drawing(title: str) -> Drawing:
        cell, reported = cells[title], window.place(index)
        return tensor_drawing(
            [label(title, bold=True)],
            window,
            lambda at: replace(cell(at), outline="thick") if at == reported else cell(at),
        )

    return list(map(drawing, cells))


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
    keys = []
    if index is not None:
        window, comparison = _comparison(reproducer, output, index)
        results, keys = _compared(window, comparison, index), [legend(legend_entries([comparison]))]
    else:
        if counterexample.kind == "shape" and can_run_target(reproducer, counterexample):
            actual = _result("actual", reproducer, reproducer.target, output, BAD)
        else:
            illegal = counterexample.kind == "illegal"
            why = f"{counterexample.op or 'an op'} is illegal" if illegal else "types differ"
            actual = column([label("actual", bold=True), label(f"none: {why}", dim=True)])
        returns = bool(reproducer.source.outputs)
        results = (
            [_result("expected", reproducer, reproducer.source, output), actual] if returns else [actual]
        )
    count = len(reproducer.inputs)
    heading = f"on {count} inputs, of which the first are:" if count > len(inputs) else "on the input:"
    given = column([label(heading, dim=True), wrapped(inputs, gap=24)], 4)
    return column([wrapped(results, gap=24), *keys, *([given] if inputs else [])], 14)
