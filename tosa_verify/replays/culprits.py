"""Words the input values on which a fault depends."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import Mode, Pattern, Program, TooLarge
from tosa_verify.ir import Graph, OpFault, Spec
from tosa_verify.numeric.numerics import Array, ArrayIndex
from tosa_verify.replays.differences import Difference, Shape

_MOST_LISTED = 8
_MOST_LINES = 12
_MOST_SUMS = 8  # through more, an element depends on too many to list, and is slow to follow


@dataclass(slots=True)
class _Recorded:
    """A pattern that notes which of its elements are read, until they are too many to list."""

    pattern: Pattern
    places: set[Shape] = field(default_factory=set)
    too_many: bool = False

    @property
    def shape(self) -> Shape:
        return self.pattern.shape

    def at(self, index: ArrayIndex) -> Array:
        if index and index[0].size > 64 * _MOST_LISTED:
            self.too_many = True
        else:
            self.places.update(
                zip(*(axis.ravel().tolist() for axis in index), strict=True) if index else [()]
            )
        return self.pattern.at(index)


def inputs_that_matter(
    source: Graph, target: Graph, inputs: Sequence[Pattern], spec: Spec, seen: Difference | None
) -> tuple[str, ...]:
    """A line for each input element that either program reads for `seen`, or for each input if they are many."""
    records = [_Recorded(pattern) for pattern in inputs]
    traced = False
    sums = sum(op.name in BUILT_IN and BUILT_IN[op.name].traits.reduces for op in source.ops)
    if seen is not None and seen.output is not None and sums <= _MOST_SUMS:
        try:
            for graph in (source, target):
                program = Program(graph, [pattern.shape for pattern in inputs], spec, Mode(wrapping=True))
                program.probe(records, seen.output, tuple(np.array([i]) for i in seen.index), sparing=True)
            traced = True
        except (OpFault, TooLarge):
            pass
    lines = []
    for name, record in zip(source.input_names, records, strict=True):
        if not traced or record.too_many or len(record.places) > _MOST_LISTED:
            lines.append(_summary(name, record.pattern))
            continue
        for place in sorted(record.places):
            value = record.pattern.at(tuple(map(np.array, place))).item()
            lines.append(f"{name}{f' at {list(place)}' if place else ''} is {value}")
    return tuple(lines[:_MOST_LINES])


def _summary(name: str, pattern: Pattern) -> str:
    if math.prod(pattern.shape) <= _MOST_LISTED:
        return f"{name} is {pattern.array().tolist()}"
    if pattern.palette is None:
        return f"{name} holds random values" + " from -2 to 2" * pattern.element.is_float
    values = list(dict.fromkeys(map(str, (*pattern.palette, *pattern.planted.values()))))
    if len(values) == 1:
        return f"each element of {name} is {values[0]}"
    more = ", ..." * (len(values) > _MOST_LISTED)
    return f"{name} holds values among {', '.join(values[:_MOST_LISTED])}{more}"
