"""`linalg.softmax`, defined by the four steps that its documentation lists."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tosa_verify.dialects.linalg.named import expand_named
from tosa_verify.ir import AffineDim, AffineMap, Block, Op, TensorType, Type, Value, element_type

_INDEX = element_type("index")


def expand_softmax(op: Op, axis: int) -> list[Op]:
    """Along `axis`: the maximum `m`, then `exp(x - m)`, then the sum of those, and then each over that sum."""
    source, dest = op.operands
    assert isinstance(source.type, TensorType) and source.type.shape is not None
    element, shape = source.type.element, source.type.shape
    loops = range(len(shape))
    kept = [loop for loop in loops if loop != axis]
    row_type = TensorType(element, tuple(shape[loop] for loop in kept))
    ops: list[Op] = []

    def emit(name: str, operands: Sequence[Value], result: Type, *body: Block, **attributes: Any) -> Value:
        ops.append(Op(name, tuple(operands), (Value(result),), attributes, body, op.location, op.label))
        return ops[-1].results[0]

    def filled_rows(number: float) -> Value:
        open_axes = (emit("arith.constant", [], _INDEX, value=loop) for loop in kept if shape[loop] is None)
        empty = emit("tensor.empty", [emit("tensor.dim", [source, n], _INDEX) for n in open_axes], row_type)
        start = emit("arith.constant", [], element, value=number)
        fill = expand_named("linalg.fill", [start, empty], Value(row_type), location=op.location)
        ops.append(replace(fill, spelling=op.label))
        return fill.results[0]

    def generic(operands: Sequence[Value], combine: str, then: str | None = None) -> Value:
        """The first operand is combined with the second, which has one element for each row."""
        arguments = tuple(Value(element) for _ in operands)
        steps = [Op(combine, arguments[:2], (Value(element),), {}, (), op.location, op.label)]
        if then:
            steps.append(Op(then, steps[0].results, (Value(element),), {}, (), op.location, op.label))
        whole, row = (AffineMap(len(shape), tuple(map(AffineDim, axes))) for axes in (loops, kept))
        reduces = len(operands) == 2
        return emit(
            "linalg.generic",
            operands,
            operands[-1].type,
            Block(arguments, tuple(steps), steps[-1].results),
            indexing_maps=(whole, row, whole)[: len(operands)],
            iterator_types=tuple("reduction" if reduces and loop == axis else "parallel" for loop in loops),
        )

    # A NaN makes its whole row NaN through the sum, whether or not the maximum passes over it.
    largest = generic([source, filled_rows(math.nan)], "arith.maxnumf")
    powers = generic([source, largest, dest], "arith.subf", then="math.exp")
    total = generic([powers, filled_rows(0.0)], "arith.addf")
    generic([powers, total, dest], "arith.divf")
    ops[-1].results = op.results
    return ops
