"""A target stage by stage, as the executor computes it, beside what the source computes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import execute
from tosa_verify.explore.comparison import first_of, legend_entries
from tosa_verify.explore.drawing import (
    BAD,
    NEUTRAL,
    OPEN,
    Cell,
    Drawing,
    column,
    hue,
    label,
    legend,
    row,
    wrapped,
)
from tosa_verify.explore.grids import Shape, Window, number_text, tensor_drawing
from tosa_verify.explore.runs import Run
from tosa_verify.ir import Graph, Op, Spec, TensorType, Value, element_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import CONVOLVING, REARRANGING
from tosa_verify.ir.shapes import split_operands

MOST_OPS = 40
_INDEX = element_type("i32")
# In place of a hue's number.
_PLAIN, _CONSTANT = -1, -2


def _moves(op: Op) -> bool:
    """Whether it only rearranges tensors, and needs no scalar for that."""
    takes_tensors = all(isinstance(value.type, TensorType) for value in op.operands)
    return BUILT_IN.role(op) in REARRANGING and takes_tensors and not op.regions and not split_operands(op)[1]


def _results(ops: Sequence[Op]) -> list[tuple[Op, Value]]:
    return [(op, result) for op in ops for result in op.results]


def _origins(op: Op, shapes: Sequence[Shape], spec: Spec) -> Any:
    """For each element that `op` moves, its place in the operands laid end to end. The op itself tells."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    places = [np.arange(end - math.prod(s), end).reshape(s) for s, end in zip(shapes, ends, strict=True)]
    inputs = tuple(Value(TensorType(_INDEX, shape)) for shape in shapes)
    declared = op.results[0].type
    assert isinstance(declared, TensorType)
    moved = replace(op, operands=inputs, results=(Value(replace(declared, element=_INDEX)),))
    return execute(Graph("origins", inputs, (moved,), moved.results), places, spec)[0]


def _hues(ops: Sequence[Op], shapes: Mapping[Value, Shape], origins: Mapping[Op, Any]) -> dict[Value, Any]:
    """Colours each element by the output channel of the convolution that it is a weight of, or comes from."""
    hues = {value: np.full(shape, _PLAIN) for value, shape in shapes.items()}
    for op in reversed(ops):
        if BUILT_IN.role(op) is Role.CONVOLUTION:
            hues[op.operands[1]] = np.indices(shapes[op.operands[1]])[0]
        elif op in origins:
            first = hues[op.operands[0]]
            own = (origins[op] < first.size) & (hues[op.results[0]] >= 0)
            first.flat[origins[op][own]] = hues[op.results[0]][own]
    for op, result in _results(ops):
        if op in origins:
            hues[result] = np.concatenate([hues[value].ravel() for value in op.operands])[origins[op]]
        elif BUILT_IN.role(op) is Role.CONSTANT and hues[result].size == 1:
            hues[result] = np.full(shapes[result], _CONSTANT)
        elif BUILT_IN.role(op) in CONVOLVING:
            hues[result] = np.indices(shapes[result])[-1]
        elif op.operands and shapes[op.operands[0]] == shapes[result]:
            hues[result] = np.maximum(hues[op.operands[0]], _PLAIN)
    return {value: np.asarray(numbers) for value, numbers in hues.items()}


def _foci(run: Run, shapes: Mapping[Value, Shape], origins: Mapping[Op, Any]) -> dict[Value, Shape]:
    """The first element of each result that differs, followed back through the ops that keep or move it."""
    foci = {}
    for value, each in zip(run.target.outputs, run.comparisons, strict=False):
        if (focus := first_of(each.wrong if each.wrong.any() else each.allowed)) is not None:
            foci[value] = focus
    for op, result in _results(run.target.ops[::-1]):
        if result not in foci:
            continue
        place = int(origins[op][foci[result]]) if op in origins else None
        for operand in op.operands:
            size = math.prod(shapes[operand])
            if place is not None:
                if 0 <= place < size:
                    foci.setdefault(operand, tuple(map(int, np.unravel_index(place, shapes[operand]))))
                place -= size
            elif shapes[operand] == shapes[result]:
                foci.setdefault(operand, foci[result])
    return foci


@dataclass(frozen=True, slots=True)
class _Stage:
    """A value that is drawn, and the ops that made it. `operands` are those of the first, if worth naming."""

    names: tuple[str, ...]
    value: Value
    operands: tuple[Value, ...] = ()


def _numbers(run: Run) -> dict[Value, str]:
    """The constants of one element, which are written where they are used."""
    return {
        op.results[0]: number_text(run.values[op.results[0]].flat[0])
        for op in run.target.ops
        if BUILT_IN.role(op) is Role.CONSTANT
        and run.values[op.results[0]].size == 1
        and op.results[0] not in run.target.outputs
    }


def _lanes(run: Run, numbers: Mapping[Value, str]) -> list[list[_Stage]]:
    """Chains of stages. One starts at each input or constant, and wherever chains join or part."""
    graph, values = run.target, run.values
    lanes = [[_Stage((value.name or "input",), value)] for value in graph.inputs]
    lane_ending = {lane[0].value: lane for lane in lanes}
    readers = Counter([*(value for op in graph.ops for value in op.uses()), *graph.outputs])
    highest_rank = max(map(np.ndim, (*(values[v] for v in graph.inputs), *run.expected)), default=0)
    for op, result in _results(graph.ops):
        if result in numbers:
            continue
        uses = op.uses()
        stage = _Stage((op.label.removeprefix("tosa."),), result, uses)
        drawn = [value for value in uses if value not in numbers]
        if len(drawn) == 1 and drawn[0] in lane_ending and len(op.results) == 1:
            lane = lane_ending.pop(drawn[0])
            last = lane[-1]
            # A step through a higher rank, or the first of two like ones, would only be in the way.
            passing = np.ndim(values[last.value]) > highest_rank or last.names == stage.names
            if len(uses) == 1 and len(lane) > 1 and readers[last.value] == 1 and passing:
                stage = _Stage((*last.names, *stage.names), result, lane.pop().operands)
            elif len(uses) == 1:
                stage = replace(stage, operands=())
        else:
            lanes.append(lane := [])
        lane.append(stage)
        lane_ending[result] = lane
    return lanes


def _headings(run: Run, stages: Sequence[_Stage], numbers: Mapping[Value, str]) -> dict[Value, list[Drawing]]:
    """A stage that another names as its operand gets a number to go by."""
    named = {value for stage in stages for value in stage.operands}
    inputs = {value: value.name for value in run.target.inputs if value.name}
    unnamed = (stage.value for stage in stages if stage.value in named and stage.value not in inputs)
    tags = {value: f"#{number}" for number, value in enumerate(unnamed, start=1)}
    names, headings = {**numbers, **inputs, **tags}, {}
    for stage in stages:
        title = label(", ".join(stage.names), bold=True)
        operands = ", ".join(names[value] for value in stage.operands)
        headings[stage.value] = [
            row([label(tags[stage.value]), title], 6) if stage.value in tags else title,
            label(f"of {operands}", dim=True) if operands else Drawing(0, 16),
        ]
    return headings


class _Painter:
    def __init__(self, run: Run) -> None:
        ops, shapes = run.target.ops, {value: np.shape(array) for value, array in run.values.items()}
        origins = {op: _origins(op, [shapes[v] for v in op.operands], run.spec) for op in ops if _moves(op)}
        foci = _foci(run, shapes, origins)
        self._run, self._hues = run, _hues(ops, shapes, origins)
        self._colours = 1 + max((int(h.max(initial=_PLAIN)) for h in self._hues.values()), default=_PLAIN)
        self._windows = {value: Window.onto(shape, foci.get(value)) for value, shape in shapes.items()}
        self._compared = [
            each.part(self._windows[value].index)
            for value, each in zip(run.target.outputs, run.comparisons, strict=False)
        ]

    def _fill(self, number: int) -> str | None:
        return hue(number, self._colours) if number >= 0 else NEUTRAL if number == _PLAIN else None

    def stage(self, value: Value, headings: Sequence[Drawing]) -> Drawing:
        window, outputs = self._windows[value], self._run.target.outputs
        array, hues = (np.asarray(whole[value][window.index]) for whole in (self._run.values, self._hues))
        verdicts = [each for output, each in zip(outputs, self._compared, strict=False) if output is value]
        if verdicts:
            worst = max(verdicts, key=lambda each: each.wrong.any())
            return tensor_drawing(headings, window, lambda at: worst.actual_cell(at, self._fill(hues[at])))
        return tensor_drawing(headings, window, lambda at: Cell(number_text(array[at]), self._fill(hues[at])))

    def expected(self, output: int) -> Drawing:
        which = label(f"as result {output}", dim=True) if len(self._run.expected) > 1 else Drawing(0, 16)
        headings = [label("expected", bold=True), which]
        if self._compared:
            window, compared = self._windows[self._run.target.outputs[output]], self._compared[output]
            return tensor_drawing(headings, window, lambda at: compared.expected_cell(at, NEUTRAL))
        window = Window.onto(self._run.expected[output].shape)
        array = np.asarray(self._run.expected[output][window.index])
        return tensor_drawing(headings, window, lambda at: Cell(number_text(array[at]), NEUTRAL))

    def keys(self, stages: Sequence[_Stage]) -> list[tuple[Cell, str]]:
        entries = []
        if self._colours > 1:
            entries.append(
                (Cell(fill=self._fill(0)), "one colour for each output channel of the convolution")
            )
        if any((self._hues[stage.value] == _CONSTANT).any() for stage in stages):
            entries.append((Cell("0"), "a constant, such as padding"))
        if self._run.fault:
            allowed = self._run.fault_is_allowed
            how = "stops, by a choice that is left open" if allowed else "is illegal"
            entries.append((Cell("!", OPEN if allowed else BAD), f"the next op {how}: {self._run.fault}"))
        if self._run.mismatch:
            entries.append((Cell("!", BAD), f"the target does not fit: {self._run.mismatch}"))
        return [*entries, *legend_entries(self._compared)]


def stage_drawing(run: Run) -> Drawing:
    numbers, painter = _numbers(run), _Painter(run)
    plan = _lanes(run, numbers)
    stages = [stage for lane in plan for stage in lane]
    headings = _headings(run, stages, numbers)
    arrow = column([Drawing(0, 66), label("→")])
    lanes = []
    for lane in plan:
        first, *rest = (painter.stage(stage.value, headings[stage.value]) for stage in lane)
        drawn = [first, *(row([arrow, stage], 8) for stage in rest)]
        if lane is plan[-1]:
            drawn.append(wrapped([drawn.pop(), *map(painter.expected, range(len(run.expected)))], gap=32))
        lanes.append(wrapped(drawn, gap=8))
    return column([wrapped(lanes, gap=32), legend(painter.keys(stages))], 14)
