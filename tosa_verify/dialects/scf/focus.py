"""Runs only those trips of a long loop that may write a few chosen elements of the tensor that it carries.

Interval arithmetic on the body's indices gives a box around all that a trip may write. A trip is skipped if its box has
none of the chosen elements, and the box is then *stale*. If a trip that does run touches a stale element, the run is
given up. So the chosen elements get the values that the whole loop would give them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.ir import Block, Op, Value
from tosa_verify.numeric.limits import TooLarge
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape

_LARGEST = 1 << 31  # below it, no product of two indices overflows
_MOST_TRIPS = 1 << 20  # of one loop, each of which gets a box


class _Span(NamedTuple):
    """The least and the greatest value of an index, on each trip of the loop that is being thinned out."""

    low: Any
    high: Any


def _hull(*spans: _Span) -> _Span:
    return _Span(reduce(np.minimum, (s.low for s in spans)), reduce(np.maximum, (s.high for s in spans)))


def _at_corners(function: Callable[[Any, Any], Any], left: _Span, right: _Span) -> _Span:
    """For a function that is monotone in each operand while the other is fixed."""
    return _hull(*(_Span(value, value) for value in (function(a, b) for a in left for b in right)))


_MONOTONE: dict[str, Callable[[Any, Any], Any]] = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.minsi": np.minimum,
    "arith.maxsi": np.maximum,
}


class _Unbounded(Exception):
    """Nothing is known of where the trips write."""


class _Reach:
    """Bounds the places at which a loop's body writes. `outer` has the values from outside the loop."""

    def __init__(self, outer: Mapping[Value, Array], counter: Value, counters: Array) -> None:
        self._outer, self._spans = outer, {counter: _Span(counters, counters)}
        self._makers: dict[Value, Op] = {}

    def _span(self, value: Value | int) -> _Span:
        if isinstance(value, int):
            span = _Span(value, value)
        elif value in self._spans:
            span = self._spans[value]
        else:
            span = self._spans[value] = self._computed(value)
        if np.any(span.low <= -_LARGEST) or np.any(span.high >= _LARGEST):
            raise _Unbounded
        return span

    def _computed(self, value: Value) -> _Span:
        op = self._makers.get(value)
        if str(value.type) != "index":
            raise _Unbounded
        if value in self._outer and self._outer[value].dtype.kind == "i":
            return self._span(int(self._outer[value]))
        if op is not None and op.name == "arith.constant":
            return self._span(int(op.attributes["value"]))
        if op is None or op.name not in _MONOTONE:
            raise _Unbounded
        return _at_corners(_MONOTONE[op.name], *map(self._span, op.operands))

    def _window(self, op: Op) -> list[_Span]:
        if op.name == "tensor.insert":
            return list(map(self._span, op.operands[2:]))
        given = iter(op.operands[2:])
        offsets, sizes, strides = (
            [self._span(next(given) if entry is None else entry) for entry in op.attributes[name]]
            for name in ("offsets", "sizes", "strides")
        )
        steps = (_Span(0, np.maximum(size.high - 1, 0)) for size in sizes)
        distances = (_at_corners(np.multiply, *pair) for pair in zip(steps, strides, strict=True))
        return [_at_corners(np.add, *pair) for pair in zip(offsets, distances, strict=True)]

    def boxes(self, body: Block) -> Iterator[list[_Span]]:
        """One for each insertion on the way from the tensor that the body takes to the one that it yields."""
        if len(body.results) != 1:
            raise _Unbounded
        self._makers.update((value, op) for op in body.ops for value in op.results)
        (value,) = body.results
        while value is not body.arguments[1]:
            op = self._makers.get(value)
            if op is not None and op.name in ("tensor.insert", "tensor.insert_slice"):
                yield self._window(op)
                value = op.operands[1]
            elif op is not None and op.name == "scf.for" and not op.attributes.get("unsigned"):
                lower, upper = map(self._span, op.operands[:2])
                self._spans[op.regions[0].arguments[0]] = _Span(
                    lower.low, np.maximum(upper.high - 1, lower.low)
                )
                yield from self.boxes(op.regions[0])
                value = op.operands[3]
            else:
                raise _Unbounded


class Focus:
    """Chosen elements of the result of `loop`, which has this `shape`. It must hear of each access to that tensor."""

    def __init__(self, loop: Op, shape: Shape, index: ArrayIndex) -> None:
        self._loop, self._stale = loop, np.zeros(shape, np.bool_)
        self._index = [axis.reshape(-1) for axis in np.broadcast_arrays(*index)]

    def note(self, shape: Shape, index: Any, *, writes: bool) -> None:
        if self._stale.reshape(shape)[index].any():
            raise TooLarge(
                f"the chosen elements need too many trips of {self._loop.label}", self._loop.location
            )

    def follows(self, array: Array) -> bool:
        """Whether an inner loop sees the tensor in its own shape, so that its indices mean the same."""
        return array.shape == self._stale.shape

    def runs(self, body: Block, counters: range, outer: Mapping[Value, Array]) -> Iterator[range]:
        """The trips that must run, in order. Those between two of the ranges are marked as skipped."""
        if len(counters) > _MOST_TRIPS or max(abs(counters.start), abs(counters.stop)) >= _LARGEST:
            yield counters
            return
        every = np.arange(counters.start, counters.stop, counters.step)
        try:
            boxes = list(_Reach(outer, body.arguments[0], every).boxes(body))
        except _Unbounded:
            boxes = []
        if not boxes:
            yield counters
            return
        box = [_Span(*np.broadcast_arrays(*_hull(*spans), every)[:2]) for spans in zip(*boxes, strict=True)]
        is_needed = np.zeros(len(counters), np.bool_)
        for point in zip(*self._index, strict=True):
            is_needed |= np.all(
                [(s.low <= at) & (at <= s.high) for s, at in zip(box, point, strict=True)], axis=0
            )
        first = 0
        for is_run, group in groupby(is_needed.tolist()):
            trips = slice(first, first := first + len(list(group)))
            if is_run:
                yield counters[trips]
            else:
                ends = ((max(s.low[trips].min(), 0), max(s.high[trips].max() + 1, 0)) for s in box)
                self._stale[tuple(slice(*each) for each in ends)] = True
