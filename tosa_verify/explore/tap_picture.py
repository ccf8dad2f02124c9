"""Which input position and kernel tap feed each output position of a convolution, as the executor finds it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import execute, infer_shapes
from tosa_verify.explore.drawing import TAP, Cell, Drawing, column, grid, label, wrapped
from tosa_verify.explore.grids import Shape
from tosa_verify.ir import Graph, Op, Spec, TensorType, Value, element_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import CONVOLVING

LONGEST_AXIS = 40
_AXIS_NAMES = ("depth", "height", "width")
_FLOAT = element_type("f32")


@dataclass(frozen=True, slots=True)
class Convolution:
    """An op, with the spatial sizes of its input, its kernel and its output."""

    op: Op
    sizes: Shape
    kernel: Shape
    output: Shape
    spec: Spec

    @property
    def is_drawable(self) -> bool:
        shapes = self.sizes, self.kernel, self.output
        return max(map(max, shapes)) <= LONGEST_AXIS and max(map(math.prod, shapes)) <= LONGEST_AXIS**2

    def feeds(self, axis: int) -> Any:
        """Booleans over input position, output position and tap.

        One run finds them all: each position gets a batch of its own, and each tap an output channel.
        """
        image, weight = _one_hot(self.sizes, axis), _one_hot(self.kernel, axis)
        if BUILT_IN.role(self.op) is Role.DEPTHWISE_CONVOLUTION:
            weight = np.moveaxis(weight, 0, -1)
        arrays = [image, weight, np.zeros(self.kernel[axis]), np.zeros(1), np.zeros(1)]
        inputs = tuple(Value(TensorType(_FLOAT, array.shape)) for array in arrays)
        attributes = {**self.op.attributes, "acc_type": _FLOAT}
        attributes.pop("out_shape", None)
        op = replace(
            self.op, operands=inputs, results=(Value(TensorType(_FLOAT, None)),), attributes=attributes
        )
        (result,) = execute(Graph("taps", inputs, (op,), op.results), arrays, self.spec)
        return result.any(axis=tuple(1 + other for other in range(len(self.sizes)) if other != axis))


def _one_hot(sizes: Shape, axis: int) -> Any:
    positions = np.indices(sizes)[axis]
    return np.stack([positions == position for position in range(sizes[axis])])[..., None].astype(np.float32)


def first_convolution(graph: Graph, input_shapes: Sequence[Shape], spec: Spec) -> Convolution | None:
    op = next((op for op in graph.ops if BUILT_IN.role(op) in CONVOLVING), None)
    if op is None:
        return None
    needed = replace(graph, ops=graph.ops[: graph.ops.index(op) + 1], outputs=op.results)
    shapes = infer_shapes(needed, input_shapes, spec)
    image, weight, result = (shapes[value] for value in (*op.operands[:2], op.results[0]))
    kernel = weight[:2] if BUILT_IN.role(op) is Role.DEPTHWISE_CONVOLUTION else weight[1:-1]
    return Convolution(op, image[1:-1], kernel, result[1:-1], spec)


def _axis_drawing(name: str, feeds: Any) -> Drawing:
    inputs, outputs, _ = feeds.shape
    cells = [[Cell(bare=True), *(Cell(str(output), bare=True) for output in range(outputs))]]
    for position in range(inputs):
        cells.append([Cell(str(position), bare=True)])
        for output in range(outputs):
            tap = int(feeds[position, output].argmax())
            tip = f"output {output} gets input {position} times tap {tap}"
            cells[-1].append(Cell(str(tap), TAP, tip=tip) if feeds[position, output, tap] else Cell())
    return column([label(f"{name}: input ↓ output →", bold=True), grid(cells)])


def tap_drawing(convolution: Convolution) -> Drawing:
    names = _AXIS_NAMES[-len(convolution.sizes) :]
    axes = wrapped((_axis_drawing(name, convolution.feeds(axis)) for axis, name in enumerate(names)), gap=30)
    note = f"{convolution.op.label}: each cell names the kernel tap. An empty column gets only the bias."
    return column([axes, label(note, dim=True)], 8)
