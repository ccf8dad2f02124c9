"""A replacement stage by stage, as the executor computes it, beside what the source computes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tosa_verify.executor import Dense, Pattern, TooLarge, UndefinedResult, execute, infer_shapes, trace
from tosa_verify.explore.drawing import (
    BAD,
    NEUTRAL,
    Cell,
    Drawing,
    column,
    hue,
    label,
    legend,
    row,
    wrapped,
)
from tosa_verify.explore.grids import Shape, Window, number_text, shape_text, tensor_drawing
from tosa_verify.explore.tap_picture import CONVOLUTIONS
from tosa_verify.ir import Graph, IllegalOp, Op, Spec, TensorType, Value, element_type
from tosa_verify.prover.differences import unequal

MOST_OPS = 40
_MOST_ELEMENTS = 100_000
_MOVES = {
    *(
        f"tosa.{name}"
        for name in ("concat", "identity", "pad", "reshape", "reverse", "slice", "tile", "transpose")
    ),
    *(f"tensor.{name}" for name in ("cast", "collapse_shape")),
}
_INDEX = element_type("i32")
# In place of a hue's number.
_PLAIN, _CONSTANT = -1, -2


def check_drawable(shapes: Iterable[Shape]) -> None:
    for shape in shapes:
        if math.prod(shape) > _MOST_ELEMENTS:
            raise TooLarge(
                f"stages are drawn up to {_MOST_ELEMENTS:,} elements, and one is {shape_text(shape)}"
            )


@dataclass(frozen=True, slots=True)
class Run:
    """Both programs on one input. With a `fault`, `target` ends before the op that has it."""

    source: Graph
    target: Graph
    spec: Spec
    expected: Sequence[Any]
    values: dict[Value, Any]
    fault: IllegalOp | UndefinedResult | None

    @classmethod
    def of(cls, source: Graph, target: Graph, inputs: Sequence[Dense | Pattern], spec: Spec) -> Run:
        shapes, fault = [tensor.shape for tensor in inputs], None
        check_drawable(infer_shapes(source, shapes, spec).values())
        arrays = [tensor.array() for tensor in inputs]
        expected = execute(source, arrays, spec)
        while True:
            try:
                check_drawable(infer_shapes(target, shapes, spec).values())
                return cls(source, target, spec, expected, trace(target, arrays, spec, wrapping=True), fault)
            except (IllegalOp, UndefinedResult) as error:
                fault = error
                stop = next(n for n, op in enumerate(target.ops) if error.op in op.walk())
                target = replace(target, ops=target.ops[:stop], outputs=())

    def wrong_elements(self, output: int) -> Any:
        """A mask, or None if the shapes differ. Floats may differ by what the order of a sum explains."""
        expected, actual = self.expected[output], self.values[self.target.outputs[output]]
        if expected.shape != actual.shape:
            return None
        if expected.dtype.kind != "f":
            return np.asarray(unequal(expected, actual))
        return ~np.isclose(expected, actual, rtol=8 * np.finfo(expected.dtype).eps, atol=0, equal_nan=True)


def _origins(op: Op, shapes: Sequence[Shape], spec: Spec) -> Any:
    """For each element that `op` moves, its place in the operands laid end to end. The op itself tells."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    places = [np.arange(end - math.prod(s), end).reshape(s) for s, end in zip(shapes, ends, strict=True)]
    inputs = tuple(Value(TensorType(_INDEX, shape)) for shape in shapes)
    declared = op.results[0].type
    assert isinstance(declared, TensorType)
    moved = replace(op, operands=inputs, results=(Value(replace(declared, element=_INDEX)),))
    return execute(Graph("origins", inputs, (moved,), moved.results), places, spec)[0]


def _hues(run: Run) -> dict[Value, Any]:
    """Colours each element by the output channel of the convolution that it is a weight of, or comes from."""
    ops, shapes = run.target.ops, {value: np.shape(array) for value, array in run.values.items()}
    hues = {value: np.full(shape, _PLAIN) for value, shape in shapes.items()}
    origins = {
        op: _origins(op, [shapes[v] for v in op.operands], run.spec) for op in ops if op.name in _MOVES
    }
    for op in reversed(ops):
        if op.name in CONVOLUTIONS and op.name != "tosa.depthwise_conv2d":
            hues[op.operands[1]] = np.indices(shapes[op.operands[1]])[0]
        elif op in origins:
            first = hues[op.operands[0]]
            own = (origins[op] < first.size) & (hues[op.results[0]] >= 0)
            first.flat[origins[op][own]] = hues[op.results[0]][own]
    for op in ops:
        result = op.results[0]
        if op in origins:
            hues[result] = np.concatenate([hues[value].ravel() for value in op.operands])[origins[op]]
        elif not op.operands:
            hues[result] = np.full(shapes[result], _CONSTANT)
        elif op.name in CONVOLUTIONS:
            hues[result] = np.indices(shapes[result])[-1]
        elif shapes[op.operands[0]] == shapes[result]:
            hues[result] = np.maximum(hues[op.operands[0]], _PLAIN)
    return hues


def _lanes(run: Run) -> list[list[tuple[list[str], Value]]]:
    """The values worth drawing, each with the ops since the last such. Lanes start at inputs and at joins."""
    graph, values = run.target, run.values
    inputs = [value for value in graph.inputs if np.size(values[value]) > 1] or list(graph.inputs)
    lanes = [[([value.name or "input"], value)] for value in inputs]
    lane_of = {lane[0][1]: lane for lane in lanes}
    readers = Counter([*(value for op in graph.ops for value in op.uses()), *graph.outputs])
    highest_rank = max(np.ndim(array) for array in (*(values[v] for v in graph.inputs), *run.expected))
    for op in graph.ops:
        name, result = op.label.removeprefix("tosa."), op.results[0]
        drawn = [value for value in op.uses() if value in lane_of]
        if not drawn and result not in graph.outputs:
            continue
        continues = len(drawn) == 1 and op.name not in CONVOLUTIONS and lane_of[drawn[0]][-1][1] is drawn[0]
        lane, names = lane_of[drawn[0]] if continues else [], [name]
        if not continues:
            lanes.append(lane)
        elif len(lane) > 1 and readers[drawn[0]] == 1:
            earlier, value = lane[-1]
            if np.ndim(values[value]) > highest_rank or earlier == names:
                names = [*lane.pop()[0], name]
        lane.append((names, result))
        lane_of[result] = lane
    return lanes


def _fill(number: int) -> str | None:
    return hue(number) if number >= 0 else NEUTRAL if number == _PLAIN else None


def _stage(names: Sequence[str], array: Any, hues: Any, wrong: Any) -> Drawing:
    window = Window.onto(np.shape(array))

    def cell(at: Shape) -> Cell:
        differs = wrong is not None and bool(wrong[at])
        return Cell(number_text(array[at]), BAD if differs else _fill(hues[at]), marked=differs)

    return tensor_drawing([", ".join(names)], window, cell)


def stage_drawing(run: Run) -> Drawing:
    hues, plan = _hues(run), _lanes(run)
    wrong = {value: run.wrong_elements(n) for n, value in enumerate(run.target.outputs[: len(run.expected)])}
    arrow = column([Drawing(0, 36), label("→")])
    lanes = []
    for lane in plan:
        stages = [_stage(names, run.values[value], hues[value], wrong.get(value)) for names, value in lane]
        lanes.append([stages[0], *(row([arrow, stage], 10) for stage in stages[1:])])
    expected = (_stage(["expected"], array, np.full(array.shape, _PLAIN), None) for array in run.expected)
    lanes[-1].append(wrapped([lanes[-1].pop(), *expected], gap=24))
    parts = [wrapped((wrapped(lane, gap=10) for lane in lanes), gap=36)]
    if run.fault:
        parts.append(legend([(Cell("!", BAD), f"the next op is illegal: {run.fault}")]))
    keys = [
        (Cell(fill=hue(0)), "one colour for each output channel of the convolution", 1),
        (Cell("0"), "padding", _CONSTANT),
    ]
    drawn = [hues[value] for lane in plan for _, value in lane]
    entries = [(cell, text) for cell, text, number in keys if any((h == number).any() for h in drawn)]
    if any(mask is not None and mask.any() for mask in wrong.values()):
        entries.append((Cell(fill=BAD, marked=True), "differs from the source"))
    return column([*parts, legend(entries)], 14)
