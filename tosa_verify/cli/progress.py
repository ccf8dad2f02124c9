"""Progress on standard error: a bar on a terminal, a few plain lines in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

from tosa_verify.cli.console import tell
from tosa_verify.report.wording import printable

_LOG_SECONDS = 10.0
_REDRAW_SECONDS = 0.05


class _Log:
    """A line for each tenth of the work, and for a step that ends a long silence."""

    def __init__(self) -> None:
        self._done, self._when = 0, time.monotonic()

    def __call__(self, done: int, total: int, name: str) -> None:
        if done - self._done >= total / 10 or time.monotonic() - self._when >= _LOG_SECONDS:
            self._done, self._when = done, time.monotonic()
            tell(f"[{done}/{total}] {printable(name)}")


class _Bar:
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._when = stack, 0.0
        self._display: Any = None

    def _start(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

        # No refresh thread: it could hold a lock at the moment when a worker is forked.
        self._display = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._display.add_task("", total=None)
        self._stack.enter_context(self._display)

    def __call__(self, done: int, total: int, name: str) -> None:
        if self._display is None:
            self._start()
        if time.monotonic() - self._when >= _REDRAW_SECONDS:
            self._when = time.monotonic()
            self._display.update(
                self._task, completed=done, total=total, description=printable(name)[:60], refresh=True
            )


@contextmanager
def working() -> Iterator[Callable[[int, int, str], None]]:
    """Gives the `progress` callback. Meanwhile, what a user's rule prints is kept off standard output."""
    with ExitStack() as stack, redirect_stdout(sys.stderr):
        display = _Bar(stack) if sys.stderr.isatty() else _Log()

        def progress(done: int, total: int, name: str) -> None:
            if total > 1:
                display(done, total, name)

        yield progress
