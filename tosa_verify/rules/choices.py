"""Runs a rule's function once for each rank, axis and other choice that it asks for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from tosa_verify.errors import InputError

Built = TypeVar("Built")
Option = TypeVar("Option")


class _NoSuchChoice(BaseException):
    """As an axis of a scalar. It is no Exception, so that a rule cannot catch it by accident."""


class _Step(NamedTuple):
    name: str
    options: int
    position: int


def _changed(step: _Step) -> InputError:
    return InputError(
        f"the options of {step.name} differ from one run of the rule to the next; give a list, not an iterator"
    )


class Choices:
    """Those of one run. It makes the choices in `path`, and then the first of each."""

    def __init__(self, path: Sequence[_Step] = ()) -> None:
        self._path = path
        self._steps: list[_Step] = []
        self.made: dict[str, Any] = {}
        self.ranks: dict[str, int] = {}

    def choose(self, name: str, options: Sequence[Option]) -> Option:
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(f"the name of a choice must be an identifier, not {name!r}")
        if name in self.made:
            raise InputError(f"{name} is declared twice; give the second a name of its own")
        step = _Step(name, len(options), 0)
        if len(self._steps) < len(self._path):
            step = self._path[len(self._steps)]
            if (step.name, step.options) != (name, len(options)):
                raise _changed(step)
        self.require(bool(options))
        self._steps.append(step)
        self.made[name] = options[step.position]
        return options[step.position]

    def rank(self, name: str, options: range) -> int:
        if name not in self.ranks:
            self.ranks[name] = self.choose(name, options)
        return self.ranks[name]

    def require(self, possible: bool) -> None:
        if not possible:
            raise _NoSuchChoice

    def next_path(self) -> list[_Step] | None:
        if len(self._steps) < len(self._path):
            raise _changed(self._path[len(self._steps)])
        for count, step in reversed(list(enumerate(self._steps))):
            if step.position + 1 < step.options:
                return [*self._steps[:count], step._replace(position=step.position + 1)]
        return None


def for_each_choice(build: Callable[[Choices], Built]) -> Iterator[Built]:
    path: list[_Step] | None = []
    while path is not None:
        choices = Choices(path)
        with suppress(_NoSuchChoice):
            yield build(choices)
        path = choices.next_path()
