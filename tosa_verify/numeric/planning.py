"""What is known of a whole graph while its ops are planned, and what changes while they run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tosa_verify.ir import (
    Op,
    Spec,
    TensorType,
    UnsupportedOp,
    Value,
)
from tosa_verify.ir.dialect import Dialects
from tosa_verify.numeric.kernel import Step
from tosa_verify.numeric.limits import TooLarge
from tosa_verify.numeric.modes import Mode
from tosa_verify.numeric.numerics import Array, Shape
from tosa_verify.numeric.races import Watcher


class OpenSize(UnsupportedOp):
    """A shape depends on a scalar `value` that is not known before the run. In a loop it can wait for the run."""

    def __init__(self, op: Op, reason: str, value: Value) -> None:
        super().__init__(op, reason)
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenSize, (self.op, self.reason, self.value)


class State:
    """What changes during one run. `choices_met` names the fields of `Choices` that have mattered to any run.

    `loop_work` is what the loops of all runs have cost. The code that runs now will run about `repeats` times.
    """

    def __init__(self) -> None:
        self.loop_work, self.repeats = 0, 1.0
        self.choices_met: set[str] = set()
        self.clear()

    def clear(self) -> None:
        self.variables: dict[str, Array] = {}
        self.unforeseen_trips = 0


@dataclass(slots=True)
class Planning:
    """What is known of a graph before it runs. `known` holds the shapes and single elements that need no input.

    `constants` are the values of any size that need none, in a run that computes bounds.
    `causes` has each op and condition that may make poison. In a `conditional` region an op may never run.
    `in_place` has the versions of each tensor that a loop carries in one array, which an insertion overwrites. With
    each go the records of the parallel loops that are now running on it, which must hear of every access.
    """

    spec: Spec
    dialects: Dialects
    mode: Mode
    variables: Mapping[str, tuple[TensorType, Any]]
    plan: Callable[[Planning, Op], list[Step]]
    shapes: dict[Value, Shape] = field(default_factory=dict)
    known: dict[Value, Array] = field(default_factory=dict)
    constants: set[Value] = field(default_factory=set)
    causes: list[tuple[Op, str]] = field(default_factory=list)
    state: State = field(default_factory=State)
    conditional: bool = False
    depth: int = 0
    in_loop: bool = False
    in_place: dict[Value, list[Watcher]] = field(default_factory=dict)

    @contextmanager
    def repeated(self, times: float) -> Iterator[None]:
        """For a part of a loop, whose cost is to be taken that many times."""
        before = self.state.repeats
        self.state.repeats *= times
        try:
            yield
        finally:
            self.state.repeats = before

    def charge(self, loop: Op, work: int) -> None:
        """Comes before the work. So a loop that is too long is declined on its first trip."""
        self.state.loop_work += work
        if (total := work * self.state.repeats) > self.mode.loop_work:
            raise TooLarge(
                f"{loop.label} would take about {total:.1e} operations on elements; "
                f"the executor's limit is {self.mode.loop_work:.1e}",
                loop.location,
            )
