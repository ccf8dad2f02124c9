"""Writing to standard output and standard error."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from tosa_verify.errors import InputError
from tosa_verify.report.wording import printable_lines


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
    _write(sys.stdout, text)


def tell(text: str) -> None:
    """To standard error, which takes all that is not the report."""
    _write(sys.stderr, "\n".join(printable_lines(text)))


def complain(error: InputError) -> None:
    tell(f"error: {error}")


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
