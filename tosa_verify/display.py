"""Lets code of any layer show something in a notebook, though the views stand above it."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

_QUIET_SECONDS = 2.0  # work that ends sooner shows no progress
_REDRAW_SECONDS = 0.5
_BAR_CELLS = 20
_MAIN_PROCESS = os.getpid()

_render: Callable[[object], str]


def set_renderer(render: Callable[[object], str]) -> None:
    """The top-level package calls this when it is imported."""
    global _render
    _render = render


class ShownAsHtml:
    __slots__ = ()

    def _repr_html_(self) -> str:
        return _render(self)


def _is_notebook() -> bool:
    """False in a forked worker, which must not write to the kernel's sockets."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") and os.getpid() == _MAIN_PROCESS


class NotebookProgress:
    """A `progress` callback that keeps one line of a cell's output up to date. Elsewhere it does nothing.

    The line is plain text and no widget, so it leaves no error behind in a notebook that is saved.
    """

    def __init__(self) -> None:
        self._start = self._last_drawn = time.monotonic()
        self._state: tuple[int, int, str] | None = None
        self._line: Any = None

    def __call__(self, done: int, total: int, name: str) -> None:
        self._state = done, total, name
        self.redraw()

    def redraw(self) -> None:
        now = time.monotonic()
        is_due = now - self._start >= _QUIET_SECONDS and now - self._last_drawn >= _REDRAW_SECONDS
        if self._state is None or not is_due or not _is_notebook():
            return
        done, total, name = self._state
        filled = _BAR_CELLS * done // max(1, total)
        bar = "█" * filled + "░" * (_BAR_CELLS - filled)
        output = {"text/plain": f"{bar} {done} of {total} done, {now - self._start:.0f} s  {name}".rstrip()}
        if self._line is None:
            self._line = sys.modules["IPython.display"].display(output, raw=True, display_id=True)
        else:
            self._line.update(output, raw=True)
        self._last_drawn = now

    def clear(self) -> None:
        if self._line is not None:
            self._line.update({"text/plain": ""}, raw=True)
