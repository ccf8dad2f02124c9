"""What each family of pairs gives the fuzzer: two programs, and a judge of single runs."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

Arrays = Sequence[NDArray[Any]]


class Undefined(Exception):
    """A run has no result. From a method of `Pair`, it is the source's run."""


class Unsure(Exception):
    """The judge cannot say what a run may give."""


class Pair(ABC):
    """A source and a target. Only the runs of the `public` functions count."""

    origin: str  # how the target was made
    public: Sequence[str] = ("main",)
    is_module = False  # whether there are functions beside `main`
    equal = False  # whether the target is right by construction
    never_defined = False  # whether the source is undefined on all inputs, by construction

    @abstractmethod
    def texts(self) -> tuple[str, str]:
        """The source and the target as MLIR."""

    @abstractmethod
    def inputs(self, chance: random.Random) -> Iterator[Arrays]:
        """The arguments to try on each public function."""

    @abstractmethod
    def fault(self, function: str, inputs: Arrays, reliances: Sequence[str]) -> str | None:
        """What is surely wrong with this run of the target, even if `reliances` are granted."""

    def is_right(self, function: str, inputs: Arrays) -> bool:
        """Whether the target is surely right on these inputs."""
        return self.fault(function, inputs, ()) is None
