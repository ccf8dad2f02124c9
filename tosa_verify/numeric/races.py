"""Notices when two trips of a parallel loop touch one element, and one of them writes it."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from tosa_verify.ir import Op
from tosa_verify.numeric.numerics import Shape, UndefinedResult

NO_RACE = "no trip of a parallel loop reads or writes an element that another writes"


class Watcher(Protocol):
    """Hears of each access to a tensor that a loop updates in place."""

    def note(self, shape: Shape, index: Any, *, writes: bool) -> None: ...


class Accesses:
    """What the trips of one run of a parallel `loop` have done to one tensor that it carries.

    An access gives the shape in which it sees the tensor, since the body may reshape it, and a numpy index.
    """

    def __init__(self, loop: Op, size: int) -> None:
        self._loop = loop
        self._written, self._touched = np.zeros(size, np.bool_), np.zeros(size, np.bool_)  # by earlier trips
        self._of_this_trip: list[tuple[Shape, Any, bool]] = []

    def note(self, shape: Shape, index: Any, *, writes: bool) -> None:
        forbidden = (self._touched if writes else self._written).reshape(shape)
        if forbidden[index].any():
            reached = np.zeros(shape, np.bool_)
            reached[index] = True
            place = np.argwhere(np.atleast_1d(reached & forbidden))[0][: len(shape)].tolist()
            is_written_twice = writes and self._written.reshape(shape)[tuple(place)]
            found = "two write" if is_written_twice else "one writes and another reads"
            raise UndefinedResult(self._loop, f"{NO_RACE}, but {found} the one at {place}")
        self._of_this_trip.append((shape, index, writes))

    def end_trip(self) -> None:
        for shape, index, writes in self._of_this_trip:
            self._touched.reshape(shape)[index] = True
            if writes:
                self._written.reshape(shape)[index] = True
        self._of_this_trip.clear()
