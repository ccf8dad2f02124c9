"""A counterexample in numbers: its inputs, the expected result, the actual one and their difference."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tosa_verify.executor import Mode, Program, infer_shapes
from tosa_verify.explore.comparison import Comparison, compare, legend_entries, runner_of
from tosa_verify.explore.drawing import BAD, NEUTRAL, Cell, Drawing, column, label, legend, wrapped
from tosa_verify.explore.grids import Shape, Window, plain_drawing, tensor_drawing
from tosa_verify.ir import Graph
from tosa_verify.kernel.legality import signature_mismatch
from tosa_verify.replays.differences import DENSE_LIMIT
from tosa_verify.results import Counterexample, Reproducer

_MOST_INPUTS = 4


def _shapes(reproducer: Reproducer, graph: Graph) -> tuple[list[Shape], bool]:
    """Of the results, and whether all tensors are small enough to compute whole."""
    shapes = infer_shapes(graph, [pattern.shape for pattern in reproducer.inputs], reproducer.spec)
    return [shapes[value] for value in graph.outputs], max(map(math.prod, shapes.values())) <= DENSE_LIMIT


def _result(title: str, reproducer: Reproducer, graph: Graph, output: int, fill: str = NEUTRAL) -> Drawing:
    inputs, mode = reproducer.inputs, Mode(wrapping=graph is reproducer.target)
    program = Program(graph, [pattern.shape for pattern in inputs], reproducer.spec, mode)
    shapes, dense = _shapes(reproducer, graph)
    window = Window.onto(shapes[output])
    if dense:
        values = program.run([pattern.array() for pattern in inputs])[output][window.index]
    else:
        values = program.probe(inputs, output, window.index)
    return plain_drawing(title, window, np.asarray(values), fill)


def _comparison(reproducer: Reproducer, output: int, index: Shape) -> tuple[Window, Comparison]:
    shapes, dense = _shapes(reproducer, reproducer.source)
    windows = [Window.onto(shape, index if n == output else None) for n, shape in enumerate(shapes)]
    window, inputs = windows[output], reproducer.inputs
    if dense and _shapes(reproducer, reproducer.target)[1]:
        comparison = compare(runner_of(reproducer), inputs)[output].part(window.index)
    else:
        comparison = compare(runner_of(reproducer, [each.index for each in windows]), inputs)[output]
    # The judge samples the open choices, and for a window it samples them anew. Its first word stands.
    reported = np.zeros(comparison.wrong.shape, np.bool_)
    reported[window.place(index)] = True
    return window, replace(
        comparison, wrong=comparison.wrong | reported, allowed=comparison.allowed & ~reported
    )


def _compared(window: Window, comparison: Comparison, index: Shape) -> list[Drawing]:
    cells: dict[str, Callable[[Shape], Cell]] = {
        "expected": lambda at: comparison.expected_cell(at, NEUTRAL),
        "actual": lambda at: comparison.actual_cell(at, NEUTRAL),
        "difference": comparison.gap_cell,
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


def is_in_a_variable(counterexample: Counterexample) -> bool:
    """Whether the wrong value is left in a variable, so that the results may well agree."""
    return counterexample.index is not None and counterexample.output is None


def fault_drawing(counterexample: Counterexample, reproducer: Reproducer) -> Drawing:
    """Raises what the executor does, for a program that it cannot run."""
    inputs = []
    for value, pattern in list(zip(reproducer.source.inputs, reproducer.inputs, strict=True))[:_MOST_INPUTS]:
        window = Window.onto(pattern.shape)
        inputs.append(plain_drawing(value.name or "input", window, pattern.at(window.index)))
    output, index = counterexample.output or 0, counterexample.index
    keys = []
    if is_in_a_variable(counterexample):
        results = []
    elif index is not None:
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
