"""Runs a rule's function once for each rank, axis and other choice that it asks for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from tosa_verify.errors import InputError

Built = TypeVar("Built")
Option = TypeVar("Option")


class _NoSuchChoice(BaseException):
    """As an axis of a scalar. It is no Exception, so that a rule cannot catch it by accident."""


class Choices:
    """Those of one run. It makes the choices in `path`, and then the first of each."""

    def __init__(self, path: Sequence[int] = ()) -> None:
        self._path = path
        self._positions: list[int] = []
        self._counts: list[int] = []
        self.made: dict[str, Any] = {}
        self.ranks: dict[str, int] = {}

    def choose(self, name: str, options: Sequence[Option]) -> Option:
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(f"the name of a choice must be an identifier, not {name!r}")
        if name in self.made:
            raise InputError(f"{name} is declared twice; give the second a name of its own")
        self.require(bool(options))
        step = len(self._positions)
        self._positions.append(self._path[step] if step < len(self._path) else 0)
        self._counts.append(len(options))
        self.made[name] = options[self._positions[-1]]
        return options[self._positions[-1]]

    def rank(self, name: str, options: range) -> int:
        if name not in self.ranks:
            self.ranks[name] = self.choose(name, options)
        return self.ranks[name]

    def require(self, possible: bool) -> None:
        if not possible:
            raise _NoSuchChoice

    def next_path(self) -> list[int] | None:
        for step in reversed(range(len(self._positions))):
            if self._positions[step] + 1 < self._counts[step]:
                return [*self._positions[:step], self._positions[step] + 1]
        return None


def for_each_choice(build: Callable[[Choices], Built]) -> Iterator[Built]:
    path: list[int] | None = []
    while path is not None:
        choices = Choices(path)
        with suppress(_NoSuchChoice):
            yield build(choices)
        path = choices.next_path()
