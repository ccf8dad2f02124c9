"""Runs two concrete programs on the same inputs and finds an element on which they really differ.

Floats may be summed in any order, so a difference in the last bits shows nothing. It counts if it is still
there when both programs run without rounding, or if the target's narrower float type is what causes it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_verify.executor import Dense, Pattern, execute, probe
from tosa_verify.ir import ElementType, Graph, Spec
from tosa_verify.prover.precision import does_float_arithmetic, roundings, rounds_more
from tosa_verify.symbolic.graphs import map_graph

Shape = tuple[int, ...]
Planted = Mapping[int, Mapping[Shape, int | float]]
# Above this many elements in any tensor, single elements are evaluated instead.
DENSE_LIMIT = 1 << 22
_PROBES = 24
_GARBAGE_TRIES = 6


def _palettes(element: ElementType) -> dict[str, tuple[int | float, ...] | None]:
    low, high = element.limits
    if element.is_float:
        return {
            "small": (1, 2, 3, 4, 5),
            "signed": (-7, -5, -3, -2, -1, 1, 2, 3, 5, 7),
            "any": None,
            "negative": (-1, -2, -300),
            "uneven": (1, 1, 1, 1, 32, 64),
            "extreme": (float(low), -1, 1, float(high)),
            "highest": (300, 1000),
            "-inf": (-math.inf,),
            "special": (-math.inf, math.inf, math.nan, -1, 1),
        }
    small = {
        "small": (1, 2, 3, 4, 5),
        "signed": (-7, -5, -3, -2, -1, 1, 2, 3, 5, 7),
        "negative": (-1, -2, -100),
    }
    return {
        **{name: tuple(min(high, max(low, value)) for value in values) for name, values in small.items()},
        "any": None if element.bits <= 16 else (*range(-4000, 4000, 37), -30011, 70001),
        "uneven": (0, 0, 0, 1),
        "extreme": None if element.bits > 16 else (low, high),
        "highest": (high,),
        "-inf": (low,),
        "special": (low, 0, 1, high),
    }


def trials(
    elements: Sequence[ElementType], shapes: Sequence[Shape], planted: Planted, finite: Sequence[bool]
) -> Iterator[tuple[Pattern, ...]]:
    """Inputs to try, the easiest to read first. `planted` holds elements that the solver asked for."""
    kinds = (
        "small",
        "signed",
        "any",
        "any",
        "negative",
        "uneven",
        "any",
        "extreme",
        "highest",
        "-inf",
        "special",
    )
    # Few elements need more tries before each special value has stood in each place.
    again = ["special"] * 6 if sum(map(math.prod, shapes)) <= 64 else []
    for seed, kind in enumerate([*(["small", "signed"] if planted else []), *kinds, *again]):
        patterns = []
        for position, (element, shape) in enumerate(zip(elements, shapes, strict=True)):
            allowed = not (finite[position] and element.is_float and kind in ("-inf", "special"))
            # A zero point must keep its value in every trial, or the source would be illegal.
            chosen = planted.get(position, {}) if seed < 2 or math.prod(shape) == 1 else {}
            inside = {
                at: v for at, v in chosen.items() if all(0 <= i < n for i, n in zip(at, shape, strict=True))
            }
            palette = _palettes(element)[kind if allowed else "extreme"]
            patterns.append(Pattern(element, shape, seed * len(shapes) + position, palette, inside))
        yield tuple(patterns)


def swamping(elements: Sequence[ElementType], shapes: Sequence[Shape]) -> Iterator[tuple[Pattern, ...]]:
    """All ones, but for a first element so large that a narrow accumulator loses the ones added to it."""
    for large in (2048, 256, 1 << 24):
        yield tuple(
            Pattern(
                element, shape, 0, (1,), {(0,) * len(shape): large} if n == 0 and element.is_float else {}
            )
            for n, (element, shape) in enumerate(zip(elements, shapes, strict=True))
        )


@dataclass(frozen=True, slots=True)
class Difference:
    output: int
    index: Shape
    expected: int | float
    actual: int | float


def unequal(expected: Any, actual: Any) -> Any:
    return (expected != actual) & ((expected == expected) | (actual == actual))


def _largest_float(tensor: Pattern | Dense) -> float:
    if isinstance(tensor, Dense):
        values = tensor.values
    else:
        chosen = [*(tensor.palette or ()), *tensor.planted.values()] if tensor.element.is_float else []
        values = np.array(chosen, np.float64)
    return float(np.abs(values[np.isfinite(values)]).max(initial=0)) if values.dtype.kind == "f" else 0.0


def _cancellation(inputs: Sequence[Pattern | Dense]) -> float:
    """What even float64 may lose when the products of the largest inputs cancel in a sum."""
    largest = max(map(_largest_float, inputs), default=0.0)
    return 1e-14 * largest * largest


def beyond_noise(expected: Any, actual: Any, floor: float = 0.0) -> Any:
    """For results computed without rounding, which differ by far less when only the order of a sum does."""
    if expected.dtype.kind != "f":
        return expected != actual
    finite = np.isfinite(expected) & np.isfinite(actual)
    with np.errstate(all="ignore"):
        noise = 1e-9 * np.abs(expected[finite]).max(initial=0) + 1e-11 + floor
        # Over the reals 0 * inf is not NaN, so a NaN from arithmetic shows nothing.
        return np.where(finite, np.abs(expected - actual) > noise, np.isinf(expected - actual))


def sample_points(shape: Shape, hint: Shape | None = None, count: int = _PROBES) -> tuple[Any, ...]:
    """A few indices: the hinted one, the corners' neighbourhoods, and some anywhere."""
    chance = np.random.default_rng(0)
    columns = []
    for axis, size in enumerate(shape):
        near = chance.integers(0, min(size, 3), count // 2)
        edges = np.where(chance.random(count // 2) < 0.5, near, size - 1 - near)
        start = min(size - 1, max(0, hint[axis])) if hint and len(hint) == len(shape) else 0
        columns.append(
            np.concatenate([[start, size - 1], edges, chance.integers(0, size, count // 2)]).astype(np.int64)
        )
    return tuple(columns)


def _with_other_garbage(graph: Graph) -> Iterator[Graph]:
    """Copies in which each `tensor.empty` has other contents, which the executor derives from its name."""
    for attempt in range(_GARBAGE_TRIES if any(op.name == "tensor.empty" for op in graph.ops) else 0):
        copy = map_graph(graph, lambda formula: formula)
        for op in copy.ops:
            if op.name == "tensor.empty":
                op.results[0].name += f" {attempt}"
        yield copy


class Runner:
    """`narrowed` says that the target sums in a narrower float type than the source."""

    def __init__(
        self, source: Graph, target: Graph, spec: Spec, points: Sequence[Any] | None, narrowed: bool
    ) -> None:
        """With `points`, one index for each output, only those elements are evaluated."""
        self._graphs, self._spec, self._points = (source, target), spec, points
        self._inexact = does_float_arithmetic(source) or does_float_arithmetic(target)
        before, after = roundings(source), roundings(target)
        self._narrowed = narrowed or rounds_more(after, before)
        self._widened = rounds_more(before, after)

    def _run(
        self, side: int, inputs: Sequence[Pattern], exact: bool, graph: Graph | None = None
    ) -> list[Any]:
        graph, wrapping = graph or self._graphs[side], side == 1
        if self._points is None:
            return execute(graph, [p.array() for p in inputs], self._spec, exact=exact, wrapping=wrapping)
        return [
            probe(graph, inputs, output, index, self._spec, exact=exact, wrapping=wrapping)
            for output, index in enumerate(self._points)
        ]

    def expected(self, inputs: Sequence[Pattern]) -> list[Any]:
        return self._run(0, inputs, False)

    def difference(self, inputs: Sequence[Pattern], expected: list[Any]) -> Difference | None:
        actual = self._run(1, inputs, False)
        masks = [np.asarray(unequal(a, b)) for a, b in zip(expected, actual, strict=True)]
        if self._inexact and any(mask.any() for mask in masks):
            ideal = zip(expected, actual, self._run(0, inputs, True), self._run(1, inputs, True), strict=True)
            masks = [
                mask & self._counts(_cancellation(inputs), *map(np.asarray, runs))
                for mask, runs in zip(masks, ideal, strict=True)
            ]
        if any(mask.any() for mask in masks):
            for rival in _with_other_garbage(self._graphs[0]):
                # Where the source itself gives garbage, anything may replace it.
                again = zip(masks, expected, self._run(0, inputs, False, rival), strict=True)
                masks = [mask & ~np.asarray(unequal(a, b)) for mask, a, b in again]
        for output, mask in enumerate(masks):
            if mask.any():
                first = tuple(int(i) for i in np.unravel_index(int(mask.argmax()), mask.shape))
                index = (
                    first
                    if self._points is None
                    else tuple(int(axis[first]) for axis in self._points[output])
                )
                return Difference(output, index, expected[output][first].item(), actual[output][first].item())
        return None

    def _counts(
        self, floor: float, expected: Any, actual: Any, ideal_expected: Any, ideal_actual: Any
    ) -> Any:
        counts = beyond_noise(ideal_expected, ideal_actual, floor)
        if expected.dtype.kind == "f":
            with np.errstate(all="ignore"):
                source_error, target_error = np.abs(expected - ideal_expected), np.abs(actual - ideal_actual)
            if self._narrowed:
                counts = counts | (target_error > 2 * source_error)
            if self._widened:
                counts = counts | (source_error > 2 * target_error + 1e-5 * np.abs(ideal_expected))
        return counts
