"""Draws a tensor of any rank as grids of numbers: all of a small one, and a window of a large one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_verify.explore.drawing import NEUTRAL, Cell, Drawing, column, label, numbered_grid, wrapped
from tosa_verify.numeric.poison import split

Shape = tuple[int, ...]
_MOST_CELLS_A_SIDE = 14
_FOCUSED_SIDE = 8
_MOST_CELLS = 9 * _MOST_CELLS_A_SIDE**2
_MOST_PANELS = 64
_SAMPLED_PANELS = 4


def shape_text(shape: Sequence[object]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def number_text(value: Any, digits: int = 5) -> str:
    plain, cause = split(np.asarray(value))
    if cause:
        return "poison"
    number = plain.item()
    if isinstance(number, float) and not (number.is_integer() and abs(number) < 1e9):
        return f"{number:.{digits}g}"
    return str(int(number))


def _plane(rank: int) -> range:
    """The axes that run down and across. From rank 4 on the last is taken for channels, as in NHWC."""
    return range(rank - 3, rank - 1) if rank >= 4 else range(max(0, rank - 2), rank)


def _around(centre: int, size: int, length: int) -> range:
    start = max(0, min(centre - length // 2, size - length))
    return range(start, min(size, start + length))


@dataclass(frozen=True, slots=True)
class Window:
    """The part of a tensor that is drawn: a range for each axis."""

    shape: Shape
    ranges: tuple[range, ...]

    @classmethod
    def onto(cls, shape: Shape, focus: Shape | None = None) -> Window:
        """All of a small tensor. Of a large one, the part round `focus`, or else the start of each panel."""
        plane, lengths = _plane(len(shape)), list(shape)
        stacked = [axis for axis in range(len(shape)) if axis not in plane]
        panels = math.prod(shape[axis] for axis in stacked)
        too_long = any(shape[axis] > _MOST_CELLS_A_SIDE for axis in plane)
        if too_long or panels > _MOST_PANELS or math.prod(shape) > _MOST_CELLS:
            room = 1 if focus else panels if panels <= _MOST_PANELS else _SAMPLED_PANELS
            side = (
                _FOCUSED_SIDE if focus else min(_MOST_CELLS_A_SIDE, math.isqrt(_MOST_CELLS // max(1, room)))
            )
            for axis in reversed(stacked):
                lengths[axis] = min(shape[axis], room)
                room //= max(1, lengths[axis])
            for axis in plane:
                lengths[axis] = side
        return cls(shape, tuple(map(_around, focus or (0,) * len(shape), shape, lengths)))

    @property
    def index(self) -> tuple[Any, ...]:
        """Picks the window's elements out of an array, or out of a graph by `probe`."""
        return tuple(np.broadcast_arrays(*np.ix_(*self.ranges)))

    @property
    def caption(self) -> str:
        if tuple(map(len, self.ranges)) == self.shape:
            return f"length {self.shape[0]}" if len(self.shape) == 1 else shape_text(self.shape)
        spans = (f"{r.start}:{r.stop}" if len(r) > 1 else str(r.start) for r in self.ranges)
        return f"[{', '.join(spans)}] of {shape_text(self.shape)}"

    def place(self, index: Shape) -> Shape:
        return tuple(at - span.start for at, span in zip(index, self.ranges, strict=True))


def _panel(window: Window, at: Sequence[int], cell: Callable[[Shape], Cell], named: bool) -> Drawing:
    """`at` has a position within the window for each axis outside the plane."""
    plane = _plane(len(window.shape))
    before, after = at[: plane.start], at[plane.start :]
    spans = [window.ranges[axis] for axis in plane]
    *_, downs, acrosses = [[()], [()], *([(n,) for n in range(len(span))] for span in spans)]
    *_, rows, columns = [range(0), range(0), *spans]
    cells = [[cell((*before, *down, *across, *after)) for across in acrosses] for down in downs]
    places = zip((*before, *[None] * len(plane), *after), window.ranges, strict=True)
    name = ",".join(":" if n is None else str(span[n]) for n, span in places)
    return numbered_grid(cells, rows, columns, f"[{name}]" if named else "")


def tensor_drawing(headings: Sequence[Drawing], window: Window, cell: Callable[[Shape], Cell]) -> Drawing:
    """One grid for each value of the axes outside the plane. `cell` is given positions within the window."""
    plane = _plane(len(window.shape))
    stacked = [range(len(span)) for axis, span in enumerate(window.ranges) if axis not in plane]
    places = list(itertools.product(*stacked)) if all(window.ranges) else []
    panels = [_panel(window, at, cell, named=len(places) > 1) for at in places]
    return column([*headings, label(window.caption, dim=True), wrapped(panels, 560, 6)])


def plain_drawing(title: str, window: Window, values: Any, fill: str = NEUTRAL) -> Drawing:
    """`values` are those inside the window."""
    return tensor_drawing([label(title, bold=True)], window, lambda at: Cell(number_text(values[at]), fill))
