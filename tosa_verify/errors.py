"""Errors that are the user's to fix. The command line prints them without a traceback."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a file. `loc` is the debug location that MLIR attached there, if any.

    `text` is the line itself, where there is no file to look it up in, as with a compiler's output.
    """

    file: str
    line: int
    column: int = 0
    loc: str | None = None
    text: str | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")


class InputError(Exception):
    """Input that cannot be used: a file, a rule, an array or an option."""

    def __init__(self, message: str, location: Location | None = None, excerpt: str | None = None) -> None:
        """`excerpt` is shown below the message: the line at fault, with a caret under it."""
        super().__init__(message, location, excerpt)
        self.message = message
        self.location = location
        self.excerpt = excerpt

    def __str__(self) -> str:
        headline = f"{self.location}: {self.message}" if self.location else self.message
        return f"{headline}\n{self.excerpt}" if self.excerpt else headline
