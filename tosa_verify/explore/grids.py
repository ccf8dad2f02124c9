"""Draws a tensor of any rank as grids of numbers: all of a small one, and a window of a large one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_verify.explore.drawing import NEUTRAL, Cell, Drawing, column, grid, label, wrapped

Shape = tuple[int, ...]
_MOST_CELLS_A_SIDE = 14
_WINDOW_SIDE = 8
_MOST_PANELS = 9


def shape_text(shape: Sequence[object]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def number_text(value: Any) -> str:
    number = value.item() if isinstance(value, np.generic | np.ndarray) else value
    return f"{number + 0.0:.5g}" if isinstance(number, float) else str(int(number))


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
        plane, centres = _plane(len(shape)), focus or (0,) * len(shape)
        cropped = any(shape[axis] > _MOST_CELLS_A_SIDE for axis in plane)
        panels = math.prod(size for axis, size in enumerate(shape) if axis not in plane)
        side = _WINDOW_SIDE if cropped and focus else _MOST_CELLS_A_SIDE
        depth = 1 if panels > _MOST_PANELS or (cropped and panels > 1) else panels
        lengths = [side if axis in plane else depth for axis in range(len(shape))]
        return cls(shape, tuple(map(_around, centres, shape, lengths)))

    @property
    def index(self) -> tuple[Any, ...]:
        """Picks the window's elements out of an array, or out of a graph by `probe`."""
        return tuple(np.broadcast_arrays(*np.ix_(*self.ranges)))

    @property
    def caption(self) -> str:
        if tuple(map(len, self.ranges)) == self.shape:
            return shape_text(self.shape)
        spans = (f"{r.start}:{r.stop}" if len(r) > 1 else str(r.start) for r in self.ranges)
        return f"[{', '.join(spans)}] of {shape_text(self.shape)}"

    def place(self, index: Shape) -> Shape:
        return tuple(at - span.start for at, span in zip(index, self.ranges, strict=True))


def tensor_drawing(titles: Sequence[str], window: Window, cell: Callable[[Shape], Cell]) -> Drawing:
    """One grid for each value of the axes outside the plane. `cell` is given positions within the window."""
    plane, lengths = _plane(len(window.shape)), list(map(len, window.ranges))
    *_, rows, columns = [[()], [()], *([(at,) for at in range(lengths[axis])] for axis in plane)]
    befores = itertools.product(*map(range, lengths[: plane.start]))
    afters = list(itertools.product(*map(range, lengths[plane.stop :])))
    panels = [
        grid([[cell((*before, *down, *across, *after)) for across in columns] for down in rows])
        for before in befores
        for after in afters
    ]
    headings = [*(label(title, bold=True) for title in titles), label(window.caption, dim=True)]
    return column([*headings, wrapped(panels, 560, 6)])


def plain_drawing(title: str, window: Window, values: Any) -> Drawing:
    """`values` are those inside the window."""
    return tensor_drawing([title], window, lambda at: Cell(number_text(values[at]), NEUTRAL))
