"""Runs a rule's own Python, which may loop or try to end the process."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

# Imports take time too, so a short limit meant for the solver must not stop a sound file.
_LEAST_SECONDS = 5.0
_MOST_SECONDS = 1e6
_REPEAT_SECONDS = 0.1


class Overdue(BaseException):
    """It is no Exception, so that a rule cannot catch it by accident."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> NoReturn:
        raise Overdue(f"the time limit of {seconds:g} s ran out")

    if threading.current_thread() is not threading.main_thread():  # no other gets signals
        yield
        return
    start, handler = time.monotonic(), signal.signal(signal.SIGALRM, stop)
    left, interval = signal.setitimer(signal.ITIMER_REAL, seconds, _REPEAT_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if left:
            signal.setitimer(signal.ITIMER_REAL, max(left - (time.monotonic() - start), 1e-3), interval)


@contextmanager
def contained(timeout: float) -> Iterator[None]:
    """Raises Overdue in code that is still running after `timeout`, and makes `os._exit` a SystemExit."""
    real_exit, process = os._exit, os.getpid()

    def exit_by_exception(status: int) -> NoReturn:
        if os.getpid() != process:
            real_exit(status)
        raise SystemExit(status)

    os._exit = exit_by_exception
    try:
        with _time_limit(min(max(_LEAST_SECONDS, timeout), _MOST_SECONDS)):
            yield
    finally:
        os._exit = real_exit
