"""Errors that are the user's to fix. The command line prints them without a traceback."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a file. `loc` is the debug location that MLIR attached there, if any.

    `text` is the line itself, where there is no file to look it up in, as with a compiler's output.
    In a binary file, `line` is 0, and `text` describes the place.
    """

    file: str
    line: int
    column: int = 0
    loc: str | None = None
    text: str | None = None

    def __str__(self) -> str:
        if not self.line:
            return self.file
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")


def in_notebook(location: Location) -> str:
    """`location` as a notebook's user knows it: the name that IPython gives to a cell's file says nothing."""
    in_cell = re.search(r"ipykernel_\d+[/\\]\d+\.py$|^<ipython-input-", location.file)
    return f"line {location.line} of its cell" if in_cell else str(location)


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

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        where = f"{in_notebook(self.location)}: " if self.location else ""
        return [f"{type(self).__name__}: {where}{self.message}", *filter(None, [self.excerpt])]
