"""Writing to standard output and standard error."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TextIO

from tosa_verify.errors import InputError
from tosa_verify.report.wording import printable_lines


def _inert(text: str) -> str:
    """GitHub Actions obeys a line that starts with `::`, even if indented, and `##[` anywhere in one."""
    lines = text.replace("##[", "##\\u005b").split("\n")  # an escape that JSON reads as the bracket
    return "\n".join(f"| {line}" if line.lstrip().startswith("::") else line for line in lines)


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        # Python flushes again at exit, which must not fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader that has left does not change the verdict
            raise InputError(f"cannot write to {stream.name}: {error.strerror}") from None


def show(text: str) -> None:
    _write(sys.stdout, _inert(text))


def tell(text: str) -> None:
    """To standard error, which takes all that is not the report. A bar marks each further line as a quotation."""
    _write(sys.stderr, _inert("\n| ".join(printable_lines(text))))


def tell_usage(text: str) -> None:
    _write(sys.stderr, _inert("\n".join(printable_lines(text))))


def annotate(commands: Iterable[str]) -> None:
    """The one way out for a line that GitHub Actions is to obey."""
    for command in commands:
        _write(sys.stderr, command)


def complain(error: InputError) -> None:
    tell(f"error: {error}")


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
