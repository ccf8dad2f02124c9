"""Inputs that may break a claim. Nothing here is trusted: the executor judges each of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tosa_verify.executor import Pattern
from tosa_verify.ir import ElementType, Graph
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.numerics import Shape
from tosa_verify.scalar.enumeration import NotEnumerable, Values, grid
from tosa_verify.scalar.terms import Kind, Term
from tosa_verify.symbolic.terms import Atom
from tosa_verify.validating.enclosure import Enclosure, extent, nodes_in
from tosa_verify.validating.intervals import exactly
from tosa_verify.validating.ranges import Ranges, Upstream
from tosa_verify.validating.reading import Claim, Reading, last_variable

Inputs = tuple[Pattern, ...]
_MOST_TERMS = 1 << 21
_MOST_CHANNELS, _MOST_VALUES = 8, 4
_RANDOM_TRIALS = 24


def _edges(element: ElementType, finite: bool) -> list[int | float]:
    """The plainest first, so that a counterexample shows no odder value than it needs."""
    low, high = element.limits
    if not element.is_float:
        return [
            each for each in dict.fromkeys([0, 1, -1, high, low, high // 2, low // 2]) if low <= each <= high
        ]
    special = [math.nan, *[math.inf, -math.inf] * element.has_infinity]
    return [0.0, 1.0, -1.0, float(high), float(low), *([] if finite else special)]


def trials(graph: Graph, shapes: Sequence[Shape], *, finite: bool) -> Iterator[Inputs]:
    """Each input holds one edge value, then random values, then a mixture of edge values."""
    elements = [stored_element(value) for value in graph.inputs]
    edges = [[0] if element.kind == "other" else _edges(element, finite) for element in elements]

    def filled(palettes: Sequence[tuple[int | float, ...] | None], seed: int = 0) -> Inputs:
        parts = enumerate(zip(elements, shapes, palettes, strict=True))
        return tuple(
            Pattern(element, shape, seed * len(shapes) + n, palette) for n, (element, shape, palette) in parts
        )

    for step in range(max(map(len, edges), default=1)):
        yield filled([(each[step % len(each)],) for each in edges])
    for seed in range(_RANDOM_TRIALS if edges else 0):
        chance = np.random.default_rng(seed)
        sizes = chance.integers(0, 4, len(edges)) if seed else [0] * len(edges)
        yield filled(
            [
                tuple(chance.choice(np.array(each, object), size)) or None
                for each, size in zip(edges, sizes, strict=True)
            ],
            seed,
        )


def _planted(inputs: Inputs, position: int, values: Mapping[Shape, int]) -> Inputs:
    pattern = inputs[position]
    inside = {
        at: value
        for at, value in values.items()
        if all(0 <= i < n for i, n in zip(at, pattern.shape, strict=True))
    }
    return (
        *inputs[:position],
        replace(pattern, planted={**pattern.planted, **inside}),
        *inputs[position + 1 :],
    )


def from_model(reading: Reading, zeros: Inputs, model: Mapping[Term, int | float]) -> Iterator[Inputs]:
    """The inputs that a solver gave values to: everywhere, and then only at the elements that it named."""
    everywhere, once = list(zeros), zeros
    for element, value in model.items():
        if element.kind is Kind.READ and element.data in reading.inputs:
            position = reading.inputs[element.data]
            everywhere[position] = replace(zeros[position], palette=(value,))
            origin = Values({each: np.array(0) for each in element.variables})
            try:
                once = _planted(once, position, {tuple(int(origin(i)) for i in element.args): int(value)})
            except NotEnumerable:
                continue
    yield tuple(everywhere)
    yield once


def _extreme_inputs(
    total: Term, at: Mapping[Atom, int], reading: Reading, ranges: Ranges, zeros: Inputs
) -> Iterator[Inputs]:
    """Gives each input element under the sum `total` the value that makes its term highest, and then lowest."""
    upstream, box = Upstream(total.args[0], reading), grid(total.box, _MOST_TERMS)
    points = {**{each: np.array(position) for each, position in at.items()}, **box}
    shape = np.broadcast_shapes(*(axis.shape for axis in box.values()))
    highest = lowest = zeros
    for element in upstream.elements:
        if element.data not in reading.inputs or element.sort.is_float:
            continue
        choices = np.array([*element.sort.limits, 0, -1])  # the last two are the ends of an unsigned type
        ends = [
            upstream.given(element, exactly(each), Enclosure(ranges.known, (), points, len(box)))
            for each in choices
        ]
        index = [np.broadcast_to(Values(points)(i), shape).ravel().tolist() for i in element.args]
        places, position = list(zip(*index, strict=True)), reading.inputs[element.data]
        rises = np.array([np.broadcast_to(each.high, shape).ravel() for each in ends])
        falls = np.array([np.broadcast_to(each.low, shape).ravel() for each in ends])
        highest = _planted(
            highest, position, dict(zip(places, choices[rises.argmax(0)].tolist(), strict=False))
        )
        lowest = _planted(
            lowest, position, dict(zip(places, choices[falls.argmin(0)].tolist(), strict=False))
        )
    if highest is not zeros:
        yield from (highest, lowest)


def aimed_at(claim: Claim, reading: Reading, ranges: Ranges, zeros: Inputs) -> Iterator[Inputs]:
    """Inputs full of a value for which `claim` is open, and those that drive the sums before it to their ends."""
    upstream = Upstream(claim.condition, reading)
    for element in upstream.elements:
        if element.data in reading.inputs and not element.sort.is_float:
            values = ranges.open_values(upstream, element) or []
            for value in values[:: len(values) // _MOST_VALUES + 1]:
                yield next(from_model(reading, zeros, {element: value}))
    is_open = ranges.open_channels(claim)
    own = [source for source, definition in reading.definitions.items() if definition.op is claim.op]
    for source in (*own, *reversed(ranges.ancestors(claim.condition))):
        if source not in ranges.ranges:  # no later claim needed it
            ranges.add(source)
        tensor, bounds = reading.definitions[source].tensor, ranges.ranges[source]
        reach = np.maximum(-1.0 * bounds.low, 1.0 * bounds.high)
        order = np.lexsort([-reach, ~is_open] if is_open.shape == reach.shape else [-reach])
        for total in nodes_in(tensor.at(*tensor.anywhere())):
            if not (isinstance(total, Term) and total.kind is Kind.REDUCE and total.data is Kind.ADD):
                continue
            # In the middle of a tensor, no tap meets the padding.
            middle = {
                each: int(extent(each) // 2) if extent(each) < math.inf else 0 for each in total.variables
            }
            for channel in order[:_MOST_CHANNELS].tolist():
                last = last_variable(tensor)
                try:
                    yield from _extreme_inputs(
                        total, middle | ({} if last is None else {last: channel}), reading, ranges, zeros
                    )
                except NotEnumerable:
                    break
